"""Computes the distance of every operand pair."""

import math
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from irdot.analysis.constants.constant_operands import ConstantOperand
from irdot.compare.rewrites.quantizer_checks import has_empty_range
from irdot.compare.weights.operand_matching import is_reordered
from irdot.compare.weights.results import ZERO_DISTANCE, Distance, OperandPair
from irdot.compare.weights.small_constants import SmallOperandReader
from irdot.graph import VALUE_KEY, Blob, BlobReader, get_integer_range
from irdot.graph.constants import Values

if TYPE_CHECKING:
    from irdot.compare.weights.scale_propagation import LayerState

_MIN_PARALLEL_ELEMENTS = 1 << 22  # in all pairs together
_MAX_THREADS = 16  # more would only wait for the GIL


def count_stored_bytes(pair: OperandPair) -> int:
    """Return the number of bytes that `pair` contributes to the progress total."""
    return sum(blob.size for blob in _iter_blobs(pair.old)) if pair.is_dirty else 0


def measure_pairs(
    pairs: list[OperandPair], values: SmallOperandReader, advance_progress: Callable[[int], None]
) -> list[OperandPair]:
    """Measure the operand pairs of one scope. Only dirty pairs are decoded.

    Args:
        pairs: The pairs whose `distance` is set, if they can be compared.
        values: The reader for small operands.
        advance_progress: Called with `count_stored_bytes` of each finished pair.

    Returns:
        The additional bias pairs that scale propagation has found.
    """
    large_pairs = []
    with BlobReader() as reader:
        for pair in pairs:
            if not pair.is_dirty:
                is_known = all(
                    blob.is_readable or blob.digest for blob in _iter_blobs(pair.old, pair.new)
                )
                pair.distance = ZERO_DISTANCE if is_known and any(_iter_blobs(pair.new)) else None
                continue
            if pair.old.is_small and pair.new.is_small:
                pair.distance = _compute_elementwise_distance(
                    values.read_values(pair.old), values.read_values(pair.new)
                )
            elif _is_readable(pair):
                if not _has_equal_bytes(pair, reader):
                    large_pairs.append(pair)
                    continue
                pair.distance = ZERO_DISTANCE
            advance_progress(count_stored_bytes(pair))
    if not large_pairs and not any(map(is_reordered, pairs)):
        return []
    from irdot.compare.weights.scale_propagation import propagate_scales

    layers = []
    unchanged_keys = {pair.new.producer.key for pair in pairs if not pair.is_dirty}
    for layer in _measure_in_parallel(large_pairs, unchanged_keys):
        layers.append(layer)
        advance_progress(count_stored_bytes(layer.pair))
    return propagate_scales(layers, pairs)


def find_invalid_new_operands(
    operands: list[ConstantOperand], changed_keys: set[int], values: SmallOperandReader
) -> Iterator[OperandPair]:
    """Yield a self-pair for each unmatched new operand that is non-finite or has an empty range.

    Masks and bounds may be infinite; weights, biases, scales and quantizer ranges may not.
    """
    for operand in operands:
        dtype, pair = operand.tensor.dtype, OperandPair(operand, operand)
        if get_integer_range(dtype) or dtype == "boolean" or changed_keys.isdisjoint(operand.chain):
            continue
        sets_range = operand.name in ("scale", "in_high")
        if sets_range and has_empty_range(operand.graph, operand.consumer):
            pair.distance = Distance(math.inf, operand.size or 0, is_empty_range=True)
            yield pair
            continue
        if operand.is_small:
            numbers = values.read_values(operand) or ()
            nan_count, inf_count = sum(map(math.isnan, numbers)), sum(map(math.isinf, numbers))
        elif _is_readable(pair):
            from irdot.compare.weights.scale_propagation import count_nonfinite

            nan_count, inf_count = count_nonfinite(operand)
        else:
            continue
        is_scale = operand.is_quantization_param or operand.consumer.spec.affine == "multiply"
        if operand.role == "constant" and not is_scale:
            inf_count = 0
        if nan_count or inf_count:
            pair.distance = Distance(math.inf, operand.size or 0, nan_count, inf_count)
            yield pair


def has_stored_values(pair: OperandPair) -> bool:
    """Return whether the graphs store values, not only shapes, for all constants of `pair`."""
    nodes = (side.graph.nodes[key] for side in (pair.old, pair.new) for key in side.chain)
    return all(node.weights for node in nodes if node.role == "const")


def _is_readable(pair: OperandPair) -> bool:
    blobs = _iter_blobs(pair.old, pair.new)
    return all(blob.is_readable for blob in blobs) and has_stored_values(pair)


def _measure_in_parallel(
    pairs: list[OperandPair], unchanged_keys: set[int]
) -> Iterator[LayerState]:
    from irdot.compare.weights.scale_propagation import measure_pair

    measure = partial(measure_pair, unchanged_keys=unchanged_keys)
    if sum(pair.old.size or 0 for pair in pairs) < _MIN_PARALLEL_ELEMENTS:
        yield from map(measure, pairs)
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS))
    try:
        yield from pool.map(measure, sorted(pairs, key=lambda pair: -(pair.old.size or 0)))
    finally:
        pool.shutdown(cancel_futures=True)


def _iter_blobs(*operands: ConstantOperand) -> Iterator[Blob]:
    for operand in operands:
        for node in [operand.graph.nodes[key] for key in operand.chain] or [operand.producer]:
            yield from node.weights.values()


def _has_equal_bytes(pair: OperandPair, reader: BlobReader) -> bool:
    """Return whether `pair` has two identical plain constants, ignoring dims of 1. No numpy."""
    old, new = pair.old, pair.new
    a, b = old.producer.get_blob(VALUE_KEY), new.producer.get_blob(VALUE_KEY)
    if a is None or b is None or (a.size, a.dtype) != (b.size, b.dtype) or pair.channel_range:
        return False
    dims = [[dim for dim in side.tensor.shape or () if dim != 1] for side in (old, new)]
    if dims[0] != dims[1] or old.outputs_first != new.outputs_first:
        return False
    if (
        old.consumer.spec.gate_order != new.consumer.spec.gate_order
        or old.quantization.nodes
        or new.quantization.nodes
    ):
        return False
    return all(left == right for left, right in zip(reader.iter_chunks(a), reader.iter_chunks(b)))


def _compute_elementwise_distance(old: Values | None, new: Values | None) -> Distance | None:
    """Return the largest elementwise relative error, so that an epsilon beside a 1 counts too."""
    if old is None or new is None or len(old) != len(new):
        return None
    changed = [(a, b) for a, b in zip(old, new) if a != b and not (a != a and b != b)]
    nan_count = sum(math.isnan(b) for _, b in changed)
    inf_count = sum(math.isinf(b) for _, b in changed)
    became_finite_count = sum(math.isfinite(b) and not math.isfinite(a) for a, b in changed)
    errors = [abs(b - a) / abs(a) if a else math.inf for a, b in changed]
    error = math.inf if nan_count or inf_count or became_finite_count else max(errors, default=0.0)
    flushed_count = sum(isinstance(b, float) and b == 0 for _, b in changed)
    return Distance(error, len(old), nan_count, inf_count, became_finite_count, flushed_count)
