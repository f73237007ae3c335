"""Rendering of diffs and traces."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from irdot.compare.diff import Diff
from irdot.draw.picture import Picture
from irdot.draw.union_graph import UnionGraph
from irdot.draw.view import Style, View
from irdot.graph import Graph

if TYPE_CHECKING:
    from irdot.trace.history import History


def render_diff(diff: Diff, get_style: Callable[[Graph], Style], context: int | None) -> Picture:
    """Render one instance of each rewrite with `context` hops, or the whole union graph if None."""
    union = UnionGraph(diff)
    view, style = union.build_view(context), get_style(union.graph)

    def render_html() -> str:
        from irdot.draw.html.diff_page import render_diff_page

        return render_diff_page(union, view, style)

    return Picture(view, style, render_html)


def render_trace(trace: History, get_style: Callable[[Graph], Style], context: int) -> Picture:
    """Render all passes that changed the graph as HTML. Other formats show one such pass."""
    steps = [(step, step.diff) for step in trace.steps if step.diff]
    files = tuple(trace.files)

    def render_html() -> str:
        from irdot.draw.html.trace_page import render_trace_page

        return render_trace_page(trace, get_style, context)

    if len(steps) == 1:
        ((step, diff),) = steps
        view = UnionGraph(diff, step.name).build_view(context)
        view = view._replace(graph=view.graph.replace(files=files))
        return Picture(view, get_style(view.graph), render_html)
    message = (
        f"{len(steps)} passes changed the graph, but this format shows exactly one; "
        "write .html, or choose one with --pass"
    )
    return Picture(View(Graph(files=files)), Style(), render_html, html_only_error=message)
