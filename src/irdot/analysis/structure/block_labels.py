"""Titles for repeated blocks, derived from the indices in the names of their nodes.

Each pair of corresponding nodes in two blocks votes for the index at which their names differ.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from irdot.graph import Graph
from irdot.graph.module_path import ModulePath

# Splits stages.2.blocks. into "stages.2." and "blocks.": an index stays with its level.
_LEVEL_START = re.compile(r"(?<=[./])(?=[^0-9])")
_MAX_LISTED_INDICES = 4  # more are abbreviated, which requires a constant stride

BlockKeys = Sequence[int]  # keys; equal positions in two blocks correspond


class _BlockIndex(NamedTuple):
    """A block index in a name: ``model.layers.`` and 3 in ``model.layers.3.mlp``."""

    prefix: str
    number: int


def count_title_votes(graph: Graph, a: BlockKeys, b: BlockKeys) -> int:
    """Return how many node names agree on the index that differs from block `a` to block `b`."""
    return max(map(len, _collect_votes(graph, a, b).values()), default=0)


def format_block_title(graph: Graph, blocks: Sequence[BlockKeys]) -> str:
    """Return a title with the indices of `blocks`, or "" if the names do not index them.

    layers.{1..29}              29 blocks
    flows.{6,4,2}               3 blocks
    layers.{0..11}, 2 in each   6 blocks
    """
    votes = _collect_votes(graph, blocks[0], blocks[-1])
    if not votes:
        return ""
    # A block may extend into the next layer. Use the layer that has most of its nodes.
    best_index = max(votes, key=lambda index: len(votes[index]))
    names = [_get_qualified_name(graph, block[votes[best_index][0]]) for block in blocks]
    indices = [best_index, *[_find_differing_index(name, names[0]) for name in names[1:]]]
    numbers = [index.number for index in indices if index and index.prefix == best_index.prefix]
    if len(set(numbers)) < len(blocks):
        return ""
    name, stride = _shorten_prefix(best_index.prefix), _get_stride(numbers)
    # A block may span `stride` consecutive layers, which then have the most votes.
    ranked = sorted(votes, key=lambda index: -len(votes[index]))
    layers = sorted(
        [index.number for index in ranked if index.prefix == best_index.prefix][:stride]
    )
    if stride > 1 and layers == list(range(layers[0], layers[0] + stride)):
        return f"{name}{{{layers[0]}..{layers[0] + stride * len(blocks) - 1}}}, {stride} in each"
    indices_text = _format_indices(numbers)
    return f"{name}{{{indices_text}}}" if indices_text else ""


def _get_qualified_name(graph: Graph, key: int) -> str:
    """Return the name of node `key`, prefixed with its module if that is stored separately."""
    node = graph.nodes[key]
    return f"{node.module}.{node.name}" if node.module else node.name


def _collect_votes(graph: Graph, first: BlockKeys, last: BlockKeys) -> dict[_BlockIndex, list[int]]:
    """Return, for each index in `first`, the positions whose names have another index in `last`.

    ``model.layers.0.mlp`` and ``model.layers.79.mlp`` vote. ``Add_7`` and ``Add_912`` do not: a
    counter at the end of a name is not an index.
    """
    votes: dict[_BlockIndex, list[int]] = {}
    for position, (a, b) in enumerate(zip(first, last)):
        names = _get_qualified_name(graph, a), _get_qualified_name(graph, b)
        if index := _find_differing_index(*names):
            votes.setdefault(index, []).append(position)
    return votes


@lru_cache(maxsize=4096)  # the candidate starts of a block share most of their pairs
def _find_differing_index(a: str, b: str) -> _BlockIndex | None:
    """Return the index of `a` where it first differs from `b`, unless it ends the name."""
    prefix = ""
    for old, new in zip(ModulePath.parse(a), ModulePath.parse(b)):
        if old != new:
            is_numbered = old.digits and new.digits and old.digits != new.digits
            is_index = is_numbered and old.suffix and old.stem == new.stem
            return _BlockIndex(prefix + old.stem, int(old.digits)) if is_index else None
        prefix += "".join(old)
    return None


def _get_stride(numbers: list[int]) -> int:
    """Return the difference between consecutive `numbers`, or 0 if it is not constant."""
    strides = {later - earlier for earlier, later in pairwise(numbers)}
    return strides.pop() if len(strides) == 1 else 0


def _format_indices(numbers: list[int]) -> str:
    """Format distinct `numbers` as ``1..29``, ``6,4,2`` or ``0,2,..,10``; "" if none applies."""
    if max(numbers) - min(numbers) + 1 == len(numbers):
        return f"{min(numbers)}..{max(numbers)}"
    if len(numbers) <= _MAX_LISTED_INDICES:
        return ",".join(map(str, numbers))
    return f"{numbers[0]},{numbers[1]},..,{numbers[-1]}" if _get_stride(numbers) else ""


def _shorten_prefix(prefix: str) -> str:
    """Return the last level of `prefix`, after the enclosing level if that has digits.

    ``model.encoder.layers.`` gives ``layers.``, and ``net.stages.2.blocks.`` ``stages.2.blocks.``.
    """
    *outer, last = _LEVEL_START.split(prefix)
    return outer[-1] + last if outer and any(map(str.isdecimal, outer[-1])) else last
