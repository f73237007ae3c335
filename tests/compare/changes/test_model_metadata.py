"""Opsets, metadata and provenance in a diff."""

import json

import onnx
import openvino as ov
import openvino.opset13 as op
import pytest

import irdot
from irdot.report.diff.json_report import serialize_diff
from irdot.report.diff.markdown import format_diff_markdown
from tests.builders import SAMPLES, parse_onnx_model


def build_relu(opset=18, producer="torch", **metadata):
    model = parse_onnx_model("(float[1] x) => (float[1] y) { y = Relu(x) }", f'"" : {opset}')
    model.producer_name = producer
    onnx.helper.set_model_props(model, metadata)
    return model


@pytest.mark.parametrize(
    ("after", "line"),
    [
        (build_relu(21, rate="22050"), "opset 18 -> 21"),
        (build_relu(rate="16000"), "metadata rate 22050 -> 16000"),
        (build_relu(rate="22050.0"), "metadata rate 22050 -> 22050.0"),
        (build_relu(), "metadata rate 22050 -> none"),
    ],
)
def test_opset_or_metadata_change_appears_in_every_report_format(after, line):
    before = build_relu(rate="22050")
    changes = irdot.diff(before, after)
    assert str(changes).splitlines()[1:] == [
        "different: 1 metadata change",
        "inputs and outputs unchanged",
        line,
    ]
    assert line in format_diff_markdown(changes)
    assert line.replace(">", "&gt;") in irdot.render(changes).svg
    assert len(json.loads(json.dumps(serialize_diff(changes)))["facts"]) == 1
    assert irdot.diff(before, after, ignore="metadata").same


def test_long_metadata_value_is_truncated_around_its_difference():
    labels = [" ".join(["cat"] * 50 + [word] + ["dog"] * 50) for word in ("bird", "fish")]
    line = str(irdot.diff(*[build_relu(labels=text) for text in labels])).splitlines()[-1]
    assert "bird" in line
    assert "fish" in line


def test_provenance_is_reported_but_differs_only_with_rt_info():
    pair = build_relu(), build_relu(producer="tf2onnx")
    assert str(irdot.diff(*pair)).splitlines()[1:] == [
        "same",
        "provenance producer torch -> tf2onnx",
    ]
    assert not irdot.diff(*pair, rt_info=True).same


def test_trace_records_pass_that_changes_only_metadata():
    model, trace = ov.Core().read_model(SAMPLES / "cnn.xml"), irdot.Trace()
    with trace.step("cache", model):
        model.set_rt_info("u8", ["runtime_options", "KV_CACHE_PRECISION"])
    assert "metadata runtime_options/KV_CACHE_PRECISION none -> u8" in str(trace)
    assert "KV_CACHE_PRECISION" in irdot.render(trace).svg


def test_source_without_metadata_is_named_in_caveat():
    model = irdot.load(build_relu(rate="22050"))
    without_metadata = irdot.load(irdot.to_networkx(model.replace(metadata={})))
    (caveat,) = irdot.diff(model, without_metadata).uncompared
    assert (caveat.kind, caveat.aspect, caveat.source) == ("one_sided", "metadata", "g")


def test_provenance_added_by_save_model_is_ignored(tmp_path):
    x = op.parameter([2], ov.Type.f32)
    model = ov.Model([op.relu(x)], [x])
    ov.save_model(model, tmp_path / "m.xml")
    assert irdot.load(tmp_path / "m.xml").provenance
    assert irdot.diff(model, tmp_path / "m.xml", rt_info=True).same
