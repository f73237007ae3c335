"""A saved model loads as an equal graph and produces equal outputs in its runtime."""

import os
import pickle
import shutil
import xml.etree.ElementTree as ET
from collections import Counter

import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as op
import pytest

import irdot
from irdot import New
from irdot.formats.onnx.proto_traversal import copy_without_fields
from irdot.testing import assert_same_graph
from tests.builders import SAMPLES, format_layer, parametrize_models, parse_onnx_model, write_ir
from tests.oracles import (
    CORE,
    assert_bit_equal,
    compile_model,
    load_onnx_node_tests,
    run_model,
    run_onnx,
)
from tests.snapshots.models import build_exported_model

pytestmark = pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")


RELU = "(float[3] x) => (float[3] y) { [a] y = Relu(x) }"


def assert_round_trips(source, path):
    saved = irdot.save(source, path).path
    before, after = irdot.load(source), irdot.load(saved)
    assert_same_graph(after, before, rt_info=True)
    assert (after.metadata, after.opsets, after.name) == (
        before.metadata,
        before.opsets,
        before.name,
    )
    return saved


@parametrize_models(".xml", ".onnx")
def test_every_model_round_trips(path, tmp_path):
    saved = assert_round_trips(path, tmp_path / path.name)
    assert irdot.load(saved).provenance == irdot.load(path).provenance
    for inputs in path.parent.glob("*.npz"):
        shutil.copy(inputs, tmp_path)
    if path.stat().st_size > 4_000_000 and path.suffix == ".xml":
        assert len(CORE.read_model(saved).get_ops()) == len(CORE.read_model(path).get_ops())
        return  # compiling the largest takes a minute
    try:
        expected = run_model(path)
    except Exception:
        return  # the runtime does not support this model or these inputs
    assert_bit_equal(run_model(saved), expected)


@parametrize_models(".xml")
def test_save_preserves_all_xml_elements_and_attributes(path, tmp_path):
    def count_xml_fields(file):
        renumbered = (
            "id",
            "offset",
            "external_port_id",
            "internal_port_id",
            "from-port",
            "to-port",
        )
        elements = [e for e in ET.parse(file).iter() if len(e) or e.attrib or e.tag == "dim"]
        fields = [
            (e.tag, k, v.lower()) for e in elements for k, v in e.items() if k not in renumbered
        ]
        fields = [field for field in fields if field != ("port", "precision", "unspecified")]
        return Counter([*fields, *[(e.tag, e.text) for e in elements if e.tag == "dim"]])

    if irdot.load(path).dialect == "nncf":
        pytest.skip("it repeats a port for each consumer")
    assert (
        count_xml_fields(path) - count_xml_fields(irdot.save(path, tmp_path / "m.xml").path) == {}
    )


@parametrize_models(".onnx")
def test_save_preserves_all_onnx_fields(path, tmp_path):
    def load_normalized_model(file):
        model = onnx.load(file)
        for graph in (model.graph, *model.functions):
            graph.node.sort(key=lambda node: list(node.output))
        # Optimizers leave stale and duplicate value_info entries.
        graph = model.graph
        live = {name for node in graph.node for name in (*node.input, *node.output)}
        types = {value.name: value for value in graph.value_info if value.name in live}
        graph.CopyFrom(copy_without_fields(graph, "value_info"))
        graph.value_info.extend(types[name] for name in sorted(types))
        for tensor in model.graph.initializer:
            tensor.CopyFrom(
                onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name)
            )
        return model

    is_equal = load_normalized_model(path) == load_normalized_model(
        irdot.save(path, tmp_path / "m.onnx").path
    )
    assert is_equal


@parametrize_models(".xml")
def test_in_memory_openvino_model_round_trips(path, tmp_path):
    if irdot.load(path).dialect != "openvino" or not path.with_suffix(".bin").exists():
        pytest.skip("OpenVINO cannot read it")
    model = CORE.read_model(path)
    ov.save_model(model, tmp_path / "theirs.xml", compress_to_fp16=False)
    saved = assert_round_trips(model, tmp_path / "ours.xml")
    actual, expected = (
        irdot.load(CORE.read_model(file)) for file in (saved, tmp_path / "theirs.xml")
    )
    # OpenVINO adds its own version to what it saves.
    assert_same_graph(actual, expected.replace(provenance=actual.provenance), rt_info=True)
    assert actual.provenance.keys() <= expected.provenance.keys()
    rt_infos = [
        [n.rt_info for n in irdot.load(p).order if n.rt_info]
        for p in (saved, tmp_path / "theirs.xml")
    ]
    assert Counter(rt_infos[0]) == Counter(rt_infos[1])


def test_onnx_node_tests_round_trip(tmp_path):
    run_count = 0
    for case in load_onnx_node_tests():
        saved = assert_round_trips(case.model, tmp_path / "m.onnx")
        if onnx.load(saved) == case.model:
            continue
        onnx.checker.check_model(saved, full_check=True)
        feeds = dict(zip([item.name for item in case.model.graph.input], case.data_sets[0][0]))
        try:
            expected = run_onnx(case.model.SerializeToString(), feeds)
        except Exception:
            continue
        assert_bit_equal(list(run_onnx(saved, feeds).values()), list(expected.values()))
        run_count += 1
    assert (
        run_count < len(load_onnx_node_tests()) / 20
    )  # nearly all round-trip to an identical proto


def test_in_memory_onnx_model_and_networkx_graph_round_trip(tmp_path):
    assert_round_trips(build_exported_model(tmp_path), tmp_path / "live.onnx")
    for source, suffix in (
        (build_exported_model(tmp_path), "onnx"),
        (SAMPLES / "control_flow.xml", "xml"),
    ):
        saved = irdot.save(irdot.to_networkx(source), tmp_path / f"m.{suffix}")
        assert_same_graph(saved.path, source, rt_info=True)


def test_state_layouts_strings_and_empty_constants_round_trip(tmp_path):
    x = op.parameter(ov.PartialShape("[1..8,2]"), np.float32, name="x")
    x.set_layout(ov.Layout("NC"))
    state = op.read_value(op.constant(np.ones((1, 2), np.float32)), "memory")
    total = op.add(state, op.reduce_sum(x, [0], keep_dims=True), name='<a & "b">\n')
    total.get_rt_info()["mine"] = "kept"
    outputs = [total, ov.op.Constant(ov.Tensor(np.array(["a", "bc"]))), op.constant(np.zeros(0))]
    model = ov.Model([op.result(output) for output in outputs], [op.assign(total, "memory")], [x])
    model.set_rt_info("a b", ["model_info", "two words"])
    saved = CORE.read_model(
        assert_round_trips(pickle.loads(pickle.dumps(irdot.load(model))), tmp_path / "m.xml")
    )
    assert saved.get_parameters()[0].layout == ov.Layout("NC")
    assert saved.get_rt_info(["model_info", "two words"]).astype(str) == "a b"
    request = compile_model(saved).create_infer_request()
    assert [request.infer([np.ones((2, 2), "f4")])[0].tolist() for _ in "ab"] == [
        [[3, 3]],
        [[5, 5]],
    ]


def test_changed_metadata_is_written(tmp_path):
    for source, suffix in ((build_exported_model(tmp_path), "onnx"), (SAMPLES / "cnn.xml", "xml")):
        graph = irdot.load(source).replace(metadata={"model_info/labels": "cat dog"})
        saved = irdot.load(irdot.save(graph, tmp_path / f"m.{suffix}").path)
        assert (saved.metadata, saved.provenance) == (graph.metadata, graph.provenance)


def test_save_updates_mean_image_offset_in_legacy_ir(tmp_path):
    blobs = '<weights offset="4" size="2"/>'
    path = write_ir(
        tmp_path / "old.xml", [format_layer(0, "fc", "FullyConnected", inner=blobs)], version=5
    )
    mean = '<pre-process><channel id="0"><mean offset="1" size="3"/></channel></pre-process>'
    path.write_text(path.read_text().replace("</net>", f"{mean}</net>"))
    path.with_suffix(".bin").write_bytes(b"_MMMww")
    saved = irdot.save(path, tmp_path / "new.xml")
    offset = int(ET.parse(saved.path).find(".//mean").get("offset"))
    assert saved.weights.read_bytes()[offset : offset + 3] == b"MMM"


def test_weights_over_message_size_limit_become_external_data(tmp_path, monkeypatch):
    monkeypatch.setattr("irdot.formats.onnx.external_data.MAX_MESSAGE_BYTES", 30_000)
    weights = np.arange(9000, dtype="f4")
    text = "(float[9000] x) => (float[3, 3000] y) { a = Add(x, w) y = Reshape(a, s) }"
    model = parse_onnx_model(text, w=weights, s=[3, -1])
    saved = irdot.save(model, tmp_path / "m.onnx")
    assert saved.weights.read_bytes() == weights.tobytes()
    assert run_onnx(saved.path, {"x": weights})["y"][2, -1] == 2 * 8999


@pytest.mark.parametrize(
    ("build_source", "name", "message"),
    [
        (lambda: SAMPLES / "cnn.xml", "m.onnx", "cnn is IR, and irdot does not translate"),
        (lambda: parse_onnx_model(RELU), "m.xml", "must end in .onnx"),
        (
            lambda: irdot.load(SAMPLES.parent / "tests/snapshots/version1.irdot"),
            "m.xml",
            "lack what a runtime needs",
        ),
        (
            lambda: irdot.load(SAMPLES / "cnn.xml").insert_after("fc", New("Neg")),
            "m.xml",
            "use Negative",
        ),
        (
            lambda: irdot.load(parse_onnx_model(RELU)).insert_after("a", New("Negative")),
            "m.onnx",
            "use Neg,",
        ),
        (
            lambda: parse_onnx_model("() => (float y) { y = Neg(lost) }"),
            "m.onnx",
            "nothing produces",
        ),
    ],
)
def test_save_rejects_unwritable_graph_with_reason(build_source, name, message, tmp_path):
    with pytest.raises(irdot.UsageError, match=message):
        irdot.save(build_source(), tmp_path / name)
    assert os.listdir(tmp_path) == []


def test_save_never_overwrites_source_or_its_weights(tmp_path):
    model = parse_onnx_model(
        "(float[900] x) => (float[900] y) { y = Add(x, w) }", w=np.ones(900, "f4")
    )
    onnx.save(model, tmp_path / "a.onnx", save_as_external_data=True, location="b.onnx.data")
    for suffix in (".xml", ".bin"):
        shutil.copy(SAMPLES / f"cnn{suffix}", tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for source, target in (("a.onnx", "a.onnx"), ("a.onnx", "b.onnx"), ("cnn.xml", "cnn.XML")):
        for graph in (irdot.load(tmp_path / source), irdot.to_networkx(tmp_path / source)):
            with pytest.raises(irdot.OutputError, match="this is the input"):
                irdot.save(graph, tmp_path / target)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_failed_save_keeps_previous_output(tmp_path):
    for suffix in (".xml", ".bin"):
        shutil.copy(SAMPLES / f"cnn{suffix}", tmp_path)
    graph = irdot.load(tmp_path / "cnn.xml")
    irdot.save(SAMPLES / "cnn_int8.xml", tmp_path / "out/m.xml")
    (tmp_path / "cnn.bin").write_bytes(b"changed")
    with pytest.raises(irdot.LoadError, match="changed since"):
        irdot.save(graph, tmp_path / "out/m.xml")
    assert sorted(os.listdir(tmp_path / "out")) == ["m.bin", "m.xml"]
    assert_same_graph(tmp_path / "out/m.xml", SAMPLES / "cnn_int8.xml")
