"""Small ONNX models whose declared sizes would exhaust memory or overflow a float."""

import sys
import threading

import pytest

import irdot

HEADER = '<ir_version: 10, opset_import: ["" : 18]> '


def encode_model(text):
    return (HEADER + text).encode()


@pytest.mark.parametrize("call", ["Reshape(x, k)", "Expand(x, k)", "ConstantOfShape(k)"])
def test_shape_of_huge_rank_is_left_unknown(call):
    graph = irdot.load(
        encode_model(
            f"g (float[2] x, int64[1000000000] k) => (float[] y) {{ z = {call} y = Neg(z) }}"
        )
    )
    assert graph.node("z").outputs[0].shape is None


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps memory")
def test_shape_inference_aborts_at_memory_limit(monkeypatch):
    monkeypatch.setattr("irdot.formats.onnx.shapes._INFERENCE_BYTES", 20_000_000)
    monkeypatch.setattr(threading, "active_count", lambda: 1)  # other tests leave idle threads
    concats = " ".join(f"s{n + 1} = Concat<axis = 0>(s{n}, s{n})" for n in range(40))
    text = f"g (float[2] x) => (float[] y) {{ s0 = Shape(x) {concats} y = Reshape(x, s40) }}"
    with pytest.warns(irdot.IrdotWarning, match="could not infer shapes"):
        assert irdot.load(encode_model(text)).node_count == 44


def test_element_count_overflow_is_handled():
    dims = ",".join([str(2**62)] * 300)
    graph = irdot.load(
        encode_model(
            f"g (float[2] x) => (float[] y) <float[{dims}] w = {{1}}> {{ y = MatMul(x, w) }}"
        )
    )
    assert "MatMul" in str(irdot.stats(graph))
    assert not irdot.check(graph).ok
    assert "MatMul" in irdot.render(graph, overview=True).svg


def test_check_rejects_opset_version_over_32_bits():
    text = encode_model("g (float[2] x) => (float[2] y) { y = Relu(x) }").replace(b"18", b"9" * 18)
    assert not irdot.check(text).ok
