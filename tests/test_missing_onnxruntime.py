"""The plugin skips the tests that need onnxruntime, and hides no other failure."""

import os
import subprocess
import sys

import pytest

from tests.builders import ROOT

CONFTEST = """
import sys
from tests import missing_onnxruntime
from tests.conftest import cli

sys.modules["onnxruntime"] = None
missing_onnxruntime.IS_UNAVAILABLE = {is_unavailable}
"""
TESTS = """
import onnx, pytest, irdot

TEXT = '<ir_version: 8, opset_import: ["" : 17]> g (float[4] x) => (float[4] y) { y = Relu(x) }'

@pytest.fixture
def runtime():
    raise ModuleNotFoundError("No module named 'onnxruntime'")

def test_fixture(runtime): pass

def test_function():
    irdot.verify(onnx.parser.parse_model(TEXT))

def test_command(cli, tmp_path):
    onnx.save(onnx.parser.parse_model(TEXT), tmp_path / "m.onnx")
    status = cli("verify", tmp_path / "m.onnx").status
    assert status == 0

def test_expected_error():
    with pytest.raises(irdot.UsageError):
        test_function()

def test_unrelated_failure():
    import no_such_module
"""


@pytest.mark.parametrize(
    ("is_unavailable", "summary"),
    [(True, "1 failed, 1 passed, 3 skipped"), (False, "3 failed, 1 passed, 1 error")],
)
def test_plugin_skips_only_when_onnxruntime_is_unavailable(is_unavailable, summary, tmp_path):
    (tmp_path / "conftest.py").write_text(CONFTEST.format(is_unavailable=is_unavailable))
    (tmp_path / "test_example.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.missing_onnxruntime"]
    command += ["--disable-warnings", f"--basetemp={tmp_path / 'tmp'}"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert summary in result.stdout, result.stdout + result.stderr
