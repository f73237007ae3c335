"""List scheduling that keeps the ops of each group contiguous."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import groupby

from irdot.support.key_matching import group_by


def schedule_by_group(
    keys: Sequence[int], group_ids: Mapping[int, Hashable], producers: Mapping[int, list[int]]
) -> list[list[int]]:
    """Split the topologically sorted `keys` into single-group runs, in topological order.

    A group is scheduled whole once all its producers in other groups are scheduled. If no group is
    ready in that sense, one is split:

        norm -> attention -> norm again     gives     norm, attention, norm
    """
    runs = [list(run) for _, run in groupby(keys, key=group_ids.__getitem__)]
    if len(runs) == len({group_ids[run[0]] for run in runs}):
        return runs  # every group is already contiguous
    position = {key: index for index, key in enumerate(keys)}
    consumers: dict[int, list[int]] = defaultdict(list)
    in_degree = dict.fromkeys(keys, 0)  # the number of unscheduled producers
    external_in_degree: Counter[Hashable] = Counter()  # the same by group, for other groups only
    first_keys: dict[Hashable, int] = {}
    for key in keys:
        first_keys.setdefault(group_ids[key], key)
        for source in producers[key]:
            if source in position:
                consumers[source].append(key)
                in_degree[key] += 1
                external_in_degree[group_ids[key]] += int(group_ids[source] != group_ids[key])
    ready = group_by([key for key in keys if not in_degree[key]], group_ids.__getitem__)
    # Heaps of node positions, each of which identifies the group of that node.
    fully_ready = [
        position[key] for group, key in first_keys.items() if not external_in_degree[group]
    ]
    partly_ready = [position[key] for key in keys if not in_degree[key]]
    runs = []
    while fully_ready or partly_ready:
        group = group_ids[keys[heapq.heappop(fully_ready or partly_ready)]]
        run = ready.pop(group, [])
        for key in run:  # extended during iteration
            for consumer in consumers[key]:
                consumer_group = group_ids[consumer]
                in_degree[consumer] -= 1
                if consumer_group != group:
                    external_in_degree[consumer_group] -= 1
                    if not external_in_degree[consumer_group]:
                        heapq.heappush(fully_ready, position[first_keys[consumer_group]])
                if not in_degree[consumer] and consumer_group == group:
                    run.append(consumer)
                elif not in_degree[consumer]:
                    ready[consumer_group].append(consumer)
                    heapq.heappush(partly_ready, position[consumer])
        if run:
            runs.append(sorted(run, key=position.__getitem__))
    return runs
