"""The only module through which a lower layer calls a higher one.

Results format themselves in `__str__`, in text properties and in `_repr_svg_`, while the code for
that is in `report/` and `draw/`, which import the results. Importing inside each function avoids
the import cycle, and loads only the formatter that is called.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from irdot import Check, Diff, Graph, Stats, TraceDiff, Verification
    from irdot.compare.changes.field_changes import FieldChange
    from irdot.compare.rewrites.aggregation import Rewrite
    from irdot.compare.skipped_comparisons import SkippedComparison
    from irdot.trace.history import History
    from irdot.trace.timeline import StepFailure


def format_stats(stats: Stats) -> str:
    """Return the report of `irdot stats` as plain text."""
    from irdot.report.stats.text import format_stats_report
    from irdot.report.styled_text import to_plain_text

    return to_plain_text(format_stats_report([stats]))


def format_check(result: Check) -> str:
    """Return the report of `irdot check` as plain text."""
    from irdot.report import check, styled_text

    return styled_text.to_plain_text(check.format_check_report(result))


def format_diff(diff: Diff) -> str:
    """Return the report of `irdot diff` as plain text."""
    from irdot.report.diff.text import format_diff_report
    from irdot.report.styled_text import to_plain_text

    return to_plain_text(format_diff_report(diff))


def format_trace(history: History) -> str:
    """Return the report of `irdot trace` as plain text."""
    from irdot.report.styled_text import to_plain_text
    from irdot.report.trace.text import format_timeline

    return to_plain_text(format_timeline(history))


def format_trace_diff(trace_diff: TraceDiff) -> str:
    """Return the report of `irdot trace --against` as plain text."""
    from irdot.report.styled_text import to_plain_text
    from irdot.report.trace.trace_diff import format_trace_diff_report

    return to_plain_text(format_trace_diff_report(trace_diff))


def format_verification(result: Verification) -> str:
    """Return the report of `irdot verify` as plain text."""
    from irdot.report import styled_text, verify

    return styled_text.to_plain_text(verify.format_verification_report(result))


def format_field_name(field: FieldChange) -> str:
    """Return the name that reports use for `field`."""
    from irdot.report.diff import field_changes

    return field_changes.format_field_name(field)


def format_field_value(field: FieldChange, *, is_before: bool) -> str:
    """Return `field.old` as text if `is_before`, otherwise `field.new`."""
    from irdot.report.diff.field_changes import format_new_value, format_old_value

    return format_old_value(field) if is_before else format_new_value(field)


def format_rewrite_summary(rewrite: Rewrite) -> str:
    """Return the text of `Rewrite.summary`."""
    from irdot.report.diff import rewrite_text

    return rewrite_text.format_summary(rewrite)


def format_rewrite_details(rewrite: Rewrite) -> str:
    """Return the text of `Rewrite.where`."""
    from irdot.report.diff import rewrite_text

    return rewrite_text.format_rewrite_details(rewrite)


def format_rewrite_example(rewrite: Rewrite) -> str:
    """Return the text of `Rewrite.example`."""
    from irdot.report.diff import rewrite_text

    return rewrite_text.format_example(rewrite)


def format_caveat(caveat: SkippedComparison) -> str:
    """Return the report line that says which comparison was skipped, and why."""
    from irdot.report.diff.skipped_comparisons import format_skipped_comparison

    return format_skipped_comparison(caveat)


def format_failure(failure: StepFailure) -> str:
    """Return the description of a trace step's `failure`."""
    from irdot.report.trace.events import format_step_failure

    return format_step_failure(failure)


def render_svg(source: Graph | Diff) -> str | None:
    """Return the SVG that Jupyter displays for `source`."""
    from irdot.api.render import render

    return render(source)._repr_svg_()
