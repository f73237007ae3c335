"""The union of the two graphs of a diff, with annotations on the differences."""

from collections import defaultdict
from collections.abc import Iterator, Set
from functools import cached_property
from typing import NamedTuple

from irdot.analysis.node_selection import NodeSelection, include_parent_nodes, select_neighborhood
from irdot.compare.changes.field_changes import TENSOR_TYPE_KINDS, FieldChange, get_field_kinds
from irdot.compare.changes.scope_diff import CONTROL_PORT, ScopeDiff
from irdot.compare.diff import Diff
from irdot.compare.rewrites.rewrite_instances import RewriteInstance
from irdot.compare.weights.results import WeightAnomaly
from irdot.draw.view import Annotation, AnnotationKind, View
from irdot.graph import Body, Edge, Graph, Input, Node, NodeId, SubgraphPath
from irdot.report.diff import field_changes
from irdot.report.diff.model_metadata import format_metadata_changes
from irdot.report.diff.text import get_module_paths
from irdot.report.diff.weight_anomalies import MAX_ANOMALIES, format_anomalies, format_anomaly
from irdot.report.styled_text import to_plain_text
from irdot.support.text_formatting import format_count


class ValueRow(NamedTuple):
    """One row of the viewer's table for a changed node."""

    name: str
    before: str
    after: str
    note: str = ""  # replaces `before` and `after` if there are too many values to show


class UnionGraph:
    """The graph `diff.after` plus the removed nodes, which get keys above all of its keys."""

    def __init__(self, diff: Diff, title: str | None = None) -> None:
        self.diff, self.title = diff, title or " -> ".join(diff.titles)
        self.annotations: dict[NodeId, Annotation] = {}
        self.edge_annotations: dict[SubgraphPath, dict[Edge, AnnotationKind]] = defaultdict(dict)
        self.value_rows: dict[NodeId, list[ValueRow]] = {}
        self._addresses: dict[ScopeDiff, SubgraphPath] = {}
        self._key_offsets = {scope: max(scope.after.nodes, default=-1) + 1 for scope in diff.scopes}
        # By the scope and the union graph key of the parent node.
        self._body_scopes: dict[tuple[ScopeDiff, int], list[ScopeDiff]] = defaultdict(list)
        for scope in diff.scopes:
            if scope.parent:
                parent_scope, old, new = scope.parent
                if new is not None:
                    self._body_scopes[parent_scope, new].append(scope)
                elif old is not None:
                    self._body_scopes[parent_scope, self._remap_key(parent_scope, old)].append(
                        scope
                    )
        files = diff.after.files + diff.before.files
        self.graph = self._merge_scope(diff.scopes[0], ()).replace(files=files)
        self._annotate_anomalies()

    def build_view(self, context: int | None, once: bool = True) -> View:
        """Return a view of `context` hops around each rewrite, or of the whole graph if None.

        With `once`, only the first instance of each rewrite is selected.
        """
        verdict = format_count(len(self.diff.rewrites), "rewrite")
        if not self.diff.rewrites:
            verdict = "same" if self.diff.same else "different, with the same nodes"
        annotations, selection = self.annotations, None
        if context is not None and self.diff.rewrites:
            annotations, selection = self._add_rewrite_notes(), self._select_nodes(context, once)
            if once:
                verdict += ", each drawn once"
        alerts = [
            to_plain_text([line])
            for line in format_anomalies(self.diff.alarms, get_module_paths(self.diff))
        ]
        caption = (
            self.title,
            verdict,
            *alerts,
            *format_metadata_changes(self.diff.facts),
            *self.diff.caveats,
        )
        return View(
            self.graph,
            selection,
            annotations,
            self.edge_annotations,
            caption,
            is_muted=True,
            alerts=alerts,
        )

    def get_id_before(self, scope: ScopeDiff, key: int) -> NodeId:
        """Return the id in the union graph of node `key` of `scope.before`."""
        return self._addresses[scope], self._remap_key(scope, key)

    def get_id_after(self, scope: ScopeDiff, key: int) -> NodeId:
        return self._addresses[scope], key

    def find_by_name(self, name: str, op: str) -> list[NodeId]:
        """Return the ids of the nodes of `diff.after` that have this `name` and `op`."""
        return self._ids_by_name.get((name, op), [])

    def find_consumers(self, anomaly: WeightAnomaly) -> list[NodeId]:
        """Return the ids of the ops that consume the constants of `anomaly`."""
        return [
            node_id
            for change in anomaly.changes
            for node_id in self.find_by_name(change.consumer_name, change.op)
        ]

    @cached_property
    def _ids_by_name(self) -> dict[tuple[str, str], list[NodeId]]:
        node_ids: dict[tuple[str, str], list[NodeId]] = defaultdict(list)
        for scope, address in self._addresses.items():
            for node in scope.after.nodes.values():
                node_ids[node.name, node.op].append((address, node.key))
        return node_ids

    def _annotate_anomalies(self) -> None:
        """Add each weight anomaly as a note on its consumers, keeping an existing kind."""
        for anomaly in self.diff.alarms:
            for change in anomaly.changes:
                note = f"! {format_anomaly(anomaly._replace(changes=(change,)))}"
                for node_id in self.find_by_name(change.consumer_name, change.op):
                    annotation = self.annotations.get(node_id, Annotation("error"))
                    self.annotations[node_id] = Annotation(
                        annotation.kind, (note, *annotation.notes)
                    )

    def _remap_key(self, scope: ScopeDiff, old: int) -> int:
        """Return the key in the union graph of node `old` of `scope.before`."""
        return scope.pairs.get(old, self._key_offsets[scope] + old)

    def _merge_scope(self, scope: ScopeDiff, address: SubgraphPath) -> Graph:
        self._addresses[scope] = address
        nodes = [
            *scope.after.nodes.values(),
            *[self._remap_removed_node(scope, k) for k in scope.removed],
        ]
        for index, node in enumerate(nodes):
            if node.bodies or (scope, node.key) in self._body_scopes:
                nodes[index] = node._replace(bodies=self._merge_bodies(scope, node, address))
        self._annotate_nodes(scope, address)
        for edge, kind in self._iter_edge_changes(scope, scope):
            if edge.target_port != CONTROL_PORT:
                self.edge_annotations[address][edge] = kind
        return scope.after.replace(nodes)

    def _remap_removed_node(self, scope: ScopeDiff, key: int) -> Node:
        """Return the removed node `key`, with its key and inputs remapped to the union graph."""

        def remap_input(input_port: Input) -> Input:
            source, port = input_port.source, input_port.port
            if source is None:
                return Input(None, port)
            if source in scope.pairs and port >= len(scope.get_matched_node(source).outputs):
                return Input(None)  # the producer no longer has this port; the edge is still drawn
            return Input(self._remap_key(scope, source), port)

        node = scope.before.nodes[key]
        inputs = tuple(map(remap_input, node.inputs))
        return node._replace(
            key=self._remap_key(scope, key), inputs=inputs, control_dependencies=()
        )

    def _merge_bodies(
        self, scope: ScopeDiff, node: Node, address: SubgraphPath
    ) -> tuple[Body, ...]:
        bodies = []
        for index, body_scope in enumerate(self._body_scopes.get((scope, node.key), ())):
            graph = self._merge_scope(body_scope, (*address, (node.key, index)))
            is_in_after = index < len(node.bodies) and node.key in scope.after.nodes
            bodies.append(
                node.bodies[index]._replace(graph=graph)
                if is_in_after
                else Body(body_scope.body_name, graph)
            )
        return tuple(bodies)

    def _annotate_nodes(self, scope: ScopeDiff, address: SubgraphPath) -> None:
        added, removed, renamed = set(scope.added), set(scope.removed), set(scope.renamed)
        for key in scope.added:
            self.annotations[address, key] = Annotation(
                "added", is_implied=_is_private_constant(scope.after, key, added)
            )
        for key in scope.removed:
            self.annotations[address, self._remap_key(scope, key)] = Annotation(
                "removed", is_implied=_is_private_constant(scope.before, key, removed)
            )
        for key in dict.fromkeys([*scope.changed, *scope.renamed]):
            old, new = scope.before.nodes[key], scope.get_matched_node(key)
            fields = scope.changed.get(key, [])
            notes = [
                field_changes.format_field_change(field) for field in _select_significant(fields)
            ]
            rows = [_build_value_row(field) for field in fields]
            if key in renamed:
                notes.insert(0, f"was {old.name}")
                rows.insert(0, ValueRow("name", old.name, new.name))
            self.annotations[address, new.key] = Annotation("changed", tuple(notes))
            self.value_rows[address, new.key] = rows

    def _iter_edge_changes(
        self, scope: ScopeDiff, changes: ScopeDiff | RewriteInstance
    ) -> Iterator[tuple[Edge, AnnotationKind]]:
        """Yield the removed and added edges of `changes`, with keys of the union graph."""
        for edge in changes.edges_removed:
            source = self._remap_key(scope, edge.source)
            target = self._remap_key(scope, edge.target)
            yield edge._replace(source=source, target=target), "removed"
        yield from ((edge, "added") for edge in changes.edges_added)

    def _add_rewrite_notes(self) -> dict[NodeId, Annotation]:
        """Return the annotations, with each rewrite's summary added to its first instance."""
        annotations = dict(self.annotations)
        for rewrite in self.diff.rewrites:
            example = self.get_changed_nodes(rewrite.instances[0])[-1]
            annotation = annotations.get(example, Annotation("changed"))
            annotations[example] = Annotation(
                annotation.kind, (*annotation.notes, f"{rewrite.count:,}x {rewrite.summary}")
            )
        return annotations

    def _select_nodes(self, context: int, once: bool) -> NodeSelection:
        limit = 1 if once else None
        instances = [
            instance for rewrite in self.diff.rewrites for instance in rewrite.instances[:limit]
        ]
        centers = [node for instance in instances for node in self.get_changed_nodes(instance)]
        anomalies = self.diff.alarms[: MAX_ANOMALIES if once else None]
        centers += [node for anomaly in anomalies for node in self.find_consumers(anomaly)[:limit]]
        selection = select_neighborhood(self.graph, centers, context)
        nodes = [(address, key) for address, keys in selection.items() for key in keys]
        if context:
            nodes += [node for instance in instances for node in self._get_edge_endpoints(instance)]
        return include_parent_nodes(self.graph, select_neighborhood(self.graph, nodes, 0))

    def get_changed_nodes(self, instance: RewriteInstance) -> list[NodeId]:
        """Return the changed nodes, most significant last, or else the changed edges' endpoints."""
        scope = instance.scope
        keys = [self._remap_key(scope, key) for key in instance.kept + instance.old] + instance.new
        return [(self._addresses[scope], key) for key in keys] or self._get_edge_endpoints(instance)

    def _get_edge_endpoints(self, instance: RewriteInstance) -> list[NodeId]:
        address = self._addresses[instance.scope]
        changes = self._iter_edge_changes(instance.scope, instance)
        return [(address, key) for edge, _ in changes for key in (edge.source, edge.target)]


def _is_private_constant(graph: Graph, key: int, keys: Set[int]) -> bool:
    """Return whether node `key` is a constant whose consumers are all in `keys`."""
    consumers = {edge.target for edge in graph.consumers[key]}
    return graph.nodes[key].role == "const" and bool(consumers) and consumers <= keys


def _select_significant(fields: list[FieldChange]) -> list[FieldChange]:
    """Drop attribute changes if the op changed, since a new op implies new attributes."""
    if "op" in get_field_kinds(fields):
        return [field for field in fields if field.kind == "op" or field.kind in TENSOR_TYPE_KINDS]
    return fields


def _build_value_row(field: FieldChange) -> ValueRow:
    before, after = field_changes.format_old_value(field), field_changes.format_new_value(field)
    note = "" if before or after else field_changes.format_field_change(field)
    return ValueRow(field_changes.format_field_name(field), before, after, note)
