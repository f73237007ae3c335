"""The public `verify` function."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from irdot.compare.weights.byte_comparison import ProgressCallback
from irdot.errors import UsageError
from irdot.formats.load import Source, load_zero_copy
from irdot.formats.save import get_runtime_path
from irdot.graph.path_redaction import shorten_paths
from irdot.runtimes.runner import RuntimeConfig
from irdot.support.signal_handling import cleanup_on_termination
from irdot.verification.comparator import (
    ModelSource,
    VerificationRequest,
    verify_pair,
    verify_single_model,
)
from irdot.verification.inputs.input_loading import Inputs
from irdot.verification.result import Verification

DEFAULT_TOLERANCE = 1e-4


def verify(
    a: Source,
    b: Source = None,
    inputs: Inputs = None,
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    device: str | None = None,
    config: Mapping[str, object] | None = None,
    progress: ProgressCallback | None = None,
    always_blames: bool = True,
) -> Verification:
    """Run two models on the same inputs, and locate the layers where their outputs diverge.

    ONNX runs in ONNX Runtime and IR in OpenVINO, each in its own process and in full precision.

    Args:
        a: The reference: a path, a live model or a `Graph`, edited or not.
        b: The candidate. If None, `a` is compared with itself on `device` or with `config`;
            without those, `a` is only checked for NaN and inf.
        inputs: One sample or a list of samples. A sample is a mapping of arrays by name, a tuple
            of arrays, one array, or an ``.npz`` or ``.npy`` path. None uses synthetic inputs.
        tolerance: The maximum relative L2 error of a matching output.
        input_shapes: The shapes of synthetic inputs, as in ``{"tokens": (1, 128)}``.
        device: The candidate's device, such as ``"GPU"`` or ``"CUDA"``.
        config: The candidate's runtime options, as in ``{"INFERENCE_PRECISION_HINT": "bf16"}``.
        progress: Called with the number of completed partitions and the total.
        always_blames: If false, skip error localization when the outputs match, which is faster.

    Returns:
        The verdict in `agree`, with `outputs` and `layers`. `str()` of the result is the report.

    Raises:
        LoadError: A model or an input file cannot be read.
        UsageError: A runtime is not installed, the inputs are invalid, or the interfaces differ.
        RunError: A runtime rejects a model or its inputs, or crashes.

    >>> result = verify("samples/cnn.xml", "samples/cnn_int8.xml")
    >>> result.agree, result.outputs[0].name, result.layers[0].own_error < 0.02
    (False, 'scores', True)
    """
    if not tolerance >= 0:
        raise UsageError(f"tolerance={tolerance} must be a fraction of at least 0, such as 0.01")
    properties = {key: str(value) for key, value in (config or {}).items()}
    runtime_config = RuntimeConfig(device, properties)
    request = VerificationRequest(
        inputs, input_shapes or {}, tolerance, runtime_config, progress, always_blames
    )
    reference = _load_model(a)
    with cleanup_on_termination():
        if b is None and not device and not config:
            result = verify_single_model(reference, request)
        else:
            candidate = ModelSource(*reference) if b is None else _load_model(b)
            result = verify_pair(reference, candidate, request)
    if len(set(result.titles)) < len(result.titles) and _is_path(a) and _is_path(b):
        result.titles = tuple(shorten_paths([a, b]))
    candidate_source = a if b is None else b
    if _is_path(candidate_source):
        sample_paths = _get_sample_paths(inputs, result.worst_sample)
        result.sources = [os.fspath(candidate_source), *sample_paths]
    return result


def _get_sample_paths(inputs: Any, index: int) -> list[str]:
    """Return the path of sample `index` in a list, which is empty if the sample is not a file."""
    samples = inputs if isinstance(inputs, list | tuple) else [inputs]
    return [os.fspath(sample) for sample in samples[index : index + 1] if _is_path(sample)]


def _load_model(source: Source) -> ModelSource:
    graph = load_zero_copy(source)
    return ModelSource(graph, get_runtime_path(graph) if _is_path(source) else None)


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and source != "-"
