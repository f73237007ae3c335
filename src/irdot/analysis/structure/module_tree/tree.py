"""The cluster hierarchy of one graph, which an overview draws."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby
from typing import Literal

from irdot.analysis.structure.module_tree.min_cut_grouping import (
    MAX_GROUP_COUNT,
    split_at_min_cuts,
    split_into_stages,
)
from irdot.analysis.structure.module_tree.module_assignment import (
    ModuleLevels,
    assign_module_paths,
    get_declared_path,
)
from irdot.analysis.structure.module_tree.schedule import schedule_by_group
from irdot.analysis.structure.periodic_runs import find_periodic_runs
from irdot.graph import Graph, Node, count_elements
from irdot.graph.constants import MAX_SMALL_VALUES
from irdot.graph.hashing import InternTable
from irdot.graph.traversal import find_reachable, get_producer_keys, invert_edges
from irdot.graph.value_kinds import classify_values
from irdot.support.key_matching import group_by

# "op": a single node. "module": the ops under one module path. "group": adjacent clusters without
# a name of their own. "repeat": consecutive clusters with equal signatures, which are its children
# and are called instances. "inputs", "outputs": several graph inputs or outputs.
ClusterKind = Literal["op", "module", "group", "repeat", "inputs", "outputs"]

_SMALL_GRAPH_NODES = 12  # up to this size, shape computations count as data path
_MAX_UNGROUPED_IO = 5  # more inputs or outputs than this are grouped by their names
_MAX_PERIOD = 8  # clusters per instance of a repeat
_SMALL_CLUSTER_FRACTION = 0.025  # of the parent's ops; smaller adjacent children are merged
_MAX_UNSTAGED_CLUSTERS = MAX_GROUP_COUNT * 3 // 2  # more siblings are grouped into stages
_IO_ROLES = ("input", "output")
_NUMBER = re.compile(r"[0-9]+")


class Cluster:
    """A node of the module tree. The children are computed lazily.

    `keys` are the graph nodes on the data path, in topological order; constants and shape
    computations are off that path. `path` is the innermost module that contains all of them.
    """

    def __init__(
        self,
        tree: ModuleTree,
        kind: ClusterKind,
        keys: list[int],
        path: ModuleLevels = (),
        children: list[Cluster] | None = None,
    ) -> None:
        self.tree, self.kind, self.keys, self.path = tree, kind, keys, path
        if children is not None or kind in ("op", "inputs", "outputs"):
            self.children = children or []

    @cached_property
    def children(self) -> list[Cluster]:
        """A partition of `keys`, in topological order."""
        return self.tree.split_cluster(self)

    @cached_property
    def signature(self) -> Hashable:
        """The multiset of ops and weight sizes, independent of how the weights are stored."""
        signatures = self.tree.node_signatures
        return frozenset(Counter([signatures[key] for key in self.keys if signatures[key]]).items())

    @property
    def name(self) -> str:
        return ".".join(self.path)

    def get_all_keys(self) -> list[int]:
        """Return `keys` plus the constants and shape computations attached to them."""
        attached = self.tree.attached_keys
        return self.keys + [other for key in self.keys for other in attached.get(key, ())]


def _concat_keys(clusters: list[Cluster]) -> list[int]:
    return [key for cluster in clusters for key in cluster.keys]


class ModuleTree:
    """The clusters of `nodes`, a topologically sorted subset of `graph`. `root` contains them all.

    Ops that a diff has `removed` do not affect the hierarchy, and are attached as constants are.
    """

    def __init__(self, graph: Graph, nodes: Sequence[Node], removed: Collection[int] = ()) -> None:
        self.graph = graph
        retained_nodes = [
            node for node in nodes if node.key not in removed or node.role in _IO_ROLES
        ]
        data_path = sorted(self._select_data_path(retained_nodes or nodes), key=self._is_connected)
        self.position = position = {node.key: index for index, node in enumerate(data_path)}
        # The data-path producers of each node, by key, without back edges.
        self.producers = {
            node.key: [
                key
                for key in dict.fromkeys(get_producer_keys(node))
                if position.get(key, index) < index
            ]
            for index, node in enumerate(data_path)
        }
        ops = [node for node in data_path if node.role not in _IO_ROLES]
        op_keys = {node.key for node in ops}
        op_producers = {
            node.key: [key for key in self.producers[node.key] if key in op_keys] for node in ops
        }
        self.paths = assign_module_paths(graph, ops, op_producers)
        self.attached_keys = self._attach_nodes(nodes, removed)
        # All ops, without the graph inputs and outputs.
        self.top_module = self._make_module([node.key for node in ops], ())
        children = [
            *self._make_io_clusters(data_path, "input"),
            *([self.top_module] if ops else []),
            *self._make_io_clusters(data_path, "output"),
        ]
        self.root = Cluster(self, "group", _concat_keys(children), (), children)

    @cached_property
    def consumers(self) -> dict[int, list[int]]:
        """The data-path consumers of each node, by key."""
        return invert_edges(self.producers)

    @cached_property
    def node_signatures(self) -> dict[int, Hashable]:
        """Each node's contribution to a cluster signature; None for layout and quantization ops."""
        graph = self.graph
        signatures: dict[int, Hashable] = {}
        for key in self.position:
            node = graph.nodes[key]
            if node.spec.family in ("layout", "quantization") and not node.spec.weight_ports:
                signatures[key] = None
                continue
            constants = (
                graph.get_input_tensor(input_port)
                for input_port in node.inputs
                if input_port.source in graph.constants
            )
            sizes = [
                size
                for tensor in constants
                if (size := count_elements(tensor.shape) or 0) > MAX_SMALL_VALUES
            ]
            sizes += [blob.size for blob in node.weights.values()]
            # Only the largest size counts, since the smaller ones may be quantization scales.
            is_ignored = node.spec.family == "layout" and not sizes
            signatures[key] = None if is_ignored else (node.op, max(sizes, default=0))
        return signatures

    def split_cluster(self, cluster: Cluster) -> list[Cluster]:
        """Return the children of `cluster`: its submodules, and groups of the remaining ops."""
        depth = len(cluster.path)
        # An op's group is the name of its submodule (a str), or else its key (an int).
        group_ids = {
            key: self.paths[key][depth] if len(self.paths[key]) > depth else key
            for key in cluster.keys
        }
        if all(isinstance(group_id, int) for group_id in group_ids.values()):
            return self._partition_by_structure(
                [self._make_op(key) for key in cluster.keys], cluster.path
            )
        children: list[Cluster] = []
        runs = schedule_by_group(cluster.keys, group_ids, self.producers)
        for is_unnamed, adjacent_runs in groupby(
            runs, key=lambda run: isinstance(group_ids[run[0]], int)
        ):
            if is_unnamed:
                children += self._iter_components(
                    [key for run in adjacent_runs for key in run], cluster.path
                )
            else:
                children += [
                    self._make_module(run, self.paths[run[0]][: depth + 1]) for run in adjacent_runs
                ]
        children = self._collapse_repeats(children, cluster.path)
        if len(children) > 2 * MAX_GROUP_COUNT:
            return self._partition_by_structure(children, cluster.path)
        if len(children) > MAX_GROUP_COUNT:
            return self._merge_small_clusters(children, cluster)
        return children

    def find_producers(self, clusters: Sequence[Cluster]) -> list[list[int]]:
        """Return for each of `clusters` the distinct indices of earlier ones that it consumes."""
        cluster_indices = {
            key: index for index, cluster in enumerate(clusters) for key in cluster.keys
        }
        producers = []
        for index, cluster in enumerate(clusters):
            source_keys = chain.from_iterable(map(self.producers.__getitem__, cluster.keys))
            source_indices = set(map(cluster_indices.get, source_keys))
            producers.append([i for i in source_indices if i is not None and i < index])
        return producers

    def _merge_small_clusters(self, children: list[Cluster], parent: Cluster) -> list[Cluster]:
        """Merge ``conv, norm, stage1, stage2, pool, fc`` into a stem, two stages and a head."""
        grouped: list[Cluster] = []
        min_size = _SMALL_CLUSTER_FRACTION * len(parent.keys)
        for is_small, run in groupby(children, key=lambda child: len(child.keys) < min_size):
            clusters = list(run)
            if is_small and 2 < len(clusters) < len(children):
                grouped.append(self._make_group(clusters, parent.path))
            else:
                grouped += clusters
        return grouped

    def split_repeat(self, repeat: Cluster, selected: Collection[Cluster]) -> None:
        """Turn `repeat` into a group of the `selected` instances and repeats of the others."""
        children: list[Cluster] = []
        for is_selected, run in groupby(repeat.children, key=selected.__contains__):
            instances = list(run)
            if is_selected or len(instances) == 1:
                children += instances
            else:
                children.append(
                    Cluster(self, "repeat", _concat_keys(instances), repeat.path, instances)
                )
        repeat.kind, repeat.children = "group", children

    def _is_connected(self, node: Node) -> bool:
        """Return a sort key that puts isolated ops first, where they cannot join a repeat."""
        return node.role != "op" or bool(node.inputs or self.graph.consumers[node.key])

    def _select_data_path(self, nodes: Sequence[Node]) -> list[Node]:
        non_constants = [node for node in nodes if node.key not in self.graph.constants]
        if len(non_constants) <= _SMALL_GRAPH_NODES:
            return non_constants or list(nodes)
        value_kinds = classify_values(self.graph)
        data_nodes = [
            node for node in non_constants if value_kinds[node.key] == "data" or node.role != "op"
        ]
        return data_nodes or non_constants

    def _find_hosts_of_removed(
        self, nodes: Sequence[Node], removed: Collection[int]
    ) -> dict[int, int]:
        """Return the host of each removed op, which is the data-path node that it is attached to.

        That is a producer in the op's module, or else the first op of that module.
        """
        if not removed:
            return {}
        first_keys: dict[ModuleLevels, int] = {(): next(iter(self.paths or self.position))}
        for key, path in self.paths.items():
            for depth in range(1, len(path) + 1):
                first_keys.setdefault(path[:depth], key)
        host_keys: dict[int, int] = {}
        for node in nodes:
            is_on_data_path = node.key in self.position
            if is_on_data_path or node.key not in removed or node.key in self.graph.constants:
                continue
            module = get_declared_path(self.graph, node)
            while module not in first_keys:
                module = module[:-1]
            upstream = (host_keys.get(key, key) for key in get_producer_keys(node))
            candidates = (
                k for k in upstream if k in self.paths and self.paths[k][: len(module)] == module
            )
            host_keys[node.key] = next(candidates, first_keys[module])
        return host_keys

    def _attach_nodes(
        self, nodes: Sequence[Node], removed: Collection[int]
    ) -> dict[int, list[int]]:
        """Return the keys of the nodes off the data path, grouped by their first consumer on it."""
        position, removed_hosts = self.position, self._find_hosts_of_removed(nodes, removed)
        host_keys = dict(removed_hosts)
        ops = (key for key in self.paths if self.producers[key])
        first_op = next(ops, next(iter(position), 0))
        for node in reversed(nodes):
            host_key = node.key if node.key in position else host_keys.get(node.key)
            if host_key is None:  # it has no consumer
                producer_keys = (key for key in get_producer_keys(node) if key in position)
                host_key = host_keys[node.key] = next(producer_keys, first_op)
            for input_port in node.inputs:
                key = input_port.source
                if key is None or key in position or key in removed_hosts:
                    continue
                if node.key in removed and key not in removed:
                    continue  # it is attached to a consumer that still exists
                if key not in host_keys or position[host_key] < position[host_keys[key]]:
                    host_keys[key] = host_key
        return group_by(
            [node.key for node in nodes if node.key not in position], host_keys.__getitem__
        )

    def _make_op(self, key: int) -> Cluster:
        return Cluster(self, "op", [key], self.paths.get(key, ()))

    def _make_module(self, keys: list[int], path: ModuleLevels) -> Cluster:
        """Return a cluster for `keys`, extending `path` through modules with a single child."""
        if len(keys) == 1:
            return self._make_op(keys[0])
        while keys and len(first := self.paths[keys[0]]) > len(path):
            deeper = first[: len(path) + 1]
            if any(self.paths[key][: len(deeper)] != deeper for key in keys):
                break
            path = deeper
        return Cluster(self, "module", keys, path)

    def _make_group(
        self, clusters: list[Cluster], path: ModuleLevels, children: list[Cluster] | None = None
    ) -> Cluster:
        if len(clusters) == 1:
            return clusters[0]
        return Cluster(self, "group", _concat_keys(clusters), path, children or clusters)

    def _iter_components(self, keys: list[int], path: ModuleLevels) -> Iterator[Cluster]:
        """Yield a cluster for each connected component of `keys`, the ops between modules."""
        consumers = invert_edges({key: self.producers[key] for key in keys})
        producers = invert_edges(consumers)  # only those among `keys`
        neighbors = {key: producers[key] + consumers[key] for key in keys}
        visited: set[int] = set()
        for key in keys:
            if key not in visited:
                component = find_reachable([key], neighbors.__getitem__)
                visited |= component
                ordered = sorted(component, key=self.position.__getitem__)
                yield (
                    self._make_op(key)
                    if len(ordered) == 1
                    else Cluster(self, "group", ordered, path)
                )

    def _make_io_clusters(self, nodes: list[Node], role: str) -> list[Cluster]:
        """Cluster the inputs or outputs. If many, ``past.0`` and ``past.1`` share one."""
        stems = {node.key: _NUMBER.split(node.name)[0] for node in nodes if node.role == role}
        has_many = len(stems) > _MAX_UNGROUPED_IO
        groups = list(group_by(stems, lambda key: stems[key] if has_many else key).values())
        if len(groups) > _MAX_UNGROUPED_IO:
            last = _MAX_UNGROUPED_IO - 1
            groups[last:] = [list(chain.from_iterable(groups[last:]))]
        kind: ClusterKind = "inputs" if role == "input" else "outputs"
        return [Cluster(self, "op" if len(keys) == 1 else kind, keys) for keys in groups]

    def _collapse_repeats(self, clusters: list[Cluster], path: ModuleLevels) -> list[Cluster]:
        """Collapse consecutive `clusters` whose signatures and digit-free names are equal."""
        # A cluster with an empty signature equals no other.
        repeat_keys = [
            (
                cluster.signature or id(cluster),
                _NUMBER.sub("", cluster.name) if cluster.path != path else "",
            )
            for cluster in clusters
        ]
        items = list(map(InternTable().__getitem__, repeat_keys))
        repeats = [
            (start, end - (end - start) % period, period)
            for start, end, period in find_periodic_runs(items, min_saved=2, max_period=_MAX_PERIOD)
        ]
        # `find_periodic_runs` indexes pairs of items, so it misses a single item that occurs twice.
        covered = {index for start, end, _ in repeats for index in range(start, end)}
        for index in range(len(items) - 1):
            if items[index] == items[index + 1] and covered.isdisjoint((index, index + 1)):
                repeats.append((index, index + 2, 1))
                covered.update((index, index + 1))
        result = list(clusters)
        for start, end, period in sorted(repeats, reverse=True):
            instances = [
                self._make_group(clusters[offset : offset + period], path)
                for offset in range(start, end, period)
            ]
            if len(instances) > 2 or len(instances[0].keys) > 1:
                result[start:end] = [
                    Cluster(self, "repeat", _concat_keys(instances), path, instances)
                ]
        return result

    def _partition_by_structure(self, clusters: list[Cluster], path: ModuleLevels) -> list[Cluster]:
        """Group `clusters` at minimum cuts, collapse repeats, and form stages if many remain."""
        if len(clusters) <= MAX_GROUP_COUNT:
            return clusters
        spans = self._merge_minor_spans(split_at_min_cuts(self.find_producers(clusters)), clusters)
        if len(spans) > 1:
            clusters = self._collapse_repeats(
                [self._make_nested_group(clusters[s.start : s.stop], path) for s in spans], path
            )
        if len(clusters) > _MAX_UNSTAGED_CLUSTERS or len(spans) == 1:
            shapes = [self._get_trailing_dims(cluster) for cluster in clusters]
            spans = split_into_stages(shapes, [len(cluster.keys) for cluster in clusters])
            clusters = [
                self._make_nested_group(clusters[span.start : span.stop], path) for span in spans
            ]
        return clusters

    def _make_nested_group(self, clusters: list[Cluster], path: ModuleLevels) -> Cluster:
        return self._make_group(clusters, path, self._partition_by_structure(clusters, path))

    def _merge_minor_spans(self, spans: list[range], clusters: list[Cluster]) -> list[range]:
        """Merge each span of a single activation, bias or reshape into the preceding span."""
        merged: list[range] = []
        for span in spans:
            cluster = clusters[span.start]
            family = self.graph.nodes[cluster.keys[0]].spec.family
            is_minor = (
                len(span) == 1 and cluster.kind == "op" and family not in ("product", "reduction")
            )
            if merged and is_minor:
                merged[-1] = range(merged[-1].start, span.stop)
            else:
                merged.append(span)
        return merged if len(merged) > 1 else spans

    def _get_trailing_dims(self, cluster: Cluster) -> Hashable:
        """Return the dims after the first two: an image's resolution or a sequence's width."""
        outputs = self.graph.nodes[cluster.keys[-1]].outputs
        return (outputs[0].shape or ())[2:] if outputs else ()
