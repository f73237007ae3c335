"""Builds the node-level views of a graph and of its bodies."""

from irdot.analysis.node_selection import get_parent_id
from irdot.draw.html.data_schema import ViewData
from irdot.draw.html.viewer_elements import render_items
from irdot.draw.scene.heading import build_legend, describe_collapsed_blocks, format_caption_lines
from irdot.draw.scene.scene_builder import COLLAPSE_THRESHOLD, SceneBuilder
from irdot.draw.view import Coloring, Style, View
from irdot.draw.writers import svg_writer
from irdot.graph import SubgraphPath
from irdot.support.text_formatting import escape_unprintable, format_node_path


def build_views(title: str, view: View, style: Style) -> list[ViewData]:
    """Return the view of the graph; with bodies, also a collapsed view and one for each body.

    The viewer calls expanded bodies "open" and collapsed ones "closed".
    """
    bodies = [
        scope
        for scope in view.graph.scopes()
        if scope.address and view.has_selected_nodes(scope.address)
    ]
    full_view = _build_view(SceneBuilder(view, style), ()) | {"key": title, "title": title}
    if not bodies:
        return [full_view]
    collapsed_builder = SceneBuilder(view, style._replace(expand_bodies=False))
    collapsed_fields: ViewData = {
        "key": f"{title} closed".strip(),
        "title": title,
        "bodies": "closed",
    }
    views = [full_view | {"bodies": "open"}, _build_view(collapsed_builder, ()) | collapsed_fields]
    if sum(len(scope.graph.nodes) for scope in bodies) > COLLAPSE_THRESHOLD:
        views.reverse()  # the viewer opens the first view
    for scope in bodies:
        path = format_node_path(scope.path, scope.body.name if scope.body else "")
        _, index = scope.address[-1]
        parent_id = svg_writer.format_element_id(get_parent_id(scope.address))
        key = f"{title} body {index} of {parent_id}".strip()
        views.append(
            _build_view(collapsed_builder, scope.address)
            | {"key": key, "title": escape_unprintable(path), "parentId": parent_id, "body": index}
        )
    return views


def _build_view(builder: SceneBuilder, address: SubgraphPath) -> ViewData:
    view = builder.view
    rendering = render_items(builder, address)
    node_ids = (
        None
        if view.selection is None
        else sorted(
            svg_writer.format_element_id((scope_address, key))
            for scope_address, keys in view.selection.items()
            for key in keys
        )
    )
    caption = build_caption(view, builder.coloring, describe_collapsed_blocks(builder))
    return rendering | caption | {"includedNodes": node_ids}


def build_caption(view: View, coloring: Coloring | None, notes: list[str]) -> ViewData:
    """Return the remarks and the legend that the viewer shows above a view."""
    return {
        "remarks": list(map(escape_unprintable, format_caption_lines(view, coloring, notes))),
        "legend": [{"text": text, "color": color} for text, color in build_legend(view, coloring)],
    }
