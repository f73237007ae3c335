"""The order of the matching phases, from the strongest evidence to the weakest."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from irdot.compare.matching.downstream import (
    match_downstream,
    match_equal_sinks,
    match_remaining_nodes,
    match_similar_sinks,
)
from irdot.compare.matching.names import (
    get_name_key,
    match_fused_layers,
    match_interface,
    match_user_defined_names,
    match_weak_names,
)
from irdot.compare.matching.node_mapping import MatchState, NodeMapping, UpstreamHashes
from irdot.compare.matching.structural_hash import (
    match_unused_constants,
    match_upstream_hashes,
)
from irdot.compare.matching.upstream import match_upstream
from irdot.compare.matching.weight_matching import match_layers
from irdot.compare.weights.byte_comparison import WeightReader
from irdot.graph import Graph, Node

_MAX_ROUNDS = 3  # each round gives the upstream and downstream walks new matches to start from


class Phase(NamedTuple):
    """One step of matching. `NodeMapping.pairs_by_phase` lists its matches under `name`."""

    name: str
    run: Callable[[NodeMapping], None]
    repeats: bool = True  # false if the first round finds all its matches


_NAME_PHASE = Phase("user_defined_names", match_user_defined_names)
_INTERFACE_PHASE = Phase("interface", match_interface)
_UPSTREAM_PHASE = Phase("upstream", match_upstream)
_ROUND_PHASES = (
    Phase("upstream_hashes", match_upstream_hashes),
    Phase("weights", match_layers, repeats=False),
    _UPSTREAM_PHASE,
    Phase("equal_sinks", match_equal_sinks),
    Phase("unused_constants", match_unused_constants),
    _UPSTREAM_PHASE,
    Phase("downstream", match_downstream),
    Phase("weak_names", match_weak_names),
    _UPSTREAM_PHASE,
    Phase("similar_sinks", match_similar_sinks),
    _UPSTREAM_PHASE,
)
_FALLBACK_PHASE = Phase("fallback", match_remaining_nodes)


def match_nodes(
    before: Graph,
    after: Graph,
    reader: WeightReader | None,
    by_structure: bool,
    is_subgraph: bool = False,
) -> dict[int, int]:
    """Match the nodes of two graphs one to one, without entering their subgraphs.

    Args:
        before: The old model or subgraph.
        after: The new model or subgraph.
        reader: Samples weights to distinguish constants of equal type. None disables sampling.
        by_structure: If false, only equal names match.
        is_subgraph: Whether the graphs are subgraphs, which have no public input or output names.

    Returns:
        The key in `after` for each matched key in `before`.

    >>> import irdot
    >>> before, after = irdot.load("samples/cnn.xml"), irdot.load("samples/cnn_int8.xml")
    >>> pairs = match_nodes(before, after, None, by_structure=True)
    >>> after.nodes[pairs[before.node("stem.relu").key]].name
    'stem.relu'
    """
    old, new = MatchState(before, reader), MatchState(after, reader)
    # The phases break ties asymmetrically. A canonical order makes the result symmetric.
    a, b = (new, old) if is_mirrored(before, after) else (old, new)
    mapping = NodeMapping(a, b, is_subgraph)
    if not by_structure:
        mapping.add_in_order(get_name_key)
    elif not match_fused_layers(mapping):
        _run_phases(mapping, [_NAME_PHASE])
        match_by_structure(mapping)
    return old.matched_keys


def is_mirrored(before: Graph, after: Graph) -> bool:
    """Return whether the matcher must swap `before` and `after` to have them in canonical order.

    That order is by node count, and then by the first node that differs.
    """
    if len(before.nodes) != len(after.nodes):
        return len(before.nodes) > len(after.nodes)
    for a, b in zip(before.nodes.values(), after.nodes.values()):
        if a is not b and _get_sort_key(a) != _get_sort_key(b):
            return _get_sort_key(a) > _get_sort_key(b)
    return False


def _get_sort_key(node: Node) -> tuple[str, str, list[int]]:
    sources = [-1 if input_port.source is None else input_port.source for input_port in node.inputs]
    return node.name, node.op, sources


def match_by_structure(mapping: NodeMapping) -> None:
    """Run the phases after the user-defined names, in rounds until one adds no match."""
    _run_phases(mapping, [_INTERFACE_PHASE])
    for round_index in range(_MAX_ROUNDS):
        match_count, mapping.hashes = len(mapping.pairs), UpstreamHashes(mapping.a, mapping.b)
        _run_phases(mapping, [phase for phase in _ROUND_PHASES if phase.repeats or not round_index])
        if len(mapping.pairs) == match_count:
            break
    _run_phases(mapping, [_FALLBACK_PHASE])


def _run_phases(mapping: NodeMapping, phases: Iterable[Phase]) -> None:
    for phase in phases:
        if not mapping.is_complete:
            match_count = len(mapping.pairs)
            phase.run(mapping)
            mapping.pairs_by_phase[phase.name] += mapping.pairs[match_count:]
