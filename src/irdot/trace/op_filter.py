"""Filtering of the counts and rewrites of a trace by op, under any of the op's names."""

from collections.abc import Mapping

from irdot.compare.rewrites.aggregation import Rewrite
from irdot.dialects.registry import normalize_op_name
from irdot.trace.timeline import Step


def sum_op_counts(op: str, counts: Mapping[str, int]) -> int:
    """Return the sum of `counts` over all names that normalize to `op`.

    >>> sum_op_counts("relu", {"ReLU": 2, "Relu": -3, "Add": 1})
    -1
    """
    op = normalize_op_name(op)
    return sum(count for name, count in counts.items() if normalize_op_name(name) == op)


def filter_rewrites(op: str, step: Step) -> list[Rewrite]:
    """Return the rewrites of `step` that add or remove a node of type `op`."""
    op = normalize_op_name(op)
    return [rewrite for rewrite in step.rewrites if op in _collect_op_names(rewrite)]


def _collect_op_names(rewrite: Rewrite) -> set[str]:
    example = rewrite.instances[0]
    nodes = [example.scope.before.nodes[key] for key in example.old]
    nodes += [example.scope.after.nodes[key] for key in example.new]
    return {normalize_op_name(node.op) for node in nodes}
