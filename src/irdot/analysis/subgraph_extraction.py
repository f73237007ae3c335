"""Extraction of a runnable subgraph: selected nodes, dependencies, and new inputs and outputs."""

import warnings
from typing import NamedTuple

from irdot.errors import IrdotWarning, UsageError
from irdot.graph import DTYPES, Graph, Node, OutputRef, SubgraphPath, Tensor
from irdot.graph.subgraph import AddGraphIO, cut_subgraph
from irdot.graph.value_kinds import classify_values
from irdot.support.key_matching import group_by
from irdot.support.text_formatting import format_count, format_list


class _ExpandedSelection(NamedTuple):
    selected: set[int]  # expanded past the tensors that cannot be a boundary
    retained: set[int]  # the selected nodes and their dependencies
    untyped: set[OutputRef]  # boundary tensors that were skipped because they have no type


def extract_subgraph(model: Graph, address: SubgraphPath, selected: set[int]) -> Graph:
    """Return a model of the nodes with the keys `selected` in the graph at `address`.

    Nodes copied from `model` keep their keys. New inputs and outputs get unused keys.
    """
    graph = model.get_subgraph(address)
    if not graph.dialect_spec.is_runnable:
        problem = "extracting a subgraph requires a runnable model, such as IR or ONNX"
        raise UsageError(f"{model.title}: {problem}")
    selected, retained, untyped = _expand_selection(graph, selected)
    nodes = {node.key: node for node in graph.order if node.key in retained}
    output_names = {}
    for key, node in nodes.items():
        tensors = list(node.outputs)
        for index in _find_live_out_ports(graph, node, retained, selected):
            tensors[index] = _get_boundary_tensor(graph, node, index)
            output_names[OutputRef(key, index)] = tensors[index].names[0]
        if node.role == "input" and address and tensors:
            _get_boundary_tensor(graph, node, 0)  # raises for an untyped input of a body
        # A value that a body captures becomes an ordinary input.
        if node.role == "input" and node.spec.is_alias:
            node = node._replace(op=graph.dialect_spec.input_op, format_data=None)
        nodes[key] = node._replace(outputs=tuple(tensors))
    policy = AddGraphIO(lambda ref, _: _describe_input(graph, ref), output_names)
    subgraph = cut_subgraph(graph, nodes.values(), policy).graph
    if untyped:
        warnings.warn(_format_expansion_warning(graph, untyped), IrdotWarning, stacklevel=3)
    return model.replace(
        subgraph.nodes.values(),
        invalid_edges=(),
        opsets=graph.opsets,
        format_data=graph.format_data or model.format_data,
    )


def _can_be_boundary(graph: Graph, tensor: Tensor) -> bool:
    has_type = tensor.dtype in DTYPES and tensor.shape is not None
    return has_type or not graph.dialect_spec.requires_typed_io


def _format_expansion_warning(graph: Graph, untyped: set[OutputRef]) -> str:
    outputs = [(graph.nodes[key], index) for key, index in sorted(untyped)]
    names = [f"'{_get_tensor_names(node, i)[0]}' (from {node.op})" for node, i in outputs]
    return (
        f"the subgraph was extended past {format_count(len(names), 'tensor')} of unknown type "
        f"or rank, which cannot be an input or output: {format_list(names, 3)}"
    )


def _expand_selection(graph: Graph, selected: set[int]) -> _ExpandedSelection:
    non_data_keys = {key for key, kind in classify_values(graph).items() if kind != "data"}
    # The read and the assign of a variable only load and run together.
    keys_by_variable = group_by(graph.nodes, lambda key: graph.nodes[key].variable)
    requested, selected, retained = selected, set(selected), set[int]()
    untyped: set[OutputRef] = set()
    worklist = list(selected)
    while worklist:
        node = graph.nodes[worklist.pop()]
        retained.add(node.key)
        dependencies = list(keys_by_variable.get(node.variable or "", ()))
        reads_values = node.key in selected or not node.spec.reads_shape_only
        for ref in node.producer_refs:
            producer = graph.nodes[ref.node_key]
            # Without its quantizer, an op would run in another precision.
            is_attached = producer.key in non_data_keys or (
                producer.spec.is_quantizer and reads_values
            )
            if is_attached or producer.role == "input":
                dependencies.append(producer.key)
            elif producer.key not in requested and not _can_be_boundary(
                graph, producer.outputs[ref.output_index]
            ):
                dependencies.append(producer.key)
                if producer.key not in selected:
                    untyped.add(ref)
        worklist += [key for key in dependencies if key not in retained]
        if node.key in selected and node.key not in graph.constants and node.role != "input":
            for edge in graph.consumers[node.key]:
                if edge.target in selected or _can_be_boundary(
                    graph, node.outputs[edge.source_port]
                ):
                    continue
                worklist.append(edge.target)
                selected.add(edge.target)
                if graph.nodes[edge.target].role != "output":
                    untyped.add(OutputRef(node.key, edge.source_port))
    return _ExpandedSelection(selected, retained, untyped)


def _find_live_out_ports(
    graph: Graph, node: Node, retained: set[int], selected: set[int]
) -> list[int]:
    """Return the output ports of `node` that become outputs of the subgraph.

    Dependencies, constants and inputs have none, unless the subgraph does not consume them.
    """
    edges = graph.consumers[node.key]
    if node.role in ("output", "assign") or not graph.dialect_spec.output_op:
        return []
    if not edges:
        return [0] if node.outputs else []
    internal_edges = [edge for edge in edges if edge.target in retained]
    is_auxiliary = node.key not in selected or node.key in graph.constants or node.role == "input"
    if internal_edges and is_auxiliary:
        return []
    exported_ports = {
        edge.source_port for edge in internal_edges if graph.nodes[edge.target].role == "output"
    }
    return sorted(
        {edge.source_port for edge in edges if edge.target not in retained} - exported_ports
    )


def _describe_input(graph: Graph, ref: OutputRef) -> tuple[str, Tensor]:
    """Return the name and the type of the graph input that replaces the tensor `ref`."""
    node, index = graph.nodes[ref.node_key], ref.output_index
    tensor = _get_boundary_tensor(graph, node, index)
    is_named = graph.dialect_spec.has_named_values
    return (tensor.names[0] if is_named else _format_port_name(node, index)), tensor


def _get_boundary_tensor(graph: Graph, node: Node, index: int) -> Tensor:
    """Return output `index` of `node` with at least one name. Raise if its type is unknown."""
    tensor, names = node.outputs[index], _get_tensor_names(node, index)
    if not _can_be_boundary(graph, tensor):
        raise UsageError(
            f"the type of '{names[0]}' is unknown, so it cannot be a subgraph input or output"
        )
    return tensor._replace(names=names)


def _get_tensor_names(node: Node, index: int) -> tuple[str, ...]:
    return node.outputs[index].names or (_format_port_name(node, index),)


def _format_port_name(node: Node, port: int) -> str:
    return f"{node.name}.{port}" if len(node.outputs) > 1 else node.name
