"""Scaling to ten times the size, for the sources and features that generated IR does not cover."""

import onnx
import onnx_ir
from generate import build_encoder_decoder, write_model_pair
from measure import measure_call, print_header, print_row
from programs import export_encoder

import irdot as api

LAYERS = (16, 160)  # of a transformer; each has about 60 nodes
NODES_PER_LAYER = 60


def measure_growth(directory):
    """Time calls in this process, since start-up time would hide the scaling."""
    print_header("at ten times the size", "nodes", "s", "nodes", "s", "factor")
    small, large = (_measure_calls(layers, directory) for layers in LAYERS)
    for label, (nodes, seconds) in small.items():
        more_nodes, more_seconds = large[label]
        print_row(label, nodes, seconds, more_nodes, more_seconds, more_seconds / seconds)


def _measure_calls(layers, directory):
    import torch

    relu, gelu = (export_encoder(layers, True, 32, activation) for activation in ("relu", "gelu"))
    archive, other = directory / "relu.pt2", directory / "gelu.pt2"
    torch.export.save(relu, archive)
    torch.export.save(gelu, other)
    model, changed = (_build_onnx_model(layers, activation) for activation in ("Relu", "Elu"))
    write_model_pair(build_encoder_decoder, layers * NODES_PER_LAYER, directory)
    before, after = directory / "before.xml", directory / "after.xml"

    def diff_traces():
        return str(api.diff(api.trace_files([before, after]), api.trace_files([before, before])))

    calls = {
        "`stats` of a `.pt2`": (archive, lambda: str(api.stats(archive))),
        "the page of a `.pt2`": (archive, lambda: api.render(archive).html),
        "`diff` of two `.pt2`": (archive, lambda: str(api.diff(archive, other))),
        "`diff` of two live programs": (relu, lambda: str(api.diff(relu, gelu))),
        "`stats` of an `onnx_ir.Model`": (model, lambda: str(api.stats(model))),
        "`diff` of two of those": (model, lambda: str(api.diff(model, changed))),
        "one trace against another": (before, diff_traces),
    }
    return {
        label: (api.load(source).node_count, measure_call(call, runs=3))
        for label, (source, call) in calls.items()
    }


def _build_onnx_model(layers, activation):
    """Build a chain of residual blocks, each with three ops and one weight."""
    nodes, weights = [], []
    count = layers * NODES_PER_LAYER // 4
    for i in range(count):
        weights.append(onnx.helper.make_tensor(f"w{i}", onnx.TensorProto.FLOAT, [8, 8], [i] * 64))
        nodes += [
            onnx.helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"y{i}"], f"/block.{i}/fc"),
            onnx.helper.make_node(activation, [f"y{i}"], [f"z{i}"], f"/block.{i}/act"),
            onnx.helper.make_node("Add", [f"x{i}", f"z{i}"], [f"x{i + 1}"], f"/block.{i}/add"),
        ]
    first, last = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 8])
        for name in ("x0", f"x{count}")
    )
    graph = onnx.helper.make_graph(nodes, "blocks", [first], [last], weights)
    return onnx_ir.from_proto(onnx.helper.make_model(graph))
