"""Matches and near misses as text and JSON."""

from irdot.analysis.patterns.matcher import Match
from irdot.analysis.patterns.near_misses import NearMiss
from irdot.report.json_fields import omit_empty
from irdot.report.styled_text import Line, Span, format_omission
from irdot.support.key_matching import group_by
from irdot.support.text_formatting import format_count, format_node_path

_MAX_REASONS = 8
_MAX_EXAMPLES = 3  # per reason


def format_matches(matches: list[Match]) -> list[Line]:
    """Return one line per match, followed by the match count."""
    lines: list[Line] = [
        [
            Span(format_node_path(match.path, match.root.name), "bold"),
            Span("  " + " < ".join(n.op for n in match.nodes), "dim"),
        ]
        for match in matches
    ]
    return [*lines, format_count(len(matches), "match", "matches")]


def format_near_misses(misses: list[NearMiss], show_all: bool) -> list[Line]:
    """Return the lines for `misses`, grouped by reason, the closest first."""
    groups = group_by(misses, lambda miss: miss.reason)
    lines: list[Line] = ["", format_count(len(misses), "near miss", "near misses")]
    for reason, group in list(groups.items())[: None if show_all else _MAX_REASONS]:
        lines.append([Span(f"{len(group):>5,}x  ", "bold"), Span(reason, "yellow")])
        shown = group if show_all else group[:_MAX_EXAMPLES]
        lines += [f"        {format_node_path(miss.path, miss.root.name)}" for miss in shown]
        if len(group) > len(shown):
            lines.append([Span(f"        and {len(group) - len(shown):,} more", "dim")])
    if not show_all and len(groups) > _MAX_REASONS:
        lines.append(format_omission(format_count(len(groups) - _MAX_REASONS, "more reason")))
    return lines


def serialize_match(match: Match) -> dict[str, object]:
    return {
        "root": match.root.name,
        "nodes": [node.name for node in match.nodes],
        "labels": {label: node.name for label, node in match.labels.items()},
        **omit_empty(path=match.path),
    }


def serialize_near_miss(miss: NearMiss) -> dict[str, object]:
    return {
        "root": miss.root.name,
        "node": miss.node.name,
        "reason": miss.reason,
        **omit_empty(path=miss.path),
    }
