"""The findings of a check as text and JSON."""

from collections import Counter

from irdot.analysis.checks.checker import Check
from irdot.analysis.checks.finding import Finding
from irdot.report.json_fields import omit_empty
from irdot.report.styled_text import Line, Span, format_omission
from irdot.support.text_formatting import format_count, format_list

_MAX_FINDINGS_PER_RULE = 10  # one error in a repeated block would otherwise fill the screen
_MIN_NOTES_TO_MERGE = 4  # this many notes that differ only in their node are merged into one line
_STYLES = {"error": "bold red", "warning": "yellow", "note": "dim"}


def format_check_report(result: Check, show_all: bool = False) -> list[Line]:
    """Return the findings, truncated per rule unless `show_all`, followed by the summary line."""
    lines: list[Line] = []
    counts_by_rule: Counter[str] = Counter()
    note_counts = Counter(map(_strip_location, result.of("note")))
    merged_notes = {note for note, count in note_counts.items() if count >= _MIN_NOTES_TO_MERGE}
    for finding in result:
        merge_key = _strip_location(finding)
        if not show_all and merge_key in merged_notes:
            if count := note_counts.pop(merge_key, 0):
                suffix = f" and {count - 1:,} more: {finding.message}"
                lines.append([*_format_headline(finding), suffix])
            continue
        counts_by_rule[finding.rule] += 1
        if show_all or counts_by_rule[finding.rule] <= _MAX_FINDINGS_PER_RULE:
            lines += [_format_headline(finding), [Span(f"    {finding.message}", "", finding)]]
    lines += [
        format_omission(f"{count - _MAX_FINDINGS_PER_RULE:,} more {rule}")
        for rule, count in counts_by_rule.items()
        if not show_all and count > _MAX_FINDINGS_PER_RULE
    ]
    return [*lines, _format_summary(result)]


def _strip_location(finding: Finding) -> Finding:
    return finding._replace(node=None, path=(), node_id=None, made_at=None)


def _format_headline(finding: Finding) -> Line:
    severity = Span(finding.severity, _STYLES[finding.severity], finding)
    op = f" ({finding.op})" if finding.op else ""
    line: Line = [severity, f" {finding.rule}  ", Span(finding.where, "bold"), op]
    return [*line, Span(f"  {finding.made_at}", "dim")] if finding.made_at else line


def _format_summary(result: Check) -> Line:
    severities: Counter[str] = Counter(finding.severity for finding in result)
    counts = ", ".join(
        format_count(severities[s], s) for s in ("error", "warning", "note") if severities[s]
    )
    coverage = f"{result.shaped:,} of {format_count(result.tensors, 'tensor')} had a shape to check"
    verdict = Span(counts or "no findings", "green" if result.ok else "red")
    return [Span(result.title, "bold"), ": ", verdict, f"; {coverage}", _format_scan_status(result)]


def _format_scan_status(result: Check) -> Span:
    if not result.scanned:
        return Span("; weights were not scanned")
    if result.unscanned is None:
        return Span("")
    constant_count, causes = result.unscanned
    constants = format_count(constant_count, "constant")
    return Span(f"; {constants} not scanned for NaN and inf: {format_list(causes, 2)}", "yellow")


def serialize_coverage(result: Check) -> dict[str, object]:
    """Return how many tensors and constants the check covered."""
    return {
        "tensors": result.tensors,
        "shaped": result.shaped,
        "scanned": result.scanned,
        "unscanned": result.unscanned._asdict() if result.unscanned else None,
    }


def serialize_finding(finding: Finding) -> dict[str, object]:
    names = ("rule", "severity", "node", "op", "port", "message")
    fields = {name: getattr(finding, name) for name in names}
    return fields | omit_empty(path=finding.path, made_at=finding.made_at)
