"""irdot imports a runtime only in a process whose environment disables its telemetry."""

import os
import subprocess
import sys

import pytest

from tests.builders import SAMPLES

# Replaces the openvino_telemetry package, so that no test can send an event.
MOCK_TELEMETRY = """
import os

class Telemetry:
    def __init__(self, *args, **kwargs):
        with open({log_path!r}, "a") as log:
            print(os.environ.get("CI"), os.environ.get("OPENVINO_TELEMETRY_OPTOUT"), file=log)

    def send_event(self, *args, **kwargs):
        pass
"""
PROGRAM = """
import os, sys, irdot
environment = dict(os.environ)
{call}
assert dict(os.environ) == environment
assert not sys.modules.keys() & {{"openvino", "onnxruntime", "torch"}}
"""


@pytest.mark.parametrize(
    "call",
    [
        "assert irdot.load(sys.argv[1], input_shapes=SHAPES).inputs[0].outputs[0].shape == (1, 4)",
        "irdot.verify(sys.argv[1])",
        "irdot.trace_compilation(sys.argv[1], input_shapes=SHAPES)",
        "irdot.extract(sys.argv[1], 'head', 0, 'head.xml', inputs=True, input_shapes=SHAPES)",
    ],
    ids=["load", "verify", "trace_compilation", "extract"],
)
def test_openvino_is_imported_only_with_telemetry_disabled(call, tmp_path):
    package_directory, log_path = tmp_path / "openvino_telemetry", tmp_path / "log"
    (package_directory / "backend").mkdir(parents=True)
    (package_directory / "backend/backend_ga4.py").touch()
    (package_directory / "__init__.py").write_text(MOCK_TELEMETRY.format(log_path=str(log_path)))
    program = PROGRAM.format(call=call.replace("SHAPES", "{'tokens': (1, 4)}"))
    # OpenVINO accepts TRUE too, so the real package would stay silent if the mock were bypassed.
    environment = os.environ | {"CI": "TRUE", "PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-c", program, SAMPLES / "transformer.xml"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert set(log_path.read_text().splitlines()) == {"true 1"}
