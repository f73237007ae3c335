"""Selection of the nodes of a model to render or extract."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product

from irdot.errors import UsageError
from irdot.graph import Graph, NodeId, SubgraphPath
from irdot.graph.lookup import resolve_glob, resolve_name, resolve_unique_name
from irdot.graph.traversal import (
    find_downstream,
    find_reachable,
    find_upstream,
    get_consumer_keys,
    get_producer_keys,
    include_constant_inputs,
)

# The selected keys of each graph that has any. Selecting in a body does not select its parent.
NodeSelection = dict[SubgraphPath, set[int]]


def select_around(graph: Graph, name: str, distance: int) -> NodeSelection:
    """Select the nodes at most `distance` edges from the nodes called `name`."""
    if distance < 0:
        raise UsageError(f"distance must not be negative, got {distance}")
    return select_neighborhood(graph, resolve_name(graph, name), distance)


def select_matching(graph: Graph, glob: str) -> NodeSelection:
    """Select the nodes whose name matches `glob`."""
    return select_neighborhood(graph, resolve_glob(graph, glob), 0)


def select_between(graph: Graph, first: Iterable[str], last: Iterable[str]) -> NodeSelection:
    """Select the nodes on a path from one of `first` to one of `last`. Either may be empty."""
    starts, ends = ([resolve_unique_name(graph, name) for name in names] for names in (first, last))
    addresses = {address for address, _ in starts + ends}
    if len(addresses) != 1:
        raise UsageError(f"{graph.title}: the first and last nodes must lie in the same body")
    address = addresses.pop()
    subgraph = graph.get_subgraph(address)
    keys = set(subgraph.nodes)
    if starts:
        keys = find_downstream(subgraph, [key for _, key in starts])
    if ends:
        keys &= find_upstream(subgraph, [key for _, key in ends])
    if not keys:
        raise UsageError(
            f"{graph.title}: no path leads from the first nodes to the last; swap them?"
        )
    return select_neighborhood(graph, [(address, key) for key in keys], 0)


def select_neighborhood(graph: Graph, center_ids: Iterable[NodeId], distance: int) -> NodeSelection:
    """Select the nodes within `distance` edges of `center_ids`, each in its own graph.

    Constant subgraphs are included with their consumers, but are not traversed: one shared axis
    constant would put every layer of a model two hops from every other.
    """
    starts: NodeSelection = defaultdict(set)
    for address, key in center_ids:
        starts[address].add(key)
    return {
        address: _find_neighborhood(graph.get_subgraph(address), keys, distance)
        for address, keys in starts.items()
    }


def _find_neighborhood(graph: Graph, starts: set[int], max_hops: int) -> set[int]:
    def get_neighbors(key: int) -> list[int]:
        producers = get_producer_keys(graph.nodes[key])
        return [k for k in producers if k not in graph.constants] + get_consumer_keys(graph, key)

    return include_constant_inputs(graph, find_reachable(starts, get_neighbors, max_hops))


def include_state_nodes(graph: Graph, selection: NodeSelection) -> NodeSelection:
    """Return `selection` plus the nodes of the variables that it both reads and updates.

    The cache of a layer is ``Assign(Concat(Gather(ReadValue(init), beams), new))``, of which only
    the Concat is named after that layer. This adds the Assign, Gather, ReadValue and init.
    """
    expanded = {address: set(keys) for address, keys in selection.items()}
    for variable in graph.variables.values():
        for (address, read), (assign_address, assign) in product(variable.reads, variable.assigns):
            subgraph, selected = graph.get_subgraph(address), selection.get(address, set())
            if assign_address != address or selected.isdisjoint(
                get_producer_keys(subgraph.nodes[assign])
            ):
                continue
            if path_keys := _find_layout_paths(subgraph, read, selected):
                expanded[address] |= {*path_keys, assign, *get_producer_keys(subgraph.nodes[read])}
    return expanded


def _find_layout_paths(graph: Graph, start: int, selected: set[int]) -> set[int]:
    """Return the keys on the paths from `start` to `selected` that have only layout ops."""

    def get_successors(key: int) -> list[int]:
        if key in selected:
            return []
        specs = {edge.target: graph.nodes[edge.target].spec for edge in graph.consumers[key]}
        return [
            target
            for target, spec in specs.items()
            if not spec.reads_shape_only and (target in selected or spec.family == "layout")
        ]

    reached = find_reachable([start], get_successors)
    return find_reachable(
        reached & selected, lambda key: reached.intersection(get_producer_keys(graph.nodes[key]))
    )


def include_parent_nodes(graph: Graph, selection: NodeSelection) -> NodeSelection:
    """Return `selection` plus the parents of its bodies and the bodies of its nodes."""
    expanded: NodeSelection = defaultdict(
        set, {address: set(keys) for address, keys in selection.items()}
    )
    ancestor_addresses = {
        address[:depth] for address in selection for depth in range(1, len(address) + 1)
    }
    for scope in graph.scopes():
        if scope.address and scope.address not in ancestor_addresses:
            parent_address, parent_key = get_parent_id(scope.address)
            if parent_key in expanded.get(parent_address, ()):
                expanded[scope.address] = set(scope.graph.nodes)
    for parent_address, parent_key in map(get_parent_id, ancestor_addresses):
        expanded[parent_address].add(parent_key)
    return dict(expanded)


def get_parent_id(address: SubgraphPath) -> NodeId:
    """Return the id of the node that contains the body at `address`."""
    key, _ = address[-1]
    return address[:-1], key
