"""The changes between a model and its execution graph, in either order."""

from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.execution.change_assignment import InstanceCollector, count_ops
from irdot.compare.execution.fusion_groups import FusionGroup, find_fusion_groups
from irdot.compare.execution.fusions import is_execution_graph
from irdot.compare.rewrites.rewrite_descriptors import (
    ClassifiedInstance,
    CompilationDescriptor,
    FusionDescriptor,
    LayerDescriptor,
    LayerKind,
    RewriteDescriptor,
)
from irdot.graph import Graph

_FUSIBLE_FAMILIES = ("activation", "quantization")


def diff_model_and_execution(scope: ScopeDiff) -> list[ClassifiedInstance]:
    """Return one instance per data-dependent fusion group, and one per other changed node."""
    collector = InstanceCollector(scope)
    is_forward = is_execution_graph(scope.after)
    model, runtime = (scope.before, scope.after) if is_forward else (scope.after, scope.before)
    flow = collector.flow_before if is_forward else collector.flow_after
    renamed = set(scope.renamed)
    topological_indices = {node.key: index for index, node in enumerate(model.order)}
    groups = find_fusion_groups(runtime, model)
    for group in sorted(groups, key=lambda group: topological_indices[group.layer]):
        if not any(key in flow.producers for key in group.layers):
            continue
        old, new = (group.layers, group.nodes) if is_forward else (group.nodes, group.layers)
        descriptor = _classify_group(group, model, runtime, is_forward)
        if descriptor.kind != "ends_compiled" or old[0] in scope.changed or old[0] in renamed:
            collector.add_replacement(descriptor, old, new)
    return collector.finish(unmatched_kind="unaccounted")


def _classify_group(
    group: FusionGroup, model: Graph, runtime: Graph, is_forward: bool
) -> RewriteDescriptor:
    """Return the descriptor of `group`. Its site is a layer with a module path, if any has one."""
    layer = model.nodes[group.layer]
    site = next((key for key in (group.layer, *group.layers) if model.modules[key]), group.layer)
    name = model.nodes[site].name
    sites = (site if is_forward else group.node,)
    if not group.has_same_inputs:
        return LayerDescriptor("wired_otherwise", name, layer.op, sites=sites)
    if len(group.layers) == len(group.nodes) == 1:
        if layer.role != "op":
            return CompilationDescriptor("ends_compiled", name)
        kind: LayerKind = "left_unfused" if layer.spec.family in _FUSIBLE_FAMILIES else "one_to_one"
        return LayerDescriptor(kind, name, layer.op, sites=sites)
    layers, nodes = count_ops(model, group.layers), count_ops(runtime, group.nodes)
    old, new = (layers, nodes) if is_forward else (nodes, layers)
    names = tuple(model.nodes[key].name for key in group.unlisted)
    return FusionDescriptor(
        "fused", name, old, new, is_forward, count_ops(model, group.unlisted), names, sites=sites
    )
