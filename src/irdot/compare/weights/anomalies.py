"""Detects changes to constants that a correct pass would not make.

The peers of an operand are those with the same role and the same old and new storage format.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator

from irdot.analysis.constants.weight_schemes import QuantizationScheme
from irdot.compare.weights.results import (
    FLOAT32_ERROR,
    AnomalyKind,
    Distance,
    OperandChange,
    WeightAnomaly,
    compute_median_low,
)
from irdot.graph import get_bit_width, get_integer_range

# The largest relative error that storing weights in a dtype can cause, with a margin.
_FLOAT_ERROR_LIMITS = {"f64": FLOAT32_ERROR, "f32": FLOAT32_ERROR, "f16": 4e-3, "bf16": 1e-2}
_ERROR_LIMITS_BY_BITS = {16: 0.05, 8: 0.25, 6: 0.3, 4: 0.5, 3: 0.7}
_MAX_ERROR_LIMIT = 0.95  # at this error, the values are about as far from the original as zeros
_BIAS_CORRECTION_LIMIT = 0.25  # the limit for a bias that quantization may have corrected
_RETRAINING_LIMIT = 0.5  # the limit for values that keep their format, as in training
_OUTLIER_DEVIATIONS = 8.0  # median absolute deviations above the peers' median log error
_MIN_OUTLIER_RATIO = 1.5  # an outlier also exceeds the peers' median error by this ratio
_MIN_GROUP_SIZE = 5  # changed peers; with fewer, the deviation is not significant
_SMALL_GROUP_OUTLIER_RATIO = 4.0  # replaces both criteria for fewer peers than that
_MAX_LOG_RATIO = 100  # keeps `math.exp` from overflowing
_RARE_CHANGE_FRACTION = 0.05  # a change to at most this fraction of the peers is unintended
_MAX_SEPARATE_ANOMALIES = 4  # more anomalies with one cause are merged into one


def find_anomalies(changes: list[OperandChange]) -> list[WeightAnomaly]:
    """Return the anomalies, largest error first. `changes` includes equal operands as peers."""
    anomalies_by_cause: dict[Hashable, list[WeightAnomaly]] = defaultdict(list)
    peer_groups: dict[Hashable, list[OperandChange]] = defaultdict(list)
    may_correct_biases = any(map(_is_newly_quantized, changes))
    for change in changes:
        if change.distance is None:
            continue
        if cause := _classify_invalid_values(change, change.distance):
            anomalies_by_cause[cause, _get_peer_key(change), change.old_values].append(
                WeightAnomaly(cause, (change,))
            )
        elif change.old_values is None:
            peer_groups[_get_peer_key(change)].append(change)
    for peer_key, peers in peer_groups.items():
        for anomaly in _find_outliers(peers):
            if not (may_correct_biases and _may_be_bias_correction(anomaly)):
                anomalies_by_cause[anomaly.kind, peer_key].append(anomaly)
    anomalies = []
    for group in anomalies_by_cause.values():
        group.sort(key=lambda anomaly: -anomaly.changes[0].error)
        if group[0].kind == "stands_out" and len(group) > _MAX_SEPARATE_ANOMALIES:
            anomalies.append(group.pop(0))  # the worst is always separate
        if len(group) > _MAX_SEPARATE_ANOMALIES:
            group = [group[0]._replace(changes=tuple(anomaly.changes[0] for anomaly in group))]
        anomalies += group
    return sorted(anomalies, key=lambda anomaly: -anomaly.changes[0].error)


def _is_newly_quantized(change: OperandChange) -> bool:
    old, new = change.old_scheme, change.new_scheme
    return change.role == "weights" and old.symmetric is None and new.symmetric is not None


def _may_be_bias_correction(anomaly: WeightAnomaly) -> bool:
    """Return whether `anomaly` may be a quantizer's small bias shift for its layer's error."""
    (change,) = anomaly.changes
    return (
        change.role == "bias"
        and _has_same_format(change)
        and change.error <= _BIAS_CORRECTION_LIMIT
    )


def _has_same_format(change: OperandChange) -> bool:
    return change.old_scheme == change.new_scheme and not change.is_rescaled


def compute_rounding_limit(change: OperandChange) -> float:
    """Return the largest error that the old and new storage formats of `change` can explain."""
    if _has_same_format(change):
        return FLOAT32_ERROR
    return min(
        _get_error_limit(change.old_scheme) + _get_error_limit(change.new_scheme), _MAX_ERROR_LIMIT
    )


def _get_error_limit(scheme: QuantizationScheme) -> float:
    bits = get_bit_width(scheme.dtype) or 32
    if scheme.dtype in _FLOAT_ERROR_LIMITS:
        return _FLOAT_ERROR_LIMITS[scheme.dtype]
    if get_integer_range(scheme.dtype) and not scheme.scaled:
        return 0.0
    return _ERROR_LIMITS_BY_BITS.get(min(bits, 16), _MAX_ERROR_LIMIT)


def _get_peer_key(change: OperandChange) -> Hashable:
    """Return the key of the peer group. It omits symmetry, which one wrong zero point changes."""
    schemes = (scheme._replace(symmetric=None) for scheme in (change.old_scheme, change.new_scheme))
    return change.role, *schemes


def _classify_invalid_values(change: OperandChange, distance: Distance) -> AnomalyKind | None:
    if distance.is_empty_range:
        return "empty_range"
    if distance.nan_count or distance.inf_count:
        return "not_finite"
    if distance.flushed_count and change.old_scheme != change.new_scheme:
        is_mostly_flushed = (
            2 * distance.flushed_count > distance.size
            and change.error > compute_rounding_limit(change)
        )
        if is_mostly_flushed or change.old_values is not None:
            return "flushed"
    return None


def _find_outliers(peers: list[OperandChange]) -> Iterator[WeightAnomaly]:
    """Yield the anomalies in `peers`.

    An error of 97% is "stands_out" if the others have 10%, and "too_far" if they all have 97%.
    """
    threshold = _compute_outlier_threshold(peers)
    inlier_errors = [change.error for change in peers if change.error <= threshold]
    for change in peers:
        if change.error > threshold:
            yield WeightAnomaly("stands_out", (change,), (min(inlier_errors), max(inlier_errors)))
        elif change.error > _compute_plausible_error(change):
            yield WeightAnomaly("too_far", (change,))
        elif change.distance and change.distance.outlier_channel:
            yield WeightAnomaly("channel", (change,))


def _compute_plausible_error(change: OperandChange) -> float:
    """Return the error limit of `change`, allowing for bias correction and for training."""
    if _has_same_format(change):
        return _RETRAINING_LIMIT if change.role == "weights" else _MAX_ERROR_LIMIT
    if change.role == "weights":
        return compute_rounding_limit(change)
    return max(
        _BIAS_CORRECTION_LIMIT if change.is_rescaled else _RETRAINING_LIMIT,
        compute_rounding_limit(change),
    )


def _compute_outlier_threshold(peers: list[OperandChange]) -> float:
    """Return the error above which one of `peers` is an outlier."""
    errors = sorted(change.error for change in peers if change.error > FLOAT32_ERROR)
    consumers = {change.consumer_name for change in peers if change.error > FLOAT32_ERROR}
    if len(errors) < len(peers) and len(consumers) <= max(1, _RARE_CHANGE_FRACTION * len(peers)):
        return compute_rounding_limit(min(peers, key=lambda change: change.error))
    logs = [math.log(error) for error in errors if math.isfinite(error)]
    if len(errors) < 2 or not logs:
        return math.inf
    median_log = compute_median_low(logs)
    if len(logs) < _MIN_GROUP_SIZE:
        ratio = _SMALL_GROUP_OUTLIER_RATIO
    else:
        deviation = compute_median_low(abs(log - median_log) for log in logs)
        log_ratio = min(_OUTLIER_DEVIATIONS * deviation, _MAX_LOG_RATIO)
        ratio = max(math.exp(log_ratio), _MIN_OUTLIER_RATIO)
    threshold = ratio * math.exp(median_log)
    if peers[0].new_scheme.dtype in _FLOAT_ERROR_LIMITS:  # a rounding error is never an outlier
        return max(threshold, compute_rounding_limit(peers[0]))
    return threshold
