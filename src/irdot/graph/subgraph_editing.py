"""Editing of nested graphs, which rebuilds their parent nodes."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from irdot.graph.attrs import FrozenDict
from irdot.graph.node import Body, Edge, PortMap, SubgraphPath

if TYPE_CHECKING:
    from irdot.graph.model import Graph


def apply_to_all_graphs(graph: Graph, edit: Callable[[Graph], Graph]) -> Graph:
    """Apply `edit` to each body, innermost first, and then to `graph`."""
    edited = {
        (node.key, index): apply_to_all_graphs(body.graph, edit)
        for node in graph.nodes.values()
        if node.bodies
        for index, body in enumerate(node.bodies)
    }
    return edit(_replace_bodies(graph, edited) if edited else graph)


def replace_subgraph(model: Graph, address: SubgraphPath, graph: Graph) -> Graph:
    """Return `model` with `graph` at `address`."""
    if not address:
        return graph
    subgraph = replace_subgraph(model.get_subgraph(address[:1]), address[1:], graph)
    return _replace_bodies(model, {address[0]: subgraph})


def _replace_bodies(graph: Graph, edited: dict[tuple[int, int], Graph]) -> Graph:
    nodes, opsets = dict(graph.nodes), dict(graph.opsets)
    for (key, index), subgraph in edited.items():
        bodies = list(nodes[key].bodies)
        for domain in subgraph.opsets.keys() - bodies[index].graph.opsets.keys():
            opsets.setdefault(domain, subgraph.opsets[domain])
        bodies[index] = _replace_body_graph(bodies[index], subgraph)
        nodes[key] = nodes[key]._replace(bodies=tuple(bodies))
    return graph.replace(nodes.values(), opsets=FrozenDict(opsets))


def _replace_body_graph(body: Body, graph: Graph) -> Body:
    """Return `body` with `graph`. A replacement node of the same name inherits the port maps."""
    new_keys_by_name = {
        node.name: key for key, node in graph.nodes.items() if key not in body.graph.nodes
    }

    def remap_key(key: int | None) -> int | None:
        if key is None or key in graph.nodes:
            return key
        return new_keys_by_name.get(body.graph.nodes[key].name)

    def remap_ports(entries: tuple[PortMap, ...]) -> tuple[PortMap, ...]:
        return tuple(entry._replace(node=remap_key(entry.node)) for entry in entries)

    back_edges = []
    for edge in body.back_edges:
        source, target = remap_key(edge.source), remap_key(edge.target)
        if source is not None and target is not None:
            back_edges.append(Edge(source, edge.source_port, target, edge.target_port))
    return Body(
        body.name, graph, remap_ports(body.inputs), remap_ports(body.outputs), tuple(back_edges)
    )
