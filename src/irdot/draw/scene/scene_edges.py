"""The edges between the node boxes of one graph, and stubs for endpoints that are not drawn."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from typing import TYPE_CHECKING

from irdot.draw.scene.attribute_labels import collect_edge_fields, format_fields, get_edge_tensor
from irdot.draw.scene.elements import (
    NO_PORT,
    Box,
    EdgeEndpoints,
    EdgeKind,
    SceneEdge,
    make_row,
    make_stub,
)
from irdot.draw.view import AnnotationKind, Style
from irdot.graph import Body, Edge, Graph, Node
from irdot.support.text_formatting import escape_unprintable, format_count

if TYPE_CHECKING:
    from irdot.analysis.shape_expressions import ShapeOperands

_MAX_LISTED_NAMES = 20  # in the tooltip of a stub


class SceneEdgeBuilder:
    """Builds the scene edges between `boxes`, which are indexed by node key.

    `inlined` nodes are drawn inside their consumers. `representatives` maps a node of a repeated
    block to its counterpart in the first instance. `get_label` returns a connector label.
    """

    def __init__(
        self,
        graph: Graph,
        boxes: dict[int, Box],
        inlined: Container[int | None],
        representatives: Mapping[int, int],
        get_label: Callable[[int], str],
        style: Style,
    ) -> None:
        self._graph, self._boxes, self._inlined, self._style = graph, boxes, inlined, style
        self._representatives, self._get_label = representatives, get_label

    def build_data_edges(
        self, graph_edges: Iterable[tuple[Edge, AnnotationKind | None]], selected: Container[int]
    ) -> list[SceneEdge]:
        """Return scene edges for `graph_edges`. An endpoint not in `selected` becomes a stub."""
        scene_edges = []
        boxes, representatives = self._boxes, self._representatives
        outgoing: dict[tuple[int, int], list[Edge]] = defaultdict(list)
        for edge, annotation_kind in graph_edges:
            source, target = edge.source, edge.target
            if source in self._inlined:
                continue
            if target not in selected:
                if source in selected:
                    outgoing[representatives.get(source, source), edge.source_port].append(edge)
            elif target in boxes:
                start = (
                    boxes[representatives.get(source, source)]
                    if source in selected
                    else self._build_boundary_stub([source], "from")
                )
                scene_edge = self._build_data_edge(edge, start, boxes[target], annotation_kind)
                scene_edge.endpoints = self._get_endpoints(source, target, edge.target_port)
                scene_edges.append(scene_edge)
        for (source, _), cut_edges in outgoing.items():
            end = self._build_boundary_stub([edge.target for edge in cut_edges], "to")
            scene_edges.append(
                self._build_data_edge(cut_edges[0], boxes[source], end, annotation_kind=None)
            )
        return scene_edges

    def build_shape_edges(self, shapes: Mapping[int, ShapeOperands]) -> list[SceneEdge]:
        """Return an edge from each tensor whose dims an inlined shape expression reads."""
        scene_edges = []
        for key, box in self._boxes.items():
            if key not in shapes:
                continue
            input_count = len(self._graph.nodes[key].inputs)
            for port, ((source, source_port), letter) in enumerate(
                shapes[key].tensor_letters.items(), input_count
            ):
                has_several_outputs = len(self._graph.nodes[source].outputs) > 1
                scene_edges.append(
                    SceneEdge(
                        self._boxes[self._representatives.get(source, source)],
                        box,
                        source_port,
                        kind="shape",
                        tooltip=f"{letter}: only its shape is read",
                        tail_label=str(source_port) if has_several_outputs else "",
                        head_label=letter,
                        endpoints=self._get_endpoints(source, key, port),
                    )
                )
        return scene_edges

    def _get_endpoints(self, source: int, target: int, port: int) -> EdgeEndpoints | None:
        """Return the endpoints, or None if neither is in a repeated block."""
        if source not in self._representatives and target not in self._representatives:
            return None
        if self._representatives.get(source, source) == source:
            return EdgeEndpoints(source, target, port)
        name = escape_unprintable(self._graph.nodes[source].name)
        return EdgeEndpoints(source, target, port, self._get_label(source), name)

    def _build_data_edge(
        self, edge: Edge, source: Box, target: Box, annotation_kind: AnnotationKind | None
    ) -> SceneEdge:
        producer, consumer = self._graph.nodes[edge.source], self._graph.nodes[edge.target]
        scene_edge = SceneEdge(
            source,
            target,
            edge.source_port,
            kind="cut" if "tag" in (source.kind, target.kind) else "data",
            annotation_kind=annotation_kind,
            graph_edge=edge,
            tooltip=escape_unprintable(str(get_edge_tensor(self._graph, edge))),
        )
        if len(producer.outputs) > 1 and source.kind == "card":
            scene_edge.tail_label = str(edge.source_port)
        # Port number 0 is omitted if the next two operands are inlined or absent.
        shows_port = edge.target_port or any(
            input_port.source not in self._inlined for input_port in consumer.inputs[1:3]
        )
        if shows_port and target.kind == "card":
            scene_edge.head_label = str(edge.target_port)
        if selected := self._style.edge_attrs:
            texts = format_fields(collect_edge_fields(self._graph, edge), selected)
            scene_edge.rows = [make_row(text, "attr") for text in texts.values()]
        return scene_edge

    def _build_boundary_stub(self, keys: list[int], direction: str) -> Box:
        nodes = [self._graph.nodes[key] for key in dict.fromkeys(keys)]
        description = nodes[0].op if len(nodes) == 1 else format_count(len(nodes), "node")
        names = "\n".join(escape_unprintable(node.name) for node in nodes[:_MAX_LISTED_NAMES])
        return make_stub(f"{direction} {description} …", f"not drawn:\n{names}")

    def build_ordering_edges(
        self, drawn_nodes: list[Node], state: list[tuple[int, int]], body: Body | None
    ) -> list[SceneEdge]:
        """Return control edges, assign-to-read `state` edges, and the back edges of `body`."""
        control = [(key, node.key) for node in drawn_nodes for key in node.control_dependencies]
        back = [(edge.source, edge.target) for edge in body.back_edges] if body else []
        kinds: list[tuple[EdgeKind, str, list[tuple[int, int]]]] = [
            ("control", "control edge", control),
            ("state", "state for the next run", state),
            ("back", "to the next iteration", back),
        ]
        boxes = self._boxes
        return [
            SceneEdge(boxes[source], boxes[target], NO_PORT, kind=kind, tooltip=tooltip)
            for kind, tooltip, endpoints in kinds
            for source, target in endpoints
            if source in boxes and target in boxes
        ]

    def build_dangling_edges(self) -> list[SceneEdge]:
        """Return the edges that have a missing endpoint."""
        scene_edges = []
        for edge in self._graph.invalid_edges:
            endpoints = edge.source, edge.target
            if None in endpoints and any(key in self._boxes for key in endpoints):
                stub = make_stub(
                    "missing node", escape_unprintable(edge.message), annotation_kind="error"
                )
                source, target = (stub if key is None else self._boxes[key] for key in endpoints)
                scene_edges.append(
                    SceneEdge(
                        source, target, edge.source_port or 0, kind="cut", annotation_kind="error"
                    )
                )
        return scene_edges


def reverse_back_edges(
    edges: list[SceneEdge], boxes: list[Box], is_cyclic: bool
) -> list[SceneEdge]:
    """Reverse each edge that points against the order of `boxes`, as in a cycle or a diff."""
    index_of = {box: index for index, box in enumerate(boxes)}
    for edge in edges:
        source, target = edge.source, edge.target
        if source not in index_of or target not in index_of or index_of[source] < index_of[target]:
            continue
        if is_cyclic and edge.kind in ("data", "control"):
            edge.annotation_kind = edge.annotation_kind or "error"
            edge.tooltip = "closes a cycle"
        if source is target:
            edge.source = make_stub("itself", edge.tooltip, target.node_id, edge.annotation_kind)
        else:
            edge.source, edge.target, edge.is_reversed = target, source, True
            edge.source_port = NO_PORT
            edge.tail_label, edge.head_label = edge.head_label, edge.tail_label
    return edges
