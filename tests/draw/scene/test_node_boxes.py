"""The text of node boxes, and the subgraphs that are inlined into them."""

from xml.etree.ElementTree import fromstring

import numpy as np
import onnx
import pytest

import irdot
from irdot.dialects.registry import get_dialect
from irdot.draw.scene.name_abbreviation import abbreviate_names
from irdot.graph.short_names import MAX_NAME_CHARS
from tests.builders import (
    PRETRAINED,
    Builder,
    format_layer,
    parse_onnx_model,
    replace_node_fields,
    write_ir,
)
from tests.draw.geometry import SVG, assert_graph_is_fully_drawn, assert_valid_geometry, find_groups

pytestmark = pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")
SHAPE_OPS = {"Shape", "Gather", "Unsqueeze", "Concat"}


def render_box_texts(source, **options):
    """Return the text lines of each node box, op first."""
    boxes = find_groups(fromstring(irdot.render(source, **options).svg), "node")
    return [[text.text for text in box.iter(f"{SVG}text")] for box in boxes]


def render_text_set(source, **options):
    return {text for box in render_box_texts(source, **options) for text in box}


def render_op_names(source, **options):
    return {box[0].split()[-1] for box in render_box_texts(source, **options)}


def build_reshape_model(shape_source="r", index=0):
    text = f"""(float[n,384] x, float[m,384] other) => (float[?,12,32] y) {{
        r = Relu(x)
        s = Shape({shape_source})
        g = Gather(s, index)
        u = Unsqueeze(g, axes)
        c = Concat<axis=0>(u, rest)
        y = Reshape(r, c)
    }}"""
    return parse_onnx_model(
        text, index=np.int64(index), axes=np.int64([0]), rest=np.int64([12, 32])
    )


def test_shape_subgraph_is_inlined_into_consumer():
    graph = irdot.load(build_reshape_model())
    assert "shape=[dim0,12,32]" in render_text_set(graph)
    assert not render_op_names(graph) & SHAPE_OPS
    assert_graph_is_fully_drawn(graph, irdot.render(graph).svg)


def test_dims_of_non_input_tensor_get_lettered_edge():
    graph = irdot.load(build_reshape_model(shape_source="other"))
    assert "shape=[a.dim0,12,32]" in render_text_set(graph)
    svg = irdot.render(graph).svg
    (line,) = find_groups(fromstring(svg), "link")
    assert line.findtext(f"{SVG}text") == "a"
    assert_graph_is_fully_drawn(graph, svg)


def test_dims_of_another_input_are_labeled_by_port():
    text = "(float[n] x, float[m] w) => (float[?] y) { s = Shape(w) \n y = my.Op(x, w, s) }"
    assert "2: [in1.dim0]" in render_text_set(parse_onnx_model(text, '"" : 18, "my" : 1'))


@pytest.mark.parametrize("options", [{"shape_ops": "show"}, {"consts": "show"}, {"color_by": "op"}])
def test_options_disable_shape_subgraph_inlining(options):
    assert render_op_names(build_reshape_model(), **options) >= SHAPE_OPS


def test_shape_ops_option_draws_shape_ops_and_rejects_unknown_value(cli, tmp_path):
    onnx.save(build_reshape_model(), tmp_path / "m.onnx")
    cli("render", tmp_path / "m.onnx", "--shape-ops", "show", "-o", tmp_path / "m.svg")
    assert ">Concat<" in (tmp_path / "m.svg").read_text("utf-8")
    with pytest.raises(irdot.UsageError, match="shape_ops must be 'inline' or 'show', not 'hide'"):
        irdot.render(build_reshape_model(), shape_ops="hide")


@pytest.mark.parametrize(
    "options",
    [
        {"highlight": "Gather"},
        {"around": "g"},
        {"first": "s"},
        {"last": "g"},
        {"color_by": {"g": 1.0}},
    ],
)
def test_selected_shape_ops_are_drawn(options):
    assert "Gather" in render_op_names(build_reshape_model(), **options)
    assert "shape=[dim0,12,32]" not in render_text_set(build_reshape_model(), **options)


@pytest.mark.parametrize(
    "after", [build_reshape_model(index=1), build_reshape_model(shape_source="other")]
)
def test_changed_shape_ops_are_drawn(after):
    assert render_op_names(irdot.diff(build_reshape_model(), after), full=True) >= SHAPE_OPS - {
        "Shape"
    }


def test_shape_expression_is_not_inlined_across_hidden_op():
    text = """(float[n,m] x) => (float[?,?] y) {
        h = Cast<to=10>(x) \n s = Shape(h) \n twice = Mul(s, two) \n y = Expand(x, twice)
    }"""
    model = parse_onnx_model(text, two=np.int64(2))
    assert "shape=[dim0*2,dim1*2]" in render_text_set(irdot.simplify(model, hide="Cast"))
    assert "Shape" in render_op_names(irdot.simplify(model, hide="Mul"))
    assert "Shape" in render_op_names(irdot.simplify(model, hide="Mul", collapse="Grow=Expand"))


def test_shape_op_with_check_error_is_drawn():
    graph = irdot.load(build_reshape_model())
    concat = graph.node("c")
    broken = replace_node_fields(
        graph, concat.key, outputs=(concat.outputs[0]._replace(shape=(4,)),)
    )
    assert "Concat" in render_op_names(broken)


def test_layer_with_different_shape_expression_is_excluded_from_repeated_block():
    lines = ["t0 = Relu(x)"]
    for i in range(21):
        lines += [f"s{i} = Shape(t{i})", f"g{i} = Gather(s{i}, {'odd' if i == 10 else 'usual'})"]
        lines += [f"t{i + 1} = Reshape(t{i}, g{i})"]
    text = "(float[?,?] x) => (float[?,?] y) {" + "\n".join(lines) + "\n y = Relu(t21) }"
    model = parse_onnx_model(text, usual=np.int64([0, 1]), odd=np.int64([1, 0]))
    shapes = [box[-1] for box in render_box_texts(model, fold=True) if box[0] == "Reshape"]
    assert sorted(shapes) == ["shape=[dim0,dim1]", "shape=[dim0,dim1]", "shape=[dim1,dim0]"]


def build_compressed_layers(*schemes):
    """Return a graph with a MatMul per scheme: a dtype followed by its decompression ops."""
    b = Builder(shape=(8, 8))
    last = b.add_input()
    for index, scheme in enumerate(schemes):
        dtype, *steps = scheme.split()
        weights = b.add_op("Const", dtype=dtype, role="const")
        for step in steps:
            operands = (
                [] if step in ("Convert", "Transpose") else [b.add_const(*range(8), shape=(8, 1))]
            )
            weights = b.add_op(step, weights, *operands)
        last = b.add_op("MatMul", last, weights, name=f"layers.{index}.fc")
    b.add_output(last)
    return b.build_graph()


U4, U8 = "u4 Convert Subtract Multiply", "u8 Convert Multiply"


def test_repeated_block_lists_quantization_schemes_of_its_instances():
    graph = build_compressed_layers(*[U4, U4, U8, U4] * 4, "f16 Convert", "f32")
    (matmul,) = [box for box in render_box_texts(graph, fold=True) if box[0] == "MatMul"]
    assert matmul[-1] == "1: [8,8] u4 x12, u8 x4, f16 x1, f32 x1"
    svg = irdot.render(graph, fold=True).svg
    assert "x18  layers.{0..17}" in svg
    assert "x1 f16[8,8] › Convert in layers.16.fc" in svg


def test_schemes_with_same_dtype_are_listed_separately():
    graph = build_compressed_layers(*[U4] * 10, "u4 Convert Multiply")
    (matmul,) = [box for box in render_box_texts(graph, fold=True) if box[0] == "MatMul"]
    assert [(text.split()[1], "Subtract" in text) for text in matmul[-2:]] == [
        ("x10", True),
        ("x1", False),
    ]


@pytest.mark.parametrize("scheme", ["u8 Convert", f"{U8} Transpose", f"{U8} Relu", "f32 Multiply"])
def test_layer_with_non_decompression_weight_ops_is_excluded_from_repeated_block(scheme):
    graph = build_compressed_layers(*[U4] * 10, scheme, *[U4] * 10)
    assert "layers.10.fc" in render_text_set(graph, fold=True)


@pytest.mark.skipif(PRETRAINED is None, reason="IRDOT_PRETRAINED is not set")
@pytest.mark.parametrize(("name", "limit"), [("smollm_int4_r80.xml", 250), ("minilm.onnx", 130)])
def test_pretrained_models_collapse_to_few_boxes(name, limit):
    assert len(render_box_texts(PRETRAINED / name, fold=True)) <= limit


def test_box_shows_input_and_output_port_names():
    text = """(float[5,1,4] x, float[1,1,3] h) => (float[5,1,1,3] y, float[1,1,3] yh) {
        y, yh, yc = LSTM<hidden_size=3>(x, w, r, b, "", h, h)
    }"""
    shapes = {"w": (1, 12, 4), "r": (1, 12, 3), "b": (1, 24)}
    model = parse_onnx_model(text, **{name: np.ones(shape, "f4") for name, shape in shapes.items()})
    texts = "  ".join(render_text_set(model))
    for part in ("W: f32[1,12,4]", "R: f32[1,12,3]", "B: f32[1,24]", "1 Y_h: f32[1,1,3]"):
        assert part in texts
    assert "inputs 5: initial_h, 6: initial_c" in texts
    assert_valid_geometry(irdot.render(model).svg)


def test_box_shows_dtype_name_and_custom_op_domain(tmp_path):
    text = "(float[2] x) => (float16[2] y) { h = Cast<to=10>(x) \n y = my.ops.Cast<to=11>(h) }"
    texts = render_text_set(parse_onnx_model(text, '"" : 18, "my.ops" : 1'))
    assert {"to=f16", "to=11"} <= texts
    assert [text for text in texts if "domain" in text] == ["domain my.ops"]
    path = write_ir(
        tmp_path / "m.xml", [format_layer(0, "a", "Mine", [], [(1,)], version="extension")]
    )
    assert "domain extension" in render_text_set(path)


def test_collapsed_node_shows_no_domain():
    texts = render_text_set(irdot.simplify(build_reshape_model(), collapse="Mine=Relu"))
    assert "Mine" in texts
    assert not any("domain" in text for text in texts)


def test_onnx_dialect_type_names_match_tensor_proto():
    for name, number in onnx.TensorProto.DataType.items():
        assert get_dialect("onnx").get_dtype_name(number) == name


@pytest.mark.parametrize("parts", [("query", "key", "value"), ("1", "17", "170"), ("up", "up.up")])
def test_abbreviated_name_keeps_distinguishing_component(parts):
    b = Builder()
    for part in parts:
        b.add_op("Relu", name=f"text_encoder_of_the_model.{part}.attention.output.projection.act")
    names = abbreviate_names(b.nodes, [])
    assert len(set(names.values())) == len(parts)
    for key, part in enumerate(parts):
        assert part.split(".")[0] in names[key]
        assert len(names[key]) <= MAX_NAME_CHARS
        assert f'id="n{key}"' in irdot.render(b.build_graph(), around=b.nodes[key].name).svg


def test_abbreviated_name_keeps_index_and_selects_its_node():
    b = Builder()
    for index in (16, 17):
        b.add_op("Relu", name=f"text_encoder_of_the_model.{index}.attention.output.projection.act")
    (name,) = abbreviate_names(b.nodes[1:], []).values()
    assert "17" in name
    assert [box[1] for box in render_box_texts(b.build_graph(), around=name)] == [name]
