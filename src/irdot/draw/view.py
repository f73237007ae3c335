"""The input of rendering: a graph, a node selection, annotations and style options."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from irdot.analysis.checks.finding import Violations
from irdot.analysis.node_selection import NodeSelection
from irdot.draw.scene.elements import Figure
from irdot.graph import Edge, FrozenDict, Graph, Node, NodeId, SubgraphPath
from irdot.graph.traversal import get_producer_keys, traverse_post_order

AnnotationKind = Literal["error", "highlight", "added", "removed", "changed"]
Legend = list[tuple[str, str]]  # (text, color) entries


class Annotation(NamedTuple):
    """A highlight, error or diff status. An annotated node is never inlined or collapsed."""

    kind: AnnotationKind
    notes: tuple[str, ...] = ()
    is_implied: bool = False  # follows from its consumer's annotation, so the node may be inlined


class View(NamedTuple):
    """What to draw, independent of the output format."""

    graph: Graph
    selection: NodeSelection | None = None  # includes parent nodes; None selects everything
    annotations: Mapping[NodeId, Annotation] = FrozenDict()
    # Removed edges are not in `graph`, and are drawn in addition to its edges.
    edge_annotations: Mapping[SubgraphPath, Mapping[Edge, AnnotationKind]] = FrozenDict()
    caption: tuple[str, ...] = ()  # the title, then the lines below it
    is_muted: bool = False  # color by annotation kind instead of op family
    alerts: Collection[str] = ()  # the caption lines that are drawn in red
    figure: Figure | None = None  # drawn between the caption and the graph
    diagnostics: Violations | None = None  # cached check results for `graph`, if available

    def has_selected_nodes(self, address: SubgraphPath) -> bool:
        """Return whether any node of the subgraph at `address` is selected."""
        return self.selection is None or address in self.selection

    def get_nodes(self, address: SubgraphPath) -> list[Node]:
        """Return the selected nodes of the subgraph at `address`, in topological order."""
        graph = self.graph.get_subgraph(address)
        order: Sequence[Node] = graph.order
        if removed_edges := self._get_removed_edges(address):
            predecessors = {
                node.key: [*get_producer_keys(node), *node.control_dependencies] for node in order
            }
            for edge in removed_edges:
                predecessors[edge.target].append(edge.source)
            order = [
                graph.nodes[key]
                for key in traverse_post_order(predecessors, predecessors.__getitem__, set())
            ]
        if self.selection is None:
            return list(order)
        keys = self.selection.get(address, ())
        return [node for node in order if node.key in keys]

    def iter_edges(self, address: SubgraphPath) -> Iterator[tuple[Edge, AnnotationKind | None]]:
        """Yield all data edges at `address`, including unselected, duplicate and removed ones."""
        graph = self.graph.get_subgraph(address)
        annotations = self.edge_annotations.get(address, {})
        for edge in graph.edges:
            yield edge, annotations.get(edge)
        yield from ((edge, "removed") for edge in self._get_removed_edges(address))
        for invalid in graph.invalid_edges:
            if (source := invalid.source) is not None and (target := invalid.target) is not None:
                edge = Edge(source, invalid.source_port or 0, target, invalid.target_port or 0)
                yield edge, "error"

    def _get_removed_edges(self, address: SubgraphPath) -> list[Edge]:
        annotations = self.edge_annotations.get(address)
        if not annotations:
            return []
        graph_edges = set(self.graph.get_subgraph(address).edges)
        return [edge for edge in annotations if edge not in graph_edges]


class Coloring(NamedTuple):
    """Per-node fill colors. Nodes without an entry are pale."""

    quantity: str  # the quantity that the colors encode
    fills: Mapping[NodeId, str]
    legend: Legend
    labels: Mapping[NodeId, str]  # an extra row for each node box
    pinned: Collection[NodeId] = ()  # never inlined or collapsed
    times: Mapping[NodeId, float] = FrozenDict()  # in microseconds, if the colors encode times


class Style(NamedTuple):
    """How to draw a view. `node_attrs=None` and `edge_attrs=None` select the defaults."""

    node_attrs: tuple[str, ...] | None = None
    edge_attrs: tuple[str, ...] | None = None
    inline_consts: bool = True
    color_by: str | Coloring | None = None  # an attribute name, or explicit colors
    fold: bool | None = None  # collapse repeated blocks; None does so for a large graph
    expand_bodies: bool = True
    overview: bool = False
    expanded_globs: tuple[str, ...] = ()  # globs for the modules that an overview always expands
    inline_shape_ops: bool = True  # applies only with `inline_consts`
