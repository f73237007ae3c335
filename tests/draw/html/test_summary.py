"""The summary panel has the complete text report, with links to nodes."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

import irdot
from irdot.graph.node import Input
from tests.builders import (
    SAMPLES,
    build_decoder,
    get_corpus_path,
    parse_onnx_model,
    replace_node_fields,
)
from tests.draw.html.pages import (
    get_summary_text,
    locate_selected_name,
    normalize_whitespace,
    search_for,
)
from tests.draw.verifications import build_corrupted_weight_diff

DIFFS = {
    "missed site": lambda: irdot.diff(SAMPLES / "cnn.xml", SAMPLES / "cnn_int8.xml"),
    "unrelated": lambda: irdot.diff(SAMPLES / "cnn.xml", SAMPLES / "transformer.xml"),
    "identical": lambda: irdot.diff(SAMPLES / "cnn.xml", SAMPLES / "cnn.xml"),
    "weight anomaly": build_corrupted_weight_diff,
}
FIND_COLOR_ROWS_SCRIPT = """color => {
    const canvas = document.getElementById("minimap");
    const {data} = canvas.getContext("2d").getImageData(canvas.width >> 2, 0, 1, canvas.height);
    return [...Array(canvas.height).keys()]
        .filter(y => color.every((value, channel) => data[4 * y + channel] === value))
        .map(y => y / canvas.height);
}"""


@pytest.mark.parametrize("build_diff", DIFFS.values(), ids=DIFFS)
def test_diff_summary_starts_with_full_report(open_page, build_diff):
    changes = build_diff()
    page = open_page(changes)
    assert get_summary_text(page).startswith(normalize_whitespace(str(changes)))
    assert all(
        normalize_whitespace(rewrite.summary) in get_summary_text(page)
        for rewrite in changes.rewrites
    )
    expect(page.locator("#summary .entry").nth(1)).to_be_in_viewport()


def test_diff_summary_includes_caveat(open_page, tmp_path):
    without_weights = shutil.copy(SAMPLES / "cnn.xml", tmp_path)
    changes = irdot.diff(SAMPLES / "cnn.xml", without_weights)
    assert changes.caveats[0] in get_summary_text(open_page(changes))


def test_missed_rewrite_site_links_to_node(open_page):
    page = open_page(DIFFS["missed site"]())
    page.click("#summary >> text=skipped: block2.shortcut")
    expect(page.locator("g.node.selected")).to_contain_text("block2.shortcut")


def test_legend_stays_visible_after_navigation(open_page):
    page = open_page(
        irdot.diff(build_decoder(30), irdot.simplify(build_decoder(30), hide="Tanh")), full=True
    )
    search_for(page, "head")
    expect(page.locator("#legend")).to_contain_text("− removed")
    expect(page.locator("#legend")).to_be_in_viewport()


def build_dump_trace(directory, *samples):
    paths = [directory / f"pass{index}.xml" for index in range(len(samples))]
    for path, sample in zip(paths, samples):
        if sample:
            irdot.save(irdot.load(SAMPLES / f"{sample}.xml"), path)
        else:
            path.write_text("<net><layers>")
    return irdot.trace_files(paths)


def test_trace_page_reports_unreadable_dump_and_warns_on_next_pass(open_page, tmp_path):
    trace = build_dump_trace(tmp_path, "transformer", None, "transformer_fused")
    page = open_page(trace, ready_selector="#summary .entry")
    assert all(
        normalize_whitespace(line) in get_summary_text(page) for line in str(trace).splitlines()[:2]
    )
    expect(page.locator("#caption")).to_contain_text(trace.steps[1].problem)
    page.click("#summary >> text=pass2")
    expect(page.locator("#caption")).to_contain_text("includes the changes of 1 pass1")


def test_trace_summary_reports_unreadable_last_dump(open_page, tmp_path):
    trace = build_dump_trace(tmp_path, "cnn", None)
    assert get_summary_text(
        open_page(trace, ready_selector="#summary .entry")
    ) == normalize_whitespace(str(trace))


def test_trace_page_without_changes_reports_it_and_handles_keys(open_page, tmp_path):
    page = open_page(build_dump_trace(tmp_path, "cnn", "cnn"), ready_selector="#summary .entry")
    assert "0 of 2 passes changed it" in get_summary_text(page)
    for key in ("n", "p", "0", "+", "Home", "Escape", "ArrowDown"):
        page.keyboard.press(key)
    page.click("#viewport")
    search_for(page, "stem.relu")
    expect(page.locator("#details")).to_contain_text("No pass changed it.")


def disconnect_second_input(graph, name):
    node = graph.node(name)
    return replace_node_fields(graph, node.key, inputs=(node.inputs[0], Input(None)))


def test_trace_error_entry_links_to_node(open_page):
    trace = irdot.Trace()
    trace.record("start", build_decoder(3))
    trace.record("Break", disconnect_second_input(build_decoder(3), "layers.1.mix"))
    page = open_page(trace)
    assert get_summary_text(page) == normalize_whitespace(str(trace))
    expect(page.locator("#caption")).to_contain_text("error from here on")
    page.click("#summary >> text=error from here on")
    expect(locate_selected_name(page)).to_have_text("layers.1.mix")


def test_findings_link_to_nodes_and_appear_on_minimap(open_page):
    graph = disconnect_second_input(build_decoder(8), "layers.6.mix")
    findings = irdot.check(graph)
    page = open_page(graph)
    assert all(
        normalize_whitespace(line) in get_summary_text(page) for line in str(findings).splitlines()
    )
    warning = findings.of("warning")[0]
    page.locator("#summary button", has_text=warning.message).first.click()
    expect(locate_selected_name(page)).to_have_text(warning.node)
    expect(page.locator("#details")).to_contain_text(warning.message)
    for color in ([0xD1, 0x15, 0x1F], [0xE6, 0x9F, 0x00]):
        assert 0.6 < min(page.evaluate(FIND_COLOR_ROWS_SCRIPT, color)) < 0.95


def test_slowest_node_entries_link_to_nodes(open_page):
    path = get_corpus_path("models/resnet50_exec.xml")
    page = open_page(path)
    slowest = irdot.stats(path).slowest[0]
    page.locator("#summary button", has_text=" us").first.click()
    expect(locate_selected_name(page)).to_have_text(slowest.name)


def test_weights_option_adds_statistics_and_histogram(open_page):
    stored = np.random.default_rng(0).integers(-100, 100, (64, 32)).astype("i1")
    text = "(float[1,64] x) => (float[1,32] y) { w = DequantizeLinear(q, s) y = MatMul(x, w) }"
    model = parse_onnx_model(text, q=stored, s=np.float32(0.25))
    page = open_page(model)
    search_for(page, "MatMul")
    expect(page.locator(".histogram")).to_have_count(0)
    page = open_page(model, weights=True)
    search_for(page, "MatMul")
    expect(page.locator("#details")).to_contain_text(f"mean{stored.mean() / 4:.4g}")
    expect(page.locator("#details")).to_contain_text("range-25 to 24.75")
    expect(page.locator(".histogram div")).to_have_count(40)


def test_details_report_unavailable_weights(open_page, tmp_path):
    page = open_page(shutil.copy(SAMPLES / "cnn.xml", tmp_path), weights=True)
    search_for(page, "stem")
    expect(page.locator("#details")).to_contain_text("not read")


def test_weights_option_is_rejected_for_svg_output(tmp_path):
    with pytest.raises(irdot.UsageError, match="output of a single graph"):
        irdot.render(SAMPLES / "cnn.xml", tmp_path / "g.svg", weights=True)
