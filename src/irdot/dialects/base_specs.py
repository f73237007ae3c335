"""Base op specs, from which the op tables of all dialects are derived."""

from irdot.dialects.spec import OpSpec

OTHER = OpSpec()

INPUT = OpSpec("parameter", "input")
OUTPUT = OpSpec("result", "output")
CONSTANT = OpSpec("const", "const")
READ = OpSpec("readvalue", "read")
ASSIGN = OpSpec("assign", "assign")
IF = OpSpec(is_conditional=True)
RANDOM = OpSpec(is_random=True)
DATA_DEPENDENT = OpSpec(has_data_dependent_shape=True)
RESIZE = OpSpec(has_float_attribute_operands=True)

UNARY = OpSpec(shape_rule="same as input")
ELEMENTWISE = OpSpec(shape_rule="broadcast")
ARITHMETIC = ELEMENTWISE.derive(has_uniform_dtype=True)
ADD = ARITHMETIC.derive("Add", affine="add", is_commutative=True)
SUBTRACT = ARITHMETIC.derive("Subtract", decompression="shift", affine="subtract")
MULTIPLY = ARITHMETIC.derive(
    "Multiply", decompression="scale", affine="multiply", is_commutative=True
)
DIVIDE = ARITHMETIC.derive("Divide", affine="divide")
POWER = ELEMENTWISE.derive("Power", "_ exponent")
ACTIVATION = UNARY.derive(family="activation")
RECTIFIER = ACTIVATION.derive(has_uniform_dtype=True, affine="homogeneous")
NORMALIZATION = OpSpec(family="normalization")
BATCH_NORM = NORMALIZATION.derive(
    "BatchNormInference", "_ scale bias mean variance", affine="normalize"
)
POOL = OpSpec(family="reduction")
REDUCE = POOL.derive(operands="_ axes")
TOP_K = POOL.derive(operands="_ k", outputs="values indices", shape_rule="outputs alike")

LAYOUT = OpSpec(family="layout")
SHAPE_QUERY = LAYOUT.derive(reads_shape_only=True)
CONVERT = LAYOUT.derive("Convert", shape_rule="same as input", decompression="convert")
REARRANGE = LAYOUT.derive(decompression="rearrange")
IDENTITY = REARRANGE.derive(shape_rule="same as input", is_identity=True)
RESHAPE = REARRANGE.derive(operands="_ shape", shape_rule="reshape")
CONCAT = LAYOUT.derive(shape_rule="concat", has_uniform_dtype=True)
GATHER = LAYOUT.derive(operands="_ indices axis", weight_ports=(0,))

CONTRACTION = OpSpec(family="product", mac_formula="uncounted")
MATMUL = CONTRACTION.derive("MatMul", mac_formula="matmul", weight_ports=(1, 0))
LINEAR = CONTRACTION.derive(mac_formula="linear", weight_ports=(1,))
FULLY_CONNECTED = LINEAR.derive(output_channels_first=True)
CONVOLUTION = CONTRACTION.derive(
    operands="_ weights bias",
    mac_formula="convolution",
    weight_ports=(1,),
    output_channels_first=True,
)
DECONVOLUTION = CONTRACTION.derive(
    operands="_ weights", mac_formula="transposed convolution", weight_ports=(1,)
)
ATTENTION = CONTRACTION.derive(operands="_ key value mask scale", mac_formula="attention")
PROJECTED_ATTENTION = CONTRACTION.derive(mac_formula="projected attention", weight_ports=(1,))
RECURRENT = CONTRACTION.derive(mac_formula="recurrent", output_channels_first=True)
EINSUM = CONTRACTION.derive(mac_formula="einsum")
EMBEDDING = OpSpec(family="product", weight_ports=(0,))

QUANTIZER = OpSpec(family="quantization", is_quantizer=True, decompression="quantize")
QUANTIZE = QUANTIZER.derive(operands="_ scale zero_point")
DEQUANTIZE = QUANTIZE.derive(decompression="dequantize")

# An unknown op gets the first spec with a fragment that is a substring of its lower-case name.
_NAME_FRAGMENTS = (
    (OpSpec(family="quantization"), "quant"),
    (LAYOUT, "convert cast reorder"),
    (CONTRACTION, "attention sdpa lstm gru rnn einsum conv matmul gemm fullyconnected"),
    (OpSpec(family="product"), "linear embedding"),
    (NORMALIZATION, "norm mvn rms lrn grn"),
    (OpSpec(family="activation"), "elu sigmoid tanh swish silu mish softmax softplus clamp clip"),
    (POOL, "pool reduce topk argm cumsum"),
    (LAYOUT, "shape squeeze transpose permute concat split slice gather scatter broadcast expand"),
    (LAYOUT, "tile pad flatten range identity roll crop view"),
    (RANDOM, "random"),
)


def infer_spec_from_name(op: str) -> OpSpec:
    """Guess the spec of the unknown `op` from its name: ``MyGelu`` is an activation."""
    name = op.lower()
    for spec, fragments in _NAME_FRAGMENTS:
        if any(fragment in name for fragment in fragments.split()):
            return spec.derive(mac_formula=spec.mac_formula or "unknown")
    return OTHER.derive(mac_formula="unknown")
