"""Layout of a whole scene: clusters from the innermost outward, and components side by side."""

import math
from collections import Counter

from irdot.draw.layout.edge_routing import route_edges
from irdot.draw.layout.grid import BandCache, Grid
from irdot.draw.layout.ranks import assign_ranks, insert_connectors
from irdot.draw.scene.elements import HEADER_HEIGHT, PADDING, PORT_PITCH, ROW_HEIGHT, Box, Scene
from irdot.draw.scene.font_metrics import measure_text
from irdot.graph.traversal import find_reachable

# In pixels.
CLUSTER_PADDING = 16
COMPONENT_GAP = 48
SHELF_WIDTH = 1400  # about the width of a window


def compute_layout(scene: Scene, left: int = 0, top: int = 0) -> None:
    """Assign coordinates to all boxes and edges, with the top left corner at (`left`, `top`)."""
    band_cache: BandCache = {}
    scenes = scene.collect_scenes()
    for nested in reversed(scenes):
        _fit_boxes(nested)
        components = _split_components(nested)
        for component in components:
            _arrange_component(component, band_cache)
        _pack_components(components, nested)
    _translate_elements(scene, left, top)
    for nested in scenes:
        for box in nested.boxes:
            if box.inner:
                _translate_elements(box.inner, box.x - box.width // 2, box.y)


def translate_scene(scene: Scene, dx: int, dy: int) -> None:
    """Translate a laid-out `scene`, including its nested scenes."""
    for nested in scene.collect_scenes():
        _translate_elements(nested, dx, dy)


def _fit_boxes(scene: Scene) -> None:
    """Size clusters to their contents, and widen node boxes to fit their incoming edges."""
    for box in scene.boxes:
        if box.kind == "frame":
            _fit_cluster(box)
    for box, count in Counter([edge.target for edge in scene.edges]).items():
        if box.kind == "card":
            box.width = max(box.width, count * PORT_PITCH + 2 * PADDING)


def _split_components(scene: Scene) -> list[Scene]:
    """Return the connected components. A scene with cluster ports is kept as one component."""
    if any(box.kind in ("entry", "exit") for box in scene.boxes):
        return [Scene(scene.boxes, scene.edges)]
    neighbors: dict[Box, list[Box]] = {box: [] for box in scene.boxes}
    for edge in scene.edges:
        if edge.source in neighbors and edge.target in neighbors:
            neighbors[edge.source].append(edge.target)
            neighbors[edge.target].append(edge.source)
    components: list[Scene] = []
    component_of: dict[Box, Scene] = {}
    for box in scene.boxes:
        if box not in component_of:
            components.append(Scene())
            component_of |= dict.fromkeys(
                find_reachable([box], neighbors.__getitem__), components[-1]
            )
        component_of[box].boxes.append(box)
    for edge in scene.edges:
        component_of[edge.source if edge.source in component_of else edge.target].edges.append(edge)
    return components


def _arrange_component(component: Scene, band_cache: BandCache) -> None:
    """Run all layout phases on `component`, and add its edge stubs to its boxes."""
    boxes = component.boxes
    assign_ranks(boxes, component.edges)
    edges = component.edges = insert_connectors(boxes, component.edges)
    step = 2 if any(edge.rows for edge in edges) else 1  # edge labels get their own ranks
    for box in boxes:
        box.rank *= step
    for edge in edges:
        if edge.source.kind == "tag":
            edge.source.rank = edge.target.rank - step
            boxes.append(edge.source)
        elif edge.target.kind == "tag":
            edge.target.rank = edge.source.rank + step
            boxes.append(edge.target)
    grid = Grid(boxes, edges, band_cache)
    route_edges(grid, edges)
    component.width, component.height = grid.width, grid.height


def _pack_components(components: list[Scene], scene: Scene) -> None:
    """Place `components` in `scene` by shelf packing; many components form a rough square."""
    scene.boxes, scene.edges = [], []
    shelf_width = max(SHELF_WIDTH, math.isqrt(sum(c.width * c.height for c in components)))
    x = y = 0
    for component in components:
        if x and x + component.width > shelf_width:
            x, y = 0, scene.height + COMPONENT_GAP
        _translate_elements(component, x, y)
        scene.boxes += component.boxes
        scene.edges += component.edges
        scene.width = max(scene.width, x + component.width)
        scene.height = max(scene.height, y + component.height)
        x += component.width + COMPONENT_GAP


def _fit_cluster(cluster: Box) -> None:
    """Size `cluster` to its inner scene, and extend the edges of its ports to its border."""
    inner = cluster.inner or Scene()
    heading_width = max(
        [measure_text(cluster.title, bold=True), *[row.width for row in cluster.rows]]
    )
    heading_width += 2 * PADDING
    top = HEADER_HEIGHT + ROW_HEIGHT * len(cluster.rows) + PADDING
    # Shift the contents to the right, so that no incoming edge crosses the title.
    entry_x = min([box.x for box in inner.boxes if box.kind == "entry"], default=heading_width)
    left = max(CLUSTER_PADDING, heading_width + PADDING - entry_x)
    cluster.width = max(heading_width, left + inner.width + CLUSTER_PADDING)
    cluster.height = top + (inner.height + CLUSTER_PADDING if inner.boxes else 0)
    _translate_elements(inner, left, top)
    for edge in inner.edges:
        if edge.source.kind == "entry":
            edge.points.insert(0, (edge.points[0][0], 0))
        if edge.target.kind == "exit":
            edge.points.append((edge.points[-1][0], cluster.height))


def _translate_elements(scene: Scene, dx: int, dy: int) -> None:
    if dx or dy:
        for box in scene.boxes:
            box.x += dx
            box.y += dy
        for edge in scene.edges:
            edge.points = [(x + dx, y + dy) for x, y in edge.points]
            if edge.rows:
                x, y = edge.label_position
                edge.label_position = (x + dx, y + dy)
