"""The data edges of a graph, which compilation must preserve."""

from collections.abc import Container, Iterable

from irdot.compare.execution.fusions import is_execution_graph, parse_layer_names
from irdot.graph import Graph, Node
from irdot.graph.traversal import find_reachable, get_producer_keys


class DataFlow:
    """The nodes that depend on the values of an input or a variable, and the edges among them.

        x -> Reorder -> Reshape <- Concat <- ShapeOf <- x

    With the Reorder `skipped`, this is ``x -> Reshape``.
    """

    def __init__(self, graph: Graph, skipped: Container[int] = ()) -> None:
        self.graph = graph
        self.producers: dict[int, set[int]] = {}  # the keys are in topological order
        self.consumers: dict[int, set[int]] = {}
        # By data-dependent node, the producers that it stands for: itself, unless it is skipped.
        visible_keys: dict[int, set[int]] = {}
        for node in graph.order:
            producers = {
                key for source in get_producer_keys(node) for key in visible_keys.get(source, ())
            }
            if node.key in graph.constants or not _is_data_dependent(node, bool(producers)):
                continue
            if node.key in skipped:
                visible_keys[node.key] = producers
                continue
            visible_keys[node.key] = {node.key}
            self.producers[node.key], self.consumers[node.key] = producers, set()
            for key in producers:
                self.consumers[key].add(node.key)

    def find_nearest_upstream(self, keys: Iterable[int], stops: Container[int]) -> set[int]:
        """Return the `stops` upstream of `keys` that are reachable without crossing another."""
        return _find_nearest(keys, stops, self.producers)

    def find_nearest_downstream(self, keys: Iterable[int], stops: Container[int]) -> set[int]:
        return _find_nearest(keys, stops, self.consumers)


def _is_data_dependent(node: Node, has_data_input: bool) -> bool:
    if node.role != "op" or node.spec.is_random or not node.inputs:
        return True
    return has_data_input and not node.spec.reads_shape_only


def _find_nearest(
    keys: Iterable[int], stops: Container[int], adjacency: dict[int, set[int]]
) -> set[int]:
    neighbors = {neighbor for key in keys for neighbor in adjacency.get(key, ())}
    reachable = find_reachable(neighbors, lambda key: () if key in stops else adjacency[key])
    return {key for key in reachable if key in stops}


def find_adapters(graph: Graph) -> set[int]:
    """Return the keys of the ops of an execution graph that list no layer, such as reorders."""
    if not is_execution_graph(graph):
        return set()
    ops = (node for node in graph.nodes.values() if node.role == "op")
    return {node.key for node in ops if len(node.inputs) == 1 and not parse_layer_names(node)}


def is_stub(node: Node) -> bool:
    """Return whether `node` is an output that a plugin attached to an unused port."""
    attribute = node.dialect_spec.attributes.fused_layers_attr
    return node.role == "output" and attribute is not None and not parse_layer_names(node)
