"""The node and edge attributes that can be displayed, and their text."""

import warnings
from collections.abc import Iterable, Sequence

from irdot.errors import IrdotWarning
from irdot.graph import (
    UNKNOWN,
    Edge,
    Graph,
    Node,
    Tensor,
    format_edge_prefix,
    format_shape,
    format_value,
)
from irdot.graph.path_redaction import redact_entries
from irdot.support.text_formatting import format_list, split_list_option

ALL_ATTRS = "all"
BASIC_FIELDS = ("op", "name", "shape", "dtype")  # displayed without a "name=" prefix
_MAX_LISTED_NAMES = 60  # in the warning about an unknown attribute


def collect_node_fields(node: Node) -> dict[str, str]:
    """Return the text of every displayable attribute of `node`, by name."""
    fields = {"op": node.op, "name": node.name}
    for tensor in node.outputs:
        for name, text in _collect_tensor_fields(tensor).items():
            fields[name] = f"{fields[name]} {text}" if name in fields else text
    fields["kind"] = "data" if node.role == "data" else format_value(node.attrs.get("kind", "op"))
    for name, value in (("id", node.id), ("version", node.version)):
        if value is not None:
            fields[name] = value
    for name, attr in (*node.attrs.items(), *redact_entries(node.rt_info).items()):
        fields.setdefault(name, format_value(attr))
    return fields


def format_node_tooltip(node: Node) -> list[str]:
    """Return the first lines of the tooltip of `node`."""
    return [node.name, f"created at {node.made_at}"] if node.made_at else [node.name]


def collect_edge_fields(graph: Graph, edge: Edge) -> dict[str, str]:
    """Return the text of every displayable attribute of `edge`, by name."""
    ports = {"out": str(edge.source_port), "in": str(edge.target_port)}
    fields = _collect_tensor_fields(get_edge_tensor(graph, edge)) | ports
    prefixes = (
        format_edge_prefix(edge.target_port),
        format_edge_prefix(graph.nodes[edge.source].name),
    )
    return fields | {
        name.removeprefix(prefix): format_value(value)
        for name, value in graph.nodes[edge.target].attrs.items()
        for prefix in prefixes
        if name.startswith(prefix)
    }


def get_edge_tensor(graph: Graph, edge: Edge) -> Tensor:
    """Return the tensor on `edge`, or `UNKNOWN` if its source port does not exist."""
    outputs = graph.nodes[edge.source].outputs
    return outputs[edge.source_port] if edge.source_port < len(outputs) else UNKNOWN


def format_fields(fields: dict[str, str], selected: Sequence[str]) -> dict[str, str]:
    """Return the label of each attribute in `selected` that `fields` has, in that order.

    >>> fields = {"op": "Concat", "axis": "1", "shape": "[1,8]", "dtype": "f32"}
    >>> format_fields(fields, ["op", "dtype", "shape", "axis", "absent"])
    {'op': 'Concat', 'shape': 'f32[1,8]', 'axis': 'axis=1'}
    """
    names = [name for name in (fields if ALL_ATTRS in selected else selected) if name in fields]
    texts = {
        name: fields[name] if name in BASIC_FIELDS else f"{name}={fields[name]}" for name in names
    }
    if "shape" in texts and "dtype" in texts:
        # Both have one item per output. Shapes are split at "] [", as a dim may contain a space.
        dtypes = texts.pop("dtype").split(" ")
        shapes = texts["shape"].replace("] [", "]\0[").split("\0")
        texts["shape"] = " ".join(dtype + shape for dtype, shape in zip(dtypes, shapes))
    return {name: text for name, text in texts.items() if text}


def parse_node_attrs(graph: Graph, names: str | Iterable[str] | None) -> tuple[str, ...] | None:
    """Return `names` as a tuple, and warn about those that no node of `graph` has."""
    return _parse_attr_names(names, map(collect_node_fields, graph.iter_all_nodes()), "node")


def parse_edge_attrs(graph: Graph, names: str | Iterable[str] | None) -> tuple[str, ...] | None:
    """Return `names` as a tuple, and warn about those that no edge of `graph` has."""
    graphs = (scope.graph for scope in graph.scopes())
    return _parse_attr_names(
        names, (collect_edge_fields(g, edge) for g in graphs for edge in g.edges), "edge"
    )


def _parse_attr_names(
    names: str | Iterable[str] | None, items: Iterable[dict[str, str]], element_kind: str
) -> tuple[str, ...] | None:
    if names is None:
        return None
    selected = tuple(dict.fromkeys(split_list_option(names)))
    missing, available = set(selected) - {ALL_ATTRS}, set[str]()
    for fields in items:
        if not missing:
            break
        available.update(fields)
        missing -= available
    if missing and available:
        warnings.warn(
            f"no {element_kind} has {', '.join(map(repr, sorted(missing)))}; "
            f"available: {format_list(sorted(available), _MAX_LISTED_NAMES)}",
            IrdotWarning,
            stacklevel=4,
        )
    return selected


def _collect_tensor_fields(tensor: Tensor) -> dict[str, str]:
    fields = {name: format_value(value) for name, value in redact_entries(tensor.rt_info).items()}
    if tensor.shape is not None or tensor.dtype:
        fields["shape"] = format_shape(tensor.shape)
    if tensor.dtype:
        fields["dtype"] = tensor.dtype
    if tensor.names:
        fields["names"] = ",".join(tensor.names)
    return fields
