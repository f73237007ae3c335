"""Finding the nodes where NaN and inf first appear in a run."""

from collections.abc import Mapping

import numpy as np

from irdot.analysis.constants.constant_operands import iter_constant_operands
from irdot.compare.weights.small_constants import SmallOperandReader
from irdot.graph import Node, OutputRef
from irdot.graph.traversal import get_producer_keys
from irdot.verification.error_metrics import SampleArrays
from irdot.verification.localization.partitioning import Partition, Partitioner
from irdot.verification.result import NonFiniteSource

_MASK_MAGNITUDE = 1e30  # adding to such a value may overflow to -inf harmlessly


class NonFiniteDetector:
    """Records the first node of a model that produces inf, and the first that produces NaN.

    An op that only propagates -inf from an input or a constant, as masking does, is not a source.
    """

    def __init__(self, partitioner: Partitioner, model_index: int) -> None:
        self._graph, self._model_index = partitioner.graph, model_index
        self._infinite_keys: set[int] = set()  # of the nodes whose output has inf
        self._constant_values = SmallOperandReader(may_read=True)
        self.sources: dict[str, NonFiniteSource] = {}  # by kind, "NaN" or "inf"

    def scan_partition(
        self,
        partition: Partition,
        inputs: Mapping[OutputRef, SampleArrays],
        outputs: Mapping[OutputRef, SampleArrays],
    ) -> None:
        if "NaN" in self.sources:
            return
        for (key, _), values in inputs.items():
            if self._graph.nodes[key].role == "input" and _has_nonfinite(values):
                self._record_source(self._graph.nodes[key], values)
        for ref in partition.probed_outputs:
            if "NaN" not in self.sources and _has_nonfinite(outputs.get(ref, ())):
                self._record_source(self._graph.nodes[ref.node_key], outputs[ref])

    def _record_source(self, node: Node, values: SampleArrays) -> None:
        size = sum(array.size for array in values)
        if nan_count := sum(int(np.isnan(array).sum()) for array in values):
            self.sources["NaN"] = NonFiniteSource(
                self._model_index, node.name, node.op, "NaN", nan_count, size
            )
            return
        is_mask = all((array < np.inf).all() for array in values) and self._has_mask_input(node)
        self._infinite_keys.add(node.key)
        if not is_mask and "inf" not in self.sources:
            inf_count = sum(int(np.isinf(array).sum()) for array in values)
            self.sources["inf"] = NonFiniteSource(
                self._model_index, node.name, node.op, "inf", inf_count, size
            )

    def _has_mask_input(self, node: Node) -> bool:
        if node.role == "input" or not self._infinite_keys.isdisjoint(get_producer_keys(node)):
            return True
        for operand in iter_constant_operands(self._graph, node):
            numbers = self._constant_values.read_values(operand)
            if operand.role == "constant" and (
                numbers is None or min(numbers, default=0) < -_MASK_MAGNITUDE
            ):
                return True
        return False


def _has_nonfinite(values: SampleArrays) -> bool:
    floats = (a for a in values if isinstance(a, np.ndarray) and a.dtype.kind == "f" and a.size)
    return any(not np.isfinite(array.min()) or not np.isfinite(array.max()) for array in floats)
