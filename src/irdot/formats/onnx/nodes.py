"""Building the proto of a node, by applying its edits to the proto that it was read from."""

import struct
from collections.abc import Callable
from typing import Any

import onnx
from onnx import AttributeProto

from irdot.dialects.onnx import get_schema, split_version
from irdot.errors import UsageError
from irdot.formats.onnx.attributes import GRAPH_ATTRIBUTE_TYPES, make_attribute, read_attribute
from irdot.formats.onnx.metadata import set_node_metadata
from irdot.formats.onnx.types import decode_text, get_type_code, normalize_domain
from irdot.formats.onnx.weights import WeightResolver
from irdot.graph import VALUE_KEY, Blob, Node, format_value
from irdot.graph.codec import decode

# Stores a blob or its placeholder in a tensor.
AttachData = Callable[[onnx.TensorProto, Blob], None]


def build_initializer(
    node: Node, name: str, weights: WeightResolver, attach_data: AttachData
) -> Any:
    """Return the TensorProto or SparseTensorProto of the constant `node`, named `name`."""
    if node.format_data:
        is_sparse = VALUE_KEY not in node.weights
        proto_class = onnx.SparseTensorProto if is_sparse else onnx.TensorProto
        proto: Any = proto_class.FromString(node.format_data)
        tensor, blobs = weights.read_constant(proto)
        if (tensor.type, blobs) == (node.outputs[0].type, node.weights):
            (proto.values if is_sparse else proto).name = name
            return proto
    proto = _build_tensor(node, attach_data)
    proto.name = name
    return proto


def _build_tensor(node: Node, attach_data: AttachData) -> onnx.TensorProto:
    shape, dtype = node.outputs[0].type
    code, blob = get_type_code(dtype), node.get_blob()
    if blob is None or shape is None:
        raise UsageError(f"'{node.name}' has no values; make a constant with New.const")
    if code is None:
        raise UsageError(f"'{node.name}' has dtype {dtype}, which ONNX does not support")
    proto = onnx.TensorProto(data_type=code, dims=list(map(int, shape)))
    if code == onnx.TensorProto.STRING:
        strings = decode(blob.read(), "string")
        proto.string_data.extend(string.encode(errors="surrogateescape") for string in strings)
    else:
        attach_data(proto, blob)
    return proto


def build_node_proto(
    node: Node, version: str, outputs: list[str], weights: WeightResolver, attach_data: AttachData
) -> onnx.NodeProto:
    """Return the proto of `node`, with its original input names and with empty bodies."""
    is_constant = node.role == "const"
    has_node_proto = node.format_data and node.op != node.dialect_spec.constant_op
    proto: onnx.NodeProto = onnx.NodeProto.FromString(node.format_data if has_node_proto else b"")
    proto.op_type = "Constant" if is_constant else node.op
    domain, _ = split_version(version)
    if domain != normalize_domain(proto.domain):
        proto.domain = domain
    if proto.name or node.name != next(filter(None, outputs), ""):
        proto.name = node.name
    proto.output[:] = pad_names(outputs, len(proto.output))
    set_node_metadata(proto, node)
    kept_names = _keep_unchanged_attributes(proto, node, weights)
    if is_constant and node.weights and VALUE_KEY not in kept_names and "values" not in kept_names:
        proto.attribute.append(
            onnx.helper.make_attribute("value", _build_tensor(node, attach_data))
        )
    if not is_constant or not node.weights:
        new_names = [
            name
            for name, value in node.attrs.items()
            if name not in kept_names and value is not None
        ]
        proto.attribute.extend(_build_attribute(node, version, name) for name in new_names)
    return proto


def pad_names(names: list[str], length: int) -> list[str]:
    """Pad `names` to `length` with empty names, to preserve trailing omitted ports."""
    return names + [""] * (length - len(names))


def _keep_unchanged_attributes(
    proto: onnx.NodeProto, node: Node, weights: WeightResolver
) -> set[str]:
    """Delete the changed attributes of `proto`; return the names of kept attrs and weights."""
    kept: set[str] = set()
    for index in reversed(range(len(proto.attribute))):
        attribute = proto.attribute[index]
        parsed = read_attribute(attribute, weights, node.role == "const")
        if attribute.type in GRAPH_ATTRIBUTE_TYPES and not attribute.ref_attr_name:
            is_unchanged = any(
                body.name.startswith(decode_text(attribute.name)) for body in node.bodies
            )
        else:
            # Compare by repr, because NaN != NaN.
            is_unchanged = (
                all(repr(node.attrs.get(name)) == repr(parsed.attrs[name]) for name in parsed.attrs)
                and parsed.weights.items() <= node.weights.items()
                and (parsed.output is None or parsed.output.type == node.outputs[0].type)
            )
        if is_unchanged:
            kept.update(parsed.attrs, parsed.weights)
        else:
            del proto.attribute[index]
    return kept


def _build_attribute(node: Node, version: str, name: str) -> AttributeProto:
    op_schema = get_schema(node.op, *split_version(version))
    attr_schema = op_schema.attributes.get(name) if op_schema else None
    attr_type: Any = int(attr_schema.type) if attr_schema else None
    value = node.attrs[name]
    if (
        isinstance(value, str)
        and value.startswith("@")
        and attr_type not in (None, AttributeProto.STRING)
    ):
        return AttributeProto(name=name, ref_attr_name=value.removeprefix("@"), type=attr_type)
    try:
        return make_attribute(
            name, value, attr_type, node.outputs[0].dtype if node.outputs else None
        )
    except (ValueError, TypeError, KeyError, struct.error) as error:
        problem = f"{node.op} cannot have {name}={format_value(value)}"
        raise UsageError(f"'{node.name}': {problem}") from error
