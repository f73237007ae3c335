"""Symbolic dims. PyTorch stores them as SymPy's `srepr`, which is parsed and never executed."""

import ast
from collections.abc import Mapping
from functools import lru_cache

from irdot.dialects.evaluation.expressions import (
    Expr,
    Operation,
    apply_operator,
    evaluate_expr,
    format_expr,
)
from irdot.graph import DYNAMIC, Dim, parse_dim

_MAX_CHARS = 2000  # a longer expression would be unreadable
# By the name of the class in SymPy or in `ast`.
_OPERATORS = {
    "Add": "+",
    "Sub": "-",
    "Mul": "*",
    "Mult": "*",
    "FloorDiv": "//",
    "Mod": "%",
    "PythonMod": "%",
    "Pow": "**",
}
_PARSE_ERRORS = (SyntaxError, ValueError, LookupError, RecursionError, MemoryError)


@lru_cache(maxsize=1024)
def parse_srepr(srepr: str) -> Dim:
    """Return ``2*s0-1`` for ``Add(Mul(Integer(2), Symbol('s0')), Integer(-1))``.

    An `srepr` that is malformed or too long gives `DYNAMIC`.
    """
    if len(srepr) > _MAX_CHARS:
        return DYNAMIC
    try:
        # Snapshots store this text, so its parentheses must not change.
        return parse_dim(format_expr(_parse_expr(srepr), {}, explicit_grouping=True))
    except _PARSE_ERRORS:
        return DYNAMIC


def evaluate_dim(dim: Dim, bindings: Mapping[str, int]) -> Dim:
    """Return the size of `dim` for the symbol values in `bindings`, or `dim` if that is unknown."""
    if isinstance(dim, int):
        return dim
    try:
        return evaluate_expr(_parse_expr(dim.replace(";", ",")), bindings)
    except (*_PARSE_ERRORS, ArithmeticError, TypeError):
        return dim


@lru_cache(maxsize=1024)
def _parse_expr(text: str) -> Expr:
    """Parse `text`, which is an `srepr` or an infix expression."""
    return _convert_ast(ast.parse(text, mode="eval").body)


def _convert_ast(node: ast.expr) -> Expr:
    """Return `node` as an expression. Unsupported syntax becomes a symbol that has no binding."""
    match node:
        case ast.Call(ast.Name("Symbol" | "Integer"), arguments):
            value = ast.literal_eval(arguments[0])
            return value if isinstance(value, int) else str(value)
        case ast.Call(function, arguments):
            name = ast.unparse(function)
            return Operation(_OPERATORS.get(name, name.lower()), (*map(_convert_ast, arguments),))
        case ast.BinOp(left, operator, right) if type(operator).__name__ in _OPERATORS:
            name = _OPERATORS[type(operator).__name__]
            return Operation(name, (_convert_ast(left), _convert_ast(right)))
        case ast.UnaryOp(ast.USub(), operand):
            return apply_operator("*", -1, _convert_ast(operand))
        case ast.Constant(int(value)):
            return value
    return ast.unparse(node)


def format_bounds(low: int | None, high: int | None) -> str:
    """Return ``4..512``, ``..512``, or an empty string if the range is unbounded.

    A lower bound up to 2 is omitted: export excludes sizes 0 and 1, but the program accepts them.
    """
    text = f"{low if low and low > 2 else ''}..{'' if high is None else high}"
    return "" if text == ".." else text
