"""`trace_compilation`, which traces the passes of an OpenVINO compilation."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from irdot.api.trace import Trace
from irdot.api.trace_files import add_dump
from irdot.compare.weights.byte_comparison import ProgressCallback
from irdot.errors import IrdotWarning, LoadError, UsageError
from irdot.formats.load import load
from irdot.formats.openvino.dumps import is_dumped_unconverted
from irdot.formats.save import get_output_suffix, get_runtime_path, save_graph
from irdot.runtimes.openvino_dumps.stream import DumpStream
from irdot.support.signal_handling import cleanup_on_termination
from irdot.trace.dump_graph_names import DumpLabeler
from irdot.trace.timeline import Step

_ESTIMATED_DUMP_COUNT = 400  # for progress; the real count is known only at the end


def trace_compilation(
    model: str | os.PathLike[str],
    device: str = "CPU",
    *,
    config: Mapping[str, object] | None = None,
    ignore: str | Iterable[str] = (),
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    verify: Any = None,
    tolerance: float | None = None,
    progress: ProgressCallback | None = None,
) -> Trace:
    """Compile a model with OpenVINO in a subprocess, since it may crash, and trace the passes.

    Each dump is deleted after it is read, and the compiler is suspended if the backlog grows.

    Args:
        model: A file that OpenVINO reads.
        device: The target device.
        config: The compilation properties, as in ``{"INFERENCE_PRECISION_HINT": "bf16"}``.
        ignore: The differences to ignore, as for `diff`.
        input_shapes: The input shapes to compile for, as for `load`.
        verify: Inputs to run each model on, or True for synthetic inputs, as for `Trace`.
        tolerance: As for `verify`.
        progress: Called with the number of processed dumps and an estimate of the total.

    Returns:
        A trace with one step per pass. Its `compilation` has OpenVINO's `version` and `precision`.
        If compilation fails, the trace ends there, with a warning and `compilation.failure`.

    Raises:
        LoadError: The model cannot be read, or OpenVINO fails before its first pass.
        UsageError: The openvino package is missing or rejects `device` or `config`, `model` is not
            a file, or the temporary directory has too little free space.

    >>> trace = trace_compilation("samples/transformer.xml")
    >>> "Sigmoid, Multiply => Swish" in str(trace)
    True
    """
    source = load(model, input_shapes=input_shapes)
    if find_spec("openvino") is None:
        raise UsageError("--compile needs the openvino package; run `pip install openvino`")
    if not source.dialect_spec.is_writable:
        raise UsageError(f"{model}: --compile takes IR or ONNX; convert the model first")
    if not source.files:
        raise UsageError("--compile needs the model as a file")
    properties = {key: str(value) for key, value in (config or {}).items()}
    trace = Trace(ignore=ignore, verify=verify, tolerance=tolerance, input_shapes=input_shapes)
    size_bytes = sum(path.stat().st_size for path in source.files if path.is_file())
    with cleanup_on_termination(), DumpStream(size_bytes) as stream, trace:
        path = get_runtime_path(source)
        if input_shapes or path is None:
            static_path = Path(stream.directory, "fixed", source.title + get_output_suffix(source))
            path = save_graph(source, static_path, replace=False).path
        trace.files.update(source.files)
        # Nothing is dumped before the first pass, so the model itself is the initial state.
        if is_dumped_unconverted(source):
            trace.add(Step("", source.title), source, keep_unchanged=False, path=path)
        labeler = DumpLabeler(model=source)
        for index, dump in enumerate(stream.compile(path, device, properties)):
            if progress:
                progress(index, max(index + 1, _ESTIMATED_DUMP_COUNT))
            add_dump(trace, dump, labeler)
            stream.delete_dumps_except(_collect_live_files(trace))
        trace.compilation = stream.compilation
    failure = trace.compilation.failure
    if not labeler.by_prefix:
        cause = "" if failure is None else f": {failure}"
        raise LoadError(f"{model}: OpenVINO wrote no dumps{cause}")
    if failure is not None:
        message = f"compilation failed, so the trace is incomplete: {failure}"
        warnings.warn(message, IrdotWarning, stacklevel=2)
    return trace


def _collect_live_files(trace: Trace) -> set[Path]:
    """Return the weight files that a later diff or run needs. Steps refer to no files."""
    graphs = [timeline.graph for timeline in trace.timelines.values()]
    if trace.verifier:
        graphs += trace.verifier.graphs
    return {path for graph in graphs for path in graph.files}
