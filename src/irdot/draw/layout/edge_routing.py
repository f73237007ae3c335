"""Edge routing. Edges bend only between ranks, so they never cross a box."""

from collections import defaultdict

from irdot.draw.layout.grid import LABEL_GAP, Grid
from irdot.draw.scene.elements import PADDING, PORT_PITCH, Box, Point, SceneEdge, SourcePort

STEM_LENGTH = 7  # the straight segment before an arrowhead


def route_edges(grid: Grid, edges: list[SceneEdge]) -> None:
    """Set the `points` of each of `edges`."""
    starts = _assign_tail_xs(grid, edges)
    incoming: dict[Box, list[SceneEdge]] = defaultdict(list)
    for edge in edges:
        _route_through_dummies(grid, edge, starts[edge.tail])
        incoming[edge.target].append(edge)
    for box, group in incoming.items():
        group.sort(key=_get_last_x)
        for edge, x in zip(group, _distribute_ports(box, [_get_last_x(edge) for edge in group])):
            if edge.entry_port:
                x = box.x - box.width // 2 + edge.entry_port.x
            edge.points = _simplify_polyline([*edge.points, (x, box.y - STEM_LENGTH), (x, box.y)])


def _route_through_dummies(grid: Grid, edge: SceneEdge, x: int) -> None:
    """Route `edge` from `x` on its source through its dummy cells, up to the target's rank."""
    source = edge.source
    points = edge.points = [(x, source.y + source.height), (x, grid.bottoms[source.rank])]
    cells = grid.dummies.get(edge, ())
    if cells and edge.rows:
        edge.label_position = (cells[-1].x + LABEL_GAP, grid.tops[cells[-1].rank])
    for cell in cells:
        if cell.x == x:
            points.pop()
        else:
            x = cell.x
            points.append((x, grid.tops[cell.rank]))
        points.append((x, grid.bottoms[cell.rank]))


def _get_last_x(edge: SceneEdge) -> int:
    return edge.points[-1][0]


def _assign_tail_xs(grid: Grid, edges: list[SceneEdge]) -> dict[SourcePort, int]:
    """Return the x at which each tensor leaves its box, ordered by the x of its destination."""
    destinations: dict[Box, dict[int, int]] = defaultdict(dict)
    starts = {}
    for edge in edges:
        box = edge.source
        if edge.exit_port:
            starts[edge.tail] = box.x - box.width // 2 + edge.exit_port.x
        else:
            trunk = grid.trunks.get((box, edge.source_port))
            destinations[box].setdefault(edge.source_port, trunk[0].x if trunk else edge.target.x)
    for box, destination_xs in destinations.items():
        ports = sorted(destination_xs, key=destination_xs.__getitem__)
        for port, x in zip(ports, _distribute_ports(box, [destination_xs[port] for port in ports])):
            starts[box, port] = x
    return starts


def _distribute_ports(box: Box, preferred_xs: list[int]) -> list[int]:
    """Return spaced x coordinates on the border of `box`, closest to the sorted `preferred_xs`.

    On a box from 0 to 96, edges that come from 40, 42 and 300 attach at 40, 56 and 80.
    """
    if len(preferred_xs) == 1:
        return [box.x]
    half = max(0, box.width // 2 - PADDING)
    pitch = min(PORT_PITCH, 2 * half // (len(preferred_xs) - 1))
    max_offset = min(half, max(box.width // 3, pitch * len(preferred_xs) // 2))
    xs = []
    low = box.x - max_offset
    for index, x in enumerate(preferred_xs):
        xs.append(max(low, min(x, box.x + max_offset - pitch * (len(preferred_xs) - 1 - index))))
        low = xs[-1] + pitch
    return xs


def _simplify_polyline(points: list[Point]) -> list[Point]:
    """Return `points` without duplicates and without interior points of vertical segments."""
    simplified: list[Point] = []
    last_x, is_vertical = None, False
    for point in points:
        x, _ = point
        if is_vertical and x == last_x:
            simplified[-1] = point
        elif not simplified or point != simplified[-1]:
            simplified.append(point)
            last_x, is_vertical = x, x == last_x
    return simplified
