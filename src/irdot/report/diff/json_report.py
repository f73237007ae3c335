"""A diff as JSON. docs/formats.md lists the keys."""

import math

from irdot.compare.changes.field_changes import FieldChange
from irdot.compare.diff import Diff, EdgeChange, NodeChange
from irdot.compare.execution import has_execution_graph
from irdot.compare.rewrites.aggregation import Rewrite, RewriteTier
from irdot.compare.weights.results import WeightAnomaly
from irdot.report.diff.model_metadata import serialize_metadata_change
from irdot.report.diff.weight_anomalies import format_anomaly
from irdot.report.json_fields import omit_empty


def serialize_diff(diff: Diff) -> dict[str, object]:
    result: dict[str, object] = {
        "same": diff.same,
        "caveats": diff.caveats,
        "weights_compared": diff.weights_compared,
        "facts": [serialize_metadata_change(change) for change in diff.facts],
        "provenance": [serialize_metadata_change(change) for change in diff.provenance],
        "weights": [layer._asdict() for layer in diff.weights],
        "alarms": [serialize_anomaly(anomaly) for anomaly in diff.alarms],
        "rewrites": [serialize_rewrite(rewrite) for rewrite in diff.rewrites],
        "added": [_serialize_node(change) for change in diff.added],
        "removed": [_serialize_node(change) for change in diff.removed],
        "changed": [
            _serialize_node(change)
            | {"fields": {field.name: _serialize_field(field) for field in change.fields}}
            for change in diff.changed
        ],
        "renamed": _serialize_renames(diff.renamed),
        "renumbered": _serialize_renames(diff.renumbered),
        "edges_added": [_serialize_edge(change) for change in diff.edges_added],
        "edges_removed": [_serialize_edge(change) for change in diff.edges_removed],
    }
    if has_execution_graph(diff.scopes[0]):
        from irdot.report.diff.execution import serialize_execution_diff

        result["compiled"] = serialize_execution_diff(diff)
    return result


def serialize_rewrite(rewrite: Rewrite) -> dict[str, object]:
    return {
        "count": rewrite.count,
        "summary": rewrite.summary,
        "where": rewrite.where,
        "example": rewrite.example,
        "modules": list(dict.fromkeys(d.module_path for d in rewrite.descriptors if d.module_path)),
        "bookkeeping": rewrite.tier == RewriteTier.BOOKKEEPING,
        "misses": [miss._asdict() for miss in rewrite.misses],
    }


def serialize_anomaly(anomaly: WeightAnomaly) -> dict[str, object]:
    layers = [change.consumer_name for change in anomaly.changes]
    return {"kind": anomaly.kind, "layers": layers, "message": format_anomaly(anomaly)}


def _serialize_node(change: NodeChange) -> dict[str, object]:
    return {"name": change.name, "op": change.op, **omit_empty(path=change.path)}


def _serialize_field(field: FieldChange) -> dict[str, object]:
    values: dict[str, object] = {"before": field.before, "after": field.after}
    if field.max_difference is not None and math.isfinite(field.max_difference):
        values["max_difference"] = field.max_difference
    return values


def _serialize_renames(changes: list[NodeChange]) -> list[dict[str, object]]:
    return [
        {"before": change.before.name, "after": change.name, **omit_empty(path=change.path)}
        for change in changes
        if change.before
    ]


def _serialize_edge(change: EdgeChange) -> dict[str, object]:
    return {
        "source": change.source,
        "source_port": change.source_port,
        "target": change.target,
        "target_port": change.target_port,
        **omit_empty(path=change.path),
    }
