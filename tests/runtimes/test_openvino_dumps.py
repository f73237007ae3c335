"""`trace --compile` reads dumps incrementally, and leaks no file or process."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import openvino as ov
import openvino.opset13 as ops
import psutil
import pytest

import irdot
from irdot.runtimes.openvino_dumps.dump_directory import Dump, DumpWatcher
from irdot.trace.dump_graph_names import DumpLabeler
from irdot.trace.timeline import Timeline
from tests.builders import SAMPLES, build_decoder, get_corpus_path

needs_posix = pytest.mark.skipif(os.name != "posix", reason="sends signals to a process group")


@pytest.fixture
def temp_directory(tmp_path, monkeypatch):
    directory = tmp_path / "temporary"
    directory.mkdir()
    monkeypatch.setenv("TMPDIR", str(directory))
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    return directory


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    """Return the path of an auto-named IR with 4 MB of weights, which a pass multiplies by 2."""
    x = ops.parameter([1, 1024], np.float32)
    weights = np.random.default_rng(0).normal(size=(1024, 1024)).astype("f4")
    y = ops.multiply(ops.matmul(x, weights, False, True), np.float32(2))
    path = tmp_path_factory.mktemp("heavy") / "heavy.xml"
    ov.save_model(ov.Model([ops.multiply(y, ops.sigmoid(y))], [x]), path, compress_to_fp16=False)
    return path


def count_weight_bytes(directory):
    return sum(path.stat().st_size for path in directory.rglob("*.bin"))


def wait_until(condition):
    for _ in range(6000):
        if result := condition():
            return result
        time.sleep(0.01)
    pytest.fail("condition was still false after the 60 s timeout")


def is_suspended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_STOPPED


def has_exited(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def wait_for_suspended_compiler():
    """Return the compiler process once the throttle has suspended it because of unread dumps."""
    (compiler,) = wait_until(
        lambda: [*filter(is_suspended, psutil.Process().children(recursive=True))]
    )
    return compiler


def summarize_changed_steps(trace):
    return [(s.name, [(r.count, r.summary) for r in s.rewrites]) for s in trace.steps if s.changed]


def test_compiler_is_throttled_for_slow_reader_and_no_dump_is_lost(model_path, temp_directory):
    sizes = []

    def on_progress(done, total):
        assert done < total
        if done % 50 == 10 and done < 250:
            wait_for_suspended_compiler()
            sizes.append(count_weight_bytes(temp_directory))

    trace = irdot.trace_compilation(model_path, progress=on_progress)
    assert max(sizes) < 20 * model_path.with_suffix(".bin").stat().st_size
    assert list(temp_directory.iterdir()) == []
    code = "import sys, openvino; openvino.Core().compile_model(sys.argv[1], 'CPU')"
    environment = os.environ | {"OV_ENABLE_SERIALIZE_TRACING": "1"}
    subprocess.run(
        [sys.executable, "-c", code, model_path], cwd=temp_directory, env=environment, check=True
    )
    expected_trace = irdot.trace_files(temp_directory)
    shutil.rmtree(temp_directory)
    assert summarize_changed_steps(trace) == summarize_changed_steps(expected_trace)
    assert sorted(step.name for step in trace.steps) == sorted(
        step.name for step in expected_trace.steps
    )
    assert trace.title == "trace of heavy"
    assert not any(timeline.caveats for timeline in trace.timelines.values())
    fusion = [step for step in trace.steps if step.ops.get("Swish") == 1]
    assert "Swish" in irdot.render(trace.select_steps(fusion)).svg


def test_verify_reads_weights_of_earlier_dumps(model_path, temp_directory):
    trace = irdot.trace_compilation(model_path, verify=True)
    checks = [step.numbers for step in trace.steps if step.numbers and step.graph == "heavy"]
    assert [check.verdict for check in checks[:2]] == ["same", "same"]
    assert not any("changed since" in check.reason for check in checks)
    assert not any(step.changes_numbers for step in trace.steps)
    assert list(temp_directory.iterdir()) == []


def test_config_is_passed_to_openvino_and_precision_is_reported(cli):
    model, config = SAMPLES / "cnn.xml", {"INFERENCE_PRECISION_HINT": "bf16"}
    compiled = ov.Core().compile_model(model, "CPU", config)
    precision = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
    arguments = "trace", "--compile", model, "--config", "INFERENCE_PRECISION_HINT=bf16"
    assert f"for CPU in {precision}, with INFERENCE_PRECISION_HINT=bf16" in cli(*arguments).out
    compilation = json.loads(cli(*arguments, "--json").out)["compilation"]
    assert (compilation["precision"], compilation["config"], compilation["failure"]) == (
        precision,
        config,
        None,
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [(["--config", "NO_SUCH_KEY=1"], "NO_SUCH_KEY"), (["--device", "ABACUS"], "ABACUS")],
)
def test_config_or_device_rejected_by_openvino_is_an_error(cli, temp_directory, options, expected):
    result = cli("trace", "--compile", SAMPLES / "cnn.xml", *options)
    assert (result.status, result.out) == (2, "")
    assert expected in result.err
    assert list(temp_directory.iterdir()) == []


def test_config_option_requires_compile(cli):
    assert "without --compile" in cli("trace", SAMPLES / "cnn.xml", "--config", "A=1").err


def test_trace_is_named_after_onnx_file():
    assert irdot.trace_compilation(get_corpus_path("models/bert12.onnx")).graphs[0] == "bert12"


@pytest.mark.parametrize("dump_capacity", [0, 20])
def test_insufficient_disk_space_is_an_error(
    model_path, temp_directory, monkeypatch, dump_capacity
):
    usage, done = shutil.disk_usage(temp_directory), []

    def get_disk_usage(path):
        return usage if len(done) < dump_capacity else usage._replace(free=1_000_000)

    monkeypatch.setattr(shutil, "disk_usage", get_disk_usage)
    with pytest.raises(irdot.UsageError, match=r"has 1\.0 MB free; set TMPDIR"):
        irdot.trace_compilation(model_path, progress=lambda *_: done.append(True))
    assert len(done) == dump_capacity
    assert list(temp_directory.iterdir()) == []


def test_killed_compiler_yields_partial_trace(model_path, temp_directory):
    def on_progress(done, total):
        if done == 20:
            wait_for_suspended_compiler().kill()

    with pytest.warns(irdot.IrdotWarning, match="compilation failed, so the trace is incomplete"):
        trace = irdot.trace_compilation(model_path, progress=on_progress)
    assert 20 < len(trace.steps) < 100
    assert trace.compilation.failure.startswith("OpenVINO ")
    assert "! compilation failed after the last pass: OpenVINO " in str(trace)
    assert list(temp_directory.iterdir()) == []
    assert not irdot.diff(irdot.trace_compilation(model_path), trace).same


def test_keyboard_interrupt_terminates_suspended_compiler(model_path, temp_directory):
    processes = []

    def on_progress(done, total):
        if done == 20:
            compiler = wait_for_suspended_compiler()
            processes.extend([compiler, compiler.parent()])
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        irdot.trace_compilation(model_path, progress=on_progress)
    assert all(map(has_exited, processes))
    assert list(temp_directory.iterdir()) == []


@needs_posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_signal_leaks_no_file_or_process(model_path, temp_directory, name):
    command = [sys.executable, "-m", "irdot", "trace", "--compile", model_path]
    with psutil.Popen(
        command,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: list(temp_directory.glob("*/dumps/*_0[2-9]?_*.xml")))
        children = process.children(recursive=True)
        if name == "SIGKILL":
            process.kill()
        else:  # signal the process group, as a terminal does
            os.killpg(process.pid, signal.Signals[name])
        assert process.stderr.read() == b""
    assert len(children) == 2
    if name == "SIGKILL":  # the parent could not wait for its children
        wait_until(lambda: all(map(has_exited, children)))
    assert all(map(has_exited, children))
    assert list(temp_directory.iterdir()) == []


def test_dump_directory_yields_only_complete_dumps(tmp_path):
    directory = DumpWatcher(tmp_path)

    def write_dump_and_poll(stem, text, weights):
        (tmp_path / f"{stem}.xml").write_text(text)
        (tmp_path / f"{stem}.bin").write_bytes(weights)
        return [dump.name for dump in directory.poll_finished(has_exited=False)]

    complete_xml = '<net><data offset="4" size="4"/></net>\n'
    assert write_dump_and_poll("Model0_000_A", complete_xml, bytes(8)) == []
    assert write_dump_and_poll("Model0_001_B", "<net>", b"") == ["A"]
    assert write_dump_and_poll("Model1_002_C", "", b"") == []
    assert write_dump_and_poll("Model0_001_B", complete_xml, bytes(4)) == []
    assert write_dump_and_poll("Model0_001_B", complete_xml, bytes(8)) == ["B"]
    assert [dump.name for dump in directory.poll_finished(has_exited=True)] == ["C"]


def test_dump_order_is_stable_when_listdir_skips_new_file(tmp_path, monkeypatch):
    a, b, c, d = (f"Model0_00{number}_{name}.xml" for number, name in enumerate("ABCD"))
    listings = iter([[a], [a, c, d], [a, b, c, d], [a, b, c, d]])
    monkeypatch.setattr(os, "listdir", lambda path: next(listings))
    directory = DumpWatcher(tmp_path)
    finished = [dump for _ in range(2) for dump in directory.poll_finished(has_exited=False)]
    assert [dump.name for dump in finished] == ["A", "B", "C"]


def test_graph_copy_keeps_its_label_and_same_name_graph_gets_new_label():
    model = irdot.load(SAMPLES / "cnn.xml").replace(name="Model6")
    other = build_decoder(2).replace(name="Model6")
    labels, timelines, assigned_labels = DumpLabeler(model=model), {}, []
    for stem, graph in [
        ("Model0_000_Read", model),
        ("Model2_001_Init", model),
        ("Model3_002_Fold", other),
        ("Model4_003_Init", model),
        ("Model2_004_Fuse", model),
    ]:
        assigned_labels.append(
            labels.assign_label(Dump.from_path(Path(f"{stem}.xml")), graph, timelines)
        )
        timelines[assigned_labels[-1]] = Timeline(graph)
    assert assigned_labels == ["cnn", "cnn", "cnn (Model3)", "cnn (Model4)", "cnn"]


def test_compressed_embeddings_and_relaxed_types_cause_no_false_positives():
    trace = irdot.trace_compilation(get_corpus_path("models/llama32_int8.xml"))
    summaries = [rewrite.summary for step in trace.steps for rewrite in step.rewrites]
    assert any("Gather => GatherCompressed" in summary for summary in summaries)
    assert not any(step.alarms for step in trace.steps)
    assert "version opset1 -> type_relaxed" not in str(trace)
    assert "intel_cpu_hints_config" not in str(trace)
