"""The ops that ONNX Runtime's optimizers and quantizers create."""

from collections.abc import Mapping

from irdot.dialects import onnx
from irdot.dialects.base_specs import (
    ACTIVATION,
    ATTENTION,
    CONTRACTION,
    CONVOLUTION,
    DEQUANTIZE,
    FULLY_CONNECTED,
    GATHER,
    LINEAR,
    NORMALIZATION,
    OTHER,
    POOL,
    PROJECTED_ATTENTION,
    QUANTIZE,
    RECURRENT,
)
from irdot.dialects.spec import OpSpec

DOMAIN = "com.microsoft"
_WEIGHT_QUANTIZATION = "weight_scale weight_zero_point"
_QUANTIZED = "_ scale zero_point"
_QUANTIZED_UNARY = f"{_QUANTIZED} scale zero_point"
_QUANTIZED_BINARY = f"{_QUANTIZED} {_QUANTIZED_UNARY}"
_NOT_TRANSPOSED = {"alpha": 1, "transA": 0, "transB": 0, "transBatchA": 0, "transBatchB": 0}

OPS = {
    "Attention": PROJECTED_ATTENTION.derive(operands="_ weights bias mask past"),
    "BiasGelu": ACTIVATION.derive(operands="_ bias"),
    # In the com.microsoft.nchwc domain.
    "Conv": CONVOLUTION.derive(operands="_ weights bias sum", has_blocked_weights=True),
    "DequantizeLinear": DEQUANTIZE,
    "DynamicQuantizeLSTM": RECURRENT.derive(
        operands=f"_ W R B _ _ _ _ {_WEIGHT_QUANTIZATION} {_WEIGHT_QUANTIZATION}",
        weight_ports=(1, 2),
        output_channels_first=False,
    ),
    "DynamicQuantizeMatMul": LINEAR.derive(operands="_ _ weight_scale weight_zero_point bias"),
    "EmbedLayerNormalization": NORMALIZATION.derive(
        operands="_ _ words positions segments gamma beta mask", weight_ports=(2, 3, 4)
    ),
    "FastGelu": ACTIVATION.derive(operands="_ bias"),
    "FusedConv": CONVOLUTION,
    "FusedGemm": LINEAR.derive(operands="_ _ bias", defaults=_NOT_TRANSPOSED | {"beta": 1}),
    "FusedMatMul": LINEAR.derive(defaults=_NOT_TRANSPOSED),
    "FusedMatMulActivation": LINEAR,
    "GatherBlockQuantized": GATHER.derive(operands="_ indices weight_scale weight_zero_point"),
    "Gelu": ACTIVATION,
    "GemmFastGelu": LINEAR,
    "GemmFloat8": LINEAR.derive(operands="_ _ bias scale weight_scale scale"),
    "GroupNorm": NORMALIZATION.derive(operands="_ gamma beta"),
    "GroupQueryAttention": ATTENTION.derive(operands="_ key value past"),
    "MatMulBnb4": FULLY_CONNECTED.derive(operands="_ _ weight_scale"),
    "MatMulInteger16": LINEAR,
    "MatMulIntegerToFloat": LINEAR.derive(
        operands="_ _ scale weight_scale zero_point weight_zero_point bias"
    ),
    "MatMulNBits": FULLY_CONNECTED.derive(operands="_ _ weight_scale weight_zero_point _ bias"),
    "MultiHeadAttention": ATTENTION.derive(operands="_ key value bias mask _ past"),
    "NhwcConv": CONVOLUTION.derive(mac_formula="channels-last convolution"),
    "NhwcFusedConv": CONVOLUTION.derive(mac_formula="channels-last convolution"),
    "PackedAttention": CONTRACTION.derive(operands="_ weights bias", weight_ports=(1,)),
    "QAttention": PROJECTED_ATTENTION.derive(
        operands="_ weights bias scale weight_scale mask zero_point weight_zero_point past"
    ),
    "QGemm": LINEAR.derive(
        operands=f"{_QUANTIZED} weights {_WEIGHT_QUANTIZATION} bias scale zero_point",
        weight_ports=(3,),
    ),
    "QLinearAdd": OTHER.derive(operands=_QUANTIZED_BINARY),
    "QLinearAveragePool": POOL.derive(operands=_QUANTIZED_UNARY),
    "QLinearConv": onnx.OPS["QLinearConv"],
    "QLinearGlobalAveragePool": POOL.derive(operands=_QUANTIZED_UNARY),
    "QLinearLeakyRelu": OpSpec(family="activation").derive(operands=_QUANTIZED_UNARY),
    "QLinearMul": OTHER.derive(operands=_QUANTIZED_BINARY),
    "QLinearSigmoid": OpSpec(family="activation").derive(operands=_QUANTIZED_UNARY),
    "QLinearSoftmax": OpSpec(family="activation").derive(operands=_QUANTIZED_UNARY),
    "QuantizeLinear": QUANTIZE,
    "QuickGelu": ACTIVATION,
    "RotaryEmbedding": OTHER,
    "SkipLayerNormalization": NORMALIZATION.derive(operands="_ skip gamma beta bias"),
    "SkipSimplifiedLayerNormalization": NORMALIZATION.derive(operands="_ skip gamma bias"),
    "TransposeMatMul": LINEAR,
}


def _select_version(op: str, opsets: Mapping[str, int]) -> str | None:
    return f"{DOMAIN}:{opsets.get(DOMAIN, 1)}" if op in OPS else None


DIALECT = onnx.DIALECT._replace(
    ops=OPS, specialize_spec=lambda spec, version: spec, select_version=_select_version
)
