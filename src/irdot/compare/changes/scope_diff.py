"""The node and edge changes of one graph or subgraph, before they are grouped into rewrites."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from irdot.compare.changes.field_changes import FieldChange
from irdot.graph import Edge, Graph, Node

CONTROL_PORT = -1  # both ports of a control edge


class AffectedKeys(NamedTuple):
    """Node keys in each graph of a scope."""

    before: set[int]
    after: set[int]


class ParentRef(NamedTuple):
    """The keys of the node that contains a subgraph; None for a graph that lacks the node."""

    scope: ScopeDiff
    old: int | None
    new: int | None


@dataclass(eq=False)
class ScopeDiff:
    """The changes in one scope: the model or a subgraph. A missing subgraph is an empty graph.

    Node keys refer to `before`, except in `added` and `edges_added`.
    """

    before: Graph
    after: Graph
    pairs: dict[int, int]  # the key in `after` for each matched key in `before`
    path: tuple[str, ...] = ()  # the names of the parent nodes, outermost first
    parent: ParentRef | None = None
    body_name: str = ""
    body_index: int = 0  # among the bodies of the parent node
    removed: list[int] = field(default_factory=list)
    added: list[int] = field(default_factory=list)
    changed: dict[int, list[FieldChange]] = field(default_factory=dict)
    renamed: list[int] = field(default_factory=list)
    renumbered: list[int] = field(default_factory=list)  # renamed between generated names
    edges_removed: list[Edge] = field(default_factory=list)
    edges_added: list[Edge] = field(default_factory=list)
    is_order_unknown: bool = False  # only one graph has the operand order of some node
    unchanged_keys: Set[int] = frozenset()  # nodes that are known to be equal in every field

    @property
    def same(self) -> bool:
        nodes = self.added or self.removed or self.changed or self.renamed
        return not (nodes or self.edges_added or self.edges_removed)

    def find_affected_keys(self, extra_keys_before: Iterable[int]) -> AffectedKeys:
        """Return the changed nodes and the endpoints of changed edges, to start a k-hop search."""
        old = {*self.removed, *self.changed, *extra_keys_before}
        old.update(key for edge in self.edges_removed for key in (edge.source, edge.target))
        new = {*self.added, *[self.pairs[key] for key in old if key in self.pairs]}
        new.update(key for edge in self.edges_added for key in (edge.source, edge.target))
        return AffectedKeys(old, new)

    def get_matched_node(self, key: int) -> Node:
        """Return the node of `after` that is matched with node `key` of `before`."""
        return self.after.nodes[self.pairs[key]]

    def add_field(self, key: int, change: FieldChange) -> None:
        self.changed.setdefault(key, []).append(change)
