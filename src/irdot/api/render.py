"""`render`, which draws a graph, a diff, a trace or a verification."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from irdot.analysis import node_selection
from irdot.analysis.checks.checker import check_graph, find_violations
from irdot.draw.picture import DOT_SUFFIXES, Picture, get_output_format
from irdot.draw.scene.attribute_labels import parse_edge_attrs, parse_node_attrs
from irdot.draw.scene.coloring import build_mapping_coloring
from irdot.draw.view import Annotation, Coloring, Style, View
from irdot.errors import UsageError
from irdot.formats.load import Source, is_instance, load_zero_copy
from irdot.graph import Graph, NodeId
from irdot.graph.lookup import resolve_name
from irdot.support.memory_control import suspend_gc
from irdot.support.text_formatting import format_count

if TYPE_CHECKING:
    from irdot.analysis.patterns.matcher import Match

DEFAULT_DISTANCE = 3
DEFAULT_CONTEXT = 1
_MAX_FULL_VIEW_NODES = 40  # up to this many non-constant nodes, a verification is drawn in full


def render(
    source: Source,
    output: str | os.PathLike[str] | None = None,
    *,
    node_attrs: str | Iterable[str] | None = None,
    edge_attrs: str | Iterable[str] | None = None,
    consts: Literal["inline", "show"] = "inline",
    shape_ops: Literal["inline", "show"] = "inline",
    color_by: str | Mapping[Any, object] | None = None,
    fold: bool | None = None,
    around: str | None = None,
    distance: int | None = None,
    only: str | None = None,
    first: Sequence[str] = (),
    last: Sequence[str] = (),
    highlight: str | Sequence[Match] | None = None,
    context: int | None = None,
    full: bool = False,
    weights: bool = False,
    overview: bool = False,
    open: str | Sequence[str] = (),
) -> Picture:
    """Draw a graph, a diff, a trace or a verification.

    Args:
        source: A path, a graph in memory, a `Diff`, a `Trace` or a `Verification`.
        output: The output path. Its suffix selects .svg, .html, .png, .pdf or .dot.
        node_attrs: The attributes to show on nodes, such as ``"op,shape"`` or ``"all"``.
        edge_attrs: The attributes to show on edges, such as ``"in,out"``.
        consts: Draw constants ``"inline"``, in their consumer's box, or ``"show"`` them as nodes.
        shape_ops: Draw shape arithmetic ``"inline"``, as in ``shape=[dim0,dim1,12,32]``, or
            ``"show"`` it as nodes. ``consts="show"`` implies ``"show"``.
        color_by: An attribute to color nodes by, or a mapping from nodes (names, keys or `Node`s)
            to numbers or to strings. Numbers get a heat scale.
        fold: Whether to draw repeated blocks once; by default, above 500 drawn nodes.
        around: Draw only the nodes near this node, tensor or ``#ID``. A displayed label or a glob
            is accepted if it matches exactly one node.
        distance: The maximum number of edges from `around`; 3 by default.
        only: Draw only the nodes whose full name matches this glob.
        first: Draw only the nodes on paths that start at one of these nodes.
        last: Draw only the nodes on paths that end at one of these nodes.
        highlight: A pattern, or matches from `find`, to outline.
        context: Draw only this many hops around highlighted nodes, changes or the worst layers.
            By default a graph is drawn in full, and a diff or a verification with one hop. A trace
            stores at most one hop.
        full: Draw the whole graph of a diff or a verification.
        weights: Read the weights of a graph, and add their statistics and histograms to the HTML.
        overview: Draw modules as boxes, with the errors, changes and colors of their nodes.
        open: Globs for the modules that the overview expands, in addition to its default choice.

    The options from `around` to `highlight` apply only to a graph. If several options select
    nodes, the intersection is drawn.

    Returns:
        A `Picture`, which can produce any format.

    Raises:
        LoadError: The source cannot be read.
        UsageError: An option is invalid, does not apply, matches no node, or leaves nothing
            to draw.
        OutputError: `output` cannot be written, or an overview is too large for its format.

    >>> picture = render("samples/cnn.xml", "stem.svg", around="stem.relu", distance=1)
    >>> picture.svg.count('class="card highlight"')
    1
    """
    suffix = None if output is None else get_output_format(output)
    if fold and suffix in DOT_SUFFIXES:
        raise UsageError(f"{output}: DOT output does not support `fold`; choose another format")
    for name, value in (("consts", consts), ("shape_ops", shape_ops)):
        if value not in ("inline", "show"):
            raise UsageError(f"{name} must be 'inline' or 'show', not '{value}'")
    if context is not None and context < 0:
        raise UsageError(f"`context` must not be negative, got {context}")

    if open and not overview:
        raise UsageError("`open` does nothing without `overview`")
    if overview:
        if suffix in DOT_SUFFIXES:
            raise UsageError("DOT output does not support `overview`; choose another format")
        _reject_options(
            {"node_attrs": node_attrs, "edge_attrs": edge_attrs, "fold": fold, "context": context},
            "`{}` cannot be combined with `overview`",
        )

    is_trace = is_instance(source, "irdot.trace.history", "History")
    is_diff = is_instance(source, "irdot.compare.diff", "Diff")
    is_verification = is_instance(source, "irdot.verification.result", "Verification")
    if weights and (is_trace or is_diff or is_verification or suffix not in (None, ".html")):
        raise UsageError("`weights` applies only to the .html output of a single graph")
    if is_verification and color_by is not None:
        raise UsageError("`color_by` does not apply to a verification, which is colored by error")
    if not isinstance(color_by, str | Mapping | None):
        raise UsageError(
            f"`color_by` must be an attribute name or a mapping, not {type(color_by).__name__}"
        )
    if is_trace and isinstance(color_by, Mapping):
        raise UsageError("`color_by` cannot be a mapping for a trace, which has several graphs")

    def build_style(graph: Graph) -> Style:
        coloring: str | Coloring | None = None
        if isinstance(color_by, Mapping):
            coloring = build_mapping_coloring(source.after if is_diff else graph, color_by)
        elif color_by:
            parse_node_attrs(graph, [color_by])
            coloring = color_by
        return Style(
            node_attrs=parse_node_attrs(graph, node_attrs),
            edge_attrs=parse_edge_attrs(graph, edge_attrs),
            inline_consts=consts == "inline",
            inline_shape_ops=shape_ops == "inline",
            color_by=coloring,
            fold=fold,
            overview=overview,
            expanded_globs=tuple(_to_sequence(open)),
        )

    selection_options = {
        "around": around,
        "only": only,
        "first": first or None,
        "last": last or None,
    }
    if is_trace or is_diff or is_verification:
        _reject_options(
            selection_options | {"distance": distance, "highlight": highlight},
            "`{}` applies only to a graph, not to a diff, a trace or a verification",
        )
        if is_trace and overview:
            raise UsageError("`overview` does not apply to a trace, which stores only its changes")
        full = full or overview
        if is_verification and context is None:
            op_count = source.model.node_count - len(source.model.constants)
            full = full or op_count <= _MAX_FULL_VIEW_NODES
        context = _resolve_context(context, full, is_trace)
    else:
        _check_graph_options(selection_options, distance, highlight is not None, context, full)
    if is_trace:
        list(source.steps)  # computing the steps may call user code, so keep the GC enabled
    with suspend_gc():
        if is_trace:
            from irdot.draw.diff_rendering import render_trace

            picture = render_trace(source, build_style, context or 0)
        elif is_diff:
            from irdot.draw.diff_rendering import render_diff

            picture = render_diff(source, build_style, context)
        elif is_verification:
            from irdot.draw.verification_rendering import render_verification

            picture = render_verification(source, build_style(source.model), context)
        else:
            graph = load_zero_copy(source)
            selection = _select_nodes(graph, around, distance, only, first, last)
            view = _build_view(graph, selection, around, highlight, context)
            style = build_style(graph)
            picture = Picture(view, style, _make_weights_renderer(view, style) if weights else None)
        if output is not None:
            picture.save(output)
    return picture


def _make_weights_renderer(view: View, style: Style) -> Callable[[], str]:
    from irdot.draw.html.html_writer import render_graph_page

    return lambda: render_graph_page(view, style, weights=True)


def _reject_options(options: Mapping[str, object], message: str) -> None:
    """Raise UsageError if any of `options` is set, with its name formatted into `message`."""
    for name, value in options.items():
        if value is not None:
            raise UsageError(message.format(name))


def _check_graph_options(
    selection_options: Mapping[str, object],
    distance: int | None,
    has_highlight: bool,
    context: int | None,
    full: bool,
) -> None:
    if full:
        raise UsageError(
            "`full` applies only to a diff or a verification; a graph is drawn in full by default"
        )
    if distance is not None and selection_options["around"] is None:
        raise UsageError("`distance` does nothing without `around`")
    if context is not None:
        if not has_highlight:
            raise UsageError("for a graph, `context` does nothing without `highlight`")
        _reject_options(selection_options, "`context` cannot be combined with `{}`")


def _resolve_context(context: int | None, full: bool, is_trace: bool) -> int | None:
    """Return the number of hops to draw around each change, or None for the whole graph."""
    if full and context is not None:
        raise UsageError("`context` cannot be combined with `full`")
    hops = DEFAULT_CONTEXT if context is None else context
    if is_trace and (full or hops > 1):
        raise UsageError("a trace stores one hop per change; omit `full` and use `context` 0 or 1")
    return None if full else hops


def _to_sequence(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _select_nodes(
    graph: Graph,
    around: str | None,
    distance: int | None,
    only: str | None,
    first: Sequence[str],
    last: Sequence[str],
) -> node_selection.NodeSelection | None:
    """Return the intersection of the given selections, or None if none is given."""
    selections = []
    if around is not None:
        hops = DEFAULT_DISTANCE if distance is None else distance
        selections.append(node_selection.select_around(graph, around, hops))
    if only is not None:
        selections.append(node_selection.select_matching(graph, only))
    first, last = _to_sequence(first), _to_sequence(last)
    if first or last:
        selections.append(node_selection.select_between(graph, first, last))
    if not selections:
        return None
    intersection = {
        path: keys.intersection(*[other.get(path, ()) for other in selections])
        for path, keys in selections[0].items()
    }
    if not any(intersection.values()):
        raise UsageError(f"{graph.title}: the selection options have no node in common")
    return {path: keys for path, keys in intersection.items() if keys}


def _build_view(
    graph: Graph,
    selection: node_selection.NodeSelection | None,
    around: str | None,
    highlight: str | Sequence[Match] | None,
    context: int | None,
) -> View:
    """Return a view that annotates `around`, the `highlight` matches and `check` errors."""
    annotations: dict[NodeId, Annotation] = {}
    caption = [graph.title]
    if around is not None:
        annotations |= dict.fromkeys(resolve_name(graph, around), Annotation("highlight"))
    if highlight is not None:
        from irdot.api.patterns import find

        matches = find(graph, highlight) if isinstance(highlight, str) else highlight
        node_ids = [(match.address, node.key) for match in matches for node in match.nodes]
        annotations |= dict.fromkeys(node_ids, Annotation("highlight"))
        caption.append(f"{format_count(len(matches), 'match', 'matches')} outlined")
        if selection is None and context is not None and node_ids:
            selection = node_selection.select_neighborhood(graph, node_ids, context)
    violations = find_violations(graph)
    errors = check_graph(graph, errors_only=True, known_violations=violations)
    for finding in errors:
        if finding.node_id:
            notes = annotations[finding.node_id].notes if finding.node_id in annotations else ()
            annotations[finding.node_id] = Annotation("error", (*notes, finding.message))
    if errors:
        caption.append(f"{format_count(len(errors), 'error')}; `irdot check` lists them")
    selection = selection and node_selection.include_parent_nodes(graph, selection)
    return View(graph, selection, annotations, caption=tuple(caption), diagnostics=violations)
