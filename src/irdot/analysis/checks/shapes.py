"""Shape inference rules, checked against declared outputs. A dynamic dim matches any size."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from irdot.analysis.checks.finding import RuleViolation
from irdot.analysis.checks.tensors import get_reliable_tensor
from irdot.dialects.spec import ShapeRule
from irdot.graph import (
    DYNAMIC,
    Attrs,
    Dim,
    Dims,
    Graph,
    Node,
    Shape,
    Tensor,
    are_incompatible,
    count_elements,
    format_shape,
    is_static,
    parse_integers,
)
from irdot.graph.attribute_defaults import get_converted_attrs
from irdot.graph.constants import SmallConstantReader

_MAX_INPUTS_SHOWN = 6


class _ShapeMismatchError(Exception):
    """The input shapes are incompatible."""


class _UnresolvedAttributeError(Exception):
    """An attribute in a function body refers to an attribute of the call."""


class _InferenceContext(NamedTuple):
    """A node with its resolved attributes and input shapes."""

    node: Node
    attrs: Attrs
    inputs: list[Dims]
    operand_values: tuple[int, ...] | None  # the values of input 1, if the rule reads them

    def get_ints(self, name: str, default: Sequence[int] = ()) -> Sequence[int]:
        return (parse_integers(self.attrs[name]) if self.get_string(name) else None) or default

    def get_string(self, name: str) -> str:
        text = str(self.attrs.get(name, "")).lower()
        if text.startswith("@"):  # ONNX's notation for a reference
            raise _UnresolvedAttributeError
        return text


class _InferenceRule(NamedTuple):
    name: str  # as reported in findings
    infer: Callable[[_InferenceContext], Shape]  # returns None if the inputs do not determine it
    reads_values: bool = False


def find_shape_violations(graph: Graph) -> Iterator[RuleViolation]:
    if not graph.has_ports:
        return
    value_reader = SmallConstantReader()
    cache: dict[object, RuleViolation | None] = {}  # identical layers are checked once
    for node in graph.nodes.values():
        spec = node.spec
        if spec.shape_rule is None or not node.outputs:
            continue
        rule = _RULES[spec.shape_rule]
        tensors = [
            get_reliable_tensor(graph, input_port)
            for input_port in node.inputs
            if not input_port.optional
        ]
        violations = _check_dtypes(node, tensors) if spec.has_uniform_dtype else []
        shapes = [tensor.shape for tensor in tensors]
        operand_values = None
        if rule.reads_values and len(node.inputs) > 1 and node.inputs[1].source is not None:
            operand_values = value_reader.read_values(graph.nodes[node.inputs[1].source])
        key = (
            rule,
            spec.canonical_name,
            *node.attrs.items(),
            *shapes,
            operand_values,
            *[t.shape for t in node.outputs],
        )
        if key not in cache:
            cache[key] = _check_shapes(graph, node, rule, shapes, parse_integers(operand_values))
        if violation := cache[key]:
            violations.append(violation._replace(key=node.key))
        # A type conflict on an input edge is the root cause, and is reported by the edge rules.
        if violations and not any(map(graph.find_conflicting_declaration, node.inputs)):
            yield from violations


def _check_dtypes(node: Node, inputs: list[Tensor]) -> list[RuleViolation]:
    if len({tensor.dtype for tensor in (*inputs, *node.outputs)} - {None}) < 2:
        return []
    inputs_text = ", ".join(tensor.dtype or "?" for tensor in inputs[:_MAX_INPUTS_SHOWN])
    output_text = node.outputs[0].dtype or "?"
    message = f"inputs {inputs_text} and output {output_text} must have the same type"
    return [RuleViolation("operand-type", node.key, message)]


def _check_shapes(
    graph: Graph,
    node: Node,
    rule: _InferenceRule,
    shapes: list[Shape],
    operand_values: tuple[int, ...] | None,
) -> RuleViolation | None:
    ranked_shapes = [shape for shape in shapes if shape is not None]
    if not ranked_shapes or len(ranked_shapes) < len(shapes):
        return None
    inputs_text = ", ".join(map(format_shape, ranked_shapes[:_MAX_INPUTS_SHOWN]))
    try:
        attrs = get_converted_attrs(node, ranked_shapes)
        expected = rule.infer(_InferenceContext(node, attrs, ranked_shapes, operand_values))
    except _UnresolvedAttributeError:
        return None
    except _ShapeMismatchError as mismatch:
        return RuleViolation(rule.name, node.key, f"inputs {inputs_text}: {mismatch}")
    for index, tensor in enumerate(node.outputs):
        may_have_any_rank = tensor.shape == () and "rank" in graph.missing_info
        if are_incompatible(expected, tensor.shape) and not may_have_any_rank:
            actual, port = format_shape(tensor.shape), f"output {index}"
            message = f"{port} is {actual}, but inputs {inputs_text} give {format_shape(expected)}"
            return RuleViolation(rule.name, node.key, message, port)
    return None


def _broadcast_shapes(shapes: Sequence[Dims]) -> Dims:
    dims: list[Dim] = []
    for column in zip_longest(*map(reversed, shapes), fillvalue=1):
        sizes = {dim for dim in column if is_static(dim) and dim != 1}
        if len(sizes) > 1:
            raise _ShapeMismatchError(" and ".join(map(str, sorted(sizes))) + " do not broadcast")
        if sizes:
            dims.append(sizes.pop())
        else:
            dims.append(1 if set(column) == {1} else DYNAMIC)
    return tuple(reversed(dims))


def _infer_elementwise(op: _InferenceContext) -> Shape:
    mode = op.get_string("auto_broadcast")
    if mode in ("none", "explicit") and any(
        are_incompatible(op.inputs[0], shape) for shape in op.inputs
    ):
        raise _ShapeMismatchError("the shapes must be equal, since auto_broadcast is off")
    return None if mode == "pdpd" else _broadcast_shapes(op.inputs)


def _infer_unidirectional_broadcast(op: _InferenceContext) -> Shape:
    """Return the shape of input 0, to which the other inputs must broadcast."""
    _infer_elementwise(op)
    return op.inputs[0]


def _infer_equal_outputs(op: _InferenceContext) -> Shape:
    """Return the shape of output 0, which all outputs must have, as those of TopK do."""
    return op.node.outputs[0].shape


def _infer_even_split(op: _InferenceContext) -> Shape:
    return _infer_equal_outputs(op) if "num_splits" in op.node.attrs else None


def _infer_matmul(op: _InferenceContext) -> Shape:
    if len(op.inputs) < 2 or not all(op.inputs[:2]):
        return None
    a = _transpose_if_set(op.inputs[0], [*op.get_ints("transpose_a"), *op.get_ints("transA")])
    b = _transpose_if_set(op.inputs[1], [*op.get_ints("transpose_b"), *op.get_ints("transB")])
    inner = b[-2] if len(b) > 1 else b[0]
    if are_incompatible((a[-1],), (inner,)):
        raise _ShapeMismatchError(f"the inner dims {a[-1]} and {inner} differ")
    product = (*_broadcast_shapes([a[:-2], b[:-2]]), *a[-2:-1], *(b[-1:] if len(b) > 1 else ()))
    for bias in op.inputs[2:]:
        if are_incompatible(_broadcast_shapes([product, bias]), product):
            raise _ShapeMismatchError(
                f"the bias is larger than the product, {format_shape(product)}"
            )
    return product


def _infer_linear(op: _InferenceContext) -> Shape:
    """Infer a matmul whose weights have one row per output feature."""
    return _infer_matmul(op._replace(attrs={"transB": 1}))


def _transpose_if_set(matrix: Dims, flags: list[int]) -> Dims:
    return (*matrix[:-2], matrix[-1], matrix[-2]) if len(matrix) > 1 and any(flags) else matrix


def _infer_concat(op: _InferenceContext) -> Shape:
    # Runtimes skip an empty input regardless of its other dims.
    shapes = [shape for shape in op.inputs if 0 not in shape]
    axes = op.get_ints("axis")
    if not shapes or not axes:
        return None
    rank = len(shapes[0])
    if any(len(shape) != rank for shape in shapes):
        raise _ShapeMismatchError("their ranks differ")
    if not -rank <= axes[0] < rank:
        raise _ShapeMismatchError(f"axis={axes[0]} is out of range for rank {rank}")
    dims: list[Dim] = []
    for axis, column in enumerate(zip(*shapes)):
        sizes = [dim for dim in column if isinstance(dim, int) and dim >= 0]
        if axis == axes[0] % rank:
            dims.append(sum(sizes) if len(sizes) == len(op.inputs) else DYNAMIC)
        elif len(set(sizes)) > 1:
            raise _ShapeMismatchError(
                f"they differ on axis {axis}, but are concatenated on axis {axes[0]}"
            )
        else:
            dims.append(sizes[0] if sizes else DYNAMIC)
    return tuple(dims)


def _infer_reshape(op: _InferenceContext) -> Shape:
    data, declared = op.inputs[0], op.node.outputs[0].shape
    count = count_elements(data)
    if count is not None and count_elements(declared) not in (None, count):
        raise _ShapeMismatchError(
            f"{count:,} elements cannot be reshaped to output 0, {format_shape(declared)}"
        )
    is_operand = op.operand_values and len(op.inputs[1]) == 1
    target = op.operand_values if is_operand else op.get_ints("shape")
    if not target:
        return None
    if target.count(DYNAMIC) > 1:
        raise _ShapeMismatchError(f"the target shape {list(target)} has more than one -1")
    zero_copies_dim = not any(op.get_ints("allowzero")) and all(op.get_ints("special_zero", [1]))
    dims = tuple(
        data[i] if size == 0 and zero_copies_dim and i < len(data) else size
        for i, size in enumerate(target)
    )
    static_product = math.prod(dim for dim in dims if isinstance(dim, int) and dim >= 0)
    if count is None or not static_product:
        return dims
    is_compatible = count % static_product == 0 if DYNAMIC in dims else count == static_product
    if not is_compatible:
        raise _ShapeMismatchError(f"{count:,} elements cannot be reshaped to {list(target)}")
    return dims


def _infer_transpose_by_operand(op: _InferenceContext) -> Shape:
    if op.operand_values:
        return _permute_dims(op.inputs[0], op.operand_values)
    data, declared = op.inputs[0], op.node.outputs[0].shape
    if count_elements(data) and count_elements(declared) and sorted(data) != sorted(declared or ()):
        raise _ShapeMismatchError(
            f"no permutation of the dims gives output 0, {format_shape(declared)}"
        )
    return None


def _infer_transpose_by_attribute(op: _InferenceContext) -> Shape:
    data = op.inputs[0]
    if op.attrs.get("perm", ()) is None:  # computed at run time
        return None
    return _permute_dims(data, op.get_ints("perm", range(len(data))[::-1]))


def _permute_dims(data: Dims, perm: Sequence[int]) -> Dims:
    axes = [axis + len(data) if axis < 0 else axis for axis in perm]
    if sorted(axes) != list(range(len(data))):
        raise _ShapeMismatchError(
            f"perm={list(perm)} is not a permutation of the axes of a rank-{len(data)} input"
        )
    return tuple(data[axis] for axis in axes)


def _infer_convolution(op: _InferenceContext) -> Shape:
    has_pads = "pads_begin" in op.node.attrs
    return _infer_convolution_with_bias(op._replace(inputs=op.inputs[:2])) if has_pads else None


def _infer_grouped_convolution(op: _InferenceContext) -> Shape:
    """Infer a convolution whose weights have the shape [groups, filters per group, ...]."""
    if len(op.inputs) < 2 or "pads_begin" not in op.node.attrs or not op.inputs[1]:
        return None
    kernel = op.inputs[1]
    return _compute_convolution_shape(op, kernel[0], kernel[:2], kernel[1:])


def _infer_convolution_with_bias(op: _InferenceContext) -> Shape:
    if len(op.inputs) < 2:
        return None
    kernel = op.inputs[1]
    output = _compute_convolution_shape(op, op.get_ints("group", [1])[0], kernel[:1], kernel)
    if len(op.inputs) > 2 and are_incompatible(op.inputs[2], kernel[:1]):
        raise _ShapeMismatchError(f"the bias does not match the {kernel[0]} output channels")
    return output


def _compute_convolution_shape(
    op: _InferenceContext, groups: Dim, filters: Dims, kernel: Dims
) -> Shape:
    """Return the output shape. The product of `filters` is the number of output channels.

    `kernel` is [filters, input channels per group, *window].
    """
    data = op.inputs[0]
    if len(data) != len(kernel) or len(data) < 3:
        raise _ShapeMismatchError(
            f"data rank {len(data)} and weight rank {len(kernel)} must be equal and at least 3"
        )
    channels = count_elements((groups, kernel[1]))
    if channels is not None and are_incompatible((data[1],), (channels,)):
        raise _ShapeMismatchError(
            f"the data has {data[1]} channels, but the weights expect {channels}"
        )
    spatial_rank = len(data) - 2
    no_pads, ones = [0] * 2 * spatial_rank, [1] * spatial_rank
    pads = [*op.get_ints("pads_begin"), *op.get_ints("pads_end")] or op.get_ints("pads", no_pads)
    strides, dilations = op.get_ints("strides", ones), op.get_ints("dilations", ones)
    if not len(strides) == len(dilations) == len(pads) / 2 == spatial_rank or min(strides) < 1:
        return None
    if op.get_string("auto_pad") == "valid":
        pads = no_pads
    dims: list[Dim] = [data[0], count_elements(filters) or DYNAMIC]
    for axis, (size, window) in enumerate(zip(data[2:], kernel[2:])):
        if not (isinstance(size, int) and isinstance(window, int) and size >= 0 and window > 0):
            dims.append(DYNAMIC)
        elif op.get_string("auto_pad").startswith("same"):
            dims.append((size + strides[axis] - 1) // strides[axis])
        elif pads[axis] + pads[spatial_rank + axis] < 0:  # runtimes disagree on negative padding
            dims.append(DYNAMIC)
        else:
            padded = size + pads[axis] + pads[spatial_rank + axis]
            dilated_window = (window - 1) * dilations[axis] + 1
            if dilated_window > padded:
                raise _ShapeMismatchError(
                    f"window size {dilated_window} exceeds padded size {padded} on axis {axis + 2}"
                )
            dims.append((padded - dilated_window) // strides[axis] + 1)
    return tuple(dims)


_RULES: dict[ShapeRule, _InferenceRule] = {
    "broadcast": _InferenceRule("broadcast", _infer_elementwise),
    "broadcast to first": _InferenceRule("broadcast", _infer_unidirectional_broadcast),
    "same as input": _InferenceRule("same-shape", lambda op: op.inputs[0]),
    "outputs alike": _InferenceRule("same-shape", _infer_equal_outputs),
    "even split": _InferenceRule("same-shape", _infer_even_split),
    "matmul": _InferenceRule("matmul", _infer_matmul),
    "linear": _InferenceRule("matmul", _infer_linear),
    "concat": _InferenceRule("concat", _infer_concat),
    "reshape": _InferenceRule("reshape", _infer_reshape, reads_values=True),
    "transpose by operand": _InferenceRule(
        "transpose", _infer_transpose_by_operand, reads_values=True
    ),
    "transpose by attribute": _InferenceRule("transpose", _infer_transpose_by_attribute),
    "convolution": _InferenceRule("convolution", _infer_convolution),
    "grouped convolution": _InferenceRule("convolution", _infer_grouped_convolution),
    "convolution with bias": _InferenceRule("convolution", _infer_convolution_with_bias),
}
