"""Connectivity changes of matched nodes: edges, invalid edges and the port maps of subgraphs."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from irdot.compare.changes.field_changes import (
    BackEdge,
    BodyNode,
    BodyPort,
    FieldChange,
    NamedInvalidEdge,
)
from irdot.compare.changes.scope_diff import CONTROL_PORT, ScopeDiff
from irdot.graph import Body, Edge, Graph, Node, PortMap, Value, normalize_value
from irdot.support.key_matching import ListMatching

_PORT_MAP_DEFAULTS = {"start": 0, "end": -1, "stride": 1, "part_size": 1}
_UNMATCHED_KEY = -1  # the matched key of a node that has no match


def get_incoming_edges(node: Node) -> list[Edge]:
    """Return the data edges into `node` in port order, and then its control edges."""
    edges = [
        Edge(input_port.source, input_port.port, node.key, port)
        for port, input_port in enumerate(node.inputs)
        if input_port.source is not None
    ]
    return edges + [
        Edge(key, CONTROL_PORT, node.key, CONTROL_PORT) for key in node.control_dependencies
    ]


def add_edge_changes(scope: ScopeDiff, a: Node, b: Node) -> None:
    """Add to `scope` the incoming edges that only one of the matched nodes `a` and `b` has."""
    pairs = scope.pairs
    mapped_sources = [
        (None if edge.source is None else pairs.get(edge.source, _UNMATCHED_KEY), edge.port)
        for edge in a.inputs
    ]
    has_ports = scope.before.has_ports and scope.after.has_ports
    is_data_only = has_ports and not a.control_dependencies and not b.control_dependencies
    if is_data_only and mapped_sources == [(edge.source, edge.port) for edge in b.inputs]:
        return
    matching = ListMatching(
        _build_keyed_edges(scope.before, a, pairs), _build_keyed_edges(scope.after, b, None)
    )
    # Equal ports match first, so that an edge with unknown ports cannot take their counterpart.
    matching.add_in_order(lambda item: item[0])
    for old_group, new_group in matching.find_groups(lambda item: item[0].source):
        for old in old_group:
            if new := next((item for item in new_group if old[0].can_match(item[0])), None):
                new_group.remove(new)
                matching.add(old, new)
                ports = old[0].target_port, new[0].target_port
                scope.is_order_unknown |= len(a.inputs) > 1 and ports.count(None) == 1
    removed, added = matching.unmatched
    scope.edges_removed += [edge for _, edge in removed]
    scope.edges_added += [edge for _, edge in added]


class _EdgeKey(NamedTuple):
    """An incoming edge, with its source's key in the new graph. An unknown port is None."""

    source: int | None
    source_port: int | None
    target_port: int | None

    def can_match(self, other: _EdgeKey) -> bool:
        ports = (self.source_port, other.source_port), (self.target_port, other.target_port)
        return all(a == b or (None in (a, b) and CONTROL_PORT not in (a, b)) for a, b in ports)


def _build_keyed_edges(
    graph: Graph, node: Node, pairs: Mapping[int, int] | None
) -> list[tuple[_EdgeKey, Edge]]:
    """`pairs` maps the keys of `graph` to those of the new graph; None if `graph` is that one."""
    keyed_edges = []
    for edge in get_incoming_edges(node):
        is_known = graph.has_ports or edge.target_port == CONTROL_PORT
        known_ports = ["in", "out"] if is_known else node.inputs[edge.target_port].stated.split()
        edge_key = _EdgeKey(
            edge.source if pairs is None else pairs.get(edge.source),
            edge.source_port if "out" in known_ports else None,
            edge.target_port if "in" in known_ports else None,
        )
        keyed_edges.append((edge_key, edge))
    return keyed_edges


def add_invalid_edge_changes(scope: ScopeDiff) -> None:
    """Add each changed invalid edge as a field of its target, else its source, else any node."""
    old = _group_invalid_edges(scope, scope.before, {key: key for key in scope.pairs})
    new = _group_invalid_edges(scope, scope.after, {b: a for a, b in scope.pairs.items()})
    for key in {**old, **new}:
        if Counter(old[key]) != Counter(new[key]):
            scope.add_field(key, FieldChange("strays", tuple(old[key]), tuple(new[key])))


def _group_invalid_edges(
    scope: ScopeDiff, graph: Graph, keys_before: Mapping[int | None, int]
) -> defaultdict[int, list[NamedInvalidEdge]]:
    def get_name(key: int | None) -> str | None:
        return None if key is None else scope.before.nodes[key].name

    edges_by_node = defaultdict(list)
    fallback_key = next(iter(scope.pairs), None)
    for edge in graph.invalid_edges:
        source, target = keys_before.get(edge.source), keys_before.get(edge.target)
        node_key = next((key for key in (target, source, fallback_key) if key is not None), None)
        if node_key is not None:
            named_edge = NamedInvalidEdge(
                get_name(source), edge.source_port, get_name(target), edge.target_port
            )
            edges_by_node[node_key].append(named_edge)
    return edges_by_node


def compare_body_ports(before: Body, after: Body, pairs: Mapping[int, int]) -> FieldChange | None:
    """Return the changed port maps and back edges of a subgraph whose nodes match as in `pairs`."""
    old = _collect_body_ports(before, pairs, after.graph)
    new = _collect_body_ports(after, {key: key for key in after.graph.nodes}, after.graph)
    return None if old == new else FieldChange("body_ports", old - new, new - old, after.name)


def _collect_body_ports(
    body: Body, keys_after: Mapping[int, int], after: Graph
) -> frozenset[BodyPort | BackEdge]:
    def get_body_node(key: int | None, port: int) -> BodyNode | None:
        if key is None or key not in keys_after:
            return None
        return BodyNode(after.nodes[keys_after[key]].name, keys_after[key], port)

    inputs = [
        BodyPort("input", m.outer, get_body_node(m.node, m.port), _get_nondefault_attrs(m))
        for m in body.inputs
    ]
    outputs = [
        BodyPort("output", m.outer, get_body_node(m.node, m.port), _get_nondefault_attrs(m))
        for m in body.outputs
    ]
    back_edges = [
        BackEdge(
            get_body_node(edge.source, edge.source_port),
            get_body_node(edge.target, edge.target_port),
        )
        for edge in body.back_edges
    ]
    return frozenset([*inputs, *outputs, *back_edges])


def _get_nondefault_attrs(port_map: PortMap) -> tuple[tuple[str, Value], ...]:
    attrs = [(name, normalize_value(value)) for name, value in sorted(port_map.attrs.items())]
    return tuple((name, value) for name, value in attrs if value != _PORT_MAP_DEFAULTS.get(name))
