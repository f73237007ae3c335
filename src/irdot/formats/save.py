"""Saving a graph in its source format, atomically and never over its source files."""

import os
import shutil
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from irdot.errors import IrdotWarning, LoadError, OutputError, UsageError
from irdot.formats.registry import FormatSpec, get_source_format
from irdot.formats.serialized_model import SerializedModel
from irdot.graph import Blob, BlobReader, Graph
from irdot.support.atomic_write import FileWriter, check_output_path, write_file_set
from irdot.support.memory_control import suspend_gc


class SavedFiles(NamedTuple):
    """The files that `save` wrote."""

    path: Path
    weights: Path | None  # the .bin or external data file, if any


def get_output_suffix(graph: Graph) -> str:
    """Return the suffix of the format of `graph`. Raises UsageError if that has no writer."""
    spec = get_source_format(graph)
    if spec.serialize is None:
        raise UsageError(
            f"{graph.title}: only a graph that was read from IR or ONNX can be written as a "
            "model; PyTorch saves its own programs, and other graphs lack what a runtime needs"
        )
    return spec.suffixes[0]


def get_runtime_path(graph: Graph) -> Path | None:
    """Return the file of `graph` if a runtime reads the same model from it, and otherwise None.

    irdot also reads text formats, any suffix, a .BIN, and the .bin beside a symlink's target.
    """
    if not graph.files or graph.format_data is None:
        return None
    return graph.files[0] if get_source_format(graph).has_runtime_file(graph) else None


def save_graph(
    graph: Graph,
    path: Path,
    *,
    replace: bool,
    link_weights: bool = False,
    extra_files: Mapping[Path, FileWriter] = {},
) -> SavedFiles:
    """Write `graph`, its weights and `extra_files` together. Only `replace` allows overwriting."""
    spec, suffix = get_source_format(graph), get_output_suffix(graph)
    assert spec.serialize
    if path.suffix.lower() != suffix:
        raise UsageError(
            f"{path}: {graph.title} is {spec.title}, and irdot does not translate ops from one "
            f"format into another; the file must end in {suffix}"
        )
    _check_representable(graph)
    with suspend_gc():
        contents = spec.serialize(graph, path, link_weights)
    writers: dict[Path, FileWriter] = {path: partial(_write_parts, contents.model), **extra_files}
    weights_path = contents.weights_path if contents.link or contents.weights else None
    if weights_path and contents.link:
        writers[weights_path] = partial(_link_or_copy, contents.link)
    elif weights_path:
        writers[weights_path] = partial(_write_parts, contents.weights)

    def check_targets() -> None:
        for target in filter(None, (path, contents.weights_path, *extra_files)):
            check_output_path(target, graph.files, replace)
        _check_no_weights_lost(graph, contents, path)

    # Fail before gigabytes are copied. Only under the lock is the state of the targets final.
    check_output_path(path, graph.files, replace)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(
            f"{path.parent}: cannot create the directory: {error.strerror}"
        ) from error
    write_file_set(writers, check_targets)
    if contents.missing:
        warnings.warn(
            f"{contents.missing}, so {spec.missing_weights_warning}", IrdotWarning, stacklevel=3
        )
    return SavedFiles(path, weights_path)


def _check_representable(model: Graph) -> None:
    """Raise if `model` has a defect that a file cannot represent, and that saving would hide."""
    for graph, _, parents, body in model.scopes():
        problems = [edge.message for edge in graph.invalid_edges]
        if any(node.control_dependencies for node in graph.nodes.values()):
            problems.append("a control edge")
        if body and any(entry.node is None for entry in (*body.inputs, *body.outputs)):
            problems.append(f"a port of '{parents[-1]}' that maps to no node of its body")
        if problems:
            raise UsageError(f"{model.title}: cannot be written, since it has {problems[0]}")


def _check_no_weights_lost(graph: Graph, contents: SerializedModel, path: Path) -> None:
    """Raise if writing `contents` to `path` could destroy weights that it does not replace."""
    weights_path = contents.weights_path
    # A reader falls back on ``.BIN``, which a new ``.bin`` would shadow.
    paths = [weights_path] if weights_path else []
    paths += [file.with_suffix(file.suffix.upper()) for file in paths]
    has_weight_file = any(os.path.isfile(file) and file.stat().st_size for file in paths)
    if has_weight_file and not os.path.lexists(path):
        raise OutputError(
            f"{weights_path}: exists without {path.name}, so it may hold the weights of another "
            "model; choose another output, or remove it"
        )
    if contents.missing and (
        has_weight_file
        or _count_stored_bytes(path, get_source_format(graph)) > _count_weight_bytes(graph)
    ):
        raise OutputError(
            f"{path}: has weights, but those of the graph are missing ({contents.missing}); "
            "choose another output"
        )


def check_not_whole_model(path: Path, model: Graph, subgraph: Graph) -> None:
    """Raise if `subgraph` would replace a file that the in-memory `model` may have come from."""
    stored_bytes = _count_stored_bytes(path, get_source_format(model))
    if stored_bytes >= _count_weight_bytes(model) > _count_weight_bytes(subgraph):
        raise OutputError(
            f"{path}: has the weights of a whole model, and the subgraph has only some; "
            "choose another output, or remove it"
        )


def _count_stored_bytes(path: Path, spec: FormatSpec) -> int:
    """Return the size of the weights of the model at `path`, or of the file if it is damaged."""
    if spec.read is None or not os.path.isfile(path):
        return 0
    with path.open("rb") as file:
        try:
            return _count_weight_bytes(spec.read(file, path.absolute()))
        except LoadError:
            return path.stat().st_size


def _count_weight_bytes(graph: Graph) -> int:
    """Return the total size of the readable weights of `graph`."""
    blobs = (blob for node in graph.iter_all_nodes() for blob in node.weights.values())
    return sum(blob.size for blob in blobs if blob.is_readable)


def _write_parts(parts: Sequence[bytes | Blob], path: Path) -> None:
    with path.open("xb") as file, BlobReader() as reader:
        for part in parts:
            file.writelines(reader.iter_chunks(part) if isinstance(part, Blob) else [part])


def _link_or_copy(target: Path, path: Path) -> None:
    try:
        path.symlink_to(target.resolve())
    except OSError:  # symlinks need a privilege on Windows, and some file systems lack them
        shutil.copyfile(target, path)
