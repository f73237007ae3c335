"""MAC and parameter counts, compared with formulas and across variants of one model."""

import numpy as np
import openvino as ov
import openvino.opset13 as op
import pytest

import irdot
from tests.builders import PRETRAINED, SAMPLES, parse_onnx_model

OPSETS = '"" : 23, "com.microsoft" : 1, "my" : 1'
MICROSOFT = "com.microsoft"


def create_ones(*shape, dtype="f4"):
    return np.ones(shape, dtype)


def compute_op_stats(inputs, node, **weights):
    return irdot.stats(parse_onnx_model(f"({inputs}) => (y) {{ y = {node} }}", OPSETS, **weights))


QUANTIZATION_PARAMS = {"s": create_ones(), "z": create_ones(dtype="u1")}
CASES = {
    "fused convolution": (
        ("float[1,3,8,8] x", f"{MICROSOFT}.FusedConv(x, w)", {"w": create_ones(4, 3, 3, 3)}),
        4 * 6 * 6 * 27,
    ),
    "quantized convolution": (
        (
            "uint8[1,3,8,8] x",
            "QLinearConv(x, s, z, w, s, z, s, z)",
            {"w": create_ones(4, 3, 3, 3, dtype="u1"), **QUANTIZATION_PARAMS},
        ),
        4 * 6 * 6 * 27,
    ),
    "deformable convolution": (
        (
            "float[1,3,8,8] x, float[1,18,6,6] o",
            "DeformConv(x, w, o)",
            {"w": create_ones(4, 3, 3, 3)},
        ),
        4 * 6 * 6 * 27,
    ),
    "quantized product": (
        (
            "uint8[2,5] x",
            "QLinearMatMul(x, s, z, w, s, z, s, z)",
            {"w": create_ones(5, 7, dtype="u1"), **QUANTIZATION_PARAMS},
        ),
        2 * 5 * 7,
    ),
    "packed product": (
        (
            "float[2,32] x",
            f"{MICROSOFT}.MatMulNBits<K=32, N=6, bits=4, block_size=32>(x, w, s)",
            {"w": create_ones(6, 1, 16, dtype="u1"), "s": create_ones(6)},
        ),
        2 * 32 * 6,
    ),
    "GRU in both directions": (
        (
            "float[10,2,5] x",
            'GRU<hidden_size=4, direction="bidirectional">(x, w, r)',
            {"w": create_ones(2, 12, 5), "r": create_ones(2, 12, 4)},
        ),
        10 * 2 * 2 * 3 * 4 * (5 + 4),
    ),
    "einsum with an ellipsis": (
        ("float[7,2,3] x, float[1,3,5] v", 'Einsum<equation="...ij,...jk">(x, v)', {}),
        7 * 2 * 3 * 5,
    ),
    "einsum of three": (
        (
            "float[2,3] x, float[3,5] v, float[5,7] u",
            'Einsum<equation="ij,jk,kl->il">(x, v, u)',
            {},
        ),
        2 * 3 * 5 + 2 * 5 * 7,
    ),
    "attention with a past": (
        (
            "float[1,4,3,8] q, float[1,2,3,8] k, float[1,2,3,6] v, "
            "float[1,2,7,8] p, float[1,2,7,6] r",
            'Attention(q, k, v, "", p, r)',
            {},
        ),
        4 * 3 * (3 + 7) * (8 + 6),
    ),
    "attention with heads side by side": (
        (
            "float[1,3,8] q, float[1,5,8] k",
            f"{MICROSOFT}.MultiHeadAttention<num_heads=2>(q, k, k)",
            {},
        ),
        2 * 3 * 5 * (4 + 4),
    ),
    "attention with its projections": (
        (
            "float[1,3,8] x",
            f"{MICROSOFT}.Attention<num_heads=2>(x, w, b)",
            {"w": create_ones(8, 24), "b": create_ones(24)},
        ),
        3 * 8 * 24 + 2 * 3 * 3 * (4 + 4),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_mac_count_of_onnx_ops(name):
    (inputs, node, weights), expected = CASES[name]
    stats = compute_op_stats(inputs, node, **weights)
    assert (stats.macs, stats.macs_covered, stats.macs_nodes) == (expected, 1, 1)


def test_mac_count_of_openvino_lstm():
    x, state = op.parameter([2, 10, 5], np.float32), op.constant(create_ones(2, 1, 4))
    weights = create_ones(1, 16, 5), create_ones(1, 16, 4), create_ones(1, 16)
    lstm = op.lstm_sequence(x, state, state, np.int32([10, 10]), *weights, 4, "forward")
    assert irdot.stats(ov.Model([lstm.output(0)], [x])).macs == 2 * 10 * 4 * 4 * (5 + 4)


@pytest.mark.parametrize(
    ("node", "is_partial"),
    [("my.Mix(m, w)", True), ("my.Add(m, w)", True), ("my.Mix(m)", False), ("Add(m, w)", False)],
)
def test_unknown_op_with_weights_makes_mac_count_lower_bound(node, is_partial):
    text = f"(float[4,4] x) => (y) {{ m = MatMul(x, w) y = {node} }}"
    stats = irdot.stats(parse_onnx_model(text, OPSETS, w=create_ones(4, 4)))
    assert (stats.macs, stats.macs_covered, stats.macs_nodes) == (64, 1, 2 if is_partial else 1)


def test_parameter_count_excludes_scales_and_zero_points():
    text = """(float[1,4] x) => (y) {
        d = DequantizeLinear(w, s, z)  m = MatMul(x, d)  y = LayerNormalization(m, g) }"""
    weights = {
        "w": create_ones(4, 3, dtype="u1"),
        "s": create_ones(3),
        "z": create_ones(3, dtype="u1"),
        "g": create_ones(3),
    }
    stats = irdot.stats(parse_onnx_model(text, **weights))
    assert stats.weights == {"f32": (3, 24), "u8": (12, 15)}
    plain, quantized = (irdot.stats(SAMPLES / name) for name in ("cnn.xml", "cnn_int8.xml"))
    assert plain.parameters == quantized.parameters


@pytest.mark.skipif(not PRETRAINED, reason="IRDOT_PRETRAINED is not set")
def test_minilm_variants_have_equal_mac_count():
    paths = [*PRETRAINED.glob("minilm*.onnx"), *PRETRAINED.glob("minilm*.xml")]
    shapes = dict.fromkeys(("input_ids", "attention_mask", "token_type_ids"), (1, 12))
    mac_counts = {irdot.stats(irdot.load(path, input_shapes=shapes)).macs for path in paths}
    assert mac_counts == {6 * 12 * (4 * 384 * 384 + 2 * 384 * 1536 + 2 * 12 * 384)}
