"""The changes between two execution graphs of one model."""

from collections import Counter

from irdot.compare.changes.field_changes import TENSOR_TYPE_KINDS, get_field_kinds
from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.execution.alignment import AlignedNodes, align_nodes
from irdot.compare.execution.change_assignment import InstanceCollector, count_ops
from irdot.compare.execution.dataflow import find_adapters
from irdot.compare.execution.fusions import get_display_name, parse_layer_names
from irdot.compare.rewrites.rewrite_descriptors import (
    ClassifiedInstance,
    CompilationDescriptor,
    FieldDescriptor,
    RenameDescriptor,
    RewriteDescriptor,
    RuntimeDescriptor,
    RuntimeKind,
)
from irdot.dialects.generated_names import get_name_pattern, is_generated
from irdot.graph import Node
from irdot.graph.traversal import get_producer_keys

# By whether layers were removed from a node, and whether layers were added to one.
_REGROUPING_KINDS: dict[tuple[bool, bool], RuntimeKind] = {
    (False, False): "op_changed",
    (False, True): "newly_fused",
    (True, False): "no_longer_fused",
    (True, True): "fused_otherwise",
}


def diff_execution_graphs(scope: ScopeDiff) -> list[ClassifiedInstance]:
    """Classify each node by its most significant change: fusion, precision, kernel, or other."""
    collector = InstanceCollector(scope)
    regrouped = set()
    for group in align_nodes(scope):
        if [scope.pairs.get(key) for key in group.old] != group.new or len(group.new) > 1:
            collector.add_replacement(_classify_regrouping(scope, group), group.old, group.new)
            regrouped.update(group.old)
    adapter_keys = find_adapters(scope.before)
    for key in collector.flow_before.producers:
        if key in regrouped or key not in scope.pairs:
            continue
        if key in scope.changed:
            collector.add_matched(_classify_node(scope, key), key)
        elif key in scope.renamed:
            old, new = scope.before.nodes[key].name, scope.get_matched_node(key).name
            collector.add_matched(
                CompilationDescriptor("adapters_renamed", new)
                if key in adapter_keys
                else RenameDescriptor("renamed", new, old),
                key,
            )
    return collector.finish()


def _classify_regrouping(scope: ScopeDiff, group: AlignedNodes) -> RuntimeDescriptor:
    """Return the descriptor of `group`, in which layers moved between nodes."""
    before = {name: a for name, (a, _) in group.layer_nodes.items()}
    after = {name: b for name, (_, b) in group.layer_nodes.items()}
    main = max(  # the node that lists the most layers, preferring matched nodes
        (scope.before.nodes[key] for key in group.old),
        key=lambda node: (node.key in scope.pairs, len(parse_layer_names(node))),
    )
    matched = scope.after.nodes[scope.pairs.get(main.key, group.new[-1])]
    removed = _find_split_layers(before, after, [main.name, *before])
    added = _find_split_layers(after, before, [main.name, *after])
    return RuntimeDescriptor(
        _REGROUPING_KINDS[bool(removed), bool(added)],
        get_display_name(main),
        main.op,
        *_compare_precision_and_kernel(scope, main, matched),
        old_ops=count_ops(scope.before, group.old),
        new_ops=count_ops(scope.after, group.new),
        removed_layers=removed,
        added_layers=added,
        sites=(main.key,),
    )


def _find_split_layers(
    together: dict[str, int], apart: dict[str, int], names: list[str]
) -> tuple[str, ...]:
    """Return the layers that share a node in `together` and are split from it in `apart`.

    Each node continues as the node of its first layer in `names`. With ``conv,add,relu`` together,
    and ``conv,add`` and ``relu`` apart, the result is ``relu``.
    """
    successors = {together[name]: apart[name] for name in reversed(names) if name in together}
    return tuple(name for name in together if apart[name] != successors[together[name]])


def _classify_node(scope: ScopeDiff, key: int) -> RewriteDescriptor:
    a, b, fields = scope.before.nodes[key], scope.get_matched_node(key), scope.changed[key]
    rules, kinds = a.dialect_spec.attributes, get_field_kinds(fields)
    attributes = {field.subject for field in fields if field.kind == "attribute"}
    precisions, kernels = _compare_precision_and_kernel(scope, a, b)
    descriptor = RuntimeDescriptor(
        "op_changed", get_display_name(b), a.op, precisions, kernels, sites=(key,)
    )
    if rules.fused_layers_attr in attributes and a.role == "op":
        descriptor.removed_layers = _find_exclusive_layers(a, b)
        descriptor.added_layers = _find_exclusive_layers(b, a)
    if "op" in kinds:
        descriptor.old_ops, descriptor.new_ops = ((a.op, 1),), ((b.op, 1),)
    elif precisions:
        descriptor.kind = "precision_changed"
    elif descriptor.removed_layers or descriptor.added_layers:
        descriptor.kind = "layers_changed"
    elif kernels:
        descriptor.kind = "kernel_changed"
    else:
        reported = {*rules.output_layout_attrs, rules.kernel_attr, rules.fused_layers_attr}
        other_fields = [
            field for field in fields if field.kind != "attribute" or field.subject not in reported
        ]
        if get_field_kinds(other_fields) <= TENSOR_TYPE_KINDS and (
            not other_fields or _has_upstream_change(scope, key)
        ):
            return CompilationDescriptor("tensors_compiled", b.name)
        return FieldDescriptor("fields_changed", b.name, a.op, tuple(other_fields))
    return descriptor


def _has_upstream_change(scope: ScopeDiff, key: int) -> bool:
    """Return whether a producer of node `key` changed, or the node reads a variable's state."""
    node = scope.before.nodes[key]
    producers = get_producer_keys(node)
    mapped_producers = [scope.pairs.get(source) for source in producers]
    is_rewired = mapped_producers != get_producer_keys(scope.get_matched_node(key))
    return node.role == "read" or is_rewired or not scope.changed.keys().isdisjoint(producers)


def _find_exclusive_layers(node: Node, other: Node) -> tuple[str, ...]:
    """Return the layers that `node` lists and `other` does not, ignoring counters in names."""
    names, others = parse_layer_names(node), parse_layer_names(other)
    pattern_counts = Counter(get_name_pattern(name) for name in others if name not in names)
    exclusive = []
    for name in names:
        if name in others:
            continue
        pattern_counts[get_name_pattern(name)] -= 1
        if pattern_counts[get_name_pattern(name)] < 0:
            exclusive.append(name)
    return tuple(sorted(exclusive, key=is_generated))


def _compare_precision_and_kernel(
    scope: ScopeDiff, a: Node, b: Node
) -> tuple[tuple[str, str] | None, tuple[str, str] | None]:
    """Return the precisions and the kernels of `a` and `b`; None for those that are equal."""
    rules = a.dialect_spec.attributes
    fields = scope.changed.get(a.key, [])
    changed = {field.subject for field in fields if field.kind == "attribute"}
    precisions = kernels = None
    if rules.precision_attr in changed:
        precisions = (
            _format_attribute(a, rules.precision_attr).lower(),
            _format_attribute(b, rules.precision_attr).lower(),
        )
    if rules.kernel_attr in changed:
        kernels = _format_attribute(a, rules.kernel_attr), _format_attribute(b, rules.kernel_attr)
        if precisions:  # the dtype suffix of a kernel name would repeat the precision
            untyped = (
                a.dialect_spec.strip_kernel_dtype(kernels[0]),
                b.dialect_spec.strip_kernel_dtype(kernels[1]),
            )
            kernels = untyped if untyped[0] != untyped[1] else None
    return precisions, kernels


def _format_attribute(node: Node, name: str | None) -> str:
    return str(node.attrs.get(name or "", "none"))
