"""Per-pass verification results as text and JSON. Imported only if a trace is verified."""

from collections.abc import Iterator

from irdot.graph.path_redaction import redact_paths
from irdot.report import verify as report
from irdot.report.styled_text import Span, to_plain_text
from irdot.support.number_formatting import format_percent
from irdot.support.text_formatting import format_count, truncate_middle
from irdot.trace.timeline import Step, StepVerification
from irdot.trace.verifier import VerificationTrack
from irdot.verification.result import Verification

_MAX_REASON_CHARS = 240
_MAX_LAYERS = 3
_LOCALIZATION_NOTES = (
    "probing_failed",
    "injection_failed",
    "unrepeatable",
)  # these affect error localization


def format_step_verification(result: StepVerification) -> list[str]:
    """Return the verdict of a step, followed by the causes of a mismatch."""
    reason = _format_reason(result.reason)
    if result.verdict == "start":
        return ["baseline for the outputs"]
    if result.verdict == "not_run":
        return ["not verified" if result.is_repeated else f"not verified: {reason}"]
    if result.verdict == "not_compared":
        return [f"not verified, and this graph is the new baseline: {reason}"]
    since = f"since {result.against or 'the start'}"
    if result.verification is None:
        return [f"same outputs {since}" if result.skipped_count else "same outputs"]
    if result.verdict == "drifted":
        headline = f"the outputs have drifted {since}"
    elif result.skipped_count:
        passes = format_count(result.skipped_count, "pass", "passes")
        headline = f"the outputs change here, or in the {passes} not verified {since}"
    else:
        headline = "changes the outputs"
    verdict = to_plain_text(report.format_verdict(result.verification)[:1]).removeprefix("differ: ")
    return [f"{headline}: {verdict}", *_format_causes(result.verification)]


def _format_reason(reason: str) -> str:
    return truncate_middle(redact_paths(reason), _MAX_REASON_CHARS)


def _format_causes(result: Verification) -> Iterator[str]:
    yield from (report.format_nonfinite_source(source, result) for source in result.odd)
    layers = report.select_layers(result)
    outliers = [layer for layer in layers if layer.stands_out]
    if not outliers and (localization := report.format_localization(result)):
        yield localization
    for layer in outliers[:_MAX_LAYERS] or layers[:1]:
        prefix = "at" if outliers else "worst at"
        error = report.format_error(layer.own_error)
        yield f"{prefix} {report.format_layer_title(layer)}, own error {error}"
    yield from (report.format_note(n) for n in result.notes if n.kind in _LOCALIZATION_NOTES)


def format_verification_issues(result: StepVerification) -> Iterator[Span]:
    """Yield the timeline entries of a step whose verification is flagged."""
    verdict, *causes = format_step_verification(result)
    style = "red" if result.verification else "yellow"
    yield Span(f"! {verdict}", style)
    yield from (Span(f"  {cause}", style) for cause in causes)


def format_graph_verdict(
    track: VerificationTrack, steps: list[Step], tolerance: float
) -> Iterator[Span]:
    """Yield the overall verdict for the `steps` of one graph."""
    flagged = [step for step in steps if step.changes_numbers]
    results = [step.numbers for step in steps if step.numbers]
    unverified_count = sum(bool(result.reason) for result in results)
    tolerance_text = f"(tolerance {format_percent(tolerance)})"
    if flagged:
        first, *later = flagged
        text = f"the outputs first change at pass {first.index} {first.short_name}"
        if later:
            text += f", and again in {format_count(len(later), 'later pass', 'later passes')}"
        yield Span(text, "bold red")
    elif track.is_complete and not unverified_count:
        yield Span(f"no pass changed the outputs {tolerance_text}", "green")
    elif any(result.verdict == "same" for result in results):
        yield Span(f"the graphs that could be compared give the same outputs {tolerance_text}")
    if not track.has_run:
        reason = "" if unverified_count else f": {_format_reason(track.skip_reasons[0])}"
        yield Span(f"nothing was verified{reason}", "yellow")
    elif unverified_count:
        last = ", including the last graph" if track.skip_reasons else ""
        passes = format_count(unverified_count, "pass is", "passes are")
        yield Span(f"{passes} not verified{last}", "yellow")
    yield from (Span(report.format_note(note), "dim") for note in track.notes)


def serialize_step_verification(result: StepVerification) -> dict[str, object]:
    return {
        "verdict": result.verdict,
        "against": result.against or None,
        "error": result.error,
        "layer": result.layer,
        "reason": result.reason or None,
        "message": "; ".join(format_step_verification(result)),
        "verification": result.verification and report.serialize_verification(result.verification),
    }
