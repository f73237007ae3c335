"""The PyTorch session, for the worker process only.

It interprets a Graph call by call, so the pickles in an archive are never loaded.
"""

import math
import operator
import pickle
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.ao.quantization.fx._decomposed  # registers the ops that quantize

from irdot.dialects.aten import MODULE_VERSION, is_in_place_op
from irdot.formats.pytorch.call_list import Device, TorchEnum, map_leaves
from irdot.formats.pytorch.format_data import BodyRef, CallData, PortRef, TorchGraphData
from irdot.formats.pytorch.names import PYTHON_VERSION
from irdot.graph import (
    NUMPY_NAMES,
    SHARED_MEMORY_KEY,
    VALUE_KEY,
    Graph,
    Node,
    count_elements,
    get_bit_width,
)
from irdot.graph.codec import decode_chunks
from irdot.graph.traversal import get_producer_keys

_TORCH_DTYPES = {
    dtype: getattr(torch, name) for name, dtype in NUMPY_NAMES.items() if hasattr(torch, name)
}
_TORCH_DTYPES["boolean"] = torch.bool
_NUMPY_FLOAT_DTYPES = (torch.float16, torch.float32, torch.float64)
# An archive is untrusted and names its call targets, so only the following are allowed.
_OPERATORS = "add sub mul truediv floordiv mod pow neg pos eq ne lt le gt ge and_ or_ lshift rshift"
_SCALAR_FUNCTIONS = {
    **{name: getattr(operator, name) for name in _OPERATORS.split()},
    **{name: getattr(math, name) for name in ("trunc", "ceil", "floor", "sqrt")},
    **{f"sym_{n}": getattr(torch, f"sym_{n}") for n in "not int float ite max min sqrt".split()},
    "_sym_sqrt": torch.sym_sqrt,  # its name in an archive
}
_HIGHER_ORDER_OPS = (
    "cond",
    "while_loop",
    "map_impl",
    "scan",
    "wrap_with_autocast",
    "invoke_subgraph",
)
_NAMESPACES = ("aten", "prims", "quantized_decomposed")
# An op without results has a side effect, and its schema does not distinguish an assertion from a
# state change: compare ``sym_constrain_range(Scalar)`` with ``manual_seed(int)``.
_ASSERTION = re.compile(r"aten::(_assert_|_validate_|sym_constrain_range|_linalg_check_errors)")
# Type kinds in a schema. Dtypes, layouts and memory formats have the kind IntType.
_TENSOR, _STRING = "TensorType", "StringType"
_NUMBER_KINDS = {f"{name}Type" for name in "Number Int SymInt Float Complex Bool SymBool".split()}
_ARGUMENT_KINDS = {_TENSOR, _STRING, "DeviceObjType", "GeneratorType", *_NUMBER_KINDS}
_CONTAINER_KINDS = ("OptionalType", "ListType", "TupleType")

warnings.simplefilter("ignore")


class TorchSession:
    def __init__(
        self, path: str, device: str | None, config: dict[str, str], skip_optimizations: bool
    ) -> None:
        """`path` must be a Graph that irdot itself has pickled."""
        if config:
            raise ValueError(f"unknown config key {next(iter(config))}")
        self._device = torch.device((device or "cpu").lower())
        self._graph: Graph = pickle.loads(Path(path).read_bytes())
        self._function = _Interpreter(self._graph, self._device)
        self.description = f"PyTorch on {self._device.type.upper()}"

    def run(self, inputs: list[Any]) -> list[Any]:
        tensors = [
            _to_tensor(array, node.outputs[0].dtype).to(self._device)
            for node, array in zip(self._graph.inputs, inputs)
        ]
        torch.manual_seed(0)
        with torch.no_grad():
            return [_to_array(value) for value in self._function(*tensors)]


def _to_tensor(array: Any, dtype: str | None) -> Any:
    """Return `array` as a tensor. Float types that numpy lacks, such as bf16, arrive as f32."""
    tensor, declared = torch.tensor(np.asarray(array)), _TORCH_DTYPES.get(dtype or "")
    return tensor.to(declared) if declared and _is_non_numpy_float(declared) else tensor


def _is_non_numpy_float(dtype: Any) -> bool:
    return dtype.is_floating_point and dtype not in _NUMPY_FLOAT_DTYPES


def _to_array(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return np.asarray(value) if isinstance(value, int | float) else value
    widened = value.float() if _is_non_numpy_float(value.dtype) else value
    return widened.detach().cpu().contiguous().numpy()


class _Interpreter:
    """A callable that interprets a graph or a body."""

    def __init__(self, graph: Graph, device: Any) -> None:
        self._graph, self._device = graph, device
        nodes = graph.nodes.values()
        self._constants = {n.key: _load_constant(n, device) for n in nodes if n.role == "const"}
        self._bodies = {n.key: [_Interpreter(b.graph, device) for b in n.bodies] for n in nodes}
        self._targets = {n.key: _resolve_target(n) for n in nodes if n.role == "op"}

    def __call__(self, *arguments: Any) -> Any:
        graph = self._graph
        values = {node.key: [value] for node, value in zip(graph.inputs, arguments)}
        use_counts = Counter(edge.source for edge in graph.edges)
        for node in graph.order:
            inputs = [None if p.source is None else values[p.source][p.port] for p in node.inputs]
            if node.role == "const":
                value = self._constants[node.key]
                values[node.key] = [value.clone() if _is_shared(node) else value]
            elif node.role == "op":
                values[node.key] = self._run_node(node, inputs)
            elif node.role != "input":
                values[node.key] = inputs
            for source in get_producer_keys(node):
                use_counts[source] -= 1
                if not use_counts[source]:
                    del values[source]
        results = tuple([values[node.key][0] for node in graph.outputs])
        graph_data: TorchGraphData = graph.format_data
        return results[0] if graph_data.returns_single_value else results

    def _run_node(self, node: Node, inputs: list[Any]) -> list[Any]:
        # Clone the target of an in-place op to preserve its value, unless an alias needs the write.
        if is_in_place_op(node.op, node.attrs) and inputs and not _is_shared(node):
            inputs[0] = inputs[0].clone()

        def resolve_item(item: Any) -> Any:
            if isinstance(item, PortRef):
                value = inputs[item.port]
                return value.item() if item.is_number and torch.is_tensor(value) else value
            if isinstance(item, BodyRef):
                return self._bodies[node.key][item.index]
            if isinstance(item, TorchEnum):
                return _get_enum_value(item.name, node)
            return self._device if isinstance(item, Device) else item

        call_data: CallData = node.format_data
        target = self._targets[node.key]
        has_schema = isinstance(target, torch._ops.OpOverload)  # which names every parameter
        positional, keywords = [], {}
        for argument in call_data.arguments:
            value = map_leaves(argument.value, resolve_item)
            if argument.by_keyword or has_schema:
                keywords[argument.name] = value
            elif node.version == "higher_order" and isinstance(value, list):
                positional.append(tuple(value))  # it requires a tuple, but an archive stores a list
            else:
                positional.append(value)
        try:
            result = target(*positional, **keywords)
        except Exception as error:
            raise RuntimeError(f"at {node.name}: {error}") from error
        return list(result) if call_data.returns_sequence else [result]


def _is_shared(node: Node) -> bool:
    return any(SHARED_MEMORY_KEY in tensor.rt_info for tensor in node.outputs)


def _load_constant(node: Node, device: Any) -> Any:
    if node.op == "scalar" and node.format_data is not None:  # a Python number, not a tensor
        return node.format_data
    blob, tensor = node.weights[VALUE_KEY], node.outputs[0]
    if (get_bit_width(tensor.dtype) or 8) < 8:  # PyTorch stores one element per byte
        values = decode_chunks(
            blob.iter_chunks(), tensor.dtype or "", count_elements(tensor.shape) or 0
        )
        return torch.tensor(values).reshape(tensor.shape).to(device)
    data, dtype = bytearray().join(blob.iter_chunks()), _TORCH_DTYPES[tensor.dtype or ""]
    flat = torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)
    return flat.reshape(tensor.shape).to(device)


def _resolve_target(node: Node) -> Callable[..., Any]:
    """Return the function that `node` calls. `CallData.target` is set only for a live graph."""
    call_data: CallData | None = node.format_data
    if call_data is None or (call_data.op, call_data.attrs) != (node.op, node.attrs):
        raise ValueError(f"{node.name} was added or changed outside PyTorch")
    version = (node.version or "").partition("+")[0]
    namespace, _, overload = version.partition(".")
    if version == MODULE_VERSION and call_data.target is not None:
        return partial(_call_module, call_data.target)
    if version == MODULE_VERSION and node.bodies:
        return operator.call  # the body is the first argument
    if version == "method" and call_data.target is not None:
        return lambda first, *rest, **keywords: getattr(first, node.op)(*rest, **keywords)
    function: Callable[..., Any] | None = call_data.target
    if function is None and version in (PYTHON_VERSION, "torch"):
        function = _SCALAR_FUNCTIONS.get(node.op)
    elif version == "higher_order" and (function or (node.op in _HIGHER_ORDER_OPS and node.bodies)):
        function = _EAGER_IMPLEMENTATIONS.get(node.op) or getattr(torch.ops.higher_order, node.op)
    elif namespace in _NAMESPACES:
        function = op_overload = _find_overload(namespace, node.op, overload)
        if op_overload is not None and not is_computation(op_overload._schema):
            raise ValueError(
                f"{node.name} calls {function}, which is not an allowed op: "
                "by its schema, it may access files or the state of the process"
            )
    if function is None:
        raise ValueError(f"{node.name} calls {node.op} of {version}, which is not an allowed op")
    return function


def _find_overload(namespace: str, op: str, overload: str) -> Any:
    """Return an overload such as ``torch.ops.aten.add.Tensor``, or None if it is not an op."""
    attribute: Any = torch.ops
    for name in (namespace, op, overload):
        attribute = getattr(attribute, name, None)
    return attribute if isinstance(attribute, torch._ops.OpOverload) else None


def is_computation(schema: Any) -> bool:
    """Return whether the op with `schema` is an assertion or depends only on its arguments."""
    written = [arg for arg in schema.arguments if arg.alias_info and arg.alias_info.is_write]
    input_kinds = _collect_kinds(arg.type for arg in schema.arguments if not arg.is_out)
    result_kinds = _collect_kinds(arg.type for arg in (*schema.returns, *written))
    if not (input_kinds <= _ARGUMENT_KINDS and result_kinds <= {_TENSOR, *_NUMBER_KINDS}):
        return False  # objects, storages, streams, futures and TorchScript's generic types
    if not result_kinds:
        return bool(_ASSERTION.match(schema.name))
    if _TENSOR in input_kinds:
        return True
    if _STRING in input_kinds:  # without a tensor input, a string names a resource, not a mode
        return False
    # A factory or scalar arithmetic. Any other number comes from global state, as in ``seed()``.
    return _TENSOR in result_kinds or (bool(input_kinds) and input_kinds <= _NUMBER_KINDS)


def _collect_kinds(types: Iterable[Any]) -> set[str]:
    """Return the kinds of `types`, using the element kinds for lists, tuples and optionals."""
    kinds: set[str] = set()
    for schema_type in types:
        is_container = schema_type.kind() in _CONTAINER_KINDS
        kinds |= (
            _collect_kinds(schema_type.containedTypes()) if is_container else {schema_type.kind()}
        )
    return kinds


def _get_enum_value(name: str, node: Node) -> Any:
    value = vars(torch).get(name)  # getattr would import a submodule of that name
    if not isinstance(value, torch.dtype | torch.layout | torch.memory_format):
        raise ValueError(f"at {node.name}: '{name}' is not a dtype, layout or memory format")
    return value


def _call_module(module: Any, *arguments: Any, **keywords: Any) -> Any:
    state = {**dict(module.named_parameters()), **dict(module.named_buffers())}
    tensors = {name: keywords.pop(name) for name in state if name in keywords}
    return torch.func.functional_call(module, tensors, arguments, keywords, tie_weights=False)


def _run_cond(condition: Any, true_body: Any, false_body: Any, operands: Any) -> Any:
    return (true_body if condition else false_body)(*operands)


def _run_while_loop(condition: Any, body: Any, carried: Any, invariants: Any) -> Any:
    while condition(*carried, *invariants):
        carried = body(*carried, *invariants)
    return carried


# PyTorch's implementations of these ops would trace and compile their bodies first.
_EAGER_IMPLEMENTATIONS = {"cond": _run_cond, "while_loop": _run_while_loop}
