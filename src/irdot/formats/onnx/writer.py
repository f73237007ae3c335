"""Writing a Graph as an ONNX model."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx

from irdot.dialects.onnx import get_schema, split_version
from irdot.errors import IrdotWarning
from irdot.formats.format_traits import build_unknown_op_error
from irdot.formats.onnx.bodies import FUNCTION_BODY_NAME
from irdot.formats.onnx.external_data import SkeletonWeightWriter, WeightWriter
from irdot.formats.onnx.format_data import OnnxGraphData
from irdot.formats.onnx.metadata import set_model_metadata
from irdot.formats.onnx.naming import Namespace, ValueNames
from irdot.formats.onnx.nodes import build_initializer, build_node_proto, pad_names
from irdot.formats.onnx.proto_traversal import (
    FunctionKey,
    get_callee_key,
    get_function_key,
    get_subgraphs,
    iter_graphs,
)
from irdot.formats.onnx.reader import LAST_INITIALIZER_INPUT_VERSION
from irdot.formats.onnx.types import (
    convert_type_proto,
    decode_text,
    is_tensor_refinement,
    make_value_info,
    normalize_domain,
)
from irdot.formats.onnx.value_info_update import EditedValues, update_declared_types
from irdot.formats.serialized_model import SerializedModel
from irdot.graph import IO_TENSOR_KEY, Graph, Input, Node
from irdot.graph.traversal import find_reachable

_MIN_OVERLOAD_IR_VERSION = 10  # the version that added function overloads


def serialize_graph(graph: Graph, path: Path, link_weights: bool) -> SerializedModel:
    if link_weights and len(graph.files) > 1:
        message = "ONNX rejects linked external data, so the required bytes are copied"
        warnings.warn(message, IrdotWarning, stacklevel=5)
    writer = _ModelWriter(graph.format_data)
    return writer.weight_writer.build_contents(writer.write(graph), path)


def build_skeleton(graph: Graph) -> onnx.ModelProto:
    """Return the proto that would be written for `graph`, with placeholders for large tensors."""
    writer = _ModelWriter(graph.format_data)
    writer.weight_writer = SkeletonWeightWriter(graph.format_data.model.weights)
    return writer.write(graph)


class _ModelWriter:
    """Writes a model, and holds the state shared by all of its graphs."""

    def __init__(self, format_data: OnnxGraphData) -> None:
        self.format_data = format_data.model
        self.model: onnx.ModelProto = onnx.ModelProto.FromString(format_data.model.header)
        self.weight_writer = WeightWriter(format_data.model.weights)
        self.edits = EditedValues({}, set(), set())
        self.new_opsets: dict[str, int] = {}  # required by new nodes
        self._originals = {
            get_function_key(function): function for function in self.model.functions
        }
        self._variants: dict[FunctionKey, list[onnx.FunctionProto]] = {}

    @property
    def is_edited(self) -> bool:
        return bool(self.edits.new or self.edits.altered)

    def write(self, graph: Graph) -> onnx.ModelProto:
        model = self.model
        _GraphWriter(self, graph, Namespace(graph), {}, is_top=True).write_into(model.graph)
        model.graph.name = graph.name or "graph"
        functions = self._collect_functions()
        del model.functions[:]
        model.functions.extend(functions)
        for entry in model.opset_import:
            entry.version = graph.opsets.get(normalize_domain(entry.domain), entry.version)
        _add_opset_imports(model, {**self.new_opsets, **graph.opsets})
        set_model_metadata(model, graph.metadata)
        if self.is_edited:
            update_declared_types(model, self.format_data.weights, self.edits)
        return model

    def write_function(self, body: Graph, call: onnx.NodeProto) -> None:
        """Write `body` as the function of `call`. Each distinct edited variant gets a new name."""
        function = onnx.FunctionProto()
        # The value names of a function are independent of those of its caller.
        outer_edits, self.edits = self.edits, EditedValues({}, set(), set())
        _GraphWriter(self, body, Namespace(body), {}, is_top=False).write_into(function)
        if self.is_edited:
            function.ClearField("value_info")
            outer_edits.altered.update(call.output)
        self.edits = outer_edits
        _add_opset_imports(function, self.new_opsets)
        variants = self._variants.setdefault(get_function_key(function), [])
        if function not in variants:
            variants.append(function)
        call.op_type, call.overload = self._get_variant_name(function, variants.index(function))
        if not call.overload:
            call.ClearField("overload")
        # The reader added these defaults to the attributes of the call.
        defaults = [
            attribute for attribute in call.attribute if attribute in function.attribute_proto
        ]
        for attribute in defaults:
            call.attribute.remove(attribute)

    def _get_variant_name(self, function: onnx.FunctionProto, index: int) -> tuple[str, str]:
        name, overload = decode_text(function.name), decode_text(function.overload)
        if not index:
            return name, overload
        if self.model.ir_version >= _MIN_OVERLOAD_IR_VERSION:
            return name, f"{overload}edit{index}"
        return f"{name}_edit{index}", overload

    def _collect_functions(self) -> list[onnx.FunctionProto]:
        """Return the called functions, and the originally uncalled ones with their callees."""

        def get_callees(key: FunctionKey) -> set[FunctionKey]:
            graphs = iter_graphs(self._originals[key])
            return self._originals.keys() & {
                get_callee_key(n) for graph in graphs for n in graph.node
            }

        needed = find_reachable(self._originals.keys() - self.format_data.called, get_callees)
        functions = []
        for key, original in self._originals.items():
            for index, function in enumerate(self._variants.get(key, ())):
                if index:
                    function.name, function.overload = self._get_variant_name(function, index)
                functions.append(function)
            if key in needed and key not in self._variants:
                functions.append(onnx.FunctionProto.FromString(original.SerializeToString()))
        return functions


def _add_opset_imports(message: Any, opsets: Mapping[str, int]) -> None:
    imported = {normalize_domain(entry.domain) for entry in message.opset_import}
    for domain in opsets:
        if domain not in imported:
            message.opset_import.add(domain=domain, version=opsets[domain])


class _GraphWriter:
    """Writes one graph or function. `captured` maps node keys to value names in outer scopes."""

    def __init__(
        self,
        model_writer: _ModelWriter,
        graph: Graph,
        namespace: Namespace,
        captured: Mapping[int, str],
        is_top: bool,
    ) -> None:
        self.model_writer, self.graph, self.namespace = model_writer, graph, namespace
        self.captured, self.is_top = captured, is_top
        self.names = ValueNames(graph, namespace, captured)
        self.format_data: OnnxGraphData = graph.format_data
        self.is_function = self.format_data.is_function and not is_top
        proto_class = onnx.FunctionProto if self.format_data.is_function else onnx.GraphProto
        self.header: Any = proto_class.FromString(self.format_data.header)
        self._undeclared: list[onnx.ValueInfoProto] = []

    def write_into(self, proto: Any) -> None:
        if isinstance(proto, type(self.header)):
            proto.CopyFrom(self.header)
        for field in ("input", "output", "value_info"):
            proto.ClearField(field)
        for node in self.graph.order:
            if self._is_initializer(node):
                self._add_initializer(proto, node)
            elif node.role not in ("input", "output"):
                proto.node.append(self._build_node(node))
        for output, value in self.names.identity_sources.items():
            proto.node.add(op_type="Identity", input=[value], output=[output])
        if self.is_function:
            proto.input.extend(self._get_value_name(node) for node in self.graph.inputs)
            proto.output.extend(self.names.outputs)
        else:
            proto.input.extend(self._build_inputs())
            proto.output.extend(self._build_outputs())
        proto.value_info.extend(self._build_value_infos())

    def _get_value_name(self, node: Node, port: int = 0) -> str:
        return self.names.get_name(Input(node.key, port))

    def _is_initializer(self, node: Node) -> bool:
        """Return whether `node` is written as an initializer, and not as a Constant node.

        Functions have no initializers. Up to IR version 3, a new one in a body would be an input.
        """
        if node.role != "const" or node.op != node.dialect_spec.constant_op or self.is_function:
            return False
        if node.format_data is None and node.name != self._get_value_name(node):
            return False  # it replaced a node; only a Constant has a node and a value name
        needs_input = self.model_writer.model.ir_version <= LAST_INITIALIZER_INPUT_VERSION
        return self.is_top or not needs_input or node.format_data is not None

    def _add_initializer(self, proto: onnx.GraphProto, node: Node) -> None:
        model_writer, name = self.model_writer, self._get_value_name(node)
        tensor = build_initializer(
            node, name, model_writer.format_data.weights, model_writer.weight_writer.attach_data
        )
        if tensor.SerializeToString() != node.format_data:
            model_writer.edits.new.add(name)
        if isinstance(tensor, onnx.SparseTensorProto):
            proto.sparse_initializer.append(tensor)
        else:
            proto.initializer.append(tensor)

    def _build_node(self, node: Node) -> onnx.NodeProto:
        model_writer = self.model_writer
        op = "Constant" if node.role == "const" else node.op
        version = node.version or node.dialect_spec.select_version(op, self.graph.opsets)
        if version is None:
            raise build_unknown_op_error(node, "the opsets of this ONNX model", '"my.domain:1"')
        outputs = [self._get_value_name(node, port) for port in range(len(node.outputs))]
        proto = build_node_proto(
            node,
            version,
            outputs,
            model_writer.format_data.weights,
            model_writer.weight_writer.attach_data,
        )
        captured_ports = self._add_bodies(node, proto)
        inputs = [
            self.names.get_name(input_port)
            for input_port in node.inputs[: min(captured_ports, default=None)]
        ]
        inputs = pad_names(inputs, len(proto.input))
        if inputs != list(proto.input) or (
            not node.bodies and proto.SerializeToString() != node.format_data
        ):
            model_writer.edits.altered.update(filter(None, outputs))
        proto.input[:] = inputs
        if node.format_data is None:
            model_writer.edits.new.update(outputs)
            domain, opset_version = split_version(version)
            model_writer.new_opsets.setdefault(domain, self.graph.opsets.get(domain, opset_version))
            # Without a body or a schema, inference cannot recover the output types.
            if not node.bodies and get_schema(op, domain, opset_version) is None:
                self._undeclared += map(make_value_info, outputs, node.outputs)
        return proto

    def _add_bodies(self, node: Node, proto: onnx.NodeProto) -> list[int]:
        """Write the bodies of `node`, and return its ports that only pass captured values."""
        ports = []
        body_protos = dict(get_subgraphs(proto)) if node.bodies else {}
        for body in node.bodies:
            if body.name not in body_protos and body.name == FUNCTION_BODY_NAME:
                self.model_writer.write_function(body.graph, proto)
                continue
            captured = {}
            for entry in body.inputs:
                if (
                    entry.node is not None
                    and entry.outer is not None
                    and body.graph.nodes[entry.node].spec.is_alias
                ):
                    captured[entry.node] = self.names.get_name(node.inputs[entry.outer])
                    ports.append(entry.outer)
            writer = _GraphWriter(
                self.model_writer, body.graph, self.namespace, captured, is_top=False
            )
            writer.write_into(body_protos[body.name])
        return ports

    def _get_declarations(self, field: str) -> dict[str, onnx.ValueInfoProto]:
        values = () if self.format_data.is_function else getattr(self.header, field)
        return {decode_text(value.name): value for value in values}

    def _build_inputs(self) -> list[onnx.ValueInfoProto]:
        """Return the inputs and listed initializers, in the original order if still valid."""
        declared = self._get_declarations("input")
        lists_initializers = (
            self.is_top and self.model_writer.model.ir_version <= LAST_INITIALIZER_INPUT_VERSION
        )
        graph_inputs = [node for node in self.graph.inputs if node.key not in self.captured]
        initializers = [
            node
            for node in filter(self._is_initializer, self.graph.nodes.values())
            if lists_initializers
            or "overridable" in node.attrs
            or self._get_value_name(node) in declared
        ]
        values = {}
        for node in (*graph_inputs, *initializers):
            name, tensor = self._get_value_name(node), node.outputs[0]
            old = convert_type_proto(declared[name].type) if name in declared else None
            if self.is_top and node.role == "input":
                is_reusable = old is not None and old.type == tensor.type
            else:
                is_reusable = old is not None and is_tensor_refinement(tensor, old)
            values[name] = declared[name] if is_reusable else make_value_info(name, tensor)
            # A refinement of the old type leaves the declared types downstream valid.
            if old is not None and not is_tensor_refinement(tensor, old):
                self.model_writer.edits.new.add(name)
        order = [name for name in declared if name in values]
        names = [self._get_value_name(node) for node in graph_inputs]
        if [name for name in order if name in names] != names:
            order = []
        return [values[name] for name in dict.fromkeys([*order, *values])]

    def _build_outputs(self) -> list[onnx.ValueInfoProto]:
        declared = self._get_declarations("output")
        values = []
        for node, name in zip(self.graph.outputs, self.names.outputs):
            tensor = self.graph.get_input_tensor(node.inputs[0] if node.inputs else Input(None))
            generated = make_value_info(name, tensor)
            old = convert_type_proto(declared[name].type) if name in declared else None
            is_reusable = old is not None and is_tensor_refinement(tensor, old)
            if old is not None and self.is_top and IO_TENSOR_KEY not in node.declarations:
                is_reusable = is_reusable and old.type == tensor.type
            if self.is_top and self.format_data.is_body and generated.HasField("type"):
                is_reusable = False  # a body may omit output types, but a model must declare them
            values.append(declared[name] if is_reusable else generated)
        return values

    def _build_value_infos(self) -> list[onnx.ValueInfoProto]:
        """Return the original value_infos that still hold, and those of new custom ops."""
        tensors = {
            self._get_value_name(node, port): tensor
            for node in self.graph.nodes.values()
            for port, tensor in enumerate(node.outputs)
        }
        self.model_writer.edits.types.update(tensors)
        kept = {
            value.name: value
            for value in self.header.value_info
            if value.name in tensors
            and is_tensor_refinement(tensors[value.name], convert_type_proto(value.type))
        }
        declared_names = {*kept, *self.names.outputs}
        new = [v for v in self._undeclared if v.name not in declared_names and v.HasField("type")]
        return [*kept.values(), *new]
