"""Graph simplification for viewing and diffing: hiding ops and collapsing patterns."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from irdot.analysis.patterns.matcher import Match, compile_pattern
from irdot.analysis.patterns.pattern import build_op_condition
from irdot.analysis.patterns.rewrite import replace_matches
from irdot.errors import UsageError
from irdot.graph import COLLAPSED_OPS_KEY, Body, FrozenDict, Graph, Input, Node, OutputRef, Value
from irdot.graph.editor import GraphEditor
from irdot.graph.node_spec import New
from irdot.graph.subgraph_editing import apply_to_all_graphs
from irdot.support.text_formatting import split_list_option

_COLLAPSED_VERSION = "collapsed:1"  # prevents the spec of a same-name standard op from applying


def simplify_graph(
    graph: Graph, hide: str | Iterable[str] = (), collapse: str | Iterable[str] = ()
) -> Graph:
    """Collapse each match of a ``NAME=PATTERN`` to one node, then bypass the ops in `hide`."""
    for rule in [collapse] if isinstance(collapse, str) else collapse:
        name, equals, pattern = rule.partition("=")
        if not equals or not name.strip().isidentifier():
            raise UsageError(
                f"'{rule}' is not NAME=PATTERN, such as 'Swish=Multiply($x, Sigmoid($x))'"
            )
        collapsed = replace_matches(
            graph, compile_pattern(pattern), partial(_collapse_match, name.strip())
        )
        graph = collapsed.replace(opsets=graph.opsets)
    ops = split_list_option(hide)
    return apply_to_all_graphs(graph, lambda subgraph: _bypass_ops(subgraph, ops)) if ops else graph


def _collapse_match(op: str, match: Match) -> New:
    """Return one node for `match` that preserves operand order, constants, attributes and bodies.

    ``Add(Add(MatMul[transpose_b=true](x, w), b), y)`` becomes ``op(x, w, b, y)``, with the
    attribute ``MatMul.transpose_b``. Those of the inner Add would start with ``Add2.``.
    """
    unvisited = {node.key: node for node in match.nodes if node.role != "const"}
    matched_keys = {*unvisited, match.root.key}
    operands: dict[Input, None] = {}
    attrs: dict[str, Value] = {}
    counts: Counter[str] = Counter()
    members: dict[str, Node] = {}
    stack = [Input(match.root.key)]
    while stack:
        key, port = stack.pop()[:2]
        if key in unvisited:
            node = unvisited.pop(key)
            counts[node.op] += 1
            prefix = node.op if counts[node.op] == 1 else f"{node.op}{counts[node.op]}"
            attrs |= {f"{prefix}.{name}": value for name, value in node.attrs.items()}
            members[prefix] = node
            stack += reversed(node.inputs)
        elif key is not None and key not in matched_keys:
            operands[Input(key, port)] = None
    spec = New(op, *operands, attrs=attrs, version=_COLLAPSED_VERSION)
    ports = {input_port.output_ref: port for port, input_port in enumerate(operands)}
    declarations = _flatten_with_prefixes(
        {prefix: node.declarations for prefix, node in members.items()}
    )
    spec.node_fields = {
        "bodies": tuple(
            _remap_body(body, prefix, node, ports, is_root=node.key == match.root.key)
            for prefix, node in members.items()
            for body in node.bodies
        ),
        "weights": _flatten_with_prefixes(
            {prefix: node.weights for prefix, node in members.items()}
        ),
        "declarations": FrozenDict(
            {**declarations, COLLAPSED_OPS_KEY: _format_topology(members, ports)}
        ),
    }
    return spec


def _format_topology(members: Mapping[str, Node], ports: Mapping[OutputRef | None, int]) -> str:
    """Return a text such as ``Mul(Sigmoid, Split:1) Split(0)``, where 0 is an operand index."""
    prefixes: dict[int | None, str] = {node.key: prefix for prefix, node in members.items()}

    def format_input(input_port: Input) -> str:
        if input_port.source not in prefixes:
            return str(ports.get(input_port.output_ref, "_"))
        prefix = prefixes[input_port.source]
        return f"{prefix}:{input_port.port}" if input_port.port else prefix

    calls = [
        f"{prefix}({', '.join(map(format_input, node.inputs))})" for prefix, node in members.items()
    ]
    return " ".join(calls)


def _flatten_with_prefixes(entries: Mapping[str, Mapping[str, Any]]) -> Mapping[str, Any]:
    return FrozenDict(
        {
            f"{prefix}.{name}": mapping[name]
            for prefix, mapping in entries.items()
            for name in mapping
        }
    )


def _remap_body(
    body: Body, prefix: str, parent: Node, ports: Mapping[OutputRef | None, int], is_root: bool
) -> Body:
    """Return `body` with its port maps on the collapsed node. Internal ports map to None."""
    outer: dict[int | None, int | None] = {
        port: ports.get(input_port.output_ref) for port, input_port in enumerate(parent.inputs)
    }
    inputs = tuple(entry._replace(outer=outer.get(entry.outer)) for entry in body.inputs)
    outputs = body.outputs if is_root else tuple(e._replace(outer=None) for e in body.outputs)
    return body._replace(name=f"{prefix}.{body.name}", inputs=inputs, outputs=outputs)


def _bypass_ops(graph: Graph, ops: list[str]) -> Graph:
    """Replace each node of `ops` with its first non-constant input, or else its first input.

    Without Multiply, ``Relu(Multiply(scale, x))`` becomes ``Relu(x)``.
    """
    condition, editor = build_op_condition(ops), GraphEditor(graph)
    has_hidden_ops = graph.has_hidden_ops
    for node in reversed(graph.order):
        if node.key in editor.nodes and condition.find_mismatch(graph, node) is None:
            data = [port for port in node.inputs if port.source not in editor.graph.constants]
            input_port = next(iter(data or node.inputs), Input(None, optional=True))
            replacement = editor.resolve_operand(input_port, node.name)
            editor.replace_uses(node, [replacement] * len(node.outputs))
            spec = node.spec
            has_hidden_ops |= not (
                spec.decompression == "convert" or spec.is_quantizer or spec.is_identity
            )
    return editor.build_graph().replace(has_hidden_ops=has_hidden_ops)


def find_absent_ops(graphs: Iterable[Graph], ops: str | Iterable[str]) -> list[str]:
    """Return the entries of `ops` that match no node in `graphs`."""
    node_by_op = {
        node.op: (scope.graph, node)
        for graph in graphs
        for scope in graph.scopes()
        for node in scope.graph.nodes.values()
    }

    def is_absent(op: str) -> bool:
        condition = build_op_condition([op])
        return all(condition.find_mismatch(graph, node) for graph, node in node_by_op.values())

    return [op for op in split_list_option(ops) if is_absent(op)]
