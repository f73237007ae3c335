import json
import logging
import shutil
import subprocess
import sys
import tempfile

import networkx as nx
import numpy as np
import onnx
import pytest

import irdot
from irdot.runtimes.process_runner import ProcessRunner
from tests.builders import SAMPLES, parse_onnx_model
from tests.missing_onnxruntime import needs_onnxruntime

X = np.linspace(1, 2, 16, dtype="f4").reshape(1, 16)


def build_model(scale=1.0, first_op="Relu", input_name="x"):
    nodes = f"a = {first_op}({input_name}) b = Mul(a, w) y = Neg(b)"
    text = f"(float[1,16] {input_name}) => (float[1,16] y) {{ {nodes} }}"
    model = parse_onnx_model(text, w=np.full(16, scale, "f4"))
    model.graph.node[1].name = "scale"
    return model


def trace_models(*models, verify=X, **options):
    with irdot.Trace(logging.getLogger("passes"), verify=verify, **options) as trace:
        for index, model in enumerate(models):
            trace.record(f"p{index}", model)
    return trace


def get_verdicts(trace):
    return [step.numbers and step.numbers.verdict for step in trace.steps]


def get_warnings(caplog):
    return [record.message for record in caplog.records if record.levelno == logging.WARNING]


@pytest.fixture
def recorded_runners(monkeypatch):
    """A list that receives the runner of each inference on a model or partition."""
    runners, run = [], ProcessRunner.run

    def record_run(runner, inputs):
        runners.append(runner)
        return run(runner, inputs)

    monkeypatch.setattr(ProcessRunner, "run", record_run)
    return runners


@needs_onnxruntime
def test_each_pass_that_changes_outputs_is_flagged_with_its_layer(caplog):
    trace = trace_models(
        build_model(),
        build_model(1, "Abs"),
        build_model(1.5, "Abs"),
        build_model(1.5),
        build_model(3),
    )
    assert get_verdicts(trace) == ["start", "same", "changed", "same", "changed"]
    verification = trace.steps[2].numbers
    assert (verification.against, verification.layer, verification.error) == (
        "p1",
        "scale",
        pytest.approx(0.5),
    )
    assert [message[:2] for message in get_warnings(caplog)] == ["p2", "p4"]
    assert "changes the outputs: y by 50%" in get_warnings(caplog)[0]
    assert "at scale (Mul), own error 50%" in get_warnings(caplog)[0]
    assert "the outputs first change at pass 2 p2, and again in 1 later pass" in str(trace)
    assert not trace.verified


@needs_onnxruntime
def test_correct_passes_run_once_each_in_one_process(recorded_runners):
    trace = trace_models(
        build_model(), build_model(), build_model(1, "Abs"), build_model(1, "Identity")
    )
    assert get_verdicts(trace) == ["start", None, "same", "same"]
    assert (len(recorded_runners), len(set(recorded_runners))) == (3, 1)
    assert trace.verified
    assert "no pass changed the outputs" in str(trace)


@needs_onnxruntime
def test_accumulated_small_errors_are_flagged_as_drift():
    trace = trace_models(*[build_model(1 + 0.004 * count) for count in range(5)], tolerance=0.01)
    assert get_verdicts(trace) == ["start", "same", "same", "drifted", "same"]
    assert trace.steps[3].numbers.error == pytest.approx(0.012, rel=1e-3)
    assert "drifted since the start" in str(trace)


@needs_onnxruntime
def test_change_ignored_by_timeline_is_still_verified():
    trace = trace_models(build_model(), build_model(2), ignore="weights")
    assert not trace.steps[1].changed
    assert get_verdicts(trace) == ["start", "changed"]
    assert "! changes the outputs" in str(trace)


@needs_onnxruntime
def test_unrunnable_graphs_are_reported_once_and_skipped(caplog):
    trace = trace_models(
        build_model(), build_model(1, "Unknown"), build_model(2, "Unknown"), build_model(2)
    )
    assert get_verdicts(trace) == ["start", "not_run", "not_run", "changed"]
    assert str(trace).count("cannot run it") == caplog.text.count("cannot run it") == 1
    assert "or in the 2 passes not verified since the start" in str(trace)


@pytest.mark.parametrize("ops", [("Relu", "Abs", "Unknown"), ("Unknown", "Relu", "Abs")])
@needs_onnxruntime
def test_trace_is_not_verified_if_first_or_last_graph_cannot_run(ops):
    trace = trace_models(*[build_model(1, op) for op in ops])
    assert not trace.verified
    assert "no pass changed" not in str(trace)


def test_networkx_graph_converted_from_model_is_verified(recorded_runners):
    trace, graph = irdot.Trace(verify=True), irdot.to_networkx(SAMPLES / "cnn.xml")
    with trace.step("swap", graph):
        graph.nodes["stem.relu"]["op"] = "Tanh"
    assert trace.steps[0].numbers.layer == "stem.relu"
    assert all(runner.process.returncode is not None for runner in recorded_runners)


def test_generic_networkx_graph_is_not_verified():
    trace, graph = irdot.Trace(verify=True), nx.DiGraph([("stem", "stem.relu")])
    for op in ("Gelu", "Tanh"):
        with trace.step(op, graph):
            graph.nodes["stem.relu"]["op"] = op
    assert get_verdicts(trace) == ["not_run", "not_run"]
    assert str(trace).count("only IR, ONNX and PyTorch") == 1
    assert "nothing was verified" in str(trace)


@needs_onnxruntime
def test_crashed_runtime_is_restarted(recorded_runners, monkeypatch):
    run = ProcessRunner.run

    def crash_once(runner, inputs):
        if len(recorded_runners) == 1:
            runner.stop()
        return run(runner, inputs)

    monkeypatch.setattr(ProcessRunner, "run", crash_once)
    trace = trace_models(build_model(), build_model(1, "Abs"), build_model(1, "Identity"))
    assert get_verdicts(trace) == ["start", "not_run", "same"]
    assert "crashed" in trace.steps[1].numbers.reason


@pytest.mark.parametrize("inputs", [{"x": X}, True])
@needs_onnxruntime
def test_inputs_are_rebound_after_input_is_renamed(inputs):
    trace = trace_models(
        build_model(),
        build_model(input_name="u"),
        build_model(input_name="v"),
        build_model(2, input_name="v"),
        verify=inputs,
    )
    assert get_verdicts(trace) == ["start", "same", "same", "changed"]


def test_passes_that_overwrite_same_file_are_verified(tmp_path):
    trace = irdot.Trace(verify=True)
    for name in ("cnn", "cnn_int8"):
        for suffix in (".xml", ".bin"):
            shutil.copy(SAMPLES / f"{name}{suffix}", tmp_path / f"m{suffix}")
        trace.record(name, tmp_path / "m.xml")
    assert get_verdicts(trace) == ["start", "changed"]


@needs_onnxruntime
def test_step_leaves_no_process_or_temporary_file(recorded_runners, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    trace = irdot.Trace(verify=X)
    trace.step("double")(lambda model: build_model(2))(build_model())
    assert get_verdicts(trace) == ["changed"]
    assert all(runner.process.returncode is not None for runner in recorded_runners)
    assert list(tmp_path.iterdir()) == []


def test_trace_verify_command_uses_inputs_and_tolerance(cli, tmp_path):
    a, b, c, x = (tmp_path / name for name in ("a.onnx", "b.onnx", "c.onnx", "x.npz"))
    for path, model in (
        (a, build_model()),
        (b, build_model(1, "Abs")),
        (c, build_model(1.5, "Abs")),
    ):
        onnx.save(model, path)
    np.savez(x, x=X)
    assert cli("trace", a, b, c, "--verify", "--inputs", x, "--tolerance", "60%").status == 0
    process = cli("trace", a, b, c, "--verify", "--inputs", x, "--json")
    result = json.loads(process.out)
    assert (process.status, result["verified"]) == (1, False)
    assert [step["numbers"]["layer"] for step in result["steps"]] == [None, None, "scale"]
    np.savez(x, other=X)
    process = cli("trace", a, b, "--verify", "--inputs", x)
    assert (process.status, "'x' is not among other" in process.err) == (2, True)
    assert "does nothing without --verify" in cli("trace", a, b, "--inputs", x).err


def test_unreadable_last_file_is_not_verified(cli, tmp_path):
    (tmp_path / "cut.xml").write_text("<net")
    result = cli("trace", SAMPLES / "cnn.xml", tmp_path / "cut.xml", "--verify")
    assert (result.status, "not verified" in result.out) == (1, True)


def test_nonfinite_weights_are_logged_and_listed_in_json(caplog, cli, tmp_path):
    paths = [tmp_path / "a.onnx", tmp_path / "b.onnx"]
    for path, scale in zip(paths, (1, np.nan)):
        onnx.save(build_model(scale), path)
    trace_models(*paths, verify=None)
    assert "NaN" in get_warnings(caplog)[0]
    steps = json.loads(cli("trace", *paths, "--json").out)["steps"]
    assert [alarm["layers"] for alarm in steps[1]["alarms"]] == [["scale"]]


def test_verification_modules_are_imported_only_on_request(tmp_path):
    script = f"""
import sys, irdot, irdot.testing
str(irdot.trace_files([{str(SAMPLES / "cnn.xml")!r}] * 2))
irdot.extract({str(SAMPLES / "cnn.xml")!r}, "stem", 0, {str(tmp_path)!r})
records = ["dump_directory", "compilation_result"]  # traces use these, and they run nothing
allowed = ["runtimes", "openvino_dumps", *records]
names = [name for name in sys.modules if name.rpartition(".")[2] not in allowed]
print([name for name in names if "verif" in name or "runtimes" in name or "child_process" in name])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
