"""Text formatting shared by messages, reports and renderings."""

from collections.abc import Iterable, Mapping, Sequence

_CONTEXT_CHARS = 12  # shown before the first difference


def escape_unprintable(text: str) -> str:
    """Escape control characters, so that `text` cannot control a terminal or break XML."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    """Return `count` with `noun` or its plural: ``1 node``, ``1,200 nodes``."""
    if count != 1:
        noun = plural or f"{noun}s"
    return f"{count:,} {noun}"


def format_nonzero_counts(counts: Mapping[str, int], separator: str = ", ") -> str:
    """Return the nonzero `counts` with their labels: ``4 added, 8 changed``."""
    return separator.join(f"{count:,} {label}" for label, count in counts.items() if count)


def format_list(items: Sequence[str], limit: int = 5) -> str:
    """Join at most `limit` of `items`: ``a, b, c and 7 more``."""
    suffix = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + suffix


def format_bytes(count: float) -> str:
    """Return `count` bytes in decimal units: ``512 B``, ``21.9 MB``."""
    if count < 1000:
        return f"{count:.0f} B"
    for unit in ("kB", "MB", "GB"):
        count /= 1000
        if count < 999.95:  # any more would round to 1000.0
            return f"{count:.1f} {unit}"
    return f"{count / 1000:.1f} TB"


def split_list_option(option: str | Iterable[str]) -> list[str]:
    """Return the items of `option`, which has the form ``"a,b"`` or ``["a", "b"]``."""
    items = option.split(",") if isinstance(option, str) else option
    return [item.strip() for item in items if item.strip()]


def truncate_middle(text: str, limit: int) -> str:
    """Shorten `text` to `limit` characters, keeping more of the end, where names differ most."""
    if len(text) <= limit:
        return text
    head_length = limit * 2 // 5
    return f"{text[:head_length]}…{text[head_length + 1 - limit :]}"


def truncate_to_difference(old: str, new: str, limit: int) -> tuple[str, str]:
    """Shorten `old` and `new` to `limit` characters, from just before their first difference."""
    mismatches = (index for index, (a, b) in enumerate(zip(old, new)) if a != b)
    start = next(mismatches, min(len(old), len(new))) - _CONTEXT_CHARS
    if start > 0 and max(len(old), len(new)) > limit:
        old, new = (f"…{text[start : start + limit - 1]}" for text in (old, new))
    return truncate_middle(old, limit), truncate_middle(new, limit)


def format_si(count: int) -> str:
    """Return `count` with an SI prefix from one million up: ``812``, ``25.53 M``, ``4.09 G``."""
    for unit, size in (("T", 10**12), ("G", 10**9), ("M", 10**6)):
        if size <= count < 10**30:
            return f"{count / size:,.2f} {unit}"
    return f"{count:,}"


def format_node_path(parent_names: Sequence[str], *names: str) -> str:
    """Join `parent_names`, outermost first, and `names`: ``loop > add``."""
    return " > ".join([*parent_names, *names])
