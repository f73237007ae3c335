"""The distance of each large operand, excluding scales that moved between ops. Imports numpy.

A chain here is an affine chain: the scales and shifts by constants before or after a layer.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from irdot.analysis.constants.affine_chains import (
    AffineOp,
    find_absorbing_layers,
    find_enclosing_chain,
    find_input_chain,
    find_next_scalar_factor,
    find_output_chain,
)
from irdot.analysis.constants.constant_operands import ConstantOperand
from irdot.analysis.constants.tiled_matrix import TiledMatrix, read_operand_values
from irdot.compare.weights import rescaling
from irdot.compare.weights.align import build_channel_matrix, iter_aligned_matrices
from irdot.compare.weights.distance import ChannelScales, Measurement, measure_matrices
from irdot.compare.weights.operand_matching import is_reordered
from irdot.compare.weights.rescaling import FLOAT16_ERROR, AffineChange
from irdot.compare.weights.results import Distance, OperandPair
from irdot.errors import IrdotError, UsageError
from irdot.graph import get_integer_range
from irdot.graph.codec import Array


@dataclass
class LayerState:
    """A measured operand pair and its state during scale propagation."""

    pair: OperandPair
    scales: ChannelScales = field(default_factory=ChannelScales)  # compensated by other ops
    propagated_scales: Array | None = None  # the output factors that the next layers absorb
    fitted_scales: Array | None = None  # the output factors fitted on this layer's weights


class _Correction(NamedTuple):
    """The result of a rule: a distance that replaces the measured distance of `pair`."""

    pair: OperandPair
    distance: Distance | None  # None if the operands cannot be compared
    marks_dirty: bool = False  # the operand is unchanged, but should have been rescaled


type _PairsByPort = dict[tuple[int, int, str], OperandPair]
type _ChainFinder = Callable[[ConstantOperand], list[AffineOp]]
type _Rule = Callable[[LayerState, _PairsByPort], Iterable[_Correction]]


def measure_pair(pair: OperandPair, unchanged_keys: Set[int]) -> LayerState:
    """Set the distance of `pair`, if it can be compared. Thread-safe.

    `unchanged_keys` has the keys in the new graph of the unchanged constants.
    """
    layer = LayerState(pair)
    try:
        layouts = [
            (measure_matrices(old, new), old, new) for old, new in iter_aligned_matrices(pair)
        ]
    except UsageError:
        return layer
    if not layouts:
        return layer
    best, old, new = min(layouts, key=lambda layout: layout[0].distance.error)
    if (
        _is_weights(pair)
        and not pair.channel_range
        and FLOAT16_ERROR < best.distance.error < math.inf
        and _has_changed_chains(pair, unchanged_keys)
    ):
        with suppress(UsageError, ValueError), np.errstate(all="ignore"):
            for scales in rescaling.iter_candidate_scales(
                old,
                _compose_chains(pair, find_input_chain),
                _compose_chains(pair, find_output_chain),
            ):
                rescaled = measure_matrices(old, new, scales)
                if rescaled.distance.error < best.distance.error:
                    best, layer.scales, pair.is_rescaled = rescaled, scales, True
    _record_measurement(layer, best)
    is_custom_op = not (pair.old.consumer.spec.is_standard and pair.new.consumer.spec.is_standard)
    if (
        best.distance.is_shuffled
        and is_custom_op
        and pair.old.consumer.version != pair.new.consumer.version
    ):
        pair.distance = None  # another version of a custom op may have another weight layout
    return layer


def count_nonfinite(operand: ConstantOperand) -> tuple[int, int]:
    """Return the numbers of NaN and of infinite values; zeros if `operand` cannot be evaluated."""
    try:
        matrix = build_channel_matrix(operand)
    except UsageError:
        return 0, 0
    matrix = matrix.transpose() if matrix.is_transposed else matrix
    zeros = TiledMatrix(np.broadcast_to(np.float32(0), matrix.shape), matrix.shape, matrix.shape[1])
    distance = measure_matrices(zeros, matrix).distance
    return distance.nan_count, distance.inf_count


def propagate_scales(layers: list[LayerState], pairs: list[OperandPair]) -> list[OperandPair]:
    """Exclude the scales that moved between layers from the distances, and recompare the biases.

    Args:
        layers: The measured pairs of one scope.
        pairs: All pairs of that scope, whose distances may be replaced.

    Returns:
        Additional pairs, for the biases whose consumer op changed.
    """
    by_port = {_get_port_key(pair.new): pair for pair in pairs}
    original_count = len(by_port)
    for layer in layers:
        _apply_rules(_OPERAND_RULES, layer, by_port)
    layers_by_key = {
        pair.new.consumer.key: LayerState(pair)
        for pair in pairs
        if _is_weights(pair) and pair.distance
    }
    layers_by_key |= {
        layer.pair.new.consumer.key: layer for layer in layers if _is_weights(layer.pair)
    }
    if not layers_by_key:
        return []
    graph = next(iter(layers_by_key.values())).pair.new.graph
    ordered_layers = [layers_by_key[node.key] for node in graph.order if node.key in layers_by_key]
    with np.errstate(all="ignore"):
        propagated = []
        for layer in ordered_layers:
            if layer.fitted_scales is not None:
                with suppress(UsageError, ValueError):
                    consumers = [
                        layers_by_key.get(node.key)
                        for node in find_absorbing_layers(layer.pair.new)
                    ]
                    if consumer := _propagate_to_consumers(layer, consumers):
                        propagated.append((layer, consumer, layer.fitted_scales))
        for producer, consumer, factors in reversed(propagated):  # a consumer may be a producer too
            with suppress(UsageError, ValueError):
                _refit_scales(producer, consumer, factors)
        for layer in ordered_layers:
            layer.pair.has_scaled_outputs = rescaling.is_scaled(layer.scales.outputs)
            _apply_rules(_LAYER_RULES, layer, by_port)
    return list(by_port.values())[original_count:]


def _apply_rules(rules: Iterable[_Rule], layer: LayerState, by_port: _PairsByPort) -> None:
    """Apply `rules` to `layer` in order. Each sees the corrections of the rules before it."""
    with suppress(IrdotError, ValueError), np.errstate(all="ignore"):
        for rule in rules:
            for pair, distance, marks_dirty in rule(layer, by_port):
                pair.distance = distance
                pair.is_rescaled |= distance is not None
                pair.is_dirty |= marks_dirty


def _is_weights(pair: OperandPair) -> bool:
    return pair.old.is_layer_weights and pair.new.is_layer_weights


def _get_port_key(operand: ConstantOperand) -> tuple[int, int, str]:
    return operand.consumer.key, operand.port, operand.embedded_key


def _has_changed_chains(pair: OperandPair, unchanged_keys: Set[int]) -> bool:
    old, new = (find_input_chain(side) + find_output_chain(side) for side in (pair.old, pair.new))
    return len(old) != len(new) or any(op.operand.producer.key not in unchanged_keys for op in new)


def _compose_chains(pair: OperandPair, find_chain: _ChainFinder) -> AffineChange:
    return AffineChange(
        *[rescaling.compose_affine(find_chain(side)) for side in (pair.old, pair.new)]
    )


def _record_measurement(layer: LayerState, measurement: Measurement) -> None:
    layer.pair.distance = measurement.distance
    is_candidate = (
        _is_weights(layer.pair)
        and not layer.pair.channel_range
        and rescaling.has_output_scales(measurement)
    )
    layer.fitted_scales = measurement.outputs.fit_scales() if is_candidate else None


def _propagate_to_consumers(
    producer: LayerState, consumers: list[LayerState | None]
) -> LayerState | None:
    """Apply the inverse of `producer`'s fitted scales; return a consumer if all absorb them."""
    absorbed = []
    for consumer in consumers:
        if consumer is None or consumer.pair.distance is None or consumer.pair.channel_range:
            return None
        old, new = next(iter_aligned_matrices(consumer.pair))
        result = rescaling.try_absorb_scales(old, new, consumer.scales, producer.fitted_scales)
        if result is None:
            return None
        absorbed.append((consumer, *result))
    for consumer, scales, measurement in absorbed:
        consumer.scales, consumer.pair.is_rescaled = scales, True
        _record_measurement(consumer, measurement)
    return consumers[0] if consumers else None


def _refit_scales(producer: LayerState, consumer: LayerState, factors: Array) -> None:
    """Recompute the error of `producer` with the scales fitted on the inputs of `consumer`.

    Scales fitted on `producer` itself would hide one wrong scale as an intended larger channel.
    """
    input_sums = measure_matrices(
        *next(iter_aligned_matrices(consumer.pair)), consumer.scales, by_inputs=True
    ).inputs
    residual_scales = input_sums.fit_scales().reshape(len(factors), -1).mean(axis=1)
    producer.propagated_scales = factors / residual_scales
    outputs = rescaling.repeat_factors(producer.scales.outputs, len(factors))
    producer.scales = ChannelScales(producer.scales.inputs, outputs * producer.propagated_scales)
    producer.pair.is_rescaled = True
    producer.pair.distance = measure_matrices(
        *next(iter_aligned_matrices(producer.pair)), producer.scales
    ).distance


def _correct_rescaled_biases(layer: LayerState, by_port: _PairsByPort) -> Iterator[_Correction]:
    """Compare the affine chains around a rescaled layer by their total shift.

        before: BatchNorm(Conv(x, w), gamma, beta, mean, variance)
        after:  Conv(x, w2, b)

    With g = ``gamma / sqrt(variance + epsilon)``, `b` is compared with ``beta - g * mean``.
    """
    pair, scales = layer.pair, layer.scales
    if not pair.is_rescaled:
        return
    if rescaling.is_scaled(scales.inputs):
        ratio = _compose_chains(pair, find_input_chain).compute_gain_ratio()
        if rescaling.is_scaled(ratio):
            yield from _correct_chain(pair, find_input_chain, 1 / ratio, by_port)
    if rescaling.is_scaled(scales.outputs) or layer.propagated_scales is not None:
        factors = np.ones(1) if layer.propagated_scales is None else layer.propagated_scales
        yield from _correct_chain(pair, find_output_chain, factors, by_port)


def _correct_folded_affine(layer: LayerState, _: _PairsByPort) -> Iterator[_Correction]:
    """Compare a scale or bias that has absorbed adjacent ones with the composition of the chain.

        before: Mul(Add(Mul(x, gamma), beta), s)
        after:  Add(Mul(x, gamma2), beta2)

    `gamma2` is compared with ``gamma * s``, and `beta2` with ``beta * s``. If the chain was only
    reordered, this corrects only the bias, since the scale may compensate for another change.
    """
    pair = layer.pair
    error = pair.distance.error if pair.distance else math.inf
    if pair.role not in ("scale", "bias") or error <= FLOAT16_ERROR:
        return
    chains = find_enclosing_chain(pair.old), find_enclosing_chain(pair.new)
    old, new = ([op.kind for op in chain] for chain in chains)
    if old == new or len(old) < len(new) or "multiply" not in new:
        return
    change = AffineChange(*map(rescaling.compose_affine, chains))
    is_folded = len(old) > len(new)
    if pair.role == "bias":
        distance = rescaling.measure_vectors(change.old.shift, change.new.shift)
        if is_folded or distance.error < error:
            yield _Correction(pair, distance)
    elif is_folded:
        yield _Correction(pair, rescaling.measure_vectors(change.old.gain, change.new.gain))


def _correct_shift_before_scale(layer: LayerState, _: _PairsByPort) -> Iterator[_Correction]:
    """Compare a shift that now precedes a new scale with the old shift divided by that scale.

    before: Add(x, mask)
    after:  Multiply(Subtract(x_in_integers, mask2), s)
    """
    pair = layer.pair
    if not pair.distance or pair.distance.error <= FLOAT16_ERROR or pair.is_rescaled:
        return
    if pair.old.consumer.spec.affine != "add" or pair.new.consumer.spec.affine != "subtract":
        return
    factor = find_next_scalar_factor(pair.new)
    if factor and pair.new.port == 1 and not find_next_scalar_factor(pair.old):
        old, new = next(iter_aligned_matrices(pair))
        distance = measure_matrices(
            old, new, ChannelScales(outputs=-1 / read_operand_values(factor))
        ).distance
        if distance.error < pair.distance.error:
            yield _Correction(pair, distance)


def _correct_reordered_bias(layer: LayerState, by_port: _PairsByPort) -> Iterator[_Correction]:
    """Compare the combined shift of a layer whose bias and scale have swapped their order.

    before: Mul(Add(MatMul(x, w), b), s)
    after:  Add(Mul(MatMul(x, w), s), b2)
    """
    pair = layer.pair
    if pair.is_rescaled or pair.distance is None or not is_reordered(pair):
        return
    if not rescaling.is_scaled(_compose_chains(pair, find_output_chain).compute_gain_ratio()):
        yield from _correct_chain(pair, find_output_chain, np.ones(1), by_port)


def _skip_integer_bias(layer: LayerState, by_port: _PairsByPort) -> Iterator[_Correction]:
    """Skip the bias of a layer that became an integer op, and has its bias before its scale.

        before: Add(Multiply(MatMul(x, w), s), b)
        after:  Multiply(Subtract(MatMul(x_u8, w_i8), b2), s2)

    `b2` also compensates for the zero point of x, so like the weights it cannot be compared.
    """
    pair = layer.pair
    old_range, new_range = (get_integer_range(side.tensor.dtype) for side in (pair.old, pair.new))
    is_quantized = new_range and not old_range
    if pair.is_rescaled or pair.distance is not None or not is_quantized:
        return
    chain = find_output_chain(pair.new)[:2]
    if [op.kind for op in chain] in (["add", "multiply"], ["subtract", "multiply"]):
        bias = by_port.get(_get_port_key(chain[0].operand))
        if bias and bias.distance and 0 < bias.distance.error < math.inf:
            yield _Correction(bias, None)


def _correct_chain(
    weights: OperandPair, find_chain: _ChainFinder, factors: Array, by_port: _PairsByPort
) -> Iterator[_Correction]:
    """Yield the corrections for the constants of the affine chain next to `weights`.

    The total shift of the new chain is compared with `factors` times that of the old one. A bias
    that has no pair yet gets one in `by_port`.
    """
    old, new = find_chain(weights.old), find_chain(weights.new)
    shift_before, shift_after = (rescaling.compose_affine(chain).shift for chain in (old, new))
    distance = rescaling.measure_vectors(shift_before * factors, shift_after)
    shifts = [op.operand for op in new if op.kind in ("add", "subtract")]
    has_corrected_shift = False
    for op in new:
        pair = by_port.get(_get_port_key(op.operand))
        if pair and pair.is_changed:
            is_shift = op.kind in ("add", "subtract")
            yield _Correction(pair, distance if is_shift else Distance())
            has_corrected_shift |= is_shift
    if old and shifts and not has_corrected_shift:
        before = next((a.operand for a in reversed(old) if a.kind == "add"), old[-1].operand)
        pair = OperandPair(before, shifts[-1])
        registered = by_port.setdefault(_get_port_key(pair.new), pair)
        if registered is pair or distance.error > FLOAT16_ERROR:
            yield _Correction(registered, distance, marks_dirty=True)


# For each measured operand, before scales are propagated. The second rule skips a pair that the
# first has corrected.
_OPERAND_RULES: tuple[_Rule, ...] = (_correct_folded_affine, _correct_shift_before_scale)
# For each layer in topological order, after scales are propagated. At most one applies to a layer,
# and it overrides the operand rules.
_LAYER_RULES: tuple[_Rule, ...] = (
    _correct_rescaled_biases,
    _skip_integer_bias,
    _correct_reordered_bias,
)
