"""The grid of ranked boxes and dummy nodes, and the coordinates of its cells."""

from dataclasses import dataclass, field
from itertools import pairwise

from irdot.draw.layout.coordinate_assignment import (
    BOX,
    DUMMY,
    STUB,
    Band,
    LayoutNode,
    assign_x_coordinates,
)
from irdot.draw.scene.elements import ROW_HEIGHT, Box, SceneEdge, SourcePort

# In pixels. The gap between ranks grows with the horizontal span of the edges that cross it.
RANK_GAP, MAX_RANK_GAP = 24, 96
_DX_PER_GAP_PIXEL = 9
MAX_BAND_OFFSET = 240  # a band may be this far off center, to keep its incoming edge straight
LABEL_GAP = 4  # between an edge and its label

BandCache = dict[Band, list[list[int]]]  # the x coordinates of each band laid out so far


@dataclass(slots=True, eq=False)
class Cell:
    """A box or dummy node in one rank. `LayoutNode` is its hashable, position-free form."""

    kind: int  # STUB, DUMMY or BOX
    rank: int
    left: int = 0  # extents from `x`
    right: int = 0
    height: int = 0
    above: list[Cell] = field(default_factory=list)
    index: int = -1  # within its rank
    x: int = 0


class Grid:
    """The cells of one connected component of a scene, by rank.

    An edge has a dummy cell in each rank that it crosses. The edges of one tensor share those
    cells, and the shared chain is called a trunk.
    """

    def __init__(self, boxes: list[Box], edges: list[SceneEdge], band_cache: BandCache) -> None:
        """Assign x and y to each of the ranked `boxes`."""
        self.cells = {box: _create_box_cell(box) for box in boxes}
        self.trunks: dict[SourcePort, list[Cell]] = {}
        self.dummies: dict[SceneEdge, list[Cell]] = {}  # of each edge that crosses a rank
        for edge in edges:
            self._add_edge(edge)
        self.ranks = self._order_cells()
        self._assign_xs(band_cache)
        self.tops: dict[int, int] = {}
        self.bottoms: dict[int, int] = {}
        self._assign_ys()
        for box, cell in self.cells.items():
            box.x, box.y = cell.x, self.tops[cell.rank]
            if box.kind == "tag" and not cell.above:  # stay close to the consumer
                box.y = self.bottoms[cell.rank] - box.height

    def _add_edge(self, edge: SceneEdge) -> None:
        """Add a dummy cell in each rank that `edge` crosses. A label gets an unshared last cell."""
        upper = self.cells[edge.source]
        dummy_count = edge.target.rank - edge.source.rank - 1
        if dummy_count > 0:
            shared_count = dummy_count - 1 if edge.rows else dummy_count
            trunk = self.trunks.setdefault(edge.tail, [])
            while len(trunk) < shared_count:
                last = trunk[-1] if trunk else upper
                trunk.append(Cell(DUMMY, last.rank + 1, above=[last]))
            cells = self.dummies[edge] = trunk[:shared_count]
            if edge.rows:
                cells.append(_create_label_cell(edge, cells[-1] if cells else upper))
            upper = cells[-1]
        self.cells[edge.target].above.append(upper)

    def _order_cells(self) -> list[list[Cell]]:
        """Order cells by a depth-first search from the sinks, which puts first operands left."""
        ranks: dict[int, list[Cell]] = {}
        stack = sorted(self.cells.values(), key=lambda cell: -cell.rank)[::-1]
        while stack:
            cell = stack.pop()
            if cell.index < 0:
                rank = ranks.setdefault(cell.rank, [])
                cell.index = len(rank)
                rank.append(cell)
                stack += cell.above[::-1]
        return [ranks[number] for number in sorted(ranks)]

    def _assign_xs(self, band_cache: BandCache) -> None:
        """Split into bands at single-cell ranks, and lay out each distinct band once.

        Ranks of 1 2 3 1 2 3 1 cells are the band 1 2 3 1 twice, the second aligned to the first.
        An LLM has only a few distinct bands.
        """
        ranks = self.ranks
        cuts = sorted({0, len(ranks) - 1, *[i for i, rank in enumerate(ranks) if len(rank) == 1]})
        for start, end in pairwise(cuts) if len(cuts) > 1 else [(0, 0)]:
            cells = ranks[start : end + 1]
            top = cells[0][0]
            if len(cells) == 2 and len(cells[0]) == len(cells[1]) == 1:
                cells[1][0].x = top.x
                continue
            band = _build_band(cells)
            xs = band_cache.get(band) or band_cache.setdefault(band, assign_x_coordinates(band))
            centered = -(min(map(min, xs)) + max(map(max, xs))) // 2
            shift = top.x - xs[0][0]
            if not start or abs(shift - centered) > MAX_BAND_OFFSET:
                shift = centered
            for rank, rank_xs in zip(cells, xs):
                for cell, x in zip(rank, rank_xs):
                    cell.x = x + shift
        left = min(cell.x - cell.left for rank in ranks for cell in rank)
        self.width = max(cell.x + cell.right for rank in ranks for cell in rank) - left
        for rank in ranks:
            for cell in rank:
                cell.x -= left

    def _assign_ys(self) -> None:
        y = 0
        for rank in self.ranks:
            if self.tops:
                max_dx = max([abs(cell.x - a.x) for cell in rank for a in cell.above], default=0)
                y += min(RANK_GAP + max_dx // _DX_PER_GAP_PIXEL, MAX_RANK_GAP)
            self.tops[rank[0].rank] = y
            y += max([cell.height for cell in rank])
            self.bottoms[rank[0].rank] = y
        self.height = y


def _create_box_cell(box: Box) -> Cell:
    half = box.width // 2
    kind = STUB if box.kind == "tag" else BOX
    return Cell(kind, box.rank, left=half, right=box.width - half, height=box.height)


def _create_label_cell(edge: SceneEdge, upper: Cell) -> Cell:
    width = max(row.width for row in edge.rows) + LABEL_GAP
    return Cell(
        DUMMY, upper.rank + 1, right=width, height=ROW_HEIGHT * len(edge.rows), above=[upper]
    )


def _build_band(ranks: list[list[Cell]]) -> Band:
    """Convert `ranks` to layout nodes, omitting the edges into the first rank."""
    first, *others = ranks
    band = [tuple([LayoutNode(c.kind, c.left, c.right, ()) for c in first])]
    for rank in others:
        nodes = [
            LayoutNode(c.kind, c.left, c.right, tuple({upper.index: None for upper in c.above}))
            for c in rank
        ]
        band.append(tuple(nodes))
    return tuple(band)
