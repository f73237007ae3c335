"""A trace as JSON. docs/formats.md lists the keys."""

from irdot.report.check import serialize_finding
from irdot.report.diff.json_report import serialize_anomaly, serialize_rewrite
from irdot.report.diff.model_metadata import serialize_metadata_change
from irdot.report.trace.events import format_event
from irdot.trace.history import History
from irdot.trace.lineage import NodeEvent, NodeHistory
from irdot.trace.timeline import Step


def serialize_step(step: Step) -> dict[str, object]:
    result: dict[str, object] = {
        "name": step.name,
        "index": step.index,
        "graph": step.graph,
        "changed": step.changed,
        "nodes": step.nodes,
        "growth": step.growth,
        "ops": step.ops,
        "problem": step.problem,
        "facts": [serialize_metadata_change(change) for change in step.facts],
        "rewrites": [serialize_rewrite(rewrite) for rewrite in step.rewrites],
        "errors": [serialize_finding(error) for error in step.errors],
        "alarms": [serialize_anomaly(anomaly) for anomaly in step.alarms],
    }
    if step.numbers:
        from irdot.report.trace.verification import serialize_step_verification

        result["numbers"] = serialize_step_verification(step.numbers)
    return result


def serialize_node_history(
    trace: History, history: NodeHistory, events: list[NodeEvent]
) -> dict[str, object]:
    steps = [trace.steps[event.step] for event in events]
    records = [
        {"index": step.index, "pass": step.name, "event": format_event(event)}
        for step, event in zip(steps, events)
    ]
    return {"names": history.names, "op": history.op, "events": records}
