"""Safe, incremental XML parsing for IR, with line numbers in errors."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from xml.parsers import expat

import defusedxml.ElementTree

from irdot.errors import LoadError

# A complete tree takes ten times the file's size, so layers are removed once they are parsed.
_CHUNK_BYTES = 1 << 17
_TRUNCATION_ERRORS = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_PARTIAL_CHAR,
    )
}

# OpenVINO writes and reads control characters as references such as &#01;, which XML forbids.
# During parsing, each is replaced with a placeholder from a private use area.
_CONTROL_CODES = [code for code in range(1, 32) if chr(code) not in "\t\n\r"]
_FIRST_PLACEHOLDER = 0x10FF00
_PLACEHOLDER_UTF8 = b"\xf4\x8f\xbc"  # the UTF-8 prefix of all placeholders
_RESTORE_TABLE = {_FIRST_PLACEHOLDER + code: code for code in _CONTROL_CODES}


class InvalidElementError(Exception):
    """Well-formed XML that is invalid IR. `locate_error` converts it to a LoadError."""

    def __init__(self, element: Element, problem: str, *, is_duplicate: bool = False) -> None:
        super().__init__(problem)
        self.element = element
        self.is_duplicate = is_duplicate  # if so, the last equal element is reported


def parse_incrementally(data: bytes) -> Iterator[Element]:
    """Yield the partial <net> element after each chunk of `data`, and finally the complete one."""
    original = _hoist_declaration(data)
    data = _insert_placeholders(original)
    with _translate_xml_errors():
        # Entities can only be declared before the root, so defusedxml need only read that far.
        # The rest goes to the C parser, which is twice as fast.
        _, root = next(defusedxml.ElementTree.iterparse(io.BytesIO(data), events=("start",)))
    if root.tag.lower() != "net":
        raise LoadError(f"not an OpenVINO IR: the root element is <{root.tag}>, not <net>")
    builder = TreeBuilder() if data == original else _RestoringBuilder()
    document = builder.start("document", {})
    parser = XMLParser(target=builder)
    for start in range(0, len(data), _CHUNK_BYTES):
        with _translate_xml_errors():
            parser.feed(data[start : start + _CHUNK_BYTES])
        yield from document
    with _translate_xml_errors():
        parser.close()
    yield from document


def parse_markup(markup: str) -> list[Element]:
    """Parse `markup`, a serialized sequence of children of <net>."""
    *_, net = parse_incrementally(f"<net>{markup}</net>".encode())
    return list(net)


def locate_error(data: bytes, error: InvalidElementError) -> LoadError:
    """Return `error` with its line number. This parses `data` again: the C parser keeps none."""
    parser, element = expat.ParserCreate(), error.element
    lines: list[int] = []

    def record_line(tag: str, attributes: dict[str, str]) -> None:
        if tag == element.tag and element.attrib in (attributes, _restore_controls(attributes)):
            lines.append(parser.CurrentLineNumber)

    parser.StartElementHandler = record_line
    with _translate_xml_errors():
        parser.Parse(_insert_placeholders(_hoist_declaration(data)), True)
    location = f"line {lines[-1 if error.is_duplicate else 0]}: " if lines else ""
    return LoadError(f"{location}{error}")


def _hoist_declaration(data: bytes) -> bytes:
    """Move ``<?xml`` before leading whitespace, which OpenVINO accepts and XML forbids."""
    match = re.match(rb"(\s+)(<\?xml[^>]*>)", data)
    return match[2] + match[1] + data[match.end() :] if match else data


def _insert_placeholders(data: bytes) -> bytes:
    def replace_reference(reference: re.Match[bytes]) -> bytes:
        code = int(reference[1], 16) if reference[1] else int(reference[2])
        return b"&#%d;" % (_FIRST_PLACEHOLDER + code) if code in _CONTROL_CODES else reference[0]

    if b"&" not in data or _PLACEHOLDER_UTF8 in data:
        return data
    return re.sub(rb"&#(?:x([0-9a-fA-F]{1,4})|([0-9]{1,4}));", replace_reference, data)


def _restore_controls(attributes: dict[str, str]) -> dict[str, str]:
    return {name: value.translate(_RESTORE_TABLE) for name, value in attributes.items()}


class _RestoringBuilder(TreeBuilder):
    """Replaces the placeholders with the original control characters."""

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        return super().start(tag, _restore_controls(attributes))

    def data(self, text: str, /) -> None:
        super().data(text.translate(_RESTORE_TABLE))


def escape_controls(markup: str) -> str:
    """Return `markup` with control characters as character references, as OpenVINO writes them."""
    return re.sub("[\x01-\x08\x0b\x0c\x0e-\x1f]", lambda match: f"&#{ord(match[0]):02};", markup)


@contextmanager
def _translate_xml_errors() -> Iterator[None]:
    try:
        yield
    except defusedxml.DefusedXmlException as error:
        raise LoadError(
            "declares an XML entity or external reference, which IR never needs; "
            "remove the <!DOCTYPE>"
        ) from error
    except (ParseError, expat.ExpatError) as error:
        line, column = (
            error.position if isinstance(error, ParseError) else (error.lineno, error.offset)
        )
        if error.code in _TRUNCATION_ERRORS:
            cause = "the file ends in the middle of the XML; copy or export it again"
        else:
            cause = f"not valid XML: {expat.ErrorString(error.code)}"
        raise LoadError(f"line {line}, column {column + 1}: {cause}") from error
    except (LookupError, ValueError) as error:
        raise LoadError(f"line 1: {error}; save the file as UTF-8") from error
