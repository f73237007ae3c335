"""A trace as text."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from irdot.analysis.checks.finding import Finding
from irdot.compare.rewrites.aggregation import Rewrite
from irdot.graph.path_redaction import redact_paths
from irdot.report.diff.model_metadata import format_metadata_changes
from irdot.report.diff.rewrite_lines import format_rewrites
from irdot.report.diff.skipped_comparisons import format_skipped_comparison
from irdot.report.diff.weight_anomalies import format_anomalies
from irdot.report.styled_text import (
    Line,
    Span,
    format_omission,
    format_table,
    indent_spans,
    to_plain_text,
    to_spans,
)
from irdot.report.trace.events import format_event
from irdot.runtimes.openvino_dumps.compilation_result import Compilation
from irdot.support.key_matching import group_by
from irdot.support.number_formatting import format_duration
from irdot.support.text_formatting import (
    escape_unprintable,
    format_count,
    format_list,
    truncate_middle,
)
from irdot.trace.history import History
from irdot.trace.lineage import NodeEvent, NodeHistory
from irdot.trace.op_filter import filter_rewrites, sum_op_counts
from irdot.trace.step_signatures import compute_trace_signature
from irdot.trace.timeline import Step

_MAX_REWRITES = 3  # per step
_MAX_ERRORS = 3  # per step
_MAX_HISTORIES = 12  # per --node query
_MAX_PASS_CHARS = 44
_MAX_GRAPH_CHARS = 110
_MAX_SUMMARY_CHARS = 100

_Row = list[Span | str]


def format_step_summary(step: Step) -> str:
    """Return a one-line summary of `step` for a log."""
    size = f"{step.nodes:,} nodes"
    if step.growth:
        size += f" ({step.growth:+,})"
    if step.seconds is not None:
        size += f", {format_duration(step.seconds * 1e6)}"
    changes = [*map(_format_rewrite, step.rewrites), *format_metadata_changes(step.facts)]
    parts = [size, format_list(changes, _MAX_REWRITES) or "no change"]
    if step.numbers:
        from irdot.report.trace.verification import format_step_verification

        parts += format_step_verification(step.numbers)
    if step.alarms:
        parts.append(to_plain_text(format_anomalies(step.alarms[:1], set())))
    if step.errors:
        parts.append(f"new error {step.errors[0]}")
    if step.problem:
        parts.append(step.problem)
    return escape_unprintable(f"{'  ' * step.depth}{step.name}: {'; '.join(parts)}")


def _format_pass_name(step: Step) -> str:
    return truncate_middle(step.short_name or step.name, _MAX_PASS_CHARS)


def _format_rewrite(rewrite: Rewrite) -> str:
    return f"{rewrite.count:,}x {truncate_middle(rewrite.summary, _MAX_SUMMARY_CHARS)}"


def format_timeline(trace: History, show_all: bool = False) -> list[Line]:
    """Return the passes that changed each graph. Equivalent graphs are shown once."""
    by_graph = group_by(trace.steps, lambda step: step.graph)
    groups = group_by(
        trace.graphs,
        lambda name: name if show_all else _compute_graph_key(trace, name, by_graph[name]),
    )
    lines: list[Line] = []
    for name, *others in groups.values():
        heading, *remarks = _format_graph_heading(trace, name, by_graph[name])
        compilation = None if lines else trace.compilation  # shown under the first heading only
        lines += ["", heading, *indent_spans("  ", format_compilation(compilation)), *remarks]
        lines += _format_step_table([step for step in by_graph[name] if step.has_events], show_all)
        if trace.verifier:
            from irdot.report.trace.verification import format_graph_verdict

            track, tolerance = trace.verifier.tracks[name], trace.verifier.tolerance
            lines += [[span] for span in format_graph_verdict(track, by_graph[name], tolerance)]
        if others:
            text = _format_equivalent_graphs(by_graph[name], [by_graph[other] for other in others])
            lines.append([Span(text, "dim")])
    return lines[1:] or ["no steps"]


def _compute_graph_key(trace: History, name: str, steps: list[Step]) -> Hashable:
    """Return a key that is equal for graphs with the same rewrites, errors and flags."""
    timeline = trace.timelines.get(name)
    if timeline is None:
        return name
    signature = [
        compute_trace_signature(steps) or frozenset(timeline.initial_ops.items()),
        frozenset(error.rule for error in timeline.initial_errors),
        frozenset(caveat.kind for caveat in timeline.caveats),
        *[step.problem for step in steps if step.failure],
    ]
    if trace.verifier:  # graphs with equal rewrites may still compute different outputs
        signature += [span.text for step in steps for span in format_issues(step)]
    return tuple(signature)


def _format_equivalent_graphs(steps: list[Step], others: list[list[Step]]) -> str:
    """Return the line that replaces the timelines of `others`, whose key equals that of `steps`."""
    summaries = _collect_summaries(steps)
    is_same = all(_collect_summaries(other) == summaries for other in others)
    suffix = "" if is_same else ", with different values"
    graphs = format_count(len(others), "more graph")
    return f"the same happened to {graphs}{suffix}; --all lists them"


def _collect_summaries(steps: list[Step]) -> list[set[str]]:
    return [{rewrite.summary for rewrite in step.rewrites} for step in steps if step.has_events]


def format_compilation(compilation: Compilation | None) -> Iterator[Span]:
    """Yield ``compiled by OpenVINO 2026.5 for CPU in bf16``, and the failure if there is one."""
    if compilation is None:
        return
    runtime = f"OpenVINO {compilation.version}" if compilation.version else "OpenVINO"
    precision = f" in {compilation.precision}" if compilation.precision else ""
    text = f"compiled by {runtime} for {compilation.device}{precision}"
    if compilation.config:
        text += ", with " + " ".join(f"{key}={value}" for key, value in compilation.config.items())
    yield Span(redact_paths(text), "dim")
    if compilation.failure:
        cause = redact_paths(compilation.failure)
        yield Span(f"! compilation failed after the last pass: {cause}", "red")


def _format_graph_heading(trace: History, name: str, steps: list[Step]) -> Iterator[Line]:
    timeline = trace.timelines.get(name)
    counts = "?"
    if timeline:
        first, last = timeline.initial_node_count, timeline.ops.total()
        counts = f"{first:,}" if first == last else f"{first:,} -> {last:,}"
    changed = f"{sum(s.changed for s in steps):,} of {format_count(len(steps), 'pass', 'passes')}"
    yield [
        Span(truncate_middle(name, _MAX_GRAPH_CHARS), "bold"),
        f"   {counts} nodes   {changed} changed it",
    ]
    if timeline:
        yield from ([Span(f"  {format_skipped_comparison(c)}", "yellow")] for c in timeline.caveats)
        yield from indent_spans("  ", _format_errors(timeline.initial_errors, "at the start"))


def _format_errors(errors: list[Finding], when: str) -> Iterator[Span]:
    yield from (Span(f"! error {when}: {error}", "red", error) for error in errors[:_MAX_ERRORS])
    if len(errors) > _MAX_ERRORS:
        yield Span(f"! and {len(errors) - _MAX_ERRORS:,} more", "red")


def format_issues(step: Step) -> Iterator[Span]:
    """Yield the output mismatches, weight anomalies, errors and failure of `step`."""
    if step.numbers and step.numbers.is_flagged:
        from irdot.report.trace.verification import format_verification_issues

        yield from format_verification_issues(step.numbers)
    for line in format_anomalies(step.alarms, set()):
        yield Span(to_plain_text([line]), "red", to_spans(line)[0].subject)
    yield from _format_errors(step.errors, "from here on")
    if step.failure:
        yield Span(f"! {step.problem}", "red")


def _merge_rewrites(rewrites: list[Rewrite]) -> list[Rewrite]:
    """Merge the `rewrites` that have equal summaries, and differ only in details such as shapes."""
    return [
        replace(group[0], instances=[i for rewrite in group for i in rewrite.instances])
        if len(group) > 1
        else group[0]
        for group in group_by(rewrites, lambda rewrite: rewrite.summary).values()
    ]


def _format_step_table(steps: list[Step], show_all: bool) -> list[Line]:
    rows: list[_Row] = []
    for step in steps:
        rewrites = step.rewrites if show_all else _merge_rewrites(step.rewrites)
        shown = rewrites if show_all else rewrites[:_MAX_REWRITES]
        texts = [
            Span(_format_rewrite(r), "dim" if r.kind == "types_followed" else "", r) for r in shown
        ]
        if hidden_count := len(rewrites) - len(shown):
            texts.append(Span(f"and {format_count(hidden_count, 'more rewrite')}", "dim"))
        texts += map(Span, format_metadata_changes(step.facts))
        texts += format_issues(step)
        first, *others = texts
        name = Span("  " * step.depth + _format_pass_name(step), "cyan")
        delta = f"{step.growth:+,}" if step.growth else ""
        rows.append([Span(str(step.index), "dim", step), name, delta, first])
        rows += [[Span("", "", step), "", "", text] for text in others]
    return format_table(rows, "><><")


def format_passes(steps: list[Step]) -> Iterator[Line]:
    """Yield each of `steps` with all its changed nodes and edges."""
    for step in steps:
        counts = f"{step.nodes - step.growth:,} -> {step.nodes:,} nodes"
        yield [
            Span(f"{step.index}  {step.name}", "bold"),
            f"   {truncate_middle(step.graph, _MAX_GRAPH_CHARS)}   ",
            counts if step.changed else "no change",
        ]
        yield from format_metadata_changes(step.facts, show_all=True)
        yield from format_rewrites(step.rewrites, show_all=True)
        yield from ([span] for span in format_issues(step))


def format_op_history(trace: History, op: str) -> Iterator[Line]:
    """Yield the passes that changed the number of `op` nodes."""
    for name in trace.graphs:
        steps = [step for step in trace.steps if step.graph == name and sum_op_counts(op, step.ops)]
        timeline = trace.timelines.get(name)
        count = initial_count = sum_op_counts(op, timeline.initial_ops) if timeline else 0
        rows: list[_Row] = []
        for step in steps:
            delta = sum_op_counts(op, step.ops)
            count += delta
            cause = _format_rewrite((filter_rewrites(op, step) or step.rewrites)[0])
            title = Span(_format_pass_name(step), "cyan")
            rows.append([str(step.index), title, f"{delta:+,}", f"= {count:,}", cause])
        if steps or initial_count:
            passes = format_count(len(steps), "pass", "passes")
            yield [
                Span(truncate_middle(name, _MAX_GRAPH_CHARS), "bold"),
                f"   {op}: {initial_count:,} -> {count:,}   in {passes}",
            ]
            yield from format_table(rows, "><><<")


def format_node_histories(
    trace: History, histories: list[tuple[NodeHistory, list[NodeEvent]]], show_all: bool
) -> Iterator[Line]:
    """Yield the events of each node in `histories`. Nodes without events share the last line."""
    changed = [(history, events) for history, events in histories if events]
    for history, events in changed if show_all else changed[:_MAX_HISTORIES]:
        yield [Span(history.names[0], "bold"), f"  {history.op}"]
        steps = [trace.steps[event.step] for event in events]
        rows: list[_Row] = [
            [str(step.index), Span(_format_pass_name(step), "cyan"), format_event(event)]
            for step, event in zip(steps, events)
        ]
        yield from format_table(rows, "><<", indent=2)
    if not show_all and len(changed) > _MAX_HISTORIES:
        yield format_omission(format_count(len(changed) - _MAX_HISTORIES, "more node"))
    if unchanged := [history.names[0] for history, events in histories if not events]:
        yield f"no pass changed {format_list(unchanged, 3)}"
