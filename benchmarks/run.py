"""Print the tables of docs/performance.md: ``python benchmarks/run.py [SECTION...]``."""

import sys
import tempfile
from pathlib import Path

import measure  # noqa: F401  first, since it disables OpenVINO's telemetry

# isort: split
import breadth
import compiling
import growth
import large_onnx
import peers
import programs
import targets
import verifying
import weight_errors

SECTIONS = [
    peers.measure_peers,
    targets.measure_drawing,
    targets.measure_commands,
    targets.measure_weights,
    weight_errors.measure_weight_errors,
    verifying.measure_verifying,
    large_onnx.measure_large_onnx,
    targets.measure_tracing,
    programs.measure_programs,
    compiling.measure_compiling,
    breadth.measure_kinds,
    breadth.measure_shapes,
    growth.measure_growth,
]

if __name__ == "__main__":
    by_name = {section.__name__.removeprefix("measure_"): section for section in SECTIONS}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"no section {unknown.pop()}; there are {', '.join(by_name)}")
    for name in sys.argv[1:] or by_name:
        with tempfile.TemporaryDirectory() as directory:
            by_name[name](Path(directory))
