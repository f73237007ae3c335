"""The faulty layer ranks first, and a correct pass has no outlier layer."""

import random

import numpy as np
import onnx
import pytest

import irdot
from irdot.support import limits
from tests.builders import PRETRAINED, SAMPLES, parse_onnx_model
from tests.oracles import run_onnx
from tests.verification import faults
from tests.verification.models import IMAGES, build_transformer

RNG = np.random.default_rng(0)


def compute_relative_error(a, b):
    return np.linalg.norm(a.astype("f8") - b) / np.linalg.norm(a.astype("f8"))


@pytest.mark.parametrize("has_names", [True, False])
@pytest.mark.parametrize("filename", ["float.onnx", "float.xml"])
@pytest.mark.parametrize("fault", faults.FAULTS[:5])
def test_verify_ranks_faulty_layer_first_for_float_model(
    model_directory, fault, filename, has_names
):
    corrupted, names = fault(irdot.load(model_directory / filename), random.Random(has_names))
    if not has_names:
        corrupted, names = faults.anonymize_graph(corrupted, names)
    result = irdot.verify(model_directory / "float.onnx", corrupted, IMAGES[0])
    assert (result.agree, faults.find_layer_rank(result, names)) == (False, 0), result
    assert result.layers[0].stands_out
    assert result.layers[0].rewrites


@pytest.mark.parametrize("filename", ["int8.onnx", "int8.xml"])
@pytest.mark.parametrize(
    "fault",
    [
        faults.corrupt_weights,
        faults.corrupt_attribute,
        faults.swap_operands,
        faults.shrink_quantizer_range,
    ],
)
def test_verify_ranks_faulty_layer_in_top_three_for_quantized_model(
    model_directory, fault, filename
):
    corrupted, names = fault(irdot.load(model_directory / filename), random.Random(0))
    if filename.endswith("onnx"):
        corrupted, names = faults.anonymize_graph(corrupted, names)
    result = irdot.verify(model_directory / "float.onnx", corrupted, IMAGES[0])
    assert faults.find_layer_rank(result, names) in (0, 1, 2), result


@pytest.mark.parametrize("filename", ["int8.onnx", "int8.xml", "integers.onnx"])
def test_correct_quantization_has_no_outlier_layer(model_directory, filename):
    result = irdot.verify(model_directory / "float.onnx", model_directory / filename, IMAGES)
    assert not result.agree
    assert not any(layer.stands_out for layer in result.layers)
    assert 0.001 < result.layers[0].own_error < 0.1
    assert result.paired >= 30


def serialize_with_outputs(model, *names):
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return model.SerializeToString()


def build_perturbed_transformer(*names):
    model = build_transformer()
    for tensor in model.graph.initializer:
        if tensor.name in names:
            values = onnx.numpy_helper.to_array(tensor)
            tensor.CopyFrom(onnx.numpy_helper.from_array(values + values[::-1] / 4, tensor.name))
    return model


@pytest.mark.parametrize("budget_bytes", [10**9, 100_000])
def test_errors_match_runtime_for_any_partition_count(budget_bytes, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PARTITION_BYTES", budget_bytes)
    corrupted, batch = (
        build_perturbed_transformer("wu0", "wq2"),
        {"x": np.concatenate([i["x"] for i in IMAGES])},
    )
    reference_values = run_onnx(serialize_with_outputs(build_transformer(), "n2", "q2"), batch)
    candidate_values = run_onnx(
        serialize_with_outputs(build_perturbed_transformer("wu0", "wq2"), "q2"), batch
    )
    weights = next(
        onnx.numpy_helper.to_array(t) for t in corrupted.graph.initializer if t.name == "wq2"
    )
    calls = []
    result = irdot.verify(
        build_transformer(), corrupted, IMAGES, progress=lambda *call: calls.append(call)
    )
    layers = {layer.name: layer for layer in result.layers}
    assert result.outputs[0].error == pytest.approx(
        compute_relative_error(reference_values["logits"], candidate_values["logits"]), rel=1e-4
    )
    assert layers["layers.2.q"].error == pytest.approx(
        compute_relative_error(reference_values["q2"], candidate_values["q2"]), rel=1e-4
    )
    assert layers["layers.2.q"].own_error == pytest.approx(
        compute_relative_error(reference_values["q2"], reference_values["n2"] @ weights), rel=1e-4
    )
    assert {layer.name for layer in result.layers if layer.own_error > 1e-6} == {
        "layers.0.up",
        "layers.2.q",
    }
    assert (result.paired, result.tensors, len(calls) > 5) == (42, 42, budget_bytes < 10**9)


def build_model(text, shape="[1,4,6,6]", **constants):
    model = parse_onnx_model(f"(float{shape} x) => (float y) {{ {text} }}", **constants)
    model.graph.output[0].type.tensor_type.ClearField("shape")
    return model


W, V = RNG.standard_normal((2, 16, 16)).astype("f4")
S = RNG.uniform(0.2, 5, 16).astype("f4")
TWO_LAYERS = "[up] a = MatMul(x, w) [act] r = Relu(a) [down] y = MatMul(r, v)"
SCALED = "[a] t = Mul(x, k) [b] u = Neg(t) [c] y = Div(u, k)"


@pytest.mark.parametrize(
    ("reference", "candidate"),
    [
        (
            build_model(TWO_LAYERS, "[8,16]", w=W, v=V),
            build_model(TWO_LAYERS, "[8,16]", w=W * S, v=V / S[:, None]),
        ),
        (build_model(SCALED, k=np.float32(1)), build_model(SCALED, k=np.float32(8))),
        (
            build_model("[a] t = Exp(x) [b] y = Tanh(t)"),
            build_model(
                "n = Transpose<perm = [0, 2, 3, 1]>(x) [a] t = Exp(n) [b] u = Tanh(t)"
                " y = Transpose<perm = [0, 3, 1, 2]>(u)"
            ),
        ),
    ],
    ids=["equalized", "cancelling scalars", "channels last"],
)
def test_moved_scale_or_changed_layout_has_no_own_error(reference, candidate):
    result = irdot.verify(reference, candidate)
    assert result.agree
    assert max(layer.own_error for layer in result.layers) < 1e-5, result


def test_internal_difference_that_does_not_reach_outputs_is_reported():
    reference, candidate = (
        build_model("[shift] t = Add(x, k) [soft] y = Softmax(t)", k=np.float32(k)) for k in (1, 2)
    )
    result = irdot.verify(reference, candidate)
    assert (result.agree, result.layers[0].name) == (True, "shift")
    assert [layer.name for layer in result.layers if layer.own_error > result.tolerance] == [
        "shift"
    ]


def test_mask_does_not_hide_fault():
    mask = np.where(np.tri(6), 0, np.finfo("f4").min).astype("f4")
    text = "m = Mul(x, k) [masked] t = Add(m, mask) [soft] y = Softmax(t)"
    result = irdot.verify(*(build_model(text, k=np.float32(k), mask=mask) for k in (1, 2)))
    assert [layer.error for layer in result.layers if layer.name == "masked"] == [pytest.approx(1)]


def test_tensors_are_matched_by_value_without_names():
    reference = build_model(
        "a = Mul(x, two) b = Abs(a) c = Sqrt(b) y = Add(c, two)", two=np.float32(2)
    )
    text = "p = Add(x, x) n = Neg(p) q = Max(p, n) r = Pow(q, half) [wrong] y = Sum(r, half)"
    result = irdot.verify(reference, build_model(text, half=np.float32(0.5)))
    assert (result.paired, result.layers[0].nodes) == (4, ("wrong",))


def test_loop_is_localized_as_one_layer():
    model = irdot.load(SAMPLES / "control_flow.xml")
    loop = model.node("recurrence")
    activation = next(
        node for node in loop.bodies[0].graph.nodes.values() if node.spec.family == "activation"
    )
    result = irdot.verify(model, model.replace_node(activation, irdot.New("Abs")))
    assert (result.layers[0].name, bool(result.layers[0].rewrites)) == ("recurrence", True)


def test_shape_mismatch_is_attributed_to_first_differing_layer():
    text = "[a] t = Exp(x) [pool] p = MaxPool<kernel_shape = [{0}, {0}]>(t) [b] y = Neg(p)"
    result = irdot.verify(build_model(text.format(2)), build_model(text.format(3)))
    assert (result.agree, result.outputs[0].shapes) == (False, ((1, 4, 5, 5), (1, 4, 4, 4)))
    assert (result.outputs[0].error, result.layers[0].name) == (None, "pool")


def test_quantizer_clipping_is_measured():
    x = np.linspace(-1, 1, 100, dtype="f4")
    text = "[q] c = QuantizeLinear(x, s, z) [dq] d = DequantizeLinear(c, s, z) [a] y = Exp(d)"
    candidate = build_model(text, "[100]", s=np.float32(0.5 / 127), z=np.int8(0))
    result = irdot.verify(build_model("[a] y = Exp(x)", "[100]"), candidate, x)
    assert result.layers[0].clipping == ("QuantizeLinear", pytest.approx(0.5))


@pytest.mark.skipif(PRETRAINED is None, reason="IRDOT_PRETRAINED is not set")
@pytest.mark.parametrize(
    ("reference", "candidate", "agrees"),
    [
        ("minilm.onnx", "minilm_fused.onnx", True),
        ("minilm.onnx", "minilm.xml", True),
        ("piper.onnx", "piper_slim.onnx", True),
        ("resnet.onnx", "resnet_dynamo.onnx", True),
        ("resnet.onnx", "resnet_qdq.onnx", False),
        ("distilbert_dynamo.onnx", "distilbert.xml", False),
        ("smollm", "smollm_int4_r80.xml", False),
    ],
)
def test_correct_pretrained_pairs_have_no_outlier_layer(reference, candidate, agrees):
    result = irdot.verify(PRETRAINED / reference, PRETRAINED / candidate)
    assert (result.agree, any(layer.stands_out for layer in result.layers)) == (agrees, False), (
        result
    )
    assert 3 * result.paired > 2 * result.tensors
