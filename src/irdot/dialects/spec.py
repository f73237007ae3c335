"""The records that describe a dialect: op specs, attribute rules and version hooks."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

# The dialect-independent function of a node in its graph. "read" and "assign" access a state
# variable. "data" occurs only in a networkx graph that was loaded with its data nodes.
Role = Literal["op", "input", "output", "const", "read", "assign", "data"]
# The category of an op. "product" is a contraction (MatMul, convolution, attention, embedding),
# and "layout" selects, rearranges or converts elements.
Family = Literal[
    "product", "normalization", "activation", "reduction", "quantization", "layout", "other"
]
# analysis/checks/shapes.py implements each rule.
ShapeRule = Literal[
    "broadcast",
    "broadcast to first",
    "same as input",
    "outputs alike",
    "even split",
    "matmul",
    "linear",
    "concat",
    "reshape",
    "transpose by operand",
    "transpose by attribute",
    "convolution",
    "grouped convolution",
    "convolution with bias",
]
# How analysis/statistics/mac_count.py counts the multiply-accumulates of an op.
MacFormula = Literal[
    "convolution",
    "channels-last convolution",
    "transposed convolution",
    "matmul",
    "linear",
    "einsum",
    "recurrent",
    "attention",
    "projected attention",
    "uncounted",  # performs MACs, but irdot has no formula for them
    "unknown",  # assumed to perform MACs if it has weights
]
# The step that an op performs in a weight decompression chain.
DecompressionStep = Literal["convert", "rearrange", "shift", "scale", "dequantize", "quantize"]
# The per-channel effect of an op whose other operands are constants. A homogeneous op satisfies
# f(k * x) = k * f(x), so a scale can be moved across it.
AffineKind = Literal["add", "subtract", "multiply", "divide", "normalize", "homogeneous"]

_EMPTY_MAPPING: Mapping[str, Any] = MappingProxyType({})


class OpSpec(NamedTuple):
    """The properties of one op. The defaults describe an unknown op."""

    canonical_name: str = ""  # lower case, shared across dialects; defaults to the op's name
    role: Role = "op"
    family: Family = "other"
    since_version: int = 1  # the opset of its newest version, if nodes are versioned individually
    operands: tuple[str, ...] = ()  # input names by port; "_" for an unnamed port
    outputs: tuple[str, ...] = ()
    defaults: Mapping[str, Any] = _EMPTY_MAPPING  # attribute defaults
    required_attrs: tuple[str, ...] = ()  # mandatory attributes, despite any dialect-wide default
    weight_ports: tuple[int, ...] = ()  # the inputs at which a constant counts as layer weights
    output_channels_first: bool = False  # output channels are the first weight dim, not the last
    has_blocked_weights: bool = False  # the weight layout has channel blocks, for SIMD
    gate_order: str = ""  # of an LSTM, one letter per slice of the output channels: "iofc"
    mac_formula: MacFormula | None = None
    shape_rule: ShapeRule | None = None
    decompression: DecompressionStep | None = None
    is_standard: bool = True  # known to have the semantics of its canonical name
    affine: AffineKind | None = None
    is_commutative: bool = False
    has_uniform_dtype: bool = False  # all inputs and outputs have the same dtype
    is_quantizer: bool = False  # sets the next op's precision, using calibrated constants
    reads_shape_only: bool = False
    is_random: bool = False
    has_data_dependent_shape: bool = False
    has_float_attribute_operands: bool = False  # its float constants are not learned
    is_identity: bool = False
    is_conditional: bool = False  # executes one of two bodies
    is_alias: bool = False  # a use of a value that shares the value's name
    may_alias_input: bool = False  # its outputs may share the memory of its first input
    is_side_effect_only: bool = False  # has no result, like an assertion
    nesting_delta: int = 0  # +1 if it enters a mode for the following ops, -1 if it exits one
    is_trainable: bool = True  # a constant that counts as a parameter even outside layer weights
    # Keyword names by port, where operands are passed by name. "|" separates alternatives.
    argument_names: tuple[str, ...] = ()

    def derive(
        self, canonical_name: str = "", operands: str = "", outputs: str = "", **fields: Any
    ) -> OpSpec:
        """Return a copy with `fields` replaced. `operands` and `outputs` are space-separated."""
        return self._replace(
            canonical_name=canonical_name.lower() or self.canonical_name,
            operands=tuple(operands.split()) or self.operands,
            outputs=tuple(outputs.split()) or self.outputs,
            **fields,
        )

    def as_nonstandard(self) -> OpSpec:
        """Return the spec of an op with this name and purpose, but possibly other rules."""
        return self._replace(is_standard=False, shape_rule=None, has_uniform_dtype=False)

    def as_custom_op(self) -> OpSpec:
        """Return the spec of a user-defined op that shares only its name with this one."""
        formula: MacFormula = "unknown" if self.mac_formula in (None, "unknown") else "uncounted"
        return OpSpec(self.canonical_name, family=self.family, mac_formula=formula).as_nonstandard()

    def get_operand_name(self, port: int) -> str | None:
        """Return the name of input `port`, or None if it is unnamed."""
        if port < len(self.operands) and self.operands[port] != "_":
            return self.operands[port]
        return None


class AttributeRules(NamedTuple):
    """The attribute conventions that apply to all ops of a dialect."""

    is_typed: bool = False  # strings are never parsed, so "007" is not a number
    is_literal: bool = False  # within one source, different representations are different values
    enum_attrs: frozenset[str] = frozenset()  # case-insensitive enumerations
    dtype_attrs: frozenset[str] = frozenset()
    dtype_code_attrs: frozenset[str] = frozenset()  # drawn as dtype names
    shape_attrs: frozenset[str] = frozenset()
    target_dtype_attr: str | None = None  # the output dtype of a conversion op
    # For each operand of a matrix product, the attribute that transposes it.
    transpose_attrs: tuple[str, ...] = ()
    wrapper_attrs: frozenset[str] = frozenset()  # added with one of `Dialect.wrapper_versions`
    string_list_attrs: frozenset[str] = frozenset()  # spaces after commas are ignored
    mask_attrs: frozenset[str] = frozenset()  # trailing zeros are optional
    # By op. In text, a list of one float is indistinguishable from a scalar.
    float_list_attrs: Mapping[str, frozenset[str]] = _EMPTY_MAPPING
    defaults: Mapping[str, tuple[Any, ...]] = _EMPTY_MAPPING  # all representations of each default
    fill_defaults: Mapping[str, int] = _EMPTY_MAPPING  # the default item of lists of any length
    # Maps an attribute to (values, other attributes): at those values, the others are ignored.
    derived_attrs: Mapping[str, tuple[tuple[str, ...], tuple[str, ...]]] = _EMPTY_MAPPING
    timing_attrs: frozenset[str] = frozenset()  # differ from run to run
    identifier_attrs: frozenset[str] = frozenset()  # differ between otherwise equal layers
    # The attributes of an input or a constant that give the shape and dtype of its tensor.
    tensor_shape_attr: str | None = None
    tensor_dtype_attr: str | None = None
    output_names_attr: str | None = None  # the names by which callers request an output
    microseconds_attr: str | None = None  # the node's execution time
    fused_layers_attr: str | None = None  # the names of the layers fused into the node
    precision_attr: str | None = None  # the dtype in which the node computes
    kernel_attr: str | None = None  # the implementation that ran
    output_layout_attrs: frozenset[str] = frozenset()  # the memory layout of the outputs
    seed_attrs: tuple[str, ...] = ()  # the seeds of a random op
    hidden_attrs: frozenset[str] = frozenset()  # omitted from node boxes
    hidden_values: Mapping[str, tuple[Any, ...]] = _EMPTY_MAPPING  # omitted at these values
    hides_zeros: bool = False  # omit other attributes that are zero, as the format writes all
    merged_attrs: Mapping[str, tuple[str, str]] = _EMPTY_MAPPING  # drawn as one if both are equal


class Dialect(NamedTuple):
    """An op set, and the conventions of the tools that produce it."""

    ops: Mapping[str, OpSpec]
    attributes: AttributeRules
    version_namespace: str = ""  # versions are comparable only within one namespace
    wrapper_versions: tuple[str, ...] = ()  # versions that wrap an op but keep its semantics
    has_synonyms: bool = False  # several ops share a canonical name
    ignores_case: bool = True  # in op names
    # The ops that irdot creates. If `output_op` is None, every unconsumed node is an output.
    constant_op: str = "Const"
    input_op: str = "Parameter"
    output_op: str | None = "Result"
    is_runnable: bool = True
    is_writable: bool = True  # irdot can save its runnable graphs
    requires_typed_io: bool = False  # graph inputs and outputs need a dtype and a rank
    # Every tensor needs a name, separate from node names. Inputs and outputs are identified by it.
    has_named_values: bool = False
    extensions: tuple[str, ...] = ()  # other dialects whose ops its models may contain
    forbids_zero_dims: bool = False
    has_implicit_inputs: bool = False  # an unconnected port is an input of the model or body
    # (spec, version) -> the spec of the op at that version.
    specialize_spec: Callable[[OpSpec, str | None], OpSpec] = lambda spec, version: spec
    # (op, model opsets) -> the version of a new node, or None for an unknown op.
    select_version: Callable[[str, Mapping[str, int]], str | None] = lambda op, opsets: None
    # (op, attribute name, input shapes) -> a default that depends on the shapes, or None.
    infer_default: Callable[[str, str, Sequence[Any]], Any] = lambda op, name, shapes: None
    # version -> the opsets that a model must import for a node of that version.
    get_required_opsets: Callable[[str | None], Mapping[str, int]] = lambda version: {}
    # version -> its domain; empty for the dialect's standard ops.
    get_domain: Callable[[str | None], str] = lambda version: ""
    # attribute value -> the dtype that it denotes, by irdot's or the dialect's name.
    get_dtype_name: Callable[[Any], str | None] = lambda value: str(value).lower()
    # attribute value -> the type that it is serialized as, or None if attributes are untyped.
    infer_attribute_type: Callable[[Any], str | None] = lambda value: None
    # (op, version) -> the attribute defaults that a library provides in addition to `ops`.
    get_schema_defaults: Callable[[str, str | None], Mapping[str, Any]] = lambda op, version: {}
    # (canonical name, attributes, input shapes) -> the attributes in the form that shape rules and
    # kernels expect. None if they already have that form.
    convert_attributes: (
        Callable[[str, Mapping[str, Any], Sequence[Any]], Mapping[str, Any]] | None
    ) = None
    # (canonical name, attributes) -> the attributes in the form that all dialects share.
    canonicalize_attributes: Callable[[str, Mapping[str, Any]], Mapping[str, Any]] = (
        lambda name, attrs: attrs
    )
    # (name, role, version) -> whether the name is auto-generated, if its pattern cannot show that.
    is_auto_name: Callable[[str, Role, str | None], bool] = lambda name, role, version: False
    # version -> the name of its op set, where nodes are versioned individually.
    get_opset_name: Callable[[str], str] = str
    # kernel name -> the name without its dtype suffix.
    strip_kernel_dtype: Callable[[str], str] = str


def parse_name_set(text: str) -> frozenset[str]:
    return frozenset(text.split())
