"""Rescaled weights raise no alarm if, and only if, the graph has the compensating scale."""

import numpy as np
import pytest

import irdot
from irdot.compare.rewrites.rewrite_descriptors import get_operand_changes
from tests.builders import parse_onnx_model

RNG = np.random.default_rng(0)
W, V, U = RNG.standard_normal((3, 32, 32)).astype("f4")
S, T, GAMMA, VARIANCE = RNG.uniform(0.3, 3, (4, 32)).astype("f4")
BETA, MEAN, BIAS = RNG.standard_normal((3, 32)).astype("f4")
CHANNEL_FAULT = np.where(np.arange(32) == 7, 100, 1).astype("f4")


def build_model(text, **constants):
    return parse_onnx_model(f"(float[1,32] x) => (float[1,32] y) {{ {text} }}", **constants)


def find_faulty_layer(before, after):
    """Return the layer with the largest error if there is an alarm, or else "correct"."""
    changes = irdot.diff(before, after)
    if changes.alarms:
        return changes.weights[0].layer
    assert max(layer.error for layer in changes.weights) < 1e-6
    assert any(
        change.is_rescaled
        for rewrite in changes.rewrites
        for descriptor in rewrite.descriptors
        for change in get_operand_changes(descriptor)
    )
    return "correct"


@pytest.mark.parametrize(
    ("scale", "weights", "expected"),
    [
        (1 / S, W * S[:, None], "correct"),
        (1 / T, W * S[:, None], "fc"),
        (1 / S, W * S, "fc"),
        (1 / S, W * S[:, None] * CHANNEL_FAULT, "fc"),
    ],
    ids=["correct", "another scale", "another axis", "one channel"],
)
def test_smooth_quant_is_accepted_only_if_scales_cancel(scale, weights, expected):
    after = build_model("m = Mul(x, s) [fc] y = MatMul(m, w)", s=scale, w=weights)
    assert find_faulty_layer(build_model("[fc] y = MatMul(x, w)", w=W), after) == expected


@pytest.mark.parametrize(("beta", "expected"), [(BETA / S, "correct"), (BETA, "norm")])
def test_scale_moved_from_normalization_must_include_bias(beta, expected):
    text = "[norm] n = LayerNormalization(x, g, b) [fc] y = MatMul(n, w)"
    after = build_model(text, g=GAMMA / S, b=beta, w=W * S[:, None])
    assert find_faulty_layer(build_model(text, g=GAMMA, b=BETA, w=W), after) == expected


GAIN = GAMMA / np.sqrt(VARIANCE + np.float32(1e-5))


@pytest.mark.parametrize(
    ("gain", "bias", "expected"),
    [
        (GAIN, (BIAS - MEAN) * GAIN + BETA, "correct"),
        (GAMMA / VARIANCE, (BIAS - MEAN) * GAIN + BETA, "fc"),
        (GAIN, BIAS * GAIN + BETA, "fc"),
        (GAIN, BIAS, "fc"),
    ],
    ids=["correct", "no sqrt", "no mean", "unchanged bias"],
)
def test_batch_norm_folding_is_checked_against_its_formula(gain, bias, expected):
    text = "[fc] p = Gemm(x, w, c) [bn] y = BatchNormalization(p, g, b, m, v)"
    before = build_model(text, w=W, c=BIAS, g=GAMMA, b=BETA, m=MEAN, v=VARIANCE)
    after = build_model("[fc] y = Gemm(x, w, c)", w=W * gain, c=bias)
    assert find_faulty_layer(before, after) == expected
    assert irdot.diff(before, after).rewrites[0].summary == "Gemm, BatchNormalization => Gemm"


GATED = """[gate] g = MatMul(x, u) a = Sigmoid(g) [up] p = MatMul(x, w) m = Mul(a, p)
    [down] y = MatMul(m, v)"""


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ({"w": W / S, "v": V * S[:, None]}, "correct"),
        ({"w": W * 2, "v": V / 2}, "correct"),
        ({"w": W / S}, "up"),
        ({"w": W * 2}, "up"),
        ({"w": W / S * CHANNEL_FAULT, "v": V * S[:, None]}, "up"),
        ({"u": U / S, "v": V * S[:, None]}, "gate or down"),
    ],
    ids=["correct", "uniform", "not compensated", "doubled", "one channel", "across a sigmoid"],
)
def test_scale_moved_between_layers_must_cancel(changed, expected):
    weights = {"u": U, "w": W, "v": V}
    assert find_faulty_layer(
        build_model(GATED, **weights), build_model(GATED, **weights | changed)
    ) in expected.split(" or ")


def test_chain_of_equalized_layers_raises_no_alarm():
    text = "[a] p = Gemm(x, u, c) r = Relu(p) [b] q = MatMul(r, w) s = Relu(q) [c] y = MatMul(s, v)"
    after = build_model(text, u=U / S, c=BIAS / S, w=W * S[:, None] / T, v=V * T[:, None])
    assert find_faulty_layer(build_model(text, u=U, c=BIAS, w=W, v=V), after) == "correct"


@pytest.mark.parametrize(("bias", "expected"), [(BIAS / 8, "correct"), (BIAS, "shift")])
def test_scale_moved_before_bias_must_also_scale_bias(bias, expected):
    eighth = np.float32(0.125)
    before = build_model("[fc] p = MatMul(x, w) a = Add(p, b) y = Mul(a, s)", w=W, b=BIAS, s=eighth)
    after = build_model(
        "[fc] p = MatMul(x, w) m = Mul(p, s) [shift] y = Add(m, b)", w=W, b=bias, s=eighth
    )
    assert find_faulty_layer(before, after) == expected
