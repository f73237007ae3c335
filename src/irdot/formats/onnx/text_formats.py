"""Parsers for ONNX's textual syntax, protobuf text format and JSON, selected by content."""

import json
import re

import onnx
import onnx.parser
from google.protobuf import json_format, text_format

from irdot.errors import LoadError
from irdot.support.text_formatting import truncate_middle

_COMMENTS_REGEX = r"\s*(#[^\n]*\n\s*)*"
_JSON_START = re.compile(r"\s*[{\[]")
_PROTOBUF_START = re.compile(_COMMENTS_REGEX + r"\w+\s*[:{]")
_UNKNOWN_FIELD_ERROR = re.compile(r'"onnx\.ModelProto" has no field named "(\w+)"')
_PARENT_FIELD_ERROR = re.compile(r"Failed to parse (\w+) field: ")
_MAX_CAUSE_CHARS = 200  # parser errors quote the source line, which may hold all weights


def parse_text(data: bytes) -> onnx.ModelProto:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise LoadError("not valid ONNX: it is text, but neither UTF-8 nor UTF-16") from error
    try:
        if _JSON_START.match(text):
            return _parse_json(text)
        return (
            _parse_protobuf_text(text) if _PROTOBUF_START.match(text) else _parse_onnx_syntax(text)
        )
    except RecursionError as error:
        raise LoadError("its bodies nest more deeply than protobuf allows") from error


def _parse_json(text: str) -> onnx.ModelProto:
    try:
        fields = json.loads(text)
        if isinstance(fields, dict) and "graph_module" in fields:
            raise LoadError("this is the graph of a .pt2 that was unzipped; give the archive")
        if not isinstance(fields, dict) or "graph" not in fields:
            raise LoadError("this JSON is not an ONNX model: it has no graph")
        model: onnx.ModelProto = json_format.ParseDict(fields, onnx.ModelProto())
    except (ValueError, TypeError, json_format.ParseError) as error:
        cause = _PARENT_FIELD_ERROR.sub(r"\1: ", str(error))
        raise LoadError(f"not valid ONNX in JSON: {_format_cause(cause)}") from error
    return model


def _parse_protobuf_text(text: str) -> onnx.ModelProto:
    try:
        model: onnx.ModelProto = text_format.Parse(text, onnx.ModelProto())
    except text_format.ParseError as error:
        if field := _UNKNOWN_FIELD_ERROR.search(str(error)):
            raise LoadError(
                f"not an ONNX model, which has no field '{field[1]}' (line {error.GetLine()}); "
                "if this is Caffe or TensorFlow, convert it to ONNX or IR first"
            ) from error
        raise LoadError(
            f"not valid ONNX in protobuf text format: {_format_cause(str(error))}"
        ) from error
    return model


def _parse_onnx_syntax(text: str) -> onnx.ModelProto:
    try:
        return onnx.parser.parse_model(text)
    except Exception as error:  # the C++ extension raises many exception types
        message = error.args[0] if error.args else ""
        lines = message.decode(errors="replace") if isinstance(message, bytes) else str(error)
        position, _, rest = lines.strip().partition("\n")
        position = position.removeprefix("[ParseError at position (").removesuffix(")]")
        _, _, cause = rest.rpartition("\n")
        raise LoadError(f"not valid ONNX text: {_format_cause(f'{position}: {cause}')}") from error


def _format_cause(message: str) -> str:
    return truncate_middle(message.partition("\n")[0].strip(": "), _MAX_CAUSE_CHARS)
