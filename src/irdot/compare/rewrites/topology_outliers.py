"""Detection of rewrite instances whose edges differ from those of most other instances."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

from irdot.compare.rewrites.change_clusters import ChangeClusters, Side
from irdot.graph import Node
from irdot.graph.hashing import ValueNumbering
from irdot.graph.value_kinds import ValueKind
from irdot.support.key_matching import group_by

_MIN_MAJORITY_COUNT = 3  # instances with one topology
_MAJORITY_FRACTION = 0.7  # of the instances that replace the same ops


class TopologyHash(NamedTuple):
    """Hashes of the ops and edges on each side of an instance, without attributes or names."""

    old: int
    new: int


def compute_topology_hash(
    clusters: ChangeClusters,
    old: Sequence[Node],
    new: Sequence[Node],
    value_kinds: Mapping[str, Mapping[int, ValueKind]],
) -> TopologyHash | None:
    """Hash `old` and `new`, identifying each external input by its uses among the `old` ops.

        before: Attention(a, b, c)
        after:  MatMul(Softmax(MatMul(a, b)), c)

    Every layer hashes as "the first operand times the second, and then times the third", whatever
    a, b and c are. Returns None if `new` consumes a tensor that `old` does not.
    """

    def get_producer(side: Side, key: int | None, output_index: int) -> Hashable:
        if key is None or value_kinds[side][key] != "data":
            return None
        ref = clusters.get_ref(key, side)
        return clusters.find_root(ref) if ref in clusters.ops else (ref, output_index)

    def get_external_inputs(side: Side, nodes: Sequence[Node]) -> list[tuple[Node, int, Hashable]]:
        keys = {node.key for node in nodes}
        return [
            (node, index, producer)
            for node in nodes
            for index, port in enumerate(node.inputs)
            if port.source not in keys
            and (producer := get_producer(side, port.source, port.port)) is not None
        ]

    # All external data inputs of the old ops hash alike, as True; any other operand is None.
    before = _hash_topology(
        old, lambda *output: get_producer("before", *output) is not None or None
    )
    uses: dict[Hashable, frozenset[Hashable]] = defaultdict(frozenset)
    for node, index, producer in get_external_inputs("before", old):
        if node.key in before:
            uses[producer] |= {(before[node.key], -1 if node.spec.is_commutative else index)}
    if any(producer not in uses for _, _, producer in get_external_inputs("after", new)):
        return None
    after = _hash_topology(new, lambda *output: uses.get(get_producer("after", *output)))
    return TopologyHash(hash(frozenset(before.values())), hash(frozenset(after.values())))


def _hash_topology(
    nodes: Sequence[Node], get_external_value: Callable[[int, int], Hashable]
) -> dict[int, int]:
    """Hash `nodes` by op and operands, ignoring identity ops and commutative operand order."""
    return ValueNumbering(
        lambda node, values: (
            node.op,
            *(sorted(map(hash, values)) if node.spec.is_commutative else values),
        ),
        is_identity=lambda node: node.spec.is_identity,
        get_external_value=get_external_value,
    ).add_nodes(nodes)


def find_topology_outliers(
    topologies: Sequence[TopologyHash | None],
) -> dict[TopologyHash | None, int]:
    """Map each outlier among `topologies` to the count of the majority with the same old ops."""
    by_old = group_by(filter(None, topologies), lambda topology: topology.old)
    outliers: dict[TopologyHash | None, int] = {}
    for counts in map(Counter, by_old.values()):
        (_, majority_count), *others = counts.most_common()
        if majority_count >= max(_MIN_MAJORITY_COUNT, _MAJORITY_FRACTION * counts.total()):
            outliers.update((topology, majority_count) for topology, _ in others)
    return outliers
