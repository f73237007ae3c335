"""Equivalent encodings compare equal, and similar encodings with other semantics do not."""

import xml.etree.ElementTree as ET

import networkx as nx
import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as op
import pytest

import irdot
from irdot import New
from irdot.graph.weights import MissingWeights
from tests.builders import SAMPLES, format_layer, parse_onnx_model, write_ir
from tests.oracles import CORE


def save_ir(model, path):
    ov.save_model(model, path, compress_to_fp16=False)
    return path


def test_omitted_ir_attribute_is_equivalent_only_if_openvino_reads_same_model(tmp_path):
    x = op.parameter([1, 2, 4, 4], np.float32)
    outputs = [
        op.max_pool(x, [1, 1], [1, 1], [0, 0], [0, 0], [2, 2]).output(0),
        op.avg_pool(x, [1, 1], [0, 0], [0, 0], [2, 2], False, "ceil"),
        op.gelu(op.gelu(x, "erf"), "tanh"),
        op.gather(x, [0], 1),
        op.reduce_mean(op.reduce_max(x, [1], True), [1], False),
        op.interpolate(x, [1, 2, 8, 8], "nearest", "sizes"),
        op.broadcast(x, op.shape_of(x)),
        op.cum_sum(x, 1, False, True),
        op.scaled_dot_product_attention(x, x, x),
    ]
    path = save_ir(ov.Model([op.result(output) for output in outputs], [x]), tmp_path / "m.xml")
    tree, edited_path, equivalent_count = (
        ET.parse(path),
        save_ir(CORE.read_model(path), tmp_path / "o.xml"),
        0,
    )
    for data in tree.findall("layers/layer[input]/data"):
        for name, text in data.items():
            del data.attrib[name]
            tree.write(edited_path)
            if irdot.diff(path, edited_path).same:
                assert irdot.diff(CORE.read_model(path), CORE.read_model(edited_path)).same, name
                equivalent_count += 1
            data.set(name, text)
    assert equivalent_count >= 20


@pytest.mark.parametrize(
    ("implicit", "explicit", "different"),
    [
        ("Conv(x, w)", "Conv<kernel_shape = [1, 1]>(x, w)", "Conv<kernel_shape = [1, 2]>(x, w)"),
        ("Transpose(x)", "Transpose<perm = [3, 2, 1, 0]>(x)", "Transpose<perm = [2, 3, 1, 0]>(x)"),
        ("ReduceMax(x)", "ReduceMax<axes = [0, 1, 2, 3]>(x)", "ReduceMax<axes = [1, 2, 3]>(x)"),
        ("Elu(x)", "Elu<alpha = 1.0>(x)", "Elu<alpha = 1.5>(x)"),
    ],
)
def test_explicit_onnx_default_equals_omitted_attribute(implicit, explicit, different):
    text = "(float[1, 4, 4, 4] x, float[2, 4, 1, 1] w) => (float[?, ?, ?, ?] y) {{ y = {} }}"
    implicit, explicit, different = (
        parse_onnx_model(text.format(call), '"" : 17') for call in (implicit, explicit, different)
    )
    assert irdot.diff(implicit, explicit).same
    assert not irdot.diff(implicit, different).same


def test_ai_onnx_domain_equals_default_domain():
    text = "(float[2, 3] x) => (float[?, ?] y) { a = Relu(x) y = Sigmoid(a) }"
    model = parse_onnx_model(text)
    for item in (*model.opset_import, *model.graph.node):
        item.domain = "ai.onnx"
    assert irdot.diff(parse_onnx_model(text), model).same


def test_execution_graphs_of_same_model_are_equal(tmp_path):
    a, b = (CORE.compile_model(SAMPLES / "cnn_int8.xml", "CPU").get_runtime_model() for _ in "ab")
    assert irdot.diff(a, b).same


@pytest.mark.parametrize("limit", [2147483647.0, 16777217.0, 0.1, 1e-60, 3.4e38, 1e300, np.inf])
def test_live_model_ir_file_and_snapshots_are_equal(limit, tmp_path):
    x = op.parameter([2], np.float32)
    model = ov.Model([op.clamp(x, 0.0, limit)], [x])
    sources = [model, save_ir(model, tmp_path / "m.xml")]
    for name, source in zip("ab", list(sources)):
        (tmp_path / f"{name}.irdot").write_text(irdot.to_text(source), "utf-8")
        sources.append(tmp_path / f"{name}.irdot")
    assert all(irdot.diff(a, b).same for a in sources for b in sources)


@pytest.mark.parametrize("shape", ["?,4", "1..8,4", "...", "2,4"])
def test_input_shape_matches_shape_read_by_openvino(shape, tmp_path):
    layers = [
        format_layer(
            0, "x", "Parameter", outputs=[(1, 4)], data=f'shape="{shape}" element_type="f32"'
        ),
        format_layer(1, "y", "Result", [(1, 4)]),
    ]
    path = write_ir(tmp_path / "m.xml", layers, [(0, 0, 1, 0)])
    (input_spec,) = irdot.load(path).interface.inputs
    assert str(input_spec.tensor) == f"f32{CORE.read_model(path).input().partial_shape}"
    assert irdot.diff(path, irdot.save(path, tmp_path / "o.xml").path).same
    assert irdot.check(path).ok == (shape != "2,4")


@pytest.mark.parametrize(("version", "same"), [(10, False), (11, True)])
@pytest.mark.parametrize("names", [("1", "Relu_107"), ("0", "Relu_108")])
def test_layer_names_are_public_up_to_ir_version_10(version, same, names, tmp_path):
    def write_model(file, input_name, output_name):
        layers = [
            format_layer(0, input_name, "Parameter", outputs=[(4,)]),
            format_layer(1, output_name, "Relu", [(4,)], [(4,)]),
            format_layer(2, "y", "Result", [(4,)]),
        ]
        return write_ir(tmp_path / file, layers, [(0, 0, 1, 0), (1, 1, 2, 0)], version)

    before, after = write_model("a.xml", "0", "Relu_107"), write_model("b.xml", *names)
    (tmp_path / "a.irdot").write_text(irdot.to_text(before), "utf-8")
    assert irdot.diff(tmp_path / "a.irdot", before).same
    assert irdot.diff(before, after).same == irdot.diff(tmp_path / "a.irdot", after).same == same


def test_output_name_with_commas_is_compared_as_one_name(tmp_path):
    def save_model(name):
        x = op.parameter([2], np.float32)
        ir_model = ov.Model([op.relu(x)], [x])
        ir_model.output().set_names({name})
        return save_ir(ir_model, tmp_path / f"{name}.xml")

    assert not irdot.diff(save_model("a,b,c"), save_model("b,a,c")).same


def test_diff_detects_renamed_symbolic_dim_of_output():
    text = "(float[2, 4] x) => (float[{}, 4] y) {{ y = Relu(x) }}"
    changes = irdot.diff(*[parse_onnx_model(text.format(symbol)) for symbol in ("batch", "rows")])
    (change,) = changes.changed
    assert [(f.before, f.after) for f in change.fields] == [("f32[batch,4]", "f32[rows,4]")]


def test_weights_of_unknown_dtype_are_reported_as_not_compared():
    model = parse_onnx_model("() => (float y) { y = Identity(w) }")
    model.graph.initializer.append(onnx.TensorProto(name="w", data_type=99, int32_data=[1]))
    (caveat,) = irdot.diff(model, model).uncompared
    assert (caveat.kind, caveat.causes) == ("weights_unknown", (MissingWeights("not_held", "g"),))


def build_subtraction(a_edge, b_edge):
    graph = nx.MultiDiGraph([("a", "s", a_edge), ("b", "s", b_edge), ("s", "y", {})])
    ops = {"a": "Parameter", "b": "Parameter", "s": "Subtract", "y": "Result"}
    nx.set_node_attributes(graph, ops, "op")
    return graph


def test_operand_order_is_compared_only_on_edges_with_ports(tmp_path):
    before, swapped = build_subtraction({"in": 0}, {}), build_subtraction({"in": 1}, {})
    (tmp_path / "a.irdot").write_text(irdot.to_text(before), "utf-8")
    (tmp_path / "a.dot").write_text(irdot.to_dot(before), "utf-8")
    for source in (before, irdot.to_networkx(before), tmp_path / "a.irdot", tmp_path / "a.dot"):
        assert irdot.diff(source, before).same
        assert not irdot.diff(source, swapped).same
    (caveat,) = irdot.diff(before, build_subtraction({}, {})).uncompared
    assert caveat.kind == "operand_order"


def test_diff_compares_body_of_collapsed_loop():
    before = irdot.load(SAMPLES / "control_flow.xml")
    after = irdot.rewrite(before, "Tanh($x)", lambda match: New("Relu", match["x"]))
    graphs = [irdot.simplify(graph, collapse="L=Loop") for graph in (before, after)]
    assert [rewrite.summary for rewrite in irdot.diff(*graphs).rewrites] == ["Tanh => Relu"]
    assert irdot.check(graphs[0]).ok


@pytest.mark.parametrize(
    ("apply", "majority", "outlier"),
    [
        (op.add, np.full(4, 1e-5, "f4"), np.full(4, 0.5, "f4")),
        (lambda x, axes: op.reduce_max(x, axes, True), np.uint8([0]), np.uint8([1])),
        (
            lambda x, pads: op.pad(x, pads, -pads, "edge"),
            np.zeros(9, "i8"),
            np.eye(9, dtype="i8")[8],
        ),
    ],
)
def test_repeated_blocks_exclude_layer_with_different_constant(apply, majority, outlier):
    def count_repeats(values):
        y = x = op.parameter([1] * 8 + [4], np.float32)
        for value in values:
            y = op.tanh(op.relu(op.exp(apply(y, value))))
        return sum(block.repeats for block in irdot.stats(ov.Model([y], [x])).blocks)

    assert count_repeats([majority] * 12) == 12
    assert count_repeats([*[majority] * 6, outlier, *[majority] * 5]) == 11


def test_diff_lists_each_added_output():
    x = op.parameter([4], np.float32)
    inner = op.tanh(first := op.relu(x))
    model = ov.Model([op.exp(inner)], [x])
    before = irdot.load(model)
    model.add_outputs([first.output(0), inner.output(0)])
    assert str(irdot.diff(before, model)).count("output added") == 2


def test_custom_op_has_no_default_attributes():
    text = "(float[2] x) => (float[2] y) {{ y = my.Conv{}(x) }}"
    pair = [
        parse_onnx_model(text.format(attrs), '"my" : 1') for attrs in ("", "<strides = [1, 1]>")
    ]
    assert not irdot.diff(*pair).same


@pytest.mark.parametrize(
    ("before", "after"),
    [("Mul(s, q)", "Add(s, q)"), ("Mul(s, q)", "Mul(s, p)")],
)
def test_diff_compares_ops_and_edges_inside_collapsed_node(before, after):
    text = """(float[2, 2] x) => (float[1, 2] y)
        {{ p, q = Split<num_outputs = 2>(x) s = Sigmoid(p) y = {} }}"""
    graphs = [
        irdot.simplify(
            parse_onnx_model(text.format(call)), collapse="F=Mul|Add(Sigmoid(Split), Split)"
        )
        for call in (before, after)
    ]
    assert "Sigmoid" not in irdot.stats(graphs[0]).ops
    assert not irdot.diff(*graphs).same


@pytest.mark.parametrize(("a", "b"), [(np.float32(1), np.int64(1)), (1, 1.0)])
def test_diff_detects_dtype_change_of_scalar_constant(a, b):
    graphs = [nx.DiGraph(), nx.DiGraph()]
    for graph, value in zip(graphs, (a, b)):
        graph.add_node("c", op="Const", value=value)
    assert not irdot.diff(*graphs).same


def test_diff_detects_layout_change_of_input(tmp_path):
    x = op.parameter([1, 3, 3, 3], np.float32)
    model = ov.Model([op.relu(x)], [x])
    x.set_layout(ov.Layout("NCHW"))
    before = save_ir(model, tmp_path / "m.xml")
    assert irdot.diff(before, model).same
    x.set_layout(ov.Layout("NHWC"))
    (change,) = irdot.diff(before, model).changed
    assert [(f.before, f.after) for f in change.fields] == [("[N,C,H,W]", "[N,H,W,C]")]


def test_diff_compares_declared_type_of_overridable_initializer():
    text = "(float[2] x, float[{}] w) => (float[2] y) {{ y = Add(x, w) }}"
    pair = [parse_onnx_model(text.format(dim), w=np.ones(2, "f4")) for dim in ("k", 2)]
    assert not irdot.diff(*pair).same
