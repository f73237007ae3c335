"""The details panel and the labels of the selected node, across repeats, diffs and passes."""

from playwright.sync_api import expect

import irdot
from irdot.graph.node import Body, Input, PortMap
from tests.builders import SAMPLES, Builder, build_decoder, replace_node_fields
from tests.draw.html.pages import (
    build_renaming_trace,
    locate_node_box,
    locate_selected_name,
    search_for,
)
from tests.draw.verifications import build_corrupted_weight_diff


def build_residual_blocks(count, length):
    """Return `count` blocks of `length` ops. A long residual edge is drawn as two connectors."""
    b = Builder()
    x = b.add_op("Abs", b.add_input("x"), name="start")
    for index in range(count):
        y = x
        for step in range(length):
            y = b.add_op("Elu", y, name=f"layers.{index}.step{step}", attrs={"alpha": step})
        x = b.add_op("Add", x, y, name=f"layers.{index}.add")
    b.add_output(b.add_op("Tanh", x, name="head"), "y")
    return b.build_graph()


def test_connector_in_collapsed_block_names_source_of_selected_repeat(open_page):
    page = open_page(build_residual_blocks(6, 40), fold=True)
    search_for(page, "layers.5.add")
    connector = page.locator("g.edge.selected a")
    expect(connector.locator("text")).to_have_text("Add layers.4.add")
    connector.click()
    expect(locate_selected_name(page)).to_have_text("layers.4.add")


def test_block_input_edge_names_source_in_previous_repeat(open_page):
    page = open_page(build_residual_blocks(6, 5), fold=True)
    search_for(page, "layers.4.step0")
    expect(page.locator("g.edge.selected a text")).to_have_text("Add layers.3.add")
    expect(page.locator(".inactive")).to_have_count(1)
    search_for(page, "layers.0.step0")
    expect(locate_node_box(page, "layers.0.step0")).to_be_visible()
    expect(page.locator(".inactive, #picture a")).to_have_count(0)


def test_collapsed_block_shows_bodies_of_selected_repeat(open_page):
    b = Builder()
    x = b.add_input("x")
    for index in range(8):
        inner = Builder()
        start = inner.add_input(f"in{index}")
        end = inner.add_output(inner.add_op("Tanh", start, name=f"cell{index}"), f"out{index}")
        body = Body("body", inner.build_graph(), (PortMap(0, start),), (PortMap(0, end),))
        x = b.add_op(
            "Loop", b.add_op("Abs", x, name=f"abs{index}"), name=f"loop{index}", bodies=(body,)
        )
        x = b.add_op("Exp", b.add_op("Sin", x, name=f"sin{index}"), name=f"exp{index}")
    b.add_output(x, "y")
    page = open_page(b.build_graph(), fold=True)
    search_for(page, "loop5")
    locate_node_box(page, "cell5").click()
    expect(locate_selected_name(page)).to_have_text("cell5")
    page.click("#details >> text=Next")
    expect(locate_node_box(page, "loop6")).to_be_visible()
    page.click("text=Close bodies")
    search_for(page, "loop5")
    page.click("g.body")
    expect(locate_node_box(page, "cell5")).to_be_visible()


def test_selecting_undrawn_node_highlights_nothing(open_page):
    page = open_page(SAMPLES / "cnn.xml", only="block2*")
    search_for(page, "stem.relu")
    expect(page.locator("#details")).to_contain_text("not drawn")
    expect(page.locator("g.node").first).to_be_visible()
    expect(page.locator(".selected")).to_have_count(0)


def test_details_distinguish_pruned_producer_from_unconnected_input(open_page):
    page = open_page(build_renaming_trace(), "#pass=3&name=head")
    for _ in range(5):
        producer_links = (
            page.locator("#details table").filter(has_text="MatMul").locator("button.link")
        )
        if "has not kept" in page.inner_text("#details"):
            break
        (
            producer_links if producer_links.count() else page.locator("#details button.link")
        ).first.click()
    expect(page.locator("#details")).to_contain_text("from a node that the trace has not kept")
    expect(page.locator("#details")).not_to_contain_text("not connected")


def test_details_of_changed_weight_do_not_show_none_as_old_value(open_page):
    page = open_page(build_corrupted_weight_diff())
    search_for(page, "w5")
    expect(page.locator("#details")).to_contain_text("changed, max difference")
    expect(page.locator("#details td", has_text="none")).to_have_count(0)


def test_selected_edges_differ_in_color_from_added_edges(open_page):
    page = open_page(irdot.diff(SAMPLES / "cnn.xml", SAMPLES / "cnn_int8.xml"), full=True)
    search_for(page, "stem.relu")
    ink, added = "rgb(28, 33, 41)", "rgb(0, 114, 178)"
    expect(page.locator(".selected > .line:not(.added, .removed)").first).to_have_css("stroke", ink)
    expect(page.locator(".selected > .line.added").first).to_have_css("stroke", added)


def test_trace_search_finds_node_by_first_name_and_shows_history(open_page):
    page = open_page(build_renaming_trace(), "#pass=3")
    search_for(page, "layers.1.softmax")
    expect(page.locator("#caption strong")).to_have_text("2 Rename")
    expect(page.locator(".history .entry")).to_contain_text(["renamed to probs", "removed"])
    page.locator(".history .entry").last.click()
    expect(page.locator("#caption strong")).to_have_text("4 DropSoftMax")
    expect(page.locator("g.node.selected")).to_contain_text("probs")


def test_trace_search_finds_pass_by_name(open_page):
    page = open_page(build_renaming_trace())
    search_for(page, "droptanh")
    expect(page.locator("#picture")).to_contain_text("− Tanh")


def test_single_pass_page_shows_full_node_history(open_page):
    trace = build_renaming_trace()
    page = open_page(trace.select_steps(trace.steps[-1:]))
    search_for(page, "probs")
    expect(page.locator(".history .entry")).to_contain_text(["2 Rename", "4 DropSoftMax"])


def test_diff_search_finds_node_by_old_name(open_page):
    graph = build_decoder(2)
    page = open_page(
        irdot.diff(graph, replace_node_fields(graph, graph.node("layers.1.qk").key, name="scores"))
    )
    search_for(page, "layers.1.qk")
    expect(locate_selected_name(page)).to_have_text("scores")


def test_details_of_removed_node_show_old_edges_and_replacement(open_page):
    page = open_page(irdot.diff(SAMPLES / "transformer.xml", SAMPLES / "transformer_fused.xml"))
    search_for(page, "Sigmoid layers.2")
    expect(page.locator("#details h3")).to_contain_text(["Inputs before", "Outputs before"])
    page.locator("h3:text-is('Replaced by') + div button").first.click()
    expect(page.locator("#details h2")).to_have_text("Swish")
    expect(page.locator("h3:text-is('Replaces') + div")).to_contain_text("− Sigmoid")


def test_details_of_rewired_node_show_old_and_new_source(open_page):
    graph = build_decoder(2)
    mix, other = graph.node("layers.1.mix"), graph.node("layers.1.norm")
    page = open_page(
        irdot.diff(
            graph, replace_node_fields(graph, mix.key, inputs=(mix.inputs[0], Input(other.key)))
        )
    )
    search_for(page, "layers.1.mix")
    row = page.locator("#details tr", has_text="layers.1.norm").last
    expect(row).to_contain_text("before: MatMul layers.1.v")


def test_port_map_links_into_body_and_back(open_page):
    path = SAMPLES / "control_flow.xml"
    loop = next(node for node in irdot.load(path).nodes.values() if node.op == "Loop")
    (body,) = loop.bodies
    page = open_page(path, f"#n{loop.key}")
    sliced = page.locator("#details tr", has_text="start=0, end=-1, stride=1")
    sliced.locator("button").click()
    expect(locate_selected_name(page)).to_have_text(body.graph.nodes[body.inputs[0].node].name)
    sliced.locator("button").first.click()
    expect(locate_selected_name(page)).to_have_text(loop.name)


def test_consumer_list_pages_to_last_consumer(open_page):
    page = open_page(build_decoder(130))
    search_for(page, "mask/convert")
    page.click("#details >> text=100 of 130 are listed")
    page.click("#details >> text=layers.129.masked")
    expect(locate_selected_name(page)).to_have_text("layers.129.masked")
