"""Assignment of a module path to every op on the data path."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

from irdot.graph import Graph, Node
from irdot.graph.module_path import ModulePath, split_index
from irdot.graph.traversal import find_reachable, invert_edges

ModuleLevels = tuple[str, ...]  # ("model", "layers.3", "mlp")

_MIN_NAMED_FRACTION = 0.25  # of the ops; if fewer are in a module, all names are ignored
_MIN_NAMED_FRACTION_FLAT = 0.75  # the same, if no module is larger than one layer
_OPS_PER_LAYER = 2  # a contraction and its bias
_MIN_SHARING_MODULES = 3  # a tensor used by this many modules belongs to none
_MAX_DEPTH = 12  # levels of a module path; deeper ones are dropped


def assign_module_paths(
    graph: Graph, ops: Sequence[Node], producers: Mapping[int, list[int]]
) -> dict[int, ModuleLevels]:
    """Return the path of each of the topologically sorted `ops` by key, given their `producers`."""
    paths = {node.key: get_declared_path(graph, node) for node in ops}
    inputs = {(node.name,) for node in graph.inputs}  # "x/quantize" is named after an input
    paths = {key: () if path in inputs else path for key, path in paths.items()}
    sizes = Counter(path[0] for path in paths.values() if path)
    has_large_module = any(size > _OPS_PER_LAYER for size in sizes.values())
    if sizes.total() < (
        _MIN_NAMED_FRACTION if has_large_module else _MIN_NAMED_FRACTION_FLAT
    ) * len(ops):
        return dict.fromkeys(paths, ())
    consumers = invert_edges(producers)
    _assign_fused_layers(graph, ops, consumers, paths)
    _infer_missing_paths(ops, producers, consumers, paths)
    _hoist_shared_values(graph, ops, producers, consumers, paths)
    return paths


def get_declared_path(graph: Graph, node: Node) -> ModuleLevels:
    """Return the path that the name or the metadata of `node` declares."""
    return _split_levels(graph.get_module(node))


@lru_cache(maxsize=1 << 14)
def _split_levels(module: str) -> ModuleLevels:
    return ModulePath.parse(module).split_levels()[:_MAX_DEPTH]


def _assign_fused_layers(
    graph: Graph,
    ops: Sequence[Node],
    consumers: Mapping[int, list[int]],
    paths: dict[int, ModuleLevels],
) -> None:
    """Update `paths` so that a layer whose name was lost in a fusion joins its consumer.

    Multiply_7 -> block.bn       gives    block.bn
    Multiply_7 -> block.relu     gives    block, since a layer is not named after an activation
    Multiply_7 -> relu           leaves both without a module
    """
    sizes = Counter(paths.values())
    for node in reversed(ops):
        if paths[node.key] or not consumers[node.key]:
            continue
        successor = graph.nodes[consumers[node.key][0]]
        path = paths[successor.key]
        if successor.spec.family != "activation":
            if node.spec.weight_ports:
                paths[node.key] = get_common_path([paths[key] for key in consumers[node.key]])
        elif node.spec.weight_ports or (len(consumers[node.key]) == 1 and node.has_generated_name):
            if len(path) > 1:
                paths[node.key] = path[:-1]
            elif sizes[path] > 1:
                paths[node.key] = path
            else:
                paths[successor.key] = ()


def _infer_missing_paths(
    ops: Sequence[Node],
    producers: Mapping[int, list[int]],
    consumers: Mapping[int, list[int]],
    paths: dict[int, ModuleLevels],
) -> None:
    """Update `paths` so that inserted ops and data movement ops join their neighbors.

        block.relu -> FakeQuantize_9              gives    block.relu
        block.conv -> Add_12 -> block.pool        gives    block

    An op of the original model that consumes the results of a module stays outside that module.
    """
    position = {node.key: index for index, node in enumerate(ops)}
    metadata_count = sum(node.module is not None for node in ops)
    has_module_metadata = metadata_count >= _MIN_NAMED_FRACTION * len(ops)
    for node in ops:
        current_path = paths[node.key]
        if current_path and not _is_minor(node):
            continue
        upstream = [paths[key] for key in producers[node.key]]
        downstream = (
            [] if current_path else [paths[key] for key in consumers[node.key] if paths[key]]
        )
        # An exporter that records modules does so for every op of the original model.
        lacks_metadata = has_module_metadata and node.module is None
        is_inserted = not current_path and (node.has_generated_name or lacks_metadata)
        inherits_path = _is_minor(node) or (is_inserted and node.spec.family == "activation")
        if (
            inherits_path
            and len(upstream) == 1
            and upstream[0][: len(current_path)] == current_path
        ):
            paths[node.key] = upstream[0]
        elif is_inserted and not downstream:
            paths[node.key] = get_common_path(upstream)
        elif upstream and downstream:
            nearest = paths[max(producers[node.key], key=position.__getitem__)]
            paths[node.key] = _choose_path_between(nearest, downstream)
    for node in reversed(ops):
        if paths[node.key] or not consumers[node.key]:
            continue
        if _is_minor(node) or not (producers[node.key] or node.spec.weight_ports):
            paths[node.key] = get_common_path([paths[key] for key in consumers[node.key]])


def _choose_path_between(
    upstream: ModuleLevels, downstream: Sequence[ModuleLevels]
) -> ModuleLevels:
    """Return the common ancestor; between ``layers.3`` and ``layers.4``, return ``layers.3``."""
    ancestor = get_common_path([upstream, *downstream])
    level = len(ancestor)
    list_names = {
        split_index(path[level])[0] if len(path) > level else "" for path in (upstream, *downstream)
    }
    return upstream[: level + 1] if len(list_names) == 1 else ancestor


def _is_minor(node: Node) -> bool:
    """Return whether `node` only moves, quantizes or stores data, as opposed to computing it."""
    return node.spec.family in ("layout", "quantization") or node.role != "op"


def _hoist_shared_values(
    graph: Graph,
    ops: Sequence[Node],
    producers: Mapping[int, list[int]],
    consumers: Mapping[int, list[int]],
    paths: dict[int, ModuleLevels],
) -> None:
    """Move values that many modules consume, such as a mask, out of the module producing them."""
    for node in ops:
        if len(consumers[node.key]) < _MIN_SHARING_MODULES:
            continue
        current_path = paths[node.key]
        ancestor = get_common_path([current_path, *[paths[key] for key in consumers[node.key]]])
        level = len(ancestor) + 1
        consumer_modules = {paths[key][:level] for key in consumers[node.key]}
        if (
            len(current_path) < level
            or len(consumer_modules) < _MIN_SHARING_MODULES
            or current_path[:level] not in consumer_modules
        ):
            continue
        upstream_keys = _find_upstream_in_module(current_path[:level], node.key, producers, paths)
        if not any(
            graph.nodes[key].spec.family in ("product", "normalization") for key in upstream_keys
        ):
            paths.update(dict.fromkeys(upstream_keys, ancestor))
            if len(upstream_keys) == 1 and _is_minor(node) and len(producers[node.key]) == 1:
                paths[node.key] = paths[producers[node.key][0]]


def _find_upstream_in_module(
    module: ModuleLevels,
    start: int,
    producers: Mapping[int, list[int]],
    paths: Mapping[int, ModuleLevels],
) -> set[int]:
    return find_reachable(
        [start], lambda key: [k for k in producers[key] if paths[k][: len(module)] == module]
    )


def get_common_path(paths: Sequence[ModuleLevels]) -> ModuleLevels:
    """Return the longest common prefix of `paths`."""
    if not paths:
        return ()
    first, last = min(paths), max(paths)
    length = next((i for i, (a, b) in enumerate(zip(first, last)) if a != b), len(first))
    return first[:length]
