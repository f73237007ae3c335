"""Incremental checking: proving from the changed nodes alone that a graph has no new error."""

from collections.abc import Container, Set

from irdot.analysis.checks import shapes, structure, tensors
from irdot.dialects.spec import parse_name_set
from irdot.formats.registry import get_source_format
from irdot.graph import Graph, Input, Node, Scope
from irdot.graph.subgraph import StubNeighbors, cut_subgraph
from irdot.graph.traversal import find_downstream

# These rules depend on more than the reported node and its producers.
NON_LOCAL_RULES = parse_name_set(
    "empty-graph no-outputs dangling-edge doubly-fed-input assign-without-read cycle"
)


def find_keys_to_recheck(graph: Graph, keys: Set[int]) -> set[int]:
    """Return `keys` and their consumers, since a rule inspects the producers of a node."""
    return find_downstream(graph, keys, max_hops=1)


def is_error_free_at(graph: Graph, keys: Set[int]) -> bool:
    """Return whether `graph` has no structural error, and the nodes in `keys` no error at all.

    False may also mean that only a full `check_graph` can decide.
    """
    if get_source_format(graph).validate or any(node.bodies for node in graph.nodes.values()):
        return False
    variables = graph.variables if any(node.variable for node in graph.nodes.values()) else {}
    read_variables = {name for name, variable in variables.items() if variable.reads}
    nodes = [graph.nodes[key] for key in keys]
    subgraph = cut_subgraph(graph, nodes, StubNeighbors(_create_stub)).graph
    local = (*tensors.find_tensor_violations(subgraph), *shapes.find_shape_violations(subgraph))
    violations = [violation for violation in local if violation.key in keys]
    violations += structure.find_structure_errors(Scope(graph), read_variables)
    return all(violation.severity != "error" for violation in violations)


def _create_stub(producer: Node, _: Container[int]) -> Node:
    """Return `producer` without its inputs. Rules inspect only its outputs and weights."""
    return producer._replace(inputs=(Input(None),), control_dependencies=())
