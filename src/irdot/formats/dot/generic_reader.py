"""Reading DOT from other tools: NNCF's reference graphs, and plain digraphs."""

import re

from irdot.dialects.registry import GENERIC_DIALECT, get_op_role
from irdot.dialects.spec import parse_name_set
from irdot.formats.dot.parse import DotAttrs, ParsedDot, restore_percent_signs
from irdot.formats.edge_list import EdgeRecord, connect_edges
from irdot.formats.registry import FORMATS
from irdot.graph import DYNAMIC, FrozenDict, Graph, Node, Tensor, format_edge_prefix, parse_shape

_NNCF_DYNAMIC_DIM = 2**63 - 1  # in graphs of OpenVINO models
_SHAPE_PATTERN = re.compile(r"[\[(][-0-9?, ]*[\])]")  # "[1, 3, ?]" or "(1, -1)"
_PORT_IDS_PATTERN = re.compile(r"ids\W*([0-9]{1,9}) -> ([0-9]{1,9})")  # "ids: 0 -> 1"
_NODE_STYLE_KEYS = parse_name_set("shape style color fillcolor fontname fontsize pos width height")
_EDGE_STYLE_KEYS = parse_name_set("style color fontname fontsize pos lp in_port_id out_port_id")
_GRAPH_STYLE_KEYS = parse_name_set(
    "bb bgcolor compound concentrate dpi fontcolor fontname fontsize label labeljust labelloc "
    "layout lheight lp lwidth margin newrank nodesep ordering overlap pad rankdir ranksep ratio "
    "size splines style"
)
_TYPE_BY_STYLE = {"solid": "float", "dashed": "int"}  # of NNCF's edges


def read_generic_graph(parsed: ParsedDot) -> Graph:
    keys = {name: key for key, name in enumerate(parsed.nodes)}
    is_nncf = any("id" in fields and "type" in fields for fields in parsed.nodes.values())
    dialect = "nncf" if is_nncf else GENERIC_DIALECT
    nodes = [_read_node(keys[name], name, parsed.nodes[name], dialect) for name in keys]
    edges = []
    for source, target, raw_attrs in parsed.edges:
        fields = _unquote_attrs(raw_attrs)
        output_port, port = _parse_ports(fields)
        tensor = _parse_nncf_tensor(fields) if is_nncf else None
        edges.append(EdgeRecord(keys[source], output_port, keys[target], port, tensor))
        if not is_nncf:
            nodes[keys[target]] = _add_edge_attrs(nodes[keys[target]], port, source, fields)
    has_ports = all(edge.target_port is not None for edge in edges)
    if not has_ports:
        edges = [e if e.target_port is None else e._replace(stated="in out") for e in edges]
    connected, invalid_edges = connect_edges(
        nodes, edges if has_ports else _infer_ports(nodes, edges)
    )
    return Graph(
        map(_mark_optional_ports, connected),
        name=restore_percent_signs(parsed.graph.name or ""),
        format="dot",
        dialect=dialect,
        missing_info=FORMATS["dot"].missing_info,
        metadata=FrozenDict({} if is_nncf else _read_graph_attrs(parsed)),
        invalid_edges=invalid_edges,
        implicit_outputs=all(node.role != "output" for node in nodes),
        has_ports=has_ports,
    )


def _read_graph_attrs(parsed: ParsedDot) -> DotAttrs:
    return {
        restore_percent_signs(name): restore_percent_signs(value)
        for name, value in parsed.graph.graph_attr.items()
        if value and name not in _GRAPH_STYLE_KEYS
    }


def _unquote_attrs(fields: DotAttrs) -> DotAttrs:
    """Strip NNCF's second level of quotes, and drop Graphviz's default label ``\\N``."""
    return {name: value.strip('"') for name, value in fields.items() if value != "\\N"}


def _parse_ports(fields: DotAttrs) -> tuple[int, int | None]:
    """Return (output port, input port), which NNCF writes in the label or in two attributes."""
    as_attributes = f"ids {fields.get('out_port_id')} -> {fields.get('in_port_id')}"
    label = fields.get("label", "")
    ports = _PORT_IDS_PATTERN.search(label) or _PORT_IDS_PATTERN.match(as_attributes)
    return (int(ports[1]), int(ports[2])) if ports else (0, None)


def _add_edge_attrs(node: Node, port: int | None, source: str, fields: DotAttrs) -> Node:
    """Add edge attributes, such as the `tailport` of ``a:o1 -> b``, to the consumer `node`."""
    prefix = format_edge_prefix(source if port is None else port)
    edge_attrs = {name: fields[name] for name in fields if name not in _EDGE_STYLE_KEYS}
    while any(prefix + name in node.attrs for name in edge_attrs):  # a parallel edge
        prefix += "again."
    attrs = {prefix + name: value for name, value in edge_attrs.items()}
    return node._replace(attrs=FrozenDict({**node.attrs, **attrs})) if attrs else node


def _mark_optional_ports(node: Node) -> Node:
    """Mark unconnected ports as optional: a non-tensor argument of a PyTorch op has no edge."""
    inputs = [port._replace(optional=port.source is None) for port in node.inputs]
    return node._replace(inputs=tuple(inputs))


def _infer_ports(nodes: list[Node], edges: list[EdgeRecord]) -> list[EdgeRecord]:
    """Order data inputs before constants, and assign one output port per distinct tensor type."""
    ports_by_source: dict[int, dict[Tensor, int]] = {}
    inferred = []
    for edge in edges:
        if edge.target_port is None and edge.tensor is not None:
            ports = ports_by_source.setdefault(edge.source, {})
            edge = edge._replace(source_port=ports.setdefault(edge.tensor, len(ports)))
        inferred.append(edge)
    return sorted(inferred, key=lambda edge: nodes[edge.source].role == "const")


def _read_node(key: int, name: str, raw_attrs: DotAttrs, dialect: str) -> Node:
    fields = _unquote_attrs(raw_attrs)
    id_attr, label = fields.pop("id", None), fields.pop("label", None)
    op = fields.pop("type", None) or fields.pop("op", None)
    if (id_attr and op) or "^^" in name:
        # NNCF prefixes the name with the id, which shifts on insertion, and escapes ":" as "^".
        label = None if label == name.replace("^", ":") else label
        name = name.removeprefix(f"{id_attr} ").replace("^", ":")
    attrs = {field: value for field, value in fields.items() if field not in _NODE_STYLE_KEYS}
    if _SHAPE_PATTERN.fullmatch(fields.get("shape", "")):  # a tensor shape, not "box"
        attrs["shape"] = fields["shape"]
    if id_attr is not None and dialect == GENERIC_DIALECT:
        attrs["id"] = id_attr
    if op and label:
        attrs["label"] = label
    op = op or label or "Node"
    return Node(
        key, name, op, attrs=FrozenDict(attrs), role=get_op_role(op), id=id_attr, dialect=dialect
    )


def _parse_nncf_tensor(fields: DotAttrs) -> Tensor | None:
    shape_match = _SHAPE_PATTERN.search(fields.get("shape") or fields.get("label", ""))
    if shape_match is None:
        return None
    shape = tuple(
        DYNAMIC if dim == _NNCF_DYNAMIC_DIM else dim for dim in parse_shape(shape_match[0]) or ()
    )
    return Tensor(shape, fields.get("dtype") or _TYPE_BY_STYLE.get(fields.get("style", "")))
