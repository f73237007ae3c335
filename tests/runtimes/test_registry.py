"""A format can have several runtimes, each supported through its `RuntimeSpec` alone."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import irdot
from irdot.runtimes.process_runner import ProcessRunner
from irdot.runtimes.registry import RUNTIMES, RuntimeSpec, select_runtime
from irdot.runtimes.runner import RuntimeConfig
from tests.builders import SAMPLES, parse_onnx_model


class ReferenceSession:
    description = "onnx.reference on CPU"

    def __init__(self, path, device, config, skip_optimizations):
        self._evaluator = ReferenceEvaluator(path)

    def run(self, inputs):
        return self._evaluator.run(None, dict(zip(self._evaluator.input_names, inputs)))


@pytest.fixture(autouse=True)
def register_reference_runtime(monkeypatch):
    spec = RuntimeSpec("onnx.reference", "onnx", ("onnx",), ReferenceSession)
    monkeypatch.setitem(RUNTIMES, "reference", spec)


@pytest.mark.parametrize(
    ("runtime", "description"),
    [(None, "ONNX Runtime on CPU"), ("reference", "onnx.reference on CPU")],
)
def test_process_runner_uses_the_selected_runtime(runtime, description):
    model = irdot.load(parse_onnx_model("(float[2] x) => (float[2] y) { y = Neg(x) }"))
    with ProcessRunner(model, RuntimeConfig(runtime=runtime)) as runner:
        runner.load(model)
        (output,) = runner.run([np.float32([1, -2])])
    assert (runner.description, output.tolist()) == (description, [-1, 2])


def test_select_runtime_rejects_a_runtime_of_another_format():
    with pytest.raises(irdot.UsageError, match="must be one of openvino, not 'reference'"):
        select_runtime(irdot.load(SAMPLES / "cnn.xml"), "reference")
