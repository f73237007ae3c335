"""Statistics and histograms of large constants for the viewer. This module reads the weights."""

from collections.abc import Iterator

from irdot.analysis.constants.constant_operands import ConstantOperand, iter_constant_operands
from irdot.analysis.constants.histograms import Distribution, compute_distribution
from irdot.draw.html.data_schema import WeightData
from irdot.draw.writers.svg_writer import format_element_id
from irdot.errors import LoadError, UsageError
from irdot.graph import Graph, SubgraphPath
from irdot.graph.path_redaction import redact_paths
from irdot.support.number_formatting import format_percent
from irdot.support.text_formatting import escape_unprintable


def build_weight_table(model: Graph) -> list[WeightData]:
    """Return a record for each operand that has too many values to list in the details panel."""
    return [
        record
        for scope in model.scopes()
        for record in _iter_weight_records(scope.graph, scope.address)
    ]


def _iter_weight_records(graph: Graph, address: SubgraphPath) -> Iterator[WeightData]:
    cache: dict[tuple[int, ...], WeightData] = {}  # tied weights are read once
    for consumer in graph.nodes.values():
        if consumer.key in graph.constants:
            continue
        for operand in iter_constant_operands(graph, consumer):
            if operand.is_small:
                continue
            chain = tuple(operand.chain)
            if not chain or chain not in cache:
                cache[chain] = _measure_operand(operand)
            yield cache[chain] | {
                "title": operand.name or f"input {operand.port}",
                "consumer": format_element_id((address, consumer.key)),
                "chain": [format_element_id((address, key)) for key in chain],
            }


def _measure_operand(operand: ConstantOperand) -> WeightData:
    try:
        stats = compute_distribution(operand)
    except (LoadError, UsageError) as error:
        return {
            "errorText": escape_unprintable(f"not read: {redact_paths(error.message)}"),
            "statistics": [],
            "counts": [],
        }
    nonfinite_counts = [
        f"{n:,} {label}" for label, n in (("NaN", stats.nan), ("inf", stats.infinite)) if n
    ]
    return {
        "errorText": " and ".join(nonfinite_counts),
        "statistics": [{"name": name, "value": value} for name, value in _iter_statistics(stats)],
        "counts": stats.counts,
        "min": stats.minimum,
        "max": stats.maximum,
    }


def _iter_statistics(stats: Distribution) -> Iterator[tuple[str, str]]:
    yield "values", f"{stats.size:,}"
    if stats.counts:
        yield "range", f"{stats.minimum:.4g} to {stats.maximum:.4g}"
        yield "mean", f"{stats.mean:.4g}"
        yield "standard deviation", f"{stats.deviation:.4g}"
        yield "zeros", format_percent(stats.zeros / stats.size) if stats.zeros else "none"
