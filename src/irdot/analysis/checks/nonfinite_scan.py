"""Chunked counting of NaN and inf in stored weights.

A prefilter on the most significant byte of each element rejects nearly every blob, and only the
rest are decoded and counted. It runs in plain Python, to avoid importing numpy, or with numpy in
several threads for models larger than `PARALLEL_SCAN_BYTES`.
"""

import math
import os
import struct
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from irdot.graph import DTYPES, Blob, BlobReader, WeightFile
from irdot.support.key_matching import group_by

Progress = Callable[[int, int], None]  # receives the scanned and the total bytes

# The possible most significant bytes of NaN and inf, whose exponent bits are all ones.
_NONFINITE_HIGH_BYTES = {
    "f16": b"\x7c\x7d\x7e\x7f\xfc\xfd\xfe\xff",
    "bf16": b"\x7f\xff",
    "f32": b"\x7f\xff",
    "f64": b"\x7f\xff",
    "f8e4m3": b"\x7f\xff",
    "f8e5m2": b"\x7c\x7d\x7e\x7f\xfc\xfd\xfe\xff",
    "f8e8m0": b"\xff",
    "f8e4m3fnuz": b"\x80",
    "f8e5m2fnuz": b"\x80",
}
_COMPONENT_DTYPES = {"c64": "f32", "c128": "f64"}  # a complex number is scanned as two reals
# Below this size, importing numpy and starting threads costs more time than it saves.
PARALLEL_SCAN_BYTES = 300 << 20
_SEGMENT_BYTES = 16 << 20  # the unit of work of a thread
_THREAD_CHUNK_BYTES = 1 << 20  # large, to reduce contention for the GIL
_MAX_THREADS = 8  # more would be limited by memory or disk bandwidth
_SCALAR_BYTES = 8  # a chunk up to this size may be one float, which `_has_high_byte` decodes


class ValueCounts(NamedTuple):
    """The counts of special values in a constant."""

    total: int = 0
    nan: int = 0
    positive_inf: int = 0
    negative_inf: int = 0
    zero: int = 0

    @property
    def is_finite(self) -> bool:
        return not (self.nan or self.positive_inf or self.negative_inf)


def can_be_nonfinite(dtype: str | None) -> bool:
    return dtype in _NONFINITE_HIGH_BYTES or dtype in _COMPONENT_DTYPES


def scan_blobs(blobs: Sequence[Blob], progress: Progress | None = None) -> dict[int, ValueCounts]:
    """Return, by index, the counts of the `blobs` with NaN or inf. Shared bytes are read once."""
    ranges = [(id(blob.store), blob.offset, blob.size, blob.dtype) for blob in blobs]
    groups = list(group_by(range(len(blobs)), ranges.__getitem__).values())
    distinct = [_to_real_dtype(blobs[group[0]]) for group in groups]
    segments = [
        (group_index, segment)
        for group_index, blob in enumerate(distinct)
        for segment in _split_blob(blob)
    ]
    done_bytes, total = 0, sum(blob.size for blob in distinct)
    prefilter = _prefilter_in_threads if total > PARALLEL_SCAN_BYTES else _prefilter_segments
    suspect_indices = set()
    for is_suspect, (group_index, segment) in zip(
        prefilter([segment for _, segment in segments]), segments, strict=True
    ):
        if is_suspect:
            suspect_indices.add(group_index)
        done_bytes += segment.size
        if progress:
            progress(done_bytes, total)
    counts_by_index = {}
    for group_index in sorted(suspect_indices):
        counts = _count_values(distinct[group_index])
        if not counts.is_finite:
            counts_by_index.update(dict.fromkeys(groups[group_index], counts))
    return counts_by_index


def _to_real_dtype(blob: Blob) -> Blob:
    dtype = _COMPONENT_DTYPES.get(blob.dtype or "")
    return blob._replace(dtype=dtype) if dtype else blob


def _split_blob(blob: Blob) -> Iterator[Blob]:
    if not isinstance(blob.store, WeightFile | bytes | memoryview):
        yield blob  # the store has no random access
        return
    for start in range(0, blob.size, _SEGMENT_BYTES):
        yield blob._replace(offset=blob.offset + start, size=min(_SEGMENT_BYTES, blob.size - start))


def _get_item_size(dtype: str) -> int:
    return (DTYPES[dtype].bits or 8) // 8


def _prefilter_segments(segments: list[Blob]) -> Iterator[bool]:
    """Yield whether each of `segments` may contain NaN or inf."""
    with BlobReader() as reader:
        for segment in segments:
            yield any(
                _has_high_byte(chunk, segment.dtype or "") for chunk in reader.iter_chunks(segment)
            )


def _has_high_byte(chunk: bytes, dtype: str) -> bool:
    item_size, struct_code = _get_item_size(dtype), DTYPES[dtype].struct
    # Decode a scalar: the lowest finite float, common in masks, has the high byte of -inf.
    if struct_code and len(chunk) == item_size:
        return not math.isfinite(struct.unpack(f"<{struct_code}", chunk)[0])
    high_bytes = chunk[item_size - 1 :: item_size]
    return any(byte in high_bytes for byte in _NONFINITE_HIGH_BYTES[dtype])


def _prefilter_in_threads(segments: list[Blob]) -> Iterator[bool]:
    """Like `_prefilter_segments`, with numpy, which is faster and releases the GIL."""
    from concurrent.futures import ThreadPoolExecutor

    import numpy as np

    def has_high_byte(chunk: bytes, dtype: str) -> bool:
        item_size = _get_item_size(dtype)
        if item_size == 1 or len(chunk) <= _SCALAR_BYTES:
            return _has_high_byte(chunk, dtype)
        # The signed maximum is the largest positive float; the unsigned one, the most negative.
        signed = np.frombuffer(chunk, f"<i{item_size}", len(chunk) // item_size)
        largest = int(signed.max()), int(signed.view(f"<u{item_size}").max())
        return any(
            word >= 0 and word >> 8 * (item_size - 1) in _NONFINITE_HIGH_BYTES[dtype]
            for word in largest
        )

    def is_suspect(segment: Blob) -> bool:
        chunks = segment.iter_chunks(_THREAD_CHUNK_BYTES)
        return any(has_high_byte(chunk, segment.dtype or "") for chunk in chunks)

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        yield from pool.map(is_suspect, segments)


def _count_values(blob: Blob) -> ValueCounts:
    import numpy as np

    from irdot.graph.codec import decode

    counts: Counter[str] = Counter()
    for chunk in blob.iter_chunks():
        values = decode(chunk, blob.dtype or "")
        counts["total"] += len(values)
        with np.errstate(invalid="ignore"):
            counts["nan"] += int(np.count_nonzero(np.isnan(values)))
            counts["positive_inf"] += int(np.count_nonzero(values == np.inf))
            counts["negative_inf"] += int(np.count_nonzero(values == -np.inf))
            counts["zero"] += int(np.count_nonzero(values == 0))
    return ValueCounts(**counts)
