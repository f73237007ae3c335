"""Tiled weight distributions, compared with numpy on the whole array."""

import numpy as np
import pytest

import irdot
from irdot.analysis.constants.constant_operands import iter_constant_operands
from irdot.analysis.constants.histograms import BIN_COUNT, compute_distribution
from tests.builders import parse_onnx_model


def measure_weights(weights):
    rows, columns = weights.shape
    text = f"(float[1,{rows}] x) => (float[1,{columns}] y) {{ y = MatMul(x, w) }}"
    graph = irdot.load(parse_onnx_model(text, w=weights))
    (layer,) = [node for node in graph.nodes.values() if node.op == "MatMul"]
    return compute_distribution(next(iter_constant_operands(graph, layer)))


@pytest.mark.parametrize("shape", [(700, 900), (2, 300_000)])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e4, 1), (0, 5e37)])
def test_tiled_distribution_matches_numpy(shape, offset, scale):
    weights = np.float32(offset + scale * np.random.default_rng(0).normal(size=shape))
    weights[0, :3] = np.nan, np.inf, -np.inf
    finite = weights[np.isfinite(weights)].astype("f8")
    actual = measure_weights(weights)
    assert (actual.size, actual.nan, actual.infinite) == (weights.size, 1, 2)
    assert (actual.minimum, actual.maximum) == (finite.min(), finite.max())
    assert (actual.mean, actual.deviation) == pytest.approx((finite.mean(), finite.std()))
    cumulative_counts = np.cumsum(np.histogram(finite, BIN_COUNT)[0])
    assert np.cumsum(actual.counts) == pytest.approx(
        cumulative_counts, rel=0.005
    )  # a value may equal a bin edge


def test_equal_values_have_one_bin_and_nan_values_have_no_bins():
    zeros = measure_weights(np.zeros((8, 8), "f4"))
    assert (zeros.zeros, zeros.counts, zeros.deviation) == (64, (64,), 0)
    assert measure_weights(np.full((8, 8), np.nan, "f4")).counts == ()
