"""ONNX shape inference finds the shapes that are determined, and never an incorrect one."""

import subprocess
import sys

import numpy as np
import onnx
import pytest

import irdot
from irdot.graph.tensor import DYNAMIC, are_incompatible
from tests.builders import CORPUS, PRETRAINED, parse_onnx_model
from tests.oracles import generate_input, load_onnx_node_tests, run_onnx

CONTRIB_OPSETS = '"" : 18, "com.microsoft" : 1'
RESHAPE_MODEL = """(float[b,s,8] x) => (float[b,?,?,?] y) {
    shape = Shape(x)  front = Slice(shape, zero, two)  same = Abs(front)
    target = Concat<axis=0>(same, rest)  heads = Reshape(x, target)  y = Relu(heads) }"""
REAL_MODELS = [
    *(sorted(CORPUS.glob("models/*.onnx")) if CORPUS else ()),
    *(sorted(PRETRAINED.glob("*.onnx")) if PRETRAINED else ()),
]


def load_shapes(source):
    tensors = [tensor for node in irdot.load(source).nodes.values() for tensor in node.outputs]
    return {tensor.names[0]: tensor.shape for tensor in tensors if tensor.names}


def build_reshape_model(opset=13):
    return parse_onnx_model(RESHAPE_MODEL, f'"" : {opset}', zero=[0], two=[2], rest=[2, 4])


def test_rank_unknown_to_onnx_is_inferred_without_new_symbols():
    assert load_shapes(build_reshape_model())["heads"] == (DYNAMIC, DYNAMIC, 2, 4)


def test_inferred_shapes_are_not_saved(tmp_path):
    irdot.save(build_reshape_model(), tmp_path / "m.onnx")
    saved = onnx.load(tmp_path / "m.onnx").graph
    assert (list(saved.value_info), saved.output) == ([], build_reshape_model().graph.output)


def test_shapes_propagate_through_contrib_ops_and_subgraphs():
    text = """(float[1,3,8,8] x, bool c) => (float[?,?,?,?] y) {
        f = com.microsoft.FusedConv<activation="Relu">(x, w)
        i = If<then_branch = a () => (p) { p = com.microsoft.Gelu(f) },
               else_branch = b () => (q) { q = Neg(f) }>(c)
        y = com.microsoft.Gelu(i) }"""
    model = parse_onnx_model(text, CONTRIB_OPSETS, w=np.ones((4, 3, 3, 3), "f4"))
    assert load_shapes(model)["y"] == (1, 4, 6, 6)


@pytest.mark.parametrize(
    ("node", "shape"),
    [
        ("y = Slice(g, zero, four)", (DYNAMIC, 1)),
        ("y = Squeeze(g)", None),
        ("y = Squeeze(g, axes)", None),
        ("u = my.Op(g) y = Expand(u, four)", None),
    ],
)
def test_inference_leaves_undetermined_shapes_unknown(node, shape):
    text = f"(float[n,1] x, int64[1] axes) => (z) {{ g = com.microsoft.Gelu(x) {node} z = Neg(y) }}"
    shapes = load_shapes(parse_onnx_model(text, CONTRIB_OPSETS + ', "my" : 1', zero=[0], four=[4]))
    assert (shapes["g"], shapes["y"]) == ((DYNAMIC, 1), shape)


def test_invalid_node_does_not_prevent_inference_of_other_nodes():
    text = """(float[2,3] x) => (z, y) {
        g = com.microsoft.Gelu(x)  z = Concat<axis=7>(g, g)  y = com.microsoft.Gelu(g) }"""
    assert load_shapes(parse_onnx_model(text, CONTRIB_OPSETS))["y"] == (2, 3)


def test_onnx_ir_is_not_imported_when_shapes_are_known(tmp_path):
    onnx.save(parse_onnx_model("(float[n] x) => (float[n] y) { y = Relu(x) }"), tmp_path / "m.onnx")
    code = "import irdot, sys; irdot.load(sys.argv[1]); assert 'onnx_ir' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, tmp_path / "m.onnx"], check=True)


def test_minus_one_is_a_dynamic_dim():
    text = "(float[1,3,100,4] x) => (float[n,4] y) { r = Reshape(x, s) y = Relu(r) }"
    model = parse_onnx_model(text, s=[-1, 4])
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = -1
    assert load_shapes(model)["r"] == (DYNAMIC, 4)
    assert irdot.check(model).ok


def test_untyped_output_does_not_override_value_info():
    text = "(float[2] x) => (y, c) <float[2] c> { c = my.Op(x) y = Relu(c) }"
    shapes = load_shapes(parse_onnx_model(text, '"" : 18, "my" : 1'))
    assert (shapes["c"], shapes["y"]) == ((2,), (2,))


def build_unknown_rank_model(case, dynamic):
    """Return the model of `case` with a contrib op that hides input shapes from ONNX inference."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    graph = model.graph
    model.opset_import.add(domain="com.microsoft", version=1)
    nodes = []
    for value, data in zip(list(graph.input), case.data_sets[0][0]):
        if isinstance(data, np.ndarray) and data.dtype == "f4" and data.ndim > 1:
            name = value.name
            value.name += " before"
            nodes.append(
                onnx.helper.make_node("Gelu", [value.name], [name], domain="com.microsoft")
            )
            for dim in value.type.tensor_type.shape.dim if dynamic else ():
                dim.Clear()
        elif isinstance(data, np.ndarray) and data.dtype in ("f4", "i8") and not dynamic:
            graph.initializer.append(onnx.numpy_helper.from_array(data, value.name))
    nodes += graph.node
    del graph.node[:]
    graph.node.extend(nodes)
    for value in graph.output:
        value.ClearField("type")
    return model


@pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")
@pytest.mark.parametrize("dynamic", [False, True])
def test_inferred_shapes_are_consistent_with_onnx_node_tests(dynamic):
    conflicts = []
    for case in load_onnx_node_tests():
        if "expanded" in case.name:
            continue
        shapes = load_shapes(build_unknown_rank_model(case, dynamic))
        for value, data in zip(case.model.graph.output, case.data_sets[0][1]):
            if isinstance(data, np.ndarray) and are_incompatible(shapes[value.name], data.shape):
                conflicts.append((case.name, shapes[value.name], data.shape))
    assert conflicts == []


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("path", REAL_MODELS, ids=lambda path: path.name)
def test_inferred_shapes_match_onnxruntime_on_real_models(path, fixed):
    graph = irdot.load(path)
    feeds = {
        io_spec.name: generate_input(io_spec.name, io_spec.tensor)
        for io_spec in graph.interface.inputs
    }
    for input_path in path.parent.glob("*.npz"):
        if path.stem.startswith(input_path.stem):
            feeds = dict(np.load(input_path))
    if fixed:
        graph = irdot.load(graph, input_shapes={name: data.shape for name, data in feeds.items()})
    probe = onnx.load(path)
    output_names = {value.name for value in probe.graph.output}
    intermediate_names = [
        name
        for node in probe.graph.node
        for name in node.output
        if name and name not in output_names
    ]
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in intermediate_names)
    shapes = load_shapes(graph)
    for name, data in run_onnx(probe.SerializeToString(), feeds).items():
        assert shapes[name] is not None, name
        assert data is None or not are_incompatible(shapes[name], data.shape), name


def test_qgemm_output_has_dtype_of_its_zero_point():
    constants = {"w": np.ones((4, 3), "i1"), "s": np.float32(1), "z": np.uint8(0), "wz": np.int8(0)}
    text = """(uint8[2,4] x) => (float[?,?] y) {
        q = com.microsoft.QGemm(x, s, z, w, s, wz, "", s, z) y = DequantizeLinear(q, s, z) }"""
    nodes = irdot.load(parse_onnx_model(text, CONTRIB_OPSETS, **constants)).nodes.values()
    assert [str(node.outputs[0]) for node in nodes if node.op == "QGemm"] == ["u8[2,3]"]
