"""Change detection on a networkx graph, cheaper than copying the graph.

Each `ChangeDetector.poll` returns a `GraphDelta`. A `ShadowGraph` applies the deltas later, to
reconstruct the graph at the time of each poll.
"""

import sys
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from irdot.formats.networkx.attributes import (
    MO_NODE_KINDS,
    is_internal_attribute,
    read_graph_metadata,
)
from irdot.formats.networkx.sidecar import SIDECAR_KEY
from irdot.formats.python_values import SCALAR_TYPES, is_array, to_value
from irdot.support.limits import check_nesting_depth

_MutableAttrs = dict[str, Any]
_MAX_DEPTH = 6  # of nested containers, which may be cyclic


class _NodeCopy(NamedTuple):
    """The attributes and outgoing edges of one node, isolated from later mutation."""

    fields: _MutableAttrs
    edges: list[tuple[Hashable, _MutableAttrs]]


class _NodeState(NamedTuple):
    """A node at the last poll, for comparison with the live node.

    `fields` and `successors` are shallow copies, which compare at C speed but miss an in-place
    mutation. `node_values` and `edge_values` detect that, with deep copies of the mutable values.
    """

    fields: _MutableAttrs
    successors: dict[Hashable, Any]
    node_values: list[tuple[str, Any]]  # (attribute name, copy)
    edge_values: list[tuple[Any, Any]]  # (live value, copy)


class GraphDelta(NamedTuple):
    changed: dict[Hashable, _NodeCopy]  # includes added nodes
    removed: list[Hashable]
    order: list[Hashable] | None  # None if `changed` and `removed` imply the node order
    graph: _MutableAttrs  # the graph attributes, under networkx's name for them


class ShadowGraph:
    """A copy of a graph, with the subset of the networkx interface that the reader uses."""

    def __init__(self) -> None:
        self._copies: dict[Hashable, _NodeCopy] = {}
        self._predecessors: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
        self.graph: _MutableAttrs = {}

    def apply_delta(self, delta: GraphDelta) -> None:
        for key in (*delta.changed, *delta.removed):
            for target, _ in self._copies[key].edges if key in self._copies else ():
                self._predecessors[target].discard(key)
        for key in delta.removed:
            self._predecessors.pop(key, None)
        for key, copy in delta.changed.items():
            for target, _ in copy.edges:
                self._predecessors[target].add(key)
        _apply_changes(self._copies, delta.changed, delta.removed)
        if delta.order is not None:
            self._copies = {key: self._copies[key] for key in delta.order}
        self.graph = delta.graph

    def get_neighbors(self, keys: Iterable[Hashable]) -> set[Hashable]:
        neighbors: set[Hashable] = set()
        for key in keys:
            neighbors.update(
                self._predecessors.get(key, ()), [target for target, _ in self._copies[key].edges]
            )
        return neighbors

    def is_data(self, key: Hashable) -> bool:
        return bool(self._copies[key].fields.get("kind") == "data")

    def extract_subgraph(self, keys: set[Hashable]) -> ShadowGraph:
        """Return the subgraph induced by `keys`, preserving the node order."""
        copies = {}
        for key in filter(keys.__contains__, self._copies):
            fields, edges = self._copies[key]
            copies[key] = _NodeCopy(
                fields, [(target, edge) for target, edge in edges if target in keys]
            )
        subgraph = ShadowGraph()
        subgraph.apply_delta(GraphDelta(copies, [], None, self.graph))
        return subgraph

    def __contains__(self, key: Hashable) -> bool:
        return key in self._copies

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._copies)

    def __len__(self) -> int:
        return len(self._copies)

    def nodes(self, data: bool) -> Iterator[tuple[Hashable, _MutableAttrs]]:
        return ((key, copy.fields) for key, copy in self._copies.items())

    def edges(self, data: bool) -> Iterator[tuple[Hashable, Hashable, _MutableAttrs]]:
        return ((key, *edge) for key, copy in self._copies.items() for edge in copy.edges)


def can_detect_changes(source: Any) -> bool:
    return isinstance(source, getattr(sys.modules.get("networkx"), "DiGraph", ()))


class ChangeDetector:
    def __init__(self, depth: int = 0) -> None:
        check_nesting_depth(depth)
        self._depth = depth
        self._states: dict[Hashable, _NodeState] = {}
        self._metadata: _MutableAttrs = {}
        self._is_mo = False

    def poll(self, source: Any) -> GraphDelta | None:
        """Return the changes to `source` since the last poll, or None if there are none."""
        states, is_multigraph = self._states, source.is_multigraph()
        successors = dict(source.adjacency())
        new_states, changed = {}, {}
        for key, fields in source.nodes(data=True):
            if key not in states or not _is_unchanged(states[key], fields, successors[key]):
                new_states[key], changed[key] = self._copy_node(
                    fields, successors[key], is_multigraph
                )
        removed = list(states.keys() - successors.keys())
        _apply_changes(states, new_states, removed)
        order = None if list(states) == list(successors) else list(successors)
        if order is not None:
            self._states = {key: states[key] for key in order}
        metadata: _MutableAttrs = read_graph_metadata(source.graph, self._is_mo)
        metadata |= {
            name: source.graph[name] for name in ("name", SIDECAR_KEY) if name in source.graph
        }
        if not (changed or removed or order) and metadata == self._metadata:
            return None
        self._metadata = metadata
        return GraphDelta(changed, removed, order, metadata)

    def _copy_node(
        self, fields: _MutableAttrs, successors: Mapping[Hashable, Any], is_multigraph: bool
    ) -> tuple[_NodeState, _NodeCopy]:
        if fields.get("kind") in MO_NODE_KINDS and SIDECAR_KEY not in fields:
            self._is_mo = True
        shallow: dict[Hashable, Any] = {}
        edges, edge_values = [], []
        for target, edge_data in successors.items():
            shallow[target] = (
                {k: dict(f) for k, f in edge_data.items()} if is_multigraph else dict(edge_data)
            )
            for edge in edge_data.values() if is_multigraph else (edge_data,):
                copies = [
                    (name, _copy_value(edge[name]))
                    for name in _find_mutable_keys(edge, self._is_mo)
                ]
                edge_values += [(edge[name], copy) for name, copy in copies]
                edges.append((target, {**edge, **dict(copies)}))
        bodies = fields.get("sub_graphs") or ()
        node_values = [
            (name, self._track_body(fields[name]) if name in bodies else _copy_value(fields[name]))
            for name in _find_mutable_keys(fields, self._is_mo)
        ]
        copied = {
            name: copy.shadow if isinstance(copy, _TrackedBody) else copy
            for name, copy in node_values
        }
        state = _NodeState(dict(fields), shallow, node_values, edge_values)
        return state, _NodeCopy({**fields, **copied}, edges)

    def _track_body(self, source: Any) -> _TrackedBody | None:
        if not hasattr(source, "adjacency"):
            return None
        body = _TrackedBody(ChangeDetector(self._depth + 1), ShadowGraph())
        if delta := body.detector.poll(source):
            body.shadow.apply_delta(delta)
        return body


class _TrackedBody(NamedTuple):
    detector: ChangeDetector
    shadow: ShadowGraph


def _apply_changes(
    items: dict[Hashable, Any], changed: Mapping[Hashable, Any], removed: list[Hashable]
) -> None:
    for key in removed:
        del items[key]
    items.update(changed)


def _find_mutable_keys(fields: _MutableAttrs, is_mo: bool) -> list[str]:
    """Return the keys in `fields` that the reader uses and that a pass could mutate in place."""
    return [
        name
        for name, item in fields.items()
        if type(item) not in SCALAR_TYPES
        and name != SIDECAR_KEY
        and not (type(item) is tuple and SCALAR_TYPES.issuperset(map(type, item)))
        and (hasattr(item, "adjacency") or not (is_mo and is_internal_attribute(name, item)))
    ]


def _is_unchanged(
    old: _NodeState, fields: _MutableAttrs, successors: Mapping[Hashable, Any]
) -> bool:
    try:
        if old.fields != fields or old.successors != successors:
            return False
        for name, copy in old.node_values:
            if not _is_equal_to_copy(fields[name], copy):
                return False
        return not old.edge_values or all(
            _is_equal_to_copy(item, copy) for item, copy in old.edge_values
        )
    except ValueError, RuntimeError:  # == on a replaced array has no truth value
        return False


def _copy_value(item: Any, depth: int = 0) -> Any:
    """Return a copy of `item` that reads identically and shares no mutable state with it."""
    if type(item) in SCALAR_TYPES or isinstance(item, type):
        return item
    if is_array(item):
        return item.copy()
    if depth < _MAX_DEPTH and type(item) in (list, tuple):
        return [_copy_value(part, depth + 1) for part in item]
    if depth < _MAX_DEPTH and type(item) is dict:
        return {name: _copy_value(part, depth + 1) for name, part in item.items()}
    return to_value(item)


def _is_equal_to_copy(item: Any, copy: Any) -> bool:
    """Return whether `_copy_value(item)` would equal `copy`."""
    if item is copy:
        return True
    item_type = type(item)
    if type(copy) is list and item_type in (list, tuple):
        if SCALAR_TYPES.issuperset(map(type, item)):
            return list(item) == copy
        return len(item) == len(copy) and all(_is_equal_to_copy(a, b) for a, b in zip(item, copy))
    if type(copy) is dict and item_type is dict:
        return item.keys() == copy.keys() and all(
            _is_equal_to_copy(v, copy[k]) for k, v in item.items()
        )
    if item_type is type(copy) and hasattr(item, "tobytes"):  # also reflects the mask of an array
        return bool(
            item.shape == copy.shape
            and item.dtype == copy.dtype
            and item.tobytes() == copy.tobytes()
        )
    if isinstance(copy, _TrackedBody):
        return copy.detector.poll(item) is None
    return not is_array(item) and bool(to_value(item) == copy)
