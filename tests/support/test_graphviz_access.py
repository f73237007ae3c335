"""Platform differences in Graphviz, simulated on one machine. See also .ci/installed.py."""

import sys
from xml.etree.ElementTree import fromstring

import pygraphviz
import pytest

import irdot
from tests.builders import SAMPLES

CNN = SAMPLES / "cnn.xml"


def test_only_png_pdf_and_dot_loading_require_pygraphviz(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.chdir(tmp_path)
    for name in ("g.svg", "g.html", "g.dot"):
        assert cli("render", CNN, "-o", name).status == 0
    for arguments in (
        ["render", CNN, "-o", "g.png"],
        ["verify", "not yet read.xml", "-o", "g.pdf"],
        ["stats", "g.dot"],
    ):
        result = cli(*arguments)
        assert (result.status, "pip install pygraphviz" in result.err) == (2, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["g.dot", "g.html", "g.svg"]


@pytest.fixture
def render_with(monkeypatch, tmp_path):
    draw = pygraphviz.AGraph.draw

    def render_graph(renderer):
        monkeypatch.setattr(
            pygraphviz.AGraph, "draw", lambda graph, format, prog: draw(graph, None, renderer, prog)
        )
        picture = irdot.render(SAMPLES / "control_flow.xml", tmp_path / "g.png")
        return picture, (tmp_path / "g.png").read_bytes()

    return render_graph


def test_non_cairo_renderer_receives_every_text_and_outline(render_with):
    picture, graphviz_svg = render_with("svg")
    expected, actual = fromstring(picture.svg), fromstring(graphviz_svg)
    assert [text.text.split() for text in actual.findall(".//{*}text")] == [
        text.text.split() for text in expected.findall(".//{*}text")
    ]
    outlines = [p for p in actual.findall(".//{*}path") if p.get("stroke") == "#9aa3b0"]
    node_boxes = expected.findall(".//{*}rect[@class='card']")
    assert [outline.get("fill") for outline in outlines] == ["none"] * len(node_boxes)
