"""Parsing DOT with Graphviz."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from irdot.errors import LoadError
from irdot.support.graphviz_access import capture_stderr

DotAttrs = dict[str, str]
_AGNODE, _AGEDGE = 1, 2  # cgraph's object kinds
# Graphviz treats a name that starts with % as internal, and discards it.
_PERCENT_ESCAPE = "_irdot_percent_sign_"


class ParsedDot(NamedTuple):
    graph: Any  # a pygraphviz.AGraph
    nodes: dict[str, DotAttrs]
    edges: list[tuple[str, str, DotAttrs]]


def restore_percent_signs(text: str) -> str:
    """Undo the escaping of % in a name or attribute taken from `ParsedDot.graph`."""
    return str(text).replace(_PERCENT_ESCAPE, "%")


def parse_dot(text: str) -> ParsedDot:
    import pygraphviz
    from pygraphviz import graphviz as gv

    with capture_stderr() as stderr_lines:
        try:
            # The line directive resets Graphviz's line counter, which persists across parses.
            graph = pygraphviz.AGraph().from_string("# 1\n" + text.replace("%", _PERCENT_ESCAPE))
        except pygraphviz.DotError, ValueError:
            graph = None
    if graph is None:
        errors = [
            line.removeprefix("Error: ") for line in stderr_lines if line.startswith("Error: ")
        ]
        cause = restore_percent_signs(errors[0]) if errors else "no graph found"
        raise LoadError(f"not valid DOT: {cause}")
    if not graph.is_directed():
        raise LoadError("an undirected graph has no data flow; irdot reads a digraph")

    # pygraphviz's attribute views are ten times slower than direct cgraph calls.
    def read_attrs(item: Any, symbols: list[tuple[str, Any]]) -> DotAttrs:
        return {
            name: restore_percent_signs(value.decode())
            for name, symbol in symbols
            if (value := gv.agxget(item, symbol))
        }

    node_symbols = list(_iter_attr_symbols(gv, graph.handle, _AGNODE))
    edge_symbols = list(_iter_attr_symbols(gv, graph.handle, _AGEDGE))
    nodes = {
        restore_percent_signs(node): read_attrs(node.handle, node_symbols)
        for node in graph.nodes_iter()
    }
    edges = [
        (
            restore_percent_signs(edge[0]),
            restore_percent_signs(edge[1]),
            read_attrs(edge.handle, edge_symbols),
        )
        for edge in graph.edges_iter()
    ]
    return ParsedDot(graph, nodes, edges)


def _iter_attr_symbols(gv: Any, handle: Any, kind: int) -> Iterator[tuple[str, Any]]:
    symbol = None
    with suppress(StopIteration):
        while True:
            symbol = gv.agnxtattr(handle, kind, symbol)
            yield restore_percent_signs(gv.agattrname(symbol).decode()), symbol
