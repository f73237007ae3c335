"""Converts a scene to viewer items: SVG elements with their bounding boxes and node ids."""

from irdot.draw.html.data_schema import ClusterData, ViewData, ViewerItem
from irdot.draw.html.repeat_data import RepeatIndex
from irdot.draw.layout import compute_layout
from irdot.draw.scene.elements import Box, Scene, SceneEdge
from irdot.draw.scene.scene_builder import SceneBuilder
from irdot.draw.writers import svg_writer
from irdot.graph import NodeId, SubgraphPath


def render_items(builder: SceneBuilder, address: SubgraphPath = ()) -> ViewData:
    """Lay out the graph or the body at `address`, and return its size and items."""
    scene = builder.build_scene(address)
    compute_layout(scene, svg_writer.MARGIN, svg_writer.MARGIN)
    repeats = RepeatIndex(builder, scene)
    items = []
    for element, markup in svg_writer.iter_elements(scene):
        if isinstance(element, SceneEdge):
            hidden_node = None if builder.repeats else _find_hidden_endpoint(element)
            items.append(
                build_edge_item(element, markup)._replace(
                    endpoints=repeats.build_endpoints(element), hiddenNode=hidden_node
                )
            )
        else:
            cluster = _build_cluster_data(repeats, element) if element.kind == "frame" else None
            items.append(build_box_item(element, markup)._replace(cluster=cluster))
    return pack_items(scene, items)


def pack_items(scene: Scene, items: list[ViewerItem]) -> ViewData:
    """Return the size of `scene`, and `items` as columns."""
    return {
        "width": scene.width + 2 * svg_writer.MARGIN,
        "height": scene.height + 2 * svg_writer.MARGIN,
        "items": {name: [item[i] for item in items] for i, name in enumerate(ViewerItem._fields)},
    }


def build_box_item(box: Box, markup: str) -> ViewerItem:
    return ViewerItem(
        box.kind,
        x=box.x - box.width // 2,
        y=box.y,
        width=box.width,
        height=box.height,
        markup=markup,
        node=_get_element_id(box.node_id),
        color=box.color,
    )


def build_edge_item(edge: SceneEdge, markup: str) -> ViewerItem:
    """Return the item of an edge, with bounds that include its stubs and its label."""
    xs = [x for x, _ in edge.points]
    (_, top), (_, bottom) = edge.points[0], edge.points[-1]
    for endpoint in (edge.source, edge.target):
        if endpoint.kind == "tag":
            xs += [endpoint.x - endpoint.width // 2, endpoint.x + endpoint.width // 2]
            top, bottom = min(top, endpoint.y), max(bottom, endpoint.y + endpoint.height)
    if edge.rows:
        label_x, _ = edge.label_position
        xs += [label_x + row.width for row in edge.rows]
    left = min(xs)
    return ViewerItem(
        "link",
        x=left,
        y=top,
        width=max(xs) - left,
        height=bottom - top,
        markup=markup,
        node=_get_element_id((edge.exit_port or edge.source).node_id),
        target=_get_element_id(edge.target.node_id) if edge.target.kind == "card" else None,
        connector=_get_connector_end(edge),
    )


def _get_connector_end(edge: SceneEdge) -> str | None:
    if edge.source.kind == "tag" and edge.source.node_id:
        return "start"
    return "end" if edge.target.kind == "tag" and edge.target.node_id else None


def _get_element_id(node_id: NodeId | None) -> str | None:
    return node_id and svg_writer.format_element_id(node_id)


def _build_cluster_data(repeats: RepeatIndex, cluster: Box) -> ClusterData:
    if not cluster.instances or cluster.node_id is None:
        return {"body": cluster.body_index, "closed": cluster.inner is None}
    address, _ = cluster.node_id
    return repeats.build_block_data(cluster, address)


def _find_hidden_endpoint(edge: SceneEdge) -> str | None:
    """Return the id of the undrawn endpoint of an edge that leaves the selection."""
    node_id = edge.source.node_id or edge.target.node_id
    if edge.kind != "cut" or edge.graph_edge is None or node_id is None:
        return None
    address, key = node_id
    source, _, target, _ = edge.graph_edge
    return _get_element_id((address, target if key == source else source))
