"""Weights are compared by their dequantized values, and a corrupted layer is an outlier."""

import json

import numpy as np
import onnx
import openvino as ov
import pytest

import irdot
from irdot.compare.rewrites.graph_similarity import has_low_similarity
from irdot.compare.weights import distance, measure
from tests.builders import PRETRAINED, SAMPLES, parse_onnx_model
from tests.compare.weights import quantized_models
from tests.compare.weights.quantized_models import (
    LAYER_NAMES,
    WEIGHT_FORMATS,
    build_float_ir,
    build_float_onnx,
    compute_relative_error,
    dequantize_weights,
    generate_weights,
)


def quantize_layers(weight_format, weights):
    bits, group_size, build = WEIGHT_FORMATS[weight_format]
    return [quantized_models.quantize_weights(w, bits, group_size) for w in weights], build


def get_alarm_layers(changes):
    return [[change.consumer_name for change in alarm.changes] for alarm in changes.alarms]


def get_alarm_lines(changes):
    return [line for line in str(changes).splitlines() if line.startswith("!")]


@pytest.mark.parametrize("weight_format", WEIGHT_FORMATS)
def test_reference_dequantization_matches_runtime(weight_format):
    layers, build = quantize_layers(weight_format, generate_weights())
    x = expected = np.random.default_rng(0).standard_normal((1, 64)).astype("f4")
    for stored in layers:
        expected = np.maximum(expected @ dequantize_weights(stored), 0)
    assert compute_relative_error(expected, quantized_models.run_model(build(layers), x)) < (
        0.05 if "Integer" in weight_format else 1e-5
    )


@pytest.mark.parametrize("build_original", [build_float_ir, build_float_onnx])
@pytest.mark.parametrize("weight_format", WEIGHT_FORMATS)
def test_weight_errors_match_numpy(weight_format, build_original):
    weights = generate_weights()
    layers, build = quantize_layers(weight_format, weights)
    changes = irdot.diff(build_original(weights), build(layers))
    expected = {
        name: compute_relative_error(w, dequantize_weights(s))
        for name, w, s in zip(LAYER_NAMES, weights, layers)
    }
    assert dict(changes.weights) == pytest.approx(expected, rel=1e-4)
    assert [w.error for w in changes.weights] == sorted(
        dict(changes.weights).values(), reverse=True
    )
    assert (changes.alarms, changes.caveats) == ([], [])


@pytest.mark.parametrize("new_format", WEIGHT_FORMATS)
@pytest.mark.parametrize("old_format", WEIGHT_FORMATS)
def test_weight_errors_match_numpy_between_formats(old_format, new_format, monkeypatch):
    monkeypatch.setattr(distance, "_TILE_ELEMENTS", 200)  # so that tiles split rows and groups
    monkeypatch.setattr(distance, "_SQUARE_TILE_SIDE", 23)
    monkeypatch.setattr(measure, "_MIN_PARALLEL_ELEMENTS", 0)
    (old, build_old), (new, build_new) = (
        quantize_layers(old_format, generate_weights()),
        quantize_layers(new_format, generate_weights()),
    )
    expected = {
        name: compute_relative_error(dequantize_weights(a), dequantize_weights(b))
        for name, a, b in zip(LAYER_NAMES, old, new)
    }
    actual = irdot.diff(build_old(old), build_new(new)).weights
    assert dict(actual) == pytest.approx(expected, rel=1e-3)


def corrupt_weights(stored, operand, bits, rng):
    """Corrupt the weight matrix, one scale or one zero point of `stored` in place."""
    values = stored[operand]
    index = rng.integers(values.size)
    if operand == "weight":
        stored[operand] = rng.permuted(values)
    elif operand == "zero":
        values.flat[index] = 0 if values.flat[index] >= 2 ** (bits - 1) else 2**bits - 1
    else:
        values.flat[index] *= rng.choice([100, np.nan, np.inf, -30])


@pytest.mark.parametrize("operand", ["weight", "scale", "zero"])
@pytest.mark.parametrize("weight_format", WEIGHT_FORMATS)
@pytest.mark.parametrize("reference", ["floats", "correct"])
def test_corrupted_layer_ranks_first_and_raises_alarm(weight_format, operand, reference):
    for seed in range(6):
        rng, weights = np.random.default_rng(seed), generate_weights(seed)
        layers, build = quantize_layers(weight_format, weights)
        before = build(layers) if reference == "correct" else build_float_onnx(weights)
        index = rng.integers(len(layers))
        corrupt_weights(layers[index], operand, WEIGHT_FORMATS[weight_format][0], rng)
        changes = irdot.diff(before, build(layers))
        assert changes.weights[0].layer == LAYER_NAMES[index], (seed, changes)
        assert get_alarm_layers(changes) == [[LAYER_NAMES[index]]]
        assert [line.split()[1] for line in get_alarm_lines(changes)] == [LAYER_NAMES[index]]


def test_corrupted_scale_appears_in_every_report_format(cli, tmp_path):
    layers, build = quantize_layers("ir int4", generate_weights())
    layers[5]["scale"][3, 1] *= 30
    ov.save_model(build_float_ir(generate_weights()), tmp_path / "a.xml", compress_to_fp16=False)
    ov.save_model(build(layers), tmp_path / "b.xml", compress_to_fp16=False)
    paths = tmp_path / "a.xml", tmp_path / "b.xml"
    expected_error = compute_relative_error(generate_weights()[5], dequantize_weights(layers[5]))
    lines = cli("diff", *paths).out.splitlines()
    assert lines[2].startswith(
        f"! layers.5.fc   weights are off by {expected_error:.0%}; similar tensors by 6"
    )
    assert "8x  MatMul weights f32 => int4 asym, groups of 16   error 6.9%, worst" in lines[4]
    assert lines[4].endswith("layers.{0..7}.fc")
    result = json.loads(cli("diff", *paths, "--json").out)
    assert result["weights"][0] == {"layer": "layers.5.fc", "error": pytest.approx(expected_error)}
    assert [alarm["layers"] for alarm in result["alarms"]] == [["layers.5.fc"]]
    assert "- `! layers.5.fc   weights are off" in cli("diff", *paths, "--markdown").out


def test_weights_lists_unchanged_layers():
    changes = irdot.diff(SAMPLES / "cnn.xml", SAMPLES / "cnn.xml")
    assert len(changes.weights) == 7
    assert {layer.error for layer in changes.weights} == {0}
    assert irdot.diff(SAMPLES / "cnn.xml", SAMPLES / "cnn_int8.xml", ignore="weights").weights == []


def build_f16_onnx(weights):
    model = build_float_onnx([w.astype("f2") for w in weights])
    for value_info in (*model.graph.input, *model.graph.output):
        value_info.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    return model


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(
    ("factor", "says"),
    [
        (1e9, "inf of 4,096 values, an overflow in f16"),
        (1e-9, "4,096 of 4,096 values are flushed to zero in f16"),
    ],
)
def test_f16_overflow_and_underflow_raise_alarm(factor, says):
    weights = generate_weights()
    weights[2] *= np.float32(factor)
    changes = irdot.diff(build_float_onnx(weights), build_f16_onnx(weights))
    (line,) = get_alarm_lines(changes)
    assert line.startswith("! layers.2.fc")
    assert says in line
    assert changes.weights[0] == ("layers.2.fc", None if factor > 1 else 1)


def test_error_in_every_layer_is_one_alarm():
    (line,) = get_alarm_lines(
        irdot.diff(
            build_float_onnx(generate_weights()),
            build_f16_onnx([1.1 * w for w in generate_weights()]),
        )
    )
    assert (
        "layers.{0..7}.fc   weights of 8 layers are off by 10%; f16 does not explain that" in line
    )


def test_training_raises_no_alarm():
    trained = [w + noise * 0.03 for w, noise in zip(generate_weights(), generate_weights(1))]
    changes = irdot.diff(build_float_onnx(generate_weights()), build_float_onnx(trained))
    assert not changes.alarms
    assert "MatMul weights, error 3%" in str(changes)


@pytest.mark.parametrize(
    ("is_transposed", "trans_b", "is_correct"), [(1, 1, True), (1, 0, False), (0, 1, False)]
)
def test_transposed_weights_require_transpose_attribute(is_transposed, trans_b, is_correct):
    w = generate_weights()[0]
    text = "(float[1,64] x) => (float[1,64] y) {{ [fc] y = Gemm<transB = {}>(x, w) }}"
    changes = irdot.diff(
        parse_onnx_model(text.format(0), w=w),
        parse_onnx_model(text.format(trans_b), w=w.T if is_transposed else w),
    )
    assert changes.weights[0].error == pytest.approx(
        0 if is_correct else compute_relative_error(w, w.T)
    )
    is_shuffled = any(alarm.changes[0].distance.is_shuffled for alarm in changes.alarms)
    assert is_shuffled != is_correct


@pytest.mark.parametrize("mask_value", [0, np.finfo("f4").min])
def test_anomaly_reports_weights_of_only_zeros_or_mask_values(mask_value):
    old = np.zeros((64, 64), "f4")
    old[0] = mask_value
    new = old.copy()
    new[1] = 1
    text = "(float[1,64] x) => (float[1,64] y) { [fc] y = MatMul(x, w) }"
    changes = irdot.diff(parse_onnx_model(text, w=old), parse_onnx_model(text, w=new))
    assert get_alarm_lines(changes) == ["! fc   weights previously had only zeros or mask values"]


@pytest.mark.parametrize("shape", [(64, 32), (32, 32)])
def test_folded_transpose_preserves_semantics(shape):
    w = generate_weights()[0][: shape[0], : shape[1]]
    signature = f"(float[1,{shape[1]}] x) => (float[1,{shape[0]}] y)"
    before = parse_onnx_model(signature + "{ t = Transpose(w) [fc] y = MatMul(x, t) }", w=w)
    changes = irdot.diff(before, parse_onnx_model(signature + "{ [fc] y = MatMul(x, t) }", t=w.T))
    assert (changes.weights, [r.kind for r in changes.rewrites]) == (
        [("fc", 0)],
        ["constants_restated"],
    )


def test_lstm_gate_order_is_aligned_between_formats(tmp_path):
    w, r = generate_weights()[0][None, :, :8], generate_weights()[1][None, :, :16]
    text = "(float[3,1,8] x) => (float[3,1,1,16] y) { [lstm] y = LSTM<hidden_size = 16>(x, w, r) }"
    onnx.save(parse_onnx_model(text, w=w, r=r), tmp_path / "m.onnx")
    changes = irdot.diff(tmp_path / "m.onnx", ov.convert_model(tmp_path / "m.onnx"))
    assert ([layer.error for layer in changes.weights], changes.alarms) == ([0], [])


def test_concatenated_weights_are_compared_slice_by_slice():
    q, k, v = generate_weights()[:3]
    signature = "(float[1,64] x) => (float[1,192] y)"
    calls = """[q] a = MatMul(x, wq) [k] b = MatMul(x, wk) [v] c = MatMul(x, wv)
        y = Concat<axis = 1>(a, b, c)"""
    unfused = parse_onnx_model(f"{signature} {{ {calls} }}", wq=q, wk=k, wv=v)

    def build_fused(*slices):
        return parse_onnx_model(signature + "{ [qkv] y = MatMul(x, w) }", w=np.hstack(slices))

    assert irdot.diff(unfused, build_fused(q, k, v)).weights == [("qkv", 0)]
    assert dict(irdot.diff(build_fused(q, k, v), unfused).weights) == {"q": 0, "k": 0, "v": 0}
    assert irdot.diff(unfused, build_fused(-q, k, v)).weights == [("qkv", pytest.approx(2))]
    assert irdot.diff(build_fused(q, k, v * 3), unfused).weights[0] == ("v", pytest.approx(2 / 3))


def test_weights_behind_unknown_op_are_reported_as_not_compared():
    signature = "(float[1,64] x) => (float[1,64] y)"
    before = parse_onnx_model(signature + "{ [fc] y = MatMul(x, w) }", w=generate_weights()[0])
    after = parse_onnx_model(
        signature + "{ d = my.Decode(w) [fc] y = MatMul(x, d) }",
        '"": 18, "my": 1',
        w=generate_weights()[1],
    )
    changes = irdot.diff(before, after)
    assert not changes.weights_compared
    assert [(c.kind, c.names) for c in changes.uncompared] == [("layers_unknown", ("fc",))]


def test_nonfinite_scale_of_new_quantizer_raises_alarm():
    signature = "(float[4] x) => (float[4] y)"
    after = "{ [q] a = QuantizeLinear(x, s) [dq] b = DequantizeLinear(a, s) [act] y = Relu(b) }"
    changes = irdot.diff(
        parse_onnx_model(signature + "{ [act] y = Relu(x) }"),
        parse_onnx_model(signature + after, s=np.float32("nan")),
    )
    assert get_alarm_layers(changes) == [["q"], ["dq"]]


def test_trace_decodes_only_weights_that_pass_changed(monkeypatch):
    from irdot.compare.weights import scale_propagation

    decoded, measure_pair = [], scale_propagation.measure_pair
    monkeypatch.setattr(
        scale_propagation,
        "measure_pair",
        lambda p, **kwargs: decoded.append(p.new.consumer.name) or measure_pair(p, **kwargs),
    )
    weights, trace = generate_weights(), irdot.Trace()
    trace.record("start", build_float_onnx(weights))
    weights[3] = weights[3] * 2
    trace.record("double", build_float_onnx(weights))
    trace.record(
        "swap",
        irdot.load(build_float_onnx(weights)).replace_node("layers.0.fc/relu", irdot.New("Tanh")),
    )
    assert get_alarm_layers(trace.steps[1]) == [["layers.3.fc"]]
    assert trace.steps[1].alarms[0].changes[0].error == pytest.approx(1)
    assert "! layers.3.fc" in str(trace)
    assert decoded == ["layers.3.fc"]


def test_progress_is_monotonic_and_reaches_total():
    calls = []
    irdot.diff(
        SAMPLES / "cnn.xml", SAMPLES / "cnn_int8.xml", progress=lambda *call: calls.append(call)
    )
    assert calls == sorted(calls)
    assert calls[-1][0] == calls[-1][1]


PRETRAINED_PAIRS = [
    *[
        ("minilm.onnx", f"minilm{end}")
        for end in ("_slim.onnx", "_fused.onnx", "_fp16.onnx", ".xml")
    ],
    *[
        ("resnet.onnx", f"resnet{end}")
        for end in ("_dynamo.onnx", "_ort.onnx", "_qdq.onnx", ".xml")
    ],
    ("piper.onnx", "piper_slim.onnx"),
    ("resnet.onnx", "resnet_from_onnx.xml"),
    ("resnet.xml", "resnet_int8.xml"),
    ("resnet_int8.xml", "resnet_exec.xml"),
    ("distilbert.xml", "distilbert_int8.xml"),
    ("distilbert_dynamo.onnx", "distilbert.xml"),
    ("smollm/openvino_model.xml", "smollm_int4_r80.xml"),
    ("smollm_int4_r80.xml", "smollm_int4_r60.xml"),
    ("smollm_int4_r80.xml", "smollm_exec.xml"),
]


@pytest.mark.skipif(PRETRAINED is None, reason="IRDOT_PRETRAINED is not set")
@pytest.mark.parametrize("pair", PRETRAINED_PAIRS, ids="-".join)
def test_correct_pretrained_pairs_have_short_report_and_no_alarm(pair):
    for names in (pair, pair[::-1]):
        changes = irdot.diff(*[PRETRAINED / name for name in names])
        assert len(str(changes).splitlines()) <= 25
        assert not changes.alarms
        assert not has_low_similarity(changes)


def save_conv_model(tmp_path):
    rng = np.random.default_rng(0)
    shapes = {"u": (16, 3, 3, 3), "v": (32, 16, 3, 3), "w": (10, 32), "b": (16,)}
    text = """(float[1,3,8,8] x) => (float[1,10] y) {
        [first] a = Conv(x, u, b) [act] r = Relu(a) [second] c = Conv(r, v)
        [pool] p = GlobalAveragePool(c) [flat] f = Flatten(p) [fc] y = Gemm<transB = 1>(f, w) }"""
    weights = {name: rng.standard_normal(shape).astype("f4") for name, shape in shapes.items()}
    onnx.save(parse_onnx_model(text, **weights), tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


def test_blocked_weight_layout_of_onnxruntime_has_zero_error(tmp_path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "all.onnx")
    onnxruntime.InferenceSession(save_conv_model(tmp_path), options)
    changes = irdot.diff(tmp_path / "m.onnx", tmp_path / "all.onnx")
    assert ([layer.error for layer in changes.weights], changes.caveats) == ([0, 0, 0], [])


def test_qoperator_quantization_raises_no_alarm(tmp_path):
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        batches = iter([{"x": np.random.default_rng(0).standard_normal((1, 3, 8, 8)).astype("f4")}])

        def get_next(self):
            return next(self.batches, None)

    paths = save_conv_model(tmp_path), tmp_path / "q.onnx"
    quantization.quantize_static(
        *paths, Reader(), quantization.QuantFormat.QOperator, per_channel=True
    )
    changes = irdot.diff(*paths)
    assert [0 < layer.error < 0.01 for layer in changes.weights] == [True] * 3
    assert not changes.alarms
    assert "Conv, Relu => QLinearConv" in [rewrite.summary for rewrite in changes.rewrites]
