"""`extract`: selects a subgraph and derives its output path."""

import os
import re
import warnings
import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from irdot.analysis.node_selection import (
    NodeSelection,
    include_state_nodes,
    select_between,
    select_matching,
    select_neighborhood,
)
from irdot.analysis.subgraph_extraction import extract_subgraph
from irdot.errors import IrdotWarning, UsageError
from irdot.formats.load import Source, load, load_zero_copy
from irdot.formats.save import check_not_whole_model, get_output_suffix, save_graph
from irdot.graph import Graph, SubgraphPath
from irdot.graph.lookup import resolve_unique_name
from irdot.support.atomic_write import check_output_path
from irdot.support.memory_control import suspend_gc

DEFAULT_DISTANCE = 10
_MAX_LABEL_BYTES = 100  # of the label in a file name; file systems allow 255 bytes
# An output with one of these suffixes is a file. With any other, as in "v1.2", it is a directory.
_FILE_SUFFIXES = (
    ".xml",
    ".onnx",
    ".onnxtxt",
    ".json",
    ".pbtxt",
    ".bin",
    ".svg",
    ".png",
    ".pdf",
    ".html",
    ".dot",
    ".irdot",
    ".npz",
    ".pt2",
)


class Extract(NamedTuple):
    """The files and counts of an extracted subgraph."""

    path: Path
    weights: Path | None
    nodes: int  # copied from the model
    inputs: int
    outputs: int
    values: Path | None = None  # the .npz file with the subgraph's input and output arrays


def extract(
    source: Source,
    node: str | None = None,
    distance: int = DEFAULT_DISTANCE,
    output: str | os.PathLike[str] | None = None,
    *,
    only: str | None = None,
    first: str | Iterable[str] = (),
    last: str | Iterable[str] = (),
    inputs: Any = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    link_weights: bool = False,
    force: bool = False,
) -> Extract:
    """Write a runnable subgraph of an IR or ONNX model, edited or not, in the same format.

    Args:
        source: A path or a graph in memory.
        node: Select the nodes within `distance` edges of the node or tensor with this name.
        distance: The maximum number of edges from `node`; 0 selects only that node.
        output: A file or a directory; by default, the model's directory.
        only: Instead of `node`, select the nodes whose full name matches this glob.
        first: Instead of `node`, select the nodes on paths that start at these nodes.
        last: Instead of `node`, select the nodes on paths that end at these nodes.
        inputs: One sample for the model, as for `verify`, or True for synthetic inputs. The
            subgraph's inputs and outputs in that run are saved next to it as an ``.npz``.
        input_shapes: As for `load`. Synthetic inputs also use these shapes.
        link_weights: Link to the model's ``.bin`` instead of copying the required bytes.
        force: Replace an existing output.

    Returns:
        The paths of the written files, and the subgraph's node, input and output counts.

    Raises:
        LoadError: `source` cannot be read, or its weights are truncated.
        UsageError: The selection matches no node, or `source` is not a runnable model.
        RunError: The runtime rejects the model or the inputs, or crashes.
        OutputError: The output exists, is a file of the model or the inputs, or cannot be written.

    >>> result = extract("samples/cnn.xml", first="stem", last="stem.relu", output="stem.xml")
    >>> result.path.name, result.inputs, result.outputs
    ('stem.xml', 1, 1)
    """
    model = load(load_zero_copy(source), input_shapes=input_shapes)
    suffix = get_output_suffix(model)
    with suspend_gc():
        selection, label = _select_nodes(
            model, node, distance, only, _to_list(first), _to_list(last)
        )
        path = _resolve_output_path(model, output, label, suffix)
        subgraph_path, keys = _get_outermost_selection(selection, label)
        subgraph = extract_subgraph(model, subgraph_path, keys)
    if force and not model.files:
        check_not_whole_model(path, model, subgraph)
    values_path, extra_files = None, {}
    if inputs is not None and inputs is not False:
        from irdot.verification.subgraph_io import write_arrays

        _check_top_level(model, subgraph_path, label)
        values_path = path.with_suffix(".npz")
        _check_outputs(model, inputs, path, values_path, force)
        arrays = _compute_io_arrays(model, subgraph, inputs, input_shapes or {})
        extra_files[values_path] = partial(write_arrays, arrays=arrays)
    saved = save_graph(
        subgraph, path, replace=force, link_weights=link_weights, extra_files=extra_files
    )
    copied_keys = subgraph.nodes.keys() & model.get_subgraph(subgraph_path).nodes.keys()
    return Extract(
        path,
        saved.weights,
        len(copied_keys),
        len(subgraph.inputs),
        len(subgraph.interface.outputs),
        values_path,
    )


def _check_top_level(model: Graph, subgraph_path: SubgraphPath, label: str) -> None:
    if subgraph_path:
        parent = model.nodes[subgraph_path[0][0]]
        raise UsageError(
            f"'{label}' is in a body of '{parent.name}' ({parent.op}), whose values no runtime "
            "exposes; extract that node, or omit --inputs"
        )


def _check_outputs(model: Graph, inputs: Any, path: Path, values_path: Path, force: bool) -> None:
    """Check that both outputs may be written before the model runs, which can be slow."""
    samples = inputs if isinstance(inputs, list | tuple) else [inputs]
    input_paths = [Path(sample) for sample in samples if isinstance(sample, str | os.PathLike)]
    for target in (path, values_path):
        check_output_path(target, [*model.files, *input_paths], overwrite=force)


def _compute_io_arrays(
    model: Graph, subgraph: Graph, inputs: Any, shapes: Mapping[str, Sequence[int]]
) -> Mapping[str, Any]:
    from irdot.report.verify import format_note
    from irdot.verification.subgraph_io import compute_subgraph_io

    sample, shapes = (None, shapes) if inputs is True else (inputs, {})
    arrays, notes = compute_subgraph_io(model, subgraph, sample, shapes)
    for note in notes:
        if note.kind != "synthetic_inputs":  # the caller requested synthetic inputs
            warnings.warn(format_note(note), IrdotWarning, stacklevel=3)
    return arrays


def _to_list(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _get_outermost_selection(selection: NodeSelection, label: str) -> tuple[SubgraphPath, set[int]]:
    """Return the outermost graph of `selection`, and its selected keys and parent node keys."""
    outermost = min(selection, key=len)
    keys = set(selection[outermost])
    for other in selection.keys() - {outermost}:
        if other[: len(outermost)] != outermost:
            raise UsageError(
                f"'{label}' matches nodes in several bodies; select one body, or the parent node"
            )
        parent_key, _ = other[len(outermost)]
        keys.add(parent_key)
    return outermost, keys


def _select_nodes(
    graph: Graph,
    node: str | None,
    distance: int,
    glob: str | None,
    first: list[str],
    last: list[str],
) -> tuple[NodeSelection, str]:
    """Return the selection, and a label for it in the default file name and in errors."""
    if [node is not None, glob is not None, bool(first or last)].count(True) != 1:
        raise UsageError("select the subgraph in one way: NODE, --only, or --from and --to")
    if distance < 0:
        raise UsageError(f"distance={distance} cannot be negative")
    if node is not None:
        node_id = resolve_unique_name(graph, node)
        return select_neighborhood(graph, [node_id], distance), f"{node}_{distance}"
    if glob is not None:
        return include_state_nodes(graph, select_matching(graph, glob)), glob
    label = f"{first[0] if first else 'start'}_to_{last[0] if last else 'end'}"
    return include_state_nodes(graph, select_between(graph, first, last)), label


def _resolve_output_path(
    graph: Graph, output: str | os.PathLike[str] | None, label: str, suffix: str
) -> Path:
    if output is None and not graph.files:
        raise UsageError("`output` is required, since the model was not loaded from a file")
    path = graph.files[0].parent if output is None else Path(output)
    if not (output is None or os.path.isdir(path) or os.fspath(output).endswith(("/", os.sep))):
        if path.suffix.lower() == suffix:
            return path
        if path.suffix.lower() in _FILE_SUFFIXES:
            raise UsageError(
                f"{path}: a subgraph keeps its model's format, so the file must end in {suffix}"
            )
    safe_label = re.sub(r"[^\w.-]+", "_", label).strip("_.")
    if len(safe_label.encode()) > _MAX_LABEL_BYTES:
        tail = safe_label.encode()[-_MAX_LABEL_BYTES:].decode(errors="ignore")
        safe_label = f"{zlib.crc32(safe_label.encode()):08x}_{tail}"
    title = re.sub(r"[/:]+", "_", graph.title).replace(os.sep, "_")
    return path / f"{title}_{safe_label}{suffix}"
