"""The ModelProto passed to ONNX's checker and inference, and its mapping back to the Graph.

ONNX identifies an invalid node only by name in the error text, and node names are optional, so
each node is renamed to a unique tag. Large tensors are declared as in-memory external data, and
are never read.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

import onnx
from onnx import TensorProto

from irdot.dialects.onnx import get_schema
from irdot.dialects.onnxruntime import DOMAIN as RUNTIME_DOMAIN
from irdot.formats.onnx.bodies import FUNCTION_BODY_NAME
from irdot.formats.onnx.proto_traversal import (
    get_callee_key,
    get_function_key,
    get_subgraphs,
    iter_graphs,
    iter_tensors,
)
from irdot.formats.onnx.types import decode_text, normalize_domain, read_opsets
from irdot.formats.onnx.weights import WeightResolver, make_data_inline
from irdot.formats.onnx.writer import build_skeleton
from irdot.graph import Graph, NodeId, SubgraphPath, WeightFile

TAG_PATTERN = re.compile(r"irdot#\d+")
_EXEMPT_DOMAIN = "irdot.excused"  # an unregistered domain, for which ONNX has no schemas
_IN_MEMORY_PREFIX = "#"  # the checker skips external data whose location has this prefix
_MAX_INLINE_BYTES = 8192  # per external tensor; inference needs the values of shapes and axes
# ONNX Runtime registers these ops in the default domain, at opsets where ONNX does not.
_RUNTIME_ONLY_OPS = frozenset(
    "Affine Crop DynamicSlice GivenTensorFill GRUUnit ImageScaler LayerNormalization "
    "MemcpyFromHost MemcpyToHost ParametricSoftplus Scale ScaledTanh "
    "SimplifiedLayerNormalization".split()
)


class CheckerModel:
    """A tagged copy of a model without weights. Raises UsageError if `graph` cannot be written."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.weights: WeightResolver = graph.format_data.model.weights
        self.is_edited = is_edited(graph)
        # The writer would repair some errors in a file, such as a duplicate input declaration.
        self.model: onnx.ModelProto = (
            build_skeleton(graph)
            if self.is_edited
            else onnx.ModelProto.FromString(graph.format_data.original.message)
        )
        self.functions = {get_function_key(function): function for function in self.model.functions}
        self.external_locations: dict[str, str] = {}  # location -> name of its first tensor
        self.opaque_tags: set[str] = set()  # unknown ops, and nodes whose bodies contain one
        self.runtime_only_tags: list[str] = []  # ops that only ONNX Runtime defines
        self._node_ids: dict[str, list[NodeId]] = {}  # a function's nodes have one id per call
        self._tag_nodes()
        self._map_tags_to_nodes(self.model.graph, graph, (), read_opsets(self.model))
        self._detach_weights()

    def get_roots(self) -> list[Any]:
        """Return (proto with opset imports, its graph) for the model and each function."""
        return [(self.model, self.model.graph), *[(f, f) for f in self.model.functions]]

    def exempt_node(self, node: onnx.NodeProto, root: Any) -> None:
        """Exempt `node` from its op schema. `root` is the model or function that contains it."""
        node.domain, node.op_type = _EXEMPT_DOMAIN, "Excused"
        node.ClearField("attribute")
        self.opaque_tags.add(node.name)
        for message in (root, self.model):
            if _EXEMPT_DOMAIN not in read_opsets(message):
                message.opset_import.add(domain=_EXEMPT_DOMAIN, version=1)

    def has_bodies(self, node: onnx.NodeProto) -> bool:
        return get_callee_key(node) in self.functions or any(get_subgraphs(node))

    def find_top_level_tags(self, tags: set[str]) -> set[str]:
        """Return the tags of the top-level nodes that are in `tags` or contain a node in `tags`."""
        node_ids = [node_id for tag in tags for node_id in self._node_ids.get(tag, ())]
        top_level_ids = {((), path[0][0] if path else key) for path, key in node_ids}
        return {
            tag for tag, tag_ids in self._node_ids.items() if not top_level_ids.isdisjoint(tag_ids)
        }

    def find_node_by_tags(self, tags: list[str]) -> NodeId | None:
        """Return the id of the node of the last tag. Each tag is nested in the preceding one."""
        node_id = None
        for tag in tags:
            node_ids = self._node_ids.get(tag, [])
            child_ids = [item for item in node_ids if node_id and _get_parent_id(item) == node_id]
            node_id = next(iter(child_ids or node_ids), node_id)
        return node_id

    def find_node_by_name(self, name: str) -> NodeId | None:
        """Return the id of the producer of the value `name`, or else of the node called `name`."""
        nodes = [(s.address, node) for s in self.graph.scopes() for node in s.graph.nodes.values()]
        node_ids = [(path, n.key) for path, n in nodes if any(name in t.names for t in n.outputs)]
        node_ids += [(path, node.key) for path, node in nodes if node.name == name]
        return node_ids[0] if node_ids else None

    def _tag_nodes(self) -> None:
        tag_numbers = count(1)
        for root, root_graph in self.get_roots():
            for entry in root.opset_import:
                if entry.domain and not normalize_domain(entry.domain):
                    entry.domain = ""
            for graph in iter_graphs(root_graph):
                _clear_negative_dims(graph)
                for node in graph.node:
                    node.name = f"irdot#{next(tag_numbers)}"
                    if node.domain and not normalize_domain(node.domain):
                        node.domain = ""
                    if node.op_type in _RUNTIME_ONLY_OPS and self._is_runtime_only(node, root):
                        self.runtime_only_tags.append(node.name)
                        self.exempt_node(node, root)

    def _is_runtime_only(self, node: onnx.NodeProto, root: Any) -> bool:
        """LayerNormalization before opset 17 is an error, unless ONNX Runtime inserted it."""
        if node.domain or get_schema(node.op_type, "", read_opsets(root).get("", 1)):
            return False
        return not onnx.defs.has(node.op_type) or RUNTIME_DOMAIN in read_opsets(self.model)

    def _map_tags_to_nodes(
        self, message: Any, graph: Graph, subgraph_path: SubgraphPath, opsets: Mapping[str, int]
    ) -> bool:
        """Record the node id of each tag in `message`, and return whether any node is opaque."""
        order = graph.order if self.is_edited else graph.nodes.values()
        ops = iter([node for node in order if node.role == "op"])
        constants = {
            name: node
            for node in order
            if node.role == "const"
            for tensor in node.outputs
            for name in tensor.names
        }
        has_opaque = False
        for proto in message.node:
            op, domain = decode_text(proto.op_type), decode_text(proto.domain)
            if op == "Constant" and not domain and sum(map(bool, proto.output)) == 1:
                node = constants.get(decode_text(proto.output[0]))
            else:
                node = next(ops, None)  # the writer may append Identity nodes
            if node is None:
                continue
            self._node_ids.setdefault(proto.name, []).append((subgraph_path, node.key))
            function = self.functions.get(get_callee_key(proto)) if self.functions else None
            is_opaque = function is None and not get_schema(op, domain, opsets.get(domain, 1))
            for index, body in enumerate(node.bodies):
                body_path = (*subgraph_path, (node.key, index))
                if body.name == FUNCTION_BODY_NAME and function is not None:
                    is_opaque |= self._map_tags_to_nodes(
                        function, body.graph, body_path, read_opsets(function)
                    )
                elif (subgraph := dict(get_subgraphs(proto)).get(body.name)) is not None:
                    is_opaque |= self._map_tags_to_nodes(subgraph, body.graph, body_path, opsets)
            if is_opaque:
                self.opaque_tags.add(proto.name)
                has_opaque = True
        return has_opaque

    def _detach_weights(self) -> None:
        for tensor in iter_tensors(self.model):
            if tensor.data_location == TensorProto.EXTERNAL:
                entries = {entry.key: decode_text(entry.value) for entry in tensor.external_data}
                blob = self.weights.get_blob(tensor)
                if not (isinstance(blob.store, WeightFile) and blob.store.reference_error):
                    self.external_locations.setdefault(
                        entries.get("location", ""), decode_text(tensor.name)
                    )
                if blob.is_readable and blob.size <= _MAX_INLINE_BYTES and len(tensor.dims) <= 1:
                    make_data_inline(tensor, blob)
                else:
                    make_data_external(tensor)
            elif tensor.external_data:  # a placeholder
                make_data_external(tensor)


def is_edited(graph: Graph) -> bool:
    """Return whether `graph` differs from a complete model as it was read."""
    original = graph.format_data.original
    return original is None or original.nodes != graph.nodes or original.opsets != graph.opsets


def make_data_external(tensor: TensorProto) -> None:
    """Declare the data of `tensor` as in-memory external data, which ONNX does not load."""
    tensor.data_location = TensorProto.EXTERNAL
    tensor.ClearField("external_data")
    tensor.external_data.add(key="location", value=f"{_IN_MEMORY_PREFIX}weights")


def _get_parent_id(node_id: NodeId) -> NodeId | None:
    path, _ = node_id
    return (path[:-1], path[-1][0]) if path else None


def _clear_negative_dims(graph: Any) -> None:
    """Clear the -1 that exporters write for a dynamic dim; inference would treat it as a size."""
    io_values = () if isinstance(graph, onnx.FunctionProto) else (*graph.input, *graph.output)
    for value in (*io_values, *graph.value_info):
        for dim in _iter_dims(value.type):
            if dim.dim_value < 0:
                dim.ClearField("dim_value")


def _iter_dims(type_proto: onnx.TypeProto) -> Iterator[Any]:
    field = type_proto.WhichOneof("value")
    if field in ("tensor_type", "sparse_tensor_type"):
        yield from getattr(type_proto, field).shape.dim
    elif field in ("sequence_type", "optional_type"):
        yield from _iter_dims(getattr(type_proto, field).elem_type)
    elif field == "map_type":
        yield from _iter_dims(type_proto.map_type.value_type)
