"""The non-tensor arguments of PyTorch ops: their defaults and their ONNX equivalents."""

from collections.abc import Mapping, Sequence
from typing import Any

from irdot.dialects.spec import AttributeRules, parse_name_set

MAX_SLICE_END = 2**63 - 1  # slices to the end of the axis
_MAX_SPLIT_OUTPUTS = 4096  # limits the list of split lengths
_NON_SEMANTIC_ATTRS = parse_name_set(
    "device layout pin_memory memory_format non_blocking cudnn_enabled cudnn_enable"
)
_SHARED_DEFAULTS = {
    "cudnn_enable": (0, 1),
    "pin_memory": (0,),
    "non_blocking": (0,),
    "layout": ("strided",),
    "keepdim": (0,),
    "ceil_mode": (0,),
    "groups": (1,),
    "approximate": ("none",),
    "is_causal": (0,),
    "dropout_p": (0,),
    "enable_gqa": (0,),
    "scale_grad_by_freq": (0,),
    "sparse": (0,),
    "implicit": (0,),
    "inplace": (0,),
    "step": (1,),
}

ATTRIBUTES = AttributeRules(
    is_typed=True,
    dtype_attrs=parse_name_set("dtype out_dtype"),
    target_dtype_attr="dtype",
    defaults=_SHARED_DEFAULTS,
    fill_defaults={"padding": 0, "dilation": 1, "output_padding": 0},
    hidden_attrs=_NON_SEMANTIC_ATTRS
    | parse_name_set("momentum in_channels out_channels in_features out_features"),
    hidden_values={
        **_SHARED_DEFAULTS,
        **dict.fromkeys(("stride", "dilation", "alpha", "beta", "affine"), (1,)),
        **dict.fromkeys(("padding", "output_padding", "transposed", "half_to_float"), (0,)),
        **dict.fromkeys(("train", "training", "return_indices"), (0,)),
        "track_running_stats": (1,),
        "padding_mode": ("zeros",),
        "end": (MAX_SLICE_END,),
    },
)

_ONNX_NAMES = {
    "dim": "axis",
    "keepdim": "keepdims",
    "eps": "epsilon",
    "dims": "perm",
    "size": "shape",
    "groups": "group",
    "is_causal": "causal",
    "negative_slope": "alpha",
    "split_sizes": "split",
    "start": "starts",
    "end": "ends",
}
_PER_SPATIAL_DIM = {"stride": "strides", "dilation": "dilations", "kernel_size": "kernel_shape"}
# These follow from the tensor types, or affect only training.
_REDUNDANT_ATTRS = _NON_SEMANTIC_ATTRS | parse_name_set(
    """dtype out_dtype normalized_shape momentum padding_idx half_to_float transposed inplace affine
    track_running_stats elementwise_affine in_channels out_channels in_features out_features
    num_features num_embeddings embedding_dim return_indices start_dim end_dim"""
)
_REDUCTIONS = parse_name_set("reducemean reducesum reduceprod reducemax reducemin")
_OPS_WITH_AXES = _REDUCTIONS | parse_name_set("squeeze unsqueeze slice")
# By canonical name. They are made explicit because other op sets may have other defaults.
_OP_DEFAULTS: dict[str, dict[str, Any]] = {
    **{op: {"keepdims": 0} for op in _REDUCTIONS},
    **{op: {"axis": 0} for op in ("concat", "split", "gather")},
    **{op: {"keepdims": 0} for op in ("argmax", "argmin")},
    **{op: {"correction": 1} for op in ("var", "std", "var_mean")},
    "pad": {"mode": "constant", "value": 0},
    "avgpool": {"count_include_pad": 1, "ceil_mode": 0},
    "maxpool": {"ceil_mode": 0},
    "gelu": {"approximate": "none"},
    "layernormalization": {"epsilon": 1e-5, "axis": -1},
    "leakyrelu": {"alpha": 0.01},
    "range": {"starts": 0},
    "reshape": {"shape": None, "allowzero": 1},
    "scaleddotproductattention": {"causal": 0},
    "slice": {"axis": 0, "starts": 0, "ends": MAX_SLICE_END},
}


def convert_to_onnx_attributes(
    canonical_name: str, attrs: Mapping[str, Any], shapes: Sequence[Any]
) -> dict[str, Any]:
    """Return `attrs` as ONNX attributes: ``dim0=0, dim1=1`` on a matrix gives ``perm=(1, 0)``.

    An attribute is None if it is computed at run time, or if `shapes` imply it or are unknown.
    """
    rank = len(shapes[0]) if shapes and shapes[0] is not None else None
    converted = _OP_DEFAULTS.get(canonical_name, {}) | {
        _ONNX_NAMES.get(name, name): None if is_port_reference(value) else value
        for name, value in attrs.items()
        if name not in _REDUNDANT_ATTRS and (value or name not in ("train", "training"))
    }
    if canonical_name == "transpose" and "perm" not in converted:
        return {"perm": _compute_permutation(converted, rank)}
    if canonical_name == "shapeof" and isinstance(axis := converted.get("axis"), int):
        return {"start": axis, "end": axis + 1 or MAX_SLICE_END}
    if canonical_name == "dequantizelinear":
        return {"axis": converted.get("axis")}
    if canonical_name == "identity":  # includes an inactive dropout
        return {}
    if canonical_name == "groupnormalization":  # the native op also takes its input sizes
        groups = converted.get("num_groups", converted.get("group"))
        return {"num_groups": groups, "epsilon": converted.get("epsilon", 1e-5)}
    if canonical_name == "split" and rank:
        return _convert_split(converted, shapes[0])
    if canonical_name == "pad" and rank and isinstance(pad := converted.get("pad"), tuple):
        del converted["pad"]
        sizes = (pad + (0, 0) * rank)[: 2 * rank]  # (begin, end) pairs, last dim first
        converted["pads"] = sizes[-2::-2] + sizes[::-2]
    if canonical_name in _OPS_WITH_AXES and "axis" in converted:
        converted["axes"] = converted.pop("axis")
    normalized_shape = attrs.get("normalized_shape")
    if canonical_name == "layernormalization" and isinstance(normalized_shape, tuple):
        converted["axis"] = -len(normalized_shape)
    if "convolution" in canonical_name or canonical_name in ("maxpool", "avgpool"):
        return _convert_window(canonical_name, converted, rank)
    return converted


def is_port_reference(value: Any) -> bool:
    """Return whether `value` refers to an input port, as ``in1`` does in ``size=(in1, -1)``."""
    if isinstance(value, tuple):
        return any(map(is_port_reference, value))
    return isinstance(value, str) and value.startswith("in") and value[2:].isdecimal()


def _compute_permutation(attrs: Mapping[str, Any], rank: int | None) -> tuple[int, ...] | None:
    """Return the permutation that swaps dim0 and dim1, or reverses all dims without them."""
    if not rank:
        return None
    perm = list(range(rank))
    if "dim0" not in attrs:
        return tuple(reversed(perm))
    first, second = attrs["dim0"], attrs.get("dim1")
    if not all(isinstance(dim, int) and -rank <= dim < rank for dim in (first, second)):
        return None
    perm[first], perm[attrs["dim1"]] = perm[attrs["dim1"]], perm[first]
    return tuple(perm)


def _convert_split(attrs: dict[str, Any], shape: Sequence[Any]) -> dict[str, Any]:
    """Return explicit lengths: on a dim of 10, ``split_size=4`` or ``chunks=3`` give 4, 4, 2."""
    axis = attrs["axis"]
    dim = shape[axis] if isinstance(axis, int) and -len(shape) <= axis < len(shape) else None
    size, chunks = attrs.get("split_size"), attrs.get("chunks")
    if isinstance(dim, int) and isinstance(chunks, int) and chunks > 0:
        size = -(-dim // chunks)  # rounds up
    if not (
        isinstance(dim, int) and isinstance(size, int) and 0 < dim <= size * _MAX_SPLIT_OUTPUTS
    ):
        return attrs
    return {"axis": axis, "split": tuple([min(size, dim - start) for start in range(0, dim, size)])}


def _convert_window(canonical_name: str, attrs: dict[str, Any], rank: int | None) -> dict[str, Any]:
    """Expand scalar window attributes to all spatial dims, and padding to both ends of each."""

    def expand_spatial(value: Any) -> Any:
        items = value if isinstance(value, tuple) else (value,)
        return items * max((rank or 3) - 2, 1) if len(items) == 1 else items

    if "pool" in canonical_name and not attrs.get("stride"):
        attrs["stride"] = attrs.get("kernel_size", 1)
    for aten_name, onnx_name in _PER_SPATIAL_DIM.items():
        sizes = expand_spatial(attrs.pop(aten_name, 1))
        if set(sizes) != {1} or (aten_name == "kernel_size" and "pool" in canonical_name and rank):
            attrs[onnx_name] = sizes
    padding = attrs.pop("padding", 0)
    if isinstance(padding, str):
        attrs["auto_pad"] = "SAME_UPPER" if padding == "same" else "VALID"
    elif padding is not None:
        attrs["pads"] = expand_spatial(padding) * 2
    if attrs.get("padding_mode") == "zeros":
        del attrs["padding_mode"]
    return attrs
