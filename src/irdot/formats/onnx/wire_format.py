"""Removing the weights from a serialized ONNX model without reading them, and reinserting them.

A protobuf message is a sequence of fields, and message and bytes fields are length-prefixed. A
scan can therefore skip 90 MB of weights, and pass the remaining kilobytes to the parser. A tensor
whose data is removed gets a placeholder: an index in `external_data` under `PLACEHOLDER_KEY`.
"""

import io
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

from google.protobuf.message import DecodeError
from onnx import ModelProto, TensorProto

from irdot.graph import Blob

PLACEHOLDER_KEY = "irdot"  # ONNX ignores `external_data` unless the tensor is external
MAX_INLINE_BYTES = 4096  # a message up to this size is parsed with its data

_VARINT, _FIXED64, _LENGTH_DELIMITED, _START_GROUP, _END_GROUP, _FIXED32 = range(6)  # wire types
_MAX_DEPTH = 100  # of nested messages and groups; the limit of the protobuf parser
_DATA_FIELDS = {
    field.number: field.name
    for field in TensorProto.DESCRIPTOR.fields
    if field.name.endswith("_data") and field.name != "external_data"
}


class _WireField(NamedTuple):
    number: int
    is_delimited: bool
    start: int
    payload_start: int
    end: int


# Takes the field name, offset and length of a tensor's data, and returns its placeholder.
RegisterData = Callable[[str, int, int], str]


def parse_without_weights(file: BinaryIO, register_data: RegisterData) -> ModelProto:
    """Parse the model in `file`, replacing the data of each large tensor with a placeholder."""
    size = file.seek(0, io.SEEK_END)
    model: ModelProto = ModelProto.FromString(
        _strip_message(file, 0, size, ModelProto.DESCRIPTOR, register_data, 0)
    )
    return model


def serialize_with_weights(model: ModelProto, blobs: Sequence[Blob]) -> list[bytes | Blob]:
    """Serialize `model`, with `blobs[i]` as the `raw_data` of the tensor with placeholder i."""
    return _insert_weights(model.SerializeToString(), ModelProto.DESCRIPTOR, blobs)


def compute_total_size(parts: Sequence[bytes | Blob]) -> int:
    return sum(part.size if isinstance(part, Blob) else len(part) for part in parts)


def encode_field_header(number: int, length: int) -> bytes:
    """Return the tag and the length prefix of the length-delimited field `number`."""
    return _encode_varint(number << 3 | _LENGTH_DELIMITED) + _encode_varint(length)


def get_placeholder(tensor: TensorProto) -> str | None:
    if tensor.data_location == TensorProto.EXTERNAL:
        return None
    return next(
        (entry.value for entry in tensor.external_data if entry.key == PLACEHOLDER_KEY), None
    )


def _strip_message(
    file: BinaryIO, start: int, end: int, descriptor: Any, register_data: RegisterData, depth: int
) -> bytes:
    if descriptor is TensorProto.DESCRIPTOR:
        return _strip_tensor(file, start, end, register_data)
    parts = []
    copied_end = start
    for field in _iter_fields(file, start, end, longer_than=MAX_INLINE_BYTES):
        field_type = _get_message_descriptor(descriptor, field)
        if field_type is not None and depth < _MAX_DEPTH:
            content = _strip_message(
                file, field.payload_start, field.end, field_type, register_data, depth + 1
            )
            parts += [
                _read_range(file, copied_end, field.start),
                encode_field_header(field.number, len(content)),
                content,
            ]
            copied_end = field.end
    return b"".join([*parts, _read_range(file, copied_end, end)])


def _strip_tensor(file: BinaryIO, start: int, end: int, register_data: RegisterData) -> bytes:
    """Replace the data with a placeholder, if it is one contiguous field and not strings."""
    data = None
    for field in _iter_fields(file, start, end):
        name = _DATA_FIELDS.get(field.number)
        if name and (data or not field.is_delimited or name == "string_data"):
            return _read_range(file, start, end)
        if name:
            data = field
    if data is None:
        return _read_range(file, start, end)
    stub = TensorProto()
    placeholder = register_data(
        _DATA_FIELDS[data.number], data.payload_start, data.end - data.payload_start
    )
    stub.external_data.add(key=PLACEHOLDER_KEY, value=placeholder)
    other_fields = _read_range(file, start, data.start) + _read_range(file, data.end, end)
    return bytes(stub.SerializeToString()) + other_fields


def _insert_weights(data: bytes, descriptor: Any, blobs: Sequence[Blob]) -> list[bytes | Blob]:
    if PLACEHOLDER_KEY.encode() not in data:
        return [data]
    if descriptor is TensorProto.DESCRIPTOR:
        tensor = TensorProto.FromString(data)
        if (placeholder := get_placeholder(tensor)) is None:
            return [data]
        tensor.ClearField("external_data")
        blob = blobs[int(placeholder)]
        return [
            tensor.SerializeToString(),
            encode_field_header(TensorProto.RAW_DATA_FIELD_NUMBER, blob.size),
            blob,
        ]
    parts: list[bytes | Blob] = []
    copied_end = 0
    for field in _iter_fields(io.BytesIO(data), 0, len(data)):
        if (field_type := _get_message_descriptor(descriptor, field)) is not None:
            content = _insert_weights(data[field.payload_start : field.end], field_type, blobs)
            if len(content) > 1:  # a blob was inserted
                header = encode_field_header(field.number, compute_total_size(content))
                parts += [data[copied_end : field.start], header, *content]
                copied_end = field.end
    return [*parts, data[copied_end:]]


def _get_message_descriptor(descriptor: Any, field: _WireField) -> Any:
    """Return the descriptor of the message type of `field`, or None if it is not a message."""
    field_descriptor = descriptor.fields_by_number.get(field.number)
    return field_descriptor.message_type if field_descriptor and field.is_delimited else None


def _iter_fields(
    file: BinaryIO, start: int, end: int, longer_than: int = -1
) -> Iterator[_WireField]:
    """Yield the fields from `start` to `end`. A group is one opaque field; ONNX defines none."""
    while start < end:
        number, wire_type, payload, field_end = _read_record(file, start, end)
        if wire_type == _START_GROUP:
            field_end = _find_group_end(file, number, payload, end)
        elif wire_type == _END_GROUP:
            raise DecodeError(f"group {number} has an end tag and no start tag")
        if field_end - payload > longer_than:
            yield _WireField(number, wire_type == _LENGTH_DELIMITED, start, payload, field_end)
        start = field_end


def _find_group_end(file: BinaryIO, number: int, offset: int, end: int) -> int:
    """Return the offset after the end tag of group `number`, whose content starts at `offset`."""
    open_groups = [number]
    while open_groups:
        if offset == end:
            raise DecodeError(f"group {open_groups[-1]} has no end tag")
        number, wire_type, _, offset = _read_record(file, offset, end)
        if wire_type == _START_GROUP:
            open_groups.append(number)
            if len(open_groups) > _MAX_DEPTH:
                raise DecodeError(f"groups nest more than {_MAX_DEPTH} deep")
        elif wire_type == _END_GROUP and (expected := open_groups.pop()) != number:
            raise DecodeError(f"group {expected} has the end tag of group {number}")
    return offset


def _read_record(file: BinaryIO, start: int, end: int) -> tuple[int, int, int, int]:
    """Return the field number, wire type, payload offset and end of the record at `start`."""
    file.seek(start)
    number, wire_type = divmod(_read_varint(file), 8)
    length = 0
    if wire_type == _LENGTH_DELIMITED:
        length = _read_varint(file)
    elif wire_type == _VARINT:
        _read_varint(file)
    elif wire_type in (_FIXED32, _FIXED64):
        length = 4 if wire_type == _FIXED32 else 8
    elif wire_type not in (_START_GROUP, _END_GROUP):
        raise DecodeError(f"field {number} has the unknown wire type {wire_type}")
    payload = file.tell()
    if not number or payload + length > end:
        raise DecodeError(f"field {number} has an invalid number or ends after its message")
    return number, wire_type, payload, payload + length


def _read_range(file: BinaryIO, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)


def _read_varint(file: BinaryIO) -> int:
    value = 0
    for shift in range(0, 70, 7):  # up to 10 bytes of 7 bits each
        byte = file.read(1)
        if not byte:
            break
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return value
    raise DecodeError("unterminated varint")


def _encode_varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)
