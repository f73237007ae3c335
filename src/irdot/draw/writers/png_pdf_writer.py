"""PNG and PDF output: irdot's SVG, translated to xdot operations and rendered by Graphviz.

The renderer depends on the pygraphviz wheel: Quartz on macOS, and Cairo elsewhere.
"""

import math
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring

from irdot.draw.scene.font_metrics import ROW_SIZE
from irdot.draw.writers.svg_writer import STYLES
from irdot.errors import OutputError
from irdot.support.graphviz_access import GRAPHVIZ_LOCK, capture_stderr

PNG_SCALE = 2  # pixels per SVG unit, if the size limits allow
MAX_PNG_SIDE = 32_000  # pixels; Cairo's limit
MAX_PNG_PIXELS = 100_000_000  # a 400 MB surface
MIN_PNG_SCALE = 0.6  # text is illegible below this
MAX_PDF_SIDE = 14_400  # points; the limit of PDF readers
MIN_PDF_SCALE = 0.1  # PDF readers cannot zoom in far enough below this

_TRANSPARENT = "#ffffff00"
# The path commands that irdot writes, each with its arguments: "M10 20", "V44".
_PATH_COMMAND = re.compile(r"([MVClz])([^MVClz]*)")
_TRANSLATE = re.compile(r"translate\((?P<x>\S+) (?P<y>\S+)\)")


class TooLargeError(OutputError):
    def __init__(self, size: str, output_format: str) -> None:
        problem = f"the picture is {size}, too large to read as {output_format.upper()}"
        super().__init__(f"{problem}; write .svg or .html, or expand fewer modules")
        self.size = size


def convert_svg(svg: str, output_format: str) -> bytes:
    """Convert `svg` to ``png`` or ``pdf``, scaled to the size limits of that format."""
    root = fromstring(svg)
    width, height = float(root.attrib["width"]), float(root.attrib["height"])
    side = max(width, height)
    if output_format == "png":
        scale = min(PNG_SCALE, MAX_PNG_SIDE / side, math.sqrt(MAX_PNG_PIXELS / (width * height)))
    else:
        scale = min(1, MAX_PDF_SIDE / side)
    if scale < (MIN_PNG_SCALE if output_format == "png" else MIN_PDF_SCALE):
        raise TooLargeError(f"{width:,.0f} x {height:,.0f}", output_format)
    operations = " ".join(_convert_children(root, 0, height))
    return _render_xdot(operations, width, height, scale, output_format)


def _render_xdot(
    operations: str, width: float, height: float, scale: float, output_format: str
) -> bytes:
    """Render xdot `operations` as the background of a graph with two invisible corner nodes."""
    import pygraphviz

    with GRAPHVIZ_LOCK:
        canvas = pygraphviz.AGraph(
            _background=operations,
            bb=f"0,0,{width},{height}",
            viewport=f"{width * scale},{height * scale},{scale},{width / 2},{height / 2}",
            dpi="72",
            pad="0",
            margin="0",
            notranslate="true",
        )
        try:
            for name, corner in (("a", "0,0"), ("b", f"{width},{height}")):
                canvas.add_node(name, pos=corner, shape="point", style="invis", width="0")
            with capture_stderr():  # the bundled Fontconfig warns about newer config files
                content: bytes = canvas.draw(format=output_format, prog="nop2")
        finally:
            canvas.close()  # otherwise the GC closes it, in any thread and without the lock
    return content


def _convert_children(parent: Element, left: float, top: float) -> Iterator[str]:
    """Yield xdot operations for the descendants of `parent`, whose origin is (`left`, `top`)."""
    if translation := _TRANSLATE.fullmatch(parent.get("transform", "")):
        left, top = left + float(translation["x"]), top - float(translation["y"])
    for element in parent:
        yield from _convert_element(element, left, top)
        if len(element):
            yield from _convert_children(element, left, top)


def _convert_element(element: Element, left: float, top: float) -> Iterator[str]:
    """Yield the xdot operations for `element`. The y axis of xdot points up.

    F sets the font, S a line style, c the pen color and C the fill color. T draws text, B a
    spline and b a filled spline.
    """
    tag = element.tag.rpartition("}")[2]
    if tag not in ("text", "rect", "path"):
        return
    style = dict(element.attrib)
    for name in style.get("class", "").split():
        style |= STYLES[name]
    if tag == "text":
        # Both Pango and Core Text resolve a font by its full name.
        font = "Arial Bold" if "font-weight" in style else "Arial"
        size = style.get("font-size", f"{ROW_SIZE}px").removesuffix("px")
        yield f"F {size} {_encode_xdot_string(font)} c {_encode_xdot_string(style['fill'])}"
        x, y = left + float(style["x"]), top - float(style["y"])
        yield f"T {x} {y} -1 0 {_encode_xdot_string(element.text or ' ')}"
        return
    yield f"S {_encode_xdot_string('dashed' if 'stroke-dasharray' in style else 'solid')}"
    yield f"S {_encode_xdot_string('setlinewidth(' + style.get('stroke-width', '1') + ')')}"
    points = _convert_rounded_rect(style) if tag == "rect" else _parse_path(style["d"])
    curve = f"{len(points)} " + " ".join(f"{left + x} {top - y}" for x, y in points)
    # Fill and stroke separately, since renderers differ in whether a fill covers the outline.
    if style["fill"] != "none":
        fill = _encode_xdot_string(style["fill"])
        yield f"c {_encode_xdot_string(_TRANSPARENT)} C {fill} b {curve}"
    if "stroke" in style:
        yield f"c {_encode_xdot_string(style['stroke'])} B {curve}"


def _encode_xdot_string(text: str) -> str:
    return f"{len(text.encode())} -{text}"


def _parse_path(path: str) -> list[tuple[float, float]]:
    """Return the control points of the SVG `path` as one cubic Bézier spline."""
    points: list[tuple[float, float]] = []
    for command, text in _PATH_COMMAND.findall(path):
        numbers = [float(number) for number in text.split()]
        if command in "MC":
            points += zip(numbers[::2], numbers[1::2])
            continue
        x, y = points[-1]
        if command == "V":
            end = (x, numbers[0])
        elif command == "l":
            dx, dy = numbers
            end = (x + dx, y + dy)
        else:
            end = points[0]
        points += [(x, y), end, end]
    return points


def _convert_rounded_rect(rect: dict[str, str]) -> list[tuple[float, float]]:
    """Return the Bézier control points of the rounded rectangle `rect`."""
    x, y, width, height, r = (float(rect.get(k, 0)) for k in ("x", "y", "width", "height", "rx"))
    right, bottom = x + width, y + height
    corners = (
        ((right - r, y), (right, y), (right, y + r)),
        ((right, bottom - r), (right, bottom), (right - r, bottom)),
        ((x + r, bottom), (x, bottom), (x, bottom - r)),
        ((x, y + r), (x, y), (x + r, y)),
    )
    points = [(x + r, y)]
    for start, (corner_x, corner_y), end in corners:
        controls = [((a + corner_x) / 2, (b + corner_y) / 2) for a, b in (start, end)]
        points += [points[-1], start, start, *controls, end]
    return points
