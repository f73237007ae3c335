"""End-to-end tests of the viewer in a browser."""

import pytest
from playwright.sync_api import expect

import irdot
from tests.builders import CORPUS, SAMPLES, build_decoder, build_hostile_graph, replace_node_fields
from tests.draw.html.pages import locate_node_box, search_for
from tests.draw.verifications import HTML_INJECTION, build_corrupted_weight_diff, build_verification


def test_click_shows_details_and_updates_url(open_page):
    page = open_page(SAMPLES / "cnn_int8.xml")
    expect(locate_node_box(page, "image")).to_be_in_viewport()
    locate_node_box(page, "stem").first.click()
    expect(page.locator("#details")).to_contain_text("auto_padexplicit")
    expect(page.locator("g.edge.selected")).to_have_count(2)
    page.click("#details >> text=Multiply stem.weight/dequantize")
    expect(page.locator("#details h2")).to_have_text("Multiply")
    reopened = open_page(SAMPLES / "cnn_int8.xml", "#" + page.url.partition("#")[2])
    expect(reopened.locator("#details p")).to_have_text("stem.weight/dequantize")


def test_pan_zoom_minimap_and_theme_controls_take_effect(open_page):
    page = open_page(build_decoder(30), fold=False)
    world = page.locator("#world")
    for action in (
        lambda: page.mouse.wheel(0, 500),
        lambda: page.keyboard.press("ArrowDown"),
        lambda: page.keyboard.press("+"),
        lambda: (page.mouse.down(), page.mouse.move(500, 300), page.mouse.up()),
        lambda: page.click("#minimap"),
        lambda: page.keyboard.press("0"),
    ):
        before = world.get_attribute("transform")
        page.mouse.move(400, 500)
        action()
        expect(world).not_to_have_attribute("transform", before)
    page.click("#theme")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")


def test_connector_click_selects_other_endpoint(open_page):
    page = open_page(build_decoder(40), fold=False)
    search_for(page, "layers.39.masked")
    page.locator("g.edge.selected a").click()
    expect(page.locator("g.node.selected")).to_contain_text("mask/convert")


def test_search_selects_node_in_collapsed_block_and_next_changes_repeat(open_page):
    page = open_page(build_decoder(30), fold=True)
    search_for(page, "softmax axis=1 [3,3] layers.17")
    expect(locate_node_box(page, "layers.17.softmax")).to_be_in_viewport()
    page.click("#details >> text=Next")
    expect(page.locator("#details")).to_contain_text("repeat 19 of 30")
    expect(locate_node_box(page, "layers.18.mix")).to_be_visible()
    assert page.evaluate(FIND_OVERFLOW_SCRIPT) == []


def test_bodies_expand_and_collapse(open_page):
    page = open_page(SAMPLES / "control_flow.xml")
    expect(locate_node_box(page, "cell.mix")).to_be_visible()
    page.click("text=Close bodies")
    expect(locate_node_box(page, "cell.mix")).to_have_count(0)
    page.locator("g.body", has_text="else_body").click()
    expect(locate_node_box(page, "clamp")).to_be_visible()
    page.click("text=Close choice > else_body")
    expect(page.locator("g.node.selected")).to_contain_text("choice")
    search_for(page, "tanh")
    expect(locate_node_box(page, "cell.tanh")).to_be_in_viewport()


def test_diff_page_steps_through_changes(open_page):
    page = open_page(irdot.diff(SAMPLES / "transformer.xml", SAMPLES / "transformer_fused.xml"))
    page.click("#list >> text=4x Sigmoid, Multiply => Swish")
    expect(page.locator("#details")).to_contain_text("opMultiplySwish")
    page.keyboard.press("n")
    expect(page.locator("g.node.selected")).to_contain_text("layers.1.mlp/act")
    expect(page.locator("#list")).to_contain_text("6 of 8 changes")


def test_trace_page_opens_each_pass(open_page):
    trace, graph = irdot.Trace(), build_decoder(3)
    trace.record("start", graph)
    for op in ("Tanh", "SoftMax"):
        graph = irdot.simplify(graph, hide=op)
        trace.record(f"drop {op}", graph)
    page = open_page(trace)
    expect(page.locator("#picture")).to_contain_text("− Tanh")
    page.click("#list >> text=drop SoftMax")
    for _ in range(3):
        page.keyboard.press("n")
    expect(page.locator("g.node.selected")).to_contain_text("layers.2.softmax")
    expect(open_page(trace, "#pass=2").locator("#picture")).to_contain_text("− SoftMax")


def test_markup_in_names_is_shown_as_text(open_page):
    page = open_page(build_hostile_graph().replace(name="</title><img src=x onerror=alert(1)>"))
    search_for(page, "onerror")
    expect(page.locator("#details h2")).to_have_text("</script><img src=x onerror=alert(1)>")
    expect(page.locator("img")).to_have_count(0)


def test_verification_page_selects_worst_layer_and_shows_report(open_page):
    result = build_verification(build_decoder(80), {"layers.61.v": 0.5, "layers.7.q": 0.01})
    page = open_page(result, fold=False)
    expect(locate_node_box(page, "layers.61.v")).to_be_in_viewport()
    expect(page.locator("g.node.selected")).to_contain_text("own error 50%")
    verdict, localization, *_, closing = str(result).splitlines()
    expect(page.locator("#list div.entry")).to_contain_text([verdict, localization, closing])
    expect(page.locator("#list button.entry")).to_have_count(len(result.layers))
    expect(page.locator("#plot")).to_contain_text("tolerance 0.01%")


def test_rows_bars_and_keys_select_layer(open_page):
    page = open_page(
        build_verification(build_decoder(80), {"layers.61.v": 0.5, "layers.7.q": 0.01}), fold=False
    )
    selected = page.locator("g.node.selected")
    page.locator("#list button.entry").nth(1).click()
    expect(selected).to_contain_text("layers.7.q")
    expect(selected).to_be_in_viewport()
    expect(page.locator("#details")).to_contain_text("own error 1%")
    page.locator("#plot a rect").last.click()
    expect(selected).to_contain_text("layers.61.v")
    expect(page.locator("#list .current")).to_contain_text("layers.61.v")
    page.keyboard.press("n")
    expect(selected).to_contain_text("layers.7.q")


def test_url_fragment_overrides_worst_layer_selection(open_page):
    graph = build_decoder(8)
    page = open_page(
        build_verification(graph, {"layers.6.v": 0.5}), f"#n{graph.node('layers.1.k').key}"
    )
    expect(page.locator("g.node.selected")).to_contain_text("layers.1.k")


def test_markup_in_verification_names_is_shown_as_text(open_page):
    graph = build_decoder(2)
    graph = replace_node_fields(graph, graph.node("layers.1.v").key, name=HTML_INJECTION)
    page = open_page(build_verification(graph, {HTML_INJECTION: 0.5}))
    expect(page.locator("#list .current")).to_contain_text(HTML_INJECTION)
    expect(page.locator("#plot text.tensor")).to_contain_text(HTML_INJECTION)
    expect(page.locator("img")).to_have_count(0)


def test_diff_summary_lists_weight_anomalies_first(open_page):
    page = open_page(build_corrupted_weight_diff())
    first = page.locator("#list button.entry").first
    expect(first).to_contain_text("weights are off by 200%")
    first.click()
    expect(page.locator("g.node.selected")).to_contain_text("layers.5.v")
    expect(page.locator("#details")).to_contain_text("weights are off by 200%")


FIND_OVERFLOW_SCRIPT = """() =>
[...document.querySelectorAll("g.node, g.fold, g.body, a")].flatMap(group => {
    const box = group.querySelector("rect").getBBox();
    return [...group.querySelectorAll("text")].filter(text => {
        const b = text.getBBox();
        return b.width && (b.x < box.x || b.y < box.y
            || b.x + b.width > box.x + box.width || b.y + b.height > box.y + box.height);
    }).map(text => text.textContent);
})"""


@pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")
def test_svg_text_fits_its_box_in_browser(open_page):
    models = [
        path for directory in filter(None, (SAMPLES, CORPUS)) for path in directory.rglob("*.xml")
    ]
    for source in (build_hostile_graph(), *models):
        page = open_page(source, suffix="svg")
        assert page.evaluate(FIND_OVERFLOW_SCRIPT) == [], source
        page.close()
