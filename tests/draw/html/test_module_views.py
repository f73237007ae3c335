"""The overview and the module views in the page of a large model."""

import pytest
from playwright.sync_api import expect

import irdot
from irdot.draw.html.module_views import build_module_views
from irdot.draw.view import Style, View
from irdot.draw.writers.svg_writer import format_element_id
from tests.builders import parametrize_models
from tests.draw.html.pages import build_modular_graph, locate_selected_name, search_for
from tests.draw.verifications import build_verification


def locate_module_box(page, title):
    return page.locator(f"g.node:has(text.title:text-matches('{title}$'))")


@pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")
@parametrize_models(".xml", ".onnx")
def test_module_views_cover_every_node_and_are_reachable_from_boxes(path):
    graph = irdot.load(path)
    top, *others = views = build_module_views(View(graph), Style())
    reachable_keys = {
        key
        for view in views
        if view.get("isOverview")
        for keys in view["items"]["moduleViews"]
        for key in keys or ()
    }
    assert sorted(reachable_keys) == sorted(view["key"] for view in others)
    assert top["key"] not in reachable_keys
    node_ids = [(scope.address, key) for scope in graph.scopes() for key in scope.graph.nodes]
    assert {id for view in views for id in view["includedNodes"]} == set(
        map(format_element_id, node_ids)
    )


def test_module_views_share_rendering_only_between_equal_modules():
    views = {
        view["key"]: view
        for view in build_module_views(View(build_modular_graph(30, outlier_layer=7)), Style())
    }
    assert views["layers.20.mlp"]["sameAs"] == views["layers.8.mlp"]["sameAs"]
    assert "alpha=2" in "".join(views["layers.7.mlp"]["items"]["markup"])


def test_box_click_enters_module_and_breadcrumb_leaves_it(open_page):
    page = open_page(build_modular_graph(30))
    expect(page.locator("#picture")).to_contain_text("layers.{0..")
    locate_module_box(page, "mlp").click()
    expect(page.locator(".breadcrumb")).to_have_text("overview › layers.0.mlp")
    page.locator("g.node", has_text="layers.0.mlp.act").click()
    page.click("#caption >> text=Next")
    page.keyboard.press("Enter")
    expect(page.locator(".breadcrumb")).to_have_text("overview › layers.2.mlp")
    expect(locate_selected_name(page)).to_have_text("layers.2.mlp.act")
    page.click(".breadcrumb button")
    expect(locate_module_box(page, "mlp")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("g.node.selected")).to_contain_text("layers.2.mlp.act")


def test_search_url_and_edge_stubs_reach_nodes_inside_modules(open_page):
    page = open_page(build_modular_graph(30))
    search_for(page, "layers.17.mlp.down.w")
    expect(page.locator("g.node.selected text.name")).to_contain_text("17.mlp.down")
    reopened = open_page(build_modular_graph(30), page.evaluate("location.hash"))
    expect(reopened.locator(".breadcrumb")).to_contain_text("layers.17.mlp")
    reopened.click("#picture >> text=to Add")
    expect(locate_selected_name(reopened)).to_have_text("layers.17.mlp_add")
    reopened.click("#caption >> text=whole graph")
    expect(reopened.locator("g.node.selected")).to_contain_text("layers.17.mlp_add")


def test_diff_box_opens_changed_repeat(open_page):
    page = open_page(irdot.diff(build_modular_graph(30), build_modular_graph(30, outlier_layer=7)))
    locate_module_box(page, "~ mlp").click()
    expect(page.locator(".breadcrumb")).to_contain_text("layers.7.mlp")
    expect(page.locator("#picture")).to_contain_text("alpha 1 -> 2")


def test_verification_box_opens_worst_repeat(open_page):
    page = open_page(
        build_verification(
            build_modular_graph(30), {"layers.21.attn.out": 0.5, "layers.3.attn.q": 0.01}
        )
    )
    expect(page.locator("#panel")).to_be_hidden()
    locate_module_box(page, "attn").click()
    expect(page.locator(".breadcrumb")).to_contain_text("layers.21.attn")
    expect(page.locator("#picture")).to_contain_text("own error 50%")
