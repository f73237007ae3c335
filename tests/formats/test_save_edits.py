"""The outputs of edited and saved models, with numpy as the oracle."""

import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as op
import pytest

import irdot
from irdot import New
from irdot.testing import assert_same_graph
from tests.builders import SAMPLES, parse_onnx_model
from tests.oracles import CORE, assert_bit_equal, compile_model, create_session, run_onnx

pytestmark = pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")


X = np.float32([-1.5, 0.5, 2])
# Edits of ``b = Tanh(a = Relu(x)); y = Sub(b, x)``. `o` maps an op to its name in the format.
EDITS = {
    "insert_after": (
        lambda g, o: g.insert_after("a", New(o("Multiply"), New.const(0.5))),
        np.tanh(np.maximum(X, 0) / 2) - X,
    ),
    "insert_after the last": (
        lambda g, o: g.insert_after("c", New("Abs")),
        np.abs(np.tanh(np.maximum(X, 0)) - X),
    ),
    "insert_before": (
        lambda g, o: g.insert_before("c", New("Exp"), port=1),
        np.tanh(np.maximum(X, 0)) - np.exp(X),
    ),
    "erase": (lambda g, o: g.erase("a"), np.tanh(X) - X),
    "erase the last": (lambda g, o: g.erase("c", keep=0), np.tanh(np.maximum(X, 0))),
    "erase down to the input": (lambda g, o: g.erase("c", keep=1), X),
    "replace_node": (
        lambda g, o: g.replace_node("a", New("Elu", attrs={"alpha": 2})),
        np.tanh(np.where(X > 0, X, 2 * np.expm1(X))) - X,
    ),
    "replace by a constant": (
        lambda g, o: g.replace_node("b", New.const([1.0, 2, 3])),
        [1, 2, 3] - X,
    ),
    "copy and connect": (
        lambda g, o: g.copy_nodes("a", "b").connect("b", "a/copy", 0).connect("b/copy", "c", 0),
        np.tanh(np.tanh(np.maximum(X, 0))) - X,
    ),
    "rewrite": (
        lambda g, o: irdot.rewrite(
            g, "Tanh(Relu($x))", lambda m: New("Add", m["x"], New("Abs", m["x"]))
        ),
        np.abs(X),
    ),
}
NODES = "[a] ta = Relu(x) [b] tb = Tanh(ta) [c] {} = Sub(tb, x)"
ONNX_MODELS = {
    "top": f"(float[3] x) => (float[3] y) {{ {NODES.format('y')} }}",
    "body": f"""(float[3] x) => (float[3] y) {{ k = Constant<value = bool {{1}}>() y = If(k) <
        then_branch = t () => (float[3] u) {{ {NODES.format("u")} }},
        else_branch = e () => (float[3] v) {{ v = Neg(x) }}> }}""",
    "function": f"""(float[3] x) => (float[3] y) {{ y = local.f(x) }}
        <domain: "local", opset_import: ["" : 18]> f (x) => (u) {{ {NODES.format("u")} }}""",
}


@pytest.mark.parametrize("scope", ONNX_MODELS)
@pytest.mark.parametrize("name", EDITS)
def test_edited_onnx_model_matches_numpy(name, scope, tmp_path):
    edit, expected = EDITS[name]
    model = parse_onnx_model(ONNX_MODELS[scope], '"" : 18, "local" : 1')
    edited = edit(irdot.load(model), lambda op: op[:3])
    saved = irdot.save(edited, tmp_path / "m.onnx").path
    onnx.checker.check_model(saved, full_check=True)
    np.testing.assert_allclose(run_onnx(saved, {"x": X})["y"], expected, rtol=1e-5, atol=1e-6)
    if scope != "function" and name != "erase down to the input":  # that edit adds an Identity
        assert_same_graph(saved, edited)


def build_openvino_model(in_body):
    x = op.parameter([3], np.float32, name="x")
    last = op.subtract(op.tanh(op.relu(x, name="a"), name="b"), x, name="c")
    if in_body:
        then_input, then_result, else_input = x, op.result(last), op.parameter([3], np.float32)
        else_result = op.result(op.negative(else_input))
        x, if_node = (
            op.parameter([3], np.float32, name="outer"),
            op.if_op(op.constant(True).output(0)),
        )
        if_node.set_then_body(ov.Model([then_result], [then_input]))
        if_node.set_else_body(ov.Model([else_result], [else_input]))
        if_node.set_input(x.output(0), then_input, else_input)
        last = if_node.set_output(then_result, else_result)
    model = ov.Model([op.result(last)], [x])
    model.output().set_names({"y"})
    return model


@pytest.mark.parametrize("in_memory", [False, True])
@pytest.mark.parametrize("in_body", [False, True])
@pytest.mark.parametrize("name", EDITS)
def test_edited_ir_matches_numpy(name, in_body, in_memory, tmp_path):
    edit, expected = EDITS[name]
    model = build_openvino_model(in_body)
    ov.save_model(model, tmp_path / "source.xml")
    edited = edit(irdot.load(model if in_memory else tmp_path / "source.xml"), str)
    saved = irdot.save(edited, tmp_path / "m.xml").path
    np.testing.assert_allclose(compile_model(saved)([X])["y"], expected, rtol=1e-5, atol=1e-6)
    assert_same_graph(saved, edited)


def test_edit_inside_loop_body_is_saved(tmp_path):
    model = parse_onnx_model("""(float[3] x) => (float[3] y) {
        n = Constant<value_int = 3>()
        y = Loop(n, , x) <body = b (int64 i, bool go, float[3] v) => (bool more, float[3] w) {
            more = Identity(go)  [step] w = Add(v, x) }>
    }""")
    saved = irdot.save(irdot.load(model).insert_after("step", New("Neg")), tmp_path / "m.onnx")
    np.testing.assert_array_equal(run_onnx(saved.path, {"x": X})["y"], -2 * X)


@pytest.mark.parametrize("version", [9, 10])
def test_function_edit_affects_only_one_call_site(version, tmp_path):
    model = parse_onnx_model(
        """(float[3] x) => (float[3] y) { [first] t = local.f(x) y = local.f(t) }
        <domain: "local", opset_import: ["" : 18]> f (a) => (b) { b = Exp(a) }""",
        '"" : 18, "local" : 1',
    )
    model.ir_version = version
    edited = irdot.load(model).replace_node("#0/function/0", New("Neg"))
    saved = irdot.save(edited, tmp_path / "m.onnx").path
    onnx.checker.check_model(saved, full_check=True)
    np.testing.assert_allclose(run_onnx(saved, {"x": X})["y"], np.exp(-X), rtol=1e-6)


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (New("Cast", attrs={"to": "f16"}), X.astype("f2")),
        (New("ArgMax", attrs={"keepdims": False}), np.array(2)),
        (New("Concat", New.const([7.0]), attrs={"axis": 0}), np.float32([*X, 7])),
    ],
)
def test_edit_updates_declared_types(new, expected, tmp_path):
    text = "(float[3] x) => (float[3] y) { a = Identity(x) b = Identity(a) y = Identity(b) }"
    graph = irdot.load(onnx.shape_inference.infer_shapes(parse_onnx_model(text)))
    saved = irdot.save(graph.insert_after("a", new), tmp_path / "m.onnx").path
    onnx.checker.check_model(saved, full_check=True)
    assert_bit_equal([run_onnx(saved, {"x": X})["y"]], [expected])


def test_replaced_weights_are_saved(tmp_path):
    weights = np.arange(9000, dtype="f4").reshape(3, 3000)
    model = parse_onnx_model("(float[3] x) => (float[3000] y) { y = MatMul(x, w) }", w=weights)
    graph = irdot.load(model)
    patched = graph.replace_node("w", New.const(irdot.values(graph, "w") * 2))
    saved = irdot.save(patched, tmp_path / "m.onnx").path
    np.testing.assert_array_equal(run_onnx(saved, {"x": X})["y"], X @ weights * 2)


SHAPE_OF_LOOP = """(float[1, 4] x) => (float[1, 2] y, int64[1, 2] s) <float[1, 2] a> {
    a = MatMul(x, w)  n = Constant<value_int = 1>()
    y, s = Loop(n, , a) <body = b (int64 i, bool go, float[1, 2] v)
        => (bool more, float[1, 2] u, int64[2] z) { more = Identity(go) u = Neg(v) z = Shape(v) }>
}"""


def test_edit_to_dynamic_input_clears_static_declarations(tmp_path):
    text = """(float[4] x) => (float[4] y, int64[1] s) <float[4] a>
        { a = Relu(x) y = com.microsoft.Gelu(a) s = Shape(y) }"""
    graph = irdot.load(parse_onnx_model(text, '"" : 18, "com.microsoft" : 1'))
    edited = graph.replace_node("x", New("Input", outputs=[irdot.Tensor((-1,), "f32")]))
    session = create_session(irdot.save(edited, tmp_path / "m.onnx").path)
    assert session.run(["s"], {"x": X})[0] == [3]


def test_edit_updates_declared_shapes_in_loop_body(tmp_path):
    graph = irdot.load(parse_onnx_model(SHAPE_OF_LOOP, w=np.ones((4, 2), "f4")))
    wider = graph.replace_node("w", New.const(np.ones((4, 3), "f4")))
    session = create_session(irdot.save(wider, tmp_path / "m.onnx").path)
    assert session.run(["s"], {"x": np.ones((1, 4), "f4")})[0].tolist() == [[1, 3]]


def test_type_preserving_edit_keeps_declarations(tmp_path):
    graph = irdot.load(parse_onnx_model(SHAPE_OF_LOOP, w=np.ones((4, 2), "f4")))
    patched = graph.replace_node("w", New.const(np.zeros((4, 2), "f4")))
    assert_same_graph(irdot.save(patched, tmp_path / "m.onnx").path, patched)


def build_scaling_model():
    x = op.parameter([3], np.float32, name="x")
    return ov.Model([op.multiply(x, op.constant(np.float32([1.5]), name="w"), name="y")], [x])


@pytest.mark.parametrize("value", [np.full(3, 7.0), [7], np.float32([7, 7, 7])])
def test_weight_and_shape_set_in_networkx_are_saved(value, tmp_path):
    ov.save_model(build_scaling_model(), tmp_path / "source.xml", compress_to_fp16=False)
    graph = irdot.to_networkx(tmp_path / "source.xml")
    graph.nodes["w"]["value"], graph.nodes["x"]["shape"] = value, (-1, 3)
    saved = irdot.save(graph, tmp_path / "m.xml").path
    np.testing.assert_array_equal(compile_model(saved)([np.stack([X, X])])[0], [7 * X, 7 * X])


def test_op_set_in_networkx_is_saved_with_its_opset(tmp_path):
    graph = irdot.to_networkx(SAMPLES / "cnn.xml")
    graph.nodes["stem.relu"]["op"] = "HSwish"
    saved = CORE.read_model(irdot.save(graph, tmp_path / "m.xml").path)
    assert "HSwish" in [node.get_type_name() for node in saved.get_ops()]


def test_python_scalar_constant_gets_dtype_of_other_operand(tmp_path):
    graph = irdot.load(parse_onnx_model("(float16[3] x) => (float16[3] y) { [a] y = Abs(x) }"))
    saved = irdot.save(graph.insert_after("a", New("Mul", New.const(2))), tmp_path / "m.onnx")
    assert run_onnx(saved.path, {"x": X.astype("f2")})["y"].tolist() == [3, 1, 4]


def test_inserted_conversion_has_its_target_dtype():
    to_integer = New("Convert", attrs={"destination_type": "i32"}, name="whole")
    assert irdot.values(
        irdot.load(build_scaling_model()).insert_after("w", to_integer), "whole"
    ).tolist() == [1]
    graph = irdot.load(parse_onnx_model("() => (float[3] y) { y = Neg(w) }", w=X))
    cast = graph.insert_after("w", New("Cast", attrs={"to": onnx.TensorProto.INT32}, name="whole"))
    assert irdot.values(cast, "whole").dtype == "int32"


def test_node_spec_accepts_omitted_input_and_rejects_raw_values(tmp_path):
    graph = irdot.load(parse_onnx_model(ONNX_MODELS["top"]))
    saved = irdot.save(
        graph.insert_after("c", New("Clip", None, New.const(0.0))), tmp_path / "m.onnx"
    )
    assert run_onnx(saved.path, {"x": X})["y"].max() == 0
    with pytest.raises(irdot.UsageError, match=r"is not a node; use New\.const"):
        graph.insert_after("a", New("Mul", 0.5))
    with pytest.raises(irdot.UsageError, match=r"must be a New or a New\.const, not ndarray"):
        graph.replace_node("a", X)


def test_copied_output_does_not_reuse_original_tensor_name(tmp_path):
    ov.save_model(build_openvino_model(in_body=False), tmp_path / "source.xml")
    graph = irdot.load(tmp_path / "source.xml")
    (output,) = graph.outputs
    edited = graph.copy_nodes(output).connect("a", f"{output.name}/copy", 0)
    results = compile_model(irdot.save(edited, tmp_path / "m.xml").path)([X])
    np.testing.assert_allclose(results["y"], np.tanh(np.maximum(X, 0)) - X, rtol=1e-5)
