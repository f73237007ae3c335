"""`New.const` rounds its values, and rejects those that rounding cannot represent."""

import math

import ml_dtypes
import numpy as np
import pytest

import irdot
from irdot import New
from irdot.graph.codec import decode, find_unrepresentable
from irdot.graph.dtypes import NUMPY_NAMES
from irdot.graph.node import VALUE_KEY
from tests.builders import parse_onnx_model


def get_values(new):
    tensor = new.outputs[0]
    return decode(new.weights[VALUE_KEY].read(), tensor.dtype)[: math.prod(tensor.shape)]


def build_graph(element_type):
    text = f"({element_type}[2] x) => ({element_type}[2] y) {{ [abs] y = Abs(x) }}"
    return irdot.load(parse_onnx_model(text))


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        *[("f16", 65520.0), ("f16", -70000), ("bf16", 3.4e38), ("f32", 1e39), ("c64", 1e39j)],
        *[("f8e4m3", 470.0), ("f8e5m2", 61440.0), ("f8e4m3fnuz", 250.0), ("f4e2m1", 7.0)],
        *[("f6e2m3", 8.0), ("nf4", 1.5), ("q78", 128.0), ("f8e8m0", 0.0), ("f8e8m0", -1.0)],
        *[("f8e4m3", math.inf), ("f4e2m1", math.nan), ("nf4", -math.inf), ("q78", math.nan)],
        *[("i32", math.nan), ("i32", math.inf), ("i32", 0.5), ("u4", 16), ("i64", 2.0**63)],
        *[("u8", -1), ("boolean", 2), ("f32", 1 + 2j), ("i8", 1 + 2j)],
    ],
)
def test_unrepresentable_value_is_named_with_its_type(dtype, value):
    with pytest.raises(irdot.UsageError) as caught:
        New.const([1, value], dtype)
    assert f"{dtype} from {value}," in str(caught.value)


@pytest.mark.parametrize(
    ("dtype", "value", "expected"),
    [
        *[("f16", 65519.0, 65504), ("f8e4m3", 460, 448), ("f4e2m1", -6.9, -6), ("nf4", 1.1, 1)],
        *[("f16", -math.inf, -math.inf), ("f8e5m2", math.inf, math.inf), ("f16", 0.0, 0)],
        *[("bf16", math.nan, math.nan), ("f8e4m3", math.nan, math.nan), ("f16", 6e-8, 2**-24)],
        *[("f32", 2 + 0j, 2), ("c64", 1j, 1j), ("boolean", 1.0, True), ("f16", True, 1)],
        *[("i64", 2**63 - 1, 2**63 - 1), ("u64", 2**64 - 1, 2**64 - 1), ("q78", np.int8(9), 9)],
    ],
)
def test_representable_value_is_rounded(dtype, value, expected):
    np.testing.assert_array_equal(get_values(New.const(value, dtype)), [expected])


@pytest.mark.parametrize(
    "name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz"]
)
def test_overflow_threshold_equals_that_of_ml_dtypes(name):
    oracle = getattr(ml_dtypes, name)
    factors = np.random.default_rng(0).uniform(-1.003, 1.003, 20_000)
    scale = 1 if name == "bfloat16" else 1.3
    values = (factors * scale * float(ml_dtypes.finfo(oracle).max)).astype("f4")
    with np.errstate(all="ignore"):
        expected = values[~np.isfinite(values.astype(oracle).astype("f4"))]
    assert expected.size
    np.testing.assert_array_equal(find_unrepresentable(values, NUMPY_NAMES[name]), expected)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2", "float4_e2m1fn", "int4"])
def test_array_of_ml_dtypes_keeps_its_values(name):
    array = np.array([-2, 0, 3], getattr(ml_dtypes, name))
    assert get_values(New.const(array)).tolist() == [-2, 0, 3]


@pytest.mark.parametrize(("dtype", "value"), [("f16", 1e-12), ("f32", 1e-60), ("f4e2m1", 0.1)])
def test_underflow_is_rejected_only_if_all_values_become_zero(dtype, value):
    for values in (value, [0, value, 0]):
        with pytest.raises(irdot.UsageError, match=f"{dtype} from {value}, which would underflow"):
            New.const(values, dtype)
    assert get_values(New.const(np.array([value, 1]), dtype)).tolist() == [0, 1]


def test_float64_array_must_fit_its_default_type():
    with pytest.raises(irdot.UsageError, match=r"f32 from 1e\+300"):
        New.const(np.array([1e300]))


@pytest.mark.parametrize(
    ("element_type", "value"), [("float16", 1e5), ("float16", 1e-12), ("float", 1e300)]
)
def test_plain_number_must_fit_the_type_of_the_other_operand(element_type, value):
    with pytest.raises(irdot.UsageError, match="cannot make a constant of f"):
        build_graph(element_type).insert_after("abs", New("Div", New.const(value)))


@pytest.mark.parametrize("value", [1e300, 1e-300])
def test_plain_number_beyond_f32_is_valid_only_beside_f64(value):
    constant, graph = New.const(value, name="c"), build_graph("double")
    assert irdot.values(graph.insert_after("abs", New("Div", constant)), "c") == value
    with pytest.raises(irdot.UsageError, match="f32 from"):
        graph.insert_after("abs", New("Resize", None, constant))
