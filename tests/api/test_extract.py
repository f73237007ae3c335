"""Extracted subgraphs must compute the same values as the source model."""

import random
import shutil

import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as op
import pytest

import irdot
from tests.builders import SAMPLES, get_corpus_path, parse_onnx_model
from tests.oracles import CORE, compile_model, create_session, generate_input, run_onnx


def get_model_path(name):
    return get_corpus_path(name) if "/" in name else SAMPLES / name


def compute_openvino_tensors(path, graph):
    """Return the value of every consumed tensor of the model, by (layer name, output index)."""
    model = CORE.read_model(path)
    ports = [
        p
        for node in model.get_ordered_ops()
        if node.get_type_name() not in ("Result", "Assign")
        for p in node.outputs()
    ]
    ports = [port for port in ports if port.get_target_inputs()]
    keys = [(port.get_node().get_friendly_name(), port.get_index()) for port in ports]
    instrumented_model = ov.Model(
        [op.result(port) for port in ports], model.get_sinks(), model.get_parameters()
    )
    results = compile_model(instrumented_model)(
        [generate_input(node.name, node.outputs[0]) for node in graph.inputs]
    )
    return {key: results[index] for index, key in enumerate(keys)}


def assert_matches_in_openvino(subgraph, values):
    assert irdot.check(subgraph).of("error") == []
    graph = irdot.load(subgraph)

    def get_value(node, port=0):
        name, _, number = node.name.rpartition(".")
        return values[node.name, port] if (node.name, port) in values else values[name, int(number)]

    results = compile_model(subgraph)([get_value(node) for node in graph.inputs])
    assert graph.outputs
    for index, node in enumerate(graph.outputs):
        expected = get_value(graph.nodes[node.inputs[0].source], node.inputs[0].port)
        np.testing.assert_allclose(
            results[index], expected, rtol=1e-3, atol=1e-4, err_msg=node.name
        )


def sample_targets(graph, count):
    rng = random.Random(graph.title)
    nodes = [node for node in graph.nodes.values() if node.role in ("op", "read", "assign")]
    return [(node, rng.randint(1, 6)) for node in rng.choices(nodes, k=count)]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("transformer.xml", 10),
        ("control_flow.xml", 4),
        ("models/llama4.xml", 40),
        ("models/bert12.xml", 40),
        ("public/ir/landmarks.v11-later.int8.xml", 40),
        ("public/ir/summator.v10.xml", 6),
        ("public/ir/loop_2d_add.v10.xml", 4),
    ],
)
def test_ir_subgraphs_match_source_model(name, count, tmp_path):
    path = get_model_path(name)
    graph = irdot.load(path)
    values = compute_openvino_tensors(path, graph)
    for node, distance in sample_targets(graph, count):
        subgraph = irdot.extract(
            path, f"#{node.id}", distance, tmp_path / "subgraph.xml", force=True
        )
        assert_matches_in_openvino(subgraph.path, values)


def assert_onnx_subgraphs_match(path, count, directory):
    graph, instrumented_model = irdot.load(path), onnx.load(path)
    output_names = {item.name for item in instrumented_model.graph.output}
    intermediate_names = [
        name
        for node in instrumented_model.graph.node
        for name in node.output
        if name and name not in output_names
    ]
    instrumented_model.graph.output.extend(
        onnx.ValueInfoProto(name=name) for name in intermediate_names
    )
    values = {node.name: generate_input(node.name, node.outputs[0]) for node in graph.inputs}
    values |= run_onnx(instrumented_model.SerializeToString(), values)
    for node, distance in sample_targets(graph, count):
        subgraph = irdot.extract(
            path, f"#{node.id}", distance, directory / "subgraph.onnx", force=True
        ).path
        onnx.checker.check_model(subgraph, full_check=True)
        assert irdot.check(subgraph).of("error") == []
        for name, result in run_onnx(subgraph, values).items():
            np.testing.assert_allclose(result, values[name], rtol=1e-4, atol=1e-5, err_msg=name)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("models/bert12.onnx", 40),
        ("models/bert12_sim.onnx", 40),
        ("models/llama32.onnx", 5),
        ("public/onnx/conv_qdq_external_ini.onnx", 8),
    ],
)
def test_onnx_subgraphs_match_source_model(name, count, tmp_path):
    assert_onnx_subgraphs_match(get_corpus_path(name), count, tmp_path)


@pytest.fixture
def branching_model(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 18, "local" : 1]>
        g (bool c, float[2] x) => (float[2] y) {
            r = Mul(x, near)  s = local.twice(r)
            t = If(c) <then_branch = a () => (float[2] u) { n = Neg(r) u = Add(n, s) },
                       else_branch = b () => (float[2] v) { v = Abs(x) }>
            e = Exp(t)  f = local.unused_here(e)  y = Add(f, far)
        }
        <domain: "local", opset_import: ["" : 18]> twice (a) => (b) { b = Add(a, a) }
        <domain: "local", opset_import: ["" : 18]> unused_here (a) => (b) { b = Relu(a) }
    """)
    for name in ("far", "near"):
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(np.array([2, len(name)], "f4"), name)
        )
    onnx.save(
        model, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0, location="m.data"
    )
    return tmp_path / "m.onnx"


def test_extract_handles_onnx_captures_functions_and_external_data(branching_model, tmp_path):
    assert_onnx_subgraphs_match(branching_model, 12, tmp_path)
    subgraph = irdot.extract(branching_model, "s", 1)
    assert [function.name for function in onnx.load(subgraph.path).functions] == ["twice"]
    assert subgraph.weights.read_bytes() == np.array([2, 4], "f4").tobytes()


def test_extract_accepts_target_inside_body(branching_model, tmp_path):
    feeds = {"r": np.array([1, 2], "f4"), "s": np.array([5, 5], "f4")}
    assert run_onnx(irdot.extract(branching_model, "n", 1).path, feeds)["u"].tolist() == [4, 3]
    subgraph = irdot.extract(SAMPLES / "control_flow.xml", "cell.tanh", 1, tmp_path).path
    ones = np.ones((1, 4), "f4")
    np.testing.assert_allclose(
        compile_model(subgraph)([ones, ones])[0], np.tanh(2 * ones), rtol=1e-5
    )


def test_extract_accepts_in_memory_models(branching_model, tmp_path):
    subgraph = irdot.extract(CORE.read_model(SAMPLES / "cnn.xml"), "fc", 1, tmp_path).path
    assert compile_model(subgraph).output(0).shape == ov.Shape([1, 10])
    subgraph = irdot.extract(onnx.load(branching_model), "r", 1, tmp_path / "live.onnx").path
    assert run_onnx(subgraph, {"x": np.ones(2, "f4"), "c": np.array(True)})["t"].tolist() == [2, 4]


@pytest.fixture
def model(tmp_path):
    for suffix in (".xml", ".bin"):
        shutil.copy(SAMPLES / f"cnn_int8{suffix}", tmp_path / f"m{suffix}")
    return tmp_path / "m.xml"


def test_extract_only_keeps_quantizer_constant_chains_and_used_weights(model):
    subgraph = irdot.extract(model, only="block1.conv2*")
    stats = irdot.stats(subgraph.path)
    assert stats.ops["FakeQuantize"] == stats.ops["Convert"] == 1
    assert [item.name for item in stats.inputs + stats.outputs] == [
        "block1.relu1",
        "block1.conv2/add",
    ]
    assert subgraph.weights.stat().st_size == stats.stored_bytes < 1000


def test_extract_selects_nodes_between_from_and_to(model, cli):
    path = cli("extract", model, "--from", "block1.conv1", "--to", "block1.add").out.strip()
    assert irdot.stats(path).ops["Convolution"] == 2


def test_extract_preserves_unknown_xml(model):
    model.write_text(
        model.read_text().replace(
            'name="fc" type="MatMul" version="opset1">',
            'name="fc" custom="1" type="MatMul" version="opset1"><vendor a="b"/>',
        )
    )
    text = irdot.extract(model, "fc", 1).path.read_text()
    assert 'custom="1"' in text
    assert '<vendor a="b"' in text


def test_extract_preserves_legacy_ir_version_and_body_weights(tmp_path):
    path = get_corpus_path("public/ir/gru_bidirectional.v6.xml")
    parent = next(node for node in irdot.load(path).nodes.values() if node.bodies)
    subgraph = irdot.load(irdot.extract(path, parent.name, 1, tmp_path).path)
    cells = [
        [n for n in node.bodies[0].graph.nodes.values() if n.weights]
        for node in (parent, subgraph.node(parent.name))
    ]
    assert (subgraph.version, irdot.check(subgraph).findings) == (6, [])
    assert cells[0][0].weights["weights"].read() == cells[1][0].weights["weights"].read()


def test_extract_derives_output_path_and_validates_arguments(model, cli):
    assert cli("extract", model, "stem/add").out.strip() == str(
        model.with_name("m_stem_add_10.xml")
    )
    assert "exists" in cli("extract", model, "stem/add").err
    assert cli("extract", model, "stem/add", "--force").status == 0
    assert "cannot be negative" in cli("extract", model, "fc", "--distance", "-1").err
    cli("extract", model, "fc", "--output-path", model.parent / "new/directory")
    assert (model.parent / "new/directory/m_fc_10.bin").is_file()


def test_extract_handles_linked_and_missing_weights(model, cli):
    output_path = model.with_name("out.xml")
    irdot.extract(model, "fc", 1, output_path, link_weights=True)
    assert output_path.with_suffix(".bin").samefile(model.with_suffix(".bin"))
    assert compile_model(output_path).output(0).shape == ov.Shape([1, 10])
    irdot.extract(model, "fc", 1, output_path, force=True)
    assert model.with_suffix(".bin").read_bytes() == (SAMPLES / "cnn_int8.bin").read_bytes()
    model.with_suffix(".bin").unlink()
    weights = output_path.with_suffix(".bin").read_bytes()
    assert cli("extract", model, "fc", "-o", output_path, "--force").status == 2
    assert output_path.with_suffix(".bin").read_bytes() == weights
    new_output = model.with_name("new.xml")
    assert "only the XML" in cli("extract", model, "fc", "-o", new_output).err
    assert not new_output.with_suffix(".bin").exists()


@pytest.mark.parametrize("link", [False, True])
@pytest.mark.parametrize("output", ["m.xml", "m.XML", "alias/m.xml", "hop.xml", "real.xml"])
def test_extract_never_overwrites_source(model, cli, output, link):
    directory = model.parent
    (directory / "alias").symlink_to(directory)
    (directory / "m.bin").rename(directory / "real.bin")
    (directory / "hop.bin").symlink_to("real.bin")
    (directory / "m.bin").symlink_to("hop.bin")
    result = cli(
        "extract", model, "fc", "-o", directory / output, "--force", *["--link-weights"] * link
    )
    assert (result.status, "this is the input" in result.err) == (2, True)
    assert irdot.to_text(model) == irdot.to_text(SAMPLES / "cnn_int8.xml")


def test_failed_extract_leaves_no_files(model):
    model.with_suffix(".bin").write_bytes(b"short")
    with pytest.raises(irdot.LoadError, match="is truncated"):
        irdot.extract(model, "fc", 1)
    assert sorted(path.name for path in model.parent.iterdir()) == ["m.bin", "m.xml"]


def test_extract_includes_graph_edits(model):
    subgraph = irdot.extract(
        irdot.load(model).replace_node("stem.relu", irdot.New("Abs")), "stem", 2
    )
    assert {"Abs", "ReLU"} & irdot.stats(subgraph.path).ops.keys() == {"Abs"}


def test_extract_keeps_read_value_and_assign_together(tmp_path):
    x = op.parameter([2], np.float32)
    state = op.read_value(op.constant(np.ones(2, np.float32)), "v", name="read")
    total = op.relu(op.add(op.negative(state), x))
    subgraph = irdot.extract(
        ov.Model([op.result(total)], [op.assign(total, "v")], [x]), "read", 1, tmp_path
    )
    assert compile_model(subgraph.path)([np.zeros(2, np.float32)])[0].tolist() == [-1, -1]


@pytest.mark.parametrize("build_op", [op.unsqueeze, op.reduce_sum, op.squeeze])
def test_extract_preserves_unknown_rank_of_cut_tensor(build_op, tmp_path):
    x, axes = op.parameter([1, 3], np.float32), op.parameter([-1], np.int64)
    model = ov.Model([op.relu(op.relu(op.relu(build_op(x, axes))), name="last")], [x, axes])
    assert (
        irdot.load(irdot.extract(model, "last", 1, tmp_path).path).inputs[0].outputs[0].shape
        is None
    )


def test_extract_preserves_sparse_input(tmp_path):
    subgraph = irdot.extract(
        get_corpus_path("public/onnx/sparse_to_dense_matmul.onnx"), "SpMM", 1, tmp_path
    )
    assert create_session(subgraph.path).get_inputs()[0].type.startswith("sparse")


def test_extract_rejects_function_body_with_unknown_types(tmp_path):
    text = """(float[3] x) => (float[3] y) { y = local.f(x) }
        <domain: "local", opset_import: ["" : 18]> f (a) => (b) { [e] c = Exp(a) b = Neg(c) }"""
    with pytest.raises(irdot.UsageError, match="the type of 'a' is unknown"):
        irdot.extract(parse_onnx_model(text, '"" : 18, "local" : 1'), "e", 1, tmp_path / "p.onnx")


def test_extract_at_distance_zero_selects_one_op(model):
    ops = irdot.stats(irdot.extract(model, "stem.relu", 0).path).ops
    assert ops == {"Parameter": 1, "ReLU": 1, "Result": 1}


def test_extract_only_keeps_state_of_selected_layer(tmp_path):
    x, beams = op.parameter([1, 2], np.float32), op.parameter([1], np.int32)
    state = op.read_value(op.constant(np.ones((1, 2), np.float32)), "cache")
    total = op.add(op.gather(state, beams, 0), x, name="layer.add")
    model = ov.Model([op.result(op.relu(total))], [op.assign(total, "cache")], [x, beams])
    subgraph = irdot.extract(model, only="layer.*", output=tmp_path)
    request = compile_model(subgraph.path).create_infer_request()
    feeds = [np.ones((1, 2), np.float32), np.zeros(1, np.int32)]
    assert [request.infer(feeds)[0][0, 0] for _ in range(2)] == [2, 3]


def test_extract_warns_when_unknown_tensor_extends_subgraph(tmp_path):
    text = "(float[4] x, int64[?] s) => (y) { a = Relu(x) b = Reshape(a, s) y = Tanh(b) }"
    with pytest.warns(irdot.IrdotWarning, match=r"1 tensor of unknown .* 'b' \(from Reshape\)"):
        subgraph = irdot.extract(parse_onnx_model(text), "a", 1, tmp_path / "p.onnx")
    feeds = {"x": np.ones(4, "f4"), "s": np.array([2, 2])}
    assert run_onnx(subgraph.path, feeds)["y"].shape == (2, 2)


def test_extract_rejects_pt2_output_path(tmp_path):
    with pytest.raises(irdot.UsageError, match=r"must end in \.xml"):
        irdot.extract(SAMPLES / "cnn.xml", "stem", output=tmp_path / "subgraph.pt2")
    assert not list(tmp_path.iterdir())
