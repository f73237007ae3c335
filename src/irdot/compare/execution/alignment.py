"""Alignment of the nodes of two execution graphs that execute the same layers."""

from collections import defaultdict
from typing import NamedTuple

from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.execution.dataflow import DataFlow, find_adapters
from irdot.compare.execution.fusions import MIN_RELATED_FRACTION, parse_layer_names
from irdot.compare.rewrites.change_clusters import SIDES, SidedKey
from irdot.dialects.generated_names import get_name_pattern
from irdot.graph import Node
from irdot.graph.traversal import find_reachable


class AlignedNodes(NamedTuple):
    """The nodes before and after that execute the same layers, in topological order."""

    old: list[int]
    new: list[int]
    layer_nodes: dict[str, tuple[int, int]]  # the keys before and after, by layer name


def are_related(scope: ScopeDiff) -> bool:
    """Return whether enough ops of the smaller graph list a layer that the other graph lists."""
    before, after = _build_data_flows(scope)
    layer_nodes = _match_layers(scope, before, after).values()
    common_keys = {old for old, _ in layer_nodes if scope.before.nodes[old].role == "op"}
    common_keys.update(
        key
        for key in scope.pairs.keys() & before.producers.keys()
        if (node := scope.before.nodes[key]).role == "op"
        and _get_name_patterns(node) == _get_name_patterns(scope.get_matched_node(key))
    )
    op_counts = [
        sum(flow.graph.nodes[key].role == "op" for key in flow.producers)
        for flow in (before, after)
    ]
    return len(common_keys) >= MIN_RELATED_FRACTION * min(op_counts)


def _get_name_patterns(node: Node) -> list[str]:
    return [node.op, *map(get_name_pattern, parse_layer_names(node))]


def align_nodes(scope: ScopeDiff) -> list[AlignedNodes]:
    """Group the data-dependent nodes that are matched or that list the same layer.

        before: conv, which lists "conv,relu"
        after:  conv -> relu

    All three form one group. An ungrouped node whose consumers are all in such a group joins it,
    since the parts of a split layer have compiler-generated names.
    """
    before, after = _build_data_flows(scope)
    layer_nodes = _match_layers(scope, before, after)
    matched = [
        (a, b) for a, b in scope.pairs.items() if a in before.producers and b in after.producers
    ]
    neighbors = defaultdict(list)
    for a, b in [*matched, *layer_nodes.values()]:
        neighbors[SidedKey("before", a)].append(SidedKey("after", b))
        neighbors[SidedKey("after", b)].append(SidedKey("before", a))
    groups: dict[SidedKey, SidedKey] = {}  # the representative of each node's group
    for ref in neighbors:
        if ref not in groups:
            groups.update(dict.fromkeys(find_reachable([ref], neighbors.__getitem__), ref))
    # The groups in which one node corresponds to several, since a fusion changed.
    regrouped = {groups[ref] for ref, others in neighbors.items() if len(set(others)) > 1}
    aligned: dict[SidedKey, AlignedNodes] = defaultdict(lambda: AlignedNodes([], [], {}))
    for side, flow in zip(SIDES, (before, after)):
        for key in reversed(flow.producers):
            consumer_groups = {
                groups.get(SidedKey(side, consumer)) for consumer in flow.consumers[key]
            }
            group = consumer_groups.pop() if len(consumer_groups) == 1 else None
            if group and group in regrouped and flow.graph.nodes[key].role == "op":
                groups.setdefault(SidedKey(side, key), group)
        for key in flow.producers:
            if group := groups.get(SidedKey(side, key)):
                (aligned[group].new if side == "after" else aligned[group].old).append(key)
    for name, (a, b) in layer_nodes.items():
        aligned[groups[SidedKey("before", a)]].layer_nodes[name] = a, b
    return list(aligned.values())


def _build_data_flows(scope: ScopeDiff) -> tuple[DataFlow, DataFlow]:
    before, after = scope.before, scope.after
    return DataFlow(before, find_adapters(before)), DataFlow(after, find_adapters(after))


def _match_layers(
    scope: ScopeDiff, before: DataFlow, after: DataFlow
) -> dict[str, tuple[int, int]]:
    """Map each layer name that both graphs list to the keys of its nodes before and after.

    Each compilation renumbers generated names, so a name such as Add_7 counts only if the nodes are
    matched, or one is matched with a neighbor of the other.
    """
    old, new = _map_layers_to_nodes(before), _map_layers_to_nodes(after)
    layer_nodes = {}
    for name, a in old.items():
        if (b := new.get(name)) is None:
            continue
        a_neighbors = {scope.pairs.get(key) for key in before.producers[a] | before.consumers[a]}
        b_neighbors = {b, *after.producers[b], *after.consumers[b]}
        if get_name_pattern(name) or scope.pairs.get(a) in b_neighbors or b in a_neighbors:
            layer_nodes[name] = a, b
    return layer_nodes


def _map_layers_to_nodes(flow: DataFlow) -> dict[str, int]:
    """Map each layer name to the node with that name, or else to the last node that lists it."""
    keys_by_layer: dict[str, int] = {}
    for key in flow.producers:
        for name in parse_layer_names(flow.graph.nodes[key]):
            if name not in keys_by_layer or flow.graph.nodes[keys_by_layer[name]].name != name:
                keys_by_layer[name] = key
    return keys_by_layer
