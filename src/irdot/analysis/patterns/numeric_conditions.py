"""Conditions on numbers: ``group>1``, ``value<=-1e30``, ``shape>=*,512``."""

import operator
import re
from typing import Any

from irdot.analysis.patterns.pattern import Condition, format_mismatch, get_field_reader
from irdot.graph import Graph, Node, is_static, normalize_value

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPSET = re.compile(r"(?:opset|:)([0-9]{1,9})$")  # the number in opset13 or ai.onnx:17

Bounds = list[float | None]  # None for *


def parse_bounds(text: str) -> Bounds | None:
    """Parse a number, or a list of numbers and ``*``. Return None for any other `text`."""
    bounds: Bounds = []
    for token in text.strip("[]").split(","):
        number = normalize_value(token)
        if isinstance(number, int | float):
            bounds.append(number)
        elif token.strip() == "*":
            bounds.append(None)
        else:
            return None
    return None if bounds == [None] else bounds


def build_comparison(name: str, symbol: str, bounds: Bounds) -> Condition:
    """Build a condition that compares the items of field `name` with `bounds`.

    A single bound must hold for any item. Several must each hold for the item at their index:
    ``strides>1`` matches 2,1 and 2,2, and ``strides>1,1`` only the second.
    """
    read, compare = get_field_reader(name), COMPARISONS[symbol]
    expected_text = symbol + ",".join("*" if bound is None else f"{bound:.7g}" for bound in bounds)

    def is_within_bound(number: float | None, bound: float | None) -> bool:
        return bound is None or (number is not None and compare(number, bound))

    def find_mismatch(graph: Graph, node: Node) -> str | None:
        value = read(graph, node)
        numbers = _to_numbers(name, value)
        if len(bounds) == 1:
            is_match = any(is_within_bound(number, bounds[0]) for number in numbers)
        else:
            is_match = len(numbers) == len(bounds) and all(map(is_within_bound, numbers, bounds))
        return None if is_match else format_mismatch(name, value, expected_text)

    return Condition(find_mismatch)


def _to_numbers(name: str, value: Any) -> list[float | None]:
    """Return the items of `value`, with None for non-numbers. Floats are rounded to float32."""
    if value is None:
        return []
    if name == "shape":
        return [dim if is_static(dim) else None for dim in value]
    if name == "version":
        return [int(number) for number in _OPSET.findall(value)]
    parsed = normalize_value(value)
    items = parsed if isinstance(parsed, tuple) else (parsed,)
    return [item if isinstance(item, int | float) else None for item in items]
