"""Comparison of attributes and small constant operands across ops and dialects."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from irdot.analysis.constants.constant_operands import ConstantOperand, iter_constant_operands
from irdot.compare.changes.field_changes import ABSENT
from irdot.compare.weights.small_constants import SmallOperandReader
from irdot.dialects.registry import get_dialect, get_op_spec
from irdot.graph import Graph, Node, Value, normalize_value
from irdot.graph.attribute_defaults import get_significant_attrs, has_default_value

_AXIS_ATTRS = ("axis", "axes")
_MIN_MASK_MAGNITUDE = 2**64  # beyond any integer dtype, like the float32 minimum in a mask
_RELATIVE_TOLERANCE = 1e-3  # allows for rounding to half precision


class AttributeChange(NamedTuple):
    """An attribute or a small constant operand that differs. A side that lacks it has ABSENT."""

    name: str  # empty for an unnamed operand
    old: Any
    new: Any

    @property
    def side(self) -> Literal["before", "after"] | None:
        """The only side that has a value, or None if both have one."""
        return "before" if self.new is ABSENT else "after" if self.old is ABSENT else None


class NodeAttributes(NamedTuple):
    """The attributes and small constant operands of one node, in canonical form."""

    named: Mapping[str, Value]  # including the defaults
    defaults: Mapping[str, Value]
    unnamed: tuple[Value, ...]
    computed: frozenset[str]  # the names of the operands that are not small constants

    def iter_non_default(self) -> Iterator[tuple[str, Value]]:
        for name, value in self.named.items():
            if value is not None and value != self.defaults.get(name):
                yield name, value
        yield from (("", value) for value in self.unnamed)


def is_cross_dialect(old: Node, new: Node) -> bool:
    """Return whether `old` and `new` are from different op sets, such as ONNX and OpenVINO.

    Synonyms also count, such as PyTorch's `view` and `reshape` or two overloads of one op, if both
    nodes have typed outputs that can confirm the equivalence.
    """
    namespaces = old.dialect_spec.version_namespace, new.dialect_spec.version_namespace
    if namespaces[0] != namespaces[1]:
        return all(namespaces)
    semantics = {(node.spec.canonical_name, node.spec.mac_formula) for node in (old, new)}
    if not old.dialect_spec.has_synonyms or len(semantics) > 1:
        return False
    variants = {(node.op, node.version) for node in (old, new)}
    are_typed = all(node.outputs and node.outputs[0].dtype for node in (old, new))
    return len(variants) == 2 and are_typed and old.spec.is_standard and new.spec.is_standard


def is_attribute_operand(operand: ConstantOperand) -> bool:
    """Return whether another op or dialect could represent `operand` as an attribute."""
    return operand.is_small and operand.role == "constant" and not operand.is_quantization_param


def collect_attributes(
    graph: Graph, node: Node, values: SmallOperandReader, excluded_ports: Iterable[int] = ()
) -> NodeAttributes:
    """Return the attributes of `node`, and its small constants except at `excluded_ports`."""
    dialect, spec = node.dialect_spec, node.spec
    defaults = dict(_get_op_defaults(node.dialect, node.op, node.version))
    shapes = [graph.get_input_tensor(input_port).shape for input_port in node.inputs]
    named = defaults | {
        name: value
        for name, value in get_significant_attrs(node).items()
        if name not in dialect.attributes.identifier_attrs
        and name not in dialect.attributes.wrapper_attrs
    }
    defaults |= {
        name: named[name]
        for name in node.attrs.keys() & named.keys()
        if has_default_value(node, name, shapes)
    }
    if dialect.convert_attributes:
        attrs = {**spec.defaults, **get_significant_attrs(node)}
        named = dict(dialect.convert_attributes(spec.canonical_name, attrs, shapes))
        defaults = dict(dialect.convert_attributes(spec.canonical_name, spec.defaults, ()))
    unnamed = []
    computed = {
        spec.get_operand_name(port) or ""
        for port, input_port in enumerate(node.inputs)
        if input_port.source is not None
    }
    for operand in iter_constant_operands(graph, node):
        if operand.is_layer_weights:  # the weight comparison accounts for the transposition
            named.pop(operand.transpose_attribute, None)
        elif operand.port not in excluded_ports and is_attribute_operand(operand):
            if (value := read_attribute_value(operand, values)) is None:
                continue
            if operand.name:
                named[operand.name] = value
                computed.discard(operand.name)
            else:
                unnamed.append(value)
    rank = len(shapes[0] or ()) if shapes else 0
    if node.outputs and spec.family == "layout" and not spec.weight_ports:
        rank = max(rank, len(node.outputs[0].shape or ()))
    canonical = [
        dialect.canonicalize_attributes(spec.canonical_name, attrs) for attrs in (named, defaults)
    ]
    canonical_attrs, canonical_defaults = (_normalize_axes(attrs, rank) for attrs in canonical)
    return NodeAttributes(canonical_attrs, canonical_defaults, tuple(unnamed), frozenset(computed))


@lru_cache(maxsize=1024)
def _get_op_defaults(dialect: str, op: str, version: str | None) -> Mapping[str, Value]:
    dialect_spec = get_dialect(dialect)
    defaults = {name: variants[0] for name, variants in dialect_spec.attributes.defaults.items()}
    defaults |= {
        **dialect_spec.get_schema_defaults(op, version),
        **get_op_spec(dialect, op, version).defaults,
    }
    return {name: normalize_value(value, is_typed=True) for name, value in defaults.items()}


def read_attribute_value(operand: ConstantOperand, values: SmallOperandReader) -> Value:
    """Return the small constant `operand` as an attribute value, or None if it is unreadable."""
    numbers = values.read_values(operand)
    if numbers is None:
        return None
    if not any(isinstance(number, float) for number in numbers):
        return normalize_value(numbers)
    return numbers[0] if len(numbers) == 1 else numbers


def _normalize_axes(attrs: Mapping[str, Value], rank: int) -> dict[str, Value]:
    def normalize_axis(axis: Value) -> Value:
        if isinstance(axis, tuple):
            return tuple(map(normalize_axis, axis))
        return axis + rank if isinstance(axis, int) and -rank <= axis < 0 else axis

    return {
        name: normalize_axis(value) if name in _AXIS_ATTRS else value
        for name, value in attrs.items()
    }


def diff_attributes(old: NodeAttributes, new: NodeAttributes) -> Iterator[AttributeChange]:
    """Yield the named attributes that differ between two equivalent ops.

    ONNX's ``Transpose(x, perm=[0,2,1])`` equals OpenVINO's Transpose of a constant operand with
    those values.
    """
    for name in {**old.named, **new.named}:
        a, b = old.named.get(name, ABSENT), new.named.get(name, ABSENT)
        if name in old.computed | new.computed or None in (a, b) or _are_close(a, b):
            continue
        if b is ABSENT and a == old.defaults.get(name, ABSENT):
            continue
        if a is ABSENT and b == new.defaults.get(name, ABSENT):
            continue
        yield AttributeChange(name, a, b)


def diff_attribute_sets(
    old: list[NodeAttributes], new: list[NodeAttributes]
) -> Iterator[AttributeChange]:
    """Yield the attributes that only the `old` ops or only the `new` ops have.

        before: ReduceMean(axes=2), Pow(x, 2), Add(x, 1e-12), Sqrt
        after:  MVN(axes=2, eps=1e-05)

    Here 2 and 1e-12 are removed, and eps=1e-05 is added. With eps=1e-12, only the 2 is removed.
    """
    old_explicit = list(dict.fromkeys(item for attrs in old for item in attrs.iter_non_default()))
    new_explicit = list(dict.fromkeys(item for attrs in new for item in attrs.iter_non_default()))
    old_all, new_all = (
        [item for attrs in side for item in attrs.named.items()] for side in (old, new)
    )
    for name, value in old_explicit:
        if not any(_is_same_attribute(name, value, *other) for other in new_explicit + new_all):
            successors = [
                other for other_name, other in new_explicit if name and other_name == name
            ]
            yield AttributeChange(name, value, successors[0] if len(successors) == 1 else ABSENT)
    old_names = {name for name, _ in old_explicit if name}
    for name, value in new_explicit:
        is_reported = name in old_names and [other for other, _ in new_explicit].count(name) == 1
        if not is_reported and not any(
            _is_same_attribute(name, value, *other) for other in old_explicit + old_all
        ):
            yield AttributeChange(name, ABSENT, value)


def _is_same_attribute(name: str, value: Value, other_name: str, other: Value) -> bool:
    """Compare two attributes. A non-integer or a huge mask value matches under any name."""
    is_distinctive = isinstance(value, float) and (
        not value.is_integer() or abs(value) > _MIN_MASK_MAGNITUDE
    )
    return (name == other_name or is_distinctive) and _are_close(value, other)


def _are_close(a: Any, b: Any) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        return a == b or abs(a - b) <= _RELATIVE_TOLERANCE * abs(a) < float("inf")
    return bool(a == b)
