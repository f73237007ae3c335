"""The runtimes that irdot supports. Only the worker process imports their modules."""

import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from irdot.errors import UsageError
from irdot.graph import Graph
from irdot.runtimes.runner import Session
from irdot.support.lazy_import import LazyReference

if TYPE_CHECKING:
    import irdot.runtimes.onnxruntime
    import irdot.runtimes.openvino
    import irdot.runtimes.torch
else:
    irdot = LazyReference("irdot")

# Takes the model's path, the device, the configuration, and whether to skip optimizations.
SessionFactory = Callable[[str, str | None, dict[str, str], bool], Session]


class RuntimeSpec(NamedTuple):
    """The properties and the entry point of a runtime."""

    title: str  # for messages
    package: str  # which must be installed; also the name of irdot's extra that installs it
    formats: tuple[str, ...]  # keys of `FORMATS`
    create_session: SessionFactory  # must be picklable
    reads_files: bool = True  # if False, the path is that of a pickled Graph
    max_python: tuple[int, int] | None = None  # the newest version with a build, if that lags


# The default runtime of a format is the first that lists it.
RUNTIMES = {
    "openvino": RuntimeSpec(
        "OpenVINO", "openvino", ("ir",), irdot.runtimes.openvino.OpenVinoSession
    ),
    "onnxruntime": RuntimeSpec(
        "ONNX Runtime",
        "onnxruntime",
        ("onnx",),
        irdot.runtimes.onnxruntime.OrtSession,
        max_python=(3, 14),
    ),
    "torch": RuntimeSpec(
        "PyTorch", "torch", ("pytorch",), irdot.runtimes.torch.TorchSession, reads_files=False
    ),
}


def select_runtime(model: Graph, name: str | None = None) -> RuntimeSpec:
    """Return the runtime called `name`, or by default the first for the format of `model`.

    Raises:
        UsageError: No such runtime runs `model`, it is not installed, or weights are unreadable.
    """
    is_runnable = model.format_data and model.dialect_spec.is_runnable
    format = model.format_data.format if is_runnable else None
    names = [key for key, spec in RUNTIMES.items() if format in spec.formats]
    if not names:
        raise UsageError(
            f"{model.title}: only IR, ONNX and PyTorch models can be run, and graphs read from them"
        )
    if name and name not in names:
        raise UsageError(f"{model.title}: runtime must be one of {', '.join(names)}, not {name!r}")
    runtime = RUNTIMES[name or names[0]]
    if find_spec(runtime.package) is None:
        remedy = f"run `pip install {runtime.package}`"
        if runtime.max_python and sys.version_info[:2] > runtime.max_python:
            current, last = (f"{v[0]}.{v[1]}" for v in (sys.version_info, runtime.max_python))
            remedy = (
                f"{runtime.package} has no build for Python {current} yet, so install irdot with "
                f"its `{runtime.package}` extra under Python {last}"
            )
        raise UsageError(
            f"running {model.title} needs {runtime.title}, which is not installed; {remedy}"
        )
    blobs = (blob for node in model.iter_all_nodes() for blob in node.weights.values())
    if unreadable := next((blob for blob in blobs if not blob.is_readable), None):
        raise UsageError(f"{model.title} cannot be run: {unreadable.explain_unreadable()}")
    return runtime
