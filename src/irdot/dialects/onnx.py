"""The standard ONNX domains. Op versions and attribute defaults come from `onnx.defs`.

A version has the form ``domain:number``, with ``onnx`` for the default domain. irdot synthesizes
Input, Output, Initializer and Captured nodes for the values that are not nodes in ONNX.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from irdot.dialects.base_specs import (
    ACTIVATION,
    ADD,
    ARITHMETIC,
    ATTENTION,
    BATCH_NORM,
    CONCAT,
    CONSTANT,
    CONVERT,
    CONVOLUTION,
    DATA_DEPENDENT,
    DECONVOLUTION,
    DEQUANTIZE,
    DIVIDE,
    EINSUM,
    ELEMENTWISE,
    GATHER,
    IDENTITY,
    IF,
    INPUT,
    LAYOUT,
    LINEAR,
    MATMUL,
    MULTIPLY,
    NORMALIZATION,
    OTHER,
    OUTPUT,
    POOL,
    POWER,
    QUANTIZE,
    RANDOM,
    REARRANGE,
    RECTIFIER,
    RECURRENT,
    REDUCE,
    RESHAPE,
    RESIZE,
    SHAPE_QUERY,
    SUBTRACT,
    TOP_K,
    UNARY,
)
from irdot.dialects.canonical_attributes import canonicalize_onnx_attributes
from irdot.dialects.spec import AttributeRules, Dialect, OpSpec, parse_name_set

QUANTIZED_OPERANDS = "_ scale zero_point weights weight_scale weight_zero_point scale zero_point"
_RECURRENT_OPERANDS = "_ W R B sequence_lens initial_h"

OPS = {
    "Abs": UNARY,
    "Acos": UNARY,
    "Acosh": UNARY,
    "Add": ADD,
    "And": ELEMENTWISE.derive("LogicalAnd"),
    "ArgMax": POOL,
    "ArgMin": POOL,
    "Asin": UNARY,
    "Asinh": UNARY,
    "Atan": UNARY,
    "Atanh": UNARY,
    "Attention": ATTENTION.derive(operands="_ key value mask past"),
    "AveragePool": POOL.derive("AvgPool"),
    "BatchNormalization": BATCH_NORM,
    "Bernoulli": RANDOM,
    "BitwiseAnd": ELEMENTWISE,
    "BitwiseNot": UNARY,
    "BitwiseOr": ELEMENTWISE,
    "BitwiseXor": ELEMENTWISE,
    "Captured": INPUT.derive(is_alias=True),
    "Cast": CONVERT,
    "CastLike": LAYOUT.derive("ConvertLike", decompression="convert"),
    "Ceil": UNARY.derive("Ceiling"),
    "Celu": ACTIVATION,
    "Clip": ACTIVATION.derive("Clamp", "_ min max"),
    "Compress": DATA_DEPENDENT,
    "Concat": CONCAT,
    "Constant": CONSTANT,
    "ConstantOfShape": LAYOUT.derive(operands="shape"),
    "Conv": CONVOLUTION.derive(
        "Convolution", shape_rule="convolution with bias", has_uniform_dtype=True
    ),
    "ConvInteger": CONVOLUTION.derive(operands="_ weights zero_point weight_zero_point"),
    "ConvTranspose": DECONVOLUTION.derive("ConvolutionBackpropData", "_ weights bias"),
    "Cos": UNARY,
    "Cosh": UNARY,
    "CumSum": POOL.derive(operands="_ axis"),
    "DeformConv": CONVOLUTION.derive(operands="_ weights offsets bias mask", weight_ports=(1,)),
    "DequantizeLinear": DEQUANTIZE,
    "Div": DIVIDE,
    "DynamicQuantizeLinear": OpSpec(family="quantization", outputs=("y", "scale", "zero_point")),
    "Einsum": EINSUM,
    "Elu": ACTIVATION,
    "Equal": ELEMENTWISE,
    "Erf": UNARY,
    "Exp": UNARY,
    "Expand": LAYOUT.derive("Broadcast", "_ shape"),
    "Flatten": REARRANGE,
    "Floor": UNARY,
    "Gather": GATHER,
    "GatherElements": LAYOUT,
    "GatherND": LAYOUT,
    "Gelu": ACTIVATION,
    "Gemm": LINEAR.derive(operands="_ _ bias", shape_rule="matmul", has_uniform_dtype=True),
    "GlobalAveragePool": POOL,
    "GlobalMaxPool": POOL,
    "Greater": ELEMENTWISE,
    "GreaterOrEqual": ELEMENTWISE.derive("GreaterEqual"),
    "GridSample": OTHER,
    "GroupNormalization": NORMALIZATION.derive(operands="_ scale bias"),
    "GRU": RECURRENT.derive(operands=_RECURRENT_OPERANDS, outputs="Y Y_h", weight_ports=(1, 2)),
    "HardSigmoid": ACTIVATION,
    "HardSwish": ACTIVATION.derive("HSwish"),
    "Identity": IDENTITY,
    "If": IF,
    "Initializer": CONSTANT,
    "Input": INPUT,
    "InstanceNormalization": NORMALIZATION.derive(operands="_ scale bias"),
    "IsInf": UNARY,
    "IsNaN": UNARY,
    "LayerNormalization": NORMALIZATION.derive(operands="_ scale bias"),
    "LeakyRelu": ACTIVATION,
    "Less": ELEMENTWISE,
    "LessOrEqual": ELEMENTWISE.derive("LessEqual"),
    "Log": UNARY,
    "LogSoftmax": ACTIVATION,
    "LpNormalization": NORMALIZATION,
    "LRN": NORMALIZATION,
    "LSTM": RECURRENT.derive(
        operands=f"{_RECURRENT_OPERANDS} initial_c P",
        outputs="Y Y_h Y_c",
        weight_ports=(1, 2),
        gate_order="iofc",
    ),
    "MatMul": MATMUL.derive(shape_rule="matmul", has_uniform_dtype=True),
    "MatMulInteger": LINEAR.derive(operands="_ _ zero_point weight_zero_point"),
    "Max": ARITHMETIC.derive("Maximum"),
    "MaxPool": POOL.derive(shape_rule="outputs alike"),
    "Mean": ELEMENTWISE,
    "MeanVarianceNormalization": NORMALIZATION,
    "Min": ARITHMETIC.derive("Minimum"),
    "Mish": ACTIVATION,
    "Mod": ELEMENTWISE,
    "Mul": MULTIPLY,
    "Multinomial": RANDOM,
    "Neg": UNARY.derive("Negative"),
    "NonMaxSuppression": DATA_DEPENDENT,
    "NonZero": DATA_DEPENDENT,
    "Not": UNARY.derive("LogicalNot"),
    "OneHot": RESIZE,
    "Or": ELEMENTWISE.derive("LogicalOr"),
    "Output": OUTPUT.derive(is_alias=True),
    "Pad": LAYOUT.derive(operands="_ pads value axes"),
    "Pow": POWER,
    "PRelu": ACTIVATION,
    "QLinearConv": CONVOLUTION.derive(operands=f"{QUANTIZED_OPERANDS} bias", weight_ports=(3,)),
    "QLinearMatMul": LINEAR.derive(operands=QUANTIZED_OPERANDS, weight_ports=(3,)),
    "QuantizeLinear": QUANTIZE,
    "RandomNormal": RANDOM,
    "RandomNormalLike": RANDOM,
    "RandomUniform": RANDOM,
    "RandomUniformLike": RANDOM,
    "Range": LAYOUT,
    "Reciprocal": UNARY,
    "ReduceL1": REDUCE,
    "ReduceL2": REDUCE,
    "ReduceLogSum": REDUCE,
    "ReduceLogSumExp": REDUCE,
    "ReduceMax": REDUCE,
    "ReduceMean": REDUCE,
    "ReduceMin": REDUCE,
    "ReduceProd": REDUCE,
    "ReduceSum": REDUCE,
    "ReduceSumSquare": REDUCE,
    "Relu": RECTIFIER,
    "Reshape": RESHAPE,
    "Resize": RESIZE.derive("Interpolate"),
    "RMSNormalization": NORMALIZATION.derive(operands="_ scale bias"),
    "RNN": RECURRENT.derive(operands=_RECURRENT_OPERANDS, outputs="Y Y_h", weight_ports=(1, 2)),
    "RotaryEmbedding": OTHER,
    "Round": UNARY,
    "ScatterElements": LAYOUT,
    "ScatterND": LAYOUT,
    "Selu": ACTIVATION,
    "Shape": SHAPE_QUERY.derive("ShapeOf"),
    "Sigmoid": ACTIVATION.derive(has_uniform_dtype=True),
    "Sign": UNARY,
    "Sin": UNARY,
    "Sinh": UNARY,
    "Size": SHAPE_QUERY,
    "Slice": LAYOUT.derive(operands="_ start stop axes step"),
    "Softmax": ACTIVATION.derive(has_uniform_dtype=True),
    "Softplus": ACTIVATION,
    "Softsign": ACTIVATION,
    "Split": LAYOUT.derive(operands="_ lengths"),
    "Sqrt": UNARY,
    "Squeeze": REARRANGE.derive(operands="_ axes"),
    "Sub": SUBTRACT,
    "Sum": ARITHMETIC,
    "Swish": ACTIVATION,
    "Tan": UNARY,
    "Tanh": ACTIVATION.derive(has_uniform_dtype=True),
    "ThresholdedRelu": ACTIVATION,
    "Tile": LAYOUT.derive(operands="_ repeats"),
    "TopK": TOP_K,
    "Transpose": REARRANGE.derive(shape_rule="transpose by attribute"),
    "Trilu": OTHER,
    "Unique": DATA_DEPENDENT,
    "Unsqueeze": REARRANGE.derive(operands="_ axes"),
    "Upsample": RESIZE.derive("Interpolate"),
    "Where": ELEMENTWISE.derive("Select"),
    "Xor": ELEMENTWISE.derive("LogicalXor"),
}

ATTRIBUTES = AttributeRules(
    is_typed=True,
    dtype_attrs=parse_name_set("to"),
    dtype_code_attrs=parse_name_set(
        "to dtype output_dtype output_datatype stash_type softmax_precision"
    ),
    target_dtype_attr="to",
    seed_attrs=("seed",),
    transpose_attrs=("transA", "transB"),
    defaults={"auto_pad": ("NOTSET",)},
    fill_defaults={"strides": 1, "dilations": 1, "pads": 0, "output_padding": 0},
    hidden_values={
        "auto_pad": ("NOTSET",),
        **dict.fromkeys(("strides", "dilations", "group"), (1,)),
        **dict.fromkeys(("pads", "transA", "transB", "allowzero", "ceil_mode"), (0,)),
    },
)

_DEFAULT_ACTIVATIONS = {
    "LSTM": ("Sigmoid", "Tanh", "Tanh"),
    "GRU": ("Sigmoid", "Tanh"),
    "RNN": ("Tanh",),
}
# In the order of their codes, so that a snapshot can be drawn without the onnx package.
_TENSOR_PROTO_TYPES = """
    UNDEFINED FLOAT UINT8 INT8 UINT16 INT16 INT32 INT64 STRING BOOL FLOAT16 DOUBLE UINT32
    UINT64 COMPLEX64 COMPLEX128 BFLOAT16 FLOAT8E4M3FN FLOAT8E4M3FNUZ FLOAT8E5M2 FLOAT8E5M2FNUZ UINT4
    INT4 FLOAT4E2M1 FLOAT8E8M0 UINT2 INT2 FLOAT6E2M3 FLOAT6E3M2"""
_TYPE_NAMES = dict(enumerate(_TENSOR_PROTO_TYPES.split()))
_FIRST_BROADCAST_OPSET = 7  # earlier opsets control broadcasting with attributes


def split_version(version: str | None) -> tuple[str, int]:
    """Return ``("", 13)`` for ``onnx:13``, and ``("my.domain", 1)`` for ``my.domain:1``."""
    domain, _, number = (version or "").rpartition(":")
    return "" if domain == "onnx" else domain, int(number[:9]) if number.isdecimal() else 0


@lru_cache(maxsize=1024)
def get_op_version(op: str, domain: str, opset: int) -> str:
    """Return the version of the schema of `op` in `opset`, which may date from an earlier opset."""
    schema = get_schema(op, domain, opset)
    return f"{domain or 'onnx'}:{schema.since_version if schema else opset}"


@lru_cache(maxsize=1024)
def get_schema(op: str, domain: str, opset: int) -> Any:
    """Return the schema of `op`, or None if there is none or onnx is not installed."""
    if find_spec("onnx") is None:
        return None
    import onnx

    try:
        return onnx.defs.get_schema(op, opset, domain)
    except onnx.defs.SchemaError, TypeError:
        return None


def _specialize_spec(spec: OpSpec, version: str | None) -> OpSpec:
    domain, number = split_version(version)
    if domain:
        return spec.as_custom_op()
    if spec.shape_rule == "broadcast" and number < _FIRST_BROADCAST_OPSET:
        return spec._replace(shape_rule=None)
    return spec


def _select_version(op: str, opsets: Mapping[str, int]) -> str | None:
    for domain, opset in opsets.items():
        if get_schema(op, domain, opset):
            return get_op_version(op, domain, opset)
    return None


def _get_required_opsets(version: str | None) -> Mapping[str, int]:
    return dict([split_version(version)]) if version else {}


def _get_domain(version: str | None) -> str:
    return split_version(version)[0]


def _get_dtype_name(value: Any) -> str | None:
    """Return the name of a TensorProto type code. A new node may have an irdot dtype instead."""
    return value if isinstance(value, str) else _TYPE_NAMES.get(value)


def _infer_attribute_type(value: Any) -> str | None:
    items = value if isinstance(value, tuple) else (value,)
    type_name = "INT"
    if any(isinstance(item, float | str) for item in items):
        type_name = "STRING" if isinstance(items[0], str) else "FLOAT"
    return f"{type_name}S" if isinstance(value, tuple) else type_name


def _infer_default(op: str, name: str, shapes: Sequence[Any]) -> Any:
    """Return a default that depends on `shapes`, which ONNX specifies only in prose."""
    data, weights, recurrence = (*shapes, None, None, None)[:3]
    if name == "kernel_shape" and op in OPS and OPS[op].weight_ports == (1,) and weights:
        return weights[2:]
    if name == "perm" and data:
        return tuple(reversed(range(len(data))))
    if name == "axes" and op.startswith("Reduce") and data:
        return tuple(range(len(data)))
    if name == "end" and op == "Shape" and data:
        return len(data)
    if name == "hidden_size" and recurrence:
        return recurrence[-1]
    if name == "activations" and weights and weights[0] in (1, 2):  # dim 0 is num_directions
        return _DEFAULT_ACTIVATIONS.get(op, ()) * weights[0]
    return None


@lru_cache(maxsize=1024)
def _get_schema_defaults(op: str, version: str | None) -> Mapping[str, Any]:
    schema = get_schema(op, *split_version(version))
    if schema is None:
        return {}
    import onnx

    defaults = {}
    for name, attribute in schema.attributes.items():
        if attribute.default_value.type:
            value = onnx.helper.get_attribute_value(attribute.default_value)
            items = value if isinstance(value, list) else [value]
            defaults[name] = tuple(i.decode() if isinstance(i, bytes) else i for i in items)
    return defaults


DIALECT = Dialect(
    OPS,
    ATTRIBUTES,
    "onnx",
    ignores_case=False,
    constant_op="Initializer",
    input_op="Input",
    output_op="Output",
    requires_typed_io=True,
    has_named_values=True,
    extensions=("onnxruntime",),
    specialize_spec=_specialize_spec,
    select_version=_select_version,
    get_required_opsets=_get_required_opsets,
    get_domain=_get_domain,
    infer_attribute_type=_infer_attribute_type,
    infer_default=_infer_default,
    get_dtype_name=_get_dtype_name,
    get_schema_defaults=_get_schema_defaults,
    canonicalize_attributes=canonicalize_onnx_attributes,
)
