"""Streaming comparison of stored weights. Each pair of byte ranges is read once."""

from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

from irdot.graph import (
    VALUE_KEY,
    Blob,
    BlobReader,
    Node,
    WeightFile,
    compute_packed_size,
    get_bit_width,
    read_small_values,
)
from irdot.graph.constants import MAX_SMALL_VALUES, format_values, format_with_distinct_digits

ProgressCallback = Callable[[int, int], None]

_SAMPLE_BYTES = 64  # the prefix of a constant that node matching hashes
_CHUNK_ELEMENTS = 1 << 16  # per chunk, if the dtypes differ


class ProgressTracker:
    """Reports the number of compared weight bytes, and their total, to a callback."""

    def __init__(self, progress: ProgressCallback | None) -> None:
        self._progress = progress
        self.done_bytes = self.total_bytes = 0

    def advance(self, size: int) -> None:
        self.done_bytes += size
        if self._progress and size:
            self._progress(self.done_bytes, self.total_bytes)


class ValueChange(NamedTuple):
    before: str  # the formatted values of a small constant, else empty
    after: str
    max_difference: float | None  # absolute difference; None if the bytes cannot be decoded


type _Comparison = ValueChange | Literal[False]  # False if the weights are equal

_UNMEASURED_CHANGE = ValueChange("", "", None)


class WeightReader(BlobReader):
    """Compares the weights of matched nodes."""

    def __init__(self) -> None:
        super().__init__()
        self._cache: dict[object, _Comparison] = {}
        self.on_read: Callable[[int], None] = lambda size: None
        # By file name, the old and new object id of each changed file behind a Git LFS pointer.
        self.changed_object_ids: dict[str, tuple[str, str]] = {}
        # A Git LFS pointer that could not be compared, since the other weights are not in a file.
        self.unverified_pointer: WeightFile | None = None
        self._compute_object_id = cache(WeightFile.compute_object_id)

    def read_sample(self, node: Node, name: str) -> bytes | None:
        """Return the first bytes of the weights `name` of `node`; None if they are unreadable."""
        blob = node.get_blob(name)
        if blob is None or not blob.is_readable:
            return None
        return next(self.iter_chunks(blob, _SAMPLE_BYTES), b"")

    def compare_weights(self, before: Node, after: Node, name: str) -> _Comparison | None:
        """Return the change to the same-shape weights `name`; False if equal, None if unknown."""
        a, b = before.get_blob(name) or Blob(0), after.get_blob(name) or Blob(0)
        if not (a.is_readable and b.is_readable):
            if pointer := _find_lfs_pointer(a, b):
                return self._compare_object_ids(a, b, pointer)
            return _compare_digests(a, b)
        if a.dtype != b.dtype and not (get_bit_width(a.dtype) and get_bit_width(b.dtype)):
            return None
        key = (id(a.store), a.offset, a.size, a.dtype, id(b.store), b.offset, b.size, b.dtype)
        if key not in self._cache:
            is_same_dtype = a.dtype == b.dtype
            self._cache[key] = (
                self._compare_bytes(a, b) if is_same_dtype else self._compare_values(a, b)
            )
        change = self._cache[key]
        return change and ValueChange(
            *_format_small_constants(before, after, name), change.max_difference
        )

    def _compare_object_ids(self, a: Blob, b: Blob, pointer: WeightFile) -> _Comparison | None:
        """Compare `a` and `b`, one of which is in `pointer`, by the object ids of their files."""
        if not (isinstance(a.store, WeightFile) and isinstance(b.store, WeightFile)):
            if a.is_readable or a.digest or b.is_readable or b.digest:
                self.unverified_pointer = pointer
            return None
        old_id, new_id = self._compute_object_id(a.store), self._compute_object_id(b.store)
        if old_id is None or new_id is None:
            return None
        if old_id != new_id:
            self.changed_object_ids[b.store.path.name] = old_id, new_id
            return None
        if (a.offset, a.size, a.dtype) == (b.offset, b.size, b.dtype):
            return False
        old, new = (f"bytes {blob.offset:,} to {blob.offset + blob.size:,}" for blob in (a, b))
        return ValueChange(old, new, None)

    def _compare_bytes(self, a: Blob, b: Blob) -> _Comparison:
        if a.size != b.size:
            return _UNMEASURED_CHANGE
        is_same_file = isinstance(a.store, WeightFile) and a.store == b.store
        if a.offset == b.offset and (is_same_file or a.store is b.store):
            return False
        differences = []
        for left, right in zip(self.iter_chunks(a), self.iter_chunks(b)):
            self.on_read(len(left))
            if left != right:
                if get_bit_width(a.dtype) is None:
                    return _UNMEASURED_CHANGE
                differences.append(
                    _compute_max_difference(left, a.dtype or "", right, b.dtype or "")
                )
        return ValueChange("", "", max(differences)) if differences else False

    def _compare_values(self, a: Blob, b: Blob) -> _Comparison:
        """Compare the decoded values of blobs of different dtypes, for when types are ignored."""
        bits_a, bits_b = get_bit_width(a.dtype) or 8, get_bit_width(b.dtype) or 8
        count = min(a.size * 8 // bits_a, b.size * 8 // bits_b)
        packed_sizes = compute_packed_size(count, a.dtype), compute_packed_size(count, b.dtype)
        if packed_sizes != (a.size, b.size):
            return _UNMEASURED_CHANGE
        max_difference = 0.0
        chunks_a = self.iter_chunks(a, _CHUNK_ELEMENTS * bits_a // 8)
        for left, right in zip(chunks_a, self.iter_chunks(b, _CHUNK_ELEMENTS * bits_b // 8)):
            self.on_read(len(left))
            max_difference = max(
                max_difference, _compute_max_difference(left, a.dtype or "", right, b.dtype or "")
            )
        return ValueChange("", "", max_difference) if max_difference > 0 else False


def _find_lfs_pointer(*blobs: Blob) -> WeightFile | None:
    files = (blob.store for blob in blobs if isinstance(blob.store, WeightFile))
    return next((file for file in files if file.lfs_object_id), None)


def _compare_digests(a: Blob, b: Blob) -> _Comparison | None:
    old_defect, new_defect = _describe_defect(a), _describe_defect(b)
    if (old_defect and (b.is_readable or b.digest)) or (new_defect and (a.is_readable or a.digest)):
        return ValueChange(old_defect, new_defect, None)
    if not (a.digest or b.digest):
        return None
    digests = {a.compute_digest(), b.compute_digest()}
    if None in digests:
        return None
    return _UNMEASURED_CHANGE if len(digests) > 1 else False


def _describe_defect(blob: Blob) -> str:
    """Return why the file range of `blob` is invalid; empty if it is valid or has no file."""
    if blob.is_readable or not isinstance(blob.store, WeightFile):
        return ""
    if blob.store.reference_error:
        return "invalid external data"
    return "" if blob.store.size is None else "past the end of its file"


def _format_small_constants(before: Node, after: Node, name: str) -> tuple[str, str]:
    """Return the values of the weight `name` in both nodes as text; empty for a large tensor."""
    old, new = (
        (
            read_small_values(node.weights[name], node.outputs[0], MAX_SMALL_VALUES),
            not node.outputs[0].shape,
        )
        if name == VALUE_KEY and node.outputs
        else (None, False)
        for node in (before, after)
    )
    return format_with_distinct_digits(
        old,
        new,
        lambda side, digits: "" if side[0] is None else format_values(side[0], side[1], digits),
    )


def _compute_max_difference(left: bytes, left_dtype: str, right: bytes, right_dtype: str) -> float:
    import numpy as np

    from irdot.graph.codec import decode

    a, b = decode(left, left_dtype), decode(right, right_dtype)
    count = min(len(a), len(b))  # a packed dtype may have trailing padding
    a, b = a[:count], b[:count]
    with np.errstate(all="ignore"):
        differences = np.abs(np.subtract(a, b, dtype=np.result_type(a, b, "f8")))
        max_difference = differences.max(initial=0)
        if not np.isnan(max_difference):
            return float(max_difference)
        if (np.isnan(a) != np.isnan(b)).any():  # NaNs at the same index are equal
            return float("inf")
        return float(np.nan_to_num(differences, posinf=np.inf).max())
