"""The data inputs of a change cluster, in a form that is comparable between the two graphs."""

from collections.abc import Mapping
from typing import NamedTuple

from irdot.compare.rewrites.change_clusters import Cause, ChangeClusters, ClusterMember, Side
from irdot.graph import Node
from irdot.graph.traversal import find_reachable
from irdot.graph.value_kinds import ValueKind


class ClusterInputs(NamedTuple):
    """The unchanged nodes and the other clusters that supply data to a cluster."""

    definite: set[ClusterMember]
    # Clusters that are consumed at an output port above 0, and their inputs: such an extra output
    # may only forward one of those.
    possible: set[ClusterMember]


def find_cluster_inputs(
    clusters: ChangeClusters, side: Side, nodes: list[Node], value_kinds: Mapping[int, ValueKind]
) -> ClusterInputs:
    """Return the data inputs of `nodes`, skipping one-sided clusters such as a new quantizer."""
    graph = clusters.get_graph(side)
    cluster = clusters.get_cluster(nodes[0].key, side)
    inputs = ClusterInputs(set(), set())

    def visit_producers(state: tuple[int, bool]) -> list[tuple[int, bool]]:
        key, is_definite = state
        next_states = []
        for input_port in graph.nodes[key].inputs if value_kinds[key] == "data" else ():
            if input_port.source is None or value_kinds[input_port.source] != "data":
                continue
            ref = clusters.get_ref(input_port.source, side)
            producer = clusters.find_root(ref) if ref in clusters.ops else Cause("node", ref.key)
            is_within = not is_definite and producer == clusters.get_cluster(key, side)
            if ref in clusters.ops and (
                producer == cluster or is_within or producer not in clusters.two_sided_roots
            ):
                next_states.append((input_port.source, is_definite))
            elif ref in clusters.ops and is_definite and input_port.port:
                next_states.append((input_port.source, False))
                inputs.possible.add(producer)
            else:
                (inputs.definite if is_definite else inputs.possible).add(producer)
        return next_states

    find_reachable([(node.key, True) for node in nodes], visit_producers)
    return inputs
