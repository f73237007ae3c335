import random
import re
import struct
from collections import Counter
from xml.etree.ElementTree import fromstring

import networkx as nx
import openvino as ov
import pytest

import irdot
from irdot.analysis.statistics.parameters import iter_model_constants
from irdot.draw.overview.overview_builder import OverviewBuilder, render_overview_svg
from irdot.draw.scene import colors
from irdot.draw.view import Style, View
from irdot.draw.writers import png_pdf_writer
from irdot.graph.attrs import FrozenDict
from irdot.graph.node import Input
from tests.builders import (
    SAMPLES,
    Builder,
    build_decoder,
    build_hostile_graph,
    build_random_graph,
    build_staged_graph,
    get_corpus_path,
    parametrize_models,
    parse_onnx_model,
    replace_node_fields,
    shuffle_graph,
)
from tests.draw.geometry import SVG, assert_valid_geometry, find_groups
from tests.draw.verifications import HTML_INJECTION, build_matmul_stack, build_verification


def render_box_texts(source, **options):
    """Return the text lines of each box in the overview of `source`, title first."""
    root = fromstring(irdot.render(source, overview=True, **options).svg)
    return [[text.text for text in box.iter(f"{SVG}text")] for box in find_groups(root, "node")]


def render_titles(source, **options):
    return [title for title, *_ in render_box_texts(source, **options)]


def render_annotated_boxes(source):
    return [box for box in render_box_texts(source) if box[0][0] in "!~+−"]


def get_node_key(graph, name):
    return next(node.key for node in graph.nodes.values() if node.name == name)


def build_box_digraph(scene):
    """Return the digraph of boxes and of the cluster ports at which edges cross clusters."""
    return nx.DiGraph(
        (edge.exit_port or edge.source, edge.entry_port or edge.target)
        for inner in scene.collect_scenes()
        for edge in inner.edges
    )


def assert_valid_overview(graph, globs=()):
    overview = OverviewBuilder(View(graph), Style())
    layout = overview.build_layout(None, globs)
    top_level_clusters = [
        cluster
        for clusters in layout.clusters.values()
        for cluster in clusters
        if cluster.tree is overview.tree
    ]
    assert Counter(
        key for cluster in top_level_clusters for key in cluster.get_all_keys()
    ) == Counter(list(graph.nodes))
    assert nx.is_directed_acyclic_graph(build_box_digraph(layout.scene))
    svg = render_overview_svg(layout)
    assert_valid_geometry(svg)
    return layout, fromstring(svg)


def assert_fits_one_screen(graph):
    layout, root = assert_valid_overview(graph)
    op_count = len(graph.nodes) - len(graph.constants)
    assert min(5, op_count) <= len(find_groups(root, "node")) == len(layout.clusters) <= 60
    assert float(root.get("width")) <= 2000
    assert float(root.get("height")) <= 3000
    return layout


def parse_parameter_count(box, repeat_count):
    """Return the parameter count of `box` over all instances, and its maximum rounding error."""
    for row in box.rows:
        if match := re.match(r"([\d,.]+) (?:([MB]) )?parameters( in total)?", row.text):
            number, suffix, in_total = match.groups()
            unit = {None: 1, "M": 1e6, "B": 1e9}[suffix] * (1 if in_total else repeat_count)
            return float(number.replace(",", "")) * unit, 0.005 * unit if suffix else 0
    return 0, 0


@parametrize_models(".xml", ".onnx")
def test_overview_fits_one_screen_and_counts_all_nodes_and_parameters(path):
    try:
        graph = irdot.load(path)
    except irdot.LoadError:
        pytest.skip("no model")
    layout = assert_fits_one_screen(graph)
    total = tolerance = 0
    for box, clusters in layout.clusters.items():
        if clusters[0].tree.graph is graph:
            count, rounding = parse_parameter_count(box, len(clusters))
            total += count
            tolerance += rounding
    non_weight_count = sum(
        constant.parameters
        for constant in iter_model_constants(graph)
        if constant.parameters == 1 or constant.dtype in ("i64", "i32", "boolean")
    )
    assert total == pytest.approx(irdot.stats(graph).parameters - non_weight_count, abs=tolerance)


@pytest.mark.parametrize("seed", range(12))
def test_overview_of_random_graph_fits_one_screen(seed):
    assert_fits_one_screen(
        build_random_graph(random.Random(seed), 30 * seed + 2, cyclic=seed % 4 == 0)
    )


def test_overview_of_model_without_names_fits_one_screen():
    graph = shuffle_graph(build_decoder(30), random.Random(0), rename=True)
    assert_fits_one_screen(graph)
    assert re.search(r">x(28|29|30) ", irdot.render(graph, overview=True).svg)


def test_box_shows_name_ops_output_and_weights():
    b = Builder()
    x = b.add_input("x")
    for size, name in enumerate(("encoder", "middle", "decoder"), 2):
        x = b.add_op(
            "Layer", x, b.add_const(*[0.5] * 8 * size), name=f"/{name}/Layer", shape=(1, size)
        )
        x = b.add_op("Relu", x, name=f"/{name}/Relu", shape=(1, size))
    b.add_output(x, "y")
    assert ["middle", "Relu, Layer", "f32[1,3]", "24 parameters, f32", "2 ops"] in render_box_texts(
        b.build_graph()
    )


def test_box_counts_additional_outputs():
    b = Builder()
    first = b.add_op("Relu", b.add_input("x"), name="/both/Relu")
    b.add_output(b.add_op("Tanh", first, name="/both/Tanh"), "y")
    b.add_output(b.add_op("MaxPool", first, name="/pool/MaxPool"), "z")
    assert ["both", "Relu, Tanh", "f32[1,8] and 1 more", "2 ops"] in render_box_texts(
        b.build_graph()
    )


def test_module_box_shows_class_and_single_op_box_does_not():
    model = parse_onnx_model(
        "(float[2] x) => (float[2] y) { a = Relu(x) b = Tanh(a) c = Neg(b) y = Add(x, c) }"
    )
    for node, name in zip(model.graph.node, ("block.act", "block.act", "block.flip", "")):
        scopes = ["", "block", *filter(None, [name]), "op"]
        classes = ["Net", "my.Block", *(["my.Gate"] if name else []), "aten.op"]
        node.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=repr(scopes))
        node.metadata_props.add(key="pkg.torch.onnx.class_hierarchy", value=repr(classes))
    by_title = {title: rows for title, *rows in render_box_texts(model)}
    assert by_title["act"][0] == "Gate"
    assert by_title["Add"] == ["f32[2]"]


def test_repeated_block_is_drawn_once_without_layer_names():
    svg = irdot.render(build_decoder(30), overview=True).svg
    assert "x30  layers.{0..29}" in svg
    assert "36 parameters each, 1,080 in total" in svg
    assert not [
        line for box in render_box_texts(build_decoder(30)) for line in box if "layers." in line
    ]


def test_module_containing_only_a_repeated_block_prefixes_its_label():
    svg = irdot.render(get_corpus_path("models/hrnet_w18.xml"), overview=True).svg
    assert "x4  stage3.{0..3}" in svg
    assert ">stage3</text>" not in svg


def test_overview_of_single_loop_model_shows_loop_body():
    graph = irdot.load(SAMPLES / "control_flow.xml")
    loop = next(node for node in graph.nodes.values() if node.bodies)
    b = Builder()
    b.add_output(b.add_op(loop.op, b.add_input("x"), bodies=loop.bodies))
    assert len(render_box_texts(b.build_graph())) > 3


def test_sibling_stages_are_all_expanded_or_all_collapsed():
    assert {f"denseblock{n}" for n in range(1, 5)} <= {
        *render_titles(get_corpus_path("models/densenet121.xml"))
    }
    box_titles = render_titles(get_corpus_path("models/resnet50.xml"))
    assert sum(f"layer{n}" in box_titles for n in range(1, 5)) in (0, 4)


def build_small_modules():
    """Return a graph whose modules are too numerous and too small to be expanded by default."""
    b = Builder()
    x = b.add_input("x")
    for size, name in enumerate("abcdefghijkl", 9):
        x = b.add_op("Layer", x, b.add_const(*[1.0] * size), name=f"/{name}/{name}_in/Layer")
        x = b.add_op("Relu", x, name=f"/{name}/{name}_out/Relu")
    b.add_output(x, "y")
    return b.build_graph()


def test_open_expands_only_matching_modules():
    collapsed_titles = {*render_titles(build_small_modules())}
    assert collapsed_titles ^ {*render_titles(build_small_modules(), open="c")} == {
        "c",
        "c_in",
        "c_out",
    }
    assert collapsed_titles - {*render_titles(build_small_modules(), open=["c", "e_*"])} == {
        "c",
        "e",
    }
    assert len(render_titles(build_small_modules(), open="*")) == 26


@pytest.mark.parametrize("glob", ["*", "layers", "layers.*", "layers.3", "layers.?.q"])
def test_expanded_overview_is_valid(glob):
    assert_valid_overview(build_decoder(12), [glob])


def test_open_separates_one_instance_from_repeated_block():
    svg = irdot.render(build_decoder(30), overview=True, open="layers.7").svg
    assert sorted(re.findall(r">((?:x\d+  )?layers\.[\d{.}]+)</text>", svg)) == [
        "layers.7",
        "x22  layers.{8..29}",
        "x7  layers.{0..6}",
    ]


def test_opening_same_block_in_every_stage_keeps_stages_collapsed():
    layout, _ = assert_valid_overview(build_staged_graph(3, 4), ["blocks.2"])
    (relus,) = [clusters for box, clusters in layout.clusters.items() if box.title == "relu"]
    assert {cluster.name for cluster in relus} == {f"stages.{n}.blocks.2.relu" for n in range(3)}


def test_open_without_match_lists_top_level_modules():
    with pytest.raises(
        irdot.UsageError, match="no module name matches 'z'; the top-level modules are a, b"
    ):
        render_titles(build_small_modules(), open="z")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--open", "stem", "-o", "g.svg"], "--overview"),
        (["--overview"], "-o"),
        (["--overview", "-o", "g.dot"], "DOT output does not support `overview`"),
        (["--overview", "--fold", "-o", "g.svg"], "cannot be combined with `overview`"),
    ],
)
def test_render_rejects_options_without_effect(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    run = cli("render", SAMPLES / "cnn.xml", *arguments)
    assert run.status == 2
    assert message in run.err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", ["render", "diff", "verify"])
def test_commands_draw_overviews(cli, tmp_path, command):
    models = [SAMPLES / "cnn_int8.xml"]
    if command != "render":
        models.insert(0, SAMPLES / "cnn.xml")
    cli(command, *models, "--overview", "--open", "block1", "-o", tmp_path / "g.svg")
    svg = (tmp_path / "g.svg").read_text(encoding="utf-8")
    assert "an overview in" in svg
    assert_valid_geometry(svg)


@pytest.mark.parametrize("layer", [0, 17, 29])
def test_overview_annotates_one_changed_layer_of_thirty(layer):
    graph = build_decoder(30)
    after = replace_node_fields(
        graph, get_node_key(graph, f"layers.{layer}.softmax"), attrs=FrozenDict(axis=0)
    )
    ((title, *rows),) = render_annotated_boxes(irdot.diff(graph, after))
    assert title == "~ softmax"
    assert rows[-2:] == ["1 changed", f"only in layers.{layer}.softmax"]


def test_overview_annotates_one_rewired_layer_of_thirty():
    graph = build_decoder(30)
    add = graph.nodes[get_node_key(graph, "layers.17.add")]
    input_ports = (Input(get_node_key(graph, "layers.17.norm")), add.inputs[1])
    ((title, *_),) = render_annotated_boxes(
        irdot.diff(graph, replace_node_fields(graph, add.key, inputs=input_ports))
    )
    assert title == "~ add"


def test_overview_annotates_one_corrupted_weight_of_thirty():
    result = irdot.diff(
        build_matmul_stack([1] * 30), build_matmul_stack([1.001] * 17 + [-1] + [1.001] * 12)
    )
    (box,) = [box for box in render_box_texts(result) if box[0].startswith("!")]
    assert any(line.startswith("in layers.17") for line in box)


def test_module_with_added_op_is_marked_changed():
    graph = build_small_modules()
    relu = graph.nodes[get_node_key(graph, "/c/c_out/Relu")]
    extra = relu._replace(key=999, name="/c/extra/Tanh", op="Tanh")
    after = graph.replace(
        [*replace_node_fields(graph, relu.key, inputs=(Input(999),)).nodes.values(), extra]
    )
    assert [box[0] for box in render_annotated_boxes(irdot.diff(graph, after))] == ["~ c"]


def test_removed_op_is_counted_in_its_original_module():
    graph = build_small_modules()
    relu = graph.nodes[get_node_key(graph, "/c/c_out/Relu")]
    extra = relu._replace(key=999, name="/c/extra/Tanh", op="Tanh")
    before = graph.replace(
        [*replace_node_fields(graph, relu.key, inputs=(Input(999),)).nodes.values(), extra]
    )
    ((title, *rows),) = render_annotated_boxes(irdot.diff(before, graph))
    assert (title, rows[-2:]) == ("~ c", ["2 ops", "1 removed"])


def test_removed_layer_is_counted_but_not_drawn():
    result = irdot.diff(build_decoder(30), build_decoder(29))
    assert "x29  layers.{0..28}" in irdot.render(result, overview=True).svg
    counts = re.findall(r"(\d+) removed", str(render_box_texts(result)))
    assert sum(map(int, counts)) == len(result.removed) > 0


def test_overview_annotates_one_check_error_in_thirty_layers():
    graph = build_decoder(30)
    broken = replace_node_fields(
        graph, get_node_key(graph, "layers.17.softmax"), inputs=(Input(None),)
    )
    assert any("in layers.17.softmax" in box for box in render_annotated_boxes(broken))


@pytest.mark.parametrize("error", [0.2, None])
def test_overview_annotates_one_verification_error_in_thirty_layers(error):
    result = build_verification(build_decoder(30), {"layers.17.v": error})
    ((title, *rows),) = render_annotated_boxes(result)
    assert title == "! v"
    assert "in layers.17.v" in rows


def test_box_has_heatmap_color_of_its_maximum_node_value():
    graph = build_decoder(30)
    heat = {f"layers.{n}.{name}": 1 for n in range(30) for name in "qk"} | {"layers.17.q": 50}
    svg = irdot.render(graph, overview=True, color_by=heat).svg
    (box,) = [
        box
        for box in find_groups(fromstring(svg), "node")
        if any(element.get("fill") == colors.get_heat_color(1) for element in box)
    ]
    assert [text.text for text in box.iter(f"{SVG}text")][-2:] == ["50", "in layers.17.q"]


def test_box_lists_category_of_single_node():
    devices = {f"layers.{n}.q": "NPU" for n in range(30)} | {"layers.17.q": "CPU"}
    (box,) = [box for box in render_box_texts(build_decoder(30), color_by=devices) if box[0] == "q"]
    assert box[-2:] == ["NPU: 29 nodes", "CPU: 1 node"]


def test_box_durations_sum_to_total_profile_time():
    compiled = ov.Core().compile_model(SAMPLES / "transformer.xml", "CPU")
    graph = irdot.load(compiled.get_runtime_model())
    ops = [n for n in graph.nodes.values() if n.role == "op"]
    timed = {n.key: n._replace(attrs=FrozenDict(n.attrs, execTimeMcs="300")) for n in ops}
    profile = graph.replace({**graph.nodes, **timed}.values())
    text = str(render_box_texts(profile, color_by="execTimeMcs"))
    durations = re.findall(r"([\d.]+) ([mu]s)", text)
    microseconds = [
        round(float(number) * (1000 if unit == "ms" else 1)) for number, unit in durations
    ]
    assert sum(microseconds) == 300 * len(ops)


def test_overview_escapes_names():
    graph = build_decoder(3)
    nodes = graph.nodes.values()
    hostile = graph.replace(n._replace(module=f"{HTML_INJECTION}\x1b{n.key % 3}") for n in nodes)
    for source in (hostile, build_hostile_graph()):
        for options in ({}, {"open": "*"}, {"color_by": "op"}):
            svg = irdot.render(source, overview=True, **options).svg
            assert "<img" not in svg
            assert "\x1b" not in svg
            assert float(fromstring(svg).get("width")) <= 2000
    assert any(HTML_INJECTION in title for title in render_titles(hostile))


@pytest.mark.parametrize(("suffix", "layers"), [("png", 120), ("pdf", 320)])
def test_oversized_png_or_pdf_falls_back_to_overview(tmp_path, suffix, layers):
    path = tmp_path / f"g.{suffix}"
    with pytest.warns(irdot.IrdotWarning, match=f"as {suffix.upper()}, so this is its overview"):
        irdot.render(build_decoder(layers), path, fold=False)
    content = path.read_bytes()
    if suffix == "png":
        assert max(struct.unpack(">II", content[16:24])) <= 2 * 3000
    else:
        assert content.startswith(b"%PDF")


def test_fallback_overview_caption_states_reason(tmp_path, monkeypatch):
    captured_operations = []
    monkeypatch.setattr(
        png_pdf_writer,
        "_render_xdot",
        lambda operations, *_: captured_operations.append(operations) or b"",
    )
    with pytest.warns(irdot.IrdotWarning):
        irdot.render(build_decoder(120), tmp_path / "g.png", fold=False)
    assert "too large to read as PNG" in captured_operations[0]


def test_render_rejects_expanded_overview_too_large_for_png(tmp_path):
    b = Builder()
    x = b.add_input()
    for index in range(900):
        x = b.add_op(f"Op{index}", x)
    with pytest.raises(irdot.OutputError, match=r"too large to read as PNG; write \.svg"):
        irdot.render(
            b.build_graph(implicit_outputs=True), tmp_path / "g.png", overview=True, open="*"
        )
    assert list(tmp_path.iterdir()) == []


def test_repr_svg_falls_back_to_captioned_overview_for_large_model():
    large = build_decoder(40)
    for displayable in (large, irdot.render(large)):
        assert "too large to show in full" in displayable._repr_svg_()
        assert "an overview in" in displayable._repr_svg_()
    for displayable in (
        build_decoder(3),
        irdot.render(large, fold=True),
        irdot.render(large, around="head"),
    ):
        assert "overview" not in displayable._repr_svg_()
