"""Converting the JSON of an exported program to a `CallList`."""

from collections.abc import Callable, Hashable
from typing import Any

from irdot.formats.pytorch.call_list import (
    Argument,
    Call,
    CallList,
    Device,
    GraphResult,
    StoredKind,
    StoredTensor,
    TorchEnum,
    ValueRef,
    ValueSpec,
)
from irdot.formats.pytorch.names import (
    assign_default_names,
    normalize_module_stack,
    parse_output_names,
    split_target,
)
from irdot.formats.pytorch.symbols import parse_srepr
from irdot.graph import NUMPY_NAMES, UNKNOWN, Blob, Tensor
from irdot.support.limits import check_nesting_depth, check_node_count

# By enum value in the export schema.
_SCALAR_TYPES = {
    **dict(enumerate("uint8 int8 int16 int32 int64 float16 float32 float64".split(), 1)),
    **dict(enumerate("complex32 complex64 complex128 bool bfloat16".split(), 9)),
    **dict(enumerate("uint16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz".split(), 28)),
    **dict(enumerate("float8_e5m2fnuz float8_e8m0fnu uint32 uint64".split(), 32)),
}
_LAYOUTS = "sparse_coo sparse_csr sparse_csc sparse_bsr sparse_bsc _mkldnn strided"
_MEMORY_FORMATS = "contiguous_format channels_last channels_last_3d preserve_format"
_ENUMS = {
    "as_scalar_type": _SCALAR_TYPES,
    "as_layout": dict(enumerate(_LAYOUTS.split(), 1)),
    "as_memory_format": dict(enumerate(_MEMORY_FORMATS.split(), 1)),
}
_NUMBER_TYPES = {"as_sym_int": "i64", "as_sym_bool": "boolean", "as_sym_float": "f64"}
_LISTS_OF_UNIONS = ("as_sym_ints", "as_sym_bools", "as_sym_floats", "as_optional_tensors")
_STORED_KINDS: dict[str, StoredKind] = {
    "parameter": "parameter",
    "buffer": "buffer",
    "tensor_constant": "constant",
}
_KEYWORD_KIND = 2  # the `kind` of a keyword argument
_MAX_LITERAL_DEPTH = 16  # attributes are compared by recursion; real ones nest 2 deep

_Json = Any


def parse_int64(number: _Json) -> int:
    """Return a size, stride or offset, which must fit PyTorch's 64 bits."""
    value = number["as_int"]
    if type(value) is not int or not -(2**63) <= value < 2**63:
        raise ValueError("a size, stride or offset is not a 64-bit integer")
    return value


def parse_tensor_meta(meta: _Json) -> Tensor:
    dims = [
        parse_int64(size) if "as_int" in size else parse_srepr(size["as_expr"]["expr_str"])
        for size in meta["sizes"]
    ]
    name = _SCALAR_TYPES.get(meta["dtype"])
    return Tensor(tuple(dims), NUMPY_NAMES.get(name or "", name))


def parse_program(
    module: _Json, read_weights: Callable[[str], tuple[Blob | None, Hashable]]
) -> CallList:
    """Return the calls of `module`. `read_weights` maps a path to a blob and its storage key."""
    reader = _JsonGraphReader(module["graph"], 0)
    inputs, stored, names_by_path = [], [], {}
    for spec in module["signature"]["input_specs"]:
        kind, fields = _unpack_union(spec)
        if kind in _STORED_KINDS:
            path, value = str(fields[f"{kind}_name"]), reader.read_tensor(fields["arg"]["name"])
            stored.append(StoredTensor(value, path, _STORED_KINDS[kind], *read_weights(path)))
            names_by_path[path] = value.name
        elif kind == "user_input":
            inputs += [value for value in reader.read_values(fields["arg"]) if value.name]
        elif kind != "constant_input":  # export inlines constant inputs
            inputs.append(ValueSpec(str(fields["arg"]["name"]), UNKNOWN))
    specs = [_unpack_union(spec) for spec in module["signature"]["output_specs"]]
    output_count = [kind for kind, _ in specs].count("user_output")
    signatures = [entry["signature"] for entry in module["module_call_graph"][:1]]
    names = parse_output_names(signatures[0]["out_spec"] if any(signatures) else "", output_count)
    results = []
    for (kind, fields), output in zip(specs, module["graph"]["outputs"]):
        target = None
        if kind.endswith("_mutation"):
            name = fields[kind.replace("_mutation", "_name")]
            target = name if kind == "user_input_mutation" else names_by_path[name]
        output_name = names.pop(0) if kind == "user_output" else ""
        results.append(GraphResult(reader.read_argument(output), output_name, target))
    return CallList(inputs, stored, reader.read_calls(), results)


def _unpack_union(union: _Json) -> tuple[str, _Json]:
    """Return the tag and the content of a union such as ``{"as_int": 3}``."""
    ((kind, value),) = union.items()
    return kind, value


class _JsonGraphReader:
    def __init__(self, graph: _Json, depth: int) -> None:
        check_nesting_depth(depth)
        check_node_count(len(graph["nodes"]))
        self._graph, self._depth = graph, depth

    def read_body(self) -> CallList:
        graph = self._graph
        inputs = [value for argument in graph["inputs"] for value in self.read_values(argument)]
        results = [GraphResult(self.read_argument(output)) for output in graph["outputs"]]
        return CallList(
            inputs, [], self.read_calls(), results, graph.get("is_single_tensor_return")
        )

    def read_calls(self) -> list[Call]:
        return [self._read_call(node) for node in self._graph["nodes"]]

    def read_tensor(self, name: str) -> ValueSpec:
        meta = self._graph["tensor_values"].get(name)
        return ValueSpec(str(name), parse_tensor_meta(meta) if meta else UNKNOWN)

    def read_values(self, argument: _Json) -> list[ValueSpec]:
        """Return the values that `argument` defines. A literal defines an unnamed value."""
        kind, content = _unpack_union(argument)
        if kind in ("as_tensor", "as_custom_obj"):
            return [self.read_tensor(content["name"])]
        if kind == "as_tensors":
            return [self.read_tensor(item["name"]) for item in content]
        if kind == "as_sym_ints":
            return [value for item in content for value in self.read_values({"as_sym_int": item})]
        if kind in _NUMBER_TYPES:
            return [
                ValueSpec(str(content.get("as_name", "")), Tensor((), _NUMBER_TYPES[kind]), True)
            ]
        return [ValueSpec("", UNKNOWN)]

    def read_argument(self, argument: _Json) -> Any:
        kind, content = _unpack_union(argument)
        if kind in ("as_tensor", "as_custom_obj"):
            return ValueRef(str(content["name"]))
        if kind == "as_tensors":
            return [ValueRef(str(item["name"])) for item in content]
        if kind == "as_nested_tensors":
            return [self.read_argument({"as_tensors": items}) for items in content]
        if kind == "as_name":
            return ValueRef(str(content))
        if kind in _NUMBER_TYPES or kind == "as_optional_tensor":
            return self.read_argument(content)
        if kind in _LISTS_OF_UNIONS:
            return [self.read_argument(item) for item in content]
        if kind == "as_graph":
            return _JsonGraphReader(content["graph"], self._depth + 1).read_body()
        if kind == "as_string_to_argument":
            return {key: self.read_argument(item) for key, item in content.items()}
        return _parse_literal(kind, content)

    def _read_call(self, node: _Json) -> Call:
        op, version = split_target(node["target"])
        arguments = [
            Argument(
                str(item["name"]),
                self.read_argument(item["arg"]),
                item.get("kind") == _KEYWORD_KIND,
            )
            for item in node["inputs"]
        ]
        outputs = node["outputs"]
        results = [value for output in outputs for value in self.read_values(output)]
        # The kind of a list is a plural, such as "as_tensors".
        returns_sequence = len(outputs) > 1 or any(
            kind.endswith("s") for out in outputs for kind in out
        )
        if version == "higher_order":
            returns_sequence = not node.get("is_hop_single_tensor_return")
        if not returns_sequence and not any(value.name for value in results):
            results = []
        metadata = node["metadata"]
        # Each entry is "key,path,class".
        stack = [entry.split(",", 2) for entry in metadata.get("nn_module_stack", "").split(";")]
        return Call(
            str(node.get("name") or (results[0].name if results and not returns_sequence else op)),
            op,
            version,
            assign_default_names(op, version, arguments),
            results,
            returns_sequence and bool(results),
            normalize_module_stack(
                tuple([(entry[1], entry[2]) for entry in stack if len(entry) == 3])
            ),
            str(metadata.get("stack_trace", "")),
        )


def _parse_literal(kind: str, content: _Json) -> Any:
    if kind in _ENUMS:
        return TorchEnum(_ENUMS[kind].get(content, f"number {content}"))
    if kind == "as_device":
        index = content["index"]
        return Device(str(content["type"]) + ("" if index is None else f":{index}"))
    if kind == "as_float":  # JSON has no number for inf and NaN
        return float(content)
    if kind == "as_floats":
        return [float(item) for item in content]
    if kind == "as_complex":
        return complex(float(content["real"]), float(content["imag"]))
    if _exceeds_depth(content, _MAX_LITERAL_DEPTH):
        raise ValueError(f"an argument nests more than {_MAX_LITERAL_DEPTH} deep")
    return None if kind == "as_none" else content


def _exceeds_depth(content: _Json, depth: int) -> bool:
    """Return whether lists or mappings in `content` nest deeper than `depth`."""
    if not isinstance(content, list | dict):
        return False
    items = content.values() if isinstance(content, dict) else content
    return depth == 0 or any(_exceeds_depth(item, depth - 1) for item in items)
