"""`trace --compile` compared with writing all dumps and then tracing their directory."""

import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from measure import (
    build_irdot_command,
    build_python_command,
    get_corpus_directory,
    measure_command,
    print_header,
    print_row,
)

COMPILE = "import sys, openvino; openvino.Core().compile_model(sys.argv[1], 'CPU')"
POLL_SECONDS = 0.01  # between measurements of the temporary directory's size
MIN_FREE_SPACE_RATIO = 1600  # in model sizes; all dumps must fit in a quarter of the free space


def measure_compiling(directory):
    model_paths = [get_corpus_directory() / "llama4.xml", get_corpus_directory() / "llama32.xml"]
    if pretrained_directory := os.environ.get("IRDOT_PRETRAINED"):
        model_paths += [
            Path(pretrained_directory, name).resolve()
            for name in ("resnet_int8.xml", "smollm_int4_r80.xml")
        ]
    print_header(
        "`trace --compile`",
        "model MB",
        "peak disk, in models",
        "s",
        "all dumps, in models",
        "dumping and tracing them, s",
        "ratio",
    )
    for model in model_paths:
        size = model.stat().st_size + model.with_suffix(".bin").stat().st_size
        seconds, peak = _measure_streaming(model, directory)
        cells = ["no room", "", ""]
        if shutil.disk_usage(directory).free > MIN_FREE_SPACE_RATIO * size:
            other_seconds, total = _measure_dump_directory(model, directory / "dumps")
            cells = [round(total / size), other_seconds, seconds / other_seconds]
        print_row(model.stem, size / 1e6, peak / size, seconds, *cells)


def _measure_streaming(model, directory):
    """Return the seconds and the peak disk usage in bytes of `trace --compile`."""
    start_time, peak = time.perf_counter(), 0
    environment = os.environ | {"TMPDIR": str(directory)}
    command = build_irdot_command("trace", "--compile", model)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        while process.poll() is None:
            peak = max(peak, _count_bytes(directory))
            time.sleep(POLL_SECONDS)
    if process.returncode:
        raise RuntimeError(f"{command} ended with status {process.returncode}")
    return time.perf_counter() - start_time, peak


def _measure_dump_directory(model, dumps):
    dumps.mkdir()
    start_time = time.perf_counter()
    environment = os.environ | {"OV_ENABLE_SERIALIZE_TRACING": "1"}
    subprocess.run(build_python_command(COMPILE, model), cwd=dumps, env=environment, check=True)
    seconds = (
        time.perf_counter()
        - start_time
        + measure_command(build_irdot_command("trace", dumps), runs=1).seconds
    )
    total = _count_bytes(dumps)
    shutil.rmtree(dumps)
    return seconds, total


def _count_bytes(directory):
    total = 0
    for parent, _, names in directory.walk():
        for name in names:
            with suppress(FileNotFoundError):
                total += (parent / name).stat().st_size
    return total
