"""`to_dot`, `to_graphviz` and `to_networkx`."""

from collections.abc import Iterable
from typing import Any

from irdot.analysis.node_selection import NodeSelection, include_parent_nodes
from irdot.draw.scene.attribute_labels import parse_edge_attrs, parse_node_attrs
from irdot.draw.view import Style, View
from irdot.draw.writers.dot_writer import render_dot
from irdot.formats.load import Source, load, load_zero_copy
from irdot.formats.networkx.reader import map_labels_to_keys
from irdot.formats.networkx.writer import build_networkx_graph
from irdot.graph import Graph, Node, NodeId
from irdot.graph.lookup import resolve_exact_name


def to_dot(
    source: Source,
    node_attrs: str | Iterable[str] | None = None,
    edge_attrs: str | Iterable[str] | None = None,
    nodes: Iterable[Any] | None = None,
    *,
    data_nodes: bool = False,
) -> str:
    """Serialize a graph as DOT.

    Args:
        source: A path or a graph in memory.
        node_attrs: The fields of node labels, such as ``"op,shape"`` or ``"all"``.
        edge_attrs: The fields of edge labels, such as ``"in,out"``.
        nodes: Keep only these nodes, specified as names, Nodes or networkx keys.
        data_nodes: Keep the data nodes of a Model Optimizer graph.

    Returns:
        The DOT text. With the default attributes or ``"all"``, `load` can read it.

    Raises:
        LoadError: The source cannot be read.
        UsageError: One of `nodes` does not exist.

    >>> 'label="ReLU"' in to_dot("samples/cnn.xml", "op", nodes=["stem.relu"])
    True
    """
    graph = load(source, data_nodes=True) if data_nodes else load_zero_copy(source)
    style = Style(parse_node_attrs(graph, node_attrs), parse_edge_attrs(graph, edge_attrs))
    selection = None if nodes is None else include_parent_nodes(graph, _select_nodes(graph, nodes))
    return render_dot(View(graph, selection), style)


def to_graphviz(source: Source, **options: Any) -> Any:
    """Return the result of `to_dot` as an object that can be restyled or extended.

    Args:
        source: A path or a graph in memory.
        **options: The other arguments of `to_dot`.

    Returns:
        A `graphviz.Digraph`.

    Raises:
        LoadError: The source cannot be read.
        UsageError: One of `nodes` does not exist.

    >>> picture = to_graphviz("samples/cnn.xml", node_attrs="op")
    >>> picture.attr(rankdir="LR")
    """
    import graphviz

    _header, *statements, _footer = to_dot(source, **options).splitlines(keepends=True)
    return graphviz.Digraph(body=statements)


def to_networkx(source: Source) -> Any:
    """Convert a graph to networkx, in Model Optimizer's convention but without data nodes.

    Args:
        source: A path or a graph in memory.

    Returns:
        A `networkx.MultiDiGraph` that `load` can read, including later modifications. Its keys
        are the node names where those are unique, and `Node.key` otherwise.

    Raises:
        LoadError: The source cannot be read.

    >>> to_networkx("samples/cnn.xml").nodes["stem.relu"]["op"]
    'ReLU'
    """
    return build_networkx_graph(load(source))


def _select_nodes(graph: Graph, nodes: Iterable[Any]) -> NodeSelection:
    """Resolve `nodes`. A networkx key takes precedence over a name, since passes hold keys."""
    ids_by_name: dict[str | None, list[NodeId]] = {}
    for scope in graph.scopes():
        for node in scope.graph.nodes.values():
            ids_by_name.setdefault(node.name, []).append((scope.address, node.key))
    ids_by_name |= {label: [((), key)] for label, key in map_labels_to_keys(graph).items()}
    selection: NodeSelection = {(): set()}
    for item in [nodes] if isinstance(nodes, str) else nodes:
        if isinstance(item, Node) and graph.nodes.get(item.key) == item:
            selection[()].add(item.key)
            continue
        name = item.name if isinstance(item, Node) else str(item)
        for subgraph_path, key in ids_by_name.get(name) or resolve_exact_name(graph, name):
            selection.setdefault(subgraph_path, set()).add(key)
    return selection
