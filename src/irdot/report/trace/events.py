"""The events of a node history, and the failures of a step, as text."""

from irdot.graph.path_redaction import redact_paths
from irdot.report.diff.field_changes import format_field_change
from irdot.report.diff.rewrite_text import format_descriptor
from irdot.trace.lineage import NodeEvent
from irdot.trace.timeline import StepFailure


def format_event(event: NodeEvent) -> str:
    """Return text such as ``fused into Swish mlp/act  (Sigmoid, Multiply => Swish)``."""
    rename = [] if event.new_name is None else [f"renamed to {event.new_name}"]
    match event.kind:
        case "changed":
            if changes := [*rename, *map(format_field_change, event.fields)]:
                return "; ".join(changes)
            text = "kept"
        case "became":
            text = "; ".join([*rename, f"became {event.op}"])
        case "fused":
            text = f"fused into {event.op} {event.name}"
        case "replaced":
            text = f"replaced by {event.op} {event.name}"
        case "removed":
            text = "removed"
        case "made":
            text = "created"
        case "rewired":
            return f"input {event.port} now from {event.name}"
        case "removed_with_body":
            return "removed with its body"
        case "made_with_body":
            return "created with its body"
    return f"{text}  ({format_descriptor(event.descriptor)})"


def format_step_failure(failure: StepFailure) -> str:
    """Return ``raised KeyError: 'conv'``, or the reason why the graph could not be read."""
    match failure.kind:
        case "raised":
            first_line, _, _ = failure.message.partition("\n")
            return f"raised {failure.exception}: {redact_paths(first_line)}".removesuffix(": ")
        case "unreadable":
            return redact_paths(failure.message)
