"""Converting `torch.fx.Graph`, `GraphModule` and `torch.export.ExportedProgram` objects."""

import math
import operator
from collections import Counter
from collections.abc import Mapping
from typing import Any

import torch

from irdot.dialects.aten import MODULE_VERSION
from irdot.formats.pytorch.builder import build_graph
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
    iter_leaves,
    map_leaves,
)
from irdot.formats.pytorch.decompressors import expand_decompressor, is_decompressor
from irdot.formats.pytorch.fx_targets import copy_module, get_module_attrs, resolve_call_target
from irdot.formats.pytorch.fx_tensors import convert_tensor, get_tensor_type
from irdot.formats.pytorch.names import assign_names, normalize_module_stack, to_output_names
from irdot.formats.pytorch.symbols import format_bounds
from irdot.graph import UNKNOWN, Graph, Tensor
from irdot.support.limits import check_nesting_depth

_STORED_KINDS: dict[str, StoredKind] = {
    "PARAMETER": "parameter",
    "BUFFER": "buffer",
    "CONSTANT_TENSOR": "constant",
}
_NUMBER_TYPES = {torch.SymInt: "i64", torch.SymBool: "boolean", torch.SymFloat: "f64"}
_NUMBER_TYPES |= {int: "i64", bool: "boolean", float: "f64"}
_ENUM_TYPES = (torch.dtype, torch.layout, torch.memory_format)
_GUARDS_MODULE = "_guards_fn"  # `ExportedProgram.module` adds this check of the inputs
_NO_EXAMPLE = object()  # no example value was recorded; None is a valid example


def convert_fx_graph(source: Any, copy_weights: bool = True) -> Graph:
    """Return the graph of `source`. Unless `copy_weights`, weights alias the model's memory."""
    if isinstance(source, torch.export.ExportedProgram):
        call_list = _read_program(source, copy_weights)
    elif isinstance(source, torch.fx.Graph):
        call_list = _FxGraphReader(source, source.owning_module, copy_weights, 0).read_graph()
    else:
        call_list = _FxGraphReader(source.graph, source, copy_weights, 0).read_graph()
    bounds = {
        str(symbol): format_bounds(_to_finite_bound(limits.lower), _to_finite_bound(limits.upper))
        for symbol, limits in dict(getattr(source, "range_constraints", ())).items()
    }
    graph = build_graph(call_list, bounds)
    is_named = isinstance(source, torch.fx.GraphModule) and not graph.name
    return graph.replace(name=type(source).__name__) if is_named else graph


def _to_finite_bound(bound: Any) -> int | None:
    return int(bound) if abs(float(bound)) < math.inf else None


def _read_program(program: Any, copy_weights: bool) -> CallList:
    """Return the calls of `program`, whose weights are inputs and buffer updates are outputs."""
    reader = _FxGraphReader(program.graph, program.graph_module, copy_weights, 0)
    call_list = reader.read_graph()
    tensors = {**program.constants, **program.state_dict}
    specs = {spec.arg.name: spec for spec in program.graph_signature.input_specs}
    inputs, names_by_target = [], {}
    for value in call_list.inputs:
        spec = specs.get(value.name)
        if spec and spec.kind.name in _STORED_KINDS and spec.target in tensors:
            reader.add_stored(
                value.name, spec.target, tensors[spec.target], _STORED_KINDS[spec.kind.name]
            )
            names_by_target[spec.target] = value.name
        else:
            inputs.append(value)
            names_by_target[value.name] = value.name
    outputs = program.graph_signature.output_specs
    count = [spec.kind.name for spec in outputs].count("USER_OUTPUT")
    names = to_output_names(getattr(program.call_spec.out_spec, "context", None), count)
    for index, (spec, result) in enumerate(zip(outputs, call_list.results)):
        if spec.kind.name == "USER_OUTPUT":
            call_list.results[index] = result._replace(name=names.pop(0))
        elif spec.kind.name.endswith("_MUTATION"):
            call_list.results[index] = result._replace(writes_to=names_by_target.get(spec.target))
    call_list.inputs, call_list.stored = inputs, list(reader.stored.values())
    return call_list


class _FxGraphReader:
    def __init__(self, graph: Any, owner: Any, copy_weights: bool, depth: int) -> None:
        check_nesting_depth(depth)
        self._graph, self._owner, self._copy_weights, self._depth = (
            graph,
            owner,
            copy_weights,
            depth,
        )
        self._call_list = CallList([], [], [], [])
        self.stored: dict[str, StoredTensor] = {}  # by value name
        self._replacements: dict[Any, Any] = {}  # a body, literal or item, by fx node
        self._attributes = {"": owner}
        self._call_counts: Counter[str] = Counter()

    def read_graph(self) -> CallList:
        for node in self._graph.nodes:
            if node.op == "placeholder":
                self._add_input(node)
            elif node.op == "get_attr":
                self._add_attribute(node)
            elif node.op == "output":
                self._add_results(node.args[0] if node.args else ())
            elif node not in self._replacements and node.target != _GUARDS_MODULE:
                call = self._read_call(node)
                if call.results and is_decompressor(call, self.stored):
                    self._call_list.calls += expand_decompressor(call, self.stored)
                else:
                    self._call_list.calls.append(call)
        self._call_list.stored = list(self.stored.values())
        return self._call_list

    def add_stored(self, name: str, path: str, tensor: Any, kind: StoredKind) -> None:
        value = ValueSpec(name, get_tensor_type(tensor))
        self.stored[name] = StoredTensor(
            value, path, kind, *convert_tensor(tensor, self._copy_weights)
        )

    def _get_attribute(self, path: str) -> Any:
        """Return the owning module's attribute at `path`, such as ``fc.weight``, or None."""
        if path not in self._attributes:
            parent_path, _, name = path.rpartition(".")
            self._attributes[path] = getattr(self._get_attribute(parent_path), name, None)
        return self._attributes[path]

    def _add_input(self, node: Any) -> None:
        """Add an input, unless it is the unused placeholder of a literal that export inlined."""
        example = _get_example(node)
        is_literal = example is None or type(example) in (int, float, bool, str)
        if (
            self._depth
            or not is_literal
            or any(user.target != _GUARDS_MODULE for user in node.users)
        ):
            self._call_list.inputs.append(_make_value(node.name, example))

    def _add_attribute(self, node: Any) -> None:
        item = self._get_attribute(node.target)
        if isinstance(item, torch.Tensor):
            parent_path, _, name = node.target.rpartition(".")
            buffers = getattr(self._get_attribute(parent_path), "_buffers", ())
            self.add_stored(node.name, node.target, item, _get_stored_kind(item, name in buffers))
        elif isinstance(item, torch.fx.GraphModule):
            self._replacements[node] = self._read_body(item)
        elif item is not None:  # an object that configures its consumer
            self._replacements[node] = item
        else:  # the graph has no module
            value = _make_value(node.name, _get_example(node))
            self.stored[node.name] = StoredTensor(value, node.target, "constant", None, node.target)

    def _read_body(self, module: Any) -> CallList:
        return _FxGraphReader(
            module.graph, module, self._copy_weights, self._depth + 1
        ).read_graph()

    def _add_results(self, returned: Any) -> None:
        items = list(iter_leaves(self._convert_argument(returned)))
        tree = getattr(self._owner, "_out_spec", None)
        keys = list(returned) if isinstance(returned, Mapping) else getattr(tree, "context", None)
        self._call_list.results = list(map(GraphResult, items, to_output_names(keys, len(items))))
        is_single = isinstance(returned, torch.fx.Node)
        self._call_list.returns_single_value = is_single and self._depth > 0

    def _convert_argument(self, argument: Any) -> Any:
        return map_leaves(argument, self._convert_leaf)

    def _convert_leaf(self, item: Any) -> Any:
        if type(item) is int:
            return item
        if isinstance(item, torch.fx.Node):
            return self._replacements[item] if item in self._replacements else ValueRef(item.name)
        if isinstance(item, _ENUM_TYPES):
            return TorchEnum(str(item).removeprefix("torch."))
        return Device(str(item)) if isinstance(item, torch.device) else item

    def _read_call(self, node: Any) -> Call:
        arguments = [Argument("", self._convert_argument(value)) for value in node.args]
        arguments += [
            Argument(k, self._convert_argument(value), True) for k, value in node.kwargs.items()
        ]
        stack = node.meta.get("nn_module_stack") or {}
        pairs = [(path, getattr(kind, "__name__", kind)) for path, kind in stack.values()]
        modules = normalize_module_stack(tuple(pairs))
        example = _get_example(node)
        results = None if isinstance(example, torch.Tensor) else self._unpack_results(node, example)
        returns_sequence = results is not None
        if results is None:
            has_no_result = not node.users and (example is None or _count_returns(node) == 0)
            results = [] if has_no_result else [_make_value(node.name, example)]
        trace = node.meta.get("stack_trace") or ""
        # Its op and version are filled in below.
        call = Call(node.name, "", "", arguments, results, returns_sequence, modules, trace)
        if node.op == "call_module":
            return self._resolve_module_call(node, call)
        return resolve_call_target(node, call)

    def _resolve_module_call(self, node: Any, call: Call) -> Call:
        """Return the module `call`, with the module's tensors as operands, and its attributes."""
        module = self._get_attribute(node.target)
        arguments = assign_names(call.arguments, ["input"])
        op = "call_module" if module is None else type(module).__name__
        index = self._call_counts[node.target]
        self._call_counts[node.target] += 1
        name = f"{node.target}@{index}" if index else node.target  # as export numbers them
        call = call._replace(name=name, op=op, version=MODULE_VERSION, arguments=arguments)
        if isinstance(module, torch.fx.GraphModule):
            return call._replace(
                arguments=[Argument("body", self._read_body(module)), *call.arguments]
            )
        if not isinstance(module, torch.nn.Module):
            return call
        buffers = dict(module.named_buffers())
        for name, tensor in (*module.named_parameters(), *buffers.items()):
            path = f"{node.target}.{name}"
            self.add_stored(f"self.{path}", path, tensor, _get_stored_kind(tensor, name in buffers))
            if name != "num_batches_tracked":  # a training step counter, not an operand
                call.arguments.append(Argument(name, ValueRef(f"self.{path}"), True))
        return call._replace(target=copy_module(module), module_attrs=get_module_attrs(module))

    def _unpack_results(self, node: Any, example: Any) -> list[ValueSpec] | None:
        """Return the results of `node` if it returns a sequence; `getitem` nodes become ports."""
        consumers = list(node.users)
        if not all(map(_is_constant_getitem, consumers)):
            return None
        if isinstance(example, tuple | list) and not hasattr(example, "dtype"):
            examples = list(example)
        elif (
            example is _NO_EXAMPLE
            and _count_returns(node)
            and (consumers or _count_returns(node) != 1)
        ):
            count = max(
                [_count_returns(node) or 0, *[consumer.args[1] + 1 for consumer in consumers]]
            )
            examples = [_NO_EXAMPLE] * count
        else:
            return None
        if not examples or not all(-len(examples) <= t.args[1] < len(examples) for t in consumers):
            return None
        for consumer in consumers:
            index = consumer.args[1] % len(examples)
            self._replacements[consumer] = ValueRef(f"{node.name}[{index}]")
            if examples[index] is _NO_EXAMPLE:
                examples[index] = _get_example(consumer)
        return [_make_value(f"{node.name}[{i}]", example) for i, example in enumerate(examples)]


def _is_constant_getitem(node: Any) -> bool:
    return node.target is operator.getitem and type(node.args[1]) is int


def _count_returns(node: Any) -> int | None:
    """Return the number of results in the schema of `node`, or None for a Python function."""
    if isinstance(node.target, torch._ops.HigherOrderOperator):
        return 1
    schema = getattr(node.target, "_schema", None)
    return None if schema is None else len(schema.returns)


def _get_example(node: Any) -> Any:
    """Return the example value that export, Dynamo or `ShapeProp` recorded for `node`."""
    meta = node.meta
    return meta.get("val", meta.get("example_value", meta.get("tensor_meta", _NO_EXAMPLE)))


def _make_value(name: str, example: Any) -> ValueSpec:
    if dtype := _NUMBER_TYPES.get(type(example)):
        return ValueSpec(name, Tensor((), dtype), is_number=True)
    return ValueSpec(name, UNKNOWN if example is _NO_EXAMPLE else get_tensor_type(example))


def _get_stored_kind(tensor: Any, is_buffer: bool) -> StoredKind:
    if isinstance(tensor, torch.nn.Parameter):
        return "parameter"
    return "buffer" if is_buffer else "constant"
