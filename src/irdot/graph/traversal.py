"""Iterative graph traversals that terminate on cyclic graphs."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from irdot.graph.node import Node, NodeId

if TYPE_CHECKING:
    from irdot.graph.model import Graph


def get_producer_keys(node: Node) -> list[int]:
    """Return the keys of the producers of `node`, in port order, with duplicates."""
    return [input_port.source for input_port in node.inputs if input_port.source is not None]


def get_consumer_keys(graph: Graph, key: int) -> list[int]:
    """Return the keys of the consumers of node `key`, with duplicates."""
    return [edge.target for edge in graph.consumers[key]]


def find_upstream(graph: Graph, starts: Iterable[int], max_hops: int | None = None) -> set[int]:
    """Return `starts` and their transitive producers, at most `max_hops` data edges away."""
    return find_reachable(starts, lambda key: get_producer_keys(graph.nodes[key]), max_hops)


def find_downstream(graph: Graph, starts: Iterable[int], max_hops: int | None = None) -> set[int]:
    """Return `starts` and their transitive consumers, at most `max_hops` data edges away."""
    return find_reachable(starts, lambda key: get_consumer_keys(graph, key), max_hops)


def include_constant_inputs(graph: Graph, keys: Iterable[int]) -> set[int]:
    """Return `keys` and every node of the constant subgraphs that they read."""
    return find_reachable(
        keys, lambda key: graph.constants.intersection(get_producer_keys(graph.nodes[key]))
    )


def find_state_links(graph: Graph) -> list[tuple[NodeId, NodeId]]:
    """Return an (assign, read) pair for each node that assigns a variable, at any depth."""
    return [
        (assign, variable.reads[-1])
        for variable in graph.variables.values()
        if variable.reads
        for assign in variable.assigns
    ]


def find_reachable[Key](
    starts: Iterable[Key],
    get_neighbors: Callable[[Key], Iterable[Key]],
    max_hops: int | None = None,
) -> set[Key]:
    """Search breadth-first from `starts`, calling `get_neighbors` at most once per key.

    The result includes `starts`. A `max_hops` of None means no limit.

    >>> sorted(find_reachable([0], lambda key: [key - 1, key + 1], max_hops=2))
    [-2, -1, 0, 1, 2]
    """
    visited = set(starts)
    frontier, hop_count = list(visited), 0
    while frontier and hop_count != max_hops:
        next_frontier = []
        for key in frontier:
            for neighbor in get_neighbors(key):
                if neighbor not in visited:
                    visited.add(neighbor)
                    next_frontier.append(neighbor)
        frontier, hop_count = next_frontier, hop_count + 1
    return visited


def invert_edges(producers: Mapping[int, Iterable[int]]) -> dict[int, list[int]]:
    """Return the consumers of each key of `producers`, in order. Other producers are ignored."""
    consumers: dict[int, list[int]] = {key: [] for key in producers}
    for key, source_keys in producers.items():
        for source in filter(consumers.__contains__, source_keys):
            consumers[source].append(key)
    return consumers


def traverse_post_order(
    starts: Iterable[int], get_neighbors: Callable[[int], Iterable[int]], visited: set[int]
) -> list[int]:
    """Return the keys reachable from `starts` in DFS post-order. Skips and updates `visited`."""
    order = []
    stack = [(-1, iter(starts))]  # -1 is a virtual root, which the result omits
    while stack:
        for key in stack[-1][1]:
            if key not in visited:
                visited.add(key)
                stack.append((key, iter(get_neighbors(key))))
                break
        else:
            order.append(stack.pop()[0])
    return order[:-1]
