"""Builds an overview: the modules of a model as boxes, expanded to fill about one screen.

    builder = OverviewBuilder(view, style)
    layout = builder.build_layout()  # the whole model
    svg = render_overview_svg(layout)
    inner = builder.build_layout(layout.clusters[box][0])  # the contents of one box

`OverviewLayout.clusters` maps each box to the module tree clusters that it represents: one for each
instance of the repeats around it. `ClusterKind` defines repeats, groups and the other kinds. A
collapsed cluster is drawn as a node box, and an expanded one as its children. The option `--open`
selects clusters to expand.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from irdot.analysis.structure.module_tree.module_assignment import ModuleLevels
from irdot.analysis.structure.module_tree.tree import Cluster, ModuleTree
from irdot.draw.layout import compute_layout, translate_scene
from irdot.draw.overview.boxes import OverviewBoxBuilder, is_module_group
from irdot.draw.overview.edges import BoxTree, build_overview_scene
from irdot.draw.scene import colors
from irdot.draw.scene.clusters import build_body_cluster, build_body_edge
from irdot.draw.scene.coloring import resolve_coloring
from irdot.draw.scene.elements import Box, Scene
from irdot.draw.scene.heading import build_heading
from irdot.draw.view import Coloring, Style, View
from irdot.draw.writers import svg_writer
from irdot.errors import UsageError
from irdot.graph import SubgraphPath
from irdot.graph.lookup import compile_glob
from irdot.graph.module_path import split_index
from irdot.support.text_formatting import format_count, format_list

_MAX_BOXES = 30  # the initial budget of node boxes
_MAX_ROWS = 16  # node boxes on the longest path, at a budget of `_MAX_BOXES`
_MIN_BOXES = 5  # an overview exceeds the maximums only to reach this
_MIN_EXPAND_FRACTION = 0.1  # of the ops; a smaller cluster stays collapsed
_BORDER_ROWS = 0.6  # the height that a cluster border adds, in rows
_MAX_WIDTH, _MAX_HEIGHT = 1900, 2600  # pixels of the scene, without its heading
_LEGEND_TIME_FRACTIONS = (0, 0.05, 0.25, 1)

_Clusters = tuple[Cluster, ...]  # one cluster and its counterparts in the other instances


class OverviewLayout(NamedTuple):
    """An overview, laid out with its top left corner at (0, 0)."""

    scene: Scene
    clusters: dict[Box, _Clusters]
    view: View
    coloring: Coloring | None


class OverviewBuilder:
    """Builds overviews from the module tree of one graph of a view."""

    def __init__(self, view: View, style: Style, address: SubgraphPath = ()) -> None:
        self._view, self._style, self._address = view, style, address
        self._coloring = resolve_coloring(view, style)
        removed = {
            key
            for (node_address, key), annotation in view.annotations.items()
            if node_address == address and annotation.kind == "removed"
        }
        self.tree = ModuleTree(view.graph.get_subgraph(address), view.get_nodes(address), removed)
        self._box_builder = OverviewBoxBuilder(view, address, self._coloring)

    def build_layout(
        self, cluster: Cluster | None = None, globs: Sequence[str] = ()
    ) -> OverviewLayout:
        """Lay out `cluster`, or the model, expanding the modules whose names match `globs`."""
        budget = _MAX_BOXES
        while True:
            layout = self._build_scene(cluster or self.tree.root, globs, budget)
            compute_layout(layout.scene)
            fits = layout.scene.width <= _MAX_WIDTH and layout.scene.height <= _MAX_HEIGHT
            if fits or globs or budget <= _MIN_BOXES:
                return layout
            # The layout is too large, so retry with a third fewer boxes.
            budget = min(budget, len(layout.clusters)) * 2 // 3

    def _build_scene(self, root: Cluster, globs: Sequence[str], budget: int) -> OverviewLayout:
        planner = _ExpansionPlanner(self.tree, root)
        planner.expand_to_budget(budget)
        for glob in globs:
            planner.expand_matching(glob)
        clusters: dict[Box, _Clusters] = {}

        def iter_box_trees(members: _Clusters, parent_path: ModuleLevels) -> Iterator[BoxTree]:
            cluster = members[0]
            if cluster not in planner.expanded:
                node_box = self._box_builder.build_box(members, parent_path)
                clusters[node_box] = members
                yield BoxTree(node_box, [key for member in members for key in member.keys], [])
                return
            is_borderless = cluster.kind != "repeat" and (
                cluster in (root, self.tree.top_module)
                or cluster.kind == "group"
                or _has_only_repeat(cluster)
            )
            child_path = (
                cluster.path if cluster.kind != "repeat" else _get_drawn_instance(cluster).path
            )
            if _has_only_repeat(cluster) and cluster is not self.tree.top_module:
                child_path = parent_path
            subtrees = [
                box_tree
                for child in planner.align_children(members)
                for box_tree in iter_box_trees(child, child_path or parent_path)
            ]
            if is_borderless:
                yield from subtrees
            else:
                yield BoxTree(
                    self._box_builder.build_expanded_box(members, parent_path), [], subtrees
                )

        scene = build_overview_scene(list(iter_box_trees((root,), root.path)), self.tree)
        if len(clusters) < _MIN_BOXES:
            self._add_bodies(scene, clusters)
        return OverviewLayout(scene, clusters, self._view, self._coloring)

    def _add_bodies(self, scene: Scene, clusters: dict[Box, _Clusters]) -> None:
        """Add overviews of the bodies, so that a model that is mostly a Loop shows its content."""
        op_boxes = [box for box in scene.boxes if box in clusters and clusters[box][0].kind == "op"]
        for node_box in op_boxes:
            node = self.tree.graph.nodes[clusters[node_box][0].keys[0]]
            for index, body in enumerate(node.bodies):
                address = (*self._address, (node.key, index))
                if self._view.has_selected_nodes(address) and body.graph.nodes:
                    overview = OverviewBuilder(self._view, self._style, address)
                    budget = _MAX_BOXES // len(node.bodies) // 2  # the bodies share half of it
                    inner = overview._build_scene(overview.tree.root, (), budget)
                    body_box = build_body_cluster(node_box, body, index, inner.scene)
                    scene.boxes.append(body_box)
                    scene.edges.append(build_body_edge(node_box, body_box, index))
                    clusters |= inner.clusters


def render_overview_svg(layout: OverviewLayout, notes: Sequence[str] = ()) -> str:
    """Return `layout` as an SVG document. `notes` are extra lines for its caption."""
    coloring = add_time_legend(layout.coloring)
    boxes = format_count(len(layout.clusters), "box", "boxes")
    heading = build_heading(
        layout.view, coloring, [*notes, f"an overview in {boxes}; --open GLOB opens more"]
    )
    translate_scene(layout.scene, svg_writer.MARGIN, heading.height)
    return svg_writer.render_document(layout.scene, heading)


def add_time_legend(coloring: Coloring | None) -> Coloring | None:
    """Return `coloring`; if it encodes times, with a legend of fractions of the total time."""
    if coloring and coloring.times:
        return coloring._replace(
            legend=[(f"{f:.0%}", colors.get_time_color(f)) for f in _LEGEND_TIME_FRACTIONS]
        )
    return coloring


def _get_drawn_instance(repeat: Cluster) -> Cluster:
    """Return the last instance, since the first often also computes shared values."""
    return repeat.children[-1]


def _has_only_repeat(cluster: Cluster) -> bool:
    """Return whether the only child is a repeat, whose title ``x4 stage3.{0..3}`` suffices."""
    return [child.kind for child in cluster.children] == ["repeat"]


class _ExpansionPlanner:
    """Chooses the clusters to expand."""

    def __init__(self, tree: ModuleTree, root: Cluster) -> None:
        self._tree, self._root = tree, root
        self.expanded = {root, tree.top_module} if tree.top_module.kind != "op" else {root}
        self._child_producers: dict[Cluster, list[list[int]]] = {}  # caches `find_producers`

    def expand_to_budget(self, budget: int) -> None:
        """Repeatedly expand the largest collapsed cluster, up to `budget` boxes.

        Clusters whose names differ only in a number, such as stages, expand together or not at all.
        """
        rejected: set[Cluster] = set()
        while True:
            visible = list(self._iter_visible(self._root))
            collapsed = [
                cluster for cluster in visible if cluster.kind != "op" and cluster not in rejected
            ]
            if not collapsed:
                return
            cluster = max(collapsed, key=lambda cluster: len(cluster.keys))
            has_too_few_boxes = len(visible) < _MIN_BOXES
            if not (has_too_few_boxes or self._should_expand(cluster)) or not cluster.children:
                rejected.add(cluster)
                continue
            batch = {other for other in collapsed if _have_same_stem(cluster, other)} | {cluster}
            self.expanded |= batch
            if not self._is_within_budget(budget):
                self.expanded -= batch
                if has_too_few_boxes:
                    self.expanded.add(cluster)
                else:
                    rejected |= batch

    def _is_within_budget(self, budget: int) -> bool:
        box_count = sum(1 for _ in self._iter_visible(self._root))
        max_rows = _MAX_ROWS * budget / _MAX_BOXES
        return box_count <= budget and self._count_rows(self._root) <= max_rows

    def _should_expand(self, cluster: Cluster) -> bool:
        """Return whether `cluster` is large or groups modules, and has more than single ops."""
        is_large = len(cluster.keys) >= _MIN_EXPAND_FRACTION * len(self._root.keys)
        return (is_large or is_module_group(cluster)) and not self._has_only_ops(cluster)

    def expand_matching(self, glob: str) -> None:
        """Expand each module whose name matches `glob`, and its ancestors.

        This modifies the tree: a repeat that matches in only some instances is split.
        """
        matches_glob = compile_glob(glob)
        op_paths = set(self._tree.paths.values())
        paths = {path[:depth] for path in op_paths for depth in range(1, len(path) + 1)}
        matched_paths = {
            path for path in paths if any(map(matches_glob, _iter_module_aliases(path)))
        }
        if not matched_paths and glob != "*":
            raise UsageError(f"no module name matches '{glob}'; {self._format_module_hint(paths)}")

        def is_in_match(path: ModuleLevels) -> bool:
            return glob == "*" or any(
                path[:depth] in matched_paths for depth in range(len(path) + 1)
            )

        self._expand_towards_matches(self._root, is_in_match, matched_paths)

    def _format_module_hint(self, paths: set[ModuleLevels]) -> str:
        depth = len(self._tree.top_module.path) + 1
        outermost = sorted({".".join(path) for path in paths if len(path) <= depth})
        if not outermost:
            return "the model has no named modules; use '*' to expand everything"
        return f"the top-level modules are {format_list(outermost, 8)}"

    def _expand_towards_matches(
        self,
        cluster: Cluster,
        is_in_match: Callable[[ModuleLevels], bool],
        matched_paths: set[ModuleLevels],
    ) -> None:
        paths = {self._tree.paths.get(key, ()) for key in cluster.keys}
        if not cluster.children or not any(map(is_in_match, paths)):
            return
        has_matched_ancestor = cluster.kind != "repeat" and any(
            cluster.path[:n] in matched_paths for n in range(len(cluster.path))
        )
        if has_matched_ancestor and cluster.path not in matched_paths:
            return
        if cluster.kind == "repeat":
            selected = [
                instance
                for instance in cluster.children
                if any(is_in_match(self._tree.paths[key]) for key in instance.keys)
            ]
            if len(selected) < len(cluster.children):
                self._tree.split_repeat(cluster, selected)
        self.expanded.add(cluster)
        for child in cluster.children:
            self._expand_towards_matches(child, is_in_match, matched_paths)

    def align_children(self, members: _Clusters) -> list[_Clusters]:
        """Return the children of an expanded cluster, each with its counterparts in `members`.

        A child without a counterpart in the drawn instance is assigned to its neighbor.
        """
        cluster = members[0]
        if cluster.kind == "repeat":
            drawn_instance = _get_drawn_instance(cluster)
            others = [
                instance
                for member in members
                for instance in (member.children if member.kind == "repeat" else [member])
                if instance is not drawn_instance
            ]
            members = (drawn_instance, *others)
            if drawn_instance.kind == "op":
                return [members]
        drawn_children = members[0].children
        groups: list[list[Cluster]] = [[child] for child in drawn_children]
        for other in members[1:]:
            index = 0
            for child in other.children or [other]:
                matches = (
                    i
                    for i in range(index, len(drawn_children))
                    if _are_counterparts(drawn_children[i], child)
                )
                index = next(matches, max(index - 1, 0))
                groups[index].append(child)
                index += 1
        return [tuple(clusters) for clusters in groups]

    def _get_drawn_children(self, cluster: Cluster) -> list[Cluster]:
        if cluster.kind != "repeat":
            return cluster.children
        return _get_drawn_instance(cluster).children or [_get_drawn_instance(cluster)]

    def _iter_visible(self, cluster: Cluster) -> Iterator[Cluster]:
        if cluster in self.expanded:
            for child in self._get_drawn_children(cluster):
                yield from self._iter_visible(child)
        else:
            yield cluster

    def _has_only_ops(self, cluster: Cluster) -> bool:
        """Return whether expanding `cluster` would show only single ops, like the full graph."""
        return all(
            child.kind == "op" and child.path == cluster.path
            for child in self._get_drawn_children(cluster)
        )

    def _count_rows(self, cluster: Cluster) -> float:
        """Return the length of the longest path through `cluster`, in rows of boxes."""
        if cluster not in self.expanded:
            return 1
        children = self._get_drawn_children(cluster)
        if cluster not in self._child_producers:
            self._child_producers[cluster] = self._tree.find_producers(children)
        rows: list[float] = []
        for child, producers in zip(children, self._child_producers[cluster]):
            rows.append(
                self._count_rows(child) + max([rows[index] for index in producers], default=0)
            )
        has_border = cluster.kind != "group" and not _has_only_repeat(cluster)
        return max(rows, default=0) + (_BORDER_ROWS if has_border else 0)


def _iter_module_aliases(path: ModuleLevels) -> Iterator[str]:
    """Yield the names that match `path`: ``model.layers.3``, ``layers.3``, ``layers`` and so on."""
    for start in range(len(path)):
        name = ".".join(path[start:])
        yield name
        list_name, _, index = name.rpartition(".")
        if index.isdecimal() and "." in path[-1]:
            yield list_name


def _have_same_stem(a: Cluster, b: Cluster) -> bool:
    """Return whether two modules differ only in a final number, like ``layer1`` and ``layer2``."""
    return a.kind == b.kind == "module" and split_index(a.name)[0] == split_index(b.name)[0]


def _are_counterparts(a: Cluster, b: Cluster) -> bool:
    return a.signature == b.signature and (a.kind == "op") == (b.kind == "op")
