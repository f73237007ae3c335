"""The parts of a diff report that are specific to execution graphs.

An execution graph is a compiled model. Each of its nodes lists the layers, which are the ops of the
source model, that were fused into it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from irdot.compare.diff import Diff
from irdot.compare.execution import is_same_model
from irdot.compare.execution.fusion_groups import find_foreign_layers
from irdot.compare.execution.fusions import is_execution_graph
from irdot.compare.execution.interface_changes import IOChange, iter_io_changes
from irdot.compare.execution.timings import TimingChange, compare_timings
from irdot.compare.rewrites.rewrite_descriptors import (
    FusionDescriptor,
    LayerDescriptor,
    OpCounts,
    RewriteDescriptor,
    RuntimeDescriptor,
)
from irdot.dialects.generated_names import strip_framework_op
from irdot.report.diff.interface import truncate_interface_lines
from irdot.report.styled_text import Line, Span
from irdot.support.number_formatting import format_duration
from irdot.support.text_formatting import format_count, format_list, format_nonzero_counts

_MAX_OPS = 6
_MAX_INTERFACE_LINES = 4
_MAX_TIMED_OPS = 4
_MAX_TIMED_NODES = 2  # of the slower nodes, and again of the faster ones
_MAX_NAME_CHARS = 64
_FIXED_TEXTS = {
    "constants_compiled": "constants folded or repacked",
    "shapes_compiled": "shape arithmetic rewritten",
    "ends_compiled": "shapes and types of the last run",
    "tensors_compiled": "propagated shapes, types and layouts",
    "stub_outputs": "stub outputs",
    "adapters_renamed": "reorders renamed",
}
_FUSION_CHANGE_PREFIXES = {
    "no_longer_fused": "no longer fused: ",
    "newly_fused": "newly fused: ",
    "fused_otherwise": "fused differently: ",
    "op_changed": "",
}
_OP_LIST_PREFIXES = {
    "left_unfused": "not fused",
    "one_to_one": "one node per op",
    "unaccounted": "not found in the execution graph",
    "wired_otherwise": "connected differently in the execution graph",
}


def format_summary(descriptors: Sequence[RewriteDescriptor]) -> str:
    """Return the summary of a rewrite whose `descriptors` are all `ExecutionDescriptor`s."""
    first = descriptors[0]
    if first.kind in _FIXED_TEXTS:
        return _FIXED_TEXTS[first.kind]
    if first.kind == "fused":
        return _format_fusion(first)
    ops = Counter(
        d.op for d in descriptors if isinstance(d, LayerDescriptor | RuntimeDescriptor)
    ).most_common()
    counts = format_list([f"{op} {n:,}" if len(ops) > 1 else op for op, n in ops], _MAX_OPS)
    if not isinstance(first, RuntimeDescriptor):
        return f"{_OP_LIST_PREFIXES[first.kind]}: {counts}"
    changes = {"precision": first.precisions, "kernel": first.kernels}
    details = [f"{label} {' -> '.join(pair)}" for label, pair in changes.items() if pair]
    if first.kind in ("precision_changed", "kernel_changed"):
        return f"{', '.join(details)}: {counts}"
    if first.kind == "layers_changed":
        return ", ".join([f"different layers in {counts}", *details])
    replaced = f"{_format_op_counts(first.old_ops)} => {_format_op_counts(first.new_ops)}"
    return ", ".join([_FUSION_CHANGE_PREFIXES[first.kind] + replaced, *details])


def _format_fusion(descriptor: FusionDescriptor) -> str:
    """Return ``(MatMul), Add => FullyConnected`` if the execution node does not list the MatMul."""
    unlisted = descriptor.unlisted_ops  # they belong to the side of the source model
    old = _format_op_counts(descriptor.old_ops, unlisted if descriptor.is_forward else ())
    new = _format_op_counts(descriptor.new_ops, () if descriptor.is_forward else unlisted)
    return f"{old} => {new}"


def _format_op_counts(counts: OpCounts, unlisted: OpCounts = ()) -> str:
    """Return ``(2 Slice, Concat), Add``. Adjacent ops of `unlisted` share their parentheses."""
    hidden, texts = dict(unlisted), []
    for op, count in counts:
        if op in hidden:
            texts.append(f"({_format_op_count(hidden[op], op)})")
        if count > hidden.get(op, 0):
            texts.append(_format_op_count(count - hidden.get(op, 0), op))
    return ", ".join(texts).replace("), (", ", ")


def _format_op_count(count: int, op: str) -> str:
    return op if count == 1 else f"{count} {op}"


def format_moved_layers(descriptors: Sequence[RewriteDescriptor]) -> str:
    """Return ``moved out: relu and 3 more; moved in: add``, or "" if no layer moved."""
    changes = [d for d in descriptors if isinstance(d, RuntimeDescriptor)]
    moved = {
        "out": [name for change in changes for name in change.removed_layers],
        "in": [name for change in changes for name in change.added_layers],
    }
    if descriptors[0].kind == "precision_changed":  # auxiliary layers depend on the precision
        counts = {"more": len(moved["in"]), "fewer": len(moved["out"])}
        return f"layers listed: {text}" if (text := format_nonzero_counts(counts, " and ")) else ""
    return "; ".join(
        f"moved {direction}: {format_list([_shorten_name(name) for name in names], 1)}"
        for direction, names in moved.items()
        if names
    )


def _shorten_name(name: str) -> str:
    """Truncate `name` at the start, because its end is the most specific part."""
    name = strip_framework_op(name)
    return name if len(name) <= _MAX_NAME_CHARS else f"…{name[1 - _MAX_NAME_CHARS :]}"


def format_io_changes(diff: Diff) -> list[str]:
    """Return the input and output changes of `diff`, whose graphs must be of the same model."""
    lines = [_format_io_change(change) for change in iter_io_changes(diff.scopes[0])]
    return truncate_interface_lines(lines, _MAX_INTERFACE_LINES)


def _format_io_change(change: IOChange) -> str:
    role, name, before, after = change
    if before is None:
        return f"{role} added: {name} {after}"
    if after is None:
        return f"{role} removed: {name} {before}"
    return f"{role} {name} {before} -> {name} {after}"


def format_unrelated_models(diff: Diff) -> Line:
    """Return the line that replaces the rewrites if the graphs are of different models."""
    if is_execution_graph(diff.before) and is_execution_graph(diff.after):
        reason = "the two list few of the same layers, as if compiled from different models"
    else:
        model, runtime = diff.titles if is_execution_graph(diff.after) else diff.titles[::-1]
        reason = f"{runtime} lists few layers of {model}, as if compiled from another model"
    return [Span(f"little in common: {reason}", "yellow")]


def format_footer(diff: Diff) -> list[Line]:
    """Return the lines that follow the rewrites of `diff`, regardless of its verdict."""
    lines: list[Line] = []
    if unknown_layers := _find_unknown_layers(diff):
        model, runtime = diff.titles if is_execution_graph(diff.after) else diff.titles[::-1]
        count = format_count(len(unknown_layers), "layer")
        names = format_list([_shorten_name(name) for name in unknown_layers], 2)
        lines.append([Span(f"{runtime} lists {count} that {model} lacks: {names}", "yellow")])
    descriptors = [rewrite.descriptors[0] for rewrite in diff.rewrites]
    if any(d.kind == "fused" and d.unlisted_ops for d in descriptors):
        legend = "ops in parentheses are inferred from the edges"
        lines.append([Span(f"{legend}; the execution graph does not list them", "dim")])
    return [*lines, *_format_timings(diff)]


def _find_unknown_layers(diff: Diff) -> list[str]:
    """Return the layers that the execution graph of `diff` lists, but the source model lacks."""
    before, after = diff.before, diff.after
    if is_execution_graph(before) == is_execution_graph(after) or not is_same_model(diff.scopes[0]):
        return []
    execution_graph, model = (after, before) if is_execution_graph(after) else (before, after)
    return find_foreign_layers(execution_graph, model)


def _format_timings(diff: Diff) -> Iterator[Line]:
    timings = compare_timings(diff.scopes[0])
    if timings is None:
        return
    if not (timings.before and timings.after):
        untimed_title = diff.titles[1] if timings.before else diff.titles[0]
        yield [Span(f"time not compared: {untimed_title} has no timings", "dim")]
        return
    times = f"{format_duration(timings.before)} -> {format_duration(timings.after)}"
    total = f"time {times} ({timings.after / timings.before - 1:+.0%})"
    ops = sorted(timings.ops, key=lambda timing: -abs(timing.delta))[:_MAX_TIMED_OPS]
    op_deltas = ", ".join(f"{op.name} {_format_time_delta(op)}" for op in ops)
    yield [Span(total, "bold"), "   ", op_deltas]
    slower = [node for node in timings.nodes if node.delta > 0][:_MAX_TIMED_NODES]
    faster = [node for node in reversed(timings.nodes) if node.delta < 0][:_MAX_TIMED_NODES]
    for node in slower + faster:
        times = f"{format_duration(node.before)} -> {format_duration(node.after)}"
        yield f"  {_format_time_delta(node):>9}  {node.op} {_shorten_name(node.name)}   {times}"


def _format_time_delta(timing: TimingChange) -> str:
    return f"{'+' if timing.delta > 0 else '-'}{format_duration(abs(timing.delta))}"


def serialize_execution_diff(diff: Diff) -> dict[str, object]:
    """Return the value of the JSON key ``compiled``."""
    fusions, nodes = [], []
    for rewrite in diff.rewrites:
        for instance, descriptor in zip(rewrite.instances, rewrite.descriptors):
            if not isinstance(descriptor, FusionDescriptor | RuntimeDescriptor):
                continue
            scope = instance.scope
            old = [scope.before.nodes[key].name for key in instance.old + instance.kept]
            new = [scope.after.nodes[key].name for key in instance.new]
            new += [scope.get_matched_node(key).name for key in instance.kept]
            if descriptor.kind == "fused":
                fusions.append({"before": old, "after": new, "unlisted": descriptor.unlisted_names})
                continue
            changes = {
                "out": descriptor.removed_layers,
                "in": descriptor.added_layers,
                "precision": descriptor.precisions,
                "kernel": descriptor.kernels,
            }
            nodes.append({"before": old, "after": new, **changes})
    return {
        "one_model": is_same_model(diff.scopes[0]),
        "fusions": fusions,
        "foreign_layers": _find_unknown_layers(diff),
        "runtime_changes": nodes,
        "time": _serialize_timings(diff),
    }


def _serialize_timings(diff: Diff) -> dict[str, object] | None:
    timings = compare_timings(diff.scopes[0])
    if timings is None:
        return None
    return {
        "before": timings.before or None,
        "after": timings.after or None,
        "ops": [{"op": op.op, "before": op.before, "after": op.after} for op in timings.ops],
        "nodes": [node._asdict() for node in timings.nodes],
    }
