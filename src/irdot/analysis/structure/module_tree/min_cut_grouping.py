"""Partitioning of a long sequence of clusters that names do not group."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import accumulate, chain, groupby, pairwise

from irdot.analysis.structure.liveness import count_live_values, find_last_uses

MAX_GROUP_COUNT = 12  # per level of the tree
_MAX_CONSUMERS = 8  # a value with more, such as a mask, is live throughout and is not counted
_MIN_CUT_COUNT = 4  # the limit on live values is raised until this many cuts are within it


def split_at_min_cuts(producers: Sequence[Sequence[int]]) -> list[range]:
    """Return the index ranges between the cuts at which the fewest values are live.

    `producers[i]` has the distinct indices of the earlier items that item `i` consumes.

        a -> b -> c -> d -> e,  and b -> d     gives     a b | c d | e

    Every cut of a plain chain is minimal, so each of its items is a range.
    """
    consumer_counts = Counter(chain.from_iterable(producers))
    live_ranges = enumerate(find_last_uses(producers))
    live_counts = count_live_values(
        [(index, end) for index, end in live_ranges if consumer_counts[index] <= _MAX_CONSUMERS],
        range(1, len(producers)),
    )
    max_live_count = max([1, *sorted(live_counts)[:_MIN_CUT_COUNT]])
    cuts = [cut for cut, count in enumerate(live_counts, 1) if count <= max_live_count]
    return [range(start, end) for start, end in pairwise([0, *cuts, len(producers)])]


def split_into_stages(kinds: Sequence[Hashable], sizes: Sequence[int]) -> list[range]:
    """Split a sequence of items into 2 to `MAX_GROUP_COUNT` index ranges.

    The ranges are the runs of equal `kinds`. With too few or too many runs, there are about
    sqrt(item count) ranges instead, whose sums of `sizes` are as equal as possible.
    """
    ends = list(accumulate(len(list(run)) for _, run in groupby(kinds)))
    if not 2 < len(ends) <= MAX_GROUP_COUNT:
        count = min(MAX_GROUP_COUNT, max(2, math.isqrt(len(sizes))))
        candidate_ends = ends if len(ends) > MAX_GROUP_COUNT else range(1, len(sizes) + 1)
        totals = list(accumulate(sizes))
        targets = [totals[-1] * (step + 1) / count for step in range(count - 1)]
        cut_ends = {
            min(candidate_ends[:-1], key=lambda end: abs(totals[end - 1] - target))
            for target in targets
        }
        ends = [*sorted(cut_ends), len(sizes)]
    return [range(start, end) for start, end in pairwise([0, *ends])]
