"""Classification of nodes by what they compute: data, a shape or a constant."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

from irdot.graph.node import Node
from irdot.graph.tensor import Tensor, count_elements
from irdot.graph.traversal import get_producer_keys

if TYPE_CHECKING:
    from irdot.graph.model import Graph

ValueKind = Literal["data", "shape", "constant"]

_kinds_by_graph: WeakKeyDictionary[Graph, dict[int, ValueKind]] = WeakKeyDictionary()


def classify_values(graph: Graph) -> dict[int, ValueKind]:
    """Return the value kind of each node of `graph`, by key.

    In ``Reshape(x, Concat(Gather(Shape(x), 0), -1))``, 0 and -1 are constants; Shape, Gather and
    Concat compute shapes; and x and Reshape are data. A mask of ones with the shape of x is also
    data, because it is not a static vector.
    """
    if graph not in _kinds_by_graph:
        _kinds_by_graph[graph] = _compute_value_kinds(graph)
    return _kinds_by_graph[graph]


def _compute_value_kinds(graph: Graph) -> dict[int, ValueKind]:
    kinds: dict[int, ValueKind] = {}
    constants = graph.constants
    for node in graph.order:
        if node.key in constants:
            kinds[node.key] = "constant"
        elif node.spec.reads_shape_only or _is_shape_computation(node, kinds):
            kinds[node.key] = "shape"
        else:
            kinds[node.key] = "data"
    return kinds


def find_constant_keys(order: Iterable[Node]) -> frozenset[int]:
    """Return the constant nodes in the topological `order`. `Graph.constants` caches this."""
    keys: set[int] = set()
    for node in order:
        if node.role == "const":
            keys.add(node.key)
        elif node.inputs and node.inputs[0].source in keys and _is_pure(node):
            sources = [port.source for port in node.inputs if not port.optional]
            if keys.issuperset(sources):
                keys.add(node.key)
    return frozenset(keys)


def _is_pure(node: Node) -> bool:
    """Return whether the outputs of `node` are known to depend only on its inputs."""
    return node.role == "op" and not (
        node.bodies or node.control_dependencies or node.spec.is_random
    )


def _is_shape_computation(node: Node, kinds: dict[int, ValueKind]) -> bool:
    producer_keys = get_producer_keys(node)
    for key in producer_keys:
        if kinds.get(key, "data") == "data":
            return False
    return bool(producer_keys) and _is_pure(node) and all(map(_is_static_vector, node.outputs))


def _is_static_vector(tensor: Tensor) -> bool:
    return len(tensor.shape or ()) < 2 and count_elements(tensor.shape) is not None
