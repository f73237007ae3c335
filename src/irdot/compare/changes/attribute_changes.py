"""Attribute changes between matched nodes, ignoring equivalent representations."""

from collections.abc import Iterator, Mapping

from irdot.compare.changes.field_changes import ABSENT, FieldChange
from irdot.compare.options import DiffOptions
from irdot.graph import (
    COLLAPSED_OPS_KEY,
    IO_TENSOR_KEY,
    Graph,
    Node,
    Value,
    are_equal_as_floats,
    are_incompatible,
    format_value,
    is_rounded_to_six_digits,
    normalize_value,
    parse_shape,
    parse_tensor,
)
from irdot.graph.attribute_defaults import get_significant_attrs, has_default_value


class AttributeComparer:
    """Compares a node `a` of `before` with its match `b` in `after`."""

    def __init__(self, before: Graph, after: Graph, options: DiffOptions) -> None:
        self._before, self._after = before, after
        self._options, self._ignored = options, options.ignored

    def compare_attributes(self, a: Node, b: Node) -> Iterator[FieldChange]:
        is_literal = a.dialect_spec.attributes.is_literal and b.dialect_spec.attributes.is_literal
        is_literal = is_literal and self._before.format == self._after.format
        left, right = (a.attrs, b.attrs) if is_literal else map(_normalize_attrs, (a, b))
        typed_names = a.declarations.keys() & b.declarations.keys()  # arrays with a declared dtype
        ignored_names = self._get_ignored_names(a) | self._get_ignored_names(b)
        for name in {**left, **right, **dict.fromkeys(typed_names & a.attrs.keys())}:
            old, new = a.attrs.get(name, ABSENT), b.attrs.get(name, ABSENT)
            if is_literal or name in typed_names:
                differs = old != new and repr(old) != repr(new)  # NaN != NaN
            else:
                differs = left.get(name) != right.get(name) and not self._are_equivalent(a, b, name)
            if differs and name not in ignored_names:
                shares_name = name in a.weights and name in b.weights
                yield FieldChange("attribute", old, new, name, shares_name=shares_name)

    def compare_declarations(self, a: Node, b: Node) -> Iterator[FieldChange]:
        """Yield the changed declarations of `a` and `b`, if they have the same dialect."""
        if a.dialect != b.dialect:
            return
        for subject in {**a.declarations, **b.declarations}:
            old, new = a.declarations.get(subject, ABSENT), b.declarations.get(subject, ABSENT)
            if old == new:
                continue
            if subject == COLLAPSED_OPS_KEY:  # a collapsed Swish may be matched with a native one
                is_change = ABSENT not in (old, new) and str(old).lower() != str(new).lower()
            elif subject == IO_TENSOR_KEY:
                is_change = "shapes" not in self._ignored and self._are_io_tensors_different(a, b)
            else:
                is_change = self._is_compared(a, b, subject) and not _is_type_implied(a, b, subject)
            if is_change:
                yield FieldChange("declaration", old, new, subject)

    def _are_io_tensors_different(self, a: Node, b: Node) -> bool:
        """Compare the declared tensors. An output without a declaration has its input's tensor."""
        if a.role != "output" or not a.inputs or not b.inputs:
            return True
        input_tensors = (
            self._before.get_input_tensor(a.inputs[0]),
            self._after.get_input_tensor(b.inputs[0]),
        )
        texts = a.declarations.get(IO_TENSOR_KEY), b.declarations.get(IO_TENSOR_KEY)
        old, new = (
            parse_tensor(text) if text else tensor for text, tensor in zip(texts, input_tensors)
        )
        return old.shape != new.shape or (
            old.dtype != new.dtype and input_tensors[0].dtype == input_tensors[1].dtype
        )

    def _is_compared(self, a: Node, b: Node, subject: str) -> bool:
        if "attrs" in self._ignored or subject in self._options.ignored_attributes:
            return False
        if subject in a.attrs or subject in b.attrs:  # the type of an attribute
            return subject in a.attrs and subject in b.attrs and "types" not in self._ignored
        return True

    def _get_ignored_names(self, node: Node) -> set[str | None]:
        rules = node.dialect_spec.attributes
        ignored_names: set[str | None] = set(self._options.ignored_attributes)
        if node.role == "output" and not rules.is_literal:
            ignored_names.add(rules.output_names_attr)  # compared with the interface
        if "types" in self._ignored:
            ignored_names |= rules.dtype_attrs
        if "shapes" in self._ignored:
            ignored_names |= rules.shape_attrs
        return ignored_names

    def _are_equivalent(self, a: Node, b: Node, name: str) -> bool:
        if _is_redundant_with_output(a, name) and _is_redundant_with_output(b, name):
            return True
        if name in a.attrs and name in b.attrs:
            is_equal = are_equal_as_floats(a.attrs[name], b.attrs[name])
            return is_equal or self._is_rounded_by_saving(a, b, name)
        graph, node = (self._before, a) if name in a.attrs else (self._after, b)
        return has_default_value(
            node, name, [graph.get_input_tensor(input_port).shape for input_port in node.inputs]
        )

    def _is_rounded_by_saving(self, a: Node, b: Node, name: str) -> bool:
        """Return whether attribute `name` differs only by the rounding of saving a model as IR.

        OpenVINO writes a float scalar in full, but the items of a float list with six digits. So
        this applies only if one graph is in memory, and the other has the rounded text.
        """
        missing_info = self._before.missing_info, self._after.missing_info
        if "float digits" not in missing_info[0] ^ missing_info[1] or a.dialect != b.dialect:
            return False
        in_memory, saved = (b, a) if "float digits" in missing_info[0] else (a, b)
        text = saved.attrs[name]
        if not isinstance(text, str) or not _is_float_list(in_memory, name):
            return False
        return is_rounded_to_six_digits(text, in_memory.attrs[name])


def _is_float_list(node: Node, name: str) -> bool:
    """Return whether attribute `name` is a float list, by the dialect or by its parsed value."""
    value = node.attrs[name]
    if name in node.dialect_spec.attributes.float_list_attrs.get(node.op, ()):
        return True
    items = normalize_value(value) if isinstance(value, str) else value
    return isinstance(items, tuple) and any(isinstance(item, float) for item in items)


def _normalize_attrs(node: Node) -> Mapping[str, Value]:
    """Return the normalized attributes of `node`, without defaults unless it is a custom op."""
    spec, is_typed = node.spec, node.dialect_spec.attributes.is_typed
    if is_typed and not spec.is_standard:
        return {name: normalize_value(value, is_typed=True) for name, value in node.attrs.items()}
    required = {
        name: normalize_value(node.attrs[name])
        for name in spec.required_attrs
        if name in node.attrs
    }
    return {**get_significant_attrs(node), **required} if required else get_significant_attrs(node)


def _is_type_implied(a: Node, b: Node, name: str) -> bool:
    """Return whether only one node declares a type for attribute `name`, and the other implies it.

    An edit sets ``alpha=2.0`` without a type, and saving declares it as FLOAT.
    """
    if name in a.declarations and name in b.declarations:
        return False
    undeclared, declared = (b, a) if name in a.declarations else (a, b)
    if name not in undeclared.attrs:
        return False
    inferred_type = undeclared.dialect_spec.infer_attribute_type(undeclared.attrs[name])
    return inferred_type in (None, declared.declarations[name])


def _is_redundant_with_output(node: Node, name: str) -> bool:
    """Return whether attribute `name` of an input or constant only repeats its output type."""
    rules = node.dialect_spec.attributes
    if node.role not in ("input", "const") or not node.outputs:
        return False
    if name not in node.attrs:
        return True
    text, tensor = format_value(node.attrs[name]), node.outputs[0]
    if name == rules.tensor_shape_attr:
        return not are_incompatible(parse_shape(text), tensor.shape)
    redundant_dtypes = tensor.dtype, "dynamic", "undefined"
    return name == rules.tensor_dtype_attr and text.lower() in redundant_dtypes
