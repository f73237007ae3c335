"""`irdot.values`, against OpenVINO's constant folding and ONNX Runtime."""

import shutil

import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as op
import pytest
from onnx import TensorProto

import irdot
from irdot.analysis.constants.weight_schemes import QuantizationScheme, iter_layer_weights
from irdot.graph.value_kinds import classify_values
from tests.builders import SAMPLES, fold_constant, get_corpus_path, parse_onnx_model
from tests.oracles import compile_model, fold_constant_roots, run_onnx

RNG = np.random.default_rng(0)


def generate_normal(*shape, dtype="f4"):
    return RNG.standard_normal(shape).astype(dtype)


def build_grouped_u4_weights():
    codes = op.constant(RNG.integers(0, 16, (6, 2, 8)), ov.Type.u4, name="w")
    zero = op.convert(op.constant(RNG.integers(0, 16, (6, 2, 1)), ov.Type.u4), "f32")
    scaled = op.multiply(op.subtract(op.convert(codes, "f32"), zero), generate_normal(6, 2, 1))
    return op.reshape(scaled, [0, -1], special_zero=True)


OPENVINO_CHAINS = {
    "grouped u4": build_grouped_u4_weights,
    "nf4": lambda: op.convert(op.constant(generate_normal(5) / 3, ov.Type.nf4), "f32"),
    "division rounds down": lambda: op.divide(np.int64([-7, 7]), np.int64([2, 2])),
    "slice": lambda: op.slice(op.transpose(generate_normal(3, 5), [1, 0]), [4], [0], [-2], [0]),
    "gather": lambda: op.squeeze(op.gather(generate_normal(3, 5), [-1], 1), 1),
    "sum": lambda: op.reduce_sum(np.int32([[1, 2], [3, 5]]), [-1]),
    "sum that keeps dims": lambda: op.reduce_sum(np.float32([[1, 2], [3, 5]]), [0], True),
    "broadcast": lambda: op.broadcast(generate_normal(3), [3, 2], [0], "explicit"),
}


@pytest.mark.parametrize("name", OPENVINO_CHAINS)
def test_values_match_openvino_constant_folding(name, tmp_path):
    root = OPENVINO_CHAINS[name]()
    root.set_friendly_name("end")
    ov.save_model(ov.Model([root], []), tmp_path / "m.xml", compress_to_fp16=False)
    actual = irdot.values(tmp_path / "m.xml", "end")
    np.testing.assert_array_equal(actual, fold_constant(root), strict=True)


ONNX_CHAINS = {
    "y = DequantizeLinear<axis = 0>(q, scales, zeros)",
    "y = DequantizeLinear<axis = 1, block_size = 4>(q, blocks)",
    "y = QuantizeLinear<axis = 0>(w, scales, zeros)",
    "a = QuantizeLinear(w, one) y = DequantizeLinear(a, one)",
    "a = QuantizeLinear<output_dtype = 22>(w, one) y = DequantizeLinear(a, one)",
    "a = Cast<to = 16>(w) y = Cast<to = 1>(a)",
    "a = Cast<to = 10>(w) y = Transpose(a)",
    "a = Shape<start = -1>(w) y = ConstantOfShape<value = int32[1] {7}>(a)",
    "a = Constant<value_ints = [-7, 7]>() b = Constant<value_int = 2>() y = Div(a, b)",
    "a = Constant<value_ints = [0, -1]>() b = Unsqueeze(scales, a) y = Flatten<axis = 2>(b)",
    "a = Constant<value_ints = [-1]>() b = Round(w) y = ReduceSum(b, a)",
    "a = Constant<value_ints = [0]>() b = Round(w) y = ReduceSum<keepdims = 0>(b, a)",
    "a = Less(w, one) c = Where(a, w, one) y = Concat<axis = 0>(c, w)",
    'y = Constant<value_strings = ["007", "b"]>()',
}


@pytest.mark.parametrize("nodes", sorted(ONNX_CHAINS))
def test_values_match_onnxruntime(nodes):
    model = parse_onnx_model(
        f"() => (float y) {{ {nodes} }}",
        '"" : 21',
        w=generate_normal(3, 6) * 9,
        q=RNG.integers(-128, 128, (3, 6), "i1"),
        scales=np.float32([0.1, 0.02, 3]),
        zeros=np.int8([0, -9, 100]),
        blocks=generate_normal(3, 2),
        one=np.float32(0.5),
    )
    model.graph.output[0].ClearField("type")
    expected = run_onnx(model.SerializeToString(), {})["y"]
    np.testing.assert_array_equal(irdot.values(model, "y"), expected, strict=True)


def test_values_of_fake_quantize_match_openvino():
    root = op.fake_quantize(
        generate_normal(4, 9), *np.float32([-1, 1, -2, 2]), levels=16, name="end"
    )
    model = ov.Model([root], [])
    np.testing.assert_allclose(irdot.values(model, "end"), compile_model(model)([])[0], atol=1e-6)


def test_dequantized_values_approximate_float_weights():
    weights = irdot.values(SAMPLES / "cnn.xml", "stem.weight")
    graph = irdot.load(SAMPLES / "cnn_int8.xml")
    dequantized = irdot.values(graph, graph.node("stem").inputs[1].source)
    np.testing.assert_allclose(dequantized, weights, atol=np.abs(weights).max() / 100)


def test_values_round_each_op_to_its_output_dtype():
    """OpenVINO folds f16 arithmetic in f32, unless its last Convert is marked as decompression."""
    graph = irdot.load(get_corpus_path("models/llama32_int8.xml"))
    for key, unrounded in fold_constant_roots(graph).items():
        np.testing.assert_array_equal(irdot.values(graph, key), unrounded.astype("f2"))


@pytest.mark.parametrize("name", ["cnn_int8.xml", "public/ir/landmarks.v11-later.int8.xml"])
def test_values_match_runtime_for_every_constant_chain(name):
    graph = irdot.load(get_corpus_path(name) if "/" in name else SAMPLES / name)
    expected_by_key = fold_constant_roots(graph)
    assert expected_by_key
    for key, expected in expected_by_key.items():
        np.testing.assert_array_equal(irdot.values(graph, key), expected, strict=True)


def test_values_support_string_and_sparse_constants(tmp_path):
    strings = np.array([["a", ""], ["層", "b,c"]])
    constant = ov.op.Constant(ov.Tensor(strings))
    constant.set_friendly_name("w")
    ov.save_model(ov.Model([constant], []), tmp_path / "m.xml")
    model = parse_onnx_model("() => (string[2,2] w) { }", w=strings.astype(object))
    for source in (ov.Model([constant], []), tmp_path / "m.xml", model):
        assert irdot.values(source, "w").tolist() == strings.tolist()
    for indices in (np.int64([1, 5]), np.int64([[0, 1], [1, 2]])):
        model = parse_onnx_model("() => (float[2,3] y) { y = Constant() }")
        tensors = map(onnx.numpy_helper.from_array, (np.float32([7, 8]), indices))
        sparse = onnx.helper.make_sparse_tensor(*tensors, [2, 3])
        model.graph.node[0].attribute.append(onnx.helper.make_attribute("sparse_value", sparse))
        assert irdot.values(model, "y").tolist() == [[0, 7, 0], [0, 0, 8]]


def test_values_returns_independent_copy():
    graph = irdot.load(SAMPLES / "cnn.xml")
    irdot.values(graph, "fc.weight")[:] = 0
    assert irdot.values(graph, "fc.weight").any()


def test_values_error_names_the_cause(tmp_path):
    with pytest.raises(irdot.UsageError, match=r"'stem' \(Convolution\) is neither a constant"):
        irdot.values(SAMPLES / "cnn.xml", "stem")
    with pytest.raises(irdot.LoadError, match=r"cnn\.bin is missing"):
        irdot.values(shutil.copy(SAMPLES / "cnn.xml", tmp_path), "fc.weight")
    cases = ("my.Abs(w)", "cannot compute"), ("RandomNormalLike(w)", "neither a constant")
    for call, message in cases:
        model = parse_onnx_model(
            f"() => (float[2] y) {{ y = {call} }}", '"" : 18, "my" : 1', w=generate_normal(2)
        )
        with pytest.raises(irdot.UsageError, match=message):
            irdot.values(model, "y")


def test_classify_values_separates_data_shapes_and_constants():
    graph = irdot.load(
        parse_onnx_model(
            """(float[n, 4] x) => (float[?, ?] y) {
                s = Shape(x)  first = Gather(s, zero)  rest = Neg(one)
                target = Concat<axis = 0>(first, rest)  r = Reshape(x, target)
                mask = ConstantOfShape(s)  y = Add(r, mask)
            }""",
            zero=np.int64([0]),
            one=np.int64([1]),
        )
    )
    kinds = {graph.nodes[key].name: kind for key, kind in classify_values(graph).items()}
    assert {name for name in kinds if kinds[name] == "shape"} == {"s", "first", "target"}
    assert {name for name in kinds if kinds[name] == "constant"} == {"zero", "one", "rest"}


def list_schemes(source):
    return [(w.layer.op, w.stored.name, w.scheme) for w in iter_layer_weights(irdot.load(source))]


def test_weight_scheme_is_found_through_decompression_ops():
    x = op.parameter([1, 16], np.float32)
    model = ov.Model([op.matmul(x, build_grouped_u4_weights(), False, True)], [x])
    assert list_schemes(model) == [("MatMul", "w", QuantizationScheme("u4", "in groups", 8, False))]
    assert list_schemes(SAMPLES / "cnn_int8.xml")[0] == (
        "Convolution",
        "stem.weight/i8",
        QuantizationScheme("i8", "per channel", None, True),
    )
    assert list_schemes(SAMPLES / "cnn.xml")[-1] == (
        "MatMul",
        "fc.weight",
        QuantizationScheme("f32"),
    )


@pytest.mark.parametrize(
    ("nodes", "scheme"),
    [
        ("d = DequantizeLinear(w, s, zero) y = MatMul(x, d)", ("i8", "per channel", None, True)),
        ("d = DequantizeLinear(w, s, z) y = MatMul(x, d)", ("i8", "per channel", None, False)),
        ("g = Gather(w, x) y = DequantizeLinear(g, s, z)", ("i8", "per channel", None, False)),
        ("y = MatMulInteger(x, w, , single)", ("i8", "per tensor", None, False)),
    ],
)
def test_weight_scheme_of_onnx_quantized_ops(nodes, scheme):
    weights = {"w": np.ones((2, 2), "i1"), "s": generate_normal(2), "single": np.int8(3)}
    weights |= {"zero": np.int8([0, 0]), "z": np.int8([0, 1])}
    text = f"(float[1, 2] x) => (float[1, 2] y) {{ {nodes} }}"
    model = parse_onnx_model(text, '"" : 21, "com.microsoft" : 1', **weights)
    model.graph.output[0].type.tensor_type.elem_type = TensorProto.UNDEFINED
    assert [entry[1:] for entry in list_schemes(model)] == [("w", scheme)]


def test_weight_scheme_of_packed_matmul_nbits():
    text = """(float[1, 64] x) => (float[1, 2] y) {
        y = com.microsoft.MatMulNBits<K = 64, N = 2, bits = 4, block_size = 32>(x, w, s) }"""
    weights = {"w": np.ones((2, 2, 16), "u1"), "s": generate_normal(4)}
    model = parse_onnx_model(text, '"" : 21, "com.microsoft" : 1', **weights)
    assert list_schemes(model) == [("MatMulNBits", "w", ("u4", "in groups", 32, True))]
