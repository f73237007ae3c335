"""Reports as lines of styled spans, so that names are never interpreted as markup."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from irdot.support.text_formatting import escape_unprintable


class Span(NamedTuple):
    text: str
    style: str = ""  # a rich style such as "bold", "dim" or "red"
    subject: object = None  # the record described, such as a rewrite; the HTML viewer links to it


Line = Sequence[Span | str]  # a plain string is a line too


def indent_spans(indent: str, items: Iterable[Span]) -> list[Line]:
    """Return one line per item of `items`, prefixed with `indent`."""
    return [[indent, item] for item in items]


def format_omission(omitted: str) -> Line:
    """Return the last line of a truncated list. `omitted` is text such as ``3 more nodes``."""
    return [Span(f"and {omitted}; --all lists them", "dim")]


def to_spans(line: Line) -> list[Span]:
    """Return the spans of `line`, with control characters escaped."""
    items = [line] if isinstance(line, str | Span) else line
    return [
        Span(escape_unprintable(item))
        if isinstance(item, str)
        else item._replace(text=escape_unprintable(item.text))
        for item in items
    ]


def to_plain_text(lines: Iterable[Line]) -> str:
    """Return `lines` as text without styles and without a trailing newline."""
    return "\n".join("".join([span.text for span in to_spans(line)]).rstrip() for line in lines)


def format_table(rows: Sequence[Sequence[Span | str]], align: str, indent: int = 0) -> list[Line]:
    """Pad cells into columns. `align` has a ``<`` or ``>`` for each column."""
    cells = [to_spans(row) for row in rows]
    widths = [
        max((len(row[column].text) for row in cells if column < len(row)), default=0)
        for column in range(len(align))
    ]
    lines: list[Line] = []
    for row in cells:
        line: list[Span] = []
        for cell, alignment, width in zip(row, align, widths):
            line.append(Span("  " if line else " " * indent))
            line.append(cell._replace(text=f"{cell.text:{alignment}{width}}"))
        if line:
            line[-1] = line[-1]._replace(text=line[-1].text.rstrip())
        lines.append(line)
    return lines
