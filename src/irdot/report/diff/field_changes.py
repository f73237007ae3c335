"""The field changes of a matched node as text."""

import re
from typing import Any

from irdot.compare.changes.field_changes import (
    ABSENT,
    BackEdge,
    BodyNode,
    BodyPort,
    FieldChange,
    FieldKind,
    NamedInvalidEdge,
)
from irdot.graph import IO_TENSOR_KEY, format_shape, format_value, normalize_value
from irdot.graph.constants import format_with_distinct_digits
from irdot.support.text_formatting import format_count, truncate_middle, truncate_to_difference

_MAX_VALUE_CHARS = 40
_FIELD_NAMES: dict[FieldKind, str] = {
    "tensor_names": "tensor names",
    "declared": "input {port} declares",
    "body_opsets": "{subject} opsets",
    "weight_names": "weights",
    "weight_dtype": "{subject} dtype",
    "body_ports": "{subject} ports",
    "caller_names": "{subject} names",
    "strays": "stray edges",
}
# The names that `format_field_name` gives to built-in fields. An attribute or a constant with such
# a name gets a suffix, as in "shape attribute", so that each field has a unique name.
_RESERVED_NAME = re.compile(
    r"op|version|shape|dtype|position|bodies|stray edges|(tensor|input|output) names"
    r"|declared tensor"
    r"|input [0-9]+ declares|rt_info .*|.* (dtype|ports|attribute|values|opsets|declared as)",
    re.DOTALL,
)


def format_field_change(field: FieldChange) -> str:
    """Return text such as ``strides 1,1 -> 2,2``."""
    old, new = format_old_value(field), format_new_value(field)
    if (
        field.kind == "attribute"
        and isinstance(normalize_value(old), float)
        and isinstance(normalize_value(new), int | float)
    ):
        # IR writes 1e-12 as 9.999999960041972e-13.
        old, new = format_with_distinct_digits(normalize_value(old), normalize_value(new))
    name = format_field_name(field)
    if old and new and max(len(old), len(new)) > _MAX_VALUE_CHARS:
        return name + _format_long_change(old, new, may_be_list=field.kind == "attribute")
    if old or new:
        old, new = (truncate_middle(text, _MAX_VALUE_CHARS) or "none" for text in (old, new))
        return f"{name} {old} -> {new}"
    if field.max_difference is None:
        return f"{name} changed"
    return f"{name} changed, max difference {field.max_difference:.2g}"


def _format_long_change(old: str, new: str, may_be_list: bool) -> str:
    """Return ``[100] 0.5 -> 0.75`` for lists, and otherwise the text near the first difference."""
    old_items, new_items = old.split(","), new.split(",")
    differing = [index for index, (a, b) in enumerate(zip(old_items, new_items)) if a != b]
    if may_be_list and differing and len(old_items) == len(new_items) > 1:
        index = differing[0]
        more = f" and {format_count(len(differing) - 1, 'more item')}" if len(differing) > 1 else ""
        a, b = truncate_to_difference(old_items[index], new_items[index], _MAX_VALUE_CHARS)
        return f"[{index}] {a} -> {b}{more}"
    return " {} -> {}".format(*truncate_to_difference(old, new, _MAX_VALUE_CHARS))


def format_field_name(field: FieldChange) -> str:
    """Return ``strides``, ``tensor names``, or ``shape attribute`` since ``shape`` is reserved."""
    subject = field.subject
    match field.kind:
        case "op" | "version" | "shape" | "dtype" | "position" | "bodies":
            return field.kind
        case "attribute":
            is_reserved = subject == "weights" or _RESERVED_NAME.fullmatch(subject)
            return f"{subject} attribute" if is_reserved or field.shares_name else subject
        case "values":
            return f"{subject} values" if _RESERVED_NAME.fullmatch(subject) else subject
        case "declaration":
            return "declared tensor" if subject == IO_TENSOR_KEY else f"{subject} declared as"
        case "rt_info":
            output = "" if field.port is None else f" of output {field.port}"
            return f"rt_info {subject}{output}"
        case kind:
            return _FIELD_NAMES[kind].format(subject=subject, port=field.port)


def format_old_value(field: FieldChange) -> str:
    return _format_field_value(field.kind, field.old)


def format_new_value(field: FieldChange) -> str:
    return _format_field_value(field.kind, field.new)


def _format_field_value(kind: FieldKind, value: Any) -> str:
    if value is ABSENT:
        return ""
    match kind:
        case "op" | "version" | "position" | "weight_dtype" | "values" | "declaration":
            return str(value)
        case "attribute":
            return format_value(value).replace(", ", ",")
        case "shape":
            return " ".join(map(format_shape, value))
        case "dtype":
            return " ".join([dtype or "?" for dtype in value])
        case "tensor_names":
            return " ".join([",".join(sorted(names)) for names in value])
        case "declared":
            return "" if value is None else str(value)
        case "rt_info":
            return format_value(value) or "set"
        case "weight_names" | "bodies":
            return ",".join(value)
        case "caller_names":
            return ",".join(sorted(value))
        case "body_opsets":
            return ",".join(f"{domain} {opset}".strip() for domain, opset in value)
        case "body_ports":
            return "; ".join(sorted(map(_format_body_port, value)))
        case "strays":
            return "; ".join(sorted(map(_format_invalid_edge, value)))


def _format_body_port(item: BodyPort | BackEdge) -> str:
    if isinstance(item, BackEdge):
        return f"{_format_body_node(item.source)} back to {_format_body_node(item.target)}"
    outer = "-" if item.outer is None else item.outer
    attrs = "".join(f" {key}={value}" for key, value in item.attrs)
    return f"{item.side} {outer} = {_format_body_node(item.node)}{attrs}"


def _format_body_node(node: BodyNode | None) -> str:
    if node is None:
        return "another node"
    port = f":{node.port}" if node.port else ""
    return f"{node.name} (#{node.key}){port}"


def _format_invalid_edge(edge: NamedInvalidEdge) -> str:
    source = _format_endpoint(edge.source, edge.source_port)
    return f"{source} -> {_format_endpoint(edge.target, edge.target_port)}"


def _format_endpoint(node: str | None, port: int | None) -> str:
    text = "?" if node is None else node
    return text if port is None else f"{text}:{port}"
