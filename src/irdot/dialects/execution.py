"""OpenVINO execution graphs, which consist of plugin ops."""

import re

from irdot.dialects import openvino
from irdot.dialects.base_specs import (
    ACTIVATION,
    ASSIGN,
    CONTRACTION,
    DECONVOLUTION,
    INPUT,
    LAYOUT,
    LINEAR,
    NORMALIZATION,
    OTHER,
    OUTPUT,
    POOL,
    READ,
    REARRANGE,
)
from irdot.dialects.spec import Dialect, parse_name_set

OPS = {
    "Activation": ACTIVATION,
    "Concatenation": LAYOUT.derive("Concat"),
    "Deconvolution": DECONVOLUTION,
    "Eltwise": OTHER,
    "FullyConnected": LINEAR.derive(operands="_ _ bias weight_scale weight_zero_point"),
    "Gemm": LINEAR,
    "Input": INPUT,
    "MemoryInput": READ,
    "MemoryOutput": ASSIGN,
    "Output": OUTPUT,
    "Pooling": POOL,
    "Reduce": POOL,
    "Reorder": REARRANGE,
    "RMS": NORMALIZATION,
    # These also represent LSTM and GRU, whose weights are at different ports.
    "RNNCell": CONTRACTION,
    "RNNSeq": CONTRACTION,
    "RoPE": OTHER,
    "ScaleShift": NORMALIZATION,
}


def _strip_kernel_dtype(kernel: str) -> str:
    """Return `kernel` without its dtype suffix: ``jit_avx2`` for ``jit_avx2_I8``."""
    return re.sub(r"_+(?:[A-Za-z]{1,2}[0-9]{1,2}|dynamic)$", "", kernel)


DIALECT = Dialect(
    openvino.OPS | OPS,
    openvino.ATTRIBUTES._replace(
        enum_attrs=parse_name_set("runtimePrecision outputPrecisions"),
        timing_attrs=parse_name_set("execTimeMcs execOrder"),
        microseconds_attr="execTimeMcs",
        fused_layers_attr="originalLayersNames",
        precision_attr="runtimePrecision",
        kernel_attr="primitiveType",
        output_layout_attrs=parse_name_set("outputLayouts outputPrecisions"),
        hidden_attrs=parse_name_set(
            "shape element_type output_names execOrder originalLayersNames outputLayouts "
            "outputPrecisions runtimePrecision"
        ),
        hidden_values={"execTimeMcs": ("not_executed",)},
    ),
    is_runnable=False,
    # A node may have other ops fused into it, and lacks the attributes of its op.
    specialize_spec=lambda spec, version: spec.as_nonstandard(),
    strip_kernel_dtype=_strip_kernel_dtype,
)
