"""Inputs, interfaces, verdicts, runtimes and the command."""

import json
import os
import signal
import subprocess
import sys
import time
import zipfile

import numpy as np
import openvino as ov
import openvino.opset13 as ops
import pytest

import irdot
from irdot.runtimes import registry
from irdot.runtimes.process_runner import ProcessRunner
from irdot.verification.inputs.input_binding import iter_input_sets
from tests.builders import SAMPLES, build_decoder, parse_onnx_model
from tests.missing_onnxruntime import needs_onnxruntime
from tests.verification.models import IMAGES

F4 = np.float32


def build_single_op(op="Neg", signature="(float[2] x) => (float[2] y)", **constants):
    return parse_onnx_model(
        f"{signature} {{ [op] y = {op if '(' in op else op + '(x)'} }}", **constants
    )


def get_notes(result):
    return {note.kind: note.names for note in result.notes}


def test_verify_command_reports_verdict_in_every_format(cli, model_directory):
    lossless = cli("verify", model_directory / "float.onnx", model_directory / "float.xml")
    assert (lossless.status, lossless.out.splitlines()[0][:20]) == (0, "agree: logits within")
    assert "ONNX Runtime on CPU against OpenVINO on CPU in f32" in lossless.out
    assert "synthetic inputs: x f32[2,3,8,8]" in lossless.out
    arguments = (
        "verify",
        model_directory / "float.onnx",
        model_directory / "int8.onnx",
        "--inputs",
        model_directory / "x.npz",
    )
    lossy = cli(*arguments)
    assert (lossy.status, "synthetic inputs" in lossy.out, len(lossy.out.splitlines()) <= 14) == (
        1,
        False,
        True,
    )
    assert cli(*arguments, "--tolerance", "20%").status == 0
    result = json.loads(cli(*arguments, "--json").out)
    own_errors = [layer["own_error"] for layer in result["layers"]]
    assert (result["agree"], result["outputs"][0]["name"], own_errors) == (
        False,
        "logits",
        sorted(own_errors)[::-1],
    )
    assert "| own error | cumulative error | layer | details |" in cli(*arguments, "--markdown").out


@pytest.mark.parametrize(
    ("reference_op", "candidate_op", "x", "expected"),
    [
        ("Identity", "Sqrt", [1, -1], "differ: y has 1 NaN in 2 values"),
        ("Sqrt", "Abs", [1, -1], "differ: y has 1 NaN or inf in the reference"),
        ("Sqrt", "Sqrt", [-1, -1], "differ: y has 2 NaN or inf in the reference"),
        ("Sqrt", "Sqrt", [4, -1], "agree: y is equal; 1 values are NaN or inf in both"),
        ("Identity", "Reciprocal", [1, 0], "differ: y has 1 inf in 2 values"),
        ("Relu", "Identity", [-1, -1], "differ: y is all zeros only in the reference"),
    ],
)
def test_verdict_describes_nonfinite_and_zero_outputs(reference_op, candidate_op, x, expected):
    assert (
        str(
            irdot.verify(build_single_op(reference_op), build_single_op(candidate_op), F4(x))
        ).splitlines()[0]
        == expected
    )


def test_integers_are_compared_exactly():
    signature = "(int64[2] x) => (int64[2] y)"
    result = irdot.verify(
        build_single_op("Identity", signature),
        build_single_op("Max(x, k)", signature, k=np.int64(1)),
        np.array([0, 10**9]),
    )
    assert (result.agree, result.outputs[0].mismatch_count) == (False, 1)


def test_single_model_reports_first_nodes_that_produce_nan_and_inf():
    text = """(float[3] x) => (float[3] y) {
        [mask] m = Add(x, k) [soft] s = Softmax(m) [log] l = Log(s) [zero] z = Sub(l, l)
        y = Abs(z) }"""
    result = irdot.verify(parse_onnx_model(text, k=F4([0, 0, -np.inf])))
    assert (result.agree, [(source.kind, source.name) for source in result.odd]) == (
        False,
        [("inf", "log"), ("NaN", "zero")],
    )
    assert irdot.verify(parse_onnx_model(text, k=F4([0, 0, 0]))).agree


def test_random_ops_are_seeded_and_noted():
    reference = build_single_op("RandomNormalLike")
    candidate = parse_onnx_model(
        "(float[2] x) => (float[2] y) { t = Neg(x) [op] y = RandomNormalLike(t) }"
    )
    result = irdot.verify(reference, candidate)
    assert (result.agree, get_notes(result)["random"]) == (True, ("op",))


def test_state_is_reset_before_each_sample():
    x = ops.parameter([2], F4, name="x")
    total = ops.add(ops.read_value(ops.constant(F4([1, 1])), "sum"), x, name="add")
    model = ov.Model([ops.result(total)], [ops.assign(total, "sum")], [x])
    result = irdot.verify(model, build_single_op("Add(x, k)", k=F4(1)), [F4([1, 2]), F4([3, 4])])
    assert (result.agree, result.samples, result.layers[0].own_error) == (True, 2, 0)


def test_interfaces_match_despite_different_order_and_dtypes():
    reference = parse_onnx_model(
        "(float[2] a, int64[2] b) => (float[2] p, int64[2] q) { p = Neg(a) q = Abs(b) }"
    )
    reordered = parse_onnx_model(
        "(int32[2] b, double[2] a) => (int32[2] q, double[2] p) { p = Neg(a) q = Abs(b) }"
    )
    renamed = parse_onnx_model(
        "(int64[2] val_1, float[2] val_2) => (int64[2] val_3, float[2] val_4)"
        " { val_4 = Neg(val_2) val_3 = Abs(val_1) }"
    )
    for candidate in (reordered, renamed):
        assert irdot.verify(reference, candidate, {"a": [0.5, 1], "b": [-3, 4]}).agree


def test_verify_detects_swapped_outputs_with_generated_names():
    signature = "(float[2] x) => (float[2] val_1, float[2] val_2)"
    reference = parse_onnx_model(signature + " { val_1 = Sin(x) val_2 = Cos(x) }")
    candidate = parse_onnx_model(signature + " { val_1 = Cos(x) val_2 = Sin(x) }")
    assert not irdot.verify(reference, candidate).agree


def test_mismatched_interfaces_are_reported():
    two_outputs = parse_onnx_model(
        "(float[2] x) => (float[2] y, float[3] z) { y = Neg(x) z = Identity(k) }", k=F4([1, 2, 3])
    )
    assert [
        o.name for o in irdot.verify(two_outputs, build_single_op()).outputs if o.is_missing
    ] == ["z"]
    assert get_notes(irdot.verify(build_single_op(), two_outputs))["extra_outputs"] == ("z",)
    two_inputs = parse_onnx_model("(float[3] u, float[4] v) => (float[3] y) { y = Neg(u) }")
    with pytest.raises(
        irdot.UsageError, match=r"takes x f32\[2\], and g takes u f32\[3\], v f32\[4\]"
    ):
        irdot.verify(build_single_op(), two_inputs)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"z": F4([1, 2])}, r"'x' is not among z; g takes x i64\[2\]"),
        (np.arange(3), r"'x' is int64\[3\], but g takes i64\[2\]"),
        (F4([1.5, 2]), "cannot hold these values"),
        ((np.arange(2),) * 2 + ("missing.npz",), "missing.npz: No such file"),
        ([(np.arange(2), np.arange(2))], "2 arrays unnamed, but g takes x"),
        (np.array(["a", "b"]), "but g takes i64"),
    ],
)
def test_incompatible_inputs_are_rejected(inputs, message):
    model = build_single_op(signature="(int64[2] x) => (int64[2] y)")
    with pytest.raises(irdot.IrdotError, match=message):
        irdot.verify(model, model, inputs)


def test_verify_reads_npy_and_npz_variants(tmp_path):
    x = np.array([1.0, 2.0])
    np.save(tmp_path / "plain.npy", x.astype(">f8"))
    np.savez(tmp_path / "unnamed.npz", x)
    np.savez_compressed(tmp_path / "named.npz", x=x, label=3)
    result = irdot.verify(build_single_op(), build_single_op(), sorted(tmp_path.iterdir()))
    assert (result.agree, result.samples) == (True, 3)
    assert get_notes(result)["unused_values"] == ("label",)


class UnpicklingProbe:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_input_files_are_never_unpickled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", np.array([UnpicklingProbe()]))
    np.savez("b.npz", x=np.array([UnpicklingProbe()]))
    with zipfile.ZipFile("c.npz", "w") as archive:
        archive.writestr("data.pkl", b"text")
    for name in ("a.npy", "b.npz", "c.npz"):
        with pytest.raises(irdot.LoadError, match="of plain arrays"):
            irdot.verify(build_single_op(), build_single_op(), name)
    assert not os.path.exists("unpickled")


def test_synthetic_inputs_are_valid_for_language_model():
    text = """(int64[batch,sequence] input_ids, int64[batch,sequence] attention_mask,
        int64[batch,sequence] position_ids, int32[?] beam_idx, float[batch,2,past,4] past_key)
        => (float[?,?,4] y) { y = Gather(table, input_ids) }"""
    model = irdot.load(parse_onnx_model(text, table=np.ones((5, 4), F4)))
    input_set = next(iter_input_sets([model], None, {"input_ids": (2, 100)}, dict))
    ids, mask, positions, beams, past = input_set.feeds[0][0]
    assert (ids.shape, set(ids.flat), mask.tolist()) == ((2, 100), set(range(5)), [[1] * 100] * 2)
    assert (positions.tolist(), beams.tolist()) == ([list(range(100))] * 2, [0, 1])
    assert past.shape == (2, 2, 0, 4)


def test_synthetic_image_size_increases_until_model_accepts_it():
    text = "(float[?,?,?,?] x) => (float[?,?,?,?] y) { y = Conv(x, w) }"
    model = parse_onnx_model(text, w=np.ones((1, 3, 100, 100), F4))
    assert get_notes(irdot.verify(model, model))["synthetic_inputs"] == ("x f32[2,3,224,224]",)


def test_single_model_is_compared_across_runtime_configs(model_directory):
    config = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    result = irdot.verify(model_directory / "float.xml", inputs=IMAGES[0], config=config)
    assert (result.agree, len(result.titles)) == (True, 2)
    for model, options, message in [
        ("float.xml", {"device": "NOSUCH"}, "NOSUCH"),
        ("float.xml", {"config": {"NO_SUCH": 1}}, "NO_SUCH"),
        ("float.onnx", {"device": "NOSUCH"}, "unknown device NOSUCH; available"),
        ("float.onnx", {"config": {"NO_SUCH": 1}}, "unknown config key NO_SUCH"),
    ]:
        with pytest.raises(irdot.RunError, match=message):
            irdot.verify(model_directory / model, **options)


def test_unrunnable_models_raise_errors(monkeypatch, tmp_path):
    with pytest.raises(irdot.UsageError, match="only IR, ONNX and PyTorch"):
        irdot.verify(build_decoder(1))
    (tmp_path / "m.xml").write_bytes((SAMPLES / "cnn.xml").read_bytes())
    with pytest.raises(irdot.UsageError, match=r"m\.bin is missing"):
        irdot.verify(tmp_path / "m.xml")
    with pytest.raises(irdot.RunError, match=r"ONNX Runtime cannot run it: .*Foo"):
        irdot.verify(
            parse_onnx_model("(float x) => (float y) { y = my.Foo(x) }", '"": 18, "my": 1')
        )
    monkeypatch.setattr(registry, "find_spec", lambda name: None)
    with pytest.raises(irdot.UsageError, match=r"needs ONNX Runtime.*install.* `?onnxruntime`"):
        irdot.verify(build_single_op())


@pytest.mark.skipif(os.name != "posix", reason="signals")
def test_runtime_crash_raises_run_error(monkeypatch):
    run = ProcessRunner.run

    def crash_runtime(self, inputs):
        self.process.send_signal(signal.SIGSEGV)
        return run(self, inputs)

    monkeypatch.setattr(ProcessRunner, "run", crash_runtime)
    with pytest.raises(irdot.RunError, match=r"ONNX Runtime crashed \(Segmentation"):
        irdot.verify(build_single_op(), inputs=F4([1, 2]))


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="needs /proc")
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
@needs_onnxruntime
def test_interrupted_run_leaves_no_file_or_process(tmp_path, signal_number):
    infinite_loop = """(float[2] x) => (float[2] y) { y = Loop(n, go, x) <body = b
        (int64 i, bool c, float[2] v) => (bool d, float[2] w) { d = Or(c, c) w = Neg(v) }> }"""
    irdot.save(parse_onnx_model(infinite_loop, n=np.int64(10**15), go=True), tmp_path / "m.onnx")
    temporary_directory = tmp_path / "scratch"
    temporary_directory.mkdir()
    command = [sys.executable, "-m", "irdot", "verify", tmp_path / "m.onnx", tmp_path / "m.onnx"]
    process = subprocess.Popen(command, env={**os.environ, "TMPDIR": str(temporary_directory)})
    children = []
    while len(children) < 2 or len(os.listdir(f"/proc/{process.pid}/task")) < 3:
        assert process.poll() is None, "irdot exited before it started both runtimes"
        time.sleep(0.05)
        with open(f"/proc/{process.pid}/task/{process.pid}/children") as file:
            children = file.read().split()
    process.send_signal(signal_number)
    assert process.wait(60) in (130, -signal_number)
    assert (
        list(temporary_directory.iterdir()),
        [pid for pid in children if os.path.exists(f"/proc/{pid}")],
    ) == ([], [])


def test_single_model_report_does_not_claim_agreement():
    model = parse_onnx_model("(float[2] x) => (float[2] a, float[2] b) { a = Sqrt(x) b = Abs(x) }")
    report = str(irdot.verify(model, inputs=np.array([1, -1], "f4")))
    assert report.startswith("not finite: a has 1 NaN in 2 values")
    assert "agree" not in report
