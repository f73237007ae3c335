"""The diff of two traces as text and JSON."""

from collections.abc import Hashable, Iterator, Sequence

from irdot.compare.rewrites.aggregation import Rewrite
from irdot.compare.rewrites.rewrite_descriptors import RewriteDescriptor, get_op_counts
from irdot.report.diff.model_metadata import format_metadata_changes
from irdot.report.diff.rewrite_text import (
    format_descriptor,
    format_op_deltas,
    format_rewrite_details,
)
from irdot.report.diff.skipped_comparisons import format_skipped_comparison
from irdot.report.module_ranges import format_module_ranges
from irdot.report.styled_text import Line, Span, format_omission, indent_spans
from irdot.report.trace.text import format_compilation, format_issues
from irdot.support.key_matching import group_by
from irdot.support.text_formatting import format_count, format_list, truncate_middle
from irdot.trace.alignment import TracedGraph
from irdot.trace.step_signatures import Edit, count_issues
from irdot.trace.timeline import Step
from irdot.trace.trace_diff import PassChange, TraceDiff

_MAX_PASSES = 7  # flagged passes are shown beyond this limit too
_MAX_LISTED_PATHS = 2  # more module paths than this are formatted as ranges
_MAX_LOCATION_CHARS = 70
_MAX_DETAILED_LOCATION_CHARS = 10_000  # with --all, where it is effectively unlimited
_MAX_SUMMARY_CHARS = 70
_MAX_GRAPH_CHARS = 60


def format_trace_diff_report(changes: TraceDiff, show_all: bool = False) -> list[Line]:
    """Return a heading, followed by one line per pass that differs between the traces."""
    return _TraceDiffFormatter(changes, show_all).format_lines()


def serialize_trace_diff(changes: TraceDiff) -> dict[str, object]:
    """Return `changes` as JSON. docs/formats.md lists the keys."""
    result: dict[str, object] = {
        "same": changes.same,
        "passes": [_serialize_pass_change(change) for change in changes.passes],
    }
    if changes.before.compilation and changes.after.compilation:
        result["compilations"] = {
            "before": changes.before.compilation._asdict(),
            "after": changes.after.compilation._asdict(),
        }
    return result


def _serialize_pass_change(change: PassChange) -> dict[str, object]:
    def serialize_edits(edit_list: Sequence[Edit]) -> list[dict[str, object]]:
        return [{"summary": _format_edit(edit), "place": edit.place or None} for edit in edit_list]

    return {
        "name": change.name,
        "before": change.before,
        "after": change.after,
        "graph": change.step.graph,
        "index_before": change.old and change.old.index,
        "index_after": change.new and change.new.index,
        "lost": serialize_edits(change.lost),
        "gained": serialize_edits(change.gained),
        "altered": serialize_edits([new for _, new in change.altered]),
        "flags_before": _format_issue_texts(change.old),
        "flags_after": _format_issue_texts(change.new),
    }


class _TraceDiffFormatter:
    def __init__(self, changes: TraceDiff, show_all: bool) -> None:
        self._changes, self._show_all = changes, show_all
        # The first pair is the two models; the other graphs are subgraphs that were compiled apart.
        self._main_graphs = [graph for pair in changes.graphs[:1] for graph in pair if graph]

    def format_lines(self) -> list[Line]:
        changes = self._changes
        lines: list[Line] = [self._format_heading(), *([span] for span in self._format_preamble())]
        matched_ids = {id(step) for pair in changes.steps for step in pair}
        passes = [
            change
            for change in changes.passes
            if id(change.step) in matched_ids or self._show_all or change.is_flagged
        ]
        groups = list(group_by(passes, self._compute_group_key).values())
        shown = groups if self._show_all else _select_groups(groups)
        width = max((len(str(group[0].step.index)) for group in shown), default=0)
        for group in shown:
            lines += self._format_pass(group, width)
        if hidden := [group[0].name for group in groups if group not in shown]:
            more = format_count(len(hidden), "more pass", "more passes")
            lines.append(format_omission(f"{more}: {format_list(hidden, 3)}"))
        return lines + [[span] for span in self._format_notes()]

    def _format_heading(self) -> Line:
        changes = self._changes
        old, new = (truncate_middle(title, _MAX_GRAPH_CHARS) for title in changes.titles)
        if changes.passes:
            verdict = f"{format_count(len(changes.passes), 'pass', 'passes')} behaved differently"
        elif changes.same:
            verdict = f"all {format_count(len(changes.steps), 'pass', 'passes')} behaved the same"
        else:
            verdict = "only one compilation succeeded"
        return [Span(f"{old} -> {new}", "bold"), f"   {verdict}"]

    def _format_preamble(self) -> Iterator[Span]:
        """Yield the compilation options, and how the graphs differ before the first pass."""
        old, new = (
            list(format_compilation(trace.compilation))
            for trace in (self._changes.before, self._changes.after)
        )
        yield from (span for span in new if span in old)
        yield from (Span(f"old: {span.text}", span.style) for span in old if span not in new)
        yield from (Span(f"new: {span.text}", span.style) for span in new if span not in old)
        graphs = self._main_graphs
        if len(graphs) == 2 and (op_deltas := _format_initial_op_deltas(*graphs)):
            yield Span(f"the graphs differ before the first pass: {op_deltas}", "yellow")

    def _compute_group_key(self, change: PassChange) -> Hashable:
        """Return a key that is equal if a pass differs in the same way in several subgraphs."""
        if self._show_all or self._is_in_main_graph(change) or change.is_flagged:
            return id(change)
        kinds = (frozenset(e.rewrite_key for e in edits) for edits in (change.lost, change.gained))
        return change.name, change.before, change.after, *kinds

    def _is_in_main_graph(self, change: PassChange) -> bool:
        return any(change.step.graph == graph.name for graph in self._main_graphs)

    def _format_pass(self, group: list[PassChange], width: int) -> Iterator[Line]:
        change = group[0]
        parts = [f" {change.before:,} -> {change.after:,} rewrites"]
        if not self._is_in_main_graph(change):
            parts[0] += f" in {truncate_middle(change.step.graph, _MAX_GRAPH_CHARS)}"
        if len(group) > 1:
            parts[0] += f" and {format_count(len(group) - 1, 'more graph')}"
        if not (change.old and change.new):
            parts.append(f"only the {'old' if change.old else 'new'} trace has this pass")
        altered = [new for _, new in change.altered]
        edits_by_label = {"lost": change.lost, "gained": change.gained, "different values": altered}
        if not self._show_all:
            parts += [
                f"{label}: {self._summarize_edits(shown)}"
                for label, edits in edits_by_label.items()
                if (shown := edits if change.is_minor else [e for e in edits if not e.is_minor])
            ]
        number = Span(f"{change.step.index:>{width}}  ", "dim")
        yield [number, Span(change.name, "cyan"), "; ".join(parts)]
        indent = " " * (width + 4)
        if self._show_all:
            yield from ([indent, text] for text in self._format_details(change))
        if change.has_new_issues and change.new:
            yield from indent_spans(indent, format_issues(change.new))
        if change.has_resolved_issues and change.old:
            texts = _format_issue_texts(change.old)
            yield from indent_spans(indent, [Span(f"old: {text}", "dim") for text in texts])

    def _summarize_edits(self, edits: list[Edit]) -> str:
        """Return text such as ``layers.0.mlp (Sigmoid, Multiply => Swish)``."""
        texts = list(dict.fromkeys(map(_format_edit, edits)))
        summary = format_list([truncate_middle(text, _MAX_SUMMARY_CHARS) for text in texts], 1)
        module_paths = self._format_locations(edits, _MAX_LOCATION_CHARS)
        return f"{module_paths} ({summary})" if module_paths else summary

    def _format_details(self, change: PassChange) -> Iterator[str]:
        groups: dict[tuple[str, str], list[Edit]] = {}
        for label, edits in (("lost", change.lost), ("gained", change.gained)):
            for edit in edits:
                groups.setdefault((label, _format_edit(edit)), []).append(edit)
        for old, new in change.altered:
            details = f"{_format_edit_details(new)}; was {_format_edit_details(old)}"
            text = f"{_format_edit(new)}: {details}"
            groups.setdefault(("different values", text), []).append(new)
        for (label, text), edits in groups.items():
            locations = self._format_locations(edits, _MAX_DETAILED_LOCATION_CHARS)
            yield f"{label}: {len(edits):,}x {text}   {locations}"

    def _format_locations(self, edits: list[Edit], width: int) -> str:
        module_paths = list(dict.fromkeys(edit.place for edit in edits if edit.place))
        old, new = self._changes.module_paths
        if len(module_paths) > _MAX_LISTED_PATHS:
            return format_module_ranges(module_paths, old | new, width)
        return ", ".join(
            truncate_middle(_shorten_module_path(module_path, old | new), width)
            for module_path in module_paths
        )

    def _format_notes(self) -> Iterator[Span]:
        changes = self._changes
        for index, side in enumerate(("old", "new")):
            if graphs := [graph for pair in changes.unmatched_graphs if (graph := pair[index])]:
                names = format_list([truncate_middle(g.name, _MAX_GRAPH_CHARS) for g in graphs], 1)
                text = f"only the {side} trace has {format_count(len(graphs), 'graph')}"
                if count := sum(step.has_events for graph in graphs for step in graph.steps):
                    text += f", with {count:,} of the differing passes"
                yield Span(f"{text}: {names}")
        noops = {
            "old": [old for old, new in changes.steps if old and not new and not old.has_events],
            "new": [new for old, new in changes.steps if new and not old and not new.has_events],
        }
        for side, steps in noops.items():
            if steps:
                names = format_list(list(dict.fromkeys(step.short_name for step in steps)), 3)
                yield Span(f"no-op passes only in the {side} trace: {names}", "dim")
        flagged_in_both = [
            new for old, new in changes.steps if new and count_issues(old) & count_issues(new)
        ]
        if flagged_in_both:
            names = format_list([f"{step.index} {step.short_name}" for step in flagged_in_both], 3)
            text = f"! flagged in both traces: {names}; see each timeline for details"
            yield Span(text, "yellow")
        timelines = [*changes.after.timelines.values(), *changes.before.timelines.values()]
        caveats = [caveat for timeline in timelines for caveat in timeline.caveats]
        if caveats and changes.same:
            yield Span(format_skipped_comparison(caveats[0]), "yellow")


def _format_initial_op_deltas(old: TracedGraph, new: TracedGraph) -> str:
    """Return the change of op counts before the first pass: ``+1 Clamp, -1 Add``."""
    before, after = old.initial_ops, new.initial_ops
    return format_op_deltas({op: after[op] - before[op] for op in sorted({*before, *after})})


def _select_groups(groups: list[list[PassChange]]) -> list[list[PassChange]]:
    """Return the `groups` to show: the flagged ones, then the earliest, then lost fusions."""

    def compute_rank(group: list[PassChange]) -> tuple[bool, bool, bool]:
        change = group[0]
        return group is not groups[0], change.is_minor, not any(map(_is_fusion, change.lost))

    selected = [group for group in groups if group[0].is_flagged]
    others = sorted((group for group in groups if group not in selected), key=compute_rank)
    selected += others[: max(_MAX_PASSES - len(selected), 1)]
    return [group for group in groups if group in selected]


def _is_fusion(edit: Edit) -> bool:
    """Return whether `edit` removes more ops than it adds."""
    if edit.is_minor or not isinstance(edit.subject, RewriteDescriptor):
        return False
    old_ops, new_ops = get_op_counts(edit.subject)
    return sum(dict(new_ops).values()) < sum(dict(old_ops).values())


def _shorten_module_path(module_path: str, all_modules: frozenset[str]) -> str:
    """Return ``layers.0.norm`` for ``net.model.layers.0.norm``, if that suffix is unambiguous."""
    segments = module_path.split(".")
    first_index = next((i for i, text in enumerate(segments) if text.isdigit()), len(segments) - 1)
    for start in range(first_index - 1, 0, -1):
        suffix = ".".join(segments[start:])
        others = (m for m in all_modules if m != module_path and not m.endswith(f".{module_path}"))
        if not any(other.endswith(f".{suffix}") for other in others):
            return suffix
    return module_path


def _format_edit(edit: Edit) -> str:
    if isinstance(edit.subject, RewriteDescriptor):
        return format_descriptor(edit.subject)
    return format_metadata_changes([edit.subject])[0]


def _format_edit_details(edit: Edit) -> str:
    """Return the details of `edit` as a diff report shows them: ``with epsilon=1e-05``."""
    if not isinstance(edit.subject, RewriteDescriptor):
        return _format_edit(edit)
    rewrite = Rewrite(instances=[], descriptors=[edit.subject], site_ops={}, misses=[])
    return format_rewrite_details(rewrite) or _format_edit(edit)


def _format_issue_texts(step: Step | None) -> list[str]:
    return [span.text for span in format_issues(step)] if step else []
