"""Liveness analysis of a linear schedule, whose items are identified by their indices.

The value of an item is live from its definition to its last use. Cut `i` lies between the items
`i - 1` and `i`, so a value with the live range `(2, 4)` crosses the cuts 3 and 4.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate


def find_last_uses(producers: Sequence[Iterable[int]]) -> list[int]:
    """Return for each item the index of its last consumer, or its own index if none follows it.

    `producers[i]` has the indices of the items that item `i` consumes. Back edges are ignored.
    """
    last_uses = list(range(len(producers)))
    for index, sources in enumerate(producers):
        for source in sources:
            if source < index:
                last_uses[source] = index
    return last_uses


def count_live_values(live_ranges: Iterable[tuple[int, int]], cuts: range) -> list[int]:
    """Return for each of the consecutive `cuts` how many `(definition, last use)` ranges cross it.

    >>> count_live_values([(0, 1), (1, 3), (2, 3)], range(1, 5))
    [1, 1, 2, 0]
    """
    deltas = [0] * (len(cuts) + 1)
    start, stop = cuts.start, cuts.start + len(cuts)
    for definition, last_use in live_ranges:
        if last_use >= start and definition < stop:
            deltas[definition + 1 - start if definition >= start else 0] += 1
            deltas[last_use + 1 - start if last_use < stop else -1] -= 1
    return list(accumulate(deltas[:-1]))
