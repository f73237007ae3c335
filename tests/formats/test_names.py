"""Names with characters that are special to the parser of a format."""

import numpy as np
import openvino as ov
import openvino.opset13 as op
import pytest

import irdot
from tests.builders import Builder

CONTROL_CHARACTERS = "a" + "".join(map(chr, range(1, 32))) + "&#01;b"


def test_percent_sign_is_preserved_in_generic_dot(tmp_path):
    text = 'digraph "%g" { "%x" -> "%1" -> <%y>; "%x" [op="%op", share="5%"] }'
    (tmp_path / "g.dot").write_text(text)
    graph = irdot.load(tmp_path / "g.dot")
    assert [graph.name, *(node.name for node in graph.order)] == ["%g", "%x", "%1", "%y"]
    assert (graph.node("%x").op, graph.node("%x").attrs["share"]) == ("%op", "5%")


def test_percent_sign_round_trips_through_irdot_dot(tmp_path):
    b = Builder()
    b.add_output(b.add_op("Relu", b.add_input("%x"), attrs={"%a": "%b"}))
    graph = b.build_graph().replace(name="%g")
    irdot.render(graph, tmp_path / "g.dot")
    assert irdot.load(tmp_path / "g.dot").name == "%g"
    assert irdot.diff(graph, tmp_path / "g.dot").same


@pytest.fixture
def model(tmp_path):
    x = op.parameter([1], np.float32, name="x")
    relu = op.relu(x, name=CONTROL_CHARACTERS)
    relu.output(0).set_names({"t\x02"})
    ov_model = ov.Model([relu], [x])
    ov_model.set_rt_info("v\x03", ["model_info", "note"])
    ov.save_model(ov_model, tmp_path / "m.xml")
    return ov_model


def test_control_characters_round_trip_through_ir(model, tmp_path):
    graph = irdot.load(tmp_path / "m.xml")
    assert graph.node("t\x02").name == CONTROL_CHARACTERS
    copy = irdot.save(graph, tmp_path / "copy.xml").path
    for other in (model, copy, ov.Core().read_model(copy)):
        assert irdot.diff(graph, other).same
    assert irdot.load(copy).metadata["model_info/note"] == "v\x03"


@pytest.mark.usefixtures("model")
def test_error_line_is_correct_in_ir_with_control_characters(tmp_path):
    path = tmp_path / "m.xml"
    path.write_bytes(path.read_bytes().replace(b' type="ReLU"', b""))
    with pytest.raises(irdot.LoadError, match=r"line 12: .* has no type"):
        irdot.load(path)
