"""Expanding NNCF's weight decompressor modules into ops, so that the weights can be decoded.

For example, ``INT4AsymmetricWeightsDecompressor(u8[1152,1])`` becomes:

    to(reshape(mul(sub(to(u4[6,6,64]), to(u4[6,6,1])), f16[6,6,1])))
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from irdot.formats.pytorch.call_list import (
    Argument,
    Call,
    StoredTensor,
    TorchEnum,
    ValueRef,
    ValueSpec,
)
from irdot.graph import NUMPY_NAMES, Blob, Tensor

_CLASS_NAME = re.compile(r"INT[48](Symmetric|Asymmetric)WeightsDecompressor")
_TO_SIGNED_TABLE = bytes([byte ^ 0x88 for byte in range(256)])  # subtracts 8 from both nibbles


class _SignedInt4Store(NamedTuple):
    """A store that converts symmetric 4-bit weights, stored with an offset of 8, to i4."""

    blob: Blob
    size: int

    def iter_decoded(self) -> Iterator[bytes]:
        return (chunk.translate(_TO_SIGNED_TABLE) for chunk in self.blob.iter_chunks())


def is_decompressor(call: Call, stored: dict[str, StoredTensor]) -> bool:
    """Return whether `call` runs an NNCF decompressor, with only `stored` tensors as arguments."""
    return (
        type(call.target).__module__.startswith("nncf.")
        and _CLASS_NAME.fullmatch(call.op) is not None
        and all(isinstance(a.value, ValueRef) and a.value.name in stored for a in call.arguments)
    )


def expand_decompressor(call: Call, stored: dict[str, StoredTensor]) -> list[Call]:
    """Return the ops that `call` runs, and give 4-bit tensors in `stored` their logical type."""
    module, operands = call.target, {item.name: item.value for item in call.arguments}
    weights, scale, zero_point = operands["input"], operands["_scale"], operands.get("_zero_point")
    if call.op.startswith("INT4"):
        shape = module.compressed_weight_shape
        stored[weights.name] = _reinterpret_as_4_bit(
            stored[weights.name], shape, is_signed=not zero_point
        )
        if zero_point:
            shape = module.zero_point_shape
            stored[zero_point.name] = _reinterpret_as_4_bit(
                stored[zero_point.name], shape, is_signed=False
            )
    calls: list[Call] = []

    def add_call(op: str, shape: Any, dtype: str = "float16", /, **arguments: Any) -> ValueRef:
        if op == "to":
            arguments["dtype"] = TorchEnum(dtype)
        version = {"to": "aten.dtype", "reshape": "aten.default"}.get(op, "aten.Tensor")
        name = f"{call.name}/{op}_{len(calls)}"
        result = ValueSpec(name, Tensor(tuple(shape), NUMPY_NAMES[dtype]))
        calls.append(Call(name, op, version, [Argument(*a) for a in arguments.items()], [result]))
        return ValueRef(name)

    shape = stored[weights.name].value.tensor.shape
    value = add_call("to", shape, self=weights)
    if zero_point:
        shift = add_call("to", stored[zero_point.name].value.tensor.shape, self=zero_point)
        value = add_call("sub", shape, self=value, other=shift)
    value = add_call("mul", shape, self=value, other=scale)
    if getattr(module, "result_shape", None) is not None:
        shape = module.result_shape
        value = add_call("reshape", shape, self=value, shape=list(shape))
    if module.result_dtype is not None:
        add_call("to", shape, str(module.result_dtype).removeprefix("torch."), self=value)
    last = calls[-1].results[0]._replace(name=call.results[0].name)
    return [*calls[:-1], calls[-1]._replace(results=[last])]


def _reinterpret_as_4_bit(stored: StoredTensor, shape: Any, is_signed: bool) -> StoredTensor:
    dtype, blob = "i4" if is_signed else "u4", stored.blob
    if stored.value.tensor.dtype == dtype:  # tied weights have two decompressors
        return stored
    if blob and blob.is_readable and is_signed:
        blob = Blob(blob.size, _SignedInt4Store(blob, blob.size))
    value = stored.value._replace(tensor=Tensor(tuple(shape), dtype))
    return stored._replace(value=value, blob=blob and blob._replace(dtype=dtype))
