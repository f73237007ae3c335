"""Differences that a diff ignores because a version 1 snapshot could not represent them.

These rules need both graphs. The others are applied at load time, by
`formats/snapshot_migration.py`.
"""

from itertools import zip_longest

from irdot.compare.changes.field_changes import ABSENT, FieldChange
from irdot.compare.changes.node_changes import NodeComparer
from irdot.compare.options import DiffOptions
from irdot.dialects.model_optimizer import INTERNAL_ATTRS
from irdot.graph import (
    EDGE_ATTR_PREFIX,
    IO_TENSOR_KEY,
    SMALLEST_FLOAT32,
    Graph,
    Node,
    format_value,
    is_opaque,
    is_refinement,
    normalize_value,
)


def restrict_options(before: Graph, after: Graph, options: DiffOptions) -> DiffOptions:
    """Return `options` without the model-level comparisons that a version 1 graph cannot support.

    Version 1 has no opsets, metadata or provenance, and masks the counters in public node names.
    """
    if "version 1" not in before.missing_info | after.missing_info:
        return options
    return options.ignore_aspects(["metadata"])._replace(
        exact_public_names=False, reports_scope_caveats=False
    )


def create_node_comparer(before: Graph, after: Graph, options: DiffOptions) -> NodeComparer:
    """Return the comparer for the nodes of `before` and `after`, given their snapshot versions."""
    is_strict = (before.missing_info ^ after.missing_info).isdisjoint(
        ["version 1", "version 1 inference", "version 1 function"]
    )
    return (NodeComparer if is_strict else _Version1NodeComparer)(before, after, options)


class _Version1NodeComparer(NodeComparer):
    """Drops the differences that the version 1 `missing_info` of only one graph explains."""

    def compare_fields(self, a: Node, b: Node) -> list[FieldChange]:
        return [field for field in super().compare_fields(a, b) if not self._is_ignored(field, a)]

    def get_weight_names(self, a: Node, b: Node) -> set[str]:
        """Return the names of the weights to compare. Version 1 stored no arrays of edges."""
        names = super().get_weight_names(a, b)
        is_lossy = "version 1" in self._one_sided_info
        return {name for name in names if not (is_lossy and EDGE_ATTR_PREFIX.match(name))}

    def _is_ignored(self, field: FieldChange, node: Node) -> bool:
        """Return whether missing info explains the `field` of `node`, a node of `before`."""
        is_computed = node.role not in ("input", "const")
        is_inferred = is_computed and "version 1 inference" in self._one_sided_info
        if field.kind in ("shape", "dtype") and is_inferred:
            is_before = "version 1 inference" in self._before.missing_info
            pairs = zip_longest(*(field.old, field.new) if is_before else (field.new, field.old))
            if field.kind == "shape":
                return all(is_refinement(current, stored) for stored, current in pairs)
            return all(stored in (None, current) for stored, current in pairs)
        if field.kind == "version":
            return "version 1 function" in self._one_sided_info
        if "version 1" not in self._one_sided_info:
            return False
        match field.kind:
            case "shape":  # version 1 does not distinguish a scalar from an unknown rank
                pairs = zip_longest(field.old, field.new)
                return node.role != "input" and all(x == y or not (x or y) for x, y in pairs)
            case "attribute":
                return _is_lossy_attribute(
                    field, is_before="version 1" in self._before.missing_info
                )
            case "rt_info":  # the metadata of ONNX nodes was not stored
                return node.dialect_spec.has_named_values
            case "declared":  # version 1 gave a graph input the shape that its consumers declare
                source = node.inputs[field.port or 0].source
                return (
                    source is not None and IO_TENSOR_KEY in self._before.nodes[source].declarations
                )
        return field.kind == "declaration"


def _is_lossy_attribute(field: FieldChange, is_before: bool) -> bool:
    """Return whether version 1 omitted or approximated the value of the attribute `field`.

    It stored less of Python objects, edge attributes and Model Optimizer's bookkeeping, and rounded
    tiny floats to 0. `is_before` is true if `field.old` is the value from the snapshot.
    """
    stored, current = (field.old, field.new) if is_before else (field.new, field.old)
    if current is ABSENT:
        return False
    is_object = format_value(current).startswith("<") or is_opaque(current)
    if stored is ABSENT:
        name = field.subject
        return is_object or name in {*INTERNAL_ATTRS, "shape"} or bool(EDGE_ATTR_PREFIX.match(name))
    is_tiny = normalize_value(stored) == 0 and isinstance(normalize_value(current), float)
    is_tiny = is_tiny and abs(float(format_value(current))) < SMALLEST_FLOAT32
    return is_object or is_tiny or format_value(stored).startswith("<")
