"""Traces from files: OpenVINO's per-pass dumps, or any sequence of models."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from irdot.api.trace import Trace
from irdot.compare.weights.byte_comparison import ProgressCallback
from irdot.errors import IrdotWarning, LoadError
from irdot.formats.load import list_model_files, load
from irdot.formats.openvino.dumps import has_same_files
from irdot.graph.path_redaction import shorten_paths
from irdot.runtimes.openvino_dumps.dump_directory import Dump
from irdot.support.text_formatting import format_list
from irdot.trace.dump_graph_names import DumpLabeler
from irdot.trace.timeline import Step

_Path = str | os.PathLike[str]


def trace_files(
    paths: _Path | Sequence[_Path],
    *,
    ignore: str | Iterable[str] = (),
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    verify: Any = None,
    tolerance: float | None = None,
    progress: ProgressCallback | None = None,
) -> Trace:
    """Trace models that were saved after each pass.

    Args:
        paths: A directory of OpenVINO dumps or other models, or model files in pass order.
        ignore: The differences to ignore, as for `diff`.
        input_shapes: The input shapes for each file, as for `load`.
        verify: Inputs to run each model on, or True for synthetic inputs, as for `Trace`.
        tolerance: As for `verify`.
        progress: Called with the number of processed files and the total.

    Returns:
        A trace with one step per file. A read error becomes that step's `problem`.

    Raises:
        LoadError: A path does not exist, or no file can be read.

    >>> trace = trace_files(["samples/cnn.xml", "samples/cnn_int8.xml"])
    >>> [(step.name, step.nodes) for step in trace.steps]
    [('cnn', 38), ('cnn_int8', 78)]
    """
    input_paths = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
    trace = Trace(ignore=ignore, verify=verify, tolerance=tolerance, input_shapes=input_shapes)
    dumps = _collect_dumps(input_paths)
    labeler = DumpLabeler(dumps)
    with trace:
        for index, dump in enumerate(dumps):
            if progress:
                progress(index, len(dumps))
            add_dump(trace, dump, labeler, input_shapes)
            trace.files.update(dump.files)
    if not trace.timelines:
        suffix = "; no other file can be read either" if len(dumps) > 1 else ""
        raise LoadError(f"{dumps[0].path}: {trace.steps[0].problem}{suffix}")
    return trace


def add_dump(
    trace: Trace,
    dump: Dump,
    labeler: DumpLabeler,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
) -> None:
    """Add to `trace` the step of the pass that produced `dump`."""
    label = labeler.by_prefix.get(dump.prefix, "")
    timeline = trace.timelines.get(label)
    try:
        if timeline and has_same_files(timeline.graph, dump.path):
            graph = timeline.graph
        else:
            graph = load(dump.path, input_shapes=input_shapes)
    except LoadError as error:
        label = label or next(iter(trace.graphs), dump.prefix or dump.name)
        reason = error.message.removeprefix(f"{dump.path}: ")
        trace.add_unreadable(Step(dump.name, label, dump.number), reason)
    else:
        step = Step(dump.name, labeler.assign_label(dump, graph, trace.timelines), dump.number)
        trace.add(step, graph, path=graph.files[0] if graph.files else None)


def _collect_dumps(input_paths: list[Path]) -> list[Dump]:
    """Return the files in pass order. Models not named as dumps get an empty `Dump.prefix`."""
    paths: list[Path] = []
    for path in input_paths:
        try:
            if path.is_dir():
                paths += sorted(list_model_files(path), key=_compute_natural_key)
            else:
                paths.append(path)
            path.stat()  # raises if the path does not exist
        except OSError as error:
            raise LoadError(f"{path}: {error.strerror}") from error
    if not paths:
        raise LoadError(
            f"{input_paths[0] if input_paths else 'trace'}: no model files; "
            "OV_ENABLE_SERIALIZE_TRACING=1 makes OpenVINO write them"
        )
    dumps = {path: dump for path in paths if (dump := Dump.from_path(path))}
    if not dumps or (len(dumps) < len(paths) and not input_paths[0].is_dir()):
        names = [path.stem for path in paths]
        names = names if len(set(names)) == len(set(paths)) else shorten_paths(paths)
        return [Dump(index, "", name, path) for index, (name, path) in enumerate(zip(names, paths))]
    if ignored := [path.name for path in paths if path not in dumps]:
        warnings.warn(
            f"ignoring files that are not OpenVINO dumps: {format_list(ignored, 3)}",
            IrdotWarning,
            stacklevel=3,
        )
    return sorted(dumps.values())


def _compute_natural_key(path: Path) -> list[str]:
    """Return a sort key that puts ``pass2`` before ``pass10``."""
    return [run.zfill(20) if run.isdigit() else run for run in re.split("([0-9]+)", path.name)]
