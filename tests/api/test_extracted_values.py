import shlex
import shutil

import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as op
import pytest

import irdot
from irdot.report.extract_arguments import build_selection_arguments
from tests.builders import SAMPLES, parse_onnx_model
from tests.oracles import compile_model, run_onnx

X = np.array([[-1, 2, -3, 4]], "f4")


@pytest.fixture
def model(tmp_path):
    text = "(float[1,4] x) => (float[1,4] y) { file = Relu(x) b = Add(file, w) y = Mul(b, b) }"
    proto = parse_onnx_model(text, w=np.float32(1))
    add, mul = proto.graph.node[1:]
    add.output[0] = mul.input[0] = mul.input[1] = "/a/b:0"
    add.name = "add"
    onnx.save(proto, tmp_path / "m.onnx")
    np.savez(tmp_path / "x.npz", x=X)
    return tmp_path / "m.onnx"


def assert_outputs_match_saved_values(path):
    saved = dict(np.load(path.with_suffix(".npz")))
    if path.suffix == ".onnx":
        actual = run_onnx(path, saved)
    else:
        compiled_model = compile_model(path)
        results = compiled_model(
            [saved[min(port.names & saved.keys())] for port in compiled_model.inputs]
        )
        actual = {min(port.names & saved.keys()): value for port, value in results.items()}
    assert actual
    for name, value in actual.items():
        np.testing.assert_allclose(value, saved[name], rtol=1e-4, atol=1e-5)


def test_extract_saves_source_model_values_under_any_tensor_name(model, cli):
    result = cli("extract", model, "add", "--distance", 0, "--inputs", model.parent / "x.npz")
    assert "input and output values in m_add_0.npz" in result.err
    subgraph = model.parent / "m_add_0.onnx"
    saved = {name: array.tolist() for name, array in np.load(subgraph.with_suffix(".npz")).items()}
    assert saved == {"file": [[0, 2, 0, 4]], "/a/b:0": [[1, 3, 1, 5]]}
    assert cli("verify", subgraph, "--inputs", subgraph.with_suffix(".npz")).status == 0


@pytest.mark.parametrize("name", ["x", "y", "w"])
def test_extract_saves_values_for_input_output_or_constant_target(model, name):
    assert_outputs_match_saved_values(irdot.extract(model, name, 0, inputs=X).path)


@pytest.mark.parametrize(
    ("sample", "name"), [("cnn_int8.xml", "block1.conv2"), ("cnn.xml", "stem.relu")]
)
def test_ir_subgraph_reproduces_saved_outputs(sample, name, tmp_path):
    subgraph = irdot.extract(SAMPLES / sample, name, 1, tmp_path / "new", inputs=True)
    assert subgraph.values == subgraph.path.with_suffix(".npz")
    assert_outputs_match_saved_values(subgraph.path)


@pytest.mark.parametrize("name", ["read", "sum", "twice"])
def test_saved_values_use_initial_state_of_variable(name, tmp_path):
    x = op.parameter([1, 4], np.float32, name="x")
    read = op.read_value(op.constant(np.full((1, 4), 7, "f4")), "state", name="read")
    total = op.add(read, x, name="sum")
    twice = op.add(total, total, name="twice")
    twice.output(0).set_names({"twice"})
    model = ov.Model([op.result(twice)], [op.assign(total, "state")], [x])
    subgraph = irdot.extract(model, name, 0, tmp_path, inputs=X)
    expected = {"read": np.full((1, 4), 7), "sum": X + 7, "twice": 2 * (X + 7)}[name]
    np.testing.assert_array_equal(np.load(subgraph.values)[name], expected)


def test_extract_does_not_run_downstream_ops(tmp_path):
    text = "(float[4] x, int64[1] i) => (float[1] y) { a = Relu(x) y = Gather(a, i) }"
    inputs = {"x": X[0], "i": [99]}
    subgraph = irdot.extract(parse_onnx_model(text), "a", 0, tmp_path, inputs=inputs)
    assert np.load(subgraph.values)["a"].tolist() == [0, 2, 0, 4]
    with pytest.raises(irdot.RunError):
        irdot.extract(parse_onnx_model(text), "y", 0, tmp_path / "failed", inputs=inputs)
    assert not (tmp_path / "failed").exists()


def test_extract_overwrites_values_only_with_force_and_never_inputs(model):
    directory = model.parent
    (directory / "p.npz").write_text("mine")
    with pytest.raises(irdot.OutputError, match=r"p\.npz: exists"):
        irdot.extract(model, "add", 0, directory / "p.onnx", inputs=X)
    with pytest.raises(irdot.OutputError, match="this is the input"):
        irdot.extract(model, "add", 0, directory / "x.onnx", inputs=directory / "x.npz", force=True)
    assert sorted(path.name for path in directory.iterdir()) == ["m.onnx", "p.npz", "x.npz"]
    assert_outputs_match_saved_values(
        irdot.extract(model, "add", 0, directory / "p.onnx", inputs=X, force=True).path
    )


def test_extract_leaves_no_values_file_when_subgraph_write_fails(tmp_path):
    (tmp_path / "p.bin").mkdir()
    with pytest.raises(irdot.OutputError):
        irdot.extract(SAMPLES / "cnn.xml", "stem", 0, tmp_path / "p.xml", inputs=True)
    assert [path.name for path in tmp_path.iterdir()] == ["p.bin"]


def test_extract_with_inputs_rejects_multiple_samples_and_body_targets(model, tmp_path):
    with pytest.raises(irdot.UsageError, match="one sample, and inputs has 2"):
        irdot.extract(model, "add", inputs=[{"x": X}, {"x": X}])
    branch = "g () => (float[4] {0}) {{ {0} = Relu(x) }}"
    branches = f"then_branch = {branch.format('a')}, else_branch = {branch.format('b')}"
    proto = parse_onnx_model(f"(float[4] x, bool c) => (float[4] y) {{ y = If<{branches}>(c) }}")
    with pytest.raises(irdot.UsageError, match=r"is in a body of .*If"):
        irdot.extract(proto, "a", 0, tmp_path, inputs=True)


def test_command_suggested_by_verify_extracts_worst_layer(cli, tmp_path):
    for path in SAMPLES.glob("cnn_int8.*"):
        shutil.copy(path, tmp_path)
    result = irdot.verify(SAMPLES / "cnn.xml", tmp_path / "cnn_int8.xml")
    _, command = str(result).split("to extract this subgraph: irdot ")
    assert cli(*shlex.split(command), "-o", tmp_path / "p.xml").status == 0
    names = {node.name for node in irdot.load(tmp_path / "p.xml").nodes.values()}
    assert names >= set(result.layers[0].nodes)
    assert_outputs_match_saved_values(tmp_path / "p.xml")


def test_extract_arguments_select_both_branches_of_layer():
    proto = parse_onnx_model(
        "(float[4] x) => (float[4] y) { a = Relu(x) b = Neg(x) y = Add(a, b) }"
    )
    for node, name in zip(proto.graph.node, ["relu", "neg", "add"]):
        node.name = name
    graph = irdot.load(proto)
    keys = [graph.node(name).key for name in ("relu", "neg", "add")]
    assert build_selection_arguments(graph, keys) == [
        "--from",
        "relu",
        "--from",
        "neg",
        "--to",
        "add",
    ]
