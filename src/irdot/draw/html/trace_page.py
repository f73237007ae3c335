"""The HTML page of a trace: the timeline, each pass with events, and the history of each node."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import accumulate, takewhile

from irdot.analysis.checks.finding import Finding
from irdot.draw.html.data_schema import (
    EntryData,
    HistoryEventData,
    ModelExtras,
    NodeHistoryData,
    StepData,
)
from irdot.draw.html.diff_page import (
    ONCE_VIEW_TITLE,
    build_change_table,
    find_entry_target,
    strip_captions,
)
from irdot.draw.html.html_writer import HtmlPage
from irdot.draw.html.summary import NO_TARGET, EntryTarget, build_entry, get_line_subject
from irdot.draw.union_graph import UnionGraph
from irdot.draw.view import Style
from irdot.draw.writers.svg_writer import format_element_id
from irdot.graph import Graph
from irdot.report.styled_text import Line, Span, to_spans
from irdot.report.trace.events import format_event
from irdot.report.trace.text import format_issues, format_timeline
from irdot.support.text_formatting import escape_unprintable, format_count
from irdot.trace.history import History
from irdot.trace.timeline import Step


def render_trace_page(history: History, get_style: Callable[[Graph], Style], context: int) -> str:
    """Return the HTML of a trace. Only the steps of `history` are drawn; the timeline has all."""
    return _TracePageBuilder(history).render_html(get_style, context)


class _TracePageBuilder:
    def __init__(self, history: History) -> None:
        self.trace = history.unfiltered or history
        order = {name: index for index, name in enumerate(self.trace.graphs)}
        steps = [step for step in history.steps if step.has_events]
        self.steps = sorted(steps, key=lambda step: order[step.graph])
        self.model_indexes = {id(step): index for index, step in enumerate(self.steps)}
        self.unions = {
            id(step): UnionGraph(step.diff, step.name) for step in self.steps if step.diff
        }
        counts = [len(timeline.lineage.histories) for timeline in self.trace.timelines.values()]
        # The index of each graph's first node history, by graph name.
        self.history_offsets = dict(zip(self.trace.timelines, accumulate(counts, initial=0)))

    def render_html(self, get_style: Callable[[Graph], Style], context: int) -> str:
        page = HtmlPage(self.trace.title, "changes")
        index_counts: Counter[int] = Counter()
        for step in self.steps:
            index_counts[step.index] += 1  # dumps of two runs can have the same index
            number = f"{step.index}.{index_counts[step.index]}".removesuffix(".1")
            step_data: StepData = {
                "number": number,
                "title": _format_step_title(step),
                "name": escape_unprintable(step.name),
                "flags": [
                    build_entry([span])
                    for span in (*format_issues(step), *self._iter_unreadable_warnings(step))
                ],
            }
            if (union := self.unions.get(id(step))) is None:
                page.add_model({}, Style(), {"step": step_data})
                continue
            views = {"": union.build_view(context)}
            if any(rewrite.count > 1 for rewrite in step.rewrites):
                views = {
                    ONCE_VIEW_TITLE: views[""],
                    "every change": union.build_view(0, once=False),
                }
            extras: ModelExtras = {
                "step": step_data,
                "changes": build_change_table(union),
                "histories": self._map_nodes_to_histories(step),
            }
            page.add_model(strip_captions(views), get_style(union.graph), extras)
        return page.render_html(
            list(self._iter_summary_entries()), histories=list(self._iter_histories())
        )

    def _iter_unreadable_warnings(self, step: Step) -> Iterator[Span]:
        """Yield a warning if `step` includes the changes of preceding unreadable dumps."""
        earlier = takewhile(lambda other: other is not step, self.trace.steps)
        unreadable_steps: list[str] = []
        for other in reversed([other for other in earlier if other.graph == step.graph]):
            if other.failure is None or other.failure.kind != "unreadable":
                break
            unreadable_steps.insert(0, f"{other.index} {other.short_name}")
        if unreadable_steps and step.diff:
            names = ", ".join(unreadable_steps)
            yield Span(f"this includes the changes of {names}, which could not be read", "yellow")

    def _iter_summary_entries(self) -> Iterator[EntryData]:
        step_count = sum(step.has_events for step in self.trace.steps)
        if len(self.steps) < step_count:
            passes = format_count(step_count, "pass", "passes")
            yield build_entry(
                [Span(f"this page draws {len(self.steps):,} of these {passes}", "yellow")]
            )
        previous = None
        for line in filter(None, format_timeline(self.trace, show_all=True)):
            line_spans = to_spans(line)
            step = next(
                (span.subject for span in line_spans if isinstance(span.subject, Step)), None
            )
            if step is None:
                yield build_entry(line)
                continue
            *title, text = line_spans
            if step is not previous:
                yield build_entry(title, EntryTarget(model=self.model_indexes.get(id(step))))
                yield from (
                    build_entry(["  ", span]) for span in self._iter_unreadable_warnings(step)
                )
            yield build_entry(["  ", text], self._find_target(step, [text])) | {"indented": True}
            previous = step

    def _find_target(self, step: Step, line: Line) -> EntryTarget:
        union, subject = self.unions.get(id(step)), get_line_subject(line)
        target = NO_TARGET
        if union and isinstance(subject, Finding):
            target = EntryTarget(union.find_by_name(subject.node or "", subject.op or ""))
        elif union:
            target = find_entry_target(union, subject)
        return target._replace(model=self.model_indexes.get(id(step)))

    def _map_nodes_to_histories(self, step: Step) -> dict[str, int]:
        """Return the history index of each node in the diff of `step`, by element id."""
        union, offset = self.unions[id(step)], self.history_offsets[step.graph]
        indexes: dict[str, int] = {}
        for scope in union.diff.scopes:
            histories = self.trace.timelines[step.graph].lineage.pruned_scope_ids[scope]
            indexes |= {
                format_element_id(union.get_id_before(scope, key)): offset + histories.before[key]
                for key in scope.removed
            }
            indexes |= {
                format_element_id(union.get_id_after(scope, key)): offset + history_index
                for key, history_index in histories.after.items()
            }
        return indexes

    def _iter_histories(self) -> Iterator[NodeHistoryData]:
        """Yield each node's history, including its successor's later events, as `--node` does."""
        texts: dict[int, str] = {}  # by event identity; many histories share an event
        for name, timeline in self.trace.timelines.items():
            for index, (history, events) in enumerate(timeline.lineage.iter_matching("*")):
                rows: list[HistoryEventData] = []
                current_index = index
                for event in events:
                    if id(event) not in texts:
                        texts[id(event)] = escape_unprintable(format_event(event))
                    step = self.trace.steps[event.step]
                    rows.append(
                        {
                            "pass": _format_step_title(step),
                            "model": self.model_indexes.get(id(step)),
                            "text": texts[id(event)],
                            "historyIndex": self.history_offsets[name] + current_index,
                        }
                    )
                    if event.successor is not None:
                        current_index = event.successor
                yield {"op": history.op, "names": history.names, "events": rows}


def _format_step_title(step: Step) -> str:
    return escape_unprintable(f"{step.index} {step.short_name or step.name}")
