"""Assignment of each OpenVINO dump to a graph of the trace."""

from collections.abc import Iterable, Mapping

from irdot.formats.openvino.dumps import is_dumped_unconverted
from irdot.graph import Graph
from irdot.graph.path_redaction import redact_paths
from irdot.runtimes.openvino_dumps.dump_directory import Dump
from irdot.trace.timeline import Timeline

_MIN_COMMON_FRACTION = 0.5  # between the node names of a graph and of its copy after one pass


class DumpLabeler:
    """Maps each dump prefix to a label, which is the name of a graph in the trace.

        Model0_000 to Model0_040    net "llama"    llama
        Model7_012 to Model7_020    net "llama"    llama (Model7)
        Model3_041 to Model3_090    net "llama"    llama

    OpenVINO continues with a copy of a graph under a new prefix, and the net name links the two.
    Model7 is a different graph, since Model0 is dumped again later. During compilation that is not
    known yet, so Model7 is recognized by its different nodes. Two prefixes that start with the same
    pass are also different graphs: each stream of a device lowers its own copy of a subgraph.
    """

    def __init__(self, dumps: Iterable[Dump] = (), model: Graph | None = None) -> None:
        """Pass either the complete list of `dumps`, or the `model` that is being compiled."""
        self.by_prefix: dict[str, str] = {}
        self._model = model
        self._net_name = model.name if model and is_dumped_unconverted(model) else ""
        self._last_number = {dump.prefix: dump.number for dump in dumps}
        self._first_dumps: dict[str, Dump] = {}  # by label, the first dump of its latest prefix

    def assign_label(self, dump: Dump, graph: Graph, timelines: Mapping[str, Timeline]) -> str:
        label = self.by_prefix.get(dump.prefix)
        if label is not None and self._first_dumps[label].prefix == dump.prefix:
            return label
        is_recurring = label is not None  # after a copy took over the label of the prefix
        if label is None:
            label = self._get_base_label(dump, graph)
        if is_recurring or (
            label in self._first_dumps and not self._is_continuation(label, dump, graph, timelines)
        ):
            label = f"{label} ({dump.prefix})"
        self.by_prefix[dump.prefix], self._first_dumps[label] = label, dump
        return label

    def _get_base_label(self, dump: Dump, graph: Graph) -> str:
        if not dump.prefix:
            return graph.title
        name = redact_paths(graph.name) or dump.prefix
        if self._model is None:
            return name
        self._net_name = self._net_name or graph.name  # the first pass runs on the whole model
        return self._model.title if graph.name == self._net_name else name

    def _is_continuation(
        self, label: str, dump: Dump, graph: Graph, timelines: Mapping[str, Timeline]
    ) -> bool:
        """Return whether `graph` is a copy that replaces the graph `label`."""
        first_dump = self._first_dumps[label]
        if first_dump.name == dump.name or label not in timelines:
            return False
        if self._model is None:
            return self._last_number[first_dump.prefix] < dump.number
        old = {node.name for node in timelines[label].graph.nodes.values()}
        new = {node.name for node in graph.nodes.values()}
        return len(old & new) >= _MIN_COMMON_FRACTION * max(len(old), len(new))
