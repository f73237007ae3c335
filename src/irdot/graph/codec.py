"""Conversion between raw bytes of any dtype and numpy arrays. Importing this imports numpy.

Sub-byte types are packed from the least significant bit of each byte, except for u1, which starts
at the most significant bit.
"""

import math
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from irdot.graph.dtypes import DTYPES, Minifloat, get_integer_range

Array = Any  # a numpy array; numpy's stubs lose the type in most arithmetic

# The 16 levels of NormalFloat4, which are quantiles of a normal distribution.
_NF4 = (
    *(-1.0, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0.0),
    *(0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1.0),
)
_Q78_SCALE = 256
_COMPLEX_COMPONENT_DTYPES = {"c64": "f32", "c128": "f64"}


def decode(data: bytes, dtype: str) -> Array:
    """Return the complete elements of `data` as a flat array, including any padding elements."""
    bits = DTYPES[dtype].bits
    if bits is None:
        return _decode_strings(data)
    if bits in (2, 4):
        return _build_byte_table(dtype).take(np.frombuffer(data, "u1"), axis=0).reshape(-1)
    if bits < 8 or DTYPES[dtype].minifloat:
        return _build_code_table(dtype).take(_unpack_bits(np.frombuffer(data, "u1"), bits))
    count = len(data) * 8 // bits
    if dtype == "bf16":
        return np.left_shift(np.frombuffer(data, "<u2", count), 16, dtype="u4").view("f4")
    if dtype == "q78":
        return np.frombuffer(data, "<i2", count).astype("f4") / _Q78_SCALE
    if dtype == "boolean":
        return np.frombuffer(data, "u1").astype(bool)
    return np.frombuffer(data, np.dtype(DTYPES[dtype].numpy).newbyteorder("<"), count)


def decode_chunks(chunks: Iterable[bytes], dtype: str, count: int) -> Array:
    """Return a new array of at most `count` elements. Each chunk must end at an element's end."""
    if DTYPES[dtype].bits is None:
        return decode(b"".join(chunks), dtype)[:count]
    result = np.empty(count, DTYPES[dtype].numpy)
    offset = 0
    for chunk in chunks:
        items = decode(chunk, dtype)[: count - offset]
        result[offset : offset + len(items)] = items
        offset += len(items)
    return result[:offset]


def encode(values: Array, dtype: str) -> bytes:
    """Return `values` as bytes of the fixed-width `dtype`, rounded to nearest."""
    bits = DTYPES[dtype].bits or 0
    flat = values.reshape(-1)
    if bits < 8 or DTYPES[dtype].minifloat:
        return pack_bits(_find_nearest_codes(flat, _build_code_table(dtype)), bits)
    if dtype == "bf16":
        words = flat.astype("f4").view("u4")
        rounded = (words + 0x7FFF + ((words >> 16) & 1)) >> 16  # round half to even
        return np.where(np.isnan(flat), 0x7FC0, rounded).astype("<u2").tobytes()
    if dtype == "q78":
        return bytes(np.rint(flat.astype("f8") * _Q78_SCALE).astype("<i2"))
    return np.asarray(flat, np.dtype(DTYPES[dtype].numpy).newbyteorder("<")).tobytes()


def find_unrepresentable(values: Array, dtype: str) -> Array:
    """Return a flat array of the `values` that `encode` would change by more than rounding.

    These are out of range, or have an infinity, NaN, fraction or imaginary part that `dtype`
    cannot represent. Underflow to zero counts as rounding.
    """
    flat = values.reshape(-1)
    with np.errstate(all="ignore"):
        if flat.dtype.kind != "c":
            return flat[~_is_representable(flat, dtype)]
        if component_dtype := _COMPLEX_COMPONENT_DTYPES.get(dtype):
            is_preserved = _is_representable(flat.imag, component_dtype)
        else:
            is_preserved = flat.imag == 0
        return flat[~(is_preserved & _is_representable(flat.real, dtype))]


def _is_representable(values: Array, dtype: str) -> Array:
    """Return a boolean mask over the flat, real array `values`."""
    dtype = _COMPLEX_COMPONENT_DTYPES.get(dtype, dtype)
    if limits := (0, 1) if dtype == "boolean" else get_integer_range(dtype):
        values = values.astype({"b": "u1", "f": "f8"}.get(values.dtype.kind, values.dtype))
        # As a float, 2**63 is exact and 2**63 - 1 is not.
        return (values >= limits[0]) & (values < limits[1] + 1) & (values % 1 == 0)
    if dtype == "q78":
        steps = np.rint(values.astype("f8") * _Q78_SCALE)
        return _is_representable(steps, "i16")
    if (DTYPES[dtype].bits or 0) > 8:  # overflow gives an infinity
        return np.isfinite(decode(encode(values, dtype), dtype)) | ~np.isfinite(values)
    # `encode` saturates. Up to half a step beyond the last level, that is rounding.
    table = _build_code_table(dtype).astype("f8")
    levels = np.unique(table[np.isfinite(table)])
    lowest, highest = levels[[0, -1]] + (levels[[0, -1]] - levels[[1, -2]]) / 2
    is_in_range = (values > lowest) & (values < highest)
    is_special = np.isin(values, table[np.isinf(table)]) | np.isnan(values) & np.isnan(table).any()
    return is_in_range | is_special


def cast_values(values: Array, dtype: str) -> Array:
    """Return `values` after a round trip through `dtype`."""
    target = np.dtype(DTYPES[dtype].numpy)
    if DTYPES[dtype].bits in (None, 8 * target.itemsize):
        return values.astype(target, copy=False)
    if target.kind in "iu":
        values = values.astype(target)  # truncates, as for the wider integer types
    return decode(encode(values, dtype), dtype)[: values.size].reshape(values.shape)


def pack_bits(codes: Array, bits: int) -> bytes:
    """Concatenate the lowest `bits` bits of each byte of `codes`."""
    if bits == 1:
        return np.packbits(codes).tobytes()
    columns = np.unpackbits(codes.reshape(-1, 1), axis=1, count=bits, bitorder="little")
    return np.packbits(columns, bitorder="little").tobytes()


def _unpack_bits(packed: Array, bits: int) -> Array:
    if bits == 1:
        return np.unpackbits(packed)
    if bits == 8:
        return packed
    stream = np.unpackbits(packed, count=len(packed) * 8 // bits * bits, bitorder="little")
    return np.packbits(stream.reshape(-1, bits), axis=1, bitorder="little").reshape(-1)


@cache
def _build_code_table(dtype: str) -> Array:
    """Return the value of each code of `dtype`, which has at most 8 bits."""
    entry = DTYPES[dtype]
    size = 2 ** (entry.bits or 0)
    values: Iterable[float] = range(size)
    if entry.minifloat:
        values = [_decode_minifloat(code, entry.minifloat) for code in range(size)]
    elif dtype == "nf4":
        values = _NF4
    elif entry.numpy == "int8":
        values = [*range(size // 2), *range(-size // 2, 0)]
    return np.array(list(values), entry.numpy)


@cache
def _build_byte_table(dtype: str) -> Array:
    """Return the elements of each byte value, for a `dtype` whose width divides 8."""
    codes = _unpack_bits(np.arange(256, dtype="u1"), DTYPES[dtype].bits or 0)
    return _build_code_table(dtype).take(codes).reshape(256, -1)


def _decode_minifloat(code: int, layout: Minifloat) -> float:
    steps = 2**layout.mantissa_bits
    magnitudes = 2**layout.exponent_bits * steps
    negative, magnitude = divmod(code, magnitudes)
    exponent, mantissa = divmod(magnitude, steps)
    sign = -1.0 if negative else 1.0
    if layout.special_values == "ieee" and magnitude >= magnitudes - steps:
        return math.nan if mantissa else sign * math.inf
    if layout.special_values == "nan at all ones" and magnitude == magnitudes - 1:
        return math.nan
    if layout.special_values == "nan at negative zero" and code == magnitudes:
        return math.nan
    if exponent == 0 and layout.mantissa_bits:  # subnormal
        return sign * math.ldexp(mantissa / steps, 1 - layout.bias)
    return sign * math.ldexp(1 + mantissa / steps, exponent - layout.bias)


def _find_nearest_codes(values: Array, table: Array) -> Array:
    """Return the nearest code in `table` for each of `values`, with ties to even and saturation."""
    finite = np.flatnonzero(np.isfinite(table))
    levels, first_indices = np.unique(table[finite].astype("f8"), return_index=True)
    codes = finite[first_indices].astype("u1")
    midpoints = (levels[:-1] + levels[1:]) / 2
    down, up = codes[midpoints.searchsorted(values)], codes[midpoints.searchsorted(values, "right")]
    nearest = np.where(down % 2 == 0, down, up)
    for code in np.flatnonzero(~np.isfinite(table)):
        nearest[np.isnan(values) if np.isnan(table[code]) else values == table[code]] = code
    return nearest


def _decode_strings(data: bytes) -> Array:
    """Invert `weights.pack_strings`. Corrupted `data` gives fewer strings."""
    count = min(int.from_bytes(data[:4], "little"), len(data) // 4 - 2)
    if count <= 0:
        return np.array([], object)
    offsets = np.frombuffer(data, "<u4", count + 1, offset=4).tolist()
    text = data[4 * (count + 2) :]
    strings = [text[start:end].decode(errors="surrogateescape") for start, end in pairwise(offsets)]
    return np.array(strings, object)
