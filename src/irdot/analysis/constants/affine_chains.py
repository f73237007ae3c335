"""Chains of per-channel affine ops around a layer, and propagation of scales between layers.

A layer is an op with constant weights, such as a MatMul or a convolution.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from irdot.analysis.constants.constant_operands import (
    ConstantOperand,
    get_sole_consumer,
    iter_constant_operands,
)
from irdot.graph import Graph, Node
from irdot.graph.traversal import get_producer_keys

MAX_CHAIN_LENGTH = 10  # ops; an unfused batch norm with a quantizer is about this long
_MAX_PROPAGATION_OPS = 24  # ops between two layers that share a scale
_CHAINABLE_KINDS = ("add", "subtract", "multiply")

# "variance" divides by the square root of its operand.
AffineKind = Literal["add", "subtract", "multiply", "divide", "variance"]
# The operands of a normalization, in execution order. Its shift follows them.
_NORMALIZATION_STEPS: dict[str, AffineKind] = {
    "mean": "subtract",
    "variance": "variance",
    "scale": "multiply",
    "gamma": "multiply",
}


class AffineOp(NamedTuple):
    """A per-channel op with a constant operand."""

    kind: AffineKind
    operand: ConstantOperand


def find_input_chain(weights: ConstantOperand) -> list[AffineOp]:
    """Return the affine ops directly upstream of the layer of `weights`, in execution order.

    In ``MatMul(FakeQuantize(Multiply(LayerNorm(x, gamma, beta), s)), w)``: gamma, beta and s.
    """
    graph, node = weights.graph, weights.consumer
    chain: list[AffineOp] = []
    for _ in range(MAX_CHAIN_LENGTH):
        producer_keys = [key for key in get_producer_keys(node) if key not in graph.constants]
        if not producer_keys or (
            len(producer_keys) > 1 and node is not weights.consumer and node.spec.affine
        ):
            break
        node = graph.nodes[producer_keys[0]]
        ops = _to_affine_ops(graph, node)
        if ops is None:
            break
        chain[:0] = ops
        if node.spec.family == "normalization" and not node.spec.affine:
            break
    return chain


def find_output_chain(weights: ConstantOperand) -> list[AffineOp]:
    """Return the bias of the layer of `weights` and the affine ops after it, in execution order.

    In ``Relu(BatchNorm(Conv(x, w, b), gamma, beta, mean, variance))``: b, mean, variance, gamma
    and beta.
    """
    graph = weights.graph
    chain = [
        AffineOp("add", o)
        for o in iter_constant_operands(graph, weights.consumer)
        if o.name == "bias"
    ]
    node: Node | None = _get_last_layer_op(weights)
    is_after_matmul = False  # after a matmul of two activations, only scalar factors apply
    for _ in range(MAX_CHAIN_LENGTH):
        node = node and get_sole_consumer(graph, node)
        if node is None or (node.spec.family == "normalization" and not node.spec.affine):
            break
        ops = _to_affine_ops(graph, node)
        if ops is None and node.spec.mac_formula == "matmul" and not is_layer(graph, node):
            is_after_matmul = True
            continue
        if ops is None or (is_after_matmul and not all(map(_is_scalar_factor, ops))):
            break
        chain += ops
    return chain


def find_enclosing_chain(operand: ConstantOperand) -> list[AffineOp]:
    """Return the consecutive scales and shifts that include `operand`, in execution order.

    In ``Relu(Multiply(Identity(Add(Multiply(x, a), b)), c))``: a, b and c, for any of them.
    """
    graph = operand.graph

    def get_sole_producer(node: Node) -> Node | None:
        keys = [key for key in get_producer_keys(node) if key not in graph.constants]
        is_only_use = len(keys) == 1 and get_sole_consumer(graph, graph.nodes[keys[0]]) is node
        return graph.nodes[keys[0]] if is_only_use else None

    def collect_ops(node: Node | None, get_next: Callable[[Node], Node | None]) -> list[AffineOp]:
        chain: list[AffineOp] = []
        for _ in range(MAX_CHAIN_LENGTH):
            if node is None or not (node.spec.is_identity or node.spec.affine in _CHAINABLE_KINDS):
                break
            ops = [] if node.spec.is_identity else _to_affine_ops(graph, node)
            if ops is None:
                break
            chain += ops
            node = get_next(node)
        return chain

    downstream = collect_ops(operand.consumer, partial(get_sole_consumer, graph))
    if not downstream:
        return []
    return collect_ops(get_sole_producer(operand.consumer), get_sole_producer)[::-1] + downstream


def find_next_scalar_factor(operand: ConstantOperand) -> ConstantOperand | None:
    """Return the scalar that directly multiplies the result of the consumer of `operand`."""
    node = get_sole_consumer(operand.graph, operand.consumer)
    ops = _to_affine_ops(operand.graph, node) if node and node.spec.affine == "multiply" else None
    return ops[0].operand if ops and _is_scalar_factor(ops[0]) else None


def find_absorbing_layers(weights: ConstantOperand) -> list[Node]:
    """Return the layers that absorb a scale on the output of the layer of `weights`.

    The result is empty unless every use of that output can absorb it.

    In ``down(Multiply(Swish(gate(x)), up(x)))``, `down` can for `up`, and nothing can for `gate`.
    """
    graph = weights.graph
    layers: dict[int, Node] = {}
    worklist = [_get_last_layer_op(weights).key]
    for key in worklist:  # extended during iteration
        for edge in graph.consumers[key]:
            node = graph.nodes[edge.target]
            if node.spec.reads_shape_only or node.key in worklist:
                continue
            if is_layer(graph, node):
                layers[node.key] = node
            elif _can_propagate_scale(graph, node) and len(worklist) < _MAX_PROPAGATION_OPS:
                worklist.append(node.key)
            else:
                return []
    return list(layers.values())


def _get_last_layer_op(weights: ConstantOperand) -> Node:
    """Return the last dequantize op after the layer of `weights`, or else the layer."""
    dequantize_ops = weights.quantization.dequantize_ops
    return dequantize_ops[-1] if dequantize_ops else weights.consumer


def is_layer(graph: Graph, node: Node) -> bool:
    """Return whether `node` has a constant weight operand."""
    return bool(node.spec.weight_ports) and any(
        o.is_layer_weights for o in iter_constant_operands(graph, node)
    )


def _can_propagate_scale(graph: Graph, node: Node) -> bool:
    if node.spec.family == "normalization":
        return False
    is_product = node.spec.affine == "multiply" or node.spec.mac_formula in ("matmul", "attention")
    return is_product or node.spec.family == "reduction" or _to_affine_ops(graph, node) is not None


def _is_scalar_factor(op: AffineOp) -> bool:
    return op.kind in ("multiply", "divide") and op.operand.size == 1


def _to_affine_ops(graph: Graph, node: Node) -> list[AffineOp] | None:
    """Return None if `node` does more than scale, shift, round or rearrange."""
    spec = node.spec
    if (
        spec.affine == "homogeneous"
        or spec.decompression in ("convert", "rearrange")
        or spec.family == "quantization"
    ):
        return []
    constants = [o for o in iter_constant_operands(graph, node) if _is_per_channel(o)]
    if spec.family == "normalization":
        by_name = {operand.name: operand for operand in constants}
        ops = [
            AffineOp(kind, by_name[name])
            for name, kind in _NORMALIZATION_STEPS.items()
            if name in by_name
        ]
        shift = by_name.get("beta") or by_name.get("bias")
        return [*ops, AffineOp("add", shift)] if shift else ops
    if spec.affine in (None, "normalize", "homogeneous") or len(constants) != 1:
        return None
    is_affine = spec.is_commutative or constants[0].port == 1  # x / c is, but c / x is not
    return [AffineOp(spec.affine, constants[0])] if is_affine else None


def _is_per_channel(operand: ConstantOperand) -> bool:
    return bool(operand.size) and sum(dim != 1 for dim in operand.tensor.shape or ()) <= 1
