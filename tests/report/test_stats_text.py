"""The text of the `stats` report."""

import numpy as np
import openvino as ov
import pytest

import irdot
from tests.builders import SAMPLES, parametrize_models, parse_onnx_model


@pytest.mark.parametrize(("op", "is_partial"), [("my.Mix", True), ("Add", False)])
def test_stats_report_shows_partial_mac_count_as_lower_bound(op, is_partial):
    text = f"(float[4,4] x) => (y) {{ m = MatMul(x, w) y = {op}(m, w) }}"
    model = parse_onnx_model(text, '"" : 23, "my" : 1', w=np.ones((4, 4), "f4"))
    assert ("at least 64, from 1 of 2 nodes" in str(irdot.stats(model))) == is_partial


def test_layer_report_marks_float_weights_followed_by_quantize_op(cli, tmp_path):
    nodes = "q = QuantizeLinear(w, s) d = DequantizeLinear(q, s) y = MatMul(x, d)"
    model = parse_onnx_model(
        f"(float[1,4] x) => (y) {{ {nodes} }}", w=np.ones((4, 4), "f4"), s=np.float32(2)
    )
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    assert (
        "\nf32, quantized by an op  1 weight" in cli("stats", tmp_path / "m.onnx", "--layers").out
    )


def test_layer_report_states_that_execution_graph_has_no_timings(tmp_path, cli):
    runtime = ov.Core().compile_model(SAMPLES / "cnn.xml", "CPU").get_runtime_model()
    ov.serialize(runtime, tmp_path / "run.xml", tmp_path / "run.bin")
    assert "precisions  no node was timed" in cli("stats", tmp_path / "run.xml", "--layers").out


@parametrize_models(".xml", ".onnx")
@pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")
def test_layer_report_of_real_model_has_at_most_40_lines(path, cli):
    result = cli("stats", path, "--layers")
    assert result.status == 0
    assert len(result.out.splitlines()) <= 40
