"""Clusters: the boxes around a body subgraph and around a collapsed repeated block.

A collapsed block draws only its first instance. The option `fold` turns collapsing on and off.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from irdot.draw.scene.elements import (
    NO_PORT,
    Box,
    Scene,
    SceneEdge,
    SourcePort,
    make_cluster_port,
    make_row,
)
from irdot.graph import Body, PortMap
from irdot.graph.short_names import MAX_NAME_CHARS
from irdot.graph.traversal import traverse_post_order
from irdot.support.text_formatting import escape_unprintable, format_count, truncate_middle

if TYPE_CHECKING:
    from irdot.analysis.structure.repeated_blocks import RepeatedBlock

# Cluster ports by cluster and tensor. All instances of a block share one node box, so an incoming
# tensor is also keyed by its producer's node key.
_ClusterPorts = dict[tuple[Box, SourcePort, int | None], Box]
# For each instance, a map from the node keys of the first instance to its node keys.
_InstanceKeyMaps = Sequence[dict[int, int]]


def build_body_cluster(parent: Box, body: Body, index: int, inner: Scene | None) -> Box:
    """Return the cluster for body `index` of `parent`; it is collapsed if `inner` is None."""
    title = truncate_middle(escape_unprintable(body.name), MAX_NAME_CHARS)
    return Box(
        "frame",
        title=title,
        rows=[make_row(format_count(body.graph.node_count, "node"), "name")],
        tooltip=f"{escape_unprintable(body.name)} of {parent.label}",
        label=title,
        node_id=parent.node_id,
        inner=inner,
        body_index=index,
    )


def build_body_edge(parent: Box, cluster: Box, index: int, tooltip: str = "") -> SceneEdge:
    """Return the edge to the cluster of body `index`. Each body has its own negative port."""
    return SceneEdge(parent, cluster, NO_PORT - index, kind="body", tooltip=tooltip)


def describe_port_maps(body: Body) -> dict[int, list[str]]:
    """Return, by node key, descriptions of how `body` maps to the ports of its parent node."""
    descriptions = defaultdict(list)
    for maps, direction, axis_verb in (
        (body.inputs, "from input", "sliced"),
        (body.outputs, "to output", "concatenated"),
    ):
        for entry in maps:
            if entry.node is not None:
                descriptions[entry.node].append(_describe_port_map(entry, direction, axis_verb))
    return descriptions


def _describe_port_map(entry: PortMap, direction: str, axis_verb: str) -> str:
    if entry.outer is None:
        return str(entry.attrs.get("purpose", "not mapped to a port")).replace("_", " ")
    axis = f", {axis_verb} on axis {entry.attrs['axis']}" if "axis" in entry.attrs else ""
    return f"{direction} {entry.outer}{axis}"


def find_counterparts(repeats: Sequence[RepeatedBlock]) -> dict[int, list[int]]:
    """Map each drawn node of `repeats` to its counterparts in all instances, itself first."""
    keys_by_node = {}
    for repeat in repeats:
        inner = find_counterparts(repeat.nested)
        hidden = {key for keys in inner.values() for key in keys[1:]}
        index_of = {key: index for index, key in enumerate(repeat.instances[0])}
        for key in repeat.instances[0]:
            if key not in hidden:
                indices = [index_of[other] for other in inner.get(key, [key])]
                keys_by_node[key] = [keys[i] for keys in repeat.instances for i in indices]
    return keys_by_node


def collapse_repeats(
    scene: Scene,
    repeats: Sequence[RepeatedBlock],
    boxes: dict[int, Box],
    outer_instances: _InstanceKeyMaps = (),
) -> Scene:
    """Move the first instance of each repeat into a cluster, with one port per crossing tensor.

    If `scene` is itself inside a cluster, `outer_instances` has the instances of that cluster.
    """
    cluster_of: dict[Box, Box] = {}
    inner_scenes: dict[Box, Scene] = {}
    clusters = {}
    for repeat in repeats:
        instances: Sequence[Sequence[int]] = repeat.instances
        if outer_instances:
            instances = [
                [key_map[key] for key in keys] for key_map in outer_instances for keys in instances
            ]
        cluster = _build_block_cluster(repeat, instances, boxes)
        clusters[cluster] = repeat, instances
        inner_scenes[cluster] = cluster.inner = Scene()
        cluster_of.update((boxes[key], cluster) for key in cluster.instances[0])
    for edge in scene.edges:
        if edge.kind == "body" and edge.source in cluster_of:
            cluster_of[edge.target] = cluster_of[edge.source]
    outer = Scene()
    for box in scene.boxes:
        (inner_scenes[cluster_of[box]] if box in cluster_of else outer).boxes.append(box)
    outer.boxes += inner_scenes
    ports: _ClusterPorts = {}
    for edge in scene.edges:
        start, end = cluster_of.get(edge.source), cluster_of.get(edge.target)
        if edge.source.kind == "tag" or edge.target.kind == "tag":
            start = end = start or end
        if start is end:
            (inner_scenes[start] if start else outer).edges.append(edge)
        else:
            outer.edges += _split_edge(edge, start, end, inner_scenes, ports)
    outer.boxes = _sort_boxes(outer)
    for cluster, (repeat, instances) in clusters.items():
        if repeat.nested:
            key_maps = [dict(zip(instances[0], keys)) for keys in instances]
            cluster.inner = collapse_repeats(inner_scenes[cluster], repeat.nested, boxes, key_maps)
    return outer


def format_block_heading(count: int, title: str) -> str:
    """Return a title such as ``x80  layers.{0..79}``. The index range is never truncated."""
    name, brace, numbers = escape_unprintable(title).rpartition("{")
    return f"x{count}  {truncate_middle(name, MAX_NAME_CHARS)}{brace}{numbers}".strip()


def _build_block_cluster(
    repeat: RepeatedBlock, instances: Sequence[Sequence[int]], boxes: dict[int, Box]
) -> Box:
    count = len(repeat.instances)
    arrangement = "in sequence" if repeat.is_sequential else "in parallel"
    drawn_indices = [index for index, key in enumerate(instances[0]) if key in boxes]
    return Box(
        "frame",
        title=format_block_heading(count, repeat.title),
        rows=[make_row(f"{format_count(repeat.size, 'node')} each, {arrangement}", "name")],
        tooltip=f"one of {count} equal blocks",
        label=truncate_middle(escape_unprintable(repeat.title), MAX_NAME_CHARS) or "block",
        node_id=boxes[instances[0][drawn_indices[0]]].node_id,
        instances=[[keys[index] for index in drawn_indices] for keys in instances],
        repeat_count=count,
    )


def _split_edge(
    edge: SceneEdge,
    start: Box | None,
    end: Box | None,
    inner_scenes: dict[Box, Scene],
    ports: _ClusterPorts,
) -> list[SceneEdge]:
    """Split `edge`, which leaves the cluster `start`, enters the cluster `end`, or both.

        a -> b    becomes    [a -> exit] -> [entry -> b]

    Return the segment between the clusters, unless the tensor already has one. Only the segment
    that ends at the target keeps the graph edge and the label.
    """
    tensor = edge.source, edge.source_port
    unlabeled = replace(edge, graph_edge=None, rows=(), head_label="")
    outer_edge = replace(unlabeled if end else edge)
    if start:
        exit_key = start, tensor, None
        if exit_key not in ports:
            port = ports[exit_key] = make_cluster_port("exit", edge.source)
            inner_scenes[start].boxes.append(port)
            inner_scenes[start].edges.append(replace(unlabeled, target=port))
        outer_edge.source, outer_edge.exit_port, outer_edge.tail_label = start, ports[exit_key], ""
    if not end:
        return [outer_edge]
    entry_key = end, tensor, edge.endpoints.source if edge.endpoints else None
    has_port = entry_key in ports
    if not has_port:
        ports[entry_key] = make_cluster_port("entry", edge.source)
        inner_scenes[end].boxes.insert(0, ports[entry_key])
    outer_edge.target, outer_edge.entry_port = end, ports[entry_key]
    inner_scenes[end].edges.append(replace(edge, source=ports[entry_key], tail_label=""))
    return [] if has_port else [outer_edge]


def _sort_boxes(scene: Scene) -> list[Box]:
    """Return the boxes of `scene` in topological order."""
    index = {box: i for i, box in enumerate(scene.boxes)}
    predecessors = defaultdict(list)
    for edge in scene.edges:
        if edge.source in index and edge.target in index:
            predecessors[index[edge.target]].append(index[edge.source])
    return [
        scene.boxes[i] for i in traverse_post_order(index.values(), predecessors.__getitem__, set())
    ]
