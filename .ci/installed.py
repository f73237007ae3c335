"""Smoke-tests the irdot installed for this interpreter, in an empty directory with an empty PATH.

The arguments are the expected optional packages: pygraphviz, onnx, onnxruntime, openvino.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path

import irdot

ROOT = Path(__file__).resolve().parents[1]
COMMAND = Path(sysconfig.get_path("scripts"), "irdot")
FILE_SIGNATURES = {"svg": b"<svg", "html": b"<!doctype html>", "dot": b"digraph"}
GRAPHVIZ_FILE_SIGNATURES = {"png": b"\x89PNG", "pdf": b"%PDF"}
ONNX = '<ir_version: 8, opset_import: ["" : 17]> g (float[64] x) => (float[64] y) { y = %s(x) }'


def run_irdot(command_line: str, status: int = 0) -> str:
    process = subprocess.run(
        [COMMAND, *command_line.split()], env=os.environ | {"PATH": ""}, capture_output=True
    )
    output = (process.stdout + process.stderr).decode(errors="replace")
    assert process.returncode == status, (
        f"irdot {command_line}: status {process.returncode}\n{output}"
    )
    return output


def check_rendering(signatures: dict[str, bytes]) -> None:
    for suffix, signature in signatures.items():
        run_irdot(f"render cnn_int8.xml -o g.{suffix}")
        assert Path(f"g.{suffix}").read_bytes().startswith(signature), suffix


def check_installation(packages: list[str]) -> None:
    assert not Path(irdot.__file__).is_relative_to(ROOT / "src"), "irdot is imported from src"
    check_rendering(FILE_SIGNATURES)
    assert "inserted FakeQuantize" in run_irdot("diff cnn.xml cnn_int8.xml -o diff.html", status=1)
    assert "--node-attrs" in run_irdot("completion bash")
    assert irdot.to_graphviz("cnn.xml").source
    assert irdot.diff(irdot.to_networkx("cnn.xml"), irdot.to_networkx("cnn.xml")).same
    if "pygraphviz" in packages:
        check_rendering(GRAPHVIZ_FILE_SIGNATURES)
        assert irdot.diff("g.dot", irdot.to_networkx("cnn_int8.xml")).same
    else:
        assert find_spec("pygraphviz") is None, "pygraphviz is unexpectedly installed"
        for line in ("render cnn.xml -o g.png", "render cnn.xml -o g.pdf", "stats g.dot"):
            assert "pip install pygraphviz" in run_irdot(line, status=2)
    if "onnx" in packages:
        for op in ("Relu", "Abs"):
            Path(f"{op}.onnxtxt").write_text(ONNX % op, encoding="utf-8")
        run_irdot("extract Relu.onnxtxt y -o cut.onnx")
        run_irdot("check cut.onnx")
    if "onnxruntime" in packages:
        run_irdot("verify Relu.onnxtxt cut.onnx")
        run_irdot("verify Relu.onnxtxt Abs.onnxtxt", status=1)
    if "openvino" in packages:
        run_irdot("verify cnn.xml cnn.xml")
        run_irdot("verify cnn.xml cnn_int8.xml --tolerance 1e-7", status=1)


if __name__ == "__main__":
    import rich.progress  # noqa: F401  irdot imports it only on a terminal

    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        for sample in ROOT.glob("samples/cnn*"):
            shutil.copy(sample, directory)
        check_installation(sys.argv[1:])
    print(run_irdot("--version").strip(), "works on Python", sys.version.split()[0], *sys.argv[1:])
