"""The distribution of an operand's values, read one tile at a time. This module imports numpy."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from irdot.analysis.constants.constant_operands import ConstantOperand
from irdot.analysis.constants.tiled_matrix import TiledMatrix, build_matrix, get_row_count
from irdot.graph import BlobReader
from irdot.graph.codec import Array

BIN_COUNT = 40
_TILE_ELEMENTS = 2**18


class Distribution(NamedTuple):
    """The fields from `minimum` on cover the finite values, and are 0 if there are none."""

    size: int
    nan: int
    infinite: int
    zeros: int
    minimum: float = 0.0
    maximum: float = 0.0
    mean: float = 0.0
    deviation: float = 0.0  # the standard deviation
    counts: tuple[int, ...] = ()  # `BIN_COUNT` equal bins; one if all values are equal


def compute_distribution(operand: ConstantOperand) -> Distribution:
    """Return the distribution of the values of `operand` after any dequantization.

    Raises:
        UsageError: irdot cannot compute the values.
        LoadError: The values are not available.
    """
    with np.errstate(all="ignore"):
        matrix = build_matrix(operand, get_row_count(operand))
        if matrix.is_transposed:
            matrix = matrix.transpose()  # order is irrelevant, and storage order reads fastest
        extent = _compute_extent(matrix)
        finite_count = extent.size - extent.nan - extent.infinite
        if not finite_count:
            return extent
        if extent.minimum == extent.maximum:
            return extent._replace(mean=extent.minimum, counts=(finite_count,))
        return _add_histogram(extent, matrix, finite_count)


def _compute_extent(matrix: TiledMatrix) -> Distribution:
    nan = infinite = zeros = 0
    minimum, maximum = math.inf, -math.inf
    for tile in _iter_tiles(matrix):
        values = _filter_finite(tile)
        if values.size < tile.size:
            nan += int(np.isnan(tile).sum())
            infinite += int(np.isinf(tile).sum())
        if values.size:
            zeros += int((values == 0).sum())
            minimum, maximum = min(minimum, float(values.min())), max(maximum, float(values.max()))
    extent = Distribution(matrix.size, nan, infinite, zeros)
    return extent._replace(minimum=minimum, maximum=maximum) if minimum <= maximum else extent


def _add_histogram(extent: Distribution, matrix: TiledMatrix, finite_count: int) -> Distribution:
    """Return `extent` with the mean, the standard deviation and the bin counts of `matrix`.

    Values are normalized to [0, 1], which avoids overflow, and cancellation under a large mean.
    """
    half_range = extent.maximum / 2 - extent.minimum / 2 or math.ulp(0)
    counts = np.zeros(BIN_COUNT + 1, "i8")
    total = squares = 0.0
    for tile in _iter_tiles(matrix):
        normalized = (_filter_finite(tile).astype("f8") / 2 - extent.minimum / 2) / half_range
        total += float(normalized.sum())
        squares += float(np.square(normalized).sum())
        counts += np.bincount((normalized * BIN_COUNT).astype("i8"), minlength=BIN_COUNT + 1)
    counts[BIN_COUNT - 1] += counts[BIN_COUNT]  # the maximum belongs to the last bin
    mean = total / finite_count
    return extent._replace(
        mean=extent.minimum * (1 - mean) + extent.maximum * mean,
        deviation=math.sqrt(max(squares / finite_count - mean**2, 0)) * 2 * half_range,
        counts=tuple(counts[:BIN_COUNT].tolist()),
    )


def _filter_finite(tile: Array) -> Array:
    is_finite = np.isfinite(tile)
    return tile.reshape(-1) if is_finite.all() else tile[is_finite]


def _iter_tiles(matrix: TiledMatrix) -> Iterator[Array]:
    height, width = matrix.shape
    tile_height, dtype = max(_TILE_ELEMENTS // width, 1), "f8" if matrix.needs_float64 else "f4"
    with BlobReader() as reader:
        for top in range(0, height, tile_height):
            rows = range(top, min(top + tile_height, height))
            for left in range(0, width, _TILE_ELEMENTS):
                columns = range(left, min(left + _TILE_ELEMENTS, width))
                yield matrix.read_tile(rows, columns, reader, dtype)
