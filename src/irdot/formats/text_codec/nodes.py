"""Encoding the fields of a node, other than its name, op, inputs and bodies, on one line."""

import json
import re
from typing import Any, get_args

from irdot.dialects.generated_names import mask_counters, mask_io_name
from irdot.dialects.registry import get_dialect, get_op_role
from irdot.dialects.spec import Role
from irdot.formats.format_traits import infer_node_dialect
from irdot.formats.text_codec.tokens import (
    BARE_NAME,
    NEVER_BARE,
    Scanner,
    decode_attrs,
    decode_value,
    format_token,
    require_dialect,
    require_text,
    require_text_or_none,
)
from irdot.graph import (
    VALUE_KEY,
    Blob,
    BlobReader,
    FrozenDict,
    Graph,
    Input,
    Node,
    StatedPorts,
    Tensor,
    Value,
    format_value,
    join_names,
    normalize_value,
    pack_values,
    parse_tensor,
    read_small_values,
    split_names,
)
from irdot.graph.constants import MAX_SMALL_VALUES
from irdot.graph.path_redaction import redact_entries

_JSON_SCALAR = re.compile(r"true|false|NaN|-?Infinity|-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[+-]?[0-9]+)?")
_MAX_EXACT_INTEGER = 2**53  # of a float64
_MAX_BUFFERED_BYTES = 4096  # a blob up to this size is read into memory once
_ROLES = get_args(Role)


def format_details(graph: Graph, node: Node, exact: bool, weights: BlobReader | None) -> str:
    """Return the attributes, outputs, weights and other fields of `node` as one line.

    Unless `exact`, values that vary between conversions of one model are masked or omitted.
    If `weights` is None, blobs are written with their size but no values or digest.
    """
    tokens = [
        f"{format_token(name, BARE_NAME)}={_format_attribute(node, name, value, exact)}"
        for name, value in sorted(node.attrs.items())
    ]
    for tensor in node.outputs:
        tokens.append(f"-> {format_token(str(tensor))}")
        if tensor.names:
            names = sorted(set(tensor.names if exact else _mask_tensor_names(graph, node, tensor)))
            tokens.append(f"@names={format_token(names[0] if len(names) == 1 else names)}")
        if exact and tensor.rt_info:
            tokens.append(f"@port_info={format_token(redact_entries(tensor.rt_info))}")
    tokens += [_format_blob(node, name, weights) for name in sorted(node.weights)]
    tokens += [
        f"@{name}={format_token(value)}"
        for name, value in _collect_explicit_fields(graph, node, exact).items()
    ]
    return " ".join(tokens)


def _mask_tensor_names(graph: Graph, node: Node, tensor: Tensor) -> list[str]:
    consumer_roles = [graph.nodes[edge.target].role for edge in graph.consumers[node.key]]
    if node.role == "input" or "output" in consumer_roles:
        return [mask_io_name(name) for name in tensor.names]
    return [mask_counters(name, node.op, "0") for name in tensor.names]


def _collect_explicit_fields(graph: Graph, node: Node, exact: bool) -> dict[str, object]:
    """Return the fields of `node` that the rest of its line does not imply."""
    declared = [
        [index, str(input_port.declared)]
        for index, input_port in enumerate(node.inputs)
        if graph.find_conflicting_declaration(input_port)
    ]
    ports = () if graph.has_ports else node.inputs
    stated = [[index, port.stated] for index, port in enumerate(ports) if port.stated]
    implied_dialect = infer_node_dialect(graph.dialect, node.version, node.attrs)
    has_explicit_variable = node.variable and node.variable != node.attrs.get("variable_id")
    fields = {
        "declared": declared or None,
        "stated": stated or None,
        "declares": dict(sorted(node.declarations.items())) if node.declarations else None,
        "role": node.role if node.role != get_op_role(node.op) else None,
        "variable": node.variable if has_explicit_variable else None,
        "version": node.version or None,
        "dialect": node.dialect if node.dialect != implied_dialect else None,
        "module": node.module,
        "rt_info": redact_entries(node.source_rt_info) if exact and node.rt_info else None,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _format_attribute(node: Node, name: str, value: Value, exact: bool) -> str:
    rules = node.dialect_spec.attributes
    if rules.is_literal or name in node.declarations:
        return _format_literal(value)
    if name == rules.fused_layers_attr and not exact:
        value = ",".join(mask_counters(layer, "", "0") for layer in format_value(value).split(","))
    if rules.is_typed and normalize_value(value, is_typed=True) != normalize_value(value):
        return format_token(value, NEVER_BARE)  # a string that would parse as a number
    if name == rules.output_names_attr and not exact:
        value = join_names(map(mask_io_name, split_names(format_value(value))))
    if rules.is_typed:  # ONNX has no booleans, and an empty list differs from an empty string
        return format_token(() if value == () else _canonicalize_numbers(normalize_value(value)))
    return format_token(_canonicalize_numbers(value))


def _format_literal(value: Value) -> str:
    """Return `value` as JSON. A string is unquoted unless it would parse as another type."""
    is_bare = isinstance(value, str) and _parse_bare_token(value) == value
    return format_token(value) if is_bare else format_token(value, NEVER_BARE)


def _parse_bare_token(token: Any) -> Value:
    is_json = isinstance(token, str) and _JSON_SCALAR.fullmatch(token)
    return decode_value(json.loads(token) if is_json else token)


def _canonicalize_numbers(value: Value) -> Value:
    """Return numbers and number lists as canonical text, and any other `value` unchanged."""
    if isinstance(value, float) and value.is_integer() and abs(value) < _MAX_EXACT_INTEGER:
        return str(int(value))  # as in IR, not rounded to float32
    parsed = normalize_value(value)
    items = parsed if isinstance(parsed, tuple) else (parsed,)
    if not all(isinstance(item, int | float) for item in items):
        return value
    text = format_value(value).replace(" ", "").lower()
    return text if "true" in text or "false" in text else ",".join(map(_format_number, items))


def _format_number(number: Value) -> str:
    """Return `number` with the fewest digits that parse to the same float32."""
    if isinstance(number, float):
        for digits in range(6, 10):  # a float32 needs at most 9, and "g" drops trailing zeros
            if normalize_value(float(f"{number:.{digits}g}")) == number:
                return f"{number:.{digits}g}"
    return str(number)


def _format_blob(node: Node, name: str, reader: BlobReader | None) -> str:
    blob = node.get_blob(name) or Blob(0)
    if reader and blob.is_readable and blob.size <= _MAX_BUFFERED_BYTES:  # open its file only once
        blob = blob._replace(store=b"".join(reader.iter_chunks(blob)), offset=0)
    if reader and name == VALUE_KEY and node.outputs and blob.dtype == node.outputs[0].dtype:
        values = read_small_values(blob, node.outputs[0], MAX_SMALL_VALUES)
        if values is not None and all(value == value for value in values):
            rounded = [float(_format_number(v)) if blob.dtype == "f32" and v else v for v in values]
            if pack_values(rounded, blob.dtype or "").store == blob.read():
                return f"@value={format_token(rounded)}"
    digest = blob.compute_digest() if reader else None
    return f"@bytes={format_token([name, blob.dtype, blob.size, digest])}"


class DetailsReader:
    """Parses the output of `format_details`, with a cache, since many nodes have equal text."""

    def __init__(self, graph_dialect: str) -> None:
        self._dialect = graph_dialect
        self._cache: dict[tuple[str, str], tuple[dict[str, Any], dict[str, Any]]] = {}

    def read_details(self, scanner: Scanner, node: Node) -> tuple[Node, dict[str, Any]]:
        """Return `node` with the rest of the line applied, and the unconsumed ``@`` fields."""
        cache_key = (node.op, scanner.text[scanner.offset :])
        if cache_key not in self._cache:
            self._cache[cache_key] = _parse_details(scanner, node.op, self._dialect)
        fields, extras = self._cache[cache_key]
        return node._replace(**fields), dict(extras)


def _parse_details(
    scanner: Scanner, op: str, graph_dialect: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the `Node` fields by name, and the unconsumed ``@`` fields."""
    attrs: dict[str, Value] = {}
    bare_attrs: list[str] = []
    outputs: list[Tensor] = []
    weights: dict[str, Blob] = {}
    extras: dict[str, Any] = {}
    while scanner.has_more():
        if scanner.skip("-> "):
            outputs.append(parse_tensor(require_text(scanner.read_value())))
            continue
        is_attribute = not scanner.skip("@")
        token = scanner.read_name()
        scanner.expect("=")
        if is_attribute and not scanner.is_at('"['):
            bare_attrs.append(token)
        value = scanner.read_value()
        if is_attribute:
            attrs[token] = decode_value(value)
        elif token == "names":
            names = (value,) if isinstance(value, str) else tuple(map(require_text, value))
            outputs[-1] = outputs[-1]._replace(names=names)
        elif token == "port_info":
            outputs[-1] = outputs[-1]._replace(rt_info=decode_attrs(value))
        elif token == "value":
            weights[VALUE_KEY] = pack_values(value, outputs[0].dtype or "")
        elif token == "bytes":
            name, dtype, size, digest = value
            blob = Blob(
                int(size), dtype=require_text_or_none(dtype), digest=require_text_or_none(digest)
            )
            weights[require_text(name)] = blob
        else:
            extras[token] = value
    fields = _pop_node_fields(extras, op, attrs, graph_dialect)
    rules = get_dialect(fields["dialect"]).attributes
    for name in bare_attrs:  # restore the types of unquoted values
        if rules.is_literal or name in fields["declarations"]:
            attrs[name] = _parse_bare_token(attrs[name])
        elif rules.is_typed:
            attrs[name] = normalize_value(attrs[name])
    fields |= {
        "attrs": FrozenDict(attrs),
        "outputs": tuple(outputs),
        "weights": FrozenDict(weights),
    }
    return fields, extras


def _pop_node_fields(
    extras: dict[str, Any], op: str, attrs: dict[str, Value], graph_dialect: str
) -> dict[str, Any]:
    """Invert `_collect_explicit_fields`, removing the consumed entries from `extras`."""
    role = extras.pop("role", None) or get_op_role(op)
    if role not in _ROLES:
        raise KeyError(role)
    variable = extras.pop("variable", None)
    if variable is None and role in ("read", "assign"):
        variable = attrs.get("variable_id")
    version = require_text_or_none(extras.pop("version", None))
    return {
        "role": role,
        "variable": None if variable is None else str(variable),
        "version": version,
        "dialect": require_dialect(
            extras.pop("dialect", infer_node_dialect(graph_dialect, version, attrs))
        ),
        "module": require_text_or_none(extras.pop("module", None)),
        "rt_info": decode_attrs(extras.pop("rt_info", {})),
        "declarations": FrozenDict(
            {k: require_text(v) for k, v in extras.pop("declares", {}).items()}
        ),
    }


def apply_input_fields(inputs: list[Input], extras: dict[str, Any]) -> tuple[Input, ...]:
    for index, text in extras.pop("declared", ()):
        inputs[index] = inputs[index]._replace(declared=parse_tensor(require_text(text)))
    for index, ports in extras.pop("stated", ()):
        if ports not in get_args(StatedPorts):
            raise KeyError(ports)
        inputs[index] = inputs[index]._replace(stated=ports)
    return tuple(inputs)
