"""ONNX's types and names in irdot's terms."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import onnx
from onnx import TensorProto

from irdot.graph.attrs import FrozenDict
from irdot.graph.dtypes import DTYPES
from irdot.graph.tensor import DYNAMIC, UNKNOWN, Dim, Tensor, parse_dim, refines

_TYPES = {dtype.onnx: name for name, dtype in DTYPES.items() if dtype.onnx} | {"UNDEFINED": None}


@lru_cache(maxsize=256)
def element_type(code: int) -> str | None:
    if code not in TensorProto.DataType.values():
        return f"type{code}"
    name: str = TensorProto.DataType.Name(code)
    return _TYPES.get(name, name.lower())


def text(item: str | bytes) -> str:
    """protobuf hands over a string that is not valid UTF-8 as bytes."""
    return item if isinstance(item, str) else item.decode(errors="backslashreplace")


def tensor_of(kind: onnx.TypeProto) -> Tensor:
    """Sequences, maps and optionals have no shape; their type says what they hold."""
    field = kind.WhichOneof("value")
    if field is None:
        return UNKNOWN
    inner = getattr(kind, field)
    if field in ("tensor_type", "sparse_tensor_type"):
        shape = tuple(map(_dim, inner.shape.dim[:])) if inner.HasField("shape") else None
        return Tensor(shape, element_type(inner.elem_type))
    held = getattr(inner, "value_type" if field == "map_type" else "elem_type", None)
    content = str(tensor_of(held)).replace("[", "<").replace("]", ">") if held else ""
    return Tensor(None, f"{field.removesuffix('_type')}({content.removesuffix('<...>')})")


def _dim(dim: Any) -> Dim:
    if dim.HasField("dim_value"):
        return int(dim.dim_value)
    symbol = text(dim.dim_param)
    if symbol.startswith("unk__"):  # which inference invents
        return DYNAMIC
    parsed = parse_dim(symbol)
    return DYNAMIC if isinstance(parsed, int) else parsed  # one that reads as a number is no size


def value_info(name: str, tensor: Tensor) -> onnx.ValueInfoProto:
    """The inverse of `tensor_of`. It has no type unless the tensor is a plain one."""
    code = type_code(tensor.dtype)
    if code is None:
        return onnx.ValueInfoProto(name=name)
    if tensor.shape is None:
        return onnx.helper.make_tensor_value_info(name, code, None)
    dims = [None if dim == DYNAMIC else dim for dim in tensor.shape]
    return onnx.helper.make_tensor_value_info(name, code, dims)


def is_at_least(tensor: Tensor, declared: Tensor) -> bool:
    """Whether a tensor has the type, the rank and each size that is declared for it."""
    if declared.dtype not in (None, tensor.dtype):
        return declared.dtype not in DTYPES and tensor.dtype not in DTYPES  # sequences and such
    return refines(tensor.shape, declared.shape)


def type_code(dtype: str | None) -> int | None:
    """The inverse of `element_type`; None for a type that ONNX lacks."""
    name = DTYPES[dtype].onnx if dtype in DTYPES else None
    code: int | None = getattr(TensorProto, name or "", None)
    return code


def domain_of(name: str) -> str:
    return "" if name == "ai.onnx" else text(name)


def opsets_of(message: Any) -> Mapping[str, int]:
    """What a model or a function imports."""
    return FrozenDict({domain_of(entry.domain): entry.version for entry in message.opset_import})
