"""Connecting nodes for sources that store nodes and edges in separate lists."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from irdot.errors import LoadError
from irdot.graph import UNKNOWN, Input, InvalidEdge, Node, StatedPorts, Tensor
from irdot.support.limits import MAX_PORTS

_UNCONNECTED = Input(None)
_MAX_SEARCHED_PORTS = 16  # above this, the search for an unconnected port would be quadratic


class EdgeRecord(NamedTuple):
    """An edge as its source format lists it. `source` and `target` are node keys."""

    source: int
    source_port: int
    target: int
    target_port: int | None  # None selects the next unconnected port
    tensor: Tensor | None = None
    stated: StatedPorts = ""  # which of the two port numbers are explicit in the source format


def get_stated_ports(source_port: int | None, target_port: int | None) -> StatedPorts:
    if target_port is None:
        return "" if source_port is None else "out"
    return "in" if source_port is None else "in out"


def connect_edges(
    nodes: Sequence[Node], edges: Iterable[EdgeRecord]
) -> tuple[list[Node], tuple[InvalidEdge, ...]]:
    """Return `nodes` connected by `edges`, and the edges that were invalid.

    The key of each node must be its index. Output ports are added where an edge needs them.
    """
    inputs = [list(node.inputs) for node in nodes]
    outputs = [node.outputs for node in nodes]
    invalid_edges = []
    portless_edges = []
    for source, port, target, index, tensor, stated in edges:
        if not (0 <= port < MAX_PORTS and 0 <= (index or 0) < MAX_PORTS):
            endpoints = f"'{nodes[source].name}' to '{nodes[target].name}'"
            raise LoadError(f"the edge from {endpoints} has a port outside 0 to {MAX_PORTS:,}")
        tensors = outputs[source]
        if port >= len(tensors):
            outputs[source] = tensors = (*tensors, *[UNKNOWN] * (port + 1 - len(tensors)))
        if tensor is not None and tensors[port] == UNKNOWN:
            outputs[source] = (*tensors[:port], tensor, *tensors[port + 1 :])
        ports = inputs[target]
        if index is None:
            portless_edges.append((ports, Input(source, port, tensor, False, stated)))
        elif index >= len(ports):
            padding = [_UNCONNECTED] * (index - len(ports))
            ports += [*padding, Input(source, port, tensor, False, stated)]
        elif ports[index].source is None:
            existing = ports[index]
            ports[index] = Input(
                source, port, tensor or existing.declared, False, stated or existing.stated
            )
        else:
            invalid_edges.append(
                InvalidEdge(source, port, target, index, f"a second edge into input {index}")
            )
    for ports, input_port in portless_edges:
        if len(ports) < _MAX_SEARCHED_PORTS and _UNCONNECTED in ports:
            ports[ports.index(_UNCONNECTED)] = input_port
        else:
            ports.append(input_port)
    connected = [
        node.replace_ports(tuple(ports), tensors)
        for node, ports, tensors in zip(nodes, inputs, outputs)
    ]
    return connected, tuple(invalid_edges)
