"""numpy kernels for constant folding, by canonical op name. Importing this imports numpy.

The caller casts each result to the dtype of the node's output.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

Array = Any


class KernelCall(NamedTuple):
    """The inputs and attributes of one node."""

    inputs: list[Array]  # None for an omitted optional input
    # Returns the operand or else the attribute of a name, or None. Opsets differ in which it is.
    get_argument: Callable[[str], Any]
    integer_range: tuple[int, int] | None  # of the output dtype; None unless it is an integer type

    def get_int(self, name: str, default: int = 0) -> int:
        value = self.get_argument(name)
        return default if value is None else int(np.reshape(value, -1)[0])

    def get_ints(self, *names: str) -> list[int] | None:
        """Return the first argument among `names` that is present, or None."""
        for value in map(self.get_argument, names):
            if value is not None:
                return [int(item) for item in np.reshape(value, -1)]
        return None


def _make_kernel(function: Callable[..., Array]) -> Callable[[KernelCall], Array]:
    return lambda call: function(*_get_broadcastable_inputs(call))


def _get_broadcastable_inputs(call: KernelCall) -> list[Array]:
    """Return the inputs, or raise ValueError unless the op broadcasts as numpy does."""
    is_paddle_style = str(call.get_argument("auto_broadcast")).lower() == "pdpd"
    if is_paddle_style or call.get_argument("axis") is not None:
        raise ValueError("only numpy-style broadcasting is supported")
    return call.inputs


def _make_variadic_kernel(
    function: Callable[[Array, Array], Array],
) -> Callable[[KernelCall], Array]:
    return lambda call: reduce(function, _get_broadcastable_inputs(call))


def _get_first_input(call: KernelCall) -> Array:
    return call.inputs[0]


def _eval_string_constant(call: KernelCall) -> Array:
    """Evaluate a string constant, the only kind that stores its value in an attribute."""
    scalar = call.get_argument("value_string")
    return np.array(call.get_argument("value_strings") if scalar is None else scalar, object)


def _eval_divide(call: KernelCall) -> Array:
    a, b = _get_broadcastable_inputs(call)
    if a.dtype.kind == "f":
        return a / b
    rounds_down = call.get_int("m_pythondiv")
    return a // b if rounds_down else (a - np.fmod(a, b)) // b


def _eval_reshape(call: KernelCall) -> Array:
    data, shape = call.inputs[0], call.get_ints("shape") or []
    if call.get_int("special_zero", 1) and not call.get_int("allowzero"):
        shape = [size or data.shape[axis] for axis, size in enumerate(shape)]
    return data.reshape(shape)


def _eval_clamp(call: KernelCall) -> Array:
    return np.clip(call.inputs[0], call.get_argument("min"), call.get_argument("max"))


def _eval_round(call: KernelCall) -> Array:
    data = call.inputs[0]
    if str(call.get_argument("mode")).lower() != "half_away_from_zero":
        return np.rint(data)
    return np.where(np.abs(data - np.trunc(data)) == 0.5, data + np.sign(data) / 2, np.rint(data))


def _eval_flatten(call: KernelCall) -> Array:
    data = call.inputs[0]
    return data.reshape(math.prod(data.shape[: call.get_int("axis", 1)]), -1)


def _eval_squeeze(call: KernelCall) -> Array:
    axes = call.get_ints("axes")
    return call.inputs[0].squeeze(tuple(axes) if axes else None)


def _eval_unsqueeze(call: KernelCall) -> Array:
    return np.expand_dims(call.inputs[0], tuple(call.get_ints("axes") or ()))


def _eval_transpose(call: KernelCall) -> Array:
    return call.inputs[0].transpose(call.get_ints("perm") or None)


def _eval_concat(call: KernelCall) -> Array:
    return np.concatenate(call.inputs, call.get_int("axis"))


def _eval_gather(call: KernelCall) -> Array:
    if call.get_int("batch_dims"):
        raise ValueError("batch_dims is not supported")
    return np.take(call.inputs[0], call.inputs[1], call.get_int("axis"))


def _eval_gather_elements(call: KernelCall) -> Array:
    return np.take_along_axis(call.inputs[0], call.inputs[1], call.get_int("axis"))


def _eval_slice(call: KernelCall) -> Array:
    data = call.inputs[0]
    starts, stops = call.get_ints("start", "starts") or [], call.get_ints("stop", "ends") or []
    axes = call.get_ints("axes") or range(len(starts))
    steps = call.get_ints("step") or [1] * len(starts)
    index = [slice(None)] * data.ndim
    for axis, start, stop, step in zip(axes, starts, stops, steps):
        index[axis] = slice(max(start, -data.shape[axis]), stop, step)  # not before index 0
    return data[tuple(index)]


def _eval_broadcast(call: KernelCall) -> Array:
    data, shape = call.inputs[0], call.get_ints("shape") or []
    if str(call.get_argument("mode")).lower() == "explicit":
        new_axes = set(range(len(shape))) - set(call.inputs[2].tolist())
        data = np.expand_dims(data, tuple(new_axes))
    sizes = tuple([1 if size == -1 else size for size in shape])  # PyTorch's -1 keeps a dim
    return np.broadcast_to(data, np.broadcast_shapes(data.shape, sizes))


def _eval_constant_of_shape(call: KernelCall) -> Array:
    value = call.get_argument("value")
    return np.full(call.get_ints("shape") or [], 0 if value is None else np.reshape(value, -1)[0])


def _eval_shape_of(call: KernelCall) -> Array:
    shape = call.inputs[0].shape
    return np.array(shape[call.get_int("start") : call.get_int("end", len(shape))], "i8")


def _compute_l2_norm(data: Array, axes: list[int] | None, keep_dims: bool) -> Array:
    squares = np.square(data, dtype="f8")
    return np.sqrt(squares.sum(None if axes is None else tuple(axes), keepdims=keep_dims))


def _get_reduction_arguments(call: KernelCall) -> tuple[list[int], bool]:
    """Return the reduction axes, and whether they are kept with size 1."""
    if not (axes := call.get_ints("axes")):
        raise ValueError("a reduction without axes is dialect-specific")
    return axes, bool(call.get_int("keepdims") or call.get_int("keep_dims"))


def _eval_reduce_l2(call: KernelCall) -> Array:
    return _compute_l2_norm(call.inputs[0], *_get_reduction_arguments(call))


def _eval_reduce_sum(call: KernelCall) -> Array:
    data = call.inputs[0]
    axes, keep_dims = _get_reduction_arguments(call)
    return data.sum(tuple(axes), "f8" if data.dtype.kind == "f" else None, keepdims=keep_dims)


def _eval_vector_norm(call: KernelCall) -> Array:
    if call.get_argument("ord") not in (None, 2):
        raise ValueError("only the Euclidean norm is supported")
    return _compute_l2_norm(
        call.inputs[0], call.get_ints("axis") or None, bool(call.get_int("keepdims"))
    )


def _eval_weight_norm(call: KernelCall) -> Array:
    """Evaluate weight normalization, in which axis=-1 means no axis instead of the last."""
    direction, length = call.inputs
    axis = call.get_int("axis")
    kept_axis = None if axis == -1 else axis % direction.ndim
    reduced_axes = [index for index in range(direction.ndim) if index != kept_axis]
    return direction * (length / _compute_l2_norm(direction, reduced_axes, keep_dims=True))


def _expand_quantization_operand(call: KernelCall, name: str) -> Array:
    """Return the scale or zero point `name`, made broadcastable per block or per axis."""
    data, operand = call.inputs[0], call.get_argument(name)
    if operand is None:
        return 0
    if operand.size == 1:
        return operand.reshape(())
    axis = call.get_int("axis", 1) % data.ndim
    if block_size := call.get_int("block_size"):
        return operand.take(np.arange(data.shape[axis]) // block_size, axis)
    return operand.reshape([-1 if index == axis else 1 for index in range(data.ndim)])


def _eval_dequantize(call: KernelCall) -> Array:
    data, scale = call.inputs[0], _expand_quantization_operand(call, "scale")
    widened = data.astype("i8") if data.dtype.kind in "iu" else data
    return (widened - _expand_quantization_operand(call, "zero_point")).astype("f4") * scale


def _eval_quantize(call: KernelCall) -> Array:
    scaled = call.inputs[0] / _expand_quantization_operand(call, "scale")
    zero_point = _expand_quantization_operand(call, "zero_point")
    if call.integer_range is None:  # a minifloat, for which the cast rounds and saturates
        return scaled + zero_point
    low, high = call.integer_range
    low, high = call.get_int("quant_min", low), call.get_int("quant_max", high)
    return np.clip(np.rint(scaled) + zero_point, low, high)


def _eval_fake_quantize(call: KernelCall) -> Array:
    data, low, high, out_low, out_high = call.inputs
    steps = call.get_int("levels") - 1
    level = np.rint((data - low) / (high - low) * steps)
    result = level / steps * (out_high - out_low) + out_low
    result = np.where(data > np.maximum(low, high), out_high, result)
    return np.where(data <= np.minimum(low, high), out_low, result)


CONSTANT_KERNELS: dict[str, Callable[[KernelCall], Array]] = {
    "_weight_norm": _eval_weight_norm,
    "abs": _make_kernel(np.abs),
    "add": _make_kernel(np.add),
    "bitwiseand": _make_kernel(np.bitwise_and),
    "broadcast": _eval_broadcast,
    "ceiling": _make_kernel(np.ceil),
    "clamp": _eval_clamp,
    "concat": _eval_concat,
    "const": _eval_string_constant,
    "constantofshape": _eval_constant_of_shape,
    "convert": _get_first_input,
    "convertlike": _get_first_input,
    "cos": _make_kernel(np.cos),
    "dequantizelinear": _eval_dequantize,
    "divide": _eval_divide,
    "equal": _make_kernel(np.equal),
    "exp": _make_kernel(np.exp),
    "fakequantize": _eval_fake_quantize,
    "flatten": _eval_flatten,
    "floor": _make_kernel(np.floor),
    "gather": _eval_gather,
    "gatherelements": _eval_gather_elements,
    "greater": _make_kernel(np.greater),
    "identity": _get_first_input,
    "less": _make_kernel(np.less),
    "linalg_vector_norm": _eval_vector_norm,
    "log": _make_kernel(np.log),
    "logicalnot": _make_kernel(np.logical_not),
    "maximum": _make_variadic_kernel(np.maximum),
    "minimum": _make_variadic_kernel(np.minimum),
    "multiply": _make_kernel(np.multiply),
    "negative": _make_kernel(np.negative),
    "power": _make_kernel(np.power),
    "quantizelinear": _eval_quantize,
    "range": _make_kernel(np.arange),
    "reciprocal": _make_kernel(np.reciprocal),
    "reducel2": _eval_reduce_l2,
    "reducesum": _eval_reduce_sum,
    "reshape": _eval_reshape,
    "round": _eval_round,
    "select": _make_kernel(np.where),
    "shapeof": _eval_shape_of,
    "sin": _make_kernel(np.sin),
    "slice": _eval_slice,
    "sqrt": _make_kernel(np.sqrt),
    "squeeze": _eval_squeeze,
    "subtract": _make_kernel(np.subtract),
    "sum": _make_variadic_kernel(np.add),
    "tile": _make_kernel(np.tile),
    "transpose": _eval_transpose,
    "unsqueeze": _eval_unsqueeze,
}
