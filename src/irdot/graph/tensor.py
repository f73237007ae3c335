"""Tensor types and shapes, with their text forms."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, cast

from irdot.graph.attrs import NO_ATTRS, Attrs

# A size, DYNAMIC, a bound ("1..10") or a symbol ("batch"). Numbers below -1 are kept for `check`.
Dim = int | str
Dims = tuple[Dim, ...]
Shape = Dims | None  # None is unknown rank, and () a scalar
TensorType = tuple[Shape, str | None]

DYNAMIC = -1
_SYMBOL_ESCAPES = str.maketrans("[],", "();")  # a symbol such as max(a,b) must parse as one dim


class Tensor(NamedTuple):
    """The value at one port. `dtype` is None if the source does not specify it."""

    shape: Shape = None
    dtype: str | None = None
    names: tuple[str, ...] = ()
    rt_info: Attrs = NO_ATTRS

    @property
    def type(self) -> TensorType:
        """The shape and the dtype, without names and rt_info."""
        return self.shape, self.dtype

    def __str__(self) -> str:
        """Return text such as ``f32[1,?,64]``, or "" if shape and dtype are unknown."""
        if self.shape is None and self.dtype is None:
            return ""
        return (self.dtype or "") + format_shape(self.shape)


UNKNOWN = Tensor()
_MAX_ELEMENT_COUNT = 2**256  # a corrupted shape could otherwise overflow a float


def is_static(dim: Dim) -> bool:
    return isinstance(dim, int) and dim >= 0


def clamp_to_bounds(size: int, dim: Dim) -> int:
    """Return the size nearest to `size` within a `dim` such as ``2..8``. A symbol has no bounds."""
    low, _, high = str(dim).partition("..")
    size = max(size, int(low)) if low.isdecimal() else size
    return min(size, int(high)) if high.isdecimal() else size


@lru_cache(maxsize=4096)
def count_elements(shape: Shape) -> int | None:
    """Return the number of elements, or None if `shape` is dynamic or implausibly large."""
    if shape is None or not all(map(is_static, shape)):
        return None
    count = math.prod(cast("tuple[int, ...]", shape))
    return count if count < _MAX_ELEMENT_COUNT else None


def are_incompatible(a: Shape, b: Shape) -> bool:
    """Return whether no tensor can have both shapes `a` and `b`."""
    if a is None or b is None or a == b:
        return False
    return len(a) != len(b) or any(x != y and _is_size(x) and _is_size(y) for x, y in zip(a, b))


def is_refinement(shape: Shape, base: Shape) -> bool:
    """Return whether `shape` has the rank and every static dim of `base`."""
    if base is None or shape is None:
        return base is None
    return len(shape) == len(base) and all(
        dim == refined_dim or not is_static(dim) for dim, refined_dim in zip(base, shape)
    )


def _is_size(dim: object) -> bool:
    """Like `is_static`, but also true for an invalid size below -1."""
    return isinstance(dim, int) and dim != DYNAMIC


def format_shape(shape: Shape) -> str:
    """Return text such as ``[1,?,2..8]``; ``[]`` for a scalar and ``[...]`` for unknown rank."""
    if shape is None:
        return "[...]"
    return "[" + ",".join(["?" if dim == DYNAMIC else str(dim) for dim in shape]) + "]"


def parse_dim(text: str) -> Dim:
    try:
        return int(text)
    except ValueError:
        text = text.strip()
        return DYNAMIC if text in ("?", "", "None") else text.translate(_SYMBOL_ESCAPES)


@lru_cache(maxsize=1024)
def parse_shape(text: str) -> Shape:
    """Parse the output of `format_shape`, also with spaces, parentheses or no brackets."""
    inner = text.strip()
    if inner[:1] + inner[-1:] in ("[]", "()", "{}"):
        inner = inner[1:-1].strip()
    inner = inner.removesuffix(",")
    if inner == "...":
        return None
    return tuple(map(parse_dim, inner.split(","))) if inner else ()


def parse_tensor(text: str) -> Tensor:
    """Parse the output of `str(tensor)`."""
    dtype, bracket, dims = text.rpartition("[")
    if not bracket:
        return Tensor(None, text or None)
    return Tensor(parse_shape(bracket + dims), dtype or None)


def split_names(text: str) -> tuple[str, ...]:
    """Split comma-separated tensor names, in which a backslash escapes a comma."""
    if "," not in text:
        return (text,) if text else ()
    return tuple([name.replace("\\,", ",") for name in re.split(r"(?<!\\),", text) if name])


def join_names(names: Iterable[str]) -> str:
    return ",".join(name.replace(",", "\\,") for name in names)
