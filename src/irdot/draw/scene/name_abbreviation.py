"""Abbreviation of node names to their distinguishing parts."""

import re
from collections.abc import Sequence

from irdot.graph import Node
from irdot.graph.module_path import ModulePath
from irdot.graph.short_names import MAX_NAME_CHARS, find_common_prefixes, iter_short_names
from irdot.support.key_matching import group_by
from irdot.support.text_formatting import truncate_middle

# A number, a word, an acronym or any other character, with the separator that follows it:
# "layers.12.QKVProj" is "layers.", "12.", "QKV", "Proj". The bounds split a long run of digits or
# letters, so that every token fits into a shortened name.
_TOKEN = re.compile(r"(?:[0-9]{1,12}|[A-Z]?[a-z]{1,15}|[A-Z]{1,12}(?![a-z])|.)[./_]?")
_MAX_COMPARED_CHARS = 1000  # token selection is quadratic in the length of a name


def abbreviate_names(nodes: Sequence[Node], context_nodes: Sequence[Node]) -> dict[int, str]:
    """Return short names by key, without the prefix that most of `context_nodes` share.

    A suffix that repeats the op is dropped too, if the name stays unique. If most names start
    with ``/model/``, the MatMul ``/model/layers.0/q/MatMul`` becomes ``layers.0/q``.
    """
    return abbreviate_with_prefixes(nodes, find_common_prefixes(context_nodes))


def abbreviate_with_prefixes(nodes: Sequence[Node], prefixes: list[str]) -> dict[int, str]:
    """Return names by key, without `prefixes` and shortened to `MAX_NAME_CHARS`."""
    full_names: dict[tuple[str, str], str] = {}  # by op and short name
    names = {}
    for node in nodes:
        for text in iter_short_names(node, prefixes):
            # Use the shortest text that no node of this op with another name has claimed.
            if full_names.setdefault((node.op, text), node.name) == node.name:
                break
        names[node.key] = text
    short = shorten_texts(
        [text for text in names.values() if len(text) > MAX_NAME_CHARS], MAX_NAME_CHARS
    )
    return {key: short.get(text, text) for key, text in names.items()}


def shorten_texts(texts: Sequence[str], limit: int) -> dict[str, str]:
    """Map each text to at most `limit` characters that keep its distinguishing tokens.

    Layer numbers, such as the 3 of ``layers.3``, are kept too. A text is simply truncated in the
    middle if the result is unique and has the same layer numbers.

    >>> names = ["decoder.self_attention.output.dense", "decoder.cross_attention.output.dense"]
    >>> list(shorten_texts(names, 20).values())
    ['decoder.self_…dense', 'decoder.cross_…dense']
    """
    groups = group_by(dict.fromkeys(texts), lambda text: truncate_middle(text, limit))
    short = {}
    for truncated, group in groups.items():
        if len(group) == 1 and (
            ModulePath.parse(truncated).list_indices == ModulePath.parse(group[0]).list_indices
        ):
            short[group[0]] = truncated
        else:
            token_lists = [
                _TOKEN.findall(truncate_middle(text, _MAX_COMPARED_CHARS)) for text in group
            ]
            for text, tokens, differing in zip(
                group, token_lists, _find_distinct_tokens(token_lists)
            ):
                short[text] = _fit_tokens(tokens, differing, limit)
    return short


def _find_distinct_tokens(token_lists: list[list[str]]) -> list[list[int]]:
    """Return, per token list, the indices of tokens not common to all, aligned at either end."""
    from_start = [len(set(column)) == 1 for column in zip(*token_lists)]
    from_end = [len(set(column)) == 1 for column in zip(*map(reversed, token_lists))]
    results = []
    for tokens in token_lists:
        shared = {index for index, same in enumerate(from_start) if same}
        shared |= {len(tokens) - 1 - index for index, same in enumerate(from_end) if same}
        unique = [index for index in range(len(tokens)) if index not in shared]
        # A subsequence of another text has no unique token, so keep the point of divergence.
        divergence = [index for index, same in enumerate(from_start) if not same][:1]
        preceding = [index - 1 for index in divergence if index and not unique]
        results.append([*unique, *divergence, *preceding])
    return results


def _fit_tokens(tokens: list[str], differing: list[int], limit: int) -> str:
    """Join the `tokens` that fit into `limit` characters, with ``…`` in place of the others.

    In order of priority: those at the indices `differing`, numbers, the last token, the token
    before each number, the first token, and then more from the end and from the start.
    """
    numbers = [index for index in range(1, len(tokens)) if tokens[index].rstrip("./").isdigit()]
    last = len(tokens) - 1
    kept: set[int] = set()

    def try_keep(index: int) -> bool:
        fits = len(_join_tokens(tokens, kept | {index})) <= limit
        if fits:
            kept.add(index)
        return fits

    for index in (*differing, *numbers, last, *[index - 1 for index in numbers], 0):
        try_keep(index)
    for direction in (range(last, -1, -1), range(last)):
        for index in direction:
            if not try_keep(index):
                break
    return _join_tokens(tokens, kept)


def _join_tokens(tokens: list[str], kept: set[int]) -> str:
    text, next_index = "", 0
    for index in sorted(kept):
        text += tokens[index] if index == next_index else f"…{tokens[index]}"
        next_index = index + 1
    return text if next_index == len(tokens) else f"{text}…"
