"""Rules for single tensors: dims, producer and consumer types, and stored bytes."""

import re
from collections.abc import Iterator

from irdot.analysis.checks.finding import RuleViolation, Severity
from irdot.graph import (
    IO_TENSOR_KEY,
    VALUE_KEY,
    Graph,
    Input,
    Node,
    Shape,
    Tensor,
    WeightFile,
    are_incompatible,
    compute_packed_size,
    count_elements,
    format_shape,
    format_value,
    is_static,
    parse_shape,
    parse_tensor,
)

# An input that is empty in the first inference, such as past_key_values.0.key.
_CACHE_NAME = re.compile(r"past|cache|key_values", re.IGNORECASE)


def get_reliable_tensor(graph: Graph, input_port: Input) -> Tensor:
    """Return the tensor at `input_port`, with unknown rank if its scalar shape is ambiguous."""
    tensor = graph.get_input_tensor(input_port)
    if tensor.shape != () or "rank" not in graph.missing_info:
        return tensor
    source = input_port.source
    is_declared = source is not None and graph.nodes[source].role in ("const", "input")
    return tensor if is_declared else tensor._replace(shape=None)


def find_tensor_violations(graph: Graph) -> Iterator[RuleViolation]:
    nodes = graph.nodes
    shapes = {tensor.shape for node in nodes.values() for tensor in node.outputs}
    suspect_shapes: set[Shape] = {
        s for s in shapes if s and any(isinstance(d, int) and (d == 0 or d < -1) for d in s)
    }
    for node in nodes.values():
        for index, input_port in enumerate(node.inputs):
            declared, source = input_port.declared, input_port.source
            if declared is not None and source is not None:
                produced = nodes[source].outputs[input_port.port]
                if declared is not produced and declared.type != produced.type:
                    yield from _check_edge(graph, node, index, declared, nodes[source])
        if suspect_shapes:
            yield from _check_dims(graph, node, suspect_shapes)
        if node.weights or node.role == "input":
            yield from _check_storage(node)


def _check_edge(
    graph: Graph, node: Node, index: int, declared: Tensor, source: Node
) -> Iterator[RuleViolation]:
    port, produced = f"input {index}", graph.get_input_tensor(node.inputs[index])
    message = f"{port} expects {declared}, but '{source.name}' produces {produced}"
    if are_incompatible(declared.shape, produced.shape):
        may_be_unknown = get_reliable_tensor(graph, node.inputs[index]).shape is None or (
            declared.shape == () and "rank" in graph.missing_info
        )
        yield RuleViolation(
            "edge-shape", node.key, message, port, "warning" if may_be_unknown else "error"
        )
    elif any(
        is_static(a) != is_static(b) for a, b in zip(declared.shape or (), produced.shape or ())
    ):
        yield RuleViolation("edge-shape", node.key, message, port, "warning")
    if declared.dtype and produced.dtype and declared.dtype != produced.dtype:
        yield RuleViolation("edge-type", node.key, message, port)


def _check_dims(graph: Graph, node: Node, suspect_shapes: set[Shape]) -> Iterator[RuleViolation]:
    """Yield violations for the zero and negative dims that `node` does not inherit from inputs."""
    for index, tensor in enumerate(node.outputs):
        if tensor.shape not in suspect_shapes:
            continue
        inherited = {
            dim
            for input_port in node.inputs
            for dim in graph.get_input_tensor(input_port).shape or ()
        }
        new_dims = [
            dim for dim in tensor.shape or () if isinstance(dim, int) and dim not in inherited
        ]
        port = f"output {index}"
        if any(dim < -1 for dim in new_dims):
            yield RuleViolation(
                "negative-dim", node.key, f"{port} is {tensor}, which has a dim below -1", port
            )
        if 0 in new_dims and not _is_unused_statistic(graph, node, index):
            message = f"{port} is {tensor}, which has no elements"
            severity = _get_zero_dim_severity(graph, node, tensor)
            yield RuleViolation("zero-dim", node.key, message, port, severity)


def _is_unused_statistic(graph: Graph, node: Node, port: int) -> bool:
    """Return whether `port` is an unused statistics output, which is empty in inference mode."""
    is_used = any(edge.source_port == port for edge in graph.consumers[node.key])
    return bool(port) and node.spec.family == "normalization" and not is_used


def _get_zero_dim_severity(graph: Graph, node: Node, tensor: Tensor) -> Severity:
    if node.dialect_spec.forbids_zero_dims:
        return "error"
    consumer_roles = [graph.nodes[edge.target].role for edge in graph.consumers[node.key]]
    is_cache = node.role == "input" and _CACHE_NAME.search(node.name)
    is_list = tensor.shape == (0,) and tensor.dtype in ("i32", "i64")  # empty axes, dims or pads
    is_intended = node.role in ("const", "read") or "read" in consumer_roles or is_cache or is_list
    return "note" if is_intended else "warning"


def _check_storage(node: Node) -> Iterator[RuleViolation]:
    tensor = node.outputs[0] if node.outputs else Tensor()
    attribute = node.dialect_spec.attributes.tensor_shape_attr
    if attribute and attribute in node.attrs and node.role != "op":
        attribute_shape = parse_shape(format_value(node.attrs[attribute]))
        declaration = node.declarations.get(IO_TENSOR_KEY)
        declared = parse_tensor(declaration) if declaration else tensor
        if are_incompatible(attribute_shape, declared.shape):
            message = (
                f"its shape attribute is {format_shape(attribute_shape)}, "
                f"but output 0 is {declared}"
            )
            yield RuleViolation("declared-shape", node.key, message, "output 0")
    for name, blob in node.weights.items():
        count = count_elements(tensor.shape) if name == VALUE_KEY else 0
        required_bytes = compute_packed_size(count or 0, blob.dtype)
        if required_bytes and blob.size < required_bytes:
            message = f"{tensor} needs {required_bytes:,} bytes, but has {blob.size:,}"
            yield RuleViolation("constant-size", node.key, message)
        if not isinstance(blob.store, WeightFile):
            continue
        if blob.store.reference_error:
            yield RuleViolation("external-data", node.key, blob.store.reference_error)
        elif blob.store.size is not None and not blob.is_readable:
            span = f"bytes {blob.offset:,} to {blob.offset + blob.size:,}"
            yield RuleViolation(
                "constant-range",
                node.key,
                f"it needs {span} of {blob.store.path.name}, which has {blob.store.size:,} bytes",
            )
