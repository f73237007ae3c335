import numpy as np
import pytest

import irdot
from irdot import New, Tensor
from irdot.testing import assert_same_graph
from tests.builders import NESTED_IF_TEXT, SAMPLES, Builder, parse_onnx_model


@pytest.fixture
def graph():
    b = Builder()
    split = b.add_op("Split", b.add_input("x"), name="split", outputs=2)
    scaled = b.add_op("Multiply", (split, 1), b.add_const(2, name="two"), name="scale")
    b.add_output(b.add_op("Subtract", scaled, (split, 0), name="sub"), "y")
    b.add_output(scaled, "z")
    return b.build_graph()


def get_producers(graph, name):
    return [
        (graph.nodes[input_port.source].name, input_port.port)
        for input_port in graph.node(name).inputs
    ]


def test_insert_after_redirects_every_consumer(graph):
    edited = graph.insert_after("scale", New("Add", New.const(1.0), name="bias"))
    assert get_producers(edited, "bias") == [("scale", 0), ("scale/Const", 0)]
    assert get_producers(edited, "sub")[0] == get_producers(edited, "z")[0] == ("bias", 0)
    assert edited.node("bias").outputs == (Tensor((1, 8), "f32"),)
    assert get_producers(graph, "z") == [("scale", 0)]


def test_insert_before_changes_one_edge_and_erase_reverts_it(graph):
    edited = graph.insert_before("scale", New("Relu", name="relu"))
    assert (get_producers(edited, "relu"), get_producers(edited, "scale")[0]) == (
        [("split", 1)],
        ("relu", 0),
    )
    assert_same_graph(edited.erase("relu"), graph)


def test_erase_removes_unused_constant_inputs(graph):
    edited = graph.erase("scale")
    assert get_producers(edited, "z") == [("split", 1)]
    assert irdot.check(edited).findings == []


def test_replace_node_keeps_name_and_edges(graph):
    changes = irdot.diff(graph, graph.replace_node("sub", New("Divide")))
    assert [rewrite.summary for rewrite in changes.rewrites] == ["Subtract => Divide"]
    assert changes.edges_added == changes.renamed == []


def test_copy_nodes_preserves_internal_edges(graph):
    edited = graph.copy_nodes("scale", "sub").connect("sub/copy", "y", 0)
    assert get_producers(edited, "sub/copy") == [("scale/copy", 0), ("split", 0)]
    assert get_producers(edited, "y") == [("sub/copy", 0)]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda g: g.insert_after("split", New("Relu")), "specify the port"),
        (lambda g: g.insert_before("sub", New("Relu")), "specify the port"),
        (lambda g: g.erase("sub"), "specify the port"),
        (lambda g: g.erase("split"), "several outputs"),
        (lambda g: g.erase("x"), "no input 0"),
        (lambda g: g.replace_node("split", New("Relu", outputs=[Tensor()])), "output 1"),
        (lambda g: g.erase("sbu"), "did you mean 'sub'"),
        (lambda g: g.insert_after("x", New("Relu", name="sub")).erase("sub"), "2 nodes are named"),
    ],
)
def test_ambiguous_or_invalid_edit_raises_usage_error(graph, edit, message):
    with pytest.raises(irdot.UsageError, match=message):
        edit(graph)


SWISH = "Multiply($x, Sigmoid($x))"


def test_rewrite_fuses_every_match():
    before = irdot.load(SAMPLES / "transformer.xml")
    after = irdot.rewrite(before, SWISH, lambda match: New("Swish", match["x"]))
    rewrites = irdot.diff(before, after).rewrites
    assert [(r.count, r.summary) for r in rewrites] == [(4, "Sigmoid, Multiply => Swish")]
    assert irdot.check(after).findings == []


def test_rewrite_keeps_matched_node_with_external_consumer():
    b = Builder()
    x = b.add_input("x")
    gate = b.add_op("Sigmoid", x, name="gate")
    b.add_output(b.add_op("Multiply", x, gate, name="act"), "y")
    b.add_output(gate, "z")
    after = irdot.rewrite(b.build_graph(), SWISH, lambda match: New("Swish", *match.inputs))
    assert (get_producers(after, "act"), get_producers(after, "z")) == ([("x", 0)], [("gate", 0)])


@pytest.mark.parametrize(("length", "remaining_count"), [(4, 0), (5, 1)])
def test_overlapping_matches_are_rewritten_once(length, remaining_count):
    b = Builder()
    last = b.add_input("x")
    for _ in range(length):
        last = b.add_op("Negative", last)
    b.add_output(last, "y")
    after = irdot.rewrite(b.build_graph(), "Negative(Negative(_))", lambda match: match.inputs[0])
    assert irdot.stats(after).ops.get("Negative", 0) == remaining_count
    assert irdot.check(after).findings == []


def test_rewrite_applies_inside_bodies():
    after = irdot.rewrite(SAMPLES / "control_flow.xml", "Tanh", lambda m: New("Relu", *m.inputs))
    assert [match.path for match in irdot.find(after, "Relu(Add)")] == [("recurrence",)]


def test_hiding_fake_quantize_leaves_only_weight_differences():
    hidden = irdot.simplify(SAMPLES / "cnn_int8.xml", hide="FakeQuantize")
    assert [r.count for r in irdot.diff(SAMPLES / "cnn.xml", hidden).rewrites] == [5]
    assert irdot.check(hidden).findings == []


def test_collapse_option_replaces_matches(cli):
    result = cli("render", SAMPLES / "transformer.xml", "--collapse", f"SiLU={SWISH}")
    assert (result.out.count('op="SiLU"'), result.out.count('op="Sigmoid"')) == (4, 0)


def test_rewrite_rejects_replacement_that_consumes_match_root(graph):
    with pytest.raises(irdot.UsageError, match="use insert_after"):
        irdot.rewrite(graph, "Multiply", lambda match: New("Abs", New("Relu", match.root)))


def test_new_accepts_operand_names_and_numpy_values(graph):
    new = New("Pad", "two", New.const(np.int64(3)), attrs={"pads": np.eye(2, dtype=int)})
    edited = graph.insert_after("x", new)
    assert get_producers(edited, "x/Pad") == [("x", 0), ("two", 0), ("x/Const", 0)]
    assert edited.node("x/Pad").attrs["pads"] == ((1, 0), (0, 1))
    assert str(edited.node("x/Const").outputs[0]) == "i64[]"
    with pytest.raises(irdot.UsageError, match="cannot make"):
        New.const([1.5], "i64")


def test_edits_preserve_graph_output_name():
    cnn = irdot.load(SAMPLES / "cnn.xml")
    for edited in (
        cnn.insert_after("softmax", New("Abs")),
        cnn.insert_before("scores/sink", New("Abs")),
        irdot.simplify(cnn, hide="SoftMax,MatMul"),
    ):
        assert irdot.stats(edited).outputs[0].name == "scores"


def test_collapse_preserves_operand_and_attribute_differences():
    def build_collapsed_graph(swap, alpha):
        b = Builder()
        operands = [b.add_input("x"), b.add_const(1, name="w")][:: -1 if swap else 1]
        b.add_output(
            b.add_op("Elu", b.add_op("Subtract", *operands), name="f", attrs={"alpha": alpha})
        )
        return irdot.simplify(b.build_graph(), collapse="F=Elu(Subtract{_, Const})")

    assert not irdot.diff(build_collapsed_graph(False, 1), build_collapsed_graph(True, 1)).same
    assert not irdot.diff(build_collapsed_graph(False, 1), build_collapsed_graph(False, 2)).same


def test_hide_option_warns_about_absent_op(cli):
    paths = SAMPLES / "cnn.xml", SAMPLES / "cnn_int8.xml"
    assert cli("diff", *paths, "--hide", "FakeQuantize").err == ""
    assert "no FakeQuantise to hide" in cli("diff", *paths, "--hide", "FakeQuantise").err


def test_edits_apply_inside_bodies():
    before = irdot.load(SAMPLES / "control_flow.xml")
    (match,) = irdot.find(before, "Tanh")
    after = before.insert_after("cell.tanh", New("Abs")).replace_node(match.root, New("Relu"))
    assert [result.path for result in irdot.find(after, "Abs(Relu(Add))")] == [("recurrence",)]
    assert irdot.check(after).findings == []


def test_new_node_inherits_graph_dialect_and_is_checked():
    graph = irdot.load(SAMPLES / "cnn.xml")
    edited = graph.insert_after("stem.relu", New("Add", New.const(np.ones(3)), name="add"))
    assert (edited.node("add").dialect, edited.node("add").version) == ("openvino", "opset1")
    assert [finding.rule for finding in irdot.check(edited)] == ["broadcast"]
    assert graph.insert_after("fc", New("Swish", name="s")).node("s").version == "opset4"


@pytest.mark.parametrize(
    ("new", "dialect", "version", "domains"),
    [
        (New("Mul", New.const(2.0)), "onnx", "onnx:14", {""}),
        (
            New("FastGelu", version="com.microsoft:1"),
            "onnxruntime",
            "com.microsoft:1",
            {"", "com.microsoft"},
        ),
        (New("Mine", version="my.ops:3"), "onnx", "my.ops:3", {"", "my.ops"}),
    ],
)
def test_new_onnx_node_gets_version_and_opset_import(new, dialect, version, domains):
    edited = irdot.load(parse_onnx_model(NESTED_IF_TEXT.removeprefix("g "))).insert_after(
        "#1/then_branch/0", new
    )
    (new_node,) = [node for node in edited.iter_all_nodes() if node.op == new.op]
    assert (new_node.dialect, new_node.version, edited.opsets.keys()) == (dialect, version, domains)


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        (np.eye(2), None, "f32[2,2]"),
        (np.eye(2, dtype="f2"), None, "f16[2,2]"),
        ([[1, 2, 15]], "u4", "u4[1,3]"),
        ([0.5, -2], "bf16", "bf16[2]"),
        (True, None, "boolean[]"),
    ],
)
def test_new_const_supports_any_shape_and_dtype(graph, values, dtype, expected):
    edited = graph.replace_node("two", New.const(values, dtype))
    assert str(edited.node("two").outputs[0]) == expected
    np.testing.assert_array_equal(irdot.values(edited, "two"), values)


@pytest.mark.parametrize(("values", "dtype"), [([16], "u4"), (-1, "u8"), ("a", None), (1, "f7")])
def test_new_const_rejects_values_invalid_for_dtype(values, dtype):
    with pytest.raises(irdot.UsageError, match="cannot make"):
        New.const(values, dtype)
