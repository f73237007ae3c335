"""Whether two graphs are similar enough for rewrites to describe their differences."""

from irdot.analysis.constants.affine_chains import is_layer
from irdot.compare.changes.field_changes import get_field_kinds
from irdot.compare.diff import Diff
from irdot.compare.execution import has_execution_graph, is_same_model

_MIN_COMMON_FRACTION = 0.5  # of the ops or layers of the smaller graph
_MIN_OP_COUNT = 20  # smaller graphs always count as similar
_MAX_READABLE_REWRITES = 8  # graphs with up to this many are similar, if most nodes match


def has_low_similarity(diff: Diff) -> bool:
    """Return whether most ops of `diff` changed their name or op, in many different ways.

    A model is similar to its copy with every node renamed, which is one rewrite. Two exports of one
    model are similar too, since their layers match by weights.
    """
    op_count = _count_smaller_graph_ops(diff)
    if op_count < _MIN_OP_COUNT:
        return False
    if has_execution_graph(diff.scopes[0]):
        return not is_same_model(diff.scopes[0])
    is_readable = (
        len(diff.rewrites) <= _MAX_READABLE_REWRITES
        and len(diff.scopes[0].pairs) > _MIN_COMMON_FRACTION * op_count
    )
    if is_readable or compute_preserved_fraction(diff) >= _MIN_COMMON_FRACTION:
        return False
    layer_count = min(
        sum(is_layer(graph, node) for node in graph.nodes.values())
        for graph in (diff.before, diff.after)
    )
    return (
        not layer_count
        or diff.explanation.similar_layer_count <= _MIN_COMMON_FRACTION * layer_count
    )


def compute_preserved_fraction(diff: Diff) -> float:
    """Return the fraction of the smaller graph's ops that are matched with equal name and op."""
    scope = diff.scopes[0]
    changed_keys = {key for key, fields in scope.changed.items() if "op" in get_field_kinds(fields)}
    changed_keys.update(scope.renamed)
    preserved = [
        key
        for key in scope.pairs
        if key not in changed_keys and scope.before.nodes[key].role == "op"
    ]
    return len(preserved) / _count_smaller_graph_ops(diff)


def _count_smaller_graph_ops(diff: Diff) -> int:
    return min(
        sum(node.role == "op" for node in graph.nodes.values())
        for graph in (diff.before, diff.after)
    )
