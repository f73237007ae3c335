"""The external interface of a model: its inputs, outputs and state variables."""

from typing import TYPE_CHECKING, NamedTuple

from irdot.graph.attrs import format_value
from irdot.graph.node import Node, NodeId
from irdot.graph.tensor import UNKNOWN, Tensor, split_names

if TYPE_CHECKING:
    from irdot.graph.model import Graph


class IOSpec(NamedTuple):
    """An input or an output of a model."""

    name: str  # the preferred entry of `names`, or else the node name
    names: tuple[str, ...]  # all names that a caller may use
    tensor: Tensor
    node: Node


class Interface(NamedTuple):
    inputs: tuple[IOSpec, ...]
    outputs: tuple[IOSpec, ...]


class Variable(NamedTuple):
    tensor: Tensor
    reads: tuple[NodeId, ...]
    assigns: tuple[NodeId, ...]


def build_interface(graph: Graph) -> Interface:
    inputs = [
        _build_io_spec(node, node.outputs[0] if node.outputs else UNKNOWN) for node in graph.inputs
    ]
    outputs = []
    for node in graph.outputs:
        if node.role == "output":
            tensors = tuple(map(graph.get_input_tensor, node.inputs[:1]))
        else:
            tensors = node.outputs
        outputs += [_build_io_spec(node, tensor) for tensor in tensors or (UNKNOWN,)]
    return Interface(tuple(inputs), tuple(outputs))


def _build_io_spec(node: Node, tensor: Tensor) -> IOSpec:
    if node.dialect_spec.has_named_values:
        return IOSpec(node.name, (node.name,), tensor, node)
    names_attr = node.attrs.get(node.dialect_spec.attributes.output_names_attr or "", "")
    names = split_names(format_value(names_attr)) or tensor.names
    # Exporters also give every tensor a numeric name.
    preferred = next((name for name in names if not name.isdigit()), node.name)
    return IOSpec(node.name if node.name in names else preferred, names, tensor, node)


def collect_variables(graph: Graph) -> dict[str, Variable]:
    variables: dict[str, Variable] = {}
    for scope in graph.scopes():
        for node in scope.graph.nodes.values():
            if node.variable is None:
                continue
            variable = variables.get(node.variable, Variable(UNKNOWN, (), ()))
            node_id = (scope.address, node.key)
            if node.role == "read":
                tensor = Tensor(*node.outputs[0].type) if node.outputs else UNKNOWN
                variable = variable._replace(tensor=tensor, reads=(*variable.reads, node_id))
            elif node.role == "assign":
                variable = variable._replace(assigns=(*variable.assigns, node_id))
            variables[node.variable] = variable
    return variables
