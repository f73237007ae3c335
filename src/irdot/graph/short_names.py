"""Abbreviated node names, which renderings display and name lookup accepts."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from irdot.dialects.generated_names import strip_framework_op
from irdot.graph.node import Node
from irdot.support.text_formatting import escape_unprintable

if TYPE_CHECKING:
    from irdot.graph.model import Graph

MAX_NAME_CHARS = 38

_SEGMENT = re.compile(r"[^/.]*[/.]")
_SAMPLE_SIZE = 200  # names; enough to find the common prefixes
# Of the names that have a further segment. Below 1, since the embedding and the head often differ.
_MIN_PREFIX_FRACTION = 0.7
_MIN_PREFIX_COUNT = 4  # names
_MIN_SAMPLE_FRACTION = 0.25  # of all sampled names, including those without a separator


def get_non_constant_nodes(graph: Graph) -> list[Node]:
    """Return the nodes whose common name prefix a rendering of `graph` omits."""
    return [node for node in graph.order if node.key not in graph.constants]


def find_keys_by_label(graph: Graph, text: str) -> list[int]:
    """Return the keys of the nodes that some rendering of `graph` could label `text`."""
    prefixes = find_common_prefixes(get_non_constant_nodes(graph))
    keys = [
        key
        for key, node in graph.nodes.items()
        if any(_is_abbreviation(full_name, text) for full_name in iter_short_names(node, prefixes))
    ]
    # Constants are usually drawn inside their consumer's box.
    return [key for key in keys if key not in graph.constants] or keys


def _is_abbreviation(full_name: str, text: str) -> bool:
    """Return whether `text` is `full_name`, with ``…`` as a wildcard if that is too long."""
    if len(full_name) <= MAX_NAME_CHARS or "…" not in text:
        return full_name == text
    first, *fragments, last = text.split("…")
    if not full_name.startswith(first) or not full_name.endswith(last):
        return False
    remainder = full_name[len(first) : len(full_name) - len(last)]
    for fragment in fragments:
        if fragment not in remainder:
            return False
        remainder = remainder[remainder.index(fragment) + len(fragment) :]
    return True


def iter_short_names(node: Node, prefixes: list[str]) -> Iterator[str]:
    """Yield the labels of `node`, shortest first, before truncation to `MAX_NAME_CHARS`."""
    name = node.qualified_name
    for prefix in prefixes:
        if name.startswith(prefix):
            name = name[len(prefix) :].lstrip("/.") or name
            break
    short = strip_framework_op(name)
    path, _, last = short.rpartition("/")
    shortest = path if path and last.lower() == node.op.lower() else short
    for text in (shortest, short, name):
        yield escape_unprintable(text)


def find_common_prefixes(nodes: Sequence[Node]) -> list[str]:
    """Return the prefixes that most names share, longest first, with each separator.

    ``layers`` stays with its index: names like ``net.encoder.layers.3.q`` give ``net.encoder.``,
    ``net.encoder/``, ``net.`` and ``net/``.
    """
    names = [node.qualified_name for node in nodes[:: len(nodes) // _SAMPLE_SIZE + 1]]
    prefixes = [""]
    tails = [name[: 10 * MAX_NAME_CHARS] for name in names]  # bounds the time for a huge name
    min_count = max(_MIN_PREFIX_COUNT, _MIN_SAMPLE_FRACTION * len(names))
    while True:
        heads = Counter(match[0] for match in map(_SEGMENT.match, tails) if match)
        head, count = heads.most_common(1)[0] if heads else ("", 0)
        tails = [tail[len(head) :] for tail in tails if tail.startswith(head)]
        is_indexed = head[:1].isdigit() or any(tail[:1].isdigit() for tail in tails)
        if count < max(min_count, _MIN_PREFIX_FRACTION * heads.total()) or is_indexed:
            return [prefix[:-1] + end for prefix in reversed(prefixes[1:]) for end in "./"]
        prefixes.append(prefixes[-1] + head)
