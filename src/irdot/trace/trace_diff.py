"""Comparison of two traces, pass by pass."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from irdot import lazy_reporting
from irdot.dialects.generated_names import parse_module_path
from irdot.graph.module_path import ModulePath
from irdot.support.key_matching import ListMatching
from irdot.trace.alignment import (
    GraphPair,
    StepPair,
    collect_traced_graphs,
    match_graphs,
    match_steps,
)
from irdot.trace.history import History
from irdot.trace.step_signatures import Edit, collect_edits, count_issues
from irdot.trace.timeline import Step


@dataclass(eq=False)
class PassChange:
    """A pass whose edits or issues differ between two traces.

    Attributes:
        old: Its step in the old trace, or None if that has no such pass.
        new: Its step in the new trace, or None.
        lost: The edits that only the old step made.
        gained: The edits that only the new step made.
        altered: The (old, new) edits that both made in the same module, with different values.
    """

    old: Step | None
    new: Step | None
    lost: list[Edit]
    gained: list[Edit]
    altered: list[tuple[Edit, Edit]]

    @property
    def step(self) -> Step:
        """The new step, or else the old."""
        return next(step for step in (self.new, self.old) if step)

    @property
    def name(self) -> str:
        """The name of the pass, without its C++ namespace."""
        return self.step.short_name or self.step.name

    @property
    def before(self) -> int:
        """The number of edits in the old trace."""
        return len(collect_edits(self.old))

    @property
    def after(self) -> int:
        """The number of edits in the new trace."""
        return len(collect_edits(self.new))

    @property
    def has_new_issues(self) -> bool:
        """Whether the new step has an issue that the old step lacks."""
        return bool(count_issues(self.new) - count_issues(self.old))

    @property
    def has_resolved_issues(self) -> bool:
        """Whether the old step has an issue that the new step lacks."""
        return bool(count_issues(self.old) - count_issues(self.new))

    @property
    def is_flagged(self) -> bool:
        """Whether the two steps have different issues."""
        return count_issues(self.old) != count_issues(self.new)

    @property
    def is_minor(self) -> bool:
        """Whether only semantics-preserving edits and shape arithmetic differ."""
        edits = [*self.lost, *self.gained, *[new for _, new in self.altered]]
        return not self.is_flagged and all(edit.is_minor for edit in edits)

    def __repr__(self) -> str:
        return f"<PassChange {self.name} {self.before} -> {self.after}>"


class TraceDiff:
    """What the passes of two traces did differently. `str()` gives the report.

    Attributes:
        before: The old trace.
        after: The new trace.
        titles: The names of the two traces in the report.
        graphs: The matched graphs.
        steps: The matched steps of the graphs that both traces have.
        passes: The passes that differ, by graph and in execution order. Those with only minor
            differences come last.

    >>> import irdot
    >>> old, new = irdot.Trace(), irdot.Trace()
    >>> for trace, fused in ((old, "transformer_fused"), (new, "transformer")):
    ...     trace.record("converted", "samples/transformer.xml")
    ...     trace.record("fuse", f"samples/{fused}.xml")
    >>> changes = irdot.diff(old, new)
    >>> changes.same, changes.passes
    (False, [<PassChange fuse 8 -> 0>])
    """

    def __init__(self, before: History, after: History) -> None:
        self.before, self.after = before, after
        self.titles = (_get_title(before), _get_title(after))
        self.graphs = match_graphs(collect_traced_graphs(before), collect_traced_graphs(after))
        self.steps = [
            pair
            for old, new in self.graphs
            if old and new
            for pair in match_steps(old.steps, new.steps)
        ]
        unmatched_steps = [
            pair
            for old, new in self.unmatched_graphs
            for pair in match_steps(old.steps if old else [], new.steps if new else [])
        ]
        changes = filter(None, map(self._compare_steps, [*self.steps, *unmatched_steps]))
        self.passes = sorted(changes, key=lambda change: change.is_minor)

    @property
    def same(self) -> bool:
        """Whether no pass differs, and both or neither of the compilations failed."""
        return not self.passes and _has_failed(self.before) == _has_failed(self.after)

    @property
    def unmatched_graphs(self) -> list[GraphPair]:
        """The graphs that only one trace has."""
        return [pair for pair in self.graphs if not (pair.old and pair.new)]

    @cached_property
    def module_paths(self) -> tuple[frozenset[str], frozenset[str]]:
        """The module paths and node names that occur in the old trace, and in the new."""
        return _collect_module_paths(self.before), _collect_module_paths(self.after)

    def _compare_steps(self, steps: StepPair) -> PassChange | None:
        """Return the differences between `steps`, or None if their edits and issues are equal.

        old step                    new step
        Swish in layers.0           Swish in layers.0           the same
        Swish in layers.1                                       lost
        RMS in norm, epsilon 1e-5   RMS in norm, epsilon 1e-6   altered
        """
        matching = ListMatching(collect_edits(steps.old), collect_edits(steps.new))
        matching.add_in_order(lambda edit: edit.key)
        matching.add_in_order(self._compute_renamed_key)
        altered = matching.match_in_order(lambda edit: (edit.rewrite_key, edit.place))
        lost, gained = matching.unmatched
        change = PassChange(steps.old, steps.new, lost, gained, altered)
        return change if lost or gained or altered or change.is_flagged else None

    def _compute_renamed_key(self, edit: Edit) -> Hashable:
        """Return a key that matches ``model.h.3.ln`` with ``net.layers.3.norm``.

        A module path that occurs in both traces was not renamed, and matches only itself.
        """
        if all(edit.place in paths for paths in self.module_paths):
            return edit.key
        return edit.rewrite_key, ModulePath.parse(edit.place).list_indices, edit.values

    def __repr__(self) -> str:
        return lazy_reporting.format_trace_diff(self)


def _get_title(trace: History) -> str:
    return trace.graphs[0] if trace.graphs else "no steps"


def _has_failed(trace: History) -> bool:
    return trace.compilation is not None and trace.compilation.failure is not None


def _collect_module_paths(trace: History) -> frozenset[str]:
    paths = {edit.place for step in trace.steps for edit in collect_edits(step)}
    for timeline in trace.timelines.values():
        paths.update(timeline.graph.modules.values())
        for history in timeline.lineage.histories:
            paths.update(history.names)
            paths.update(parse_module_path(name, history.op) for name in history.names)
    return frozenset(paths)
