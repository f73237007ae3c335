"""Signals leak no file or process. test_openvino_dumps.py covers `--compile`."""

import os
import signal
import subprocess
import sys
import time
from importlib.util import find_spec

import onnx.parser
import psutil
import pytest

from tests.builders import SAMPLES
from tests.formats.pytorch.archives import write_archive
from tests.missing_onnxruntime import needs_onnxruntime

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends signals")
each_signal = pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM"])
CNN = str(SAMPLES / "cnn.xml")
ENDLESS_LOOP = """<ir_version: 8, opset_import: ["" : 17]>
g (float[2] x) => (float[2] y) <int64 trips = {1000000000000}, bool yes = {1}> {
    y = Loop(trips, yes, x) <body = b (int64 i, bool c, float[2] v) => (bool d, float[2] w) {
        d = Identity(c)
        w = Neg(v)
    }>
}"""
# Replaces `method` with a function that signals the whole process group, as a terminal does.
SCRIPT = """
import os, pathlib, signal, subprocess, sys, time, irdot
from irdot.cli.main import main
from irdot.runtimes.process_runner import ProcessRunner
signal.signal(signal.SIGINT, signal.default_int_handler)
{method} = lambda *_, **__: os.killpg(0, signal.{signal_name}) or time.sleep(1)
{statement}
"""


@pytest.fixture
def work_directory(tmp_path):
    """Return the directory that the child process uses as its cwd and TMPDIR."""
    (tmp_path / "work_directory").mkdir()
    return tmp_path / "work_directory"


def start_script(script, work_directory):
    return subprocess.Popen(
        [sys.executable, "-c", script],
        cwd=work_directory,
        env=os.environ | {"TMPDIR": str(work_directory)},
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def find_leaked_resources(work_directory):
    processes = psutil.process_iter(["cwd"])
    running = [
        process
        for process in processes
        if (process.info["cwd"] or "").startswith(str(work_directory))
    ]
    # PyTorch creates its own cache directory in TMPDIR.
    return [
        *running,
        *[path for path in work_directory.iterdir() if "torchinductor" not in path.name],
    ]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def assert_interrupted_cleanly(script, signal_name, work_directory):
    status = start_script(script, work_directory).wait()
    assert status in (-signal.Signals[signal_name], 128 + signal.Signals[signal_name])
    assert wait_until(lambda: not find_leaked_resources(work_directory)), find_leaked_resources(
        work_directory
    )


@each_signal
@pytest.mark.parametrize(
    "statement",
    [
        f"irdot.save({CNN!r}, 'm.xml')",
        f"irdot.extract({CNN!r}, 'stem', output='m.xml', inputs=True)",
    ],
    ids=["save", "extract"],
)
def test_signal_during_save_or_extract_leaks_nothing(statement, signal_name, work_directory):
    script = SCRIPT.format(
        method="pathlib.Path.replace", signal_name=signal_name, statement=statement
    )
    assert_interrupted_cleanly(script, signal_name, work_directory)


@each_signal
@pytest.mark.parametrize(
    "runtime", ["openvino", pytest.param("onnxruntime", marks=needs_onnxruntime), "torch"]
)
def test_signal_during_verify_leaks_nothing(runtime, signal_name, work_directory, tmp_path):
    if runtime == "torch" and not find_spec(runtime):
        pytest.skip("needs torch")
    onnx.save(onnx.parser.parse_model(ENDLESS_LOOP), tmp_path / "m.onnx")
    models = {"onnxruntime": tmp_path / "m.onnx", "torch": write_archive(tmp_path / "m.pt2")}
    statement = f"sys.exit(main(['verify', {str(models.get(runtime, CNN))!r}]))"
    script = SCRIPT.format(method="ProcessRunner.run", signal_name=signal_name, statement=statement)
    assert_interrupted_cleanly(script, signal_name, work_directory)


@each_signal
@pytest.mark.parametrize("function", ["verify", "trace_compilation"])
def test_signal_during_process_start_leaks_nothing(function, signal_name, work_directory):
    statement = f"irdot.{function}({CNN!r})"
    script = SCRIPT.format(
        method="subprocess.Popen.__init__", signal_name=signal_name, statement=statement
    )
    assert_interrupted_cleanly(script, signal_name, work_directory)


@each_signal
def test_signal_during_verified_trace_leaks_nothing(signal_name, work_directory):
    statement = f"irdot.trace_files({[CNN, str(SAMPLES / 'cnn_int8.xml')]!r}, verify=True)"
    script = SCRIPT.format(method="ProcessRunner.run", signal_name=signal_name, statement=statement)
    assert_interrupted_cleanly(script, signal_name, work_directory)


@needs_onnxruntime
def test_worker_in_endless_loop_exits_when_parent_is_killed(work_directory, tmp_path):
    onnx.save(onnx.parser.parse_model(ENDLESS_LOOP), tmp_path / "m.onnx")
    script = f"""
import irdot, os, signal, threading
from irdot.runtimes.process_runner import ProcessRunner
run = ProcessRunner.run
def run_and_die(*arguments):
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGKILL)).start()
    return run(*arguments)
ProcessRunner.run = run_and_die
irdot.verify({str(tmp_path / "m.onnx")!r})
"""
    assert_interrupted_cleanly(script, "SIGKILL", work_directory)
