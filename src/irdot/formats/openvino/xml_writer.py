"""Formatting XML elements and IR's rt_info sections as text."""

import re
from collections.abc import Iterable, Mapping

from irdot.formats.openvino.format_data import XmlBackedAttrs
from irdot.graph import Attrs, Value, format_value

# OpenVINO's runtime attributes in rt_info, each with the XML attribute that holds its value.
RUNTIME_ATTRIBUTES = {
    "decompression": None,
    "keep_const_precision": None,
    "precise": None,
    "preprocessing": None,
    "layout": "layout",
    "DisablePrecisionConversion": "value",
    "fused_names": "value",
    "old_api_map_element_type": "value",
    "old_api_map_order": "value",
    "primitives_priority": "value",
}

_ESCAPES = {ord("&"): "&amp;", ord("<"): "&lt;", ord(">"): "&gt;", ord('"'): "&quot;"}
_ESCAPES |= {code: f"&#{code:02};" for code in range(32)}
_NEEDS_ESCAPES = re.compile('[&<>"\0-\x1f]')
_XML_NAME = re.compile(r"(?!xml)[A-Za-z_][A-Za-z0-9_.-]*", re.IGNORECASE)

XmlFields = Iterable[tuple[str, object]]


def is_xml_name(text: str) -> bool:
    return _XML_NAME.fullmatch(text) is not None


def format_element(tag: str, fields: XmlFields = (), children: Iterable[str] = ()) -> str:
    """Return an XML element, omitting `fields` whose value is None and empty `children`."""
    start = tag + "".join(
        [f' {name}="{_escape_text(str(v))}"' for name, v in fields if v is not None]
    )
    inner = "\n".join(filter(None, children)).replace("\n", "\n\t")
    return f"<{start}>\n\t{inner}\n</{tag}>" if inner else f"<{start} />"


def _escape_text(text: str) -> str:
    return text.translate(_ESCAPES) if _NEEDS_ESCAPES.search(text) else text


def format_rt_info(info: Attrs) -> str:
    """Return the <rt_info> element of a layer or port, or an empty string."""
    if isinstance(info, XmlBackedAttrs):
        return info.markup
    entries = []
    for name, value in info.items():
        text = format_value(value)
        if name not in RUNTIME_ATTRIBUTES:
            entries.append(format_element("user_data", [("name", name), ("value", text)]))
        else:
            value_field = [(field, text)] if (field := RUNTIME_ATTRIBUTES[name]) else []
            fields = [("name", name), ("version", 0), *value_field]
            entries.append(format_element("attribute", fields))
    return format_element("rt_info", (), entries) if entries else ""


def format_info_tree(info: Mapping[str, Value]) -> list[str]:
    """Return nested elements for a model's `info`, whose keys are paths like ``nncf/version``."""
    branches: dict[str, dict[str, Value]] = {}
    for key, value in info.items():
        name, slash, rest = key.partition("/")
        branches.setdefault(name, {}).update({rest: value} if slash else {})
    entries = []
    for name, inner in branches.items():
        is_tag = is_xml_name(name) and name not in ("attribute", "info", "user_data")
        fields = [
            ("name", None if is_tag else name),
            ("value", format_value(info[name]) if name in info else None),
        ]
        entries.append(format_element(name if is_tag else "info", fields, format_info_tree(inner)))
    return entries
