"""Reading a .pt2 file: a zip with a JSON graph and raw weights. Pickles are never loaded."""

import json
import math
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from irdot.errors import LoadError
from irdot.formats.pytorch.builder import build_graph
from irdot.formats.pytorch.export_json import parse_int64, parse_program, parse_tensor_meta
from irdot.formats.pytorch.strided_tensors import StridedStore, compute_span, is_contiguous
from irdot.formats.pytorch.symbols import format_bounds
from irdot.graph import CHUNK_BYTES, Blob, FrozenDict, Graph, WeightFile, get_bit_width
from irdot.support.limits import MAX_COMPRESSION_RATIO, MAX_FILE_BYTES, MAX_JSON_VALUES
from irdot.support.text_formatting import format_list, truncate_middle

# "model/models/model.json" has the root "model/" and the name "model".
_PROGRAM_ENTRY = re.compile(r"(?P<root>(?:[^/]+/){0,3})models/(?P<name>[^/.][^/]*)\.json")
_PRE_2_8_PROGRAM_ENTRY = "serialized_exported_program.json"
_SCHEMA_VERSIONS = range(5, 9)  # the major versions from torch 2.4 on
_LOCAL_HEADER = struct.Struct("<4s22xHH")  # the signature, and the name and extra field lengths
_ENCRYPTED_FLAG = 1  # a bit of `ZipInfo.flag_bits`
_MIN_EXPANSION_LIMIT_BYTES = 1 << 20  # allowed at any compression ratio
# PyTorch reads no other methods, and zipfile would decompress them past their declared size.
_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_MAX_STRIDED_RANK = 32  # numpy's limit
_MAX_CAUSE_CHARS = 200  # an error may quote a whole entry
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, struct.error)
_SCHEMA_ERRORS = (LookupError, TypeError, ValueError, AttributeError, RuntimeError, OverflowError)


def read_archive(file: BinaryIO, path: Path | None) -> Graph:
    """Return the graph of the single program in the archive `file`."""
    try:
        archive = _Archive(file, path)
        program = archive.read_json(archive.program)
        major = program["schema_version"]["major"]
        if major not in _SCHEMA_VERSIONS:
            raise LoadError(f"its schema has version {major}, and irdot reads 5 to 8")
        bounds = {
            name: format_bounds(_parse_bound(limits["min_val"]), _parse_bound(limits["max_val"]))
            for name, limits in program["range_constraints"].items()
        }
        provenance = FrozenDict(producer=f"pytorch {program.get('torch_version', '')}".strip())
        graph = build_graph(
            parse_program(program["graph_module"], archive.read_weights), bounds, provenance
        )
    except _ZIP_ERRORS as error:
        raise LoadError(f"the archive is damaged or truncated: {error}") from error
    except _SCHEMA_ERRORS as error:
        cause = truncate_middle(repr(error), _MAX_CAUSE_CHARS)
        raise LoadError(f"not a program as torch.export.save writes it: {cause}") from error
    return graph.replace(files=(path,) if path else ())


def _parse_bound(number: Any) -> int | None:
    return None if number is None else int(number)


class _CompressedStore(NamedTuple):
    """A byte range of a compressed entry. Entries are compressed if an archive was re-zipped."""

    file: WeightFile
    entry: zipfile.ZipInfo
    start: int  # the file offset of the compressed bytes
    offset: int
    size: int

    def iter_decoded(self) -> Iterator[bytes]:
        try:
            with self.file.open() as file:
                file.seek(self.start)
                # A ZipFile would parse the central directory again for each tensor.
                entry = zipfile.ZipExtFile(file, "r", self.entry)
                entry.seek(self.offset)
                for position in range(0, self.size, CHUNK_BYTES):
                    chunk = entry.read(min(CHUNK_BYTES, self.size - position))
                    if not chunk:
                        raise EOFError("the entry is truncated")
                    yield chunk
        except (*_ZIP_ERRORS, RuntimeError) as error:
            name = self.entry.filename
            raise LoadError(f"{self.file.path}: {name} is damaged: {error}") from error


class _Archive:
    def __init__(self, file: BinaryIO, path: Path | None) -> None:
        self._file, self._zip = file, zipfile.ZipFile(file)
        self._weight_file = WeightFile.from_path(path) if path else None
        self._size = file.seek(0, 2)
        self._payloads: dict[str, tuple[str, Any]] = {}  # entry name and metadata, by path
        self._blobs: dict[object, Blob] = {}  # by storage key, so tied weights count once
        self._decompressed: dict[str, bytes] = {}  # entries of an in-memory archive, by name
        self._expanded_bytes = 0
        names = self._zip.namelist()
        programs = [match for match in map(_PROGRAM_ENTRY.fullmatch, names) if match]
        if len(programs) > 1:
            program_names = format_list([match["name"] for match in programs], 6)
            raise LoadError(
                f"it contains {len(programs)} programs, {program_names}; save each separately"
            )
        if not programs and _PRE_2_8_PROGRAM_ENTRY not in names:
            raise LoadError(_explain_missing_program(names))
        self.program = programs[0][0] if programs else _PRE_2_8_PROGRAM_ENTRY
        if any(entry.compress_type not in _COMPRESSIONS for entry in self._zip.infolist()):
            raise LoadError("PyTorch does not support its compression method; use deflate")
        for match in programs:
            for kind in ("weights", "constants"):
                directory = f"{match['root']}data/{kind}/"
                if (index := f"{directory}{match['name']}_{kind}_config.json") in names:
                    for name, payload in self.read_json(index)["config"].items():
                        self._payloads[name] = directory + payload["path_name"], payload

    def read_json(self, name: str) -> Any:
        entry = self._zip.getinfo(name)
        if entry.file_size <= MAX_FILE_BYTES:
            text = self._read_entry(entry)
            if len(text) <= MAX_JSON_VALUES or sum(map(text.count, b",[{")) <= MAX_JSON_VALUES:
                return json.loads(text)
        raise LoadError(f"{name} is larger than irdot's limit for a graph")

    def _read_entry(self, entry: zipfile.ZipInfo) -> bytes:
        self._count_expansion(entry.file_size, entry.filename)
        with self._zip.open(entry) as file:
            return file.read(entry.file_size)  # the size argument bounds the decompression

    def _count_expansion(self, size: int, name: str) -> None:
        """Add `size` to the bytes that the archive expands to, and raise for a zip bomb."""
        self._expanded_bytes += size
        limit = max(_MIN_EXPANSION_LIMIT_BYTES, MAX_COMPRESSION_RATIO * self._size)
        if self._expanded_bytes > limit:
            raise LoadError(
                f"at {name}, it expands to more than {MAX_COMPRESSION_RATIO} times its size"
            )

    def read_weights(self, path: str) -> tuple[Blob | None, object]:
        """Return the blob at `path` (None if pickled) and a key that is equal for tied weights."""
        name, payload = self._payloads.get(path, ("", None))
        if payload is None or payload["use_pickle"]:
            return None, path
        meta = payload["tensor_meta"]
        shape, strides = ([parse_int64(n) for n in meta[field]] for field in ("sizes", "strides"))
        dtype, storage_offset = parse_tensor_meta(meta).dtype, parse_int64(meta["storage_offset"])
        if min(storage_offset, *shape, *strides, 0) < 0 or len(shape) != len(strides):
            raise LoadError(f"'{path}' has invalid sizes, strides or storage_offset")
        storage_key = (name, storage_offset, *shape, *strides, dtype)
        if storage_key in self._blobs:
            return self._blobs[storage_key], storage_key
        item_size = (get_bit_width(dtype) or 0) // 8
        size = math.prod(shape) * item_size
        span = self._get_byte_range(
            name, storage_offset * item_size, compute_span(shape, strides) * item_size
        )
        if not item_size or not span.is_readable:
            return Blob(size, dtype=dtype), path
        self._count_expansion(max(size, span.size), path)
        if not is_contiguous(shape, strides):
            if len(shape) > _MAX_STRIDED_RANK:
                raise LoadError(f"non-contiguous '{path}' has more than {_MAX_STRIDED_RANK} dims")
            span = Blob(size, StridedStore(span, shape, strides, item_size, size))
        if not size:
            return span._replace(dtype=dtype), path
        self._blobs[storage_key] = span._replace(dtype=dtype)
        return self._blobs[storage_key], storage_key

    def _get_byte_range(self, name: str, offset: int, size: int) -> Blob:
        """Return a byte range of entry `name`. It is empty in an export without weights."""
        entry = self._zip.NameToInfo.get(name)
        if entry is None or offset + size > entry.file_size:
            return Blob(size)
        if self._weight_file is None:
            if name not in self._decompressed:
                self._decompressed[name] = self._read_entry(entry)
            return Blob(size, self._decompressed[name], offset)
        self._file.seek(entry.header_offset)
        signature, *lengths = _LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size))
        if signature != b"PK\x03\x04":
            raise zipfile.BadZipFile(f"{name} has no local header at its recorded offset")
        if entry.flag_bits & _ENCRYPTED_FLAG:
            raise LoadError(f"{name} is encrypted")
        start = self._file.tell() + sum(lengths)
        if entry.compress_type == zipfile.ZIP_STORED:
            return Blob(size, self._weight_file, start + offset)
        self._count_expansion(offset, name)  # seeking decompresses the preceding bytes
        return Blob(size, _CompressedStore(self._weight_file, entry, start, offset, size))


def _explain_missing_program(names: list[str]) -> str:
    if any("/aotinductor/" in name for name in names):
        return "it holds compiled code and no graph; save the program with torch.export.save"
    if any(name.endswith("data.pkl") for name in names):
        return (
            "this is a checkpoint or TorchScript, which are pickles that irdot never opens; "
            "export the model, and save it with torch.export.save"
        )
    return "this zip holds no program of torch.export"
