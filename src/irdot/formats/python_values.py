"""Converting Python objects of a live graph to attribute values, shapes, dtypes and blobs."""

import enum
import operator
import re
import sys
import types
from collections.abc import Mapping
from typing import Any

from irdot.graph import (
    DYNAMIC,
    NUMPY_NAMES,
    OPAQUE_SUFFIX,
    Blob,
    Dim,
    Shape,
    Tensor,
    Value,
    get_bit_width,
    hash_chunks,
    pack_strings,
    parse_dim,
    parse_shape,
)

MAX_ATTRIBUTE_ITEMS = 64  # a longer array is stored as weights, not as an attribute
_MAX_UNALIASED_BYTES = 4096  # up to this size, an array is copied even without `copy_weights`
_MAX_DEPTH = 32  # of nested containers; a deeper value becomes an opaque string
_MAX_OBJECT_DEPTH = 3  # an object that refers to its graph would reach every other object
_ELLIPSIS = re.compile(r"\.\.\.[, ]")  # how numpy and PyTorch abbreviate a long array
_MASKED_DIM = -1000000007  # Model Optimizer's value under the mask of a dynamic dim
_SHAPE_START_CHARS = "[(0123456789?-."
SCALAR_TYPES = frozenset((str, int, float, bool, type(None)))


def is_array(item: object) -> bool:
    return isinstance(item, getattr(sys.modules.get("numpy"), "ndarray", ()))


def to_value(item: Any, ancestor_ids: tuple[int, ...] = (), object_depth: int = 0) -> Value:
    """Return `item` as an immutable attribute value.

    `ancestor_ids` holds the ids of the enclosing containers and objects, to detect cycles.
    `object_depth` counts the objects among them.
    """
    if type(item) in SCALAR_TYPES:
        plain: Value = item
        return plain
    if isinstance(item, type):
        return to_dtype(item)
    if id(item) in ancestor_ids or len(ancestor_ids) >= _MAX_DEPTH:
        return _format_opaque(item)
    ancestor_ids = (*ancestor_ids, id(item))
    if isinstance(item, list | tuple):
        return tuple([to_value(child, ancestor_ids, object_depth) for child in item])
    if isinstance(item, Mapping | set | frozenset):
        children = item.items() if isinstance(item, Mapping) else item
        return tuple(
            sorted((to_value(child, ancestor_ids, object_depth) for child in children), key=repr)
        )
    if hasattr(item, "tolist"):
        return to_value(item.tolist(), ancestor_ids, object_depth)
    if isinstance(item, bytes):
        return item.decode(errors="backslashreplace")
    if isinstance(item, enum.Enum):
        return item.name
    if isinstance(item, str | range):
        return str(item)
    return _describe_object(item, ancestor_ids, object_depth)


def _describe_object(item: Any, ancestor_ids: tuple[int, ...], object_depth: int) -> str:
    """Return ``str(item)``, or ``<Options kernel=(3, 3)>`` if that shows only an address."""
    name = type(item).__name__
    if hasattr(item, "SerializeToString"):  # the text of a protobuf message can be huge
        return f"<{name} {hash_chunks([item.SerializeToString(deterministic=True)])}>"
    if hasattr(item, "__name__") and callable(item):
        qualified_name = getattr(item, "__qualname__", item.__name__)
        is_global = "<" not in qualified_name and not isinstance(item, types.MethodType)
        module = getattr(item, "__module__", "")
        return f"<{module}.{qualified_name}>" if is_global else _format_opaque(item)
    if hasattr(item, "adjacency") or object_depth >= _MAX_OBJECT_DEPTH:  # adjacency: networkx
        return _format_opaque(item)
    text = str(item)
    if text and " at 0x" not in text:
        return _format_opaque(item) if _ELLIPSIS.search(text) else text
    attributes = getattr(item, "__dict__", None)
    if not attributes:
        return _format_opaque(item)
    fields = [
        f"{key}={to_value(value, ancestor_ids, object_depth + 1)!r}"
        for key, value in attributes.items()
    ]
    return f"<{name} {' '.join(fields)}>"


def _format_opaque(item: Any) -> str:
    return f"<{getattr(item, '__name__', type(item).__name__)}{OPAQUE_SUFFIX}"


def to_typed_value(item: Any) -> Value:
    """Like `to_value`, but return an array as a pair of its type and its values or digest."""
    if not is_array(item):
        return to_value(item)
    values = to_value(item) if item.size <= MAX_ATTRIBUTE_ITEMS else to_blob(item).compute_digest()
    return format_array_type(item), values


def format_array_type(item: Any) -> str | None:
    """Return the type of an array, such as ``i8[3]``, or None if `item` is not an array."""
    return str(Tensor(item.shape, to_dtype(item.dtype.name))) if is_array(item) else None


def to_dtype(item: Any) -> str | None:
    """Return the dtype for a NumPy type, a NumPy dtype, an `openvino.Type` or a type name."""
    if item is None:
        return None
    if hasattr(item, "get_type_name"):  # openvino.Type
        # Deferred, since it imports the XML parser.
        from irdot.formats.openvino.value_parsing import parse_dtype

        return parse_dtype(item.get_type_name())
    name = item if isinstance(item, str) else getattr(item, "__name__", None) or str(item)
    return NUMPY_NAMES.get(name, name)


def to_shape(item: Any) -> Shape:
    """Return the shape for a list, an array (masked entries are dynamic) or text, else None."""
    if hasattr(item, "tolist"):
        item = item.tolist()
    if isinstance(item, list | tuple):
        return tuple(
            [dim if type(dim) is int and dim != _MASKED_DIM else _to_dim(dim) for dim in item]
        )
    text = str(item)  # OpenVINO prints shapes in irdot's syntax
    return parse_shape(text) if text[:1] in _SHAPE_START_CHARS else None


def _to_dim(item: Any) -> Dim:
    dim = parse_dim(str(item).removesuffix(".0"))
    return DYNAMIC if dim in (_MASKED_DIM, "--") else dim  # numpy prints a masked value as "--"


def to_blob(array: Any, copy_weights: bool = True) -> Blob:
    """Return the bytes of `array`. Unless `copy_weights`, the blob may alias the array's memory."""
    if array.dtype.kind in "OUS":  # objects, str or bytes
        digest = hash_chunks([repr(array.tolist()).encode(errors="backslashreplace")])
        return pack_strings([_encode_string(item) for item in array.flat], digest)
    dtype = to_dtype(array.dtype.name)
    array, bits = array.astype(array.dtype.newbyteorder("<"), copy=False), get_bit_width(dtype)
    has_blob_layout = bits and bits >= 8 and array.flags.c_contiguous and not hasattr(array, "mask")
    if has_blob_layout and not copy_weights and array.nbytes > _MAX_UNALIASED_BYTES:
        view = memoryview(array.ravel().view("u1")).cast("B").toreadonly()
        return Blob(array.nbytes, view, dtype=dtype)
    data = array.tobytes()
    if bits is None or bits >= 8:
        return Blob(len(data), data, dtype=dtype)
    from irdot.graph.codec import pack_bits

    packed = pack_bits(array.reshape(-1).view("u1"), bits)  # ml_dtypes stores one element per byte
    return Blob(len(packed), packed, 0, dtype, hash_chunks([data]))


def are_blobs_equal(a: Blob, b: Blob) -> bool:
    """Compare two results of `to_blob`. `==` on memoryviews is slow: it works byte by byte."""
    if not isinstance(a.store, memoryview) and not isinstance(b.store, memoryview):
        return a == b
    return (a.size, a.dtype) == (b.size, b.dtype) and all(
        map(operator.eq, a.iter_chunks(), b.iter_chunks())
    )


def _encode_string(item: object) -> bytes:
    if isinstance(item, bytes):
        return item
    return (item if isinstance(item, str) else repr(item)).encode(errors="backslashreplace")
