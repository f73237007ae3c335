"""Statistics as text and JSON."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from irdot.analysis.statistics.model_stats import NodeTensor, Stats
from irdot.graph import Attrs, format_value
from irdot.report.json_fields import omit_empty
from irdot.report.styled_text import Line, Span, format_table
from irdot.support.key_matching import group_by
from irdot.support.number_formatting import format_duration
from irdot.support.text_formatting import (
    format_bytes,
    format_count,
    format_list,
    format_si,
    truncate_middle,
)

if TYPE_CHECKING:
    from irdot.analysis.constants.layer_table import LayerSummary

_MAX_ROWS = 8  # entries per list; --json has all of them
_OP_COLUMNS = 3
_GRAPH_FIELDS = ("nodes", "edges", "depth", "bodies")
_MAX_NAME_CHARS = 70
_MAX_VALUE_CHARS = 40  # --json has the full value
_METADATA_WIDTH = 72  # characters of entries in one row

_Cells = list[Span | str]  # one row of a table


def format_stats_report(models: Sequence[Stats]) -> list[Line]:
    """Return the full report for one model, or a side-by-side table for several."""
    return list(_format_model(models[0]) if len(models) == 1 else _format_comparison(models))


def _format_model(model: Stats) -> Iterator[Line]:
    counts = [
        format_count(model.nodes, "node"),
        format_count(model.edges, "edge"),
        f"depth {model.depth:,}",
    ]
    if model.bodies:
        counts.append(format_count(model.bodies, "body", "bodies"))
    yield [Span(model.name, "bold"), Span(f"  {model.format}", "dim"), "  " + ", ".join(counts)]
    for title, items in (("inputs", model.inputs), ("outputs", model.outputs)):
        yield from _format_section(title, [[_truncate_name(n), str(n.tensor)] for n in items], "<<")
    yield from _format_variables(model)
    if model.opsets:
        yield from _format_heading("opsets", ", ".join(model.opsets))
    yield from _format_metadata("metadata", model.metadata)
    yield from _format_metadata("provenance", model.provenance)
    yield from _format_ops(model)
    yield from _format_weights(model)
    if model.macs_nodes:
        yield from _format_heading("multiply-accumulates", _format_macs(model))
    yield from _format_dynamic_tensors(model)
    yield from _format_times(model)
    yield from _format_blocks(model)


def _format_variables(model: Stats) -> Iterator[Line]:
    """Yield one row per tensor type, because a language model has dozens of equal KV caches."""
    groups = group_by(model.variables, lambda name: str(model.variables[name]))
    rows = [
        [tensor, format_list([truncate_middle(n, _MAX_NAME_CHARS) for n in names], 1)]
        for tensor, names in groups.items()
    ]
    return _format_section("state", rows, "<<", format_count(len(model.variables), "variable"))


def _format_metadata(title: str, entries: Attrs) -> Iterator[Line]:
    """Yield `entries` grouped by key prefix: ``nncf  version=3.4.0  mode=int8``."""
    groups: dict[str, list[str]] = {}
    for key, value in entries.items():
        group, _, name = key.rpartition("/")
        text = "=".join(
            truncate_middle(part, _MAX_VALUE_CHARS) for part in (name, format_value(value))
        )
        groups.setdefault(truncate_middle(group, _MAX_VALUE_CHARS), []).append(text)
    if "" in groups and len(groups) > 1:
        groups = {"general": groups.pop(""), **groups}
    rows = []
    for group, texts in groups.items():
        rows.append([group, texts[0]])
        for text in texts[1:]:
            if len(rows[-1][1]) + len(text) < _METADATA_WIDTH:
                rows[-1][1] += f"  {text}"
            else:
                rows.append(["", text])
    if not any(groups):
        rows = [[texts] for _, texts in rows]
    return _format_section(title, rows, "<<", limit=2 * _MAX_ROWS)


def _format_ops(model: Stats) -> Iterator[Line]:
    cells = [[f"{count:,}", op] for op, count in model.ops.items()]
    height = math.ceil(len(cells) / _OP_COLUMNS)
    rows = [[cell for pair in cells[row::height] for cell in pair] for row in range(height)]
    return _format_section("ops", rows, "><" * _OP_COLUMNS, limit=None)


def _format_weights(model: Stats) -> Iterator[Line]:
    summary = f"{format_si(model.parameters)} parameters, {format_bytes(model.weight_bytes)}"
    if format_bytes(model.stored_bytes) != format_bytes(model.weight_bytes):
        summary += f" ({format_bytes(model.stored_bytes)} stored: constants share bytes)"
    rows = [
        [dtype, f"{a.parameters:,}", format_bytes(a.size)] for dtype, a in model.weights.items()
    ]
    yield from _format_section("weights", rows, "<>>", summary, limit=None)
    rows = [[format_bytes(n.size), str(n.tensor) or n.op, _truncate_name(n)] for n in model.largest]
    yield from _format_section("largest constants", rows, "><<")


def _format_macs(model: Stats) -> str:
    nodes = format_count(model.macs_nodes, "node")
    if not model.macs_covered:
        return f"unknown: dynamic or missing shapes at {nodes}"
    summary = f"{format_si(model.macs)}, from {model.macs_covered:,} of {nodes}"
    return f"at least {summary}" if model.macs_covered < model.macs_nodes else summary


def _format_dynamic_tensors(model: Stats) -> Iterator[Line]:
    summary = f"{model.dynamic_tensors:,} of {format_count(model.tensors, 'tensor')}"
    if model.unknown_tensors:
        summary += f"; {model.unknown_tensors:,} have no known shape"
    if rows := [[n.op, _truncate_name(n), str(n.tensor)] for n in model.dynamism_starts]:
        return _format_section("dynamic", rows, "<<<", f"{summary}, starting at")
    return _format_heading("dynamic", summary)


def _format_times(model: Stats) -> Iterator[Line]:
    total = sum(model.microseconds.values())
    rows = [
        [op, format_duration(time, auto_unit=False), f"{time / (total or 1):.1%}"]
        for op, time in model.microseconds.items()
    ]
    return _format_section("time", rows, "<>>", format_duration(total, auto_unit=False), limit=None)


def _format_blocks(model: Stats) -> Iterator[Line]:
    blocks = sorted(model.blocks, key=lambda block: -block.repeats * block.nodes)
    rows = [
        [
            f"x{b.repeats}",
            format_count(b.nodes, "node"),
            b.title or f"from {truncate_middle(b.first, _MAX_NAME_CHARS)}",
        ]
        for b in blocks
    ]
    return _format_section("repeated blocks", rows, ">><")


def _truncate_name(item: NodeTensor) -> str:
    return truncate_middle(item.name, _MAX_NAME_CHARS)


def _format_heading(title: str, summary: str) -> Iterator[Line]:
    yield ""
    yield [Span(title, "bold"), f"  {summary}"]


def _format_section(
    title: str, rows: list[list[str]], align: str, summary: str = "", limit: int | None = _MAX_ROWS
) -> Iterator[Line]:
    """Yield a heading and a table of at most `limit` of `rows`, or nothing without rows."""
    if rows:
        yield from _format_heading(title, summary)
        yield from format_table(rows[:limit], align, indent=2)
        if limit and len(rows) > limit:
            yield [Span(f"  and {len(rows) - limit:,} more", "dim")]


def _format_comparison(models: Sequence[Stats]) -> list[Line]:
    """Return a table with one column for the first model, and a value and a delta for the rest."""
    rows = [
        _build_text_row("", [Span(model.name, "bold") for model in models]),
        *[_build_number_row(name, [getattr(m, name) for m in models]) for name in _GRAPH_FIELDS],
        *_build_interface_rows("inputs", [model.inputs for model in models]),
        *_build_interface_rows("outputs", [model.outputs for model in models]),
    ]
    if any(model.variables for model in models):
        rows.append(_build_number_row("state variables", [len(m.variables) for m in models]))
    rows += [
        *_build_weight_rows(models),
        _build_macs_row(models),
        _build_number_row("dynamic tensors", [model.dynamic_tensors for model in models]),
    ]
    if any(model.microseconds for model in models):
        times = [round(sum(model.microseconds.values())) for model in models]
        rows.append(_build_number_row("time in us", times))
    rows += [
        *_build_differing_rows("opsets", [dict.fromkeys(m.opsets, "yes") for m in models]),
        *_build_differing_rows("metadata", [model.metadata for model in models]),
        *_build_differing_rows("provenance", [model.provenance for model in models]),
        [""],
        [Span("ops", "bold")],
        *_build_op_rows(models),
    ]
    return format_table(rows, "<" + ">" * (2 * len(models) - 1))


def _build_interface_rows(title: str, items_by_model: list[list[NodeTensor]]) -> Iterator[_Cells]:
    yield _build_number_row(title, list(map(len, items_by_model)))
    for index in range(min(_MAX_ROWS, max(map(len, items_by_model)))):
        items = [column[index] if index < len(column) else None for column in items_by_model]
        name = truncate_middle(next(item.name for item in items if item), _MAX_NAME_CHARS // 2)
        yield _build_text_row(f"  {name}", [str(item.tensor) if item else "-" for item in items])


def _build_differing_rows(title: str, entries_by_model: list[Attrs]) -> Iterator[_Cells]:
    """Yield a row for each key whose value differs between `entries_by_model`."""
    keys = dict.fromkeys(key for entries in entries_by_model for key in entries)
    values = {
        key: [format_value(entries.get(key, "-")) for entries in entries_by_model] for key in keys
    }
    differing = [key for key, texts in values.items() if len(set(texts)) > 1]
    if differing:
        yield [""]
        yield [Span(title, "bold")]
    for key in differing[:_MAX_ROWS]:
        cells: _Cells = [truncate_middle(text, _MAX_VALUE_CHARS // 2) for text in values[key]]
        yield _build_text_row(f"  {truncate_middle(key, _MAX_VALUE_CHARS)}", cells)
    if len(differing) > _MAX_ROWS:
        yield [Span(f"  and {len(differing) - _MAX_ROWS:,} more", "dim")]


def _build_weight_rows(models: Sequence[Stats]) -> Iterator[_Cells]:
    yield _build_number_row("parameters", [model.parameters for model in models], format_si)
    yield _build_number_row("weights", [model.weight_bytes for model in models], format_bytes)
    for dtype in dict.fromkeys(dtype for model in models for dtype in model.weights):
        sizes = [model.weights[dtype].size if dtype in model.weights else 0 for model in models]
        yield _build_number_row(f"  {dtype}", sizes, format_bytes)


def _build_macs_row(models: Sequence[Stats]) -> _Cells:
    """Return the row of multiply-accumulates, without deltas if any count is incomplete."""
    title = "multiply-accumulates"
    if all(model.macs_covered == model.macs_nodes for model in models):
        return _build_number_row(title, [model.macs for model in models], format_si)
    return _build_text_row(title, [_format_partial_macs(model) for model in models])


def _format_partial_macs(model: Stats) -> str:
    if model.macs_covered == model.macs_nodes:
        return format_si(model.macs)
    text = f"at least {format_si(model.macs)}" if model.macs_covered else "unknown"
    return f"{text} ({model.macs_covered} of {model.macs_nodes} nodes)"


def _build_op_rows(models: Sequence[Stats]) -> list[_Cells]:
    """Return one row per op, sorted by the difference of its counts and then by frequency."""
    totals = sum((Counter(model.ops) for model in models), Counter[str]())
    counts = {op: [model.ops.get(op, 0) for model in models] for op, _ in totals.most_common()}
    ops = sorted(counts, key=lambda op: min(counts[op]) - max(counts[op]))
    return [_build_number_row(f"  {op}", counts[op]) for op in ops]


def _build_number_row(
    title: str, numbers: list[int], format_number: Callable[[int], str] = "{:,}".format
) -> _Cells:
    first, *others = numbers
    cells: _Cells = [title, format_number(first)]
    for number in others:
        delta = number - first
        sign, style = ("+", "cyan") if delta > 0 else ("-", "yellow")
        cells += [
            format_number(number),
            Span(sign + format_number(abs(delta)), style) if delta else "",
        ]
    return cells


def _build_text_row(title: str, texts: _Cells) -> _Cells:
    first, *others = texts
    return [title, first, *[cell for text in others for cell in (text, "")]]


def _serialize_tensor(item: NodeTensor) -> dict[str, object]:
    return {
        "name": item.name,
        "op": item.op,
        "shape": item.tensor.shape,
        "dtype": item.tensor.dtype,
    }


def _serialize_layer(layer: LayerSummary) -> dict[str, object]:
    names = ("name", "op", "dtype", "group_size", "symmetric", "parameters", "bytes")
    return {name: getattr(layer, name) for name in names} | omit_empty(path=layer.path)


def serialize_stats(model: Stats) -> dict[str, object]:
    """Return all statistics of `model` as JSON, without truncating any list."""
    return model._asdict() | {
        "inputs": [_serialize_tensor(item) for item in model.inputs],
        "outputs": [_serialize_tensor(item) for item in model.outputs],
        "variables": [
            {"name": name, "shape": tensor.shape, "dtype": tensor.dtype}
            for name, tensor in model.variables.items()
        ],
        "metadata": {key: format_value(value) for key, value in model.metadata.items()},
        "provenance": {key: format_value(value) for key, value in model.provenance.items()},
        "parameters": model.parameters,
        "weight_bytes": model.weight_bytes,
        "weights": {
            dtype: {"parameters": a.parameters, "bytes": a.size}
            for dtype, a in model.weights.items()
        },
        "largest": [_serialize_tensor(item) | {"bytes": item.size} for item in model.largest],
        "dynamism_starts": [_serialize_tensor(item) for item in model.dynamism_starts],
        "blocks": [block._asdict() for block in model.blocks],
        "layers": [_serialize_layer(layer) for layer in model.layers],
        "precisions": {name: precision._asdict() for name, precision in model.precisions.items()},
        "slowest": [timing._asdict() for timing in model.slowest],
    }
