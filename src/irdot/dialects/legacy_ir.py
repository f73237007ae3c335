"""OpenVINO IR before version 10, in which layers contain their weights."""

from irdot.dialects import openvino
from irdot.dialects.base_specs import (
    ACTIVATION,
    DECONVOLUTION,
    INPUT,
    LAYOUT,
    LINEAR,
    NORMALIZATION,
    OTHER,
    POOL,
    QUANTIZER,
    RESIZE,
)
from irdot.dialects.spec import Dialect, OpSpec, parse_name_set

OPS = {
    "Activation": ACTIVATION,
    "BatchNormalization": NORMALIZATION,
    "Crop": LAYOUT,
    "Deconvolution": DECONVOLUTION,
    "Eltwise": OTHER,
    "Flatten": LAYOUT,
    "FullyConnected": LINEAR,
    "Gemm": LINEAR,
    "InnerProduct": LINEAR,
    "Input": INPUT,
    "Interp": RESIZE,
    "Norm": NORMALIZATION,
    "Normalize": NORMALIZATION,
    "Permute": LAYOUT,
    "Pooling": POOL,
    "Quantize": QUANTIZER,
    "Resample": RESIZE,
    "ScaleShift": NORMALIZATION,
}
_UNCHANGED_RULES = ("concat", "same as input", "outputs alike", "even split")


def _specialize_spec(spec: OpSpec, version: str | None) -> OpSpec:
    """Drop most shape rules, since many ops of the same name now take different operands."""
    rule = spec.shape_rule if spec.shape_rule in _UNCHANGED_RULES else None
    return spec.as_nonstandard()._replace(shape_rule=rule)


DIALECT = Dialect(
    openvino.OPS | OPS,
    openvino.ATTRIBUTES._replace(
        enum_attrs=openvino.ATTRIBUTES.enum_attrs | parse_name_set("operation pool-method method")
    ),
    input_op="Input",
    output_op=None,
    forbids_zero_dims=True,
    has_implicit_inputs=True,
    specialize_spec=_specialize_spec,
)
