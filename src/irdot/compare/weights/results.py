"""The result records of the weight comparison. Only OperandPair references nodes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from irdot.analysis.constants.constant_operands import ConstantOperand, OperandRole
from irdot.analysis.constants.weight_schemes import QuantizationScheme
from irdot.graph import Shape
from irdot.graph.constants import Values

FLOAT32_ERROR = 1e-5  # an error below this is explained by reordered float32 arithmetic


def compute_median_low(errors: Iterable[float]) -> float:
    """Return the lower median. Importing `statistics` takes longer than a small diff."""
    ordered = sorted(errors)
    return ordered[(len(ordered) - 1) // 2]


class ChannelOutlier(NamedTuple):
    channel_index: int
    error: float
    other_error: float  # the error of all other channels


class Distance(NamedTuple):
    """The distance of the new values from the old values."""

    error: float = 0.0  # |before - after| / |before|; inf if `before` is 0 or NaN/inf changed
    size: int = 0  # the number of values
    nan_count: int = 0  # values that became NaN
    inf_count: int = 0
    became_finite_count: int = 0  # values that were NaN or infinite, and no longer are
    flushed_count: int = 0  # values that became zero in a narrower float
    is_shuffled: bool = False  # the values appear to be a permutation of the old ones
    is_empty_range: bool = False  # a quantizer's range maps all inputs to one value
    outlier_channel: ChannelOutlier | None = None  # an output channel with an outlying error


ZERO_DISTANCE = Distance()


class ChannelRange(NamedTuple):
    """The range of output channels that an operand occupies in its larger counterpart."""

    start: int
    width: int


@dataclass(eq=False)
class OperandPair:
    """Two matched constant operands, and the state of their comparison."""

    old: ConstantOperand
    new: ConstantOperand
    is_dirty: bool = True  # if false, matched nodes hold the same bytes
    channel_range: ChannelRange | None = None
    distance: Distance | None = None  # None unless they could be compared
    is_rescaled: bool = False  # `distance` excludes a scale that moved to another op
    has_scaled_outputs: bool = False  # that scale applies to the layer's output channels
    change: OperandChange | None = None  # cached result

    @property
    def role(self) -> OperandRole:
        new_role = self.new.role
        return self.old.role if new_role == "constant" or self.old.is_layer_weights else new_role

    @property
    def is_resized(self) -> bool:
        sizes = self.old.size, self.new.size
        return not self.channel_range and None not in sizes and sizes[0] != sizes[1]

    @property
    def is_changed(self) -> bool:
        if self.distance is None:
            return self.is_dirty
        return self.distance.error > 0 or self.is_rescaled


class OperandChange(NamedTuple):
    """The result for an OperandPair, without references to nodes."""

    consumer_name: str  # in the new graph
    op: str
    module_path: str  # of the consumer, or else its name
    role: OperandRole
    name: str | None  # the name of the input port
    old_scheme: QuantizationScheme
    new_scheme: QuantizationScheme
    old_shape: Shape
    new_shape: Shape
    old_values: Values | None  # only for small operands
    new_values: Values | None
    distance: Distance | None
    is_rescaled: bool
    has_scaled_outputs: bool

    @property
    def error(self) -> float:
        """The relative error; 0 if it is unknown."""
        return self.distance.error if self.distance else 0.0


class LayerError(NamedTuple):
    """The relative error of one layer's weights: ``|before - after| / |before|``.

    `layer` is the full name of the op in the new graph. `error` is None if it is not finite.
    """

    layer: str
    error: float | None

    @classmethod
    def from_change(cls, change: OperandChange) -> LayerError:
        return cls(change.consumer_name, change.error if math.isfinite(change.error) else None)


# report/diff/weight_anomalies.py formats each kind.
AnomalyKind = Literal[
    "not_finite",
    "empty_range",
    "flushed",  # to zero
    "stands_out",  # an outlier relative to `WeightAnomaly.peer_error_range`
    "channel",  # one output channel is an outlier in its layer
    "too_far",  # the error exceeds what the storage formats explain
]


class WeightAnomaly(NamedTuple):
    """Changes to constants that a correct pass would not make, largest error first."""

    kind: AnomalyKind
    changes: tuple[OperandChange, ...]
    peer_error_range: tuple[float, float] = (0.0, 0.0)  # the minimum and maximum error of the peers
