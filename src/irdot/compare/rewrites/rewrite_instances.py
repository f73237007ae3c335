"""The changes made by one application of a rewrite."""

from dataclasses import dataclass, field

from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.graph import Edge


@dataclass(eq=False)
class RewriteInstance:
    """One application of a rewrite. Keys are in `scope.before`, except in `new` and added edges."""

    scope: ScopeDiff
    old: list[int] = field(default_factory=list)  # removed or replaced, in topological order
    new: list[int] = field(default_factory=list)  # added, or the replacements
    kept: list[int] = field(default_factory=list)  # changed or renamed, with the same op
    edges_removed: list[Edge] = field(default_factory=list)
    edges_added: list[Edge] = field(default_factory=list)
    bodies: list[ScopeDiff] = field(default_factory=list)  # added or removed with their parent

    @property
    def added(self) -> list[int]:
        """The keys in `new` that are not matched with a key in `old`."""
        matched_keys = {self.scope.pairs.get(key) for key in self.old}
        return [key for key in self.new if key not in matched_keys]

    def absorb(self, other: RewriteInstance) -> None:
        self.old += other.old
        self.new += other.new
        self.kept += other.kept
        self.edges_removed += other.edges_removed
        self.edges_added += other.edges_added
