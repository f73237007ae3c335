"""The heading above a scene: title, caption lines and legend."""

from irdot.draw.scene import colors
from irdot.draw.scene.elements import Row, RowStyle
from irdot.draw.scene.font_metrics import measure_text
from irdot.draw.scene.scene_builder import SceneBuilder
from irdot.draw.view import Coloring, Legend, View
from irdot.draw.writers import svg_writer
from irdot.graph.short_names import MAX_NAME_CHARS
from irdot.support.text_formatting import escape_unprintable, format_count, truncate_middle

_MAX_CAPTION_CHARS = 140  # per row
_MAX_ROWS = 3  # per caption line, after wrapping


def describe_collapsed_blocks(builder: SceneBuilder) -> list[str]:
    """Return the caption lines about collapsed blocks. Call this after building the scenes."""
    if not builder.repeats:
        return []
    runs = format_count(len(builder.repeats), "run")
    return [f"{runs} of repeated blocks folded; --no-fold draws every node"]


def build_heading(view: View, coloring: Coloring | None, notes: list[str]) -> svg_writer.Heading:
    """Return the heading of `view`. `notes` are extra caption lines about how it is drawn."""
    title = view.caption[0] if view.caption else view.graph.title
    rows = [
        row
        for text in format_caption_lines(view, coloring, notes)
        for row in _wrap_caption_line(text, "note" if text in view.alerts else "name")
    ]
    title = truncate_middle(escape_unprintable(title), _MAX_CAPTION_CHARS)
    return svg_writer.Heading(title, rows, build_legend(view, coloring), view.figure)


def format_caption_lines(view: View, coloring: Coloring | None, notes: list[str]) -> list[str]:
    """Return the caption lines below the title."""
    texts = list(view.caption[1:])
    if not view.is_muted:
        nodes = format_count(view.graph.node_count, "node")
        if view.selection is not None:
            nodes = f"{sum(map(len, view.selection.values())):,} of {nodes}"
        texts.insert(0, f"{nodes}, {format_count(view.graph.edge_count, 'edge')}")
    texts += notes
    if coloring and coloring.quantity:
        texts.append(f"coloured by {coloring.quantity}")
    return texts


def build_legend(view: View, coloring: Coloring | None) -> Legend:
    """Return the legend, which is empty if nodes are colored by op family."""
    if coloring:
        return [
            (truncate_middle(escape_unprintable(text), MAX_NAME_CHARS), color)
            for text, color in coloring.legend
        ]
    if not view.is_muted:
        return []
    kinds = ("added", "removed", "changed")
    legend = [
        (colors.ANNOTATION_PREFIXES[kind] + kind, colors.ANNOTATION_COLORS[kind]) for kind in kinds
    ]
    legend.append(("unchanged", colors.PALE))
    if any(annotation.kind == "error" for annotation in view.annotations.values()):
        legend.append(
            (colors.ANNOTATION_PREFIXES["error"] + "alarm", colors.ANNOTATION_COLORS["error"])
        )
    return legend


def _wrap_caption_line(text: str, style: RowStyle) -> list[Row]:
    lines = [truncate_middle(escape_unprintable(text), _MAX_ROWS * _MAX_CAPTION_CHARS)]
    if len(lines[0]) > _MAX_CAPTION_CHARS:
        import textwrap

        lines = textwrap.wrap(lines[0], _MAX_CAPTION_CHARS, subsequent_indent="    ")
    return [Row(line, style, measure_text(line)) for line in lines]
