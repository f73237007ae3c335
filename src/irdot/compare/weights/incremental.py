"""Incremental operand matching for a step of a trace: only operands near the changes."""

from functools import cached_property

from irdot.analysis.constants.affine_chains import MAX_CHAIN_LENGTH
from irdot.compare.rewrites.change_clusters import ChangeClusters, Side
from irdot.compare.weights.measure import has_stored_values
from irdot.compare.weights.operand_matching import OperandMatcher, is_reordered
from irdot.graph import Graph, Node
from irdot.graph.traversal import find_downstream, find_upstream

_HOP_COUNT = 2  # the scale of a layer's weights is within this many hops downstream, then upstream


def match_operands_incrementally(clusters: ChangeClusters, may_read: bool) -> OperandMatcher:
    """Match the operands near the changes; all if weights changed, as outliers need peers."""
    nodes = clusters.scope.before.nodes.values()
    if any(node.inputs for node in nodes if node.role == "const"):  # may depend on any node
        return OperandMatcher(clusters, may_read)
    matcher = _IncrementalOperandMatcher(clusters, may_read)
    for pair in matcher.pairs:
        is_small = pair.old.is_small and pair.new.is_small
        if (pair.is_dirty and not is_small and has_stored_values(pair)) or is_reordered(pair):
            return OperandMatcher(clusters, may_read)
    return matcher


class _IncrementalOperandMatcher(OperandMatcher):
    def _match_if_needed(self, node: Node) -> None:
        if node.key in self._affected_keys:
            super()._match_if_needed(node)

    def _get_layer_candidates(self, side: Side) -> list[Node]:
        graph, pairs = self.clusters.get_graph(side), self._scope.pairs
        keys = self._affected_keys
        if side == "after":
            keys = {pairs[key] for key in keys if key in pairs}.union(self._scope.added)
        return [graph.nodes[key] for key in _find_neighborhood(graph, keys)]

    @cached_property
    def _affected_keys(self) -> set[int]:
        """The old keys of the layers whose quantization may have changed, and of nearby ops."""
        scope = self._scope
        old, new = scope.find_affected_keys([*self.clusters.replaced, *self._invalidated_keys])
        before, after = (
            _find_neighborhood(graph, _find_neighborhood(graph, keys))
            | _find_upstream_layers(graph, keys)
            for graph, keys in ((scope.before, old), (scope.after, new))
        )
        return before.union(self.clusters.get_keys_before(after))


def _find_neighborhood(graph: Graph, keys: set[int]) -> set[int]:
    return find_upstream(graph, find_downstream(graph, keys, _HOP_COUNT), _HOP_COUNT)


def _find_upstream_layers(graph: Graph, keys: set[int]) -> set[int]:
    """Return the layers upstream of `keys` whose chain of scales and shifts may include them."""
    return {
        key
        for key in find_upstream(graph, keys, MAX_CHAIN_LENGTH + _HOP_COUNT)
        if graph.nodes[key].spec.weight_ports
    }
