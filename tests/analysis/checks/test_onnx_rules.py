"""`check` reports the errors of ONNX's checker and strict inference at the causing node."""

import numpy as np
import onnx
import pytest

import irdot
from irdot.formats.onnx.validation import MAX_INFERENCE_RUNS
from irdot.graph.weights import Blob
from tests.builders import parse_onnx_model
from tests.oracles import run_onnx

pytestmark = pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")

OPSETS = '"": 18, "local": 1'
SIGNATURE = "(float[2] x) => (float[2] y)"


def get_findings(source, severity="error"):
    return [(finding.rule, finding.where) for finding in irdot.check(source).of(severity)]


def format_function(text, opset=18):
    return f'<domain: "local", opset_import: ["": {opset}]> {text}'


def format_if_graph(then_call, else_call="Abs(x)"):
    return f"""(bool c, float[2] x) => (float[2] y) {{ y = If(c) <
        then_branch = t () => (float[2] p) {{ p = {then_call} }},
        else_branch = e () => (float[2] q) {{ q = {else_call} }}> }}"""


INVALID_MODELS = [
    (SIGNATURE + "{ y = Cast<to=10>(x) }", "onnx-inference", "y"),
    (SIGNATURE + "{ a = Not(x) b = Abs(a) y = Neg(b) }", "onnx-inference", "a"),
    (SIGNATURE + "{ a = Gelu(x) y = Add(a, x) }", "onnx-checker", "a"),
    (SIGNATURE + "{ y = ReduceMean<axes=[0]>(x) }", "onnx-checker", "y"),
    (SIGNATURE + "{ y = my.Foo(x) }", "onnx-checker", "y"),
    (SIGNATURE + "{ y = Abs(nowhere) }", "dangling-edge", "y"),
    (SIGNATURE + "<float[3] a> { a = Abs(x) b = Relu(a) y = Mul(b, x) }", "same-shape", "a"),
    (SIGNATURE + "<float16[2] a> { a = Abs(x) y = Mul(a, x) }", "onnx-inference", "a"),
    (SIGNATURE + "<float[2] w = {1, 2}, float16[2] w> { y = Mul(w, x) }", "onnx-inference", "w"),
    ("(float[2] x, float[2] x) => (float[2] y) { y = Abs(x) }", "onnx-checker", "x"),
    ("(float[] x) => (float[2] y) { y = Abs(x) }", "onnx-checker", "x"),
    ("(float[2] x, int64[2] i) => (float[2] y) { y = Add(x, i) }", "operand-type", "y"),
    (format_if_graph("Not(x)"), "onnx-inference", "y > p"),
    (format_if_graph("Abs(x)", "Gelu(x)"), "onnx-checker", "y > q"),
    (
        "(bool[2] c, float[2] x) => (bool[2] z, bool[2] y) { z = local.F(c) y = local.F(x) }"
        + format_function("F (a) => (b) { b = Not(a) }"),
        "onnx-inference",
        "y > b",
    ),
    (
        SIGNATURE + "{ y = local.F(x) }" + format_function("F (a) => (b) { b = Gelu(a) }", 20),
        "onnx-checker",
        "y > b",
    ),
]


@pytest.mark.parametrize(("text", "rule", "where"), INVALID_MODELS)
def test_invalid_node_produces_one_error_at_that_node(text, rule, where, tmp_path):
    model = parse_onnx_model(text, OPSETS)
    with pytest.raises((onnx.checker.ValidationError, onnx.shape_inference.InferenceError)):
        onnx.checker.check_model(model, full_check=True)
    onnx.save(model, tmp_path / "m.onnx")
    assert get_findings(model) == get_findings(tmp_path / "m.onnx") == [(rule, where)]


def test_independent_errors_are_in_node_order():
    model = parse_onnx_model(SIGNATURE + "{ a = Not(x) b = Gelu(x) c = Not(x) y = Sum(a, b, c) }")
    assert [where for _, where in get_findings(model)] == ["a", "b", "c"]


def test_exceeding_max_rounds_adds_note():
    nodes = " ".join(f"a{index} = Not(x)" for index in range(MAX_INFERENCE_RUNS + 1))
    model = parse_onnx_model(f"{SIGNATURE} {{ {nodes} y = Abs(x) }}")
    assert (len(get_findings(model)), get_findings(model, "note")) == (
        MAX_INFERENCE_RUNS,
        [("onnx-inference", "")],
    )


def test_custom_op_neither_hides_nor_causes_errors():
    assert get_findings(parse_onnx_model(SIGNATURE + "{ a = local.G(x) y = Abs(a) }", OPSETS)) == []
    model = parse_onnx_model(SIGNATURE + "<float[2] a> { a = local.G(x) y = Not(a) }", OPSETS)
    assert get_findings(model) == [("onnx-inference", "y")]


@pytest.mark.parametrize(
    ("text", "opsets"),
    [
        (SIGNATURE + "{ y = SimplifiedLayerNormalization(x, x) }", '"": 18'),
        (SIGNATURE + "{ y = LayerNormalization(x, x, x) }", '"": 12, "com.microsoft": 1'),
        (SIGNATURE + "{ y = Abs(a) a = Neg(x) }", '"": 18'),
        (SIGNATURE + "{ y = Abs(x) }", '"ai.onnx": 18'),
        ("(float[-1] x) => (float[4] y) { y = Concat<axis=0>(x, x) }", '"": 18'),
    ],
)
def test_model_accepted_by_onnxruntime_has_no_onnx_error(text, opsets):
    model = parse_onnx_model(text, opsets)
    assert run_onnx(model.SerializeToString(), {"x": np.ones(2, "f4")})
    assert [rule for rule, _ in get_findings(model) if rule.startswith("onnx")] == []


@pytest.mark.parametrize(
    "text",
    [
        "(float[2,2] x) => (float[2,2] y) { y = local.F(x) }"
        + format_function("F (a) => (c) { c = Gemm(a, a) }"),
        "(float[2,3] x) => (float[2,2] y) { y = local.F<t=1>(x) }"
        + format_function("F <t> (float[2,3] a) => (c) { c = Gemm<transB: int = @t>(a, a) }"),
        """(bool c, float[2] a, float[3] b) => (seq(float[?]) y) { y = If(c) <
            then_branch = t () => (seq(float[2]) p) { p = SequenceConstruct(a) },
            else_branch = e () => (seq(float[3]) q) { q = SequenceConstruct(b) }> }""",
    ],
)
def test_model_accepted_by_onnx_checker_has_no_error(text):
    model = parse_onnx_model(text, OPSETS)
    onnx.checker.check_model(model, full_check=True)
    assert get_findings(model) == []


@pytest.mark.parametrize(
    ("new", "rule"),
    [
        (irdot.New("Not", name="new"), "onnx-inference"),
        (irdot.New("Neg", name="new", attrs={"axis": 1}), "onnx-checker"),
        (irdot.New("Multiply", name="new"), "onnx-checker"),
    ],
)
def test_edited_graph_is_checked_as_serialized(new, rule):
    graph = irdot.load(parse_onnx_model(SIGNATURE + "{ a = Abs(x) y = Relu(a) }"))
    assert get_findings(graph.insert_after("a", new)) == [(rule, "new")]
    assert get_findings(graph.insert_after("a", new).erase("new")) == []


@pytest.mark.parametrize("external", [False, True])
def test_large_weights_are_not_read(external, tmp_path, monkeypatch):
    weights = np.ones(4096, "f4")
    model = parse_onnx_model("(float[4096] x) => (float[4096] y) { y = Add(x, w) }", w=weights)
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=external)
    graph = irdot.load(tmp_path / "m.onnx")
    edited = graph.insert_after("x", irdot.New("Mul", irdot.New.const(weights)))
    monkeypatch.setattr(Blob, "iter_chunks", None)
    assert list(irdot.check(graph, weights=False)) == list(irdot.check(edited, weights=False)) == []


def test_unavailable_external_data_is_reported(tmp_path):
    def get_warnings():
        return [(f.node, f.message) for f in irdot.check(tmp_path / "m.onnx").of("warning")]

    text = "(float[512] x) => (float[512] y) { a = Add(x, v) y = Add(a, w) }"
    model = parse_onnx_model(text, v=np.ones(512, "f4"), w=np.ones(512, "f4"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="m.data")
    assert get_warnings() == []
    assert get_findings(model, "note") == [("missing-weights", "v")]
    data = tmp_path / "m.data"
    data.write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{1:064}\nsize 4096\n")
    assert get_warnings() == [("v", "external data m.data is a Git LFS pointer")]
    data.unlink()
    assert get_warnings() == [("v", "external data m.data is missing")]
    assert get_findings(tmp_path / "m.onnx") == []
