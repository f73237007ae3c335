"""OpenVINO and ONNX Runtime as test oracles."""

import functools
import warnings

import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as op
import openvino.passes

import irdot

CORE = ov.Core()


def assert_bit_equal(actual, expected):
    assert len(actual) == len(expected)
    for a, b in zip(actual, expected):
        if isinstance(a, np.ndarray) and a.dtype != object:
            assert (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())
        else:
            np.testing.assert_equal(a, b)


def compile_model(model):
    # Disable int8 kernels, which saturate on processors without VNNI.
    config = {"LP_TRANSFORMS_MODE": "NO", "SNIPPETS_MODE": "DISABLE"}
    return CORE.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32", **config})


def create_session(model, optimize=True):
    """Return an ONNX Runtime session for `model`, which is a path or bytes."""
    import onnxruntime

    onnxruntime.set_default_logger_severity(3)
    options = onnxruntime.SessionOptions()
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options)


def run_onnx(model, feeds):
    session = create_session(model, optimize=False)
    results = session.run(None, {item.name: feeds[item.name] for item in session.get_inputs()})
    return {item.name: result for item, result in zip(session.get_outputs(), results)}


def find_constant_roots(graph):
    """Return the nodes that are computed from constants and have a non-constant consumer."""
    nodes = [graph.nodes[key] for key in sorted(graph.constants)]
    return [
        node
        for node in nodes
        if node.inputs and any(e.target not in graph.constants for e in graph.consumers[node.key])
    ]


def fold_constant_roots(graph):
    """Return the runtime's value for each node of `find_constant_roots(graph)`, by key."""
    roots = find_constant_roots(graph)
    if graph.files[0].suffix == ".onnx":
        model = onnx.load(graph.files[0])
        names = [node.outputs[0].names[0] for node in roots]
        constant_names = {
            name for key in graph.constants for name in graph.nodes[key].outputs[0].names
        }
        nodes = [node for node in model.graph.node if node.output[0] in constant_names]
        outputs = [onnx.ValueInfoProto(name=name) for name in names]
        model.graph.CopyFrom(
            onnx.helper.make_graph(nodes, "g", [], outputs, model.graph.initializer)
        )
        values = run_onnx(model.SerializeToString(), {}) if roots else {}
        return {node.key: values[name] for node, name in zip(roots, names)}
    by_name = {node.get_friendly_name(): node for node in CORE.read_model(graph.files[0]).get_ops()}
    model = ov.Model([op.result(by_name[node.name]) for node in roots], [])
    manager = ov.passes.Manager()
    manager.register_pass(ov.passes.ConstantFolding())
    manager.run_passes(model)
    constants = [result.input_value(0).get_node() for result in model.get_results()]
    return {node.key: constant_names.data for node, constant_names in zip(roots, constants)}


def generate_input(name, tensor):
    """Return a random array for `tensor`. A dynamic dim is 1 for a batch axis, and otherwise 4."""
    shape = [
        dim if isinstance(dim, int) and dim >= 0 else 1 if not index or "batch" in str(dim) else 4
        for index, dim in enumerate((1,) if tensor.shape is None else tensor.shape)
    ]
    rng = np.random.default_rng(len(name))
    if tensor.dtype in ("f16", "f32"):
        return np.array(rng.random(shape), {"f16": "f2", "f32": "f4"}[tensor.dtype])
    integers = rng.integers(1, 2 if "mask" in name else 9, shape)
    return np.array(integers, {"i32": "i4", "boolean": "?"}.get(tensor.dtype, "i8"))


def run_model(path):
    """Return the outputs of the model at `path`, for stored inputs or seeded synthetic ones."""
    feeds = {
        spec.name: generate_input(spec.name, spec.tensor)
        for spec in irdot.load(path).interface.inputs
    }
    input_files = [npz for npz in path.parent.glob("*.npz") if path.stem.startswith(npz.stem)]
    if input_files:
        feeds = dict(np.load(input_files[0]))
    if path.suffix == ".onnx":
        return list(run_onnx(path, feeds).values())
    return list(compile_model(path)(list(feeds.values())).to_tuple())


@functools.cache
def load_onnx_node_tests():
    """Return the cases of ONNX's per-op backend test suite."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return collect_testcases(None)
