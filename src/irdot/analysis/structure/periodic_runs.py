"""Detection of consecutive repetitions (tandem repeats) in a sequence."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

# A period is detected as the distance from an item to one of its next few occurrences, provided
# that some item occurs at most this many times per period.
_MAX_OCCURRENCES = 3


class PeriodicRun(NamedTuple):
    """A range `start` to `end` in which each item equals the one `period` positions later."""

    start: int
    end: int
    period: int

    @property
    def saved_count(self) -> int:
        """The number of items removed by collapsing all complete periods into one."""
        return ((self.end - self.start) // self.period - 1) * self.period


def find_periodic_runs(items: Sequence[int], min_saved: int, max_period: int) -> list[PeriodicRun]:
    """Return disjoint runs of two or more periods, in order, preferring a large `saved_count`.

    >>> find_periodic_runs([9, 1, 2, 1, 2, 1, 2, 8], min_saved=2, max_period=4)
    [PeriodicRun(start=1, end=7, period=2)]
    """
    candidates = []
    end_by_period: dict[int, int] = {}  # the end of the last run of each period
    # Pairs of items are more selective than single items.
    indices_by_pair: dict[tuple[int, int], list[int]] = {}
    for later, pair in enumerate(pairwise(items)):
        earlier_indices = indices_by_pair.setdefault(pair, [])
        for earlier in earlier_indices[-_MAX_OCCURRENCES:]:
            period = later - earlier
            if period <= max_period and end_by_period.get(period, 0) <= later:
                run = _extend_run(items, earlier, period)
                end_by_period[period] = run.end
                if run.saved_count >= min_saved:
                    candidates.append(run)
        earlier_indices.append(later)
    return _select_disjoint_runs(candidates, len(items), min_saved)


def _extend_run(items: Sequence[int], start: int, period: int) -> PeriodicRun:
    end = start + period
    while start > 0 and items[start - 1] == items[start - 1 + period]:
        start -= 1
    while end < len(items) and items[end] == items[end - period]:
        end += 1
    return PeriodicRun(start, end, period)


def _select_disjoint_runs(
    candidates: list[PeriodicRun], length: int, min_saved: int
) -> list[PeriodicRun]:
    """Select `candidates` greedily by `saved_count`, trimming each to the uncovered ranges."""
    covered = bytearray(length + 1)
    covered[length] = 1
    selected = []
    for run in sorted(candidates, key=lambda s: (-s.saved_count, s.period, s.start)):
        start = covered.find(0, run.start, run.end)
        while start >= 0:
            end = min(covered.find(1, start), run.end)
            remainder = PeriodicRun(start, end, run.period)
            if remainder.saved_count >= min_saved:
                selected.append(remainder)
                covered[start:end] = b"\1" * (end - start)
            start = covered.find(0, end, run.end)
    return sorted(selected)
