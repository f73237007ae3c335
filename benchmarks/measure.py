"""Time and memory measurement of processes. Every benchmark reports ratios within one run."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

os.environ["CI"] = "true"  # disables OpenVINO's telemetry

MAX_REPEAT_SECONDS = 12  # a run this long has little variance and is not repeated
# A child inherits its parent's peak RSS, so a small intermediate process launches the command.
_MONITOR_SCRIPT = """
import os, subprocess, sys, time
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - started, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""
# For a command with subprocesses: polls the total RSS of the process tree.
_TREE_MONITOR_SCRIPT = """
import psutil, subprocess, sys, time
started, peak = time.perf_counter(), 0
child = psutil.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
while child.poll() is None:
    try:
        peak = max(peak, sum(p.memory_info().rss for p in (child, *child.children(recursive=True))))
    except psutil.NoSuchProcess:
        pass
    time.sleep(0.02)
unit = 1 if sys.platform == "darwin" else 1000
print(time.perf_counter() - started, peak // unit, child.poll())
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def get_corpus_directory():
    """Return the directory of the corpus models, from IRDOT_CORPUS."""
    if not os.environ.get("IRDOT_CORPUS"):
        sys.exit("set IRDOT_CORPUS to the corpus directory")
    return Path(os.environ["IRDOT_CORPUS"]).resolve() / "models"


def build_irdot_command(*arguments):
    return [sys.executable, "-m", "irdot", *arguments]


def build_python_command(code, *arguments):
    return [sys.executable, "-c", code, *arguments]


def measure_command(command, runs=5, include_children=False):
    """Return the best time and peak memory of `command`. An exit status above 1 is an error."""
    costs = []
    for _ in range(runs):
        process = subprocess.run(
            build_python_command(
                _TREE_MONITOR_SCRIPT if include_children else _MONITOR_SCRIPT, *map(str, command)
            ),
            capture_output=True,
            text=True,
        )
        seconds, peak, status = process.stdout.split()
        if status not in ("0", "1") or "Traceback" in process.stderr:
            raise RuntimeError(f"{command} ended with status {status}:\n{process.stderr}")
        costs.append(Cost(float(seconds), int(peak) / (1e6 if sys.platform == "darwin" else 1e3)))
        if costs[-1].seconds > MAX_REPEAT_SECONDS:
            break
    return min(costs)


def measure_call(call, runs=5):
    """Return the minimum seconds of `call` in this process."""
    times = []
    while len(times) < runs and sum(times) < MAX_REPEAT_SECONDS:
        start_time = time.perf_counter()
        call()
        times.append(time.perf_counter() - start_time)
    return min(times)


def print_row(*cells):
    """Print one line of a Markdown table."""
    print(
        "|",
        " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
