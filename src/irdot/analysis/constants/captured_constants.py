"""Inlining of the constants that a parent node passes to its bodies."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from irdot.graph import Body, Graph, Input, Node, NodeId, Scope, SubgraphPath
from irdot.graph.traversal import find_upstream


class InlinedScope(NamedTuple):
    scope: Scope
    original_ids: Mapping[int, NodeId]  # the id in the model of each copied node, by its new key


def inline_captured_constants(model: Graph) -> Iterator[InlinedScope]:
    """Yield `model.scopes()` with constants inlined, for analysis only: copies have new keys.

    ``If(c, Convert(port))`` with the body ``MatMul(x, p)``, where p is its input for the Convert,
    gives the body ``MatMul(x, Convert(port))``.
    """
    inlined: dict[SubgraphPath, InlinedScope] = {}
    for scope in model.scopes():
        inlined[scope.address] = (
            _inline_into_body(scope, scope.body, inlined[scope.address[:-1]])
            if scope.body
            else InlinedScope(scope, {})
        )
        yield inlined[scope.address]


def _inline_into_body(scope: Scope, body: Body, outer: InlinedScope) -> InlinedScope:
    parent_graph = outer.scope.graph
    parent_key, _ = scope.address[-1]
    captured = _find_captured_constants(parent_graph, parent_graph.nodes[parent_key], body)
    if not captured:
        return InlinedScope(scope, {})
    captured_keys = [port.source for port in captured.values() if port.source is not None]
    upstream_keys = find_upstream(parent_graph, captured_keys)
    first_key = max(scope.graph.nodes) + 1
    new_keys: dict[int | None, int] = {
        key: first_key + i for i, key in enumerate(sorted(upstream_keys))
    }

    def remap_input(input_port: Input) -> Input:
        return input_port._replace(source=new_keys.get(input_port.source))

    nodes = [
        node._replace(
            key=new_keys[node.key],
            inputs=tuple(map(remap_input, node.inputs)),
            control_dependencies=(),
        )
        for node in map(parent_graph.nodes.__getitem__, sorted(upstream_keys))
    ]
    for node in scope.graph.nodes.values():
        inputs = [
            remap_input(captured[port.source]) if port.source in captured else port
            for port in node.inputs
        ]
        nodes.append(node._replace(inputs=tuple(inputs)))
    original_ids = {
        new_keys[key]: outer.original_ids.get(key, (outer.scope.address, key))
        for key in upstream_keys
    }
    return InlinedScope(scope._replace(graph=scope.graph.replace(nodes)), original_ids)


def _find_captured_constants(
    parent_graph: Graph, parent: Node, body: Body
) -> dict[int | None, Input]:
    """Return the loop-invariant constant inputs of `parent`, by key of the body's input node."""
    loop_carried = {edge.target for edge in body.back_edges}
    captured: dict[int | None, Input] = {}
    for entry in body.inputs:
        node = None if entry.node is None else body.graph.nodes.get(entry.node)
        if node is None or node.role != "input" or node.key in loop_carried:
            continue
        if entry.outer is not None and 0 <= entry.outer < len(parent.inputs):
            input_port = parent.inputs[entry.outer]
            if input_port.source in parent_graph.constants:
                captured[node.key] = input_port
    return captured
