"""`load(source, input_shapes=...)`."""

import numpy as np
import onnx
import pytest

import irdot
from irdot.formats.openvino import shape_inference
from tests.builders import SAMPLES, parse_onnx_model
from tests.oracles import CORE, compile_model, run_onnx

TRANSFORMER = SAMPLES / "transformer.xml"
SHAPES = {"tokens": (1, 5), "mask": (1, 1, 5, 5)}


def build_matmul_model():
    text = "(float[n,64] x, float[m,64] b) => (float[?,64] y) { p = MatMul(x, w) y = Add(p, b) }"
    return parse_onnx_model(text, w=np.ones((64, 64), "f4"))


def test_ir_shapes_match_openvino_reshape_and_weights_are_kept(tmp_path):
    graph = irdot.load(TRANSFORMER, input_shapes=SHAPES)
    model = CORE.read_model(TRANSFORMER)
    model.reshape({name: list(shape) for name, shape in SHAPES.items()})
    assert irdot.diff(graph, model).same
    assert irdot.stats(graph).macs_covered == 33
    assert graph.node("head.weight").weights == irdot.load(TRANSFORMER).node("head.weight").weights
    irdot.save(graph, tmp_path / "m.xml")
    assert irdot.check(tmp_path / "m.xml").ok
    assert list(compile_model(tmp_path / "m.xml").output(0).shape) == [1, 5, 64]
    extracted = irdot.extract(graph, only="layers.1.*", output=tmp_path / "subgraph.xml")
    assert compile_model(extracted.path).output(0).partial_shape.is_static


def test_input_shapes_apply_to_in_memory_openvino_model():
    graph = irdot.load(CORE.read_model(TRANSFORMER), input_shapes=SHAPES)
    assert graph.interface.outputs[0].tensor.shape == (1, 5, 64)


def test_input_shapes_apply_to_in_memory_and_edited_onnx_and_are_saved(tmp_path):
    edited = irdot.load(build_matmul_model()).insert_after("p", irdot.New("Relu"))
    for source in (build_matmul_model(), edited):
        graph = irdot.load(source, input_shapes={"x": (3, 64), "b": (1, -1)})
        assert (irdot.stats(graph).macs, irdot.stats(graph).dynamic_tensors) == (3 * 64 * 64, 0)
        irdot.save(graph, tmp_path / "m.onnx")
        onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
        assert irdot.diff(graph, tmp_path / "m.onnx").same
        feeds = {"x": np.ones((3, 64), "f4"), "b": np.ones((1, 64), "f4")}
        assert run_onnx(tmp_path / "m.onnx", feeds)["y"].shape == (3, 64)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"z": (1, 64)}, "no input is named 'z'; available inputs: x, b"),
        ({"x": (64,)}, "is incompatible with input 'x'"),
        ({"x": (1, 32)}, "is incompatible with input 'x'"),
        ({"x": "1,64"}, "must be integers"),
        ({"x": (3, 64), "b": (2, 64)}, "inference fails"),
    ],
)
def test_load_rejects_invalid_input_shapes(shapes, message):
    with pytest.raises(irdot.UsageError, match=message):
        irdot.load(build_matmul_model(), input_shapes=shapes)


def test_load_rejects_inconsistent_ir_input_shapes():
    with pytest.raises(irdot.UsageError, match="inference fails"):
        irdot.load(TRANSFORMER, input_shapes=SHAPES | {"mask": (1, 1, 3, 3)})


def test_ir_input_shapes_require_openvino(monkeypatch):
    monkeypatch.setattr(shape_inference, "find_spec", lambda name: None)
    with pytest.raises(irdot.LoadError, match="pip install openvino"):
        irdot.load(TRANSFORMER, input_shapes=SHAPES)


def test_output_shape_unknown_to_onnx_inference_is_saved(tmp_path):
    model = parse_onnx_model("""(float[n] x) => (float[m] y) {
        s = Shape(x) two = Constant<value_ints = [2]>() h = Div(s, two) y = ConstantOfShape(h) }""")
    graph = irdot.load(model, input_shapes={"x": (6,)})
    saved = onnx.load(irdot.save(graph, tmp_path / "m.onnx").path)
    assert saved.graph.output[0].type.tensor_type.shape.dim[0].dim_value == 3
