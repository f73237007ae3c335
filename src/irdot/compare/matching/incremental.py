"""Incremental matching of two states of a graph, at a cost that depends on the changed nodes.

    before: a -> b -> c -> d -> e -> f -> g -> h
    after:  a -> b -> c -> d -> X -> f -> g -> h

`e` and `X` are dirty, and so is `f`, whose producer changed. The matching phases run on these and
the nodes within `_HOP_COUNT` edges. The other nodes, here `a` and `b`, are matched by name.
"""

from operator import attrgetter
from typing import Any

from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.matching.names import match_user_defined_names
from irdot.compare.matching.node_mapping import MatchState, NodeMapping
from irdot.compare.matching.phases import is_mirrored, match_by_structure
from irdot.compare.weights.byte_comparison import WeightReader
from irdot.graph import Graph, Node
from irdot.graph.traversal import (
    find_reachable,
    get_consumer_keys,
    get_producer_keys,
    include_constant_inputs,
)

_HOP_COUNT = 2
_MAX_DIRTY_FRACTION = 0.05  # of the nodes; with more, the names may have been reassigned
# The fields that must be equal in an unchanged node, besides its name, edges and bodies.
_get_node_fields = attrgetter(
    "op",
    "outputs",
    "attrs",
    "role",
    "version",
    "rt_info",
    "weights",
    "variable",
    "dialect",
    "declarations",
)
# The fields of an `Input`, besides its producer.
_get_port_fields = attrgetter("port", "declared", "optional", "stated")
# The properties of a graph that affect how its nodes are compared.
_get_format_fields = attrgetter("dialect", "has_ports", "missing_info")


def match_incrementally(
    before: Graph, after: Graph, reader: WeightReader | None
) -> ScopeDiff | None:
    """Return a ScopeDiff with only `pairs` and `unchanged_keys`; None if a full match is needed."""
    has_invalid_edges = before.invalid_edges or after.invalid_edges
    if has_invalid_edges or _get_format_fields(before) != _get_format_fields(after):
        return None
    name_matches = _find_name_matches(before, after)
    unchanged = _find_unchanged(before, after, name_matches)
    if len(unchanged) < (1 - _MAX_DIRTY_FRACTION) * max(len(before.nodes), len(after.nodes)):
        return None
    dirty_keys = before.nodes.keys() - unchanged.keys()
    old_neighborhood = _find_neighborhood(before, dirty_keys)
    new_neighborhood = _find_neighborhood(after, after.nodes.keys() - unchanged.values())
    fixed_matches = {
        a: b
        for a, b in unchanged.items()
        if a not in old_neighborhood and b not in new_neighborhood
    }
    old = _IncrementalMatchState(before, reader, fixed_matches)
    new = _IncrementalMatchState(after, reader, dict(zip(fixed_matches.values(), fixed_matches)))
    mapping = NodeMapping(new, old) if is_mirrored(before, after) else NodeMapping(old, new)
    mapping.pairs += _find_boundary_matches(mapping.a, mapping.b)
    match_user_defined_names(mapping)
    mapping.trust_names = True  # the unchanged nodes confirm the names
    match_by_structure(mapping)
    # If a match contradicts the names, so may the matches of nodes outside the neighborhood.
    name_matched_keys = set(name_matches.values())
    for a, b in old.matched_keys.items() - fixed_matches.items():
        if name_matches.get(a) != b and (a in name_matches or b in name_matched_keys):
            return None
    if not unchanged.keys() <= old.matched_keys.keys():
        return None
    # `_find_unchanged` assumed that producers match by name. The phases may have matched a dirty
    # producer differently, so its consumers must still be compared.
    recheck_keys = {edge.target for key in dirty_keys for edge in before.consumers[key]}
    recheck_keys.update([key for key, node in before.nodes.items() if node.control_dependencies])
    return ScopeDiff(
        before, after, old.matched_keys, unchanged_keys=unchanged.keys() - recheck_keys
    )


def _find_name_matches(before: Graph, after: Graph) -> dict[int, int]:
    """Return the key in `after` for each same-name key in `before`; empty if names repeat."""
    old, new = _index_by_name(before), _index_by_name(after)
    if len(old) < len(before.nodes) or len(new) < len(after.nodes):
        return {}
    return {key: new[name] for name, key in old.items() if name in new}


def _index_by_name(graph: Graph) -> dict[tuple[str, bool], int]:
    return {(node.name, node.role == "output"): key for key, node in graph.nodes.items()}


def _find_unchanged(before: Graph, after: Graph, name_matches: dict[int, int]) -> dict[int, int]:
    """Return the `name_matches` whose fields are equal, and whose producers match by name."""
    key_map: dict[Any, int | None] = {None: None, **name_matches}
    # If every key maps to itself, a node object that both graphs share needs no comparison.
    is_total = len(name_matches) == len(before.nodes)
    is_identity = is_total and list(name_matches) == list(name_matches.values())
    unchanged = {}
    for old, new in name_matches.items():
        a, b = before.nodes[old], after.nodes[new]
        if a.bodies or b.bodies:
            continue
        if (a is b and is_identity) or _is_unchanged(a, b, key_map):
            unchanged[old] = new
    return unchanged


def _is_unchanged(a: Node, b: Node, key_map: dict[Any, int | None]) -> bool:
    """Compare `a` and `b`. `key_map` maps old keys to new ones, and None (unconnected) to None."""
    if _get_node_fields(a) != _get_node_fields(b) or len(a.inputs) != len(b.inputs):
        return False
    for x, y in zip(a.inputs, b.inputs):
        if (
            x.source not in key_map
            or key_map[x.source] != y.source
            or _get_port_fields(x) != _get_port_fields(y)
        ):
            return False
    return (
        not (a.control_dependencies or b.control_dependencies)
        or tuple(map(key_map.get, a.control_dependencies)) == b.control_dependencies
    )


def _find_neighborhood(graph: Graph, dirty_keys: set[int]) -> set[int]:
    """Return the neighborhood of `dirty_keys`, with its constant operands and unused constants.

    The phases need both: `match_layers` matches a layer by its weights, and
    `match_unused_constants` may match an unused constant with any equal one.
    """
    keys = find_reachable(dirty_keys, lambda key: _get_neighbors(graph, key), _HOP_COUNT)
    keys.update([key for key in graph.constants if not graph.consumers[key]])
    return include_constant_inputs(graph, keys)


def _get_neighbors(graph: Graph, key: int) -> list[int]:
    return get_producer_keys(graph.nodes[key]) + get_consumer_keys(graph, key)


class _IncrementalMatchState(MatchState):
    def __init__(
        self, graph: Graph, reader: WeightReader | None, fixed_matches: dict[int, int]
    ) -> None:
        super().__init__(graph, reader)
        self.matched_keys.update(fixed_matches)
        self.candidates = [node for key, node in self.nodes.items() if key not in fixed_matches]

    def get_unmatched_nodes(self) -> list[Node]:
        nodes = [node for node in self.candidates if node.key not in self.matched_keys]
        return sorted(nodes, key=lambda node: self.topological_indices[node.key])


def _find_boundary_matches(a: MatchState, b: MatchState) -> list[tuple[Node, Node]]:
    """Return the fixed matches next to `a.candidates`, from which the phases walk along edges."""
    neighbor_keys = {key for node in a.candidates for key in _get_neighbors(a.graph, node.key)}
    return [
        (a.nodes[key], b.nodes[a.matched_keys[key]])
        for key in sorted(neighbor_keys & a.matched_keys.keys())
    ]
