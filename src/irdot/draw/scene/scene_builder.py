"""Building scenes from a view: which nodes are drawn, inlined or collapsed into clusters."""

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

from irdot.draw.scene.clusters import (
    build_body_cluster,
    build_body_edge,
    collapse_repeats,
    describe_port_maps,
    find_counterparts,
)
from irdot.draw.scene.coloring import resolve_coloring
from irdot.draw.scene.elements import Box, Scene
from irdot.draw.scene.name_abbreviation import abbreviate_with_prefixes
from irdot.draw.scene.node_boxes import InlinedOperands, NodeBoxBuilder, format_connector_label
from irdot.draw.scene.scene_edges import SceneEdgeBuilder, reverse_back_edges
from irdot.draw.view import Style, View
from irdot.graph import Node, SubgraphPath
from irdot.graph.constants import ConstantChain, find_constant_chains
from irdot.graph.short_names import find_common_prefixes, get_non_constant_nodes
from irdot.graph.traversal import find_state_links

if TYPE_CHECKING:
    from irdot.analysis.shape_expressions import ShapeExpr, ShapeOperands
    from irdot.analysis.structure.repeated_blocks import RepeatedBlock

COLLAPSE_THRESHOLD = 500  # node boxes; a smaller scene is easy to scroll through
_INSTANCE_INVARIANT_FIELDS = {"kind", "op", "name", "version", "shape", "dtype", "in", "out"}


class SceneBuilder:
    """Builds the scenes of one rendering."""

    def __init__(self, view: View, style: Style) -> None:
        self.view, self.style = view, style
        scopes = [scope for scope in view.graph.scopes() if view.has_selected_nodes(scope.address)]
        self.coloring = resolve_coloring(view, style)
        self.box_builder = NodeBoxBuilder(style, self.coloring, view.is_muted)
        # The keys of each variable's assign node and read node.
        self.state_edges: dict[SubgraphPath, list[tuple[int, int]]] = defaultdict(list)
        for (address, assign), (read_address, read) in find_state_links(view.graph):
            if address == read_address:
                self.state_edges[address].append((assign, read))
        # A pinned node always has its own box: it is never inlined or collapsed.
        self.pinned: dict[SubgraphPath, set[int]] = defaultdict(set)
        annotated = [
            node_id for node_id, annotation in view.annotations.items() if not annotation.is_implied
        ]
        for address, key in (*annotated, *(self.coloring.pinned if self.coloring else ())):
            self.pinned[address].add(key)
            for depth, (parent_key, _) in enumerate(address):
                self.pinned[address[:depth]].add(parent_key)
        self._builders = {
            scope.address: _SubgraphSceneBuilder(self, scope.address) for scope in scopes
        }
        box_count = sum(len(builder.drawn_nodes) for builder in self._builders.values())
        is_automatic = style.fold is None and box_count > COLLAPSE_THRESHOLD
        self.should_collapse = style.fold or (is_automatic and not self._has_per_instance_values())
        self.repeats: list[RepeatedBlock] = []

    def _has_per_instance_values(self) -> bool:
        """Return whether the style displays a value that can differ between block instances.

        Instances share ``strides``, but not ``id``, rt_info or a timing used for coloring. A
        collapsed block would present the first instance's value as that of all.
        """
        selected = {*(self.style.node_attrs or ()), *(self.style.edge_attrs or ())}
        selected -= _INSTANCE_INVARIANT_FIELDS
        graphs = (builder.graph for builder in self._builders.values())
        if selected:
            selected -= {
                name for graph in graphs for node in graph.nodes.values() for name in node.attrs
            }
        return bool(selected) or isinstance(self.style.color_by, str)

    def build_scene(self, address: SubgraphPath = ()) -> Scene:
        """Return the scene of the subgraph at `address`, without layout."""
        return self._builders[address].build_scene() if address in self._builders else Scene()

    def get_label(self, address: SubgraphPath, key: int) -> str:
        """Return the connector label of node `key`, whether or not it is drawn."""
        return self._builders[address].get_label(key)

    def get_producer_key(self, address: SubgraphPath, key: int, port: int) -> int | None:
        """Return the producer's key for `port`. Shape-only operands follow the node's inputs."""
        builder = self._builders[address]
        sources = [input_port.source for input_port in builder.graph.nodes[key].inputs]
        if key in builder.shapes:
            sources += [source for source, _ in builder.shapes[key].tensor_letters]
        return sources[port] if port < len(sources) else None


class _SubgraphSceneBuilder:
    """Builds the scene of one graph: the top-level graph or a body."""

    def __init__(self, parent: SceneBuilder, address: SubgraphPath) -> None:
        self.parent, self.address, self.view = parent, address, parent.view
        self.graph = self.view.graph.get_subgraph(address)
        self.body = None
        if address:
            parent_key, index = address[-1]
            self.body = self.view.graph.get_subgraph(address[:-1]).nodes[parent_key].bodies[index]
        nodes = self.view.get_nodes(address)
        self.selected = {node.key for node in nodes}
        self.pinned = self._find_pinned_keys()
        self.chains: dict[int, ConstantChain] = {}
        self.expressions: dict[int, ShapeExpr] = {}
        if parent.style.inline_consts:
            excluded = self.pinned | (self.graph.nodes.keys() - self.selected)
            self.chains = find_constant_chains(self.graph, excluded)
            if parent.style.inline_shape_ops and any(node.spec.reads_shape_only for node in nodes):
                from irdot.analysis.shape_expressions import find_shape_exprs

                self.expressions = find_shape_exprs(
                    self.graph, self.chains, excluded | self._find_visible_shape_ops()
                )
        self.inlined = self.chains.keys() | self.expressions.keys()
        consumed_keys = {input_port.source for node in nodes for input_port in node.inputs}
        self.drawn_nodes = [
            node for node in nodes if node.key not in self.inlined or node.key not in consumed_keys
        ]
        self.shapes: dict[int, ShapeOperands] = {}
        if self.expressions:
            from irdot.analysis.shape_expressions import format_shape_operands

            self.shapes = format_shape_operands(self.drawn_nodes, self.expressions)
        self.boxes: dict[int, Box] = {}

    @cached_property
    def _prefixes(self) -> list[str]:
        """Computed over all nodes, so that names in a selection keep their module path."""
        return find_common_prefixes(get_non_constant_nodes(self.graph))

    def get_label(self, key: int) -> str:
        if key in self.boxes:
            return self.boxes[key].label
        node = self.graph.nodes[key]
        return format_connector_label(node, abbreviate_with_prefixes([node], self._prefixes)[key])

    def _find_visible_shape_ops(self) -> set[int]:
        """Return the keys of unpinned nodes that must not be inlined into shape expressions.

        These have their own color, or an edge that changed or crosses the selection boundary.
        """
        edges = list(self.view.edge_annotations.get(self.address, ()))
        if self.view.selection is not None:
            selected = self.selected
            edges += [
                e for e in self.graph.edges if (e.source in selected) != (e.target in selected)
            ]
        keys = {key for edge in edges for key in (edge.source, edge.target)}
        if self.parent.coloring and isinstance(self.parent.style.color_by, str):
            keys.update(
                key for address, key in self.parent.coloring.fills if address == self.address
            )
        return keys

    def _find_pinned_keys(self) -> set[int]:
        """Return the keys of the nodes that must not be inlined or collapsed.

        These are annotated, are in a port map, or end a changed, invalid, control or back edge.
        """
        keys = set(self.parent.pinned[self.address])
        for edge in self.view.edge_annotations.get(self.address, ()):
            annotation = self.view.annotations.get((self.address, edge.target))
            if annotation is None or annotation.kind == "changed":
                keys.update((edge.source, edge.target))
        keys.update(
            k for e in self.graph.invalid_edges for k in (e.source, e.target) if k is not None
        )
        keys.update(key for node in self.graph.nodes.values() for key in node.control_dependencies)
        if self.body:
            keys.update(key for edge in self.body.back_edges for key in (edge.source, edge.target))
            keys.update(
                m.node for m in (*self.body.inputs, *self.body.outputs) if m.node is not None
            )
        return keys

    def build_scene(self) -> Scene:
        repeats = []
        if self.parent.should_collapse:
            from irdot.analysis.structure.repeated_blocks import find_repeats_among

            repeats = find_repeats_among(
                self.graph, self.drawn_nodes, self.chains, self.pinned, self.shapes
            )
            nested = list(repeats)
            for repeat in nested:  # a worklist, extended during iteration
                nested += repeat.nested
            self.parent.repeats += nested
        # Only the first instance of a block is drawn.
        counterpart_keys = find_counterparts(repeats)
        representatives = {key: first for first, keys in counterpart_keys.items() for key in keys}
        drawn_nodes = [
            node for node in self.drawn_nodes if representatives.get(node.key, node.key) == node.key
        ]
        names = abbreviate_with_prefixes(drawn_nodes, self._prefixes)
        port_notes = describe_port_maps(self.body) if self.body else {}
        scene = Scene()
        inlined = InlinedOperands(self.chains, self.expressions, self.shapes)
        for node in drawn_nodes:
            key, node_id = node.key, (self.address, node.key)
            box = self.boxes[key] = self.parent.box_builder.build_box(
                self.graph,
                node_id,
                names[key],
                inlined,
                self.view.annotations.get(node_id),
                port_notes.get(key, ()),
                counterpart_keys.get(key, ()),
            )
            scene.boxes.append(box)
            if node.bodies:
                self._add_bodies(scene, node, box)
        style = self.parent.style
        edge_builder = SceneEdgeBuilder(
            self.graph, self.boxes, self.inlined, representatives, self.get_label, style
        )
        edges = edge_builder.build_data_edges(self.view.iter_edges(self.address), self.selected)
        edges += edge_builder.build_shape_edges(self.shapes)
        edges += edge_builder.build_ordering_edges(
            drawn_nodes, self.parent.state_edges[self.address], self.body
        )
        edges += edge_builder.build_dangling_edges()
        scene.edges += reverse_back_edges(edges, scene.boxes, self.graph.is_cyclic)
        return collapse_repeats(scene, repeats, self.boxes) if repeats else scene

    def _add_bodies(self, scene: Scene, node: Node, box: Box) -> None:
        for index, body in enumerate(node.bodies):
            address = (*self.address, (node.key, index))
            if self.view.has_selected_nodes(address):
                inner = (
                    self.parent.build_scene(address) if self.parent.style.expand_bodies else None
                )
                cluster = build_body_cluster(box, body, index, inner)
                scene.boxes.append(cluster)
                scene.edges.append(build_body_edge(box, cluster, index, cluster.tooltip))
