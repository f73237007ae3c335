"""The Brandes-Köpf algorithm: vertical alignment, horizontal compaction and balancing."""

from irdot.draw.layout.crossing_minimization import Adjacency, Ranks
from irdot.graph.traversal import traverse_post_order

Spacing = list[tuple[int, int, int]]  # (node, right neighbor, minimum distance)


def compute_extent(xs: list[int]) -> int:
    return max(xs) - min(xs)


def compute_balanced_xs(
    ranks: Ranks,
    ups: Adjacency,
    downs: Adjacency,
    position: list[int],
    spacing: Spacing,
    max_column_length: int,
) -> list[int]:
    """Return the x of each node, as the average median of the four directional alignments.

        from the left     from the right     balanced
        a                     a                a
        b   c             b   c              b   c

    `ups` and `downs` are each node's alignment candidates in the ranks above and below. Aligned
    nodes form a column, which spans at most `max_column_length` ranks.
    """
    mirrored = [(right, left, gap) for left, right, gap in spacing]
    downward = [rank for index, rank in enumerate(ranks) if index % max_column_length]
    upward = [rank for index, rank in enumerate(ranks) if (index + 1) % max_column_length][::-1]
    layouts = []
    for order, candidates in ((downward, ups), (upward, downs)):
        for sign in (1, -1):
            roots = _align_columns(order, candidates, position, sign)
            xs = _compact_columns(roots, spacing if sign > 0 else mirrored)
            layouts.append([sign * xs[root] for root in roots])
    narrowest = min(layouts, key=compute_extent)
    for index, xs in enumerate(layouts):
        from_right = index % 2 == 1
        shift = max(narrowest) - max(xs) if from_right else min(narrowest) - min(xs)
        layouts[index] = [x + shift for x in xs]
    return [(sum(node_xs) - min(node_xs) - max(node_xs)) // 2 for node_xs in zip(*layouts)]


def _align_columns(
    ranks: Ranks, candidates: Adjacency, position: list[int], sign: int
) -> list[int]:
    """Return, for each node, the root of its aligned column. Columns never cross.

    `sign` is 1 to scan each rank from the left, and -1 from the right.
    """
    roots = list(range(len(position)))
    for rank in ranks:
        last_position = -len(position)
        for node in rank[::sign]:
            for candidate in candidates[node][::sign]:
                if sign * position[candidate] > last_position:
                    roots[node], last_position = roots[candidate], sign * position[candidate]
                    break
    return roots


def _compact_columns(roots: list[int], spacing: Spacing) -> list[int]:
    """Return the x of each root: pack columns to the left, then shift them right to close gaps."""
    right_gaps: dict[int, dict[int, int]] = {root: {} for root in roots}
    for left, right, gap in spacing:
        gaps, other = right_gaps[roots[left]], roots[right]
        if gap > gaps.get(other, 0):
            gaps[other] = gap
    xs = [0] * len(roots)
    right_to_left = traverse_post_order(right_gaps, right_gaps.__getitem__, set())
    for root in reversed(right_to_left):
        for other, gap in right_gaps[root].items():
            xs[other] = max(xs[other], xs[root] + gap)
    for root in right_to_left:
        if right_gaps[root]:
            xs[root] = min([xs[other] - gap for other, gap in right_gaps[root].items()])
    return xs
