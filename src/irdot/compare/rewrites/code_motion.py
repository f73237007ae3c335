"""Detection of ops that a pass moved along a path, as when a Transpose sinks past a Relu."""

from collections.abc import Iterator
from typing import NamedTuple

from irdot.analysis.constants.constant_operands import iter_constant_operands
from irdot.compare.changes.field_changes import TENSOR_TYPE_KINDS, get_field_kinds
from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.rewrites.change_clusters import ChangeClusters
from irdot.compare.rewrites.grouping import ChangeGroup
from irdot.graph import Graph, Node, OutputRef
from irdot.graph.traversal import get_consumer_keys, get_producer_keys

_MAX_MOVE_HOPS = 6  # the number of ops that a moved op may cross
_MAX_VISITED_NODES = 64  # per search in `_find_paths`


class OpMove(NamedTuple):
    old: Node
    new: Node
    crossed: list[Node]  # the nodes of the graph before that it moved past


def merge_moves(groups: list[ChangeGroup], clusters: ChangeClusters) -> dict[ChangeGroup, OpMove]:
    """Merge the groups of each move into one, and remove the others from `groups`.

        before: x -> Transpose -> Relu -> y
        after:  x -> Relu -> Transpose -> y

    If the Transposes are matched, three inputs are rewired. If not, one is removed and one added.
    """
    moves: dict[ChangeGroup, OpMove] = {}
    merged: set[ChangeGroup] = set()
    groups_by_node = {group.node: group for group in groups if group.node is not None}
    for move, (first, *others) in [
        *_iter_matched_moves(groups, clusters),
        *_iter_recreated_moves(groups, clusters),
    ]:
        if not merged.isdisjoint([first, *others]) or not moves.keys().isdisjoint([first, *others]):
            continue
        for node in (move.old, *move.crossed):
            fields = clusters.scope.changed.get(node.key, ())
            group = groups_by_node.get(node.key)
            if (
                group
                and group not in merged
                and get_field_kinds(fields) <= {*TENSOR_TYPE_KINDS, "tensor_names"}
            ):
                others.append(group)
        for other in others:
            first.instance.absorb(other.instance)
        merged.update(others)
        moves[first] = move
    groups[:] = [group for group in groups if group not in merged]
    return moves


def _iter_matched_moves(
    groups: list[ChangeGroup], clusters: ChangeClusters
) -> Iterator[tuple[OpMove, list[ChangeGroup]]]:
    """Yield the matched nodes without which both graphs have the same edges, with their groups."""
    scope = clusters.scope
    by_target = {
        group.instance.edges_removed[0].target: group
        for group in groups
        if group.instance.edges_removed
        and not (group.instance.old or group.instance.new or group.pairs)
        and group.node is None
    }
    nodes = [scope.before.nodes[key] for key in by_target]
    # If two ops swap, either one may be said to have moved. Layout ops go first, activations last.
    nodes.sort(key=lambda node: (node.spec.family != "layout", node.spec.family == "activation"))
    for old in nodes:
        new = scope.get_matched_node(old.key)
        if (
            len(_get_data_producers(scope.before, old)) != 1
            or len(_get_data_producers(scope.after, new)) != 1
        ):
            continue
        consumers = {edge.target for edge in scope.before.consumers[old.key]}
        consumers_after = get_consumer_keys(scope.after, new.key)
        consumers.update(clusters.get_keys_before(consumers_after))
        if not (
            all(key in clusters.keys_before for key in consumers_after)
            and consumers <= by_target.keys()
            and all(_has_same_inputs_without(old, key, clusters) for key in consumers)
        ):
            continue
        start = _get_data_producers(scope.before, old)[0]
        end = clusters.keys_before.get(_get_data_producers(scope.after, new)[0])
        if crossed := _find_path(scope.before, old.key, end) or _find_path(
            scope.before, end, start
        ):
            keys = old.key, *sorted(consumers)
            yield OpMove(old, new, crossed), [by_target[key] for key in keys]


def _has_same_inputs_without(moved: Node, consumer: int, clusters: ChangeClusters) -> bool:
    scope = clusters.scope
    old = _get_inputs_without(scope.before, scope.before.nodes[consumer], moved)
    new = _get_inputs_without(
        scope.after, scope.get_matched_node(consumer), scope.get_matched_node(moved.key)
    )
    return [ref and (scope.pairs.get(ref.node_key, -1), ref.output_index) for ref in old] == new


def _get_inputs_without(graph: Graph, consumer: Node, moved: Node) -> list[OutputRef | None]:
    bypass = next(ref for ref in moved.producer_refs if ref.node_key not in graph.constants)
    return [
        bypass if input_port.source == moved.key else input_port.output_ref
        for input_port in consumer.inputs
    ]


def _iter_recreated_moves(
    groups: list[ChangeGroup], clusters: ChangeClusters
) -> Iterator[tuple[OpMove, list[ChangeGroup]]]:
    """Yield the ops that were inserted near a removed op of the same type, with their groups."""
    before, after = clusters.scope.before, clusters.scope.after
    removed, inserted = {}, []
    for group in groups:
        old = [before.nodes[key] for key in group.instance.old if key not in before.constants]
        new = [after.nodes[key] for key in group.instance.new if key not in after.constants]
        is_same_op = len(old) == len(new) == 1 and old[0].op == new[0].op  # matched by tensor name
        if is_same_op or (len(old) == 1 and not group.instance.new and group.instance.edges_added):
            removed[old[0].key] = group
        if is_same_op or (
            len(new) == 1 and not group.instance.old and group.instance.edges_removed
        ):
            inserted.append((new[0], group))
    for node, group in inserted if removed else ():
        producers = _get_data_producers(after, node)
        if len(producers) != 1 or producers[0] not in clusters.keys_before:
            continue
        for upstream in (True, False):
            paths = _find_paths(
                before, clusters.keys_before[producers[0]], upstream, set(removed), node.op
            )
            if paths := {key: path for key, path in paths.items() if path}:
                first, crossed = next(iter(paths.items()))
                if _has_same_weights(clusters.scope, before.nodes[first], node):
                    yield (
                        OpMove(before.nodes[first], node, crossed),
                        list(dict.fromkeys([group, *[removed[key] for key in paths]])),
                    )
                break


def _has_same_weights(scope: ScopeDiff, old: Node, new: Node) -> bool:
    """Return whether `old` and `new` have the same, unchanged large constant operands."""
    before, after = (
        [
            key
            for operand in iter_constant_operands(graph, node)
            if not operand.is_small
            for key in operand.chain
        ]
        for graph, node in ((scope.before, old), (scope.after, new))
    )
    are_matched = [scope.pairs.get(key) for key in before] == after
    return are_matched and scope.changed.keys().isdisjoint(before)


def _get_data_producers(graph: Graph, node: Node) -> list[int]:
    return [key for key in get_producer_keys(node) if key not in graph.constants]


def _find_path(graph: Graph, source: int | None, target: int | None) -> list[Node]:
    """Return the nodes after `source` up to `target` inclusive, or [] if no short path exists."""
    if source is None or target is None:
        return []
    return _find_paths(graph, target, True, {source}, graph.nodes[source].op).get(source, [])


def _find_paths(
    graph: Graph, start: int, upstream: bool, targets: set[int], op: str
) -> dict[int, list[Node]]:
    """Map each of `targets` of type `op` to the nodes between it and the output of `start`.

    Paths are in topological order. None crosses a contraction, since an op on its other side has
    a different meaning.
    """
    target_paths = {}
    paths: dict[int, list[Node]] = {start: []}
    queue = [start]
    for key in queue:  # extended during iteration
        node, path = graph.nodes[key], paths[key]
        if upstream or key != start:
            if key in targets:
                if node.op == op:
                    target_paths[key] = path[::-1] if upstream else path
                continue
            path = [*path, node]
        if (
            len(path) > _MAX_MOVE_HOPS
            or len(queue) > _MAX_VISITED_NODES
            or (path and node.spec.family == "product")
        ):
            continue
        neighbors = _get_data_producers(graph, node) if upstream else get_consumer_keys(graph, key)
        for other in neighbors:
            if other not in paths:
                paths[other] = path
                queue.append(other)
    return target_paths
