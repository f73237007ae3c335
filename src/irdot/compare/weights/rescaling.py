"""Scales that a pass has moved between ops, as SmoothQuant, AWQ and batch norm folding do.

Doubled weights alone do not show whether a pass is correct. So a scale is excluded from an error
only if the graph has the compensating scale. Imports numpy.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from irdot.analysis.constants.affine_chains import AffineOp
from irdot.analysis.constants.tiled_matrix import TiledMatrix, read_operand_values, wrap_array
from irdot.compare.weights.distance import ChannelScales, Measurement, measure_matrices
from irdot.compare.weights.results import Distance
from irdot.errors import UsageError
from irdot.graph import normalize_value
from irdot.graph.attribute_defaults import get_attr_default, get_converted_attrs
from irdot.graph.codec import Array

FLOAT16_ERROR = 2e-3  # a relative error up to this is explained by rounding to float16
_MAX_ERROR_RATIO = 0.9  # a scale is accepted if it reduces the error to this fraction


class AffineMap(NamedTuple):
    """The composition of an affine chain: ``gain * x + shift``, per channel."""

    gain: Array
    shift: Array


class AffineChange(NamedTuple):
    old: AffineMap
    new: AffineMap

    def compute_gain_ratio(self) -> Array:
        """Return the factors for the weights that compensate for the change in gain."""
        old, new = np.broadcast_arrays(self.old.gain, self.new.gain)
        return np.divide(old, new, out=np.ones(old.shape), where=new != 0)


def compose_affine(chain: list[AffineOp]) -> AffineMap:
    """Compose `chain`. Raise IrdotError for unavailable values, ValueError for unequal sizes."""
    gain, shift = np.ones(1), np.zeros(1)
    for kind, operand in chain:
        values = read_operand_values(operand).astype("f8")
        if kind == "add":
            shift = shift + values
        elif kind == "subtract":
            shift = shift - values
        else:
            if kind == "variance":
                node = operand.consumer
                epsilon = normalize_value(
                    get_converted_attrs(node, ()).get("epsilon", get_attr_default(node, "epsilon"))
                )
                values = np.sqrt(values + (epsilon if isinstance(epsilon, int | float) else 0))
            factor = values if kind == "multiply" else 1 / values
            gain, shift = gain * factor, shift * factor
    return AffineMap(gain, shift)


def is_scaled(factors: Array) -> bool:
    return bool(np.isfinite(factors).all() and np.abs(factors - 1).max() > FLOAT16_ERROR)


def iter_candidate_scales(
    matrix: TiledMatrix, input_change: AffineChange, output_change: AffineChange
) -> Iterator[ChannelScales]:
    """Yield the scales that may have moved between the weights `matrix` and the adjacent chains."""
    inputs, outputs = input_change.compute_gain_ratio(), output_change.compute_gain_ratio()
    has_inputs = is_scaled(inputs) and matrix.shape[0] % len(inputs) == 0
    has_outputs = is_scaled(outputs) and matrix.shape[1] % len(outputs) == 0
    if has_inputs:
        yield ChannelScales(inputs=inputs)
    if has_outputs:
        yield ChannelScales(outputs=outputs)
    if has_inputs and has_outputs:
        yield ChannelScales(inputs, outputs)


def measure_vectors(old: Array, new: Array) -> Distance:
    """Return the distance between two gains or shifts, either of which may be a scalar."""
    old, new = np.broadcast_arrays(old, new)
    return measure_matrices(wrap_array(old, 1), wrap_array(new, 1)).distance


def has_output_scales(measurement: Measurement) -> bool:
    """Return whether per-output-channel scales would explain a significant part of the error."""
    error = measurement.distance.error
    return (
        FLOAT16_ERROR < error < np.inf
        and measurement.outputs.compute_residual_error() < _MAX_ERROR_RATIO * error
    )


def try_absorb_scales(
    old: TiledMatrix, new: TiledMatrix, scales: ChannelScales, factors: Array
) -> tuple[ChannelScales, Measurement] | None:
    """Return the new scales and measurement if the layer's inputs absorb `factors`, else None."""
    if old.shape[0] % len(factors) or not factors.all():
        return None
    baseline = measure_matrices(old, new, scales)
    inverse = repeat_factors(1 / factors, old.shape[0])
    scales = ChannelScales(repeat_factors(scales.inputs, old.shape[0]) * inverse, scales.outputs)
    rescaled = measure_matrices(old, new, scales)
    is_improved = rescaled.distance.error < _MAX_ERROR_RATIO * baseline.distance.error
    # The layer may in turn propagate an output scale, so the errors without one count too.
    residual, baseline_residual = (m.outputs.compute_residual_error() for m in (rescaled, baseline))
    is_improved |= residual + FLOAT16_ERROR < _MAX_ERROR_RATIO * baseline_residual
    return (scales, rescaled) if is_improved else None


def repeat_factors(factors: Array, length: int) -> Array:
    if length % len(factors):
        raise UsageError(f"length={length} is not a multiple of the factor count {len(factors)}")
    return factors.repeat(length // len(factors))
