"""A rewrite instance that deviates from the majority reports how, even in a long line."""

import numpy as np
import pytest

import irdot
from irdot.report.diff.rewrite_lines import format_rewrites
from irdot.report.styled_text import to_plain_text
from tests.builders import parse_onnx_model

LAYER_COUNT, OUTLIER_INDEX = 5, 3
DECOMPOSED = """kt# = Transpose<perm=[1,0]>(k#)  s# = MatMul(q#, kt#)  e# = Elu<alpha=0.5>(s#)
    l# = LeakyRelu<alpha=0.25>(e#)  m# = Selu<gamma=1.5>(l#)  n# = Shrink<lambd=0.75>(m#)
    o# = Abs(n#)  p# = Softmax<axis=1>(o#)  [mix_#] a# = MatMul(p#, v#)"""
FUSED = "[mix_#] a# = my.Mix(q#, k#, v#)"


def build_model(block, outlier_block=None):
    layers = []
    for index in range(LAYER_COUNT):
        text = f"""[q_#] q# = Sin(x#)  [k_#] k# = Cos(x#)  [v_#] v# = Tanh(x#)
            {outlier_block if outlier_block and index == OUTLIER_INDEX else block}
        [out_#] x{index + 1} = Relu(a#)"""
        layers.append(text.replace("#", str(index)))
    signature = f"(float[4,4] x0) => (float[4,4] x{LAYER_COUNT})"
    return parse_onnx_model(f"{signature} {{ {' '.join(layers)} }}", '"": 18, "my": 1')


def summarize_replacements(before, after):
    rewrites = irdot.diff(before, after).rewrites
    return [(r.count, r.where) for r in rewrites if r.kind == "replaced"]


def test_correct_decomposition_is_one_rewrite():
    assert [
        count for count, _ in summarize_replacements(build_model(FUSED), build_model(DECOMPOSED))
    ] == [LAYER_COUNT]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("axis=1", "axis=0", "unlike 4 others: with axis=0"),
        ("Abs(n#)", "Neg(n#)", "unlike 4 others: +1 Neg, -1 Abs"),
        ("MatMul(q#, kt#)", "MatMul(kt#, q#)", "connected unlike 4 others"),
    ],
)
def test_outlier_decomposition_reports_its_difference(old, new, expected):
    majority, outlier = summarize_replacements(
        build_model(FUSED), build_model(DECOMPOSED, DECOMPOSED.replace(old, new))
    )
    assert (majority[0], outlier[0]) == (4, 1)
    assert outlier[1].startswith(expected)


def test_fusion_with_permuted_inputs_is_topology_outlier():
    after = build_model(FUSED, FUSED.replace("q#, k#, v#", "v#, k#, q#"))
    assert summarize_replacements(build_model(DECOMPOSED), after)[1] == (
        1,
        "connected unlike 4 others",
    )


def test_swapped_commutative_operands_are_not_topology_outlier():
    block = "s# = Add(q#, k#)  [mix_#] a# = Sub(s#, v#)"
    before = build_model(block, block.replace("q#, k#", "k#, q#"))
    assert [count for count, _ in summarize_replacements(before, build_model(FUSED))] == [
        LAYER_COUNT
    ]


def test_outlier_is_kept_when_report_is_truncated():
    after = build_model(DECOMPOSED, DECOMPOSED.replace("axis=1", "axis=0"))
    rewrites = irdot.diff(build_model(FUSED), after).rewrites
    padded = [*irdot.diff(build_model(DECOMPOSED), build_model(FUSED)).rewrites[:1], *rewrites[:2]]
    assert "with axis=0" in to_plain_text(format_rewrites(padded, show_all=False, max_lines=2))


def test_attribute_outlier_is_found_among_varying_target_shapes():
    def build_chain(format_layer):
        text = " ".join(
            f"{format_layer(i)} [out_{i}] x{i + 1} = Relu(a{i})".replace("#", str(i))
            for i in range(6)
        )
        shapes = {f"s{i}": np.int64([1] * i + [4, 4]) for i in range(6)}
        signature = "(float[4,4] x0) => (float[1,1,1,1,1,4,4] x6)"
        return parse_onnx_model(f"{signature} {{ {text} }}", '"": 18, "my": 1', **shapes)

    before = build_chain(lambda i: "a# = my.Act(x#)")
    after = build_chain(
        lambda i: f"r# = Reshape(x#, s#) a# = Elu<alpha={2.0 if i == 4 else 0.5}>(r#)"
    )
    majority, outlier = summarize_replacements(before, after)
    assert (majority[0], outlier[0], "alpha=2" in outlier[1]) == (5, 1, True)
