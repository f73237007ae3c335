"""Unique names for the values of an `onnx_ir.Model`, which connects nodes by object identity.

Between passes, a value may have no name or a duplicate name. The model is not modified.
"""

from collections.abc import Iterator
from typing import Any

import onnx_ir as ir

from irdot.support.limits import check_nesting_depth


class IrValueNames:
    """The value names of a graph or function, including its bodies.

        x = input;  t = Relu(x);  t = Tanh(t);  (no name) = Neg(t)

    The second `t` becomes `t_1`, and the unnamed value `Neg_output_0`. Graph inputs and outputs
    keep their names in a collision.
    """

    def __init__(self, root: Any) -> None:
        self._names: dict[ir.Value, str] = {}
        self.original_names: dict[str, str] = {}  # deduplicated name -> original name
        graphs = list(_iter_graphs(root, 0))
        self._reserved_names = {
            value.name
            for graph in graphs
            for value in (*_get_defined_values(graph), *_get_used_values(graph))
        }
        for graph in graphs:
            self._assign_names(graph)
        for value in (value for graph in graphs for value in _get_used_values(graph)):
            if value not in self._names:  # its producer has been removed
                self._names[value] = self._make_dangling_name(value)

    def get_name(self, value: ir.Value | None) -> str:
        return "" if value is None else self._names[value]

    def _assign_names(self, graph: Any) -> None:
        """Name the values of `graph`. They may shadow outer values that `graph` does not use."""
        used = {
            value for subgraph in _iter_graphs(graph, 0) for value in _get_used_values(subgraph)
        }
        assigned_names = {self._names[value] for value in used if value in self._names}
        io_values = {*graph.inputs, *graph.outputs}
        for value in sorted(_get_defined_values(graph), key=lambda value: value not in io_values):
            if value in self._names:
                continue
            name = value.name
            if name is None or (not name and (value in used or value in io_values)):
                name = self._make_unique_name(_format_default_name(value))
            elif name and name in assigned_names:
                name = self._make_unique_name(name)
                self.original_names[name] = value.name or ""
            self._names[value] = name
            assigned_names.add(name)

    def _make_dangling_name(self, value: ir.Value) -> str:
        """Return an unused name for `value`, so that its consumers resolve to no other value."""
        if value.name and value.name not in self._names.values():
            return value.name
        return self._make_unique_name(f"{value.name or _format_default_name(value)} (removed)")

    def _make_unique_name(self, base_name: str) -> str:
        name, suffix = base_name, 0
        while name in self._reserved_names:
            suffix += 1
            name = f"{base_name}_{suffix}"
        self._reserved_names.add(name)
        return name


def get_attribute_graphs(attribute: Any) -> list[ir.Graph]:
    if attribute.is_ref():
        return []
    if attribute.type == ir.AttributeType.GRAPH:
        return [attribute.value]
    return list(attribute.value) if attribute.type == ir.AttributeType.GRAPHS else []


def get_initializers(graph: Any) -> list[ir.Value]:
    return [] if isinstance(graph, ir.Function) else list(graph.initializers.values())


def _iter_graphs(graph: Any, depth: int) -> Iterator[Any]:
    check_nesting_depth(depth)
    yield graph
    for node in graph:
        for attribute in node.attributes.values():
            for body in get_attribute_graphs(attribute):
                yield from _iter_graphs(body, depth + 1)


def _get_defined_values(graph: Any) -> list[ir.Value]:
    outputs = [value for node in graph for value in node.outputs]
    return [*graph.inputs, *get_initializers(graph), *outputs]


def _get_used_values(graph: Any) -> list[ir.Value]:
    inputs = [value for node in graph for value in node.inputs if value is not None]
    return [*inputs, *graph.outputs]


def _format_default_name(value: ir.Value) -> str:
    node = value.producer()
    return "input" if node is None else f"{node.name or node.op_type}_output_{value.index()}"
