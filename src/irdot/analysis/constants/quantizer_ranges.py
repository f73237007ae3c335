"""The representable range of a quantizer. This module imports numpy."""

from typing import NamedTuple

from irdot.analysis.constants.constant_evaluation import evaluate_constant
from irdot.analysis.constants.constant_operands import get_int_attribute, get_named_constant
from irdot.errors import IrdotError
from irdot.graph import Graph, Node, get_integer_range
from irdot.graph.codec import Array

_DEFAULT_LEVELS = 256


class QuantizerRange(NamedTuple):
    """Each field is a scalar or has one value per channel."""

    low: Array
    high: Array
    step: Array


def compute_input_range(graph: Graph, node: Node) -> QuantizerRange | None:
    """Return the range that `node` quantizes, or None unless it is constant and readable."""
    if node.spec.decompression != "quantize" or not node.outputs:
        return None
    dtype = node.outputs[0].dtype
    return _compute_from_bounds(graph, node, "in") or _compute_from_scale(graph, node, dtype)


def compute_output_range(graph: Graph, node: Node) -> QuantizerRange | None:
    """Return the range that a dequantize or fake-quantize `node` produces, or None."""
    if node.spec.decompression == "dequantize" and node.inputs:
        return _compute_from_scale(graph, node, graph.get_input_tensor(node.inputs[0]).dtype)
    return _compute_from_bounds(graph, node, "out")


def _compute_from_bounds(graph: Graph, node: Node, side: str) -> QuantizerRange | None:
    low, high = (_read_operand(graph, node, f"{side}_{bound}") for bound in ("low", "high"))
    if low is None or high is None or (low.size > 1 and high.size > 1 and low.shape != high.shape):
        return None
    level_count = get_int_attribute(node, "levels") or _DEFAULT_LEVELS
    return QuantizerRange(low, high, (high - low) / max(level_count - 1, 1))


def _compute_from_scale(graph: Graph, node: Node, dtype: str | None) -> QuantizerRange | None:
    scale, zero_point = (_read_operand(graph, node, name) for name in ("scale", "zero_point"))
    integer_bounds = get_integer_range(dtype)
    if scale is None or scale.size != 1 or integer_bounds is None:
        return None
    low, high = (
        (bound - (0 if zero_point is None else zero_point)) * scale for bound in integer_bounds
    )
    return QuantizerRange(low, high, scale)


def _read_operand(graph: Graph, node: Node, name: str) -> Array:
    """Return the operand `name` as float64, or None unless it is a readable numeric constant."""
    source = get_named_constant(graph, node, name)
    try:
        values = None if source is None else evaluate_constant(graph, source)
    except IrdotError:
        return None
    if values is None or not values.size or values.dtype.kind not in "iuf":
        return None
    return values.astype("f8")
