"""`load`: dispatching a path or an in-memory object to the reader of its format."""

import io
import os
import re
import stat
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from irdot.errors import LoadError
from irdot.formats.registry import AMBIGUOUS_SUFFIXES, FORMATS, Converter
from irdot.graph import LFS_POINTER_PREFIX, Graph
from irdot.support.limits import MAX_FILE_BYTES
from irdot.support.memory_control import suspend_gc
from irdot.support.text_formatting import format_bytes, format_list

# A path, "-" for standard input, the bytes of a file, a Graph, or an object with a converter.
# Naming those types would import their packages.
Source = Any
_Reader = Callable[[BinaryIO, Path | None], Graph]

_SUPPORTED_FORMATS_HINT = (
    "irdot reads OpenVINO IR (.xml), ONNX (.onnx, .onnxtxt), PyTorch programs (.pt2), DOT (.dot) "
    "and snapshots (.irdot)"
)
_UNZIPPED_PT2_GLOBS = ("archive_format", "*/archive_format", "serialized_exported_program.json")
_HEAD_BYTES = 1024  # how much of a file is read to detect its format
_PIPE_CHUNK_BYTES = 1 << 24  # read at a time


def load(
    source: Source,
    *,
    data_nodes: bool = False,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
) -> Graph:
    """Take an immutable snapshot of a model file, a directory with one model, or a live graph.

    Args:
        source: A path, ``"-"`` for standard input, the bytes of a file, a networkx graph, an
            `openvino.Model`, an `onnx.ModelProto`, an `onnx_ir.Model`, a
            `torch.onnx.ONNXProgram`, a `torch.export.ExportedProgram`, or a `GraphModule` or
            `Graph` of torch.fx. An `irdot.Graph` is returned unchanged.
        data_nodes: Keep the data nodes of a networkx graph, which otherwise become tensors.
        input_shapes: Sizes for the dynamic dims of inputs, as in ``{"tokens": (1, 128)}``, from
            which the other shapes are inferred again. A dim of -1 is left unchanged. Supported
            for ONNX, PyTorch and IR; IR needs the openvino package.

    Returns:
        The graph, even if it is invalid. Weights in a file are read on demand.

    Raises:
        LoadError: The source cannot be read, or exceeds one of irdot's limits.
        UsageError: `input_shapes` has an unknown input name or an incompatible shape.

    >>> load("samples/cnn.xml")
    <irdot.Graph 'cnn': 38 nodes, 39 edges>
    """
    graph = _load_source(source, data_nodes=data_nodes)
    if not input_shapes:
        return graph
    from irdot.formats.input_shapes import override_input_shapes

    with suspend_gc():
        return override_input_shapes(graph, input_shapes)


def load_zero_copy(source: Source) -> Graph:
    """Load `source` without copying its weights, which must not change while they are in use."""
    return _load_source(source, copy_weights=False)


def _load_source(source: Source, *, data_nodes: bool = False, copy_weights: bool = True) -> Graph:
    if isinstance(source, Graph):
        return source
    with suspend_gc():
        if isinstance(source, str | os.PathLike):
            return _load_path(os.fspath(source))
        if isinstance(source, bytes | bytearray | memoryview):
            _check_size(memoryview(source).nbytes)
            return _read_stream(io.BytesIO(bytes(source)), None)  # copies only a mutable buffer
        if data_nodes and is_instance(source, "networkx", "Graph"):
            from irdot.formats.networkx.reader import convert

            return convert(source, data_nodes=True)
        if converter := _find_converter(source):
            return converter(source, copy_weights=copy_weights)
    if is_instance(source, "torch.nn", "Module"):
        raise LoadError(
            f"a {type(source).__name__} is a module and has no graph yet; "
            "give torch.export.export(model, inputs) or torch.fx.symbolic_trace(model)"
        )
    raise LoadError(
        f"cannot load a {type(source).__name__}; give a path, bytes, a networkx graph, "
        "an openvino.Model, an onnx.ModelProto, an onnx_ir.Model, a torch.fx.GraphModule, "
        "a torch.export.ExportedProgram or an irdot.Graph"
    )


def load_single_file(path: Path) -> Graph:
    """Load `path` without any weight file beside it. Error messages omit the file name."""
    with suspend_gc(), path.open("rb") as file:
        _check_size(os.fstat(file.fileno()).st_size)
        read = _select_reader(file.read(_HEAD_BYTES), path)
        file.seek(0)
        return read(file, None)


def is_graph(item: object) -> bool:
    """Return whether `item` is an in-memory graph that `load` accepts."""
    if isinstance(item, bytes | bytearray | memoryview):
        return _find_reader_by_signature(bytes(item[:_HEAD_BYTES])) is not None
    return isinstance(item, Graph) or _find_converter(item) is not None


def is_instance(item: object, module: str, class_name: str) -> bool:
    """Test `isinstance` without importing `module`: no instance exists before its import."""
    return isinstance(item, getattr(sys.modules.get(module), class_name, ()))


def _find_converter(source: object) -> Converter | None:
    """Return the converter that is registered for the class of `source`, if any."""
    converters = (entry for spec in FORMATS.values() for entry in spec.converters.items())
    return next((convert for key, convert in converters if is_instance(source, *key)), None)


def list_model_files(directory: Path) -> list[Path]:
    """Return the files directly in `directory` that have a format's suffix, sorted by name."""
    suffixes = {suffix for spec in FORMATS.values() for suffix in spec.suffixes}
    return sorted(
        path
        for path in directory.iterdir()
        if path.suffix.lower() in suffixes
        and not path.name.startswith(".")
        and path.is_file()
        and (path.suffix.lower() not in AMBIGUOUS_SUFFIXES or _has_onnx_header(path))
    )


def _has_onnx_header(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        head = _strip_encoding_bytes(file.read(_HEAD_BYTES))
        return b"ir_version" in head or b"irVersion" in head
    return False


def _load_path(path_text: str) -> Graph:
    display_name = "standard input" if path_text == "-" else path_text
    try:
        if path_text == "-":
            return _read_stream(sys.stdin.buffer, None)
        path = Path(path_text)
        if path.is_dir():
            path = _find_single_model(path)
            display_name = str(path)
        if path.suffix.lower() == ".bin":
            model = path.with_suffix(".xml")
            raise LoadError(f"a .bin holds only weights; give the model's graph, {model}")
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            _check_size(status.st_size)
            if not stat.S_ISREG(status.st_mode):
                return _read_stream(file, None)
            graph = _read_stream(file, path.absolute())
            # Weights are located by path, so after a concurrent save they belong to another model.
            if not os.path.samestat(status, path.stat()):
                raise LoadError("the file was replaced while it was being read; load it again")
            return graph
    except OSError as error:
        raise LoadError(f"{display_name}: {error.strerror}") from error
    except LoadError as error:
        raise LoadError(f"{display_name}: {error}") from error.__cause__


def _find_single_model(directory: Path) -> Path:
    candidates = list_model_files(directory)
    # Exporters put tokenizers beside the model, and users save irdot's outputs there.
    tokenizer_stems = ("openvino_tokenizer", "openvino_detokenizer")
    suffixes = {spec.suffixes[0] for spec in FORMATS.values() if spec.is_model}
    candidates = [
        p for p in candidates if p.suffix.lower() in suffixes and p.stem not in tokenizer_stems
    ] or candidates
    if not candidates and any(any(directory.glob(pattern)) for pattern in _UNZIPPED_PT2_GLOBS):
        raise LoadError("this is a .pt2 that was unzipped; give the archive, or zip it again")
    if not candidates:
        raise LoadError(f"this directory contains no model; {_SUPPORTED_FORMATS_HINT}")
    if len(candidates) > 1:
        names = format_list([path.name for path in candidates], 12)
        raise LoadError(f"this directory contains {len(candidates)} models; specify one of {names}")
    return candidates[0]


def _read_stream(file: BinaryIO, path: Path | None) -> Graph:
    head = file.read(_HEAD_BYTES)
    read = _select_reader(head, path)
    if not file.seekable() or file.tell() != len(head):
        file = _buffer_pipe(head, file)
    file.seek(0)
    return read(file, path)


def _buffer_pipe(head: bytes, pipe: BinaryIO) -> BinaryIO:
    buffer = io.BytesIO()
    buffer.write(head)
    while chunk := pipe.read(_PIPE_CHUNK_BYTES):
        buffer.write(chunk)
        _check_size(buffer.tell())
    return buffer


def _select_reader(head: bytes, path: Path | None) -> _Reader:
    """Return the reader for the suffix of `path`, or else for `head`, the start of the file."""
    if not head:
        raise LoadError("the file is empty")
    if head.startswith(LFS_POINTER_PREFIX):
        raise LoadError("this is a Git LFS pointer, not the model; run `git lfs pull`")
    suffix = path.suffix.lower() if path else None
    readers = (spec.read for spec in FORMATS.values() if suffix in spec.suffixes)
    if read := next(readers, None) or _find_reader_by_signature(head):
        return read
    raise LoadError(f"not a model; {_SUPPORTED_FORMATS_HINT}")


def _find_reader_by_signature(head: bytes) -> _Reader | None:
    """Return the reader of the first format whose signature matches `head`, if any."""
    specs = (spec for spec in FORMATS.values() if spec.signature)
    text = _strip_encoding_bytes(head)
    return next((spec.read for spec in specs if re.match(spec.signature, text)), None)


def _strip_encoding_bytes(head: bytes) -> bytes:
    return head.translate(None, b"\0\xef\xbb\xbf\xfe\xff")  # byte-order marks and UTF-16/32 padding


def _check_size(byte_count: int) -> None:
    if byte_count > MAX_FILE_BYTES:
        limit = format_bytes(MAX_FILE_BYTES)
        raise LoadError(f"larger than {limit}, which is irdot's limit for a graph")
