"""Per-layer weight errors, on pretrained models and on a generated model at two sizes."""

import os
import subprocess
from pathlib import Path

from measure import (
    build_irdot_command,
    build_python_command,
    measure_command,
    print_header,
    print_row,
)

PEER_SCRIPT = """
import sys
from onnxruntime.quantization.qdq_loss_debug import compute_weight_error, create_weight_matching
print(compute_weight_error(create_weight_matching(*sys.argv[1:])))
"""
# bf16 against int4 in groups of 64, as NNCF stores them.
BUILD_SCRIPT = """
import sys, numpy, openvino as ov, openvino.opset13 as ops
layers, directory = int(sys.argv[1]), sys.argv[2]
rng, size = numpy.random.default_rng(0), 2048
def constant(dtype, data, *shape):
    tensor = ov.Tensor(dtype, shape)
    tensor.data.reshape(-1).view("u1")[:] = data.reshape(-1).view("u1")
    return ops.convert(ov.op.Constant(tensor), "f32")
def as_bf16(codes):
    values = (codes - 8 + rng.random(codes.shape, "f4") - 0.5).astype("f4") / 64
    return constant(ov.Type.bf16, (values.view("u4") >> 16).astype("u2"), size, size)
def as_int4(codes):
    packed = (codes[::2] | codes[1::2] << 4).astype("u1")
    centred = ops.subtract(constant(ov.Type.u4, packed, size, size // 64, 64), numpy.float32(8))
    scales = numpy.full((size, size // 64, 1), 1 / 64, "f4")
    return ops.reshape(ops.multiply(centred, scales), [size, size], False)
for name, stored in (("bf16", as_bf16), ("int4", as_int4)):
    x = value = ops.parameter([1, size], numpy.float32, name="x")
    for layer in range(layers):
        codes = numpy.random.default_rng(layer).integers(0, 16, size * size, "i2")
        value = ops.matmul(value, stored(codes), False, True, name=f"layers.{layer}.fc")
    ov.save_model(ov.Model([value], [x]), f"{directory}/{name}.xml", compress_to_fp16=False)
"""


def measure_weight_errors(directory):
    print_header("`diff` with all errors", "s", "MB", "against", "s", "MB", "ratio of times")

    def print_comparison(label, irdot_cost, peer, baseline_cost):
        costs = [(cost.seconds, round(cost.megabytes)) for cost in (irdot_cost, baseline_cost)]
        print_row(label, *costs[0], peer, *costs[1], irdot_cost.seconds / baseline_cost.seconds)

    if pretrained_directory := os.environ.get("IRDOT_PRETRAINED"):
        pair = (
            Path(pretrained_directory, "resnet.onnx"),
            Path(pretrained_directory, "resnet_qdq.onnx"),
        )
        irdot_cost, peer = (
            measure_command(build_irdot_command("diff", *pair)),
            measure_command(build_python_command(PEER_SCRIPT, *pair)),
        )
        print_comparison(
            "ResNet-50, f32 to QDQ", irdot_cost, "ONNX Runtime's `qdq_loss_debug`", peer
        )
        pair = (
            Path(pretrained_directory, "smollm/openvino_model.xml"),
            Path(pretrained_directory, "smollm_int4_r80.xml"),
        )
        irdot_cost, cost_without_weights = (
            measure_command(build_irdot_command("diff", *pair)),
            measure_command(build_irdot_command("diff", *pair, "--ignore=weights")),
        )
        print_comparison(
            "SmolLM2, bf16 to int4", irdot_cost, "`--ignore weights`", cost_without_weights
        )
    costs = []
    for layers in (24, 240):
        subprocess.run(build_python_command(BUILD_SCRIPT, str(layers), str(directory)), check=True)
        costs.append(
            measure_command(
                build_irdot_command("diff", directory / "bf16.xml", directory / "int4.xml"), runs=3
            )
        )
    print_comparison("1,007 M weights, bf16 to int4", costs[1], "101 M weights", costs[0])
