"""Mapping of the nodes of an execution graph to the model layers that they execute.

The layer lists are incomplete: a pass that replaces a pattern keeps one name, and may generate
others. Unlisted layers are inferred from the edges; ambiguous ones are left out of all groups.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from irdot.compare.execution.dataflow import DataFlow, find_adapters, is_stub
from irdot.compare.execution.fusions import map_fused_layers, parse_layer_names
from irdot.dialects.generated_names import is_generated
from irdot.graph import Graph, are_incompatible
from irdot.support.key_matching import group_by


class FusionGroup(NamedTuple):
    """Nodes of the execution graph and the model layers fused into them, in topological order."""

    node: int  # the node that lists layers; any other is upstream of it
    layer: int  # the layer that is matched with `node`
    nodes: list[int]
    layers: list[int]
    unlisted: list[int]  # the `layers` that are inferred from the edges
    has_same_inputs: bool  # both sides consume data from the same groups


class _Membership:
    """The group membership in one graph. In both graphs, a group's id is `FusionGroup.node`."""

    def __init__(self, flow: DataFlow, groups: dict[int, int]) -> None:
        self.flow, self.nodes = flow, flow.graph.nodes
        self.groups = groups  # the group id by node key

    def collect_members(self) -> dict[int, list[int]]:
        """Return the node keys of each group, in topological order."""
        keys = [node.key for node in self.flow.graph.order if node.key in self.groups]
        return group_by(keys, self.groups.__getitem__)

    def find_ungrouped(self) -> list[int]:
        return [key for key in self.flow.producers if key not in self.groups]

    def get_groups(self, keys: Iterable[int]) -> frozenset[int | None]:
        return frozenset(self.groups.get(key) for key in keys)

    def find_upstream_groups(self, keys: Iterable[int]) -> frozenset[int | None]:
        return self.get_groups(self.flow.find_nearest_upstream(keys, self.groups))

    def find_adjacent_groups(self, key: int) -> frozenset[int | None]:
        return self.find_upstream_groups([key]) | self.get_groups(
            self.flow.find_nearest_downstream([key], self.groups)
        )


def find_fusion_groups(runtime: Graph, model: Graph) -> list[FusionGroup]:
    """Return the fusion groups of the execution graph `runtime` and `model`, with constants."""
    listed = map_fused_layers(runtime, model)
    nodes_by_layer = {layer: key for key, layers in listed.items() for layer in layers}
    layers = _Membership(DataFlow(model), nodes_by_layer)
    nodes = _Membership(DataFlow(runtime, find_adapters(runtime)), {key: key for key in listed})
    _drop_coincidental_matches(layers, nodes)
    listed_keys = set(layers.groups)
    _add_renamed(layers, nodes)
    # The remaining conversions were inserted by the compiler, and hide the real producers.
    conversions = {
        key for key in nodes.find_ungrouped() if runtime.nodes[key].spec.decompression == "convert"
    }
    nodes.flow = DataFlow(runtime, find_adapters(runtime) | conversions)
    _add_renamed(layers, nodes)
    definite_members = layers.collect_members()
    _add_unlisted(layers, nodes)
    _add_unlisted(nodes, layers)
    all_nodes, groups = nodes.collect_members(), []
    for group, keys in layers.collect_members().items():
        name = runtime.nodes[group].name
        definite = definite_members[group]
        layer = next((key for key in definite if model.nodes[key].name == name), definite[0])
        unlisted = [key for key in keys if key not in listed_keys]
        has_same_inputs = _has_same_inputs(
            layers, keys, nodes.find_upstream_groups(all_nodes[group]) - {group}
        )
        groups.append(FusionGroup(group, layer, all_nodes[group], keys, unlisted, has_same_inputs))
    return groups


def _has_same_inputs(
    layers: _Membership, keys: list[int], input_groups: frozenset[int | None]
) -> bool:
    """Return whether the producers of the layers `keys` are in exactly the `input_groups`.

    An ungrouped producer may have been merged with an equal node, so it matches any group.
    """
    producers = {producer for key in keys for producer in layers.flow.producers.get(key, ())}
    producer_groups = layers.get_groups(producers.difference(keys))
    if None in producer_groups:
        return producer_groups - {None} <= input_groups
    return producer_groups == input_groups


def find_foreign_layers(runtime: Graph, model: Graph) -> list[str]:
    """Return the layer names in `runtime` that are neither in `model` nor compiler-generated.

    A compiler numbers names, as in Multiply_7, or adds a suffix, as in fc/DequantizationMultiply.
    """
    layer_names = {node.name for node in model.nodes.values()}
    names = (
        n for key in DataFlow(runtime).producers for n in parse_layer_names(runtime.nodes[key])
    )
    return [name for name in dict.fromkeys(names) if not _is_known_name(name, layer_names)]


def _is_known_name(name: str, layer_names: set[str]) -> bool:
    """Return whether `name` is generated, or is in `layer_names` up to a separator."""
    return (
        name in layer_names
        or is_generated(re.split("[/.]", name)[0] or "/")
        or any(name[: match.start()] in layer_names for match in re.finditer("[/_.]", name))
    )


def _drop_coincidental_matches(layers: _Membership, nodes: _Membership) -> None:
    """Ungroup the layers whose generated name matches only by coincidence.

    A compiler and a converter can both generate Multiply_7. Such a name counts only if a neighbor
    of the layer is in the same group or an adjacent one.
    """
    coincidental = [
        key
        for key, group in layers.groups.items()
        if layers.nodes[key].role == "op"
        and key in layers.flow.producers
        and layers.nodes[key].has_generated_name
        and (adjacent := layers.find_adjacent_groups(key))
        and adjacent.isdisjoint({group, *nodes.find_adjacent_groups(group)})
    ]
    for key in coincidental:
        del layers.groups[key]
    nodes.groups = {group: group for group in layers.groups.values()}


def _add_renamed(layers: _Membership, nodes: _Membership) -> None:
    """Group each ungrouped layer with a node that has the same op and producers.

    model:     a -> transpose -> b
    execution: a -> Transpose_6351 -> b

    A second Transpose directly after the first joins the group, since compilers often merge them.
    """
    nodes_by_signature: dict[tuple[str, frozenset[int | None]], list[int]] = group_by(
        [key for key in nodes.find_ungrouped() if not is_stub(nodes.nodes[key])],
        lambda key: (nodes.nodes[key].spec.canonical_name, frozenset(nodes.flow.producers[key])),
    )
    for key in layers.find_ungrouped():
        if key in layers.groups:
            continue
        producer_groups = layers.get_groups(layers.flow.producers[key])
        op = layers.nodes[key].spec.canonical_name
        candidates = [
            group
            for group in nodes_by_signature.get((op, producer_groups), [])
            if group not in nodes.groups
        ]
        if len(candidates) > 1:
            consumer_groups = layers.get_groups(layers.flow.consumers[key])
            candidates = [
                group
                for group in candidates
                if nodes.get_groups(nodes.flow.consumers[group]) == consumer_groups
            ]
        if candidates and producer_groups:
            group = candidates[0]
            nodes.groups[group] = group
            consumers = (nodes.nodes[consumer] for consumer in nodes.flow.consumers[group])
            is_repeated = any(consumer.spec.canonical_name == op for consumer in consumers)
            keys = [key] if is_repeated else _find_same_op_chain(layers, key)
            layers.groups.update(dict.fromkeys(keys, group))


def _find_same_op_chain(side: _Membership, first: int) -> list[int]:
    """Return `first` and the linear chain of ungrouped nodes of the same op that follows it."""
    chain = [first]
    while len(side.flow.consumers[chain[-1]]) == 1:
        (key,) = side.flow.consumers[chain[-1]]
        is_next = side.nodes[key].op == side.nodes[first].op and len(side.flow.producers[key]) == 1
        if key in side.groups or not is_next:
            break
        chain.append(key)
    return chain


def _add_unlisted(side: _Membership, other: _Membership) -> None:
    """Extend each group by the ungrouped nodes that only it consumes, if `other` has their inputs.

        model:     x -> Power -> ReduceMean -> Sqrt -> Divide(x, _) -> scale
        execution: x -> RMS, which lists "scale"

    Only the RMS can execute those four layers. With the sides swapped, this finds the nodes into
    which a compiler split one layer.
    """
    members, counterparts = side.collect_members(), other.collect_members()
    for group, keys in _find_exclusive_producers(side, other, counterparts).items():
        input_keys = {
            key for member in counterparts[group] for key in other.flow.producers.get(member, ())
        }
        keys = _drop_ambiguous(keys, members[group], side, counterparts[group], input_keys, other)
        if side.find_upstream_groups(keys) <= {group, *other.get_groups(input_keys)}:
            side.groups.update(dict.fromkeys(keys, group))


def _find_exclusive_producers(
    side: _Membership, other: _Membership, counterparts: dict[int, list[int]]
) -> dict[int, list[int]]:
    """Map each group to the ungrouped ops whose results only it consumes, in topological order.

    A consumer may also be a group that consumes this one in `other`: an attention that is fused
    with the Concat of its cache passes the result to the variable.
    """
    assigned = dict(side.groups)
    producers = defaultdict(list)
    for key in reversed(side.find_ungrouped()):
        consumer_groups = {assigned.get(consumer) for consumer in side.flow.consumers[key]}
        if side.nodes[key].role != "op" or None in consumer_groups:
            continue
        for group in sorted(consumer for consumer in consumer_groups if consumer is not None):
            members = counterparts[group]
            downstream = other.get_groups(
                u for k in members for u in other.flow.consumers.get(k, ())
            )
            if other.nodes[members[-1]].role == "op" and consumer_groups <= {group, *downstream}:
                assigned[key] = group
                producers[group].append(key)
                break
    return {group: keys[::-1] for group, keys in producers.items()}


def _drop_ambiguous(
    keys: list[int],
    members: list[int],
    side: _Membership,
    counterparts: list[int],
    input_keys: set[int],
    other: _Membership,
) -> list[int]:
    """Return `keys` without the leading ops whose result could equally be an input of the group.

        model:     conv -> Relu -> MatMul -> add
        execution: conv -> FullyConnected, which lists "add"

    The Relu may be in either node or in none, so it is dropped. It would be kept if it changed the
    shape, or if the group consumed `conv` a second time. The MatMul is always kept, since the
    FullyConnected is a contraction and none of its listed layers is. So are the ops of a decomposed
    normalization, upstream of a normalizing node that lists no such layer.
    """
    families = {other.nodes[key].spec.family for key in counterparts}
    # The op families of the counterparts that no member accounts for, so that `keys` must.
    unexplained = families - {side.nodes[key].spec.family for key in members} - {"other"}
    is_decomposed = bool(unexplained - {side.nodes[key].spec.family for key in keys})
    undecided = dict.fromkeys(keys)
    for key in keys:
        block = _find_leading_block(side.flow, key, undecided, members) if key in undecided else []
        if (
            not block
            or (len(block) > 1 and is_decomposed)
            or any(side.nodes[member].spec.family in unexplained for member in block)
        ):
            continue
        producer_groups, results = side.find_upstream_groups([key]), side.nodes[block[-1]].outputs
        input_tensors = [
            t
            for k in input_keys
            if other.groups.get(k) in producer_groups
            for t in other.nodes[k].outputs
        ]
        if not input_tensors or any(
            not are_incompatible(a.shape, b.shape) for a in input_tensors for b in results
        ):
            for member in block:
                del undecided[member]
    return list(undecided)


def _find_leading_block(
    flow: DataFlow, first: int, candidates: dict[int, None], members: list[int]
) -> list[int]:
    """Return the fewest `candidates` from `first` on that map one external tensor to one result.

    That is `first` alone, or for example Sigmoid and Multiply in ``Multiply(x, Sigmoid(x))``. The
    result is empty if the producer of `first` is in the group or has later consumers in it.
    """

    def get_consumers(key: int) -> set[int]:
        return {other for other in flow.consumers[key] if other in candidates or other in members}

    if len(flow.producers[first]) != 1:
        return []
    (producer,) = flow.producers[first]
    if producer in candidates or producer in members:
        return []
    block: list[int] = []
    pending = get_consumers(producer)
    for key in candidates:
        if key not in pending:
            continue
        if not flow.producers[key] <= {producer, *block}:
            return []
        block.append(key)
        pending.remove(key)
        if not pending:
            return block
        pending |= get_consumers(key)
    return []
