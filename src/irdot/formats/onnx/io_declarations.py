"""Declared types of graph inputs and outputs, where they differ from the inferred ones."""

import onnx

from irdot.formats.onnx.types import convert_type_proto, decode_text
from irdot.graph import IO_TENSOR_KEY, Graph, Node


def add_io_declarations(graph: Graph, proto: onnx.GraphProto) -> Graph:
    """Record the I/O types that `proto` declares, such as float[n, 4] for an inferred [2, 4]."""
    updated_nodes: dict[int, Node] = {}
    for node, value in zip(graph.outputs, proto.output):
        declared = convert_type_proto(value.type)
        if declared.type != graph.get_input_tensor(node.inputs[0]).type:
            updated_nodes[node.key] = node.add_declaration(IO_TENSOR_KEY, str(declared) or "[...]")
    sparse_names = {
        decode_text(v.name) for v in proto.input if v.type.HasField("sparse_tensor_type")
    }
    updated_nodes |= {
        node.key: node.add_declaration(IO_TENSOR_KEY, "sparse")
        for node in graph.inputs
        if node.name in sparse_names
    }
    declared_inputs = {decode_text(value.name): value for value in proto.input}
    for node in graph.nodes.values():
        if "overridable" in node.attrs and node.name in declared_inputs and node.role == "const":
            declared = convert_type_proto(declared_inputs[node.name].type)
            if declared.type != node.outputs[0].type:
                updated_nodes[node.key] = node.add_declaration(
                    IO_TENSOR_KEY, str(declared) or "[...]"
                )
    return graph.replace({**graph.nodes, **updated_nodes}.values()) if updated_nodes else graph
