"""Unique value names for the writer. ONNX connects nodes by value name only."""

from collections import Counter
from collections.abc import Iterator, Mapping

from irdot.formats.onnx.bodies import FUNCTION_BODY_NAME
from irdot.graph import Graph, Input, Node, OutputRef


class Namespace:
    """The value names in a graph or function and its bodies, which must not shadow each other."""

    def __init__(self, root: Graph) -> None:
        nodes = [node for node in _iter_nodes(root) if not node.spec.is_alias]
        self._name_counts = Counter(
            [name for n in nodes for tensor in n.outputs for name in tensor.names]
        )

    def is_shared(self, name: str) -> bool:
        return self._name_counts[name] > 1

    def make_unique_name(self, base_name: str) -> str:
        name, suffix = base_name, 0
        while name in self._name_counts:
            suffix += 1
            name = f"{base_name}_{suffix}"
        self._name_counts[name] = 1
        return name


def _iter_nodes(graph: Graph) -> Iterator[Node]:
    for node in graph.nodes.values():
        yield node
        for body in node.bodies:
            if body.name != FUNCTION_BODY_NAME:
                yield from _iter_nodes(body.graph)


class ValueNames:
    """The value names of one graph. In an unedited graph, they are the names of its tensors.

    A graph output keeps its name, because callers depend on it. If it passes on a graph input or
    another output, whose names are fixed too, `identity_sources` requests an Identity node for it.
    """

    def __init__(self, graph: Graph, namespace: Namespace, captured: Mapping[int, str]) -> None:
        self._names: dict[OutputRef | None, str] = {}  # None is never a key
        self._assigned_names: set[str] = set()
        self.identity_sources: dict[str, str] = {}  # output name -> input name of its Identity
        for node in graph.nodes.values():
            if node.role == "input" or "overridable" in node.attrs:
                self._assign_name(OutputRef(node.key, 0), captured.get(node.key, node.name))
        self.outputs = [self._assign_output_name(node, namespace) for node in graph.outputs]
        for node in graph.nodes.values():
            used_ports = {edge.source_port for edge in graph.consumers[node.key]}
            for port, tensor in enumerate(node.outputs):
                if (node.key, port) in self._names:
                    continue
                if tensor.names:
                    name = tensor.names[0]
                    if name in self._assigned_names or (
                        node.format_data is None and namespace.is_shared(name)
                    ):
                        name = namespace.make_unique_name(name)
                    self._assign_name(OutputRef(node.key, port), name)
                elif port in used_ports or node.format_data is None:
                    name = namespace.make_unique_name(f"{node.name}_output_{port}")
                    self._assign_name(OutputRef(node.key, port), name)

    def get_name(self, input_port: Input) -> str:
        """Return the name of the value at `input_port`, or "" for an omitted port."""
        return self._names.get(input_port.output_ref, "")

    def _assign_name(self, ref: OutputRef, name: str) -> None:
        self._names[ref] = name
        self._assigned_names.add(name)

    def _assign_output_name(self, node: Node, namespace: Namespace) -> str:
        input_port = node.inputs[0] if node.inputs else Input(None)
        value_name, name = self.get_name(input_port), node.name
        if (
            input_port.source is None
            or value_name == name
            or self.identity_sources.get(name) == value_name
        ):
            return name
        # An edit may have separated an input from an output of the same name.
        if name in self._assigned_names:
            name = namespace.make_unique_name(name)
        if value_name:
            self.identity_sources[name] = value_name
            self._assigned_names.add(name)
        else:
            self._assign_name(OutputRef(input_port.source, input_port.port), name)
        return name
