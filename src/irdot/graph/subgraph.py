"""Cutting a subgraph out of a graph. A boundary policy decides what replaces each cut edge.

    graph:           a -> [b -> c] -> d
    Disconnect:           [b -> c]
    StubNeighbors:  a' -> [b -> c]             and d', on request
    AddGraphIO:  input -> [b -> c] -> output

To cut a model that runs, with its constants and state, see `analysis.subgraph_extraction`.
"""

from collections.abc import Callable, Container, Iterable, Mapping
from itertools import count
from typing import Any, NamedTuple

from irdot.graph.model import Graph
from irdot.graph.node import Input, Node, OutputRef
from irdot.graph.tensor import Tensor


class Disconnect(NamedTuple):
    """Replace each cut input port with `placeholder`."""

    placeholder: Input


class StubNeighbors(NamedTuple):
    """Keep the cut edges, and append a stub for each external producer and `neighbor_keys`."""

    # Takes a neighbor and the subgraph's keys. The stub must keep its key and its outputs, and
    # must have no edge from outside the subgraph.
    create_stub: Callable[[Node, Container[int]], Node]
    neighbor_keys: Iterable[int] = ()  # these stubs come first, in this order


class AddGraphIO(NamedTuple):
    """Add one graph input per cut tensor, and one graph output per entry of `output_names`."""

    # Takes a cut tensor and its index among the new inputs. Returns the input's name and type.
    describe_input: Callable[[OutputRef, int], tuple[str, Tensor]]
    output_names: Mapping[OutputRef, str]
    forced_cuts: Container[OutputRef] = ()  # cut even if the producer is in the subgraph


BoundaryPolicy = Disconnect | StubNeighbors | AddGraphIO


class Subgraph(NamedTuple):
    """The result of `cut_subgraph`."""

    graph: Graph
    cut_tensors: list[OutputRef]  # keyed as in the original graph; in the order of the new inputs


def cut_subgraph(graph: Graph, nodes: Iterable[Node], policy: BoundaryPolicy) -> Subgraph:
    """Build a graph from `nodes`, which are nodes of `graph` or edited copies of them.

    The nodes keep their keys, and new nodes get keys that `graph` does not use. Under every policy,
    unconnected inputs stay as they are, control edges from outside are dropped, and so are the
    invalid edges in `graph.invalid_edges`.
    """
    kept = {node.key: node for node in nodes}
    forced_cuts = policy.forced_cuts if isinstance(policy, AddGraphIO) else ()
    first_new_key = max(graph.nodes, default=-1) + 1 if isinstance(policy, AddGraphIO) else 0
    cut_indices: dict[OutputRef, int] = {}

    def cut_input(input_port: Input) -> Input:
        ref = input_port.output_ref
        if ref is None or (ref.node_key in kept and ref not in forced_cuts):
            return input_port
        index = cut_indices.setdefault(ref, len(cut_indices))
        if isinstance(policy, AddGraphIO):
            return Input(first_new_key + index, 0, input_port.declared)
        return policy.placeholder if isinstance(policy, Disconnect) else input_port

    for key, node in kept.items():
        inputs = tuple(map(cut_input, node.inputs))
        if node.control_dependencies or inputs != node.inputs:
            dependencies = tuple([source for source in node.control_dependencies if source in kept])
            kept[key] = node._replace(inputs=inputs, control_dependencies=dependencies)
    result, cut_tensors = list(kept.values()), list(cut_indices)
    if isinstance(policy, AddGraphIO):
        result = _add_graph_io(graph, kept, cut_tensors, policy, first_new_key)
    elif isinstance(policy, StubNeighbors):
        keys = dict.fromkeys([*policy.neighbor_keys, *[ref.node_key for ref in cut_tensors]])
        result += [policy.create_stub(graph.nodes[key], kept) for key in keys if key not in kept]
    return Subgraph(graph.replace(result, invalid_edges=()), cut_tensors)


def create_output_node(graph: Graph, key: int, tensor_name: str, ref: OutputRef) -> Node:
    """Return a graph output in the dialect of `graph` that reads the tensor `ref`."""
    name = tensor_name if graph.dialect_spec.has_named_values else f"{tensor_name}/sink"
    return _create_node(
        graph, key, name, graph.dialect_spec.output_op or "", role="output", inputs=(Input(*ref),)
    )


def _add_graph_io(
    graph: Graph,
    kept: Mapping[int, Node],
    cut_tensors: list[OutputRef],
    policy: AddGraphIO,
    first_new_key: int,
) -> list[Node]:
    """Return `kept` with the new graph inputs and outputs, which follow the original ones."""
    keys, op = count(first_new_key), graph.dialect_spec.input_op
    original = [kept[key] for key in graph.nodes if key in kept]
    nodes = [node for node in original if node.role == "input"]
    for index, ref in enumerate(cut_tensors):
        name, tensor = policy.describe_input(ref, index)
        nodes.append(_create_node(graph, next(keys), name, op, role="input", outputs=(tensor,)))
    return [
        *nodes,
        *[node for node in kept.values() if node.role not in ("input", "output")],
        *[node for node in original if node.role == "output"],
        *[create_output_node(graph, next(keys), n, ref) for ref, n in policy.output_names.items()],
    ]


def _create_node(graph: Graph, key: int, name: str, op: str, **fields: Any) -> Node:
    version = graph.dialect_spec.select_version(op, graph.opsets)
    return Node(key, name, op, version=version, dialect=graph.dialect, **fields)
