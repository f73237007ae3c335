"""Symbolic kernels for shape computations, by canonical op name.

Inputs and results are integer scalars or vectors, with one expression per element. A kernel raises
`NotExpressibleError` if it cannot determine the result exactly.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

from irdot.dialects.evaluation.expressions import Expr, apply_operator, is_never_negative

ExprVector = tuple[Expr, ...]

_MAX_BROADCAST_LENGTH = 16  # elements
_NON_NEGATIVE_GATHER_VERSIONS = ("opset1", "opset7")


class NotExpressibleError(Exception):
    """The result of an op cannot be represented as expressions."""


class SymbolicCall(NamedTuple):
    """The inputs and attributes of one node. A shape query gets the dims of its input."""

    inputs: list[ExprVector]
    # Returns the operand or else the attribute of a name, or None. Opsets differ in which it is.
    get_argument: Callable[[str], ExprVector | None]
    version: str | None

    def get_ints(self, *names: str) -> list[int]:
        """Return the first argument among `names` that is present, or an empty list."""
        for vector in map(self.get_argument, names):
            if vector is not None:
                return _require_ints(vector)
        return []

    def get_int(self, *names: str, default: int = 0) -> int:
        numbers = self.get_ints(*names) or [default]
        _require(len(numbers) == 1)
        return numbers[0]

    def broadcast_inputs(self, count: int) -> list[ExprVector]:
        """Broadcast the `count` inputs, and return their elements at each index of the result."""
        _require(len(self.inputs) == count)
        length = max(map(len, self.inputs))
        return list(zip(*[_broadcast_vector(vector, length) for vector in self.inputs]))


def _require(condition: bool) -> None:
    if not condition:
        raise NotExpressibleError


def _require_ints(vector: ExprVector) -> list[int]:
    numbers = [expr for expr in vector if isinstance(expr, int)]
    _require(len(numbers) == len(vector))
    return numbers


def _broadcast_vector(vector: ExprVector, length: int) -> ExprVector:
    _require(len(vector) in (1, length))
    return vector * length if len(vector) == 1 else vector


def _get_first_input(call: SymbolicCall) -> ExprVector:
    return call.inputs[0]


def _eval_shape_of(call: SymbolicCall) -> ExprVector:
    dims = call.inputs[0]
    return dims[call.get_int("start") : call.get_int("end", default=len(dims))]


def _eval_product(call: SymbolicCall) -> ExprVector:
    _require(not call.get_int("noop_with_empty_axes"))
    _require(call.get_argument("axes") is None or call.get_ints("axes") in ([0], [-1]))
    initial: Expr = 1
    return (reduce(partial(apply_operator, "*"), call.inputs[0], initial),)


def _eval_concat(call: SymbolicCall) -> ExprVector:
    _require(call.get_int("axis") in (0, -1))
    return tuple([expr for vector in call.inputs for expr in vector])


def _eval_gather(call: SymbolicCall) -> ExprVector:
    _require(
        len(call.inputs) > 1 and call.get_int("axis") in (0, -1) and not call.get_int("batch_dims")
    )
    data, indices = call.inputs[0], _require_ints(call.inputs[1])
    min_index = 0 if call.version in _NON_NEGATIVE_GATHER_VERSIONS else -len(data)
    _require(all(min_index <= index < len(data) for index in indices))
    return tuple([data[index] for index in indices])


def _eval_slice(call: SymbolicCall) -> ExprVector:
    start, stop = call.get_ints("start", "starts"), call.get_ints("stop", "ends")
    step = call.get_int("step", default=1)
    _require(len(start) == len(stop) == 1 and step > 0 and call.get_int("axes") in (0, -1))
    return call.inputs[0][start[0] : stop[0] : step]


def _eval_strided_slice(call: SymbolicCall) -> ExprVector:
    _require(not call.get_int("new_axis_mask") and not call.get_int("ellipsis_mask"))
    data, step = call.inputs[0], call.get_int("stride", default=1)
    start = 0 if call.get_int("begin_mask") else call.get_int("begin")
    stop = len(data) if call.get_int("end_mask") else call.get_int("end")
    _require(step > 0 and len(call.inputs) > 2)
    if call.get_int("shrink_axis_mask"):
        _require(not call.get_int("begin_mask") and -len(data) <= start < len(data))
        return (data[start],)
    return data[start:stop:step]


def _broadcast_to_shape(vector: ExprVector, call: SymbolicCall) -> ExprVector:
    length = call.get_int("shape", default=1)
    _require(0 <= length <= _MAX_BROADCAST_LENGTH)
    return _broadcast_vector(vector, length)


def _make_elementwise_kernel(operator: str) -> Callable[[SymbolicCall], ExprVector]:
    return lambda call: tuple(
        [apply_operator(operator, left, right) for left, right in call.broadcast_inputs(2)]
    )


def _make_division_kernel(operator: str) -> Callable[[SymbolicCall], ExprVector]:
    """Return a kernel for non-negative operands; op sets round negative quotients differently."""

    def divide(call: SymbolicCall) -> ExprVector:
        for left, right in call.broadcast_inputs(2):
            _require(is_never_negative(left) and is_never_negative(right) and right != 0)
        return _make_elementwise_kernel(operator)(call)

    return divide


def _eval_equal(call: SymbolicCall) -> ExprVector:
    """Evaluate Equal if the result is the same for all sizes, as in the common ``dim == -1``."""
    results = []
    for left, right in call.broadcast_inputs(2):
        numbers = [expr for expr in (left, right) if isinstance(expr, int)]
        signs_differ = (
            len(numbers) == 1 and numbers[0] < 0 and any(map(is_never_negative, (left, right)))
        )
        _require(left == right or len(numbers) == 2 or signs_differ)
        results.append(int(left == right))
    return tuple(results)


def _eval_select(call: SymbolicCall) -> ExprVector:
    choices = call.broadcast_inputs(3)
    _require(all(isinstance(condition, int) for condition, _, _ in choices))
    return tuple([if_true if condition else if_false for condition, if_true, if_false in choices])


SYMBOLIC_KERNELS: dict[str, Callable[[SymbolicCall], ExprVector]] = {
    "add": _make_elementwise_kernel("+"),
    "broadcast": lambda call: _broadcast_to_shape(call.inputs[0], call),
    "concat": _eval_concat,
    "constantofshape": lambda call: _broadcast_to_shape(call.get_argument("value") or (0,), call),
    "convert": _get_first_input,
    "divide": _make_division_kernel("//"),
    "equal": _eval_equal,
    "floormod": _make_division_kernel("%"),
    "gather": _eval_gather,
    "identity": _get_first_input,
    "maximum": _make_elementwise_kernel("max"),
    "minimum": _make_elementwise_kernel("min"),
    "mod": _make_division_kernel("%"),
    "multiply": _make_elementwise_kernel("*"),
    "negative": lambda call: tuple([apply_operator("*", -1, expr) for expr in call.inputs[0]]),
    "reduceprod": _eval_product,
    "reshape": _get_first_input,
    "select": _eval_select,
    "shapeof": _eval_shape_of,
    "size": _eval_product,
    "slice": _eval_slice,
    "squeeze": _get_first_input,
    "stridedslice": _eval_strided_slice,
    "subtract": _make_elementwise_kernel("-"),
    "unsqueeze": _get_first_input,
}
