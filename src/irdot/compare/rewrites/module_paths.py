"""The source module of a node, by which reports locate a rewrite."""

from irdot.graph import Graph, Node
from irdot.graph.traversal import get_producer_keys

_MAX_NEIGHBORS = 6  # per direction, in the search for a neighbor's module


def get_module_path(graph: Graph, node: Node) -> str:
    """Return the module of `node`, else its user-defined name, else a neighbor's module, or ""."""
    if node.key in graph.nodes and (module := graph.get_module(graph.nodes[node.key])):
        return module
    if not node.has_generated_name:
        return node.name
    consumers = [edge.target for edge in graph.consumers.get(node.key, ())[:_MAX_NEIGHBORS]]
    producers = get_producer_keys(node)[:_MAX_NEIGHBORS]
    # Constants come first, since weights are named after their layer. A layer then takes only its
    # consumers' module: with a normalization folded into it, it is the first op of that module.
    neighbors = [key for key in producers if key in graph.constants]
    neighbors += consumers if node.spec.weight_ports else producers + consumers
    return next(filter(None, (graph.get_module(graph.nodes[key]) for key in neighbors)), "")


def collect_module_paths(graphs: list[Graph]) -> frozenset[str]:
    """Return the module paths of all ops, among which an abbreviated path must be unambiguous."""
    return frozenset(
        [
            graph.modules[key]
            for graph in graphs
            for key in graph.nodes
            if key not in graph.constants
        ]
    )
