"""Aggregates the errors, changes and colors of nodes into the overview box that contains them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from irdot.analysis.structure.module_tree.module_assignment import get_common_path
from irdot.analysis.structure.module_tree.tree import Cluster
from irdot.draw.scene import colors
from irdot.draw.scene.elements import Row, make_row
from irdot.draw.view import Annotation, AnnotationKind, Coloring, View
from irdot.graph import Node, NodeId, SubgraphPath
from irdot.support.number_formatting import format_duration
from irdot.support.text_formatting import format_count, truncate_middle

MAX_LINE_CHARS = 46  # of a row in an overview box
_MAX_LISTED_ERRORS = 2  # per box
# In priority order: a box gets the first kind that any of its nodes has.
_KIND_PRIORITY: tuple[AnnotationKind, ...] = ("error", "changed", "added", "removed", "highlight")


class AnnotationAggregator:
    """Aggregates over one graph. A box represents one cluster, or one per repeat instance."""

    def __init__(self, view: View, address: SubgraphPath, coloring: Coloring | None) -> None:
        self._view, self._address, self._coloring = view, address, coloring
        rewired = dict.fromkeys(_find_rewired_nodes(view), Annotation("changed"))
        self._annotations = {**rewired, **view.annotations}
        self._annotated_ids = self._group_by_key(self._annotations)
        self._colored_ids = self._group_by_key(coloring.fills if coloring else ())

    def summarize_annotations(
        self, clusters: Sequence[Cluster]
    ) -> tuple[AnnotationKind | None, list[Row]]:
        """Return a box's annotation kind, and rows with its change counts and first errors."""
        annotations, node_ids = self._annotations, _collect_node_ids(clusters, self._annotated_ids)
        counts = Counter(annotations[node_id].kind for node_id in node_ids)
        if not counts:
            return None, []
        kind = next(kind for kind in _KIND_PRIORITY if counts[kind])
        is_replaced = counts["added"] and counts["removed"]
        if kind in ("added", "removed") and (
            is_replaced or not self._are_all_annotated(kind, clusters)
        ):
            kind = "changed"
        rows = []
        if count_texts := [
            f"{counts[k]:,} {k}" for k in ("added", "removed", "changed") if counts[k]
        ]:
            rows.append(make_row(", ".join(count_texts), "value"))
        if counts["highlight"] and not self._coloring:
            rows.append(
                make_row(f"{format_count(counts['highlight'], 'node')} highlighted", "value")
            )
        errors = [node_id for node_id in node_ids if annotations[node_id].kind == "error"]
        for node_id in errors[:_MAX_LISTED_ERRORS]:
            if len(clusters) > 1 or clusters[0].kind != "op":
                rows.append(make_row(f"in {self._format_location(node_id)}", "note"))
            rows += [make_row(note, "note") for note in annotations[node_id].notes[-1:]]
        if len(errors) > _MAX_LISTED_ERRORS:
            rows.append(make_row(f"and {len(errors) - _MAX_LISTED_ERRORS:,} more", "note"))
        changed = [
            cluster for cluster in clusters if _collect_node_ids([cluster], self._annotated_ids)
        ]
        if count_texts and not errors and len(changed) == 1 < len(clusters):
            module = self._find_common_module(node_ids) or "one instance"
            rows.append(make_row(f"only in {truncate_middle(module, MAX_LINE_CHARS)}", "value"))
        return kind, rows

    def choose_color(
        self, clusters: Sequence[Cluster], main_node: Node, annotation: AnnotationKind | None
    ) -> tuple[str, list[Row]]:
        """Return a box's color and label rows.

        Durations are summed, other heat maps use the darkest color, and categories the most common.
        """
        coloring = self._coloring
        if coloring is None:
            return colors.choose_default_color(main_node, annotation, self._view.is_muted), []
        node_ids = _collect_node_ids(clusters, self._colored_ids)
        if not node_ids:
            return colors.PALE, []
        if coloring.times:
            return _choose_time_color(coloring, node_ids, len(clusters))
        if any(
            coloring.fills[node_id] in (*colors.CATEGORIES, colors.SLATE) for node_id in node_ids
        ):
            return _choose_most_common_color(coloring, node_ids)
        return self._choose_darkest_color(coloring, node_ids)

    def _choose_darkest_color(
        self, coloring: Coloring, node_ids: list[NodeId]
    ) -> tuple[str, list[Row]]:
        """Return the darkest color of `node_ids`, and rows with that node's label and module.

        Labeled nodes take precedence, so a layer that spans several boxes colors the box with its
        label rather than all of them.
        """
        annotations = self._view.annotations
        labeled_ids = [
            node_id for node_id in node_ids if node_id in coloring.labels or node_id in annotations
        ]
        darkest = min(
            labeled_ids or node_ids,
            key=lambda node_id: (
                colors.compute_brightness(coloring.fills[node_id]),
                node_id not in annotations,
            ),
        )
        color = coloring.fills[darkest]
        if darkest not in coloring.labels or (
            len(labeled_ids) > 1 and color == colors.get_heat_color(0)
        ):
            return color, []
        rows = [make_row(coloring.labels[darkest], "value")]
        is_listed_as_error = darkest in annotations and annotations[darkest].kind == "error"
        if len(labeled_ids) > 1 and not is_listed_as_error:
            rows.append(make_row(f"in {self._format_location(darkest)}", "name"))
        return color, rows

    def _are_all_annotated(self, kind: AnnotationKind, clusters: Sequence[Cluster]) -> bool:
        """Return whether all nodes have `kind`. A module with one added op is only changed."""
        annotations = (
            self._view.annotations.get((self._address, key))
            for cluster in clusters
            for key in cluster.keys
        )
        return all(annotation is not None and annotation.kind == kind for annotation in annotations)

    def _group_by_key(self, node_ids: Iterable[NodeId]) -> dict[int, list[NodeId]]:
        """Group `node_ids` by the key of the node of this graph that is or contains each."""
        depth, groups = len(self._address), defaultdict(list)
        for address, key in node_ids:
            if address[:depth] == self._address:
                parent_key, _ = address[depth] if len(address) > depth else (key, 0)
                groups[parent_key].append((address, key))
        return dict(groups)

    def _find_common_module(self, node_ids: list[NodeId]) -> str:
        modules = (self._view.graph.get_subgraph(address).modules[key] for address, key in node_ids)
        return ".".join(get_common_path([tuple(module.split(".")) for module in modules if module]))

    def _format_location(self, node_id: NodeId) -> str:
        address, key = node_id
        graph = self._view.graph.get_subgraph(address)
        return truncate_middle(graph.modules[key] or graph.nodes[key].name, MAX_LINE_CHARS)


def _find_rewired_nodes(view: View) -> list[NodeId]:
    """Return the nodes whose inputs changed, unless an added or removed producer explains it."""
    node_ids: list[NodeId] = []
    for address, edges in view.edge_annotations.items():
        explained = {
            edge.target
            for edge in edges
            if (annotation := view.annotations.get((address, edge.source)))
            and annotation.kind in ("added", "removed")
        }
        node_ids += [(address, edge.target) for edge in edges if edge.target not in explained]
    return node_ids


def _collect_node_ids(clusters: Sequence[Cluster], by_key: dict[int, list[NodeId]]) -> list[NodeId]:
    keys = (key for cluster in clusters for key in cluster.get_all_keys()) if by_key else ()
    return [node_id for key in keys for node_id in by_key.get(key, ())]


def _choose_time_color(
    coloring: Coloring, node_ids: list[NodeId], instance_count: int
) -> tuple[str, list[Row]]:
    time = sum(coloring.times.get(node_id, 0) for node_id in node_ids)
    fraction = min(max(time / (sum(coloring.times.values()) or 1), 0), 1)
    percent = "under 1%" if fraction < 0.01 else f"{fraction:.0%}"
    suffix = f" in all {instance_count:,}" if instance_count > 1 else ""
    text = f"{format_duration(time)}{suffix}, {percent} of the time"
    return colors.get_time_color(fraction), [make_row(text, "value")]


def _choose_most_common_color(coloring: Coloring, node_ids: list[NodeId]) -> tuple[str, list[Row]]:
    """Return the most common color, and a count per color so that a single outlier is visible."""
    counts = Counter(coloring.fills[node_id] for node_id in node_ids).most_common()
    labels = {color: truncate_middle(text, MAX_LINE_CHARS) for text, color in coloring.legend}
    rows = [
        make_row(f"{labels[color]}: {format_count(count, 'node')}", "value")
        for color, count in counts
        if color in labels
    ]
    return counts[0][0], rows
