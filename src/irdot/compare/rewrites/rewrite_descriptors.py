"""Rewrite descriptors: the kind and values of one rewrite instance, in one record per family.

A descriptor holds no node, so it keeps no graph alive. The kind strings are stable.
"""

from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple, get_args

from irdot.analysis.constants.constant_operands import OperandRole
from irdot.compare.changes.field_changes import FieldChange
from irdot.compare.rewrites.canonical_attributes import AttributeChange
from irdot.compare.rewrites.change_clusters import Side
from irdot.compare.rewrites.quantizer_checks import QuantizerAnomaly
from irdot.compare.rewrites.rewrite_instances import RewriteInstance
from irdot.compare.rewrites.topology_outliers import TopologyHash
from irdot.compare.weights.results import FLOAT32_ERROR, OperandChange

OpKind = Literal[
    "replaced",
    "removed",
    "inserted",  # between a tensor and its consumers
    "added",  # as a new branch
    "folded",  # into a constant
    "unfolded",  # from a constant
    "moved",  # `old_ops` moved past `new_ops`
]
OpCountKind = Literal[
    "translated",  # into another dialect
    "constants_moved",  # to another op type
    "duplicates_removed",
    "statements_changed",  # ops without a result, such as assertions
]
TensorKind = Literal[
    "converted",  # to another dtype or quantization scheme
    "rescaled",
    "values_changed",
    "constant_reshaped",
    "constants_merged",  # an op consumes an equal constant that already existed
    "constants_restated",  # folded, reshaped, transposed or copied, with equal values
    "types_followed",  # shapes or dtypes that follow from a change upstream
    "types_inferred",  # shapes or dtypes that are unknown on one side
    "inputs_reordered",
    "outputs_reordered",
    "wrapped",  # see `Dialect.wrapper_versions`
    "tensors_renamed",
]
ConstantKind = Literal[
    "constant_replaced", "constant_removed", "constant_inserted", "constant_added"
]
EdgeKind = Literal[
    "operands_swapped",
    "control_edges_changed",
    "input_rewired",
    "input_disconnected",
    "input_connected",
]
LayerKind = Literal[
    "left_unfused",  # a layer of a family that is usually fused is a separate node
    "one_to_one",  # any other layer is a separate node
    "unaccounted",  # no node lists the layer, and the edges do not identify its node
    "wired_otherwise",  # the node has other producers than the layer has in the model
]
# In order of precedence: an instance of one kind may include the changes of those after it.
RuntimeKind = Literal[
    "no_longer_fused",  # layers were removed from their node
    "newly_fused",
    "fused_otherwise",  # both
    "op_changed",  # other nodes execute the same layers
    "precision_changed",
    "layers_changed",  # a node lists layers that the other graph does not list at all
    "kernel_changed",
]
CompilationKind = Literal[
    "constants_compiled",
    "shapes_compiled",  # nodes that depend only on shapes and constants
    "ends_compiled",  # inputs, outputs and variables
    "tensors_compiled",  # shapes, dtypes and layouts that follow from another change
    "stub_outputs",
    "adapters_renamed",  # their names encode layouts and neighbors
]
RewriteKind = Literal[
    OpKind,
    OpCountKind,
    TensorKind,
    ConstantKind,
    EdgeKind,
    LayerKind,
    RuntimeKind,
    CompilationKind,
    "fields_changed",
    "renamed",
    "fused",
    "shape_arithmetic",  # only of a Rewrite, whose descriptors then have several kinds
]
SEMANTICS_PRESERVING_KINDS: tuple[RewriteKind, ...] = (
    "constants_merged",
    "constants_restated",
    "constants_moved",
    "duplicates_removed",
    "statements_changed",
    "types_inferred",
    "wrapped",
    "renamed",
    "tensors_renamed",
    *get_args(CompilationKind),
)
# The sort order within a tier of a report. Any other kind has rank 0.
KIND_RANKS: dict[RewriteKind, int] = {
    "wired_otherwise": -7,
    "unaccounted": -6,
    "left_unfused": -5,
    "fused": -4,
    "no_longer_fused": -7,
    "fused_otherwise": -6,
    "newly_fused": -5,
    "op_changed": -4,
    "layers_changed": -3,
    "precision_changed": -2,
    "kernel_changed": -1,
    "one_to_one": 1,
}
# How an instance relates to its sites.
Relation = Literal[
    "at",  # it changes them
    "after",  # it is directly downstream of them
    "operand",  # it changes a constant operand of theirs
    "input",  # it removes a constant that they consume
]

# The node count of each op, in topological order.
OpCounts = tuple[tuple[str, int], ...]


class ChainOp(NamedTuple):
    """One op on the path from stored weights to their consumer."""

    op: str
    dtype: str | None  # of the stored constant only


class UnmatchedOperand(NamedTuple):
    """A large constant operand that only the ops of `side` have."""

    side: Side
    purpose: OperandRole
    fill: float | None  # if all its values are 0, or all are 1


class UnmatchedInputs(NamedTuple):
    """Data tensors that only the ops of `side` consume."""

    side: Side
    tensor_count: int


class MissingOperand(NamedTuple):
    """An operand that the new ops lack, although most instances of the rewrite have it."""

    name: str
    side: Side = "before"


# A difference between the ops before and after. Its `side` has it, or is None if both have a value.
type RewriteDetail = (
    AttributeChange | UnmatchedOperand | UnmatchedInputs | MissingOperand | QuantizerAnomaly
)


@dataclass(eq=False, repr=False)
class _Descriptor:
    """The kind and location of an instance. Each family narrows `kind`."""

    kind: RewriteKind
    node_name: str  # of the most representative node
    _: KW_ONLY
    module_path: str = ""  # or else a user-defined node name
    relation: Relation | None = None
    sites: tuple[int, ...] = ()  # node keys in the graph before
    is_on_shapes: bool = False  # it changes only shape arithmetic


@dataclass(eq=False, repr=False)
class OpDescriptor(_Descriptor):
    """Ops that were removed, added, replaced or moved."""

    kind: OpKind
    old_ops: OpCounts = ()
    new_ops: OpCounts = ()
    details: tuple[RewriteDetail, ...] = ()
    operands: tuple[OperandChange, ...] = ()  # the largest error first
    ports: frozenset[str] = frozenset()  # the names of the connected operands of the new ops
    constant_op: str = ""  # of the constant, if "folded" or "unfolded"
    topology: TopologyHash | None = None  # if "replaced"
    majority_count: int = 0  # of a topology outlier: the instances with the majority wiring


@dataclass(eq=False, repr=False)
class OpCountDescriptor(_Descriptor):
    """A change of ops that preserves semantics, so that only their counts are reported."""

    kind: OpCountKind
    old_ops: OpCounts = ()
    new_ops: OpCounts = ()


@dataclass(eq=False, repr=False)
class TensorDescriptor(_Descriptor):
    """A change to the constant operands or the output tensors of a matched node."""

    kind: TensorKind
    fields: tuple[FieldChange, ...]
    operands: tuple[OperandChange, ...]  # the largest error first
    old_chain: tuple[ChainOp, ...] = ()  # only if one side quantizes the operand in the graph
    new_chain: tuple[ChainOp, ...] = ()


@dataclass(eq=False, repr=False)
class ConstantDescriptor(_Descriptor):
    """A constant subgraph that was removed, added or replaced, without comparable values."""

    kind: ConstantKind
    old_chain: tuple[ChainOp, ...]
    new_chain: tuple[ChainOp, ...]
    details: tuple[AttributeChange, ...] = ()


@dataclass(eq=False, repr=False)
class EdgeDescriptor(_Descriptor):
    """A change to the input edges of a matched node of type `op`."""

    kind: EdgeKind
    op: str
    details: tuple[AttributeChange, ...] = ()


@dataclass(eq=False, repr=False)
class FieldDescriptor(_Descriptor):
    """A change to the fields of a matched node of type `op`."""

    kind: Literal["fields_changed"]
    op: str
    fields: tuple[FieldChange, ...] = ()
    attribute_changes: tuple[AttributeChange, ...] = ()  # in place of `fields`, across dialects


@dataclass(eq=False, repr=False)
class RenameDescriptor(_Descriptor):
    """A matched node that differs only in its name."""

    kind: Literal["renamed"]
    old_name: str


@dataclass(eq=False, repr=False)
class LayerDescriptor(_Descriptor):
    """A model layer of type `op` that is in no fusion of the execution graph, or is miswired."""

    kind: LayerKind
    op: str


@dataclass(eq=False, repr=False)
class FusionDescriptor(_Descriptor):
    """Several model layers that are one node of the execution graph, or the reverse."""

    kind: Literal["fused"]
    old_ops: OpCounts
    new_ops: OpCounts
    is_forward: bool  # the model is before, and the execution graph after
    unlisted_ops: OpCounts  # the layers that the node does not list, inferred from the edges
    unlisted_names: tuple[str, ...]


@dataclass(eq=False, repr=False)
class RuntimeDescriptor(_Descriptor):
    """A change to a node of type `op` between two execution graphs."""

    kind: RuntimeKind
    op: str
    precisions: tuple[str, str] | None  # before and after, if they differ
    kernels: tuple[str, str] | None
    old_ops: OpCounts = ()
    new_ops: OpCounts = ()
    removed_layers: tuple[str, ...] = ()  # the names of the layers that it no longer lists
    added_layers: tuple[str, ...] = ()


@dataclass(eq=False, repr=False)
class CompilationDescriptor(_Descriptor):
    """A change that every compilation makes."""

    kind: CompilationKind


# Not `type` statements, since `isinstance` accepts no such alias.
ExecutionDescriptor = LayerDescriptor | FusionDescriptor | RuntimeDescriptor | CompilationDescriptor
RewriteDescriptor = (
    OpDescriptor
    | OpCountDescriptor
    | TensorDescriptor
    | ConstantDescriptor
    | EdgeDescriptor
    | FieldDescriptor
    | RenameDescriptor
    | ExecutionDescriptor
)


class ClassifiedInstance(NamedTuple):
    instance: RewriteInstance
    descriptor: RewriteDescriptor


def get_op_counts(descriptor: RewriteDescriptor) -> tuple[OpCounts, OpCounts]:
    """Return the ops of `descriptor` before and after; both are empty if it changes no ops."""
    if isinstance(
        descriptor, (OpDescriptor, OpCountDescriptor, FusionDescriptor, RuntimeDescriptor)
    ):
        return descriptor.old_ops, descriptor.new_ops
    return ((descriptor.op, 1),) if descriptor.kind == "left_unfused" else (), ()


def get_operand_changes(descriptor: RewriteDescriptor) -> tuple[OperandChange, ...]:
    """Return the changes to constant operands that `descriptor` has, if any."""
    return descriptor.operands if isinstance(descriptor, (OpDescriptor, TensorDescriptor)) else ()


def find_conversion(descriptor: RewriteDescriptor) -> OperandChange | None:
    """Return the first operand whose quantization scheme changed; of replaced ops, only weights."""
    changes = [c for c in get_operand_changes(descriptor) if c.old_scheme != c.new_scheme]
    is_any_role = isinstance(descriptor, TensorDescriptor)
    return next((change for change in changes if is_any_role or change.role == "weights"), None)


def is_target_shape(detail: RewriteDetail) -> bool:
    """Return whether `detail` is the target shape of an op such as Reshape."""
    return isinstance(detail, AttributeChange) and detail.name == "shape"


def is_rounding(descriptor: RewriteDescriptor) -> bool:
    """Return whether a large constant changed by no more than float32 rounding."""
    return descriptor.kind == "values_changed" and any(
        not change.old_values and 0 < change.error < FLOAT32_ERROR
        for change in descriptor.operands[:1]
    )


def compute_rewrite_key(descriptor: RewriteDescriptor) -> Hashable:
    """Return a key that is equal for the instances of one rewrite, without names or values."""
    kind, ops = descriptor.kind, tuple(map(frozenset, get_op_counts(descriptor)))
    schemes = (change := find_conversion(descriptor)) and (change.old_scheme, change.new_scheme)
    match descriptor:
        case _ if (
            kind in SEMANTICS_PRESERVING_KINDS or kind == "translated" or is_rounding(descriptor)
        ):
            return (kind,)
        case OpDescriptor():
            return kind, ops, descriptor.is_on_shapes, schemes
        case TensorDescriptor(operands=[first, *_]):
            if descriptor.old_chain:
                return kind, first.role == "weights", descriptor.old_chain, descriptor.new_chain
            op = first.op if first.old_values is not None and kind != "converted" else ""
            return kind, first.role == "weights", op, first.is_rescaled, schemes
        case ConstantDescriptor():
            return kind, descriptor.old_chain, descriptor.new_chain, descriptor.is_on_shapes
        case EdgeDescriptor():
            return kind, descriptor.op, descriptor.is_on_shapes
        case FieldDescriptor(fields=fields, attribute_changes=changes):
            return kind, descriptor.op, *[f.key for f in fields], *[c.name for c in changes]
        case FusionDescriptor():
            return kind, ops, frozenset(descriptor.unlisted_ops)
        case RuntimeDescriptor():
            return kind, ops, descriptor.precisions, descriptor.kernels
    return kind, ops, descriptor.is_on_shapes


def compute_variant(descriptor: RewriteDescriptor, include_shapes: bool = True) -> Hashable:
    """Return the values that distinguish the instances of one rewrite.

    With `include_shapes=False`, target shapes are omitted: a correct pass varies them by layer.
    """
    match descriptor:
        case FieldDescriptor(fields=fields):
            return repr([(f.old, f.new) for f in fields]), descriptor.attribute_changes
        case TensorDescriptor(kind="values_changed", operands=operands):
            return frozenset([repr((change.old_values, change.new_values)) for change in operands])
        case TensorDescriptor(kind="constant_reshaped", operands=operands):
            return operands[0].old_shape, operands[0].new_shape
        case OpDescriptor() | ConstantDescriptor() | EdgeDescriptor():
            details = [
                detail
                for detail in descriptor.details
                if (include_shapes or not is_target_shape(detail))
                and (not descriptor.is_on_shapes or detail.side == "after")
            ]
            return repr(details), isinstance(descriptor, OpDescriptor) and descriptor.majority_count
    return None
