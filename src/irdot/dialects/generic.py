"""Graphs without an op set, such as networkx graphs. Ops use the specs of other dialects."""

from irdot.dialects import execution, legacy_ir, onnx, openvino
from irdot.dialects.base_specs import (
    CONSTANT,
    CONVOLUTION,
    EMBEDDING,
    FULLY_CONNECTED,
    INPUT,
    OUTPUT,
)
from irdot.dialects.spec import Dialect, OpSpec, parse_name_set

OPS = {
    "Conv1d": CONVOLUTION,
    "Conv2d": CONVOLUTION,
    "Conv3d": CONVOLUTION,
    "Embedding": EMBEDDING.derive(weight_ports=(1, 0)),
    "Linear": FULLY_CONNECTED,
    "nncf_model_const": CONSTANT,
    "nncf_model_input": INPUT,
    "nncf_model_output": OUTPUT,
    "Placeholder": INPUT,
}
_SAFE_RULES = ("broadcast", "same as input", "matmul")  # these depend on no attribute


def _drop_unsafe_rule(spec: OpSpec) -> OpSpec:
    return spec if spec.shape_rule in _SAFE_RULES else spec._replace(shape_rule=None)


def _specialize_spec(spec: OpSpec, version: str | None) -> OpSpec:
    if version is None:  # dtypes are provisional until a converter assigns an opset
        return spec._replace(has_uniform_dtype=False)
    return openvino.DIALECT.specialize_spec(spec, version)


_OTHER_DIALECT_OPS = execution.OPS | legacy_ir.OPS | onnx.OPS

DIALECT = Dialect(
    {op: _drop_unsafe_rule(spec) for op, spec in _OTHER_DIALECT_OPS.items()} | openvino.OPS | OPS,
    openvino.ATTRIBUTES._replace(
        is_literal=True,
        identifier_attrs=openvino.ATTRIBUTES.identifier_attrs | parse_name_set("node_id"),
        hidden_attrs=openvino.ATTRIBUTES.hidden_attrs | parse_name_set("node_id metatype"),
    ),
    "openvino",
    is_runnable=False,
    specialize_spec=_specialize_spec,
)
