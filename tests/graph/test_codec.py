"""Encoding and decoding of every dtype, with ONNX and OpenVINO as oracles."""

import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as op
import pytest

import irdot
from irdot.graph.codec import decode, decode_chunks, encode
from irdot.graph.dtypes import DTYPES, compute_packed_size
from irdot.graph.weights import Blob
from tests.builders import fold_constant, parse_onnx_model

FIXED_WIDTH_DTYPES = [name for name, dtype in DTYPES.items() if dtype.bits]
ONNX_DTYPES = [
    name
    for name in FIXED_WIDTH_DTYPES
    if DTYPES[name].onnx in onnx.TensorProto.DataType.keys()  # noqa: SIM118
]
OPENVINO_DTYPES = [name for name in FIXED_WIDTH_DTYPES if hasattr(ov.Type, name)]
ELEMENT_COUNT = 70_003  # odd, and enough for every code of a narrow type


def generate_bytes(dtype, count=ELEMENT_COUNT):
    high = 2 if dtype == "boolean" else 256
    return (
        np.random.default_rng(0)
        .integers(0, high, compute_packed_size(count, dtype), "u1")
        .tobytes()
    )


def assert_equal(actual, expected):
    with np.errstate(invalid="ignore"):  # a signalling NaN
        np.testing.assert_array_equal(actual, expected.astype(actual.dtype), strict=True)


def test_dtype_table_covers_onnx_and_openvino():
    assert {dtype.onnx for dtype in DTYPES.values()} >= {*onnx.TensorProto.DataType.keys()[1:]}
    openvino_dtypes = {name for name in dir(ov.Type) if isinstance(getattr(ov.Type, name), ov.Type)}
    assert openvino_dtypes - DTYPES.keys() <= {"dynamic", "undefined"}


@pytest.mark.parametrize("dtype", ONNX_DTYPES)
def test_decode_matches_onnx(dtype):
    data = generate_bytes(dtype)
    code = getattr(onnx.TensorProto, DTYPES[dtype].onnx)
    tensor = onnx.TensorProto(data_type=code, dims=[ELEMENT_COUNT], raw_data=data)
    chunks = Blob(len(data), data).iter_chunks(chunk_bytes=48 * 100)
    assert_equal(decode_chunks(chunks, dtype, ELEMENT_COUNT), onnx.numpy_helper.to_array(tensor))


@pytest.mark.parametrize("dtype", OPENVINO_DTYPES)
def test_decode_matches_openvino(dtype):
    data = generate_bytes(dtype)
    tensor = ov.Tensor(getattr(ov.Type, dtype), [ELEMENT_COUNT])
    tensor.data.view("u1")[:] = np.frombuffer(data, "u1")
    constant = ov.op.Constant(tensor)
    if dtype in ("u2", "u3", "u6"):  # Convert does not support these dtypes
        expected = constant.get_vector()
    else:
        expected = fold_constant(op.convert(constant, np.dtype(DTYPES[dtype].numpy)))
    assert_equal(decode(data, dtype)[:ELEMENT_COUNT], expected)


@pytest.mark.parametrize("dtype", FIXED_WIDTH_DTYPES)
def test_encode_inverts_decode(dtype):
    values = decode(generate_bytes(dtype), dtype)[:ELEMENT_COUNT]
    with np.errstate(invalid="ignore"):
        assert_equal(decode(encode(values, dtype), dtype)[:ELEMENT_COUNT], values)


@pytest.mark.parametrize("dtype", ["bf16", "f8e4m3", "f8e5m2", "f8e5m2fnuz", "f6e2m3", "f4e2m1"])
def test_encode_rounds_like_onnx(dtype):
    values = np.linspace(-6, 6, 12 * 1024 + 1, dtype="f4")
    numpy_dtype = onnx.helper.tensor_dtype_to_np_dtype(
        getattr(onnx.TensorProto, DTYPES[dtype].onnx)
    )
    assert_equal(decode(encode(values, dtype), dtype)[: len(values)], values.astype(numpy_dtype))


def test_repr_omits_weight_values():
    def build_graph(value):
        weights = np.full((512, 512), value, "f4")
        model = parse_onnx_model(
            "(float[1,512] x) => (float[1,512] y) { y = MatMul(x, w) }", w=weights
        )
        model.graph.node[0].attribute.append(onnx.helper.make_attribute("table", [0.5] * 9999))
        return irdot.load(model)

    graph = build_graph(1)
    changes = irdot.diff(graph, build_graph(2))
    objects = [
        graph.nodes,
        changes.changed,
        changes.rewrites,
        irdot.find(graph, "MatMul(_, Const)"),
    ]
    assert "1,048,576 bytes of f32" in repr(graph.node("w"))
    assert max(len(repr(item)) for item in objects) < 3000
