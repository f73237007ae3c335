"""Patterns in Model Optimizer's form: a list of labelled nodes and a list of edges."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from irdot.analysis.patterns.pattern import (
    Condition,
    PatternEdge,
    PatternNode,
    PatternVariant,
    build_field_condition,
    build_op_condition,
)
from irdot.analysis.patterns.syntax import MAX_TERMS
from irdot.errors import UsageError
from irdot.formats.python_values import to_dtype, to_value
from irdot.graph import FrozenDict

PatternNodeList = Sequence[tuple[str, Mapping[str, Any]]]
# Each edge is (source, target) or (source, target, {"in": 0, "out": 0}).
PatternEdgeList = Sequence[Sequence[Any]]
_AttrsByLabel = Mapping[str, Mapping[str, Any]]


class _LabeledEdge(NamedTuple):
    source: str
    target: str
    target_port: int | None
    source_port: int | None


def from_lists(nodes: PatternNodeList, edges: PatternEdgeList) -> list[PatternVariant]:
    """Convert `nodes` and `edges` to a pattern, merging each data node into its producer.

    A data node stands for a tensor in Model Optimizer, and has ``kind="data"``.
    So ``conv -> conv_out -> bias`` becomes ``conv -> bias``, where the first node has the labels
    and the conditions of both ``conv`` and ``conv_out``.
    """
    fields = {label: dict(attrs) for label, attrs in nodes}
    labeled_edges = [_parse_edge(*edge) for edge in edges]
    _validate_pattern(fields, labeled_edges)
    defining_edges = {
        edge.target: edge for edge in labeled_edges if fields[edge.target].get("kind") == "data"
    }
    op_edges = [
        _bypass_data_node(edge, defining_edges)
        for edge in labeled_edges
        if edge.target not in defining_edges
    ]
    producer_labels = {edge.source for edge in op_edges}
    if not producer_labels.isdisjoint(defining_edges):
        raise UsageError("an edge of the pattern connects two data nodes")
    labels = [label for label in fields if label not in defining_edges]
    root = next((label for label in reversed(labels) if label not in producer_labels), None)
    labels.sort(key=lambda label: label != root)
    pattern_nodes = tuple(
        _build_pattern_node(
            label, [e.target for e in defining_edges.values() if e.source == label], fields
        )
        for label in labels
    )
    pattern_edges = tuple(
        PatternEdge(labels.index(e.source), labels.index(e.target), e.target_port, e.source_port)
        for e in op_edges
    )
    return [PatternVariant(pattern_nodes, pattern_edges, is_injective=True)]


def _parse_edge(
    source: str, target: str, ports: Mapping[str, int] = FrozenDict(), *_: object
) -> _LabeledEdge:
    return _LabeledEdge(source, target, target_port=ports.get("in"), source_port=ports.get("out"))


def _validate_pattern(fields: _AttrsByLabel, edges: list[_LabeledEdge]) -> None:
    for edge in edges:
        for label in (edge.source, edge.target):
            if label not in fields:
                raise UsageError(
                    f"an edge of the pattern names '{label}', which is not among its nodes"
                )
    if not 0 < len(fields) <= MAX_TERMS:
        raise UsageError(f"a pattern must have 1 to {MAX_TERMS} nodes, got {len(fields)}")


def _bypass_data_node(
    edge: _LabeledEdge, defining_edges: Mapping[str, _LabeledEdge]
) -> _LabeledEdge:
    """Return `edge` with a data node as its source replaced by the producer of that node."""
    defining_edge = defining_edges.get(edge.source, edge)
    return edge._replace(source=defining_edge.source, source_port=defining_edge.source_port)


def _build_pattern_node(label: str, data_labels: list[str], fields: _AttrsByLabel) -> PatternNode:
    labels = (label, *data_labels)
    conditions = [
        condition
        for alias in labels
        for name, expected in fields[alias].items()
        if (condition := _build_condition(name, expected))
    ]
    conditions.sort(key=lambda condition: not condition.is_op)
    if not conditions and fields[label].get("kind") != "data":
        conditions = [build_op_condition(["*"])]  # part of the match, not a wildcard input
    return PatternNode(tuple(conditions), labels)


def _build_condition(name: str, expected: Any) -> Condition | None:
    if name == "kind":
        return None
    if name in ("op", "type") and callable(expected):
        return build_field_condition("op", expected)
    if name in ("op", "type"):
        return build_op_condition([str(expected)])
    if name in ("dtype", "data_type") and (isinstance(expected, type) or not callable(expected)):
        return build_field_condition("dtype", to_dtype(expected))
    return build_field_condition(name, expected if callable(expected) else to_value(expected))
