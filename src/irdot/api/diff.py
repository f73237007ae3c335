"""The public `diff` function."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, overload

from irdot.compare.diff import Diff, compute_diff
from irdot.compare.options import parse_ignore
from irdot.compare.skipped_comparisons import find_unavailable_aspects
from irdot.compare.weights.byte_comparison import ProgressCallback
from irdot.errors import IrdotWarning, UsageError
from irdot.formats.load import Source, is_instance, load
from irdot.graph import Graph
from irdot.support.text_formatting import split_list_option

if TYPE_CHECKING:
    from irdot.trace.history import History
    from irdot.trace.trace_diff import TraceDiff


@overload
def diff(before: History, after: History) -> TraceDiff: ...


@overload
def diff(
    before: Source,
    after: Source,
    *,
    ignore: str | Iterable[str] = (),
    match: Literal["auto", "names"] = "auto",
    rt_info: bool = False,
    progress: ProgressCallback | None = None,
) -> Diff: ...


def diff(
    before: Source,
    after: Source,
    *,
    ignore: str | Iterable[str] = (),
    match: Literal["auto", "names"] = "auto",
    rt_info: bool = False,
    progress: ProgressCallback | None = None,
) -> Diff | TraceDiff:
    """Compare two graphs, which may have different formats, or two traces.

    Args:
        before: The old graph: a path, an in-memory graph, or a `Trace`.
        after: The new graph or trace.
        ignore: Any of names, shapes, types, attrs, weights, metadata (of the model, with its
            opsets), version (the opset) and position (of inputs and outputs), or an attribute
            name. For an attribute named like one of these, write ``"position attribute"``.
        match: ``"auto"`` matches nodes by name and then by structure; ``"names"`` only by name.
        rt_info: Compare the rt_info of nodes and tensors, and the model's provenance.
        progress: Called with the number of weight bytes compared so far, and their total.

    Returns:
        A `Diff`, whose `str()` is the report of `irdot diff`. For two traces, a `TraceDiff` of
        the passes whose changes differ, as from `irdot trace --against`.

    Raises:
        LoadError: A source cannot be read, or its weights have changed since it was loaded.
        UsageError: `match` is invalid, only one argument is a trace, or traces are combined with
            `ignore`, `match` or `rt_info`.

    >>> changes = diff("samples/transformer.xml", "samples/transformer_fused.xml")
    >>> changes.same, changes.rewrites[1].summary
    (False, 'Sigmoid, Multiply => Swish')
    """
    if match not in ("auto", "names"):
        raise UsageError(f"match must be 'auto' or 'names', not '{match}'")
    if _is_trace(before) or _is_trace(after):
        if not (_is_trace(before) and _is_trace(after)):
            raise UsageError("a trace can only be compared with another trace")
        if ignore or rt_info or match != "auto":
            raise UsageError(
                "ignore, match and rt_info do not apply to traces, which are compared as they were "
                "recorded; pass `ignore` to each Trace"
            )
        from irdot.trace.trace_diff import TraceDiff

        return TraceDiff(before, after)
    graphs = load(before), load(after)
    options = parse_ignore(split_list_option(ignore))
    options = options._replace(by_structure=match == "auto", rt_info=rt_info)
    _warn_unknown_attributes(options.ignored_attributes, graphs)
    return compute_diff(*graphs, options, list(find_unavailable_aspects(*graphs)), progress)


def _is_trace(item: object) -> bool:
    return is_instance(item, "irdot.trace.history", "History")


def _warn_unknown_attributes(attributes: frozenset[str], graphs: tuple[Graph, Graph]) -> None:
    if not attributes:
        return
    existing_names = {
        name for graph in graphs for node in graph.iter_all_nodes() for name in node.attrs
    }
    if unknown_names := attributes - existing_names:
        names = ", ".join(map(repr, sorted(unknown_names)))
        warnings.warn(
            f"ignore: no aspect or attribute is named {names}; "
            "expected names, shapes, types, attrs, weights, metadata or an attribute name",
            IrdotWarning,
            stacklevel=3,
        )
