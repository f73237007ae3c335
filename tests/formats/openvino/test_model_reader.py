import tracemalloc

import numpy as np
import openvino as ov
import openvino.opset13 as op
import pytest

import irdot
from irdot.testing import assert_same_graph
from tests.builders import SAMPLES, parametrize_models


def assert_equals_saved_ir(model, directory):
    ov.save_model(model, directory / "m.xml", compress_to_fp16=False)
    changes = irdot.diff(model, directory / "m.xml")
    assert changes.same, changes
    assert changes.weights_compared


@parametrize_models(".xml")
def test_model_equals_its_saved_ir(path, tmp_path):
    if irdot.load(path).version not in (10, 11) or not path.with_suffix(".bin").exists():
        pytest.skip("OpenVINO cannot read it")
    assert_equals_saved_ir(ov.Core().read_model(path), tmp_path)


def test_state_bounded_dims_and_uncommon_types_equal_saved_ir(tmp_path):
    x = op.parameter(ov.PartialShape("[1..8,3,?,?]"), np.float32)
    unranked = op.parameter(ov.PartialShape.dynamic(), np.float32)
    kernel = op.constant(np.ones((2, 3, 3, 3), np.float32))
    conv = op.convolution(x, kernel, [1, 1], [0, 0], [0, 0], [1, 1], auto_pad="same_upper")
    state = op.read_value(op.constant(np.zeros(2, np.float32)), "memory")
    packed = op.convert(op.constant(np.arange(9), ov.Type.u4), np.float32)
    sliced = op.strided_slice(conv, [0], [1], [1], [0], [0])
    strings = ov.op.Constant(ov.Tensor(np.array(["a", "bc"])))
    empty = op.constant(np.zeros(0, np.float32))
    outputs = (sliced, op.relu(unranked), state, packed, strings, empty, op.clamp(x, 0.1, 6))
    sinks = [op.assign(op.relu(state), "memory")]
    assert_equals_saved_ir(
        ov.Model([op.result(output) for output in outputs], sinks, [x, unranked]), tmp_path
    )


@pytest.mark.parametrize("name", ["cnn_int8", "control_flow", "transformer"])
def test_save_preserves_op_count(name, tmp_path):
    model = ov.Core().read_model(SAMPLES / f"{name}.xml")
    saved = ov.Core().read_model(irdot.save(model, tmp_path / "m.xml").path)
    assert len(saved.get_ops()) == len(model.get_ops())


def test_loaded_graph_is_unaffected_by_model_mutation():
    x = op.parameter([1], np.float32)
    relu = op.relu(x, name="act")
    model = ov.Model([relu], [x])
    graph = irdot.load(model)
    relu.set_friendly_name("other")
    with pytest.raises(AssertionError, match="act -> other"):
        assert_same_graph(model, graph)


def test_large_weights_are_not_copied():
    x = op.parameter([1], np.float32)
    model = ov.Model([op.add(x, op.constant(np.ones(10_000_000, np.float32)))], [x])
    tracemalloc.start()
    stats = irdot.stats(model)
    assert "f32[10000000]" in irdot.render(model).svg
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert stats.weight_bytes == 40_000_000
    assert peak < stats.weight_bytes / 4


def test_runtime_model_equals_its_saved_execution_graph(tmp_path):
    x = op.parameter([8, 3], np.float32)
    model = ov.Model([op.matmul(x, op.relu(x), True, False)], [x])
    runtime = ov.Core().compile_model(model, "CPU").get_runtime_model()
    ov.serialize(runtime, tmp_path / "exec.xml")
    assert_same_graph(runtime, tmp_path / "exec.xml")
    assert irdot.stats(runtime).macs == irdot.stats(model).macs == 72


def test_results_keep_distinct_tensor_names(tmp_path):
    x = op.parameter([2], np.float32)
    relu = op.relu(x)
    relu.output(0).set_names({"inner"})
    results = [op.result(relu), op.result(relu), op.result(x)]
    for result, name in zip(results, "abc"):
        result.output(0).set_names({name})
    model = ov.Model(results, [x])
    assert_equals_saved_ir(model, tmp_path)
    assert [item.name for item in irdot.stats(tmp_path / "m.xml").outputs] == ["a", "b", "c"]


@pytest.mark.parametrize("create_op", [op.unsqueeze, op.reduce_sum, op.squeeze, op.tile])
def test_check_reports_nothing_for_unknown_rank(create_op, tmp_path):
    x, axes = op.parameter([2, 3], np.float32), op.parameter([-1], np.int64)
    model = ov.Model([op.add(create_op(x, axes), x)], [x, axes])
    assert_equals_saved_ir(model, tmp_path)
    assert irdot.check(tmp_path / "m.xml").findings == []
    assert irdot.stats(tmp_path / "m.xml").dynamic_tensors == irdot.stats(model).dynamic_tensors
