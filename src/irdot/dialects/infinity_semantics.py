"""How ops use an infinite operand, by canonical op name."""

from typing import Literal

from irdot.dialects.spec import OpSpec, parse_name_set

InfinityUse = Literal[
    "limit",  # does not reach the output: a bound, a comparand, or read for its shape or dtype
    "fill",  # copied to some elements of the output, as by Select or Pad
    "join",  # concatenated with other tensors
    "move",  # its elements are selected, rearranged or converted, as by Gather or Reshape
    "add",  # an addend, which is valid only if it is an attention mask
    "mask",  # added to the scores that a softmax consumes
    "compute",  # the result is not finite
    "unknown",  # consumed by an unknown op, or by a node that is not an op
]

_LIMIT_OPS = parse_name_set(
    "equal notequal less lessequal greater greaterequal minimum maximum isinf isnan isfinite "
    "bucketize searchsorted"
)
# For these ops, the operands from the given port on are limits.
_FIRST_LIMIT_PORTS = {"clamp": 1, "convertlike": 1, "nonmaxsuppression": 2, "nmsrotated": 2}
_FILL_OPS = parse_name_set(
    "select pad trilu onehot scatter scatterelements scatternd scatterupdate scatterndupdate "
    "scatterelementsupdate slicescatter"
)
_ADD_OPS = parse_name_set("add sum")
_SOFTMAX_OPS = parse_name_set("softmax logsoftmax")
# No family is specific to attention, so the MAC formula identifies these ops.
_ATTENTION_FORMULAS = ("attention", "projected attention")
_FIRST_MASK_PORT = 3  # after query, key and value, or input, weights and bias
# A compressed Gather is a layout op, but it dequantizes, which is arithmetic on these operands.
_QUANTIZATION_OPERANDS = ("weight_scale", "weight_zero_point")


def classify_infinity_use(spec: OpSpec, port: int) -> InfinityUse:
    """Return how the op `spec` uses an infinite value at input `port`."""
    name = spec.canonical_name
    if (
        name in _LIMIT_OPS
        or spec.reads_shape_only
        or (name in _FIRST_LIMIT_PORTS and port >= _FIRST_LIMIT_PORTS[name])
    ):
        return "limit"
    if name in _FILL_OPS:
        return "fill"
    if name in _ADD_OPS:
        return "add"
    if name in _SOFTMAX_OPS or _is_attention_mask(spec, port):
        return "mask"
    if spec.shape_rule == "concat":
        return "join"
    if spec.family == "layout" and spec.get_operand_name(port) not in _QUANTIZATION_OPERANDS:
        return "move"
    if spec.role != "op" or (spec.mac_formula == "unknown" and spec.family == "other"):
        return "unknown"
    return "compute"


def _is_attention_mask(spec: OpSpec, port: int) -> bool:
    """Return whether `port` is a mask. ONNX Runtime's attention ops have a second, unnamed one."""
    may_be_mask = spec.mac_formula in _ATTENTION_FORMULAS and port >= _FIRST_MASK_PORT
    return may_be_mask and spec.get_operand_name(port) in ("mask", None)
