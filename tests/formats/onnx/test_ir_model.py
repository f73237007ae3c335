"""Loading of `onnx_ir.Model`, with onnx-ir's serialization as the oracle."""

import tracemalloc

import ml_dtypes
import numpy as np
import onnx
import onnx_ir as ir
import pytest

import irdot
from irdot.testing import assert_same_graph, assert_same_values
from tests.builders import NESTED_IF_TEXT, parametrize_models, parse_onnx_model

FUNCTION = """<domain: "local", opset_import: ["" : 18]>
F <alpha, beta: float = 2.0> (a) => (b) { b = LeakyRelu<alpha: float = @alpha>(a) }"""


def build_chain_model():
    text = "(float[2] x) => (float[2] y) { a = Relu(x)\n b = Tanh(a)\n y = Neg(b) }"
    return ir.from_proto(parse_onnx_model(text))


def build_weighted_model(tensor, node="Identity(w)"):
    model = ir.from_proto(
        parse_onnx_model(f"(float[M,N] x) => (y) {{ y = {node} }}", w=np.zeros(1, "f4"))
    )
    weights = model.graph.initializers["w"]
    weights.const_value, weights.shape, weights.dtype = tensor, tensor.shape, tensor.dtype
    model.graph.outputs[0].shape, model.graph.outputs[0].dtype = tensor.shape, tensor.dtype
    return model


def measure_peak_bytes(action):
    action()  # warm-up, to exclude lazy imports from the measurement
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def build_torch_tensor(array):
    torch = pytest.importorskip("torch")
    from onnx_ir.tensor_adapters import TorchTensor

    return TorchTensor(torch.nn.Parameter(torch.from_numpy(array)))


TENSOR_FACTORIES = {
    "numpy": ir.Tensor,
    "transposed": lambda array: ir.Tensor(array.T),
    "torch": build_torch_tensor,
    "transposed torch": lambda array: build_torch_tensor(array.T),
    "lazy": lambda a: ir.LazyTensor(
        lambda: ir.Tensor(a.copy()), ir.DataType.FLOAT, ir.Shape(a.shape)
    ),
}


@parametrize_models(".onnx")
def test_ir_model_equals_its_file(path):
    proto = onnx.load(path, load_external_data=False)
    if proto.graph.sparse_initializer or "map_type" in str(proto.graph.output):
        pytest.skip("onnx-ir has neither sparse tensors nor maps")
    model = ir.load(path)
    assert irdot.diff(path, model).same


def test_save_matches_onnx_ir_serialization(tmp_path):
    proto = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 18]> {NESTED_IF_TEXT}')
    proto.functions.append(onnx.parser.parse_function(FUNCTION))
    proto.graph.initializer.append(onnx.numpy_helper.from_array(np.array(["a", "b"], object), "s"))
    proto.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(5000, "f4"), "w"))
    for message in (proto, proto.graph, proto.graph.node[0], proto.graph.input[0]):
        message.doc_string = "about"
        message.metadata_props.add(key="k", value="v")
    model = ir.from_proto(proto)
    irdot.save(model, tmp_path / "ours.onnx")
    irdot.save(ir.to_proto(model), tmp_path / "theirs.onnx")
    assert onnx.load(tmp_path / "ours.onnx") == onnx.load(tmp_path / "theirs.onnx")


@pytest.mark.parametrize("tensor_kind", TENSOR_FACTORIES)
def test_stats_and_render_do_not_copy_weights(tensor_kind):
    array = np.ones((2048, 2048), "f4")
    model = build_weighted_model(TENSOR_FACTORIES[tensor_kind](array), "MatMul(x, w)")
    assert irdot.stats(model).parameters == array.size
    for action in (irdot.stats, irdot.to_dot, lambda model: irdot.render(model).svg):
        assert measure_peak_bytes(lambda action=action: action(model)) < array.nbytes / 8


@pytest.mark.parametrize("tensor_kind", TENSOR_FACTORIES)
@pytest.mark.parametrize("size", [4, 64])
def test_loaded_graph_is_unaffected_by_in_place_pass(tensor_kind, size):
    array = np.arange(size * size, dtype="f4").reshape(size, size)
    tensor = TENSOR_FACTORIES[tensor_kind](array)
    model, expected, trace = build_weighted_model(tensor), tensor.numpy().copy(), irdot.Trace()
    before = irdot.load(model)
    assert np.array_equal(irdot.values(model, "w"), expected)
    with trace.step("idle", model):
        pass
    with trace.step("double", model):
        array *= 2
    assert np.array_equal(irdot.values(before, "w"), expected)
    assert [step.changed for step in trace.steps] == [False, True]


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.bfloat16, np.bool_, np.int64])
def test_values_preserves_element_types(dtype):
    array = (np.arange(20_001) % 7).astype(dtype)
    model = build_weighted_model(ir.Tensor(array))
    for source in (model, irdot.load(model)):
        assert np.array_equal(irdot.values(source, "w").astype("f4"), array.astype("f4"))


def test_stats_and_check_accept_model_over_2_gb():
    model = build_weighted_model(
        ir.Tensor(np.zeros((3, 2**28), "f4"))
    )  # zero pages are never resident
    assert irdot.stats(model).parameters == 3 * 2**28
    assert irdot.check(model, weights=False).ok


def test_external_data_is_referenced_and_never_overwritten(tmp_path, monkeypatch):
    array = np.arange(5000, dtype="f4")
    ir.save(
        build_weighted_model(ir.Tensor(array)), tmp_path / "m.onnx", external_data="m.onnx.data"
    )
    monkeypatch.chdir(tmp_path)
    model = ir.load("m.onnx")
    graph = irdot.load(model)
    assert graph.node("w").weights["value"].store.path.name == "m.onnx.data"
    assert np.array_equal(irdot.values(graph, "w"), array)
    assert_same_values(model, "m.onnx")
    with pytest.raises(irdot.OutputError, match="this is the input"):
        irdot.save(model, "m.onnx")


def test_missing_weights_are_counted_but_not_compared():
    model = build_weighted_model(ir.Tensor(np.ones(5000, "f4")))
    complete_graph = irdot.load(model)
    model.graph.initializers["w"].const_value = None
    assert irdot.stats(model).parameters == 5000
    assert not irdot.diff(complete_graph, model).weights_compared


def test_lazy_tensor_error_names_tensor():
    tensor = ir.LazyTensor(lambda: 1 / 0, ir.DataType.FLOAT, ir.Shape([50, 100]), name="w")
    model = build_weighted_model(tensor, "MatMul(x, w)")
    assert irdot.stats(model).parameters == 5000
    with pytest.raises(irdot.LoadError, match="cannot read the values of tensor 'w': division"):
        irdot.load(model)


def test_load_accepts_unsorted_nodes_and_unnamed_values():
    model = build_chain_model()
    relu, tanh, neg = model.graph
    model.graph.insert_after(neg, relu)
    relu.outputs[0].name, tanh.outputs[0].name = None, ""
    assert_same_graph(model, build_chain_model(), ignore="names")
    assert [relu.outputs[0].name, tanh.outputs[0].name] == [None, ""]


def test_duplicate_value_names_stay_distinct_and_are_reported():
    model = build_chain_model()
    for node in model.graph:
        node.outputs[0].name = "y"
    assert_same_graph(model, build_chain_model(), ignore="names")
    assert irdot.load(model).outputs[0].name == "y"
    assert sum("two values are called 'y'" in f.message for f in irdot.check(model)) == 2


def test_use_of_removed_node_is_dangling_even_if_name_is_reused():
    model = build_chain_model()
    relu, _, _ = model.graph
    other = ir.node("Abs", relu.inputs)
    model.graph.insert_after(relu, other)
    other.outputs[0].name = "a"
    model.graph.remove(relu)
    assert [f.rule for f in irdot.check(model, errors_only=True)] == ["dangling-edge"]


def test_load_accepts_torch_onnx_program():
    torch = pytest.importorskip("torch")
    pytest.importorskip("onnxscript")

    class Net(torch.nn.Linear):
        def forward(self, x):
            return super().forward(x).relu()

    net = Net(64, 32).eval()
    program = torch.onnx.export(net, (torch.ones(1, 64),), dynamo=True, verbose=False)
    assert_same_graph(program, program.model_proto)
    assert irdot.stats(program).parameters == sum(p.numel() for p in net.parameters())
    line = Net.forward.__code__.co_firstlineno + 1
    source_locations = {
        node.made_at for node in irdot.load(program).nodes.values() if node.role == "op"
    }
    assert source_locations == {f"test_ir_model.py:{line}"}


def test_trace_records_optimizer_passes_with_documented_hook(monkeypatch):
    optimizer = pytest.importorskip("onnxscript.optimizer")
    trace, call = irdot.Trace(), ir.passes.PassBase.__call__

    def call_with_trace(self, model):
        return trace.step(type(self).__name__)(call)(self, model)

    monkeypatch.setattr(ir.passes.PassBase, "__call__", call_with_trace)
    text = "(float[2] x) => (float[2] y) { a = Relu(x)\n b = Relu(x)\n y = Add(a, b) }"
    optimizer.optimize(ir.from_proto(parse_onnx_model(text)))
    changed = {step.name: step.ops for step in trace.steps if step.ops}
    assert changed == {"CommonSubexpressionEliminationPass": {"Relu": -1}}


@pytest.mark.parametrize("kind", ["fake", "meta"])
def test_fake_or_meta_tensor_counts_as_missing_weights(kind):
    torch = pytest.importorskip("torch")
    from onnx_ir.tensor_adapters import TorchTensor
    from torch._subclasses.fake_tensor import FakeTensorMode

    with FakeTensorMode() if kind == "fake" else torch.device("meta"):
        model = build_weighted_model(TorchTensor(torch.ones(4, 4)))
    assert irdot.stats(model).parameters == 16
    assert irdot.check(model).unscanned.constants == 1
