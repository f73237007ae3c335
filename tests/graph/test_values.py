import copy
import pickle

import pytest

import irdot
from irdot.dialects.generated_names import get_name_pattern
from irdot.graph.attrs import normalize_value
from irdot.graph.lookup import compile_glob, resolve_unique_name
from tests.builders import SAMPLES


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("1,1", "1, 1"),
        ("1, 1", (1, 1)),
        ("True", "1"),
        ("false", False),
        ("6", "6.0"),
        ("0.1", "0.10000000149011612"),
        ("9.9999997473787516e-06", 1e-5),
        ("", ()),
    ],
)
def test_normalize_value_equates_equivalent_representations(a, b):
    assert normalize_value(a) == normalize_value(b)


@pytest.mark.parametrize(("a", "b"), [("16777217", "16777216"), ("State", "state"), ("1,2", "2,1")])
def test_normalize_value_distinguishes_different_values(a, b):
    assert normalize_value(a) != normalize_value(b)


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("Constant_39622", "Constant_4", True),
        ("Multiply_10141/fq_output_0", "Multiply_9/fq_output_0", True),
        ("onnx::MatMul_712", "onnx::MatMul_800", True),
        ("/layer.0/Add_1", "/layer.0/Add_2", True),
        ("/layer.0/Add_1", "/layer.1/Add_1", False),
        ("conv_1", "conv_2", False),
        ("Block_1", "Block_2", False),
        ("fc_1000", "fc_1024", False),
        ("Conv_1_bias", "Conv_1_weight", False),
        ("encoder_Add_1", "decoder_Add_1", False),
        ("Constant_1", "bias", False),
    ],
)
def test_name_pattern_ignores_only_generated_counters(a, b, same):
    assert (get_name_pattern(a) == get_name_pattern(b)) == same


def test_glob_treats_brackets_as_literals():
    assert compile_glob("*[bert]/?")("Model[bert]/x")
    assert not compile_glob("[bert]")("b")


def test_node_id_resolves_inside_body():
    graph = irdot.load(SAMPLES / "control_flow.xml")
    parent = graph.node("choice")
    inner = parent.bodies[1].graph.node("clamp")
    assert resolve_unique_name(graph, f"#{parent.id}/else_body/{inner.id}") == (
        ((parent.key, 1),),
        inner.key,
    )


def test_graph_is_immutable_and_survives_pickle_and_deepcopy():
    graph = irdot.load(SAMPLES / "cnn.xml")
    with pytest.raises(TypeError):
        graph.node("stem").attrs["strides"] = "9"
    with pytest.raises(AttributeError):
        graph.name = "other"
    assert pickle.loads(pickle.dumps(graph)).nodes == copy.deepcopy(graph).nodes == graph.nodes
