"""Coloring nodes by an attribute, or by user-supplied numbers or strings."""

import math
from collections import Counter
from collections.abc import Mapping
from numbers import Real

from irdot.draw.scene import colors
from irdot.draw.scene.attribute_labels import BASIC_FIELDS, collect_node_fields
from irdot.draw.view import Coloring, Legend, Style, View
from irdot.errors import UsageError
from irdot.graph import Graph, Node, NodeId, NodeRef
from irdot.graph.lookup import locate_node

_LEGEND_FRACTIONS = (0, 0.25, 0.5, 0.75, 1)  # of the heat scale


def resolve_coloring(view: View, style: Style) -> Coloring | None:
    """Return the coloring for `style.color_by`, or None to color by op family or annotation."""
    if isinstance(style.color_by, str):
        return _build_attribute_coloring(view, style.color_by)
    return style.color_by


def _build_attribute_coloring(view: View, attribute: str) -> Coloring:
    """Use a heat scale if at least half the distinct values are numbers, else categories.

    The values 12, 340 and "not_executed" get a scale from 12 to 340, and the string stays pale.
    The values "jit", "ref" and 3 each get a color.
    """
    texts = {
        (scope.address, node.key): text
        for scope in view.graph.scopes()
        for node in view.get_nodes(scope.address)
        if (text := collect_node_fields(node).get(attribute)) is not None
    }
    numbers = {
        node_id: number
        for node_id, text in texts.items()
        if (number := _parse_finite(text)) is not None
    }
    if numbers and 2 * len({texts[node_id] for node_id in numbers}) >= len(set(texts.values())):
        fills, legend = _assign_heat_colors(numbers)
    else:
        fills, legend = _assign_category_colors(texts)
    labels = (
        {}
        if attribute in BASIC_FIELDS
        else {node_id: f"{attribute}={text}" for node_id, text in texts.items()}
    )
    is_time = attribute == view.graph.dialect_spec.attributes.microseconds_attr
    return Coloring(attribute, fills, legend, labels, times=numbers if is_time else {})


def build_mapping_coloring(graph: Graph, mapping: Mapping[NodeRef, object]) -> Coloring:
    """Use a heat scale for numbers, or categories for strings. NaN, inf and None share a color."""
    if not mapping:
        raise UsageError("the mapping for `color_by` is empty")
    values = _resolve_node_refs(graph, mapping)
    strings: dict[NodeId, str] = {}
    numbers: dict[NodeId, float] = {}
    for (node, value), node_id in zip(mapping.items(), values):
        if isinstance(value, str | bool):
            strings[node_id] = str(value)
        elif isinstance(value, Real):
            numbers[node_id] = float(value)
        elif value is not None:
            raise UsageError(
                f"`color_by` values must be numbers or strings, got {type(value).__name__} "
                f"for {_format_node_ref(node)}"
            )
    if strings and numbers:
        string, number = (values[next(iter(kind))] for kind in (strings, numbers))
        raise UsageError(f"`color_by` mixes numbers and strings: {number} and {string!r}")
    finite = {node_id: number for node_id, number in numbers.items() if math.isfinite(number)}
    fills, legend = _assign_heat_colors(finite) if finite else _assign_category_colors(strings)
    if uncolored := [node_id for node_id in values if node_id not in fills]:
        fills |= dict.fromkeys(uncolored, colors.NOT_FINITE)
        legend.append(("None" if strings else "not finite", colors.NOT_FINITE))
    labels = {node_id: str(value) for node_id, value in values.items()}
    labels |= {node_id: _format_number(number) for node_id, number in numbers.items()}
    return Coloring("the given values", fills, legend, labels, pinned=values.keys())


def _resolve_node_refs(graph: Graph, mapping: Mapping[NodeRef, object]) -> dict[NodeId, object]:
    """Return `mapping` keyed by node id. The fast paths avoid the O(n) `locate_node`."""
    counts = Counter(node.name for node in graph.nodes.values())
    keys = {node.name: node.key for node in graph.nodes.values() if counts[node.name] == 1}
    values: dict[NodeId, object] = {}
    for node, value in mapping.items():
        if isinstance(node, str) and node in keys:
            node_id: NodeId = (), keys[node]
        elif isinstance(node, Node) and graph.nodes.get(node.key) is node:
            node_id = (), node.key
        else:
            node_id = locate_node(graph, node)
        if node_id in values:
            raise UsageError(f"`color_by` has two values for the node {_format_node_ref(node)}")
        values[node_id] = value
    return values


def _format_node_ref(node: NodeRef) -> str:
    return repr(node.name if isinstance(node, Node) else node)


def _assign_heat_colors(numbers: Mapping[NodeId, float]) -> tuple[dict[NodeId, str], Legend]:
    low, high = min(numbers.values()), max(numbers.values())
    span = high / 2 - low / 2  # halved, since `high - low` can overflow
    if not span:
        color = colors.get_heat_color(0.5)
        return dict.fromkeys(numbers, color), [(_format_number(low), color)]
    fills = {
        node_id: colors.get_heat_color((number / 2 - low / 2) / span)
        for node_id, number in numbers.items()
    }
    return fills, [
        (_format_number(low * (1 - fraction) + high * fraction), colors.get_heat_color(fraction))
        for fraction in _LEGEND_FRACTIONS
    ]


def _assign_category_colors(values: Mapping[NodeId, str]) -> tuple[dict[NodeId, str], Legend]:
    """Give the most frequent `values` one color each, and all others a shared color."""
    distinct = [string for string, _ in Counter(values.values()).most_common()]
    palette = dict(zip(distinct, colors.CATEGORIES))
    legend = list(palette.items())
    if len(distinct) > len(palette):
        legend.append(("other", colors.SLATE))
    fills = {node_id: palette.get(string, colors.SLATE) for node_id, string in values.items()}
    return fills, legend


def _format_number(number: float) -> str:
    return f"{number:.6g}"


def _parse_finite(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
