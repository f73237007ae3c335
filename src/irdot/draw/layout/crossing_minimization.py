"""Crossing minimization with the barycenter heuristic."""

from bisect import bisect_right, insort

Ranks = list[list[int]]  # the nodes of each rank, from left to right
Adjacency = list[list[int]]  # for each node, its neighbors in one adjacent rank

_MAX_SWEEPS = 8  # more sweeps rarely remove crossings
_MAX_IDLE_SWEEPS = 3  # consecutive sweeps without improvement


def minimize_crossings(ranks: Ranks, above: Adjacency, below: Adjacency) -> Ranks:
    """Return `ranks` reordered by alternating downward and upward barycenter sweeps.

    0   1          0   1
      X      ->    |   |
    2   3          3   2
    """
    ranks = [list(rank) for rank in ranks]
    position = compute_positions(ranks)
    best, best_sweep = [list(rank) for rank in ranks], -1
    min_crossings = _count_crossings(ranks, above, position)
    for sweep in range(_MAX_SWEEPS):
        if not min_crossings or sweep - best_sweep > _MAX_IDLE_SWEEPS:
            break
        adjacency, order = (below, ranks[-2::-1]) if sweep % 2 else (above, ranks[1:])
        for rank in order:
            _sort_rank(rank, adjacency, position)
        count = _count_crossings(ranks, above, position)
        if count < min_crossings:
            best, min_crossings, best_sweep = [list(rank) for rank in ranks], count, sweep
    return best


def _sort_rank(rank: list[int], adjacency: Adjacency, position: list[int]) -> None:
    """Sort `rank` in place and update `position`. A node without neighbors keeps its index."""
    barycenters = [
        (sum([position[n] for n in neighbors]) / len(neighbors), position[node], node)
        for node in rank
        if (neighbors := adjacency[node])
    ]
    for (_, index, _), (_, _, node) in zip(barycenters, sorted(barycenters)):
        rank[index] = node
        position[node] = index


def compute_positions(ranks: Ranks) -> list[int]:
    """Return the index of each node within its rank."""
    position = [0] * sum(map(len, ranks))
    for rank in ranks:
        for index, node in enumerate(rank):
            position[node] = index
    return position


def _count_crossings(ranks: Ranks, above: Adjacency, position: list[int]) -> int:
    """Count edge crossings, as inversions of the source positions in target order."""
    count = 0
    for rank in ranks[1:]:
        seen: list[int] = []
        for node in rank:
            neighbors = above[node]
            sources = (
                [position[neighbors[0]]]
                if len(neighbors) == 1
                else sorted([position[n] for n in neighbors])
            )
            for source in sources:
                if seen and seen[-1] > source:
                    count += len(seen) - bisect_right(seen, source)
                    insort(seen, source)
                else:
                    seen.append(source)
    return count
