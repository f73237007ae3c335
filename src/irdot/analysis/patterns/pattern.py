"""The matcher's representation of a pattern: nodes with conditions, and edges between them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from irdot.dialects.registry import get_op_role, normalize_op_name
from irdot.graph import (
    DTYPES,
    DYNAMIC,
    NUMPY_NAMES,
    UNKNOWN,
    Graph,
    Node,
    Shape,
    Value,
    compute_packed_size,
    count_elements,
    format_shape,
    format_value,
    is_static,
    normalize_value,
    parse_shape,
)
from irdot.graph.constants import SmallConstantReader
from irdot.graph.lookup import compile_glob


class Condition(NamedTuple):
    """A predicate on a node. `find_mismatch` returns None, or a description of the mismatch."""

    find_mismatch: Callable[[Graph, Node], str | None]
    is_op: bool = False


class PatternNode(NamedTuple):
    conditions: tuple[Condition, ...] = ()  # empty for a wildcard
    labels: tuple[str, ...] = ()


class PatternEdge(NamedTuple):
    """An edge between two indices of pattern nodes. A port of None matches any port."""

    source: int
    target: int
    target_port: int | None = None
    source_port: int | None = None


class PatternVariant(NamedTuple):
    """A pattern with one choice for each alternative ``a|b`` and each operand order ``{a, b}``."""

    nodes: tuple[PatternNode, ...]  # the root first
    edges: tuple[PatternEdge, ...]
    is_injective: bool = False  # a graph node may match at most one pattern node


def build_op_condition(ops: list[str]) -> Condition:
    """Match any of the globs `ops`. Constants, inputs and outputs match in any dialect."""
    globs = [compile_glob(normalize_op_name(op)) for op in ops]
    roles = {get_op_role(op) for op in ops} & {"const", "input", "output"}
    expected_text = "|".join(ops)
    is_match_by_op: dict[str, bool] = {}

    def find_mismatch(_: Graph, node: Node) -> str | None:
        if node.op not in is_match_by_op:
            is_match_by_op[node.op] = any(glob(normalize_op_name(node.op)) for glob in globs)
        if is_match_by_op[node.op] or node.role in roles:
            return None
        return f"is {node.op}, not {expected_text}"

    return Condition(find_mismatch, is_op=True)


def build_field_condition(name: str, expected: Any, negated: bool = False) -> Condition:
    """Match field `name` against `expected`: pattern text, a value, or a predicate on the value."""
    read = get_field_reader(name)
    if callable(expected):
        is_match, expected_text = expected, "what is asked"
    elif name == "shape":
        is_match, expected_text = _build_shape_predicate(expected), format_value(expected)
    else:
        is_match, expected_text = _build_value_predicate(name, expected), format_value(expected)

    def find_mismatch(graph: Graph, node: Node) -> str | None:
        value = read(graph, node)
        candidates = [] if value is None else [value]
        if (
            candidates
            and not callable(expected)
            and (type_names := _get_field_dtype_aliases(node, name, value))
        ):
            candidates += type_names
            value = type_names[0]
        if any(map(is_match, candidates)) != negated:
            return None
        return format_mismatch(name, value, None if negated else expected_text)

    return Condition(find_mismatch)


def format_mismatch(name: str, value: Any, expected_text: str | None) -> str:
    """Return a text such as ``has strides=1,1, not 2,2``."""
    if value is None:
        return f"has no {name}"
    value_text = format_shape(value) if name == "shape" else format_value(value).replace(", ", ",")
    return f"has {name}={value_text}" + ("" if expected_text is None else f", not {expected_text}")


def _get_field_dtype_aliases(node: Node, name: str, value: Value) -> Sequence[str]:
    """Return the names of `value` in all formats, the node's first, if field `name` is a dtype."""
    if name == "dtype" or (name == "type" and name not in node.attrs):
        return _get_dtype_aliases(str(value))
    if name in node.dialect_spec.attributes.dtype_attrs and isinstance(value, str | int):
        return _get_dtype_aliases(node.dialect_spec.get_dtype_name(value) or "")
    return ()


@lru_cache(maxsize=256)
def _get_dtype_aliases(type_name: str) -> tuple[str, ...]:
    """Return FLOAT, f32, FP32 and float32 for ``FLOAT``, or () if `type_name` is not a dtype."""
    for dtype, entry in DTYPES.items():
        numpy_names = [name for name, target in NUMPY_NAMES.items() if target == dtype]
        names = [name for name in (dtype, entry.onnx, entry.ir_precision, *numpy_names) if name]
        if type_name in names:
            return tuple(dict.fromkeys([type_name, *names]))
    return ()


def get_field_reader(name: str) -> Callable[[Graph, Node], Any]:
    """Return a function that reads field `name` of a node, or None if the node lacks it."""

    def get_output(node: Node) -> Any:
        return node.outputs[0] if node.outputs else UNKNOWN

    def get_byte_size(node: Node) -> int | None:
        count = count_elements(get_output(node).shape)
        return None if count is None else compute_packed_size(count, get_output(node).dtype)

    readers: dict[str, Callable[[Graph, Node], Any]] = {
        "name": lambda _, node: node.name,
        "op": lambda _, node: node.op,
        "shape": lambda _, node: get_output(node).shape,
        "dtype": lambda _, node: get_output(node).dtype,
        "type": lambda _, node: node.attrs.get("type", get_output(node).dtype),
        "rank": lambda _, node: (
            None if get_output(node).shape is None else len(get_output(node).shape)
        ),
        "size": lambda _, node: node.attrs.get("size", count_elements(get_output(node).shape)),
        "bytes": lambda _, node: node.attrs.get("bytes", get_byte_size(node)),
        "consumers": lambda graph, node: len(graph.consumers[node.key]),
        "version": lambda _, node: node.version,
        "value": lambda _, node: (
            SmallConstantReader().read_values(node) or _get_value_attribute(node)
        ),
    }
    return readers.get(name) or (lambda _, node: node.attrs.get(name, node.rt_info.get(name)))


def _get_value_attribute(node: Node) -> Value:
    """Return the value that an attribute holds, such as value_ints of an ONNX constant."""
    names = [name for name in node.attrs if node.role == "const" and name.startswith("value_")]
    return node.attrs.get(names[0] if names else "value")


def _build_value_predicate(name: str, expected: Value) -> Callable[[Value], bool]:
    """Build a predicate: ``2,2`` matches "2, 2" and (2, 2), and ``same*`` matches "SAME_UPPER"."""
    text = format_value(expected)
    if name == "name":
        is_match = compile_glob(text)
        return lambda value: is_match(str(value))
    parsed = normalize_value(text.strip("[]") if isinstance(expected, str) else expected)
    matches_glob = compile_glob(text.lower())
    return lambda value: (
        normalize_value(value) == parsed or matches_glob(format_value(value).lower())
    )


def _build_shape_predicate(expected: Value) -> Callable[[Shape], bool]:
    """Build a predicate where ``*`` is any dim and ``?`` a dynamic one: ``?,*`` rejects [1,8]."""
    dims = parse_shape(format_value(expected))

    def is_match(shape: Shape) -> bool:
        if dims is None or shape is None or len(dims) != len(shape):
            return False
        return all(
            dim in ("*", actual) or (dim == DYNAMIC and not is_static(actual))
            for dim, actual in zip(dims, shape)
        )

    return is_match
