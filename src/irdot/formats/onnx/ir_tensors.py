"""Conversion of `onnx_ir` tensors to TensorProtos, with placeholders for large data."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnx_ir as ir

from irdot.errors import LoadError
from irdot.formats.onnx.weights import WeightResolver
from irdot.formats.onnx.wire_format import MAX_INLINE_BYTES
from irdot.formats.weight_copies import get_readonly_copy
from irdot.graph import CHUNK_BYTES, Blob
from irdot.graph.codec import Array


class _DeferredTensor(NamedTuple):
    """A tensor whose bytes are computed, packed, reordered or fetched from a device on demand."""

    tensor: Any
    size: int

    def iter_decoded(self) -> Iterator[bytes]:
        array = _get_array_view(self.tensor)
        if array is None:
            array = _get_bytes(self.tensor)
        step = CHUNK_BYTES // array.itemsize
        items = array.reshape(-1) if array.flags.c_contiguous else array.flat
        for start in range(0, array.size, step):
            yield items[start : start + step].tobytes()
        raise LoadError(f"tensor '{self.tensor.name}' has fewer values than its shape needs")


class TensorWriter:
    """Writes TensorProtos. If `copy_weights` is false, their blobs alias the live tensors."""

    def __init__(self, weights: WeightResolver, copy_weights: bool) -> None:
        self._weights, self._copy_weights = weights, copy_weights

    def write(self, proto: onnx.TensorProto, tensor: Any) -> None:
        if tensor.dtype == ir.DataType.STRING:
            ir.serde.serialize_tensor_into(proto, tensor)
            return
        proto.data_type = tensor.dtype.value
        proto.dims.extend(tensor.shape.numpy())
        if tensor.name:
            proto.name = tensor.name
        write_metadata(proto, tensor)
        if isinstance(tensor, ir.ExternalTensor):
            self._write_external_reference(proto, tensor)
        elif _is_fake(tensor):
            self._weights.add_placeholder(proto, Blob(tensor.nbytes))
        elif tensor.nbytes <= MAX_INLINE_BYTES:
            proto.raw_data = _get_bytes(tensor).tobytes()
        else:
            self._weights.add_placeholder(proto, self._make_blob(tensor))

    def write_without_data(self, proto: onnx.TensorProto, value: ir.Value) -> None:
        """Write an initializer that has a dtype and a static shape, but no tensor."""
        proto.data_type = value.dtype.value if value.dtype else 0
        proto.dims.extend(value.shape.numpy() if value.shape else ())
        self._weights.add_missing_placeholder(proto)

    def _make_blob(self, tensor: Any) -> Blob:
        if self._copy_weights:
            copy = get_readonly_copy(_get_bytes(tensor), owner=tensor)
            return Blob(len(copy), copy)
        data = _get_byte_view(tensor)
        if data is None:
            return Blob(tensor.nbytes, _DeferredTensor(tensor, tensor.nbytes))
        return Blob(len(data), memoryview(data).toreadonly())

    def _write_external_reference(self, proto: onnx.TensorProto, tensor: ir.ExternalTensor) -> None:
        if not tensor.valid():  # its file has been overwritten
            self._weights.add_missing_placeholder(proto)
            return
        location = self._weights.add_file(os.fspath(tensor.location), Path(tensor.base_dir))
        proto.data_location = onnx.TensorProto.EXTERNAL
        entries = {"location": location, "offset": tensor.offset, "length": tensor.length}
        for key, value in entries.items():
            if value is not None:
                proto.external_data.add(key=key, value=str(value))


def write_metadata(proto: Any, item: Any) -> None:
    """Copy the doc string and the metadata of `item` to `proto`."""
    if item.doc_string:
        proto.doc_string = item.doc_string
    for key in sorted(item.metadata_props):
        proto.metadata_props.add(key=key, value=item.metadata_props[key])


def _is_fake(tensor: Any) -> bool:
    """Return whether `tensor` is a fake or meta tensor, as PyTorch exports for huge models."""
    raw = tensor.raw if isinstance(tensor, ir.Tensor) else None
    return hasattr(raw, "fake_mode") or getattr(raw, "is_meta", False)


def _get_array_view(tensor: Any) -> Array | None:
    """Return a view of `tensor`, or None unless it is in CPU memory in ONNX's element encoding."""
    if (
        not isinstance(tensor, ir.Tensor)
        or tensor.dtype.bitwidth < 8
        or not getattr(tensor.raw, "is_cpu", True)
    ):
        return None
    array: Array = _call_tensor_method(tensor, "numpy")
    return array if array.dtype.isnative else None


def _get_byte_view(tensor: Any) -> Array | None:
    """Return a flat byte view of `tensor`, or None if that would require a copy."""
    array = _get_array_view(tensor)
    if array is None or not array.flags.c_contiguous:
        return None
    flat: Array = array.reshape(-1).view("u1")
    return flat


def _get_bytes(tensor: Any) -> Array:
    data = _get_byte_view(tensor)
    return np.frombuffer(_call_tensor_method(tensor, "tobytes"), "u1") if data is None else data


def _call_tensor_method(tensor: Any, method: str) -> Any:
    try:
        return getattr(tensor, method)()
    except Exception as error:  # a lazy tensor runs arbitrary user code
        raise LoadError(f"cannot read the values of tensor '{tensor.name}': {error}") from error
