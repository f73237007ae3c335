"""The summary panel of a page: the lines of the text report, linked to their nodes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from irdot.analysis.checks.checker import Check, check_graph
from irdot.analysis.checks.finding import Finding, Violations
from irdot.analysis.statistics.timings import Timing, collect_timings, find_slowest
from irdot.draw.html.data_schema import EntryData
from irdot.draw.writers.svg_writer import format_element_id
from irdot.graph import Graph, NodeId
from irdot.report.check import format_check_report
from irdot.report.styled_text import Line, Span, to_spans


class EntryTarget(NamedTuple):
    """The nodes that a summary entry refers to."""

    navigation_targets: Sequence[NodeId] = ()  # one node for each reported site
    related_nodes: Sequence[NodeId] = ()  # other nodes that the entry refers to
    model: int | None = 0  # the index of the nodes' graph in the page, if any


NO_TARGET = EntryTarget(model=None)


def build_entry(line: Line, target: EntryTarget = NO_TARGET, color: str = "") -> EntryData:
    """Convert a report line to an entry. The padding of a count does not indent the entry."""
    line_spans = to_spans(line)
    text = "".join([span.text for span in line_spans])
    return {
        "spans": [{"text": span.text, "style": span.style} for span in line_spans if span.text],
        "indented": text.startswith("  ") and not text.lstrip()[:1].isdigit(),
        "model": target.model,
        "navigationTargets": list(map(format_element_id, dict.fromkeys(target.navigation_targets))),
        "relatedNodes": list(map(format_element_id, dict.fromkeys(target.related_nodes))),
        "color": color,
    }


def build_heading_entry(text: str) -> EntryData:
    return build_entry([Span(text, "heading")])


def get_line_subject(line: Line) -> object:
    """Return the last record attached to `line`: the rewrite, if it has a step and a rewrite."""
    return next(
        (span.subject for span in reversed(to_spans(line)) if span.subject is not None), None
    )


def find_unreported_ids(records: Iterable[object], lines: Iterable[Line]) -> set[int]:
    """Return the `id` of each of `records` that is not the subject of any of `lines`."""
    return set(map(id, records)) - {id(get_line_subject(line)) for line in lines}


def build_graph_summary(
    graph: Graph, weights: bool, violations: Violations | None
) -> list[EntryData]:
    """Return entries for the verdict, the findings, and an execution graph's slowest nodes."""
    result = check_graph(graph, weights=weights, known_violations=violations)
    *lines, verdict = format_check_report(result)
    entries = [build_entry(verdict), *_iter_finding_entries(lines), *_iter_slowest_entries(graph)]
    omitted_ids = find_unreported_ids(result, lines)
    if omitted_findings := [finding for finding in result if id(finding) in omitted_ids]:
        *lines, _ = format_check_report(Check(result.title, omitted_findings, 0, 0), show_all=True)
        entries += [build_heading_entry("the other findings"), *_iter_finding_entries(lines)]
    return entries


def _iter_finding_entries(lines: list[Line]) -> Iterator[EntryData]:
    """Yield the entries for `lines`, merging each finding's headline with its message."""
    merged_lines: list[list[Span]] = []
    for line in lines:
        finding = get_line_subject(line)
        if merged_lines and finding is not None and finding is get_line_subject(merged_lines[-1]):
            merged_lines[-1] += [span._replace(style="block") for span in to_spans(line)]
        else:
            merged_lines.append(to_spans(line))
    for line in merged_lines:
        finding = get_line_subject(line)
        node_id = finding.node_id if isinstance(finding, Finding) else None
        yield build_entry(line, EntryTarget([node_id]) if node_id else NO_TARGET)


def _iter_slowest_entries(graph: Graph) -> Iterator[EntryData]:
    if not (node_timings := collect_timings(graph.iter_all_nodes())):
        return
    from irdot.report.stats.layer_table import format_slowest_nodes

    node_ids = {
        timing: (scope.address, node.key)
        for scope in graph.scopes()
        for node in scope.graph.nodes.values()
        for timing in collect_timings([node])
    }
    total = sum(timing.microseconds or 0 for timing in node_timings)
    for line in filter(None, format_slowest_nodes(find_slowest(node_timings), total)):
        timing = get_line_subject(line)
        yield build_entry(
            line, EntryTarget([node_ids[timing]]) if isinstance(timing, Timing) else NO_TARGET
        )
