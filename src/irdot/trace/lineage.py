"""Tracking of each node through a series of diffs, by the node matching rather than by name."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from irdot.compare.changes.field_changes import FieldChange
from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.diff import Diff
from irdot.compare.rewrites.rewrite_descriptors import RewriteDescriptor
from irdot.compare.rewrites.rewrite_instances import RewriteInstance
from irdot.graph import Graph, Node, NodeId, SubgraphPath
from irdot.graph.lookup import compile_glob

# report/trace/events.py formats each kind.
EventKind = Literal[
    "changed",  # in `fields`, or only in its name
    "became",  # the op `op`
    "fused",  # with others, into the node `op`, `name`
    "replaced",  # by the node `op`, `name`
    "removed",
    "made",
    "rewired",  # its input `port` comes from the node `name`
    "removed_with_body",
    "made_with_body",
]


class NodeEvent(NamedTuple):
    """What one step did to one node."""

    step: int  # an index into the trace's steps
    kind: EventKind
    descriptor: RewriteDescriptor  # of the rewrite instance that caused the event
    new_name: str | None = None  # if the node was renamed
    fields: tuple[FieldChange, ...] = ()
    op: str = ""
    name: str = ""
    port: int = 0
    successor: int | None = None  # the id of the history that continues this one


class NodeHistory(NamedTuple):
    """The names and events of one node, from its first appearance."""

    op: str
    names: list[str]  # in chronological order
    events: list[NodeEvent]


class ScopeHistoryIds(NamedTuple):
    """The history id of each node of a scope, by its key on each side of a diff."""

    before: dict[int, int]
    after: dict[int, int]


class Lineage:
    """The histories of the nodes of one graph. A history id is an index into `histories`."""

    def __init__(self, graph: Graph) -> None:
        self.histories: list[NodeHistory] = []
        # The history ids for the scopes of each `Step.diff`.
        self.pruned_scope_ids: dict[ScopeDiff, ScopeHistoryIds] = {}
        self._current: dict[SubgraphPath, dict[int, int]] = {
            scope.address: {
                key: self._start_history(node) for key, node in scope.graph.nodes.items()
            }
            for scope in graph.scopes()
        }

    def get_history_id(self, node_id: NodeId) -> int:
        """Return the history id of the node `node_id` of the latest graph."""
        path, key = node_id
        return self._current[path][key]

    def advance(self, diff: Diff, step: int, pruned_diff: Diff | None = None) -> None:
        """Advance to the graph after `diff`, and record the events of the step at index `step`."""
        ids_by_scope = self._propagate_ids(diff)
        ids_by_paths = {_get_subgraph_paths(scope): ids for scope, ids in ids_by_scope.items()}
        for scope in pruned_diff.scopes if pruned_diff else ():
            before, after = ids_by_paths[_get_subgraph_paths(scope)]
            self.pruned_scope_ids[scope] = ScopeHistoryIds(
                {key: before[key] for key in scope.before.nodes},
                {key: after[key] for key in scope.after.nodes},
            )
        for rewrite in diff.rewrites:
            for instance, descriptor in zip(rewrite.instances, rewrite.descriptors):
                for history_id, event in _iter_events(instance, ids_by_scope, step, descriptor):
                    self.histories[history_id].events.append(event)

    def iter_matching(self, glob: str) -> Iterator[tuple[NodeHistory, list[NodeEvent]]]:
        """Yield each history with a name that matches `glob`, with its successors' events too."""
        is_match = compile_glob(glob)
        for history in self.histories:
            if any(map(is_match, history.names)):
                events = list(history.events)
                while events and (last := events[-1]).successor is not None:
                    later = [e for e in self.histories[last.successor].events if e.step > last.step]
                    if not later:
                        break
                    events += later
                yield history, events

    def _start_history(self, node: Node) -> int:
        self.histories.append(NodeHistory(node.op, [node.name], []))
        return len(self.histories) - 1

    def _propagate_ids(self, diff: Diff) -> dict[ScopeDiff, ScopeHistoryIds]:
        """Give each node after `diff` the history of its matched node, or a new history."""
        ids_by_scope, current = {}, {}
        for scope in diff.scopes:
            old_path, new_path = _get_subgraph_paths(scope)
            before = {} if old_path is None else self._current.get(old_path, {})
            after = {new: before[old] for old, new in scope.pairs.items()}
            after |= {key: self._start_history(scope.after.nodes[key]) for key in scope.added}
            for key in scope.renamed + scope.renumbered:
                self.histories[before[key]].names.append(scope.get_matched_node(key).name)
            ids_by_scope[scope] = ScopeHistoryIds(before, after)
            if new_path is not None:
                current[new_path] = after
        self._current = current
        return ids_by_scope


def _get_subgraph_paths(scope: ScopeDiff) -> tuple[SubgraphPath | None, SubgraphPath | None]:
    """Return the subgraph paths of `scope` before and after; None where its parent is missing."""
    if scope.parent is None:
        return (), ()

    def extend_path(outer: SubgraphPath | None, key: int | None) -> SubgraphPath | None:
        return None if outer is None or key is None else (*outer, (key, scope.body_index))

    before, after = _get_subgraph_paths(scope.parent.scope)
    return extend_path(before, scope.parent.old), extend_path(after, scope.parent.new)


def _iter_events(
    instance: RewriteInstance,
    ids_by_scope: dict[ScopeDiff, ScopeHistoryIds],
    step: int,
    descriptor: RewriteDescriptor,
) -> Iterator[tuple[int, NodeEvent]]:
    """Yield the history id and the event of each node that `instance` affects."""
    scope, history_ids = instance.scope, ids_by_scope[instance.scope]
    if instance.old:
        removal = _build_removal_event(instance, history_ids, step, descriptor)
        for key in instance.old:
            event = removal
            if key in scope.pairs:
                event = _build_change_event(scope, key, step, descriptor, is_replaced=True)
            yield history_ids.before[key], event
    for key in instance.kept:
        event = _build_change_event(scope, key, step, descriptor, is_replaced=False)
        yield history_ids.before[key], event
    for key in instance.added:
        yield history_ids.after[key], NodeEvent(step, "made", descriptor)
    new = set(instance.new)
    for edge in instance.edges_added:
        if edge.target not in new:
            source = scope.after.nodes[edge.source]
            event = NodeEvent(step, "rewired", descriptor, name=source.name, port=edge.target_port)
            yield history_ids.after[edge.target], event
    for body in instance.bodies:
        for key in body.removed:
            yield ids_by_scope[body].before[key], NodeEvent(step, "removed_with_body", descriptor)
        for key in body.added:
            yield ids_by_scope[body].after[key], NodeEvent(step, "made_with_body", descriptor)


def _build_removal_event(
    instance: RewriteInstance,
    history_ids: ScopeHistoryIds,
    step: int,
    descriptor: RewriteDescriptor,
) -> NodeEvent:
    """Return the event of the removed nodes, whose successor is the last new op, if any.

        before: x -> Sigmoid -> Multiply
        after:  x -> Swish

    There are fewer new ops than old, so the Sigmoid is "fused" into the Swish, not "replaced".
    """
    new = [instance.scope.after.nodes[key] for key in instance.new]
    ops = [node for node in new if node.role != "const"] or new
    if not ops:
        return NodeEvent(step, "removed", descriptor)
    kind: EventKind = "fused" if len(instance.old) > len(ops) else "replaced"
    last = ops[-1]
    return NodeEvent(
        step, kind, descriptor, op=last.op, name=last.name, successor=history_ids.after[last.key]
    )


def _build_change_event(
    scope: ScopeDiff, key: int, step: int, descriptor: RewriteDescriptor, is_replaced: bool
) -> NodeEvent:
    old, new = scope.before.nodes[key], scope.get_matched_node(key)
    new_name = None if old.name == new.name else new.name
    if is_replaced and old.op != new.op:
        return NodeEvent(step, "became", descriptor, new_name, op=new.op)
    return NodeEvent(step, "changed", descriptor, new_name, tuple(scope.changed.get(key, ())))
