"""Horizontal coordinate assignment for a band of consecutive ranks."""

from itertools import pairwise
from typing import NamedTuple

from irdot.draw.layout.brandes_koepf import Spacing, compute_balanced_xs, compute_extent
from irdot.draw.layout.crossing_minimization import (
    Adjacency,
    Ranks,
    compute_positions,
    minimize_crossings,
)

# Layout node kinds, in increasing order of alignment priority.
STUB, DUMMY, BOX = 0, 1, 2
_GAP, _DUMMY_GAP = 20, 12  # pixels between two nodes, and between two dummy nodes
_MAX_SHIFT_SWEEPS = 12
_MAX_COMPACTED_NODES = 10_000  # a larger band is unreadable anyway, so compaction is skipped
_TARGET_WIDTH = 1400  # pixels; a band up to this width needs no further compaction
_COLUMN_LENGTHS = (12, 6)  # the limits, in ranks, that are tried if a band is too wide


class LayoutNode(NamedTuple):
    """A box, or a dummy node of a long edge, in one rank."""

    kind: int
    left: int  # extents from the x at which edges attach
    right: int
    above: tuple[int, ...]  # indices of the predecessors in the previous rank


Band = tuple[tuple[LayoutNode, ...], ...]  # consecutive ranks; equal bands share a layout


def assign_x_coordinates(band: Band) -> list[list[int]]:
    """Return the x of each node by rank, with few crossings, straight chains and no overlap."""
    nodes = [node for rank in band for node in rank]
    ranks: Ranks = []
    above: Adjacency = []
    below: Adjacency = [[] for _ in nodes]
    for rank in band:
        previous = ranks[-1] if ranks else []
        ranks.append(list(range(len(above), len(above) + len(rank))))
        above += [[previous[position] for position in node.above] for node in rank]
    for lower, uppers in enumerate(above):
        for upper in uppers:
            below[upper].append(lower)
    xs = _compute_xs(minimize_crossings(ranks, above, below), nodes, above, below)
    return [[xs[node] for node in rank] for rank in ranks]


def _compute_xs(
    ranks: Ranks, nodes: list[LayoutNode], above: Adjacency, below: Adjacency
) -> list[int]:
    position = compute_positions(ranks)
    kinds = [node.kind for node in nodes]
    ups, downs = _find_alignment_candidates(ranks, kinds, above, below, position)
    spacing = [
        (a, b, _get_min_distance(nodes[a], nodes[b])) for rank in ranks for a, b in pairwise(rank)
    ]
    if len(nodes) > _MAX_COMPACTED_NODES:
        return compute_balanced_xs(ranks, ups, downs, position, spacing, len(ranks))
    max_rank_width = max(
        sum([nodes[node].left + nodes[node].right + _GAP for node in rank]) for rank in ranks
    )
    best: list[int] = []
    # Long straight columns push each other apart. If the result is too wide, shorten them.
    for length in (len(ranks), *_COLUMN_LENGTHS):
        xs = compute_balanced_xs(ranks, ups, downs, position, spacing, length)
        best = min(best or xs, xs, key=compute_extent)
        if compute_extent(best) <= max(_TARGET_WIDTH, max_rank_width):
            break
    return _shift_columns(best, spacing, kinds, above)


def _get_min_distance(left: LayoutNode, right: LayoutNode) -> int:
    gap = _DUMMY_GAP if left.kind == right.kind == DUMMY else _GAP
    return left.right + gap + right.left


def _find_alignment_candidates(
    ranks: Ranks, kinds: list[int], above: Adjacency, below: Adjacency, position: list[int]
) -> tuple[Adjacency, Adjacency]:
    """Return each node's one or two median alignment candidates, above and below.

    Two nodes align only if each is of the kind that the other prefers. This keeps the main path
    of a residual block straight and bends the skip connection, rather than the reverse:

        a                  a
        b  |     not    b  |
        c                  c
    """

    def get_preferred_kind(node: int, neighbors: list[int]) -> int:
        neighbor_kinds = [kinds[n] for n in neighbors]
        return (
            DUMMY
            if kinds[node] == DUMMY and DUMMY in neighbor_kinds
            else max(neighbor_kinds, default=STUB)
        )

    preferred_below = [
        kinds[neighbors[0]] if len(neighbors) == 1 else get_preferred_kind(node, neighbors)
        for node, neighbors in enumerate(below)
    ]
    ups: Adjacency = [[] for _ in kinds]
    downs: Adjacency = [[] for _ in kinds]
    for rank in ranks[1:]:
        # Inner segments of long edges stay straight: no alignment may cross one.
        inner_dummies = [n for n in rank if kinds[n] == DUMMY and kinds[above[n][0]] == DUMMY]
        bounds = [-1, *[position[above[node][0]] for node in inner_dummies], len(position)]
        segment_index = 0
        for node in rank:
            neighbors = above[node]
            if segment_index < len(inner_dummies) and node == inner_dummies[segment_index]:
                segment_index += 1
                ups[node] = neighbors
            elif neighbors:
                preferred_kind = get_preferred_kind(node, neighbors)
                ups[node] = [
                    n
                    for n in sorted(neighbors, key=position.__getitem__)
                    if kinds[n] == preferred_kind
                    and preferred_below[n] == kinds[node]
                    and bounds[segment_index] < position[n] < bounds[segment_index + 1]
                ]
            for upper in ups[node]:
                downs[upper].append(node)
    return _select_medians(ups), _select_medians(downs)


def _select_medians(lists: Adjacency) -> Adjacency:
    return [n if len(n) < 3 else n[(len(n) - 1) // 2 : len(n) // 2 + 1] for n in lists]


def _shift_columns(
    xs: list[int], spacing: Spacing, kinds: list[int], above: Adjacency
) -> list[int]:
    """Shift each straight column toward the median of its neighbors, as far as `spacing` allows.

    If b and w are the producers of c:

        a  b        w    ->    a  b  w
           c                      c
    """
    roots = _find_straight_columns(xs, kinds, above)
    adjacent: dict[int, list[int]] = {root: [] for root in roots}
    for node, neighbors in enumerate(above):
        for upper in neighbors:
            if roots[upper] != roots[node]:
                adjacent[roots[node]].append(roots[upper])
                adjacent[roots[upper]].append(roots[node])
    lefts: dict[int, dict[int, int]] = {root: {} for root in adjacent}
    rights: dict[int, dict[int, int]] = {root: {} for root in adjacent}
    for a, b, gap in spacing:
        left, right = roots[a], roots[b]
        lefts[right][left] = rights[left][right] = max(gap, rights[left].get(right, 0))
    order = sorted((root for root in adjacent if adjacent[root]), key=xs.__getitem__)
    for _ in range(_MAX_SHIFT_SWEEPS):
        moved = False
        for root in order:
            neighbor_xs = sorted([xs[other] for other in adjacent[root]])
            x = (neighbor_xs[(len(neighbor_xs) - 1) // 2] + neighbor_xs[len(neighbor_xs) // 2]) // 2
            if x < xs[root]:
                x = max([x, *[xs[other] + gap for other, gap in lefts[root].items()]])
            elif x > xs[root]:
                x = min([x, *[xs[other] - gap for other, gap in rights[root].items()]])
            if x != xs[root]:
                xs[root], moved = x, True
        if not moved:
            break
        order.reverse()
    return [xs[root] for root in roots]


def _find_straight_columns(xs: list[int], kinds: list[int], above: Adjacency) -> list[int]:
    """Return the top node of each node's column. A column never mixes boxes and dummy nodes."""
    roots = list(range(len(xs)))
    for node, neighbors in enumerate(above):
        for upper in neighbors:
            if xs[upper] == xs[node] and (kinds[upper] == DUMMY) == (kinds[node] == DUMMY):
                roots[node] = roots[upper]
    return roots
