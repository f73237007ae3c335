"""Writing the weights of an ONNX model, either embedded or to an external data file."""

import os
from pathlib import Path

import onnx
from onnx import TensorProto

from irdot.errors import OutputError
from irdot.formats.onnx.proto_traversal import iter_tensors
from irdot.formats.onnx.types import decode_text
from irdot.formats.onnx.weights import WeightResolver
from irdot.formats.onnx.wire_format import (
    PLACEHOLDER_KEY,
    compute_total_size,
    get_placeholder,
    serialize_with_weights,
)
from irdot.formats.serialized_model import (
    SerializedModel,
    WeightPacker,
    check_readable,
    is_file_missing,
)
from irdot.graph import Blob
from irdot.support.atomic_write import check_not_input

MAX_MESSAGE_BYTES = 2**31 - 1  # protobuf's limit
_INLINE_LIMIT_BYTES = 8192  # inference needs shapes and axes inline in the proto
_MAX_FRAMING_BYTES = 32  # growth of the length prefixes that enclose one tensor
_NEW_TENSOR_PREFIX = "new "  # placeholder prefix of tensors created by an edit


class WeightWriter:
    def __init__(self, weights: WeightResolver) -> None:
        self._weights = weights
        self._new_blobs: dict[str | None, Blob] = {}

    def attach_data(self, tensor: TensorProto, blob: Blob) -> None:
        """Store `blob` in the new `tensor`: inline if it is small, and else as a placeholder."""
        check_readable(blob)
        if blob.size < _INLINE_LIMIT_BYTES:
            tensor.raw_data = blob.read()
            return
        # With a digest, two calls of an edited function still give equal FunctionProtos.
        placeholder = f"{_NEW_TENSOR_PREFIX}{blob.compute_digest()}"
        self._new_blobs[placeholder] = blob
        tensor.external_data.add(key=PLACEHOLDER_KEY, value=placeholder)

    def build_contents(self, model: onnx.ModelProto, path: Path) -> SerializedModel:
        """Serialize `model`. External tensors stay external; above 2 GB, all large ones are."""
        external, embedded = [], []
        for tensor in iter_tensors(model):
            if tensor.data_location == TensorProto.EXTERNAL:
                external.append((tensor, self._weights.get_blob(tensor)))
            elif self._weights.has_placeholder(tensor):
                embedded.append((tensor, self._weights.get_blob(tensor)))
            elif tensor.external_data and get_placeholder(tensor) in self._new_blobs:
                embedded.append((tensor, self._new_blobs[get_placeholder(tensor)]))
        size = model.ByteSize() + sum(blob.size + _MAX_FRAMING_BYTES for _, blob in embedded)
        if size > MAX_MESSAGE_BYTES:
            external, embedded = external + embedded, []
        data_path = path.with_name(f"{path.name}.data")
        # An in-memory model has no `Graph.files`, but its weights may still be in a file.
        source_paths = [file.path for file in self._weights.files.values() if file and file.size]
        check_not_input(data_path, source_paths, follow_symlinks=False)
        missing = next(
            (blob.explain_unreadable() for _, blob in external if is_file_missing(blob)), None
        )
        packer = _relocate_external_data(external, data_path)
        for index, (tensor, blob) in enumerate(embedded):
            check_readable(blob)
            tensor.ClearField("external_data")
            tensor.external_data.add(key=PLACEHOLDER_KEY, value=str(index))
        parts = serialize_with_weights(model, [blob for _, blob in embedded])
        if compute_total_size(parts) > MAX_MESSAGE_BYTES:
            raise OutputError(f"{path}: the model exceeds 2 GB even without its large weights")
        return SerializedModel(
            parts, data_path if packer.blobs else None, packer.blobs, missing=missing
        )


class SkeletonWeightWriter(WeightWriter):
    """Builds a proto for analysis only, so large weights are not read and may be unavailable."""

    def attach_data(self, tensor: TensorProto, blob: Blob) -> None:
        if blob.is_readable and blob.size < _INLINE_LIMIT_BYTES:
            super().attach_data(tensor, blob)
        else:
            tensor.external_data.add(key=PLACEHOLDER_KEY, value=_NEW_TENSOR_PREFIX)


def _relocate_external_data(
    tensors: list[tuple[TensorProto, Blob]], data_path: Path
) -> WeightPacker:
    """Point `tensors` at `data_path`. Tensors with missing data keep their original location."""
    packer = WeightPacker()
    missing_locations = {
        os.path.normpath(decode_text(entry.value))
        for tensor, blob in tensors
        for entry in tensor.external_data
        if entry.key == "location" and is_file_missing(blob)
    }
    available = [(tensor, blob) for tensor, blob in tensors if not is_file_missing(blob)]
    if data_path.name in missing_locations and available:
        raise OutputError(
            f"{data_path}: the missing external data has this name, so its tensors would read the "
            "data of other tensors; choose another output"
        )
    for tensor, blob in available:
        offset = packer.allocate_offset(blob)
        tensor.ClearField("external_data")
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in (("location", data_path.name), ("offset", offset), ("length", blob.size)):
            tensor.external_data.add(key=key, value=str(value))
    return packer
