"""Checks of new quantizers that need no calibration data."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from irdot.graph import Graph, Node

_RANGE_TOLERANCE = 0.01  # a fraction of the width of the range


class QuantizerAnomaly(NamedTuple):
    """A suspicious range of a new quantizer."""

    kind: Literal[
        "other_range",  # it dequantizes to another range than it quantizes from
        "negative",  # it replaces a rectifier, but its range includes negative values
    ]
    side: Literal["after"] = "after"


def find_quantizer_anomalies(
    graph: Graph, old: list[Node], new: list[Node]
) -> Iterator[QuantizerAnomaly]:
    """Yield the suspicious ranges among the `new` ops of `graph`, which replace `old`.

        before: Relu(x)
        after:  DequantizeLinear(QuantizeLinear(x, s, zero_point), s, zero_point)

    These are equivalent only if the range starts at 0, and both ops have the same range.
    """
    quantizers = [node for node in new if node.spec.is_quantizer]
    if not quantizers:
        return
    import numpy as np

    from irdot.analysis.constants.quantizer_ranges import compute_input_range, compute_output_range

    is_rectifier_removed = _has_rectifier(old) and not _has_rectifier(new)
    for node in quantizers:
        source = node.inputs[0].source if node.inputs else None
        quantizer = (
            graph.nodes[source]
            if node.spec.decompression == "dequantize" and source is not None
            else node
        )
        in_range = compute_input_range(graph, quantizer)
        out_range = compute_output_range(graph, node)
        if in_range and is_rectifier_removed and (in_range.low < -abs(in_range.step)).any():
            yield QuantizerAnomaly("negative")
        if (
            in_range
            and out_range
            and in_range.step.size in (1, out_range.step.size)
            and not np.allclose(out_range.step, 1)
        ):
            bounds = ((in_range.low, out_range.low), (in_range.high, out_range.high))
            tolerance = _RANGE_TOLERANCE * abs(in_range.high - in_range.low)
            if any((abs(a - b) > tolerance).any() for a, b in bounds):
                yield QuantizerAnomaly("other_range")


def has_empty_range(graph: Graph, node: Node) -> bool:
    if not node.spec.is_quantizer:
        return False
    from irdot.analysis.constants.quantizer_ranges import compute_input_range, compute_output_range

    value_range = compute_input_range(graph, node) or compute_output_range(graph, node)
    return value_range is not None and not value_range.step.any()


def _has_rectifier(nodes: list[Node]) -> bool:
    return any(node.spec.affine == "homogeneous" for node in nodes)
