"""`find`, `near_misses`, `rewrite` and `simplify`."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from irdot.analysis.patterns.matcher import Match, compile_pattern, find_matches
from irdot.analysis.patterns.model_optimizer_patterns import PatternEdgeList, PatternNodeList
from irdot.analysis.patterns.near_misses import NearMiss, find_near_misses
from irdot.analysis.patterns.rewrite import Replacement, replace_matches
from irdot.analysis.patterns.simplification import simplify_graph
from irdot.formats.load import Source, load
from irdot.graph import Graph
from irdot.support.memory_control import suspend_gc


def find(
    source: Source,
    pattern: str | None = None,
    *,
    nodes: PatternNodeList | None = None,
    edges: PatternEdgeList = (),
) -> list[Match]:
    """Find every match of a pattern, including those in subgraphs.

    Args:
        source: A path or a graph in memory.
        pattern: The pattern as text, as for `irdot find`.
        nodes: Instead of `pattern`, a list of (label, conditions) in Model Optimizer's form.
        edges: The edges between `nodes`, as (label, label) or (label, label, ports).

    Returns:
        The matches of each graph, in topological order.

    Raises:
        LoadError: The source cannot be read.
        UsageError: The pattern is invalid; the message shows the position.

    >>> match = find("samples/transformer.xml", "Multiply($x, Sigmoid($x))")[0]
    >>> match.root.name, match["x"].name
    ('layers.0.mlp/act', 'layers.0.mlp.up')
    """
    matchers = compile_pattern(pattern, nodes, edges)
    graph = load(source)
    if pattern is None:  # `nodes` may contain user callbacks, which need the collector
        return find_matches(graph, matchers)
    with suspend_gc():
        return find_matches(graph, matchers)


def near_misses(
    source: Source,
    pattern: str | None = None,
    *,
    nodes: PatternNodeList | None = None,
    edges: PatternEdgeList = (),
) -> list[NearMiss]:
    """Find the nodes that almost match a pattern.

    Args:
        source: A path or a graph in memory.
        pattern: The pattern as text, as for `find`.
        nodes: Instead of `pattern`, a list of (label, conditions), as for `find`.
        edges: The edges between `nodes`.

    Returns:
        Each near miss with its first failed condition, closest first.

    Raises:
        LoadError: The source cannot be read.
        UsageError: The pattern is invalid; the message shows the position.

    >>> near_misses("samples/cnn.xml", "Convolution[strides=2,2]")[0].reason
    'Convolution has strides=1,1, not 2,2'
    """
    matchers = compile_pattern(pattern, nodes, edges)
    return find_near_misses(load(source), matchers)


def rewrite(
    source: Source, pattern: str | Mapping[str, Any], fn: Callable[[Match], Replacement]
) -> Graph:
    """Replace the root of each match of a pattern, including matches in subgraphs.

    Args:
        source: A path or a graph in memory. It is not modified.
        pattern: Text, or a mapping with the ``nodes`` and ``edges`` of `find`.
        fn: Called with each match. It returns a `New` node, which inherits the root's name and
            outputs; an existing node or input, to bypass the match; a list of those, one per
            output; or None to leave the match unchanged.

    Returns:
        The new graph. Matched nodes that still have consumers are kept.

    Raises:
        LoadError: The source cannot be read.
        UsageError: The pattern is invalid, or `fn` returned an incompatible replacement.

    >>> import irdot
    >>> def fuse(match):
    ...     return irdot.New("Swish", match["x"])
    >>> fused = rewrite("samples/transformer.xml", "Multiply($x, Sigmoid($x))", fuse)
    >>> irdot.stats(fused).ops["Swish"]
    4
    """
    matchers = (
        compile_pattern(pattern) if isinstance(pattern, str) else compile_pattern(None, **pattern)
    )
    return replace_matches(load(source), matchers, fn)


def simplify(
    source: Source, hide: str | Iterable[str] = (), collapse: str | Iterable[str] = ()
) -> Graph:
    """Hide or collapse ops, to view or compare a graph without them.

    Args:
        source: A path or a graph in memory. It is not modified.
        hide: Ops to bypass and remove, such as ``"Convert,FakeQuantize"``.
        collapse: Rules of the form ``NAME=PATTERN``. Each match becomes one node of op NAME.

    Returns:
        The new graph. `collapse` is applied before `hide`.

    Raises:
        LoadError: The source cannot be read.
        UsageError: A rule of `collapse` is invalid.

    >>> simplify("samples/cnn_int8.xml", hide="FakeQuantize").node_count
    53
    """
    graph = load(source)
    with suspend_gc():
        return simplify_graph(graph, hide, collapse)
