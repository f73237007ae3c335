"""The weights of each layer, and their quantization schemes."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from irdot.analysis.constants.constant_operands import (
    ConstantOperand,
    get_constant_input,
    get_int_attribute,
    get_named_constant,
    iter_constant_operands,
)
from irdot.graph import VALUE_KEY, Graph, Node, count_elements


class QuantizationScheme(NamedTuple):
    """How weights are stored, such as u4, asymmetric, in groups of 64."""

    dtype: str | None
    scaled: Literal["per tensor", "per channel", "in groups"] | None = None
    group_size: int | None = None
    symmetric: bool | None = None  # None unless they are quantized


class LayerWeights(NamedTuple):
    layer: Node
    stored: Node  # the constant that holds the weights; in legacy IR, the layer itself
    producer: Node  # the last node of the constant subgraph
    scheme: QuantizationScheme


class _Decompression(NamedTuple):
    """The stored constant and the parameters of a decompression subgraph."""

    stored: Node
    scale: Node | None
    zero_point: Node | None
    block_size: int | None


def iter_layer_weights(graph: Graph) -> Iterator[LayerWeights]:
    """Yield the weights of each layer of `graph`, in topological order.

    In ``MatMul(x, Convert(Reshape(Multiply(Subtract(Convert(w), zero), scale))))``, the layer is
    the MatMul and not a Convert. If w is u4[576,9,64] and scale is f16[576,9,1], the scheme is u4,
    asymmetric, in groups of 64.
    """
    for layer in graph.order:
        if not layer.spec.weight_ports or layer.key in graph.constants:
            continue
        if "weights" in layer.weights:
            yield LayerWeights(
                layer, layer, layer, QuantizationScheme(layer.weights["weights"].dtype)
            )
        for operand in iter_constant_operands(graph, layer):
            if operand.is_layer_weights and not operand.embedded_key:
                decompression = _trace_decompression(operand)
                scheme = _infer_scheme(operand, decompression)
                yield LayerWeights(layer, decompression.stored, operand.producer, scheme)


def get_scheme(operand: ConstantOperand) -> QuantizationScheme:
    return _infer_scheme(operand, _trace_decompression(operand))


def find_stored_constant(operand: ConstantOperand) -> Node:
    """Return the node that stores the values of `operand`, before any conversion or scaling."""
    return _trace_decompression(operand).stored


def _count_elements(node: Node | None) -> int:
    return (count_elements(node.outputs[0].shape) or 0) if node and node.outputs else 0


def _trace_decompression(operand: ConstantOperand) -> _Decompression:
    """Trace `operand` upstream to its constant, recording the scale and the zero point."""
    graph, params = operand.graph, operand.quantization
    scale, zero_point = max(params.scales, key=_count_elements, default=None), params.zero_point
    block_size = (
        get_int_attribute(operand.consumer, "block_size") if operand.is_layer_weights else None
    )
    node = operand.producer
    while node.spec.decompression and (source := get_constant_input(graph, node, 0)):
        other = get_constant_input(graph, node, 1)
        if node.spec.decompression == "scale" and other:
            if _count_elements(other) > _count_elements(source):  # multiplication is commutative
                source, other = other, source
            scale = other
        elif node.spec.decompression == "shift":
            zero_point = other
        elif node.spec.decompression == "dequantize":
            scale, zero_point = other, get_named_constant(graph, node, "zero_point")
            block_size = get_int_attribute(node, "block_size")
        node = source
    return _Decompression(node, scale, zero_point, block_size or None)


def _infer_scheme(operand: ConstantOperand, decompression: _Decompression) -> QuantizationScheme:
    graph, layer, producer = operand.graph, operand.consumer, operand.producer
    stored, scale, zero_point, block_size = decompression
    blob = stored.weights.get(VALUE_KEY)
    dtype = blob.dtype if blob else None
    if dtype is None and stored.outputs:
        dtype = stored.outputs[0].dtype
    bits = get_int_attribute(layer, "bits")
    if bits and dtype in ("u8", None) and operand.is_layer_weights:
        dtype = f"u{bits}"  # the layer unpacks the bytes itself
    params = scale or zero_point
    if params is None:
        return QuantizationScheme(dtype)
    symmetric = zero_point is None or _is_zero(graph, zero_point)
    if block_size:
        return QuantizationScheme(dtype, "in groups", block_size, symmetric)
    if _count_elements(params) <= 1:
        return QuantizationScheme(dtype, "per tensor", None, symmetric)
    # Groups have a separate dim, which a Reshape merges with the next after scaling.
    varying_dims = [dim for dim in params.outputs[0].shape or () if dim != 1]
    stored_rank, used_rank = (len(node.outputs[0].shape or ()) for node in (stored, producer))
    if len(varying_dims) > 1 and stored_rank > used_rank:
        group_size = _count_elements(stored) // _count_elements(params)
        return QuantizationScheme(dtype, "in groups", group_size, symmetric)
    return QuantizationScheme(dtype, "per channel", None, symmetric)


def _is_zero(graph: Graph, node: Node) -> bool:
    """Return whether `node` is all zeros. ONNX stores a zero point for symmetric weights too."""
    while node.spec.decompression in ("convert", "rearrange") and (
        source := get_constant_input(graph, node, 0)
    ):
        node = source
    blob = node.get_blob()
    return blob is not None and blob.is_readable and not any(map(any, blob.iter_chunks()))
