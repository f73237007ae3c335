"""Comparisons and element types in patterns."""

import numpy as np
import openvino as ov
import pytest

import irdot
from tests.builders import SAMPLES, parse_onnx_model

MODEL = irdot.load(
    parse_onnx_model(
        """(float[n,4,8,8] x, float[2,2] m) => (half, whole, both) {
            [wide] a = MaxPool<kernel_shape=[1,1], strides=[2,1]>(x)
            [both] b = MaxPool<kernel_shape=[1,1], strides=[2,2]>(a)
            [leaky] c = LeakyRelu<alpha=0.1>(b)
            [lrn] d = LRN<size=3>(c)
            [half] half = Cast<to=10>(d)
            [brain] brain = Cast<to=16>(d)
            [whole] whole = Cast<to=1>(brain)
            [written] k = Constant<value_float=70000.0>()
            [einsum] both = Einsum<equation="ij,jk->ik">(m, m)
        }""",
        low=np.float32(-3e38),
        nan=np.float32("nan"),
        pair=np.array([-1, 5]),
        large=np.zeros((10, 10), "f2"),
    )
)


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("MaxPool[strides>1]", "wide both"),
        ("MaxPool[strides>1,1]", "both"),
        ("MaxPool[strides >= 2,* , strides<2]", "wide"),
        ("MaxPool[kernel_shape=1,1,strides<=1]", "wide"),
        ("MaxPool[strides>1,1,1]", ""),
        ("*[alpha>=0.1, alpha<=0.1]", "leaky"),
        ("*[alpha>0.1]", ""),
        ("Const[value<-1e30]", "low"),
        ("Const[value<0]", "low pair"),
        ("Const[value>65504]", "written"),
        ("Const[value>-inf]", "low pair written"),
        ("Const[size>2]", "large"),
        ("Const[bytes>=16 bytes<200]", "pair"),
        ("LRN[size<4]", "lrn"),
        ("Parameter[shape<3]", "m"),
        ("Parameter[shape>=*,4,8,8]", "x"),
        ("Parameter[rank>2]", "x"),
        ("*[consumers>1]", "m lrn"),
        ("Einsum|LRN[version>12]", "lrn"),
        ("Einsum[equation=ij,jk->ik]", "einsum"),
        ("Einsum[equation>0]", ""),
        ("Cast[to=FLOAT16]", "half"),
        ("Cast[to=f16]", "half"),
        ("Cast[to=10]", "half"),
        ("Cast[to=float32]", "whole"),
        ("Cast[to=FLOAT]", "whole"),
        ("Cast[to!=bf16]", "half whole"),
        ("Cast[to=*16]", "half brain"),
        ("Cast[dtype=BFLOAT16]", "brain"),
    ],
)
def test_condition_selects_expected_nodes(pattern, names):
    assert {match.root.name for match in irdot.find(MODEL, pattern)} == set(names.split())


def test_conditions_on_ir_agree_with_openvino():
    path = SAMPLES / "cnn_int8.xml"
    nodes = ov.Core().read_model(path).get_ops()
    strided = [n for n in nodes if n.get_type_name() == "Convolution" and max(n.get_strides()) > 1]
    assert len(irdot.find(path, "Convolution[strides>1]")) == len(strided) == 2
    converts = [n for n in nodes if n.get_type_name() == "Convert"]
    assert {node.get_element_type().get_type_name() for node in converts} == {"f32"}
    for dtype_name in ("f32", "FLOAT", "FP32"):
        assert len(irdot.find(path, f"Convert[destination_type={dtype_name}]")) == len(converts)
    assert not irdot.find(path, "Convert[destination_type=FLOAT16]")


def test_near_miss_reason_shows_actual_value():
    def get_reasons(pattern):
        return {miss.reason for miss in irdot.near_misses(MODEL, pattern)}

    assert get_reasons("LRN[size>3]") == {"LRN has size=3, not >3"}
    assert get_reasons("Cast[to=*16]") == {"Cast has to=FLOAT, not *16"}


@pytest.mark.parametrize("bound", ["wide", "", "nan", "*", "1,x"])
def test_comparison_rejects_non_numeric_bound(bound):
    with pytest.raises(irdot.UsageError, match="column 11: expected a number after >"):
        irdot.find(MODEL, f"Conv[rank>{bound}]")
