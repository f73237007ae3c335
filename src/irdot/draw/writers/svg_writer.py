"""Writing a laid-out scene as SVG."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from irdot.draw.scene import colors
from irdot.draw.scene.elements import (
    HEADER_HEIGHT,
    PADDING,
    ROW_HEIGHT,
    Box,
    Figure,
    Point,
    Row,
    Scene,
    SceneEdge,
)
from irdot.draw.scene.font_metrics import FONTS, ROW_SIZE, TITLE_SIZE, measure_text
from irdot.graph import NodeId

# Sizes are in pixels.
MARGIN = 24
_ROW_BASELINE = 11  # below the top of a row
_CORNER_RADIUS = 5
_SWATCH_SIZE = 12
_FALLBACK_WIDTH_RATIO = 1.18  # relative width of DejaVu Sans, the usual fallback font

# By CSS class, in cascade order. The PNG and PDF writer also uses this table. "frame", "card" and
# "tag" are kinds of `Box`, "block" is a repeated block, and "so-far" is the cumulative error.
STYLES: dict[str, dict[str, str]] = {
    "paper": {"fill": colors.BACKGROUND},
    "frame": {"fill": "#f6f7f9", "stroke": "#aab2be"},
    "block": {"fill": "#f1f7fc", "stroke": colors.BLUE, "stroke-width": "1.5"},
    "card": {"fill": colors.BACKGROUND, "stroke": "#9aa3b0"},
    "tag": {"fill": "#f6f7f9", "stroke": "#aab2be"},
    "line": {"fill": "none", "stroke": colors.STROKE, "stroke-width": "1.2"},
    "arrow": {"fill": colors.STROKE},
    "dashed": {"stroke-dasharray": "5 3"},
    "title": {"font-size": f"{TITLE_SIZE}px", "font-weight": "bold"},
    "heading": {"fill": colors.TEXT},
    "name": {"fill": colors.FAINT_TEXT},
    "tensor": {"fill": colors.TEXT},
    "attr": {"fill": "#3d4654"},
    "const": {"fill": "#6b5200"},
    "note": {"fill": "#a3121a"},
    "value": {"fill": "#004f7c"},
    "plot": {"fill": "#fafbfc", "stroke": "#aab2be"},
    "grid": {"fill": "none", "stroke": "#dde1e7"},
    "leader": {"fill": "none", "stroke": colors.STROKE},
    "so-far": {"fill": "none", "stroke": colors.BLUE, "stroke-width": "1.6"},
    "tolerance": {"fill": "none", "stroke": colors.GREEN, "stroke-width": "1.4"},
    "port": {"fill": colors.FAINT_TEXT, "font-size": "9px"},
    **{
        kind: {"stroke": color, "stroke-width": "2.5"}
        for kind, color in colors.ANNOTATION_COLORS.items()
    },
    **{f"{kind}-arrow": {"fill": color} for kind, color in colors.ANNOTATION_COLORS.items()},
}
CSS = f".irdot{{font:{ROW_SIZE}px {FONTS}}}.irdot text{{white-space:pre}}" + "".join(
    f".irdot .{name}{{{';'.join(f'{key}:{value}' for key, value in style.items())}}}"
    for name, style in STYLES.items()
)


class Heading(NamedTuple):
    """The title, caption rows, legend and figure above the scene."""

    title: str
    rows: Sequence[Row]
    legend: Sequence[tuple[str, str]]  # (text, color) entries
    figure: Figure | None = None

    @property
    def height(self) -> int:
        legend = HEADER_HEIGHT if self.legend else 0
        figure = self.figure.height + PADDING if self.figure else 0
        return MARGIN + HEADER_HEIGHT + ROW_HEIGHT * len(self.rows) + legend + figure + ROW_HEIGHT

    @property
    def width(self) -> int:
        legend = sum(measure_text(text) + 3 * _SWATCH_SIZE for text, _ in self.legend)
        return max(measure_text(self.title, bold=True), legend, *[row.width for row in self.rows])


def render_document(scene: Scene, heading: Heading) -> str:
    """Return the SVG document for a laid-out `scene` and its `heading`."""
    figure_width = heading.figure.width if heading.figure else 0
    width = max(scene.width, figure_width, int(heading.width * _FALLBACK_WIDTH_RATIO)) + 2 * MARGIN
    height = heading.height + scene.height + MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" class="irdot" width="{width}" '
            f'height="{height}" viewBox="0 0 {width} {height}">',
            f"<style>{CSS}</style>",
            f'<rect class="paper" width="{width}" height="{height}"/>',
            _draw_heading(heading),
            *[markup for _, markup in iter_elements(scene)],
            "</svg>\n",
        ]
    )


def iter_elements(scene: Scene) -> Iterator[tuple[Box | SceneEdge, str]]:
    """Yield each element of `scene` with its markup, in z-order."""
    scenes = scene.collect_scenes()
    yield from (
        (box, _draw_cluster(box)) for inner in scenes for box in inner.boxes if box.kind == "frame"
    )
    yield from ((edge, _draw_edge(edge)) for inner in scenes for edge in inner.edges)
    yield from (
        (box, _draw_node_box(box)) for inner in scenes for box in inner.boxes if box.kind == "card"
    )


def format_element_id(node_id: NodeId) -> str:
    """Return ``n7`` for top-level node 7, or ``n3_1_7`` for node 7 in body 1 of node 3."""
    address, key = node_id
    if not address:
        return f"n{key}"
    return "n" + "".join([f"{parent_key}_{index}_" for parent_key, index in address]) + str(key)


def escape(text: str) -> str:
    """Escape `text` for use as XML element content."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _format_text_length(width: int, max_width: int) -> str:
    """Return attributes that fix text to `width` if a fallback font could exceed `max_width`."""
    if width * _FALLBACK_WIDTH_RATIO < max_width:
        return ""
    return f' textLength="{width}" lengthAdjust="spacingAndGlyphs"'


def _draw_rows(rows: Sequence[Row], x: int, top: int, max_width: int) -> str:
    return "".join(
        [
            f'<text class="{style}" x="{x}" y="{top + ROW_HEIGHT * i + _ROW_BASELINE}"'
            f"{_format_text_length(width, max_width)}>{escape(text)}</text>"
            for i, (text, style, width) in enumerate(rows)
        ]
    )


def _draw_title(box: Box, style_attrs: str) -> str:
    text_length = _format_text_length(measure_text(box.title, bold=True), box.width - PADDING)
    x = box.x - box.width // 2 + PADDING
    return f'<text {style_attrs} x="{x}" y="{box.y + 14}"{text_length}>{escape(box.title)}</text>'


def _draw_rect(box: Box, classes: str, radius: int = _CORNER_RADIUS) -> str:
    return (
        f'<rect class="{classes}" x="{box.x - box.width // 2}" y="{box.y}" '
        f'width="{box.width}" height="{box.height}" rx="{radius}"/>'
    )


def _add_annotation_class(classes: str, annotation_kind: str | None) -> str:
    if annotation_kind is None:
        return classes
    return f"{classes} {annotation_kind}{' dashed' if annotation_kind == 'removed' else ''}"


def _draw_node_box(box: Box) -> str:
    left = box.x - box.width // 2
    inset = 2 if box.annotation_kind else 0
    band = (
        f'<rect x="{left + inset}" y="{box.y + inset}" width="{box.width - 2 * inset}" '
        f'height="{HEADER_HEIGHT - inset}" rx="{_CORNER_RADIUS - inset}" fill="{box.color}"/>'
    )
    title = _draw_title(box, f'class="title" fill="{colors.choose_text_color(box.color)}"')
    id_attribute = f' id="{format_element_id(box.node_id)}"' if box.node_id else ""
    return (
        f'<g class="node"{id_attribute}><title>{escape(box.tooltip)}</title>'
        f"{_draw_rect(box, _add_annotation_class('card', box.annotation_kind))}{band}{title}"
        f"{_draw_rows(box.rows, left + PADDING, box.y + HEADER_HEIGHT + 3, box.width - PADDING)}"
        "</g>"
    )


def _draw_cluster(box: Box) -> str:
    kind = "block" if box.instances else "frame"
    title = _draw_title(box, 'class="title heading"')
    rows = _draw_rows(
        box.rows, box.x - box.width // 2 + PADDING, box.y + HEADER_HEIGHT - 2, box.width - PADDING
    )
    return (
        f'<g class="{"fold" if box.instances else "body"}"><title>{escape(box.tooltip)}</title>'
        f"{_draw_rect(box, kind, 8)}{title}{rows}</g>"
    )


def _draw_stub(box: Box) -> str:
    outline = _add_annotation_class("tag" if box.node_id else "tag dashed", box.annotation_kind)
    text = _draw_rows(box.rows, box.x - box.width // 2 + PADDING, box.y + 2, box.width - PADDING)
    markup = f"<title>{escape(box.tooltip)}</title>{_draw_rect(box, outline, 9)}{text}"
    return (
        f'<a href="#{format_element_id(box.node_id)}">{markup}</a>'
        if box.node_id
        else f"<g>{markup}</g>"
    )


def _draw_edge(edge: SceneEdge) -> str:
    points = edge.points
    (x0, y0), (x, y) = points[0], points[-1]
    classes = _add_annotation_class(
        "line" if edge.kind == "data" else "line dashed", edge.annotation_kind
    )
    markup = [f'<path class="{classes}" d="{_format_path(points)}"/>']
    arrow = f"{edge.annotation_kind}-arrow" if edge.annotation_kind else "arrow"
    if edge.is_reversed:
        markup.append(f'<path class="{arrow}" d="M{x0} {y0}l-3.5 7l7 0z"/>')
    elif edge.target.kind == "card":
        markup.append(f'<path class="{arrow}" d="M{x} {y}l-3.5 -7l7 0z"/>')
    if edge.tail_label:
        markup.append(f'<text class="port" x="{x0 + 4}" y="{y0 + 9}">{edge.tail_label}</text>')
    if edge.head_label:
        markup.append(f'<text class="port" x="{x + 5}" y="{y - 2}">{edge.head_label}</text>')
    if edge.rows:
        markup.append(_draw_rows(edge.rows, *edge.label_position, 0))
    markup += [
        _draw_stub(endpoint) for endpoint in (edge.source, edge.target) if endpoint.kind == "tag"
    ]
    title = f"<title>{escape(edge.tooltip)}</title>" if edge.tooltip else ""
    # Only graph edges get the class "edge", so that they can be counted.
    return f'<g class="{"edge" if edge.graph_edge else "link"}">{title}{"".join(markup)}</g>'


def _format_path(points: list[Point]) -> str:
    x, y = points[0]
    steps = [f"M{x} {y}"]
    for (x0, y0), (x, y) in pairwise(points):
        middle = (y0 + y) // 2
        steps.append(f"V{y}" if x == x0 else f"C{x0} {middle} {x} {middle} {x} {y}")
    return "".join(steps)


def _draw_heading(heading: Heading) -> str:
    markup = [
        f'<text class="title heading" x="{MARGIN}" y="{MARGIN + 8}">{escape(heading.title)}</text>',
        _draw_rows(heading.rows, MARGIN, MARGIN + ROW_HEIGHT, 2 * heading.width),
    ]
    y = MARGIN + HEADER_HEIGHT + ROW_HEIGHT * len(heading.rows)
    x = MARGIN
    for text, color in heading.legend:
        markup.append(
            f'<rect x="{x}" y="{y}" width="{_SWATCH_SIZE}" '
            f'height="{_SWATCH_SIZE}" rx="2" fill="{color}"/>'
            f'<text class="attr" x="{x + _SWATCH_SIZE + 4}" y="{y + 10}">{escape(text)}</text>'
        )
        x += measure_text(text) + 3 * _SWATCH_SIZE
    if heading.figure:
        transform = f"translate({MARGIN} {y + HEADER_HEIGHT + PADDING})"
        markup.append(f'<g class="figure" transform="{transform}">{heading.figure.markup}</g>')
    return f'<g class="caption">{"".join(markup)}</g>'


def render_figure(figure: Figure) -> str:
    """Return `figure` as a standalone SVG element."""
    width, height = figure.width + MARGIN, figure.height + HEADER_HEIGHT
    return (
        f'<svg class="irdot" viewBox="0 0 {width} {height}" width="{width}" height="{height}">'
        f"{figure.markup}</svg>"
    )
