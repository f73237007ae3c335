"""Tokens of the text notation: unquoted where that is unambiguous, and otherwise JSON."""

import io
import json
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from irdot.dialects.registry import DIALECTS
from irdot.errors import LoadError
from irdot.graph import FrozenDict, Value

# What may be written bare, that is, without quotes: as a name, as a value, or nothing at all.
BARE_NAME = re.compile(r'[^\s"=@()\[\],{}]+')  # conv1/Relu
BARE_VALUE = re.compile(r'[^\s"=@\[{][^\s"=]*')  # f32[1,3]; it cannot start like a JSON container
NEVER_BARE = re.compile("(?!)")
_RESERVED = ("->", "null", "_", "?")  # tokens of the syntax, so equal strings are quoted
_PARSE_ERRORS = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    struct.error,
)
_DECODER = json.JSONDecoder()
_ENCODE = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def decode_text(data: bytes) -> str:
    """Decode UTF-8 or UTF-16 `data`, and normalize its line endings."""
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeError as error:
        raise LoadError("not UTF-8 or UTF-16 text; save it as one of those") from error


def format_token(value: object, bare: re.Pattern[str] = BARE_VALUE) -> str:
    """Return `value` unquoted if it is a string that matches `bare`, else as printable JSON."""
    is_bare = isinstance(value, str) and bare.fullmatch(value) and value.isprintable()
    if is_bare and value not in _RESERVED:
        return str(value)
    text = _ENCODE(value)
    return text if text.isprintable() else json.dumps(value, separators=(",", ":"))


class Scanner:
    """Reads the tokens that `format_token` writes, from left to right."""

    def __init__(self, text: str) -> None:
        self.text, self.offset = text, 0

    def has_more(self) -> bool:
        while self.text.startswith(" ", self.offset):
            self.offset += 1
        return self.offset < len(self.text)

    def is_at(self, characters: str) -> bool:
        """Return whether the next non-space character is in `characters`."""
        return self.has_more() and self.text[self.offset] in characters

    def skip(self, literal: str) -> bool:
        is_match = self.has_more() and self.text.startswith(literal, self.offset)
        if is_match:
            self.offset += len(literal)
        return is_match

    def expect(self, literal: str) -> None:
        if not self.skip(literal):
            raise ValueError(f"expected '{literal}' at column {self.offset + 1}")

    def read_value(self, bare: re.Pattern[str] = BARE_VALUE) -> Any:
        self.has_more()
        if match := bare.match(self.text, self.offset):
            self.offset = match.end()
            return None if match[0] == "null" else match[0]
        value, self.offset = _DECODER.raw_decode(self.text, self.offset)
        return value

    def read_name(self) -> str:
        return require_text(self.read_value(BARE_NAME))


@contextmanager
def locate_parse_errors(location: str) -> Iterator[None]:
    """Convert the errors that malformed text causes into a LoadError that names `location`."""
    try:
        yield
    except _PARSE_ERRORS as error:
        cause = f"{error} is unknown" if isinstance(error, KeyError) else str(error)
        raise LoadError(f"{location}: malformed: {cause}") from error


def require_text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected text, not {value}")
    return value


def require_text_or_none(value: object) -> str | None:
    return None if value is None else require_text(value)


def require_dialect(name: object) -> str:
    if name not in DIALECTS:
        raise KeyError(name)
    return str(name)


def decode_value(value: Any) -> Value:
    if isinstance(value, dict):
        raise TypeError("an attribute cannot be a mapping")
    return tuple(map(decode_value, value)) if isinstance(value, list) else value


def decode_attrs(values: Mapping[str, Any]) -> FrozenDict[str, Value]:
    return FrozenDict({name: decode_value(value) for name, value in values.items()})
