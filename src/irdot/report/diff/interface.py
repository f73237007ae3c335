"""Changes to the inputs and outputs of a model as text."""

from collections import Counter

from irdot.dialects.generated_names import is_generated
from irdot.graph import DYNAMIC, Graph, Tensor
from irdot.graph.interface import IOSpec
from irdot.support.text_formatting import format_list

_MAX_LINES = 6


def format_interface_changes(before: Graph, after: Graph) -> list[str]:
    """Return lines such as ``input x f32[1,3] -> x f32[?,3]``, or one that reports no change."""
    # The names of symbolic dims are comparable only within one op set.
    keep_symbols = before.dialect_spec.version_namespace == after.dialect_spec.version_namespace
    old_inputs, new_inputs = (
        [_format_io(spec.node.name, spec.node.op, spec.tensor, keep_symbols) for spec in specs]
        for specs in (before.interface.inputs, after.interface.inputs)
    )
    old, new = (
        [_format_io(spec.name, spec.node.op, spec.tensor, keep_symbols) for spec in specs]
        for specs in (before.interface.outputs, after.interface.outputs)
    )
    if not keep_symbols:  # a conversion may replace a placeholder name, which breaks no caller
        for index, (a, b) in enumerate(zip(before.interface.outputs, after.interface.outputs)):
            if _has_placeholder_name(a) or _has_placeholder_name(b):
                old[index] = _format_io(b.name, b.node.op, a.tensor, keep_symbols)
    if before.implicit_outputs or after.implicit_outputs:
        old, new = sorted(old), sorted(new)  # implicit outputs are unordered
    lines = _format_differences("input", old_inputs, new_inputs)
    return truncate_interface_lines(lines + _format_differences("output", old, new), _MAX_LINES)


def truncate_interface_lines(lines: list[str], limit: int) -> list[str]:
    """Return at most `limit` of `lines` and a count of the rest, or a line for no change."""
    if len(lines) > limit:
        return [*lines[:limit], f"and {len(lines) - limit:,} more inputs and outputs"]
    return lines or ["inputs and outputs unchanged"]


def _has_placeholder_name(spec: IOSpec) -> bool:
    """Return whether `spec` is named ``output`` or ``output_1`` because its format has no names."""
    return not spec.names and spec.name.rstrip("_0123456789") == spec.node.role


def _format_io(name: str, op: str, tensor: Tensor, keep_symbols: bool) -> str:
    """Return `name` and `tensor` as text. Unless `keep_symbols`, symbolic dims become ``?``."""
    if not keep_symbols and tensor.shape:
        dims = [DYNAMIC if isinstance(d, str) and ".." not in d else d for d in tensor.shape]
        tensor = tensor._replace(shape=tuple(dims))
    if is_generated(name, op) and not name.isdigit():
        return f"unnamed {tensor}".strip()
    return f"{name} {tensor}".strip()


def _format_differences(role: str, old: list[str], new: list[str]) -> list[str]:
    if old != new and sorted(old) == sorted(new):
        return [f"{role}s reordered: {format_list(old, 3)} -> {format_list(new, 3)}"]
    if len(old) == len(new):
        return [f"{role} {a} -> {b}" for a, b in zip(old, new) if a != b]
    removed, added = Counter(old) - Counter(new), Counter(new) - Counter(old)
    lines = [f"{role} removed: {text}" for text in removed.elements()]
    return lines + [f"{role} added: {text}" for text in added.elements()]
