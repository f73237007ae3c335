"""The process in which OpenVINO compiles a model and writes its dumps."""

import os
import sys
from pathlib import Path
from typing import Any

from irdot.errors import UsageError
from irdot.runtimes.openvino_dumps.compilation_result import Compilation
from irdot.runtimes.worker import format_runtime_error
from irdot.support.child_process import Connection

_PRECISION_PROPERTY = "INFERENCE_PRECISION_HINT"


def run_compiler(connection: Connection) -> None:
    """Send the process id, compile the model that is requested, send the result, and exit."""
    connection.send(os.getpid())
    dump_directory, request = connection.receive()
    os.chdir(dump_directory)
    connection.send(_compile_model(*request))
    sys.exit()  # the throttle polls for the exit status


def _compile_model(model: Path, device: str, config: dict[str, str]) -> Compilation | UsageError:
    """Return the result of compiling `model`, or an error if `device` or `config` is invalid."""
    import openvino

    version, _, _ = openvino.__version__.partition("-")
    core = openvino.Core()
    try:
        compiled = core.compile_model(str(model), device, config)
    except Exception as error:  # OpenVINO raises many types, from C++
        if config_error := _find_config_error(core, device, config):
            return UsageError(f"OpenVINO cannot compile for {device}: {config_error}")
        return Compilation(device, config, version, None, format_runtime_error(error))
    has_precision = _PRECISION_PROPERTY in compiled.get_property("SUPPORTED_PROPERTIES")
    precision = (
        compiled.get_property(_PRECISION_PROPERTY).get_type_name() if has_precision else None
    )
    return Compilation(device, config, version, precision, None)


def _find_config_error(core: Any, device: str, config: dict[str, str]) -> str:
    """Compile one Relu. Return the error, which is due to `device` or `config`, or empty text."""
    import openvino
    from openvino import opset8

    os.chdir(os.pardir)  # keep the dumps of the Relu out of the trace
    data = opset8.parameter([1], openvino.Type.f32)
    try:
        core.compile_model(openvino.Model([opset8.relu(data)], [data]), device, config)
    except Exception as error:
        return format_runtime_error(error)
    return ""
