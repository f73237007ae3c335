"""Mutants of ONNX's per-op test models, with ONNX's full checker as the oracle."""

import random

import onnx
import pytest
from onnx import AttributeProto, TensorProto

import irdot
from tests.oracles import load_onnx_node_tests

pytestmark = pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")

TYPES = [TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.INT32, TensorProto.INT64]
TYPES += [TensorProto.BOOL, TensorProto.STRING, TensorProto.UNDEFINED]


def is_rejected(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except Exception:
        return True
    return False


def choose_io_tensor(model, rng):
    value_infos = [*model.graph.input, *model.graph.output]
    tensors = [
        value_info.type.tensor_type
        for value_info in value_infos
        if value_info.type.HasField("tensor_type")
    ]
    return rng.choice(tensors) if tensors else onnx.TypeProto.Tensor()


def change_type(model, rng):
    choose_io_tensor(model, rng).elem_type = rng.choice(TYPES)


def change_shape(model, rng):
    tensor = choose_io_tensor(model, rng)
    dims, mutation = tensor.shape.dim, rng.choice(["grow", "grow", "add", "remove", "clear"])
    if mutation == "clear":
        tensor.ClearField("shape")
    elif mutation == "add" or not dims:
        dims.add(dim_value=2)
    elif mutation == "remove":
        del dims[rng.randrange(len(dims))]
    else:
        rng.choice(dims).dim_value += rng.randint(1, 3)


def change_opset(model, rng):
    entry = rng.choice(model.opset_import)
    entry.version = rng.randint(1, max(entry.version, onnx.defs.onnx_opset_version()))


def change_attribute(model, rng):
    node = rng.choice(model.graph.node)
    mutation = rng.choice(["value", "value", "kind", "remove", "add"])
    if mutation == "add" or not node.attribute:
        node.attribute.append(onnx.helper.make_attribute(rng.choice(["axis", "bogus"]), 7))
        return
    attribute = rng.choice(node.attribute)
    if mutation == "remove":
        node.attribute.remove(attribute)
    elif mutation == "value" and attribute.type == AttributeProto.INT:
        attribute.i += rng.randint(1, 9)
    elif mutation == "value" and attribute.type == AttributeProto.INTS:
        attribute.ints.append(1)
    else:
        attribute.CopyFrom(onnx.helper.make_attribute(attribute.name, "text"))


def get_valid_cases():
    return [case for case in load_onnx_node_tests() if not is_rejected(case.model)]


def test_unmutated_models_have_no_errors():
    cases = get_valid_cases()
    errors = {case.name: irdot.check(case.model, errors_only=True) for case in cases}
    assert len(cases) > 1000
    assert {name: str(findings[0]) for name, findings in errors.items() if findings} == {}


@pytest.mark.parametrize("mutate", [change_type, change_attribute, change_opset, change_shape])
def test_mutant_rejected_by_onnx_has_error_at_node(mutate):
    rejected_count, missed = 0, []
    for case in random.Random(mutate.__name__).sample(get_valid_cases(), 500):
        model = onnx.ModelProto()
        model.CopyFrom(case.model)
        mutate(model, random.Random(case.name))
        if is_rejected(model):
            rejected_count += 1
            errors = irdot.check(model, errors_only=True)
            if not errors or errors[0].node is None:
                missed.append((case.name, str(errors)))
    assert rejected_count > 100
    assert missed == []
