"""Proposing matches between the tensors of two models, from structure and names alone."""

from collections.abc import Iterator, Set
from enum import IntEnum
from typing import NamedTuple

from irdot.analysis.constants.affine_chains import is_layer
from irdot.analysis.constants.constant_evaluation import evaluate_constant
from irdot.analysis.constants.constant_operands import get_constant_input
from irdot.compare.diff import Diff
from irdot.compare.rewrites.rewrite_descriptors import get_operand_changes
from irdot.errors import IrdotError
from irdot.graph import Graph, OutputRef
from irdot.graph.traversal import get_consumer_keys

_MAX_RESCALED_OPS = 12  # downstream of a moved scale

FusedChains = dict[int, list[int]]  # see `find_fused_chains`


class MatchReason(IntEnum):
    """The reason for a proposed match. A lower value is stronger."""

    OUTPUT = 0  # the tensors are matched outputs of the models
    SAME_NODE = 1  # their producers are matched nodes
    SAME_CONSUMER = 2  # their consumers are matched nodes
    SAME_NAME = 3  # they have the same name, or their matched producers were rewritten
    VALUES = 4  # only their values are close


class OutputQuantization(NamedTuple):
    """The parameters that map the integers of a tensor to floats."""

    scale: float
    zero_point: float


def iter_match_proposals(
    diff: Diff, fused_chains: FusedChains
) -> Iterator[tuple[OutputRef, OutputRef, MatchReason]]:
    """Yield a tensor of the candidate, one of the reference, and the reason to match them.

    The integers before a dequantization are proposed too, since other ops may consume them.
    """
    graph = diff.after
    for candidate_ref, reference_ref, reason in (
        *_iter_proposals_from_diff(diff, fused_chains),
        *_iter_proposals_from_names(diff),
    ):
        node = graph.nodes[candidate_ref.node_key]
        if node.spec.family == "quantization" and node.inputs:
            ref = node.inputs[0].output_ref
            if ref and get_output_quantization(graph, ref):
                yield ref, reference_ref, MatchReason.SAME_NODE
        yield candidate_ref, reference_ref, reason


def find_fused_chains(diff: Diff) -> FusedChains:
    """Return each chain of reference ops that was fused into its first op, by that op's key.

    In ``Conv, BatchNormalization, Relu => FusedConv``, the result is that of the Relu.
    """
    scope = diff.scopes[0]
    chains = {}
    for instance in (instance for rewrite in diff.rewrites for instance in rewrite.instances):
        if instance.scope is not scope:
            continue
        removed, added = {key for key in instance.old if key not in scope.pairs}, {*instance.added}
        for start in (key for key in instance.old if key in scope.pairs):
            chain = _find_single_consumer_chain(scope.before, start, removed)
            successors = _find_single_consumer_chain(scope.after, scope.pairs[start], added)
            if len(chain) > 1 and len(successors) == 1:
                chains[start] = chain
    return chains


def _find_single_consumer_chain(graph: Graph, start: int, allowed_keys: Set[int]) -> list[int]:
    """Return `start` and its successive sole consumers, less trailing layout or quantizer ops."""
    chain = [start]
    while True:
        consumers = set(get_consumer_keys(graph, chain[-1]))
        if len(consumers) != 1 or not consumers <= allowed_keys or not consumers.isdisjoint(chain):
            break
        chain += consumers
    while len(chain) > 1 and graph.nodes[chain[-1]].spec.family in ("layout", "quantization"):
        chain.pop()
    return chain


def _iter_proposals_from_diff(
    diff: Diff, fused_chains: FusedChains
) -> Iterator[tuple[OutputRef, OutputRef, MatchReason]]:
    """Yield proposals for the outputs and the inputs of each pair of matched nodes."""
    scope = diff.scopes[0]
    replaced = {
        key
        for rewrite in diff.rewrites
        for instance in rewrite.instances
        if instance.scope is scope
        for key in instance.old
    }
    weak_proposals = []
    for old in scope.before.order:
        if old.key not in scope.pairs or old.key in scope.before.constants:
            continue
        new = scope.get_matched_node(old.key)
        for new_ref, old_ref in zip(new.output_refs, old.output_refs):
            if old.key not in replaced:
                yield new_ref, old_ref, MatchReason.SAME_NODE
            elif old.key in fused_chains:
                last_ref = old_ref._replace(node_key=fused_chains[old.key][-1])
                weak_proposals.append((new_ref, last_ref, MatchReason.SAME_NAME))
            elif not old.spec.mac_formula or old.spec.canonical_name != new.spec.canonical_name:
                weak_proposals.append((new_ref, old_ref, MatchReason.SAME_NAME))
        are_both_layers = is_layer(scope.before, old) and is_layer(scope.after, new)
        preserved_inputs = old.inputs
        if old.key in replaced:  # a replaced layer keeps its data input, but maybe not its weights
            preserved_inputs = old.inputs[:1] if are_both_layers else ()
        for a, b in zip(preserved_inputs, new.inputs):
            if a.output_ref and b.output_ref:
                weak_proposals.append((b.output_ref, a.output_ref, MatchReason.SAME_CONSUMER))
    yield from sorted(weak_proposals, key=lambda proposal: proposal[2])


def _iter_proposals_from_names(diff: Diff) -> Iterator[tuple[OutputRef, OutputRef, MatchReason]]:
    old, new = (
        {
            name: OutputRef(node.key, port)
            for node in graph.nodes.values()
            for port, tensor in enumerate(node.outputs)
            for name in tensor.names
        }
        for graph in (diff.before, diff.after)
    )
    return (
        (new[name], old[name], MatchReason.SAME_NAME)
        for name in new
        if name in old and not name.isdigit()
    )


def find_rescaled_ops(diff: Diff, fused_chains: FusedChains) -> set[int]:
    """Return the keys of the candidate's ops whose outputs a moved scale may have rescaled.

    A layer that has absorbed a later op, such as a batch norm, matches that op's output instead.
    """
    graph = diff.after
    fused_keys = {diff.scopes[0].pairs[key] for key in fused_chains}
    names = {
        change.consumer_name
        for rewrite in diff.rewrites
        for descriptor in rewrite.descriptors
        for change in get_operand_changes(descriptor)
        if change.has_scaled_outputs or (change.is_rescaled and change.role != "weights")
    }
    rescaled_keys: set[int] = set()
    for start in {node.key for node in graph.nodes.values() if node.name in names} - fused_keys:
        worklist = [start]
        for key in worklist:
            if len(worklist) < _MAX_RESCALED_OPS:
                consumer_keys = get_consumer_keys(graph, key)
                worklist += [k for k in consumer_keys if not is_layer(graph, graph.nodes[k])]
        rescaled_keys.update(worklist)
    return rescaled_keys


def get_output_quantization(graph: Graph, ref: OutputRef) -> OutputQuantization | None:
    """Return the scale and the zero point of `ref`, which a QLinear op has as its last pair."""
    node = graph.nodes[ref.node_key]
    scale_ports = [index for index, name in enumerate(node.spec.operands) if name == "scale"]
    if len(scale_ports) < 2 or node.spec.get_operand_name(scale_ports[-1] + 1) != "zero_point":
        return None
    constants = [get_constant_input(graph, node, scale_ports[-1] + offset) for offset in (0, 1)]
    try:
        scale, zero_point = (
            float(evaluate_constant(graph, c).item()) if c else 0.0 for c in constants
        )
    except IrdotError, ValueError:
        return None
    return OutputQuantization(scale, zero_point) if scale else None
