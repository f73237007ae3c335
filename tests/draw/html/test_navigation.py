"""Search, URL fragments, keyboard focus and narrow screens."""

import re

import pytest
from playwright.sync_api import expect

import irdot
from tests.builders import SAMPLES, build_decoder, replace_node_fields
from tests.draw.html.pages import (
    build_renaming_trace,
    locate_node_box,
    locate_selected_name,
    search_for,
)
from tests.draw.verifications import build_verification


def get_fragment(page):
    return page.evaluate("location.hash")


def test_search_ranks_whole_words_and_ops_first(open_page):
    graph = build_decoder(60)
    page = open_page(
        replace_node_fields(graph, graph.node("layers.3.out").key, name="layers.3.out/MatMul_57")
    )
    search_for(page, "57 out")
    names = page.locator("#results small")
    expect(names).to_have_text(["layers.57.out", "layers.57.out.weight", "layers.3.out/MatMul_57"])


def test_search_finds_node_by_id_and_by_box_text(open_page):
    graph = irdot.load(SAMPLES / "control_flow.xml")
    loop = next(node for node in graph.nodes.values() if node.op == "Loop")
    inner = loop.bodies[0].graph.node("cell.mix")
    page = open_page(graph)
    search_for(page, f"#{loop.id}")
    expect(locate_selected_name(page)).to_have_text(loop.name)
    search_for(page, f"#{loop.id}/body/{inner.id}")
    expect(locate_selected_name(page)).to_have_text("cell.mix")
    page = open_page(build_decoder(9), fold=True)
    box_text = locate_node_box(page, "layers.0.norm").locator("text.const").text_content()
    search_for(page, f"{box_text} layers.7")
    expect(locate_selected_name(page)).to_have_text("layers.7.norm")


def test_search_results_are_paged_and_follow_enter_key(open_page):
    page = open_page(build_decoder(40))
    page.fill("#search", "matmul")
    expect(page.locator("#results .more")).to_contain_text("100 of 240 are listed")
    page.keyboard.press("Shift+Enter")
    expect(page.locator("#count")).to_have_text("240 of 240 found")
    expect(page.locator("#results .current")).to_contain_text("layers.39.out")
    expect(page.locator("#results .current")).to_be_in_viewport()


def test_url_stores_pass_number_view_and_position(open_page):
    page = open_page(build_renaming_trace())
    page.click("#summary >> text=DropSoftMax")
    page.click("#caption >> text=every change")
    page.locator("g.node", has_text="probs").click()
    page.keyboard.press("+")
    expect(page).to_have_url(re.compile(r"#pass=4&view=every\+change&node=n\d+&name=probs&at="))
    reopened = open_page(build_renaming_trace(), get_fragment(page))
    expect(reopened.locator("#caption .current")).to_have_text("every change")
    assert reopened.locator("g.node.selected").bounding_box() == pytest.approx(
        page.locator("g.node.selected").bounding_box(), abs=2
    )


@pytest.mark.parametrize(
    "stale_fragment", ["#pass=77", "#pass=2&node=n999", "#pass=2&node=n9&name=gone"]
)
def test_stale_url_shows_notice_and_adds_no_history_entry(open_page, stale_fragment):
    page = open_page(build_renaming_trace(), stale_fragment)
    expect(page.locator("#caption")).to_contain_text("which this page does not have")
    expect(page.locator("#panel")).to_be_hidden()
    page.locator("g.node").first.click()
    page.go_back()
    assert page.url == "about:blank"


def test_url_finds_node_by_name_when_id_differs(open_page):
    page = open_page(build_decoder(3), "#node=n5&name=layers.2.mix")
    expect(page.locator("g.node.selected")).to_contain_text("layers.2.mix")


def test_back_button_restores_previous_pass(open_page):
    page = open_page(build_renaming_trace())
    page.click("#summary >> text=DropTanh")
    page.go_back()
    expect(page.locator("#caption strong")).to_have_text("2 Rename")


def test_repeat_stepper_keeps_focus_and_selected_weight(open_page):
    page = open_page(build_decoder(30), fold=True)
    search_for(page, "layers.17.k.weight")
    page.click("#details >> text=Next")
    page.keyboard.press("Enter")
    expect(locate_selected_name(page)).to_have_text("layers.19.k.weight")


def test_next_button_keeps_position_and_focus_after_deselection(open_page):
    page = open_page(irdot.diff(SAMPLES / "transformer.xml", SAMPLES / "transformer_fused.xml"))
    page.click("#next")
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_have_text("3 of 8 changes")


def test_cluster_background_click_does_not_move_viewport(open_page):
    page = open_page(build_decoder(30), fold=True)
    search_for(page, "layers.17.add")
    expect(locate_node_box(page, "layers.17.add")).to_be_in_viewport()
    before = page.get_attribute("#world", "transform")
    frame = page.locator("g.fold rect").bounding_box()
    page.mouse.click(frame["x"] + 4, locate_node_box(page, "layers.17.add").bounding_box()["y"])
    expect(page.locator("#panel")).to_be_hidden()
    expect(locate_node_box(page, "layers.17.add")).to_be_in_viewport()
    assert page.get_attribute("#world", "transform") == before


@pytest.mark.parametrize("width", [390, 820])
def test_narrow_screen_shows_graph_and_panels_close(open_page, width):
    page = open_page(build_verification(build_decoder(8), {"layers.6.v": 0.5}), width=width)
    viewport = page.locator("#viewport").bounding_box()
    assert viewport["width"] == width
    assert viewport["height"] > 300
    expect(page.locator("g.node.selected")).to_be_in_viewport(ratio=0.9)
    expect(page.locator("#summary .entry").first).to_be_in_viewport()
    page.keyboard.press("n")
    page.click("#close-panel")
    page.click("#close-list")
    assert page.locator("#viewport").bounding_box()["height"] > 600
    page.click("#toggle-list")
    expect(page.locator("#summary")).to_contain_text("one layer stands out")
    assert page.evaluate("document.documentElement.scrollWidth") == width
