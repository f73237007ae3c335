"""The result of a verification as text, Markdown and JSON."""

import shlex
from collections.abc import Iterator
from pathlib import PurePath

from irdot.compare.rewrites.aggregation import Rewrite
from irdot.compare.weights.results import compute_median_low
from irdot.graph import format_shape
from irdot.graph.path_redaction import redact_paths
from irdot.report.extract_arguments import build_selection_arguments
from irdot.report.markdown import format_code_span, format_table_row
from irdot.report.styled_text import Line, Span, format_table, to_plain_text
from irdot.support.number_formatting import format_percent
from irdot.support.text_formatting import (
    format_count,
    format_list,
    format_nonzero_counts,
    truncate_middle,
)
from irdot.verification.localization.layer_ranking import FLOAT32_NOISE_FLOOR, get_own_error
from irdot.verification.result import LayerResult, NonFiniteSource, Note, OutputResult, Verification

_MAX_OUTPUTS = 4
_MAX_LAYERS = 8
_MAX_NON_OUTLIERS = 3  # layers listed after the outliers, for comparison
_MAX_REWRITES = 2  # per layer, and in the list of suspects
_MAX_NAME_CHARS = 70
_MAX_REWRITE_CHARS = 70
_NOTE_PREFIXES = {
    "synthetic_inputs": "synthetic inputs",
    "random": "random ops use the same seeds in both models",
    "unrepeatable": "random ops are not reproducible across runtimes",
    "extra_outputs": "outputs only in the candidate",
    "unused_values": "values that match no input",
    "some_samples": "layer errors are measured on the worst samples",
    "probing_failed": "some intermediate tensors could not be read",
    "injection_failed": "some layers could not be run in isolation",
}


def format_verification_report(result: Verification, show_all: bool = False) -> list[Line]:
    lines = [*format_verdict(result, show_all), *format_findings(result)]
    if shown := select_layers(result, show_all):
        rows: list[list[Span | str]] = [
            [Span(header, "dim") for header in ("own error", "cumulative error", "layer")]
        ]
        for layer in shown:
            style = "bold red" if layer.stands_out else ""
            own_error, cumulative_error = _format_error_cells(layer)
            title, details = Span(format_layer_title(layer), "cyan"), format_layer_details(layer)
            rows.append([Span(own_error, style), cumulative_error, title, details])
        lines += format_table(rows, ">><<")
    footer = format_footer(result, redact_directories=False)
    return [*lines, *[[Span(text, "dim")] for text in footer]]


def format_verification_markdown(result: Verification, show_all: bool = False) -> str:
    head = [*format_verdict(result, show_all), *format_findings(result)]
    verdict, *others = [to_plain_text([line]) for line in head]
    title = " against ".join(result.titles)
    lines = [f"### {format_code_span(title)}", "", format_code_span(verdict), ""]
    lines += [f"- {format_code_span(text.strip())}" for text in others]
    if shown := select_layers(result, show_all):
        header = "| own error | cumulative error | layer | details |"
        lines += ["", header, "| ---: | ---: | --- | --- |"]
        for layer in shown:
            texts = map(format_code_span, (format_layer_title(layer), format_layer_details(layer)))
            lines.append(format_table_row([*_format_error_cells(layer), *texts]))
    footer = [f"- {format_code_span(text)}" for text in format_footer(result)]
    return "\n".join([*lines, "", *footer])


def serialize_verification(result: Verification) -> dict[str, object]:
    return {
        "agree": result.agree,
        "tolerance": result.tolerance,
        "outputs": [
            {"name": o.name, "error": o.error, "agrees": o.agrees, "message": format_output(o)}
            for o in result.outputs
        ],
        "layers": [
            {
                "name": layer.name,
                "op": layer.op,
                "made_at": layer.made_at,
                "nodes": layer.nodes,
                "own_error": layer.own_error,
                "error": layer.error,
                "stands_out": layer.stands_out,
                "rewrites": [rewrite.summary for rewrite in layer.rewrites],
                "clipped": layer.clipping and layer.clipping.fraction,
            }
            for layer in result.layers
        ],
        "suspects": [format_suspect(rewrite) for rewrite in result.suspects],
        "not_finite": [
            source._asdict() | {"model": result.titles[source.model]} for source in result.odd
        ],
        "samples": result.samples,
        "paired": result.paired,
        "tensors": result.tensors,
        "runtimes": result.runtimes,
        "notes": [format_note(note) for note in result.notes],
    }


def format_verdict(result: Verification, show_all: bool = False) -> list[Line]:
    """Return ``differ: logits by 26% (tolerance 0.01%)``, followed by lines for other outputs."""
    # The worst first: differing outputs without a measurable error, then by descending error.
    outputs = sorted(
        result.outputs,
        key=lambda o: (o.agrees, o.error is not None, -(o.error or 0), o.is_empty_or_zero),
    )
    if len(result.titles) == 1:
        if result.agree:
            total = format_count(len(outputs), "output")
            return [[Span("finite", "green"), f": no NaN or inf in {total}"]]
        verdict = Span("not finite", "red")
        outputs = [output for output in outputs if not output.agrees]  # no reference exists
    else:
        verdict = Span("agree", "green") if result.agree else Span("differ", "red")
    worst, *others = outputs
    tolerance = f" (tolerance {format_percent(result.tolerance)})"
    lines: list[Line] = [[verdict, f": {format_output(worst, tolerance)}"]]
    differing = [output for output in others if not output.agrees]
    shown = others if show_all else differing[: _MAX_OUTPUTS - 1]
    lines += [f"  {format_output(output)}" for output in shown]
    if not show_all and len(others) > len(shown):
        counts = {
            "more differ": len(differing) - len(shown),
            "more agree": len(others) - len(differing),
        }
        lines.append(f"  {format_nonzero_counts(counts)}")
    return lines


def format_output(output: OutputResult, error_suffix: str = "") -> str:
    """Return text such as ``logits by 26%``. `error_suffix` follows a nonzero error."""
    name = truncate_middle(output.name, _MAX_NAME_CHARS)
    if output.is_missing:
        return f"{name} is not an output of the candidate"
    if output.shapes:
        old, new = map(format_shape, output.shapes)
        return f"{name} has shape {new} instead of {old}"
    if output.is_empty_or_zero:
        content = "all zeros" if output.size else "empty"
        return f"{name} is {content} in both models, which is inconclusive"
    if output.mismatch_count is not None:
        if output.agrees:
            return f"{name} is equal"
        values = format_count(output.size, "value")
        return f"{name} in {output.mismatch_count:,} of {values} (compared exactly)"
    if output.error is None:
        counts = {"NaN": output.nan, "inf": output.infinite}
        if nonfinite_counts := format_nonzero_counts(counts, " and "):
            return f"{name} has {nonfinite_counts} in {format_count(output.size, 'value')}"
        if output.reference_nonfinite_count:
            return f"{name} has {output.reference_nonfinite_count:,} NaN or inf in the reference"
        return f"{name} is all zeros only in the reference"
    if not output.error:
        text = f"{name} is equal"
    else:
        preposition = "within" if output.agrees else "by"
        text = f"{name} {preposition} {format_percent(output.error)}{error_suffix}"
    if output.top_1:
        changed_count, row_count = output.top_1
        if changed_count:
            text += f", top-1 changes in {changed_count:,} of {row_count:,}"
        elif not output.agrees:
            text += ", top-1 unchanged" + (f" in all {row_count:,}" if row_count > 1 else "")
    if output.reference_nonfinite_count:
        text += f"; {output.reference_nonfinite_count:,} values are NaN or inf in both"
    return text


def format_findings(result: Verification) -> Iterator[Line]:
    """Yield the sources of NaN and inf, the error localization, and the suspect rewrites."""
    for source in result.odd:
        yield [Span(f"! {format_nonfinite_source(source, result)}", "red", source)]
    if text := format_localization(result):
        yield [Span(text, "bold")]
    for rewrite in result.suspects[:_MAX_REWRITES]:
        yield [Span(f"? {format_suspect(rewrite)}", "yellow")]
    if hidden := result.suspects[_MAX_REWRITES:]:
        yield [Span(f"? and {len(hidden):,} more; `irdot diff` lists them", "yellow")]


def format_suspect(rewrite: Rewrite) -> str:
    summary = truncate_middle(f"{rewrite.summary} {rewrite.where}".strip(), _MAX_REWRITE_CHARS)
    more = f" and {rewrite.count - 1:,} more" if rewrite.count > 1 else ""
    example = truncate_middle(rewrite.example, _MAX_NAME_CHARS)
    return f"suspicious change that these inputs may not expose: {summary}, at {example}{more}"


def format_nonfinite_source(source: NonFiniteSource, result: Verification) -> str:
    model = f" in the {('reference', 'candidate')[source.model]}" if len(result.titles) > 1 else ""
    suffix = "; it does not reach the outputs" if result.agree and len(result.titles) == 1 else ""
    counts = f"{source.values:,} of {format_count(source.size, 'value')}"
    node = f"{source.name} ({source.op})"
    return f"the earliest {source.kind}{model} comes from {node}: {counts}{suffix}"


def format_localization(result: Verification) -> str:
    """Return one sentence on which layers cause the error, or "" if there is nothing to report."""
    layers = result.layers
    if not layers:
        return ""
    if result.agree:
        count = len(_filter_inexact_layers(result))
        verb = "differs" if count == 1 else "differ"
        return f"{format_count(count, 'layer')} {verb}, but the outputs agree" if count else ""
    if outlier_count := sum(layer.stands_out for layer in layers):
        worst = _format_worst_layer(layers[0])
        if outlier_count == 1:
            return f"one layer stands out: {worst}"
        return f"{outlier_count:,} layers stand out; the worst is {worst}"
    if errors := [get_own_error(layer) for layer in _filter_inexact_layers(result)]:
        median = format_percent(compute_median_low(errors))
        spread = f"{format_count(len(errors), 'layer')}, typically {median} each"
        return f"no layer stands out: the error is spread over {spread}"
    if not any(output.error is not None and not output.agrees for output in result.outputs):
        return ""
    if max(layer.error or 0 for layer in layers) <= result.tolerance:
        return "no layer differs when intermediate tensors are read: the cause is a runtime fusion"
    return "no layer differs by more than rounding, which the model amplifies"


def _format_worst_layer(layer: LayerResult) -> str:
    if layer.span:
        return format_layer_title(layer)
    name = truncate_middle(layer.name, 2 * _MAX_NAME_CHARS)
    return f"{name}, created at {layer.made_at}" if layer.made_at else name


def _filter_inexact_layers(result: Verification) -> list[LayerResult]:
    """Return the layers whose own error exceeds rounding, and the tolerance if outputs agree."""
    floor = max(result.tolerance, FLOAT32_NOISE_FLOOR) if result.agree else FLOAT32_NOISE_FLOOR
    return [layer for layer in result.layers if get_own_error(layer) > floor]


def select_layers(result: Verification, show_all: bool = False) -> list[LayerResult]:
    """Return the layers that a report lists, the largest own error first."""
    if show_all:
        return result.layers
    layers = _filter_inexact_layers(result)
    if not layers and not result.agree and result.layers and result.layers[0].own_error:
        layers = result.layers[:_MAX_NON_OUTLIERS]
    if outlier_count := sum(layer.stands_out for layer in layers):
        layers = layers[: outlier_count + _MAX_NON_OUTLIERS]
    return layers[:_MAX_LAYERS]


def format_error(error: float | None) -> str:
    return "not finite" if error is None else format_percent(error)


def _format_error_cells(layer: LayerResult) -> tuple[str, str]:
    if layer.shapes:
        return "shape mismatch", ""
    return format_error(layer.own_error), format_error(layer.error)


def format_layer_title(layer: LayerResult) -> str:
    """Return ``layer.3.ffn.lin1 (MatMul)``, or a range of ops with no matched tensor inside."""
    if layer.span:
        first, last = (truncate_middle(path, _MAX_NAME_CHARS // 2) for path in layer.span)
        return f"somewhere from {first} to {last} ({format_count(len(layer.nodes), 'op')})"
    return f"{truncate_middle(layer.module_path or layer.name, _MAX_NAME_CHARS)} ({layer.op})"


def format_layer_details(layer: LayerResult) -> str:
    """Return text such as ``weights f32 => int8 sym, per channel; stands out``."""
    summaries = list(dict.fromkeys(rewrite.summary for rewrite in layer.rewrites))
    parts = [truncate_middle(summary, _MAX_REWRITE_CHARS) for summary in summaries[:_MAX_REWRITES]]
    if layer.rewrites and layer.rewrites[0].count == 1 and layer.rewrites[0].where:
        parts[0] += f": {truncate_middle(layer.rewrites[0].where, _MAX_REWRITE_CHARS)}"
    if layer.shapes:
        old, new = map(format_shape, layer.shapes)
        parts.insert(0, f"output shape {new} instead of {old}")
    if layer.clipping:
        fraction = format_percent(layer.clipping.fraction)
        parts.append(f"its {layer.clipping.op} clips {fraction} of its input")
    if layer.made_at and not layer.span:
        parts.append(layer.made_at)
    if layer.stands_out:
        parts.append("stands out")
    return "; ".join(parts)


def format_footer(result: Verification, redact_directories: bool = True) -> Iterator[str]:
    """Yield the last lines of a report. `redact_directories` shortens absolute paths to names."""
    runtimes = list(dict.fromkeys(result.runtimes))
    counts = f"{result.paired:,} of {format_count(result.tensors, 'tensor')} matched"
    if len(result.titles) == 1:
        counts = f"{format_count(result.tensors, 'tensor')} scanned"
    parts = [counts] if result.tensors else []
    if result.samples > 1:
        parts.append(format_count(result.samples, "sample"))
    yield "; ".join([*parts, " against ".join(runtimes)])
    yield from map(format_note, result.notes)
    if command := _format_extract_command(result, redact_directories):
        if result.sources[1:] and not result.takes_samples:
            names = format_list([spec.name for spec in result.model.interface.inputs], 4)
            yield f"to extract with your inputs, save them as the candidate expects them: {names}"
        yield f"to extract this subgraph: {command}"


def _format_extract_command(result: Verification, redact_directories: bool) -> str:
    """Return the command that extracts the worst layer, or else the first source of NaN or inf."""
    if result.agree or not result.sources or not result.model.dialect_spec.is_writable:
        return ""
    model, *inputs = [
        PurePath(path).name if redact_directories and PurePath(path).anchor else path
        for path in (result.sources if result.takes_samples else result.sources[:1])
    ]
    if result.layers and get_own_error(result.layers[0]) > 0:
        arguments = build_selection_arguments(result.model, result.layers[0].keys)
    elif result.odd:
        arguments = [result.odd[0].name, "--distance", "0"]
    else:
        return ""
    for name, sizes in result.input_shapes.items():
        arguments += ["--input-shape", f"{name}={','.join(map(str, sizes))}"]
    return shlex.join(["irdot", "extract", model, *arguments, "--inputs", *inputs])


def format_note(note: Note) -> str:
    if note.kind in ("probing_failed", "injection_failed"):  # `names` holds an error message
        return f"{_NOTE_PREFIXES[note.kind]}: {redact_paths(note.names[0])}"
    names = format_list([truncate_middle(name, _MAX_NAME_CHARS) for name in note.names], 4)
    return f"{_NOTE_PREFIXES[note.kind]}: {names}"
