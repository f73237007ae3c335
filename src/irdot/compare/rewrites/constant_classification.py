"""Classification of rewrite instances that consist only of constant subgraphs."""

from typing import Literal

from irdot.analysis.constants.constant_operands import ConstantOperand
from irdot.analysis.constants.weight_schemes import find_stored_constant, get_scheme
from irdot.compare.changes.field_changes import FieldChange, is_wrapper_change
from irdot.compare.rewrites.canonical_attributes import AttributeChange, is_cross_dialect
from irdot.compare.rewrites.change_clusters import ChangeClusters, SidedKey
from irdot.compare.rewrites.grouping import ChangeGroup
from irdot.compare.rewrites.module_paths import get_module_path
from irdot.compare.rewrites.rewrite_descriptors import (
    ChainOp,
    ConstantDescriptor,
    ConstantKind,
    TensorDescriptor,
    TensorKind,
)
from irdot.compare.rewrites.rewrite_instances import RewriteInstance
from irdot.compare.weights.anomalies import compute_rounding_limit
from irdot.compare.weights.results import OperandChange, OperandPair
from irdot.compare.weights.small_constants import SmallOperandReader
from irdot.graph import Graph, Node, Shape, count_elements, get_integer_range

_MAX_CHAIN_OPS = 6  # those nearest to the consumer are kept


def get_operand_change(pair: OperandPair, values: SmallOperandReader) -> OperandChange:
    """Return the change of `pair`. The result is cached, so measure the pair first."""
    if pair.change:
        return pair.change
    old, new = pair.old, pair.new
    module_path = get_module_path(new.graph, new.consumer)
    # A fused op often has a generated name, so the old consumer locates it better.
    if pair.channel_range or not new.graph.modules[new.consumer.key]:
        module_path = old.graph.modules[old.consumer.key] or module_path
    is_small = pair.is_dirty and old.is_small and new.is_small
    pair.change = OperandChange(
        consumer_name=new.consumer.name,
        op=new.consumer.op,
        module_path=module_path,
        role=pair.role,
        name=new.name or old.name,
        old_scheme=get_scheme(old),
        new_scheme=get_scheme(new),
        old_shape=old.tensor.shape,
        new_shape=new.tensor.shape,
        old_values=values.read_values(old) if is_small else None,
        new_values=values.read_values(new) if is_small else None,
        distance=pair.distance,
        is_rescaled=pair.is_rescaled,
        has_scaled_outputs=pair.has_scaled_outputs,
    )
    return pair.change


def sort_operand_changes(
    group: ChangeGroup, values: SmallOperandReader
) -> tuple[OperandChange, ...]:
    changes = [get_operand_change(pair, values) for pair in group.pairs]
    return tuple(sorted(changes, key=lambda change: -change.error))


def classify_operand(
    group: ChangeGroup, values: SmallOperandReader
) -> TensorDescriptor | ConstantDescriptor:
    """Classify a change of operand by its value on each side, whichever nodes compute it.

        before: Const f32 -> MatMul
        after:  Const i8 -> Convert -> Multiply -> MatMul

    This is "converted", and the MatMul is its site.
    """
    scope, instance = group.instance.scope, group.instance
    ranked = [(get_operand_change(pair, values), pair) for pair in group.pairs]
    ranked.sort(key=lambda item: (item[0].old_values == item[0].new_values, -item[0].error))
    change, pair = ranked[0]
    constants = [find_stored_constant(side) for side in (pair.old, pair.new)]
    name = (
        next((node.name for node in constants if not node.has_generated_name), "")
        or constants[-1].name
    )
    fields = [field for key in instance.kept for field in scope.changed.get(key, ())]
    is_requantized = _is_quantized_in_graph(pair.old) != _is_quantized_in_graph(pair.new)
    kind = "converted" if is_requantized else _select_operand_kind(change, pair, instance, fields)
    has_chains = is_requantized or kind == "constant_replaced"
    old, new = (
        _build_chain(o.graph, o.producer, set(o.chain)) if has_chains else ()
        for o in (pair.old, pair.new)
    )
    sites = tuple([pair.old.consumer.key for pair in group.pairs])
    if kind == "constant_replaced":
        return ConstantDescriptor(
            kind, name, old, new, module_path=change.module_path, relation="operand", sites=sites
        )
    return TensorDescriptor(
        kind,
        name,
        tuple([field for field in fields if field.kind in ("values", "attribute")]),
        tuple([change for change, _ in ranked]),
        old,
        new,
        module_path=change.module_path,
        relation="operand",
        sites=sites,
    )


def _is_quantized_in_graph(operand: ConstantOperand) -> bool:
    """Return whether ops quantize `operand`, whose scheme then shows only the stored floats."""
    return any(operand.graph.nodes[key].spec.decompression == "quantize" for key in operand.chain)


def _select_operand_kind(
    change: OperandChange, pair: OperandPair, instance: RewriteInstance, fields: list[FieldChange]
) -> TensorKind | Literal["constant_replaced"]:
    is_resized = pair.is_resized and change.old_values is None and not change.is_rescaled
    if change.old_scheme != change.new_scheme and not is_resized:
        is_index = all(
            get_integer_range(s.dtype) and not s.scaled
            for s in (change.old_scheme, change.new_scheme)
        )
        if change.old_values is not None and (
            change.error > compute_rounding_limit(change) or change.distance is None
        ):
            return "values_changed"
        is_same_tensor = not change.error and pair.old.tensor.dtype == pair.new.tensor.dtype
        is_promoted = _is_promoted(change, pair)
        if change.old_values is None or not (is_index or is_same_tensor or is_promoted):
            return "converted"
    if is_resized:
        return "constant_reshaped"
    if change.is_rescaled:
        return "rescaled"
    if change.error or change.old_values != change.new_values:
        return "values_changed"
    old_dims, new_dims = map(_strip_leading_ones, (change.old_shape, change.new_shape))
    if not pair.new.is_layer_weights and old_dims != new_dims:
        return "constant_reshaped"  # it broadcasts differently
    if change.distance is None:
        if _is_only_wrapped(instance):
            return "wrapped"
        has_new_values = any(field.kind == "values" for field in fields)
        return "values_changed" if has_new_values else "constant_replaced"
    is_existing = not instance.new and instance.edges_added and not pair.old.producer.inputs
    return "constants_merged" if is_existing else "constants_restated"


def _is_promoted(change: OperandChange, pair: OperandPair) -> bool:
    """Return whether a literal such as the 1 in ``x + 1`` took the dtype of x in a conversion."""
    is_integer = bool(get_integer_range(pair.old.tensor.dtype))
    is_equal = change.old_values == change.new_values
    return is_integer and is_equal and is_cross_dialect(pair.old.consumer, pair.new.consumer)


def _is_only_wrapped(instance: RewriteInstance) -> bool:
    """Return whether the only changes in `instance` are that ops were wrapped."""
    scope = instance.scope
    if instance.old or instance.new or instance.edges_added or instance.edges_removed:
        return False
    changes = [(key, field) for key in instance.kept for field in scope.changed.get(key, ())]
    return bool(changes) and all(
        is_wrapper_change(field, scope.get_matched_node(key)) for key, field in changes
    )


def _strip_leading_ones(shape: Shape) -> Shape:
    """Return `shape` without leading dims of 1, which broadcasting adds anyway."""
    while shape and shape[0] == 1:
        shape = shape[1:]
    return shape


def classify_unmatched_constants(
    instance: RewriteInstance, clusters: ChangeClusters, details: tuple[AttributeChange, ...]
) -> ConstantDescriptor:
    """Classify constants that have no consumer, or no counterpart on the other side."""
    before, after = instance.scope.before, instance.scope.after
    old, new = instance.old, instance.new
    last = before.nodes[old[-1]] if old else after.nodes[new[-1]]
    consumers = [edge.target for key in old for edge in before.consumers[key]]
    consumers += clusters.get_keys_before(
        edge.target for key in new for edge in after.consumers[key]
    )
    kept = [key for key in consumers if SidedKey("before", key) not in clusters.structural]
    if old:
        kind: ConstantKind = "constant_replaced" if new else "constant_removed"
    else:
        kind = "constant_inserted" if instance.edges_removed else "constant_added"
    return ConstantDescriptor(
        kind,
        last.name,
        old_chain=_build_chain(before, before.nodes[old[-1]], set(old)) if old else (),
        new_chain=_build_chain(after, after.nodes[new[-1]], set(new)) if new else (),
        details=details,
        relation="operand" if new else "input",
        sites=tuple(dict.fromkeys(kept)),
        module_path=get_module_path(before if old else after, last),
    )


def _build_chain(graph: Graph, last: Node, members: set[int]) -> tuple[ChainOp, ...]:
    """Return the ops from the stored weights to `last`, without scale and zero point branches."""
    chain: list[ChainOp] = []
    key: int | None = last.key
    while key in members and len(chain) < _MAX_CHAIN_OPS:
        node = graph.nodes[key]
        dtype = node.outputs[0].dtype if node.role == "const" and node.outputs else None
        chain.append(ChainOp(node.op, dtype))
        key = _find_weight_producer(graph, node)
    return tuple(reversed(chain))


def _find_weight_producer(graph: Graph, node: Node) -> int | None:
    """Return the producer of the first operand, or of the largest if `graph` has no port order."""
    if not node.inputs:
        return None
    if graph.has_ports:
        return node.inputs[0].source
    return max(
        node.inputs,
        key=lambda input_port: count_elements(graph.get_input_tensor(input_port).shape) or 0,
    ).source
