"""Folding Model Optimizer's data nodes into the output tensors of their producers.

    conv --out=0--> (data, shape=[1,8]) --in=1--> add

becomes an edge from output 0 of conv, with shape [1,8], to input 1 of add.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from irdot.formats.networkx.attributes import AttrDict, read_tensor_type, to_port
from irdot.graph import UNKNOWN, Tensor
from irdot.support.limits import MAX_PORTS

NetworkxEdge = tuple[Hashable, Hashable, AttrDict]  # as networkx lists it


class DataProducer(NamedTuple):
    label: Hashable
    edge: AttrDict  # attributes of the edge to the data node


class DataOutput(NamedTuple):
    port: int
    data: AttrDict  # attributes of the data node
    edge: AttrDict  # attributes of the edge to the data node


class DataNodeIndex:
    """The data nodes of a graph, by networkx label.

    `dropped` holds those that do not become nodes. Only a data node that has consumers and no
    producer is kept, as a constant or an input.
    """

    def __init__(self, nodes: Mapping[Hashable, AttrDict], edges: list[NetworkxEdge]) -> None:
        data = {label for label, fields in nodes.items() if fields.get("kind") == "data"}
        self.producers: dict[Hashable, DataProducer] = {}  # by data node
        # A second producer of a data node, which makes the graph invalid.
        self.extra_producers: dict[Hashable, DataProducer] = {}
        used = set()
        for source, target, fields in edges if data else ():
            used.add(source)
            if target in data and source not in data:
                producers = self.extra_producers if target in self.producers else self.producers
                producers[target] = DataProducer(source, fields)
        self.dropped = self.producers.keys() | (data - used)
        self._outputs: dict[Hashable, dict[int, Tensor]] = {}
        self._data_outputs: dict[Hashable, list[DataOutput]] = {}
        for label, producer in reversed(self.producers.items()):
            if not producer.edge.get("control_flow_edge"):
                port = min(max(to_port(producer.edge.get("out")) or 0, 0), MAX_PORTS)
                ports = self._outputs.setdefault(producer.label, {})
                ports[port] = read_tensor_type(nodes[label]) or UNKNOWN
                output = DataOutput(port, nodes[label], producer.edge)
                self._data_outputs.setdefault(producer.label, []).append(output)

    def get_data_outputs(self, label: Hashable) -> Sequence[DataOutput]:
        return self._data_outputs.get(label, ())

    def get_output_tensors(self, label: Hashable, declared: Tensor | None) -> tuple[Tensor, ...]:
        """Return the types of the data nodes of op `label`; `declared` completes output 0."""
        ports = self._outputs.get(label)
        if not ports:
            return (declared,) if declared else ()
        first, *rest = (ports.get(port, UNKNOWN) for port in range(max(ports) + 1))
        if declared:
            shape = declared.shape if first.shape is None else first.shape
            first = Tensor(shape, first.dtype or declared.dtype)
        return first, *rest
