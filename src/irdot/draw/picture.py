"""`Picture`, which renders one view in any output format."""

import os
import warnings
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from irdot.draw.layout import compute_layout
from irdot.draw.scene.heading import build_heading, describe_collapsed_blocks
from irdot.draw.scene.scene_builder import SceneBuilder
from irdot.draw.view import Style, View
from irdot.draw.writers import svg_writer
from irdot.errors import IrdotWarning, UsageError
from irdot.formats.overwrite_guard import check_not_model
from irdot.support.atomic_write import write_file
from irdot.support.memory_control import suspend_gc

DOT_SUFFIXES = (".dot", ".gv")
_GRAPHVIZ_SUFFIXES = (".png", ".pdf")
SUFFIXES = (".svg", ".html", *_GRAPHVIZ_SUFFIXES, *DOT_SUFFIXES)
_MAX_JUPYTER_NODES = 300  # non-constant nodes; Jupyter shows a larger model as an overview


def get_output_format(path: str | os.PathLike[str]) -> str:
    """Return the lowercase suffix of `path`. Raise UsageError if the format is unavailable."""
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise UsageError(f"{path}: unsupported output suffix; use .svg, .html, .png, .pdf or .dot")
    if suffix in _GRAPHVIZ_SUFFIXES:
        from irdot.support.graphviz_access import GRAPHVIZ_MISSING_MESSAGE, has_graphviz

        if not has_graphviz():
            raise UsageError(
                f"{path}: use .svg, .html or .dot, since {suffix} {GRAPHVIZ_MISSING_MESSAGE}"
            )
    return suffix


class Picture:
    """The result of `render`. Layout is computed on demand. Jupyter displays it as SVG.

    A trace has only `html` unless exactly one pass changed the graph; `svg`, `dot`, and `save`
    to another format then raise UsageError.

    >>> import irdot
    >>> picture = irdot.render("samples/cnn.xml")
    >>> picture.svg[:4], picture.dot[:7], picture.html[:15]
    ('<svg', 'digraph', '<!doctype html>')
    """

    def __init__(
        self,
        view: View,
        style: Style,
        render_html: Callable[[], str] | None = None,
        html_only_error: str = "",
    ) -> None:
        """`render_html` overrides the HTML output, for pages that show more than `view`.

        A non-empty `html_only_error` is raised as a UsageError for every other format.
        """
        self._view, self._style = view, style
        self._render_html, self._html_only_error = render_html, html_only_error

    @cached_property
    def svg(self) -> str:
        """The SVG source, laid out by irdot."""
        if self._html_only_error:
            raise UsageError(self._html_only_error)
        if self._style.overview:
            return self._render_overview()
        with suspend_gc():
            builder = SceneBuilder(self._view, self._style)
            scene = builder.build_scene()
            heading = build_heading(
                self._view, builder.coloring, describe_collapsed_blocks(builder)
            )
            compute_layout(scene, svg_writer.MARGIN, heading.height)
            return svg_writer.render_document(scene, heading)

    def _render_overview(self, *notes: str) -> str:
        from irdot.draw.overview.overview_builder import OverviewBuilder, render_overview_svg

        with suspend_gc():
            builder = OverviewBuilder(self._view, self._style)
            layout = builder.build_layout(globs=self._style.expanded_globs)
            return render_overview_svg(layout, notes)

    @property
    def dot(self) -> str:
        """The DOT source, for Graphviz to lay out."""
        from irdot.draw.writers.dot_writer import render_dot

        if self._html_only_error:
            raise UsageError(self._html_only_error)
        if self._style.overview:
            raise UsageError("DOT output does not support `overview`; choose another format")
        return render_dot(self._view, self._style)

    @property
    def html(self) -> str:
        """A self-contained HTML page with search, zoom and node details."""
        from irdot.draw.html.html_writer import render_graph_page

        with suspend_gc():
            return (
                self._render_html()
                if self._render_html
                else render_graph_page(self._view, self._style)
            )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture to a file, atomically.

        Args:
            path: The output path. Its suffix selects .svg, .html, .png, .pdf, .dot or .gv.

        Raises:
            UsageError: The suffix is not supported.
            OutputError: `path` is a model or weights file, or cannot be written.

        >>> import irdot
        >>> irdot.render("samples/cnn.xml").save("cnn.html")
        """
        suffix = get_output_format(path)
        check_not_model(Path(path), self._view.graph.files)
        write_file(Path(path), self._render_content(suffix))

    def _render_content(self, suffix: str) -> str | bytes:
        if suffix in _GRAPHVIZ_SUFFIXES:
            return self._render_with_graphviz(suffix.removeprefix("."))
        if suffix in DOT_SUFFIXES:
            return self.dot
        return self.html if suffix == ".html" else self.svg

    def _render_with_graphviz(self, output_format: str) -> bytes:
        from irdot.draw.writers.png_pdf_writer import TooLargeError, convert_svg

        try:
            return convert_svg(self.svg, output_format)
        except TooLargeError as error:
            if self._style.overview:
                raise
            reason = (
                f"the whole picture is {error.size}, too large to read as {output_format.upper()}"
            )
            warnings.warn(
                f"{reason}, so this is its overview; .svg and .html have every node",
                IrdotWarning,
                stacklevel=2,
            )
            return convert_svg(self._render_overview(reason), output_format)

    def _repr_svg_(self) -> str | None:
        if self._html_only_error:
            return None
        graph, style = self._view.graph, self._style
        is_default = self._view.selection is None and not style.overview and style.fold is None
        if is_default and graph.node_count - len(graph.constants) > _MAX_JUPYTER_NODES:
            return self._render_overview(
                "the model is too large to show in full here; irdot.render(..., fold=True) does"
            )
        return self.svg
