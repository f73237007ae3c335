"""A diff as Markdown, for a pull request."""

from irdot.compare.diff import Diff
from irdot.compare.rewrites.aggregation import Rewrite
from irdot.compare.rewrites.graph_similarity import has_low_similarity
from irdot.report.diff.model_metadata import format_metadata_changes
from irdot.report.diff.rewrite_lines import (
    format_location,
    format_missed_sites,
    format_rewrites,
    split_bookkeeping,
)
from irdot.report.diff.text import (
    format_count_comparison,
    format_execution_footer,
    format_headline,
    format_interface_diff,
    format_verdict,
    get_module_paths,
)
from irdot.report.diff.weight_anomalies import format_anomalies
from irdot.report.markdown import format_code_block, format_code_span, format_table_row
from irdot.report.styled_text import to_plain_text
from irdot.support.text_formatting import format_count

_MAX_ROWS = 32
_MAX_LOCATION_CHARS = 80


def format_diff_markdown(diff: Diff, show_all: bool = False) -> str:
    """Return `diff` as Markdown. All text from the models is escaped in code spans."""
    lines = [
        f"### {format_code_span(to_plain_text([format_headline(diff)]))}",
        "",
        format_code_span(to_plain_text([format_verdict(diff)])),
    ]
    anomalies = format_anomalies(diff.alarms, get_module_paths(diff), show_all)
    bullets = [to_plain_text([line]) for line in anomalies]
    if not diff.same:
        bullets += format_interface_diff(diff)
    bullets += format_metadata_changes([*diff.facts, *diff.provenance], show_all)
    if bullets:
        lines += ["", *[f"- {format_code_span(text)}" for text in bullets]]
    if diff.rewrites:
        lines += ["", *_format_rewrites(diff, show_all)]
    if footer := format_execution_footer(diff):
        lines += ["", *format_code_block(footer)]
    return "\n".join(lines)


def _format_rewrites(diff: Diff, show_all: bool) -> list[str]:
    if show_all:
        return [
            *_format_rewrite_table(diff.rewrites),
            "",
            *format_code_block(format_rewrites(diff.rewrites, show_all)),
        ]
    if has_low_similarity(diff):
        return format_code_block(format_count_comparison(diff))
    rewrites, bookkeeping = split_bookkeeping(diff.rewrites)
    lines = _format_rewrite_table(rewrites[:_MAX_ROWS]) if rewrites else []
    if len(rewrites) > _MAX_ROWS:
        lines += ["", f"and {format_count(len(rewrites) - _MAX_ROWS, 'more rewrite')}"]
    return [*lines, "", *map(format_code_span, bookkeeping)] if bookkeeping else lines


def _format_rewrite_table(rewrites: list[Rewrite]) -> list[str]:
    rows = ["| count | rewrite | details | where |", "| ---: | --- | --- | --- |"]
    for rewrite in rewrites:
        details = [rewrite.where, *map(format_missed_sites, rewrite.misses)]
        details_cell = "<br>".join(format_code_span(text) for text in details if text)
        cells = (
            f"{rewrite.count:,}",
            format_code_span(rewrite.summary),
            details_cell,
            format_code_span(format_location(rewrite, _MAX_LOCATION_CHARS)),
        )
        rows.append(format_table_row(cells))
    return rows
