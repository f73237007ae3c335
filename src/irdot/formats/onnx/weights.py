"""Locating the data of an ONNX tensor: inline, at an offset in the model file, or external."""

import io
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto

from irdot.errors import LoadError
from irdot.formats.onnx.external_entries import check_location, parse_byte_range
from irdot.formats.onnx.proto_traversal import copy_without_fields
from irdot.formats.onnx.types import decode_text, get_dtype
from irdot.formats.onnx.wire_format import (
    MAX_INLINE_BYTES,
    PLACEHOLDER_KEY,
    encode_field_header,
    get_placeholder,
    parse_without_weights,
)
from irdot.graph import (
    VALUE_KEY,
    Blob,
    FrozenDict,
    Tensor,
    WeightFile,
    compute_packed_size,
    count_elements,
    get_bit_width,
    hash_chunks,
    pack_strings,
)
from irdot.graph.codec import Array, pack_bits

# In packed encoding, these fields have the same bytes as raw_data.
_FLOAT_FIELD_DTYPES = {"float_data": "<f4", "double_data": "<f8"}
_CONTINUATION_BYTES = bytes(range(0x80, 0x100))  # varint bytes with the continuation bit set


class _DetachedData(NamedTuple):
    """The tensor data that a placeholder refers to."""

    field: str
    content: Blob


class WeightResolver:
    """Resolves a model's tensors to blobs. Data outside the model's directory counts as missing."""

    def __init__(self, model_path: Path | None) -> None:
        self.model_path = model_path
        self.files: dict[str, WeightFile | None] = {}  # of external data, by location
        self._locations: dict[tuple[Path, str], str] = {}
        self._detached: dict[str | None, _DetachedData] = {}
        self._blobs: dict[str | None, Blob] = {}

    def parse_model(self, file: BinaryIO, store: WeightFile | bytes) -> onnx.ModelProto:
        """Parse `file` without large weights; their blobs refer to its bytes in `store`."""

        def register_data(field: str, offset: int, length: int) -> str:
            return self._register_data(_DetachedData(field, Blob(length, store, offset)))

        return parse_without_weights(file, register_data)

    def detach_weights(self, model: onnx.ModelProto) -> onnx.ModelProto:
        """Return a copy of `model` with placeholders for large weights, which are copied once."""
        skeleton = copy_without_fields(model, "graph")
        skeleton.graph.CopyFrom(copy_without_fields(model.graph, "initializer"))
        for tensor in model.graph.initializer:
            size = len(data := tensor.raw_data)
            if size > MAX_INLINE_BYTES and tensor.data_location != TensorProto.EXTERNAL:
                stub = skeleton.graph.initializer.add(
                    name=decode_text(tensor.name),
                    dims=tensor.dims,
                    data_type=tensor.data_type,
                    metadata_props=tensor.metadata_props,
                )
                if tensor.doc_string:
                    stub.doc_string = decode_text(tensor.doc_string)
                self.add_placeholder(stub, Blob(size, data))
            else:
                skeleton.graph.initializer.append(tensor)
        serialized = skeleton.SerializeToString()
        return self.parse_model(io.BytesIO(serialized), serialized)

    def add_placeholder(self, tensor: TensorProto, data: Blob) -> None:
        """Add a placeholder to `tensor` that refers to `data` as its `raw_data`."""
        tensor.external_data.add(
            key=PLACEHOLDER_KEY, value=self._register_data(_DetachedData("raw_data", data))
        )

    def add_missing_placeholder(self, tensor: TensorProto) -> None:
        self.add_placeholder(tensor, Blob(_compute_byte_size(tensor)))

    def add_file(self, location: str, directory: Path) -> str:
        """Register an external data file of an in-memory model, and return its unique location."""
        file_key = (directory, location)
        if file_key not in self._locations:
            # Two merged models may each have a file with this name.
            name = f"{len(self.files)}/{location}" if location in self.files else location
            self._locations[file_key] = name
            self.files[name] = _find_contained_file(directory, location, [directory])
        return self._locations[file_key]

    def read_constant(self, proto: Any) -> tuple[Tensor, Mapping[str, Blob]]:
        """Return the type and the weights of the dense or sparse tensor `proto`."""
        if isinstance(proto, onnx.SparseTensorProto):
            dtype = get_dtype(proto.values.data_type)
            blobs = {"values": self.get_blob(proto.values), "indices": self.get_blob(proto.indices)}
        else:
            dtype = get_dtype(proto.data_type)
            blobs = {VALUE_KEY: self.get_blob(proto)}
        return Tensor(tuple(proto.dims[:]), dtype), FrozenDict(blobs)

    def get_blob(self, tensor: TensorProto) -> Blob:
        dtype = get_dtype(tensor.data_type)
        if tensor.data_location == TensorProto.EXTERNAL:
            return self._locate_external_data(tensor)
        if self.has_placeholder(tensor):
            placeholder = get_placeholder(tensor)
            if placeholder not in self._blobs:  # a function is read again for each call
                self._blobs[placeholder] = _make_lazy_blob(tensor, self._detached[placeholder])
            return self._blobs[placeholder]
        if tensor.data_type == TensorProto.STRING:
            # The digest in snapshots covers the length-prefixed strings.
            prefixed = (len(item).to_bytes(4, "little") + item for item in tensor.string_data)
            return pack_strings(tensor.string_data, hash_chunks(prefixed))
        if not tensor.HasField("raw_data") and _get_typed_field(tensor) is None:
            return Blob(0, dtype=dtype)
        data = tensor.raw_data if tensor.HasField("raw_data") else _pack_typed_field(tensor)
        return Blob(len(data), data, dtype=dtype)

    def _locate_external_data(self, tensor: TensorProto) -> Blob:
        """Return the blob of an external `tensor`, unreadable if onnx would reject its entries."""
        dtype = get_dtype(tensor.data_type)
        entries = {entry.key: decode_text(entry.value) for entry in tensor.external_data}
        location = entries.get("location", "")
        expected_size = _compute_byte_size(tensor) if get_bit_width(dtype) else None
        try:
            if location not in self._locations.values():  # skip locations generated by `add_file`
                check_location(location)
            file = self._get_file(location)
            offset, size = parse_byte_range(entries, expected_size, file.size if file else None)
        except ValueError as error:
            invalid_file = WeightFile(Path(location), reference_error=str(error))
            return Blob(expected_size or 0, invalid_file, dtype=dtype)
        return Blob(0, dtype=dtype) if size is None else Blob(size, file, offset, dtype)

    def has_same_data(self, other: WeightResolver) -> bool:
        """Return whether placeholders and locations resolve to the same data in `other`."""
        return self._detached == other._detached and self.files == other.files

    def has_placeholder(self, tensor: TensorProto) -> bool:
        return bool(tensor.external_data) and get_placeholder(tensor) in self._detached

    def _register_data(self, data: _DetachedData) -> str:
        placeholder = str(len(self._detached))
        self._detached[placeholder] = data
        return placeholder

    def _get_file(self, location: str) -> WeightFile | None:
        if location not in self.files:
            self.files[location] = None
            if self.model_path:
                # A download cache symlinks both the model and its data into another directory.
                allowed_roots = [self.model_path.parent, self.model_path.resolve().parent]
                self.files[location] = _find_contained_file(
                    self.model_path.parent, location, allowed_roots
                )
        return self.files[location]


def make_data_inline(tensor: TensorProto, blob: Blob) -> None:
    """Store `blob` in `tensor`, replacing its placeholder or its reference to external data."""
    tensor.raw_data = blob.read()
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")


def _find_contained_file(
    directory: Path, location: str, allowed_roots: list[Path]
) -> WeightFile | None:
    if "\0" in location:
        return None
    real_path = Path(os.path.realpath(directory / location))
    if any(real_path.is_relative_to(root.resolve()) for root in allowed_roots):
        return WeightFile.from_path_or_lfs_pointer(directory / location)
    return None


class _VarintField(NamedTuple):
    """A typed integer field in packed varint encoding, which is decoded on demand."""

    content: Blob
    name: str
    dtype: str | None
    size: int

    def iter_decoded(self) -> Iterator[bytes]:
        remainder = b""
        items = np.zeros(0, "u8")
        for chunk in self.content.iter_chunks():
            data = remainder + chunk
            complete = data.rstrip(_CONTINUATION_BYTES)
            remainder = data[len(complete) :]
            items = np.concatenate([items, self._parse_varints(complete)])
            aligned_count = len(items) - len(items) % 4  # four 6-bit items end on a byte boundary
            yield _pack_items(items[:aligned_count], self.dtype)
            items = items[aligned_count:]
        yield _pack_items(items, self.dtype)
        raise LoadError(f"tensor '{self.name}' has fewer values than its shape needs")

    def _parse_varints(self, varints: bytes) -> Array:
        field = encode_field_header(TensorProto.UINT64_DATA_FIELD_NUMBER, len(varints)) + varints
        try:
            return np.array(TensorProto.FromString(field).uint64_data, "u8")
        except DecodeError as error:
            raise LoadError(f"the values of tensor '{self.name}' are corrupt") from error


def _make_lazy_blob(tensor: TensorProto, data: _DetachedData) -> Blob:
    dtype = get_dtype(tensor.data_type)
    if data.field not in ("raw_data", _get_typed_field(tensor)):
        return Blob(0, b"" if _get_typed_field(tensor) else None, dtype=dtype)
    if data.field == "raw_data" or data.field in _FLOAT_FIELD_DTYPES:
        return data.content._replace(dtype=dtype)
    # Each element takes at least 1 byte as a varint.
    max_size = data.content.size * max(1, (get_bit_width(dtype) or 0) // 8)
    size = min(_compute_byte_size(tensor), max_size)
    return Blob(
        size, _VarintField(data.content, decode_text(tensor.name), dtype, size), dtype=dtype
    )


def _get_typed_field(tensor: TensorProto) -> str | None:
    try:
        return onnx.helper.tensor_dtype_to_field(tensor.data_type)
    except KeyError:
        return None


def _pack_typed_field(tensor: TensorProto) -> bytes:
    """Return the typed data field of `tensor` in the encoding of `raw_data`."""
    field = _get_typed_field(tensor) or ""
    if field in _FLOAT_FIELD_DTYPES:
        return np.array(getattr(tensor, field), _FLOAT_FIELD_DTYPES[field]).tobytes()
    items = np.array(getattr(tensor, field), "u8" if field == "uint64_data" else "i8")
    return _pack_items(items, get_dtype(tensor.data_type))


def _pack_items(items: Array, dtype: str | None) -> bytes:
    """Pack `items`, each of which is one element, or one byte of 2-bit or 4-bit elements."""
    bits = get_bit_width(dtype) or 8
    if bits == 6:
        return pack_bits(items.astype("u1"), bits)
    return bytes(items.astype(f"<u{max(1, bits // 8)}").tobytes())


def _compute_byte_size(tensor: TensorProto) -> int:
    element_count = count_elements(tuple(tensor.dims)) or 0
    return compute_packed_size(element_count, get_dtype(tensor.data_type)) or 0
