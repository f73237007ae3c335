"""Reading a networkx graph."""

from collections.abc import Hashable, Mapping
from typing import Any

from irdot.dialects.registry import GENERIC_DIALECT, get_op_role
from irdot.dialects.spec import Role
from irdot.errors import LoadError
from irdot.formats.edge_list import EdgeRecord, connect_edges, get_stated_ports
from irdot.formats.networkx.attributes import (
    MO_NODE_KINDS,
    RESERVED_EDGE_KEYS,
    RESERVED_NODE_KEYS,
    AttrDict,
    AttributeCollector,
    has_non_tensor_shape,
    read_graph_metadata,
    read_tensor_type,
    to_port,
)
from irdot.formats.networkx.data_nodes import DataNodeIndex, DataProducer, NetworkxEdge
from irdot.formats.networkx.sidecar import (
    SIDECAR_KEY,
    remap_body_keys,
    remap_invalid_edges,
    restore_node,
)
from irdot.formats.python_values import are_blobs_equal, is_array, to_blob, to_value
from irdot.formats.registry import FORMATS
from irdot.graph import (
    IO_TENSOR_KEY,
    NO_ATTRS,
    VALUE_KEY,
    Body,
    Edge,
    FrozenDict,
    Graph,
    Node,
    PortMap,
    StatedPorts,
    Tensor,
    format_edge_prefix,
)
from irdot.support.limits import check_nesting_depth, check_node_count

_MO_DIALECT = "model_optimizer"
_PORT_KEYS = frozenset(("in", "out"))
_PORT_MAP_KEYS = ("axis", "start", "end", "stride", "part_size", "purpose")


def convert(source: Any, data_nodes: bool = False, copy_weights: bool = True) -> Graph:
    """Snapshot a DiGraph or MultiDiGraph. Data nodes become tensors unless `data_nodes`."""
    if not source.is_directed():
        raise LoadError("an undirected graph has no data flow; use a DiGraph or MultiDiGraph")
    return NetworkxReader(source, data_nodes, copy_weights=copy_weights).read_graph()


def map_labels_to_keys(graph: Graph) -> dict[str | None, int]:
    """Map each stringified networkx label to its node key; empty for other formats."""
    if graph.format != "networkx":
        return {}
    return {node.id: node.key for node in graph.nodes.values()}


def detect_dialect(source: Any) -> str:
    sidecar: Graph | None = source.graph.get(SIDECAR_KEY)
    if sidecar:
        return sidecar.dialect
    kinds = (fields.get("kind") for _, fields in source.nodes(data=True))
    return _MO_DIALECT if any(map(MO_NODE_KINDS.__contains__, kinds)) else GENERIC_DIALECT


class NetworkxReader:
    """Reads one graph or body. A label is the key of a node in networkx."""

    def __init__(
        self,
        source: Any,
        keeps_data_nodes: bool = False,
        depth: int = 0,
        dialect: str | None = None,
        copy_weights: bool = True,
    ) -> None:
        """If `source` is a subgraph, `dialect` must be the dialect of the full graph."""
        check_nesting_depth(depth)
        check_node_count(len(source))
        self._keeps_data_nodes, self._depth = keeps_data_nodes, depth
        self._copy_weights = copy_weights
        self._sidecar: Graph | None = source.graph.get(SIDECAR_KEY)
        self._graph_attrs: AttrDict = source.graph
        self.fields: dict[Hashable, AttrDict] = dict(source.nodes(data=True))
        self._dialect = dialect or detect_dialect(source)
        self._is_mo = self._dialect == _MO_DIALECT
        self._edges: list[NetworkxEdge] = list(source.edges(data=True))
        self._data_nodes = DataNodeIndex({} if keeps_data_nodes else self.fields, self._edges)
        kept = [label for label in self.fields if label not in self._data_nodes.dropped]
        self.keys = {label: key for key, label in enumerate(kept)}
        self._data_edges: list[EdgeRecord] = []
        self._control_sources: dict[int, list[int]] = {}
        # (name prefix, attributes) for each incoming edge, by the label of the consumer.
        self._edge_attrs: dict[Hashable, list[tuple[str, AttrDict]]] = {}
        self._explicit_ports: list[StatedPorts] = []  # one per data edge

    def read_graph(self, may_have_ports: bool = True) -> Graph:
        self._add_edges(self._edges, self._data_nodes.producers)
        # A second producer of a data node gives each consumer a second edge, which is invalid.
        if extra_producers := self._data_nodes.extra_producers:
            extra_edges = [edge for edge in self._edges if edge[0] in extra_producers]
            self._add_edges(extra_edges, extra_producers)
        nodes = []
        for label, key in self.keys.items():
            try:
                nodes.append(self._read_node(key, label))
            except (TypeError, ValueError, LookupError, AttributeError) as error:
                problem = f"an attribute has an unexpected type: {error}"
                raise LoadError(f"node {label!r}: {problem}") from error
        if self._sidecar:
            model = remap_invalid_edges(self._sidecar, self.keys.get)
        else:
            op_edges = [edge for edge in self._data_edges if nodes[edge.target].role != "data"]
            model = Graph(
                implicit_outputs=all(node.role != "output" for node in nodes),
                has_ports=may_have_ports and all(edge.target_port is not None for edge in op_edges),
            )
        data_edges = self._data_edges
        if not model.has_ports and not self._sidecar:
            data_edges = [
                edge._replace(stated=ports) for edge, ports in zip(data_edges, self._explicit_ports)
            ]
        connected, invalid_edges = connect_edges(nodes, data_edges)
        return model.replace(
            connected,
            dialect=self._dialect,
            metadata=FrozenDict(
                {**model.metadata, **read_graph_metadata(self._graph_attrs, self._is_mo)}
            ),
            name=str(self._graph_attrs.get("name") or ""),
            format="networkx",
            missing_info=FORMATS["networkx"].missing_info,
            invalid_edges=invalid_edges + model.invalid_edges,
        )

    def _add_edges(
        self, edges: list[NetworkxEdge], producers: Mapping[Hashable, DataProducer]
    ) -> None:
        keys = self.keys
        for source, target, fields in edges:
            if target not in keys:
                continue
            producer, producer_edge = producers.get(source) or (source, fields)
            output_port, port = to_port(producer_edge.get("out")), to_port(fields.get("in"))
            if not _PORT_KEYS.issuperset(fields) or port is None or output_port is None:
                self._record_edge_attrs(producer, target, fields)
            if fields.get("control_flow_edge"):
                self._control_sources.setdefault(keys[target], []).append(keys[producer])
                continue
            tensor = None if _PORT_KEYS.issuperset(fields) else read_tensor_type(fields)
            self._data_edges.append(
                EdgeRecord(keys[producer], output_port or 0, keys[target], port, tensor)
            )
            self._explicit_ports.append(get_stated_ports(output_port, port))

    def _record_edge_attrs(self, source: Hashable, target: Hashable, fields: AttrDict) -> None:
        """Record the attributes of an edge, which are stored on its consumer `target`."""
        attrs = {name: item for name, item in fields.items() if name not in RESERVED_EDGE_KEYS}
        for name in _PORT_KEYS.intersection(fields):
            if to_port(fields[name]) is None:  # a named port
                attrs[name] = fields[name]
        if has_non_tensor_shape(fields):
            attrs["shape"] = fields["shape"]
        if not attrs:
            return
        port = to_port(fields.get("in"))
        source_name = str(self.fields[source].get("name") or source)
        prefix = format_edge_prefix(source_name if port is None else port)
        recorded = self._edge_attrs.setdefault(target, [])
        while any(prefix == other for other, _ in recorded):  # a parallel edge
            prefix += "again."
        recorded.append((prefix, attrs))

    def _read_node(self, key: int, label: Hashable) -> Node:
        fields = self.fields[label]
        op, role = self._get_op_and_role(fields)
        collector = self._collect_attrs(label, op, role)
        attrs, weights = _freeze_dict(collector.attrs), _freeze_dict(collector.weights)
        tensor = read_tensor_type(fields)
        if role == "const" and is_array(fields.get(VALUE_KEY)):
            tensor = Tensor(fields[VALUE_KEY].shape, weights[VALUE_KEY].dtype)
        if role == "output" and tensor is not None:
            collector.types[IO_TENSOR_KEY], tensor = str(tensor), None
        version = fields.get("version")
        # Positional arguments: this runs for every node, and keywords take twice as long.
        node = Node(
            key,
            str(fields.get("name") or label),
            op,
            (),
            self._data_nodes.get_output_tensors(label, tensor),
            attrs,
            role,
            None if version is None else str(version),
            str(label),
            _freeze_dict(collector.private),
            weights,
            (),
            None,
            tuple(self._control_sources.get(key, ())),
            self._dialect,
        )
        if collector.types:
            node = node._replace(declarations=FrozenDict(collector.types))
        if body_names := fields.get("sub_graphs"):
            names = [name for name in body_names if hasattr(fields.get(name), "edges")]
            node = node._replace(bodies=tuple(self._read_body(fields, name) for name in names))
        if role in ("read", "assign") and "variable_id" in attrs:
            node = node._replace(variable=str(attrs["variable_id"]))
        if SIDECAR_KEY not in fields:
            return node
        if fields.get("name") == "":  # preserve an empty name in a graph that irdot wrote
            node = node._replace(name="")
        return restore_node(node, fields[SIDECAR_KEY].node)

    def _collect_attrs(self, label: Hashable, op: str, role: Role) -> AttributeCollector:
        collector = AttributeCollector(self._is_mo, self._copy_weights)
        collector.add_node_attrs(self.fields[label], op, role)
        for prefix, fields in self._edge_attrs.get(label, ()):
            collector.add_prefixed_attrs(fields, prefix, frozenset())
        for port, data, edge in self._data_nodes.get_data_outputs(label):
            # The data node of a constant usually duplicates its value.
            value = data.get(VALUE_KEY)
            is_duplicate = role == "const" and is_array(value)
            if is_duplicate:
                blob = to_blob(value, self._copy_weights)
                is_duplicate = are_blobs_equal(collector.weights.setdefault(VALUE_KEY, blob), blob)
            skipped = RESERVED_NODE_KEYS | {VALUE_KEY} if is_duplicate else RESERVED_NODE_KEYS
            collector.add_prefixed_attrs(data, f"out{port}.", skipped)
            collector.add_prefixed_attrs(edge, f"out{port}.", RESERVED_EDGE_KEYS)
        return collector

    def _get_op_and_role(self, fields: AttrDict) -> tuple[str, Role]:
        if fields.get("kind") != "data":
            op = str(fields.get("op") or fields.get("type") or fields.get("op_type") or "Node")
            return op, get_op_role(op)
        if self._keeps_data_nodes:
            return "Data", "data"
        return ("Data", "input") if fields.get(VALUE_KEY) is None else ("Const", "const")

    def _read_body(self, parent: AttrDict, name: str) -> Body:
        reader = NetworkxReader(
            parent[name], self._keeps_data_nodes, self._depth + 1, copy_weights=self._copy_weights
        )
        graph = reader.read_graph()
        if SIDECAR_KEY in parent and name in parent[SIDECAR_KEY].bodies:
            ports = remap_body_keys(parent[SIDECAR_KEY].bodies[name], reader.keys.get)
            return ports._replace(graph=graph)
        keys = {
            layer_id: key
            for label, key in reader.keys.items()
            if (layer_id := reader.fields[label].get("internal_layer_id")) is not None
        }
        inputs = [_read_port_map(entry, keys) for entry in parent.get("input_port_map") or ()]
        outputs = [_read_port_map(entry, keys) for entry in parent.get("output_port_map") or ()]
        back_edges = [
            Edge(keys[entry["from_layer"]], 0, keys[entry["to_layer"]], 0)
            for entry in parent.get("back_edges") or ()
            if entry.get("from_layer") in keys and entry.get("to_layer") in keys
        ]
        return Body(name, graph, tuple(inputs), tuple(outputs), tuple(back_edges))


def _freeze_dict(entries: dict[str, Any]) -> Mapping[str, Any]:
    return FrozenDict(entries) if entries else NO_ATTRS


def _read_port_map(entry: AttrDict, keys: Mapping[Any, int]) -> PortMap:
    outer = to_port(entry.get("external_port_id"))
    attrs = {name: to_value(entry[name]) for name in _PORT_MAP_KEYS if entry.get(name) is not None}
    return PortMap(
        outer=None if outer is None or outer < 0 else outer,
        node=keys.get(entry.get("internal_layer_id")),
        attrs=FrozenDict(attrs),
    )
