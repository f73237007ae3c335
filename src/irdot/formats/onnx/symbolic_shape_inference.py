"""Shapes that ONNX's inference leaves unknown, computed with the onnx-shape-inference package.

The package propagates more shape arithmetic, and supports ONNX Runtime's ops, but sometimes
assumes the common case for an unknown input. It is therefore run on one node at a time, and only
exact ranks and sizes are kept, never its symbols. Importing it takes a third of a second.
"""

import math
from collections import ChainMap
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir
from onnx.reference import ReferenceEvaluator
from onnx_shape_inference import ShapeInferenceContext, registry

from irdot.dialects.registry import get_op_spec
from irdot.formats.onnx.proto_traversal import get_callee_key, get_function_key, get_subgraphs
from irdot.formats.onnx.types import (
    convert_type_proto,
    make_value_info,
    normalize_domain,
    read_opsets,
)
from irdot.graph import DYNAMIC, is_refinement, is_static

# The package has no rule for these ops of ONNX Runtime, which have the shapes of standard ones.
_SHAPE_EQUIVALENT_OPS = {
    ("com.microsoft", "FusedConv"): "Conv",
    ("com.microsoft", "FusedGemm"): "Gemm",
}
# From this port on, the package treats a non-constant operand as omitted.
_FIRST_CONSTANT_PORT = {"Squeeze": 1, "Slice": 3, "Split": 1}
# The package ignores these attributes, by op.
_UNSUPPORTED_ATTRIBUTES = {
    "CausalConvWithState": "dilation",
    "Resize": "keep_aspect_ratio_policy",
    "Unique": "axis",
}
# The package infers a float output for these ops, even with an output zero point at this port.
_OUTPUT_ZERO_POINT_PORT = {"QGemm": 8}
# From this port on, the package creates one symbol per element of each vector operand.
_FIRST_VECTOR_PORT = {"Concat": 0, "ConstantOfShape": 0, "Expand": 1, "Reshape": 1, "Tile": 1}
_MAX_VECTOR_LENGTH = 1024  # elements; a node with a longer vector operand is skipped
_MAX_EVALUATED_ELEMENTS = 64  # shapes, axes and pads are smaller

_ValuesByName = MutableMapping[str, ir.Value]


def refine_shapes(model: onnx.ModelProto, is_unresolved: Callable[[onnx.TypeProto], bool]) -> bool:
    """Refine the unresolved types in the sorted `model`, and return whether any changed."""
    registry.collect()
    inference = _SymbolicInference(model, is_unresolved)
    inference.infer_graph(model.graph, ChainMap())
    return inference.has_changed


class _SymbolicInference:
    def __init__(
        self, model: onnx.ModelProto, is_unresolved: Callable[[onnx.TypeProto], bool]
    ) -> None:
        self.context = ShapeInferenceContext(read_opsets(model))
        self.functions = {get_function_key(function) for function in model.functions}
        self.is_unresolved = is_unresolved
        self.has_changed = False

    def infer_graph(self, graph: onnx.GraphProto, values: ChainMap[str, ir.Value]) -> None:
        value_infos = {info.name: info for info in (*graph.value_info, *graph.output, *graph.input)}
        values.update({name: self._make_value(info) for name, info in value_infos.items()})
        values.update({tensor.name: _convert_initializer(tensor) for tensor in graph.initializer})
        for node in graph.node:
            bodies = [body for _, body in get_subgraphs(node)]
            for body in bodies:
                self.infer_graph(body, values.new_child())
            if bodies or get_callee_key(node) in self.functions:
                continue  # ONNX's inference derives these outputs from the bodies
            for output in self._infer_outputs(node, values):
                if output.name:
                    info = value_infos.get(output.name) or graph.value_info.add(name=output.name)
                    values[output.name] = self._merge_type(output, info)

    def _make_value(self, info: onnx.ValueInfoProto) -> ir.Value:
        """Convert `info`, with a new symbol for each dynamic dim regardless of its dim_param."""
        value = ir.Value(name=info.name)
        if info.type.tensor_type.elem_type:
            value.dtype = ir.DataType(info.type.tensor_type.elem_type)
            if (shape := convert_type_proto(info.type).shape) is not None:
                value.shape = ir.Shape(
                    [dim if is_static(dim) else self.context.new_symbolic_dim() for dim in shape]
                )
        return value

    def _infer_outputs(self, proto: onnx.NodeProto, values: _ValuesByName) -> list[ir.Value]:
        """Return the inferred outputs of `proto`; empty if the rule is missing or raises."""
        domain, op = normalize_domain(proto.domain), proto.op_type
        if (domain, op) in _SHAPE_EQUIVALENT_OPS:
            domain, op = "", _SHAPE_EQUIVALENT_OPS[domain, op]
        rule = registry.get(domain, op, self.context.get_opset_version(domain))
        if rule is None:
            return []
        inputs = [values.get(name, ir.Value()) if name else None for name in proto.input]
        outputs = [ir.Value(name=name) for name in proto.output]
        try:
            attributes = [ir.serde.deserialize_attribute(item) for item in proto.attribute]
            node = ir.Node(domain, op, inputs, attributes, outputs=outputs)
            if _can_infer_exactly(node):
                rule(self.context, node)
        except Exception:  # `check` reports the invalid node; inference continues
            return []
        port = _OUTPUT_ZERO_POINT_PORT.get(op, len(inputs))
        zero_point = inputs[port] if port < len(inputs) else None
        if zero_point:
            outputs[0].type = zero_point.type
        for output in outputs:
            if output.shape is not None:
                output.shape = ir.Shape(self._replace_assumed_dims(node, list(output.shape)))
        if len(outputs) == 1 and node.inputs:
            outputs[0] = self._evaluate_output(proto, node)
        return outputs

    def _evaluate_output(self, proto: onnx.NodeProto, node: ir.Node) -> ir.Value:
        """Return the output of `node`, evaluated by ONNX if it is small and has constant inputs.

        The package propagates values through few ops, and not through the Equal and Where that
        PyTorch exports before Expand. It also stays in integers after a Cast: 7.0 / 2.0 gives 3.
        """
        (output,) = node.outputs
        if output.dtype not in (ir.DataType.INT32, ir.DataType.INT64):
            output = ir.Value(name=output.name, shape=output.shape, type=output.type)
        sizes: list[Any] = list(output.shape) if output.shape is not None else [DYNAMIC]
        is_small = all(map(is_static, sizes)) and math.prod(sizes) <= _MAX_EVALUATED_ELEMENTS
        if (
            output.const_value is not None
            or not is_small
            or get_op_spec("onnx", node.op_type).is_random
        ):
            return output
        constants: dict[Any, Any] = {
            v.name: ir.convenience.get_const_tensor(v) for v in node.inputs if v
        }
        if proto.domain or any(tensor is None for tensor in constants.values()):
            return output
        with suppress(Exception), np.errstate(all="ignore"):  # `check` reports invalid nodes
            feeds = {name: tensor.numpy() for name, tensor in constants.items()}
            evaluator = ReferenceEvaluator(proto, opsets={"": self.context.opset})
            (result,) = evaluator.run(None, feeds)
            tensor = ir.tensor(np.asarray(result))
            return ir.Value(
                name=output.name, shape=output.shape, type=output.type, const_value=tensor
            )
        return output

    def _replace_assumed_dims(self, node: ir.Node, dims: list[Any]) -> list[Any]:
        """Return the output `dims` of `node`, with a new symbol for each dim that is only assumed.

        ``x[:4]`` of a dim n is not 4 if n is 3, and n broadcast with m is not n if n is 1.
        """
        shapes = _get_input_shapes(node)
        exact_dims = []
        for axis, dim in enumerate(dims, -len(dims)):
            input_dims = [shape[axis] for shape in shapes if len(shape) >= -axis]
            if isinstance(dim, int):
                is_assumed = node.op_type == "Slice" and not isinstance(input_dims[0], int)
                is_exact = dim >= 0 and not is_assumed
            else:
                symbols = {other.value for other in input_dims if not isinstance(other, int)}
                is_broadcast = node.op_type == "Expand" or len(symbols) > 1
                # Compound expressions would grow with each node, and be slow to simplify.
                is_exact = str(dim.value).isidentifier() and not is_broadcast
            exact_dims.append(dim if is_exact else self.context.new_symbolic_dim())
        return exact_dims

    def _merge_type(self, output: ir.Value, info: onnx.ValueInfoProto) -> ir.Value:
        """Merge the type of `output` into `info`, which wins a conflict, and return the value."""
        if output.shape is None or not isinstance(output.type, ir.TensorType):
            return self._make_value(info)
        sizes = tuple([dim if isinstance(dim, int) else DYNAMIC for dim in output.shape])
        inferred = convert_type_proto(onnx.helper.make_tensor_type_proto(output.type.dtype, sizes))
        declared = convert_type_proto(info.type)
        if declared.dtype not in (None, inferred.dtype) or not is_refinement(sizes, declared.shape):
            return self._make_value(info)
        if self.is_unresolved(info.type) and not is_refinement(declared.shape, sizes):
            if declared.shape is not None:
                dims = [old if new == DYNAMIC else new for old, new in zip(declared.shape, sizes)]
                inferred = inferred._replace(shape=tuple(dims))
            info.type.CopyFrom(make_value_info("", inferred).type)
            self.has_changed = True
        return output


def _convert_initializer(proto: onnx.TensorProto) -> ir.Value:
    tensor = ir.serde.deserialize_tensor(proto)
    tensor_type = ir.TensorType(tensor.dtype)
    return ir.Value(
        name=proto.name, shape=ir.Shape(proto.dims), type=tensor_type, const_value=tensor
    )


def _get_input_shapes(node: ir.Node) -> list[ir.Shape]:
    return [value.shape for value in node.inputs if value and value.shape is not None]


def _can_infer_exactly(node: ir.Node) -> bool:
    """Return whether the package can infer `node` without assumptions about its inputs."""
    op, inputs = node.op_type, list(node.inputs)
    shaped_inputs = inputs[1:] if op == "Reshape" else inputs
    if _UNSUPPORTED_ATTRIBUTES.get(op, "") in node.attributes or any(
        value.shape is None for value in shaped_inputs if value
    ):
        return False
    if op in _FIRST_VECTOR_PORT:
        operand_shapes = [
            v.shape for v in inputs[_FIRST_VECTOR_PORT[op] :] if v and v.shape is not None
        ]
        vectors = [shape[0] for shape in operand_shapes if len(shape) == 1]
        return not any(
            isinstance(length, int) and length > _MAX_VECTOR_LENGTH for length in vectors
        )
    const_operands = [
        value for value in inputs[_FIRST_CONSTANT_PORT.get(op, len(inputs)) :] if value
    ]
    if op == "Squeeze" and not const_operands and "axes" not in node.attributes:
        # Any dynamic dim may be 1 at run time, and be removed.
        return all(shape.is_static() for shape in _get_input_shapes(node))
    return all(ir.convenience.get_const_tensor(value) is not None for value in const_operands)
