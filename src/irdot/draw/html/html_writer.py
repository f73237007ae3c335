"""Writes the single-file HTML viewer: its scripts, its styles and its compressed data."""

import base64
import json
import re
import zlib
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Unpack

from irdot.draw.html.data_schema import (
    AnnotationData,
    EntryData,
    ModelData,
    ModelExtras,
    ViewerData,
    ViewerExtras,
)
from irdot.draw.html.node_table import NodeTableBuilder
from irdot.draw.html.summary import build_graph_summary
from irdot.draw.html.view_data import build_views
from irdot.draw.view import Style, View
from irdot.draw.writers import svg_writer
from irdot.graph import Graph
from irdot.support.text_formatting import escape_unprintable

_ASSET_DIRECTORY = Path(__file__).with_name("viewer")
_OVERVIEW_NODE_THRESHOLD = 150  # non-constant nodes; a full rendering is over ten screens tall
_WHOLE_GRAPH_TITLE = "whole graph"
_MAIN_SCRIPT = "main.js"  # the entry point, which must come last
# The scripts are ES modules for the type checker and linter, but share one scope in the page.
_MODULE_SYNTAX = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)


def should_open_on_overview(view: View, style: Style) -> bool:
    """Return whether the page opens on an overview.

    That is the default for a large model, unless nodes are selected or `style.fold` is set.
    """
    is_large = view.graph.node_count - len(view.graph.constants) > _OVERVIEW_NODE_THRESHOLD
    return style.overview or (is_large and view.selection is None and style.fold is None)


def render_graph_page(view: View, style: Style, weights: bool = False) -> str:
    """Return the HTML of one model. Weights are read for their statistics only if `weights`."""
    page = HtmlPage(view.graph.title, "listed")
    extras: ModelExtras = {}
    if weights:
        from irdot.draw.html.weight_table import build_weight_table

        extras["weights"] = build_weight_table(view.graph)
    page.add_model({"": view}, style, extras)
    return page.render_html(build_graph_summary(view.graph, weights, view.diagnostics))


class HtmlPage:
    """Collects a model, a diff, a verification or the passes of a trace into one HTML file."""

    def __init__(self, title: str, target_noun: str) -> None:
        """`target_noun` names the summary's navigation targets, as in ``8 changes``."""
        self.title, self._target_noun = title, target_noun
        self._models: list[ModelData] = []
        self._tables = NodeTableBuilder()

    def add_model(self, views: Mapping[str, View], style: Style, extras: ModelExtras) -> None:
        """Add one graph as `views` by title. The last view must be the most complete.

        `views` is empty for a pass that produced no graph.
        """
        full_view = list(views.values())[-1] if views else View(Graph())
        annotations: dict[str, AnnotationData] = {
            svg_writer.format_element_id(node_id): {
                "kind": annotation.kind,
                "notes": list(map(escape_unprintable, annotation.notes)),
            }
            for node_id, annotation in full_view.annotations.items()
        }
        rendered_views = []
        if should_open_on_overview(full_view, style):
            from irdot.draw.html.module_views import build_module_views

            rendered_views = build_module_views(full_view, style)
            views = {title or _WHOLE_GRAPH_TITLE: view for title, view in views.items()}
        rendered_views += [
            view_data
            for title, view in views.items()
            for view_data in build_views(title, view, style)
        ]
        table = self._tables.build_table(full_view.graph)
        self._models.append(
            {"views": rendered_views, "annotations": annotations, **table, **extras}
        )

    def render_html(self, summary: list[EntryData], **extras: Unpack[ViewerExtras]) -> str:
        """Return the HTML document, with `summary` in its side panel."""
        viewer_data: ViewerData = {
            "models": self._models,
            "summary": summary,
            "targetNoun": self._target_noun,
            **extras,
            **self._tables.build_shared_tables(),
        }
        data = json.dumps(viewer_data, separators=(",", ":"), check_circular=False)
        scripts = sorted(
            _ASSET_DIRECTORY.glob("*.js"), key=lambda path: (path.name == _MAIN_SCRIPT, path.name)
        )
        insertions = {
            "style": (_ASSET_DIRECTORY / "viewer.css").read_text("utf-8"),
            "picture-style": svg_writer.CSS,
            "script": "\n".join(
                _MODULE_SYNTAX.sub("", script.read_text("utf-8")) for script in scripts
            ),
            # Base64 cannot close an element or open a script, whatever the node names contain.
            "data": base64.b64encode(zlib.compress(data.encode(), 1)).decode(),
            "title": escape(escape_unprintable(self.title)),
        }
        page = (_ASSET_DIRECTORY / "viewer.html").read_text("utf-8")
        for name, text in insertions.items():
            page = page.replace(f"/*{name}*/", text)
        return page
