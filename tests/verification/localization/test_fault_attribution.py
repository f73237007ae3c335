"""Faults that inputs, masks or fusions could hide or attribute to the wrong layer."""

import numpy as np
import pytest

import irdot
from irdot.verification.localization.layer_ranking import rank_layers
from irdot.verification.result import LayerResult
from tests.builders import parse_onnx_model

RNG = np.random.default_rng(0)
W, V, B = (RNG.standard_normal(shape).astype("f4") for shape in ((16, 16), (16, 16), (16,)))


def verify_ops(signature, reference_ops, candidate_ops, **constants):
    return irdot.verify(
        *(
            parse_onnx_model(f"{signature} {{ {ops} }}", **constants)
            for ops in (reference_ops, candidate_ops)
        )
    )


def test_synthetic_batch_size_is_two():
    result = verify_ops("(float[n,4] x) => (float[n,4] y)", "y = Softmax<axis=0>(x)", "y = Abs(x)")
    assert result.notes == [("synthetic_inputs", ("x f32[2,4]",))]


def test_synthetic_batch_size_is_one_if_reference_requires_it():
    ops = "y = Reshape(x, to)"
    result = verify_ops("(float[n,4] x) => (float[4] y)", ops, ops, to=np.array([4]))
    assert (result.agree, result.notes) == (True, [("synthetic_inputs", ("x f32[1,4]",))])


def test_batch_size_is_not_reduced_if_only_candidate_rejects_it():
    shapes = {"any": np.array([-1, 2, 2]), "one": np.array([1, 2, 2])}
    with pytest.raises(irdot.IrdotError, match="The reference accepts them"):
        verify_ops(
            "(float[n,4] x) => (float[?,2,2] y)", "y=Reshape(x,any)", "y=Reshape(x,one)", **shapes
        )


@pytest.mark.parametrize("shape", ["2", "3", "1,2", "1,8", "2,2"])
def test_small_synthetic_inputs_have_both_signs(shape):
    signature = f"(float[{shape}] x) => (float[{shape}] y)"
    assert not verify_ops(signature, "r = Relu(x) y = Sin(r)", "y = Sin(x)").agree


@pytest.mark.parametrize("fill", [-1e4, -1e9, 1e9, -(2.0**31), -3e38])
def test_mask_values_are_excluded_from_error(fill):
    is_masked, x = np.arange(16) % 2 == 0, RNG.standard_normal(16).astype("f4")
    text = "(float[16] x) => (float[16] y) {{ t = {}(x) y = Where(c, fill, t) }}"
    models = (
        parse_onnx_model(text.format(op), c=is_masked, fill=np.float32(fill))
        for op in ("Sin", "Cos")
    )
    unmasked = x[~is_masked]
    expected = np.linalg.norm(np.sin(unmasked) - np.cos(unmasked)) / np.linalg.norm(
        np.sin(unmasked)
    )
    assert irdot.verify(*models, x).outputs[0].error == pytest.approx(expected, rel=1e-4)


def test_output_with_only_inf_does_not_agree():
    ops = "a = Abs(x) y = Div(a, zero)"
    assert not verify_ops("(float[4] x) => (float[4] y)", ops, ops, zero=np.float32(0)).agree


def test_all_zero_outputs_are_reported_as_weak_evidence():
    result = verify_ops("(float[4] x) => (float[4] y)", *["y = Sub(x, x)"] * 2)
    assert (result.agree, result.outputs[0].is_empty_or_zero, result.outputs[0].size) == (
        True,
        True,
        4,
    )


@pytest.mark.parametrize("bias", [B, B * 0, B * 9])
def test_fused_layer_is_compared_with_last_op_that_it_replaced(bias):
    signature = "(float[8,16] x) => (float[8,16] y)"
    rest = "[act] r = Relu(a) [fc2] y = MatMul(r, v)"
    reference = parse_onnx_model(
        f"{signature} {{ [fc1] m = MatMul(x, w) a = Add(m, b) {rest} }}", w=W, v=V, b=B
    )
    candidate = parse_onnx_model(
        f"{signature} {{ [fc1] a = Gemm(x, w, b) {rest} }}", w=W, v=V, b=bias
    )
    faulty_layers = [
        layer.name for layer in irdot.verify(reference, candidate).layers if layer.own_error > 1e-5
    ]
    assert faulty_layers == ([] if bias is B else ["fc1"])


def test_wrong_bias_in_folded_batch_norm_is_not_treated_as_rescaling():
    kernel, ones = W.reshape(16, 16, 1, 1), np.ones(16, "f4")
    signature = "(float[1,16,4,4] x) => (float[1,16,4,4] y)"
    norm = "n = BatchNormalization<epsilon=0.0>(c, gain, b, zeros, ones)"
    rest = "[act] r = Relu(n) [conv2] y = Conv(r, w)"
    constants = {"w": kernel, "gain": 2 + B * B, "b": B, "zeros": 0 * ones, "ones": ones}
    reference = parse_onnx_model(
        f"{signature} {{ [conv1] c = Conv(x, w) {norm} {rest} }}", **constants
    )
    folded = kernel * constants["gain"].reshape(16, 1, 1, 1)
    candidate = parse_onnx_model(
        f"{signature} {{ [conv1] n = Conv(x, f, b) {rest} }}", w=kernel, f=folded, b=-B
    )
    result = irdot.verify(reference, candidate)
    assert (result.layers[0].name, result.paired) == ("conv1", 3)


@pytest.mark.parametrize(
    ("old_call", "new_call", "op"),
    [("Reshape(r, wide)", "Reshape(r, tall)", "Reshape"), ("Neg(r)", "Cast<to=7>(r)", "Cast")],
)
def test_output_shape_or_dtype_mismatch_is_attributed_to_layer(old_call, new_call, op):
    shapes = {"wide": np.array([2, 8]), "tall": np.array([8, 2])}
    result = verify_ops(
        "(float[16] x) => (y)", f"r=Exp(x) y={old_call}", f"r=Exp(x) y={new_call}", **shapes
    )
    assert (result.layers[0].op, "fusions" in str(result)) == (op, False)


def test_op_with_two_outputs_is_one_layer():
    ops = "v, i = TopK<largest={}>(x, k)"
    signature = "(float[16] x) => (float[3] v, int64[3] i)"
    assert len(verify_ops(signature, ops.format(1), ops.format(0), k=np.array([3])).layers) == 1


def test_gross_errors_are_outliers_regardless_of_their_count():
    errors = [1.9, 1.5, 0.9, 0.6, 0.4, 0.2, *[0.02] * 30]
    layers = [LayerResult("", (), error, error, keys=(key,)) for key, error in enumerate(errors)]
    assert sum(layer.stands_out for layer in rank_layers(layers)) == 5


def test_layers_without_matched_tensor_are_reported_as_span():
    reference = parse_onnx_model("(float[8,16] x) => (y) { y = MatMul(x, w) }", w=W @ V)
    ops = "[fc1] a = MatMul(x, w) [fc2] y = MatMul(a, v)"
    candidate = parse_onnx_model(f"(float[8,16] x) => (y) {{ {ops} }}", w=W, v=V.T.copy())
    (layer,) = irdot.verify(reference, candidate).layers
    assert (layer.span, layer.nodes) == (("fc1", "fc2"), ("fc1", "fc2"))


def test_swapped_operands_hidden_by_inputs_are_reported_as_suspect():
    signature = "(float[8] x, float[8] mask) => (float[8] y)"
    ops = "[invert] i = Sub({}) y = Add(x, i)"
    result = verify_ops(
        signature, ops.format("one, mask"), ops.format("mask, one"), one=np.float32(1)
    )
    assert result.agree
    assert [(r.kind, r.example) for r in result.suspects] == [("operands_swapped", "invert")]
