"""Signatures of steps that are comparable across traces: without node keys or generated names."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from irdot.compare.changes.model_metadata import MetadataChange
from irdot.compare.rewrites.aggregation import RewriteTier
from irdot.compare.rewrites.rewrite_descriptors import (
    RewriteDescriptor,
    compute_rewrite_key,
    compute_variant,
    is_rounding,
)
from irdot.dialects.generated_names import get_name_pattern
from irdot.trace.timeline import Step


class Edit(NamedTuple):
    """One instance of a rewrite, or one change to the model's opsets or metadata."""

    rewrite_key: Hashable  # equal for the instances of one rewrite
    place: str  # the module path, or empty if unknown; docs/trace.md documents this name
    values: Hashable  # distinguish the instances, such as an epsilon
    subject: RewriteDescriptor | MetadataChange
    is_minor: bool  # its tier is not COMPUTATION

    @property
    def key(self) -> Hashable:
        return self.rewrite_key, self.place, self.values


class StepIssue(NamedTuple):
    """A `check` error, a weight anomaly, a failure, or a flagged verification verdict."""

    kind: str  # the rule, the anomaly kind, the exception type or failure kind, or the verdict
    location: str = ""  # a node name or a module path, with its counters replaced


def collect_edits(step: Step | None) -> list[Edit]:
    """Return the edits of `step`, in the order of its rewrites."""
    if step is None:
        return []
    rewrite_edits = [
        Edit(
            compute_rewrite_key(descriptor),
            descriptor.module_path,
            _compute_edit_values(descriptor),
            descriptor,
            is_minor=rewrite.tier != RewriteTier.COMPUTATION,
        )
        for rewrite in step.rewrites
        for descriptor in rewrite.descriptors
    ]
    metadata_edits = [
        Edit((change.kind, change.key), "", repr(change.new), change, is_minor=False)
        for change in step.facts
    ]
    return rewrite_edits + metadata_edits


def _compute_edit_values(descriptor: RewriteDescriptor) -> Hashable:
    """Return the variant of `descriptor`. Weights are too large to keep, so use their error."""
    if descriptor.kind == "values_changed" and descriptor.operands and not is_rounding(descriptor):
        return compute_variant(descriptor), f"{descriptor.operands[0].error:.2g}"
    return compute_variant(descriptor)


def count_issues(step: Step | None) -> Counter[StepIssue]:
    if step is None:
        return Counter()
    issues = [
        StepIssue(error.rule, get_name_pattern(error.node or "", error.op or ""))
        for error in step.errors
    ]
    issues += [
        StepIssue(anomaly.kind, get_name_pattern(change.module_path, change.op))
        for anomaly in step.alarms
        for change in anomaly.changes
    ]
    if step.failure:
        issues.append(StepIssue(step.failure.exception or step.failure.kind))
    if step.numbers and step.numbers.is_flagged:
        issues.append(StepIssue(step.numbers.verdict, get_name_pattern(step.numbers.layer or "")))
    return Counter(issues)


def compute_trace_signature(steps: Sequence[Step]) -> Hashable:
    """Return a key of the rewrites and issues of `steps`, ignoring their locations and values."""
    signature = []
    for step in steps:
        if step.has_events:
            edits = Counter(edit.rewrite_key for edit in collect_edits(step))
            issue_kinds = frozenset(issue.kind for issue in count_issues(step))
            signature.append((step.name, frozenset(edits.items()), issue_kinds))
    return tuple(signature)
