"""`stats --layers`."""

import json
import pickle
from collections import Counter

import numpy as np
import openvino as ov
import openvino.opset13 as ops
import pytest

import irdot
from tests.builders import (
    PRETRAINED,
    SAMPLES,
    parse_onnx_model,
    write_legacy_ir,
)
from tests.oracles import create_session

JSON_KEYS = ["name", "op", "dtype", "group_size", "symmetric", "parameters", "bytes"]


def create_ones(*shape, dtype="f4"):
    return np.ones(shape, dtype)


def get_rows(source):
    return [[getattr(entry, key) for key in JSON_KEYS] for entry in irdot.stats(source).layers]


def build_compressed_weights(dtype, *shape):
    """Return asymmetric weights as NNCF writes them. In a rank-3 `shape`, axis 1 counts groups."""
    quantization_params = create_ones(*shape[:-1], 1, dtype="u1")
    stored = ops.convert(ops.constant(create_ones(*shape, dtype="u1"), dtype), np.float32)
    shifted = ops.subtract(
        stored, ops.convert(ops.constant(quantization_params, dtype), np.float32)
    )
    scaled = ops.multiply(shifted, ops.constant(quantization_params, np.float32))
    return ops.reshape(scaled, [shape[0], -1], False) if len(shape) > 2 else scaled


@pytest.fixture
def llm(tmp_path):
    tokens = ops.parameter([3], np.int64)
    table = build_compressed_weights(ov.Type.u8, 32, 16)
    x = ops.gather(table, tokens, 0, name="__module.model.embed/Gather")
    for index in range(5):
        weights = (
            build_compressed_weights(ov.Type.u8, 16, 16)
            if index == 3
            else build_compressed_weights(ov.Type.u4, 16, 2, 8)
        )
        x = ops.matmul(x, weights, False, True, name=f"__module.model.layers.{index}.up/MatMul")
    head = ops.matmul(x, table, False, True, name="__module.head/MatMul")
    ov.save_model(ov.Model([head], [tokens]), tmp_path / "llm.xml", compress_to_fp16=False)
    return tmp_path / "llm.xml"


def test_layers_are_grouped_by_scheme_and_tied_weight_counts_once(llm, cli):
    assert cli("stats", llm, "--layers").out.splitlines() == [
        "llm  6 weights in 7 layers, 1,792 parameters, 1.3 kB",
        "",
        "int4 asym, groups of 8  4 weights  1,024  57%  512 B",
        "  layers.{0..2,4}.up",
        "",
        "int8 asym, per channel  2 weights    768  43%  768 B",
        "  model.embed, layers.3.up, head",
    ]


def test_json_includes_layers_without_layers_option(llm, cli):
    layers = json.loads(cli("stats", llm, "--json").out)["models"][0]["layers"]
    assert [list(entry) for entry in layers] == [JSON_KEYS] * 7
    assert [list(entry.values()) for entry in layers] == get_rows(llm)
    assert get_rows(llm)[:2] == [
        ["__module.model.embed/Gather", "Gather", "u8", None, False, 512, 512],
        ["__module.model.layers.0.up/MatMul", "MatMul", "u4", 8, False, 256, 128],
    ]


def test_default_stats_report_does_not_build_layer_table(llm, monkeypatch):
    monkeypatch.setattr("irdot.analysis.constants.layer_table.iter_layer_weights", None)
    assert "weights" in str(irdot.stats(llm))


def test_stats_support_equality_and_pickle(llm):
    assert irdot.stats(llm) == irdot.stats(llm) == pickle.loads(pickle.dumps(irdot.stats(llm)))


@pytest.mark.parametrize(("inputs", "bits"), [(64, 4), (40, 4), (64, 8)])
def test_packed_weights_count_unpacked_parameters(inputs, bits):
    node = f"com.microsoft.MatMulNBits<K={inputs}, N=16, bits={bits}, block_size=32>(x, w, s)"
    model = parse_onnx_model(
        f"(float[1,{inputs}] x) => (float[1,16] y) {{ [fc] y = {node} }}",
        '"" : 18, "com.microsoft" : 1',
        w=create_ones(16, 2, 4 * bits, dtype="u1"),
        s=create_ones(32),
    )
    session = create_session(model.SerializeToString())
    assert session.run(None, {"x": create_ones(1, inputs)})[0].shape == (1, 16)
    assert get_rows(model) == [["fc", "MatMulNBits", f"u{bits}", 32, True, inputs * 16, 128 * bits]]
    assert irdot.stats(model).weights[f"u{bits}"] == (inputs * 16, 128 * bits)
    assert irdot.stats(model).parameters == inputs * 16


def test_op_with_multiple_weights_is_one_layer():
    text = "(float[5,1,3] x) => (y) { [lstm] y = LSTM<hidden_size=2>(x, w, r) }"
    model = parse_onnx_model(text, w=create_ones(1, 8, 3), r=create_ones(1, 8, 2))
    assert get_rows(model) == [["lstm", "LSTM", "f32", None, None, 40, 160]]


def test_layers_in_bodies_use_captured_weights():
    text = """(bool c, float[1,4] x) => (float[1,4] y) {
        w = DequantizeLinear(q, s)
        y = If(c) <
            then_branch = a () => (float[1,4] t) {
                [inner] t = If(c) <
                    then_branch = aa () => (float[1,4] u) { [deep] u = MatMul(x, w) },
                    else_branch = ab () => (float[1,4] v) { v = Abs(x) }>
            },
            else_branch = b () => (float[1,4] e) { [near] e = MatMul(x, w) }>
    }"""
    model = parse_onnx_model(text, q=create_ones(4, 4, dtype="i1"), s=np.float32(2))
    assert sorted(get_rows(model)) == [
        [name, "MatMul", "i8", None, True, 16, 16] for name in ("deep", "near")
    ]
    assert {entry.path for entry in irdot.stats(model).layers} == {("y",), ("y", "inner")}
    deep, near = irdot.stats(model).layers
    assert len(deep.weights) == 1
    assert deep.weights == near.weights  # one stored tensor, shared by both layers


def test_legacy_ir_layer_uses_embedded_weights(tmp_path):
    path = write_legacy_ir(tmp_path / "m.xml")
    assert get_rows(path) == [["fc", "FullyConnected", "f32", None, None, 16, 64]]


def test_timings_match_openvino_performance_counters(tmp_path, cli):
    compiled = ov.Core().compile_model(SAMPLES / "cnn_int8.xml", "CPU", {"PERF_COUNT": True})
    compiled([np.ones(port.shape, "f4") for port in compiled.inputs])
    runtime = compiled.get_runtime_model()
    ov.serialize(runtime, tmp_path / "run.xml", tmp_path / "run.bin")
    expected, times = Counter(), []
    for node in runtime.get_ops():
        if (time := node.rt_info["execTimeMcs"].astype(str)).isdigit():
            expected[node.rt_info["runtimePrecision"].astype(str)] += int(time)
            times.append(int(time))
    stats = irdot.stats(tmp_path / "run.xml")
    assert Counter({name: p.microseconds for name, p in stats.precisions.items()}) == expected
    assert [node.microseconds for node in stats.slowest] == sorted(filter(None, times))[::-1][:8]
    report = cli("stats", tmp_path / "run.xml", "--layers").out
    assert f"time by precision  {sum(times):,} us" in report
    assert f"slowest nodes\n  {max(times):,} us" in report


# Expected: the weight counts and parameter fractions that NNCF 3.4 prints for SmolLM2-135M.
@pytest.mark.skipif(PRETRAINED is None, reason="IRDOT_PRETRAINED is not set")
@pytest.mark.parametrize(
    ("name", "int8", "int4"),
    [
        ("smollm_int8", ["211", "100%"], None),
        ("smollm_int4_r80", ["73", "37%"], ["138", "62%"]),
        ("smollm_int4_r60", ["113", "53%"], ["98", "47%"]),
    ],
)
def test_layer_table_matches_nncf_summary(name, int8, int4, cli):
    heading, *lines = cli("stats", PRETRAINED / f"{name}.xml", "--layers").out.splitlines()
    table = {}
    for line in lines:
        if line[:1].strip():
            scheme, _, columns = line.partition("  ")
            table[scheme] = [columns.split()[0], columns.split()[-3]]
    assert "212 weights" in heading
    assert table.pop("int4 asym, groups of 64", None) == int4
    assert table == {"int8 asym, per channel": int8, "f32": ["1", "0%"]}
