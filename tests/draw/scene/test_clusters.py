"""Nested repeated blocks, and the viewer data for each of their instances."""

import random
from xml.etree.ElementTree import fromstring

import pytest

import irdot
from irdot.draw.html.view_data import build_views
from irdot.draw.view import Style, View
from irdot.graph.node import Body, PortMap
from tests.builders import Builder, build_decoder, build_staged_graph, parametrize_models
from tests.draw.geometry import SVG, assert_valid_geometry, find_groups, find_rects, is_inside

pytestmark = pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")


def build_viewer_elements(graph):
    view_data = next(
        s for s in build_views("", View(graph), Style(fold=True)) if s.get("bodies") != "closed"
    )
    return [dict(zip(view_data["items"], row)) for row in zip(*view_data["items"].values())]


def get_repeated_blocks(elements):
    return [element["cluster"] for element in elements if "instances" in (element["cluster"] or ())]


def build_long_residual_blocks(count, has_distant_consumer=False):
    """Return `count` blocks, each with a residual edge long enough to be drawn as stubs."""
    b = Builder()
    x = b.add_input("x")
    for index in range(count):
        last = x
        for step in range(40):
            last = b.add_op(f"Step{step}", last, name=f"layers.{index}.step{step}")
        x = b.add_op("Add", last, x, name=f"layers.{index}.add")
    last = x
    for step in range(40 if has_distant_consumer else 0):
        last = b.add_op(f"Tail{step}", last)
    b.add_output(b.add_op("Multiply", last, x))
    return b.build_graph()


def test_repeated_blocks_nest():
    svg = irdot.render(build_staged_graph(stage_count=3, block_count=5), fold=True).svg
    root = fromstring(svg)
    titles = [fold.findtext(f"{SVG}text") for fold in find_groups(root, "fold")]
    assert titles == ["x3  stages.{0..2}", "x5  stages.0.blocks.{0..4}"]
    outer, inner = find_rects(root, "block")
    assert is_inside(inner, outer)
    assert len(find_groups(root, "node")) == 7
    assert_valid_geometry(svg)


def build_random_nested_blocks(rng):
    """Return a graph of repeated blocks nested three deep, with random skip connections."""
    b = Builder()
    tensors = [b.add_input(), b.add_input()]

    def generate_steps(depth):
        steps = [(f"Op{rng.randrange(99)}", rng.choice([0, 0, -1, -2, -3])) for _ in range(3)]
        index = rng.randrange(4)
        return (
            steps[:index]
            + (generate_steps(depth - 1) * rng.randint(2, 5) if depth else [])
            + steps[index:]
        )

    for op, operand_index in generate_steps(3):
        tensors.append(b.add_op(op, tensors[-1], tensors[max(operand_index, -len(tensors))]))
    b.add_output(tensors[-1])
    return b.build_graph()


def assert_endpoints_match_graph(graph):
    elements = build_viewer_elements(graph)
    blocks = get_repeated_blocks(elements)
    for element in elements:
        if element["endpoints"]:
            endpoints = element["endpoints"]
            count = (
                1 if endpoints["block"] is None else len(blocks[endpoints["block"]]["instances"])
            )
            assert len(endpoints["targets"]) == len(endpoints["sources"]) == count
            assert endpoints["labels"] is None or len(endpoints["labels"]) == count
            for source, target in zip(endpoints["sources"], endpoints["targets"]):
                if "_" not in target and "only its shape" not in element["markup"]:
                    assert int(source[1:]) in [
                        w.source for w in graph.nodes[int(target[1:])].inputs
                    ]
    return elements, blocks


@pytest.mark.parametrize("seed", range(25))
def test_each_node_of_nested_blocks_maps_to_one_box(seed):
    graph = build_random_nested_blocks(random.Random(seed))
    assert_valid_geometry(irdot.render(graph, fold=True).svg)
    elements, blocks = assert_endpoints_match_graph(graph)
    box_keys = {int(i["node"][1:]): int(i["node"][1:]) for i in elements if i["kind"] == "card"}
    for block in blocks:
        for keys in block["instances"]:
            for key, box_key in zip(keys, block["instances"][0]):
                assert box_keys.setdefault(key, box_key) == box_key
    assert box_keys.keys() == graph.nodes.keys()
    assert all(graph.nodes[key].op == graph.nodes[box_key].op for key, box_key in box_keys.items())


@parametrize_models(".xml", ".onnx")
def test_edge_endpoints_match_graph_in_every_instance(path):
    assert_endpoints_match_graph(irdot.load(path))


def test_inner_block_lists_instances_across_all_outer_instances():
    outer, inner = get_repeated_blocks(
        build_viewer_elements(build_staged_graph(stage_count=3, block_count=5))
    )
    assert (outer["parent"], outer["repeats"], len(outer["instances"])) == (None, 3, 3)
    assert (inner["parent"], inner["repeats"], len(inner["instances"])) == (outer["number"], 5, 15)
    assert inner["titles"][2] == "x5  stages.2.blocks.{0..4}"
    assert inner["names"][13][0] == "stages.2.blocks.3.masked"


def test_edge_stub_has_source_and_label_per_instance():
    graph = build_long_residual_blocks(3)
    endpoints = [
        element["endpoints"]
        for element in build_viewer_elements(graph)
        if element["endpoints"] and element["endpoints"]["labels"]
    ]
    incoming, outgoing = sorted(endpoints, key=lambda stub: stub["labels"][0].startswith("to "))
    names = [graph.nodes[int(source[1:])].name for source in incoming["sources"]]
    assert names == ["x", "layers.0.add", "layers.1.add"]
    assert incoming["labels"] == ["x", "Add layers.0.add", "Add layers.1.add"]
    assert outgoing["labels"] == [f"to Add layers.{index}.add" for index in range(3)]


def test_edge_stub_from_repeated_block_names_source_instance():
    root = fromstring(
        irdot.render(build_long_residual_blocks(3, has_distant_consumer=True), fold=True).svg
    )
    labels = [link.findtext(f"{SVG}text") for link in root.iter(f"{SVG}a")]
    assert "Add layers.2.add" in labels
    assert "Add layers.0.add" not in labels


def test_repeated_block_lists_body_nodes_per_instance():
    b = Builder()
    last = b.add_input()
    for _ in range(10):
        body = build_decoder(1)
        bodies = (Body("body", body, (PortMap(0, 0),), (PortMap(0, body.outputs[0].key),)),)
        last = b.add_op("Loop", last, bodies=bodies)
    b.add_output(last)
    (block,) = get_repeated_blocks(build_viewer_elements(b.build_graph()))
    assert block["bodyNodes"][7] == [f"n8_0_{key}" for key in body.nodes]
    assert block["bodyNodeNames"][7][0] == "x"
