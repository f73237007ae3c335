"""Matched nodes whose function changed, which makes them part of the surrounding rewrite."""

from irdot.analysis.constants.affine_chains import is_layer
from irdot.analysis.constants.constant_operands import get_sole_consumer, iter_constant_operands
from irdot.compare.changes.field_changes import get_field_kinds
from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.rewrites.canonical_attributes import (
    collect_attributes,
    diff_attributes,
    is_cross_dialect,
)
from irdot.compare.weights.small_constants import SmallOperandReader
from irdot.graph import Graph, Node


def find_replaced_nodes(scope: ScopeDiff, values: SmallOperandReader) -> set[int]:
    """Return the keys in `scope.before` of matched nodes whose op changed or was fused or split."""
    replaced = {key for key in scope.changed if _has_op_changed(scope, key)}
    removed, added = set(scope.removed), set(scope.added)
    before = scope.before
    old_keys = removed | replaced
    new_keys = added | {scope.pairs[key] for key in replaced}
    for key in scope.pairs if removed or added else ():
        node = before.nodes[key]
        if node.role != "op" or key in before.constants or not node.inputs:
            continue
        is_fused = node.spec.weight_ports and (
            _has_affine_fusion_changed(scope, node, old_keys, new_keys)
            or _is_merged_or_split(scope, node, old_keys, new_keys)
        )
        if is_fused or (
            node.inputs[0].source in removed and _has_absorbed_producer(scope, node, added, values)
        ):
            replaced.add(key)
    return replaced


def _has_op_changed(scope: ScopeDiff, key: int) -> bool:
    """Return whether the op of node `key` changed, as when a fused node inherits its name."""
    if "op" not in get_field_kinds(scope.changed[key]):
        return False
    old, new = scope.before.nodes[key], scope.get_matched_node(key)
    return not (is_cross_dialect(old, new) and old.spec.canonical_name == new.spec.canonical_name)


def _has_affine_fusion_changed(
    scope: ScopeDiff, old: Node, old_keys: set[int], new_keys: set[int]
) -> bool:
    """Return whether the bias or scale after the layer `old` was fused into it, or split from it.

    before: Conv(x, w, b)                   BatchNormalization(Conv(x, w))
    after:  Add(Convolution(x, w), b)       Conv(x, w2, b2)
    """
    before, after, new = scope.before, scope.after, scope.get_matched_node(old.key)
    had_affine = _has_affine_consumer(before, old, old_keys)
    has_affine = _has_affine_consumer(after, new, new_keys)
    if not (had_affine or has_affine) or not (is_layer(before, old) and is_layer(after, new)):
        return False
    if _has_bias(before, old) != _has_bias(after, new):
        return True
    consumer = get_sole_consumer(before, old)
    is_scale_removed = (
        had_affine and consumer is not None and consumer.spec.affine not in ("add", "subtract")
    )
    return is_scale_removed and any(
        o.producer.key in old_keys or o.producer.key in scope.changed
        for o in iter_constant_operands(before, old)
    )


def _is_merged_or_split(
    scope: ScopeDiff, old: Node, old_keys: set[int], new_keys: set[int]
) -> bool:
    """Return whether the layer `old` has weights of another size, and a changed consumer.

    before: MatMul(x, q), MatMul(x, k), MatMul(x, v)
    after:  Split(MatMul(x, qkv))
    """
    sides = (scope.before, old, old_keys), (scope.after, scope.get_matched_node(old.key), new_keys)
    if not any(
        edge.target in keys for graph, node, keys in sides for edge in graph.consumers[node.key]
    ):
        return False
    a, b = (
        [o.size for o in iter_constant_operands(graph, node) if o.is_layer_weights]
        for graph, node, _ in sides
    )
    return bool(a and b) and a != b


def _has_affine_consumer(graph: Graph, layer: Node, structural: set[int]) -> bool:
    consumer = get_sole_consumer(graph, layer)
    return (
        consumer is not None
        and consumer.key in structural
        and consumer.spec.affine not in (None, "homogeneous")
        and any(iter_constant_operands(graph, consumer))
    )


def _has_bias(graph: Graph, layer: Node) -> bool:
    return any(operand.name == "bias" for operand in iter_constant_operands(graph, layer))


def _has_absorbed_producer(
    scope: ScopeDiff, old: Node, added: set[int], values: SmallOperandReader
) -> bool:
    """Return whether the attributes of `old` changed, given that its first producer was removed.

    before: Conv(Pad(x), pads=0)            Slice(Slice(x, axes=0), axes=1)
    after:  Conv(x, pads=1)                 Slice(x, axes=[0,1])
    """
    before, after, new = scope.before, scope.after, scope.get_matched_node(old.key)
    producer = before.nodes[old.producer_refs[0].node_key]
    if (
        producer.key in before.constants
        or producer.spec.family != "layout"
        or producer.spec.decompression == "convert"
        or not new.inputs
        or new.inputs[0].source in added
        or new.key in after.constants
    ):
        return False
    return any(
        diff_attributes(
            collect_attributes(before, old, values), collect_attributes(after, new, values)
        )
    )
