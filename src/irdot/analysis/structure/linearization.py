"""A node order that depends only on topology, and in which repeated blocks are contiguous."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from irdot.analysis.structure.liveness import find_last_uses
from irdot.graph import Graph
from irdot.graph.traversal import traverse_post_order

ProducerMap = Mapping[int, list[int]]  # keys in topological order; producers in port order


class DepthFirstScheduler:
    """Orders nodes depth-first from the deepest sink, visiting the deepest operand first.

    A side output follows its last producer. So layers that each read and write a cache are
    contiguous, wherever the file has the reads and the writes:

        file order    read0 read1 x layer0 layer1 y write0 write1
        scheduled     x read0 layer0 write0 read1 layer1 write1 y
    """

    def __init__(self, producers: ProducerMap) -> None:
        depth: dict[int, int] = {}
        for key, sources in producers.items():
            max_depth = 0
            for source in sources:
                if depth.get(source, 0) > max_depth:
                    max_depth = depth[source]
            depth[key] = max_depth + 1
        self._producers = {
            key: sorted(sources, key=depth.__getitem__, reverse=True)
            if len(sources) > 1
            else sources
            for key, sources in producers.items()
        }
        used = {source for sources in producers.values() for source in sources}
        sinks = [key for key in producers if key not in used]
        self._sinks = sorted(sinks, key=depth.__getitem__, reverse=True)

    def compute_order(self, first: Sequence[int] = ()) -> list[int]:
        """Return all keys in schedule order, starting with `first` and their dependencies."""
        producers = self._producers
        visited: set[int] = set()
        main = traverse_post_order([*first, *self._sinks[:1]], producers.__getitem__, visited)
        if len(visited) == len(producers):
            return main
        insertion_index = {key: index for index, key in enumerate(main)}  # an index in `main`
        for sink in [*self._sinks, *producers]:  # a cycle may reach no sink
            if sink not in visited:
                branch = traverse_post_order([sink], producers.__getitem__, visited)
                producer_indices = [
                    insertion_index[k]
                    for key in branch
                    for k in producers[key]
                    if k in insertion_index
                ]
                index = max(producer_indices, default=len(main))
                insertion_index.update(dict.fromkeys(branch, index))
        return sorted(insertion_index, key=insertion_index.__getitem__)


class Linearization:
    """Nodes in a linear order, with edges as indices into that order."""

    def __init__(
        self, graph: Graph, keys: list[int], producers: ProducerMap, signatures: Mapping[int, int]
    ) -> None:
        self.graph, self.keys = graph, keys
        self.nodes = [graph.nodes[key] for key in keys]
        self.signatures = [signatures[key] for key in keys]
        position = {key: index for index, key in enumerate(keys)}
        self.producers = [[position[source] for source in producers[key]] for key in keys]
        self.last_uses = find_last_uses(self.producers)
        # Nodes coupled by a back edge, a control edge or a variable must be in the same block.
        self.couplings: dict[int, list[int]] = defaultdict(list)
        for index, sources in enumerate(self.producers):
            for source in sources:
                if source >= index:
                    self._add_coupling(source, index)
        first_of_variable: dict[str, int] = {}
        for index, node in enumerate(self.nodes):
            for key in node.control_dependencies:
                if key in position:
                    self._add_coupling(position[key], index)
            if node.variable is not None:
                self._add_coupling(first_of_variable.setdefault(node.variable, index), index)

    def _add_coupling(self, index: int, other: int) -> None:
        self.couplings[index].append(other)
        self.couplings[other].append(index)

    def is_self_contained(self, span: range) -> bool:
        """Return whether no node in `span` is coupled to a node outside it."""
        couplings = self.couplings
        return not couplings or all(
            other in span for i in span if i in couplings for other in couplings[i]
        )
