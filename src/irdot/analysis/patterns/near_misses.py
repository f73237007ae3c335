"""Partial matches of a pattern, with the reason that each one fails."""

from functools import partial
from typing import NamedTuple

from irdot.analysis.patterns.matcher import ROOT, MatchFailure, PatternMatcher
from irdot.graph import Graph, Node, SubgraphPath

_MIN_MATCHED_NODES = 2  # for a near miss whose root has another op than the pattern's


class NearMiss(NamedTuple):
    """A subgraph that almost matches a pattern."""

    root: Node
    node: Node  # where the first condition failed
    reason: str
    matched_node_count: int  # pattern nodes, without wildcards
    path: tuple[str, ...] = ()  # the names of the enclosing parent nodes, for display
    address: SubgraphPath = ()  # of the body that contains it, for `Graph.get_subgraph`


def find_near_misses(graph: Graph, matchers: list[PatternMatcher]) -> list[NearMiss]:
    """Return the best near miss at each root without a match, by descending matched node count.

    `matchers` has one entry for each `PatternVariant` of the pattern.
    """
    near_misses = []
    for scope in graph.scopes():
        for root in scope.graph.order:
            if any(next(matcher.search(scope.graph, root), None) for matcher in matchers):
                continue
            misses = [
                miss
                for matcher in matchers
                if (miss := _find_near_miss(matcher, scope.graph, root))
            ]
            if misses:
                closest = max(misses, key=lambda miss: miss.matched_node_count)
                near_misses.append(closest._replace(path=scope.path, address=scope.address))
    return sorted(near_misses, key=lambda miss: -miss.matched_node_count)


def _find_near_miss(matcher: PatternMatcher, graph: Graph, root: Node) -> NearMiss | None:
    """Explain why `root` does not match, if it has the expected op or all its inputs match.

    For ``Multiply($x, Sigmoid($x))``:

        Multiply(Sigmoid(a), a)   the operands of Multiply are the other way round
        Multiply(a, Tanh(a))      input 1 of Multiply is Tanh, not Sigmoid
        Add(a, Sigmoid(a))        not a near miss: one matching op is insufficient evidence
    """
    non_root_count = len([node for node in matcher.variant.nodes[ROOT + 1 :] if node.conditions])
    if (mismatch := matcher.find_mismatch(graph, ROOT, root)) is not None:
        return _explain_root_mismatch(matcher, graph, root, mismatch, non_root_count)
    if len(root.inputs) == 2:
        swapped = root._replace(inputs=root.inputs[::-1])
        if next(matcher.search(graph, swapped), None):
            reason = f"the operands of {root.op} are the other way round"
            return NearMiss(root, root, reason, non_root_count + 1)
    failures: list[MatchFailure] = []  # each has more matched nodes than the one before
    count_matched = partial(_count_matched_nodes, matcher)

    def record_failure(failure: MatchFailure) -> None:
        if not failures or count_matched(failure) > count_matched(failures[-1]):
            failures.append(failure)

    next(matcher.extend_binding(graph, {ROOT: root}, on_failure=record_failure), None)
    # Without a match there is a failure, unless a user's predicate is not deterministic.
    return _explain_failure(matcher, failures[-1]) if failures else NearMiss(root, root, "", 0)


def _explain_root_mismatch(
    matcher: PatternMatcher, graph: Graph, root: Node, mismatch: str, non_root_count: int
) -> NearMiss | None:
    """Explain `mismatch`. `non_root_count` counts pattern nodes except the root and wildcards."""
    conditions = matcher.variant.nodes[ROOT].conditions
    has_expected_op = all(c.find_mismatch(graph, root) is None for c in conditions if c.is_op)
    if not has_expected_op and non_root_count < _MIN_MATCHED_NODES:
        return None
    is_rest_matched = next(matcher.extend_binding(graph, {ROOT: root}), None) is not None
    count = non_root_count if is_rest_matched else 0
    reason = f"{root.op if has_expected_op else 'the last node'} {mismatch}"
    return NearMiss(root, root, reason, count) if has_expected_op or is_rest_matched else None


def _explain_failure(matcher: PatternMatcher, failure: MatchFailure) -> NearMiss:
    binding, edge = failure.binding, failure.edge
    if edge.target not in binding:
        start, location = binding[edge.source], "a consumer"
    elif edge.target_port is None:
        start, location = binding[edge.target], "an input"
    else:
        start, location = binding[edge.target], f"input {edge.target_port}"
    reason = f"{location} of {start.op} {failure.mismatch}"
    matched_count = _count_matched_nodes(matcher, failure)
    return NearMiss(binding[ROOT], failure.node or start, reason, matched_count)


def _count_matched_nodes(matcher: PatternMatcher, failure: MatchFailure) -> int:
    return len([index for index in failure.binding if matcher.variant.nodes[index].conditions])
