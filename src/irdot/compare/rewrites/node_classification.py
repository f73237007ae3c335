"""Classification of the changes to a matched node that keeps its op."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from irdot.compare.changes.field_changes import (
    TENSOR_TYPE_KINDS,
    FieldChange,
    FieldKind,
    get_field_kinds,
    is_wrapper_change,
)
from irdot.compare.rewrites.canonical_attributes import (
    collect_attributes,
    diff_attributes,
    is_cross_dialect,
)
from irdot.compare.rewrites.change_clusters import ChangeClusters
from irdot.compare.rewrites.constant_classification import sort_operand_changes
from irdot.compare.rewrites.grouping import ChangeGroup
from irdot.compare.rewrites.module_paths import get_module_path
from irdot.compare.rewrites.rewrite_descriptors import (
    FieldDescriptor,
    OpCountDescriptor,
    RenameDescriptor,
    RewriteDescriptor,
    TensorDescriptor,
    TensorKind,
)
from irdot.compare.weights.small_constants import SmallOperandReader
from irdot.graph import Node, are_incompatible, is_refinement
from irdot.graph.traversal import get_producer_keys

# Across dialects, the comparison of canonical attributes replaces these fields.
_DIALECT_FIELDS: frozenset[FieldKind] = frozenset({"op", "attribute", "version", "declaration"})


class NodeClassifier:
    def __init__(self, clusters: ChangeClusters, values: SmallOperandReader) -> None:
        self._clusters, self._scope, self._values = clusters, clusters.scope, values

    def classify_group(self, group: ChangeGroup, key: int) -> RewriteDescriptor:
        """Classify node `key` by its changed fields. A shape change with a local cause is omitted.

            before: Convolution(strides=1) -> [1,8,32,32]
            after:  Convolution(strides=2) -> [1,8,16,16]

        This is "fields_changed" with only the strides. Each Relu downstream is "types_followed".
        """
        scope = self._scope
        old, new = scope.before.nodes[key], scope.get_matched_node(key)
        fields = tuple(scope.changed.get(key, ()))
        changes = sort_operand_changes(group, self._values)
        name, module_path = new.name, get_module_path(scope.after, new)
        ops = ((old.op, 1),), ((new.op, 1),)
        if fields and old.spec.is_side_effect_only:
            return OpCountDescriptor("statements_changed", name, module_path=module_path)
        if is_cross_dialect(old, new) and old.role == "op":
            sides = (
                collect_attributes(*side, self._values)
                for side in ((scope.before, old), (scope.after, new))
            )
            attribute_changes = tuple(diff_attributes(*sides))
            is_converted = (
                get_field_kinds(fields) & _DIALECT_FIELDS
                or group.instance.new
                or group.instance.old
            )
            fields = tuple([field for field in fields if field.kind not in _DIALECT_FIELDS])
            if attribute_changes:
                return FieldDescriptor(
                    "fields_changed",
                    name,
                    new.op,
                    attribute_changes=attribute_changes,
                    module_path=module_path,
                    relation="at",
                    sites=(key,),
                )
            if is_converted and all(self._is_compatible(field, old) for field in fields):
                return OpCountDescriptor("translated", name, *ops, module_path=module_path)
        is_moved = old.role == "const" and old.op != new.op and old.dialect == new.dialect
        if is_moved and get_field_kinds(fields) <= {"tensor_names"}:
            return OpCountDescriptor("constants_moved", name, *ops, module_path=module_path)
        if not fields:
            return RenameDescriptor("renamed", name, old.name, module_path=module_path)
        kind = self._select_kind(old, new, fields)
        if kind != "fields_changed":
            return TensorDescriptor(kind, name, fields, changes, module_path=module_path)
        others = [f for f in _drop_wrapper_changes(fields, old, new) if f.kind != "tensor_names"]
        reported = [field for field in others if field.kind not in TENSOR_TYPE_KINDS] or others
        significant = tuple([_resolve_dtype_codes(field, new) for field in reported])
        return FieldDescriptor(
            kind, name, old.op, significant, module_path=module_path, relation="at", sites=(key,)
        )

    def _select_kind(
        self, old: Node, new: Node, fields: tuple[FieldChange, ...]
    ) -> TensorKind | Literal["fields_changed"]:
        kinds = get_field_kinds(fields)
        if kinds == {"tensor_names"}:
            return "tensors_renamed"
        kinds.discard("tensor_names")
        if kinds == {"values"}:
            return "values_changed"
        if kinds == {"position"}:
            return "inputs_reordered" if old.role == "input" else "outputs_reordered"
        other_fields = _drop_wrapper_changes(fields, old, new)
        if all(self._is_compatible(field, old) for field in other_fields):
            return "types_inferred" if len(other_fields) == len(fields) else "wrapped"
        is_tensor_change = get_field_kinds(other_fields) <= {*TENSOR_TYPE_KINDS, "tensor_names"}
        if is_tensor_change and self._has_cause_upstream(old):
            return "types_followed"
        return "fields_changed"

    def _is_compatible(self, field: FieldChange, node: Node) -> bool:
        """Return whether both values of `field` can describe one tensor.

        The shape of a graph input must not change, since callers depend on it.
        """
        if field.kind == "tensor_names":
            return True
        if field.kind not in TENSOR_TYPE_KINDS or (
            node.role == "const" and field.old not in ((), (None,))
        ):
            return False
        if not field.old or not field.new:
            return not field.old
        common_count = min(len(field.old), len(field.new))
        if len(field.old) != len(field.new) and not self._are_unused_from(common_count, node):
            return False
        sides = list(zip(field.old, field.new))
        if field.kind == "dtype":
            return all(a == b or None in (a, b) for a, b in sides)
        if node.role == "input" and not self._scope.parent:
            is_converted = is_cross_dialect(node, self._scope.get_matched_node(node.key))
            return all(
                a is None or (is_converted and is_refinement(a, b) and is_refinement(b, a))
                for a, b in sides
            )
        return not any(are_incompatible(a, b) for a, b in sides)

    def _are_unused_from(self, port: int, node: Node) -> bool:
        """Return whether the outputs from `port` on, which only one dialect has, are unused."""
        new = self._scope.get_matched_node(node.key)
        uses = [*self._scope.before.consumers[node.key], *self._scope.after.consumers[new.key]]
        return is_cross_dialect(node, new) and all(edge.source_port < port for edge in uses)

    def _has_cause_upstream(self, node: Node) -> bool:
        """Return whether anything upstream changed, since shapes can depend on distant values."""
        if node.role == "input":
            parent = self._scope.parent
            return parent is not None and parent.old in parent.scope.changed
        return bool(node.bodies) or node.key in self._downstream

    @cached_property
    def _downstream(self) -> set[int]:
        scope = self._scope
        downstream = {edge.target for edge in scope.edges_removed}
        downstream.update(self._clusters.get_keys_before(edge.target for edge in scope.edges_added))
        for node in scope.before.order:
            if any(key in downstream or key in scope.changed for key in get_producer_keys(node)):
                downstream.add(node.key)
        return downstream


def _drop_wrapper_changes(fields: Iterable[FieldChange], old: Node, new: Node) -> list[FieldChange]:
    return [f for f in fields if not (is_wrapper_change(f, old) or is_wrapper_change(f, new))]


def _resolve_dtype_codes(field: FieldChange, node: Node) -> FieldChange:
    """Return `field` with dtype names for dtype codes: ``FLOAT -> FLOAT16`` for ``1 -> 10``."""
    dialect = node.dialect_spec
    if field.kind != "attribute" or field.subject != dialect.attributes.target_dtype_attr:
        return field
    old, new = (
        dialect.get_dtype_name(v) or v if isinstance(v, int) else v for v in (field.old, field.new)
    )
    return field._replace(old=old, new=new)
