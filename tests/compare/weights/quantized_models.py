"""Small models in each common weight format, with a reference dequantization."""

import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as ops

from irdot.graph.codec import encode
from tests.builders import parse_onnx_model

LAYER_COUNT, WIDTH, GROUP_SIZE = 8, 64, 16
LAYER_NAMES = [f"layers.{index}.fc" for index in range(LAYER_COUNT)]


def generate_weights(seed=0):
    """Return random weights for each layer, of shape [inputs, outputs]."""
    rng = np.random.default_rng(seed)
    return [rng.standard_normal((WIDTH, WIDTH)).astype("f4") / 8 for _ in LAYER_NAMES]


def quantize_weights(weights, bits, group_size):
    """Return codes of shape [outputs, groups, group_size], and per-group scales and zero points."""
    grouped = (
        weights.T.reshape(WIDTH, -1, group_size) if group_size else weights.T.reshape(1, 1, -1)
    )
    low, high = grouped.min(-1, keepdims=True), grouped.max(-1, keepdims=True)
    scale = ((high - low) / (2**bits - 1)).astype("f2").astype("f4")
    zero = np.rint(-low / scale)
    codes = np.clip(np.rint(grouped / scale) + zero, 0, 2**bits - 1)
    return {"weight": codes.astype("u1"), "scale": scale, "zero": zero.astype("u1")}


def dequantize_weights(stored):
    """Return the real values of `stored`, of shape [inputs, outputs]."""
    values = (stored["weight"].astype("f8") - stored["zero"]) * stored["scale"]
    return values.reshape(WIDTH, WIDTH).T


def compute_relative_error(before, after):
    return np.linalg.norm(before.astype("f8") - after) / np.linalg.norm(before.astype("f8"))


def build_float_ir(weights):
    return _build_ir([ops.constant(np.ascontiguousarray(w.T)) for w in weights])


def build_decompression_ir(layers, dtype):
    def convert_to_float(codes):
        constant = ov.op.Constant(dtype, ov.Shape(codes.shape), codes.ravel().tolist())
        return ops.convert(constant, "f32")

    def build_decompression(stored):
        centred = ops.subtract(convert_to_float(stored["weight"]), convert_to_float(stored["zero"]))
        return ops.reshape(ops.multiply(centred, stored["scale"]), [WIDTH, WIDTH], False)

    return _build_ir(list(map(build_decompression, layers)))


def _build_ir(weights):
    x = value = ops.parameter([1, WIDTH], np.float32, name="x")
    for name, constant in zip(LAYER_NAMES, weights):
        value = ops.relu(ops.matmul(value, constant, False, True, name=name), name=f"{name}/relu")
    return ov.Model([ops.result(value, name="y")], [x])


def _build_onnx(layer, constants):
    """Build a chain of layers. `layer` is the ONNX text that computes m{i} from t{i}."""
    lines = [
        layer.replace("{i}", str(i)).replace("{name}", f'"{name}"')
        + f' ["{name}/relu"] t{i + 1} = Relu(m{i})'
        for i, name in enumerate(LAYER_NAMES)
    ]
    text = f"(float[1,{WIDTH}] t0) => (float[1,{WIDTH}] t{LAYER_COUNT}) {{ {' '.join(lines)} }}"
    initializers = {
        f"{key}{i}": value
        for i, layer_constants in enumerate(constants)
        for key, value in layer_constants.items()
    }
    return parse_onnx_model(text, '"" : 21, "com.microsoft" : 1', **initializers)


def build_float_onnx(weights):
    return _build_onnx("[{name}] m{i} = MatMul(t{i}, w{i})", [{"w": w} for w in weights])


def _transpose_to_columns(stored):
    return {
        "w": stored["weight"].reshape(WIDTH, WIDTH).T,
        "s": stored["scale"].squeeze(),
        "z": stored["zero"].squeeze(),
    }


def build_dequantize_onnx(layers):
    text = "d{i} = DequantizeLinear<axis = 1>(w{i}, s{i}, z{i}) [{name}] m{i} = MatMul(t{i}, d{i})"
    return _build_onnx(text, list(map(_transpose_to_columns, layers)))


def build_blocked_onnx(layers):
    text = f"d{{i}} = DequantizeLinear<axis = 0, block_size = {GROUP_SIZE}>(w{{i}}, s{{i}}, z{{i}})"
    constants = [
        {key: value if key == "w" else value.T for key, value in _transpose_to_columns(s).items()}
        for s in layers
    ]
    return _build_onnx(text + " [{name}] m{i} = MatMul(t{i}, d{i})", constants)


def build_matmul_integer_onnx(layers):
    text = """q{i}, qs{i}, qz{i} = DynamicQuantizeLinear(t{i})
        [{name}] p{i} = MatMulInteger(q{i}, w{i}, qz{i}, z{i})
        c{i} = Cast<to = 1>(p{i}) both{i} = Mul(qs{i}, s{i}) m{i} = Mul(c{i}, both{i})"""
    return _build_onnx(text, list(map(_transpose_to_columns, layers)))


def build_matmul_nbits_onnx(layers):
    def pack_codes(codes):
        return np.frombuffer(encode(codes, "u4"), "u1").reshape(*codes.shape[:-1], -1)

    attributes = f"K = {WIDTH}, N = {WIDTH}, bits = 4, block_size = {GROUP_SIZE}"
    op = f"com.microsoft.MatMulNBits<{attributes}>"
    text = "[{name}] m{i} = " + op + "(t{i}, w{i}, s{i}, z{i})"
    constants = [
        {
            "w": pack_codes(s["weight"]),
            "s": s["scale"].ravel(),
            "z": pack_codes(s["zero"][..., 0]).ravel(),
        }
        for s in layers
    ]
    return _build_onnx(text, constants)


# The bit width, group size (0 for per-tensor) and model builder of each format.
WEIGHT_FORMATS = {
    "ir int8": (8, WIDTH, lambda layers: build_decompression_ir(layers, ov.Type.u8)),
    "ir int4": (4, GROUP_SIZE, lambda layers: build_decompression_ir(layers, ov.Type.u4)),
    "DequantizeLinear": (8, WIDTH, build_dequantize_onnx),
    "DequantizeLinear in blocks": (8, GROUP_SIZE, build_blocked_onnx),
    "MatMulInteger": (8, 0, build_matmul_integer_onnx),
    "MatMulInteger per channel": (8, WIDTH, build_matmul_integer_onnx),
    "MatMulNBits": (4, GROUP_SIZE, build_matmul_nbits_onnx),
}


def run_model(model, x):
    if isinstance(model, onnx.ModelProto):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return onnxruntime.InferenceSession(model.SerializeToString(), options).run(
            None, {"t0": x}
        )[0]
    config = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0}
    return ov.compile_model(model, "CPU", config)(x)[0]
