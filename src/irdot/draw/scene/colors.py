"""Colors of op families, annotations and heatmaps, from the colorblind-safe Okabe-Ito palette."""

from functools import lru_cache

from irdot.dialects.spec import Family
from irdot.graph import Node

BLUE, VERMILION, GREEN, SKY = "#0072b2", "#c85200", "#008563", "#56b4e9"
ORANGE, PURPLE, YELLOW = "#e69f00", "#cc79a7", "#f0e442"
SLATE, GREY, PALE = "#475264", "#c9ced6", "#e9ebef"
TEXT, FAINT_TEXT, STROKE, BACKGROUND, RED = "#1c2129", "#667080", "#7b8594", "#ffffff", "#d1151f"

ANNOTATION_COLORS = {
    "error": RED,
    "highlight": ORANGE,
    "added": BLUE,
    "removed": VERMILION,
    "changed": ORANGE,
}
ANNOTATION_PREFIXES = {
    "error": "! ",
    "highlight": "",
    "added": "+ ",
    "removed": "− ",
    "changed": "~ ",
}

_FAMILY_COLORS: dict[Family, str] = {
    "product": BLUE,
    "normalization": GREEN,
    "activation": VERMILION,
    "reduction": SKY,
    "quantization": PURPLE,
    "layout": GREY,
    "other": SLATE,
}
_HEAT_STOPS = ((255, 247, 214), (254, 196, 96), (236, 108, 36), (140, 20, 30))  # RGB
_MAX_DARK_BRIGHTNESS = 135  # of 255; text on a darker background is white
CATEGORIES = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, YELLOW)
NOT_FINITE = "#43127a"  # darker than the heat scale, and of a different hue


def choose_default_color(node: Node, annotation_kind: str | None, is_muted: bool) -> str:
    """Return the color of `node` without a `Coloring`: by annotation if `is_muted`, else by op."""
    if is_muted:
        return ANNOTATION_COLORS[annotation_kind] if annotation_kind else PALE
    if node.bodies or node.role in ("read", "assign"):
        return ORANGE
    return _FAMILY_COLORS[node.spec.family] if node.role == "op" else PALE


@lru_cache(maxsize=1024)
def choose_text_color(background: str) -> str:
    """Return the dark or the light text color, whichever is legible on `background`."""
    return TEXT if compute_brightness(background) > _MAX_DARK_BRIGHTNESS else BACKGROUND


def compute_brightness(color: str) -> float:
    """Return the luma of the ``#rrggbb`` `color`, from 0 to 255."""
    red, green, blue = bytes.fromhex(color[1:])
    return 0.3 * red + 0.59 * green + 0.11 * blue


def get_heat_color(fraction: float) -> str:
    """Return the heatmap color for `fraction`, from lightest at 0 to darkest at 1."""
    step = min(int(fraction * (len(_HEAT_STOPS) - 1)), len(_HEAT_STOPS) - 2)
    blend = fraction * (len(_HEAT_STOPS) - 1) - step
    channels = zip(_HEAT_STOPS[step], _HEAT_STOPS[step + 1])
    return "#" + bytes(round(a + (b - a) * blend) for a, b in channels).hex()


def get_time_color(fraction: float) -> str:
    """Return the color for a `fraction` of the total time. The root spreads small fractions out."""
    return get_heat_color(fraction**0.5)
