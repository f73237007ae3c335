"""Large IR files for benchmarks."""

import itertools
import random
import re
import shutil
import xml.etree.ElementTree as ET
from pathlib import Path


def write_repeated_model(model, copy_count, output):
    """Write `copy_count` copies of a model side by side as one IR, each in its own name scope."""
    net = ET.parse(model).getroot()
    layers, edges = net.find("layers"), net.find("edges")
    names = [(layer, int(layer.get("id")), layer.get("name")) for layer in layers]
    endpoints = [(edge, int(edge.get("from-layer")), int(edge.get("to-layer"))) for edge in edges]
    id_stride = max(layer_id for _, layer_id, _ in names) + 1
    with open(output, "wb") as file:
        file.write(b'<?xml version="1.0"?>\n<net name="repeated" version="11">\n<layers>\n')
        for copy in range(copy_count):
            for layer, layer_id, name in names:
                layer.attrib.update(id=str(layer_id + copy * id_stride), name=f"copy{copy}/{name}")
                file.write(ET.tostring(layer))
        file.write(b"</layers>\n<edges>\n")
        for copy in range(copy_count):
            for edge, source, target in endpoints:
                edge.set("from-layer", str(source + copy * id_stride))
                edge.set("to-layer", str(target + copy * id_stride))
                file.write(ET.tostring(edge))
        file.write(b"</edges>\n</net>\n")
    shutil.copyfile(Path(model).with_suffix(".bin"), Path(output).with_suffix(".bin"))
    return output


class Net:
    """An IR under construction. All tensors have the same shape, so only the topology varies."""

    def __init__(self, name=None):
        self.layers, self.edges, self.name = [], [], name

    def add_layer(self, op, *inputs, data="", inner=""):
        key = len(self.layers)
        port = '<port id="{}" precision="FP32"><dim>8</dim><dim>8</dim></port>'.format
        ins = f"<input>{''.join(map(port, range(len(inputs))))}</input>" if inputs else ""
        outs = "" if op == "Result" else f"<output>{port(100_000)}</output>"
        name = f"block{key // 20}.{op.lower()}{key % 20}" if self.name is None else self.name
        self.layers.append(
            f'<layer id="{key}" name="{name}" type="{op}" version="opset1">'
            f"<data {data}/>{ins}{outs}{inner}</layer>\n"
        )
        self.edges += [
            f'<edge from-layer="{source}" from-port="100000" to-layer="{key}" to-port="{index}"/>\n'
            for index, source in enumerate(inputs)
        ]
        return key

    def add_input(self):
        return self.add_layer("Parameter", data='shape="8,8" element_type="f32"')

    def add_linear(self, x):
        weights = self.add_layer(
            "Const", data='shape="8,8" element_type="f32" offset="0" size="256"'
        )
        return self.add_layer("MatMul", x, weights)

    def add_mlp(self, x):
        return self.add_linear(self.add_layer("ReLU", self.add_linear(x)))

    def to_xml(self):
        return f"<layers>\n{''.join(self.layers)}</layers><edges>\n{''.join(self.edges)}</edges>"


# Each builder takes a Net, its input key and a target node count, and returns the last node's key.


def build_chain(net, x, size):
    while len(net.layers) < size:
        x = net.add("ReLU", x)
    return x


def build_experts(net, x, size):
    while len(net.layers) < size:
        x = net.add("Add", x, net.add("Maximum", *[net.add_mlp(x) for _ in range(64)]))
    return x


def build_unet(net, x, size):
    skips = [x := net.add_mlp(x) for _ in range(size // 11)]
    for skip in reversed(skips):
        x = net.add_mlp(net.add("Add", x, skip))
    return x


def build_encoder_decoder(net, x, size):
    while len(net.layers) < size // 2:
        x = net.add("Add", x, net.add_mlp(x))
    y = net.input()
    while len(net.layers) < size:
        y = net.add("Add", y, net.add_mlp(net.add("MatMul", net.add_linear(y), net.add_linear(x))))
    return y


def build_hub(net, x, size):
    return net.add("Maximum", *[net.add("ReLU", x) for _ in range(size)])


def build_branches(net, x, size):
    return net.add("Maximum", *[net.add_mlp(x) for _ in range(size // 5)])


def build_nameless(net, x, size):
    net.name = ""
    return build_encoder_decoder(net, x, size)


def build_one_name(net, x, size):
    net.name = "node"
    return build_experts(net, x, size)


def build_deep_bodies(net, x, size, depth=50):
    x = build_chain(net, x, size // depth)
    if depth == 1:
        return x
    body = Net()
    result_key = body.add_layer(
        "Result", build_deep_bodies(body, body.add_input(), size - size // depth, depth - 1)
    )
    maps = (
        '<input external_port_id="0" internal_layer_id="0"/>'
        f'<output external_port_id="0" internal_layer_id="{result_key}"/>'
    )
    inner = f"<port_map>{maps}</port_map><body>{body.to_xml()}</body>"
    return net.add("TensorIterator", x, inner=inner)


def build_dense(net, x, size):
    """Connect every node to all earlier nodes, so `size` scales the edge count."""
    while len(net.edges) < 4 * size:
        x = net.add("Maximum", *range(len(net.layers)))
    return x


def build_tangled(net, x, size, cyclic=False):
    rng = random.Random(0)
    while (count := len(net.layers)) < size:
        x = net.add("Add", rng.randrange(count), rng.randrange(size if cyclic else count))
    return x


def build_cyclic(net, x, size):
    return build_tangled(net, x, size, cyclic=True)


TOPOLOGIES = [
    build_chain,
    build_experts,
    build_unet,
    build_encoder_decoder,
    build_hub,
    build_branches,
    build_nameless,
    build_one_name,
    build_deep_bodies,
    build_dense,
    build_tangled,
    build_cyclic,
]


def write_model_pair(topology, size, directory):
    """Write a model with `topology`, and a copy with every tenth ReLU or Add replaced."""
    net = Net()
    net.add_layer("Result", topology(net, net.add_input(), size))
    name = topology.__name__.removeprefix("build_")
    text = f'<net name="{name}" version="11">{net.to_xml()}</net>'
    should_replace = itertools.cycle([False] * 9 + [True])
    edited = re.sub(
        'type="(ReLU|Add)"', lambda m: 'type="Other"' if next(should_replace) else m[0], text
    )
    paths = Path(directory, "before.xml"), Path(directory, "after.xml")
    for path, content in zip(paths, (text, edited)):
        path.write_text(content)
        path.with_suffix(".bin").write_bytes(bytes(256))
    return paths
