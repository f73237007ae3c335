"""Renderings of verifications, weight anomalies and user-defined `color_by` mappings."""

import math
import subprocess
import sys
from xml.etree.ElementTree import fromstring

import numpy as np
import onnx
import pytest

import irdot
from irdot.draw.scene import colors
from tests.builders import SAMPLES, build_decoder
from tests.draw.geometry import (
    SVG,
    assert_graph_is_fully_drawn,
    assert_valid_geometry,
    find_groups,
    find_rects,
)
from tests.draw.verifications import (
    HTML_INJECTION,
    build_corrupted_weight_diff,
    build_matmul_stack,
    build_verification,
)
from tests.missing_onnxruntime import needs_onnxruntime


def find_node_boxes(svg):
    """Return the SVG group of each node box, by node name."""
    nodes = find_groups(fromstring(svg), "node")
    return {box.findtext(f"{SVG}title").split("\n")[0]: box for box in nodes}


def get_fill_colors(svg):
    return {
        name: box.findall(f"{SVG}rect")[1].get("fill") for name, box in find_node_boxes(svg).items()
    }


def get_texts(element):
    return [text.text for text in element.iter(f"{SVG}text")]


def get_caption_lines(svg):
    return get_texts(find_groups(fromstring(svg), "caption")[0])


def compute_luminance(color):
    """Return the WCAG relative luminance of the hex string `color`."""
    channels = [((byte / 255 + 0.055) / 1.055) ** 2.4 for byte in bytes.fromhex(color[1:])]
    return np.dot(channels, (0.2126, 0.7152, 0.0722))


def test_injected_fault_is_darkest_and_shows_errors_of_report():
    result = irdot.verify(
        build_matmul_stack([1] * 30), build_matmul_stack([1] * 17 + [1.5] + [1] * 12)
    )
    svg = irdot.render(result).svg
    fill_colors = get_fill_colors(svg)
    assert set(fill_colors) == {"layers.16.act", "layers.17.v", "layers.17.act"}
    assert min(fill_colors, key=lambda name: compute_luminance(fill_colors[name])) == "layers.17.v"
    assert "own error 50%, cumulative error 50%" in get_texts(find_node_boxes(svg)["layers.17.v"])
    assert get_caption_lines(svg)[1:3] == str(result).splitlines()[:2]
    assert {"50%  layers.17.v (MatMul)", "tolerance 0.01%"} <= set(get_caption_lines(svg))
    assert_valid_geometry(svg)


def test_heatmap_is_logarithmic_and_titles_have_sufficient_contrast():
    errors = {"layers.0.q": 0.2, "layers.0.k": 0.02, "layers.0.v": 0.002, "layers.1.q": None}
    svg = irdot.render(build_verification(build_decoder(2), errors)).svg
    fill_colors = get_fill_colors(svg)
    names = "layers.0.q", "layers.0.k", "layers.0.v", "layers.1.k"
    assert [fill_colors[name] for name in names] == list(
        map(colors.get_heat_color, (1, 0.575, 0.15, 0))
    )
    assert (fill_colors["layers.1.q"], fill_colors["x"]) == (colors.NOT_FINITE, colors.PALE)
    assert {"not measured", "rounding error", "2%", "20%", "not finite"} <= set(
        get_caption_lines(svg)
    )
    for name, box in find_node_boxes(svg).items():
        dark, light = sorted(
            map(compute_luminance, (fill_colors[name], box.find(f"{SVG}text").get("fill")))
        )
        assert (light + 0.05) / (dark + 0.05) > 4


def test_error_plot_orders_bars_by_depth_on_log_scale():
    graph = build_decoder(3)
    errors = {"layers.0.mix": 0.1, "layers.1.mix": 1e-4, "layers.2.mix": 1e-3}
    root = fromstring(irdot.render(build_verification(graph, errors)).svg)
    links = find_groups(root, "figure")[0].iter(f"{SVG}a")
    bars = {a.get("href"): bar for a in links for bar in a.iter(f"{SVG}rect")}
    first, second, third = (bars[f"#n{graph.node(name).key}"] for name in errors)
    assert float(first.get("x")) < float(second.get("x")) < float(third.get("x"))
    high, low, middle = (float(bar.get("y")) for bar in (first, second, third))
    assert low - high == pytest.approx(3 * (low - middle), abs=0.3)
    tolerance = root.find(f".//{SVG}path[@class='tolerance dashed']")
    assert float(tolerance.get("d").partition("l")[0].split()[1]) == low


def test_matching_models_have_only_lightest_colors():
    result = build_verification(build_decoder(9), {"layers.3.q": 3e-6})
    assert set(get_fill_colors(irdot.render(result, full=True).svg).values()) == {
        colors.get_heat_color(0),
        colors.PALE,
    }
    assert find_node_boxes(irdot.render(result).svg) == {}


@pytest.mark.parametrize("tolerance", [0, 1e-30, 1e30, math.inf])
def test_error_plot_accepts_extreme_tolerances(tolerance):
    result = build_verification(build_decoder(1), {}, default_error=0.0)
    result.tolerance = tolerance
    assert len(find_rects(fromstring(irdot.render(result).svg), "plot")) == 1


def test_repeated_block_hides_no_outlier_and_shows_no_per_instance_error():
    errors = {f"layers.{index}.v": 0.01 / index for index in (9, 20, 31, 42, 53)}
    svg = irdot.render(build_verification(build_decoder(80), errors), full=True).svg
    assert find_groups(fromstring(svg), "fold")
    assert errors.keys() <= find_node_boxes(svg).keys()
    assert not any("own error" in text for text in get_texts(find_node_boxes(svg)["layers.0.v"]))


def test_full_draws_every_node():
    graph = build_decoder(9, loop=True)
    assert_graph_is_fully_drawn(
        graph, irdot.render(build_verification(graph, {"loop": 0.1}), full=True).svg
    )


def test_deep_model_with_errors_in_all_layers_fits_png(tmp_path):
    result = build_verification(build_decoder(400), {"mask/convert": 0.5}, default_error=0.01)
    picture = irdot.render(result, tmp_path / "deep.png")
    assert (tmp_path / "deep.png").read_bytes().startswith(b"\x89PNG")
    assert "mask/convert" in find_node_boxes(picture.svg)
    assert len(find_node_boxes(picture.svg)) < 40


def test_single_model_verification_highlights_first_nan():
    svg = irdot.render(irdot.verify(build_matmul_stack([1] * 20 + [math.nan] + [1] * 9))).svg
    assert [name for name, fill in get_fill_colors(svg).items() if fill == colors.NOT_FINITE] == [
        "layers.20.v"
    ]
    assert get_caption_lines(svg)[2].startswith(
        "! the earliest NaN comes from layers.20.v (MatMul)"
    )


def test_dot_has_heatmap_colors_and_errors():
    dot = irdot.render(build_verification(build_decoder(1), {"layers.0.v": 0.5})).dot
    (line,) = [line for line in dot.splitlines() if 'name="layers.0.v"' in line]
    assert "own error 50%" in line
    assert f'fillcolor="{colors.get_heat_color(1)}"' in line
    assert f'fontcolor="{colors.BACKGROUND}"' in line


@needs_onnxruntime
def test_verify_full_requires_output_and_draws_all_layers(tmp_path):
    onnx.save(build_matmul_stack([1] * 30), tmp_path / "a.onnx")
    onnx.save(build_matmul_stack([1] * 29 + [2]), tmp_path / "b.onnx")

    def run_verify(*options):
        command = [sys.executable, "-m", "irdot", "verify", "a.onnx", "b.onnx", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert "--full does nothing without -o" in run_verify("--full").stderr
    assert run_verify("--full", "-o", "all.svg").returncode == 1
    assert "layers.0.v" in find_node_boxes((tmp_path / "all.svg").read_text("utf-8"))


@pytest.mark.parametrize("option", [{"color_by": "op"}, {"around": "x"}])
def test_render_rejects_graph_options_for_verification(option):
    with pytest.raises(irdot.UsageError, match="verification"):
        irdot.render(build_verification(build_decoder(1), {}), **option)


def test_diff_rendering_shows_layer_with_weight_anomaly():
    changes = build_corrupted_weight_diff()
    svg = irdot.render(changes).svg
    assert get_caption_lines(svg)[2] == str(changes).splitlines()[2]
    assert "! weights are off by 200%" in " ".join(get_texts(find_node_boxes(svg)["layers.5.v"]))


def test_color_by_numeric_mapping_draws_heatmap():
    graph = build_decoder(80)
    values = {
        "layers.70.q": np.float32(10),
        graph.node("layers.1.k"): 0,
        graph.node("layers.2.v.weight").key: 5,
        "layers.3.v": math.nan,
        "layers.4.v": None,
    }
    svg = irdot.render(graph, color_by=values).svg
    assert {name: fill for name, fill in get_fill_colors(svg).items() if fill != colors.PALE} == {
        "layers.70.q": colors.get_heat_color(1),
        "layers.1.k": colors.get_heat_color(0),
        "layers.2.v.weight": colors.get_heat_color(0.5),
        "layers.3.v": colors.NOT_FINITE,
        "layers.4.v": colors.NOT_FINITE,
    }
    assert get_caption_lines(svg)[-6:] == ["0", "2.5", "5", "7.5", "10", "not finite"]
    assert "10" in get_texts(find_node_boxes(svg)["layers.70.q"])


def test_color_by_string_mapping_draws_categories_including_subgraphs():
    categories = {"cell.mix": HTML_INJECTION, "cell.tanh": HTML_INJECTION, "clamp": "3"}
    svg = irdot.render(SAMPLES / "control_flow.xml", color_by=categories).svg
    assert [get_fill_colors(svg)[name] for name in categories] == [
        colors.BLUE,
        colors.BLUE,
        colors.ORANGE,
    ]
    assert get_caption_lines(svg)[-2:] == [HTML_INJECTION, "3"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"layers.0.sofmax": 1}, "no node is named 'layers.0.sofmax'; did you mean 'layers.0.soft"),
        ({999: 1}, "999 is not a node"),
        ({"x": 1, "head": "slow"}, "mixes numbers and strings: 1 and 'slow'"),
        ({"x": [1]}, "got list for 'x'"),
        ({"x": 1, 0: 2}, "two values"),
        ({}, "empty"),
        (["x"], "or a mapping, not list"),
    ],
)
def test_color_by_rejects_invalid_mapping(values, message):
    with pytest.raises(irdot.UsageError, match=message):
        irdot.render(build_decoder(1), color_by=values)
