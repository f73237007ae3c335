"""A small graph, passes that edit it, and a helper that traces them."""

import numpy as np
import openvino as ov
import openvino.opset13 as ops

import irdot

LAYER_COUNT = 4


def build_graph(prefix="net"):
    """Return a networkx chain of layers, each a Sigmoid and a Softmax."""
    last = x = ops.parameter([2, 3], np.float32, name="x")
    for layer in range(LAYER_COUNT):
        last = ops.sigmoid(last, name=f"{prefix}.layers.{layer}.act/op")
        last = ops.softmax(last, 1, name=f"{prefix}.layers.{layer}.norm/op")
    return irdot.to_networkx(ov.Model([ops.result(last, name="y")], [x], "net"))


def create_op_pass(*layers, op="Tanh"):
    def run_pass(graph):
        for layer in layers:
            (name,) = [name for name in graph if name.endswith(f"layers.{layer}.act/op")]
            graph.nodes[name]["op"] = op

    return run_pass


def create_axis_pass(value):
    return lambda graph: graph.nodes["net.layers.1.norm/op"].update(axis=value)


def do_nothing(graph):
    pass


def raise_key_error(graph):
    raise KeyError("boom")


def trace_passes(*passes, prefix="net", trace=None, label=None):
    trace, graph = trace or irdot.Trace(), build_graph(prefix)
    for name, run_pass in passes:
        try:
            trace.step(name, label=label)(run_pass)(graph)
        except KeyError:
            assert run_pass is raise_key_error
    return trace
