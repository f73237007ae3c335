import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper, parser

import irdot
from irdot.graph.dtypes import DTYPES, compute_packed_size
from tests.builders import NESTED_IF_TEXT, get_corpus_path, parametrize_models
from tests.oracles import create_session


def parse_model(text, functions=""):
    header = '<ir_version: 10, opset_import: ["" : 18, "local" : 1]>'
    return parser.parse_model(f"{header}\n{text}\n{functions}")


def get_producer_names(graph, node):
    return [None if port.source is None else graph.nodes[port.source].name for port in node.inputs]


def get_single_node(graph, op):
    (node,) = [node for node in graph.nodes.values() if node.op == op]
    return node


@parametrize_models(".onnx")
@pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")
def test_load_preserves_all_nodes_and_input_names(path):
    proto = onnx.load(path, load_external_data=False).graph
    graph = irdot.load(path)
    nodes = [n for n in graph.nodes.values() if n.op not in ("Input", "Output", "Initializer")]
    assert [node.op for node in nodes] == [node.op_type for node in proto.node]
    for node, node_proto in zip(nodes, proto.node):
        names = [
            graph.get_input_tensor(port).names[0] if port.source is not None else ""
            for port in node.inputs
        ]
        assert [n for n in names[: len(node_proto.input)] if n] == [
            n for n in node_proto.input if n
        ]


def test_unsorted_unnamed_nodes_get_shapes_and_keep_omitted_ports():
    graph = irdot.load(
        parse_model(
            "g (float[batch, 3] x, float top) => (float[?, ?] y) { y = Relu(c) c = Clip(x, , top) }"
        )
    )
    clip = get_single_node(graph, "Clip")
    assert (clip.name, get_producer_names(graph, clip)) == ("c", ["x", None, "top"])
    assert str(clip.outputs[0]) == "f32[batch,3]"
    assert [(f.severity, f.node) for f in irdot.check(graph)] == [("warning", "y")]


def test_initializer_is_not_an_input_and_encoding_is_ignored():
    typed = parse_model(
        "g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { y = Add(x, w) }"
    )
    raw = onnx.ModelProto.FromString(typed.SerializeToString())
    raw.graph.initializer[0].CopyFrom(numpy_helper.from_array(np.array([1, 2], np.float32), "w"))
    assert [node.name for node in irdot.load(typed).inputs] == ["x"]
    changes = irdot.diff(typed, raw)
    assert changes.same
    assert changes.weights_compared


def test_captured_values_become_inputs_of_parent_node():
    graph = irdot.load(parse_model(NESTED_IF_TEXT))
    assert get_producer_names(graph, get_single_node(graph, "If")) == ["c", "c", "r", "x"]
    assert irdot.check(graph).findings == []


def test_diff_detects_change_in_local_function():
    text = "g (float[2] x) => (float[2] y) { y = local.f(x) }"
    function = '<domain: "local", opset_import: ["" : 18]> f (a) => (b) {{ b = {}(a) }}'
    changes = irdot.diff(
        parse_model(text, function.format("Relu")), parse_model(text, function.format("Tanh"))
    )
    assert [rewrite.summary for rewrite in changes.rewrites] == ["Relu => Tanh"]


def test_load_rejects_exponential_function_expansion():
    header = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'
    calls = [
        f"{header} f{i} (a) => (c) {{ b = local.f{i + 1}(a) c = local.f{i + 1}(b) }}"
        for i in range(40)
    ]
    with pytest.raises(irdot.LoadError, match="limit"):
        irdot.load(
            parse_model("g (float[2] x) => (float[2] y) { y = local.f0(x) }", "\n".join(calls))
        )


def test_diff_ignores_attribute_set_to_default():
    text = "g (float[2, 2] x) => (float[2, 2] y) {{ y = Gemm {} (x, x) }}"
    assert irdot.diff(parse_model(text.format("")), parse_model(text.format("<alpha = 1.0>"))).same
    assert not irdot.diff(
        parse_model(text.format("")), parse_model(text.format("<alpha = 2.0>"))
    ).same


def test_failed_shape_inference_warns_and_returns_graph():
    with pytest.warns(irdot.IrdotWarning, match="could not infer"):
        graph = irdot.load(get_corpus_path("public/onnx/sparse_initializer_handling.onnx"))
    assert get_single_node(graph, "Initializer").weights.keys() == {"values", "indices"}


def test_load_does_not_mutate_model_proto():
    proto = parse_model(NESTED_IF_TEXT)
    before = proto.SerializeToString()
    irdot.load(proto)
    assert proto.SerializeToString() == before


@pytest.mark.parametrize("location_kind", ["inside", "up", "absolute", "link"])
def test_external_data_is_read_only_from_model_directory(tmp_path, location_kind):
    model_directory = tmp_path / "model"
    model_directory.mkdir()
    for directory in (tmp_path, model_directory):
        (directory / "data").write_bytes(np.float32(42).tobytes())
    (model_directory / "link").symlink_to(tmp_path / "data")
    location = {"inside": "data", "up": "../data", "absolute": tmp_path / "data", "link": "link"}
    proto = parse_model("g (float x) => (float y) { y = Add(x, w) }")
    tensor = proto.graph.initializer.add(name="w", data_type=1, data_location=1)
    tensor.external_data.add(key="location", value=str(location[location_kind]))
    (model_directory / "m.onnx").write_bytes(proto.SerializeToString())
    assert ("@value=[42.0]" in irdot.to_text(model_directory)) == (location_kind == "inside")
    assert irdot.stats(model_directory).weight_bytes == 4


def test_check_reports_value_without_producer():
    proto = parse_model("g (float[2] x) => (float[2] y) { y = Relu(x) }")
    proto.graph.node.append(helper.make_node("Add", ["y", "lost"], ["z"], "add"))
    assert "value 'lost'" in irdot.check(proto).of("error")[0].message


def test_missing_onnx_package_error_names_install_command(tmp_path):
    (tmp_path / "m.onnx").write_bytes(b"\x08\x01")
    code = "import sys; sys.modules['onnx'] = None; from irdot.cli.main import main; exit(main())"
    process = subprocess.run(
        [sys.executable, "-c", code, "stats", tmp_path / "m.onnx"], capture_output=True, text=True
    )
    assert process.returncode == 2
    assert "pip install onnx" in process.stderr


@pytest.mark.parametrize(
    ("template", "a", "b"),
    [
        ("g (string x) => (string y) {{ y = local.Split<by = {}>(x) }}", '" "', '"\t"'),
        (
            "g (string x) => (string y) {{ y = local.Map<to = {}>(x) }}",
            '["01", "true"]',
            '["1", "1.0"]',
        ),
        ("g () => (string y) {{ y = Constant<value_string = {}>() }}", '"007"', '"7"'),
        ("g (seq(float[{}]) x) => (int64 y) {{ y = SequenceLength(x) }}", 2, 3),
        ("g (float x{}) => (float y) <float w = {{1}}> {{ y = Add(x, w) }}", "", ", float w"),
        ("g (float {0}) => (float y) {{ y = Relu({0}) }}", "val_0", "val_1"),
        (
            "g (float x) => (float y) {{ y = local.f(x) }} "
            '<domain: "local", opset_import: ["" : 18]> '
            "f <alpha: float = {}> (a) => (b) {{ b = LeakyRelu<alpha: float = @alpha>(a) }}",
            0.1,
            0.9,
        ),
    ],
)
def test_small_differences_are_detected_through_snapshot(template, a, b, tmp_path):
    first, second = parse_model(template.format(a)), parse_model(template.format(b))
    (tmp_path / "g.irdot").write_text(irdot.to_text(first))
    assert irdot.diff(tmp_path / "g.irdot", first).same
    assert not irdot.diff(tmp_path / "g.irdot", second).same


@pytest.mark.parametrize(
    ("rule", "nodes"),
    [
        ("doubly-fed-input", "y = Relu(x) y = Tanh(x)"),
        ("unconnected-input", "y = Add(x)"),
        ("operand-type", "y = Add(x, whole)"),
        ("broadcast", "y = Sum(x, five)"),
        ("matmul", "y = Gemm(x, x, five)"),
        ("reshape", "t = Constant<value_ints = [-1, -1]>() y = Reshape(x, t)"),
        ("constant-size", "y = Add(x, short)"),
    ],
)
@pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")
def test_check_reports_errors_that_onnxruntime_rejects(rule, nodes):
    proto = parse_model(
        f"g (float[2, 2] x, int64[2] whole, float[5] five) => (float[?, ?] y) {{ {nodes} }}"
    )
    if "short" in nodes:
        proto.graph.initializer.add(name="short", data_type=1, dims=[2], float_data=[1])
    assert [finding.rule for finding in irdot.check(proto).of("error")] == [rule]
    feeds = {"x": np.ones((2, 2), "f4"), "whole": np.ones(2, "i8"), "five": np.ones(5, "f4")}
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        create_session(proto.SerializeToString()).run(None, feeds)


def test_numeric_dim_param_is_not_a_static_dim():
    proto = parse_model("g (float[n] x) => (float[?] y) { y = Relu(x) }")
    proto.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "0"
    assert irdot.check(proto).findings == []


def test_node_boxes_show_non_default_zero_and_fill_value():
    nodes = "f = ConstantOfShape<value = float[1] {-9}>(s) y = ReduceMean<keepdims = 0>(f)"
    svg = irdot.render(parse_model(f"g (int64[2] s) => (float y) {{ {nodes} }}")).svg
    assert "value=-9" in svg
    assert "keepdims=0" in svg


def build_model_with_all_encodings(dtype):
    """Return a model and its weights, stored raw and typed, as initializers and Constant nodes."""
    data_type = getattr(onnx.TensorProto, DTYPES[dtype].onnx)
    data = np.random.default_rng(0).integers(0, 2 if dtype == "boolean" else 100, 800_048, "u1")
    raw = onnx.TensorProto(name="raw", data_type=data_type, dims=[50_003])
    raw.raw_data = data.tobytes()[: compute_packed_size(50_003, dtype)]
    values = numpy_helper.to_array(raw)
    values = -values if dtype in ("i8", "i16", "i32", "i64") else values
    raw, typed = (
        numpy_helper.from_array(values, "raw"),
        helper.make_tensor("typed", data_type, [50_003], values),
    )
    nodes = [helper.make_node("Constant", [], [f"{t.name} node"], value=t) for t in (raw, typed)]
    return helper.make_model(helper.make_graph(nodes, "g", [], [], [raw, typed])), values


@pytest.mark.parametrize("dtype", [name for name, t in DTYPES.items() if t.onnx and t.bits])
def test_weights_are_loaded_lazily_in_every_encoding(dtype, tmp_path):
    proto, values = build_model_with_all_encodings(dtype)
    onnx.save(proto, tmp_path / "m.onnx")
    graph = irdot.load(tmp_path / "m.onnx")
    assert len(pickle.dumps(graph)) < 4000
    for source in (graph, irdot.load(proto)):
        for name in ("raw", "typed", "raw node", "typed node"):
            actual = irdot.values(source, name)
            np.testing.assert_array_equal(actual, values.astype(actual.dtype))
    assert irdot.diff(graph, proto).same


def test_values_rejects_truncated_typed_field(tmp_path):
    proto = parse_model("g () => (int64[6000] w) { }")
    proto.graph.initializer.add(name="w", data_type=7, dims=[6000], int64_data=[300] * 5000)
    with pytest.raises(irdot.LoadError, match="fewer values"):
        irdot.values(proto, "w")


def test_large_integer_initializer_does_not_stop_shape_inference():
    proto = parse_model("g (int64[2] i) => (int64[?] y) { g = Gather(w, i) y = Neg(g) }")
    proto.graph.initializer.append(numpy_helper.from_array(np.arange(5000), "w"))
    assert str(irdot.load(proto).node("g").outputs[0]) == "i64[2]"


def test_values_rejects_file_overwritten_after_load(tmp_path):
    onnx.save(build_model_with_all_encodings("f32")[0], tmp_path / "m.onnx")
    before = irdot.load(tmp_path / "m.onnx")
    onnx.save(build_model_with_all_encodings("i32")[0], tmp_path / "m.onnx")
    with pytest.raises(irdot.LoadError, match="changed since"):
        irdot.values(before, "raw")


@pytest.mark.parametrize("kept_fraction", [0.001, 0.5, 0.9999])
def test_load_rejects_file_truncated_within_weights(kept_fraction, tmp_path):
    data = build_model_with_all_encodings("f32")[0].SerializeToString()
    (tmp_path / "m.onnx").write_bytes(data[: int(len(data) * kept_fraction)])
    with pytest.raises(irdot.LoadError, match="truncated"):
        irdot.load(tmp_path / "m.onnx")


# By element type: the contents of int32_data, and the values that they encode.
INT32_DATA = {
    "BFLOAT16": ([0x3FC0, 0xC000], [1.5, -2]),
    "FLOAT16": ([0x3E00, 0xC000], [1.5, -2]),
    "FLOAT8E4M3FN": ([0x3C, 0xC0], [1.5, -2]),
    "INT4": ([0xE1, 0x87], [1, -2, 7, -8]),
    "UINT4": ([0xE1, 0x87], [1, 14, 7, 8]),
}


@pytest.mark.parametrize("repeats", [1, 5000])
@pytest.mark.parametrize("dtype", INT32_DATA)
def test_narrow_types_are_decoded_from_int32_data(dtype, repeats, tmp_path):
    stored, expected = (items * repeats for items in INT32_DATA[dtype])
    code = getattr(onnx.TensorProto, dtype)
    tensor = onnx.TensorProto(name="w", data_type=code, dims=[len(expected)], int32_data=stored)
    outputs = [helper.make_tensor_value_info("y", code, tensor.dims)]
    nodes = [helper.make_node("Identity", ["w"], ["y"])]
    graph = helper.make_graph(nodes, "g", [], outputs, [tensor])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])
    onnx.save(model, tmp_path / "m.onnx")
    copy = irdot.save(model, tmp_path / "copy.onnx").path
    for source in (model, tmp_path / "m.onnx", copy):
        assert irdot.values(source, "w").tolist() == expected
    assert irdot.check(copy).ok
