"""Evaluation of constants and constant subgraphs. This module imports numpy."""

from collections import Counter
from typing import Any

import numpy as np

from irdot.dialects.evaluation.constant_kernels import CONSTANT_KERNELS, KernelCall
from irdot.errors import LoadError, UsageError
from irdot.graph import (
    DTYPES,
    UNKNOWN,
    VALUE_KEY,
    Blob,
    Graph,
    Node,
    count_elements,
    get_bit_width,
    get_integer_range,
    normalize_value,
)
from irdot.graph.attribute_defaults import get_attr_default, get_converted_attrs
from irdot.graph.codec import Array, cast_values, decode_chunks
from irdot.graph.traversal import get_producer_keys, traverse_post_order


def evaluate_constant(graph: Graph, node: Node) -> Array:
    """Return the output of the constant `node` as a writable, contiguous array."""
    if node.role == "const" and node.weights:
        return np.require(_read_constant(node), requirements=["C", "W"])
    if node.key not in graph.constants:
        raise UsageError(
            f"'{node.name}' ({node.op}) is neither a constant nor computed from constants"
        )
    keys = traverse_post_order([node.key], lambda key: get_producer_keys(graph.nodes[key]), set())
    chain = [graph.nodes[key] for key in keys]
    use_counts = Counter([key for step in chain for key in get_producer_keys(step)])
    arrays: dict[int | None, Array] = {None: None}  # by node key; None is an omitted input
    for step in chain:
        if step.role == "const" and step.weights:
            arrays[step.key] = _read_constant(step)
        else:
            arrays[step.key] = _evaluate_op(step, [arrays[port.source] for port in step.inputs])
        for key in get_producer_keys(step):  # free intermediate arrays after their last use
            use_counts[key] -= 1
            if not use_counts[key]:
                del arrays[key]
    return np.require(arrays[node.key], requirements=["C", "W"])


def _read_constant(node: Node) -> Array:
    tensor = node.outputs[0] if node.outputs else UNKNOWN
    count = count_elements(tensor.shape)
    if count is None:
        raise UsageError(f"'{node.name}' has no static shape, so its values cannot be read")
    if VALUE_KEY in node.weights:
        return _decode_blob(node, node.weights[VALUE_KEY], count).reshape(tensor.shape)
    if node.weights.keys() != {"values", "indices"}:
        raise UsageError(f"'{node.name}' holds several weights: {', '.join(node.weights)}")
    return _densify_sparse(node, count).reshape(tensor.shape)


def _densify_sparse(node: Node, count: int) -> Array:
    """Return a sparse constant as a flat array. Its indices are linear, or one per dim."""
    values, indices = (
        _decode_blob(node, node.weights[name], None) for name in ("values", "indices")
    )
    dense = np.zeros(count, values.dtype)
    try:
        if len(indices) != len(values):
            columns = tuple(indices.reshape(len(values), -1).T)
            indices = np.ravel_multi_index(columns, np.array(node.outputs[0].shape))
        dense[indices] = values
    except (ValueError, IndexError, TypeError) as error:
        raise LoadError(
            f"'{node.name}' has sparse indices that are invalid for its shape"
        ) from error
    return dense


def _decode_blob(node: Node, blob: Blob, count: int | None) -> Array:
    """Return the first `count` elements of `blob`, or all of them if `count` is None."""
    dtype = blob.dtype or node.outputs[0].dtype
    if dtype not in DTYPES:
        raise UsageError(f"'{node.name}' is of type {dtype}, which irdot cannot decode")
    if not blob.is_readable:
        raise LoadError(
            f"the values of '{node.name}' are not available: {blob.explain_unreadable()}"
        )
    stored_count = blob.size * 8 // (get_bit_width(dtype) or 8)
    array = decode_chunks(
        blob.iter_chunks(), dtype, stored_count if count is None else min(count, stored_count)
    )
    if count is not None and len(array) < count:
        raise LoadError(f"'{node.name}' has {len(array):,} values, but its shape needs {count:,}")
    return array


def _evaluate_op(node: Node, inputs: list[Array]) -> Array:
    kernel = CONSTANT_KERNELS.get(node.spec.canonical_name)
    if node.role == "const" and not any(name.startswith("value_") for name in node.attrs):
        raise LoadError(
            f"the values of '{node.name}' are not available: the source does not store them"
        )
    if kernel is None or not node.spec.is_standard or len(node.outputs) != 1:
        raise UsageError(f"irdot cannot compute '{node.name}' ({node.op}); ask for its inputs")

    def get_attribute(name: str) -> Any:
        for port, value in enumerate(inputs):
            if node.spec.get_operand_name(port) == name and value is not None:
                return value
        if name == "shape" and attrs.get(name, ()) is None:  # implied by the output shape
            return node.outputs[0].shape
        if name not in attrs:
            return get_attr_default(node, name)
        return attrs[name] if is_typed else normalize_value(attrs[name])

    attrs = get_converted_attrs(node, [np.shape(value) for value in inputs])
    is_typed, dtype = node.dialect_spec.attributes.is_typed, node.outputs[0].dtype
    try:
        with np.errstate(all="ignore"):  # an overflow gives inf, as it does in a runtime
            result = np.asarray(kernel(KernelCall(inputs, get_attribute, get_integer_range(dtype))))
            return cast_values(result, dtype) if dtype in DTYPES else result
    except (ValueError, TypeError, IndexError, AttributeError, ZeroDivisionError) as error:
        raise UsageError(f"cannot compute '{node.name}' ({node.op}): {error}") from error
