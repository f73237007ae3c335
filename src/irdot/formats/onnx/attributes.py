"""Conversion between ONNX attributes and the attrs and weights of a node."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import AttributeProto

from irdot.dialects.onnx import DIALECT, get_schema, split_version
from irdot.formats.onnx.types import convert_type_proto, decode_text, get_type_code
from irdot.formats.onnx.weights import WeightResolver
from irdot.formats.python_values import to_blob, to_value
from irdot.graph import (
    NO_ATTRS,
    VALUE_KEY,
    Attrs,
    Blob,
    FrozenDict,
    Tensor,
    Value,
    normalize_value,
    pack_values,
    read_small_values,
)
from irdot.graph.constants import MAX_SMALL_VALUES

GRAPH_ATTRIBUTE_TYPES = (AttributeProto.GRAPH, AttributeProto.GRAPHS)
_MAX_CACHED_BYTES = 256  # per node; larger attributes are weights or bodies, and rarely repeat
_TENSOR_TYPES = (AttributeProto.TENSOR, AttributeProto.SPARSE_TENSOR)
_PRIMITIVE_TYPES = (
    *(AttributeProto.INT, AttributeProto.FLOAT, AttributeProto.STRING),
    *(AttributeProto.INTS, AttributeProto.FLOATS, AttributeProto.STRINGS),
)
_CONSTANT_VALUE_DTYPES = {
    ("value_int", AttributeProto.INT): "<i8",
    ("value_ints", AttributeProto.INTS): "<i8",
    ("value_float", AttributeProto.FLOAT): "<f4",
    ("value_floats", AttributeProto.FLOATS): "<f4",
}


class ParsedAttributes(NamedTuple):
    """The node fields that result from one attribute, or from all attributes of a node."""

    attrs: Attrs = NO_ATTRS
    weights: Mapping[str, Blob] = NO_ATTRS
    output: Tensor | None = None  # set if the attribute is the value of a Constant
    declarations: Mapping[str, str] = NO_ATTRS  # attribute types that cannot be inferred


_NO_ATTRIBUTES = ParsedAttributes()


class AttributeReader:
    """Reads node attributes with a cache, because most nodes repeat those of an earlier node."""

    def __init__(self, weights: WeightResolver) -> None:
        self._weights = weights
        self._cache: dict[tuple[object, ...], ParsedAttributes] = {}

    def read(
        self, attributes: list[AttributeProto], op: str, version: str, is_constant: bool
    ) -> ParsedAttributes:
        if not attributes:
            return _NO_ATTRIBUTES
        serialized = [attribute.SerializeToString() for attribute in attributes]
        if sum(map(len, serialized)) > _MAX_CACHED_BYTES:
            return self._read_uncached(attributes, op, version, is_constant)
        key = (op, version, is_constant, *serialized)
        if key not in self._cache:
            self._cache[key] = self._read_uncached(attributes, op, version, is_constant)
        return self._cache[key]

    def _read_uncached(
        self, attributes: list[AttributeProto], op: str, version: str, is_constant: bool
    ) -> ParsedAttributes:
        attrs: dict[str, Value] = {}
        weights: dict[str, Blob] = {}
        declarations: dict[str, str] = {}
        output = None
        for attribute in attributes:
            parsed = read_attribute(attribute, self._weights, is_constant)
            attrs |= parsed.attrs
            weights |= parsed.weights
            declarations |= parsed.declarations
            for name, value in parsed.attrs.items():
                if type_name := get_explicit_type(attribute, value, op, version):
                    declarations[name] = type_name
            output = parsed.output or output
        return ParsedAttributes(
            FrozenDict(attrs), FrozenDict(weights), output, FrozenDict(declarations)
        )


def read_attribute(
    attribute: AttributeProto, weights: WeightResolver, is_constant: bool
) -> ParsedAttributes:
    name = decode_text(attribute.name)
    if attribute.ref_attr_name:
        return ParsedAttributes({name: f"@{decode_text(attribute.ref_attr_name)}"})
    if attribute.type in GRAPH_ATTRIBUTE_TYPES:
        return _NO_ATTRIBUTES
    if attribute.type == AttributeProto.TYPE_PROTO:
        return ParsedAttributes({name: str(convert_type_proto(attribute.tp))})
    value = onnx.helper.get_attribute_value(attribute)
    if attribute.type in _TENSOR_TYPES:
        tensor, blobs = weights.read_constant(value)
        if is_constant:
            return ParsedAttributes(weights=blobs, output=tensor)
        if VALUE_KEY in blobs and (
            values := read_small_values(blobs[VALUE_KEY], tensor, MAX_SMALL_VALUES)
        ):
            return ParsedAttributes({name: values}, declarations={name: str(tensor)})
        return ParsedAttributes(
            {name: str(tensor)}, {f"{name}.{part}": blobs[part] for part in blobs}
        )
    if is_constant and (name, attribute.type) in _CONSTANT_VALUE_DTYPES:
        array = np.array(value, _CONSTANT_VALUE_DTYPES[name, attribute.type])
        blob = to_blob(array)
        return ParsedAttributes(weights={VALUE_KEY: blob}, output=Tensor(array.shape, blob.dtype))
    if attribute.type in (AttributeProto.TENSORS, AttributeProto.SPARSE_TENSORS):
        constants = [weights.read_constant(item) for item in value]
        blobs = {
            f"{name}{i}.{k}": v
            for i, (_, item_blobs) in enumerate(constants)
            for k, v in item_blobs.items()
        }
        return ParsedAttributes({name: tuple(str(tensor) for tensor, _ in constants)}, blobs)
    return ParsedAttributes({name: to_value(value)})


def get_explicit_type(attribute: AttributeProto, value: Value, op: str, version: str) -> str | None:
    """Return the type name of `attribute`, or None if the op schema or else `value` implies it.

    For an op without a schema, FLOAT 2, INTS [2] and INT 2 are different attributes.
    """
    if attribute.ref_attr_name or attribute.type not in _PRIMITIVE_TYPES:
        return None
    name = decode_text(attribute.name)
    type_name: str = AttributeProto.AttributeType.Name(attribute.type)
    if name in (schema_types := _get_schema_types(op, version)):
        return None if schema_types[name] == attribute.type else type_name
    inferred_type = DIALECT.infer_attribute_type(normalize_value(value, is_typed=True))
    return None if inferred_type == type_name else type_name


@lru_cache(maxsize=1024)
def _get_schema_types(op: str, version: str) -> dict[str, int]:
    op_schema = get_schema(op, *split_version(version))
    attributes = op_schema.attributes if op_schema else {}
    return {name: int(attribute.type) for name, attribute in attributes.items()}


def make_attribute(name: str, value: Value, attr_type: Any, dtype: str | None) -> AttributeProto:
    """Build an attribute of `attr_type`, or of an inferred type if None. Tensors get `dtype`."""
    items: list[Any] = list(value) if isinstance(value, tuple) else [value]
    if attr_type == AttributeProto.TENSOR:
        data = pack_values(items, dtype or "f32").read()
        tensor = onnx.TensorProto(
            dims=[len(items)], raw_data=data, data_type=get_type_code(dtype or "f32") or 0
        )
        return onnx.helper.make_attribute(name, tensor)
    if attr_type in (AttributeProto.FLOAT, AttributeProto.FLOATS):
        items = [float(item) for item in items]
    elif attr_type == AttributeProto.INT and isinstance(value, str):  # to="f16"
        items = [get_type_code(value)]
    if attr_type in (AttributeProto.FLOAT, AttributeProto.INT, AttributeProto.STRING) or (
        attr_type is None and not isinstance(value, tuple)
    ):
        (scalar,) = items
        return onnx.helper.make_attribute(name, scalar, attr_type=attr_type)
    if attr_type is None and not items:
        attr_type = AttributeProto.INTS
    return onnx.helper.make_attribute(name, items, attr_type=attr_type)
