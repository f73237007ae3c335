"""Reading an ONNX model. Graph inputs, outputs and initializers also become nodes."""

import codecs
import io
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import onnx
from google.protobuf.message import DecodeError

from irdot.dialects.onnx import get_op_version, get_schema, split_version
from irdot.errors import LoadError
from irdot.formats.format_traits import infer_node_dialect
from irdot.formats.onnx.attributes import AttributeReader
from irdot.formats.onnx.bodies import FUNCTION_BODY_NAME, build_body
from irdot.formats.onnx.format_data import OnnxGraphData, OnnxModelData, OriginalModel
from irdot.formats.onnx.io_declarations import add_io_declarations
from irdot.formats.onnx.metadata import (
    parse_module_path,
    read_model_metadata,
    read_model_provenance,
    read_node_metadata,
)
from irdot.formats.onnx.proto_traversal import (
    FunctionKey,
    copy_without_fields,
    get_callee_key,
    get_function_key,
    get_subgraphs,
)
from irdot.formats.onnx.shapes import infer_types
from irdot.formats.onnx.types import convert_type_proto, decode_text, normalize_domain, read_opsets
from irdot.formats.onnx.weights import WeightResolver
from irdot.formats.overwrite_guard import is_text
from irdot.graph import (
    NO_ATTRS,
    UNKNOWN,
    Body,
    FrozenDict,
    Graph,
    Input,
    InvalidEdge,
    Node,
    PortMap,
    Tensor,
    TensorType,
    WeightFile,
)
from irdot.support.limits import check_nesting_depth, check_node_count

LAST_INITIALIZER_INPUT_VERSION = 3  # up to this IR version, initializers must also be inputs
_HEAD_BYTES = 64  # enough to distinguish text from binary protobuf
_UTF16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_OMITTED_INPUT = Input(None, optional=True)


def read_model(file: BinaryIO, path: Path | None) -> Graph:
    """Read the ONNX model in `file`. Large weights, embedded or external, are loaded lazily."""
    weights = WeightResolver(path)
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    if head.startswith(_UTF16_BOMS) or is_text(head):
        return _read_text(file.read(), weights)
    store = WeightFile.from_path(path) if path else file.read()
    try:
        model = weights.parse_model(io.BytesIO(store) if isinstance(store, bytes) else file, store)
    except DecodeError as error:
        raise LoadError("not valid ONNX, or truncated; copy or export it again") from error
    return build_graph(model, weights)


def _read_text(data: bytes, weights: WeightResolver) -> Graph:
    from irdot.formats.onnx.text_formats import parse_text

    graph = _convert_loaded_model(parse_text(data), weights)
    return graph.replace(format_data=graph.format_data._replace(is_text=True))


def convert_model(model: onnx.ModelProto, copy_weights: bool = True) -> Graph:
    """Return the graph of `model`. `copy_weights` has no effect: protobuf always copies."""
    return _convert_loaded_model(model, WeightResolver(None))


def _convert_loaded_model(model: onnx.ModelProto, weights: WeightResolver) -> Graph:
    try:
        return build_graph(
            weights.detach_weights(model) if model.HasField("graph") else model, weights
        )
    except DecodeError as error:
        raise LoadError("its bodies nest more deeply than protobuf allows") from error


def build_graph(
    model: onnx.ModelProto, weights: WeightResolver, typed: onnx.GraphProto | None = None
) -> Graph:
    """Build the Graph of `model`. `typed` is its graph after inference, if already computed."""
    if not model.HasField("graph"):
        raise LoadError("not an ONNX model: it has no graph")
    context = _ModelContext(model, weights)
    context.check_expanded_size(model.graph.node)
    typed = infer_types(model, weights).graph if typed is None else typed
    graph = _GraphReader(context, model.graph, typed, read_opsets(model)).graph
    graph = add_io_declarations(graph, model.graph)
    data_paths = [store.path for store in weights.files.values() if store]
    original = OriginalModel(model.SerializeToString(), graph.nodes, graph.opsets)
    return graph.replace(
        format_data=graph.format_data._replace(original=original),
        name=decode_text(model.graph.name),
        metadata=read_model_metadata(model),
        provenance=read_model_provenance(model, context.format_data.called),
        files=(weights.model_path, *data_paths) if weights.model_path else (),
    )


class _ModelContext:
    """Reader state shared by all graphs of one model."""

    def __init__(self, model: onnx.ModelProto, weights: WeightResolver) -> None:
        self.ir_version = model.ir_version
        self.attribute_reader = AttributeReader(weights)
        self.functions = {get_function_key(function): function for function in model.functions}
        header = copy_without_fields(model, "graph").SerializeToString()
        self.format_data = OnnxModelData(header, weights, set(), {})
        self._function_sizes: dict[FunctionKey, tuple[int, int]] = {}

    def get_callee(self, node: onnx.NodeProto) -> onnx.FunctionProto | None:
        return self.functions.get(get_callee_key(node)) if self.functions else None

    def check_expanded_size(self, nodes: Any, depth: int = 0) -> tuple[int, int]:
        """Return the node count and nesting depth with calls inlined; raise if over the limits.

        This must precede inference, which expands calls. A small file can expand to a huge graph,
        and a recursive function to an infinite one.
        """
        check_nesting_depth(depth)
        count, max_nesting = len(nodes), 0
        for node in nodes:
            body_sizes = [
                self.check_expanded_size(body.node, depth + 1) for _, body in get_subgraphs(node)
            ]
            if (function := self.get_callee(node)) is not None:
                key = get_function_key(function)
                if key not in self._function_sizes:
                    self._function_sizes[key] = self.check_expanded_size(function.node, depth + 1)
                body_sizes.append(self._function_sizes[key])
            for size, nesting in body_sizes:
                count, max_nesting = count + size, max(max_nesting, nesting + 1)
        check_node_count(count)
        check_nesting_depth(depth + max_nesting)
        return count, max_nesting


class _GraphReader:
    """Reads one graph or function. `typed` is the same graph after shape inference."""

    def __init__(
        self,
        model: _ModelContext,
        proto: Any,
        typed: Any,
        opsets: Mapping[str, int],
        outer: _GraphReader | None = None,
    ) -> None:
        self.model, self.opsets, self.outer = model, opsets, outer
        self.nodes: list[Node] = []
        self.invalid_edges: list[InvalidEdge] = []
        self.producers: dict[str, Input] = {}
        self.extra_producers: dict[str, list[tuple[int, int]]] = {}  # SSA violations, by value name
        self.captured: dict[str, int] = {}  # the input node key for each value of an outer graph
        self._parsed_types: dict[bytes, TensorType] = {}
        is_function = isinstance(proto, onnx.FunctionProto)
        if is_function:
            value_infos = list(typed.value_info)
            inputs, outputs = proto.input, proto.output
        else:
            value_infos = [*typed.value_info, *typed.output, *typed.input]
            inputs, outputs = [v.name for v in proto.input], [v.name for v in proto.output]
            self._add_initializers(proto)
        self.types = {value.name: value.type for value in value_infos}
        self.inputs = [self._add_input(name) for name in inputs]
        self._add_nodes(list(proto.node), typed)
        self.outputs = [self._add_output(name, index) for index, name in enumerate(outputs)]
        header = copy_without_fields(proto, "node", "initializer", "sparse_initializer")
        is_body = is_function or outer is not None
        self.graph = Graph(
            self.nodes,
            format="onnx",
            version=model.ir_version,
            dialect="onnx",
            opsets=opsets,
            invalid_edges=tuple(self.invalid_edges),
            format_data=OnnxGraphData(
                model.format_data, header.SerializeToString(), is_function, is_body
            ),
        )

    def _get_tensor(self, name: str) -> Tensor:
        type_proto = self.types.get(name)
        if type_proto is None:
            return Tensor(None, None, (decode_text(name),)) if name else UNKNOWN
        key = type_proto.SerializeToString()
        if key not in self._parsed_types:
            self._parsed_types[key] = convert_type_proto(type_proto).type
        return Tensor(*self._parsed_types[key], (decode_text(name),))

    def _add_source(self, name: str, op: str, tensor: Tensor, **fields: Any) -> int:
        """Add a node that has no inputs and produces the value `name`, and return its key."""
        key, display_name = len(self.nodes), decode_text(name)
        output = tensor._replace(names=(display_name,))
        self.nodes.append(Node(key, display_name, op, outputs=(output,), dialect="onnx", **fields))
        self.producers[name] = Input(key)
        return key

    def _add_initializers(self, graph: onnx.GraphProto) -> None:
        initializers: list[tuple[str, Any]] = [(dense.name, dense) for dense in graph.initializer]
        initializers += [(sparse.values.name, sparse) for sparse in graph.sparse_initializer]
        for name, proto in initializers:
            tensor, weights = self.model.format_data.weights.read_constant(proto)
            format_data = proto.SerializeToString()
            self._add_source(
                name, "Initializer", tensor, role="const", weights=weights, format_data=format_data
            )

    def _add_input(self, name: str) -> int:
        """Return the key of input `name`. One with an initializer is an overridable constant."""
        key = self.producers[name].source if name in self.producers else None
        if key is None:
            return self._add_source(
                name, "Input", self._get_tensor(name), role="input", format_data=b""
            )
        if (
            self.nodes[key].role == "const"
            and self.model.ir_version > LAST_INITIALIZER_INPUT_VERSION
        ):
            self.nodes[key] = self.nodes[key]._replace(attrs=FrozenDict(overridable=True))
        return key

    def _add_output(self, name: str, index: int) -> int:
        key = len(self.nodes)
        node = Node(
            key, decode_text(name), "Output", role="output", id=f"output{index}", dialect="onnx"
        )
        self.nodes.append(node)  # reserve the key; resolving the input may add a Captured node
        self.nodes[key] = node._replace(
            inputs=(self._resolve_input(name, key, 0),), format_data=b""
        )
        return key

    def _add_nodes(self, protos: list[onnx.NodeProto], typed: Any) -> None:
        """Create all nodes before connecting them, because `protos` may be unsorted."""
        first_key = len(self.nodes)
        self.nodes += [
            self._read_node(first_key + index, index, p) for index, p in enumerate(protos)
        ]
        parent_keys = {key for key, proto in enumerate(protos, first_key) if get_subgraphs(proto)}
        # Inference sorts the nodes, so those of `typed` are found by their output names.
        typed_nodes = {tuple(n.output): n for n in typed.node if n.attribute} if parent_keys else {}
        for key, proto in enumerate(protos, first_key):
            inputs = self._read_inputs(key, proto)
            bodies = []
            if key in parent_keys:
                bodies = self._read_bodies(
                    key, proto, typed_nodes.get(tuple(proto.output), proto), inputs
                )
            if (function := self.model.get_callee(proto)) is not None:
                bodies.append(self._read_function(function, proto))
            node = self.nodes[key]
            if bodies:
                node = node._replace(
                    bodies=tuple(bodies), format_data=_serialize_without_bodies(proto)
                )
            self.nodes[key] = node.replace_ports(tuple(inputs), node.outputs)

    def _read_node(self, key: int, index: int, proto: onnx.NodeProto) -> Node:
        op, domain = decode_text(proto.op_type), normalize_domain(proto.domain)
        names = _trim_omitted_ports(proto.output)
        for port, value in enumerate(names):
            if value in self.producers:
                self.extra_producers.setdefault(value, []).append((key, port))
            elif value:
                self.producers[value] = Input(key, port)
        outputs = tuple([self._get_tensor(name) for name in names])
        is_constant = op == "Constant" and not domain and len(outputs) == 1
        version = get_op_version(op, domain, self.opsets.get(domain, 1))
        parsed = self.model.attribute_reader.read(
            self._get_attributes(proto), op, version, is_constant
        )
        if parsed.output is not None:
            outputs = (Tensor(*parsed.output.type, outputs[0].names),)
        metadata = read_node_metadata(proto)
        return Node(
            key,
            decode_text(proto.name or next(filter(None, names), "")),
            op,
            outputs=outputs,
            attrs=parsed.attrs,
            role="const" if is_constant else "op",
            version=version,
            id=str(index),
            rt_info=metadata,
            weights=parsed.weights,
            dialect=infer_node_dialect("onnx", version, NO_ATTRS),
            module=parse_module_path(metadata),
            format_data=proto.SerializeToString(),
            declarations=parsed.declarations,
        )

    def _get_attributes(self, proto: onnx.NodeProto) -> Any:
        """Return the attributes of `proto`, including the defaults of a called function."""
        function = self.model.get_callee(proto)
        if function is None:
            return proto.attribute[:]
        explicit_names = {attribute.name for attribute in proto.attribute}
        defaults = [item for item in function.attribute_proto if item.name not in explicit_names]
        return [*defaults, *proto.attribute]

    def _read_inputs(self, key: int, proto: onnx.NodeProto) -> list[Input]:
        inputs = [
            self._resolve_input(name, key, port)
            for port, name in enumerate(_trim_omitted_ports(proto.input))
        ]
        for port in _get_required_ports(self.nodes[key].op, self.nodes[key].version):
            while len(inputs) <= port:
                inputs.append(_OMITTED_INPUT)
            if inputs[port].optional:
                inputs[port] = Input(None)
        return inputs

    def _read_bodies(
        self, key: int, proto: onnx.NodeProto, typed: onnx.NodeProto, inputs: list[Input]
    ) -> list[Body]:
        """Read the bodies of `proto`, and append the values that they capture to `inputs`."""
        bodies = []
        ports: dict[str, int] = {}
        typed_bodies = dict(get_subgraphs(typed))
        for name, graph in get_subgraphs(proto):
            inner = _GraphReader(
                self.model, graph, typed_bodies.get(name, graph), self.opsets, self
            )
            for value in inner.captured:
                if value not in ports:
                    inputs += [_OMITTED_INPUT] * (len(proto.input) - len(inputs))
                    ports[value] = len(inputs)
                    inputs.append(self._resolve_input(value, key, len(inputs)))
            body = build_body(name, inner.graph, inner.inputs, inner.outputs, proto)
            captures = [PortMap(ports[value], node) for value, node in inner.captured.items()]
            bodies.append(body._replace(inputs=(*body.inputs, *captures)))
        return bodies

    def _read_function(self, function: onnx.FunctionProto, call: onnx.NodeProto) -> Body:
        self.model.format_data.called.add(get_function_key(function))
        opsets = FrozenDict({**self.opsets, **read_opsets(function)})
        inner = _GraphReader(self.model, function, function, opsets)
        return build_body(FUNCTION_BODY_NAME, inner.graph, inner.inputs, inner.outputs, call)

    def _find_visible_tensor(self, name: str) -> Tensor | None:
        input_port = self.producers.get(name)
        if input_port is not None and input_port.source is not None:
            return self.nodes[input_port.source].outputs[input_port.port]
        return self.outer._find_visible_tensor(name) if self.outer else None

    def _resolve_input(self, name: str, key: int, port: int) -> Input:
        if not name:
            return _OMITTED_INPUT
        if name not in self.producers:
            tensor = self._find_visible_tensor(name)
            if tensor is None:
                problem = f"edge from value '{decode_text(name)}', which nothing produces"
                self.invalid_edges.append(InvalidEdge(None, None, key, port, problem))
                return Input(None)
            self.captured[name] = self._add_source(
                name, "Captured", tensor, role="input", format_data=b""
            )
        for producer in self.extra_producers.get(name, ()):
            self.invalid_edges.append(
                InvalidEdge(*producer, key, port, f"a second edge into input {port}")
            )
        return self.producers[name]


def _trim_omitted_ports(names: Any) -> list[str]:
    """Return `names` without trailing empty names, which denote omitted ports."""
    kept: list[str] = names[:]
    while kept and not kept[-1]:
        kept.pop()
    return kept


def _serialize_without_bodies(proto: onnx.NodeProto) -> bytes:
    copy = onnx.NodeProto()
    copy.CopyFrom(proto)
    for _, body in get_subgraphs(copy):
        body.Clear()
    return bytes(copy.SerializeToString())


@lru_cache(maxsize=1024)
def _get_required_ports(op: str, version: str | None) -> list[int]:
    op_schema = get_schema(op, *split_version(version))
    optional = onnx.defs.OpSchema.FormalParameterOption.Optional
    formals = op_schema.inputs[: op_schema.min_input] if op_schema else ()
    return [port for port, formal in enumerate(formals) if formal.option != optional]
