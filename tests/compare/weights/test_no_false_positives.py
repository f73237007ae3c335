"""Correct conversions and quantizations raise no alarm, and their corrupted variants do."""

import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as ops
import pytest

import irdot
from tests.builders import parse_onnx_model

RNG = np.random.default_rng(0)
WEIGHTS = RNG.integers(-127, 128, (32, 32)).astype("i1")
BIAS = RNG.standard_normal((1, 32)).astype("f4")


def set_name(node, name):
    node.set_friendly_name(name)
    return node


def build_ir(build_ops):
    x = ops.parameter([1, 32], np.float32, name="x")
    return ov.Model([set_name(ops.relu(build_ops(x)), "y")], [x])


def build_dequantized_weights():
    scale = np.full((1, 32), 0.01, "f4")
    return ops.multiply(ops.convert(ops.constant(WEIGHTS), "f32"), scale)


def build_matmul(x, weights, name="fc"):
    return set_name(ops.matmul(x, weights, False, False), name)


@pytest.mark.parametrize(("fill", "alarm_count"), [(-3e38, 0), (-1e6, 1)])
def test_clamping_to_f16_is_accepted_only_for_mask_values(fill, alarm_count):
    values = np.where(np.arange(32) % 2, np.float32(fill), BIAS)
    half = values.clip(-65504).astype("f2")
    before = build_ir(lambda x: set_name(ops.add(x, values), "masked"))
    after = build_ir(
        lambda x: set_name(ops.add(x, ops.convert(ops.constant(half), "f32")), "masked")
    )
    assert len(irdot.diff(before, after).alarms) == alarm_count


@pytest.mark.parametrize(
    ("is_quantized", "factor", "alarm_count"), [(True, 1.03, 0), (True, 2, 1), (False, 1.03, 1)]
)
def test_bias_correction_is_accepted_only_with_quantization(is_quantized, factor, alarm_count):
    def build_layers(is_quantized, factor):
        def build_ops(x):
            for index in range(3):
                weights = (
                    build_dequantized_weights() if is_quantized else WEIGHTS * np.float32(0.01)
                )
                bias = (BIAS + index) * np.float32(factor if index == 1 else 1)
                x = set_name(ops.add(build_matmul(x, weights, f"fc{index}"), bias), f"bias{index}")
            return x

        return build_ir(build_ops)

    assert (
        len(irdot.diff(build_layers(False, 1), build_layers(is_quantized, factor)).alarms)
        == alarm_count
    )


def test_bias_in_units_of_integer_matmul_is_not_compared():
    def build_float_ops(x):
        weights = ops.sinh(build_dequantized_weights())  # irdot cannot evaluate Sinh
        scaled = set_name(ops.multiply(build_matmul(x, weights), np.float32(0.5)), "scale")
        return set_name(ops.add(scaled, BIAS), "bias")

    def build_integer_ops(x):
        accumulator = ops.convert(build_matmul(ops.convert(x, "i8"), ops.constant(WEIGHTS)), "f32")
        shifted = set_name(ops.subtract(accumulator, BIAS * np.float32(-200)), "bias")
        return set_name(ops.multiply(shifted, np.full((1, 32), 0.005, "f4")), "scale")

    changes = irdot.diff(build_ir(build_float_ops), build_ir(build_integer_ops))
    assert changes.alarms == []
    assert [caveat.kind for caveat in changes.uncompared] == ["layers_unknown"]


def test_moving_constant_to_initializer_preserves_semantics():
    signature = "(float[2] x) => (float[2] y)"
    node = "[scale] c = Constant<value=float[2] {1, 2}>()"
    before = parse_onnx_model(f"{signature} {{ {node} [mul] y = Mul(x, c) }}")
    after = parse_onnx_model(f"{signature} {{ [mul] y = Mul(x, c) }}", c=np.float32([1, 2]))
    (rewrite,) = irdot.diff(before, after).rewrites
    assert (rewrite.summary, rewrite.tier.name) == ("Constant => Initializer", "BOOKKEEPING")


def test_exported_graph_signature_is_not_provenance():
    model = parse_onnx_model("(float[2] x) => (float[2] y) { y = Neg(x) }")
    metadata = {"pkg.torch.export.ExportedProgram.graph_signature": "x: USER_INPUT", "tool": "mine"}
    onnx.helper.set_metadata_props(model.graph, metadata)
    assert [key for key in irdot.load(model).provenance if "/" in key] == ["graph/tool"]


@pytest.mark.parametrize("kept_name", ["first", "second"])
@pytest.mark.parametrize(("factor", "alarm_count"), [(0.04, 0), (0.4, 1)])
def test_merged_scales_are_compared_with_their_product(kept_name, factor, alarm_count):
    signature = "(float[1,32] x) => (float[1,32] y)"
    text = "[first] t = Mul(x, gamma) [second] u = Mul(t, c) [relu] y = Relu(u)"
    before = parse_onnx_model(f"{signature} {{ {text} }}", gamma=BIAS[0], c=np.float32(0.04))
    text = f"[{kept_name}] u = Mul(x, joined) [relu] y = Relu(u)"
    after = parse_onnx_model(f"{signature} {{ {text} }}", joined=BIAS[0] * np.float32(factor))
    assert len(irdot.diff(before, after).alarms) == alarm_count


@pytest.mark.parametrize(("factor", "alarm_count"), [(-100, 0), (100, 1), (-30, 1)])
def test_constant_moved_before_new_scale_is_compared_by_its_effect(factor, alarm_count):
    signature = "(float[32,32] x) => (float[32,32] y)"
    table = WEIGHTS.astype("f4")
    before = parse_onnx_model(
        f"{signature} {{ [shift] u = Add(x, b) [relu] y = Relu(u) }}", b=table
    )
    text = "[shift] t = Sub(x, b) [scale] u = Mul(t, s) [relu] y = Relu(u)"
    after = parse_onnx_model(f"{signature} {{ {text} }}", b=table * factor, s=np.float32(0.01))
    assert len(irdot.diff(before, after).alarms) == alarm_count


@pytest.mark.parametrize(("bias_factor", "alarm_count"), [(7, 0), (3, 1)])
def test_scale_folded_into_norm_must_also_scale_bias(bias_factor, alarm_count):
    signature = "(float[1,32] x) => (float[1,32] y)"
    norm = "[scale] t = Mul(x, gamma) [shift] u = Add(t, beta)"
    gamma, beta = BIAS[0], BIAS[0, ::-1]
    before = parse_onnx_model(
        f"{signature} {{ {norm} [smooth] v = Mul(u, s) [relu] y = Relu(v) }}",
        gamma=gamma,
        beta=beta,
        s=np.full(32, 7, "f4"),
    )
    after = parse_onnx_model(
        f"{signature} {{ {norm} [relu] y = Relu(u) }}", gamma=gamma * 7, beta=beta * bias_factor
    )
    assert len(irdot.diff(before, after).alarms) == alarm_count
