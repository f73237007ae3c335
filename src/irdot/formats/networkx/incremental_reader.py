"""Updating a Graph from a `ShadowGraph` by re-reading only the neighborhood of each change."""

from collections.abc import Hashable, Iterable, Mapping

from irdot.formats.networkx.change_detection import GraphDelta, ShadowGraph
from irdot.formats.networkx.reader import NetworkxReader, detect_dialect
from irdot.formats.networkx.sidecar import SIDECAR_KEY
from irdot.graph import Graph, Input, Node
from irdot.support.limits import check_node_count

_MAX_CHANGED_FRACTION = 0.2  # of all nodes; above this, the neighborhood is most of the graph


class IncrementalReader:
    """Returns after each `GraphDelta` the same Graph that `convert` would.

    A node is read from its attributes and its edges, which may pass through data nodes:

        conv -> (data) -> add -> (data) -> relu -> (data) -> pool

    If `add` has changed, then `conv`, `add` and `relu` are stale. They are re-read from a subgraph
    that contains all their edges, and therefore also `pool`.
    """

    def __init__(self) -> None:
        self._shadow = ShadowGraph()
        self._graph: Graph | None = None  # None until a read has succeeded
        self._keys: dict[Hashable, int] = {}  # networkx label -> node key

    def apply_delta(self, delta: GraphDelta | None) -> Graph:
        graph, self._graph = self._graph, None
        if delta and graph and self._can_patch(delta, graph):
            stale = self._find_neighborhood([*delta.changed, *delta.removed])
            self._shadow.apply_delta(delta)
            stale |= self._find_neighborhood(delta.changed)
            graph = self._patch_graph(graph, {label for label in stale if label in self._shadow})
        elif delta:
            self._shadow.apply_delta(delta)
            graph = None
        if graph is None:
            reader = NetworkxReader(self._shadow)
            graph, self._keys = reader.read_graph(), reader.keys
        self._graph = graph
        return graph

    def _can_patch(self, delta: GraphDelta, graph: Graph) -> bool:
        sidecar = delta.graph.get(SIDECAR_KEY)
        return (
            len(delta.changed) + len(delta.removed) <= _MAX_CHANGED_FRACTION * len(self._shadow)
            and delta.order is None
            and sidecar is self._shadow.graph.get(SIDECAR_KEY)
            and not graph.invalid_edges
        )

    def _find_neighborhood(self, labels: Iterable[Hashable]) -> set[Hashable]:
        """Return the existing `labels`, their neighbors, and the ops beyond any data nodes."""
        shadow = self._shadow
        neighborhood = {label for label in labels if label in shadow}
        neighborhood |= shadow.get_neighbors(neighborhood)
        return neighborhood | shadow.get_neighbors(filter(shadow.is_data, neighborhood))

    def _patch_graph(self, old: Graph, stale: set[Hashable]) -> Graph | None:
        """Return `old` with the `stale` nodes re-read, or None if a full read is required."""
        shadow = self._shadow
        check_node_count(len(shadow))
        if detect_dialect(shadow) != old.dialect:
            return None
        reader = NetworkxReader(
            shadow.extract_subgraph(self._find_neighborhood(stale)), dialect=old.dialect
        )
        subgraph = reader.read_graph(may_have_ports=old.has_ports)
        if subgraph.invalid_edges or subgraph.has_ports != old.has_ports:
            return None
        labels = [
            label for label in shadow if label in (reader.keys if label in stale else self._keys)
        ]
        keys = dict(zip(labels, range(len(labels))))
        nodes = self._remap_kept_nodes(old, keys, stale)
        key_map = {key: keys[label] for label, key in reader.keys.items() if label in keys}
        for label in stale.intersection(reader.keys):
            nodes[keys[label]] = _remap_node_keys(subgraph.nodes[reader.keys[label]], key_map)
        ordered_nodes = list(map(nodes.__getitem__, keys.values()))
        self._keys = keys
        if SIDECAR_KEY in shadow.graph:
            return subgraph.replace(ordered_nodes)
        if not old.has_ports and not any(map(_has_unnumbered_input, ordered_nodes)):
            return None
        has_outputs = any(node.role == "output" for node in reversed(ordered_nodes))
        return subgraph.replace(ordered_nodes, implicit_outputs=not has_outputs)

    def _remap_kept_nodes(
        self, old: Graph, keys: Mapping[Hashable, int], stale: set[Hashable]
    ) -> dict[int, Node]:
        """Return the remaining nodes of `old` by their new `keys`. May include `stale` nodes."""
        if self._keys.items() <= keys.items():
            return dict(old.nodes)
        key_map = {key: keys[label] for label, key in self._keys.items() if label in keys}
        kept = (key for label, key in self._keys.items() if label in keys and label not in stale)
        return {key_map[key]: _remap_node_keys(old.nodes[key], key_map) for key in kept}


def _remap_node_keys(node: Node, keys: Mapping[int, int]) -> Node:
    _, name, op, _, *rest = node  # faster than `_replace`, and this runs for every node
    inputs = [
        Input(None if source is None else keys[source], port, declared, optional, stated)
        for source, port, declared, optional, stated in node.inputs
    ]
    remapped = Node._make((keys[node.key], name, op, tuple(inputs), *rest))
    if not node.control_dependencies:
        return remapped
    dependencies = tuple([keys[key] for key in node.control_dependencies])
    return remapped._replace(control_dependencies=dependencies)


def _has_unnumbered_input(node: Node) -> bool:
    return any(port.source is not None and "in" not in port.stated for port in node.inputs)
