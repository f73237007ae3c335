"""Records of what a diff could not compare, with the reason."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.execution.fusions import is_execution_graph
from irdot.compare.options import Aspect, DiffOptions
from irdot.graph import Graph, MissingWeights, Tensor, WeightFile, is_opaque

# report/diff/skipped_comparisons.py formats each kind.
SkipReason = Literal[
    "one_sided",  # the graph titled `source` has no data for the aspect
    "execution_graph",  # exactly one of the graphs is an execution graph
    "operand_order",  # only one graph has the port numbers of some edges
    "objects",  # the attributes `names` hold opaque objects
    "private",  # the attributes `names` differ, and are compared only with rt_info
    "weights_unknown",  # `unknown_count` of `total_count` constants, because of `causes`
    "layers_unknown",  # the weights of the layers `names` have no comparable counterpart
    "weights_unreadable",  # reading the weights raised the error `message`
]


class SkippedComparison(NamedTuple):
    kind: SkipReason
    aspect: Aspect  # the skipped aspect; the record is omitted if the user ignores it
    other_aspects: tuple[Aspect, ...] = ()  # further skipped aspects
    source: str = ""
    unknown_count: int = 0
    total_count: int = 0
    causes: tuple[MissingWeights, ...] = ()  # empty if the weights have incomparable dtypes
    message: str = ""
    names: tuple[str, ...] = ()


_ASPECT_PREDICATES: dict[Aspect, Callable[[Tensor], bool]] = {
    "shapes": lambda tensor: tensor.shape is not None,
    "types": lambda tensor: tensor.dtype is not None,
    "tensor names": lambda tensor: bool(tensor.names),
}


def find_unavailable_aspects(before: Graph, after: Graph) -> Iterator[SkippedComparison]:
    """Yield a record for each aspect that only one of `before` and `after` has data for.

        before: an IR, with a shape on every port
        after:  a DOT file, without shapes

    Here shapes are skipped, rather than all reported as changed.
    """
    has_one_execution_graph = is_execution_graph(before) != is_execution_graph(after)
    for aspect, has_aspect in _ASPECT_PREDICATES.items():
        if aspect == "tensor names" and has_one_execution_graph:
            continue
        lacking_graphs = [
            graph for graph in (before, after) if _is_aspect_missing(graph, has_aspect)
        ]
        if len(lacking_graphs) == 1 and "tensors" in lacking_graphs[0].missing_info:
            yield SkippedComparison("one_sided", aspect, source=lacking_graphs[0].title)
    if has_one_execution_graph:
        yield SkippedComparison(
            "execution_graph", "attrs", other_aspects=("tensor names", "weights", "metadata")
        )


def _is_aspect_missing(graph: Graph, has_aspect: Callable[[Tensor], bool]) -> bool:
    """Return whether `graph` has ops, and `has_aspect` is false for all their outputs."""
    ops = [node for node in graph.nodes.values() if node.role == "op"]
    return bool(ops) and not any(has_aspect(tensor) for node in ops for tensor in node.outputs)


def find_scope_caveats(
    scopes: list[ScopeDiff], options: DiffOptions
) -> Iterator[SkippedComparison]:
    """Yield what could not be compared between the matched nodes of hand-built graphs."""
    if not options.reports_scope_caveats:
        return
    if any(scope.is_order_unknown for scope in scopes) and "position" not in options.ignored:
        yield SkippedComparison("operand_order", "position")
    are_hand_built = "tensors" in scopes[0].before.missing_info & scopes[0].after.missing_info
    if not are_hand_built or "attrs" in options.ignored:
        return
    opaque_names: set[str] = set()
    private_names: set[str] = set()
    for scope in scopes:
        old, new = scope.before.nodes, scope.after.nodes
        attributes = {attribute for key in scope.pairs for attribute in old[key].attrs.items()}
        opaque_names.update(name for name, value in attributes if is_opaque(value))
        for key in scope.pairs.keys() - scope.unchanged_keys:
            a, b = old[key], new[scope.pairs[key]]
            if (
                a.rt_info != b.rt_info
                and a.dialect_spec.attributes.is_literal
                and not options.rt_info
            ):
                private_names.update(name for name, _ in a.rt_info.items() ^ b.rt_info.items())
    opaque_names.update(
        name for name, value in scopes[0].before.metadata.items() if is_opaque(value)
    )
    if names := sorted(opaque_names - options.ignored_attributes):
        yield SkippedComparison("objects", "attrs", names=tuple(names))
    if names := sorted(private_names - options.ignored_attributes):
        yield SkippedComparison("private", "attrs", names=tuple(names))


def build_weights_caveat(
    before: Graph, after: Graph, unknown_count: int, total_count: int
) -> SkippedComparison:
    """Return the record for `unknown_count` of `total_count` constants that were not compared."""
    causes = dict.fromkeys(filter(None, map(_find_missing_weights, (before, after))))
    return SkippedComparison(
        "weights_unknown",
        "weights",
        unknown_count=unknown_count,
        total_count=total_count,
        causes=tuple(causes),
    )


def build_layers_caveat(before: Graph, after: Graph, names: list[str]) -> SkippedComparison:
    """Return the record for the layers `names`, whose weights have incomparable formats."""
    caveat = build_weights_caveat(before, after, len(names), len(names))
    if caveat.causes:
        return caveat
    return SkippedComparison("layers_unknown", "weights", names=tuple(names))


def _find_missing_weights(graph: Graph) -> MissingWeights | None:
    nodes = list(graph.iter_all_nodes())
    blobs = (blob for node in nodes for blob in node.weights.values())
    unreadable_blob = next(
        (blob for blob in blobs if not blob.is_readable and not blob.digest), None
    )
    if unreadable_blob and isinstance(unreadable_blob.store, WeightFile):
        return unreadable_blob.explain_unreadable()
    if unreadable_blob or any(node.role == "const" and not node.weights for node in nodes):
        return MissingWeights("not_held", graph.title)
    return None
