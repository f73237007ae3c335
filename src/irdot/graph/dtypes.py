"""Element types, by OpenVINO's lower-case names. Unknown names are kept unchanged."""

from typing import Literal, NamedTuple


class Minifloat(NamedTuple):
    """A float of at most 8 bits. It has a sign bit unless exponent and mantissa use all bits."""

    exponent_bits: int
    mantissa_bits: int
    bias: int
    # "ieee" has inf and NaN at the highest exponent. The next two have one NaN code and no inf.
    special_values: Literal["ieee", "nan at all ones", "nan at negative zero", "none"]


class DType(NamedTuple):
    bits: int | None  # None for variable-width elements
    numpy: str  # the dtype that it decodes to, which represents every value exactly
    onnx: str | None = None  # its name in TensorProto
    ir_precision: str | None = None  # its name on an IR port; defaults to the upper-case name
    struct: str | None = None  # its code in the `struct` module
    minifloat: Minifloat | None = None


DTYPES = {
    "boolean": DType(8, "bool", "BOOL", "BOOL", "?"),
    "string": DType(None, "object", "STRING"),
    "f16": DType(16, "float16", "FLOAT16", "FP16", "e"),
    "f32": DType(32, "float32", "FLOAT", "FP32", "f"),
    "f64": DType(64, "float64", "DOUBLE", "FP64", "d"),
    "c64": DType(64, "complex64", "COMPLEX64"),
    "c128": DType(128, "complex128", "COMPLEX128"),
    "i8": DType(8, "int8", "INT8", struct="b"),
    "i16": DType(16, "int16", "INT16", struct="h"),
    "i32": DType(32, "int32", "INT32", struct="i"),
    "i64": DType(64, "int64", "INT64", struct="q"),
    "u8": DType(8, "uint8", "UINT8", struct="B"),
    "u16": DType(16, "uint16", "UINT16", struct="H"),
    "u32": DType(32, "uint32", "UINT32", struct="I"),
    "u64": DType(64, "uint64", "UINT64", struct="Q"),
    # numpy lacks the remaining types.
    "i2": DType(2, "int8", "INT2"),
    "i4": DType(4, "int8", "INT4"),
    "u1": DType(1, "uint8", ir_precision="BIN"),
    "u2": DType(2, "uint8", "UINT2"),
    "u3": DType(3, "uint8"),
    "u4": DType(4, "uint8", "UINT4"),
    "u6": DType(6, "uint8"),
    "bf16": DType(16, "float32", "BFLOAT16"),
    "q78": DType(16, "float32"),  # legacy IR's fixed-point type, with 8 fractional bits
    "nf4": DType(4, "float32"),
    "f4e2m1": DType(4, "float32", "FLOAT4E2M1", minifloat=Minifloat(2, 1, 1, "none")),
    "f6e2m3": DType(6, "float32", "FLOAT6E2M3", minifloat=Minifloat(2, 3, 1, "none")),
    "f6e3m2": DType(6, "float32", "FLOAT6E3M2", minifloat=Minifloat(3, 2, 3, "none")),
    "f8e4m3": DType(8, "float32", "FLOAT8E4M3FN", minifloat=Minifloat(4, 3, 7, "nan at all ones")),
    "f8e5m2": DType(8, "float32", "FLOAT8E5M2", minifloat=Minifloat(5, 2, 15, "ieee")),
    "f8e8m0": DType(8, "float32", "FLOAT8E8M0", minifloat=Minifloat(8, 0, 127, "nan at all ones")),
    "f8e4m3fnuz": DType(
        8, "float32", "FLOAT8E4M3FNUZ", minifloat=Minifloat(4, 3, 8, "nan at negative zero")
    ),
    "f8e5m2fnuz": DType(
        8, "float32", "FLOAT8E5M2FNUZ", minifloat=Minifloat(5, 2, 16, "nan at negative zero")
    ),
}

# By numpy, ml_dtypes or PyTorch name. A numpy dtype maps to its first entry in `DTYPES`.
NUMPY_NAMES = (
    {dtype.numpy: name for name, dtype in reversed(DTYPES.items()) if dtype.bits}
    | {"bool_": "boolean", "bfloat16": "bf16", "float8_e4m3fn": "f8e4m3"}
    | {"int2": "i2", "int4": "i4", "uint2": "u2", "uint4": "u4"}
    | {"float4_e2m1fn": "f4e2m1", "float6_e2m3fn": "f6e2m3", "float6_e3m2fn": "f6e3m2"}
    | {"float8_e5m2": "f8e5m2", "float8_e8m0fnu": "f8e8m0"}
    | {"float8_e4m3fnuz": "f8e4m3fnuz", "float8_e5m2fnuz": "f8e5m2fnuz"}
)


def get_bit_width(dtype: str | None) -> int | None:
    """Return the bits per element, or None if `dtype` is variable-width or unknown."""
    return DTYPES[dtype].bits if dtype in DTYPES else None


def is_wide_float(dtype: str | None) -> bool:
    """Return whether `dtype` is wide enough to store weights without a scale."""
    return dtype in ("f16", "bf16", "f32", "f64")


def compute_packed_size(count: int, dtype: str | None) -> int | None:
    """Return the byte size of `count` elements, or None if `dtype` has no known bit width."""
    bits = get_bit_width(dtype)
    return None if bits is None else (count * bits + 7) // 8


def get_integer_range(dtype: str | None) -> tuple[int, int] | None:
    """Return the minimum and maximum of an integer `dtype`, or None for any other."""
    bits, numpy_name = get_bit_width(dtype) or 0, DTYPES[dtype].numpy if dtype in DTYPES else ""
    if numpy_name.startswith("uint"):
        return 0, 2**bits - 1
    if numpy_name.startswith("int"):
        return -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    return None
