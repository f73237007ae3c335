"""A diff as text."""

from collections import Counter
from collections.abc import Iterator, Set

from irdot.analysis.statistics.parameters import iter_model_constants
from irdot.analysis.statistics.weight_sizes import iter_constant_sizes
from irdot.compare.diff import Diff
from irdot.compare.execution import has_execution_graph, is_same_model
from irdot.compare.rewrites.graph_similarity import compute_preserved_fraction, has_low_similarity
from irdot.graph import Graph
from irdot.report.diff.interface import format_interface_changes
from irdot.report.diff.model_metadata import format_metadata_changes
from irdot.report.diff.rewrite_lines import format_rewrites
from irdot.report.diff.weight_anomalies import format_anomalies
from irdot.report.styled_text import Line, Span, format_table
from irdot.support.text_formatting import format_bytes, format_count, format_nonzero_counts

_MAX_LINES = 25  # of the whole report
_MIN_REWRITE_LINES = 8  # even if the report then exceeds _MAX_LINES
_MAX_OP_ROWS = 10


def format_diff_report(diff: Diff, show_all: bool = False) -> list[Line]:
    """Return about one screen of lines, or if `show_all` every changed node and edge too."""
    anomalies = list(format_anomalies(diff.alarms, get_module_paths(diff), show_all))
    if not diff.whole:
        metadata = format_metadata_changes(diff.facts, show_all)
        rewrites = format_rewrites(diff.rewrites, show_all)
        return [format_verdict(diff), *anomalies, *metadata, *rewrites]
    lines: list[Line] = [format_headline(diff), format_verdict(diff), *anomalies]
    footer = format_execution_footer(diff)
    footer += ([Span(text, "dim")] for text in format_metadata_changes(diff.provenance, show_all))
    if diff.same:
        if count := sum(len(scope.renumbered) for scope in diff.scopes):
            text = f"{format_count(count, 'generated name')} renumbered (not counted as a change)"
            footer.append([Span(text, "dim")])
        return lines + footer
    lines += format_interface_diff(diff) + format_metadata_changes(diff.facts, show_all)
    if not show_all and has_low_similarity(diff):
        return lines + format_count_comparison(diff) + footer
    max_lines = max(_MAX_LINES - len(lines) - len(footer), _MIN_REWRITE_LINES)
    return [*lines, *format_rewrites(diff.rewrites, show_all, max_lines), *footer]


def format_interface_diff(diff: Diff) -> list[str]:
    """Return the lines for the changes to the inputs and outputs."""
    if not is_same_model(diff.scopes[0]):
        return format_interface_changes(diff.before, diff.after)
    from irdot.report.diff import execution

    return execution.format_io_changes(diff)


def format_execution_footer(diff: Diff) -> list[Line]:
    if not has_execution_graph(diff.scopes[0]):
        return []
    from irdot.report.diff import execution

    return execution.format_footer(diff)


def get_module_paths(diff: Diff) -> Set[str]:
    return diff.rewrites[0].all_module_paths if diff.rewrites else set()


def format_headline(diff: Diff) -> Line:
    """Return a line such as ``cnn -> cnn_int8   38 -> 78 nodes   20.8 kB -> 6.6 kB``."""
    graphs = (diff.before, diff.after)
    counts = " -> ".join(dict.fromkeys(f"{graph.node_count:,}" for graph in graphs))
    sizes = [_count_weight_bytes(graph) for graph in graphs]
    size = " -> ".join(dict.fromkeys(map(format_bytes, sizes))) if all(sizes) else ""
    return [Span(" -> ".join(diff.titles), "bold"), f"   {counts} nodes   {size}"]


def _count_weight_bytes(graph: Graph) -> int:
    nodes = (node for node in graph.iter_all_nodes() if node.weights)
    return sum(constant.size for constant in iter_constant_sizes(nodes))


def format_verdict(diff: Diff) -> Line:
    """Return ``different: 4 added, 8 changed``, followed by the skipped comparisons."""
    caveats = [Span("; " + "; ".join(diff.caveats), "yellow")] if diff.caveats else []
    if diff.same:
        return [Span("same as far as compared" if caveats else "same", "green"), *caveats]
    scopes = diff.scopes
    counts = {
        "added": sum(len(scope.added) for scope in scopes),
        "removed": sum(len(scope.removed) for scope in scopes),
        "changed": sum(len(scope.changed) for scope in scopes),
        "renamed": sum(len(scope.renamed) for scope in scopes),
    }
    nodes = format_nonzero_counts(counts)
    edge_count = sum(len(scope.edges_added) + len(scope.edges_removed) for scope in scopes)
    parts = [nodes or format_count(edge_count, "edge change")] if nodes or edge_count else []
    if diff.facts:
        parts.append(format_count(len(diff.facts), "metadata change"))
    return [Span("different", "red"), ": ", ", ".join(parts), *caveats]


def format_count_comparison(diff: Diff) -> list[Line]:
    """Return op and parameter counts, for graphs too dissimilar for rewrites to be meaningful."""
    if has_execution_graph(diff.scopes[0]):
        from irdot.report.diff import execution

        return [execution.format_unrelated_models(diff)]
    similarity = f"{compute_preserved_fraction(diff):.0%} of ops keep their name"
    return [
        [Span(f"little in common: {similarity}", "yellow")],
        *_format_op_table(diff.before, diff.after),
        *_format_parameter_table(diff.before, diff.after),
        [Span(f"--all lists the {format_count(len(diff.rewrites), 'rewrite')} anyway", "dim")],
    ]


def _format_op_table(before: Graph, after: Graph) -> Iterator[Line]:
    old = Counter(node.op for node in before.iter_all_nodes())
    new = Counter(node.op for node in after.iter_all_nodes())
    ops = [op for op in {**old, **new} if old[op] != new[op]]
    ops.sort(key=lambda op: -abs(old[op] - new[op]))
    rows = [[op, f"{old[op]:,}", "->", f"{new[op]:,}", f"{new[op] - old[op]:+,}"] for op in ops]
    yield [Span("op counts that differ" if rows else "op counts are equal", "bold")]
    yield from format_table(rows[:_MAX_OP_ROWS], "<>>>>", indent=2)
    if len(rows) > _MAX_OP_ROWS:
        yield f"  and {len(rows) - _MAX_OP_ROWS} more"


def _format_parameter_table(before: Graph, after: Graph) -> Iterator[Line]:
    old, new = _count_parameters_by_dtype(before), _count_parameters_by_dtype(after)
    if rows := [[dtype, f"{old[dtype]:,}", "->", f"{new[dtype]:,}"] for dtype in old + new]:
        yield [Span("parameters", "bold")]
        yield from format_table(rows, "<>>>", indent=2)


def _count_parameters_by_dtype(graph: Graph) -> Counter[str]:
    counts: Counter[str] = Counter()
    for constant in iter_model_constants(graph):
        counts[constant.dtype] += constant.parameters
    return counts
