"""The result type of a format's validator."""

from typing import Literal, NamedTuple

from irdot.graph import NodeId

Severity = Literal["error", "warning", "note"]


class Diagnostic(NamedTuple):
    rule: str
    node_id: NodeId | None  # None for the whole model
    message: str
    severity: Severity = "error"
    has_unreliable_types: bool = False  # the node's output types in the graph may be wrong
