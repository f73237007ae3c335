"""Shape inference, run on a copy of the model without large weights."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import onnx
from onnx import TensorProto

from irdot.errors import IrdotWarning
from irdot.formats.onnx.proto_traversal import copy_without_fields, iter_graphs, toposort_nodes
from irdot.formats.onnx.types import normalize_domain
from irdot.formats.onnx.weights import WeightResolver, make_data_inline
from irdot.graph import DYNAMIC
from irdot.support.memory_control import limit_memory

# Constants up to these sizes may determine a shape, so inference gets their values.
_MAX_INTEGER_ELEMENTS = 1024  # target shapes, axes and sizes
_MAX_FLOAT_ELEMENTS = 8  # the scales of Resize
_MAX_INLINE_BYTES = 8 * _MAX_INTEGER_ELEMENTS  # as i64
# The memory limit of inference: a base, plus a multiple of the model size without weights.
_INFERENCE_BYTES, _INFERENCE_BYTES_PER_MODEL_BYTE = 500_000_000, 200
# ONNX's and the symbolic inference alternate, because each handles ops that the other cannot.
_MAX_ITERATIONS = 4
# ONNX infers 0 for a dynamic dim of this op, so the op is renamed during later iterations.
_MISINFERRED_OP, _HIDDEN_OP = "Attention", "hidden Attention"


def infer_types(model: onnx.ModelProto, weights: WeightResolver) -> onnx.ModelProto:
    """Return a copy of `model` with inferred types and sorted nodes, without large weights."""
    stripped = copy_for_inference(model, weights)
    try:
        stripped = run_onnx_inference(stripped, data_prop=True)
        has_dynamic_inputs = any(_has_unknown_size(value.type) for value in stripped.graph.input)
        is_unresolved = _has_unknown_rank if has_dynamic_inputs else _has_unknown_size
        if not _count_unresolved(stripped.graph, is_unresolved):
            return stripped
        from irdot.formats.onnx.symbolic_shape_inference import refine_shapes

        for _ in range(_MAX_ITERATIONS):
            if not refine_shapes(stripped, is_unresolved):
                break
            unresolved_count = _count_unresolved(stripped.graph, is_unresolved)
            _rename_ops(stripped.graph, _MISINFERRED_OP, _HIDDEN_OP)
            stripped = run_onnx_inference(stripped, data_prop=True)
            _rename_ops(stripped.graph, _HIDDEN_OP, _MISINFERRED_OP)
            if _count_unresolved(stripped.graph, is_unresolved) in (0, unresolved_count):
                break
    except Exception as error:  # the C++ extension raises many types; loading must continue
        cause = str(error).strip().partition("\n")[0]
        warnings.warn(f"ONNX could not infer shapes: {cause}", IrdotWarning, stacklevel=2)
    return stripped


def run_onnx_inference(model: onnx.ModelProto, **options: bool) -> onnx.ModelProto:
    """Run ONNX's shape inference on `model` under a memory limit.

    Data propagation can grow exponentially: 40 Concats that each double a value give 2^40 items.
    """
    with limit_memory(_INFERENCE_BYTES + _INFERENCE_BYTES_PER_MODEL_BYTE * model.ByteSize()):
        try:
            return onnx.shape_inference.infer_shapes(model, **options)
        except MemoryError:
            raise MemoryError("shape inference exceeded its memory limit") from None


def _rename_ops(root: onnx.GraphProto, old: str, new: str) -> None:
    for graph in iter_graphs(root):
        for node in graph.node:
            if node.op_type == old and not normalize_domain(node.domain):
                node.op_type = new


def _has_unknown_rank(type_proto: onnx.TypeProto) -> bool:
    return not type_proto.tensor_type.HasField("shape") and (
        type_proto.WhichOneof("value") in (None, "tensor_type")
    )


def _has_unknown_size(type_proto: onnx.TypeProto) -> bool:
    dims = type_proto.tensor_type.shape.dim
    return _has_unknown_rank(type_proto) or not all(dim.HasField("dim_value") for dim in dims)


def _count_unresolved(
    root: onnx.GraphProto, is_unresolved: Callable[[onnx.TypeProto], bool]
) -> int:
    """Count the node outputs in `root` and its bodies whose type is absent or `is_unresolved`."""
    count = 0
    for graph in iter_graphs(root):
        resolved = {v.name for v in (*graph.value_info, *graph.output) if not is_unresolved(v.type)}
        count += len({name for node in graph.node for name in node.output[:] if name} - resolved)
    return count


def copy_for_inference(model: onnx.ModelProto, weights: WeightResolver) -> onnx.ModelProto:
    """Return a copy of `model` in which each constant is inline or replaced by a value_info."""
    stripped = onnx.ModelProto(
        ir_version=model.ir_version, opset_import=model.opset_import, functions=model.functions
    )
    stripped.graph.CopyFrom(copy_without_fields(model.graph, "node"))
    stripped.graph.node.extend(toposort_nodes(model.graph.node))
    graphs = list(iter_graphs(stripped.graph))
    _normalize_default_domain(stripped, graphs)
    for graph in graphs:
        for index in reversed(range(len(graph.initializer))):
            tensor = graph.initializer[index]
            if not _try_inline_data(tensor, weights):
                _add_value_info(graph, tensor.name, tensor)
                del graph.initializer[index]
        constants = [index for index, node in enumerate(graph.node) if node.op_type == "Constant"]
        for index in reversed(constants):
            node = graph.node[index]
            is_well_formed = len(node.attribute) == len(node.output) == 1
            if (
                is_well_formed
                and not normalize_domain(node.domain)
                and not _try_inline_data(node.attribute[0].t, weights)
            ):
                _add_value_info(graph, node.output[0], node.attribute[0].t)
                del graph.node[index]
        for value in (*graph.input, *graph.output, *graph.value_info):
            _clear_dynamic_dims(value.type)
        _fill_output_types(graph)
    return stripped


def _normalize_default_domain(model: onnx.ModelProto, graphs: list[Any]) -> None:
    """Replace ``ai.onnx`` with the empty domain for inference. `graphs` excludes functions."""
    imports = [*model.opset_import, *[entry for f in model.functions for entry in f.opset_import]]
    graphs = graphs + [graph for function in model.functions for graph in iter_graphs(function)]
    for item in (*imports, *[node for graph in graphs for node in graph.node]):
        if item.domain and not normalize_domain(item.domain):
            item.domain = ""


def _clear_dynamic_dims(type_proto: onnx.TypeProto) -> None:
    """Clear the -1 that exporters write for a dynamic dim; inference would treat it as a size."""
    field = type_proto.WhichOneof("value")
    if field in ("sequence_type", "optional_type"):
        _clear_dynamic_dims(getattr(type_proto, field).elem_type)
    for dim in type_proto.tensor_type.shape.dim[:]:
        if dim.dim_value == DYNAMIC:
            dim.ClearField("dim_value")


def _fill_output_types(graph: onnx.GraphProto) -> None:
    """Give each output without a rank the type that another declaration of its name has."""
    unranked = [value for value in graph.output if _has_unknown_rank(value.type)]
    if unranked:
        declared = (*graph.value_info, *graph.output, *graph.input)
        types = {value.name: value.type for value in declared if not _has_unknown_rank(value.type)}
        for value in unranked:
            if value.name in types:
                value.type.MergeFrom(types[value.name])


def _try_inline_data(tensor: TensorProto, weights: WeightResolver) -> bool:
    """Inline the data of `tensor` if it is small, and return whether its data is now inline."""
    if not tensor.external_data:
        return True
    is_index = tensor.data_type in (TensorProto.INT32, TensorProto.INT64)
    if math.prod(tensor.dims) > (_MAX_INTEGER_ELEMENTS if is_index else _MAX_FLOAT_ELEMENTS):
        return False
    blob = weights.get_blob(tensor)
    if not blob.is_readable or blob.size > _MAX_INLINE_BYTES:
        return False
    make_data_inline(tensor, blob)
    return True


def _add_value_info(graph: onnx.GraphProto, name: str | bytes, tensor: TensorProto) -> None:
    if isinstance(name, str):  # protobuf rejects a name that is not valid UTF-8
        graph.value_info.add(
            name=name, type=onnx.helper.make_tensor_type_proto(tensor.data_type, tensor.dims[:])
        )
