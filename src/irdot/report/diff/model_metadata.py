"""Changes to model metadata as text and JSON."""

from collections.abc import Sequence
from typing import Any

from irdot.compare.changes.field_changes import ABSENT
from irdot.compare.changes.model_metadata import MetadataChange
from irdot.graph import format_value
from irdot.support.text_formatting import format_list, truncate_to_difference

_MAX_ENTRIES_PER_KIND = 4
_MAX_VALUE_CHARS = 44
_TITLES = {
    "format_version": "format version",
    "opset": "opset",
    "metadata": "metadata",
    "provenance": "provenance",
    "weight_file": "Git LFS object id of",
}


def format_metadata_changes(changes: Sequence[MetadataChange], show_all: bool = False) -> list[str]:
    """Return lines such as ``opset 17 -> 21``: one per kind, or one per change if `show_all`."""
    lines = []
    for kind, title in _TITLES.items():
        group = [change for change in changes if change.kind == kind]
        if show_all:
            lines += [f"{title} {_format_entry(change)}" for change in group]
        elif group:
            lines.append(f"{title} {format_list(_summarize_entries(group), _MAX_ENTRIES_PER_KIND)}")
    return lines


def serialize_metadata_change(change: MetadataChange) -> dict[str, object]:
    old, new = (None if value is ABSENT else value for value in (change.old, change.new))
    return {"kind": change.kind, "key": change.key, "before": old, "after": new}


def _summarize_entries(changes: list[MetadataChange]) -> list[str]:
    """Return the changed values first. More than two added or removed keys become a count."""
    entries = [_format_entry(c) for c in changes if ABSENT not in (c.old, c.new)]
    added = [change for change in changes if change.old is ABSENT]
    removed = [change for change in changes if change.new is ABSENT]
    for label, group in (("removed", removed), ("added", added)):
        if len(group) > 2:
            prefixes = dict.fromkeys(change.key.partition("/")[0] for change in group)
            entries.append(f"{len(group):,} {label} ({format_list(list(prefixes), 3)})")
        else:
            entries += map(_format_entry, group)
    return entries


def _format_entry(change: MetadataChange) -> str:
    old, new = _format_entry_value(change.old), _format_entry_value(change.new)
    if ABSENT in (change.old, change.new) and len(old + new) > 2 * _MAX_VALUE_CHARS:
        return f"{change.key} {'added' if change.old is ABSENT else 'removed'}"
    old, new = truncate_to_difference(old, new, _MAX_VALUE_CHARS)
    return f"{change.key} {old} -> {new}".lstrip()


def _format_entry_value(value: Any) -> str:
    return "none" if value is ABSENT else format_value(value) or '""'
