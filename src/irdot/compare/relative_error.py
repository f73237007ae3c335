"""The relative L2 error of weights and of activations: its formula, and which positions it omits.

A mask value is a huge negative number that is added to an attention score to disable it.
Callers accumulate the sums of squares in blocks, in the layout that suits them. This imports numpy.
"""

import math

import numpy as np

from irdot.graph.codec import Array

_FLOAT32_SQUARE_SUMS = (1e-25, 1e35)  # the range in which float32 neither underflows nor overflows
_MIN_FILL = 9.9e3  # the smallest magnitude of a mask value; -1e4 is common
_MAX_MASK = -1e30  # any value up to this is a mask: -inf, or the float32 minimum plus a score
_FLOAT16_MASKS = (-66200.0, -64800.0)  # the float16 minimum, -65504, plus a score of either sign
_MAX_CLAMPED_MASK = -1e9  # a value up to this is a mask if the other side has a float16 mask
_MIN_FILL_FRACTION = 0.99  # of the largest magnitude that is not a mask
_FILL_TOLERANCE = 1e-6  # the relative difference up to which a fill is equal on both sides


def compute_relative_error(difference_squares: float, reference_squares: float) -> float:
    """Return ``|candidate - reference| / |reference|`` from the sums of squares; inf for NaN."""
    if not difference_squares:
        return 0.0
    error = math.sqrt(difference_squares / reference_squares) if reference_squares else math.inf
    return math.inf if math.isnan(error) else error


def needs_exact_sums(square_sum: float, reference: Array) -> bool:
    """Return whether a block must be summed again, in float64 and without its masked positions.

    `square_sum` is the sum of the squares of the block `reference` and of its differences.
    """
    return not _FLOAT32_SQUARE_SUMS[0] < square_sum < _FLOAT32_SQUARE_SUMS[1] or bool(
        square_sum > _MIN_FILL**2 and np.abs(reference).max() >= _MIN_FILL
    )


def find_masked_positions(reference: Array, candidate: Array) -> Array:
    """Return a boolean array of the positions that the error omits, since they would dominate it.

    These have a mask value on both sides, the same NaN or infinity on both sides, or a fill: the
    largest remaining magnitude, if it is huge, occurs repeatedly and is equal on both sides.
    """
    low, high = np.minimum(reference, candidate), np.maximum(reference, candidate)
    is_float16_mask = (high >= _FLOAT16_MASKS[0]) & (high <= _FLOAT16_MASKS[1])
    is_masked: Array = is_float16_mask & ((low >= _FLOAT16_MASKS[0]) | (low <= _MAX_CLAMPED_MASK))
    is_masked |= (high <= _MAX_MASK) | (low == np.inf) | (np.isnan(reference) & np.isnan(candidate))
    magnitudes = np.where(is_masked, 0, np.abs(reference))
    is_fill = magnitudes >= max(_MIN_FILL_FRACTION * magnitudes.max(initial=0), _MIN_FILL)
    is_fill &= np.abs(candidate - reference) <= _FILL_TOLERANCE * magnitudes
    return is_masked | is_fill if is_fill.sum() > 1 else is_masked
