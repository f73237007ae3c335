"""The summary and the details of each kind of rewrite.

A rewrite has one descriptor per instance. Instances with equal values, such as attributes, are one
variant; see `compute_variant`.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from irdot.compare.changes.field_changes import ABSENT, TENSOR_TYPE_KINDS
from irdot.compare.rewrites.aggregation import Rewrite
from irdot.compare.rewrites.canonical_attributes import AttributeChange
from irdot.compare.rewrites.quantizer_checks import QuantizerAnomaly
from irdot.compare.rewrites.rewrite_descriptors import (
    ChainOp,
    ConstantDescriptor,
    EdgeDescriptor,
    EdgeKind,
    ExecutionDescriptor,
    MissingOperand,
    OpCounts,
    OpDescriptor,
    Relation,
    RewriteDescriptor,
    RewriteDetail,
    RewriteKind,
    TensorDescriptor,
    UnmatchedInputs,
    UnmatchedOperand,
    compute_variant,
    find_conversion,
    get_op_counts,
    get_operand_changes,
    is_rounding,
    is_target_shape,
)
from irdot.compare.weights.results import OperandChange, compute_median_low
from irdot.graph import format_shape
from irdot.graph.constants import format_compact_value, format_with_distinct_digits
from irdot.report.diff import field_changes
from irdot.report.diff.weight_anomalies import format_operand_role
from irdot.report.weight_schemes import format_scheme
from irdot.support.number_formatting import format_percent
from irdot.support.text_formatting import format_count, format_list, truncate_middle

_MAX_OPS = 6  # on each side of "=>"; one more is shown rather than "and 1 more"
_MAX_FIELDS = 2  # listed with their values
_MAX_FIELD_NAMES = 6  # listed without values
_MAX_SITE_OPS = 3
_MAX_DETAILS = 4
_MAX_VALUE_CHARS = 40
_RELATIONS: dict[Relation | None, str] = {
    "after": "after",
    "operand": "operand of",
    "input": "at an input of",
}
_QUANTIZER_ANOMALIES = {
    "other_range": "different input and output ranges",
    "negative": "a range that lets negative values through",
}
# The kinds whose text has no values.
_FIXED_TEXTS: dict[RewriteKind, str] = {
    "constant_reshaped": "shape of a constant changed",
    "translated": "translated",
    "constants_merged": "equal constants merged",
    "constants_restated": "constants folded or rearranged",
    "duplicates_removed": "redundant ops removed",
    "statements_changed": "assertions and other side-effect ops",
    "wrapped": "types relaxed",
    "types_inferred": "shapes inferred or left unknown",
    "types_followed": "propagated shapes and types",
    "inputs_reordered": "inputs reordered",
    "outputs_reordered": "outputs reordered",
    "renamed": "renamed",
    "tensors_renamed": "tensors renamed",
}
_EDGE_TEXTS: dict[EdgeKind, str] = {
    "operands_swapped": "swapped operands of",
    "control_edges_changed": "control edges changed at",
    "input_rewired": "rewired an input of",
    "input_disconnected": "disconnected an input of",
    "input_connected": "connected an input of",
}
_PLURALS = {"weights": "weights", "bias": "biases", "scale": "scales", "constant": "constants"}


def format_summary(rewrite: Rewrite) -> str:
    """Return ``Softmax axis 1 -> 2``, or ``Softmax axis changed`` if the instances differ."""
    first = rewrite.descriptors[0]
    if isinstance(first, ExecutionDescriptor):
        from irdot.report.diff import execution

        return execution.format_summary(rewrite.descriptors)
    if rewrite.kind == "shape_arithmetic":
        return "shape arithmetic rewritten"
    if first.kind == "fields_changed" and _has_variants(rewrite):
        names = [
            *map(field_changes.format_field_name, first.fields),
            *[change.name for change in first.attribute_changes],
        ]
        return f"{first.op} {format_list(names, _MAX_FIELD_NAMES)} changed"
    if first.kind == "converted" or first.kind == "rescaled":
        return _format_storage_change(first, _format_operand_roles(rewrite))
    return format_descriptor(first)


def format_rewrite_details(rewrite: Rewrite) -> str:
    """Return the text between the summary and the location in the line of `rewrite`."""
    if isinstance(rewrite.descriptors[0], ExecutionDescriptor):
        from irdot.report.diff import execution

        return execution.format_moved_layers(rewrite.descriptors)
    first, prefix = rewrite.descriptors[0], "such as " if _has_variants(rewrite) else ""
    if rewrite.kind == "shape_arithmetic":
        net_change = format_net_op_change(rewrite.descriptors)
        return "; ".join(filter(None, [net_change, _format_folded_values(rewrite.descriptors)]))
    match first.kind:
        case "fields_changed":
            return f"such as {format_descriptor(first)}" if prefix else ""
        case "values_changed":
            return _format_changed_values(rewrite, first)
        case "constant_reshaped":
            change = first.operands[0]
            shapes = f"{format_shape(change.old_shape)} -> {format_shape(change.new_shape)}"
            return f"{_format_operand_roles(rewrite)} {prefix}{shapes}"
        case "converted" | "rescaled":
            return _format_errors(_get_first_operands(rewrite))
        case "types_followed":
            field = next(field for field in first.fields if field.kind in TENSOR_TYPE_KINDS)
            old, new = field_changes.format_old_value(field), field_changes.format_new_value(field)
            return f"such as {old} -> {new}" if rewrite.count > 1 else f"{old} -> {new}"
        case "translated":
            return _format_translations(rewrite)
        case "statements_changed":
            return format_net_op_change(rewrite.descriptors)
    parts = [_format_sites(rewrite), _format_operand_changes(rewrite)]
    if contrast := _format_majority_difference(rewrite):
        parts.insert(0, contrast)
    elif isinstance(first, OpDescriptor | ConstantDescriptor | EdgeDescriptor) and first.details:
        parts.append(prefix + _format_details(first.details))
    return "; ".join(filter(None, parts))


def _format_majority_difference(rewrite: Rewrite) -> str:
    """Return ``unlike 11 others: -1 Where, with axis=2`` if truncation could hide the difference.

    The text replaces the details, because the line of the majority variant shows the others.
    """
    variant = rewrite.descriptors[0]
    majority = rewrite.majority_variant and rewrite.majority_variant.descriptors[0]
    if isinstance(variant, OpDescriptor) and variant.majority_count:
        return f"connected unlike {variant.majority_count:,} others"
    if not (
        rewrite.majority_variant
        and isinstance(variant, OpDescriptor)
        and isinstance(majority, OpDescriptor)
        and (_is_truncated(variant) or _is_truncated(majority))
    ):
        return ""
    extra, missing = (
        [detail for detail in a.details if repr(detail) not in map(repr, b.details)]
        for a, b in ((variant, majority), (majority, variant))
    )
    parts = [
        _format_op_difference(variant.old_ops, majority.old_ops, " before"),
        _format_op_difference(variant.new_ops, majority.new_ops, ""),
        _format_details(extra),
    ]
    text = ", ".join(filter(None, parts))
    if missing:
        text += f"{'; ' if text else ''}the others are {_format_details(missing)}"
    prefix = "such as " if _has_variants(rewrite) else ""
    others = format_count(rewrite.majority_variant.count, "other")
    return f"unlike {others}: {prefix}{text}" if text else ""


def _is_truncated(descriptor: OpDescriptor) -> bool:
    counts = Counter(detail.side for detail in descriptor.details)
    op_count = max(len(descriptor.old_ops), len(descriptor.new_ops))
    return max(counts["before"], counts["after"]) > _MAX_DETAILS or op_count > _MAX_OPS + 1


def _format_op_difference(variant: OpCounts, majority: OpCounts, suffix: str) -> str:
    counts = Counter(dict(variant))
    counts.subtract(dict(majority))
    return ", ".join(f"{count:+,} {op}{suffix}" for op, count in counts.items() if count)


def format_example(rewrite: Rewrite) -> str:
    first = rewrite.descriptors[0]
    return f"{first.old_name} -> {first.node_name}" if first.kind == "renamed" else first.node_name


def format_descriptor(descriptor: RewriteDescriptor) -> str:
    """Return the text for one rewrite instance."""
    if isinstance(descriptor, EdgeDescriptor):
        return f"{_EDGE_TEXTS[descriptor.kind]} {descriptor.op}"
    match descriptor.kind:
        case "replaced" | "constants_moved" | "moved":
            old, new = map(_format_op_counts, (descriptor.old_ops, descriptor.new_ops))
            return f"moved {old} past {new}" if descriptor.kind == "moved" else f"{old} => {new}"
        case "removed":
            return f"removed {_format_op_counts(descriptor.old_ops)}"
        case "inserted" | "added":
            return f"{descriptor.kind} {_format_op_counts(descriptor.new_ops)}"
        case "folded":
            return f"{_format_op_counts(descriptor.old_ops)} => {descriptor.constant_op}"
        case "unfolded":
            return f"{descriptor.constant_op} => {_format_op_counts(descriptor.new_ops)}"
        case "constant_replaced":
            return f"{_format_chain(descriptor.old_chain)} => {_format_chain(descriptor.new_chain)}"
        case "constant_removed":
            return f"removed {_format_chain(descriptor.old_chain)}"
        case "constant_inserted" | "constant_added":
            verb = descriptor.kind.removeprefix("constant_")
            return f"{verb} {_format_chain(descriptor.new_chain)}"
        case "converted" | "rescaled":
            return _format_storage_change(descriptor, format_operand_role(descriptor.operands[0]))
        case "fields_changed":
            changes = [
                *map(field_changes.format_field_change, descriptor.fields),
                *map(_format_attribute_change, descriptor.attribute_changes),
            ]
            return f"{descriptor.op} {format_list(changes, _MAX_FIELDS)}"
        case "values_changed":
            return "values changed by rounding" if is_rounding(descriptor) else "values changed"
        case kind if kind in _FIXED_TEXTS:
            return _FIXED_TEXTS[kind]
        case _:
            from irdot.report.diff import execution

            return execution.format_summary([descriptor])


def format_net_op_change(descriptors: list[RewriteDescriptor]) -> str:
    """Return the net change of op counts in `descriptors`: ``-79 Shape, +2 Concat``."""
    deltas: Counter[str] = Counter()
    for old_ops, new_ops in [get_op_counts(d) for d in descriptors if d.kind != "moved"]:
        deltas.update(dict(new_ops))
        deltas.subtract(dict(old_ops))
    return format_op_deltas(deltas)


def format_op_deltas(deltas: Mapping[str, int]) -> str:
    """Return the largest nonzero values of `deltas`. Ties keep their order."""
    ops = sorted((op for op in deltas if deltas[op]), key=lambda op: -abs(deltas[op]))
    return format_list([f"{deltas[op]:+,} {op}" for op in ops], _MAX_DETAILS)


def _format_folded_values(descriptors: list[RewriteDescriptor]) -> str:
    """Return ``folded to [0,0,12,32] 18x, [0,0,384] 6x``, or "" if no value was folded."""
    details = (detail for d in descriptors if d.kind == "folded" for detail in d.details)
    values = Counter(
        format_compact_value(d.new)
        for d in details
        if isinstance(d, AttributeChange) and d.side == "after"
    )
    texts = [f"{value} {count:,}x" for value, count in values.most_common()]
    return f"folded to {format_list(texts, _MAX_DETAILS)}" if texts else ""


def _has_variants(rewrite: Rewrite) -> bool:
    """Return whether the instances of `rewrite` differ in their values."""
    return len(set(map(compute_variant, rewrite.descriptors))) > 1


def _get_first_operands(rewrite: Rewrite) -> list[OperandChange]:
    """Return the first operand change of each instance of `rewrite` that has one."""
    return [change for d in rewrite.descriptors for change in get_operand_changes(d)[:1]]


def _format_operand_roles(rewrite: Rewrite) -> str:
    """Return the changed operands of `rewrite`: ``MatMul weights`` or ``biases and scales``."""
    changes = _get_first_operands(rewrite)
    if len(changes) == 1:
        return f"{changes[0].op} {format_operand_role(changes[0])}"
    roles = [role for role, _ in Counter(c.role for c in changes).most_common()]
    *others, last = [_PLURALS[role] for role in roles]
    text = f"{', '.join(others)} and {last}" if others else last
    ops = {change.op for change in changes}
    return f"{ops.pop()} {text}" if len(ops) == 1 else text


def _format_storage_change(descriptor: TensorDescriptor, subject: str) -> str:
    change = descriptor.operands[0]
    texts = [subject]
    if change.is_rescaled:
        texts.append("rescaled," if descriptor.kind == "converted" else "rescaled")
    if descriptor.old_chain:
        texts.append(" => ".join(map(_format_chain, (descriptor.old_chain, descriptor.new_chain))))
    elif descriptor.kind == "converted":
        texts.append(_format_conversion(change))
    return " ".join(texts)


def _format_conversion(change: OperandChange) -> str:
    return f"{format_scheme(change.old_scheme)} => {format_scheme(change.new_scheme)}"


def _format_errors(changes: list[OperandChange]) -> str:
    """Return ``error 9%, worst 11%``, or "" if none of `changes` was measured."""
    errors = [change.error for change in changes if change.distance]
    if not errors:
        return ""
    median, worst = format_percent(compute_median_low(errors)), format_percent(max(errors))
    if not max(errors):
        return "equal values"
    return f"error {worst}" if median == worst else f"error {median}, worst {worst}"


def _format_changed_values(rewrite: Rewrite, first: TensorDescriptor) -> str:
    """Return ``Mul constant 0.5 -> 0.25`` for a small constant, and otherwise the errors."""
    change = first.operands[0] if first.operands else None
    if change and change.old_values is not None and change.new_values is not None:
        changed = [c for c in first.operands if c.old_values != c.new_values] or [change]
        texts = []
        for operand in changed:
            old, new = format_with_distinct_digits(operand.old_values, operand.new_values)
            texts.append(f"{format_operand_role(operand)} {old} -> {new}")
        prefix = "such as " if _has_variants(rewrite) else ""
        stored = f" in {change.new_scheme.dtype}" if find_conversion(first) else ""
        operands = format_list(list(dict.fromkeys(texts)), _MAX_DETAILS)
        return f"{prefix}{change.op} {operands}{stored}"
    measured = [change for change in _get_first_operands(rewrite) if change.distance]
    if len(measured) == len(rewrite.descriptors):
        fields = [field for field in first.fields if field.kind == "attribute"]
        attributes = map(field_changes.format_field_change, fields[:_MAX_FIELDS])
        return ", ".join([_format_operand_roles(rewrite), *attributes, _format_errors(measured)])
    values = [field for field in first.fields if field.kind == "values"]
    if not values:
        return ""
    field = max(values, key=lambda field: field.max_difference or 0)
    old, new = field_changes.format_old_value(field), field_changes.format_new_value(field)
    if old != new:
        return f"{old or '...'} -> {new or '...'}"
    return "" if field.max_difference is None else f"max difference {field.max_difference:.2g}"


def _format_operand_changes(rewrite: Rewrite) -> str:
    """Return the changes to the constant operands of the replaced ops, or "" if there are none."""
    changes = [change for d in rewrite.descriptors for change in get_operand_changes(d)]
    weights = [change for change in changes if change.role == "weights"]
    others = [change for change in changes if change.role != "weights"]
    parts = []
    if conversion := find_conversion(rewrite.descriptors[0]):
        parts.append(f"weights {_format_conversion(conversion)}")
    if any(change.is_rescaled for change in changes):
        parts.append("rescaled")
    if conversion or any(change.error for change in weights):
        parts.append(_format_errors(weights) if parts else f"weight {_format_errors(weights)}")
    # Other operands are reported only if their error is more than twice that of the weights.
    worst = max(others, key=lambda change: change.error, default=None)
    if worst and worst.error > 2 * max([change.error for change in weights], default=0):
        parts.append(f"error of {_PLURALS[worst.role]} up to {format_percent(worst.error)}")
    return ", ".join(filter(None, parts))


def _format_sites(rewrite: Rewrite) -> str:
    """Return the ops next to which `rewrite` applied: ``after MatMul 12, Add 4``."""
    if rewrite.descriptors[0].relation not in _RELATIONS or not rewrite.site_ops:
        return ""
    texts = [f"{op} {n}" if rewrite.count > 1 else op for op, n in rewrite.site_ops.items()]
    if len(texts) > _MAX_SITE_OPS:
        texts = [*texts[:_MAX_SITE_OPS], "..."]
    return f"{_RELATIONS[rewrite.descriptors[0].relation]} {', '.join(texts)}"


def _format_translations(rewrite: Rewrite) -> str:
    """Return the counts of translated ops: ``Reshape 24, Mul => Multiply 14``."""
    counts = Counter((old[0][0], new[0][0]) for old, new in map(get_op_counts, rewrite.descriptors))
    texts = [f"{' => '.join(dict.fromkeys(ops))} {n:,}" for ops, n in counts.most_common()]
    return format_list(texts, _MAX_OPS)


def _format_details(details: Sequence[RewriteDetail]) -> str:
    """Return text such as ``strides [1,1] -> [2,2], without 0.5, with activation=Relu``."""
    details = sorted(details, key=is_target_shape)
    parts = [
        _format_attribute_change(d)
        for d in details
        if isinstance(d, AttributeChange) and not d.side
    ]
    for side, preposition in (("before", "without"), ("after", "with")):
        if texts := [_format_detail(detail) for detail in details if detail.side == side]:
            parts.append(f"{preposition} {format_list(texts, _MAX_DETAILS)}")
    return ", ".join(parts)


def _format_detail(detail: RewriteDetail) -> str:
    """Return the text for a `detail` that only one side has."""
    match detail:
        case MissingOperand():
            return f"its {detail.name}"
        case QuantizerAnomaly():
            return _QUANTIZER_ANOMALIES[detail.kind]
        case UnmatchedInputs(tensor_count=count):
            return "an input" if count == 1 else f"{count:,} inputs"
        case UnmatchedOperand(purpose=role, fill=fill):
            text = role if role == "weights" else f"a {role}"
            return text if fill is None else f"{text} of {'ones' if fill else 'zeros'}"
        case AttributeChange():
            value = detail.old if detail.side == "before" else detail.new
            text = truncate_middle(format_compact_value(value), _MAX_VALUE_CHARS)
            return f"{detail.name}={text}" if detail.name else text


def _format_attribute_change(change: AttributeChange) -> str:
    """Return text such as ``axis 1 -> 2``."""
    sides = ["none" if value is ABSENT else value for value in (change.old, change.new)]
    texts = format_with_distinct_digits(sides[0], sides[1])
    old, new = (truncate_middle(text, _MAX_VALUE_CHARS) for text in texts)
    return f"{change.name} {old} -> {new}"


def _format_op_counts(counts: OpCounts) -> str:
    """Return text such as ``2 MatMul, Add``."""
    limit = len(counts) if len(counts) <= _MAX_OPS + 1 else _MAX_OPS
    text = ", ".join([op if count == 1 else f"{count} {op}" for op, count in counts[:limit]])
    hidden_count = sum(count for _, count in counts[limit:])
    return f"{text} and {hidden_count} more" if hidden_count else text


def _format_chain(chain: tuple[ChainOp, ...]) -> str:
    """Return text such as ``Const i8 > Convert > Multiply``."""
    return " > ".join(f"{op} {dtype}" if dtype else op for op, dtype in chain)
