"""DOT output with every node and edge, for Graphviz to lay out or for irdot to read back."""

import json
from collections.abc import Iterable, Iterator

from irdot.draw.scene import colors
from irdot.draw.scene.attribute_labels import (
    ALL_ATTRS,
    BASIC_FIELDS,
    collect_edge_fields,
    collect_node_fields,
    format_fields,
)
from irdot.draw.scene.coloring import resolve_coloring
from irdot.draw.view import Style, View
from irdot.draw.writers.svg_writer import format_element_id
from irdot.formats.text_codec.graphs import encode_graph_fields
from irdot.formats.text_codec.nodes import format_details
from irdot.graph import Body, Graph, Node, SubgraphPath
from irdot.graph.path_redaction import redact_paths
from irdot.graph.traversal import find_state_links
from irdot.support.memory_control import suspend_gc
from irdot.support.text_formatting import escape_unprintable

_MAX_LINE_CHARS = 120  # Graphviz fails on nodes wider than 65,535 points
_MAX_STRING_CHARS = 1000  # at most 12 bytes each; Graphviz rejects strings over 16 kB
_BACK_EDGE_ATTRS = "style=dashed constraint=false"
_FILL_ALPHA = "50"  # hexadecimal; lightens a fill so that black text is legible on it
# `json.dumps` with an option would create an encoder per call.
_encode_json = json.JSONEncoder(ensure_ascii=False).encode
_DEFAULTS = (
    'node [shape=box style="rounded,filled" fillcolor=white fontname=Helvetica fontsize=11]',
    f'edge [color="{colors.STROKE}" fontname=Helvetica fontsize=9 arrowsize=0.7]',
    "graph [fontname=Helvetica fontsize=11 compound=true]",
)


def render_dot(view: View, style: Style) -> str:
    """Return the DOT source of `view`. Blocks are never collapsed, nor constants inlined."""
    with suspend_gc():
        writer = _DotWriter(view, style)
        lines = [*_DEFAULTS, *writer.emit_graph((), None), *writer.emit_state_edges()]
        if view.caption:
            lines.append(f"graph [labelloc=t label={_quote_label(view.caption)}]")
        opening = f"digraph {_quote_data(redact_paths(view.graph.name))} {{"
        return "\n".join([opening, *[f"  {line}" for line in lines], "}\n"])


class _DotWriter:
    def __init__(self, view: View, style: Style) -> None:
        self.view, self.style = view, style
        self.selected_attrs = BASIC_FIELDS if style.node_attrs is None else style.node_attrs
        # With an explicit `node_attrs`, other attributes are omitted from the file entirely.
        self.includes_details = style.node_attrs is None or ALL_ATTRS in self.selected_attrs
        self.coloring = resolve_coloring(view, style)

    def emit_graph(self, address: SubgraphPath, body: Body | None) -> Iterator[str]:
        graph = self.view.graph.get_subgraph(address)
        keys = {node.key for node in self.view.get_nodes(address)}
        ids = {key: format_element_id((address, key)) for key in graph.nodes if key in keys}
        fields = encode_graph_fields(graph, body, lambda key: None if key is None else ids.get(key))
        yield f"graph [irdot={_quote_data(json.dumps(fields if self.includes_details else {}))}]"
        for key, name in ids.items():
            yield f"{name} [{self._format_node(graph, graph.nodes[key], address)}]"
            for index in range(len(graph.nodes[key].bodies)):
                yield from self._emit_body(graph.nodes[key], index, address)
        yield from self._emit_edges(graph, address, ids)
        yield from _emit_dangling_edges(graph, address, ids)
        for edge in body.back_edges if body else ():
            if edge.source in ids and edge.target in ids:
                yield f"{ids[edge.source]} -> {ids[edge.target]} [kind=back {_BACK_EDGE_ATTRS}]"

    def _emit_body(self, parent: Node, index: int, address: SubgraphPath) -> Iterator[str]:
        body_address = (*address, (parent.key, index))
        if self.view.has_selected_nodes(body_address):
            body, name = parent.bodies[index], format_element_id((address, parent.key))
            cluster = f"cluster_{name}_{index}"
            yield f"subgraph {cluster} {{"
            label = _quote_label([body.name])
            yield f"  graph [label={label} body={_quote_data(body.name)} style=rounded]"
            yield from (f"  {line}" for line in self.emit_graph(body_address, body))
            yield "}"
            for node in self.view.get_nodes(body_address)[:1]:
                target = format_element_id((body_address, node.key))
                yield f"{name} -> {target} [kind=body lhead={cluster} style=dashed arrowhead=none]"

    def _format_node(self, graph: Graph, node: Node, address: SubgraphPath) -> str:
        lines = list(format_fields(collect_node_fields(node), self.selected_attrs).values())
        node_id = (address, node.key)
        label = self.coloring.labels.get(node_id) if self.coloring else None
        if label and label not in lines:
            lines.append(label)
        annotation = self.view.annotations.get(node_id)
        kind = annotation.kind if annotation else None
        color = colors.choose_default_color(node, kind, self.view.is_muted) + _FILL_ALPHA
        outline = ""
        if annotation:
            lines = [
                colors.ANNOTATION_PREFIXES[annotation.kind] + "".join(lines[:1]),
                *lines[1:],
                *annotation.notes,
            ]
            outline = f' color="{colors.ANNOTATION_COLORS[annotation.kind]}" penwidth=3'
        fill = self.coloring.fills.get(node_id, colors.PALE) if self.coloring else color
        attrs = [f'label={_quote_label(lines)} fillcolor="{fill}"{outline}']
        if self.coloring:
            attrs.append(f'fontcolor="{colors.choose_text_color(fill)}"')
        for field, text in (("name", node.name), ("op", node.op)):
            if self.includes_details or field in self.selected_attrs:
                attrs.append(f"{field}={_quote_data(text)}")
        if self.includes_details:
            text = format_details(graph, node, ALL_ATTRS in self.selected_attrs, weights=None)
            attrs.append(f"details={_quote_data(text)}")
        if any(input_port.source is None for input_port in node.inputs):
            # One character per input: "_" if it is optional, else "?".
            ports = "".join("_" if input_port.optional else "?" for input_port in node.inputs)
            attrs.append(f'ports="{ports}"')
        return " ".join(attrs)

    def _emit_edges(
        self, graph: Graph, address: SubgraphPath, ids: dict[int, str]
    ) -> Iterator[str]:
        for edge, annotation in self.view.iter_edges(address):
            if edge.source in ids and edge.target in ids:
                attrs = [f"out={edge.source_port} in={edge.target_port}"]
                if self.style.edge_attrs:
                    texts = format_fields(collect_edge_fields(graph, edge), self.style.edge_attrs)
                    attrs.append(f"label={_quote_label(texts.values())}")
                if annotation:
                    color = colors.ANNOTATION_COLORS[annotation]
                    attrs.append(f'kind={annotation} color="{color}" penwidth=2')
                if annotation == "removed":
                    attrs.append("style=dashed")
                yield f"{ids[edge.source]} -> {ids[edge.target]} [{' '.join(attrs)}]"
        for key, name in ids.items():
            for source in graph.nodes[key].control_dependencies:
                if source in ids:
                    yield f"{ids[source]} -> {name} [kind=control style=dashed]"

    def emit_state_edges(self) -> Iterator[str]:
        selection = self.view.selection
        for endpoints in find_state_links(self.view.graph):
            if selection is None or all(
                key in selection.get(address, ()) for address, key in endpoints
            ):
                source, target = map(format_element_id, endpoints)
                yield f"{source} -> {target} [kind=state {_BACK_EDGE_ATTRS}]"


def _emit_dangling_edges(graph: Graph, address: SubgraphPath, ids: dict[int, str]) -> Iterator[str]:
    """Yield the edges that have a missing endpoint, each with a placeholder node."""
    style_attrs = f'color="{colors.RED}" style=dashed'
    for index, edge in enumerate(graph.invalid_edges):
        endpoints = (edge.source, edge.target)
        if None in endpoints and any(key in ids for key in endpoints):
            placeholder = f"missing_{format_element_id((address, index))}"
            yield f"{placeholder} [kind=missing label={_quote_label([edge.message])} {style_attrs}]"
            source, target = (placeholder if key is None else ids[key] for key in endpoints)
            yield f"{source} -> {target} [kind=error {style_attrs}]"


def _quote_label(lines: Iterable[str]) -> str:
    """Return `lines` as a quoted label that Graphviz displays literally."""
    escaped_lines = map(escape_unprintable, lines)
    text = "\n".join([c for line in escaped_lines for c in _split_text(line, _MAX_LINE_CHARS)])
    return " + ".join(map(_quote_string, _split_text(text, _MAX_STRING_CHARS))) or '""'


def _quote_string(text: str) -> str:
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;").replace("\n", "\\n")
    return f'"{text}"'


def _quote_data(text: str) -> str:
    """Return `text` quoted with JSON escapes, so that irdot can read it back exactly."""
    chunks = _split_text(text, _MAX_STRING_CHARS) or [""]
    return " + ".join([_encode_json(c) if c.isprintable() else json.dumps(c) for c in chunks])


def _split_text(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(0, len(text), size)]
