"""A serializer's result: the contents of each file, with weights as references to copy later."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from irdot.errors import LoadError
from irdot.graph import Blob, MissingWeights, WeightFile


class SerializedModel(NamedTuple):
    model: Sequence[bytes | Blob]  # the parts of the model file, in order
    weights_path: Path | None = None  # where a reader looks for weights, even if none are written
    weights: Sequence[Blob] = ()
    link: Path | None = None  # if set, `weights_path` becomes a symlink to this file
    missing: MissingWeights | None = None  # why `model` refers to weights that are not written


class WeightPacker:
    """Assigns offsets in a new weight file. A byte range that blobs share is stored once."""

    def __init__(self) -> None:
        self.blobs: list[Blob] = []
        self._offsets: dict[tuple[int, int, int], int] = {}
        self._size = 0

    def allocate_offset(self, blob: Blob) -> int:
        check_readable(blob)
        byte_range = (id(blob.store), blob.offset, blob.size)
        if byte_range not in self._offsets:
            self._offsets[byte_range] = self._size
            self._size += blob.size
            self.blobs.append(blob)
        return self._offsets[byte_range]


def is_file_missing(blob: Blob) -> bool:
    """Return whether the file of `blob` is absent, as opposed to truncated."""
    return blob.store is None or (isinstance(blob.store, WeightFile) and blob.store.size is None)


def check_readable(blob: Blob) -> None:
    if isinstance(blob.store, WeightFile) and blob.store.size is not None and not blob.is_readable:
        raise LoadError(f"{blob.store.path}: is truncated; copy or export the model again")
    if not blob.is_readable:
        raise LoadError(f"some weights are not available: {blob.explain_unreadable()}")
