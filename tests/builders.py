"""Paths of the test models, and builders of graphs, ONNX models and OpenVINO IR."""

import os
import random
import struct
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np
import onnx.parser
import openvino as ov
import openvino.passes
import pytest

from irdot.graph.attrs import FrozenDict
from irdot.graph.model import Graph
from irdot.graph.node import VALUE_KEY, Body, Input, Node, PortMap
from irdot.graph.tensor import Tensor
from irdot.graph.weights import Blob

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "samples"
CORPUS = Path(os.environ["IRDOT_CORPUS"]).resolve() if os.environ.get("IRDOT_CORPUS") else None
PRETRAINED = Path(os.environ["IRDOT_PRETRAINED"]) if os.environ.get("IRDOT_PRETRAINED") else None
FUZZ_EXAMPLE_COUNT = int(os.environ.get("IRDOT_FUZZ", 150))  # examples per fuzz test


def get_corpus_path(name):
    """Return the corpus path of `name`, such as ``models/llama4.xml``, or skip without a corpus."""
    if CORPUS is None:
        pytest.skip("IRDOT_CORPUS is not set")
    return CORPUS / name


def parametrize_models(*suffixes):
    """Parametrize `path` over the samples and, if configured, the corpus and pretrained models."""
    directories = [SAMPLES, CORPUS] if CORPUS else [SAMPLES]
    paths = sorted(
        p for directory in directories for p in directory.rglob("*") if p.suffix in suffixes
    )
    if PRETRAINED:
        pretrained_paths = [*PRETRAINED.glob("*"), *PRETRAINED.glob("[!.]*/*")]
        paths += sorted(path for path in pretrained_paths if path.suffix in suffixes)
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


class Builder:
    """``b = Builder(); b.add_output(b.add_op("Relu", b.add_input("x"))); b.build_graph()``

    Methods return the node's key. An input is a key, a (key, port) pair or None.
    """

    def __init__(self, shape=(1, 8)):
        self.nodes, self.shape = [], shape

    def add_op(self, op, *inputs, name=None, shape=..., dtype="f32", outputs=1, attrs=(), **fields):
        key = len(self.nodes)
        input_ports = tuple(
            Input(*item) if isinstance(item, tuple) else Input(item) for item in inputs
        )
        tensors = (Tensor(self.shape if shape is ... else shape, dtype),) * outputs
        name = f"{op.lower()}.{key}" if name is None else name
        fields = {"id": str(key)} | fields
        self.nodes.append(Node(key, name, op, input_ports, tensors, FrozenDict(attrs), **fields))
        return key

    def add_input(self, name=None, **fields):
        return self.add_op("Parameter", name=name, role="input", **fields)

    def add_const(self, *values, dtype="f32", **fields):
        data = struct.pack(f"<{len(values)}{'q' if dtype == 'i64' else 'f'}", *values)
        weights = FrozenDict({VALUE_KEY: Blob(len(data), data, dtype=dtype)})
        fields = {"shape": (len(values),)} | fields
        return self.add_op("Const", dtype=dtype, role="const", weights=weights, **fields)

    def add_output(self, source, name=None, **fields):
        return self.add_op("Result", source, name=name, outputs=0, role="output", **fields)

    def build_graph(self, **fields):
        return Graph(self.nodes, **fields)


def parse_onnx_model(text, opsets='"" : 18', **weights):
    """``parse_onnx_model("(float x) => (float y) { y = Add(x, w) }", w=np.float32(1))``"""
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{opsets}]> g {text}")
    for name, value in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return model


def fold_constant(node):
    """Return the array that OpenVINO's constant folding computes for `node`."""
    model = ov.Model([node], [])
    manager = ov.passes.Manager()
    manager.register_pass(ov.passes.ConstantFolding())
    manager.run_passes(model)
    return model.get_results()[0].input_value(0).get_node().data.copy()


def format_layer(id, name, op, inputs=(), outputs=(), data="", inner="", version="opset1"):
    """Return a <layer> element. `inputs` and `outputs` are shapes; inputs are numbered first."""

    def format_ports(tag, shapes, first_port_id):
        ports = "".join(
            f'<port id="{first_port_id + i}" precision="FP32">'
            + "".join(f"<dim>{dim}</dim>" for dim in shape)
            + "</port>"
            for i, shape in enumerate(shapes)
        )
        return f"<{tag}>{ports}</{tag}>" if shapes else ""

    return (
        f'<layer id="{id}" name={quoteattr(name)} type="{op}" version="{version}"><data {data}/>'
        f"{format_ports('input', inputs, 0)}"
        f"{format_ports('output', outputs, len(inputs))}{inner}</layer>\n"
    )


def format_graph_xml(layers, edges):
    """Return <layers> and <edges>. An edge is (from layer, from port, to layer, to port) ids."""
    edge_elements = "".join(
        f'<edge from-layer="{a}" from-port="{b}" to-layer="{c}" to-port="{d}"/>\n'
        for a, b, c, d in edges
    )
    return f"<layers>\n{''.join(layers)}</layers>\n<edges>\n{edge_elements}</edges>"


def write_ir(path, layers, edges=(), version=11):
    text = f'<?xml version="1.0"?>\n<net name="test" version="{version}">\n'
    path.write_text(f"{text}{format_graph_xml(layers, edges)}\n</net>\n", encoding="utf-8")
    return path


def replace_node_fields(graph, key, **fields):
    """Return a copy of `graph` in which `fields` are replaced on the node `key`."""
    return graph.replace(n._replace(**fields) if n.key == key else n for n in graph.nodes.values())


def shuffle_graph(graph, rng, rename=False):
    """Return `graph` with random keys and node order, and with random names if `rename` is set."""
    keys = dict(zip(graph.nodes, rng.sample(range(10 * len(graph.nodes)), len(graph.nodes))))
    return _remap_keys(graph, keys, rng, rename)


def _remap_keys(graph, keys, rng, rename):
    def remap_body(body):
        body_keys = dict(zip(body.graph.nodes, rng.sample(range(999), len(body.graph.nodes))))
        return body._replace(
            graph=_remap_keys(body.graph, body_keys, rng, rename),
            inputs=tuple(m._replace(node=body_keys[m.node]) for m in body.inputs),
            outputs=tuple(m._replace(node=body_keys[m.node]) for m in body.outputs),
            back_edges=tuple(
                e._replace(source=body_keys[e.source], target=body_keys[e.target])
                for e in body.back_edges
            ),
        )

    nodes = [
        node._replace(
            key=keys[node.key],
            name="".join(rng.choices("abcdefghijklmnop", k=10)) if rename else node.name,
            inputs=tuple(
                input_port._replace(source=keys.get(input_port.source))
                for input_port in node.inputs
            ),
            bodies=tuple(map(remap_body, node.bodies)),
        )
        for node in graph.nodes.values()
    ]
    io_nodes = [node for node in nodes if node.role in ("input", "output")]
    other_nodes = [node for node in nodes if node.role not in ("input", "output")]
    rng.shuffle(other_nodes)
    return graph.replace(io_nodes + other_nodes)


def build_decoder(layer_count, rng=None, variant_count=1, loop=False):
    """Return a decoder whose layers share a mask and cycle through `variant_count` softmax axes."""
    rng = rng or random.Random(0)
    b = Builder(shape=(3, 3))
    x, mask = b.add_input("x"), b.add_op("Convert", b.add_input("mask"), name="mask/convert")
    axis = b.add_const(1, dtype="i64", name="axis")

    def add_linear(source, name):
        weight = b.add_const(*[rng.random() for _ in range(9)], name=f"{name}.weight", shape=(3, 3))
        return b.add_op("MatMul", source, weight, name=name, attrs={"transpose_b": "true"})

    for index in range(layer_count):
        scope = f"layers.{index}"
        norm = b.add_op("MVN", x, axis, name=f"{scope}.norm", attrs={"eps": "1e-5"})
        q, k, v = (add_linear(norm, f"{scope}.{projection}") for projection in "qkv")
        scores = b.add_op(
            "Add", b.add_op("MatMul", q, k, name=f"{scope}.qk"), mask, name=f"{scope}.masked"
        )
        softmax = b.add_op(
            "SoftMax", scores, name=f"{scope}.softmax", attrs={"axis": index % variant_count + 1}
        )
        mixed = b.add_op("MatMul", softmax, v, name=f"{scope}.mix")
        x = b.add_op("Add", x, add_linear(mixed, f"{scope}.out"), name=f"{scope}.add")
    if loop:
        body = build_decoder(2, rng)
        input_maps = tuple(PortMap(port, node.key) for port, node in enumerate(body.inputs))
        bodies = (Body("body", body, input_maps, (PortMap(0, body.outputs[0].key),)),)
        x = b.add_op("Loop", x, mask, name="loop", bodies=bodies)
    b.add_output(b.add_op("Tanh", x, name="head"), "y")
    return b.build_graph()


def build_staged_graph(stage_count, block_count):
    """Return equal stages, each a sequence of residual blocks that share a mask, then a pool."""
    b = Builder()
    x, mask = b.add_input("x"), b.add_input("mask")
    for stage in range(stage_count):
        for block in range(block_count):
            scope = f"stages.{stage}.blocks.{block}"
            masked = b.add_op("Multiply", x, mask, name=f"{scope}.masked")
            x = b.add_op(
                "Add", x, b.add_op("Relu", masked, name=f"{scope}.relu"), name=f"{scope}.add"
            )
        x = b.add_op("MaxPool", x, name=f"stages.{stage}.pool")
    b.add_output(x, "y")
    return b.build_graph()


def build_random_graph(rng, node_count, cyclic=False, ops=("Add", "Relu", "Multiply")):
    b = Builder()
    b.add_input()
    for key in range(1, node_count):
        key_limit = node_count if cyclic else key
        b.add_op(rng.choice(ops), *[rng.randrange(key_limit) for _ in range(rng.randint(1, 3))])
    return b.build_graph(implicit_outputs=True)


HOSTILE_NAMES = [
    "a:0",
    "aten::add",
    'say "hi"',
    "back\\slash\\",
    "\\N\\G",
    "<x>",
    "a,a->a",
    "two\nlines",
    "bell\x07\x1b[31m\x00",
    "слой 層 🙂",
    "&amp; {|}",
    "[bold]x[/bold] `y` |",
    "</script><img src=x onerror=alert(1)>",
    "_",
    "null",
    "",
    "\ud800",
    "x" * 20_000,
    "層" * 20_000,
]


def build_hostile_graph():
    """Return a chain in which every name, op and attribute requires escaping."""
    b = Builder()
    last = b.add_input("in")
    for name in HOSTILE_NAMES:
        last = b.add_op(name or "Op", last, name=name, attrs={"note": name, name[:50]: "1"})
    b.add_output(last, "out")
    return b.build_graph(name='"net"\\')


# An ONNX graph whose inner branches capture values of the top-level graph, two scopes out.
NESTED_IF_TEXT = """g (bool c, float[2] x) => (float[2] y) {
    r = Relu(x)
    y = If(c) <
        then_branch = a () => (float[2] t) {
            t = If(c) <then_branch = aa () => (float[2] u) { u = Neg(r) },
                       else_branch = ab () => (float[2] v) { v = Abs(x) }>
        },
        else_branch = b () => (float[2] e) { e = Identity(x) }>
}"""


def write_legacy_ir(path):
    """Write a version 6 IR of a FullyConnected with 16 weights and 4 biases, without its .bin."""
    blobs = '<blobs><weights offset="0" size="64"/><biases offset="64" size="16"/></blobs>'
    fc = format_layer(1, "fc", "FullyConnected", [(1, 4)], [(1, 4)], inner=blobs)
    layers = [
        format_layer(0, "x", "Input", outputs=[(1, 4)]),
        fc.replace("type=", 'precision="FP32" type='),
    ]
    return write_ir(path, layers, [(0, 0, 1, 0)], version=6)
