"""Rewrites as lines of text, for a diff and for a step of a trace."""

from collections.abc import Iterable, Iterator

from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.diff import build_edge_change
from irdot.compare.rewrites.aggregation import SUSPECT_KINDS, MissedSites, Rewrite, RewriteTier
from irdot.compare.rewrites.rewrite_descriptors import KIND_RANKS, TensorDescriptor
from irdot.compare.rewrites.rewrite_instances import RewriteInstance
from irdot.dialects.generated_names import is_generated
from irdot.graph import Edge, Graph
from irdot.report.diff.field_changes import format_field_change
from irdot.report.diff.rewrite_text import format_net_op_change
from irdot.report.diff.weight_anomalies import format_operand_role
from irdot.report.module_ranges import format_module_ranges
from irdot.report.styled_text import Line, Span, indent_spans
from irdot.support.text_formatting import (
    format_count,
    format_list,
    format_node_path,
    truncate_middle,
)

_MAX_LINES = 16
_MAX_NAME_CHARS = 64
_MAX_SUMMARY_WIDTH = 56  # a longer summary does not widen the column of summaries
_LINE_WIDTH = 140  # the location gets what the summary and the details leave of this
_MIN_LOCATION_WIDTH = 64


def format_rewrites(
    rewrites: list[Rewrite], show_all: bool, max_lines: int = _MAX_LINES
) -> Iterator[Line]:
    """Yield at most `max_lines` lines, or if `show_all` every rewrite with its nodes and edges."""
    significant, bookkeeping = (rewrites, []) if show_all else split_bookkeeping(rewrites)
    shown = significant if show_all else _select_rewrites(significant, max_lines - len(bookkeeping))
    count_width = max((len(f"{rewrite.count:,}") for rewrite in rewrites), default=0) + 1
    width = max((len(r.summary) for r in shown if len(r.summary) <= _MAX_SUMMARY_WIDTH), default=0)
    indent = " " * (count_width + 3)
    for rewrite in shown:
        count = Span(f"{rewrite.count:>{count_width},}x  ", "bold")
        summary = Span(f"{rewrite.summary:<{width}}", "cyan", rewrite)
        details = f"   {rewrite.where}" if rewrite.where else ""
        location_width = max(_LINE_WIDTH - len(summary.text + details), _MIN_LOCATION_WIDTH)
        location = Span(f"   {format_location(rewrite, location_width)}", "dim")
        yield [count, summary, details, location]
        for miss in rewrite.misses:
            yield [indent, Span(format_missed_sites(miss), "yellow", miss)]
        if show_all:
            for instance in rewrite.instances:
                yield from indent_spans(indent, _format_instance(instance))
    if hidden := [rewrite for rewrite in significant if rewrite not in shown]:
        more = format_count(len(hidden), "more rewrite")
        text = f"and {more} ({sum(rewrite.count for rewrite in hidden):,}x in total; see --all)"
        op_deltas = format_net_op_change([d for rewrite in hidden for d in rewrite.descriptors])
        yield [Span(f"{text}: {op_deltas}" if op_deltas else text, "dim")]
    yield from ([Span(text, "dim")] for text in bookkeeping)


def split_bookkeeping(rewrites: list[Rewrite]) -> tuple[list[Rewrite], list[str]]:
    """Return the rewrites that get a line each, and at most one line for all the others.

    "Bookkeeping" is the reports' word for semantics-preserving changes, such as merged constants.
    """
    bookkeeping = [rewrite for rewrite in rewrites if rewrite.tier == RewriteTier.BOOKKEEPING]
    if not bookkeeping or len(rewrites) == 1:
        return rewrites, []
    line = f"bookkeeping: {', '.join(f'{r.count:,}x {r.summary}' for r in bookkeeping)}"
    return [rewrite for rewrite in rewrites if rewrite not in bookkeeping], [line]


def _select_rewrites(rewrites: list[Rewrite], max_lines: int) -> list[Rewrite]:
    if sum(1 + len(rewrite.misses) for rewrite in rewrites) <= max_lines:
        return rewrites
    selected = set()
    for rewrite in sorted(rewrites, key=_rank_rewrite):
        max_lines -= 1 + len(rewrite.misses)
        if max_lines < 1:
            break
        selected.add(rewrite)
    return [rewrite for rewrite in rewrites if rewrite in selected]


def _rank_rewrite(rewrite: Rewrite) -> tuple[int, bool, bool]:
    """Sort key: suspected bugs first, then the translation line, which covers the most ops."""
    is_suspect = rewrite.kind in SUSPECT_KINDS or rewrite.is_outlier
    return KIND_RANKS.get(rewrite.kind, 0), not is_suspect, rewrite.kind != "translated"


def format_location(rewrite: Rewrite, width: int) -> str:
    """Return ``up_proj {0..21}``, or for one instance ``at stem.relu`` or ``bias of stem``."""
    first = rewrite.descriptors[0]
    module_paths = [descriptor.module_path for descriptor in rewrite.descriptors]
    if rewrite.kind in ("translated", "shape_arithmetic"):
        return ""
    prefix = "e.g." if rewrite.count > 1 else "at"
    if rewrite.kind == "renamed":  # the example holds two names
        return f"{prefix} {truncate_middle(rewrite.example, 2 * _MAX_NAME_CHARS)}"
    if rewrite.count > 1 and all(module_paths) and rewrite.tier < RewriteTier.CONSEQUENCE:
        return format_module_ranges(module_paths, rewrite.all_module_paths, width)
    name = truncate_middle(first.node_name, _MAX_NAME_CHARS)
    if isinstance(first, TensorDescriptor) and first.relation == "operand":
        change = first.operands[0]
        consumer = change.consumer_name
        if change.old_values is None or is_generated(consumer, change.op):
            consumer = change.module_path or consumer
        role = f"{format_operand_role(change)} of {truncate_middle(consumer, _MAX_NAME_CHARS)}"
        if is_generated(first.node_name):
            return f"e.g. {role}" if rewrite.count > 1 else role
        return f"{prefix} {name}, {role}"
    if first.module_path and first.module_path.rpartition(".")[2] not in first.node_name:
        return f"{prefix} {name} in {truncate_middle(first.module_path, _MAX_NAME_CHARS)}"
    return f"{prefix} {name}"


def format_missed_sites(miss: MissedSites) -> str:
    names = format_list([truncate_middle(name, _MAX_NAME_CHARS) for name in miss.names], 3)
    total = miss.reached + len(miss.names)
    return f"{miss.reached} of {total} {miss.op} rewritten; skipped: {names}"


def _format_instance(instance: RewriteInstance) -> Iterator[Span]:
    scope = instance.scope
    yield from _format_nodes(scope, instance.old + instance.kept, instance.added)
    for body in instance.bodies:
        yield from _format_nodes(body, body.removed, body.added)
    for edge in instance.edges_removed:
        yield Span(f"- edge {_format_edge(scope.before, edge, scope.path)}", "red")
    for edge in instance.edges_added:
        yield Span(f"+ edge {_format_edge(scope.after, edge, scope.path)}", "green")


def _format_edge(graph: Graph, edge: Edge, path: tuple[str, ...]) -> str:
    change = build_edge_change(graph, edge, path)
    source = format_node_path(path, change.source)
    return f"{source}:{change.source_port} -> {change.target}:{change.target_port}"


def _format_nodes(scope: ScopeDiff, old: Iterable[int], added: Iterable[int]) -> Iterator[Span]:
    for key in old:
        node = scope.before.nodes[key]
        title = f"{node.op} {format_node_path(scope.path, node.name)}"
        if key not in scope.pairs:
            yield Span(f"- {title}", "red")
            continue
        texts = [format_field_change(field) for field in scope.changed.get(key, ())]
        matched_node = scope.get_matched_node(key)
        if matched_node.name != node.name and matched_node.name_pattern != node.name_pattern:
            texts.insert(0, f"renamed to {matched_node.name}")
        yield Span(f"~ {title}: {'; '.join(texts) or 'kept'}", "yellow")
    for key in added:
        node = scope.after.nodes[key]
        yield Span(f"+ {node.op} {format_node_path(scope.path, node.name)}", "green")
