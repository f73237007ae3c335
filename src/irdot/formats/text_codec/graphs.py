"""Encoding the fields of a graph or body, other than its nodes, as JSON.

Version 1 of the notation is recognized by the absence of the "dialect" field.
"""

from collections.abc import Callable, Mapping
from typing import Any

from irdot.formats.registry import FORMATS, FormatSpec
from irdot.formats.snapshot_migration import migrate_header
from irdot.formats.text_codec.tokens import decode_attrs, require_dialect, require_text
from irdot.graph import Body, Edge, FrozenDict, Graph, InvalidEdge, PortMap
from irdot.graph.path_redaction import redact_entries

LabelFunction = Callable[[int | None], str | None]  # maps a node key to its label in the text


def get_notation_version(model: Graph) -> int:
    """Return 1 if `model` was read from version 1, and so lacks version 2's fields, else 2."""
    return 1 if "version 1" in model.missing_info else 2


def encode_graph_fields(
    graph: Graph, body: Body | None, get_label: LabelFunction, exact: bool = False
) -> dict[str, Any]:
    """Return the non-empty fields of `graph` and `body`. Provenance is included only if `exact`."""
    fields: dict[str, Any] = {}
    if body is None:
        fields = {"format": graph.format, "version": graph.version}
    if body is None and get_notation_version(graph) > 1:
        fields["dialect"] = graph.dialect
        fields["opsets"] = dict(sorted(graph.opsets.items()))
        fields["metadata"] = dict(sorted(redact_entries(graph.metadata).items()))
        fields["provenance"] = exact and dict(sorted(redact_entries(graph.provenance).items()))
    fields["implicit_outputs"] = graph.implicit_outputs
    fields["portless"] = not graph.has_ports
    fields["strays"] = [
        [*_encode_edge(invalid_edge, get_label), invalid_edge.message]
        for invalid_edge in graph.invalid_edges
    ]
    if body and get_notation_version(graph) > 1:
        fields["opsets"] = dict(sorted(graph.opsets.items()))
    if body:
        fields["inputs"] = [_encode_port_map(entry, get_label) for entry in body.inputs]
        fields["outputs"] = [_encode_port_map(entry, get_label) for entry in body.outputs]
        fields["back_edges"] = [_encode_edge(edge, get_label) for edge in body.back_edges]
    return {name: value for name, value in fields.items() if value}


def _encode_edge(edge: Edge | InvalidEdge, get_label: LabelFunction) -> list[object]:
    return [get_label(edge.source), edge.source_port, get_label(edge.target), edge.target_port]


def _encode_port_map(entry: PortMap, get_label: LabelFunction) -> list[object]:
    return [entry.outer, get_label(entry.node), entry.port, dict(sorted(entry.attrs.items()))]


def decode_model_fields(fields: Mapping[str, Any], default_format: str = "") -> Graph:
    """Return an empty graph with the model-level entries of `fields`."""
    format = require_text(fields.get("format", default_format))
    version = _decode_index(fields.get("version"))
    spec = FORMATS.get(format, FormatSpec())
    model = Graph(
        format=format,
        version=version,
        dialect=require_dialect(fields.get("dialect", spec.get_dialect(version))),
        missing_info=spec.missing_info,
        opsets=_decode_opsets(fields),
        metadata=decode_attrs(fields.get("metadata", {})),
        provenance=decode_attrs(fields.get("provenance", {})),
    )
    return model if "dialect" in fields else migrate_header(model)


def decode_body_fields(
    name: str, graph: Graph, fields: Mapping[str, Any], keys: Mapping[str, int]
) -> Body:
    """Invert `encode_graph_fields`. For a top-level graph, use `graph` of the result."""

    def get_key(label: str | None) -> int | None:
        return None if label is None else keys.get(label)

    def decode_port_maps(side: str) -> tuple[PortMap, ...]:
        return tuple(
            PortMap(_decode_index(outer), get_key(label), int(port), decode_attrs(attrs))
            for outer, label, port, attrs in fields.get(side, ())
        )

    invalid_edges = tuple(
        InvalidEdge(
            get_key(source),
            _decode_index(source_port),
            get_key(target),
            _decode_index(index),
            require_text(problem),
        )
        for source, source_port, target, index, problem in fields.get("strays", ())
    )
    back_edges = tuple(
        Edge(keys[source], int(source_port), keys[target], int(index))
        for source, source_port, target, index in fields.get("back_edges", ())
        if source and target
    )
    graph = graph.replace(
        implicit_outputs=bool(fields.get("implicit_outputs")),
        has_ports=not fields.get("portless"),
        invalid_edges=graph.invalid_edges + invalid_edges,
        opsets=_decode_opsets(fields) if "opsets" in fields else graph.opsets,
    )
    return Body(name, graph, decode_port_maps("inputs"), decode_port_maps("outputs"), back_edges)


def _decode_opsets(fields: Mapping[str, Any]) -> Mapping[str, int]:
    return FrozenDict({name: int(opset) for name, opset in fields.get("opsets", {}).items()})


def _decode_index(number: int | None) -> int | None:
    return None if number is None else abs(int(number))
