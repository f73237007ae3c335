"""Multiply-accumulate (MAC) counts. The op spec of a node selects the formula."""

from collections.abc import Callable
from typing import NamedTuple

from irdot.analysis.statistics.weight_sizes import get_embedded_weights_size
from irdot.dialects.spec import MacFormula
from irdot.graph import Dim, Dims, Graph, Node, Shape, count_elements, format_value, parse_integers
from irdot.graph.constants import MAX_SMALL_VALUES

_EMBEDDED_WEIGHTS_KEY = "weights"  # in `Node.weights` of a legacy IR layer


class _OpShapes(NamedTuple):
    inputs: list[Dims]  # () for an omitted input or an unknown rank
    output: Dims

    def get_input(self, port: int) -> Dims:
        return self.inputs[port] if port < len(self.inputs) else ()


def has_macs(graph: Graph, node: Node) -> bool:
    """Return whether `node` performs MACs at run time, or is an unknown op with weights."""
    if node.spec.mac_formula is None or node.bodies or node.key in graph.constants:
        return False
    if node.spec.mac_formula != "unknown":
        return True
    constant_shapes = [
        graph.get_input_tensor(input_port).shape
        for input_port in node.inputs
        if input_port.source in graph.constants
    ]
    return bool(node.weights) or any(_can_be_weights(node, shape) for shape in constant_shapes)


def _can_be_weights(node: Node, shape: Shape) -> bool:
    """Return True for a matrix, and for a long vector unless `node` has per-channel operands."""
    if shape is None or len([dim for dim in shape if dim != 1]) > 1:
        return True
    is_long = (count_elements(shape) or 0) > MAX_SMALL_VALUES
    return is_long and node.spec.family not in ("normalization", "activation", "layout")


def count_macs(graph: Graph, node: Node) -> int | None:
    """Return the MACs of one run of `node`, or None if its op and shapes do not determine them."""
    formula = node.spec.mac_formula and _FORMULAS.get(node.spec.mac_formula)
    inputs = [graph.get_input_tensor(input_port).shape or () for input_port in node.inputs]
    if formula is None or not inputs:
        return None
    output = node.outputs[0].shape if node.outputs else None
    return formula(node, _OpShapes(inputs, output or ()))


def _multiply_dims(*factors: Dims) -> int | None:
    """Return the product of all dims, or None if a dim is dynamic or a shape is unknown."""
    if not all(factors):
        return None
    return count_elements(tuple([dim for dims in factors for dim in dims]))


def _sum_counts(*counts: int | None) -> int | None:
    return None if None in counts else sum(count or 0 for count in counts)


def _is_set(node: Node, *names: str) -> bool:
    return any(any(parse_integers(node.attrs.get(name)) or ()) for name in names)


def _count_weights(node: Node, shapes: _OpShapes) -> int | None:
    if _EMBEDDED_WEIGHTS_KEY in node.weights:
        return get_embedded_weights_size(node).parameters or None
    return _sum_counts(*[_multiply_dims(shapes.get_input(port)) for port in node.spec.weight_ports])


def _count_matmul(node: Node, shapes: _OpShapes) -> int | None:
    if len(shapes.get_input(0)) == len(shapes.get_input(1)) == 1:
        return _multiply_dims(shapes.get_input(0))
    if min(map(len, (shapes.output, shapes.get_input(0), shapes.get_input(1)))) < 2:
        return _count_linear(node, shapes)
    # Input 0 may be transposed, and an execution graph has no attribute for that.
    rows, columns = shapes.get_input(0)[-2:]
    inner = rows if columns == shapes.output[-2] else columns
    return _multiply_dims(shapes.output, (inner,))


def _count_linear(node: Node, shapes: _OpShapes) -> int | None:
    if _EMBEDDED_WEIGHTS_KEY in node.weights:
        return _count_convolution(node, shapes)
    data = shapes.get_input(0)
    inner = data[-1:]
    if len(data) > 1 and _is_set(node, "transpose_a", "transA"):
        inner = data[:1] if _is_set(node, "transBatchA") else data[-2:-1]
    return _multiply_dims(shapes.output, inner)


def _count_convolution(node: Node, shapes: _OpShapes) -> int | None:
    if _is_set(node, "channels_last"):
        return _count_channels_last_convolution(node, shapes)
    return _count_weight_uses(shapes.output[:1] + shapes.output[2:], node, shapes)


def _count_channels_last_convolution(node: Node, shapes: _OpShapes) -> int | None:
    return _count_weight_uses(shapes.output[:-1], node, shapes)


def _count_transposed_convolution(node: Node, shapes: _OpShapes) -> int | None:
    return _count_weight_uses(shapes.get_input(0)[:1] + shapes.get_input(0)[2:], node, shapes)


def _count_recurrent(node: Node, shapes: _OpShapes) -> int | None:
    """Count MACs for weights that hold all gates and directions, and features-last input."""
    return _count_weight_uses(shapes.get_input(0)[:-1], node, shapes)


def _count_weight_uses(positions: Dims, node: Node, shapes: _OpShapes) -> int | None:
    """Count one MAC per weight at each of `positions`, such as pixels or time steps."""
    weights = _count_weights(node, shapes)
    return None if weights is None else _multiply_dims(positions, (weights,))


def _count_attention(node: Node, shapes: _OpShapes) -> int | None:
    """Count one MAC per key for each element of the queries and of the output.

    This holds whether the heads have a separate dim or are concatenated in the last one.
    Masks, causal or not, do not reduce the count.
    """
    query, key, output = shapes.get_input(0), shapes.get_input(1), shapes.output
    if len(node.inputs) < 2 or node.inputs[1].optional:  # input 0 packs query, key and value
        query = key = output
    if len(key) > len(query):  # keys and values are packed into one input, after their length
        key = key[:3]
    key_count = _count_keys(node, shapes, key[-2:-1])
    if key_count is None:
        return None
    return _sum_counts(
        _multiply_dims(output[:-1], query[-1:], (key_count,)), _multiply_dims(output, (key_count,))
    )


def _count_projected_attention(node: Node, shapes: _OpShapes) -> int | None:
    """Count a fused QKV projection and its attention. Queries and keys have equal width."""
    tokens = shapes.get_input(0)[:-1]
    qkv_width = _multiply_dims(shapes.get_input(1)[-1:])
    value_width = _multiply_dims(shapes.output[-1:])
    key_count = _count_keys(node, shapes, tokens[-1:])
    if qkv_width is None or value_width is None or key_count is None:
        return None
    query_width = (qkv_width - value_width) // 2
    return _sum_counts(
        _count_weight_uses(tokens, node, shapes),
        _multiply_dims(tokens, (key_count, query_width + value_width)),
    )


def _count_keys(node: Node, shapes: _OpShapes, new_key_dims: Dims) -> int | None:
    """Return the number of new keys plus the cached keys of earlier runs."""
    for port, input_port in enumerate(node.inputs):
        if node.spec.get_operand_name(port) == "past" and not input_port.optional:
            return _sum_counts(
                _multiply_dims(new_key_dims), _multiply_dims(shapes.get_input(port)[-2:-1])
            )
    return _multiply_dims(new_key_dims)


def _count_einsum(node: Node, shapes: _OpShapes) -> int | None:
    """Count MACs for a left-to-right contraction, each step over all remaining labels.

    ``ij,jk,kl->il`` costs i*j*k, after which j is summed out, and then i*k*l.
    """
    left, arrow, result = format_value(node.attrs.get("equation", "")).partition("->")
    terms = left.replace(" ", "").split(",")
    operands = [_map_labels_to_dims(term, shape) for term, shape in zip(terms, shapes.inputs)]
    labeled = [sizes for sizes in operands if sizes is not None]
    if not len(labeled) == len(terms) == len(shapes.inputs):
        return None
    if not arrow:
        result = "".join([label for label in left if left.count(label) == 1])
    counts, sizes = [], labeled[0]
    for index, operand in enumerate(labeled[1:], 2):
        sizes = sizes | {key: dim for key, dim in operand.items() if sizes.get(key, 1) == 1}
        counts.append(count_elements(tuple(sizes.values())))
        live_labels = result + "".join(terms[index:])
        sizes = {
            key: dim for key, dim in sizes.items() if isinstance(key, int) or key in live_labels
        }
    return _sum_counts(*counts)


def _map_labels_to_dims(term: str, shape: Dims) -> dict[str | int, Dim] | None:
    """Return the dims of `shape` by label in `term`. Ellipsis dims get negative indices."""
    before, ellipsis, after = term.partition("...")
    ellipsis_rank = len(shape) - len(before) - len(after)
    if ellipsis_rank < 0 or (ellipsis_rank and not ellipsis) or (ellipsis and not shape):
        return None
    labels: list[str | int] = [*before, *range(-ellipsis_rank, 0), *after]
    return dict(zip(labels, shape))


_FORMULAS: dict[MacFormula, Callable[[Node, _OpShapes], int | None]] = {
    "attention": _count_attention,
    "channels-last convolution": _count_channels_last_convolution,
    "convolution": _count_convolution,
    "einsum": _count_einsum,
    "linear": _count_linear,
    "matmul": _count_matmul,
    "projected attention": _count_projected_attention,
    "recurrent": _count_recurrent,
    "transposed convolution": _count_transposed_convolution,
}
