"""Constant operands of data-path ops: weights, biases, scales and attribute-like inputs."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from irdot.graph import (
    UNKNOWN,
    VALUE_KEY,
    Graph,
    Node,
    Tensor,
    count_elements,
    get_bit_width,
    parse_integers,
)
from irdot.graph.constants import MAX_SMALL_VALUES
from irdot.graph.traversal import get_producer_keys, traverse_post_order

# The role of an operand in its consumer. "constant" covers small operands and all other roles.
OperandRole = Literal["weights", "bias", "scale", "constant"]

_ROLE_BY_OPERAND_NAME: dict[str | None, OperandRole] = {
    **dict.fromkeys(("bias", "beta", "B"), "bias"),
    **dict.fromkeys(("scale", "gamma"), "scale"),
}
_EMBEDDED_NAME_ALIASES = {"biases": "bias"}
_ROLE_BY_AFFINE_KIND: dict[str | None, OperandRole] = {"add": "bias", "multiply": "scale"}


class QuantizationParams(NamedTuple):
    """The parameters that dequantize an operand inside its consumer or downstream of it."""

    scales: tuple[Node, ...] = ()
    zero_point: Node | None = None
    dequantize_ops: tuple[Node, ...] = ()  # the downstream ops that apply them

    @property
    def nodes(self) -> list[Node]:
        return [node for node in (*self.scales, self.zero_point) if node]


class ConstantOperand:
    """A constant, or the result of a constant subgraph, at one input port of `consumer`.

    If the values are embedded in the consumer, `embedded_key` is their key in its `weights`, and
    `port` is -1.
    """

    def __init__(
        self, graph: Graph, consumer: Node, port: int, producer: Node, embedded_key: str = ""
    ) -> None:
        self.graph, self.consumer, self.producer = graph, consumer, producer
        self.port, self.embedded_key = port, embedded_key
        self.source_port = 0 if embedded_key else consumer.inputs[port].port
        has_tensor = self.source_port < len(producer.outputs)
        self.tensor = producer.outputs[self.source_port] if has_tensor else UNKNOWN
        self.is_layer_weights = self._is_layer_weights()

    @property
    def name(self) -> str | None:
        if self.embedded_key:
            return _EMBEDDED_NAME_ALIASES.get(self.embedded_key, self.embedded_key)
        return self.consumer.spec.get_operand_name(self.port)

    def _is_layer_weights(self) -> bool:
        """Return False for a vector at a weight port: it is a table of sizes or positions."""
        if self.embedded_key:
            return self.embedded_key == "weights" and bool(self.consumer.spec.weight_ports)
        return self.port in self.consumer.spec.weight_ports and len(self.tensor.shape or (0, 0)) > 1

    @cached_property
    def size(self) -> int | None:
        """The element count after unpacking."""
        if self.is_layer_weights and (shape := get_unpacked_shape(self.consumer)):
            return count_elements(shape)
        return count_elements(self.tensor.shape)

    @property
    def is_small(self) -> bool:
        """Whether a report can show all its values."""
        size = self.size
        return size is not None and size <= MAX_SMALL_VALUES and not self.is_layer_weights

    @cached_property
    def role(self) -> OperandRole:
        if self.is_layer_weights:
            return "weights"
        if self.size == 1 or self.is_quantization_param:
            return "constant"
        if self.name in _ROLE_BY_OPERAND_NAME:
            return _ROLE_BY_OPERAND_NAME[self.name]
        if self.is_small or sum(dim != 1 for dim in self.tensor.shape or ()) != 1:
            return "constant"
        return _ROLE_BY_AFFINE_KIND.get(self.consumer.spec.affine, "constant")

    @property
    def is_quantization_param(self) -> bool:
        """Whether the operand is a scale, a zero point or a range of a quantized tensor."""
        spec = self.consumer.spec
        is_param = (self.name or "").endswith(("scale", "zero_point"))
        return spec.is_quantizer or (
            is_param and any(name.endswith("zero_point") for name in spec.operands)
        )

    @property
    def outputs_first(self) -> bool | None:
        """Whether dim 0 indexes the consumer's output channels; None except for weights."""
        if not self.is_layer_weights:
            return None
        if self.embedded_key:
            return True
        spec = self.consumer.spec
        is_left_operand = spec.mac_formula == "matmul" and self.port == 0
        is_transposed = bool(get_int_attribute(self.consumer, self.transpose_attribute))
        return (spec.output_channels_first or is_left_operand) != is_transposed

    @property
    def transpose_attribute(self) -> str:
        names = self.consumer.dialect_spec.attributes.transpose_attrs
        return names[min(self.port, 1)] if names and self.port >= 0 else ""

    @cached_property
    def quantization(self) -> QuantizationParams:
        spec = self.consumer.spec
        if self.embedded_key or not (spec.weight_ports or spec.operands):
            return QuantizationParams()
        return (
            _find_params_in_consumer(self) or _find_params_downstream(self) or QuantizationParams()
        )

    @cached_property
    def chain(self) -> list[int]:
        """The keys of the constant nodes that the values depend on, in topological order."""
        if self.embedded_key:
            return []
        root_keys = [node.key for node in (self.producer, *self.quantization.nodes)]
        if len(root_keys) == 1 and not self.producer.inputs:
            return root_keys
        return traverse_post_order(
            root_keys, lambda key: get_producer_keys(self.graph.nodes[key]), set()
        )


def iter_constant_operands(graph: Graph, consumer: Node) -> Iterator[ConstantOperand]:
    """Yield the constant inputs of `consumer` in port order, then its embedded weights."""
    for port, input_port in enumerate(consumer.inputs):
        if input_port.source is not None and input_port.source in graph.constants:
            yield ConstantOperand(graph, consumer, port, graph.nodes[input_port.source])
    if consumer.role == "const":
        return
    for name, blob in consumer.weights.items():  # legacy IR stores these without a shape
        tensor = Tensor((blob.size * 8 // (get_bit_width(blob.dtype) or 8),), blob.dtype)
        producer = Node(-1, name, "", outputs=(tensor,), role="const", weights={VALUE_KEY: blob})
        yield ConstantOperand(graph, consumer, -1, producer, name)


def get_constant_input(graph: Graph, node: Node, port: int) -> Node | None:
    source = node.inputs[port].source if port < len(node.inputs) else None
    return graph.nodes[source] if source is not None and source in graph.constants else None


def get_named_constant(graph: Graph, node: Node, name: str, occurrence: int = 0) -> Node | None:
    ports = [port for port, operand_name in enumerate(node.spec.operands) if operand_name == name]
    return get_constant_input(graph, node, ports[occurrence]) if occurrence < len(ports) else None


def get_int_attribute(node: Node, name: str) -> int | None:
    return (parse_integers(node.attrs.get(name)) or [None])[0]


def get_unpacked_shape(layer: Node) -> tuple[int, int] | None:
    """Return (output features, input features) if `layer` unpacks its weights from bytes."""
    outputs, inputs = get_int_attribute(layer, "N"), get_int_attribute(layer, "K")
    return (outputs, inputs) if outputs and inputs else None


def get_sole_consumer(graph: Graph, node: Node) -> Node | None:
    """Return the only consumer of `node`, or None. Consumers of only its shape are ignored."""
    targets = {edge.target for edge in graph.consumers[node.key]}
    consumers = [graph.nodes[key] for key in targets if not graph.nodes[key].spec.reads_shape_only]
    return consumers[0] if len(consumers) == 1 else None


def _find_params_in_consumer(operand: ConstantOperand) -> QuantizationParams | None:
    graph, consumer, port = operand.graph, operand.consumer, operand.port
    names = consumer.spec.operands
    if operand.is_layer_weights and "weight_scale" in names:
        occurrence = consumer.spec.weight_ports.index(port)
        scale = get_named_constant(graph, consumer, "weight_scale", occurrence)
        zero_point = get_named_constant(graph, consumer, "weight_zero_point", occurrence)
        return QuantizationParams((scale,) if scale else (), zero_point)
    if operand.name == "bias" and operand.tensor.dtype == "i32":  # scaled like the accumulator
        scales = (get_named_constant(graph, consumer, name) for name in ("scale", "weight_scale"))
        return QuantizationParams(tuple(filter(None, scales)))
    if names[port : port + 3] == ("_", "scale", "zero_point") and not consumer.spec.is_quantizer:
        scale = get_constant_input(graph, consumer, port + 1)
        zero_point = get_constant_input(graph, consumer, port + 2)
        return QuantizationParams((scale,) if scale else (), zero_point)
    return None


def _find_params_downstream(operand: ConstantOperand) -> QuantizationParams | None:
    """Return the parameters of an integer layer whose result is dequantized by later ops.

    DequantizeLinear(Gather(table, ids), scale, zero_point)
    Mul(Cast(MatMulInteger(x, weights, x_zero_point, zero_point)), Mul(x_scale, scale))
    """
    graph, layer = operand.graph, operand.consumer
    if not operand.is_layer_weights:
        return None
    zero_point = get_named_constant(graph, layer, "weight_zero_point")
    successor = get_sole_consumer(graph, layer)
    if successor and successor.spec.decompression == "dequantize" and not layer.spec.mac_formula:
        scale = get_named_constant(graph, successor, "scale")
        zero_point = get_named_constant(graph, successor, "zero_point")
        return QuantizationParams((scale,) if scale else (), zero_point, (successor,))
    if "weight_zero_point" not in layer.spec.operands:
        return None
    scaling = successor and get_sole_consumer(graph, successor)
    is_cast = successor and successor.spec.decompression == "convert"
    if not (successor and is_cast and scaling and scaling.spec.decompression == "scale"):
        return QuantizationParams((), zero_point)
    quantizer = layer.inputs[0].source
    input_scale_keys = [] if quantizer is None else get_producer_keys(graph.nodes[quantizer])
    for product in (graph.nodes[key] for key in get_producer_keys(scaling) if key != successor.key):
        factor_keys = (
            get_producer_keys(product) if product.spec.decompression == "scale" else [product.key]
        )
        scales = [
            graph.nodes[key]
            for key in factor_keys
            if key in graph.constants and key not in input_scale_keys
        ]
        if scales:
            return QuantizationParams(tuple(scales), zero_point, (successor, scaling))
    return QuantizationParams((), zero_point)
