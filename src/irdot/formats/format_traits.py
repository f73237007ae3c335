"""Format-specific rules that several readers and writers share."""

from irdot.dialects.registry import GENERIC_DIALECT, get_op_spec
from irdot.errors import UsageError
from irdot.graph import IO_TENSOR_KEY, Attrs, Graph, Node, are_incompatible, parse_shape
from irdot.graph.traversal import get_producer_keys

FIRST_OPSET_VERSION = 10  # the first IR version with Const layers for weights and Result layers


def get_ir_dialect(version: int | None) -> str:
    """Return the dialect of an XML file of IR `version`. NNCF's files have no version."""
    if version is None:
        return "nncf"
    return "old_ir" if version < FIRST_OPSET_VERSION else "openvino"


def find_io_name_keys(model: Graph) -> set[int]:
    """Return the keys of the nodes that name the model's inputs and outputs, up to IR 10."""
    is_ir = model.dialect in ("openvino", "old_ir")
    if not is_ir or model.version is None or model.version > FIRST_OPSET_VERSION:
        return set()
    keys = {node.key for node in model.inputs}
    for node in model.outputs:
        keys.update(get_producer_keys(node) if node.role == "output" else [node.key])
    return keys


def apply_shape_attribute(node: Node) -> Node:
    """Return the input `node` with the shape of its `shape` attribute, which OpenVINO uses.

    A conflicting port shape is recorded as a declaration.
    """
    shape_text = node.attrs.get("shape")
    if node.dialect != "openvino" or not isinstance(shape_text, str) or not node.outputs:
        return node
    port, *others = node.outputs
    shape = parse_shape(shape_text)
    if are_incompatible(shape, port.shape):
        node = node.add_declaration(IO_TENSOR_KEY, str(port))
    return node._replace(outputs=(port._replace(shape=shape), *others))


def declare_layout(node: Node) -> Node:
    """Return the input `node` with its rt_info layout as a declaration: applications read it."""
    layout = node.outputs[0].rt_info.get("layout") if node.outputs else None
    return node.add_declaration("layout", str(layout)) if layout else node


def infer_node_dialect(graph_dialect: str, version: str | None, attrs: Attrs) -> str:
    """Return the dialect that a node's `version` and `attrs` imply, or else `graph_dialect`."""
    if "execTimeMcs" in attrs or "originalLayersNames" in attrs:
        return graph_dialect if graph_dialect == "onnx" else "execution"
    if version is None or ":" not in version or not version[-1].isdecimal():
        return graph_dialect
    return "onnxruntime" if version.startswith("com.microsoft") else "onnx"


def build_unknown_op_error(node: Node, opset_name: str, example_version: str) -> UsageError:
    """Return the error for a new `node` whose op is not in `opset_name`."""
    canonical_name = get_op_spec(GENERIC_DIALECT, node.op).canonical_name
    synonyms = [
        op
        for op in node.dialect_spec.ops
        if get_op_spec(node.dialect, op).canonical_name == canonical_name
    ]
    hint = f"use {synonyms[0]}, or " if synonyms and synonyms[0] != node.op else ""
    return UsageError(
        f"'{node.name}' is a {node.op}, which is not in {opset_name}; "
        f"{hint}give New a version such as {example_version} for a custom op"
    )
