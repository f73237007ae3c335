"""A format is supported through its `FormatSpec` alone."""

import subprocess
import sys

import pytest

import irdot
from irdot.formats.load import list_model_files
from irdot.formats.overwrite_guard import check_not_model
from irdot.formats.registry import FORMATS, FormatSpec
from irdot.graph.model import Graph
from tests.builders import SAMPLES


class CustomModel:
    pass


@pytest.fixture
def custom_format(monkeypatch):
    spec = FormatSpec(
        is_model=True,
        suffixes=(".custom",),
        signature=rb"CUSTOM",
        read=lambda file, path: Graph(name=file.read().decode()),
        converters={
            (__name__, "CustomModel"): lambda source, copy_weights: Graph(name="converted")
        },
    )
    monkeypatch.setitem(FORMATS, "custom", spec)


def test_load_uses_a_registered_format(custom_format, tmp_path):
    path = tmp_path / "model.custom"
    path.write_text("by suffix")
    assert list_model_files(tmp_path) == [path]
    assert irdot.load(tmp_path).name == "by suffix"
    assert irdot.load(b"CUSTOM1").name == "CUSTOM1"
    assert irdot.load(CustomModel()).name == "converted"


@pytest.mark.parametrize("suffix", [".xml", ".bin", ".onnx", ".onnxtxt", ".pt2", ".PT2", ".custom"])
def test_overwrite_guard_rejects_model_suffixes(custom_format, suffix, tmp_path):
    with pytest.raises(irdot.OutputError, match="names a model"):
        check_not_model(tmp_path / f"report{suffix}", [])


@pytest.mark.parametrize("suffix", [".json", ".dot", ".irdot", ".txt"])
def test_overwrite_guard_accepts_report_suffixes(suffix, tmp_path):
    check_not_model(tmp_path / f"report{suffix}", [])


def test_load_imports_only_the_reader_that_it_uses():
    program = "import irdot, sys; irdot.load(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", program, SAMPLES / "cnn.xml"]
    modules = subprocess.check_output(command, text=True).split()
    unused = ("onnx", "pytorch", "dot", "networkx", "snapshot", "openvino.writer")
    assert {f"irdot.formats.{name}" for name in unused}.isdisjoint(modules)
