"""Reading an `onnx_ir.Model` by converting it to a ModelProto without weights.

The serializer of onnx_ir would copy all weights into the proto, which is limited to 2 GB. It also
rejects unnamed values, and renames the model's tensors.
"""

from typing import Any
from weakref import WeakValueDictionary

import onnx
import onnx_ir as ir
from google.protobuf.message import DecodeError
from onnx_ir import serde

from irdot.errors import LoadError
from irdot.formats.onnx.format_data import OnnxGraphData
from irdot.formats.onnx.ir_names import IrValueNames, get_attribute_graphs, get_initializers
from irdot.formats.onnx.ir_tensors import TensorWriter, write_metadata
from irdot.formats.onnx.reader import build_graph
from irdot.formats.onnx.weights import WeightResolver
from irdot.graph import Graph

_MIN_FUNCTION_VALUE_INFO_VERSION = 10  # the IR version that added `FunctionProto.value_info`
_QUANTIZATION_META_KEY = "quant_parameter_tensor_names"  # a key in `Value.meta`

# By `id(model)`. Most passes change nothing, and shape inference dominates the conversion time.
_last_snapshots: WeakValueDictionary[int, Graph] = WeakValueDictionary()


def convert_ir_model(source: Any, copy_weights: bool = True) -> Graph:
    """Snapshot an `ir.Model`, or the model of a `PassResult` or `torch.onnx.ONNXProgram`."""
    model = source if isinstance(source, ir.Model) else source.model
    weights = WeightResolver(None)
    writer = _ProtoWriter(model, TensorWriter(weights, copy_weights))
    try:
        proto = writer.write_model()
    except (TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise LoadError(
            f"the model cannot be serialized as ONNX: {error.__cause__ or error}"
        ) from error
    previous = _last_snapshots.get(id(model)) if copy_weights else None
    if previous is not None and _is_snapshot_of(previous, proto, weights, writer.original_names):
        return previous
    try:
        graph = build_graph(proto, weights)
    except DecodeError as error:
        raise LoadError("its bodies nest more deeply than protobuf allows") from error
    graph.format_data.model.original_names.update(writer.original_names)
    if copy_weights:
        _last_snapshots[id(model)] = graph
    return graph


def _is_snapshot_of(
    graph: Graph, proto: onnx.ModelProto, weights: WeightResolver, original_names: dict[str, str]
) -> bool:
    format_data: OnnxGraphData = graph.format_data
    return (
        format_data.original is not None
        and format_data.original.message == proto.SerializeToString()
        and format_data.model.weights.has_same_data(weights)
        and format_data.model.original_names == original_names
    )


class _ProtoWriter:
    def __init__(self, model: ir.Model, tensors: TensorWriter) -> None:
        self._model, self._tensor_writer = model, tensors
        self.original_names: dict[str, str] = {}

    def write_model(self) -> onnx.ModelProto:
        model = self._model
        proto = onnx.ModelProto(
            ir_version=model.ir_version,
            producer_name=model.producer_name or None,
            producer_version=model.producer_version or None,
            domain=model.domain or None,
            model_version=model.model_version or None,
        )
        write_metadata(proto, model)
        _write_opsets(proto, model)
        proto.configuration.extend(
            map(serde.serialize_model_configuration, model.device_configurations)
        )
        self._write_graph(proto.graph, model.graph, self._assign_names(model.graph))
        for function in model.functions.values():
            self._write_function(proto.functions.add(), function, self._assign_names(function))
        return proto

    def _assign_names(self, root: Any) -> IrValueNames:
        names = IrValueNames(root)
        self.original_names |= names.original_names
        return names

    def _write_graph(self, proto: onnx.GraphProto, graph: ir.Graph, names: IrValueNames) -> None:
        proto.SetInParent()
        if graph.name:
            proto.name = graph.name
        write_metadata(proto, graph)
        for value in get_initializers(graph):
            self._write_initializer(proto, value, names.get_name(value))
        for node in graph:
            self._write_node(proto.node.add(), node, names)
        for field, values in ((proto.input, graph.inputs), (proto.output, graph.outputs)):
            for value in values:
                serde.serialize_value_into(field.add(), value, name=names.get_name(value))
        node_outputs = [value for node in graph for value in node.outputs]
        inputs, outputs = set(graph.inputs), set(graph.outputs)
        _write_value_infos(
            proto, [value for value in get_initializers(graph) if value not in inputs], names
        )
        _write_value_infos(proto, [value for value in node_outputs if value not in outputs], names)
        for value in dict.fromkeys([*graph.inputs, *get_initializers(graph), *node_outputs]):
            if parameters := value.meta.get(_QUANTIZATION_META_KEY):
                annotation = proto.quantization_annotation.add(tensor_name=names.get_name(value))
                for key in sorted(parameters):
                    annotation.quant_parameter_tensor_names.add(key=key, value=parameters[key])

    def _write_initializer(self, graph: onnx.GraphProto, value: ir.Value, name: str) -> None:
        """Write `value`, unless it has no tensor and no static type; its edges then dangle."""
        if value.const_value is not None:
            self._tensor_writer.write(graph.initializer.add(), value.const_value)
        elif value.dtype and value.shape is not None and value.shape.is_static():
            self._tensor_writer.write_without_data(graph.initializer.add(), value)
        else:
            return
        graph.initializer[-1].name = name

    def _write_function(
        self, proto: onnx.FunctionProto, function: ir.Function, names: IrValueNames
    ) -> None:
        proto.name = function.name
        _write_domain(proto, function)
        write_metadata(proto, function)
        _write_opsets(proto, function)
        proto.input.extend(map(names.get_name, function.inputs))
        proto.output.extend(map(names.get_name, function.outputs))
        for attribute in function.attributes.values():
            if attribute.value is None:
                proto.attribute.append(attribute.name)
            else:
                self._write_attribute(proto.attribute_proto.add(), attribute, names)
        for node in function:
            self._write_node(proto.node.add(), node, names)
        if self._model.ir_version >= _MIN_FUNCTION_VALUE_INFO_VERSION:
            node_outputs = [value for node in function for value in node.outputs]
            _write_value_infos(proto, [*function.inputs, *node_outputs], names)

    def _write_node(self, proto: onnx.NodeProto, node: ir.Node, names: IrValueNames) -> None:
        proto.op_type = node.op_type
        if node.name:
            proto.name = node.name
        _write_domain(proto, node)
        write_metadata(proto, node)
        proto.input.extend(map(names.get_name, node.inputs))
        proto.output.extend(map(names.get_name, node.outputs))
        while proto.output and not proto.output[-1]:
            del proto.output[-1]
        for attribute in node.attributes.values():
            self._write_attribute(proto.attribute.add(), attribute, names)
        proto.device_configurations.extend(
            map(serde.serialize_node_device_configuration, node.device_configurations)
        )

    def _write_attribute(
        self, proto: onnx.AttributeProto, attribute: Any, names: IrValueNames
    ) -> None:
        if attribute.is_ref():
            serde.serialize_reference_attribute_into(proto, attribute)
            return
        if attribute.type == ir.AttributeType.TENSOR:
            self._tensor_writer.write(proto.t, attribute.value)
        elif attribute.type == ir.AttributeType.TENSORS:
            for tensor in attribute.value:
                self._tensor_writer.write(proto.tensors.add(), tensor)
        elif attribute.type == ir.AttributeType.GRAPH:
            self._write_graph(proto.g, attribute.value, names)
        elif attribute.type == ir.AttributeType.GRAPHS:
            for body in get_attribute_graphs(attribute):
                self._write_graph(proto.graphs.add(), body, names)
        else:
            serde.serialize_attribute_into(proto, attribute)
        proto.name, proto.type = attribute.name, attribute.type.value
        if attribute.doc_string:
            proto.doc_string = attribute.doc_string


def _write_value_infos(proto: Any, values: list[ir.Value], names: IrValueNames) -> None:
    for value in values:
        name = names.get_name(value)
        if name and (value.type is not None or value.metadata_props or value.doc_string):
            serde.serialize_value_into(proto.value_info.add(), value, name=name)


def _write_domain(proto: Any, item: ir.Node | ir.Function) -> None:
    if item.domain:
        proto.domain = item.domain
    if item.overload:
        proto.overload = item.overload


def _write_opsets(proto: Any, item: ir.Model | ir.Function) -> None:
    for domain, version in item.opset_imports.items():
        proto.opset_import.add(domain=domain, version=version)
