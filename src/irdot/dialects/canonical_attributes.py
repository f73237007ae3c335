"""Conversion of attributes to a form that all dialects share, which mostly follows OpenVINO.

Each function takes an op's canonical name and its attributes, which include its small constant
operands by name. A one-item list is passed as a scalar. An attribute without a rule is unchanged,
and so is reported as a difference. An attribute that is None matches any value in the other graph.
"""

from collections.abc import Mapping
from typing import Any

AttributeMap = Mapping[str, Any]

_ONNX_NAMES = {
    "approximate": "approximation_mode",
    "constant_value": "value",
    "cubic_coeff_a": "cube_coeff",
    "ends": "stop",
    "kernel_shape": "kernel",
    "keepdims": "keep_dims",
    "split": "lengths",
    "starts": "start",
    "transA": "transpose_a",
    "transB": "transpose_b",
}
# These follow from the tensor types and the weights.
_ONNX_REDUNDANT_ATTRS = (
    "to",
    "group",
    "saturate",
    "stash_type",
    "num_outputs",
    "K",
    "N",
    "bits",
    "block_size",
)
_OPENVINO_REDUNDANT_ATTRS = ("destination_type", "output_type", "index_element_type", "m_pythondiv")
_OPENVINO_NAMES = {"eps": "epsilon", "exclude-pad": "exclude_pad", "pad_mode": "mode"}
_OP_DEFAULTS: dict[str, dict[str, Any]] = {
    "reshape": {"special_zero": 1},
    "mvn": {"normalize_variance": 1, "eps_mode": "inside_sqrt"},
}
_DIRECTIONS = ("begin", "end")
_PER_SPATIAL_DIM = ("strides", "dilations", "kernel_shape")


def canonicalize_onnx_attributes(canonical_name: str, attrs: AttributeMap) -> AttributeMap:
    """Convert ``pads=(1, 1, 0, 0), allowzero=0`` to ``pads_begin=(1, 1), special_zero=1``."""
    canonical: dict[str, Any] = {}
    for name, value in attrs.items():
        new_name = _ONNX_NAMES.get(name, name)
        if name == "pads" and isinstance(value, tuple):
            half = len(value) // 2
            for direction, pads in zip(_DIRECTIONS, (value[:half], value[half:])):
                if any(pads):
                    canonical[f"pads_{direction}"] = pads if half > 1 else pads[0]
        elif name in _PER_SPATIAL_DIM and isinstance(value, tuple) and len(value) == 1:
            canonical[new_name] = value[0]
        elif name == "allowzero":
            canonical["special_zero"] = int(not value)
        elif name == "count_include_pad":
            canonical["exclude_pad"] = int(not value)
        elif name == "ceil_mode":
            canonical["rounding_type"] = "ceil" if value else "floor"
        elif name == "approximate" and value == "none":
            canonical["approximation_mode"] = "erf"
        elif name in ("auto_pad", "approximate", "mode"):
            canonical[new_name] = str(value).lower().replace("notset", "explicit")
        elif name not in _ONNX_REDUNDANT_ATTRS or (
            name == "block_size" and "space" in canonical_name
        ):
            canonical[new_name] = value
    if "conv" in canonical_name:
        canonical.pop("kernel", None)  # follows from the shape of the weights
    return _normalize_defaults(canonical_name, canonical)


def canonicalize_openvino_attributes(canonical_name: str, attrs: AttributeMap) -> AttributeMap:
    canonical = {
        _OPENVINO_NAMES.get(name, name): value
        for name, value in attrs.items()
        if name not in _OPENVINO_REDUNDANT_ATTRS
    }
    if canonical.get("rounding_type") == "ceil_torch":
        canonical["rounding_type"] = "ceil"
    if canonical_name == "broadcast" and canonical.get("mode") in ("numpy", "bidirectional"):
        del canonical["mode"]  # follows from the output shape
    if canonical_name == "maxpool":
        canonical.pop("axis", None)  # applies only to the indices output
    for direction in _DIRECTIONS:
        if not any(_as_tuple(canonical.get(f"pads_{direction}", 0))):
            canonical.pop(f"pads_{direction}", None)
    return _normalize_defaults(canonical_name, canonical)


def _normalize_defaults(canonical_name: str, attrs: dict[str, Any]) -> AttributeMap:
    """Return `attrs` with the op's defaults added, and without the entries that have no effect."""
    attrs = _OP_DEFAULTS.get(canonical_name, {}) | attrs
    if canonical_name == "reshape" and 0 not in _as_tuple(attrs.get("shape", 0)):
        attrs["special_zero"] = None  # irrelevant if the target shape has no 0
    if not attrs.keys() & {"pads_begin", "pads_end"}:
        attrs.pop("exclude_pad", None)
    lengths = _as_tuple(attrs.get("lengths"))
    if canonical_name == "split" and len(lengths) > 1 and len(set(lengths)) == 1:
        del attrs["lengths"]  # equal lengths are the default
    if canonical_name == "slice" and set(_as_tuple(attrs.get("step", 1))) == {1}:
        attrs.pop("step", None)
    return attrs


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)
