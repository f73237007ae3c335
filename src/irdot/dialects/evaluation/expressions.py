"""Symbolic integer expressions, such as ``2*dim1-1`` or ``(s0+1)//2``."""

import operator
from collections.abc import Callable, Hashable, Mapping
from functools import reduce
from typing import Any, NamedTuple

_MAX_EXPONENT = 8


class TensorDim(NamedTuple):
    """The size of one axis of a tensor."""

    tensor: Hashable  # an identifier that the caller chooses; opaque to this layer
    axis: int


class Operation(NamedTuple):
    """A Python infix operator, which associates to the left, or a function such as ``max``."""

    operator: str
    operands: tuple[Expr, ...]


Expr = int | str | TensorDim | Operation  # a `str` is a symbol, such as ``s0``

_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "//": 2, "%": 2, "**": 3}
_FUNCTIONS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "max": max,
    "min": min,
}


def apply_operator(name: str, left: Expr, right: Expr) -> Expr:
    """Apply the operator `name` to `left` and `right`, folding constants and identities."""
    if isinstance(left, int) and isinstance(right, int):
        return _FUNCTIONS[name](left, right)
    if (name, right) in (("+", 0), ("-", 0), ("*", 1), ("//", 1)):
        return left
    if (name, left) in (("+", 0), ("*", 1)):
        return right
    if name == "+" and isinstance(right, int) and right < 0:
        return Operation("-", (left, -right))
    return Operation(name, (left, right))


def evaluate_expr(expr: Expr, bindings: Mapping[str, int]) -> int:
    """Return the value of `expr` for the symbol values in `bindings`.

    Raises `KeyError` for an unbound symbol or an unknown function, and `ArithmeticError` for a
    division by zero, an exponent outside 0 to 8, or an intermediate result outside int64.
    """
    if not isinstance(expr, Operation):
        return expr if isinstance(expr, int) else bindings[str(expr)]
    values = [evaluate_expr(operand, bindings) for operand in expr.operands]
    # Without these two limits, nested powers in a model file could exhaust the memory.
    if expr.operator == "**" and not (len(values) == 2 and 0 <= values[1] <= _MAX_EXPONENT):
        raise OverflowError(f"the exponent {values[1:]} is outside 0 to {_MAX_EXPONENT}")
    if abs(result := reduce(_FUNCTIONS[expr.operator], values)) >= 2**63:
        raise OverflowError(f"the result of '{expr.operator}' is outside int64")
    return result


def is_never_negative(expr: Expr) -> bool:
    """Return whether `expr` is provably at least 0. A symbol may have any sign."""
    if isinstance(expr, Operation):
        return expr.operator != "-" and all(map(is_never_negative, expr.operands))
    return isinstance(expr, TensorDim) or (isinstance(expr, int) and expr >= 0)


def format_expr(expr: Expr, prefixes: Mapping[Any, str], *, explicit_grouping: bool = False) -> str:
    """Return `expr` in Python syntax, with each `TensorDim` after the prefix of its tensor.

    Parentheses follow precedence. With `explicit_grouping` they enclose every infix operand,
    except in a sum: ``(s0//2)*s1+1``.

    >>> difference = Operation("-", (TensorDim((7, 0), 1), 1))
    >>> format_expr(Operation("*", (difference, 2)), {(7, 0): "a."})
    '(a.dim1-1)*2'
    """
    if isinstance(expr, TensorDim):
        return f"{prefixes[expr.tensor]}dim{expr.axis}"
    if not isinstance(expr, Operation):
        return str(expr)
    texts = [format_expr(o, prefixes, explicit_grouping=explicit_grouping) for o in expr.operands]
    if (outer := _PRECEDENCE.get(expr.operator)) is None:
        return f"{expr.operator}({','.join(texts)})"
    for index, (operand, text) in enumerate(zip(expr.operands, texts)):
        inner = _PRECEDENCE.get(operand.operator) if isinstance(operand, Operation) else None
        if explicit_grouping:
            is_grouped = inner is not None and expr.operator != "+"
        elif index:
            is_grouped = (inner is not None and inner <= outer) or text.startswith("-")
        else:
            is_grouped = inner is not None and (inner < outer or expr.operator == "**")
        texts[index] = f"({text})" if is_grouped else text
    return expr.operator.join(texts).replace("+-1*", "-").replace("+-", "-")
