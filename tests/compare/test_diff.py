import numpy as np
import pytest

import irdot
from irdot.graph.node import InvalidEdge
from irdot.graph.tensor import Tensor
from irdot.graph.weights import Blob
from tests.builders import SAMPLES, Builder, build_decoder, get_corpus_path, replace_node_fields


def summarize_rewrites(before, after, **options):
    return [(r.count, r.summary) for r in irdot.diff(before, after, **options).rewrites]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("llama4", "llama4_again", []),
        ("resnet50", "resnet50_fp16", [(54, "weights f32 => f16"), (1, "Add bias f32 => f16")]),
        (
            "llama32",
            "llama32_int8",
            [(226, "weights f32 => int8 asym, per channel")],
        ),
        (
            "resnet50",
            "resnet50_int8",
            [(71, "inserted FakeQuantize"), (54, "weights f32 => int8 sym, per channel")],
        ),
    ],
)
def test_diff_infers_rewrites_of_corpus_pairs(before, after, expected):
    assert (
        summarize_rewrites(
            get_corpus_path(f"models/{before}.xml"), get_corpus_path(f"models/{after}.xml")
        )
        == expected
    )


def test_diff_names_convolution_that_quantization_missed():
    rewrite = irdot.diff(SAMPLES / "cnn.xml", SAMPLES / "cnn_int8.xml").rewrites[0]
    assert rewrite.misses == [("Convolution", 5, ["block2.shortcut"])]


def test_diff_names_site_that_fusion_missed():
    before = irdot.load(SAMPLES / "transformer.xml")
    pattern = "Multiply[name!=layers.2*]($x, Sigmoid($x))"
    after = irdot.rewrite(before, pattern, lambda match: irdot.New("Swish", match["x"]))
    (rewrite,) = irdot.diff(before, after).rewrites
    assert rewrite.misses == [("Sigmoid", 3, ["layers.2.mlp/sigmoid"])]


def test_rename_is_one_change_unless_matching_is_strict():
    graph = build_decoder(2)
    renamed = replace_node_fields(graph, graph.node("head").key, name="tail")
    default, strict = irdot.diff(graph, renamed), irdot.diff(graph, renamed, match="names")
    assert (len(default.renamed), default.edges_added, default.same) == (1, [], False)
    assert ([c.name for c in strict.removed + strict.added], len(strict.edges_added)) == (
        ["head", "tail"],
        2,
    )


def build_single_op(op="Convolution", **attrs):
    b = Builder()
    b.add_output(b.add_op(op, b.add_input("x"), name="op", attrs=attrs), "y")
    return b.build_graph()


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ({"auto_broadcast": "NUMPY"}, {}, True),
        (
            {"auto_pad": "same_upper", "pads_begin": "1,1"},
            {"auto_pad": "SAME_UPPER", "pads_begin": "0,0"},
            True,
        ),
        ({"begin_mask": ""}, {"begin_mask": "0, 0"}, True),
        ({"output_padding": "0,0", "strides": "2,2"}, {"strides": (2, 2)}, True),
        ({"begin_mask": "0,1"}, {"begin_mask": "1"}, False),
        ({"pads_begin": "1,1"}, {"pads_begin": "0,0"}, False),
        ({"variable_id": "State"}, {"variable_id": "state"}, False),
        ({"auto_broadcast": "none"}, {}, False),
        ({"axis": "0"}, {}, False),
    ],
)
def test_equivalent_ir_attribute_encodings_are_same(a, b, same):
    ir_graphs = [
        replace_node_fields(build_single_op(**attrs), 1, dialect="openvino") for attrs in (a, b)
    ]
    assert irdot.diff(*ir_graphs).same == same
    assert not irdot.diff(
        build_single_op(**a), build_single_op(**b)
    ).same  # a plain graph has no such spellings


@pytest.mark.parametrize(
    ("fields", "ignore"),
    [
        ({"name": "other"}, "names"),
        ({"outputs": (Tensor((1, 8), "f32", ("logits",)),)}, "names"),
        ({"outputs": (Tensor((1, 9), "f32"),)}, "shapes"),
        ({"outputs": (Tensor((1, 8), "f16"),)}, "types"),
        ({"attrs": {"axis": "2"}}, "attrs"),
        ({"attrs": {"axis": "2"}}, "axis"),
    ],
)
def test_each_aspect_is_compared_unless_ignored(fields, ignore):
    graph = build_single_op(axis="1")
    other_aspects = {"names", "shapes", "types", "attrs", "weights"} - {
        ignore,
        "attrs" * (ignore == "axis"),
    }
    assert irdot.diff(graph, replace_node_fields(graph, 1, **fields), ignore=ignore).same
    assert not irdot.diff(graph, replace_node_fields(graph, 1, **fields), ignore=other_aspects).same


def test_unknown_ignore_name_warns():
    with pytest.warns(irdot.IrdotWarning, match="'wieghts'"):
        irdot.diff(build_single_op(), build_single_op(), ignore="wieghts")


def test_rt_info_is_compared_only_on_request():
    other = replace_node_fields(build_single_op(), 1, rt_info={"precise": ""})
    assert (
        irdot.diff(build_single_op(), other).same,
        irdot.diff(build_single_op(), other, rt_info=True).same,
    ) == (
        True,
        False,
    )


def test_diff_detects_input_order_invalid_edges_and_state_updates():
    graph = build_decoder(1)
    x, mask, *rest = graph.nodes.values()
    assert summarize_rewrites(graph, graph.replace([mask, x, *rest])) == [(2, "inputs reordered")]
    invalid_edge = InvalidEdge(None, None, graph.node("head").key, 0, "edge from nowhere")
    assert not irdot.diff(graph, graph.replace(invalid_edges=(invalid_edge,))).same

    def build_stateful(op):
        b = Builder()
        read = b.add_op("ReadValue", role="read", variable="v")
        b.add_output(read)
        b.add_op("Assign", b.add_op(op, read, name="update"), role="assign", variable="v")
        return b.build_graph()

    assert summarize_rewrites(build_stateful("Relu"), build_stateful("Tanh")) == [
        (1, "Relu => Tanh")
    ]


@pytest.mark.parametrize(
    ("old", "new"), [('stride="1"', 'stride="-1"'), ("<back_edges>", "<back_edges/><other>")]
)
def test_diff_detects_changed_port_maps_and_back_edges(tmp_path, old, new):
    text = (SAMPLES / "control_flow.xml").read_text().replace(old, new)
    (tmp_path / "m.xml").write_text(
        text.replace("</back_edges>", "</other>") if "other" in new else text
    )
    (change,) = irdot.diff(SAMPLES / "control_flow.xml", tmp_path / "m.xml").changed
    assert (change.name, change.fields[-1].name) == ("recurrence", "body ports")


@pytest.mark.parametrize(
    ("dtype", "a", "b", "expected"),
    [
        ("f32", np.zeros(200_000, "f4"), np.eye(1, 200_000, 199_999, "f4") / 4, 0.25),
        ("f32", np.array([np.nan, 1], "f4"), np.array([np.nan, 3], "f4"), 2),
        ("u8", np.array([0, 0], "u1"), np.array([255, 0], "u1"), 255),
        ("i4", np.array([0x87], "u1"), np.array([0x77], "u1"), 15),
        ("bf16", np.array([0x3F80], "u2"), np.array([0x4000], "u2"), 1),
        ("nf4", np.array([1], "u1"), np.array([2], "u1"), pytest.approx(0.17111975)),
    ],
)
def test_diff_computes_max_difference_for_each_dtype(dtype, a, b, expected):
    def build_constant(array):
        builder = Builder()
        blob = Blob(array.nbytes, array.tobytes(), dtype=dtype)
        builder.add_output(
            builder.add_op("Const", role="const", shape=None, dtype=dtype, weights={"value": blob})
        )
        return builder.build_graph()

    assert (
        irdot.diff(build_constant(a), build_constant(b)).changed[0].fields[0].max_difference
        == expected
    )


def test_weights_are_compared_by_value_when_types_are_ignored():
    def build_constant(value, dtype):
        b = Builder()
        b.add_output(b.add_const(1, value, dtype=dtype, name="w"))
        return b.build_graph()

    assert irdot.diff(build_constant(2, "f32"), build_constant(2, "i64"), ignore="types").same
    (change,) = irdot.diff(
        build_constant(2.5, "f32"), build_constant(2, "i64"), ignore="types"
    ).changed
    assert change.fields[0].max_difference == 0.5
