"""ONNX as bytes, text and in-memory objects, passed to every public function."""

import io
import logging
import sys

import numpy as np
import onnx
import onnx_ir as ir
import pytest

import irdot
from irdot.testing import assert_same_graph, assert_same_values
from tests.builders import SAMPLES, parse_onnx_model

WEIGHTS = np.arange(2048, dtype="f4").reshape(32, 64) / 1024  # large enough to be loaded lazily
SUFFIXES = ".onnxtxt .onnxtext .textproto .pbtxt .txtpb .prototxt .json .onnxjson".split()
TEXT_FORMATS = ["onnxtxt", "textproto", "json"]


def build_model(op="Relu"):
    text = f"(float[1,32] x) => (float[1,64] y) {{ t = MatMul(x, w)\n y = {op}(t) }}"
    return parse_onnx_model(text, w=WEIGHTS)


def serialize_as_text(model, form):
    return onnx.serialization.registry.get(form).serialize_proto(model)


def build_text_writer(form):
    def write_model(model, directory):
        path = directory / f"{model.graph.node[1].op_type}.{form}"
        path.write_bytes(serialize_as_text(model, form))
        return path

    return write_model


SOURCES = {
    "bytes": lambda model, _: model.SerializeToString(),
    "bytearray": lambda model, _: bytearray(model.SerializeToString()),
    "memoryview": lambda model, _: memoryview(model.SerializeToString()),
    "onnx_ir": lambda model, _: ir.from_proto(model),
    "PassResult": lambda model, _: ir.passes.PassResult(ir.from_proto(model), False),
    **{form: build_text_writer(form) for form in TEXT_FORMATS},
}


@pytest.mark.parametrize("kind", SOURCES)
def test_public_functions_accept_every_source_type(kind, tmp_path, caplog):
    source, other = (SOURCES[kind](build_model(op), tmp_path) for op in ("Relu", "Tanh"))
    assert_same_graph(source, build_model())
    assert irdot.to_text(source) == irdot.to_text(build_model())
    assert irdot.diff(source, other).rewrites[0].summary == "Relu => Tanh"
    assert irdot.stats(source).parameters == WEIGHTS.size
    assert not list(irdot.check(source))
    assert len(irdot.find(source, "Relu(MatMul)")) == 1
    assert np.array_equal(irdot.values(source, "w"), WEIGHTS)
    assert "MatMul" in irdot.to_dot(source)
    assert "MatMul" in irdot.render(source, tmp_path / "m.html").svg
    saved = onnx.load(irdot.save(source, tmp_path / "saved.onnx").path)
    assert np.array_equal(onnx.numpy_helper.to_array(saved.graph.initializer[0]), WEIGHTS)
    irdot.extract(source, "t", output=tmp_path / "subgraph.onnx", distance=0)
    assert [node.op_type for node in onnx.load(tmp_path / "subgraph.onnx").graph.node] == ["MatMul"]
    assert_same_values(source, build_model())
    with irdot.Trace(verify=True) as trace:
        trace.record("exported", source)
        trace.step("swap")(lambda model: irdot.load(other))(irdot.load(source))
        trace.record("back", source)
    assert [step.numbers.verdict for step in trace.steps] == ["start", "changed", "changed"]
    with caplog.at_level(logging.DEBUG, "irdot"):
        irdot.log_stats(source)
    assert "MatMul" in caplog.text


def test_traced_pass_accepts_and_returns_bytes():
    trace = irdot.Trace()
    swap = trace.step("swap")(lambda key, model: build_model("Tanh").SerializeToString())
    swap(b"no model", build_model().SerializeToString())
    assert trace.steps[0].rewrites[0].summary == "Relu => Tanh"


def test_load_detects_format_of_bytes():
    text = irdot.to_text(SAMPLES / "cnn.xml").encode()
    for data in ((SAMPLES / "cnn.xml").read_bytes(), text, irdot.to_dot(text).encode()):
        assert irdot.load(data).node_count == 38
    with pytest.raises(irdot.LoadError, match="not a model"):
        irdot.load(b"model.onnx")


def test_loaded_graph_is_unaffected_by_bytearray_mutation():
    data = bytearray(build_model().SerializeToString())
    graph = irdot.load(data)
    data[:] = bytes(len(data))
    assert np.array_equal(irdot.values(graph, "w"), WEIGHTS)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_load_reads_every_onnx_text_suffix(suffix, tmp_path):
    onnx.save(build_model(), tmp_path / f"m{suffix}")
    (tmp_path / "config.json").write_text('{"hidden_size": 64}')
    (tmp_path / "config.pbtxt").write_text('platform: "onnxruntime_onnx"')
    assert_same_graph(tmp_path / f"m{suffix}", build_model())
    assert_same_graph(tmp_path, build_model())


@pytest.mark.parametrize("form", TEXT_FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_load_reads_text_with_bom_and_crlf_from_file_and_stdin(
    form, encoding, tmp_path, monkeypatch
):
    comment = "" if form == "json" else "# für später\n"
    data = f"\n{comment}{serialize_as_text(build_model(), form).decode()}".replace(
        "\n", "\r\n"
    ).encode(encoding)
    for name in ("m.txt", "m.onnx", f"m.{form}"):
        (tmp_path / name).write_bytes(data)
        assert_same_graph(tmp_path / name, build_model())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert_same_graph("-", build_model())


@pytest.mark.parametrize("form", ["textproto", "json"])
def test_text_format_resolves_external_data_in_its_directory(form, tmp_path):
    onnx.save(build_model(), tmp_path / f"m.{form}", save_as_external_data=True, location="w.data")
    assert np.array_equal(irdot.values(tmp_path / f"m.{form}", "w"), WEIGHTS)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("deploy.prototxt", 'name: "LeNet"\nlayer { type: "Input" }', "no field 'name'.*Caffe"),
        ("graph.pbtxt", 'node {\n  op: "Placeholder"\n}', "no field 'node'.*TensorFlow"),
        ("config.json", '{"hidden_size": 64}', "this JSON is not an ONNX model"),
        ("list.json", "[1, 2]", "this JSON is not an ONNX model"),
        ("node_link.json", '{"directed": true, "graph": {}}', "not valid ONNX in JSON.*directed"),
        ("typo.json", '{"graph": {"node": [{"name": 1}]}}', "JSON: graph: node: name: "),
        ("cut.json", '{"graph": {', "not valid ONNX in JSON.*line 1"),
        ("deep.json", "[" * 100_000, "nest more deeply"),
        ("cut.pbtxt", "ir_version: 8\ngraph {\n", "not valid ONNX in protobuf text format"),
        ("typo.onnxtxt", "<ir_version: 8>\ng (float x) => (float y) { y Relu(x) }", "line: 2.*="),
    ],
    ids=lambda value: value[:16],
)
def test_load_rejects_non_onnx_text_with_specific_message(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(irdot.LoadError, match=message):
        irdot.load(tmp_path / name)
