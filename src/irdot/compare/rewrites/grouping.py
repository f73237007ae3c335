"""Grouping of the changes of one scope into rewrite instances."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from irdot.compare.changes.field_changes import get_field_kinds
from irdot.compare.rewrites.canonical_attributes import is_cross_dialect
from irdot.compare.rewrites.change_clusters import SIDES, Cause, ClusterMember, Side, SidedKey
from irdot.compare.rewrites.rewrite_instances import RewriteInstance
from irdot.compare.weights.operand_matching import OperandMatcher, UnmatchedOperands
from irdot.compare.weights.results import OperandPair
from irdot.graph import Edge
from irdot.graph.traversal import get_producer_keys, traverse_post_order


@dataclass(eq=False)
class ChangeGroup:
    """A rewrite instance and its subject: a node, an operand, or otherwise ops or edges."""

    instance: RewriteInstance
    node: int | None = None  # the key before of a matched node that keeps its op
    pairs: list[OperandPair] = field(default_factory=list)
    unmatched: UnmatchedOperands | None = None  # the operands of its ops that are not in `pairs`
    is_operand_change: bool = False  # the first of `pairs` is its cause


class _SidedPort(NamedTuple):
    """An input port, in the graph of `side`."""

    side: Side
    consumer: SidedKey  # canonical
    port: int


class ChangeGrouper:
    """Assigns each change to its nearest cause.

        before: x -> Sigmoid -> Multiply -> MatMul(Const f32) -> Softmax(axis=1)
        after:  x -> Swish -> MatMul(Multiply(Convert(Const i8), Const)) -> Softmax(axis=2)

    These are three instances: the cluster of the Swish, all changes to the weights of the MatMul,
    and the Softmax.
    """

    def __init__(self, matcher: OperandMatcher) -> None:
        clusters = matcher.clusters
        self.scope, self._clusters, self._matcher = clusters.scope, clusters, matcher
        self._edges: dict[Side, list[Edge]] = {
            "before": self.scope.edges_removed,
            "after": self.scope.edges_added,
        }
        self._rewired = {
            _SidedPort(side, clusters.get_ref(edge.target, side), edge.target_port)
            for side in SIDES
            for edge in self._edges[side]
        }
        self._changed = {*clusters.structural, *[port.consumer for port in self._rewired]}
        self._changed.update(
            SidedKey("before", key)
            for key, fields in self.scope.changed.items()
            if get_field_kinds(fields) != {"tensor_names"}
        )
        self._op_keys = {node.key for node in clusters.nodes["before"]}
        self._claimed: set[SidedKey] = set()  # the nodes, mostly constants, assigned to a cause
        self._visited: dict[Side, set[int]] = {"before": set(), "after": set()}
        self._causes: dict[_SidedPort, ClusterMember] = {}
        self._operands: dict[ClusterMember, list[OperandPair]] = defaultdict(list)

    def build_groups(self) -> list[ChangeGroup]:
        """Return a partition of all changes of the scope."""
        clusters = self._clusters
        matched_operands = [
            p for p in self._matcher.pairs if p.is_dirty and p.old.consumer.key not in self._op_keys
        ]
        for pair in matched_operands:
            if pair.is_changed:
                self._claim_operand(pair)
        for side in SIDES:
            for node in clusters.nodes[side]:
                constants = [
                    key
                    for key in get_producer_keys(node)
                    if key in clusters.get_graph(side).constants
                ]
                self._claim_constants(side, constants, clusters.get_ref(node.key, side))
        for pair in matched_operands:
            if not pair.is_changed:
                self._claim_operand(pair)
        self._claim_attribute_operands()
        self._claim_by_ports()
        self._claim_unused()
        return self._assemble_groups()

    def _claim_constants(self, side: Side, keys: Iterable[int], cause: ClusterMember) -> bool:
        """Assign the changed constants at or upstream of `keys` to `cause`; return if any exist."""
        graph, clusters = self._clusters.get_graph(side), self._clusters
        upstream = traverse_post_order(
            keys, lambda key: get_producer_keys(graph.nodes[key]), self._visited[side]
        )
        refs = [clusters.get_ref(key, side) for key in upstream]
        unclaimed = [
            n
            for n in refs
            if n in self._changed and n not in self._claimed and clusters.is_constant(n)
        ]
        for ref in unclaimed:
            clusters.merge(ref, cause)
        self._claimed.update(unclaimed)
        return bool(unclaimed)

    def _claim_operand(self, pair: OperandPair) -> None:
        old, new, clusters = pair.old, pair.new, self._clusters
        if old.embedded_key or new.embedded_key:
            self._operands[Cause("node", old.consumer.key)].append(pair)
            return
        is_attribute = old.is_small and new.is_small and old.name is not None
        cause = Cause("operand", old.consumer.key, None if is_attribute else old.port)
        claims = [self._claim_constants(side, o.chain, cause) for side, o in zip(SIDES, (old, new))]
        if old.port == new.port or old.consumer.spec.is_commutative:
            consumer = SidedKey("before", old.consumer.key)
            for port in (
                _SidedPort("before", consumer, old.port),
                _SidedPort("after", consumer, new.port),
            ):
                self._causes[port] = cause
                claims.append(port in self._rewired)
        if any(claims):
            self._operands[cause].append(pair)
            self._claim_decompression(pair, cause)
        elif pair.is_changed:  # its changed constants are shared with an earlier operand
            claimants = [
                clusters.get_cluster(key, "before")
                for key in old.chain
                if SidedKey("before", key) in self._claimed
            ]
            if claimants and claimants[-1] in self._operands:
                self._operands[claimants[-1]].append(pair)

    def _claim_decompression(self, pair: OperandPair, cause: ClusterMember) -> None:
        """Assign to `cause` the decompression ops of `pair`, and its layer's dtype or transpose."""
        clusters, consumer = self._clusters, SidedKey("before", pair.old.consumer.key)
        dequantizers = [
            clusters.get_ref(node.key, side)
            for side, operand in zip(SIDES, (pair.old, pair.new))
            for node in operand.quantization.dequantize_ops
        ]
        dequantizers = [ref for ref in dequantizers if ref in clusters.ops]
        for ref in dequantizers:
            clusters.merge(ref, cause)
        explained = {("dtype", "")} if dequantizers else set()
        if pair.distance and not is_cross_dialect(pair.old.consumer, pair.new.consumer):
            explained.add(("attribute", pair.new.transpose_attribute))
        fields = {(field.kind, field.subject) for field in self.scope.changed.get(consumer.key, ())}
        if fields & explained and fields <= {*explained, ("tensor_names", "")}:
            clusters.merge(consumer, cause)
            self._claimed.add(consumer)

    def _claim_attribute_operands(self) -> None:
        """Assign to its node each operand that the other dialect has as attribute or elsewhere."""
        for key, node_operands in self._matcher.unmatched_by_node.items():
            old, new = self.scope.before.nodes[key], self.scope.get_matched_node(key)
            if not is_cross_dialect(old, new):
                continue
            for side, unmatched, other in zip(SIDES, node_operands, (new, old)):
                graph = self._clusters.get_graph("after" if side == "before" else "before")
                for operand in unmatched:
                    port = operand.port
                    source = other.inputs[port].source if 0 <= port < len(other.inputs) else None
                    if (
                        operand.name
                        and not operand.embedded_key
                        and (source is None or source in graph.constants)
                    ):
                        cause = Cause("node", key)
                        self._claim_constants(side, [operand.producer.key], cause)
                        self._causes[_SidedPort(side, SidedKey("before", key), port)] = cause

    def _claim_by_ports(self) -> None:
        """Assign the old and the new producer of each input port to the same cause."""
        clusters = self._clusters
        edges = [
            (side, edge, clusters.get_ref(edge.source, side), clusters.get_ref(edge.target, side))
            for side in SIDES
            for edge in self._edges[side]
        ]
        self._separate_swaps(edges)
        # The edges from clustered ops come first, so that an op wins a port over a constant.
        ops_first = sorted(edges, key=lambda entry: entry[2] not in clusters.ops)
        for side, edge, source, target in ops_first:
            if (
                source not in clusters.structural
                or target in clusters.structural
                or clusters.is_constant(target)
            ):
                continue
            port = _SidedPort(side, target, edge.target_port)
            if port not in self._causes:
                for port_side in SIDES:
                    self._causes.setdefault(port._replace(side=port_side), source)
        for side, edge, _, target in edges:
            cause = self._causes.get(_SidedPort(side, target, edge.target_port))
            if cause is not None and edge.source in clusters.get_graph(side).constants:
                self._claim_constants(side, [edge.source], cause)

    def _separate_swaps(self, edges: list[tuple[Side, Edge, SidedKey, SidedKey]]) -> None:
        """Give a separate cause to each tensor that moved to another port of its consumer.

        ``Sub(x, Mul(y, Sigmoid(y)))`` to ``Sub(Swish(y), x)`` is a fusion, and a swap.
        """
        clusters, scope = self._clusters, self.scope
        old_edges = {(s, edge.source_port, t) for side, edge, s, t in edges if side == "before"}
        new_edges = {(s, edge.source_port, t) for side, edge, s, t in edges if side == "after"}
        moved = old_edges & new_edges
        for side, edge, source, target in edges:
            if (source, edge.source_port, target) not in moved or target in clusters.structural:
                continue
            old, new = scope.before.nodes[target.key], scope.get_matched_node(target.key)
            is_order_comparable = old.op == new.op or len(old.inputs) == 2
            if (
                is_order_comparable
                and len(old.inputs) == len(new.inputs)
                and not old.spec.is_commutative
            ):
                self._causes.setdefault(
                    _SidedPort(side, target, edge.target_port), Cause("edges", target.key)
                )

    def _claim_unused(self) -> None:
        """Make each changed constant subgraph without a consumer a separate instance."""
        clusters = self._clusters
        if clusters.structural <= clusters.ops | self._claimed:
            return
        for side in SIDES:
            for node in reversed(clusters.get_graph(side).order):
                ref = clusters.get_ref(node.key, side)
                if ref in clusters.structural and ref not in clusters.ops:
                    self._claim_constants(side, [node.key], ref)

    def _assemble_groups(self) -> list[ChangeGroup]:
        scope, clusters = self.scope, self._clusters
        groups: dict[ClusterMember, ChangeGroup] = defaultdict(
            lambda: ChangeGroup(RewriteInstance(scope))
        )

        def get_instance(cause: ClusterMember) -> RewriteInstance:
            return groups[clusters.find_root(cause)].instance

        for side in SIDES if clusters.structural else ():
            for node in clusters.sort_topologically(clusters.structural, side):
                instance = get_instance(clusters.get_ref(node.key, side))
                (instance.old if side == "before" else instance.new).append(node.key)
        adjacent: dict[SidedKey, RewriteInstance] = {}
        for side in SIDES:
            for edge in self._edges[side]:
                target = clusters.get_ref(edge.target, side)
                is_member = target in clusters.structural or (
                    target in self._claimed and clusters.is_constant(target)
                )
                cause = (
                    target
                    if is_member
                    else self._causes.get(_SidedPort(side, target, edge.target_port))
                )
                instance = get_instance(Cause("edges", target.key) if cause is None else cause)
                if cause is not None:
                    adjacent[clusters.get_ref(edge.source, side)] = adjacent[target] = instance
                (instance.edges_removed if side == "before" else instance.edges_added).append(edge)
        for key in dict.fromkeys([*scope.changed, *scope.renamed]):
            if (ref := SidedKey("before", key)) in clusters.structural:
                continue
            fields = scope.changed.get(key, ())
            if ref in self._claimed:
                get_instance(ref).kept.append(key)
            # An insertion or a fusion moves tensor names, which belongs to that rewrite.
            elif ref in adjacent and get_field_kinds(fields) <= {"tensor_names"}:
                adjacent[ref].kept.append(key)
            else:
                get_instance(Cause("node", key)).kept.append(key)
        self._add_subjects(groups)
        return list(groups.values())

    def _add_subjects(self, groups: dict[ClusterMember, ChangeGroup]) -> None:
        clusters = self._clusters
        for root, group in groups.items():
            if isinstance(root, Cause) and root.kind == "node":
                group.node = root.key
        for cause, pairs in self._operands.items():
            if (root := clusters.find_root(cause)) in groups:
                groups[root].pairs += pairs
                groups[root].is_operand_change = groups[root].node is None
        for cause, unmatched in self._matcher.unmatched.items():
            if (root := clusters.find_root(cause)) in groups:
                groups[root].unmatched = unmatched
        for pair in self._matcher.pairs:
            if pair.old.consumer.key in self._op_keys:
                groups[clusters.get_cluster(pair.old.consumer.key, "before")].pairs.append(pair)
