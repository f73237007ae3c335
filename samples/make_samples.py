"""Write the sample models next to this script. Requires openvino; weights are seeded noise."""

import os
import xml.etree.ElementTree as ET
from pathlib import Path

os.environ["CI"] = "true"  # disables OpenVINO's telemetry

import numpy as np
import openvino as ov
import openvino.opset13 as op

OUTPUT_DIRECTORY = Path(__file__).parent


def set_name(node, name):
    node.set_friendly_name(name)
    return node


def make_parameter(name, shape, dtype=np.float32):
    node = op.parameter(shape, dtype, name=name)
    node.output(0).set_names({name})
    return node


def make_model(name, outputs, inputs):
    for output_name, value in outputs.items():
        value.set_names({output_name})
    results = [op.result(value, name=f"{key}/sink") for key, value in outputs.items()]
    return ov.Model(results, inputs, name)


def generate_noise(name, *shape):
    values = np.random.default_rng(list(name.encode())).normal(0, 0.2, shape)
    return values.astype(np.float32)


def make_weight(name, *shape):
    return op.constant(generate_noise(name, *shape), name=name)


def make_int_constant(*values):
    return op.constant(np.array(values, np.int64))


def build_cnn(quantized, clipped=None):
    """Build a small residual network. If `quantized`, one convolution is left unquantized.

    The quantizer after the activation `clipped` has a range that is far too narrow.
    """

    def add_conv(x, name, channels, size, stride=1):
        shape = (channels, x.get_output_shape(0)[1], size, size)
        kernel = make_weight(f"{name}.weight", *shape)
        if quantized and name != "block2.shortcut":
            values = generate_noise(f"{name}.weight", *shape)
            scale = np.abs(values).max(axis=(1, 2, 3), keepdims=True) / 127
            packed = op.constant(np.round(values / scale).astype(np.int8), name=f"{name}.weight/i8")
            kernel = op.convert(packed, np.float32, name=f"{name}.weight/convert")
            scale = op.constant(scale, name=f"{name}.weight/scale")
            kernel = op.multiply(kernel, scale, name=f"{name}.weight/dequantize")
        pads = [size // 2] * 2
        x = op.convolution(x, kernel, [stride] * 2, pads, pads, [1, 1], name=name)
        return op.add(x, make_weight(f"{name}.bias", 1, channels, 1, 1), name=f"{name}/add")

    def add_relu(x, name):
        x = op.relu(x, name=name)
        if quantized:
            high = 0.5 if name == clipped else 6
            limits = [op.constant(np.float32(limit)) for limit in (0, high, 0, high)]
            x = op.fake_quantize(x, *limits, 256, name=f"{name}/fq")
        return x

    image = make_parameter("image", [1, 3, 32, 32])
    x = add_relu(add_conv(image, "stem", 8, 3), "stem.relu")
    for name, channels, stride in (("block1", 8, 1), ("block2", 16, 2)):
        y = add_relu(add_conv(x, f"{name}.conv1", channels, 3, stride), f"{name}.relu1")
        y = add_conv(y, f"{name}.conv2", channels, 3)
        skip = x if stride == 1 else add_conv(x, f"{name}.shortcut", channels, 1, stride)
        x = add_relu(op.add(y, skip, name=f"{name}.add"), f"{name}.relu2")
    x = op.reduce_mean(x, make_int_constant(2, 3), name="pool")
    x = op.matmul(x, make_weight("fc.weight", 10, 16), False, True, name="fc")
    return make_model("cnn", {"scores": op.softmax(x, 1, name="softmax").output(0)}, [image])


def build_transformer(fused, clamped=None, layers=4, width=16):
    """Build decoder layers with dynamic shapes. If `fused`, attention and Swish are single ops.

    In the module `clamped`, a Clamp prevents a compiler from fusing the Swish.
    """

    def add_linear(x, name, rows=width, columns=width):
        return op.matmul(x, make_weight(f"{name}.weight", rows, columns), False, True, name=name)

    def add_norm(x, name):
        x = op.mvn(x, make_int_constant(-1), True, 1e-5, "inside_sqrt", name=name)
        return op.multiply(x, make_weight(f"{name}.weight", 1, 1, width), name=f"{name}/scale")

    def split_heads(x, name):
        x = op.reshape(
            add_linear(x, name),
            make_int_constant(0, 0, 2, width // 2),
            True,
            name=f"{name}/reshape",
        )
        return op.transpose(x, make_int_constant(0, 2, 1, 3), name=f"{name}/transpose")

    def add_attention(x, name):
        q, k, v = (split_heads(x, f"{name}.{part}") for part in "qkv")
        if fused:
            x = op.scaled_dot_product_attention(q, k, v, mask, name=f"{name}/mix")
        else:
            x = op.matmul(q, k, False, True, name=f"{name}/scores")
            x = op.multiply(x, op.constant(np.float32((width // 2) ** -0.5)), name=f"{name}/scale")
            x = op.softmax(op.add(x, mask, name=f"{name}/mask"), -1, name=f"{name}/softmax")
            x = op.matmul(x, v, False, False, name=f"{name}/mix")
        x = op.transpose(x, make_int_constant(0, 2, 1, 3), name=f"{name}/transpose")
        return add_linear(
            op.reshape(x, make_int_constant(0, 0, width), True, name=f"{name}/merge"), f"{name}.out"
        )

    def add_mlp(x, name):
        x = add_linear(x, f"{name}.up", 2 * width, width)
        if fused:
            x = set_name(op.swish(x), f"{name}/act")
        else:
            gate = op.sigmoid(x, name=f"{name}/sigmoid")
            if name == clamped:
                gate = op.clamp(gate, 0, 1, name=f"{name}/clamp")
            x = op.multiply(x, gate, name=f"{name}/act")
        return add_linear(x, f"{name}.down", width, 2 * width)

    tokens = make_parameter("tokens", [-1, -1], np.int64)
    mask = make_parameter("mask", [-1, 1, -1, -1])
    x = set_name(
        op.gather(make_weight("embed.weight", 64, width), tokens, op.constant(np.int64(0))), "embed"
    )
    for index in range(layers):
        name = f"layers.{index}"
        x = op.add(
            x, add_attention(add_norm(x, f"{name}.norm1"), f"{name}.attn"), name=f"{name}/add1"
        )
        x = op.add(x, add_mlp(add_norm(x, f"{name}.norm2"), f"{name}.mlp"), name=f"{name}/add2")
    logits = add_linear(add_norm(x, "norm"), "head", 64)
    return make_model("transformer", {"logits": logits.output(0)}, [tokens, mask])


def build_control_flow():
    """Build a recurrent Loop over eight steps, followed by an If that selects an activation."""
    steps, start = make_parameter("steps", [8, 4]), make_parameter("start", [1, 4])
    flag = make_parameter("as_probabilities", [], bool)

    step, state = make_parameter("step", [1, 4]), make_parameter("state", [1, 4])
    mixed = op.matmul(state, make_weight("cell.weight", 4, 4), False, False, name="cell.mix")
    new_state = op.tanh(op.add(mixed, step, name="cell.add"), name="cell.tanh")
    condition = op.constant(np.array([True]), name="go_on")
    body = make_model(
        "cell", {"next_state": new_state.output(0), "again": condition.output(0)}, [step, state]
    )
    loop = set_name(op.loop(make_int_constant(8), op.constant(np.array([True]))), "recurrence")
    loop.set_function(body)
    loop.set_special_body_ports([-1, 1])
    loop.set_sliced_input(step, steps.output(0), 0, 1, 1, -1, 0)
    loop.set_merged_input(state, start.output(0), body.get_results()[0].output(0))
    last = loop.get_iter_value(body.get_results()[0].output(0), -1)
    loop.validate_and_infer_types()

    a, b = make_parameter("raw", [1, 4]), make_parameter("unclipped", [1, 4])
    then_body = make_model(
        "yes", {"probabilities": op.softmax(a, 1, name="softmax").output(0)}, [a]
    )
    else_body = make_model("no", {"clipped": op.clamp(b, 0, 1, name="clamp").output(0)}, [b])
    if_node = set_name(op.if_op(flag), "choice")
    if_node.set_then_body(then_body)
    if_node.set_else_body(else_body)
    if_node.set_input(last, a, b)
    if_output = if_node.set_output(then_body.get_results()[0], else_body.get_results()[0])
    return make_model("control_flow", {"answer": if_output}, [steps, start, flag])


def write_bad_shapes():
    """Write the CNN with two corrupted output shapes, as after a faulty pass."""
    tree = ET.parse(OUTPUT_DIRECTORY / "cnn.xml")
    layers = {layer.get("name"): layer for layer in tree.iter("layer")}
    layers["block1.conv2"].find("output/port")[1].text = "12"
    layers["pool"].find("output/port")[0].text = "0"
    tree.write(OUTPUT_DIRECTORY / "bad_shapes.xml")


if __name__ == "__main__":
    for stem, built in {
        "cnn": build_cnn(quantized=False),
        "cnn_int8": build_cnn(quantized=True),
        "cnn_clipped": build_cnn(quantized=True, clipped="block1.relu1"),
        "transformer": build_transformer(fused=False),
        "transformer_fused": build_transformer(fused=True),
        "transformer_clamped": build_transformer(fused=False, clamped="layers.2.mlp"),
        "control_flow": build_control_flow(),
    }.items():
        ov.save_model(built, OUTPUT_DIRECTORY / f"{stem}.xml", compress_to_fp16=False)
    write_bad_shapes()
