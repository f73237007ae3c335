"""Matching of the constant operands of two graphs."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import NamedTuple

from irdot.analysis.constants.affine_chains import find_output_chain
from irdot.analysis.constants.constant_operands import ConstantOperand, iter_constant_operands
from irdot.analysis.constants.weight_schemes import find_stored_constant
from irdot.compare.changes.field_changes import FieldKind, get_field_kinds
from irdot.compare.rewrites.canonical_attributes import is_attribute_operand, is_cross_dialect
from irdot.compare.rewrites.change_clusters import (
    SIDES,
    Cause,
    ChangeClusters,
    ClusterMember,
    Side,
    SidedKey,
)
from irdot.compare.weights.results import OperandPair
from irdot.graph import Node
from irdot.graph.traversal import get_producer_keys
from irdot.support.key_matching import ListMatching

_VALUE_FIELD_KINDS: frozenset[FieldKind] = frozenset(
    {"values", "shape", "dtype", "attribute", "op", "weight_dtype", "weight_names"}
)
_MAX_SLICE_CANDIDATES = 64  # the most operands that are tried as slices of a larger one


class UnmatchedOperands(NamedTuple):
    """The unmatched operands of one change cluster or of one matched node."""

    old: list[ConstantOperand]
    new: list[ConstantOperand]


class OperandMatcher:
    """Matches the operands of matched consumers, and those within each change cluster.

        before: Add(MatMul(x, w), b)
        after:  Gemm(x, w2, b2)

    Here `w` matches `w2` as the weights, and `b` matches `b2` as the only bias of that size.
    Operands never match across clusters, which would hide a pass that swapped two layers' weights.
    """

    def __init__(self, clusters: ChangeClusters, may_read: bool) -> None:
        self.clusters, self._scope, self._may_read = clusters, clusters.scope, may_read
        self.pairs: list[OperandPair] = []
        # By the key before of a matched node.
        self.unmatched_by_node: dict[int, UnmatchedOperands] = {}
        # By the `Cause` of a matched node, or the root of a cluster.
        self.unmatched: dict[ClusterMember, UnmatchedOperands] = {}
        for node in clusters.scope.before.order:
            if node.inputs or node.weights:
                self._match_if_needed(node)
        by_cluster: dict[ClusterMember, UnmatchedOperands] = defaultdict(
            lambda: UnmatchedOperands([], [])
        )
        for index, side in enumerate(SIDES):
            for node in clusters.nodes[side]:
                by_cluster[clusters.get_cluster(node.key, side)][index].extend(
                    self._get_operands(side, node)
                )
        for unmatched in by_cluster.values():
            if unmatched.old and unmatched.new:
                self._match_in_cluster(unmatched)
        self.unmatched |= by_cluster

    def _match_if_needed(self, node: Node) -> None:
        """Match the operands of `node` if they may have changed, or `find_anomalies` needs them."""
        scope, key = self._scope, node.key
        if key in scope.before.constants or key not in scope.pairs or key in self.clusters.replaced:
            return
        is_peer = self._may_read and (node.spec.weight_ports or self._invalidated_keys)
        is_affected = key in self._changed_keys or not self._invalidated_keys.isdisjoint(
            get_producer_keys(node)
        )
        may_have_new_params = node.spec.weight_ports and (
            self._invalidated_keys or self.clusters.ops
        )
        if is_peer or is_affected or may_have_new_params:
            old = self._get_operands("before", node)
            new = self._get_operands("after", scope.get_matched_node(key))
            if old or new:
                self._match_at_node(node, UnmatchedOperands(old, new))

    @cached_property
    def _invalidated_keys(self) -> set[int]:
        """The old keys of the constant nodes that are removed, changed or downstream of those."""
        before = self._scope.before
        invalidated: set[int] = set()
        for node in before.order:
            if node.key in before.constants and (
                node.key in self._changed_keys
                or node.key not in self._scope.pairs
                or not invalidated.isdisjoint(get_producer_keys(node))
            ):
                invalidated.add(node.key)
        return invalidated

    def _get_operands(self, side: Side, node: Node) -> list[ConstantOperand]:
        """Return the constant operands of `node`, except the quantization params of weights."""
        graph = self.clusters.get_graph(side)
        if node.key in graph.constants:
            return []
        return [
            o
            for o in iter_constant_operands(graph, node)
            if o.is_layer_weights or o.producer.key not in self._quantization_param_keys[side]
        ]

    @cached_property
    def _quantization_param_keys(self) -> dict[Side, set[int]]:
        """The keys of the constants that are used only as quantization params of weights."""
        keys_by_side: dict[Side, set[int]] = {}
        for side in SIDES:
            graph = self.clusters.get_graph(side)
            layers = [
                n
                for n in self._get_layer_candidates(side)
                if n.spec.weight_ports and n.key not in graph.constants
            ]
            weights = [
                o
                for layer in layers
                for o in iter_constant_operands(graph, layer)
                if o.is_layer_weights
            ]
            keys = (node.key for operand in weights for node in operand.quantization.nodes)
            keys_by_side[side] = {key for key in keys if len(graph.consumers[key]) == 1}
        return keys_by_side

    def _get_layer_candidates(self, side: Side) -> Iterable[Node]:
        return self.clusters.get_graph(side).nodes.values()

    def _match_at_node(self, node: Node, unmatched: UnmatchedOperands) -> None:
        matched_node = self._scope.get_matched_node(node.key)
        if is_cross_dialect(node, matched_node):  # named operands are compared as attributes
            attribute_operands = UnmatchedOperands(
                *[[o for o in side if o.name and is_attribute_operand(o)] for side in unmatched]
            )
            matching = ListMatching(
                *[
                    [o for o in side if o not in skipped]
                    for side, skipped in zip(unmatched, attribute_operands)
                ]
            )
            matching.add_unique(_get_operand_slot)
        else:
            attribute_operands, matching = UnmatchedOperands([], []), ListMatching(*unmatched)
            matching.add_unique(lambda operand: (operand.port, operand.embedded_key))
            matching.add_unique(lambda operand: operand.is_layer_weights or None)
        matching.add_unique(lambda operand: node.spec.is_commutative or None)
        rest = self._record_matches(matching)
        unmatched = UnmatchedOperands(
            rest.old + attribute_operands.old, rest.new + attribute_operands.new
        )
        if unmatched.old or unmatched.new:
            self.unmatched_by_node[node.key] = self.unmatched[Cause("node", node.key)] = unmatched

    def _match_in_cluster(self, unmatched: UnmatchedOperands) -> None:
        """Match `unmatched` in place, strongest evidence first. Attribute operands are skipped."""
        matchable = UnmatchedOperands(*[list(filter(_is_matchable, side)) for side in unmatched])

        def get_role_key(operand: ConstantOperand) -> Hashable:
            return None if operand.role == "constant" else _get_role_and_size(operand)

        def get_consumer_key(operand: ConstantOperand) -> Hashable:
            return get_role_key(operand) and (
                self._get_ref(operand, operand.consumer),
                _get_role_and_size(operand),
            )

        def get_storage_key(operand: ConstantOperand) -> Hashable:
            return self._get_ref(operand, find_stored_constant(operand)), operand.size

        matching = ListMatching(*matchable)
        for get_key in (
            get_consumer_key,
            get_role_key,
            lambda operand: (get_storage_key(operand), operand.role),
        ):
            matching.add_unique(get_key)
        self._match_by_sign_similarity(matching, _get_role_and_size)
        matchable = self._record_matches(matching)
        self._match_slices(matchable)
        matching = ListMatching(*matchable)
        matching.add_unique(get_role_key)
        matching.add_unique(get_storage_key)
        self._match_by_sign_similarity(matching, lambda operand: operand.size)
        for old, new in matching.find_groups(_get_role_and_size):
            if len(old) == len(new):
                matching.add_in_order(_get_role_and_size, old, new)
        for side, remaining in zip(unmatched, self._record_matches(matching)):
            remaining_set = set(remaining)
            side[:] = [o for o in side if o in remaining_set or not _is_matchable(o)]

    def _get_ref(self, operand: ConstantOperand, node: Node) -> SidedKey:
        """Return the canonical reference to `node`, which is in the graph of `operand`."""
        return self.clusters.get_ref(
            node.key, "before" if operand.graph is self._scope.before else "after"
        )

    def _match_by_sign_similarity(
        self,
        matching: ListMatching[ConstantOperand],
        get_key: Callable[[ConstantOperand], Hashable],
    ) -> None:
        for old, new in matching.find_groups(get_key) if self._may_read else ():
            from irdot.compare.weights.sign_similarity import match_by_sign_similarity

            for i, j in match_by_sign_similarity(old, new):
                matching.add(old[i], new[j])

    def _match_slices(self, unmatched: UnmatchedOperands) -> None:
        """Match one operand with several, as when q, k and v weights are concatenated or split."""
        for wholes, others in (unmatched, unmatched[::-1]) if self._may_read else ():
            for whole in [operand for operand in wholes if operand.role != "constant"]:
                size = whole.size or 0
                candidates = [o for o in others if o.role == whole.role and (o.size or 0) < size]
                if not 1 < len(candidates) <= _MAX_SLICE_CANDIDATES:
                    continue
                from irdot.compare.weights.sign_similarity import find_slices

                slices = find_slices(whole, candidates)
                for index, channel_range in slices:
                    candidate = candidates[index]
                    old, new = (whole, candidate) if wholes is unmatched.old else (candidate, whole)
                    self.pairs.append(OperandPair(old, new, channel_range=channel_range))
                    others.remove(candidate)
                if slices:
                    wholes.remove(whole)

    def _record_matches(self, matching: ListMatching[ConstantOperand]) -> UnmatchedOperands:
        """Append the matches to `pairs`, and return the unmatched operands."""
        self.pairs += [OperandPair(a, b, self._is_dirty(a, b)) for a, b in matching.pairs]
        return UnmatchedOperands(*matching.unmatched)

    def _is_dirty(self, old: ConstantOperand, new: ConstantOperand) -> bool:
        scope = self._scope
        if old.embedded_key or new.embedded_key:
            fields = scope.changed.get(old.consumer.key, ())
            is_reported = any(field.subject == old.embedded_key for field in fields)
            return (
                is_reported
                or old.embedded_key != new.embedded_key
                or scope.pairs.get(old.consumer.key) != new.consumer.key
            )
        chain = old.chain
        if not self._changed_keys.isdisjoint(chain) or old.outputs_first != new.outputs_first:
            return True
        if (
            old.source_port != new.source_port
            or old.consumer.spec.gate_order != new.consumer.spec.gate_order
        ):
            return True
        if old.is_layer_weights and _get_decompression_attrs(old) != _get_decompression_attrs(new):
            return True
        return [scope.pairs.get(key) for key in chain] != new.chain

    @cached_property
    def _changed_keys(self) -> set[int]:
        """The old keys of the nodes whose changed fields or input edges may affect their values."""
        scope = self._scope
        changed = {
            key
            for key, fields in scope.changed.items()
            if get_field_kinds(fields) & _VALUE_FIELD_KINDS
        }
        changed.update(edge.target for edge in scope.edges_removed)
        changed.update(self.clusters.get_keys_before(edge.target for edge in scope.edges_added))
        return changed


def is_reordered(pair: OperandPair) -> bool:
    """Return whether the scales and shifts after the layer of `pair` changed their order."""
    if not (pair.old.is_layer_weights and pair.new.is_layer_weights) or pair.channel_range:
        return False
    old, new = (
        [action.kind for action in find_output_chain(side)] for side in (pair.old, pair.new)
    )
    return old != new and sorted(old) == sorted(new)


def _is_matchable(operand: ConstantOperand) -> bool:
    return (
        bool(operand.size)
        and not is_attribute_operand(operand)
        and not operand.is_quantization_param
    )


def _get_role_and_size(operand: ConstantOperand) -> Hashable:
    return operand.role, operand.size


def _get_operand_slot(operand: ConstantOperand) -> Hashable:
    if operand.is_layer_weights:
        ports = operand.consumer.spec.weight_ports
        return "weights", ports.index(operand.port) if operand.port in ports else 0
    return operand.name or ("port", operand.port)


def _get_decompression_attrs(operand: ConstantOperand) -> Hashable:
    return tuple(operand.consumer.attrs.get(name) for name in ("bits", "block_size"))
