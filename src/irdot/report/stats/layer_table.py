"""`stats --layers`: layers by quantization scheme, and time by precision."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from irdot.analysis.constants.layer_table import StoredWeight
from irdot.analysis.constants.lazy_layer_table import LazyLayerTable
from irdot.analysis.statistics.model_stats import Stats
from irdot.analysis.statistics.timings import Timing
from irdot.graph import NodeId
from irdot.report.module_ranges import format_module_ranges
from irdot.report.styled_text import Line, Span, format_table
from irdot.report.weight_schemes import format_scheme
from irdot.support.number_formatting import format_duration
from irdot.support.text_formatting import format_bytes, format_count, format_si, truncate_middle

_LINE_WIDTH = 92  # characters of a line of modules
_MAX_MODULE_LINES = 4  # for each scheme; --json has every layer
_MAX_NAME_CHARS = 70
_MAX_OPS = 3  # listed per precision


def format_layer_tables(models: Sequence[Stats]) -> list[Line]:
    """Return the layer tables of all `models`, separated by blank lines."""
    lines: list[Line] = []
    for model in models:
        lines += [
            "",
            *_format_schemes(model.name, model.layers),
            *_format_precisions(model),
            *format_slowest_nodes(model.slowest, sum(model.microseconds.values())),
        ]
    return lines[1:]


def _format_schemes(title: str, layers: LazyLayerTable) -> Iterator[Line]:
    """Yield the layers by scheme. A tied weight counts once, but all its modules are listed."""
    if not layers:
        yield [Span(title, "bold"), "  no layer has weights"]
        return
    weights: dict[str, dict[NodeId, StoredWeight]] = defaultdict(dict)
    modules: dict[str, list[str]] = defaultdict(list)
    for layer in layers:
        for weight in layer.weights:
            scheme = format_scheme(weight.scheme)
            if weight.quantized_later:
                scheme += ", quantized by an op"
            weights[scheme][weight.node_id] = weight
            modules[scheme].append(layer.module)
    distinct = {node_id: weight for group in weights.values() for node_id, weight in group.items()}
    parameters = sum(weight.parameters for weight in distinct.values())
    size = sum(weight.bytes for weight in distinct.values())
    yield [
        Span(title, "bold"),
        f"  {format_count(len(distinct), 'weight')} in {format_count(len(layers), 'layer')}, "
        f"{format_si(parameters)} parameters, {format_bytes(size)}",
    ]
    counts = {scheme: sum(w.parameters for w in weights[scheme].values()) for scheme in weights}
    schemes = sorted(counts, key=lambda scheme: -counts[scheme])
    rows: list[list[Span | str]] = [
        [
            Span(scheme, "bold"),
            format_count(len(weights[scheme]), "weight"),
            format_si(counts[scheme]),
            f"{counts[scheme] / (parameters or 1):.0%}",
            format_bytes(sum(weight.bytes for weight in weights[scheme].values())),
        ]
        for scheme in schemes
    ]
    for scheme, row in zip(schemes, format_table(rows, "<>>>>")):
        text = format_module_ranges(
            modules[scheme], layers.modules, _LINE_WIDTH * _MAX_MODULE_LINES
        )
        yield from ("", row, *_wrap_list(text))


def _wrap_list(text: str) -> Iterator[Line]:
    """Wrap the comma-separated `text`, breaking lines only between items."""
    line, *rest = text.split(", ")
    for item in rest:
        if len(f"{line}, {item},") > _LINE_WIDTH:
            yield f"  {line},"
            line = item
        else:
            line += f", {item}"
    yield f"  {line}"


def _format_precisions(model: Stats) -> Iterator[Line]:
    if not model.precisions:
        return
    total = sum(model.microseconds.values())
    rows = []
    for name, precision in model.precisions.items():
        ops = [f"{count:,} {op}" for op, count in precision.ops.items()]
        if len(ops) > _MAX_OPS:
            ops[_MAX_OPS:] = ["..."]
        times = _format_time_cells(precision.microseconds, total) if total else []
        nodes = format_count(sum(precision.ops.values()), "node")
        rows.append([name, *times, nodes, ", ".join(ops)])
    yield ""
    if total:
        yield [Span("time by precision", "bold"), f"  {format_duration(total, auto_unit=False)}"]
    else:
        yield [Span("precisions", "bold"), "  no node was timed"]
    yield from format_table(rows, "<>>><" if total else "<><", indent=2)


def format_slowest_nodes(slowest: Sequence[Timing], total: float) -> Iterator[Line]:
    """Yield the table of the `slowest` nodes. `total` is the microseconds of all nodes."""
    rows: list[list[Span | str]] = [
        [
            *_format_time_cells(node.microseconds or 0, total),
            node.precision,
            node.op,
            Span(truncate_middle(node.name, _MAX_NAME_CHARS), "", node),
        ]
        for node in slowest
    ]
    if rows:
        yield ""
        yield [Span("slowest nodes", "bold")]
        yield from format_table(rows, ">><<<", indent=2)


def _format_time_cells(microseconds: float, total: float) -> list[str]:
    """Return the table cells for `microseconds` and for its fraction of `total`."""
    return [format_duration(microseconds, auto_unit=False), f"{microseconds / total:.1%}"]
