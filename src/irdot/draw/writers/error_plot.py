"""The plot of error by depth: a bar per layer for own error, and a line for cumulative error."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from irdot.draw.scene import colors
from irdot.draw.scene.elements import ROW_HEIGHT, Figure
from irdot.draw.scene.font_metrics import measure_text
from irdot.draw.writers.svg_writer import escape, format_element_id
from irdot.graph import NodeId
from irdot.support.number_formatting import format_percent
from irdot.support.text_formatting import escape_unprintable, format_count

# Sizes are in pixels.
_LEFT = 56  # the margin for the axis labels
_WIDTH, _HEIGHT = 680, 130  # the plot area
_LEGEND_WIDTH = 130
_MIN_BAR_WIDTH, _MAX_BAR_WIDTH = 1.5, 14.0
_MIN_LABELED_WIDTH = 6.0  # so that the leader line does not hide the bar
_MIN_EXPONENT = -8  # base 10; float32 resolves no smaller error
_MAX_TICKS = 6


class Bar(NamedTuple):
    """The errors of one layer. None represents a non-finite error."""

    own_error: float | None
    cumulative_error: float | None
    color: str
    node_id: NodeId
    tooltip: str
    label: str  # empty except for the worst layers


def render_error_plot(bars: Sequence[Bar], tolerance: float) -> Figure:
    """Return the plot of `bars`, which are in execution order."""
    plot = _ErrorPlot(bars, tolerance)
    parts = [
        *plot.draw_axes(),
        *plot.draw_own_errors(),
        *plot.draw_cumulative_errors(),
        *plot.draw_legend(),
        *plot.draw_labels(),
    ]
    right_edges = [
        plot.get_x(depth) + 4 + measure_text(bar.label) for depth, bar in plot.labeled_bars
    ]
    width = math.ceil(max([_LEFT + _WIDTH + _LEGEND_WIDTH, *right_edges]))
    return Figure("".join(parts), width, plot.bottom + ROW_HEIGHT + 4)


class _ErrorPlot:
    def __init__(self, bars: Sequence[Bar], tolerance: float) -> None:
        self.bars, self.tolerance = bars, tolerance
        self.labeled_bars = [(depth, bar) for depth, bar in enumerate(bars) if bar.label]
        self.top = ROW_HEIGHT * len(self.labeled_bars) + 8
        self.bottom = self.top + _HEIGHT
        errors = [
            tolerance,
            *[error for bar in bars for error in (bar.own_error, bar.cumulative_error)],
        ]
        exponents = [math.log10(error) for error in errors if error and math.isfinite(error)]
        if None in errors:
            exponents.append(0)  # non-finite errors reach the top, so extend the axis to 100%
        # The axis spans 10**low to 10**high. It starts below the smallest error, to give it a bar.
        self.low = max(math.ceil(min(exponents, default=_MIN_EXPONENT)) - 1, _MIN_EXPONENT)
        self.high = max(math.ceil(max(exponents, default=_MIN_EXPONENT)), self.low + 1)
        # A bar takes 80% of the width per layer, which leaves a gap to the next.
        self.bar_width = round(
            min(max(0.8 * _WIDTH / len(bars), _MIN_BAR_WIDTH), _MAX_BAR_WIDTH), 1
        )

    def get_x(self, depth: int) -> float:
        return round(_LEFT + _WIDTH * (depth + 0.5) / len(self.bars), 1)

    def get_y(self, error: float | None) -> float:
        if error is None:
            return self.top
        exponent = math.log10(error) if error else self.low
        return self._get_exponent_y(max(exponent, self.low))

    def _get_exponent_y(self, exponent: float) -> float:
        return round(self.bottom - _HEIGHT * (exponent - self.low) / (self.high - self.low), 1)

    def draw_axes(self) -> Iterator[str]:
        yield f'<rect class="plot" x="{_LEFT}" y="{self.top}" width="{_WIDTH}" height="{_HEIGHT}"/>'
        step = math.ceil((self.high - self.low) / (_MAX_TICKS - 1))
        for exponent in range(self.low, self.high + 1, step):
            text = format_percent(float(f"1e{exponent}")).removesuffix(" times")
            y = self._get_exponent_y(exponent)
            yield _draw_line("grid", [(_LEFT, y), (_LEFT + _WIDTH, y)])
            yield _draw_text("name", _LEFT - 5 - measure_text(text), y + 4, text)
        text = f"{format_count(len(self.bars), 'layer')}, in execution order"
        yield _draw_text(
            "name", _LEFT + (_WIDTH - measure_text(text)) // 2, self.bottom + ROW_HEIGHT, text
        )

    def draw_own_errors(self) -> Iterator[str]:
        """Yield the bars, tallest last, since they overlap in a deep model."""
        tops = [min(self.get_y(bar.own_error), self.bottom - 1) for bar in self.bars]
        for depth in sorted(range(len(self.bars)), key=lambda depth: -tops[depth]):
            bar = self.bars[depth]
            width = max(self.bar_width, _MIN_LABELED_WIDTH) if bar.label else self.bar_width
            yield _wrap_in_link(
                bar, self._draw_bar(depth, width, tops[depth], self.bottom, bar.color)
            )

    def draw_cumulative_errors(self) -> Iterator[str]:
        """Yield the cumulative error line, with a strip along the top where it is non-finite."""
        for is_finite, run in groupby(
            enumerate(self.bars), lambda item: item[1].cumulative_error is not None
        ):
            if is_finite:
                points = [
                    (self.get_x(depth), self.get_y(bar.cumulative_error)) for depth, bar in run
                ]
                (x, y), half = points[0], self.bar_width / 2
                yield _draw_line(
                    "so-far", points if len(points) > 1 else [(x - half, y), (x + half, y)]
                )
            else:
                for depth, _ in run:
                    yield self._draw_bar(
                        depth, self.bar_width, self.top, self.top + 4, colors.NOT_FINITE
                    )

    def _draw_bar(self, depth: int, width: float, top: float, bottom: float, color: str) -> str:
        return (
            f'<rect x="{self.get_x(depth) - width / 2:.1f}" y="{top}" '
            f'width="{width}" height="{bottom - top:.1f}" fill="{color}"/>'
        )

    def draw_legend(self) -> Iterator[str]:
        """Yield the legend and the tolerance line."""
        x, y = _LEFT + _WIDTH + 10, self.top + 8
        yield (
            f'<rect x="{x + 5}" y="{y - 6}" width="6" height="12" '
            f'fill="{colors.get_heat_color(0.7)}"/>'
        )
        yield _draw_text("attr", x + 22, y + 4, "own error")
        y += ROW_HEIGHT + 4
        yield _draw_line("so-far", [(x, y), (x + 16, y)])
        yield _draw_text("attr", x + 22, y + 4, "cumulative error")
        if math.isfinite(self.tolerance):
            y += ROW_HEIGHT + 4
            tolerance_y = self.get_y(self.tolerance)
            yield _draw_line(
                "tolerance dashed", [(_LEFT, tolerance_y), (_LEFT + _WIDTH, tolerance_y)]
            )
            yield _draw_line("tolerance dashed", [(x, y), (x + 16, y)])
            yield _draw_text("attr", x + 22, y + 4, f"tolerance {format_percent(self.tolerance)}")

    def draw_labels(self) -> Iterator[str]:
        """Yield one label per row, leftmost on top, so that no leader line crosses a label."""
        for index, (depth, bar) in enumerate(self.labeled_bars):
            x, y = self.get_x(depth), ROW_HEIGHT * index
            yield _draw_line("leader", [(x, y + 2), (x, self.get_y(bar.own_error))])
            yield _wrap_in_link(bar, _draw_text("tensor", x + 4, y + 11, bar.label))


def _wrap_in_link(bar: Bar, markup: str) -> str:
    title = escape(escape_unprintable(bar.tooltip))
    return f'<a href="#{format_element_id(bar.node_id)}"><title>{title}</title>{markup}</a>'


def _draw_line(classes: str, points: Sequence[tuple[float, float]]) -> str:
    x, y = points[0]
    steps = [f"l{x1 - x0:.1f} {y1 - y0:.1f}" for (x0, y0), (x1, y1) in pairwise(points)]
    return f'<path class="{classes}" d="M{x:.1f} {y:.1f}{"".join(steps)}"/>'


def _draw_text(classes: str, x: float, y: float, text: str) -> str:
    return (
        f'<text class="{classes}" x="{x:.1f}" y="{y:.1f}">{escape(escape_unprintable(text))}</text>'
    )
