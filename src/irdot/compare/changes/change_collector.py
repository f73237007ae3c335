"""Matches the nodes of a model and its subgraphs, and collects their differences."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from irdot.compare.changes.edge_changes import (
    add_edge_changes,
    add_invalid_edge_changes,
    compare_body_ports,
    get_incoming_edges,
)
from irdot.compare.changes.field_changes import FieldChange
from irdot.compare.changes.interface_changes import add_interface_changes
from irdot.compare.changes.scope_diff import ParentRef, ScopeDiff
from irdot.compare.changes.version_1_rules import create_node_comparer
from irdot.compare.matching.incremental import match_incrementally
from irdot.compare.matching.phases import match_nodes
from irdot.compare.options import DiffOptions
from irdot.compare.weights.byte_comparison import ProgressTracker, WeightReader
from irdot.dialects.generated_names import mask_io_name
from irdot.formats.format_traits import find_io_name_keys
from irdot.graph import Body, Graph, Node

_EMPTY_BODY = Body("", Graph())


class _WeightPair(NamedTuple):
    """The weights called `name` in two matched nodes."""

    scope: ScopeDiff
    a: Node
    b: Node
    name: str


class ChangeCollector:
    """Fills `scopes`: `compare_graphs` adds structural changes, and `compare_weights` values."""

    def __init__(self, options: DiffOptions, reader: WeightReader, sample_weights: bool) -> None:
        self.scopes: list[ScopeDiff] = []  # each scope precedes its subgraphs
        self._options, self._ignored = options, options.ignored
        self._reader = reader
        self._sampler = reader if sample_weights else None
        self._weight_queue: list[_WeightPair] = []

    def compare_graphs(self, before: Graph, after: Graph, is_next_state: bool = False) -> None:
        is_incremental = is_next_state and self._options.by_structure
        model = match_incrementally(before, after, self._sampler) if is_incremental else None
        model = model or ScopeDiff(
            before, after, self._match_nodes(before, after, is_subgraph=False)
        )
        self._add_scope(model)
        add_interface_changes(model, self._options)

    def compare_weights(self, tracker: ProgressTracker) -> tuple[int, int]:
        """Compare the queued weights. Return how many could not be compared, and their total."""
        tracker.total_bytes += sum(
            p.a.weights[p.name].size for p in self._weight_queue if p.name in p.a.weights
        )
        unknown_count = 0
        self._reader.on_read = tracker.advance
        for scope, a, b, name in self._weight_queue:
            change = self._reader.compare_weights(a, b, name)
            if change is None:
                unknown_count += 1
            elif change:
                old, new, difference = change
                field = FieldChange("values", old, new, name, max_difference=difference)
                scope.add_field(a.key, field)
        tracker.done_bytes = tracker.total_bytes  # shared byte ranges were read only once
        return unknown_count, len(self._weight_queue)

    def _match_nodes(self, before: Graph, after: Graph, is_subgraph: bool = True) -> dict[int, int]:
        return match_nodes(before, after, self._sampler, self._options.by_structure, is_subgraph)

    def _add_scope(self, scope: ScopeDiff) -> None:
        self.scopes.append(scope)
        before, after = scope.before, scope.after
        matched_keys = set(scope.pairs.values())
        scope.removed = [key for key in before.nodes if key not in scope.pairs]
        scope.added = [key for key in after.nodes if key not in matched_keys]
        self._compare_pairs(scope)
        for node in (before.nodes[key] for key in scope.removed):
            scope.edges_removed += get_incoming_edges(node)
            self._add_bodies(ParentRef(scope, node.key, None), node.name, node.bodies, ())
        for node in (after.nodes[key] for key in scope.added):
            scope.edges_added += get_incoming_edges(node)
            self._add_bodies(ParentRef(scope, None, node.key), node.name, (), node.bodies)
        if before.invalid_edges or after.invalid_edges:
            add_invalid_edge_changes(scope)

    def _compare_pairs(self, scope: ScopeDiff) -> None:
        comparer = create_node_comparer(scope.before, scope.after, self._options)
        pairs, nodes = scope.pairs, scope.after.nodes
        has_public_names = self._options.exact_public_names and not scope.parent
        public_keys = (
            find_io_name_keys(scope.before)
            if has_public_names and find_io_name_keys(scope.after)
            else ()
        )
        for a in scope.before.nodes.values():
            if a.key not in pairs:
                continue
            b = nodes[pairs[a.key]]
            if a.key in scope.unchanged_keys:
                # Its weights still count toward the totals of `compare_weights`.
                if a.weights and "weights" not in self._ignored:
                    self._weight_queue += [_WeightPair(scope, a, b, name) for name in a.weights]
                continue
            fields = comparer.compare_fields(a, b)
            if a.bodies or b.bodies:
                fields += self._compare_bodies(scope, a, b)
            if (a.weights or b.weights) and a.role == b.role and "weights" not in self._ignored:
                fields += self._queue_weights(scope, a, b, comparer.get_weight_names(a, b))
            if fields:
                scope.changed[a.key] = fields
            if a.name != b.name and "names" not in self._ignored:
                is_public = a.key in public_keys
                is_public_rename = is_public and mask_io_name(a.name) != mask_io_name(b.name)
                if not is_public_rename and a.name_pattern == b.name_pattern:
                    scope.renumbered.append(a.key)
                else:
                    scope.renamed.append(a.key)
            add_edge_changes(scope, a, b)

    def _queue_weights(
        self, scope: ScopeDiff, a: Node, b: Node, names: set[str]
    ) -> Iterator[FieldChange]:
        """Yield the differences in the weights `names` that need no reading, and queue the rest."""
        # A constant without weights is from a source that stores none, so its values are unknown.
        is_unknown = a.role == "const" and not (a.weights and b.weights)
        if not names <= a.weights.keys() & b.weights.keys() and not is_unknown:
            yield FieldChange("weight_names", tuple(a.weights), tuple(b.weights))
            return
        is_retyped = (
            a.role == "const"
            and a.outputs != b.outputs
            and [t.type for t in a.outputs] != [t.type for t in b.outputs]
        )
        if is_retyped and "shapes" not in self._ignored and "types" not in self._ignored:
            return  # already reported as a shape or dtype change
        for name in filter(names.__contains__, a.weights or b.weights):
            old = a.weights[name].dtype if name in a.weights else None
            new = b.weights[name].dtype if name in b.weights else None
            if old and new and old != new and not is_retyped and "types" not in self._ignored:
                yield FieldChange("weight_dtype", old, new, name)
            else:
                self._weight_queue.append(_WeightPair(scope, a, b, name))

    def _compare_bodies(self, scope: ScopeDiff, a: Node, b: Node) -> Iterator[FieldChange]:
        if len(a.bodies) != len(b.bodies):
            old, new = (tuple(body.name for body in node.bodies) for node in (a, b))
            yield FieldChange("bodies", old, new)
        body_scopes = self._add_bodies(ParentRef(scope, a.key, b.key), b.name, a.bodies, b.bodies)
        for x, y, body in zip(a.bodies, b.bodies, body_scopes):
            if x.name and y.name and (change := compare_body_ports(x, y, body.pairs)):
                yield change
            yield from self._compare_body_opsets(scope, body)

    def _compare_body_opsets(self, outer: ScopeDiff, body: ScopeDiff) -> Iterator[FieldChange]:
        """Yield the opset changes of `body` that `outer` lacks. Only functions import opsets."""
        old, new = body.before.opsets, body.after.opsets
        domains = [
            domain
            for domain in old.keys() & new.keys()
            if old[domain] != new[domain]
            and outer.before.opsets.get(domain) == outer.after.opsets.get(domain)
        ]
        if domains and self._ignored.isdisjoint(["version", "metadata"]):
            before, after = (tuple((d, side[d]) for d in sorted(domains)) for side in (old, new))
            yield FieldChange("body_opsets", before, after, body.body_name)

    def _add_bodies(
        self, parent: ParentRef, name: str, before: Sequence[Body], after: Sequence[Body]
    ) -> list[ScopeDiff]:
        """Add and return a scope for each subgraph of the node `name`, matching them by index."""
        body_scopes = []
        for index, (x, y) in enumerate(zip_longest(before, after, fillvalue=_EMPTY_BODY)):
            pairs, path = self._match_nodes(x.graph, y.graph), (*parent.scope.path, name)
            scope = ScopeDiff(x.graph, y.graph, pairs, path, parent, y.name or x.name, index)
            self._add_scope(scope)
            body_scopes.append(scope)
        return body_scopes
