import json

import networkx as nx
import numpy as np
import openvino as ov
import openvino.opset13 as op
import pytest

import irdot
from tests.builders import (
    SAMPLES,
    Builder,
    format_layer,
    get_corpus_path,
    parse_onnx_model,
    write_ir,
)


def test_counts_agree_with_openvino_and_networkx():
    path = SAMPLES / "cnn_int8.xml"
    stats = irdot.stats(path)
    constants = [
        op for op in ov.Core().read_model(path).get_ops() if op.get_type_name() == "Constant"
    ]
    float_graph = irdot.load(SAMPLES / "cnn.xml")
    shapes = [node.outputs[0].shape for node in float_graph.nodes.values() if node.role == "const"]
    assert stats.parameters == sum(np.prod(shape, dtype=int) for shape in shapes)
    assert stats.weight_bytes == sum(op.get_byte_size() for op in constants)
    assert stats.stored_bytes == path.with_suffix(".bin").stat().st_size
    assert stats.depth == len(nx.dag_longest_path(irdot.to_networkx(path)))


def test_weight_sizes_handle_packed_dtypes_and_shared_ranges(tmp_path):
    layers = [
        format_layer(
            0, "a", "Const", outputs=[(9,)], data='element_type="u4" shape="9" offset="0" size="5"'
        ),
        format_layer(
            1, "b", "Const", outputs=[(2,)], data='element_type="f32" shape="2" offset="0" size="8"'
        ),
    ]
    stats = irdot.stats(write_ir(tmp_path / "m.xml", layers))
    assert stats.weights == {"f32": (2, 8), "u4": (9, 5)}
    assert stats.stored_bytes == 8


def test_mac_count_matches_formula():
    convolutions = [
        (3, 8, 3, 32),
        (8, 8, 3, 32),
        (8, 8, 3, 32),
        (8, 16, 3, 16),
        (16, 16, 3, 16),
        (8, 16, 1, 16),
    ]
    stats = irdot.stats(SAMPLES / "cnn.xml")
    assert stats.macs == sum(a * b * k * k * s * s for a, b, k, s in convolutions) + 16 * 10
    assert (stats.macs_covered, stats.macs_nodes) == (7, 7)
    assert irdot.stats(SAMPLES / "transformer.xml").macs_covered == 0


def test_legacy_and_current_ir_have_equal_mac_count():
    old, new = (
        irdot.stats(get_corpus_path(f"public/ir/samplenet.{v}.xml")) for v in ("v2", "v10-a")
    )
    assert old.macs == new.macs > 0


def test_dynamism_start_is_not_repeated_downstream_of_shape_op():
    b = Builder()
    nonzero = b.add_op("NonZero", b.add_input(), name="start", shape=(2, -1))
    b.add_output(b.add_op("Range", b.add_op("ShapeOf", nonzero, shape=(2,)), shape=(-1,)))
    stats = irdot.stats(b.build_graph())
    assert (stats.dynamic_tensors, [n.name for n in stats.dynamism_starts]) == (2, ["start"])


def test_time_is_summed_by_op():
    times = irdot.stats(get_corpus_path("models/resnet50_exec.xml")).microseconds
    assert next(iter(times.items())) == ("Convolution", pytest.approx(13368))


def test_stats_command_prints_text_and_json(cli):
    paths = SAMPLES / "cnn.xml", SAMPLES / "cnn_int8.xml"
    rows = [line.split() for line in cli("stats", *paths).out.splitlines()]
    assert ["FakeQuantize", "0", "5", "+5"] in rows
    result = json.loads(cli("stats", SAMPLES / "control_flow.xml", "--json").out)
    (model,) = result["models"]
    assert (result["schema"], model["nodes"], model["edges"], model["bodies"]) == (1, 23, 18, 3)
    assert "layers.{0..3}" in cli("stats", SAMPLES / "transformer.xml").out


def test_stats_include_interface_state_opsets_and_metadata(cli, tmp_path):
    x = op.parameter([2], np.float32, name="node")
    x.output(0).set_names({"pixels"})
    total = op.add(op.read_value(op.constant(np.ones(2, np.float32)), "sum"), x)
    model = ov.Model([op.result(total)], [op.assign(total, "sum")], [x])
    model.set_rt_info("f16", ["runtime_options", "KV_CACHE_PRECISION"])
    ov.save_model(model, tmp_path / "m.xml")
    text = cli("stats", tmp_path / "m.xml").out
    for expected in ("pixels", "state  1 variable", "opset1, opset6", "KV_CACHE_PRECISION=f16"):
        assert expected in text
    (model_json,) = json.loads(cli("stats", tmp_path / "m.xml", "--json").out)["models"]
    assert model_json["variables"] == [{"name": "sum", "shape": [2], "dtype": "f32"}]
    assert model_json["metadata"] == {"runtime_options/KV_CACHE_PRECISION": "f16"}
    assert "OpenVINO Runtime" in model_json["provenance"]
    assert irdot.stats(parse_onnx_model("(float x) => (float y) { y = Neg(x) }")).opsets == [
        "onnx:18"
    ]
