"""The relative L2 error between the values of two tensors."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from irdot.compare.relative_error import (
    compute_relative_error,
    find_masked_positions,
    needs_exact_sums,
)
from irdot.graph.codec import Array

SampleArrays = Sequence[Array]  # the values of one tensor, by sample

_CHUNK_ELEMENTS = 1 << 16
_MIN_VALUES_PER_CHANNEL = 4  # a scale and a shift would fit almost any fewer values


def compute_error(reference: SampleArrays, candidate: SampleArrays) -> float:
    """Return ``|reference - candidate| / |reference|`` over all samples, or inf if not finite.

    The positions that `find_masked_positions` returns are omitted.
    """
    squared_norm = squared_error = 0.0
    with np.errstate(all="ignore"):
        for a, b in _iter_chunks(reference, candidate):
            residual = a - b
            squares = float(a @ a), float(residual @ residual)
            if needs_exact_sums(sum(squares), a):
                is_counted = ~find_masked_positions(a, b)
                a = a[is_counted].astype("f8")
                residual = a - b[is_counted]
                squares = float(a @ a), float(residual @ residual)
            squared_norm, squared_error = squared_norm + squares[0], squared_error + squares[1]
    return compute_relative_error(squared_error, squared_norm)


def compute_error_after_scaling(
    reference: SampleArrays, candidate: SampleArrays, may_shift: bool = True
) -> float:
    """Return the error that remains after fitting a scale, and optionally a shift, per channel."""
    a, b = reference[0], candidate[0]
    errors = [math.inf]
    for axis in {1, a.ndim - 1} if a.ndim > 1 else ():  # channels first or last
        x, y = (
            np.moveaxis(array, axis, -1).reshape(-1, a.shape[axis]).astype("f4") for array in (a, b)
        )
        if len(x) < _MIN_VALUES_PER_CHANNEL:
            continue
        with np.errstate(all="ignore"):
            mean_x, mean_y = (array.mean(axis=0) if may_shift else 0.0 for array in (x, y))
            centered_x, centered_y = x - mean_x, y - mean_y
            covariance = (centered_x * centered_y).sum(axis=0)
            scale = np.nan_to_num(covariance / (centered_y**2).sum(axis=0))
            errors.append(compute_error([x], [centered_y * scale + mean_x]))
    return min(errors)


def to_finite_or_none(error: float) -> float | None:
    return error if math.isfinite(error) else None


def _iter_chunks(reference: SampleArrays, candidate: SampleArrays) -> Iterator[tuple[Array, Array]]:
    for a, b in zip(reference, candidate):
        dtype = np.result_type(a, b, "f4")
        flat_a, flat_b = a.reshape(-1), b.reshape(-1)
        if dtype.kind == "c":
            flat_a, flat_b = (array.astype("c16").view("f8") for array in (flat_a, flat_b))
            dtype = np.dtype("f8")
        for start in range(0, len(flat_a), _CHUNK_ELEMENTS):
            chunk = slice(start, start + _CHUNK_ELEMENTS)
            yield flat_a[chunk].astype(dtype, copy=False), flat_b[chunk].astype(dtype, copy=False)
