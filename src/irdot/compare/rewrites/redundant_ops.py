"""Detection of removals that preserve semantics: of identity ops and common subexpressions."""

from collections.abc import Hashable
from functools import cached_property

from irdot.analysis.constants.constant_operands import iter_constant_operands
from irdot.compare.rewrites.change_clusters import ChangeClusters
from irdot.compare.rewrites.rewrite_instances import RewriteInstance
from irdot.compare.weights.small_constants import SmallOperandReader
from irdot.graph import Node
from irdot.graph.attribute_defaults import get_significant_attrs
from irdot.graph.hashing import InternTable, ValueNumbering


class RedundancyAnalysis:
    """Value numbering of the graph before: tensors with the same number have equal values.

        before: Gather(Shape(x), 0), Gather(Shape(x), 0), Cast(x) to the type that it has

    Both Gathers get one number, and the Cast gets that of x.
    """

    def __init__(self, clusters: ChangeClusters, values: SmallOperandReader) -> None:
        self._clusters, self._values = clusters, values

    def is_redundant(self, instance: RewriteInstance) -> bool:
        """Return whether each input port that `instance` rewires receives an equal value."""
        clusters, removed = self._clusters, set(instance.old)
        old = {
            (e.target, e.target_port): e for e in instance.edges_removed if e.target not in removed
        }
        new = {(clusters.keys_before.get(e.target), e.target_port): e for e in instance.edges_added}
        if not old or old.keys() != new.keys():
            return False
        for port, edge in old.items():
            source = clusters.get_ref(new[port].source, "after")
            if (
                source in clusters.structural
                or edge.source_port < 0
                or self._numbering.get_value(edge.source, edge.source_port)
                != self._numbering.get_value(source.key, new[port].source_port)
            ):
                return False
        return True

    @cached_property
    def _numbering(self) -> ValueNumbering:
        """Only pure standard ops are numbered; the outputs of any other node equal no others."""
        numbering = ValueNumbering(
            self._get_key,
            InternTable().__getitem__,
            is_identity=lambda node: node.inputs[0].source is not None and self._is_identity(node),
            get_external_value=lambda key, output_index: ("external", key, output_index),
        )
        numbering.add_nodes(
            node
            for node in self._clusters.scope.before.order
            if node.role == "op"
            and node.spec.is_standard
            and not (node.bodies or node.weights or node.spec.is_random)
        )
        return numbering

    def _get_key(self, node: Node, operand_values: list[Hashable]) -> Hashable:
        """A small constant operand is identified by its type and values, not by its node."""
        for operand in iter_constant_operands(self._clusters.scope.before, node):
            if (
                operand.producer.role == "const"
                and (values := self._values.read_values(operand)) is not None
            ):
                operand_values[operand.port] = operand.tensor.type, values
        attrs = frozenset(get_significant_attrs(node).items())
        return node.op, node.version, attrs, len(node.outputs), *operand_values

    def _is_identity(self, node: Node) -> bool:
        if node.spec.decompression != "convert" or not node.outputs:
            return node.spec.is_identity
        dtype = self._clusters.scope.before.get_input_tensor(node.inputs[0]).dtype
        return dtype is not None and dtype == node.outputs[0].dtype
