"""Clustering of the removed, added and replaced ops of a diff, with one cluster per rewrite."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import zip_longest
from typing import Literal, NamedTuple

from irdot.analysis.constants.affine_chains import is_layer
from irdot.analysis.constants.constant_operands import get_sole_consumer, iter_constant_operands
from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.rewrites.replaced_nodes import find_replaced_nodes
from irdot.compare.weights.small_constants import SmallOperandReader
from irdot.dialects.generated_names import is_generated, strip_runtime_suffix
from irdot.graph import Graph, Node, are_incompatible

Side = Literal["before", "after"]
SIDES: tuple[Side, Side] = ("before", "after")

_MAX_MERGE_ITERATIONS = 16  # each iteration of `_merge_with_consumers` resolves at least one op


class SidedKey(NamedTuple):
    """The key of a node in the graph on one side of a diff."""

    side: Side
    key: int


class Cause(NamedTuple):
    """A cause of changes at a matched node: its fields, a constant operand or its input edges."""

    kind: Literal["node", "operand", "edges"]
    key: int  # of the node in the graph before
    port: int | None = None  # of an operand; the small named operands of a node share None


# An element of the union-find. Each `SidedKey` is canonical: see `ChangeClusters.get_ref`.
type ClusterMember = SidedKey | Cause


class ChangeClusters:
    """A union-find in which connected removed, added and replaced ops form a cluster.

    A tensor that both graphs have is a cluster boundary, so adjacent fusions stay separate:

        before: x -> Conv -> Relu -(t)-> Conv -> Relu -> y
        after:  x -> FusedConv ----(t)-> FusedConv ----> y

    A boundary tensor is identified by its name or its consumer's port. An op with consumers in
    several clusters, such as a mask, is a separate cluster. Constants are in none.
    """

    def __init__(self, scope: ScopeDiff, values: SmallOperandReader) -> None:
        self.scope = scope
        self.keys_before = {new: old for old, new in scope.pairs.items()}
        self.replaced = find_replaced_nodes(scope, values)
        # All removed, added and replaced nodes, including constants.
        self.structural = {
            *[SidedKey("before", key) for key in (*self.replaced, *scope.removed)],
            *[SidedKey("after", key) for key in scope.added],
        }
        self.ops = {ref for ref in self.structural if not self.is_constant(ref)}
        self._parents: dict[ClusterMember, ClusterMember] = {}
        self._boundary: set[SidedKey] = set()  # the producers of boundary tensors
        self._boundary_matches: dict[SidedKey, SidedKey] = {}  # boundary ops, from before to after
        if self.ops:
            self._mark_boundaries_by_port()
            self._mark_boundaries_by_name()
            self._mark_boundaries_by_match()
            self._extend_boundaries()
            self._merge_by_weights()
            self._merge_with_consumers()

    def get_graph(self, side: Side) -> Graph:
        return self.scope.before if side == "before" else self.scope.after

    def get_ref(self, key: int, side: Side) -> SidedKey:
        """Return the canonical reference to node `key` of `side`.

        Both nodes of a match have the reference of the one before, so "after" means added.
        """
        key_before = self.keys_before.get(key) if side == "after" else key
        return SidedKey("after", key) if key_before is None else SidedKey("before", key_before)

    def get_cluster(self, key: int, side: Side) -> ClusterMember:
        """Return the root of the cluster that contains node `key` of `side`."""
        return self.find_root(self.get_ref(key, side))

    def get_keys_before(self, keys_after: Iterable[int]) -> list[int]:
        """Return the keys before of the matched nodes among `keys_after`."""
        return [self.keys_before[key] for key in keys_after if key in self.keys_before]

    def is_constant(self, ref: SidedKey) -> bool:
        """Return whether the canonical `ref` is a constant in each graph that has the node."""
        key_after = self.scope.pairs.get(ref.key) if ref.side == "before" else None
        return ref.key in self.get_graph(ref.side).constants and (
            key_after is None or key_after in self.scope.after.constants
        )

    def find_root(self, item: ClusterMember) -> ClusterMember:
        """Return the representative of the cluster that contains `item`."""
        parents = self._parents
        while (parent := parents.get(item, item)) != item:
            parents[item] = parents.get(parent, parent)
            item = parents[item]
        return item

    def merge(self, item: ClusterMember, target: ClusterMember) -> None:
        self._parents[self.find_root(item)] = self.find_root(target)

    @cached_property
    def nodes(self) -> dict[Side, list[Node]]:
        """The clustered ops of each side, in topological order."""
        return {side: self.sort_topologically(self.ops, side) for side in SIDES}

    def sort_topologically(self, refs: set[SidedKey], side: Side) -> list[Node]:
        """Return the nodes of `side` among the canonical `refs`, in topological order."""
        keys = {
            ref.key if ref.side == side else self.scope.pairs.get(ref.key)
            for ref in refs
            if ref.side in ("before", side)
        }
        return [node for node in self.get_graph(side).order if node.key in keys]

    @cached_property
    def two_sided_roots(self) -> set[ClusterMember]:
        """The roots of the clusters that have ops in both graphs."""
        old, new = ({self.get_cluster(n.key, side) for n in self.nodes[side]} for side in SIDES)
        return old & new

    def _get_changed_op(self, side: Side, key: int | None) -> SidedKey | None:
        return (
            SidedKey(side, key) if key is not None and self.get_ref(key, side) in self.ops else None
        )

    def _mark_boundary(self, old: SidedKey | None, new: SidedKey | None) -> None:
        """Mark `old` and `new` as the producers of one boundary tensor, and merge the two."""
        self._boundary.update(ref for ref in (old, new) if ref)
        if old and new and (unquantized := self._find_quantizer_input(old, new)):
            self._mark_boundary(old, unquantized)
        elif old and new:
            self._boundary_matches[old] = new
            self.merge(old, self.get_ref(new.key, "after"))

    def _find_quantizer_input(self, old: SidedKey, new: SidedKey) -> SidedKey | None:
        """Return the op that produces the input of `new`, if `new` is a quantizer after a fusion.

        Such a quantizer is a separate rewrite, unless it replaces a rectifier or another quantizer.
        """
        spec, node = self.scope.before.nodes[old.key].spec, self.scope.after.nodes[new.key]
        if (
            spec.affine == "homogeneous"
            or spec.is_quantizer
            or node.spec.decompression != "quantize"
            or not node.inputs
        ):
            return None
        producer = self._get_changed_op("after", node.inputs[0].source)
        return (
            None
            if producer and self.scope.after.nodes[producer.key].spec.is_quantizer
            else producer
        )

    def _mark_boundaries_by_port(self) -> None:
        consumers = dict.fromkeys(
            self.get_ref(edge.target, side)
            for side in SIDES
            for node in self.nodes[side]
            for edge in self.get_graph(side).consumers[node.key]
        )
        for ref in consumers:
            if ref in self.structural:
                continue
            old, new = self.scope.before.nodes[ref.key], self.scope.get_matched_node(ref.key)
            for a, b in zip_longest(old.inputs, new.inputs):
                self._mark_boundary(
                    self._get_changed_op("before", a and a.source),
                    self._get_changed_op("after", b and b.source),
                )

    def _mark_boundaries_by_name(self) -> None:
        outputs_by_name = {
            name: (node, tensor)
            for node in self.nodes["before"]
            for tensor in node.outputs
            for name in tensor.names
        }
        for node in self.nodes["after"]:
            for tensor in node.outputs:
                names = {*tensor.names, *map(strip_runtime_suffix, tensor.names)}
                if strip_runtime_suffix(node.name) != node.name:
                    names.add(strip_runtime_suffix(node.name))
                for name in outputs_by_name.keys() & names:
                    old, old_tensor = outputs_by_name[name]
                    is_stable = not is_generated(name) or self._has_stable_names
                    if is_stable and not are_incompatible(old_tensor.shape, tensor.shape):
                        self._mark_boundary(
                            SidedKey("before", old.key), SidedKey("after", node.key)
                        )

    @cached_property
    def _has_stable_names(self) -> bool:
        """Whether most tensor names are preserved. A pass keeps them; an exporter renumbers."""
        scope = self.scope
        kept = [key for key in scope.pairs if key not in self.replaced]
        same_count = sum(
            _get_tensor_names(scope.before.nodes[key])
            == _get_tensor_names(scope.get_matched_node(key))
            for key in kept
        )
        return 2 * same_count >= len(kept)

    def _mark_boundaries_by_match(self) -> None:
        """Assume that matched layers have the same input, and other matched ops the same output."""
        pairs = [
            (node, self.scope.get_matched_node(node.key))
            for node in self.nodes["before"]
            if node.key in self.replaced
        ]
        for old, new in pairs:
            if (
                old.inputs
                and new.inputs
                and is_layer(self.scope.before, old)
                and is_layer(self.scope.after, new)
            ):
                a = self._get_changed_op("before", old.inputs[0].source)
                b = self._get_changed_op("after", new.inputs[0].source)
                if a and b and self._boundary.isdisjoint([a, b]):
                    self._mark_boundary(a, b)
        boundary = {self.get_ref(ref.key, ref.side) for ref in self._boundary}
        for old, new in pairs:
            if SidedKey("before", old.key) not in boundary and old.spec.mac_formula is None:
                self._mark_boundary(SidedKey("before", old.key), SidedKey("after", new.key))

    def _extend_boundaries(self) -> None:
        """Move a boundary past the ops that were fused into a layer that kept its tensor name.

        before: Conv -(t)-> Add -> Relu
        after:  Conv with a sum and an activation -(t)->
        """
        before, after = self.scope.before, self.scope.after
        for old, new in list(self._boundary_matches.items()):
            node, fused = before.nodes[old.key], after.nodes[new.key]
            has_sum_operand = "sum" in fused.spec.operands[: len(fused.inputs)]
            while consumer := get_sole_consumer(before, node):
                ref, affine = SidedKey("before", consumer.key), consumer.spec.affine
                is_fusible = affine == "homogeneous" or (has_sum_operand and affine == "add")
                if ref.key in self.scope.pairs or ref in self._boundary_matches or not is_fusible:
                    break
                self.merge(ref, SidedKey("before", node.key))
                self._boundary.add(ref)
                node, has_sum_operand = consumer, False

    def _merge_by_weights(self) -> None:
        """Merge the ops that are the only consumers of a matched constant, before and after."""
        before, after = self.scope.before, self.scope.after
        for node in self.nodes["before"]:
            for operand in iter_constant_operands(before, node):
                key = operand.producer.key
                if key in self.scope.pairs and operand.role != "constant":
                    uses = after.consumers[self.scope.pairs[key]]
                    is_only_use = len(before.consumers[key]) == len(uses) == 1
                    if (
                        is_only_use
                        and (consumer := self.get_ref(uses[0].target, "after")) in self.ops
                    ):
                        self.merge(SidedKey("before", node.key), consumer)

    def _merge_with_consumers(self) -> None:
        """Merge each op into the cluster of its consumers, if they are all in one cluster.

        Otherwise the op is a boundary, and is merged with the op on the other side that has the
        same consumer clusters.
        """
        worklist = [SidedKey(side, n.key) for side in SIDES for n in reversed(self.nodes[side])]
        worklist = [
            ref
            for ref in worklist
            if ref not in self._boundary and not self._is_input_quantizer(ref)
        ]
        for _ in range(_MAX_MERGE_ITERATIONS):
            previous_count = len(worklist)
            refs_by_roots: dict[frozenset[ClusterMember], list[SidedKey]] = defaultdict(list)
            for ref in worklist:
                consumer_roots = self._find_consumer_clusters(ref)
                if len(consumer_roots) == 1:
                    self.merge(self.get_ref(ref.key, ref.side), *consumer_roots)
                elif consumer_roots:
                    refs_by_roots[consumer_roots].append(ref)
            worklist = []
            for refs in refs_by_roots.values():
                if [ref.side for ref in refs] == list(SIDES):
                    self._mark_boundary(*refs)
                else:
                    worklist += refs
            worklist.sort(key=lambda ref: ref.side, reverse=True)
            if len(worklist) in (0, previous_count):
                break

    def _find_consumer_clusters(self, ref: SidedKey) -> frozenset[ClusterMember]:
        """Return the clusters that consume `ref`, without shape queries unless those are all."""
        graph = self.get_graph(ref.side)
        consumers = [graph.nodes[edge.target] for edge in graph.consumers[ref.key]]
        consumers = [node for node in consumers if not node.spec.reads_shape_only] or consumers
        return frozenset([self.get_cluster(consumer.key, ref.side) for consumer in consumers])

    def _is_input_quantizer(self, ref: SidedKey) -> bool:
        """Return whether `ref` quantizes a layer's input, which is a separate rewrite."""
        graph = self.get_graph(ref.side)
        consumers = (graph.nodes[edge.target] for edge in graph.consumers[ref.key])
        is_quantizer = graph.nodes[ref.key].spec.family == "quantization"
        return is_quantizer and any(is_layer(graph, consumer) for consumer in consumers)


def _get_tensor_names(node: Node) -> list[tuple[str, ...]]:
    return [tensor.names for tensor in node.outputs]
