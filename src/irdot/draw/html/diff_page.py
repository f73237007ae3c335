"""The HTML page of a diff, and the diff data that the page of a trace reuses for each pass."""

from irdot.compare.diff import Diff
from irdot.compare.rewrites.aggregation import MissedSites, Rewrite
from irdot.compare.weights.results import WeightAnomaly
from irdot.draw.html.data_schema import ChangesData, EntryData, OldEdgeData, ReplacementData
from irdot.draw.html.html_writer import HtmlPage
from irdot.draw.html.summary import (
    NO_TARGET,
    EntryTarget,
    build_entry,
    build_heading_entry,
    find_unreported_ids,
    get_line_subject,
)
from irdot.draw.union_graph import UnionGraph
from irdot.draw.view import Style, View
from irdot.draw.writers.svg_writer import format_element_id
from irdot.report.diff.rewrite_lines import format_rewrites
from irdot.report.diff.text import format_diff_report, get_module_paths
from irdot.report.diff.weight_anomalies import format_anomalies
from irdot.report.styled_text import Line

ONCE_VIEW_TITLE = "each rewrite once"


def render_diff_page(union: UnionGraph, view: View, style: Style) -> str:
    """Return the HTML of a diff, with `view` as in other formats and a view of the whole graph."""
    page = HtmlPage(union.title, "changes")
    views = {ONCE_VIEW_TITLE: view} if view.selection is not None else {}
    views["whole graph"] = union.build_view(None)
    page.add_model(strip_captions(views), style, {"changes": build_change_table(union)})
    lines = format_diff_report(union.diff)
    summary = _build_entries(union, lines)
    if omitted_lines := _format_omitted_lines(union.diff, lines):
        summary += [
            build_heading_entry("further details (--all)"),
            *_build_entries(union, omitted_lines),
        ]
    return page.render_html(summary)


def strip_captions(views: dict[str, View]) -> dict[str, View]:
    """Return `views` without their captions, which the summary panel already covers."""
    return {title: view._replace(caption=()) for title, view in views.items()}


def _build_entries(union: UnionGraph, lines: list[Line]) -> list[EntryData]:
    return [build_entry(line, find_entry_target(union, get_line_subject(line))) for line in lines]


def _format_omitted_lines(diff: Diff, report_lines: list[Line]) -> list[Line]:
    """Return lines for the anomalies and rewrites of `diff` that `report_lines` omit."""
    omitted_ids = find_unreported_ids([*diff.alarms, *diff.rewrites], report_lines)
    groups = [
        format_anomalies([anomaly], get_module_paths(diff))
        for anomaly in diff.alarms
        if id(anomaly) in omitted_ids
    ]
    groups += [
        format_rewrites([rewrite], show_all=False)
        for rewrite in diff.rewrites
        if id(rewrite) in omitted_ids
    ]
    return [line for group in groups for line in group]


def find_entry_target(union: UnionGraph, subject: object) -> EntryTarget:
    """Return the nodes that a report line about `subject` navigates to."""
    if isinstance(subject, Rewrite):
        groups = [union.get_changed_nodes(instance) for instance in subject.instances]
        related_nodes = [node_id for group in groups for node_id in group]
        return EntryTarget([group[-1] for group in groups], related_nodes)
    if isinstance(subject, WeightAnomaly):
        return EntryTarget(union.find_consumers(subject))
    if isinstance(subject, MissedSites):
        return EntryTarget(
            [node for name in subject.names for node in union.find_by_name(name, subject.op)]
        )
    return NO_TARGET


def build_change_table(union: UnionGraph) -> ChangesData:
    """Return the changed values, the removed edges and the node replacements of a diff."""
    old_edges: list[OldEdgeData] = [
        {
            "source": format_element_id((address, edge.source)),
            "sourcePort": edge.source_port,
            "target": format_element_id((address, edge.target)),
            "targetPort": edge.target_port,
        }
        for address, kinds in union.edge_annotations.items()
        for edge, kind in kinds.items()
        if kind == "removed"
    ]
    replacements: list[ReplacementData] = [
        {
            "old": [
                format_element_id(union.get_id_before(instance.scope, key)) for key in instance.old
            ],
            "new": [
                format_element_id(union.get_id_after(instance.scope, key)) for key in instance.new
            ],
        }
        for rewrite in union.diff.rewrites
        for instance in rewrite.instances
        if instance.old and instance.new
    ]
    values = {
        format_element_id(node_id): [row._asdict() for row in rows]
        for node_id, rows in union.value_rows.items()
    }
    return {"values": values, "oldEdges": old_edges, "replacements": replacements}
