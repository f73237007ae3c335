"""The shape rules report no error for a model that a runtime accepts."""

import contextlib
import random

import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as op
import pytest

import irdot
from tests.missing_onnxruntime import needs_onnxruntime
from tests.oracles import run_onnx

TRIAL_COUNT = 200


def sample_shape(rng, rank=None, sizes=(1, 1, 2, 3, 0)):
    return [rng.choice(sizes) for _ in range(rng.randint(0, 4) if rank is None else rank)]


def sample_integers(rng, count, minimum, maximum):
    return [rng.randint(minimum, maximum) for _ in range(count)]


def build_openvino_convolution(rng, add_input, grouped):
    spatial_rank = rng.randint(1, 2)
    kernel = sample_shape(rng, spatial_rank + (3 if grouped else 2), (1, 2, 2))
    return (op.group_convolution if grouped else op.convolution)(
        add_input([2, rng.choice([2, 4]), *sample_integers(rng, spatial_rank, 6, 9)]),
        add_input(kernel),
        sample_integers(rng, spatial_rank, 1, 3),
        sample_integers(rng, spatial_rank, -1, 2),
        sample_integers(rng, spatial_rank, -1, 2),
        sample_integers(rng, spatial_rank, 1, 3),
        rng.choice(["explicit", "valid", "same_upper", "same_lower"]),
    )


def build_openvino_reshape(rng, add_input):
    """Validate the element count with numpy, since OpenVINO skips that when a dim is copied."""
    shape, target = sample_shape(rng, sizes=(1, 2, 3)), sample_shape(rng, sizes=(-1, 0, 1, 2, 3))
    special_zero = rng.random() < 0.5
    sizes = [shape[axis] if special_zero and not size else size for axis, size in enumerate(target)]
    np.ones(shape).reshape(sizes)
    return op.reshape(add_input(shape), to_int64_array(target), special_zero)


def to_int64_array(values):
    return np.array(values, "i8")


BROADCAST_MODES = ["numpy", "none", "pdpd"]
OPENVINO_BUILDERS = {
    "Add": lambda r, data: op.add(data(), data(), r.choice(BROADCAST_MODES)),
    "Select": lambda r, data: op.select(
        op.convert(data(), bool), data(), data(), r.choice(BROADCAST_MODES)
    ),
    "FakeQuantize": lambda r, data: op.fake_quantize(
        data(), *[data()] * 4, 256, r.choice(BROADCAST_MODES).upper()
    ),
    "PRelu": lambda r, data: op.prelu(data(), data()),
    "MatMul": lambda r, data: op.matmul(data(), data(), r.random() < 0.5, r.random() < 0.5),
    "Concat": lambda r, data: op.concat(
        [data(sample_shape(r, 2)), data(sample_shape(r, 2))], r.randint(-2, 1)
    ),
    "Reshape": build_openvino_reshape,
    "Transpose": lambda r, data: op.transpose(
        data(), to_int64_array(r.sample(range(count := r.randint(0, 3)), count))
    ),
    "Split": lambda r, data: op.split(
        data(sample_shape(r, 2, (2, 4))), to_int64_array(r.randint(-2, 1)), 2
    ),
    "TopK": lambda r, data: op.topk(data(), to_int64_array(2), r.randint(-1, 1), "max", "value"),
    "Convolution": lambda r, data: build_openvino_convolution(r, data, grouped=False),
    "GroupConvolution": lambda r, data: build_openvino_convolution(r, data, grouped=True),
}


@pytest.mark.parametrize("name", OPENVINO_BUILDERS)
def test_shapes_inferred_by_openvino_have_no_errors(name, tmp_path):
    rng, accepted_count, inputs = random.Random(name), 0, []

    def add_input(shape=None):
        """Add an input with some dynamic dims, sometimes followed by an op of unknown rank."""
        shape = sample_shape(rng) if shape is None else shape
        inputs.append(op.parameter([-1 if rng.random() < 0.15 else d for d in shape], np.float32))
        if rng.random() < 0.9:
            return inputs[-1]
        inputs.append(op.parameter([-1], np.int64))
        return op.strided_slice(inputs[-2], *[inputs[-1]] * 3, [0], [0], shrink_axis_mask=[1])

    for _ in range(TRIAL_COUNT):
        inputs.clear()
        try:
            model = ov.Model(OPENVINO_BUILDERS[name](rng, add_input).outputs(), inputs)
        except RuntimeError, ValueError, IndexError:
            continue
        accepted_count += 1
        ov.save_model(model, tmp_path / "m.xml")
        for source in (model, tmp_path / "m.xml"):
            assert list(map(str, irdot.check(source, errors_only=True))) == []
    assert accepted_count > 10


def generate_onnx_convolution(rng):
    spatial_rank, group = rng.randint(1, 2), rng.randint(1, 2)
    attrs = {"strides": sample_integers(rng, spatial_rank, 1, 3), "group": group}
    if rng.random() < 0.5:
        attrs |= {
            "pads": sample_integers(rng, 2 * spatial_rank, 0, 2),
            "dilations": sample_integers(rng, spatial_rank, 1, 2),
        }
    else:
        attrs["auto_pad"] = rng.choice(["VALID", "SAME_UPPER", "SAME_LOWER"])
    input_shape = [rng.randint(0, 2), 2 * group, *sample_integers(rng, spatial_rank, 1, 6)]
    return [input_shape, [4, 2, *sample_integers(rng, spatial_rank, 1, 3)], [4]], attrs


ONNX_GENERATORS = {
    "Add": lambda r: ([sample_shape(r), sample_shape(r)], {}),
    "Max": lambda r: ([sample_shape(r), sample_shape(r), sample_shape(r)], {}),
    "MatMul": lambda r: ([sample_shape(r), sample_shape(r)], {}),
    "Gemm": lambda r: (
        [sample_shape(r, 2), sample_shape(r, 2), sample_shape(r, r.randint(0, 2), (1, 1, 2))],
        {"transA": r.randint(0, 1), "transB": r.randint(0, 1)},
    ),
    "Concat": lambda r: ([sample_shape(r, 2), sample_shape(r, 2)], {"axis": r.randint(-2, 1)}),
    "Reshape": lambda r: (
        [sample_shape(r), to_int64_array(sample_shape(r, sizes=(-1, 0, 1, 2, 3)))],
        {"allowzero": r.randint(0, 1)},
    ),
    "Transpose": lambda r: (
        [sample_shape(r, 3)],
        r.choice([{}, {"perm": r.sample(range(3), 3)}]),
    ),
    "Conv": generate_onnx_convolution,
}


@pytest.mark.parametrize("name", ONNX_GENERATORS)
@needs_onnxruntime
def test_shapes_computed_by_onnxruntime_have_no_errors(name):
    rng, accepted_count = random.Random(name), 0
    for _ in range(TRIAL_COUNT):
        operands, attrs = ONNX_GENERATORS[name](rng)
        values = {f"x{port}": operand for port, operand in enumerate(operands)}
        feeds = {k: np.ones(v, "f4") for k, v in values.items() if isinstance(v, list)}
        graph = onnx.helper.make_graph(
            [onnx.helper.make_node(name, list(values), ["y"], **attrs)],
            "g",
            [onnx.helper.make_tensor_value_info(k, 1, v.shape) for k, v in feeds.items()],
            [onnx.ValueInfoProto(name="y")],
            [onnx.numpy_helper.from_array(v, k) for k, v in values.items() if k not in feeds],
        )
        opsets = [onnx.helper.make_opsetid("", 18)]
        model = onnx.helper.make_model(graph, ir_version=10, opset_imports=opsets)
        with contextlib.suppress(Exception):
            shape = run_onnx(model.SerializeToString(), feeds)["y"].shape
            model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", 1, shape))
        if model.graph.output[0].HasField("type"):
            accepted_count += 1
            errors = irdot.check(model, errors_only=True)
            assert [str(error) for error in errors if error.rule != "onnx-inference"] == []
    assert accepted_count > 10
