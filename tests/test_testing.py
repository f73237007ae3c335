import subprocess
import sys

import numpy as np
import pytest

import irdot
from irdot.testing import ValuesMismatch, assert_same_values
from tests.builders import SAMPLES, parse_onnx_model


def build_scale_model(scale):
    return parse_onnx_model("(float[4] x) => (float[4] y) { y = Mul(x, w) }", w=np.float32(scale))


def test_assert_same_values_measures_error_relative_to_expected_model():
    assert_same_values(build_scale_model(1), build_scale_model(2), np.ones(4), tolerance=0.6)
    with pytest.raises(ValuesMismatch, match="values differ: y by 100%") as failure:
        assert_same_values(build_scale_model(2), build_scale_model(1), np.ones(4), tolerance=0.6)
    assert failure.value.verification.layers[0].op == "Mul"


def test_assert_same_values_rejects_none():
    with pytest.raises(irdot.UsageError, match="is None"):
        assert_same_values(None, build_scale_model(1))


def test_assert_same_values_hides_irdot_frames_from_pytest_report(tmp_path):
    models = [str(SAMPLES / name) for name in ("cnn_int8.xml", "cnn.xml")]
    test = f"import irdot.testing as t\ndef test_example():\n    t.assert_same_values(*{models})\n"
    (tmp_path / "test_example.py").write_text(test)
    command = [sys.executable, "-B", "-m", "pytest", "-q"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "values differ: " in output
    assert "own error" in output
    assert "testing.py" not in output
