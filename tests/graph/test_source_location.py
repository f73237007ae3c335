"""`Node.made_at`: the source file and line that created a node."""

import json

import numpy as np
import onnx
import pytest

import irdot
from tests.builders import parse_onnx_model, replace_node_fields
from tests.graph.test_path_redaction import decompress_page

DYNAMO_STACK_TRACE = (
    'File "/home/ann/net.py", line 7, in forward\n    x = self.fc(x)\n'
    'File "/env/torch/nn/modules/linear.py", line 134, in forward\n    return F.linear(x)'
)
TORCHSCRIPT_STACK_TRACE = (
    "/env/torch/nn/modules/linear.py(134): forward\n/home/ann (2)/net.py(7): forward\n"
)


def build_model(exporter="dynamo", scale=1, declared="float[1,4]"):
    text = f"(float[1,4] x) => ({declared} y) {{ t = Tanh(x)\n y = MatMul(t, w) }}"
    model = parse_onnx_model(text, w=scale * np.arange(16, dtype="f4").reshape(4, 4))
    node = model.graph.node[1]
    node.name = "fc"
    if exporter == "dynamo":
        node.metadata_props.add(key="pkg.torch.onnx.stack_trace", value=DYNAMO_STACK_TRACE)
    elif exporter == "torchscript":
        node.doc_string = TORCHSCRIPT_STACK_TRACE
    return model


@pytest.mark.parametrize("exporter", ["dynamo", "torchscript"])
def test_source_location_is_loaded_but_not_saved(exporter, tmp_path):
    model = build_model(exporter)
    graph = irdot.load(model)
    assert [node.made_at for node in graph.nodes.values() if node.made_at] == ["net.py:7"]
    irdot.save(graph, tmp_path / "same.onnx")
    assert onnx.load(tmp_path / "same.onnx").graph.node == model.graph.node
    node = graph.node("fc")
    irdot.save(
        replace_node_fields(graph, node.key, rt_info={**node.rt_info, "a": "b"}),
        tmp_path / "e.onnx",
    )
    assert irdot.load(tmp_path / "e.onnx").node("fc").rt_info == {**node.rt_info, "a": "b"}
    assert b"made_at" not in (tmp_path / "e.onnx").read_bytes()


def test_exact_snapshot_stores_stack_trace_without_made_at(tmp_path):
    text = irdot.to_text(build_model(), exact=True)
    assert "net.py" in text
    assert "made_at" not in text
    (tmp_path / "s.irdot").write_text(text)
    assert irdot.diff(tmp_path / "s.irdot", build_model(), rt_info=True).same


@pytest.mark.parametrize("overview", [False, True])
def test_tooltip_shows_source_location(overview, tmp_path):
    irdot.render(build_model(), tmp_path / "m.svg", overview=overview)
    assert "<title>fc\ncreated at net.py:7" in (tmp_path / "m.svg").read_text("utf-8")


def test_html_page_and_dot_show_source_location(tmp_path):
    irdot.render(build_model(), tmp_path / "m.html")
    assert '"net.py:7"' in decompress_page((tmp_path / "m.html").read_text("utf-8"))
    assert "made_at=net.py:7" in irdot.to_dot(build_model(), "op,made_at")


def test_finding_has_source_location(tmp_path, cli):
    onnx.save(build_model(declared="float[1,5]"), tmp_path / "m.onnx")
    assert "fc (MatMul)  net.py:7" in cli("check", tmp_path / "m.onnx").out
    findings = json.loads(cli("check", tmp_path / "m.onnx", "--json").out)["findings"]
    assert findings[0]["made_at"] == "net.py:7"
    assert "fc (net.py:7): " in str(irdot.check(tmp_path / "m.onnx")[0])


@pytest.mark.parametrize("exporters", [("dynamo", None), (None, "dynamo")])
def test_faulty_layer_has_source_location_from_either_model(exporters):
    result = irdot.verify(build_model(exporters[0]), build_model(exporters[1], scale=2))
    assert result.layers[0].made_at == "net.py:7"
    assert "one layer stands out: fc, created at net.py:7" in str(result)
