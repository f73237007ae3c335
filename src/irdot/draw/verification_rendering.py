"""Rendering of a verification, as a heatmap of layer errors on the candidate model."""

import math
from collections.abc import Sequence

from irdot.analysis.node_selection import NodeSelection, select_neighborhood
from irdot.draw.html.data_schema import EntryData
from irdot.draw.html.summary import (
    NO_TARGET,
    EntryTarget,
    build_entry,
    build_heading_entry,
    get_line_subject,
)
from irdot.draw.picture import Picture
from irdot.draw.scene import colors
from irdot.draw.scene.elements import Figure
from irdot.draw.view import Annotation, Coloring, Legend, Style, View
from irdot.draw.writers import svg_writer
from irdot.draw.writers.error_plot import Bar, render_error_plot
from irdot.graph import NodeId
from irdot.report import verify as verify_report
from irdot.report.styled_text import Span, to_plain_text
from irdot.support.number_formatting import format_percent
from irdot.support.text_formatting import format_count
from irdot.verification.localization.layer_ranking import FLOAT32_NOISE_FLOOR, get_own_error
from irdot.verification.result import LayerResult, NonFiniteSource, Verification

_WORST_LAYER_COUNT = 3  # layers to draw and label, unless there are more outliers
_MAX_LAYER_NODES = 16  # drawn per layer; a layer has many if the models share few tensors
_MAX_NEIGHBORS = 16  # per layer and hop of context; a mask has a consumer in every block
_HEAT_DECADES = 2  # range of the color scale, below the largest own error
_MIN_HEAT = 0.15  # fraction of the color scale; keeps errors above rounding noise visible
_HEAT_STEPS = 5  # colors in the legend


def render_verification(result: Verification, style: Style, context: int | None) -> Picture:
    """Render the error plot and `context` hops around the worst layers; None draws all nodes."""
    presenter = _VerificationPresenter(result)
    style = style._replace(color_by=presenter.build_coloring())

    def render_html() -> str:
        from irdot.draw.html.html_writer import HtmlPage, should_open_on_overview

        full_view = View(
            result.model,
            annotations=presenter.build_annotations(),
            caption=(presenter.title,),
            is_muted=True,
        )
        overview = should_open_on_overview(full_view, style)
        # HTML has no size limit, so repeated blocks are collapsed only on request.
        html_style = style._replace(fold=bool(style.fold), overview=overview)
        page = HtmlPage(presenter.title, "ranked")
        page.add_model({"": full_view}, html_style, {})
        plot = presenter.build_plot()
        initial_node = None if overview else presenter.get_initial_node()
        return page.render_html(
            presenter.build_summary(),
            plot=plot and svg_writer.render_figure(plot),
            initialNode=initial_node and svg_writer.format_element_id(initial_node),
        )

    return Picture(presenter.build_view(context), style, render_html)


class _ErrorColorScale:
    """A logarithmic color scale for own errors.

    If the largest is 20%, that is darkest, 2% is halfway, and 0.2% or less is light. The lightest
    color is reserved for rounding noise, so that matching models have no dark nodes.
    """

    def __init__(self, layers: Sequence[LayerResult]) -> None:
        self._errors = [layer.own_error for layer in layers]
        self._high = max([error for error in self._errors if error is not None], default=0.0)
        self._low = max(self._high / 10**_HEAT_DECADES, FLOAT32_NOISE_FLOOR)

    def get_color(self, error: float | None) -> str:
        if error is None:
            return colors.NOT_FINITE
        if error <= FLOAT32_NOISE_FLOOR:
            return colors.get_heat_color(0)
        fraction = math.log(max(error / self._low, 1)) / math.log(self._high / self._low)
        return colors.get_heat_color(_MIN_HEAT + (1 - _MIN_HEAT) * fraction)

    def build_legend(self) -> Legend:
        entries = {"not measured": colors.PALE, "rounding error": colors.get_heat_color(0)}
        if self._high > FLOAT32_NOISE_FLOOR:
            ratio = self._high / self._low
            if self._low > FLOAT32_NOISE_FLOOR:
                entries[f"{format_percent(self._low)} or less"] = self.get_color(self._low)
            for step in range(1, _HEAT_STEPS):
                error = self._low * ratio ** (step / (_HEAT_STEPS - 1))
                entries[format_percent(error)] = self.get_color(min(error, self._high))
        if None in self._errors:
            entries[verify_report.format_error(None)] = colors.NOT_FINITE
        return list(entries.items())


class _VerificationPresenter:
    """Derives the colors, annotations, plot and summary from a verification result."""

    def __init__(self, result: Verification) -> None:
        self.result, self.graph = result, result.model
        self.title = " against ".join(result.titles)
        self.scale = _ErrorColorScale(result.layers)
        reported_layers = verify_report.select_layers(result)
        outlier_count = sum(layer.stands_out for layer in reported_layers)
        self.worst_layers = reported_layers[: max(_WORST_LAYER_COUNT, outlier_count)]
        self.nonfinite_sources = self._find_nonfinite_sources()
        self.verdict = [
            to_plain_text([line]).strip() for line in verify_report.format_verdict(result)
        ]
        self.alerts = {
            f"! {verify_report.format_nonfinite_source(source, result)}" for source in result.odd
        }
        if not result.agree:
            self.alerts.add(self.verdict[0])
        self.verdict += [to_plain_text([line]) for line in verify_report.format_findings(result)]

    def _find_nonfinite_sources(self) -> list[tuple[NodeId, NonFiniteSource]]:
        """Return the nodes at which NaN or inf originates in the drawn (candidate) model."""
        return [
            (((), key), source)
            for source in self.result.odd
            if source.model == len(self.result.titles) - 1
            for key in self._find_keys(source.name, source.op)[:1]
        ]

    def _find_keys(self, name: str, op: str) -> list[int]:
        return [n.key for n in self.graph.nodes.values() if (n.name, n.op) == (name, op)]

    def get_main_node(self, layer: LayerResult) -> NodeId:
        """Return the node that `layer` is named after."""
        return (), layer.keys[layer.nodes.index(layer.name)]

    def build_coloring(self) -> Coloring:
        """Color each node by its worst layer, and pin the layers above rounding noise."""
        fills: dict[NodeId, str] = {}
        labels: dict[NodeId, str] = {}
        pinned: set[NodeId] = set()
        for layer in reversed(self.result.layers):
            node_ids: list[NodeId] = [((), key) for key in layer.keys]
            fills |= dict.fromkeys(node_ids, self.scale.get_color(layer.own_error))
            labels[self.get_main_node(layer)] = _format_errors(layer)
            if get_own_error(layer) > FLOAT32_NOISE_FLOOR or layer in self.worst_layers:
                pinned.update(node_ids)
        fills |= {node_id: colors.NOT_FINITE for node_id, _ in self.nonfinite_sources}
        legend = self.scale.build_legend() if self.result.layers else []
        if self.nonfinite_sources and colors.NOT_FINITE not in dict(legend).values():
            legend.append((verify_report.format_error(None), colors.NOT_FINITE))
        return Coloring("own error" if self.result.layers else "", fills, legend, labels, pinned)

    def build_annotations(self) -> dict[NodeId, Annotation]:
        annotations: dict[NodeId, Annotation] = {}
        for layer in reversed(self.worst_layers):
            is_error = layer.stands_out and not self.result.agree
            notes = tuple(filter(None, [verify_report.format_layer_details(layer)]))
            annotations[self.get_main_node(layer)] = Annotation(
                "error" if is_error else "highlight", notes
            )
        for node_id, source in self.nonfinite_sources:
            previous_notes = annotations[node_id].notes if node_id in annotations else ()
            annotations[node_id] = Annotation(
                "error",
                (*previous_notes, verify_report.format_nonfinite_source(source, self.result)),
            )
        return annotations

    def build_plot(self) -> Figure | None:
        bars = []
        for layer in sorted(self.result.layers, key=lambda layer: layer.depth):
            title, label = verify_report.format_layer_title(layer), ""
            if layer in self.worst_layers:
                label = f"{verify_report.format_error(layer.own_error)}  {title}"
            is_rounding = get_own_error(layer) <= FLOAT32_NOISE_FLOOR
            color = colors.GREY if is_rounding else self.scale.get_color(layer.own_error)
            tooltip = f"{title}: {_format_errors(layer)}"
            node = self.get_main_node(layer)
            bars.append(Bar(layer.own_error, layer.error, color, node, tooltip, label))
        return render_error_plot(bars, self.result.tolerance) if bars else None

    def build_view(self, context: int | None) -> View:
        caption = [self.title, *self.verdict, next(verify_report.format_footer(self.result))]
        caption += map(verify_report.format_note, self.result.notes)
        if context is not None:
            caption.append(f"{self._describe_selection()}; --full draws the whole graph")
        return View(
            self.graph,
            None if context is None else self._select_nodes(context),
            self.build_annotations(),
            caption=tuple(caption),
            is_muted=True,
            alerts=self.alerts,
            figure=self.build_plot(),
        )

    def _describe_selection(self) -> str:
        if len(self.worst_layers) > 1:
            return f"the {format_count(len(self.worst_layers), 'worst layer')} are drawn"
        if self.worst_layers:
            return "the worst layer is drawn"
        return (
            "only the nodes around the marked one are drawn"
            if self.nonfinite_sources
            else "no node is drawn"
        )

    def _select_nodes(self, context: int) -> NodeSelection:
        """Select the nodes to draw. Bodies are omitted, since nothing is measured inside them."""
        groups = [self._get_layer_nodes(layer) for layer in self.worst_layers]
        groups += [[node_id] for node_id, _ in self.nonfinite_sources]
        keys: set[int] = set()
        for group in groups:
            group_keys = select_neighborhood(self.graph, group, 0)[()]
            context_keys = select_neighborhood(self.graph, group, context)[()]
            neighbors = context_keys - group_keys - self.graph.constants
            keys |= group_keys | set(sorted(neighbors)[: _MAX_NEIGHBORS * context])
        return select_neighborhood(self.graph, [((), key) for key in keys], 0) or {(): set()}

    def _get_layer_nodes(self, layer: LayerResult) -> list[NodeId]:
        """Return at most `_MAX_LAYER_NODES` nodes of `layer`, centered on its main node."""
        main_index = layer.nodes.index(layer.name)
        start = max(min(main_index - _MAX_LAYER_NODES // 2, len(layer.keys) - _MAX_LAYER_NODES), 0)
        return [((), key) for key in layer.keys[start : start + _MAX_LAYER_NODES]]

    def build_summary(self) -> list[EntryData]:
        """Return the lines of the text report, followed by an entry for every layer."""
        result = self.result
        entries = [build_entry(line) for line in verify_report.format_verdict(result)]
        for line in verify_report.format_findings(result):
            targets = [
                node_id
                for node_id, source in self.nonfinite_sources
                if source is get_line_subject(line)
            ]
            entries.append(build_entry(line, EntryTarget(targets) if targets else NO_TARGET))
        entries += [
            build_entry([Span(text, "dim")]) for text in verify_report.format_footer(result)
        ]
        if result.layers:
            entries.append(build_heading_entry("the layers, worst first"))
        for layer in result.layers:
            line = [
                Span(_format_errors(layer), "bold red" if layer.stands_out else "bold"),
                Span(verify_report.format_layer_title(layer), "block"),
                Span(verify_report.format_layer_details(layer), "dim block"),
            ]
            target = EntryTarget([self.get_main_node(layer)], [((), key) for key in layer.keys])
            entries.append(build_entry(line, target, self.scale.get_color(layer.own_error)))
        return entries

    def get_initial_node(self) -> NodeId | None:
        """Return the node that the HTML page focuses on initially, if any."""
        if self.nonfinite_sources:
            return self.nonfinite_sources[0][0]
        return self.get_main_node(self.worst_layers[0]) if self.worst_layers else None


def _format_errors(layer: LayerResult) -> str:
    own_error, cumulative_error = map(verify_report.format_error, (layer.own_error, layer.error))
    return f"own error {own_error}, cumulative error {cumulative_error}"
