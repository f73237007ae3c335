"""Updating the declared types of a model after an edit.

Runtimes trust declarations: if the input of ``Shape(Neg(x))`` becomes dynamic and the Neg is
still declared as float[4], ONNX Runtime returns 4 for any x.
"""

from collections import defaultdict
from collections.abc import Iterator, Set
from typing import Any, NamedTuple

import onnx

from irdot.dialects.onnx import get_schema
from irdot.formats.onnx.proto_traversal import get_subgraphs, iter_graphs
from irdot.formats.onnx.shapes import copy_for_inference, run_onnx_inference
from irdot.formats.onnx.types import (
    convert_type_proto,
    decode_text,
    make_value_info,
    normalize_domain,
    read_opsets,
)
from irdot.formats.onnx.weights import WeightResolver
from irdot.graph import DTYPES, DYNAMIC, UNKNOWN, Tensor, is_refinement, is_static
from irdot.graph.traversal import find_reachable

_SHAPE_DTYPES = ("i32", "i64")  # values of these dtypes can determine a downstream shape


class EditedValues(NamedTuple):
    """The values that the writer recorded for a graph and its bodies, by name."""

    types: dict[str, Tensor]  # the types in the Graph
    new: set[str]  # values whose type was specified or guessed by an edit
    altered: set[str]  # values whose producer has changed inputs or attributes


def update_declared_types(
    model: onnx.ModelProto, weights: WeightResolver, edits: EditedValues
) -> None:
    """Redeclare the types downstream of `edits`, unless inference confirms the existing ones."""
    dependents = _build_dependents(model.graph)

    def get_shape_dependents(name: str) -> list[str]:
        return dependents[name] if edits.types.get(name, UNKNOWN).dtype in _SHAPE_DTYPES else []

    consumers = [dependent for name in edits.new for dependent in dependents[name]]
    affected = find_reachable([*edits.altered, *consumers], get_shape_dependents)
    affected &= _find_inferable_values(model)
    inferred = _reinfer_types(model, weights, affected)
    changed = [
        name
        for name in affected
        if not _is_consistent(inferred.get(name), edits.types.get(name, UNKNOWN))
    ]
    if not changed:
        return
    invalidated = find_reachable(changed, dependents.__getitem__)
    inferred = _reinfer_types(model, weights, invalidated)
    for value in _iter_value_infos(model.graph):
        if value.name in invalidated:
            _redeclare_type(value, inferred.get(value.name, UNKNOWN))
    for function in model.functions:  # their value_info assumed the old argument types
        function.ClearField("value_info")


def _build_dependents(root: onnx.GraphProto) -> defaultdict[str, list[str]]:
    """Map each value name to the values whose types depend directly on its type."""
    dependents: defaultdict[str, list[str]] = defaultdict(list)
    for graph in iter_graphs(root):
        for node in graph.node:
            sources, targets = list(node.input), list(node.output)
            for _, body in get_subgraphs(node):
                sources += [value.name for value in body.output]
                targets += [value.name for value in body.input]
            for name in filter(None, sources):
                dependents[name] += filter(None, targets)
    return dependents


def _find_inferable_values(model: onnx.ModelProto) -> set[str]:
    """Return the output names of function calls and of ops that have an ONNX schema."""
    opsets = read_opsets(model)
    functions = {(function.domain, function.name) for function in model.functions}
    names = set()
    for graph in iter_graphs(model.graph):
        for node in graph.node:
            domain = normalize_domain(node.domain)
            is_call = (node.domain, node.op_type) in functions
            if is_call or get_schema(decode_text(node.op_type), domain, opsets.get(domain, 1)):
                names.update(node.output)
    return names


def _iter_value_infos(root: onnx.GraphProto) -> Iterator[Any]:
    for graph in iter_graphs(root):
        yield from (*graph.input, *graph.value_info, *graph.output)


def _reinfer_types(
    model: onnx.ModelProto, weights: WeightResolver, names: Set[str]
) -> dict[str, Tensor]:
    """Return the types that ONNX infers after the declared types of `names` are cleared."""
    stripped = copy_for_inference(model, weights)
    produced = {
        name for graph in iter_graphs(stripped.graph) for node in graph.node for name in node.output
    }
    bodies = list(iter_graphs(stripped.graph))[1:]
    produced.update(value.name for body in bodies for value in body.input)
    for value in _iter_value_infos(stripped.graph):
        if value.name in names and value.name in produced:
            value.ClearField("type")
    try:
        typed = run_onnx_inference(stripped, data_prop=True).graph
    except Exception:  # the C++ extension raises many exception types
        return {}
    return {
        v.name: convert_type_proto(v.type) for v in _iter_value_infos(typed) if v.HasField("type")
    }


def _is_consistent(inferred: Tensor | None, graph_type: Tensor) -> bool:
    if inferred is None or inferred.dtype is None:
        return True  # downstream of an op without a schema, so trust `graph_type`
    return graph_type.dtype in (None, inferred.dtype) and is_refinement(
        inferred.shape, graph_type.shape
    )


def _redeclare_type(value: onnx.ValueInfoProto, inferred: Tensor) -> None:
    """Update `value` to `inferred`. Without an inferred rank, keep the rank with dynamic dims."""
    old = convert_type_proto(value.type)
    if old.dtype not in DTYPES:
        return
    dtype = inferred.dtype if inferred.dtype in DTYPES else old.dtype
    shape = inferred.shape
    if is_refinement(shape, old.shape):
        shape = old.shape
    elif shape is None and old.shape is not None:
        shape = tuple(DYNAMIC if is_static(dim) else dim for dim in old.shape)
    if (shape, dtype) != old.type:
        value.type.CopyFrom(make_value_info("", Tensor(shape, dtype)).type)
