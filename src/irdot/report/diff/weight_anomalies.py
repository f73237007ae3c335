"""Weight anomalies as text: changes to constants that a correct pass would not make."""

from collections.abc import Iterator, Set

from irdot.compare.weights.results import FLOAT32_ERROR, Distance, OperandChange, WeightAnomaly
from irdot.graph.constants import format_with_distinct_digits
from irdot.report.module_ranges import format_module_ranges
from irdot.report.styled_text import Line, Span
from irdot.report.weight_schemes import format_scheme
from irdot.support.number_formatting import format_percent, format_percent_range
from irdot.support.text_formatting import format_count, format_nonzero_counts, truncate_middle

MAX_ANOMALIES = 6
_MAX_LOCATION_CHARS = 70
_MAX_NAME_CHARS = 160


def format_anomalies(
    anomalies: list[WeightAnomaly], all_modules: Set[str], show_all: bool = False
) -> Iterator[Line]:
    """Yield lines such as ``! layers.17.mlp.down_proj   weights are off by 97%; ...``."""
    shown = anomalies if show_all else anomalies[:MAX_ANOMALIES]
    for anomaly in shown:
        first = anomaly.changes[0]
        location = _format_location(anomaly, all_modules)
        line = [
            Span(f"! {location}", "bold red", anomaly),
            Span(f"   {format_anomaly(anomaly)}", "red"),
        ]
        if first.consumer_name != location:
            prefix = "at" if len(anomaly.changes) == 1 else "e.g."
            name = truncate_middle(first.consumer_name, _MAX_NAME_CHARS)
            line.append(Span(f"   {prefix} {name}", "dim"))
        yield line
        if show_all and len(anomaly.changes) > 1:
            yield from (
                f"    {c.consumer_name}   {format_anomaly(anomaly._replace(changes=(c,)))}"
                for c in anomaly.changes
            )
    if hidden_count := sum(len(anomaly.changes) for anomaly in anomalies[len(shown) :]):
        yield [Span(f"! and {hidden_count:,} more; --all lists them", "bold red")]


def _format_location(anomaly: WeightAnomaly, all_modules: Set[str]) -> str:
    module_paths = list(dict.fromkeys(c.module_path or c.consumer_name for c in anomaly.changes))
    if len(module_paths) == 1:
        return truncate_middle(module_paths[0], _MAX_NAME_CHARS)
    return format_module_ranges(module_paths, all_modules, _MAX_LOCATION_CHARS)


def format_anomaly(anomaly: WeightAnomaly) -> str:
    first = anomaly.changes[0]
    distance = first.distance or Distance()
    subject, count = format_operand_role(first), len(anomaly.changes)
    if first.role == "constant":
        subject += f" of {first.op}, {count:,}x," if count > 1 else f" of {first.op}"
    elif count > 1:
        subject += f" of {format_count(count, 'layer')}"
    verb = "are" if first.role == "weights" else "is"
    if anomaly.kind == "empty_range":
        return f"the range of {first.op} is empty, so its output is constant"
    if anomaly.kind in ("not_finite", "flushed"):
        return f"{subject.removesuffix(',')}: {_format_invalid_values(anomaly)}"
    errors = format_percent_range(anomaly.changes[-1].error, first.error)
    if anomaly.kind == "channel" and distance.outlier_channel:
        index, error, other_error = distance.outlier_channel
        others = f"by {format_percent(other_error)}" if other_error else "are equal"
        channel = f"output channel {index} is off by {format_percent(error)}"
        return f"{subject}: {channel}; the others {others}"
    text = f"{subject} {verb} off by {errors}"
    if distance.became_finite_count or not distance.error < float("inf"):
        values = "NaN or inf" if distance.became_finite_count else "only zeros or mask values"
        text = f"{subject} previously had {values}"
    if first.is_rescaled:
        text += " beyond a rescaling"
    if distance.is_shuffled:
        text += ", as if permuted or negated"
    if anomaly.kind == "too_far":
        if first.old_scheme == first.new_scheme:
            return text
        return f"{text}; {format_scheme(first.new_scheme)} does not explain that"
    _, worst_peer = anomaly.peer_error_range
    if worst_peer == 0:
        return f"{text}; similar tensors are unchanged"
    if worst_peer < FLOAT32_ERROR:
        return f"{text}; similar tensors only by rounding"
    return f"{text}; similar tensors by {format_percent_range(*anomaly.peer_error_range)}"


def format_operand_role(change: OperandChange) -> str:
    """Return ``weights``, ``bias``, a port name such as ``axes``, or ``constant``."""
    return change.name or "constant" if change.role == "constant" else change.role


def _format_invalid_values(anomaly: WeightAnomaly) -> str:
    """Return ``3 NaN of 4,096 values`` or ``1e-12 -> 0, flushed to zero in f16``."""
    first = anomaly.changes[0]
    distances = [change.distance for change in anomaly.changes if change.distance]
    dtype = first.new_scheme.dtype
    is_narrowed = first.old_scheme != first.new_scheme and not first.new_scheme.scaled
    if first.old_values is not None and first.new_values is not None:
        old, new = format_with_distinct_digits(first.old_values, first.new_values)
        if anomaly.kind == "flushed":
            return f"{old} -> {new}, flushed to zero in {dtype}"
        if old == new:
            return f"is {new}"
        if is_narrowed and distances[0].inf_count:
            return f"{old} -> {new}, an overflow in {dtype}"
        return f"{old} -> {new}"
    total = f"of {sum(distance.size for distance in distances):,} values"
    if anomaly.kind == "flushed":
        flushed_count = sum(distance.flushed_count for distance in distances)
        return f"{flushed_count:,} {total} are flushed to zero in {dtype}"
    counts = {
        "NaN": sum(d.nan_count for d in distances),
        "inf": sum(d.inf_count for d in distances),
    }
    text = f"{format_nonzero_counts(counts, ' and ')} {total}"
    return f"{text}, an overflow in {dtype}" if is_narrowed and counts["inf"] else text
