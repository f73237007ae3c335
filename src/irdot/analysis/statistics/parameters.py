"""Classification of constants into model parameters, quantization parameters and buffers."""

from collections.abc import Iterator
from typing import NamedTuple

from irdot.analysis.constants.constant_operands import (
    get_int_attribute,
    get_unpacked_shape,
    iter_constant_operands,
)
from irdot.analysis.constants.weight_schemes import find_stored_constant
from irdot.analysis.statistics.weight_sizes import ConstantSize, iter_constant_sizes
from irdot.graph import DTYPES, Graph, Input, Node, Tensor, count_elements, get_bit_width

_LOW_BIT_DTYPES = {dtype for dtype in DTYPES if 0 < (get_bit_width(dtype) or 0) <= 8} - {"boolean"}
_RANGE_OPERANDS = ("in_low", "in_high", "out_low", "out_high")
_QUANTIZATION_OPERANDS = (
    "scale",
    "shift",
    "zero_point",
    "weight_scale",
    "weight_zero_point",
    *_RANGE_OPERANDS,
)


class UnpackedWeights(NamedTuple):
    """The dtype and element count of packed weights after their layer unpacks them."""

    dtype: str
    parameters: int


def iter_model_constants(model: Graph) -> Iterator[ConstantSize]:
    """Yield the constants of all graphs. Scales, zero points and buffers have 0 parameters."""
    for scope in model.scopes():
        graph = scope.graph
        non_parameters = find_quantization_params(graph) | _find_buffers(graph)
        packed = _find_packed_weights(graph)
        for constant in iter_constant_sizes([n for n in graph.nodes.values() if n.weights]):
            if constant.node.key in non_parameters:
                yield constant._replace(parameters=0)
            elif packing := packed.get(constant.node.key):
                yield constant._replace(dtype=packing.dtype, parameters=packing.parameters)
            else:
                yield constant


def _find_buffers(graph: Graph) -> set[int]:
    """Return the keys of the non-trainable constants, which PyTorch calls buffers.

    A layer's weights and bias are excluded: quantization turns them into buffers too.
    """
    keys = {
        node.key for node in graph.nodes.values() if node.weights and not node.spec.is_trainable
    }
    layers = [node for node in graph.nodes.values() if node.spec.weight_ports] if keys else []
    layer_operands = (
        operand for layer in layers for operand in iter_constant_operands(graph, layer)
    )
    return keys - {
        find_stored_constant(o).key
        for o in layer_operands
        if o.is_layer_weights or o.name == "bias"
    }


def get_unpacked_weights(layer: Node, stored: Tensor) -> UnpackedWeights | None:
    """Return the unpacked form of `stored`, or None unless `layer` unpacks weights from bytes.

    u8[16,2,16] with bits=4 holds 1,024 u4 elements. With K=40 and N=16, 640 of them are weights,
    and the rest pads the last group of each row.
    """
    if stored.dtype != "u8":
        return None
    bits = max(get_int_attribute(layer, "bits") or 0, 0)
    dtype = f"u{bits}" if bits else "u8"
    if count := count_elements(get_unpacked_shape(layer)):
        return UnpackedWeights(dtype, count)
    return UnpackedWeights(dtype, (count_elements(stored.shape) or 0) * 8 // bits) if bits else None


def _find_packed_weights(graph: Graph) -> dict[int | None, UnpackedWeights]:
    return {
        input_port.source: packing
        for node in graph.nodes.values()
        if "bits" in node.attrs or "K" in node.attrs
        for port, input_port in enumerate(node.inputs)
        if port in node.spec.weight_ports
        and (packing := get_unpacked_weights(node, graph.get_input_tensor(input_port)))
    }


def find_quantization_params(graph: Graph) -> set[int]:
    """Return the keys of the constant nodes used only as scales, zero points or ranges.

    In ``MatMul(x, Multiply(Convert(w), Convert(s)))`` with w of 8 bits, they are s and its Convert.
    """
    constant_keys, quantized = graph.constants, _find_quantized_constants(graph)
    param_uses: set[int | None] = set()
    other_uses: set[int | None] = set()
    for node in reversed(graph.order):  # consumers before their producers
        is_param = node.key in param_uses and node.key not in other_uses
        for port, input_port in enumerate(node.inputs):
            if input_port.source not in constant_keys:
                continue
            if is_param or _is_quantization_port(graph, node, port, quantized):
                param_uses.add(input_port.source)
            else:
                other_uses.add(input_port.source)
    return {key for key in param_uses - other_uses if key is not None}


def _find_quantized_constants(graph: Graph) -> set[int | None]:
    """Return the keys of constants of at most 8 bits, and of their consumers before scaling."""
    keys: set[int | None] = set()
    for node in graph.order:
        if node.role == "const" and node.outputs:
            if node.outputs[0].dtype in _LOW_BIT_DTYPES:
                keys.add(node.key)
        elif (
            node.inputs
            and node.inputs[0].source in keys
            and node.key in graph.constants
            and node.spec.decompression in ("convert", "rearrange", "shift")
        ):
            keys.add(node.key)
    return keys


def _is_quantization_port(graph: Graph, node: Node, port: int, quantized: set[int | None]) -> bool:
    spec = node.spec
    is_binary = spec.decompression in ("scale", "shift") and len(node.inputs) == 2
    if is_binary and node.inputs[1 - port].source in quantized:
        size, other_size = (
            count_elements(graph.get_input_tensor(node.inputs[p]).shape) for p in (port, 1 - port)
        )
        is_weights = port == 0 and (
            node.inputs[0].source in quantized or (size or 0) > (other_size or 0)
        )
        if not is_weights:
            return True
    if spec.decompression == "scale":  # a weight scale multiplied by a dynamic activation scale
        return any(_is_dynamic_scale(graph, input_port) for input_port in node.inputs)
    # The scale of a normalization is learned.
    return (
        bool(spec.operands)
        and spec.family != "normalization"
        and spec.get_operand_name(port) in _QUANTIZATION_OPERANDS
    )


def _is_dynamic_scale(graph: Graph, input_port: Input) -> bool:
    names = () if input_port.source is None else graph.nodes[input_port.source].spec.outputs
    return input_port.port < len(names) and names[input_port.port] == "scale"
