"""Attribute values, which are stored as in the source and normalized for comparison."""

import re
import struct
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NoReturn

# Always immutable. OpenVINO IR has strings; ONNX and in-memory graphs have numbers and tuples.
Value = str | int | float | bool | None | tuple["Value", ...]
Attrs = Mapping[str, Value]


class FrozenDict[K, V](dict[K, V]):
    """An immutable dict. Unlike a mapping proxy, it can be pickled and copied."""

    __slots__ = ()

    def _reject_mutation(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("a Graph is immutable; its edit functions return a new one")

    __setitem__ = __delitem__ = __ior__ = _reject_mutation
    clear = pop = popitem = setdefault = update = _reject_mutation

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


OPAQUE_SUFFIX = " ?>"  # ends the text of an uninspectable object: ``<Session ?>``
NO_ATTRS: Mapping[str, Any] = FrozenDict()

EDGE_ATTR_PREFIX = re.compile(r"(in|out)[0-9]+\.|from ")  # see `format_edge_prefix`
_INTEGER = re.compile(r"[+-]?[0-9]{1,4000}")  # `int` rejects more than 4,300 digits
_FLOAT = re.compile(r"[+-]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?|inf|nan)", re.IGNORECASE)
SMALLEST_FLOAT32 = 1e-45
_BOOLEANS = {"true": 1, "false": 0}


def normalize_value(value: Value, is_typed: bool = False) -> Value:
    """Return a canonical form: ``"1, 1"`` gives ``(1, 1)``, ``"true"`` 1, and ``"6.0"`` 6.

    Floats are rounded to float32. A one-item list equals its item and an empty list equals "",
    because IR serializes them identically. Other strings are unchanged, including their case. With
    `is_typed` no string is parsed: in ONNX, "007" is not a number.
    """
    if isinstance(value, str):
        return value if is_typed else _normalize_text(value)
    if isinstance(value, tuple):
        items = tuple([normalize_value(item, is_typed) for item in value])
        return items[0] if len(items) == 1 else items
    if isinstance(value, bool):
        return int(value)
    return _round_to_float32(value) if isinstance(value, float) else value


def parse_integers(value: Value) -> tuple[int, ...] | None:
    """Return `value` as a tuple of integers, or None if it contains anything else."""
    parsed = normalize_value(value)
    items = parsed if isinstance(parsed, tuple) else (parsed,)
    integers = tuple(int(item) for item in items if isinstance(item, int))
    return integers if len(integers) == len(items) else None


def format_value(value: Value) -> str:
    """Return `value` as the source represents it, and a tuple as ``1,2,3``."""
    if isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return ",".join(
            f"[{format_value(v)}]" if isinstance(v, tuple) else format_value(v) for v in value
        )
    return str(value).lower() if isinstance(value, bool) else str(value)


@lru_cache(maxsize=4096)
def _normalize_text(text: str) -> Value:
    if not text.strip():
        return ()
    numbers = tuple(_parse_number(item.strip()) for item in text.split(","))
    if None in numbers:
        return text
    return numbers[0] if len(numbers) == 1 else numbers


def _parse_number(token: str) -> Value:
    if _INTEGER.fullmatch(token):
        return int(token)
    if _FLOAT.fullmatch(token):
        return _round_to_float32(float(token))
    return _BOOLEANS.get(token.lower())


def _round_to_float32(number: float) -> Value:
    if number != number:
        return "nan"  # unlike the float, the string equals itself
    if 0 < abs(number) < SMALLEST_FLOAT32:
        return number
    try:
        rounded: float = struct.unpack("<f", struct.pack("<f", number))[0]
    except OverflowError:
        return number
    return int(rounded) if rounded.is_integer() else rounded


def are_equal_as_floats(a: Value, b: Value) -> bool:
    """Return whether one of `a` and `b` is a float and the other its integer form in float32."""
    integer, other = (b, a) if isinstance(a, float) else (a, b)
    number = normalize_value(integer)
    if not isinstance(other, float) or not isinstance(number, int) or number.bit_length() > 1023:
        return False  # `float` overflows from 2**1024
    return _round_to_float32(float(number)) == _round_to_float32(other)


def is_rounded_to_six_digits(rounded: Value, exact: Value) -> bool:
    """Return whether `rounded` is the float32 list `exact` at the precision of C++ streams."""
    try:
        expected = [_round_to_float32(float(f"{number:.6g}")) for number in _parse_floats(exact)]
        return [_round_to_float32(number) for number in _parse_floats(rounded)] == expected
    except ValueError:
        return False


def _parse_floats(value: Value) -> list[float]:
    """Return the items of a list or of its text, each rounded to float32."""
    return [float(str(_round_to_float32(float(token)))) for token in format_value(value).split(",")]


def is_opaque(value: Value) -> bool:
    """Return whether `value` is or contains the placeholder of an uninspectable object."""
    if isinstance(value, tuple):
        return any(map(is_opaque, value))
    return isinstance(value, str) and value.startswith("<") and OPAQUE_SUFFIX in value


def format_edge_prefix(port_or_source: int | str) -> str:
    """Return the name prefix of the node attributes that belong to one incoming edge."""
    return f"in{port_or_source}." if isinstance(port_or_source, int) else f"from {port_or_source}."
