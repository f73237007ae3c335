"""Comparison of the execution times in two execution graphs."""

import math
from typing import NamedTuple

from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.execution.alignment import align_nodes, are_related
from irdot.compare.execution.fusions import get_display_name, is_execution_graph
from irdot.graph import Graph, Node


class TimingChange(NamedTuple):
    """The microseconds of an op type, or of a node with those split from it or fused into it."""

    name: str
    op: str
    before: float
    after: float

    @property
    def delta(self) -> float:
        return self.after - self.before


class TimingDiff(NamedTuple):
    before: float  # total microseconds; 0 if the graph was not profiled
    after: float
    ops: list[TimingChange]  # those whose time differs, the largest increase first
    nodes: list[TimingChange]  # in the same order; empty for unrelated models


def compare_timings(scope: ScopeDiff) -> TimingDiff | None:
    """Return None unless both sides are execution graphs, and at least one was profiled."""
    before, after = scope.before, scope.after
    if not (is_execution_graph(before) and is_execution_graph(after)):
        return None
    old, new = _sum_times_by_op(before), _sum_times_by_op(after)
    totals = sum(old.values()), sum(new.values())
    if not all(totals):
        return TimingDiff(*totals, [], []) if any(totals) else None
    ops = [TimingChange(op, op, old.get(op, 0), new.get(op, 0)) for op in old | new]
    return TimingDiff(
        *totals,
        _sort_by_delta(ops),
        _sort_by_delta(_compare_node_times(scope)) if are_related(scope) else [],
    )


def _get_microseconds(node: Node) -> float:
    try:
        time = float(str(node.attrs.get(node.dialect_spec.attributes.microseconds_attr or "", 0)))
    except ValueError:  # "not_executed"
        return 0
    return time if math.isfinite(time) and time > 0 else 0


def _sum_times_by_op(graph: Graph) -> dict[str, float]:
    times: dict[str, float] = {}
    for node in graph.nodes.values():
        times[node.op] = times.get(node.op, 0) + _get_microseconds(node)
    return times


def _compare_node_times(scope: ScopeDiff) -> list[TimingChange]:
    """Return a timing per aligned group, so that a lost fusion is compared with all its parts."""
    groups = [(group.old, group.new) for group in align_nodes(scope)]
    old_aligned = {key for old, _ in groups for key in old}
    new_aligned = {key for _, new in groups for key in new}
    groups += [
        ([a], [b]) for a, b in scope.pairs.items() if a not in old_aligned and b not in new_aligned
    ]
    groups += [([key], []) for key in scope.removed if key not in old_aligned]
    groups += [([], [key]) for key in scope.added if key not in new_aligned]
    timings = []
    for old_keys, new_keys in groups:
        old = [scope.before.nodes[key] for key in old_keys]
        new = [scope.after.nodes[key] for key in new_keys]
        # The group is named after its slowest node, on the fused side if a fusion was split.
        slowest = max(old if 0 < len(old) < len(new) else new or old, key=_get_microseconds)
        times = sum(map(_get_microseconds, old)), sum(map(_get_microseconds, new))
        timings.append(TimingChange(get_display_name(slowest), slowest.op, *times))
    return timings


def _sort_by_delta(timings: list[TimingChange]) -> list[TimingChange]:
    return sorted((timing for timing in timings if timing.delta), key=lambda t: -t.delta)
