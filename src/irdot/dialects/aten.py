"""PyTorch ops: ATen, and the functions, methods and modules of a symbolic trace.

``torch.ops.aten.add.Tensor`` is the op ``add`` at the version ``aten.Tensor``. A symbolic trace
has the versions ``torch``, ``python``, ``method`` and ``nn``. A ``+variant`` suffix marks an
argument that changes the op's semantics. irdot synthesizes the nodes whose role is not "op".
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from irdot.dialects import base_specs
from irdot.dialects.aten_attributes import ATTRIBUTES, MAX_SLICE_END, convert_to_onnx_attributes
from irdot.dialects.base_specs import (
    ACTIVATION,
    CONTRACTION,
    DATA_DEPENDENT,
    ELEMENTWISE,
    LAYOUT,
    NORMALIZATION,
    OTHER,
    POOL,
    RANDOM,
    REARRANGE,
    RESIZE,
    SHAPE_QUERY,
    UNARY,
)
from irdot.dialects.canonical_attributes import canonicalize_onnx_attributes
from irdot.dialects.spec import Dialect, OpSpec, Role, parse_name_set

MODULE_VERSION = "nn"  # the version of a call to a torch.nn module
_STANDARD_NAMESPACES = (
    "aten",
    "prims",
    "higher_order",
    "quantized_decomposed",
    "torch",
    "python",
    "method",
)


def _set_arguments(spec: OpSpec, arguments: str) -> OpSpec:
    """Return `spec` with the names in `arguments`, in which ``self`` also matches ``input``.

    PyTorch promotes dtypes, so no op requires them to be equal.
    """
    return spec._replace(argument_names=tuple(arguments.split()), has_uniform_dtype=False)


def _make_binary(spec: OpSpec) -> OpSpec:
    return _set_arguments(spec, "self other")


def _make_interpolation(mode: str) -> OpSpec:
    """Return the spec for `mode`, which other op sets pass as an attribute of a single op."""
    return RESIZE.derive("Interpolate", defaults={"mode": mode})


def _map_ops(spec: OpSpec, names: str) -> dict[str, OpSpec]:
    return dict.fromkeys(names.split(), spec)


_CONVOLUTION = _set_arguments(
    base_specs.CONVOLUTION.derive("Convolution", shape_rule="convolution with bias"),
    "self weight bias",
)
_DECONVOLUTION = _set_arguments(
    base_specs.DECONVOLUTION.derive("ConvolutionBackpropData", "_ weights bias"), "self weight bias"
)
_LINEAR = _set_arguments(
    base_specs.FULLY_CONNECTED.derive("MatMul", "_ weights bias", shape_rule="linear"),
    "self weight bias",
)
_MATMUL = _set_arguments(
    base_specs.MATMUL.derive(shape_rule="matmul"), "self other|mat2|vec|tensor"
)
_ATTENTION = _set_arguments(
    base_specs.ATTENTION.derive("ScaledDotProductAttention"), "query key value attn_mask|attn_bias"
)
_BATCH_NORM = _set_arguments(base_specs.BATCH_NORM, "self weight bias running_mean running_var")
_NORM = _set_arguments(NORMALIZATION.derive(operands="_ scale bias"), "self weight bias")
_LAYER_NORM = _NORM.derive("LayerNormalization", defaults={"eps": 1e-5})
_QUANTIZE = _set_arguments(
    base_specs.QUANTIZE.derive("QuantizeLinear"), "self scale|scales zero_point|zero_points"
)
_DEQUANTIZE = _QUANTIZE.derive("DequantizeLinear", decompression="dequantize")
_VIEW = LAYOUT.derive(may_alias_input=True)
_RESHAPE = REARRANGE.derive("Reshape", shape_rule="reshape", may_alias_input=True)
_TRANSPOSE = REARRANGE.derive(
    "Transpose", shape_rule="transpose by attribute", may_alias_input=True
)
_COPY = base_specs.IDENTITY.derive("Identity")
_CONVERT = base_specs.CONVERT.derive(may_alias_input=True)  # a no-op if the dtype is unchanged
_SOFTMAX = ACTIVATION.derive("Softmax")
_BUFFER = base_specs.CONSTANT.derive(is_trainable=False)

OPS = {
    "input": base_specs.INPUT,
    "output": base_specs.OUTPUT,
    "parameter": base_specs.CONSTANT,
    **_map_ops(_BUFFER, "buffer constant scalar"),
    "read_buffer": base_specs.READ,
    "write_back": base_specs.ASSIGN,
    # Contractions
    **_map_ops(_CONVOLUTION, "conv1d conv2d conv3d convolution _convolution"),
    **_map_ops(_DECONVOLUTION, "conv_transpose1d conv_transpose2d conv_transpose3d"),
    "linear": _LINEAR,
    **_map_ops(_MATMUL, "matmul mm bmm mv dot"),
    "addmm": _set_arguments(
        base_specs.LINEAR.derive("Gemm", "_ _ bias", shape_rule="matmul"), "mat1 mat2 self"
    ),
    "baddbmm": _set_arguments(_MATMUL.derive(operands="_ _ bias"), "batch1 batch2 self"),
    "einsum": _set_arguments(base_specs.EINSUM, "tensors"),
    "embedding": _set_arguments(
        base_specs.EMBEDDING.derive("Gather", "_ indices"), "weight indices|self"
    ),
    **_map_ops(
        _ATTENTION,
        """scaled_dot_product_attention _scaled_dot_product_flash_attention_for_cpu
        _scaled_dot_product_flash_attention _scaled_dot_product_efficient_attention""",
    ),
    **_map_ops(CONTRACTION, "lstm gru rnn_tanh rnn_relu bilinear tensordot outer _int_mm"),
    # Normalizations
    **_map_ops(
        _BATCH_NORM,
        """batch_norm native_batch_norm _native_batch_norm_legit
        _native_batch_norm_legit_no_training _native_batch_norm_legit_functional""",
    ),
    **_map_ops(_LAYER_NORM, "layer_norm native_layer_norm"),
    **_map_ops(_NORM.derive("GroupNormalization"), "group_norm native_group_norm"),
    "instance_norm": _set_arguments(
        _NORM.derive("InstanceNormalization"), " ".join(_BATCH_NORM.argument_names)
    ),
    "rms_norm": _set_arguments(_NORM.derive("RMSNormalization"), "self weight"),
    "_weight_norm": _set_arguments(OTHER, "v g"),
    # Arithmetic
    "add": _make_binary(base_specs.ADD.derive(defaults={"alpha": 1})),
    "sub": _make_binary(base_specs.SUBTRACT.derive(defaults={"alpha": 1})),
    "rsub": _set_arguments(base_specs.SUBTRACT.derive(defaults={"alpha": 1}), "other self"),
    "mul": _make_binary(base_specs.MULTIPLY),
    **_map_ops(_make_binary(base_specs.DIVIDE), "div truediv"),
    **_map_ops(
        _make_binary(ELEMENTWISE), "floordiv floor_divide mod fmod remainder maximum minimum atan2"
    ),
    "pow": _set_arguments(base_specs.POWER, "self exponent|other"),
    "eq": _make_binary(ELEMENTWISE.derive("Equal")),
    "ne": _make_binary(ELEMENTWISE.derive("NotEqual")),
    "gt": _make_binary(ELEMENTWISE.derive("Greater")),
    "ge": _make_binary(ELEMENTWISE.derive("GreaterEqual")),
    "lt": _make_binary(ELEMENTWISE.derive("Less")),
    "le": _make_binary(ELEMENTWISE.derive("LessEqual")),
    "logical_and": _make_binary(ELEMENTWISE.derive("LogicalAnd")),
    "logical_or": _make_binary(ELEMENTWISE.derive("LogicalOr")),
    "logical_not": UNARY.derive("LogicalNot"),
    **_map_ops(_make_binary(ELEMENTWISE.derive("BitwiseAnd")), "bitwise_and __and__"),
    **_map_ops(_make_binary(ELEMENTWISE.derive("BitwiseOr")), "bitwise_or __or__"),
    "where": _set_arguments(ELEMENTWISE.derive("Select"), "condition self other"),
    "masked_fill": _set_arguments(ELEMENTWISE.derive("Select"), "mask value self"),
    "masked_fill_": _set_arguments(
        ELEMENTWISE.derive("masked_fill", "_ mask value"), "self mask value"
    ),
    "neg": UNARY.derive("Negative"),
    "ceil": UNARY.derive("Ceiling"),
    **_map_ops(
        UNARY,
        """abs acos asin atan bitwise_not cos cosh erf exp expm1 floor isinf isnan log log1p log2
        reciprocal round rsqrt sign sin sinh sqrt square tan tril triu trunc""",
    ),
    # Activations
    "relu": base_specs.RECTIFIER.derive(has_uniform_dtype=False),
    "silu": ACTIVATION.derive("Swish"),
    "hardswish": ACTIVATION.derive("HSwish"),
    "leaky_relu": ACTIVATION.derive("LeakyRelu"),
    "prelu": _set_arguments(ACTIVATION, "self weight"),
    "clamp": _set_arguments(
        ACTIVATION.derive("Clamp", "_ min max", shape_rule="broadcast"), "self min max"
    ),
    "hardtanh": _set_arguments(ACTIVATION.derive("Clamp", "_ min max"), "self min_val max_val"),
    **_map_ops(_SOFTMAX, "softmax _softmax _safe_softmax"),
    **_map_ops(ACTIVATION.derive("LogSoftmax"), "log_softmax _log_softmax"),
    **_map_ops(ACTIVATION, "celu elu gelu hardsigmoid mish relu6 selu sigmoid softplus tanh"),
    "glu": ACTIVATION.derive(shape_rule=None),
    # Reductions
    **_map_ops(POOL.derive("AvgPool"), "avg_pool1d avg_pool2d avg_pool3d"),
    **_map_ops(
        POOL.derive("MaxPool", shape_rule="outputs alike"),
        "max_pool1d max_pool2d max_pool3d max_pool2d_with_indices max_pool3d_with_indices",
    ),
    **_map_ops(
        POOL.derive("AdaptiveAvgPool"),
        "adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d",
    ),
    "mean": POOL.derive("ReduceMean"),
    "sum": POOL.derive("ReduceSum"),
    "prod": POOL.derive("ReduceProd"),
    "amax": POOL.derive("ReduceMax"),
    "amin": POOL.derive("ReduceMin"),
    **_map_ops(POOL, "all any argmax argmin cumsum linalg_vector_norm max min std var var_mean"),
    **_map_ops(POOL.derive(outputs="values indices", shape_rule="outputs alike"), "topk sort"),
    # Layout
    **_map_ops(_RESHAPE, "view reshape _unsafe_view flatten unflatten view_as reshape_as"),
    **_map_ops(_TRANSPOSE, "permute transpose t numpy_T"),
    **_map_ops(REARRANGE.derive(may_alias_input=True), "squeeze unsqueeze"),
    **_map_ops(_VIEW.derive("Broadcast"), "expand expand_as"),
    **_map_ops(_VIEW.derive("Split"), "split split_with_sizes chunk"),
    **_map_ops(_VIEW, "narrow unbind as_strided diagonal movedim unfold getitem"),
    "slice": _VIEW.derive(defaults={"dim": 0, "start": 0, "end": MAX_SLICE_END}),
    "select": _VIEW.derive("SelectIndex"),
    **_map_ops(_COPY, "clone lift_fresh_copy"),
    **_map_ops(_COPY.derive(may_alias_input=True), "alias contiguous detach detach_ lift_fresh"),
    **_map_ops(_CONVERT, "to float half bfloat16 double long int bool"),
    "type_as": _CONVERT.derive("ConvertLike"),
    "_to_copy": base_specs.CONVERT,
    **_map_ops(_COPY.derive(may_alias_input=True), "dropout feature_dropout"),
    **_map_ops(
        _set_arguments(base_specs.CONCAT.derive("Concat", defaults={"dim": 0}), "tensors"),
        "cat concat",
    ),
    "stack": _set_arguments(LAYOUT, "tensors"),
    "index_select": _set_arguments(base_specs.GATHER.derive("Gather"), "self index"),
    "gather": _set_arguments(LAYOUT.derive("GatherElements"), "self index"),
    "repeat": LAYOUT.derive("Tile"),
    **_map_ops(LAYOUT.derive("Pad"), "pad constant_pad_nd"),
    **_map_ops(
        LAYOUT,
        """copy fill flip index index_put pixel_shuffle repeat_interleave roll scatter
        select_scatter slice_scatter empty ones zeros""",
    ),
    "scalar_tensor": _set_arguments(base_specs.CONVERT, "s"),
    "full": _set_arguments(LAYOUT.derive("Broadcast"), "fill_value"),
    **_map_ops(_set_arguments(LAYOUT, "self fill_value"), "full_like new_full"),
    "arange": LAYOUT.derive("Range"),
    **_map_ops(_make_interpolation("nearest"), "upsample_nearest1d upsample_nearest2d"),
    "upsample_bilinear2d": _make_interpolation("linear"),
    "upsample_bicubic2d": _make_interpolation("cubic"),
    "sym_size": SHAPE_QUERY.derive("ShapeOf"),
    **_map_ops(SHAPE_QUERY, "size sym_numel numel"),
    **_map_ops(LAYOUT, "empty_like ones_like zeros_like new_empty new_ones new_zeros"),
    **_map_ops(DATA_DEPENDENT, "nonzero masked_select unique_dim _unique2"),
    **_map_ops(OTHER, "item _local_scalar_dense"),
    **_map_ops(RANDOM, "rand rand_like randn randn_like randint randperm bernoulli multinomial"),
    **_map_ops(RANDOM, "normal uniform"),
    **_map_ops(
        SHAPE_QUERY.derive(is_side_effect_only=True),
        """_assert_tensor_metadata _assert_scalar _assert_async sym_constrain_range
        sym_constrain_range_for_size lazy_load_decompositions""",
    ),
    "_vmap_increment_nesting": OTHER.derive(is_side_effect_only=True, nesting_delta=1),
    "_vmap_decrement_nesting": OTHER.derive(is_side_effect_only=True, nesting_delta=-1),
    # Quantization
    **_map_ops(_QUANTIZE, "quantize_per_tensor quantize_per_channel"),
    **_map_ops(_DEQUANTIZE, "dequantize_per_tensor dequantize_per_channel"),
    **_map_ops(
        _QUANTIZE.derive("FakeQuantizeAffine"),
        "fake_quantize_per_tensor_affine fake_quantize_per_channel_affine",
    ),
    # Ops with bodies
    "cond": base_specs.IF.derive("If"),
    "while_loop": OTHER.derive("Loop"),
    **_map_ops(OTHER, "map_impl scan wrap_with_autocast invoke_subgraph"),
}
# Modules whose function name differs from the class name by more than case.
_MODULE_TO_FUNCTION = {
    "AdaptiveAvgPool1d": "adaptive_avg_pool1d",
    "AdaptiveAvgPool2d": "adaptive_avg_pool2d",
    "AvgPool1d": "avg_pool1d",
    "AvgPool2d": "avg_pool2d",
    **dict.fromkeys(("BatchNorm1d", "BatchNorm2d", "BatchNorm3d"), "batch_norm"),
    "ConvTranspose1d": "conv_transpose1d",
    "ConvTranspose2d": "conv_transpose2d",
    "ConvTranspose3d": "conv_transpose3d",
    "GroupNorm": "group_norm",
    "Identity": "alias",
    "LayerNorm": "layer_norm",
    "LeakyReLU": "leaky_relu",
    "LogSoftmax": "log_softmax",
    "MaxPool1d": "max_pool1d",
    "MaxPool2d": "max_pool2d",
    "RMSNorm": "rms_norm",
}
_SAME_NAME_MODULES = """
    Conv1d Conv2d Conv3d Dropout ELU Embedding Flatten GELU GLU GRU Hardsigmoid Hardswish
    Hardtanh LSTM Linear Mish PReLU ReLU ReLU6 SiLU Sigmoid Softmax Softplus Tanh"""
_MODULE_TO_FUNCTION |= {module: module.lower() for module in _SAME_NAME_MODULES.split()}
_IN_PLACE_OPS = """add sub mul div pow clamp relu silu sigmoid tanh hardtanh hardswish
    hardsigmoid leaky_relu elu gelu exp sqrt neg copy fill index_put scatter normal uniform"""


def _make_synonym(op: str, spec: OpSpec) -> OpSpec:
    """Return `spec` for a synonym of `op`, with the canonical name of `op`."""
    return spec._replace(canonical_name=spec.canonical_name or op)


OPS |= {module: _make_synonym(op, OPS[op]) for module, op in _MODULE_TO_FUNCTION.items()}
OPS |= {f"{op}_": _make_synonym(op, OPS[op]) for op in _IN_PLACE_OPS.split()}

_IN_PLACE_OPERATORS = parse_name_set(
    "__iand__ __ior__ __ixor__ __ilshift__ __irshift__ __setitem__"
)
_NON_MUTATING_OPS = parse_name_set("detach_ requires_grad_ and_ or_ not_ is_")
# Such as lifted_tensor_0, fc._frozen_param3, buffer_~3fa2c1 or add/scalar.
_AUTO_CONSTANT_NAME = re.compile(
    r"(.*\.)?(lifted_tensor_|_(tensor|param)_constant|_frozen_param|_(scale|zero_point)_|scalar_)"
    r"(~[0-9a-f]+|[0-9]+)(_[0-9]+)?|(parameter|buffer|constant)_~[0-9a-f]+|(.*/)?scalar[0-9]*"
)
_AUTO_INPUT_NAME = re.compile(r"(arg[0-9]+_[0-9]+|input_~[0-9a-f]+)")  # such as arg0_1


def is_in_place_op(op: str, attrs: Mapping[str, Any]) -> bool:
    """Return whether `op` mutates its first operand, as ``add_`` does."""
    if op.endswith("__"):
        return op in _IN_PLACE_OPERATORS
    has_suffix = op.endswith("_") and op not in _NON_MUTATING_OPS
    return has_suffix or op == "setitem" or bool(attrs.get("inplace"))


def get_version_variant(op: str, attrs: Mapping[str, Any], input_shapes: Sequence[Any]) -> str:
    """Return the variant that follows ``+`` in a version, or "" if the entry in `OPS` applies.

    `input_shapes` needs only the leading inputs.

        add(x, y, alpha=2)              alpha        not a plain sum
        conv2d(f32[3,8,8], weights)     unbatched    the first dim is the channels
        dropout(x, 0.1, train=True)     training     not an identity
    """
    spec = OPS.get(op, OTHER)
    if spec.affine and (attrs.get("alpha", 1) != 1 or attrs.get("rounding_mode")):
        return "alpha" if "alpha" in attrs else "rounding"
    if spec.mac_formula == "convolution":
        ranks = {len(shape) for shape in input_shapes[:2] if shape is not None}
        if attrs.get("transposed"):
            return "transposed"
        lacks_batch = len(ranks) > 1 and len(input_shapes[0]) == max(ranks) - 1
        return "unbatched" if lacks_batch else ""
    is_training = attrs.get("train") or attrs.get("training")
    if spec.is_identity and is_training and attrs.get("p", 1):
        return "training"
    return ""


def _specialize_spec(spec: OpSpec, version: str | None) -> OpSpec:
    base_version, _, variant = (version or "aten").partition("+")
    namespace, _, overload = base_version.partition(".")
    if variant == "transposed":
        return _DECONVOLUTION
    if variant == "training":
        return UNARY.derive("Dropout", is_random=True)
    if namespace not in (*_STANDARD_NAMESPACES, MODULE_VERSION):
        return spec.as_custom_op()
    is_bitcast = overload == "dtype" and spec.shape_rule == "reshape"
    if variant or is_bitcast:
        mac_formula = "uncounted" if spec.mac_formula else None
        return spec.as_nonstandard().derive(
            affine=None, is_commutative=False, decompression=None, mac_formula=mac_formula
        )
    if overload == "other" and spec.canonical_name in ("min", "max"):  # the binary overload
        binary_op = "minimum" if spec.canonical_name == "min" else "maximum"
        return _make_synonym(binary_op, OPS[binary_op])
    if "condition" in spec.argument_names and namespace == "method":  # x.where(condition, y)
        return spec._replace(argument_names=())
    return spec


def _infer_default(op: str, name: str, shapes: Sequence[Any]) -> Any:
    """Return the default stride of a convolution, 1. That of a pool is its kernel size instead."""
    is_convolution = "convolution" in (OPS.get(op, OTHER).mac_formula or "")
    if name == "stride" and is_convolution and shapes and shapes[0]:
        return (1,) * (len(shapes[0]) - 2)
    return None


def _get_namespace(version: str) -> str:
    return re.split("[.+]", version)[0]


def _is_auto_name(name: str, role: Role, version: str | None) -> bool:
    """Return whether `name` is auto-generated. torch.fx numbers calls: ``add``, ``add_1``."""
    if role == "const":
        return bool(_AUTO_CONSTANT_NAME.fullmatch(name))
    if role == "input":
        return bool(_AUTO_INPUT_NAME.fullmatch(name))
    return role == "op" and version != MODULE_VERSION


DIALECT = Dialect(
    OPS,
    ATTRIBUTES,
    "aten",
    has_synonyms=True,
    is_writable=False,
    ignores_case=False,
    constant_op="constant",
    input_op="input",
    output_op="output",
    specialize_spec=_specialize_spec,
    infer_default=_infer_default,
    convert_attributes=convert_to_onnx_attributes,
    canonicalize_attributes=canonicalize_onnx_attributes,
    is_auto_name=_is_auto_name,
    get_opset_name=_get_namespace,
)
