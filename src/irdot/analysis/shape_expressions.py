"""Symbolic evaluation of shape subgraphs, so that they can be shown as inline operands.

``Reshape(x, Concat(Unsqueeze(Gather(Shape(x), 0)), [-1]))`` is a Reshape of x to ``[dim0,-1]``.
"""

from collections.abc import Iterable, Iterator, Mapping, Set
from functools import partial
from itertools import count
from string import ascii_lowercase
from typing import NamedTuple

from irdot.dialects.evaluation.expressions import Operation, TensorDim, format_expr
from irdot.dialects.evaluation.symbolic_kernels import (
    SYMBOLIC_KERNELS,
    ExprVector,
    NotExpressibleError,
    SymbolicCall,
)
from irdot.graph import Graph, Node, OutputRef, get_integer_range, parse_integers
from irdot.graph.attribute_defaults import get_converted_attrs
from irdot.graph.constants import ConstantChain, SmallConstantReader
from irdot.graph.traversal import get_producer_keys

MAX_TEXT_LENGTH = 52  # a longer expression is easier to read as nodes
MAX_NODE_COUNT = 64  # of one expression, including its constants
_DTYPE_RANGES = {
    "i32": get_integer_range("i32"),
    "i64": get_integer_range("i64"),
    "boolean": (0, 1),
}


class ShapeExpr(NamedTuple):
    """The symbolic value of a node, in terms of tensor dims and constants."""

    terms: ExprVector
    is_scalar: bool
    keys: tuple[int, ...]  # the nodes that compute it, including constants, in topological order
    shape_sources: tuple[OutputRef, ...]  # the tensors whose dims those nodes read

    def format_text(self, prefixes: Mapping[OutputRef, str]) -> str:
        text = ",".join([format_expr(term, prefixes) for term in self.terms])
        return text if self.is_scalar else f"[{text}]"


class ShapeOperands(NamedTuple):
    """The formatted shape expressions that one node consumes."""

    texts: dict[int, str]  # by port
    tensor_letters: dict[OutputRef, str]  # for referenced tensors that are not its inputs


def find_shape_exprs(
    graph: Graph, constant_chains: Mapping[int, ConstantChain], exclude: Set[int]
) -> dict[int, ShapeExpr]:
    """Return the shape expressions of `graph` by node key, using no node in `exclude`."""
    if not graph.has_ports or graph.has_hidden_ops or graph.is_cyclic:
        return {}
    finder = _ShapeExprFinder(graph, constant_chains)
    for node in graph.order:
        if (
            node.key not in graph.constants
            and node.key not in exclude
            and not node.control_dependencies
        ):
            finder.visit_node(node)
    return finder.exprs


def format_shape_operands(
    nodes: Iterable[Node], exprs: Mapping[int, ShapeExpr]
) -> dict[int, ShapeOperands]:
    """Return, by key, the formatted operands of each of `nodes` that consumes one of `exprs`.

    A dim of its first input is ``dim0``, of its third ``in2.dim0``, and of any other tensor
    ``a.dim0``, ``b.dim0`` and so on.
    """
    operands = {}
    for node in nodes:
        input_ports = node.inputs
        if exprs.keys().isdisjoint([input_port.source for input_port in input_ports]):
            continue
        port_exprs: dict[int, ShapeExpr] = {}
        prefixes: dict[OutputRef, str] = {}
        for port, input_port in enumerate(input_ports):
            if ref := input_port.output_ref:
                prefixes.setdefault(ref, f"in{port}." if port else "")
                if ref.node_key in exprs:
                    port_exprs[port] = exprs[ref.node_key]
        refs = dict.fromkeys([ref for expr in port_exprs.values() for ref in expr.shape_sources])
        letters = dict(zip([ref for ref in refs if ref not in prefixes], _iter_letters()))
        prefixes |= {ref: f"{letter}." for ref, letter in letters.items()}
        texts = {port: expr.format_text(prefixes) for port, expr in port_exprs.items()}
        operands[node.key] = ShapeOperands(texts, letters)
    return operands


def _iter_letters() -> Iterator[str]:
    """Yield a to z, then aa, bb and so on."""
    return (letter * length for length in count(1) for letter in ascii_lowercase)


class _ShapeExprFinder:
    def __init__(self, graph: Graph, constant_chains: Mapping[int, ConstantChain]) -> None:
        self._graph, self._constant_chains = graph, constant_chains
        self._value_reader = SmallConstantReader()
        self._constant_exprs: dict[int, ShapeExpr | None] = {}
        self.exprs: dict[int, ShapeExpr] = {}

    def visit_node(self, node: Node) -> None:
        """Record the expression of a non-constant `node`, if any. Call in topological order."""
        has_expr_input = not self.exprs.keys().isdisjoint(get_producer_keys(node))
        if (has_expr_input or node.spec.reads_shape_only) and (expr := self._build_expr(node)):
            self.exprs[node.key] = expr

    def _get_producer_expr(self, key: int | None) -> ShapeExpr | None:
        if key is None or key not in self._constant_chains:
            return None if key is None else self.exprs.get(key)
        if key not in self._constant_exprs:  # recursion is bounded by the length of a chain
            self._constant_exprs[key] = self._build_expr(self._graph.nodes[key])
        return self._constant_exprs[key]

    def _build_expr(self, node: Node) -> ShapeExpr | None:
        """Return None unless `node` evaluates to integers of its declared shape and dtype."""
        if len(node.outputs) != 1 or node.bodies:
            return None
        shape, dtype = node.outputs[0].type
        bounds = _DTYPE_RANGES.get(dtype or "")
        if shape is None or len(shape) > 1 or bounds is None:
            return None
        expr = self._build_const_expr(node) if node.role == "const" else self._build_op_expr(node)
        if expr is None or (len(expr.terms),) != (shape or (1,)):
            return None
        lowest, highest = bounds
        for term in expr.terms:
            is_in_range = lowest <= term <= highest if isinstance(term, int) else dtype != "boolean"
            if not is_in_range:
                return None
        return expr

    def _build_const_expr(self, node: Node) -> ShapeExpr | None:
        values = self._value_reader.read_values(node)
        if values is None:
            return None
        return ShapeExpr(tuple(map(int, values)), not node.outputs[0].shape, (node.key,), ())

    def _build_op_expr(self, node: Node) -> ShapeExpr | None:
        spec = node.spec
        kernel = SYMBOLIC_KERNELS.get(spec.canonical_name)
        if not kernel or not spec.is_standard or not (operands := self._get_operand_exprs(node)):
            return None
        inputs = [operand.terms for operand in operands]
        try:
            terms = kernel(
                SymbolicCall(inputs, partial(_get_attribute, node, inputs), node.version)
            )
        except NotExpressibleError:
            return None
        keys = (*dict.fromkeys([key for operand in operands for key in operand.keys]), node.key)
        shape_sources = tuple(
            dict.fromkeys([ref for operand in operands for ref in operand.shape_sources])
        )
        expr = ShapeExpr(terms, not node.outputs[0].shape, keys, shape_sources)
        may_have_grown = len(terms) > 1 or (bool(terms) and isinstance(terms[0], Operation))
        if (
            may_have_grown
            and len(expr.format_text(dict.fromkeys(shape_sources, "a."))) > MAX_TEXT_LENGTH
        ):
            return None
        return expr if len(keys) <= MAX_NODE_COUNT else None

    def _get_operand_exprs(self, node: Node) -> list[ShapeExpr] | None:
        """Return the value of each input, or its dims if `node` reads only shapes."""
        operands = []
        reads_shape_only = node.spec.reads_shape_only
        for input_port in node.inputs:
            operand = self._get_producer_expr(input_port.source)
            if reads_shape_only and (ref := input_port.output_ref):
                operand = self._build_dims_expr(ref, operand)
            if operand is None:
                return None
            operands.append(operand)
        return operands

    def _build_dims_expr(self, output: OutputRef, expr: ShapeExpr | None) -> ShapeExpr | None:
        if expr:
            return expr._replace(terms=() if expr.is_scalar else (len(expr.terms),))
        key, port = output
        outputs = self._graph.nodes[key].outputs
        shape = outputs[port].shape if port < len(outputs) else None
        if shape is None or key in self._constant_chains:
            return None
        dims = tuple([TensorDim(output, axis) for axis in range(len(shape))])
        return ShapeExpr(dims, is_scalar=False, keys=(), shape_sources=(output,))


def _get_attribute(node: Node, inputs: list[ExprVector], name: str) -> ExprVector | None:
    operands = node.spec.operands[: len(inputs)]
    if name in operands:
        return inputs[operands.index(name)]
    attrs = get_converted_attrs(node, ())
    if name not in attrs:
        return None
    numbers = parse_integers(attrs[name])
    if numbers is None:
        raise NotExpressibleError
    return numbers
