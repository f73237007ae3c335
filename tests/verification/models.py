"""A small transformer with a convolutional stem, in ONNX and in converted and quantized forms."""

import numpy as np
import onnx
import openvino as ov

from tests.builders import parse_onnx_model

WIDTH, BLOCK_COUNT = 32, 3
IMAGES = [
    {"x": np.random.default_rng(seed).standard_normal((1, 3, 8, 8)).astype("f4")}
    for seed in range(3)
]

_STEM = """[stem] c = Conv<pads = [1, 1, 1, 1]>(x, stem_w) [stem_relu] r = Relu(c)
    [flat] f = Reshape(r, flat) [tokens] h0 = Transpose<perm = [0, 2, 1]>(f)"""
_BLOCK = """["layers.{i}.norm"] n{i} = LayerNormalization<epsilon = 1e-5>(h{i}, g{i})
    ["layers.{i}.q"] q{i} = MatMul(n{i}, wq{i}) ["layers.{i}.k"] k{i} = MatMul(n{i}, wk{i})
    ["layers.{i}.turn"] t{i} = Transpose<perm = [0, 2, 1]>(k{i})
    ["layers.{i}.scores"] s{i} = MatMul(q{i}, t{i}) ["layers.{i}.scale"] d{i} = Div(s{i}, root{i})
    ["layers.{i}.softmax"] p{i} = Softmax<axis = -1>(d{i})
    ["layers.{i}.mix"] m{i} = MatMul(p{i}, n{i}) ["layers.{i}.less"] u{i} = Sub(h{i}, m{i})
    ["layers.{i}.up"] a{i} = MatMul(u{i}, wu{i}) ["layers.{i}.act"] b{i} = Tanh(a{i})
    ["layers.{i}.add"] h{next} = Add(u{i}, b{i})"""
_HEAD = (
    f"[pool] mean = ReduceMean<keepdims = 0>(h{BLOCK_COUNT}, "
    "axes) [head] logits = MatMul(mean, head_w)"
)


def build_transformer():
    rng = np.random.default_rng(0)

    def generate_noise(*shape):
        return (rng.standard_normal(shape) / WIDTH**0.5).astype("f4")

    constants = {"stem_w": generate_noise(WIDTH, 3, 3, 3), "head_w": generate_noise(WIDTH, 10)}
    constants |= {"flat": np.array([0, WIDTH, -1]), "axes": np.array([1])}
    for i in range(BLOCK_COUNT):
        constants |= {f"w{part}{i}": generate_noise(WIDTH, WIDTH) for part in "qku"}
        constants |= {f"g{i}": 1 + generate_noise(WIDTH), f"root{i}": np.float32(WIDTH**0.5 + i)}
    blocks = " ".join(_BLOCK.format(i=i, next=i + 1) for i in range(BLOCK_COUNT))
    text = f"(float[batch,3,8,8] x) => (float[batch,10] logits) {{ {_STEM} {blocks} {_HEAD} }}"
    return parse_onnx_model(text, **constants)


def write_models(directory):
    """Write float and int8 models as ONNX and IR, a QOperator model and x.npz to `directory`."""
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        def __init__(self):
            self.batches = iter(IMAGES)

        def get_next(self):
            return next(self.batches, None)

    onnx.save(build_transformer(), directory / "float.onnx")
    options = {"op_types_to_quantize": ["Conv", "MatMul"]}
    quantization.quantize_static(
        directory / "float.onnx", directory / "int8.onnx", Reader(), **options
    )
    operator_format = quantization.QuantFormat.QOperator
    quantization.quantize_static(
        directory / "float.onnx", directory / "integers.onnx", Reader(), operator_format, **options
    )
    for name in ("float", "int8"):
        ov.save_model(
            ov.convert_model(directory / f"{name}.onnx"),
            directory / f"{name}.xml",
            compress_to_fp16=False,
        )
    np.savez(directory / "x.npz", **IMAGES[0])
    return directory
