"""Interpretation of networkx node and edge attributes. "MO" stands for Model Optimizer."""

from collections.abc import Mapping
from itertools import filterfalse
from typing import Any

from irdot.dialects.model_optimizer import INTERNAL_ATTRS
from irdot.dialects.spec import Role, parse_name_set
from irdot.formats.networkx.sidecar import SIDECAR_KEY
from irdot.formats.python_values import (
    MAX_ATTRIBUTE_ITEMS,
    SCALAR_TYPES,
    format_array_type,
    is_array,
    to_blob,
    to_dtype,
    to_shape,
    to_typed_value,
    to_value,
)
from irdot.graph import VALUE_KEY, Blob, Tensor, Value

AttrDict = Mapping[str, Any]

# These keys map to dedicated Node fields, and not to `Node.attrs`.
RESERVED_NODE_KEYS = parse_name_set(
    "kind name op shape dtype data_type version sub_graphs input_port_map output_port_map "
    f"back_edges internal_layer_id {SIDECAR_KEY}"
)
RESERVED_EDGE_KEYS = parse_name_set("in out control_flow_edge shape dtype data_type")
MO_NODE_KINDS = ("op", "data")


class AttributeCollector:
    """Collects the attributes of one node, including those of its edges and data nodes."""

    def __init__(self, is_mo: bool, copy_weights: bool) -> None:
        self._is_mo, self._copy_weights = is_mo, copy_weights
        self.attrs: dict[str, Value] = {}
        self.weights: dict[str, Blob] = {}
        self.types: dict[str, str] = {}  # declared types of small array attributes
        self.private: dict[str, Value] = {}  # names that start with "_"; they become `rt_info`

    def add_node_attrs(self, fields: AttrDict, op: str, role: Role) -> None:
        bodies = fields.get("sub_graphs") or ()
        for key in filterfalse(RESERVED_NODE_KEYS.__contains__, fields):
            item = fields[key]
            if key in bodies or (key == "type" and item == op):
                continue
            if key == VALUE_KEY and role == "const" and is_array(item):
                self.weights[VALUE_KEY] = to_blob(item, self._copy_weights)
            else:
                self.add_attr(key, item)
        if role == "const" and VALUE_KEY in self.attrs and not self._is_mo:
            self.types[VALUE_KEY] = type(fields[VALUE_KEY]).__name__  # distinguishes 1 from 1.0
        if fields.get("kind") not in (None, *MO_NODE_KINDS):
            self.add_attr("kind", fields["kind"])
        if has_non_tensor_shape(fields):
            self.add_attr("shape", fields["shape"])

    def add_prefixed_attrs(self, fields: AttrDict, prefix: str, skipped: frozenset[str]) -> None:
        for key, item in fields.items():
            if key not in skipped and not (self._is_mo and key == "name"):
                self.add_attr(key, item, prefix)

    def add_attr(self, key: object, item: Any, prefix: str = "") -> None:
        name = f"{prefix}{key}"
        if item is None or (self._is_mo and is_internal_attribute(key, item)):
            return
        if str(key).startswith("_"):
            self.private[name] = to_typed_value(item)
        elif type(item) in SCALAR_TYPES:
            self.attrs[name] = item
        elif is_array(item) and item.size > MAX_ATTRIBUTE_ITEMS:
            self.weights[name] = to_blob(item, self._copy_weights)
            self.attrs[name] = format_array_type(item)
        else:
            self.attrs[name] = to_value(item)
            if type_name := format_array_type(item):
                self.types[name] = type_name


def has_non_tensor_shape(fields: AttrDict) -> bool:
    """Return whether `fields["shape"]` is something other than a tensor shape, such as "box"."""
    shape = fields.get("shape")
    return not isinstance(shape, tuple | list | None) and to_shape(shape) is None


def read_graph_metadata(fields: AttrDict, is_mo: bool) -> dict[str, Value]:
    """Return the graph attributes; only primitives for MO, which stores framework objects too."""
    return {
        str(key): to_typed_value(item)
        for key, item in fields.items()
        if key not in ("name", SIDECAR_KEY) and (type(item) in SCALAR_TYPES or not is_mo)
    }


def is_internal_attribute(key: object, item: Any) -> bool:
    """Return whether an attribute is MO's internal state: a known key, private, or a function."""
    return (
        key in INTERNAL_ATTRS
        or str(key).startswith("_")
        or (callable(item) and not isinstance(item, type))
    )


def to_port(item: Any) -> int | None:
    if item is None or type(item) is int:
        return item
    try:
        return int(item)
    except TypeError, ValueError:
        return None


def read_tensor_type(fields: AttrDict) -> Tensor | None:
    shape, dtype = fields.get("shape"), fields.get("dtype", fields.get("data_type"))
    if shape is None and dtype is None:
        return None
    return Tensor(to_shape(shape), to_dtype(dtype))
