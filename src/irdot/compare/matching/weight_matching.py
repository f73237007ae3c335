"""Matching of layers by their weights, which survive changes to the surrounding names and ops."""

from collections.abc import Hashable, Mapping

from irdot.analysis.constants.constant_operands import (
    ConstantOperand,
    OperandRole,
    iter_constant_operands,
)
from irdot.analysis.constants.weight_schemes import find_stored_constant
from irdot.compare.changes.node_changes import get_canonical_op
from irdot.compare.matching.node_mapping import MatchState, NodeMapping
from irdot.graph import Node
from irdot.graph.traversal import get_consumer_keys, get_producer_keys
from irdot.graph.value_kinds import classify_values
from irdot.support.key_matching import ListMatching

_MAX_UPSTREAM_MATCHES = 16  # per node; one with more is skipped by `_match_by_upstream_matches`


def match_layers(mapping: NodeMapping) -> None:
    """Match the remaining layers whose weights have the same name or similar values.

        before: node_MatMul_7, with weights val_12 of f32[768,3072]
        after:  ffn.lin1/MatMul, with transposed weights of f16[3072,768]

    This matches the MatMuls if only their weights agree in the signs of the first values.
    """
    old, new = (_get_unmatched_operands(side, "weights") for side in (mapping.a, mapping.b))
    if not old or not new:
        return
    has_synonyms = any(side.graph.dialect_spec.has_synonyms for side in (mapping.a, mapping.b))
    if mapping.trust_names:
        names = {id(weights.consumer): _get_user_defined_name(weights) for weights in old + new}
        consumers = [[weights.consumer for weights in side] for side in (old, new)]
        mapping.add_unique(lambda _, node: names[id(node)], *consumers)
    if mapping.a.reader is not None:
        match_count = len(mapping.pairs)
        _match_by_values(mapping, "weights")
        if len(mapping.pairs) > match_count:  # the names of the other ops are unreliable too
            _match_by_values(mapping, "bias")
            _match_by_values(mapping, "scale")
            _match_by_interval(mapping)
    if has_synonyms:
        _match_by_upstream_matches(mapping)


def _match_by_upstream_matches(mapping: NodeMapping) -> None:
    """Match the data-path ops that are unique in their upstream matches, op and output type.

        before: q -> view [1,9,12,64]
        after:  q -> view [1,9,768] -> view [1,9,12,64]

    PyTorch nodes have no stable names, and its decompositions insert many such ops.
    """
    a, b = mapping.a, mapping.b
    upstream = {
        a: _find_upstream_matches(a, {key: key for key in a.matched_keys}),
        b: _find_upstream_matches(b, b.matched_keys),
    }

    def get_key(side: MatchState, node: Node) -> Hashable:
        match_ids = upstream[side].get(node.key)
        if not match_ids or not node.outputs:
            return None
        return match_ids, get_canonical_op(node), node.outputs[0].type

    mapping.add_unique(get_key)


def _find_upstream_matches(
    side: MatchState, match_ids: Mapping[int, int]
) -> dict[int, frozenset[int]]:
    """Return, per data-path node, the `match_ids` of its nearest upstream matches, if few."""
    kinds = classify_values(side.graph)
    upstream: dict[int, frozenset[int]] = {}
    for node in side.graph.order:
        if kinds[node.key] != "data":
            continue
        nearest = frozenset().union(*[upstream.get(key, ()) for key in get_producer_keys(node)])
        if node.key in match_ids:
            nearest = frozenset([match_ids[node.key]])
        upstream[node.key] = nearest if len(nearest) <= _MAX_UPSTREAM_MATCHES else frozenset()
    return upstream


def _match_by_interval(mapping: NodeMapping) -> None:
    """Match the data-path ops that are the only ones of their type between the same two matches.

        before: q -> Reshape -> Transpose -> 2 Slice, Neg, Concat -> ... -> o
        after:  q -> Reshape -> Transpose -> 2 Slice, Mul, Concat -> ... -> o

    This matches the Reshapes, Transposes and Concats, as starting points for later phases.
    """
    a, b = mapping.a, mapping.b
    # Both nodes of a match have one rank: the topological index on side a.
    ranks = {
        a: {key: a.topological_indices[key] for key in a.matched_keys if key not in a.constants}
    }
    ranks[b] = {a.matched_keys[key]: rank for key, rank in ranks[a].items()}
    intervals = {side: _compute_intervals(side, ranks[side]) for side in (a, b)}

    def get_key(side: MatchState, node: Node) -> Hashable:
        if node.key not in intervals[side]:
            return None
        has_constant = node.spec.affine and any(iter_constant_operands(side.graph, node))
        return intervals[side][node.key], get_canonical_op(node), has_constant

    mapping.add_unique(get_key)


def _compute_intervals(side: MatchState, ranks: dict[int, int]) -> dict[int, tuple[int, int]]:
    """Return, per data-path op, the `ranks` of its last upstream and first downstream match."""
    kinds = classify_values(side.graph)
    nodes = [node for node in side.graph.order if kinds[node.key] == "data"]
    upstream, downstream = dict(ranks), dict(ranks)
    for node in nodes:
        if node.key not in ranks and (
            neighbor_ranks := [upstream[k] for k in get_producer_keys(node) if k in upstream]
        ):
            upstream[node.key] = max(neighbor_ranks)
    for node in reversed(nodes):
        consumers = get_consumer_keys(side.graph, node.key)
        if node.key not in ranks and (
            neighbor_ranks := [downstream[key] for key in consumers if key in downstream]
        ):
            downstream[node.key] = min(neighbor_ranks)
    return {key: (upstream[key], downstream[key]) for key in upstream.keys() & downstream.keys()}


def _match_by_values(mapping: NodeMapping, role: OperandRole) -> None:
    matching = ListMatching(
        _get_unmatched_operands(mapping.a, role), _get_unmatched_operands(mapping.b, role)
    )
    for old, new in matching.find_groups(lambda operand: operand.size):
        from irdot.compare.weights.sign_similarity import match_by_sign_similarity

        for i, j in match_by_sign_similarity(old, new):
            mapping.add(old[i].consumer, new[j].consumer)


def _get_unmatched_operands(side: MatchState, role: OperandRole) -> list[ConstantOperand]:
    """Return the first constant operand with `role` of each unmatched op."""
    unmatched = []
    for node in side.nodes.values():
        if node.key in side.matched_keys or node.key in side.constants:
            continue
        if node.spec.weight_ports or role != "weights":
            unmatched += [o for o in iter_constant_operands(side.graph, node) if o.role == role][:1]
    return unmatched


def _get_user_defined_name(weights: ConstantOperand) -> str | None:
    constant = find_stored_constant(weights)
    return None if weights.embedded_key or constant.has_generated_name else constant.name
