"""Diffs with an execution graph, in which each node lists the model layers that it executes.

A layer is a node of the model. An adapter is an op that lists no layer, such as a Reorder. A stub
is an output that lists none.

dataflow.py                the data edges of a graph, without constants and shape arithmetic
fusions.py                 the layers that each node lists
fusion_groups.py           which nodes execute which layers of a model
model_to_execution.py      the changes between a model and its execution graph
alignment.py               which nodes of two execution graphs execute the same layers
execution_to_execution.py  the changes between two execution graphs
change_assignment.py       the assignment of each change to one rewrite instance
interface_changes.py       the changes to graph inputs and outputs
timings.py                 the changes in execution time

Every diff imports this file, so it imports most of the others only for an execution graph.
"""

from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.execution.fusions import is_execution_graph, map_fused_layers
from irdot.compare.rewrites.rewrite_descriptors import ClassifiedInstance


def has_execution_graph(scope: ScopeDiff) -> bool:
    return scope.parent is None and any(map(is_execution_graph, (scope.before, scope.after)))


def is_same_model(scope: ScopeDiff) -> bool:
    """Return whether `scope` is a model and its execution graph, or two graphs of one model."""
    if not has_execution_graph(scope):
        return False
    before, after = scope.before, scope.after
    if is_execution_graph(before) and is_execution_graph(after):
        from irdot.compare.execution.alignment import are_related

        return are_related(scope)
    return bool(map_fused_layers(before, after) or map_fused_layers(after, before))


def classify_execution_changes(scope: ScopeDiff) -> list[ClassifiedInstance]:
    """Partition the changes of `scope`, for which `is_same_model` holds, into instances."""
    from irdot.compare.execution.execution_to_execution import diff_execution_graphs
    from irdot.compare.execution.model_to_execution import diff_model_and_execution

    if is_execution_graph(scope.before) and is_execution_graph(scope.after):
        return diff_execution_graphs(scope)
    return diff_model_and_execution(scope)
