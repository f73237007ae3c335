"""NaN and inf in constants."""

import json
import logging
import random
import subprocess
import sys
import tracemalloc

import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as ops
import pytest

import irdot
from irdot.analysis.checks import nonfinite_scan
from irdot.graph.codec import decode
from irdot.graph.dtypes import DTYPES
from irdot.graph.weights import Blob, WeightFile
from tests.builders import SAMPLES, parametrize_models, parse_onnx_model, write_legacy_ir

INF, NAN = np.float32("inf"), np.float32("nan")
MASK = np.triu(np.full((4, 4), -INF), 1)
OPSETS = '"" : 18, "my" : 1'


def generate_normal(*shape, injected=None):
    values = np.random.default_rng(0).normal(size=shape).astype("f4")
    if injected is not None:
        values.flat[1] = injected
    return values


def get_nonfinite_findings(source):
    return [finding for finding in irdot.check(source) if finding.rule == "non-finite"]


def build_model(nodes, c):
    weights = {
        "c": c,
        "w": generate_normal(4, 4),
        "pads": np.zeros(4, "i8"),
        "dims": np.array([4, 4]),
    }
    text = f"(float[4,4] x, bool[4,4] keep, bool flag, int64[4] i) => (y) {{ {nodes} }}"
    return parse_onnx_model(text, OPSETS, **weights)


def format_if_node(node):
    return f"""y = If(flag) <then_branch = a () => (float[4,4] t) {{ {node} }},
                            else_branch = b () => (float[4,4] e) {{ e = Neg(x) }}>"""


@pytest.fixture(params=["serial", "parallel"])
def scan_mode(request, monkeypatch):
    monkeypatch.setattr(nonfinite_scan, "_SEGMENT_BYTES", 1024)
    if request.param == "parallel":
        monkeypatch.setattr(nonfinite_scan, "PARALLEL_SCAN_BYTES", 0)


@pytest.mark.parametrize("dtype", [name for name in DTYPES if 0 < (DTYPES[name].bits or 0) <= 16])
def test_scan_classifies_every_code_of_narrow_dtypes(dtype, scan_mode):
    width = max(1, DTYPES[dtype].bits // 8)
    codes = [code.to_bytes(width, "little") for code in range(256**width)]
    expected = [code for code in codes if not np.isfinite(decode(code, dtype)).all()]
    assert nonfinite_scan.can_be_nonfinite(dtype) == bool(expected)
    if expected:
        tested_codes = expected + codes[:: len(codes) // 256 + width - 1]
        blobs = [Blob(16 * width, bytes(15 * width) + code, dtype=dtype) for code in tested_codes]
        assert {tested_codes[index] for index in nonfinite_scan.scan_blobs(blobs)} == set(expected)


@pytest.mark.parametrize("dtype", ["f16", "f32", "f64", "c64"])
@pytest.mark.parametrize("sign", [1, -1])
def test_scan_counts_match_numpy(dtype, sign, scan_mode):
    rng = random.Random(0)
    for injected in (np.nan, -np.nan, np.inf, -np.inf, np.finfo(DTYPES[dtype].numpy).min):
        values = (sign * abs(generate_normal(3000))).astype(DTYPES[dtype].numpy)
        values[rng.sample(range(3000), 3)] = injected
        counts = [np.isnan(values).sum(), (values == np.inf).sum(), (values == -np.inf).sum()]
        result = nonfinite_scan.scan_blobs([Blob(values.nbytes, values.tobytes(), dtype=dtype)])
        actual = [[c.nan, c.positive_inf, c.negative_inf] for c in result.values()]
        assert actual == ([counts] if any(counts) else [])


@pytest.mark.parametrize(
    ("nodes", "c"),
    [
        ("[target] y = MatMul(x, c)", generate_normal(4, 4, injected=NAN)),
        ("[target] y = MatMul(x, c)", generate_normal(4, 4, injected=-INF)),
        ("[target] y = MatMul(x, c)", MASK),
        ("t = Transpose(c) [target] y = MatMul(x, t)", np.full((4, 4), INF)),
        ("t = Mul(w, c) [target] y = MatMul(x, t)", -INF),
        ("t = Concat<axis=1>(w, c) [target] y = MatMul(x, t)", np.full((4, 4), INF)),
        ("t = Where(keep, w, c) [target] y = MatMul(x, t)", generate_normal(4, 4, injected=INF)),
        ("[target] y = Gemm(x, w, c)", generate_normal(4, injected=-INF)),
        (
            "t = MatMul(x, w) [target] u = Add(t, c) y = Softmax(u)",
            generate_normal(4, injected=-INF),
        ),
        ("t = MatMul(x, w) [target] y = Add(t, c)", MASK[2]),
        ("[target] t = Add(x, c) y = Softmax(t)", -MASK),
        ("[target] t = Add(x, c) y = Softmax(t)", np.where(MASK, NAN, 0)),
        ("[target] y = Add(x, c)", np.full(4, -INF)),
        ("[target] y = Mul(x, c)", -INF),  # a mask's lowest float that overflowed: 0 * -inf is NaN
        ("[target] y = LayerNormalization(x, c)", generate_normal(4, injected=-INF)),
        ("[target] y = QuantizeLinear(x, c)", INF),
        ("[target] y = Gather(c, i)", generate_normal(4, 4, injected=-INF)),
        ("[target] y = my.Layer(x, c)", generate_normal(4, 4, injected=INF)),
        ("t = Max(x, c) [target] y = Mul(t, c)", -INF),
        (
            "k = Constant<value_floats=[1.0, inf, 1.0, 1.0]>() [target] y = Mul(x, k)",
            generate_normal(1),
        ),
        (format_if_node("[target] t = MatMul(x, c)"), generate_normal(4, 4, injected=INF)),
        (
            format_if_node("k = Constant<value=float[1] {inf}>() [target] t = Mul(x, k)"),
            generate_normal(1),
        ),
    ],
)
def test_nonfinite_error_names_consuming_layer(nodes, c):
    assert [(f.node, f.severity) for f in get_nonfinite_findings(build_model(nodes, c))] == [
        ("target", "error")
    ]


@pytest.mark.parametrize(
    ("nodes", "c"),
    [
        ("y = Where(keep, x, c)", -INF),
        ("t = Expand(c, dims) y = Where(keep, t, x)", -INF),
        ("s = Shape(x) t = Expand(c, s) u = Trilu(t) y = Add(x, u)", -INF),
        ("y = Add(x, c)", MASK),
        ("t = Gather(c, i) u = Add(x, t) y = Softmax(u)", MASK),
        ("t = MatMul(x, w) u = Add(t, c) y = Softmax(u)", MASK),
        ("t = Add(x, c) u = Div(t, w) y = Softmax(u)", MASK + generate_normal(4, 4)),
        ("y = Clip(x, c)", -INF),
        ("y = Clip(x, , c)", INF),
        ("y = Pad(x, pads, c)", -INF),
        ("y = Concat<axis=0>(x, c)", np.full((1, 4), -INF)),
        ("y = Equal(x, c)", INF),
        ("y = Min(x, c)", generate_normal(4, injected=INF)),
        ("y = Mul(x, c)", np.full(4, np.finfo("f4").min)),
        ("y = my.Fill(x, c)", -INF),
        (format_if_node("t = Max(x, c)"), -INF),
    ],
)
def test_intentional_infinity_has_no_finding(nodes, c):
    assert get_nonfinite_findings(build_model(nodes, c)) == []


def test_nan_severity_depends_on_consumer():
    assert [
        f.severity for f in get_nonfinite_findings(build_model("y = Where(keep, x, c)", NAN))
    ] == ["warning"]
    assert [
        f.severity
        for f in get_nonfinite_findings(build_model("y = Max(x, c)", generate_normal(4) * NAN))
    ] == ["error"]


def test_attention_allows_infinity_in_mask_but_not_in_scale():
    def check_attention(mask, scale):
        x = ops.parameter([1, 4, 4], np.float32)
        y = ops.scaled_dot_product_attention(x, x, x, ops.constant(mask), ops.constant(scale))
        return [finding.port for finding in get_nonfinite_findings(ov.Model([y], [x]))]

    assert check_attention(MASK, np.float32(1)) == []
    assert check_attention(MASK, -INF) == ["input 4"]


@pytest.fixture
def nan_scale_model(tmp_path):
    """The path of an IR with int4 weights and one NaN scale."""
    x = ops.parameter([1, 8], np.float32)
    weights = ops.convert(ops.constant(np.ones((4, 2, 4), "u1"), ov.Type.u4), np.float16)
    scale = ops.constant(generate_normal(4, 2, 1, injected=NAN).astype("f2"), name="scale")
    decoded = ops.convert(ops.reshape(ops.multiply(weights, scale), [4, 8], False), np.float32)
    ov.save_model(
        ov.Model([ops.matmul(x, decoded, False, True, name="fc")], [x]), tmp_path / "m.xml"
    )
    return tmp_path / "m.xml"


def test_check_command_scans_weights_unless_disabled(nan_scale_model, cli):
    result = cli("check", nan_scale_model)
    assert result.status == 1
    assert result.out.splitlines()[:2] == [
        "error non-finite  fc (MatMul)",
        "    input 1 comes from 'scale' (f16[4,2,1]), which has 1 NaN in 8 values",
    ]
    skipped = cli("check", nan_scale_model, "--no-weights")
    assert skipped.status == 0
    assert skipped.out.endswith("; weights were not scanned\n")


def test_log_stats_render_and_trace_do_not_scan_weights(nan_scale_model, monkeypatch, caplog):
    monkeypatch.setattr("irdot.analysis.checks.weights.scan_blobs", None)
    with caplog.at_level(logging.WARNING):
        irdot.log_stats(nan_scale_model)
    assert not caplog.records
    assert "non-finite" not in irdot.render(nan_scale_model).svg + str(
        irdot.trace_files([nan_scale_model] * 2)
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "m.bin is missing"),
        (b"version https://git-lfs.github.com/spec/v1\n" * 3, "m.bin is a Git LFS pointer"),
        (b"\0", "m.bin is truncated"),
    ],
)
def test_unreadable_weights_are_reported_as_unscanned(nan_scale_model, cli, content, cause):
    nan_scale_model.with_suffix(".bin").unlink()
    if content:
        nan_scale_model.with_suffix(".bin").write_bytes(content)
    assert cli("check", nan_scale_model).out.endswith(
        f"1 constant not scanned for NaN and inf: {cause}\n"
    )
    (model,) = json.loads(cli("check", nan_scale_model, "--json").out)["models"]
    assert model["unscanned"] == {"constants": 1, "causes": [cause]}


def test_snapshot_weights_are_reported_as_unscanned(nan_scale_model, tmp_path):
    graph = irdot.load(nan_scale_model)
    (tmp_path / "s.irdot").write_text(irdot.to_text(graph))
    assert irdot.check(tmp_path / "s.irdot").unscanned.causes == ("s does not hold them",)


def test_scan_reads_external_data(tmp_path):
    model = build_model("[fc] y = MatMul(x, c)", generate_normal(4, 400, injected=INF))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="m.data")
    assert [finding.node for finding in get_nonfinite_findings(tmp_path / "m.onnx")] == ["fc"]


def test_scan_reads_legacy_ir_blobs(tmp_path):
    path = write_legacy_ir(tmp_path / "m.xml")
    generate_normal(20, injected=-INF)[::-1].tofile(tmp_path / "m.bin")
    (finding,) = get_nonfinite_findings(path)
    assert (finding.where, finding.message) == ("fc", "its biases have 1 -inf in 4 values")


@pytest.mark.parametrize("parallel_scan_bytes", [0, 1 << 40])
def test_scan_uses_bounded_memory_and_reports_progress(tmp_path, monkeypatch, parallel_scan_bytes):
    monkeypatch.setattr(nonfinite_scan, "PARALLEL_SCAN_BYTES", parallel_scan_bytes)
    size, progress_calls = 96 << 20, []
    with open(tmp_path / "w.bin", "wb") as file:
        file.seek(size - 4)
        file.write(NAN.tobytes())
    blob = Blob(size, WeightFile.from_path(tmp_path / "w.bin"), dtype="f32")
    tracemalloc.start()
    result = nonfinite_scan.scan_blobs(
        [blob, blob], lambda *arguments: progress_calls.append(arguments)
    )
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [counts.nan for counts in result.values()] == [1, 1]
    assert peak < 20 << 20
    assert len(progress_calls) > 1
    assert progress_calls[-1] == (size, size)


def test_check_of_small_model_does_not_import_numpy():
    code = "import irdot, sys; irdot.check(sys.argv[1]); sys.exit('numpy' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code, SAMPLES / "cnn_int8.xml"]) == 0


@parametrize_models(".xml", ".onnx")
@pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")
def test_real_models_have_no_nonfinite_findings(path):
    assert get_nonfinite_findings(path) == []
