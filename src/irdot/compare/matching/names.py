"""Matching by name. User-defined names are strong evidence if the structure confirms them."""

from collections.abc import Hashable

from irdot.analysis.constants.affine_chains import is_layer
from irdot.compare.changes.node_changes import get_canonical_op
from irdot.compare.execution.fusions import map_fused_layers
from irdot.compare.matching.io_matching import (
    MODEL_NAME_FUNCTIONS,
    SUBGRAPH_NAME_FUNCTIONS,
    match_io_by_name,
)
from irdot.compare.matching.node_mapping import MatchState, NodeMapping
from irdot.graph import Node
from irdot.graph.traversal import get_consumer_keys, get_producer_keys

# If neighbors confirm less than this fraction of the name matches, the names were reassigned.
_MIN_CONFIRMED_FRACTION = 0.5
_MIN_NAME_MATCHES = 6  # with fewer, that fraction is not significant
_MAX_SEARCH_OPERANDS = 8  # per node, in `_find_shared_names_upstream`
_MAX_SEARCH_NODES = 40  # in one such search


def get_name_key(side: MatchState, node: Node) -> Hashable:
    """Return the key for matching by name. An ONNX output may have the name of its producer."""
    return node.name, node.role == "output"


def match_user_defined_names(mapping: NodeMapping) -> None:
    """Match unique user-defined names that a neighbor confirms, or clear `mapping.trust_names`.

        before: x -> conv -> relu -> Add_12
        after:  x -> conv -> quantize -> relu -> Add_12

    This matches `x`, `conv` and `relu`, which is downstream of `conv` in both graphs. `Add_12` is
    generated, so it may name different nodes in the two graphs.
    """
    name_matches = [
        (a[0], b[0]) for a, b in mapping.find_groups(get_name_key) if len(a) == len(b) == 1
    ]
    shared_names = {a.name for a, _ in name_matches}
    with_inputs = [(a, b) for a, b in name_matches if a.inputs and b.inputs]
    left, right = mapping.a.nodes, mapping.b.nodes
    confirmed_names: set[str] = set()
    for a, b in with_inputs:
        shared_producers = shared_names.intersection(
            [left[key].name for key in get_producer_keys(a)],
            [right[key].name for key in get_producer_keys(b)],
        )
        if len(shared_producers) < len(a.inputs):
            upstream_a = _find_shared_names_upstream(mapping.a, a, shared_names)
            upstream_b = _find_shared_names_upstream(mapping.b, b, shared_names)
            shared_producers |= upstream_a & upstream_b
        if shared_producers:
            confirmed_names.update(shared_producers, [a.name])
    min_confirmed_count = _MIN_CONFIRMED_FRACTION * len(with_inputs)
    if len(with_inputs) >= _MIN_NAME_MATCHES and len(confirmed_names) < min_confirmed_count:
        mapping.trust_names = False
        return
    for a, b in name_matches:
        is_reliable = not a.has_generated_name or _is_generated_name_confirmed(mapping, a, b)
        if a.name in confirmed_names and is_reliable and not _is_split(mapping, a, b):
            mapping.add(a, b)


def _is_generated_name_confirmed(mapping: NodeMapping, a: Node, b: Node) -> bool:
    """Return whether the tensor name and the producer confirm a name like ``attn/Transpose_1``."""
    if (
        get_canonical_op(a) != get_canonical_op(b)
        or not a.name_pattern
        or not (a.outputs and b.outputs)
    ):
        return False
    old, new = (
        [side.nodes[key].name for key in get_producer_keys(node) if key not in side.constants][:1]
        for side, node in ((mapping.a, a), (mapping.b, b))
    )
    return bool(old) and old == new and not set(a.outputs[0].names).isdisjoint(b.outputs[0].names)


def _is_split(mapping: NodeMapping, a: Node, b: Node) -> bool:
    """Return whether a layer's name moved, as when Conv becomes Convolution and a named Add."""
    is_other_op = a.spec.canonical_name != b.spec.canonical_name
    return is_other_op and is_layer(mapping.a.graph, a) != is_layer(mapping.b.graph, b)


def _find_shared_names_upstream(side: MatchState, node: Node, shared_names: set[str]) -> set[str]:
    """Return the nearest `shared_names` upstream of `node`, skipping a few inserted nodes."""
    names = set()
    keys = get_producer_keys(node)[:_MAX_SEARCH_OPERANDS]
    for key in keys:  # a worklist
        source = side.nodes[key]
        if source.name in shared_names:
            names.add(source.name)
        elif len(keys) < _MAX_SEARCH_NODES:
            keys += get_producer_keys(source)[:_MAX_SEARCH_OPERANDS]
    return names


def match_fused_layers(mapping: NodeMapping) -> bool:
    """Match each node of an execution graph with one of the model layers that it executes.

        model:     conv -> relu
        execution: fused, which lists "conv,relu"

    This matches `conv` with `fused`. Return whether the graphs are a model and its execution graph,
    in which case no other phase is reliable.
    """
    for runtime, model in ((mapping.a, mapping.b), (mapping.b, mapping.a)):
        if not map_fused_layers(runtime.graph, model.graph):
            continue
        from irdot.compare.execution.fusion_groups import find_fusion_groups

        for group in find_fusion_groups(runtime.graph, model.graph):
            if runtime is mapping.a:
                mapping.add(runtime.nodes[group.node], model.nodes[group.layer])
            else:
                mapping.add(model.nodes[group.layer], runtime.nodes[group.node])
        return True
    return False


def match_interface(mapping: NodeMapping) -> None:
    """Match inputs and outputs by the names of `io_matching`; later phases match the rest.

        before: inputs ids, mask
        after:  inputs attention, ids

    This matches `ids` by its name, and `mask` with `attention` since no other is left. Several
    inputs match by position only if their types and consumer ops are equal.
    """
    name_functions = SUBGRAPH_NAME_FUNCTIONS if mapping.is_subgraph else MODEL_NAME_FUNCTIONS
    interfaces = mapping.a.graph.interface, mapping.b.graph.interface
    for role, *entries in zip(("input", "output"), *interfaces):
        old, new = (
            [io for io in ios if io.node.role == role and io.node.key not in side.matched_keys]
            for ios, side in zip(entries, (mapping.a, mapping.b))
        )
        matching = match_io_by_name(old, new, name_functions if mapping.trust_names else ())
        left, right = ([io.node for io in side] for side in matching.unmatched)
        if role == "input" and (
            _describe_inputs(mapping.a, left) == _describe_inputs(mapping.b, right)
        ):
            matching.add_in_order(lambda io: True)
        for a, b in matching.pairs:
            mapping.add(a.node, b.node)


def _describe_inputs(side: MatchState, inputs: list[Node]) -> list[tuple[int, list[str]]]:
    """Return the node hash and the consumer ops of each of `inputs`."""

    def get_consumer_ops(key: int) -> list[str]:
        return sorted(get_canonical_op(side.nodes[k]) for k in get_consumer_keys(side.graph, key))

    return [(side.get_node_hash(node), get_consumer_ops(node.key)) for node in inputs]


def match_weak_names(mapping: NodeMapping) -> None:
    """Match remaining nodes by generated name, op and constant shape, or by user-defined name.

        before: gate (a Relu),  Add_12 (an Add),  Constant_7 of shape [2]
        after:  gate (a Gelu),  Add_12 (an Add),  Constant_7 of shape [3]

    This matches `gate` and `Add_12`, regardless of their neighbors.
    """

    def get_name_and_op(side: MatchState, node: Node) -> Hashable:
        shapes = [tensor.shape for tensor in node.outputs] if node.role == "const" else ()
        return (node.name, get_canonical_op(node), *shapes) if node.name else None

    if mapping.trust_names:
        mapping.add_unique(get_name_and_op)
        mapping.add_unique(
            lambda side, node: None if node.has_generated_name else get_name_key(side, node)
        )
