"""Snapshots: a graph as text with one line per node. docs/formats.md describes the format.

Every version that was ever written must stay readable; tests/snapshots holds one of each.
"""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from irdot.dialects.generated_names import mask_counters, mask_io_name
from irdot.errors import LoadError
from irdot.formats.format_traits import find_io_name_keys
from irdot.formats.snapshot_migration import migrate_graph
from irdot.formats.text_codec.graphs import (
    decode_body_fields,
    decode_model_fields,
    encode_graph_fields,
    get_notation_version,
)
from irdot.formats.text_codec.nodes import DetailsReader, apply_input_fields, format_details
from irdot.formats.text_codec.tokens import (
    BARE_NAME,
    Scanner,
    decode_text,
    format_token,
    locate_parse_errors,
)
from irdot.graph import BlobReader, Body, Graph, Input, Node
from irdot.graph.traversal import get_producer_keys, traverse_post_order
from irdot.support.limits import check_nesting_depth, check_node_count
from irdot.support.memory_control import suspend_gc

VERSIONS = ("1", "2")
_HEADER = "irdot snapshot"
_END = "end"
_INDENT = "  "
_OMITTED = "_"  # the operand for an optional input without an edge
_UNCONNECTED = "?"  # the operand for a required input without an edge


def format_snapshot(graph: Graph, exact: bool, weights: bool) -> str:
    """Return the snapshot of `graph`, with a canonical node order and canonical values."""
    with suspend_gc(), BlobReader() as reader:
        header = f"{_HEADER} {get_notation_version(graph)}"
        lines = [header, *_iter_lines(graph, None, exact, reader if weights else None), _END]
    return "\n".join(lines) + "\n"


def _iter_lines(
    graph: Graph, body: Body | None, exact: bool, weights: BlobReader | None
) -> Iterator[str]:
    order = _compute_stable_order(graph)
    names = (
        {node.key: node.name for node in order}
        if exact
        else _compute_stable_names(graph, order, body)
    )
    labels = _assign_unique_labels(order, names)
    fields = encode_graph_fields(
        graph, body, lambda key: None if key is None else labels[key], exact
    )
    heading = f"@body {format_token(body.name, BARE_NAME)}" if body else "@graph"
    yield f"{heading} {format_token(fields)}"
    tokens = {key: format_token(label, BARE_NAME) for key, label in labels.items()}
    for node in order:
        operands = ", ".join([_format_operand(input_port, tokens) for input_port in node.inputs])
        line = f"{tokens[node.key]} = {format_token(node.op, BARE_NAME)}({operands})"
        line += f" {format_details(graph, node, exact, weights)}".rstrip()
        if node.control_dependencies:
            dependencies = sorted(labels[key] for key in node.control_dependencies)
            line += f" @after={format_token(dependencies)}"
        if labels[node.key] != names[node.key]:
            line += f" @name={format_token(names[node.key])}"
        yield line
        for child in node.bodies:
            yield from (_INDENT + text for text in _iter_lines(child.graph, child, exact, weights))


def _format_operand(input_port: Input, tokens: dict[int, str]) -> str:
    if input_port.source is None:
        return _OMITTED if input_port.optional else _UNCONNECTED
    token = tokens[input_port.source]
    return f"{token}[{input_port.port}]" if input_port.port else token


def _compute_stable_order(graph: Graph) -> list[Node]:
    """Return the inputs, then a post-order from each output, then from other sinks by name."""
    nodes = graph.nodes
    outputs = [node.key for node in nodes.values() if node.role == "output"]
    sinks = [node for node in nodes.values() if not graph.consumers[node.key]]
    sinks.sort(key=lambda node: (node.variable or "", _mask_name(node, "0")))
    starts = [*[node.key for node in graph.inputs], *outputs, *[node.key for node in sinks], *nodes]
    keys = traverse_post_order(starts, lambda key: get_producer_keys(nodes[key]), set())
    return [nodes[key] for key in keys]


def _compute_stable_names(graph: Graph, order: list[Node], body: Body | None) -> dict[int, str]:
    """Return names by key, with counters replaced by a hash of the first use, except in I/O."""
    io_keys = set() if body else find_io_name_keys(graph)
    names: dict[int, str] = {}
    uses: dict[int, str] = {}
    for node in reversed(order):
        name = node.name
        if node.has_generated_name and (node.key not in io_keys or mask_io_name(name) != name):
            use = uses.get(node.key, "").encode(errors="replace")
            name = _mask_name(node, f"{zlib.crc32(use) >> 8:06x}")  # 24 bits
        names[node.key] = name
        uses.update((key, f"{name} {index}") for index, key in enumerate(get_producer_keys(node)))
    return names


def _mask_name(node: Node, placeholder: str) -> str:
    """Return the name of `node` with its counters replaced by ``~`` and `placeholder`."""
    if node.has_auto_name:
        return f"{node.op}_~{placeholder}"
    return mask_counters(node.name, node.op, placeholder)


def _assign_unique_labels(order: list[Node], names: dict[int, str]) -> dict[int, str]:
    """Return `names` made unique: the second "add" gets the label "add#2"."""
    labels = {}
    used_labels = set(names.values())
    counts: dict[str, int] = {}
    for node in order:
        label = name = names[node.key]
        while name in counts and label in used_labels:
            counts[name] += 1
            label = f"{name}#{counts[name]}"
        counts.setdefault(name, 1)
        used_labels.add(label)
        labels[node.key] = label
    return labels


class _Line(NamedTuple):
    number: int
    text: str


_Operand = tuple[str | None, int, bool]  # the label (None if unconnected), port and `optional`


class _NodeLine(NamedTuple):
    """A parsed node line. Its operands are unresolved, since they may be defined later."""

    line_number: int
    node: Node  # named by its label
    operands: list[_Operand]
    extras: dict[str, Any]  # the ``@`` fields that `DetailsReader` did not consume
    bodies: list[Body]


def read_snapshot(file: BinaryIO, path: Path | None) -> Graph:
    text = decode_text(file.read())
    lines = [_Line(n, line.rstrip()) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    header, _, version = lines[0].text.rpartition(" ") if lines else ("", "", "")
    if header != _HEADER:
        raise LoadError(f"line 1: not a snapshot, which starts with '{_HEADER}'")
    if version not in VERSIONS:
        raise LoadError(f"line 1: snapshot version {version} needs a newer irdot")
    if lines[-1].text != _END or len(lines) < 3:
        raise LoadError(
            f"line {lines[-1].number}: the snapshot is truncated; its last line must be '{_END}'"
        )
    check_node_count(len(lines))
    pending = list(reversed(lines[1:-1]))
    graph = _parse_graph(pending, 0, None).graph
    if pending:
        raise LoadError(f"line {pending[-1].number}: malformed: a second top-level graph")
    return migrate_graph(graph).replace(files=(path,) if path else ())


def _parse_graph(pending: list[_Line], depth: int, outer: Graph | None) -> Body:
    """Pop the lines of one graph from `pending`, which is in reverse order, and parse them."""
    check_nesting_depth(depth)
    header_line, text = pending.pop()
    with locate_parse_errors(f"line {header_line}"):
        scanner = Scanner(text)
        scanner.expect("@body" if depth else "@graph")
        name = scanner.read_name() if depth else ""
        fields = dict(scanner.read_value())
        graph = outer or decode_model_fields(fields)
    entries: list[_NodeLine] = []
    keys: dict[str, int] = {}
    reader = DetailsReader(graph.dialect)
    while pending:
        number, text = pending[-1]
        level = (len(text) - len(text.lstrip(" "))) // len(_INDENT)
        if level < depth or (level == depth and text.lstrip().startswith("@")):
            break
        if level > depth and entries:
            entries[-1].bodies.append(_parse_graph(pending, depth + 1, graph))
            continue
        pending.pop()
        with locate_parse_errors(f"line {number}"):
            entries.append(_parse_node_line(number, Scanner(text), len(entries), reader))
            label = entries[-1].node.name
            if keys.setdefault(label, len(entries) - 1) != len(entries) - 1:
                raise ValueError(f"'{label}' is defined twice")
    nodes = [_resolve_node(entry, entries, keys) for entry in entries]
    with locate_parse_errors(f"line {header_line}"):
        return decode_body_fields(name, graph.replace(nodes), fields, keys)


def _resolve_node(entry: _NodeLine, entries: list[_NodeLine], keys: dict[str, int]) -> Node:
    with locate_parse_errors(f"line {entry.line_number}"):
        inputs = []
        for label, port, optional in entry.operands:
            if label is not None and port >= len(entries[keys[label]].node.outputs):
                raise ValueError(f"'{label}' has no output {port}")
            inputs.append(Input(None if label is None else keys[label], port, None, optional))
        node = entry.node._replace(
            name=str(entry.extras.pop("name", entry.node.name)),
            inputs=apply_input_fields(inputs, entry.extras),
            control_dependencies=tuple(keys[label] for label in entry.extras.pop("after", ())),
            bodies=tuple(entry.bodies),
        )
        if entry.extras:
            raise KeyError(f"@{next(iter(entry.extras))}")
        return node


def _parse_node_line(number: int, scanner: Scanner, key: int, reader: DetailsReader) -> _NodeLine:
    label = scanner.read_name()
    scanner.expect("=")
    op = scanner.read_name()
    scanner.expect("(")
    operands: list[_Operand] = []
    while not scanner.skip(")"):
        if operands:
            scanner.expect(",")
        is_unquoted = not scanner.is_at('"')
        source, port = scanner.read_name(), 0
        if scanner.skip("["):
            port = abs(int(scanner.read_name()))
            scanner.expect("]")
        is_absent = is_unquoted and source in (_OMITTED, _UNCONNECTED)
        operands.append((None, port, source == _OMITTED) if is_absent else (source, port, False))
    node, extras = reader.read_details(scanner, Node(key, label, op))
    return _NodeLine(number, node, operands, extras, [])
