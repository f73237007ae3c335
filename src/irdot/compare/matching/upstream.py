"""The upstream walk: matches the producers of matched nodes."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator

from irdot.compare.changes.node_changes import get_canonical_op
from irdot.compare.matching.node_mapping import KeyFunction, MatchState, NodeMapping, get_op_key
from irdot.graph import Node, count_elements
from irdot.graph.traversal import get_producer_keys
from irdot.support.key_matching import group_by

_MAX_SKIPPED_NODES = 8  # about the depth of an unfused normalization
_EQUAL_KEY_VOTES = 2  # the vote weight for two producers that a key function finds equal
_SAME_PORT_VOTES = 1  # the vote weight for two that only have the same input port

_Operands = dict[int, Node]  # the unmatched producers of a node, by input port


def match_upstream(mapping: NodeMapping) -> None:
    """Continue the upstream walk from the matches that were added since its last run."""
    _UpstreamWalk(mapping).resume()


class _UpstreamWalk:
    """An input port has one producer, so matched consumers vote on their producers' matches.

        before: p -> q, k, v
        after:  p2 -> q, k and p3 -> v

    With `q`, `k` and `v` matched, this matches `p` with `p2`, by two votes to one. A node is
    decided after all its consumers, so that the other edges outvote a rewired one.
    """

    def __init__(self, mapping: NodeMapping) -> None:
        self.mapping, self.a, self.b = mapping, mapping.a, mapping.b

    def resume(self) -> None:
        votes: dict[int, Counter[int]] = defaultdict(Counter)
        heap: list[tuple[int, int]] = []  # pops in reverse topological order
        pairs = self.mapping.pairs
        while not self.mapping.is_complete:
            for consumers in pairs[self.mapping.voted_count :]:
                for a, b, weight in self._iter_votes(*consumers):
                    if a.key not in votes:
                        heapq.heappush(heap, (-self.a.topological_indices[a.key], a.key))
                    votes[a.key][b.key] += weight
            self.mapping.voted_count = len(pairs)
            if not heap:
                break
            _, key = heapq.heappop(heap)
            vote_counts = votes.pop(key)
            candidate_keys = [
                candidate_key
                for candidate_key in vote_counts
                if candidate_key not in self.b.matched_keys
                and not self._has_unused_duplicate(key, candidate_key)
            ]
            if candidate_keys:
                best = max(candidate_keys, key=vote_counts.__getitem__)
                self.mapping.add(self.a.nodes[key], self.b.nodes[best])

    def _has_unused_duplicate(self, a: int, b: int) -> bool:
        """Return whether the nodes `a` and `b` differ, and either equals an unused constant.

            before: Add(x, Const 2)
            after:  Add(x, Const 3), and an unused Const 2

        Here an edge was rewired; the constant did not change from 2 to 3.
        """
        hashes = self.mapping.hashes
        if not hashes.unused_constant_hashes:
            return False
        node_hashes = {
            hashes.get_hash(self.a, self.a.nodes[a]),
            hashes.get_hash(self.b, self.b.nodes[b]),
        }
        return len(node_hashes) == 2 and not node_hashes.isdisjoint(hashes.unused_constant_hashes)

    def _iter_votes(self, a: Node, b: Node) -> Iterator[tuple[Node, Node, int]]:
        """Yield candidate matches among the producers of `a` and `b`, with their vote weights."""
        left, right = _get_unmatched_operands(self.a, a), _get_unmatched_operands(self.b, b)
        if not left or not right:
            return
        if get_canonical_op(a) != get_canonical_op(b):
            # Constants must have equal sizes, or weights could match the bias of the replacing op.
            sizes = _get_constant_sizes(self.a, left) & _get_constant_sizes(self.b, right)
            left = _filter_constants_by_size(self.a, left, sizes)
            right = _filter_constants_by_size(self.b, right, sizes)
        for get_key in self._select_key_functions(left, right):
            for x, y in self._pop_equal_operands(left, right, get_key):
                if self.a.get_node_hash(x) != self.b.get_node_hash(y):
                    p, q = self._skip_inserted_nodes(x, y) or (x, y)
                    if self.a.get_node_hash(p) == self.b.get_node_hash(q):
                        x, y = p, q
                yield x, y, _EQUAL_KEY_VOTES
            if not left or not right:
                return
        if len(left) == len(right) == 1:
            same_port_pairs = list(zip(left.values(), right.values()))
        else:
            same_port_pairs = [(x, right[port]) for port, x in left.items() if port in right]
        for x, y in same_port_pairs:
            if self.mapping.has_same_operands(x, y):
                yield x, y, _SAME_PORT_VOTES
            elif upstream_match := self._skip_inserted_nodes(x, y):
                yield *upstream_match, _SAME_PORT_VOTES

    def _select_key_functions(self, left: _Operands, right: _Operands) -> list[KeyFunction]:
        """Return the key functions that distinguish possibly swapped operands, strongest first."""
        if len(left) == len(right) == len({get_canonical_op(node) for node in left.values()}):
            return [get_op_key]
        key_functions: list[KeyFunction] = [
            self.mapping.hashes.get_hash,
            MatchState.compute_context_hash,
            MatchState.get_node_hash,
            get_op_key,
        ]
        if self.mapping.trust_names and len(left) > 1:
            key_functions.insert(0, lambda side, node: (node.name, side.get_node_hash(node)))
            # By name and op rather than node hash, since the shapes may differ.
            key_functions.insert(2, lambda side, node: (node.name, get_canonical_op(node)))
        return key_functions

    def _pop_equal_operands(
        self, left: _Operands, right: _Operands, get_key: KeyFunction
    ) -> list[tuple[Node, Node]]:
        """Remove and return the operands with equal keys, preferring those at the same port."""
        matches = []
        for port, node in list(left.items()):
            if port in right and get_key(self.a, node) == get_key(self.b, right[port]):
                matches.append((left.pop(port), right.pop(port)))
        if left and right:
            ports = group_by(reversed(right), lambda port: get_key(self.b, right[port]))
            for port, node in list(left.items()):
                equal_ports = ports.get(get_key(self.a, node))
                if equal_ports and not self._is_only_one_constant(node, right[equal_ports[-1]]):
                    matches.append((left.pop(port), right.pop(equal_ports.pop())))
        return matches

    def _is_only_one_constant(self, a: Node, b: Node) -> bool:
        """Return whether exactly one is constant, as with a Convert of data and one of weights."""
        return (a.key in self.a.constants) != (b.key in self.b.constants)

    def _skip_inserted_nodes(self, x: Node, y: Node) -> tuple[Node, Node] | None:
        """Return the nearest nodes with equal ops at or upstream of `x` and `y`; equal hashes win.

            before: Conv -> Relu
            after:  Conv -> FakeQuantize -> Relu

        Given the producers of the Relus, this returns the two Convs.
        """
        candidates = [
            ((self.a.get_node_hash(a) != self.b.get_node_hash(b), steps_a + steps_b), (a, b))
            for steps_a, a in enumerate(_find_unmatched_main_path(self.a, x))
            for steps_b, b in enumerate(_find_unmatched_main_path(self.b, y))
            if get_canonical_op(a) == get_canonical_op(b)
            and (a.role != "const" or [t.shape for t in a.outputs] == [t.shape for t in b.outputs])
            and (not a.spec.affine or _are_constant_sizes_compatible(self.a, a, self.b, b))
            # If `x` and `y` have one op, skipping nodes in both graphs would find the previous one.
            and not (steps_a and steps_b and get_canonical_op(x) == get_canonical_op(y))
        ]
        return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def _get_unmatched_operands(side: MatchState, node: Node) -> _Operands:
    return {
        port: side.nodes[input_port.source]
        for port, input_port in enumerate(node.inputs)
        if input_port.source is not None and input_port.source not in side.matched_keys
    }


def _count_output_elements(node: Node) -> int | None:
    return count_elements(node.outputs[0].shape) if node.outputs else None


def _are_constant_sizes_compatible(left: MatchState, a: Node, right: MatchState, b: Node) -> bool:
    """Return False if only one node's constants are scalars: a bias Add is not ``Add(x, 1)``."""
    old, new = (
        {
            _count_output_elements(side.nodes[key]) == 1
            for key in get_producer_keys(node)
            if key in side.constants
        }
        for side, node in ((left, a), (right, b))
    )
    return old == new or not old or not new


def _get_constant_sizes(side: MatchState, operands: _Operands) -> set[int | None]:
    return {
        _count_output_elements(node) for node in operands.values() if node.key in side.constants
    }


def _filter_constants_by_size(
    side: MatchState, operands: _Operands, sizes: set[int | None]
) -> _Operands:
    return {
        p: n
        for p, n in operands.items()
        if n.key not in side.constants or _count_output_elements(n) in sizes
    }


def _find_unmatched_main_path(side: MatchState, node: Node) -> list[Node]:
    """Return `node` and its main data path upstream, up to the first matched node."""
    path = [node]
    while len(path) <= _MAX_SKIPPED_NODES:
        key = side.find_main_producer(path[-1])
        if key is None or key in side.matched_keys:
            break
        path.append(side.nodes[key])
    return path
