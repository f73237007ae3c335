"""The relative L2 error ``|new - old| / |old|`` of two matrices, tile by tile. Imports numpy."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from irdot.analysis.constants.tiled_matrix import TiledMatrix
from irdot.compare.relative_error import (
    compute_relative_error,
    find_masked_positions,
    needs_exact_sums,
)
from irdot.compare.weights.results import ChannelOutlier, Distance
from irdot.graph import BlobReader
from irdot.graph.codec import Array

_TILE_ELEMENTS = 1 << 18  # a few tiles fit in the cache of a core
_SQUARE_TILE_SIDE = 1024  # if one matrix is row-major and the other column-major
_MAX_CHANNELS = 1 << 20  # bounds the memory of the per-channel sums
_MIN_CHANNEL_COUNT = 16  # nonzero output channels; fewer give no reliable quantile
_MIN_CHANNEL_LENGTH = 16  # values per channel; the error of a shorter one is too noisy
_MIN_CHANNEL_ERROR = 0.2  # the relative error that an outlier channel exceeds
_CHANNEL_OUTLIER_RATIO = 5.0  # an outlier exceeds its expected error by this ratio
_EXPECTED_ERROR_QUANTILE = 0.9  # over the channels; a few outliers do not raise it
_MIN_SQUARED_NORM_FRACTION = 1 / 16  # of the median channel's; a smaller channel is near zero
_NORM_TOLERANCE = 1e-3  # the relative change in the squared norm that counts as none
_MIN_SHUFFLED_ERROR = 0.5  # a random permutation has an error of about 1.4


class ChannelScales(NamedTuple):
    """Factors for the old weights along each axis: one scalar, or one per channel."""

    inputs: Array = np.ones(1)
    outputs: Array = np.ones(1)


class ChannelSums:
    """Per-channel sums of products of the old values ``a`` and the differences ``d = b - a``."""

    def __init__(self, channel_count: int) -> None:
        self.aa, self.ad, self.dd = np.zeros((3, channel_count))

    def add(self, span: range, sums: list[Array]) -> None:
        for total, part in zip((self.aa, self.ad, self.dd), sums):
            if len(total) == 1:
                total += part.sum(dtype="f8")
            else:
                total[span.start : span.stop] += part

    def fit_scales(self) -> Array:
        """Return the least-squares factor from the old to the new values of each channel."""
        return 1 + np.divide(self.ad, self.aa, out=np.zeros_like(self.aa), where=self.aa > 0)

    def compute_residual_error(self) -> float:
        """Return the relative error that remains after applying `fit_scales`."""
        factors = self.fit_scales()
        residual = self.dd.sum() - ((factors - 1) * self.ad).sum()
        return compute_relative_error(max(residual, 0), (self.aa * factors**2).sum())


class Measurement(NamedTuple):
    distance: Distance
    outputs: ChannelSums
    inputs: ChannelSums  # zeros unless `by_inputs` is set


def measure_matrices(
    old: TiledMatrix, new: TiledMatrix, scales: ChannelScales | None = None, by_inputs: bool = False
) -> Measurement:
    """Compare `old`, times `scales`, with `new`. Rows are input channels, and columns outputs."""
    height, width = old.shape
    # A single row is a flattened tensor, whose columns are not channels. It gets one total.
    outputs = ChannelSums(width if height > 1 and width <= _MAX_CHANNELS else 1)
    inputs = ChannelSums(height if by_inputs else 1)
    nonfinite_counts = np.zeros(3, int)
    flushed_count = 0  # the values that underflowed to zero in a narrower float dtype
    is_only_old_quantized = bool(old.ops) and not new.ops  # `ops` decompress the stored values
    may_flush = new.is_narrower_float_than(old)
    dtype = "f8" if old.needs_float64 or new.needs_float64 else "f4"
    with BlobReader() as reader, np.errstate(all="ignore"):
        for rows, columns in _iter_tiles(old, new):
            a = old.read_tile(rows, columns, reader, dtype)
            b = new.read_tile(rows, columns, reader, dtype)
            if scales:
                factors = np.outer(
                    _expand_factors(scales.inputs, rows, height),
                    _expand_factors(scales.outputs, columns, width),
                )
                # Scale the unquantized side, so that quantization noise keeps its magnitude.
                a, b = (a, b / factors) if is_only_old_quantized else (a * factors, b)
            if may_flush:
                flushed_count += int(np.count_nonzero(b == 0) - np.count_nonzero(a == 0))
            d = b - a
            aa, _, dd = sums = _compute_sums(a, d, "ij,ij->j")
            if needs_exact_sums(aa.sum() + dd.sum(), a):
                # Omit non-finite values and attention mask values, which would dominate the error.
                nonfinite_counts += _count_nonfinite_changes(a, b)
                is_counted = np.isfinite(a) & np.isfinite(b) & ~find_masked_positions(a, b)
                a = np.where(is_counted, a, 0).astype("f8")
                d = np.where(is_counted, b, 0) - a
                sums = _compute_sums(a, d, "ij,ij->j")
            outputs.add(columns, sums)
            if by_inputs:
                inputs.add(rows, _compute_sums(a, d, "ij,ij->i"))
        nan_count, inf_count, became_finite_count = nonfinite_counts.tolist()
        error = (
            math.inf
            if nonfinite_counts.any()
            else compute_relative_error(outputs.dd.sum(), outputs.aa.sum())
        )
        distance = Distance(
            error, old.size, nan_count, inf_count, became_finite_count, max(flushed_count, 0)
        )
        if math.isfinite(error) and error:
            channel = _find_outlier_channel(outputs) if height >= _MIN_CHANNEL_LENGTH else None
            distance = distance._replace(
                is_shuffled=_is_shuffled(outputs, error), outlier_channel=channel
            )
    return Measurement(distance, outputs, inputs)


def _iter_tiles(old: TiledMatrix, new: TiledMatrix) -> Iterator[tuple[range, range]]:
    """Yield the rows and columns of each tile, contiguous in both files where possible."""
    height, width = old.shape
    if old.is_transposed != new.is_transposed:
        tile_height = tile_width = _SQUARE_TILE_SIDE
    elif old.is_transposed:
        tile_height = min(height, _TILE_ELEMENTS)
        tile_width = _TILE_ELEMENTS // tile_height
    else:
        tile_width = min(width, _TILE_ELEMENTS)
        tile_height = _TILE_ELEMENTS // tile_width
    for row in range(0, height, tile_height):
        for column in range(0, width, tile_width):
            yield (
                range(row, min(row + tile_height, height)),
                range(column, min(column + tile_width, width)),
            )


def _expand_factors(factors: Array, span: range, length: int) -> Array:
    """Return the factor of each index in `span`. A convolution has several rows per channel."""
    return factors.astype("f4").take(np.arange(span.start, span.stop) // (length // len(factors)))


def _compute_sums(a: Array, d: Array, subscripts: str) -> list[Array]:
    """Return the `aa`, `ad` and `dd` of `ChannelSums`, along the axis that `subscripts` drops."""
    return [np.einsum(subscripts, x, y) for x, y in ((a, a), (a, d), (d, d))]


def _count_nonfinite_changes(a: Array, b: Array) -> Array:
    """Return the numbers of values that became NaN, infinite and finite from `a` to `b`.

    An unchanged infinity, as in a mask, is not counted.
    """
    return np.array(
        [
            np.count_nonzero(np.isnan(b) & ~np.isnan(a)),
            np.count_nonzero(np.isinf(b) & (a != b)),
            np.count_nonzero(np.isfinite(b) & ~np.isfinite(a)),
        ]
    )


def _is_shuffled(sums: ChannelSums, error: float) -> bool:
    """Return whether a large `error` preserves the norm, other than by flipping all signs."""
    # This is (|b|^2 - |a|^2) / |a|^2. Flipping all signs has an error of exactly 2.
    norm_change = (2 * sums.ad.sum() + sums.dd.sum()) / sums.aa.sum()
    return bool(
        _MIN_SHUFFLED_ERROR < error < 2 - _NORM_TOLERANCE and abs(norm_change) < _NORM_TOLERANCE
    )


def _find_outlier_channel(sums: ChannelSums) -> ChannelOutlier | None:
    """Return the worst outlier channel, as from a wrong zero point, which the layer's error hides.

    A correct channel's absolute error is like that of the others if all share one quantization
    scale, and its relative error is if each has a separate scale. So, with a quantile q over the
    channels, its expected squared error is ``max(q(dd), q(dd / aa) * aa)``.
    """
    is_nonzero = sums.aa > 0
    if np.count_nonzero(is_nonzero) < _MIN_CHANNEL_COUNT:
        return None
    squared_errors = np.divide(sums.dd, sums.aa, out=np.zeros_like(sums.aa), where=is_nonzero)
    if squared_errors.max() <= _MIN_CHANNEL_ERROR**2:
        return None
    expected = np.maximum(
        np.quantile(squared_errors[is_nonzero], _EXPECTED_ERROR_QUANTILE) * sums.aa,
        np.quantile(sums.dd[is_nonzero], _EXPECTED_ERROR_QUANTILE),
    )
    is_outlier = sums.dd > _CHANNEL_OUTLIER_RATIO**2 * expected
    is_outlier &= squared_errors > _MIN_CHANNEL_ERROR**2
    # Ignore near-zero channels, whose error is large only relative to their small norm.
    is_outlier &= sums.dd > _MIN_CHANNEL_ERROR**2 * np.median(sums.aa) * _MIN_SQUARED_NORM_FRACTION
    if not is_outlier.any():
        return None
    index = int(np.argmax(np.where(is_outlier, sums.dd, 0)))
    other_error = compute_relative_error(sums.dd[~is_outlier].sum(), sums.aa[~is_outlier].sum())
    return ChannelOutlier(index, math.sqrt(squared_errors[index]), other_error)
