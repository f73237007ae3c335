"""Swapped operands are a separate rewrite, regardless of adjacent changes."""

import pytest

import irdot
from tests.builders import parse_onnx_model

SOFTPLUS = "e = Exp({0}) p{0} = Add(e, one) s{0} = Log(p{0})"


def summarize_rewrites(op, before, after):
    text = "(float[4] x, float[4] y) => (float[4] z) {{ {} [last] z = {}({}) }}"
    old_model = parse_onnx_model(text.format(SOFTPLUS.format("y"), op, before), one=1.0)
    new_model = parse_onnx_model(text.format("sy = Softplus(y)", op, after))
    return [rewrite.summary for rewrite in irdot.diff(old_model, new_model).rewrites]


@pytest.mark.parametrize("op", ["Sub", "Div", "Pow"])
@pytest.mark.parametrize(("before", "after"), [("x, sy", "sy, x"), ("sy, x", "x, sy")])
def test_fusion_does_not_hide_downstream_operand_swap(op, before, after):
    fusion = summarize_rewrites(op, before, before)
    assert sorted(summarize_rewrites(op, before, after)) == sorted(
        [*fusion, f"swapped operands of {op}"]
    )
