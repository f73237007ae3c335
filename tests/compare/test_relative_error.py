"""Weights and activations have the same relative error, with the same masked positions."""

import math

import numpy as np
import pytest

import irdot
from irdot.analysis.constants.tiled_matrix import wrap_array
from irdot.compare.weights.distance import measure_matrices
from irdot.verification.error_metrics import compute_error
from tests.builders import parse_onnx_model


def compute_weight_error(reference, candidate):
    return measure_matrices(wrap_array(reference, 1), wrap_array(candidate, 1)).distance.error


def compute_activation_error(reference, candidate):
    return compute_error([reference], [candidate])


parametrize_error_function = pytest.mark.parametrize(
    "compute_error", [compute_weight_error, compute_activation_error]
)


@parametrize_error_function
@pytest.mark.parametrize(
    ("reference", "candidate"),
    [
        ([-3e38], [-3e38]),
        ([-3e38], [-1e30]),
        ([-3e38], [-65504]),
        ([-1e9], [-65504]),
        ([-65504], [-1e9]),
        ([-65504], [-65472]),
        ([-1e4, -1e4], [-1e4, -1e4]),
        ([1e9, 1e9, -3e38], [1e9, 1e9, -3e38]),
        ([math.nan, math.inf, -math.inf], [math.nan, math.inf, -math.inf]),
    ],
)
def test_masked_positions_are_omitted(compute_error, reference, candidate):
    error = compute_error(np.float32([3, 4, *reference]), np.float32([3, 5, *candidate]))
    assert error == pytest.approx(0.2)


@parametrize_error_function
@pytest.mark.parametrize(
    ("reference", "candidate", "expected"),
    [
        (-1e6, -65504, 0.934496),
        (-2e9, -3e9, 0.5),
        (-3e38, 0, 1),
        (1e5, 1e5, 1e-5),
        (1, math.nan, math.inf),
        (math.inf, -math.inf, math.inf),
    ],
)
def test_other_large_values_are_counted(compute_error, reference, candidate, expected):
    error = compute_error(np.float32([3, 4, reference]), np.float32([3, 5, candidate]))
    assert error == pytest.approx(expected, rel=1e-4)


def build_masked_model(fill, score=1.0):
    mask = np.where(np.arange(256) % 2, np.float32(fill), np.float32(score))
    return parse_onnx_model("(float[256] x) => (float[256] y) { y = Add(x, mask) }", mask=mask)


def test_changed_mask_value_differs_without_alarm():
    diff = irdot.diff(build_masked_model(-3e38), build_masked_model(-1e30))
    assert not diff.same
    assert not diff.alarms


def test_newly_masked_position_raises_alarm():
    diff = irdot.diff(build_masked_model(-3e38, score=0), build_masked_model(-3e38, score=-3e38))
    assert len(diff.alarms) == 1


def test_diff_measures_error_of_unmasked_values():
    diff = irdot.diff(build_masked_model(-3e38), build_masked_model(-3e38, score=1.5))
    assert diff.rewrites[0].descriptors[0].operands[0].error == pytest.approx(0.5)


def test_weights_that_overflow_to_negative_infinity_are_counted():
    before, after = (wrap_array(np.float32([1, fill]), 1) for fill in (-3e38, -math.inf))
    assert measure_matrices(before, after).distance.inf_count == 1
