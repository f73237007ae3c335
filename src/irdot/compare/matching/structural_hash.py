"""Matching by upstream hash: nodes that are computed identically in both graphs."""

from irdot.compare.matching.node_mapping import NodeMapping
from irdot.graph.traversal import get_producer_keys


def match_upstream_hashes(mapping: NodeMapping) -> None:
    """Match the nodes with equal upstream hashes, which have no change upstream.

        before: x -> Relu -> Tanh -> Exp
        after:  x -> Relu -> Gelu -> Exp

    With `x` matched, this matches the Relus, but not the Exps.

    If a hash occurs more often in one graph, nothing downstream of it is matched: in a model of
    identical blocks, a rewired block has the same hashes as an earlier one.
    """
    a, b = mapping.a, mapping.b
    unmatched_a = [node for node in a.get_unmatched_nodes() if node.key not in a.constants]
    unmatched_b = [node for node in b.get_unmatched_nodes() if node.key not in b.constants]
    if not unmatched_a or not unmatched_b:
        return
    groups = {
        mapping.hashes.get_hash(a, left[0]): (left, right)
        for left, right in mapping.find_groups(mapping.hashes.get_hash, unmatched_a, unmatched_b)
    }
    trusted_keys = set(a.matched_keys) | a.constants
    for node in unmatched_a:
        left, right = groups.get(mapping.hashes.get_hash(a, node), ([], [node]))
        if len(left) == len(right) and trusted_keys.issuperset(get_producer_keys(node)):
            trusted_keys.add(node.key)
            if len(left) == 1:
                mapping.add(node, right[0])


def match_unused_constants(mapping: NodeMapping) -> None:
    """Match the constants that lost their last consumer, which the upstream walk cannot reach.

        before: Add(x, Const 2)
        after:  Add(x, x), and an unused Const 2

    This matches the constants.
    """
    if not mapping.hashes.unused_constant_hashes:
        return
    for left, right in mapping.find_groups(mapping.hashes.get_hash):
        unused_left = [node for node in left if mapping.a.is_sink(node)]
        unused_right = [node for node in right if mapping.b.is_sink(node)]
        if (unused_left or unused_right) and left[0].key in mapping.a.constants:
            mapping.add((unused_left or left)[0], (unused_right or right)[0])
