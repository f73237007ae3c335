"""Lazy access to the data of constants."""

import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from io import BufferedReader
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple, Protocol

from irdot.errors import LoadError
from irdot.graph.dtypes import DTYPES, compute_packed_size
from irdot.graph.tensor import Tensor, count_elements

# A multiple of every element width. From 128 kB up, malloc maps each buffer from the operating
# system, which is slower.
CHUNK_BYTES = 96 * 1024
LFS_POINTER_PREFIX = b"version https://git-lfs"
_LFS_POINTER_SIZES = range(101, 1024)  # bytes; a pointer typically has about 130
_LFS_OBJECT_ID = rb"(?m)^oid (sha256:[0-9a-f]{64})\s*$"
_MAX_OPEN_FILES = 64  # ONNX can store each tensor in a separate file


class WeightFile(NamedTuple):
    """A weight file and its status at load time. `size` is None if it was missing."""

    path: Path
    size: int | None = None
    mtime_ns: int = 0
    lfs_object_id: str | None = None  # ``sha256:...``, if the file is a Git LFS pointer
    reference_error: str | None = None  # why the model's reference to the file is invalid

    @classmethod
    def from_path(cls, path: Path) -> WeightFile:
        path = path.absolute()
        try:
            status = path.stat()
        except OSError:
            return cls(path)
        return cls(path, status.st_size, status.st_mtime_ns) if path.is_file() else cls(path)

    @classmethod
    def from_path_or_lfs_pointer(cls, path: Path) -> WeightFile:
        """Like `from_path`, but treat a Git LFS pointer as a missing file instead of as weights."""
        file = cls.from_path(path)
        if file.size is None or file.size not in _LFS_POINTER_SIZES:
            return file
        content = Blob(file.size, file).read()
        if not content.startswith(LFS_POINTER_PREFIX):
            return file
        object_id = re.search(_LFS_OBJECT_ID, content)
        return cls(file.path, lfs_object_id=object_id[1].decode() if object_id else None)

    def compute_object_id(self) -> str | None:
        """Return the Git LFS object id of the file's content, or None if the file is missing."""
        import hashlib

        if self.size is None:
            return self.lfs_object_id
        with self.open() as file:
            return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"

    def open(self) -> BufferedReader:
        changed_error = LoadError(f"{self.path}: changed since the graph was loaded; load it again")
        try:
            status = self.path.stat()
            if (status.st_size, status.st_mtime_ns) != (self.size, self.mtime_ns):
                raise changed_error
            return self.path.open("rb")
        except FileNotFoundError:
            raise changed_error from None
        except OSError as error:
            raise LoadError(f"{self.path}: cannot read: {error.strerror}") from error


class EncodedStore(Protocol):
    """Data in another encoding, which can only be decoded sequentially."""

    @property
    def size(self) -> int: ...

    def iter_decoded(self) -> Iterator[bytes]: ...


class MissingWeights(NamedTuple):
    """Why weights are unavailable. `source` is the name of their file, or else of their graph."""

    kind: Literal["cut_short", "invalid_reference", "lfs_pointer", "no_file", "not_held"]
    source: str

    def __str__(self) -> str:
        """Return the text that both errors and reports use."""
        descriptions = {
            "cut_short": "is truncated",
            "invalid_reference": "is referred to by an invalid external_data entry",
            "lfs_pointer": "is a Git LFS pointer",
            "no_file": "is missing",
            "not_held": "does not hold them",
        }
        return f"{self.source} {descriptions[self.kind]}"


class Blob(NamedTuple):
    """`size` little-endian bytes at `offset` in `store`, in the encoding of codec.py.

    The location identifies constants that share storage, and is never compared. A memoryview
    store must be a flat byte buffer that is never modified.
    """

    size: int
    store: WeightFile | EncodedStore | bytes | memoryview | None = None
    offset: int = 0
    dtype: str | None = None
    digest: str | None = None  # the result of `compute_digest`, if known without the data

    def __repr__(self) -> str:
        return f"<{self.size:,} bytes of {self.dtype or 'unknown type'}>"

    @property
    def is_readable(self) -> bool:
        """Whether all the bytes are available."""
        if self.store is None:
            return False
        length = len(self.store) if isinstance(self.store, bytes | memoryview) else self.store.size
        return length is not None and 0 <= self.offset <= self.offset + self.size <= length

    def explain_unreadable(self) -> MissingWeights:
        if not isinstance(self.store, WeightFile):
            return MissingWeights("not_held", "its source")
        path = self.store.path
        if self.store.reference_error:
            return MissingWeights("invalid_reference", path.name)
        if self.store.size is not None:
            return MissingWeights("cut_short", path.name)
        return MissingWeights("lfs_pointer" if path.is_file() else "no_file", path.name)

    def iter_chunks(self, chunk_bytes: int = CHUNK_BYTES) -> Iterator[bytes]:
        """Yield the data of this readable blob in chunks of `chunk_bytes`."""
        if isinstance(self.store, WeightFile):
            with self.store.open() as file:
                yield from _iter_file_chunks(file, self, chunk_bytes)
        elif isinstance(self.store, bytes | memoryview):
            end = self.offset + self.size
            for start in range(self.offset, end, chunk_bytes):
                yield bytes(self.store[start : min(start + chunk_bytes, end)])
        elif self.store is not None:
            yield from _iter_fixed_chunks(self.store.iter_decoded(), self.size, chunk_bytes)

    def read(self) -> bytes:
        return b"".join(self.iter_chunks())

    def compute_digest(self) -> str | None:
        """Return the digest that snapshots store, or None if it is unknown and unreadable."""
        if self.digest is not None or not self.is_readable:
            return self.digest
        return hash_chunks(self.iter_chunks())


class BlobReader(ExitStack):
    """Keeps weight files open, since opening one for each constant costs more than reading it."""

    def __init__(self) -> None:
        super().__init__()
        self._files: dict[int, BinaryIO] = {}

    def iter_chunks(self, blob: Blob, chunk_bytes: int = CHUNK_BYTES) -> Iterator[bytes]:
        """Like `Blob.iter_chunks`, but reuse open files."""
        store = blob.store
        if not isinstance(store, WeightFile):
            return blob.iter_chunks(chunk_bytes)
        if id(store) not in self._files:
            if len(self._files) >= _MAX_OPEN_FILES:
                return blob.iter_chunks(chunk_bytes)
            self._files[id(store)] = self.enter_context(store.open())
        return _iter_file_chunks(self._files[id(store)], blob, chunk_bytes)


def _iter_file_chunks(file: BinaryIO, blob: Blob, chunk_bytes: int) -> Iterator[bytes]:
    for offset in range(0, blob.size, chunk_bytes):
        file.seek(blob.offset + offset)
        yield file.read(min(chunk_bytes, blob.size - offset))


def _iter_fixed_chunks(parts: Iterator[bytes], size: int, chunk_bytes: int) -> Iterator[bytes]:
    buffer = bytearray()
    for offset in range(0, size, chunk_bytes):
        length = min(chunk_bytes, size - offset)
        while len(buffer) < length:
            buffer += next(parts)
        yield bytes(buffer[:length])
        del buffer[:length]


def hash_chunks(chunks: Iterable[bytes]) -> str:
    """Return the first 16 hex digits of the SHA-256 of `chunks`."""
    import hashlib

    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()[:16]


def read_small_values(blob: Blob, tensor: Tensor, limit: int) -> tuple[int | float, ...] | None:
    """Return the values of `blob`, or None unless they are real, readable and at most `limit`."""
    count, dtype = count_elements(tensor.shape), blob.dtype or tensor.dtype or ""
    size = compute_packed_size(count or 0, dtype)
    if count is None or count > limit or size is None or size > blob.size or not blob.is_readable:
        return None
    data = blob._replace(size=size).read()
    if code := DTYPES[dtype].struct:  # avoids importing numpy in most commands
        return struct.unpack(f"<{count}{code}", data)
    from irdot.graph.codec import decode

    values = decode(data, dtype)[:count]
    return None if values.dtype.kind == "c" else tuple(values.tolist())


def pack_values(values: Sequence[float], dtype: str) -> Blob:
    """Return a blob of `values` in `dtype`; the inverse of `read_small_values`."""
    if code := DTYPES[dtype].struct:
        data = struct.pack(f"<{len(values)}{code}", *values)
    else:
        import numpy

        from irdot.graph.codec import encode

        data = encode(numpy.array(values, "f8"), dtype)
    return Blob(len(data), data, dtype=dtype)


def pack_strings(strings: Sequence[bytes], digest: str | None = None) -> Blob:
    """Return `strings` in IR's encoding: the count, count + 1 offsets, and then the text."""
    header = struct.pack(f"<{len(strings) + 2}i", len(strings), 0, *accumulate(map(len, strings)))
    data = header + b"".join(strings)
    return Blob(len(data), data, 0, "string", digest)
