"""The node mapping that all matching phases extend, and the matcher's state for each graph."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property, partial

from irdot.compare.changes.node_changes import get_canonical_op
from irdot.compare.weights.byte_comparison import WeightReader
from irdot.graph import Graph, Node
from irdot.graph.attribute_defaults import get_significant_attrs
from irdot.graph.hashing import ValueNumbering
from irdot.graph.traversal import get_producer_keys
from irdot.support.key_matching import Groups, Matching, group_by, join_groups

_CONTEXT_DEPTH = 3  # the edges upstream that `compute_context_hash` covers
_CONTEXT_OPERAND_COUNT = 4  # the operands per node that it includes


class MatchState:
    """The matcher's state for one of the two graphs."""

    def __init__(self, graph: Graph, reader: WeightReader | None) -> None:
        self.graph, self.nodes = graph, graph.nodes
        self.constants = graph.constants
        self.matched_keys: dict[int, int] = {}  # by node key, the key in the other graph
        self.candidates: Iterable[Node] = graph.nodes.values()  # includes all unmatched nodes
        self.reader = reader
        self._node_hashes: dict[int, int] = {}

    def get_unmatched_nodes(self) -> list[Node]:
        """Return the unmatched nodes in topological order."""
        return [node for node in self.graph.order if node.key not in self.matched_keys]

    def group_unmatched(
        self, get_key: KeyFunction, nodes: Iterable[Node] | None
    ) -> dict[Hashable, list[Node]]:
        """Group the unmatched ones among `nodes`, or among all nodes if that is None."""
        nodes = self.candidates if nodes is None else nodes
        return group_by(
            [n for n in nodes if n.key not in self.matched_keys], partial(get_key, self)
        )

    def is_sink(self, node: Node) -> bool:
        return not self.graph.consumers[node.key]

    @cached_property
    def topological_indices(self) -> dict[int, int]:
        return {node.key: index for index, node in enumerate(self.graph.order)}

    @cached_property
    def _depths(self) -> dict[int, int]:
        """By key, the number of non-constant nodes on the longest path that ends at the node."""
        depths: dict[int, int] = {}
        for node in self.graph.order:
            cost = 0 if node.key in self.constants else 1
            depths[node.key] = cost + max(
                [depths.get(key, 0) for key in get_producer_keys(node)], default=0
            )
        return depths

    def find_main_producer(self, node: Node) -> int | None:
        """Return the key of the deepest producer of `node`: its data, not a weight or a mask."""
        data_keys = {key for key in get_producer_keys(node) if key not in self.constants}
        if len(data_keys) == 1:  # avoids computing all depths
            return data_keys.pop()
        return max(get_producer_keys(node), key=self._depths.__getitem__, default=None)

    def get_node_hash(self, node: Node) -> int:
        """Return a hash of the op, output types, attributes and first weight bytes of `node`."""
        node_hash = self._node_hashes.get(node.key)
        if node_hash is None:
            parts: list[Hashable] = [get_canonical_op(node), *[t.type for t in node.outputs]]
            if node.attrs and node.role == "op":
                parts.append(frozenset(get_significant_attrs(node).items()))
            if node.weights and self.reader:
                parts += [self.reader.read_sample(node, name) for name in sorted(node.weights)]
            node_hash = self._node_hashes[node.key] = hash(tuple(parts))
        return node_hash

    def compute_context_hash(self, node: Node, max_depth: int = _CONTEXT_DEPTH) -> int:
        """Return a hash of `node` and its producers up to `max_depth` edges upstream."""
        keys = get_producer_keys(node)[:_CONTEXT_OPERAND_COUNT] if max_depth else []
        producer_hashes = [
            self.compute_context_hash(self.nodes[key], max_depth - 1) for key in keys
        ]
        return hash((self.get_node_hash(node), *producer_hashes))


# Returns the key that a node is grouped by. None matches nothing.
KeyFunction = Callable[[MatchState, Node], Hashable]


def get_op_key(side: MatchState, node: Node) -> str:
    return get_canonical_op(node)


class UpstreamHashes:
    """For each unmatched node, a hash of everything upstream of it, as far as the matched nodes.

    The hashes are computed on first use, and do not reflect later matches.
    """

    def __init__(self, a: MatchState, b: MatchState) -> None:
        self._a, self._b = a, b

    def get_hash(self, side: MatchState, node: Node) -> int:
        return self._hashes[side][node.key]

    @cached_property
    def unused_constant_hashes(self) -> set[int]:
        """The hashes of the constants without consumers."""
        return {
            self._hashes[side][key]
            for side in (self._a, self._b)
            for key in side.constants
            if not side.graph.consumers[key]
        }

    @cached_property
    def _hashes(self) -> dict[MatchState, dict[int, int]]:
        # Both nodes of a match start from one number: the key on side a.
        a, b = self._a, self._b
        return {
            a: self._hash_side(a, {key: key for key in a.matched_keys}),
            b: self._hash_side(b, b.matched_keys),
        }

    def _hash_side(self, side: MatchState, matched: dict[int, int]) -> dict[int, int]:
        # If either graph has no operand order, both must ignore it for their hashes to be equal.
        is_ordered = self._a.graph.has_ports and self._b.graph.has_ports
        numbering = ValueNumbering(
            lambda node, operands: (
                side.get_node_hash(node),
                *(operands if is_ordered else sorted(map(hash, filter(None, operands)))),
            )
        )
        numbering.numbers.update(matched)
        return numbering.add_nodes(side.get_unmatched_nodes())


class NodeMapping(Matching[Node, KeyFunction]):
    """The matches so far, and the state that phases share. `a` may be either graph of the diff."""

    def __init__(self, a: MatchState, b: MatchState, is_subgraph: bool = False) -> None:
        self.a, self.b, self.is_subgraph = a, b, is_subgraph
        self.pairs = []
        self.pairs_by_phase: dict[str, list[tuple[Node, Node]]] = defaultdict(list)
        self.trust_names = True  # false if the names were reassigned between the two graphs
        self.hashes = UpstreamHashes(a, b)
        self.voted_count = 0  # the upstream walk has processed `pairs[:voted_count]`

    @property
    def is_complete(self) -> bool:
        return len(self.a.matched_keys) in (len(self.a.nodes), len(self.b.nodes))

    def add(self, a: Node, b: Node) -> None:
        self.a.matched_keys[a.key], self.b.matched_keys[b.key] = b.key, a.key
        self.pairs.append((a, b))

    def find_groups(
        self,
        get_key: KeyFunction,
        old: Iterable[Node] | None = None,
        new: Iterable[Node] | None = None,
    ) -> Groups[Node]:
        return join_groups(
            self.a.group_unmatched(get_key, old), self.b.group_unmatched(get_key, new)
        )

    def has_same_operands(self, x: Node, y: Node) -> bool:
        """Return whether `y` has the operands of `x`, as ``Sub(p, q)`` and ``Add(p, q)`` do."""
        if (x.role, len(x.inputs), len(x.outputs)) != (y.role, len(y.inputs), len(y.outputs)):
            return False
        a, b = self.a, self.b
        for left, right in zip(get_producer_keys(x), get_producer_keys(y)):
            if left in a.matched_keys:
                if a.matched_keys[left] != right:
                    return False
            elif a.get_node_hash(a.nodes[left]) != b.get_node_hash(b.nodes[right]):
                return False
        return True
