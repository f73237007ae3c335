"""Traversals of ONNX protos.

Per-node code copies a repeated field with ``[:]``. That takes half as long as direct iteration,
which protobuf terminates with an exception.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import onnx
from google.protobuf.unknown_fields import UnknownFieldSet

from irdot.formats.onnx.types import decode_text
from irdot.graph.traversal import traverse_post_order

FunctionKey = tuple[str, str, str]  # domain, name and overload


def get_function_key(function: onnx.FunctionProto) -> FunctionKey:
    return function.domain, function.name, function.overload


def get_callee_key(node: onnx.NodeProto) -> FunctionKey:
    return node.domain, node.op_type, node.overload


def get_subgraphs(node: onnx.NodeProto) -> list[tuple[str, onnx.GraphProto]]:
    """Return (name, graph) for each body of `node`, with then_branch first."""
    bodies: list[tuple[str, onnx.GraphProto]] = []
    for attribute in node.attribute[:]:
        has_graph = attribute.HasField("g")
        if has_graph or attribute.graphs:
            name = decode_text(attribute.name)
            attribute_bodies = [(name, attribute.g)] if has_graph else []
            attribute_bodies += [
                (f"{name}{index}", graph) for index, graph in enumerate(attribute.graphs)
            ]
            bodies = (
                attribute_bodies + bodies if name == "then_branch" else bodies + attribute_bodies
            )
    return bodies


def iter_graphs(root: Any) -> Iterator[Any]:
    """Yield the graph or function `root`, and then its bodies recursively."""
    yield root
    for node in root.node:
        for _, body in get_subgraphs(node):
            yield from iter_graphs(body)


def iter_tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    training = [g for info in model.training_info for g in (info.initialization, info.algorithm)]
    for root in (model.graph, *model.functions, *training):
        for graph in iter_graphs(root):
            sparse = list(getattr(graph, "sparse_initializer", ()))
            yield from getattr(graph, "initializer", ())
            attributes = [attribute for node in graph.node for attribute in node.attribute[:]]
            for attribute in (*attributes, *getattr(graph, "attribute_proto", ())):
                yield from attribute.tensors
                if attribute.HasField("t"):
                    yield attribute.t
                sparse += attribute.sparse_tensors
                if attribute.HasField("sparse_tensor"):
                    sparse.append(attribute.sparse_tensor)
            yield from (part for tensor in sparse for part in (tensor.values, tensor.indices))


def collect_used_names(node: onnx.NodeProto) -> list[str]:
    """Return the input names of `node`, and all value names that its bodies use."""
    names = node.input[:]
    for _, graph in get_subgraphs(node):
        names += [name for inner in graph.node for name in collect_used_names(inner)]
        names += [value.name for value in graph.output]
    return names


def toposort_nodes(protos: Iterable[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """Return `protos` in topological order, which the spec requires but some files violate."""
    nodes = list(protos)
    if _is_sorted(nodes):
        return nodes
    indices = {name: index for index, node in enumerate(nodes) for name in node.output if name}

    def get_producer_indices(index: int) -> list[int]:
        return [indices[name] for name in collect_used_names(nodes[index]) if name in indices]

    order = traverse_post_order(range(len(nodes)), get_producer_indices, set())
    return [nodes[index] for index in order]


def _is_sorted(nodes: list[onnx.NodeProto]) -> bool:
    defined_later: set[str] = set()
    for node in reversed(nodes):
        defined_later.update(filter(None, node.output[:]))
        if not defined_later.isdisjoint(collect_used_names(node)):
            return False
    return True


def copy_without_fields(message: Any, *names: str) -> Any:
    """Return a copy of `message` without the fields `names`. Invalid UTF-8 is escaped."""
    fields = {field.name: value for field, value in message.ListFields() if field.name not in names}
    decoded_fields = {
        name: decode_text(value) for name, value in fields.items() if isinstance(value, bytes)
    }
    result = type(message)(**fields | decoded_fields)
    if len(UnknownFieldSet(message)):  # only a whole-message copy preserves unknown fields
        unknown = type(message)()
        unknown.CopyFrom(message)
        for field, _ in message.ListFields():
            unknown.ClearField(field.name)
        result.MergeFrom(unknown)
    return result
