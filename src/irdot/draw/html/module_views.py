"""The views of a page that opens on an overview: one for the model, and one for each module box.

A large module gets a nested overview, and a small one is drawn node by node.
"""

from collections import Counter

from irdot.analysis.structure.module_tree.module_assignment import ModuleLevels
from irdot.analysis.structure.module_tree.tree import Cluster
from irdot.draw.html.data_schema import ViewData
from irdot.draw.html.module_detail_views import ModuleDetailViews
from irdot.draw.html.view_data import build_caption
from irdot.draw.html.viewer_elements import build_box_item, build_edge_item, pack_items
from irdot.draw.layout import translate_scene
from irdot.draw.overview.overview_builder import OverviewBuilder, add_time_legend
from irdot.draw.scene import colors
from irdot.draw.scene.elements import Box, SceneEdge
from irdot.draw.view import Style, View
from irdot.draw.writers import svg_writer
from irdot.support.text_formatting import escape_unprintable

ROOT_VIEW_KEY = "overview"
_MAX_DETAIL_NODES = 100  # data-path nodes; a larger module gets a nested overview


def build_module_views(view: View, style: Style) -> list[ViewData]:
    """Return the overview of the model, followed by the views of its modules."""
    return _ModuleViewBuilder(view, style).views


class _ModuleViewBuilder:
    def __init__(self, view: View, style: Style) -> None:
        self._view, self._overview = view, OverviewBuilder(view, style)
        self._detail_views = ModuleDetailViews(view, style)
        self._key_counts: Counter[str] = Counter([ROOT_VIEW_KEY])
        self._view_keys: dict[int, str] = {}  # view keys by node key, to find the view of a body
        self.views: list[ViewData] = []
        self._add_overview(
            self._overview.tree.root,
            {"key": ROOT_VIEW_KEY, "title": ROOT_VIEW_KEY},
            style.expanded_globs,
        )

    def _add_overview(
        self, cluster: Cluster, view_data: ViewData, globs: tuple[str, ...] = ()
    ) -> None:
        self.views.append(view_data)
        layout = self._overview.build_layout(cluster, globs)
        translate_scene(layout.scene, svg_writer.MARGIN, svg_writer.MARGIN)
        items, node_ids = [], []
        for element, markup in svg_writer.iter_elements(layout.scene):
            if isinstance(element, SceneEdge):
                items.append(build_edge_item(element, markup)._replace(node=None, target=None))
                continue
            item = build_box_item(element, markup)
            members = layout.clusters.get(element, ())
            if self._is_single_op(members):
                node_ids += [
                    svg_writer.format_element_id(((), key)) for key in members[0].get_all_keys()
                ]
            elif members:
                item = item._replace(
                    moduleViews=self._add_member_views(element, members, cluster, view_data["key"])
                )
            items.append(item)
        coloring = add_time_legend(layout.coloring)
        view_data |= pack_items(layout.scene, items)
        view_data |= {"includedNodes": node_ids, "isOverview": True}
        view_data |= build_caption(self._view, coloring, ["click a box to open it"])

    def _is_single_op(self, members: tuple[Cluster, ...]) -> bool:
        """Return whether `members` is a single op without bodies, which needs no view."""
        tree = self._overview.tree
        if len(members) != 1 or members[0].kind != "op" or members[0].tree is not tree:
            return False
        return not tree.graph.nodes[members[0].keys[0]].bodies

    def _add_member_views(
        self, box: Box, members: tuple[Cluster, ...], parent_cluster: Cluster, parent_key: str
    ) -> list[str]:
        """Add the views that `box` opens, and return their keys in instance order."""
        tree = self._overview.tree
        if members[0].tree is not tree and box.node_id:  # in a body; reuse its parent node's view
            address, _ = box.node_id
            parent_node_key, _ = address[0]
            return [self._view_keys[parent_node_key]]
        keys = []
        for cluster in sorted(members, key=lambda cluster: tree.position[cluster.keys[0]]):
            title = self._format_title(box, cluster, parent_cluster.path or tree.top_module.path)
            view_data: ViewData = {
                "key": self._allocate_key(cluster, title),
                "title": title,
                "parent": parent_key,
            }
            keys.append(view_data["key"])
            if (
                _MAX_DETAIL_NODES < len(cluster.keys) < len(parent_cluster.keys)
                and cluster.children
            ):
                self._add_overview(cluster, view_data)
            else:
                self.views.append(
                    view_data | self._detail_views.build_view(cluster, view_data["key"])
                )
                self._view_keys.update(dict.fromkeys(cluster.keys, view_data["key"]))
        return keys

    def _format_title(self, box: Box, cluster: Cluster, parent_path: ModuleLevels) -> str:
        """Return a breadcrumb title: ``layers.7.mlp``, or ``layers.7: Add`` if unnamed."""
        path = escape_unprintable(".".join(cluster.path[len(parent_path) :]))
        if path and cluster.kind == "module":
            return path
        if cluster.kind == "op":
            label = escape_unprintable(cluster.tree.graph.nodes[cluster.keys[0]].op)
        else:
            label = box.title.removeprefix(
                colors.ANNOTATION_PREFIXES.get(box.annotation_kind or "", "")
            )
        return f"{path}: {label}" if path else label

    def _allocate_key(self, cluster: Cluster, title: str) -> str:
        name = (
            escape_unprintable(cluster.name) if cluster.kind == "module" and cluster.name else title
        )
        self._key_counts[name] += 1
        return name if self._key_counts[name] == 1 else f"{name} ({self._key_counts[name]})"
