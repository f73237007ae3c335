"""Builds the node-level view of a module. Structurally equal modules share one rendering."""

from collections import defaultdict
from collections.abc import Container, Hashable
from typing import NamedTuple

from irdot.analysis.structure.module_tree.tree import Cluster
from irdot.draw.html.data_schema import ViewData
from irdot.draw.html.view_data import build_caption
from irdot.draw.html.viewer_elements import render_items
from irdot.draw.scene.coloring import resolve_coloring
from irdot.draw.scene.name_abbreviation import abbreviate_names
from irdot.draw.scene.scene_builder import SceneBuilder
from irdot.draw.view import AnnotationKind, Style, View
from irdot.draw.writers.svg_writer import format_element_id
from irdot.graph import Edge, Graph, Input, Node
from irdot.graph.constants import SmallConstantReader
from irdot.graph.hashing import encode_edges
from irdot.graph.subgraph import StubNeighbors, cut_subgraph
from irdot.graph.traversal import get_producer_keys

_UNCONNECTED_INPUT = Input(None, optional=True)


class _ModuleSubgraph(NamedTuple):
    """The subgraph of a module. Equal modules have corresponding nodes in the same order."""

    graph: Graph  # of `nodes` and `stubs`
    nodes: list[Node]  # including the constants that they consume
    stubs: list[Node]  # the neighbors outside the module, drawn as edge stubs
    edge_annotations: dict[Edge, AnnotationKind]


class ModuleDetailViews:
    """Renders each module from its own subgraph, so the cost is independent of the model size."""

    def __init__(self, view: View, style: Style) -> None:
        self._view, self._graph = view, view.graph
        self._coloring = resolve_coloring(view, style)  # of the whole model, for one color scale
        self._style = style._replace(color_by=self._coloring)
        self._value_reader = SmallConstantReader()
        # By cache key: the view key and the node ids of the first module that was rendered.
        self._cache: dict[Hashable, tuple[str, list[str]]] = {}
        self._annotated_edges: dict[int, dict[Edge, AnnotationKind]] = defaultdict(dict)
        for edge, kind in view.edge_annotations.get((), {}).items():
            for key in (edge.source, edge.target):
                self._annotated_edges[key][edge] = kind

    def build_view(self, cluster: Cluster, view_key: str) -> ViewData:
        """Return the view of `cluster`: a rendering, or a reference to an equal one."""
        subgraph = self._extract_subgraph(cluster)
        ids = [format_element_id(((), node.key)) for node in (*subgraph.nodes, *subgraph.stubs)]
        cache_key = self._get_cache_key(subgraph)
        if cache_key not in self._cache:
            self._cache[cache_key] = view_key, ids
            return self._render_subgraph(subgraph)
        original_key, drawn_ids = self._cache[cache_key]
        ops = [node for node in subgraph.nodes if node.key not in self._graph.constants]
        names_by_key = abbreviate_names(ops, ops)
        names = [names_by_key.get(node.key) for node in subgraph.nodes]
        return {
            "sameAs": original_key,
            "includedNodes": ids[: len(subgraph.nodes)],
            "substitution": {"drawnIds": drawn_ids, "ids": ids, "names": names},
        }

    def _extract_subgraph(self, cluster: Cluster) -> _ModuleSubgraph:
        graph = self._graph
        keys = cluster.get_all_keys()
        seen = set(keys)
        neighbor_keys: dict[int, None] = {}
        edge_annotations: dict[Edge, AnnotationKind] = {}
        for key in keys:
            for source in get_producer_keys(graph.nodes[key]):
                if source in graph.constants and source not in seen and self._is_selected(source):
                    seen.add(source)
                    keys.append(source)
                neighbor_keys[source] = None
            if key not in graph.constants:
                neighbor_keys.update(dict.fromkeys(edge.target for edge in graph.consumers[key]))
                edge_annotations |= self._annotated_edges.get(key, {})
        neighbor_keys.update(
            dict.fromkeys(endpoint for e in edge_annotations for endpoint in (e.source, e.target))
        )
        policy = StubNeighbors(_create_stub, neighbor_keys)
        subgraph = cut_subgraph(graph, [graph.nodes[key] for key in keys], policy).graph
        nodes = list(subgraph.nodes.values())
        return _ModuleSubgraph(subgraph, nodes[: len(seen)], nodes[len(seen) :], edge_annotations)

    def _is_selected(self, key: int) -> bool:
        return self._view.selection is None or key in self._view.selection.get((), ())

    def _get_cache_key(self, subgraph: _ModuleSubgraph) -> Hashable:
        """Return a key of everything that the rendering shows, except names."""
        if (
            self._style.node_attrs
            or self._style.edge_attrs
            or any(n.bodies for n in subgraph.nodes)
        ):
            return object()  # a unique key disables sharing
        nodes = (*subgraph.nodes, *subgraph.stubs)
        index_of = {node.key: index for index, node in enumerate(nodes)}
        edges = [
            (index_of[e.source], e.source_port, index_of[e.target], e.target_port, kind)
            for e, kind in subgraph.edge_annotations.items()
        ]
        types = [(node.op, *[tensor.type for tensor in node.outputs]) for node in subgraph.stubs]
        control_edges = [
            (index_of[node.key], index_of.get(key))
            for node in subgraph.nodes
            for key in node.control_dependencies
        ]
        return (
            *map(self._get_node_cache_key, subgraph.nodes),
            encode_edges(nodes),
            *edges,
            *types,
            *control_edges,
        )

    def _get_node_cache_key(self, node: Node) -> Hashable:
        node_id, coloring = ((), node.key), self._coloring
        return (
            node.op,
            node.version,
            tuple(node.attrs.items()),
            tuple([tensor.type for tensor in node.outputs]),
            tuple([blob.size for blob in node.weights.values()]),
            str(self._value_reader.read_values(node)) if node.weights else "",
            self._view.annotations.get(node_id),
            coloring and (coloring.fills.get(node_id), coloring.labels.get(node_id)),
        )

    def _render_subgraph(self, subgraph: _ModuleSubgraph) -> ViewData:
        graph, keys = subgraph.graph, {node.key for node in subgraph.nodes}
        selection = {scope.address: set(scope.graph.nodes) for scope in graph.scopes()} | {(): keys}
        node_ids = [
            (address, key)
            for address, scope_keys in selection.items()
            for key in sorted(scope_keys)
        ]
        full_view = self._view
        annotations = {
            node_id: full_view.annotations[node_id]
            for node_id in node_ids
            if node_id in full_view.annotations
        }
        edge_annotations = {path: full_view.edge_annotations.get(path, {}) for path in selection}
        edge_annotations[()] = subgraph.edge_annotations
        view = View(graph, selection, annotations, edge_annotations, is_muted=full_view.is_muted)
        return (
            render_items(SceneBuilder(view, self._style))
            | build_caption(full_view._replace(selection=selection), self._coloring, [])
            | {"includedNodes": list(map(format_element_id, node_ids))}
        )


def _create_stub(node: Node, module_keys: Container[int]) -> Node:
    """Return the neighbor `node` as a graph input that keeps only its edges from the module."""
    input_ports = tuple(
        input_port if input_port.source in module_keys else _UNCONNECTED_INPUT
        for input_port in node.inputs
    )
    is_consumer = any(input_port.source is not None for input_port in input_ports)
    inputs = input_ports if is_consumer else ()
    return node._replace(
        role="input", inputs=inputs, bodies=(), control_dependencies=(), variable=None
    )
