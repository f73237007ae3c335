"""Data that the IR reader keeps for the writer, and that has no field in a Graph."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, tostring

from irdot.errors import LoadError
from irdot.formats.openvino.xml_parser import escape_controls
from irdot.graph import FrozenDict, Value, WeightFile, hash_chunks


class UnparsedXml(NamedTuple):
    """The uninterpreted parts of an element. It is the `format_data` of a layer that has any."""

    fields: tuple[tuple[str, str], ...] = ()  # XML attributes
    markup: str = ""  # the child elements, serialized


class XmlBackedAttrs(FrozenDict[str, Value]):
    """Attributes that keep their source XML. A modified copy is a plain mapping without it."""

    __slots__ = ("children", "fields")

    def __init__(
        self,
        entries: Mapping[str, Value],
        children: list[Element],
        fields: tuple[tuple[str, str], ...] = (),
    ) -> None:
        dict.__init__(self, entries)
        self.children, self.fields = children, fields

    @property
    def markup(self) -> str:
        """The source XML. Serialized on demand, since that costs more than reading the layer."""
        return serialize_elements(self.children)

    def __reduce__(self) -> tuple[Any, ...]:
        return XmlBackedAttrs, (dict(self), self.children, self.fields)


class IrModelData(NamedTuple):
    """The `format_data` of an IR model."""

    version: int | None
    unparsed: UnparsedXml = UnparsedXml()  # of <net>, including its rt_info
    info: Mapping[str, Value] | None = None  # that rt_info, parsed
    store: WeightFile | None = None  # the .bin
    # For an in-memory model: returns rt_info by node name, with the values hidden from Python.
    read_hidden_info: Callable[[], Mapping[str, Mapping[str, Value]]] | None = None
    format: str = "ir"  # the key in `FORMATS`


def hash_elements(elements: Iterable[Element]) -> dict[str, str]:
    """Return a digest of `elements` by ``<tag>``, ignoring formatting and weight offsets."""
    chunks_by_tag: dict[str, list[bytes]] = {}
    for element in elements:
        for descendant in element.iter():
            fields = sorted(item for item in descendant.items() if item[0] != "offset")
            content = (descendant.tag, len(descendant), fields, (descendant.text or "").split())
            chunks_by_tag.setdefault(f"<{element.tag}>", []).append(repr(content).encode())
    return {tag: hash_chunks(parts) for tag, parts in chunks_by_tag.items()}


def serialize_elements(elements: Iterable[Element]) -> str:
    try:
        parts = [tostring(element, "unicode").rstrip() for element in elements]
    except RecursionError as error:
        raise LoadError("its XML elements nest too deeply") from error
    return escape_controls("".join(parts))
