"""The Git configuration in docs/compare.md, tested in real repositories."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

from tests.builders import ROOT, SAMPLES

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

MANUAL = (ROOT / "docs/compare.md").read_text("utf-8")
CNN = (SAMPLES / "cnn.xml").read_bytes()
LFS_POINTER = (
    f"version https://git-lfs.github.com/spec/v1\noid sha256:{7:064}\nsize 2048\n".encode()
)


def run_git(*arguments):
    isolated_environment = os.environ | {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    result = subprocess.run(
        ["git", *arguments], env=isolated_environment, capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_git("init")
    run_git("config", "user.name", "Test")
    run_git("config", "user.email", "test@example.com")
    for key, command in re.findall(r"^git config (\S+) 'irdot (.*)'$", MANUAL, re.MULTILINE):
        run_git("config", key, f"{shlex.quote(sys.executable)} -m irdot {command}")
    Path(".gitattributes").write_text("\n".join(re.findall(r"models/\S+ +diff=irdot", MANUAL)))
    Path("models").mkdir()


def commit_file(name, content):
    Path("models", name).write_bytes(content)
    run_git("add", ".")
    run_git("commit", "-m", "Change")


def find_changed_lines(name, content):
    """Write `content` to `name`, and return its changed lines except the file digest."""
    Path("models", name).write_bytes(content)
    *lines, old, new = re.findall(
        r"^[-+](?![-+]).*", run_git("diff", f"models/{name}"), re.MULTILINE
    )
    assert (old[:13], new[:13]) == ("-file sha256:", "+file sha256:")
    return lines


def build_reduce_model(axis=0, last_weight=1.0, reordered=False):
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 18]>
        g (float[64, 64] x) => (float[64] y) <int64[1] axes = {{{axis}}}>
        {{ t = MatMul(x, w)  y = ReduceSum<keepdims = 0>(t, axes) }}""")
    weights = np.ones((64, 64), "f4")
    weights[-1, -1] = last_weight
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    if reordered:
        model.graph.initializer.reverse()
    return model.SerializeToString()


def test_git_diff_shows_every_onnx_change():
    commit_file("m.onnx", build_reduce_model())
    old, new = find_changed_lines("m.onnx", build_reduce_model(axis=1))
    assert new == "+" + old[1:].replace("@value=[0]", "@value=[1]")
    assert [
        line[:4] for line in find_changed_lines("m.onnx", build_reduce_model(last_weight=2))
    ] == [
        "-w =",
        "+w =",
    ]
    assert find_changed_lines("m.onnx", build_reduce_model(reordered=True)) == []


def test_git_diff_ignores_weights_file_in_working_tree():
    shutil.copy(SAMPLES / "cnn.bin", "models")
    commit_file("cnn.xml", CNN)
    (_, new) = find_changed_lines("cnn.xml", CNN.replace(b'type="ReLU"', b'type="Tanh"', 1))
    assert "= Tanh(" in new


def test_git_diff_shows_rt_info():
    commit_file("cnn.xml", CNN)
    rt_info = b'<rt_info><attribute name="precise" version="0" /></rt_info></layer>'
    (_, new) = find_changed_lines("cnn.xml", CNN.replace(b"</layer>", rt_info, 1))
    assert "rt_info.precise" in new


def test_git_log_handles_added_corrupt_deleted_and_lfs_revisions():
    for content in (
        CNN,
        CNN[:3000],
        b"",
        b"\0\xff",
        LFS_POINTER,
        LFS_POINTER.replace(b"2048", b"99"),
    ):
        commit_file("m.xml", content)
    run_git("rm", "models/m.xml")
    run_git("commit", "-m", "Remove")
    log = run_git("log", "-p")
    assert log.count("diff --git a/models/m.xml") == 7
    for expected in (
        "+stem.relu = ReLU",
        "middle of the XML",
        "is empty",
        "LFS pointer",
        "+size 99",
    ):
        assert expected in log


def test_git_difftool_prints_grouped_report():
    commit_file("m.onnx", build_reduce_model())
    commit_file("deleted.xml", CNN)
    Path("models/deleted.xml").unlink()
    Path("models/m.onnx").write_bytes(build_reduce_model(axis=1))
    report = run_git(*shlex.split(re.search(r"`git (difftool .*?)`", MANUAL)[1]))
    assert "different: 1 changed" in report
