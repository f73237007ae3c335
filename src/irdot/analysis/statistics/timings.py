"""Profiling data of an execution graph, aggregated by op and precision."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from irdot.graph import Node
from irdot.support.key_matching import group_by

SLOWEST_NODE_COUNT = 8


class Timing(NamedTuple):
    name: str
    op: str
    precision: str
    microseconds: float | None  # None if the node was not run, or not timed


class PrecisionTiming(NamedTuple):
    """The nodes that run in one precision."""

    microseconds: float
    ops: Mapping[str, int]  # node counts by op, in descending order of time


def collect_timings(nodes: Iterable[Node]) -> list[Timing]:
    """Return the timings of `nodes`, except untimed constants. Only execution graphs have any."""
    timings = []
    for node in nodes:
        attribute_names = node.dialect_spec.attributes
        attribute = attribute_names.microseconds_attr
        if attribute and attribute in node.attrs:
            time = _parse_microseconds(str(node.attrs[attribute]))
            if node.role != "const" or time is not None:
                precision = node.attrs.get(attribute_names.precision_attr or "", "unknown")
                timings.append(Timing(node.name, node.op, str(precision).lower(), time))
    return timings


def _parse_microseconds(text: str) -> float | None:
    is_number = text.isascii() and text.replace(".", "", 1).isdigit()
    return float(text) if is_number and math.isfinite(float(text)) else None


def sum_time_by_op(timings: list[Timing]) -> dict[str, float]:
    times: dict[str, float] = defaultdict(float)
    for timing in timings:
        if timing.microseconds is not None:
            times[timing.op] += timing.microseconds
    return dict(sorted(times.items(), key=lambda item: -item[1]))


def group_by_precision(timings: list[Timing]) -> dict[str, PrecisionTiming]:
    """Return the totals of `timings` by precision, in descending order of time."""
    precisions = {}
    for name, group in group_by(timings, lambda timing: timing.precision).items():
        times, counts = sum_time_by_op(group), Counter(timing.op for timing in group)
        ops = {op: counts[op] for op in times} | dict(counts.most_common())
        precisions[name] = PrecisionTiming(sum(times.values()), ops)
    return dict(sorted(precisions.items(), key=lambda item: -item[1].microseconds))


def find_slowest(timings: list[Timing]) -> list[Timing]:
    timed = [timing for timing in timings if timing.microseconds]
    return heapq.nlargest(SLOWEST_NODE_COUNT, timed, key=lambda timing: timing.microseconds or 0)
