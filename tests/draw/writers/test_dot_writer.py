import shutil
import subprocess
from xml.etree.ElementTree import fromstring

import pygraphviz
import pytest

import irdot
from irdot.support.text_formatting import escape_unprintable
from tests.builders import HOSTILE_NAMES, SAMPLES, Builder, build_hostile_graph, parametrize_models
from tests.draw.geometry import SVG


def render_agraph(source, **options):
    return pygraphviz.AGraph().from_string(irdot.to_dot(source, **options))


@parametrize_models(".xml")
def test_dot_contains_all_nodes_and_edges(path):
    graph, dot = irdot.load(path), render_agraph(path)
    edges = [edge for edge in dot.edges() if not edge.attr.get("kind")]
    assert (len(dot), len(edges)) == (graph.node_count, graph.edge_count)


def draw_with_system_graphviz(text):
    if not shutil.which("dot"):
        pytest.skip("no dot on the PATH")
    process = subprocess.run(["dot", "-Tsvg"], input=text.encode(), capture_output=True, check=True)
    assert process.stderr == b""
    return process.stdout


def draw_with_bundled_graphviz(text):
    return pygraphviz.AGraph().from_string(text).draw(format="svg", prog="dot")


@pytest.mark.parametrize("draw", [draw_with_system_graphviz, draw_with_bundled_graphviz])
def test_graphviz_displays_special_characters_verbatim(draw):
    svg = draw(irdot.to_dot(build_hostile_graph(), "all", "all"))
    svg_text = "".join(text.text or "" for text in fromstring(svg).iter(f"{SVG}text"))
    assert all(escape_unprintable(name) in svg_text for name in HOSTILE_NAMES)
    assert b"cluster" in draw(irdot.to_dot(SAMPLES / "control_flow.xml"))


def test_to_dot_shows_only_selected_attributes():
    text = irdot.to_dot(SAMPLES / "cnn.xml", ["kind", "op", "shape", "strides"], ["in", "out"])
    assert r'label="kind=op\nConvolution\n[1,16,16,16]\nstrides=2, 2"' in text
    assert r'label="kind=op\nReLU\n[1,8,32,32]"' in text
    assert r'label="in=1\nout=0"' in text
    assert "block1" not in text


def test_unknown_node_attribute_produces_note(cli):
    result = cli("render", SAMPLES / "cnn.xml", "--node-attrs", "op,stride")
    assert result.status == 0
    assert "no node has 'stride'" in result.err
    assert "strides" in result.err


def test_node_subset_keeps_isolated_nodes():
    dot = render_agraph(SAMPLES / "cnn.xml", nodes=["stem", "stem/add", "fc"])
    assert (sorted(node.attr["name"] for node in dot), len(dot.edges())) == (
        ["fc", "stem", "stem/add"],
        1,
    )
    assert len(render_agraph(SAMPLES / "cnn.xml", nodes=[])) == 0


def test_dot_contains_parallel_and_state_edges():
    b = Builder()
    read = b.add_op("ReadValue", role="read", variable="v")
    b.add_op("Assign", b.add_op("Add", read, read), role="assign", variable="v")
    dot = render_agraph(b.build_graph())
    assert [edge.attr["kind"] or edge.attr["in"] for edge in dot.edges()] == [
        "0",
        "1",
        "0",
        "state",
    ]


def test_to_graphviz_can_be_restyled():
    dot = irdot.to_graphviz(SAMPLES / "cnn.xml", node_attrs="op")
    dot.attr(rankdir="LR")
    result = pygraphviz.AGraph().from_string(dot.source)
    assert (len(result), result.graph_attr["rankdir"]) == (38, "LR")
