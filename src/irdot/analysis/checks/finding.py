"""The records that check rules produce."""

from typing import NamedTuple

from irdot.formats.diagnostic import Severity as Severity
from irdot.graph import NodeId, SubgraphPath
from irdot.support.text_formatting import format_node_path


class RuleViolation(NamedTuple):
    """The result of a rule within one graph. The checker converts it to a `Finding`."""

    rule: str
    key: int | None  # None for the graph as a whole
    message: str
    port: str | None = None  # "input 1", "output 0"
    severity: Severity = "error"


Violations = dict[SubgraphPath, list[RuleViolation]]  # for a whole model, by subgraph


class Unscanned(NamedTuple):
    """The count of unreadable constants that may contain NaN or inf, and the causes."""

    constants: int
    causes: tuple[str, ...]  # "model.bin is missing"


class Finding(NamedTuple):
    """A violation of a rule, located in the whole model."""

    rule: str
    severity: Severity
    node: str | None  # None for the graph as a whole
    message: str
    port: str | None = None
    op: str | None = None
    path: tuple[str, ...] = ()  # the names of the enclosing parent nodes
    node_id: NodeId | None = None
    made_at: str | None = None  # the source file and line that created the node

    @property
    def where(self) -> str:
        """The path of the node, or of the faulty body's parent; empty for the whole model."""
        return format_node_path(self.path, *([] if self.node is None else [self.node]))

    def __str__(self) -> str:
        location = f"{self.where} ({self.made_at})" if self.made_at else self.where
        return f"{self.rule}: {location + ': ' if location else ''}{self.message}"
