"""Normalization of a node's attributes, and their defaults, according to its dialect."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from irdot.dialects.generated_names import get_name_pattern
from irdot.dialects.registry import get_dialect
from irdot.dialects.spec import AttributeRules
from irdot.graph.attrs import Value, format_value, normalize_value
from irdot.graph.node import Node
from irdot.graph.tensor import Shape, format_shape, parse_shape


def get_significant_attrs(node: Node) -> Mapping[str, Value]:
    """Return the normalized attributes of `node`, without dialect defaults and ignored entries.

    In IR, ``strides="1, 1" auto_pad="VALID" pads_begin="0,0" begin_mask="1,0"`` gives
    ``{"auto_pad": "valid", "begin_mask": (1,)}``.
    """
    return _compute_significant_attrs(node.dialect, tuple(node.attrs.items()))


def get_converted_attrs(node: Node, input_shapes: Sequence[Shape]) -> Mapping[str, Value]:
    """Return the attributes as shape rules and kernels expect: ``axis`` for PyTorch's ``dim``."""
    convert = node.dialect_spec.convert_attributes
    return convert(node.spec.canonical_name, node.attrs, input_shapes) if convert else node.attrs


def get_attr_default(node: Node, name: str) -> Value:
    """Return the default of the attribute `name` for the op of `node`, or None if unknown."""
    value = node.spec.defaults.get(name)
    if value is None:
        value = node.dialect_spec.get_schema_defaults(node.op, node.version).get(name)
    return normalize_value(value, is_typed=True)


def has_default_value(node: Node, name: str, input_shapes: Sequence[Shape]) -> bool:
    """Return whether the attribute `name`, which `node` must have, equals its default."""
    default = get_attr_default(node, name)
    if default is None and node.spec.is_standard:
        default = normalize_value(
            node.dialect_spec.infer_default(node.op, name, input_shapes), is_typed=True
        )
    rules = node.dialect_spec.attributes
    return default is not None and default == _normalize_attr(name, node.attrs[name], rules)


@lru_cache(maxsize=4096)
def _compute_significant_attrs(
    dialect: str, attrs: tuple[tuple[str, Value], ...]
) -> Mapping[str, Value]:
    rules = get_dialect(dialect).attributes
    values = {name: _normalize_attr(name, value, rules) for name, value in attrs}
    ignored = set(rules.timing_attrs)
    for name, (modes, derived) in rules.derived_attrs.items():
        if values.get(name) in modes:
            ignored.update(derived)
    return {
        name: value
        for name, value in values.items()
        if name not in ignored and not _is_dialect_default(name, value, rules)
    }


def _normalize_attr(name: str, value: Value, rules: AttributeRules) -> Value:
    if name in rules.shape_attrs:
        return format_shape(parse_shape(format_value(value))).strip("[]")
    if name == rules.fused_layers_attr:
        return ",".join([get_name_pattern(layer) for layer in format_value(value).split(",")])
    value = normalize_value(value, rules.is_typed)
    items = value if isinstance(value, tuple) else (value,)
    if name in rules.mask_attrs:
        while items and items[-1] == 0:
            items = items[:-1]
        return items
    if isinstance(value, str) and name in rules.enum_attrs:
        return value.lower()
    if isinstance(value, str) and name in rules.string_list_attrs:
        return value.replace(", ", ",")
    if items and not rules.is_typed and all(isinstance(item, str) for item in items):
        return ",".join(map(str, items))
    return value


def _is_dialect_default(name: str, value: Value, rules: AttributeRules) -> bool:
    if name in rules.fill_defaults:
        items = value if isinstance(value, tuple) else (value,)
        return all(item == rules.fill_defaults[name] for item in items)
    return value == () or value in rules.defaults.get(name, ())
