"""Writing a Graph as a networkx graph."""

from typing import Any

from irdot.formats.networkx.attributes import RESERVED_NODE_KEYS, is_internal_attribute
from irdot.formats.networkx.sidecar import (
    SIDECAR_KEY,
    NodeSidecar,
    get_sidecar_inputs,
    remap_body_keys,
    remap_invalid_edges,
)
from irdot.graph import Graph, Node, Value

_EMPTY_GRAPH = Graph()


def build_networkx_graph(graph: Graph) -> Any:
    """Return `graph` as a MultiDiGraph, keyed by node name if unique and else by `Node.key`."""
    import networkx

    labels = _assign_labels(graph)
    result: Any = networkx.MultiDiGraph(name=graph.name)
    result.graph[SIDECAR_KEY] = remap_invalid_edges(graph.replace(()), labels.get)
    result.add_nodes_from(
        (labels[key], _build_node_attrs(node)) for key, node in graph.nodes.items()
    )
    edges = []
    for edge in graph.edges:
        fields: dict[str, Any] = {"out": edge.source_port, "in": edge.target_port}
        input_port = graph.nodes[edge.target].inputs[edge.target_port]
        if declared := graph.find_conflicting_declaration(input_port):
            fields |= {"shape": declared.shape, "dtype": declared.dtype}
        edges.append((labels[edge.source], labels[edge.target], fields))
    edges += [
        (labels[key], labels[node.key], {"control_flow_edge": True})
        for node in graph.nodes.values()
        for key in node.control_dependencies
    ]
    result.add_edges_from(edges)
    return result


def _assign_labels(graph: Graph) -> dict[int, Any]:
    has_unique_names = len({node.name for node in graph.nodes.values()}) == len(graph.nodes)
    return {key: node.name if has_unique_names else key for key, node in graph.nodes.items()}


def _build_node_attrs(node: Node) -> dict[str, Any]:
    reserved = {name: value for name, value in node.attrs.items() if _needs_sidecar(name, value)}
    fields: dict[str, Any] = {name: node.attrs[name] for name in node.attrs if name not in reserved}
    fields |= {"kind": "op", "name": node.name, "op": node.op, "version": node.version}
    if node.outputs:
        fields["shape"], fields["dtype"] = node.outputs[0].type
    bodies = {}
    for body in node.bodies:
        fields.setdefault("sub_graphs", []).append(body.name)
        fields[body.name] = build_networkx_graph(body.graph)
        ports = remap_body_keys(body, _assign_labels(body.graph).get)
        bodies[body.name] = ports._replace(graph=_EMPTY_GRAPH)
    sidecar_node = node._replace(attrs=reserved, inputs=get_sidecar_inputs(node), bodies=())
    fields[SIDECAR_KEY] = NodeSidecar(sidecar_node, bodies)
    return fields


def _needs_sidecar(name: str, value: Value) -> bool:
    """Return whether the reader would misinterpret or skip the attribute `name`."""
    return (
        name in RESERVED_NODE_KEYS
        or name == "type"
        or is_internal_attribute(name, value)
        or value is None
    )
