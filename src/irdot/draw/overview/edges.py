"""Builds the edges between the boxes of an overview, which cross cluster borders at ports."""

from collections.abc import Iterator
from typing import NamedTuple

from irdot.analysis.structure.module_tree.tree import ModuleTree
from irdot.draw.scene.elements import Box, Scene, SceneEdge, make_cluster_port
from irdot.graph import Edge
from irdot.support.text_formatting import escape_unprintable


class BoxTree(NamedTuple):
    """A node box with the node keys that it represents, or a cluster box with its children."""

    box: Box
    keys: list[int]
    children: list[BoxTree]


_BoxPath = tuple[Box, ...]  # the enclosing clusters, outermost first, then the node box


def build_overview_scene(box_trees: list[BoxTree], tree: ModuleTree) -> Scene:
    """Return a scene with one edge per connected pair of boxes, without loop-carried edges."""
    root_scene = Scene()
    box_paths: dict[Box, _BoxPath] = {}
    node_boxes: dict[int, Box] = {}
    _add_boxes(box_trees, root_scene, (), box_paths, node_boxes)
    order = {node_box: index for index, node_box in enumerate(box_paths)}
    # For the box of each repeat: the index of the instance that contains each node key.
    repeats = {
        cluster: {key: index for index, keys in enumerate(cluster.instances) for key in keys}
        for cluster in {box for box_path in box_paths.values() for box in box_path if box.instances}
    }
    edges: dict[tuple[Box, Box], Edge] = {}
    for edge in _iter_crossing_edges(tree, node_boxes):
        source, target = node_boxes[edge.source], node_boxes[edge.target]
        if order[source] < order[target] and not _is_loop_carried(edge, box_paths[source], repeats):
            edges.setdefault((source, target), edge)
    ports: dict[tuple[Box, Box], Box] = {}  # by cluster and source box
    for (source, target), edge in edges.items():
        tooltip = escape_unprintable(str(tree.graph.nodes[edge.source].outputs[edge.source_port]))
        _route_edge(
            box_paths[source],
            box_paths[target],
            root_scene,
            ports,
            SceneEdge(source, target, graph_edge=edge, tooltip=tooltip),
        )
    return root_scene


def _add_boxes(
    box_trees: list[BoxTree],
    scene: Scene,
    ancestors: _BoxPath,
    box_paths: dict[Box, _BoxPath],
    node_boxes: dict[int, Box],
) -> None:
    for box, keys, children in box_trees:
        scene.boxes.append(box)
        if box.kind == "frame":
            box.inner = Scene()
            _add_boxes(children, box.inner, (*ancestors, box), box_paths, node_boxes)
        else:
            box_paths[box] = (*ancestors, box)
            node_boxes.update(dict.fromkeys(keys, box))


def _iter_crossing_edges(tree: ModuleTree, node_boxes: dict[int, Box]) -> Iterator[Edge]:
    for key, node_box in node_boxes.items():
        for port, input_port in enumerate(tree.graph.nodes[key].inputs):
            source = input_port.source
            if source is not None and node_boxes.get(source, node_box) is not node_box:
                yield Edge(source, input_port.port, key, port)


def _is_loop_carried(edge: Edge, source: _BoxPath, repeats: dict[Box, dict[int, int]]) -> bool:
    """Return whether `edge` connects two instances of a repeat, which are drawn as one."""
    return any(
        edge.target in instance_of and instance_of.get(edge.source) != instance_of[edge.target]
        for instance_of in (repeats[box] for box in source if box in repeats)
    )


def _route_edge(
    source: _BoxPath,
    target: _BoxPath,
    root_scene: Scene,
    ports: dict[tuple[Box, Box], Box],
    edge: SceneEdge,
) -> None:
    """Route `edge` out of the clusters around `source` and into those around `target`.

    The edges from one box cross each cluster border once, so later edges reuse existing segments.
    """
    common_depth = sum(1 for a, b in zip(source, target) if a is b)
    node_box = start = source[-1]
    start_port = None
    for cluster in reversed(source[common_depth:-1]):
        if (cluster, node_box) not in ports:
            port = ports[cluster, node_box] = make_cluster_port("exit", node_box)
            _get_inner_scene(cluster).boxes.append(port)
            _get_inner_scene(cluster).edges.append(
                SceneEdge(start, port, exit_port=start_port, tooltip=edge.tooltip)
            )
        start, start_port = cluster, ports[cluster, node_box]
    scene = _get_inner_scene(source[common_depth - 1]) if common_depth else root_scene
    for cluster in target[common_depth:-1]:
        if (cluster, node_box) not in ports:
            port = ports[cluster, node_box] = make_cluster_port("entry", node_box)
            _get_inner_scene(cluster).boxes.insert(0, port)
            scene.edges.append(
                SceneEdge(
                    start, cluster, exit_port=start_port, entry_port=port, tooltip=edge.tooltip
                )
            )
        start, start_port, scene = ports[cluster, node_box], None, _get_inner_scene(cluster)
    edge.source, edge.exit_port = start, start_port
    scene.edges.append(edge)


def _get_inner_scene(cluster: Box) -> Scene:
    cluster.inner = cluster.inner or Scene()
    return cluster.inner
