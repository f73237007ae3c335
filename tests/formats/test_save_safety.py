"""`save` and `extract` never lose weights, and never mix the files of two models."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import openvino
import pytest

import irdot
from irdot.support import atomic_write
from tests.builders import SAMPLES, parse_onnx_model

SOURCES = [SAMPLES / "cnn.xml", SAMPLES / "cnn_int8.xml"]


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def build_onnx_model():
    text = "(float[512] x) => (float[512] y) { a = Add(x, v) y = Add(a, w) }"
    return parse_onnx_model(text, v=np.ones(512, "f4"), w=np.full(512, 2, "f4"))


def save_external(path, location):
    onnx.save(build_onnx_model(), path, save_as_external_data=True, location=location)


@pytest.fixture
def model_path(tmp_path):
    return irdot.save(SOURCES[0], tmp_path / "model.xml").path


@pytest.mark.parametrize(
    "write",
    [
        irdot.save,
        lambda graph, path: irdot.extract(graph, "stem", output=path, force=True),
    ],
    ids=["save", "extract"],
)
def test_graph_with_missing_weights_does_not_replace_complete_ir(write, model_path):
    expected = read_directory(model_path.parent)
    with pytest.raises(irdot.OutputError, match="those of the graph are missing"):
        write(irdot.load(model_path.read_bytes()), model_path)
    assert read_directory(model_path.parent) == expected


@pytest.mark.parametrize("is_external", [False, True])
def test_graph_with_missing_weights_does_not_replace_complete_onnx(is_external, tmp_path):
    save_external(tmp_path / "source.onnx", "source.data")
    onnx.save(build_onnx_model(), tmp_path / "model.onnx", save_as_external_data=is_external)
    expected = read_directory(tmp_path)
    with pytest.raises(irdot.OutputError, match="those of the graph are missing"):
        irdot.save((tmp_path / "source.onnx").read_bytes(), tmp_path / "model.onnx")
    assert read_directory(tmp_path) == expected


def test_graph_with_missing_weights_replaces_ir_without_weights(tmp_path):
    for source in SOURCES:
        with pytest.warns(irdot.IrdotWarning, match="only the XML"):
            irdot.save(source.read_bytes(), tmp_path / "model.xml")
    assert irdot.diff(SOURCES[1], tmp_path / "model.xml").same


def test_graph_without_constants_keeps_existing_weight_file(model_path):
    expected = model_path.with_suffix(".bin").read_bytes()
    relu_path = irdot.extract(SOURCES[0], "stem.relu", 0, model_path.with_stem("relu")).path
    assert irdot.save(relu_path, model_path).weights is None
    assert model_path.with_suffix(".bin").read_bytes() == expected


def test_save_does_not_replace_weight_file_of_another_model(tmp_path):
    save_external(tmp_path / "model.onnx", "model.bin")
    expected = read_directory(tmp_path)
    with pytest.raises(irdot.OutputError, match="another model"):
        irdot.save(SOURCES[0], tmp_path / "model.xml")
    assert read_directory(tmp_path) == expected


def test_missing_external_data_is_not_redirected_into_new_data_file(tmp_path):
    save_external(tmp_path / "source.onnx", "source.data")
    model = onnx.load(tmp_path / "source.onnx", load_external_data=False)
    model.graph.initializer[1].external_data[0].value = "model.onnx.data"
    (tmp_path / "source.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(irdot.OutputError, match="missing external data has this name"):
        irdot.save(tmp_path / "source.onnx", tmp_path / "out/model.onnx")


def test_concurrent_saves_in_threads_leave_one_model(tmp_path):
    graphs, path = list(map(irdot.load, SOURCES)), tmp_path / "model.xml"
    with ThreadPoolExecutor(2) as pool:
        for _ in range(40):
            list(pool.map(irdot.save, graphs, [path, path]))
            assert any(irdot.diff(graph, path).same for graph in graphs)
    assert sorted(read_directory(tmp_path)) == ["model.bin", "model.xml"]


def test_load_never_pairs_files_of_models_that_other_processes_save(model_path):
    code = "import sys, irdot; g = irdot.load(sys.argv[1])\n"
    code += "for _ in range(100): irdot.save(g, sys.argv[2])"
    expected = {irdot.load(path).node_count: irdot.to_text(path) for path in SOURCES}
    writers = [subprocess.Popen([sys.executable, "-c", code, path, model_path]) for path in SOURCES]
    while any(writer.poll() is None for writer in writers):
        try:
            graph = irdot.load(model_path)
            text = irdot.to_text(graph)
        except irdot.LoadError:
            continue
        assert text == expected[graph.node_count]
    assert [writer.returncode for writer in writers] == [0, 0]
    assert irdot.to_text(model_path) in expected.values()


@pytest.mark.parametrize("error", [PermissionError(13, "Permission denied"), KeyboardInterrupt()])
@pytest.mark.parametrize("failing_call", range(4))
def test_failed_rename_restores_previous_model(failing_call, error, model_path, monkeypatch):
    expected, calls, rename = read_directory(model_path.parent), [], Path.replace

    def rename_or_raise(source, target):
        calls.append(source)
        if len(calls) == failing_call + 1:
            raise error
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", rename_or_raise)
    with pytest.raises((irdot.OutputError, KeyboardInterrupt)):
        irdot.save(SOURCES[1], model_path)
    assert read_directory(model_path.parent) == expected


def test_stale_lock_is_named_after_timeout(model_path, monkeypatch):
    lock_directory = atomic_write._acquire_lock(model_path)
    monkeypatch.setattr(atomic_write, "_LOCK_TIMEOUT_SECONDS", 0.05)
    with pytest.raises(irdot.OutputError, match=lock_directory.name):
        irdot.save(SOURCES[1], model_path)
    assert irdot.diff(SOURCES[0], model_path).same


@pytest.mark.parametrize("names", [("MODEL.XML", "MODEL.BIN"), ("model.txt", "model.bin")])
def test_model_with_unusual_file_names_runs(names, tmp_path):
    for suffix, name in zip((".xml", ".bin"), names):
        shutil.copy(SOURCES[0].with_suffix(suffix), tmp_path / name)
    assert irdot.verify(SOURCES[0], tmp_path / names[0]).agree
    assert irdot.trace_files([SOURCES[0], tmp_path / names[0]], verify=True).verified
    assert irdot.trace_compilation(tmp_path / names[0]).compilation.failure is None


def test_extract_does_not_replace_file_of_in_memory_model(model_path):
    onnx_path = model_path.with_name("add.onnx")
    onnx.save(build_onnx_model(), onnx_path)
    expected = read_directory(model_path.parent)
    for source, node, path in [
        (openvino.Core().read_model(model_path), "stem", model_path),
        (onnx_path.read_bytes(), "a", onnx_path),
    ]:
        with pytest.raises(irdot.OutputError, match="whole model"):
            irdot.extract(source, node, 0, path, force=True)
    assert read_directory(model_path.parent) == expected


def test_save_does_not_shadow_weight_file_with_uppercase_suffix(tmp_path):
    shutil.copy(SOURCES[0].with_suffix(".bin"), tmp_path / "model.BIN")
    with pytest.raises(irdot.OutputError, match="another model"):
        irdot.save(SOURCES[1], tmp_path / "model.xml")
