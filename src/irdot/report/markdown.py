"""Markdown code spans, code blocks and table rows that escape text from a model."""

import re
from collections.abc import Iterable

from irdot.report.styled_text import Line, to_plain_text
from irdot.support.text_formatting import escape_unprintable


def _build_fence(text: str, min_length: int) -> str:
    """Return at least `min_length` backticks, and more than the longest run in `text`."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(min_length, longest + 1)


def format_code_span(text: str) -> str:
    if not text:
        return ""
    text = escape_unprintable(text)
    fence = _build_fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def format_code_block(lines: Iterable[Line]) -> list[str]:
    text = to_plain_text(lines)
    return [_build_fence(text, 3), text, _build_fence(text, 3)]


def format_table_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
