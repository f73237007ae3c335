"""The viewer's table of all nodes, drawn or not, with their inputs, outputs and port maps."""

from collections.abc import Iterator

from irdot.analysis.node_selection import get_parent_id
from irdot.draw.html.data_schema import (
    InputColumns,
    NodeColumns,
    OutputColumns,
    PackedGraphData,
    PackedTablesData,
    PortMappingData,
)
from irdot.draw.writers.svg_writer import format_element_id
from irdot.graph import Graph, Node, Scope, Tensor, TensorType, Value, format_value
from irdot.graph.constants import SmallConstantReader, format_values
from irdot.graph.hashing import InternTable
from irdot.graph.path_redaction import redact_entries
from irdot.support.text_formatting import format_bytes

_Pairs = tuple[tuple[str, Value], ...]  # the names and values of attributes or metadata


class NodeTableBuilder:
    """Builds node tables. Attribute lists and tensor types are interned across all of them."""

    def __init__(self) -> None:
        self._pairs = InternTable[_Pairs]()
        self._types = InternTable[TensorType]()
        self._value_reader = SmallConstantReader()

    def build_table(self, graph: Graph) -> PackedGraphData:
        """Return the table of the nodes of `graph`, including those in bodies."""
        scopes = list(graph.scopes())
        nodes = [node for scope in scopes for node in scope.graph.nodes.values()]
        return {
            "nodes": self._build_node_columns(scopes, nodes),
            "inputs": _build_input_columns(scopes),
            "outputs": self._build_output_columns(nodes),
            "bodies": {
                format_element_id((scope.address, node.key)): [body.name for body in node.bodies]
                for scope in scopes
                for node in scope.graph.nodes.values()
                if node.bodies
            },
            "portMappings": [mapping for scope in scopes for mapping in _iter_port_mappings(scope)],
        }

    def build_shared_tables(self) -> PackedTablesData:
        """Return the interned attribute lists and tensor types that the tables index into."""
        return {
            "pairs": [
                [{"name": name, "value": format_value(value)} for name, value in pairs]
                for pairs in self._pairs
            ],
            "types": [str(Tensor(shape, dtype)) for shape, dtype in self._types],
        }

    def _build_node_columns(self, scopes: list[Scope], nodes: list[Node]) -> NodeColumns:
        node_ids = [(scope.address, key) for scope in scopes for key in scope.graph.nodes]
        return {
            "id": list(map(format_element_id, node_ids)),
            "name": [node.name for node in nodes],
            "op": [node.op for node in nodes],
            "origin": [node.id for node in nodes],
            "madeAt": [node.made_at for node in nodes],
            "version": [node.version for node in nodes],
            "isConstant": [key in s.graph.constants for s in scopes for key in s.graph.nodes],
            "attrs": [self._pairs[tuple(node.attrs.items())] for node in nodes],
            "metadata": [self._pairs[self._collect_metadata(node)] for node in nodes],
            "inputCount": [len(node.inputs) for node in nodes],
            "outputCount": [len(node.outputs) for node in nodes],
        }

    def _build_output_columns(self, nodes: list[Node]) -> OutputColumns:
        tensors = [tensor for node in nodes for tensor in node.outputs]
        return {
            "type": [self._types[tensor.type] for tensor in tensors],
            "names": [tensor.names for tensor in tensors],
        }

    def _collect_metadata(self, node: Node) -> _Pairs:
        """Return the rt_info of `node` and its outputs, and its value or its weight sizes."""
        metadata = [
            (f"rt_info {key}", format_value(value))
            for key, value in redact_entries(node.source_rt_info).items()
        ]
        metadata += [
            (f"output {index} {key}", format_value(value))
            for index, tensor in enumerate(node.outputs)
            for key, value in redact_entries(tensor.rt_info).items()
        ]
        if node.weights:
            values = self._value_reader.read_values(node)
            if values is None:
                metadata += [(name, format_bytes(blob.size)) for name, blob in node.weights.items()]
            else:
                metadata.append(("value", format_values(values, not node.outputs[0].shape)))
        return tuple(metadata)


def _build_input_columns(scopes: list[Scope]) -> InputColumns:
    """Return the input columns. A source is an index into the nodes of all `scopes`."""
    sources: list[int | None] = []
    ports: list[int] = []
    offset = 0
    for scope in scopes:
        nodes = scope.graph.nodes
        index_of: dict[int | None, int] = {key: index for index, key in enumerate(nodes, offset)}
        input_ports = [input_port for node in nodes.values() for input_port in node.inputs]
        sources += [index_of.get(input_port.source) for input_port in input_ports]
        ports += [input_port.port for input_port in input_ports]
        offset += len(nodes)
    return {"source": sources, "port": ports}


def _iter_port_mappings(scope: Scope) -> Iterator[PortMappingData]:
    """Yield the port mappings and the back edges of `scope`, if it is a body."""
    if scope.body is None:
        return
    parent_id, body = format_element_id(get_parent_id(scope.address)), scope.body.name

    def get_element_id(key: int | None) -> str | None:
        return None if key is None else format_element_id((scope.address, key))

    for kind, mappings in (("input", scope.body.inputs), ("output", scope.body.outputs)):
        for mapping in mappings:
            attrs = ", ".join(f"{key}={format_value(v)}" for key, v in mapping.attrs.items())
            yield {
                "parentId": parent_id,
                "body": body,
                "kind": kind,
                "port": mapping.outer,
                "node": get_element_id(mapping.node),
                "attrs": attrs,
            }
    for edge in scope.body.back_edges:
        yield {
            "parentId": parent_id,
            "body": body,
            "kind": "back",
            "node": get_element_id(edge.source),
            "next": get_element_id(edge.target),
        }
