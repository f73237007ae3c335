"""Metadata, doc strings and provenance of ONNX models and nodes."""

import re
from collections.abc import Set
from functools import lru_cache
from typing import Any

import onnx

from irdot.dialects.generated_names import EMPTY_MODULE_STACK
from irdot.formats.onnx.proto_traversal import FunctionKey, get_function_key
from irdot.formats.onnx.types import decode_text
from irdot.formats.stack_traces import parse_source_location
from irdot.graph import (
    MADE_AT_KEY,
    NO_ATTRS,
    STACK_TRACE_KEYS,
    Attrs,
    FrozenDict,
    Node,
    format_value,
    hash_chunks,
)

# The directory of a file in a stack trace: ``File "/a/b/c.py", line 3`` or ``/a/b/c.py(3): f``.
_DIRECTORY_PATTERN = re.compile(r'(?m)(?:(?<=File ")|^)[^"\n]*[/\\](?=[^/\\"\n]+\.py["(])')
_NAME_SCOPES_KEY = "pkg.torch.onnx.name_scopes"  # "['', 'layers.3', 'layers.3.mlp', 'linear_7']"
# Prefixes of the metadata keys under which tools record their processing steps and options.
_TOOL_KEY_PREFIXES = ("onnx.infer", "onnx.quant.", "onnxsim.")
# These entries duplicate the inputs and outputs.
_SIGNATURE_KEY_PREFIX = "pkg.torch.export.ExportedProgram."


def read_node_metadata(node: onnx.NodeProto) -> Attrs:
    """Return metadata and source location. TorchScript stores its stack trace in the doc string."""
    if not node.metadata_props and not node.doc_string:
        return NO_ATTRS
    raw = _read_raw_metadata(node)  # PyTorch's stack frames are recognized by their directories
    metadata = _redact_metadata(raw)
    locations = (parse_source_location(raw[key]) for key in STACK_TRACE_KEYS if key in raw)
    location = next(filter(None, locations), None)
    return FrozenDict({MADE_AT_KEY: location, **metadata}) if location else metadata


def set_node_metadata(proto: onnx.NodeProto, node: Node) -> None:
    """Write `node.rt_info` to `proto`. Unchanged entries keep their original text."""
    original = read_node_metadata(proto)
    if original == node.rt_info:
        return
    raw = _read_raw_metadata(proto)
    entries = {
        key: raw[key] if key in raw and original[key] == value else format_value(value)
        for key, value in node.source_rt_info.items()
    }
    proto.doc_string = entries.pop("doc_string", "")
    onnx.helper.set_metadata_props(proto, entries)


def parse_module_path(metadata: Attrs) -> str | None:
    """Return the innermost module path in `metadata`. The last scope is the node's own name."""
    if _NAME_SCOPES_KEY not in metadata:
        return None
    scopes = re.findall(r"'([^']*)'", str(metadata[_NAME_SCOPES_KEY]))
    return scopes[-2] if len(scopes) > 1 and scopes[-2] != EMPTY_MODULE_STACK else ""


def read_model_metadata(model: onnx.ModelProto) -> Attrs:
    entries = _read_metadata_props(model).items()
    return FrozenDict(
        {key: value for key, value in entries if not key.startswith(_TOOL_KEY_PREFIXES)}
    )


def set_model_metadata(model: onnx.ModelProto, metadata: Attrs) -> None:
    """Replace the metadata of `model` with `metadata`, keeping the entries written by tools."""
    if read_model_metadata(model) != metadata:
        entries = {key: format_value(value) for key, value in metadata.items()}
        onnx.helper.set_metadata_props(model, _read_tool_entries(model) | entries)


def read_model_provenance(model: onnx.ModelProto, called: Set[FunctionKey]) -> Attrs:
    """Return the provenance and other fields that runtimes ignore, such as uncalled functions."""
    unused = [function for function in model.functions if get_function_key(function) not in called]
    graph_entries = _redact_metadata(_read_raw_metadata(model.graph)).items()
    producer = f"{decode_text(model.producer_name)} {decode_text(model.producer_version)}"
    entries = {
        **{f"unused function/{decode_text(f.name)}": _compute_digest([f]) for f in unused},
        "producer": producer.strip(),
        "domain": decode_text(model.domain),
        "model_version": str(model.model_version or ""),
        "doc_string": decode_text(model.doc_string),
        "training_info": _compute_digest(model.training_info),
        "quantization_annotation": _compute_digest(model.graph.quantization_annotation),
        **_read_tool_entries(model),
        **{
            f"graph/{key}": value
            for key, value in graph_entries
            if not key.startswith(_SIGNATURE_KEY_PREFIX)
        },
    }
    return FrozenDict({key: value for key, value in entries.items() if value})


def _read_tool_entries(model: onnx.ModelProto) -> dict[str, str]:
    entries = _read_metadata_props(model).items()
    return {key: value for key, value in entries if key.startswith(_TOOL_KEY_PREFIXES)}


def _compute_digest(messages: Any) -> str:
    return hash_chunks(message.SerializeToString() for message in messages) if messages else ""


def _read_metadata_props(message: Any) -> dict[str, str]:
    return {decode_text(entry.key): decode_text(entry.value) for entry in message.metadata_props[:]}


def _read_raw_metadata(message: Any) -> dict[str, str]:
    entries = _read_metadata_props(message)
    if message.doc_string:
        entries["doc_string"] = decode_text(message.doc_string)
    return entries


def _redact_metadata(raw: dict[str, str]) -> Attrs:
    return FrozenDict({key: _strip_directories(value) for key, value in raw.items()})


@lru_cache(maxsize=1024)  # repeated layers have identical stack traces
def _strip_directories(value: str) -> str:
    return _DIRECTORY_PATTERN.sub("", value) if ".py" in value else value
