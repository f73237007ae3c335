"""Compact text for a set of module paths: ``up_proj {0..21}, embed_tokens``.

The path ``layers.3.mlp`` has the pattern ``layers.*.mlp`` and the indexes ``(3,)``. The members of
a pattern are the indexes of the paths that have it.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from irdot.graph.module_path import ModulePath, Segment
from irdot.support.text_formatting import truncate_middle

_MAX_INDEXES = 8  # per path; further numbers stay literal, which keeps merging linear
_MAX_COUNTER_CHARS = 40  # for the counters of names like Multiply_21196, which say little
_ELLIPSIS = ", ..."
_MIN_NAME_CHARS = 6  # a shorter suffix, such as ``attn`` or ``relu``, is too vague
_MIN_WIDTH = 12  # of a name or a list of ranges, regardless of the requested width
_WILDCARD = "*"  # replaces the digits of each index in a pattern

_Pattern = tuple[Segment, ...]
_Indexes = tuple[int, ...]
_Product = tuple[tuple[int, ...], ...]  # the Cartesian product of the values of each index


class _RangeText(NamedTuple):
    module_count: int
    text: str


def format_module_ranges(modules: Iterable[str], all_modules: Iterable[str], width: int) -> str:
    """Return `modules` in about `width` characters, largest group first, with ``...`` if truncated.

    Each name is the shortest suffix that matches no other module of `all_modules`:

        up_proj {0..21}                       no other module path ends in up_proj
        layer.{0..5}.output.dense             attention.output.dense exists too
        stages.{1,2}.layers.0.shortcut        several indexes, in every combination
        stages.*.layers.*.shortcut            every instance in the model
    """
    selected = _group_by_pattern(modules)
    all_indexes = _group_by_pattern_cached(frozenset(all_modules))
    lengths = _compute_unique_suffix_lengths([*(all_indexes | selected)])
    entries: list[_RangeText] = []
    for pattern, members in selected.items():
        is_all = members == all_indexes.get(pattern)
        entries += _format_pattern(pattern, members, lengths[pattern], is_all, width)
    entries.sort(key=lambda entry: -entry.module_count)
    return _join_to_width([entry.text for entry in entries], width)


def _group_by_pattern(paths: Iterable[str]) -> dict[_Pattern, set[_Indexes]]:
    groups: dict[_Pattern, set[_Indexes]] = defaultdict(set)
    for path in dict.fromkeys(paths):
        segments = []
        indexes: list[int] = []
        for segment in ModulePath.parse(path):
            if segment.digits and len(indexes) < _MAX_INDEXES and _has_mergeable_index(segment):
                indexes.append(int(segment.digits))
                segment = Segment(segment.stem, _WILDCARD, segment.suffix)
            segments.append(segment)
        if segments:
            groups[tuple(segments)].add(tuple(indexes))
    return groups


# Every line of a report passes the same `all_modules`.
_group_by_pattern_cached = lru_cache(maxsize=1)(_group_by_pattern)


def _has_mergeable_index(segment: Segment) -> bool:
    """Return whether a range may replace the digits of `segment`, as in ``3`` and ``Block_3``.

    ``fc1`` and ``fc2`` are different layers, and a range would lose the zero of ``Block_03``.
    """
    return segment.stem[-1:] in ("", "_") and segment.digits == str(int(segment.digits))


def _compute_unique_suffix_lengths(patterns: list[_Pattern]) -> dict[_Pattern, int]:
    """Return how many trailing segments distinguish each of `patterns` from the others."""
    lengths = {}
    worklist = [(patterns, 1)]
    while worklist:
        ambiguous, length = worklist.pop()
        by_segment = defaultdict(list)
        for pattern in ambiguous:
            if len(pattern) < length:
                lengths[pattern] = len(pattern)
            else:
                by_segment[pattern[-length]].append(pattern)
        for group in by_segment.values():
            if len(group) == 1:
                lengths[group[0]] = length
            else:
                worklist.append((group, length + 1))
    return lengths


def _format_pattern(
    pattern: _Pattern, members: set[_Indexes], length: int, is_all: bool, width: int
) -> Iterator[_RangeText]:
    """Yield the text of `members`, with at least the last `length` segments of `pattern`.

    `is_all` is true if `members` has every instance of `pattern` in the model.
    """
    start = len(pattern) - length
    wildcards = [_WILDCARD] * _MAX_INDEXES
    while start > 0 and len(_substitute_indexes(pattern[start:], wildcards)) < _MIN_NAME_CHARS:
        start -= 1
    wildcard_positions = [i for i, segment in enumerate(pattern) if segment.digits == _WILDCARD]
    if len(wildcard_positions) == 1 and 0 < wildcard_positions[0] < start:
        name = _substitute_indexes(pattern[start:], [])
        indexes = sorted(index for (index,) in members)
        ranges = _format_ranges(indexes, width - len(name) - len(" {}"))
        yield _RangeText(len(members), f"{name} {{{ranges}}}")
        return
    start = min([start, *wildcard_positions])
    if start > 0 and pattern[start].is_list_index:
        start -= 1  # a bare index needs the name of its list
    shown = pattern[start:]
    products = _factor_into_products(members)
    if is_all and len(products) > 1:
        yield _RangeText(len(members), _substitute_indexes(shown, wildcards))
        return
    available_width = width - len(_substitute_indexes(shown, ["{}"] * len(wildcard_positions)))
    if pattern[-1].digits == _WILDCARD and pattern[-1].stem:
        available_width = min(available_width, _MAX_COUNTER_CHARS)
    for product in products:
        texts = [
            f"{{{_format_ranges(values, available_width)}}}" if len(values) > 1 else str(values[0])
            for values in product
        ]
        yield _RangeText(math.prod(map(len, product)), _substitute_indexes(shown, texts))


def _factor_into_products(members: set[_Indexes]) -> list[_Product]:
    """Factor `members` into Cartesian products by merging along each axis, the last first.

    0.0, 0.1, 1.0, 1.1 and 2.0 give 0.{0,1}, 1.{0,1} and 2.0, and then {0,1}.{0,1} and 2.0.
    """
    products: list[_Product] = [tuple((index,) for index in member) for member in sorted(members)]
    for axis in reversed(range(len(products[0]))):
        merged: dict[tuple[_Product, _Product], list[int]] = defaultdict(list)
        for product in products:
            merged[product[:axis], product[axis + 1 :]].extend(product[axis])
        products = [
            (*before, tuple(sorted(values)), *after) for (before, after), values in merged.items()
        ]
    return products


def _substitute_indexes(segments: _Pattern, indexes: list[str]) -> str:
    remaining = iter(indexes)
    return "".join(
        stem + (next(remaining) if digits == _WILDCARD else digits) + suffix
        for stem, digits, suffix in segments
    )


def _format_ranges(numbers: Sequence[int], width: int) -> str:
    """Return ascending `numbers` as ``0,1,16..29``, ending in ``,...`` if they exceed `width`."""
    runs: list[range] = []
    for number in numbers:
        if runs and runs[-1].stop == number:
            runs[-1] = range(runs[-1].start, number + 1)
        else:
            runs.append(range(number, number + 1))
    texts = [f"{run[0]}..{run[-1]}" if len(run) > 2 else ",".join(map(str, run)) for run in runs]
    text = ",".join(texts)
    width = max(width - len(_ELLIPSIS), _MIN_WIDTH)
    if len(text) <= width or len(texts) == 1:
        return text
    return (text[: width - len("...")].rpartition(",")[0] or texts[0]) + ",..."


def _join_to_width(texts: list[str], width: int) -> str:
    """Join as many of `texts` as fit in `width`, and at least the first."""
    joined = ", ".join(texts)
    if not texts or len(joined) <= width:
        return joined
    # A truncated name could be mistaken for another, so only a far too long one is truncated.
    line = truncate_middle(texts[0], 2 * max(width, _MIN_WIDTH))
    for text in texts[1:]:
        if len(f"{line}, {text}{_ELLIPSIS}") > width:
            return line + _ELLIPSIS
        line += f", {text}"
    return line
