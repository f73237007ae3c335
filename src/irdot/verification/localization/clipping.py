"""Measuring the fraction of a quantizer's input that lies outside its range."""

from collections.abc import Mapping, Set

import numpy as np

from irdot.analysis.constants.constant_evaluation import evaluate_constant
from irdot.analysis.constants.quantizer_ranges import QuantizerRange, compute_input_range
from irdot.errors import IrdotError
from irdot.graph import Graph, Node, OutputRef
from irdot.verification.error_metrics import SampleArrays
from irdot.verification.localization.layer_ranking import find_layer_ops
from irdot.verification.result import Clipping

_MIN_REPORTED_FRACTION = 1e-3


def find_worst_clipping(
    graph: Graph,
    ref: OutputRef,
    injected_refs: Set[OutputRef],
    injected_values: Mapping[OutputRef, SampleArrays],
) -> Clipping | None:
    """Return the largest clipping among the quantizers of the layer that produces `ref`."""
    clippings = []
    for node in find_layer_ops(graph, ref, injected_refs):
        if node.inputs and (value_range := compute_input_range(graph, node)):
            try:
                values = _compute_quantizer_input(graph, node, injected_values)
                fraction = _compute_clipped_fraction(value_range, values)
            except IrdotError, ValueError:
                continue
            clippings.append(Clipping(node.op, fraction))
    worst = max(clippings, key=lambda clipping: clipping.fraction, default=None)
    return worst if worst and worst.fraction >= _MIN_REPORTED_FRACTION else None


def _compute_quantizer_input(
    graph: Graph, quantizer: Node, injected_values: Mapping[OutputRef, SampleArrays]
) -> SampleArrays:
    """Return the input values of `quantizer`, applying a SmoothQuant scale in front of it."""
    input_ref = quantizer.inputs[0].output_ref
    if input_ref is None:
        return []
    if input_ref in injected_values:
        return injected_values[input_ref]
    scaling = graph.nodes[input_ref.node_key]
    data = [injected_values[ref] for ref in scaling.producer_refs if ref in injected_values]
    factors = [graph.nodes[key] for key, _ in scaling.producer_refs if key in graph.constants]
    if scaling.spec.affine != "multiply" or not data or not factors:
        return []
    return [array * evaluate_constant(graph, factors[0]) for array in data[0]]


def _compute_clipped_fraction(value_range: QuantizerRange, values: SampleArrays) -> float:
    """Return the fraction of `values` that are more than half a step outside `value_range`.

    A range that starts at 0 acts as a fused Relu, so negative values do not count there.
    """
    half_step = value_range.step / 2
    low = np.where(np.abs(value_range.low) < half_step, -np.inf, value_range.low - half_step)
    high = value_range.high + half_step
    clipped_count = sum(np.count_nonzero((array < low) | (array > high)) for array in values)
    return float(clipped_count / max(sum(array.size for array in values), 1))
