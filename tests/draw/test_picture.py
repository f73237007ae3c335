import os
import random
import struct
import subprocess
import sys
from xml.etree.ElementTree import fromstring

import pytest

import irdot
from irdot.draw.scene.name_abbreviation import abbreviate_names
from tests.builders import (
    SAMPLES,
    Builder,
    build_decoder,
    build_hostile_graph,
    build_random_graph,
    format_layer,
    get_corpus_path,
    parametrize_models,
    write_ir,
)
from tests.draw.geometry import (
    SVG,
    assert_graph_is_fully_drawn,
    assert_valid_geometry,
    find_groups,
    find_rects,
)

pytestmark = pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")
CNN = SAMPLES / "cnn_int8.xml"


def render_texts(source, **options):
    return [
        text.text for text in fromstring(irdot.render(source, **options).svg).iter(f"{SVG}text")
    ]


def render_node_names(source, **options):
    boxes = find_groups(fromstring(irdot.render(source, **options).svg), "node")
    return {box.findtext(f"{SVG}title").split("\n")[0] for box in boxes}


@parametrize_models(".xml", ".onnx", ".dot")
def test_geometry_of_every_model(path):
    graph = irdot.load(path)
    svg = irdot.render(graph, fold=False).svg
    assert_valid_geometry(svg)
    assert_graph_is_fully_drawn(graph, svg)
    assert_valid_geometry(irdot.render(graph, fold=True).svg)


@pytest.mark.parametrize("seed", range(30))
def test_geometry_of_random_and_cyclic_graphs(seed):
    rng = random.Random(seed)
    graph = build_random_graph(rng, rng.choice([5, 40, 300]), cyclic=seed % 2)
    svg = irdot.render(graph, fold=False, edge_attrs="in,shape" if seed % 3 == 0 else None).svg
    assert_valid_geometry(svg)
    assert_graph_is_fully_drawn(graph, svg)
    assert_valid_geometry(
        irdot.render(graph, fold=True, around="add.3" if graph.nodes[3].op == "Add" else None).svg
    )


@pytest.mark.parametrize(
    "options",
    [{"consts": "show"}, {"edge_attrs": "all", "node_attrs": "all"}, {"only": "layers.*.q*"}],
)
@pytest.mark.parametrize("fold", [False, True])
def test_geometry_under_options(options, fold):
    assert_valid_geometry(irdot.render(build_decoder(8, loop=True), fold=fold, **options).svg)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(
    "names",
    [
        ("bert12.onnx", "bert12_sim.onnx"),
        ("bert12.xml", "bert12_folded.xml"),
        ("resnet50.xml", "resnet50_exec.xml"),
    ],
)
def test_geometry_of_diffs(names, full):
    assert_valid_geometry(
        irdot.render(
            irdot.diff(*[get_corpus_path(f"models/{name}") for name in names]), full=full
        ).svg
    )


@pytest.mark.parametrize("fold", [False, True])
def test_llm_rendering_has_bounded_width(fold):
    assert (
        int(
            fromstring(irdot.render(get_corpus_path("models/llama32.xml"), fold=fold).svg).get(
                "width"
            )
        )
        <= 2500
    )


def test_long_edge_becomes_stubs_linked_to_opposite_endpoint():
    b = Builder()
    last = mask = b.add_input("mask")
    for _ in range(50):
        last = b.add_op("Relu", last)
    b.add_output(b.add_op("Add", last, mask))
    links = fromstring(irdot.render(b.build_graph()).svg).iter(f"{SVG}a")
    assert [(a.get("href"), a.findtext(f"{SVG}text")) for a in links] == [
        ("#n0", "mask"),
        ("#n51", "to Add add.51"),
    ]


def test_boxes_show_attributes_shapes_weights_and_port_maps():
    labels = render_texts(SAMPLES / "transformer.xml")
    assert {"perm=[0,2,1,3]", "transpose_b=true", "f32[?,2,?,8]"} <= set(labels)
    assert "weights: i8[8,3,3,3] › Convert › Multiply" in render_texts(CNN)
    assert "from input 2, sliced on axis 0" in render_texts(SAMPLES / "control_flow.xml")


def test_collapsed_box_omits_values_that_differ_between_instances():
    b = Builder()
    last = b.add_input()
    for index in range(20):
        last = b.add_op(
            "Transpose",
            b.add_op("FakeQuantize", last, b.add_const(index + 0.5, shape=())),
            b.add_const(0, 1, dtype="i64"),
        )
    b.add_output(last)
    labels = render_texts(b.build_graph(), fold=True)
    assert {"x20", "perm=[0,1]", "in_low: f32[]"} <= set(labels)


def test_names_are_abbreviated_to_distinguishing_components():
    b = Builder()
    for index in range(4):
        b.add_op("MatMul", name=f"__module.model.layers.{index}.q_proj/aten::linear/MatMul")
    b.add_op("MatMul", name="__module.model.layers.0.q_proj/aten::matmul/MatMul")
    assert list(abbreviate_names(b.nodes, b.nodes).values())[::4] == [
        "layers.0.q_proj",
        "layers.0.q_proj/MatMul",
    ]


def test_render_shows_only_selected_attributes():
    labels = render_texts(CNN, node_attrs="op,strides", edge_attrs="dtype")
    assert {"Convolution", "strides=2, 2", "f32"} <= set(labels)
    assert "block1.conv1" not in labels


def test_around_selects_breadth_first_and_marks_boundary_edges():
    assert render_node_names(CNN, around="block1.add", distance=1) == {
        "block1.add",
        "block1.conv2/add",
        "stem.relu/fq",
        "block1.relu2",
    }
    assert "from Convolution …" in render_texts(CNN, around="block1.add", distance=1)
    assert len(render_node_names(build_decoder(8), around="layers.4.norm", distance=2)) < 15
    assert render_node_names(SAMPLES / "control_flow.xml", only="cell.t*") == {
        "recurrence",
        "cell.tanh",
    }


def test_color_by_attribute_draws_legend():
    labels = render_texts(get_corpus_path("models/resnet50_exec.xml"), color_by="execTimeMcs")
    assert {"coloured by execTimeMcs", "222.25", "execTimeMcs=790"} <= set(labels)


def test_invalid_graphs_are_drawn_with_error_annotations(tmp_path):
    layers = [
        format_layer(0, "a", "Add", [(1,), (1,)], [(1,)]),
        format_layer(1, "b", "ReLU", [(1,)], [(1,)]),
    ]
    path = write_ir(tmp_path / "m.xml", layers, [(0, 2, 1, 0), (1, 1, 0, 0), (7, 0, 0, 1)])
    assert {"missing node", "a cycle: a -> b -> a"} <= set(render_texts(path))
    assert len(find_rects(fromstring(irdot.render(SAMPLES / "bad_shapes.xml").svg), "error")) == 3


def test_svg_and_png_escape_names(tmp_path):
    root = fromstring(irdot.render(build_hostile_graph(), node_attrs="all").svg.encode())
    assert "</script><img src=x onerror=alert(1)>" in [
        title.text for title in root.iter(f"{SVG}title")
    ]
    irdot.render(build_hostile_graph(), tmp_path / "g.png")
    assert (tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")


def test_diff_shows_each_rewrite_once_with_signs_and_old_values():
    changes = irdot.diff(SAMPLES / "transformer.xml", SAMPLES / "transformer_fused.xml")
    labels = render_texts(changes)
    assert labels.count("− Sigmoid") == 1
    assert {"~ Swish", "op Multiply -> Swish", "4x Sigmoid, Multiply => Swish", "+ added"} <= set(
        labels
    )
    assert render_texts(changes, full=True).count("− Sigmoid") == 4


def test_diff_draws_added_and_removed_subgraphs():
    with_loop, without = build_decoder(2, loop=True), build_decoder(2)
    assert "− Loop" in render_texts(irdot.diff(with_loop, without))
    assert "+ Loop" in render_texts(irdot.diff(without, with_loop), full=True)


def test_output_is_independent_of_hash_seed(tmp_path):
    for suffix in ("svg", "html"):
        for seed in "12":
            command = [
                "diff",
                SAMPLES / "cnn.xml",
                CNN,
                "--full",
                "--fold",
                "-o",
                tmp_path / f"{seed}.{suffix}",
            ]
            subprocess.run(
                [sys.executable, "-m", "irdot", *command],
                env=os.environ | {"PYTHONHASHSEED": seed},
                capture_output=True,
            )
        assert (tmp_path / f"1.{suffix}").read_bytes() == (tmp_path / f"2.{suffix}").read_bytes()


def test_png_has_twice_the_svg_size_and_pdf_is_written(tmp_path, capfd):
    picture = irdot.render(SAMPLES / "control_flow.xml", tmp_path / "g.png")
    picture.save(tmp_path / "g.pdf")
    root, png = fromstring(picture.svg), (tmp_path / "g.png").read_bytes()
    assert struct.unpack(">II", png[16:24]) == (
        2 * int(root.get("width")),
        2 * int(root.get("height")),
    )
    assert (tmp_path / "g.pdf").read_bytes().startswith(b"%PDF")
    assert capfd.readouterr().err == ""


def test_repr_svg_returns_svg():
    for item in (irdot.load(CNN), irdot.render(CNN), irdot.diff(SAMPLES / "cnn.xml", CNN)):
        assert item._repr_svg_().startswith("<svg")


def test_multi_output_and_random_ops_on_constants_are_drawn():
    b = Builder()
    split = b.add_op("Split", b.add_const(1, 2), name="split", outputs=2)
    b.add_output(
        b.add_op("Add", (split, 1), b.add_op("RandomUniformLike", b.add_const(0), name="noise"))
    )
    assert {"split", "noise"} <= render_node_names(b.build_graph())
