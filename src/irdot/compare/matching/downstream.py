"""Matching of the nodes that the upstream walk cannot reach: consumers, sinks and the rest."""

from irdot.compare.matching.node_mapping import MatchState, NodeMapping, get_op_key
from irdot.graph import Node


def match_downstream(mapping: NodeMapping) -> None:
    """Match the consumers of matched nodes where each graph has only one candidate.

        before: x -> Relu, Exp, Exp
        after:  x -> Relu of another shape, Exp, Exp

    With `x` matched, this matches the Relus, and continues with their consumers.
    """
    a, b = mapping.a, mapping.b
    for x, y in mapping.pairs:  # a worklist: new matches are appended
        if x.key in a.constants:
            continue
        left, right = _get_unmatched_consumers(a, x), _get_unmatched_consumers(b, y)
        if not left or not right:
            continue
        mapping.add_unique(MatchState.get_node_hash, left, right)
        mapping.add_unique(get_op_key, left, right)
        for old_group, new_group in mapping.find_groups(lambda _, node: node.role, left, right):
            if len(old_group) == len(new_group) == 1:
                old, new = old_group[0], new_group[0]
                if a.is_sink(old) and b.is_sink(new) and mapping.has_same_operands(old, new):
                    mapping.add(old, new)


def _get_unmatched_consumers(side: MatchState, node: Node) -> list[Node]:
    keys = [e.target for e in side.graph.consumers[node.key] if e.target not in side.matched_keys]
    return [side.nodes[key] for key in dict.fromkeys(keys)] if keys else []


def match_equal_sinks(mapping: NodeMapping) -> None:
    """Match sinks with equal upstream hashes, as starting points for the upstream walk.

        before: x -> Relu, Relu, both without consumers
        after:  the same

    The Relus are indistinguishable, so this matches them in order.
    """
    left, right = _match_sinks_by_name(mapping)
    mapping.add_in_order(mapping.hashes.get_hash, left, right)


def match_similar_sinks(mapping: NodeMapping) -> None:
    """Match sinks by their context hash, and then the remaining outputs in order.

        before: x -> Relu -> Abs -> Neg -> Exp -> Tanh
        after:  x -> Gelu -> Abs -> Neg -> Exp -> Tanh

    This matches the Tanhs, since the change is beyond the depth of the context hash.
    """
    left, right = _match_sinks_by_name(mapping)
    mapping.add_unique(MatchState.compute_context_hash, left, right)
    mapping.add_in_order(
        lambda _, n: n.role if n.role in ("output", "assign") else None, left, right
    )


def _match_sinks_by_name(mapping: NodeMapping) -> tuple[list[Node], list[Node]]:
    """Match sinks by variable, or by name and upstream hash. Return the candidates of each side."""
    left, right = (
        [
            node
            for key, node in side.nodes.items()
            if key not in side.matched_keys and side.is_sink(node)
        ]
        for side in (mapping.a, mapping.b)
    )
    if not left or not right:  # avoids computing the hashes
        return [], []
    if mapping.trust_names:
        get_hash = mapping.hashes.get_hash
        mapping.add_unique(lambda _, n: n.variable and (n.role, n.variable), left, right)
        mapping.add_unique(lambda side, node: (node.name, get_hash(side, node)), left, right)
    return left, right


def match_remaining_nodes(mapping: NodeMapping) -> None:
    """Match the remaining inputs in order, and equal nodes on cycles that no other phase reached.

        before: unused inputs a, b
        after:  input c

    This matches `a` with `c`.
    """
    mapping.add_in_order(lambda _, node: node.role if node.role == "input" else None)
    if mapping.a.graph.is_cyclic:
        mapping.add_in_order(MatchState.get_node_hash)
