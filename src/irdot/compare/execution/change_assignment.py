"""Assignment of each change of a scope to one rewrite instance, given the grouped nodes."""

from collections import Counter
from collections.abc import Iterable

from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.execution.dataflow import DataFlow, is_stub
from irdot.compare.rewrites.module_paths import get_module_path
from irdot.compare.rewrites.rewrite_descriptors import (
    ClassifiedInstance,
    CompilationDescriptor,
    CompilationKind,
    EdgeDescriptor,
    LayerDescriptor,
    LayerKind,
    OpCounts,
    OpDescriptor,
    RenameDescriptor,
    RewriteDescriptor,
)
from irdot.compare.rewrites.rewrite_instances import RewriteInstance
from irdot.graph import Graph, Node


def count_ops(graph: Graph, keys: Iterable[int]) -> OpCounts:
    return tuple(Counter(graph.nodes[key].op for key in keys).items())


class InstanceCollector:
    """Collects instances. The caller adds the data-dependent nodes, and `finish` adds the rest."""

    def __init__(self, scope: ScopeDiff) -> None:
        self.scope = scope
        self.keys_before = {new: old for old, new in scope.pairs.items()}
        self.flow_before, self.flow_after = DataFlow(scope.before), DataFlow(scope.after)
        self._classified: list[ClassifiedInstance] = []
        self._old: dict[int, RewriteInstance] = {}  # by key before
        self._new: dict[int, RewriteInstance] = {}
        self._unassigned = {*scope.removed, *scope.changed, *scope.renamed}

    def add_replacement(
        self, descriptor: RewriteDescriptor, old: Iterable[int] = (), new: Iterable[int] = ()
    ) -> None:
        """Add an instance in which the nodes `new` replace the nodes `old`."""
        instance = RewriteInstance(self.scope, list(old), list(new))
        self._classified.append(ClassifiedInstance(instance, descriptor))
        self._old.update(dict.fromkeys(instance.old, instance))
        self._new.update(dict.fromkeys(instance.new, instance))

    def add_matched(self, descriptor: RewriteDescriptor, key: int) -> None:
        """Add an instance that consists of the matched node `key`."""
        if self.scope.before.nodes[key].bodies or self.scope.get_matched_node(key).bodies:
            # A subgraph's changes join the instance that has its parent in `old` or `new`.
            self.add_replacement(descriptor, [key], [self.scope.pairs[key]])
            return
        self._classified.append(
            ClassifiedInstance(RewriteInstance(self.scope, kept=[key]), descriptor)
        )
        self._unassigned.discard(key)

    def finish(self, unmatched_kind: LayerKind | None = None) -> list[ClassifiedInstance]:
        """Assign the remaining nodes and all edges. A remaining layer gets `unmatched_kind`."""
        scope = self.scope
        for node in scope.before.order:
            if node.key in self._unassigned and node.key not in self._old:
                self._add_old(node, unmatched_kind)
        for node in scope.after.order:
            if node.key not in self.keys_before and node.key not in self._new:
                self._add_new(node, unmatched_kind)
        self._add_edges()
        for _, descriptor in self._classified:
            if descriptor.sites:
                site = scope.before.nodes[descriptor.sites[0]]
                descriptor.module_path = get_module_path(scope.before, site)
        return self._classified

    def _add_old(self, node: Node, unmatched_kind: LayerKind | None) -> None:
        kind = _get_compilation_kind(node, self.flow_before)
        if node.key in self.scope.pairs:
            rename = RenameDescriptor("renamed", node.name, node.name)
            self.add_matched(CompilationDescriptor(kind, node.name) if kind else rename, node.key)
            return
        sites = (node.key,)
        if kind:
            descriptor: RewriteDescriptor = CompilationDescriptor(kind, node.name)
        elif unmatched_kind and node.dialect_spec.attributes.fused_layers_attr is None:
            descriptor = LayerDescriptor(unmatched_kind, node.name, node.op, sites=sites)
        else:
            descriptor = OpDescriptor(
                "removed", node.name, ((node.op, 1),), relation="at", sites=sites
            )
        self.add_replacement(descriptor, old=[node.key])

    def _add_new(self, node: Node, unmatched_kind: LayerKind | None) -> None:
        if kind := _get_compilation_kind(node, self.flow_after):
            descriptor: RewriteDescriptor = CompilationDescriptor(kind, node.name)
        elif unmatched_kind and node.dialect_spec.attributes.fused_layers_attr is None:
            descriptor = LayerDescriptor(unmatched_kind, node.name, node.op)
        else:
            producers = self.flow_after.find_nearest_upstream([node.key], self.keys_before)
            sites = tuple(sorted(self.keys_before[key] for key in producers)[:1])
            is_inline = producers and self.flow_after.consumers[node.key]
            descriptor = OpDescriptor(
                "inserted" if is_inline else "added",
                node.name,
                new_ops=((node.op, 1),),
                relation="after",
                sites=sites,
            )
        self.add_replacement(descriptor, new=[node.key])

    def _add_edges(self) -> None:
        """Assign each edge to the instance of its consumer, or else of a producer at that port."""
        scope = self.scope
        causes = {  # by the consumer's key before and the port; a new producer takes precedence
            (edge.target, edge.target_port): self._old[edge.source]
            for edge in scope.edges_removed
            if edge.source in self._old
        } | {
            (self.keys_before[edge.target], edge.target_port): self._new[edge.source]
            for edge in scope.edges_added
            if edge.source in self._new and edge.target in self.keys_before
        }
        rewired: dict[tuple[int, CompilationKind | None], RewriteInstance] = {}

        def get_instance(target: int, port: int, is_data: bool) -> RewriteInstance:
            if instance := self._old.get(target) or causes.get((target, port)):
                return instance
            node = scope.before.nodes[target]
            kind = _get_compilation_kind(node, self.flow_before) or (
                None if is_data else "constants_compiled"
            )
            if (target, kind) not in rewired:
                rewired[target, kind] = RewriteInstance(scope)
                descriptor = (
                    CompilationDescriptor(kind, node.name)
                    if kind
                    else EdgeDescriptor("input_rewired", node.name, node.op)
                )
                self._classified.append(ClassifiedInstance(rewired[target, kind], descriptor))
            return rewired[target, kind]

        for edge in scope.edges_removed:
            is_data = edge.source in self.flow_before.producers
            get_instance(edge.target, edge.target_port, is_data).edges_removed.append(edge)
        for edge in scope.edges_added:
            is_data = edge.source in self.flow_after.producers
            instance = self._new.get(edge.target) or get_instance(
                self.keys_before[edge.target], edge.target_port, is_data
            )
            instance.edges_added.append(edge)


def _get_compilation_kind(node: Node, flow: DataFlow) -> CompilationKind | None:
    """Return the kind of any change to `node`, if compilers rewrite such nodes freely."""
    if node.key in flow.graph.constants:
        return "constants_compiled"
    if node.key not in flow.producers:
        return "shapes_compiled"
    return "stub_outputs" if is_stub(node) else None
