"""Building a Graph from a `CallList`."""

import math
from collections.abc import Hashable, Mapping
from functools import lru_cache
from itertools import count, starmap
from typing import Any

from irdot.dialects.aten import MODULE_VERSION, get_version_variant
from irdot.dialects.generated_names import MODULE_STACK_KEY
from irdot.dialects.registry import get_op_spec
from irdot.formats.pytorch.arguments import ClassifiedArguments, classify_arguments
from irdot.formats.pytorch.call_list import (
    Call,
    CallList,
    GraphResult,
    StoredTensor,
    ValueRef,
    ValueSpec,
    iter_leaves,
)
from irdot.formats.pytorch.format_data import BodyRef, CallData, PortRef, TorchGraphData
from irdot.formats.pytorch.mutations import lower_mutations
from irdot.formats.registry import FORMATS
from irdot.formats.stack_traces import parse_source_location
from irdot.graph import (
    LOOP_CONDITION,
    MADE_AT_KEY,
    NO_ATTRS,
    VALUE_KEY,
    Attrs,
    Blob,
    Body,
    Edge,
    FrozenDict,
    Graph,
    Input,
    InvalidEdge,
    Node,
    PortMap,
    Tensor,
    compute_packed_size,
    count_elements,
    pack_values,
)
from irdot.support.limits import check_nesting_depth, check_node_count

_DIALECT = "aten"
_OMITTED = Input(None, optional=True)
_MAX_FLOAT32 = 3.4028234663852886e38
_BODY_NAMES = {"cond": ("true", "false"), "while_loop": ("condition", "body")}
_AUTOCAST_ENABLED_INDEX = 2  # the argument of wrap_with_autocast after the device and dtype


def build_graph(
    call_list: CallList, bounds: Mapping[str, str], provenance: Attrs = NO_ATTRS
) -> Graph:
    """Return the graph of `call_list`. `bounds` maps symbols to ranges: ``{"s77": "2..512"}``."""
    graph = _TorchGraphBuilder(call_list, 0, may_autocast=False).graph
    dims = {dim for value in call_list.inputs for dim in value.tensor.shape or ()}
    metadata = {
        f"range of {dim}": text for dim, text in sorted(bounds.items()) if text and dim in dims
    }
    roots = (name for call in call_list.calls for path, name in call.modules if not path)
    return graph.replace(name=next(roots, ""), metadata=FrozenDict(metadata), provenance=provenance)


class _TorchGraphBuilder:
    def __init__(self, call_list: CallList, depth: int, may_autocast: bool) -> None:
        check_nesting_depth(depth)
        self._depth, self._may_autocast = depth, may_autocast
        self._nodes: list[Node] = []
        self._inputs_by_name: dict[str, Input] = {}
        self._number_names: set[str] = set()
        self._keys_by_storage: dict[Hashable, int] = {}
        self._inline_ids = count()
        self._unresolved_uses: list[tuple[int, int, str]] = []  # node key, port, value name
        self.inputs = [self._add_input(value) for value in call_list.inputs]
        self._add_calls(call_list, "")
        self.outputs: list[int] = []
        writes = {}
        for result in call_list.results:
            if result.writes_to is not None:
                target = self._inputs_by_name[result.writes_to].source
                writes[target] = self._resolve_operand(result.value, "")
            elif result.value is not None or depth:
                self.outputs.append(self._add_output(result))
        self.graph = Graph(
            lower_mutations(self._nodes, writes, is_body=bool(depth)),
            format="pytorch",
            dialect=_DIALECT,
            missing_info=FORMATS["pytorch"].missing_info,
            invalid_edges=tuple(starmap(self._make_invalid_edge, self._unresolved_uses)),
            format_data=TorchGraphData(call_list.returns_single_value),
        )

    def _add_node(self, name: str, op: str, inputs: tuple[Input, ...] = (), **fields: Any) -> int:
        key = len(self._nodes)
        check_node_count(key)
        self._nodes.append(Node(key, name, op, inputs, dialect=_DIALECT, **fields))
        return key

    def _define_value(self, value: ValueSpec, prefix: str, input_port: Input) -> None:
        self._inputs_by_name[prefix + value.name] = input_port
        if value.is_number:
            self._number_names.add(prefix + value.name)

    def _add_input(self, value: ValueSpec) -> int:
        """Add an input node. Body inputs are named by index, since their names have counters."""
        name = f"arg{len(self._nodes)}_1" if self._depth else value.name
        key = self._add_node(
            name, "input", outputs=(value.tensor,), role="input", format_data=value.tensor.shape
        )
        self._define_value(value, "", Input(key))
        return key

    def _add_output(self, result: GraphResult) -> int:
        position = len(self.outputs)
        name = result.name or (f"output_{position}" if position else "output")
        input_port = self._resolve_operand(result.value, "")
        return self._add_node(name, "output", (input_port,), role="output")

    def _add_stored(self, stored: StoredTensor, prefix: str) -> None:
        if stored.storage_key not in self._keys_by_storage:
            blob = stored.blob or _make_unreadable_blob(stored.value.tensor)
            self._keys_by_storage[stored.storage_key] = self._add_node(
                stored.path,
                stored.kind,
                outputs=(stored.value.tensor,),
                role="const",
                weights=FrozenDict({VALUE_KEY: blob}),
                module=stored.path.rpartition(".")[0],
            )
        self._define_value(stored.value, prefix, Input(self._keys_by_storage[stored.storage_key]))

    def _resolve_operand(
        self, operand: Any, prefix: str, name: str = "scalar", is_double: bool = True
    ) -> Input:
        """Return the input for `operand`. A number becomes a constant `name`, as in ONNX and IR."""
        if isinstance(operand, ValueRef):
            return self._inputs_by_name.get(prefix + operand.name, Input(None))
        if type(operand) not in (bool, int, float):
            return _OMITTED
        dtype = _select_scalar_dtype(operand, is_double)
        key = self._add_node(
            name,
            "scalar",
            outputs=(Tensor((), dtype),),
            role="const",
            weights=FrozenDict({VALUE_KEY: pack_values([operand], dtype)}),
            module="",
            format_data=operand,
        )
        return Input(key)

    def _add_calls(self, call_list: CallList, prefix: str) -> None:
        """Add the nodes of `call_list`. `prefix` makes an inlined body's value names unique."""
        unused = _find_unused_buffers(call_list)
        for stored in call_list.stored:
            if stored.value.name not in unused:
                self._add_stored(stored, prefix)
        for call in call_list.calls:
            port_names = get_op_spec(_DIALECT, call.op, call.version).argument_names
            classified = classify_arguments(
                call.arguments, port_names, lambda ref: prefix + ref.name in self._number_names
            )
            if self._is_no_op_wrapper(call, classified):
                self._inline_call(call, classified, prefix)
            else:
                self._add_call(call, classified, prefix)

    def _is_no_op_wrapper(self, call: Call, classified: ClassifiedArguments) -> bool:
        """Return whether `call` only sets the grad mode, or disables an inactive autocast."""
        if call.op == "wrap_with_autocast" and not self._may_autocast:
            return (
                len(classified.bodies) == 1
                and call.arguments[_AUTOCAST_ENABLED_INDEX].value is False
            )
        return len(classified.bodies) == 1 and call.op == "wrap_with_set_grad_enabled"

    def _inline_call(self, call: Call, classified: ClassifiedArguments, prefix: str) -> None:
        (body,) = classified.bodies
        body_prefix = f"{next(self._inline_ids)} "
        for value, operand in zip(body.inputs, classified.operands):
            self._define_value(value, body_prefix, self._resolve_operand(operand, prefix))
        self._add_calls(body, body_prefix)
        for value, result in zip(call.results, body.results):
            self._define_value(value, prefix, self._resolve_operand(result.value, body_prefix))

    def _add_call(self, call: Call, classified: ClassifiedArguments, prefix: str) -> None:
        is_double = any(value.tensor.dtype == "f64" for value in call.results)
        inputs = [
            self._resolve_operand(operand, prefix, f"{call.name}/scalar{port}", is_double)
            for port, operand in enumerate(classified.operands)
        ]
        attrs = FrozenDict({**call.module_attrs, **classified.attrs})
        shapes = [
            None if port.source is None else self._nodes[port.source].outputs[port.port].shape
            for port in inputs[:2]
        ]
        suffix = get_version_variant(call.op, attrs, shapes)
        key = self._add_node(
            call.name,
            call.op,
            tuple(inputs),
            outputs=_get_output_tensors(call, attrs),
            attrs=attrs,
            version=f"{call.version}+{suffix}" if suffix else call.version,
            rt_info=_build_rt_info(call.stack_trace, call.modules),
            bodies=tuple(
                [self._build_body(call, classified, i) for i in range(len(classified.bodies))]
            ),
            module=_get_module_path(call),
            format_data=CallData(
                call.op, attrs, tuple(classified.arguments), call.returns_sequence, call.target
            ),
        )
        for port, (operand, input_port) in enumerate(zip(classified.operands, inputs)):
            if isinstance(operand, ValueRef) and input_port.source is None:
                self._unresolved_uses.append((key, port, prefix + operand.name))
        for port, value in enumerate(call.results):
            self._define_value(value, prefix, Input(key, port))

    def _make_invalid_edge(self, key: int, port: int, name: str) -> InvalidEdge:
        """Return the edge for a use of the value `name` without a prior definition."""
        reason = "is defined after its use" if name in self._inputs_by_name else "nothing produces"
        problem = f"edge from value '{name.rpartition(' ')[2]}', which {reason}"
        return InvalidEdge(None, None, key, port, problem)

    def _build_body(self, call: Call, classified: ClassifiedArguments, index: int) -> Body:
        """Return body `index` of `call`. Its inputs are the trailing arguments of the call."""
        may_autocast = self._may_autocast or call.op == "wrap_with_autocast"
        inner = _TorchGraphBuilder(classified.bodies[index], self._depth + 1, may_autocast)
        leaves = iter_leaves([argument.value for argument in classified.arguments])
        items = [item for item in leaves if not isinstance(item, BodyRef)]
        inputs = [
            PortMap(item.port if isinstance(item, PortRef) else None, key)
            for item, key in zip(items[len(items) - len(inner.inputs) :], inner.inputs)
        ]
        outputs = [PortMap(port, key) for port, key in enumerate(inner.outputs)]
        name = _BODY_NAMES.get(call.op, ("body",) * len(classified.bodies))[index]
        back_edges = []
        if name == "condition":
            outputs = [PortMap(None, key, 0, LOOP_CONDITION) for key in inner.outputs]
        elif call.op == "while_loop":
            back_edges = [Edge(out, 0, key, 0) for out, key in zip(inner.outputs, inner.inputs)]
        outputs = [entry for entry in outputs if (entry.outer or 0) < len(call.results)]
        return Body(name, inner.graph, tuple(inputs), tuple(outputs), tuple(back_edges))


def _find_unused_buffers(call_list: CallList) -> set[str]:
    """Return the names of unused buffers and constants, which only training needs."""
    buffers = {stored.value.name for stored in call_list.stored if stored.kind != "parameter"}
    if not buffers:
        return buffers
    arguments = [argument.value for call in call_list.calls for argument in call.arguments]
    arguments += [(result.value, ValueRef(result.writes_to or "")) for result in call_list.results]
    return buffers - {item.name for item in iter_leaves(arguments) if isinstance(item, ValueRef)}


def _make_unreadable_blob(tensor: Tensor) -> Blob:
    size = compute_packed_size(count_elements(tensor.shape) or 0, tensor.dtype)
    return Blob(size or 0, dtype=tensor.dtype)


def _get_output_tensors(call: Call, attrs: Attrs) -> tuple[Tensor, ...]:
    """Return the output tensors of `call`, with a quantizer's dtype taken from `attrs`.

    Tools that insert a quantizer copy the example value of its input, which is a float.
    """
    tensors = [value.tensor for value in call.results]
    if (
        "dtype" in attrs
        and get_op_spec(_DIALECT, call.op, call.version).decompression == "quantize"
    ):
        tensors = [tensor._replace(dtype=str(attrs["dtype"])) for tensor in tensors]
    return tuple(tensors)


def _select_scalar_dtype(number: float, is_double: bool) -> str:
    """Return the dtype of the scalar `number`. A float has the precision of its consumer."""
    if isinstance(number, int) and -(2**63) <= number < 2**63:
        return "boolean" if isinstance(number, bool) else "i64"
    return "f64" if is_double or _MAX_FLOAT32 < abs(number) < math.inf else "f32"


def _get_module_path(call: Call) -> str | None:
    if call.modules:
        return call.modules[-1][0]
    return call.name.partition("@")[0] if call.version == MODULE_VERSION else None


@lru_cache(maxsize=256)  # the calls from one source line are consecutive
def _build_rt_info(stack_trace: str, modules: tuple[tuple[str, str], ...]) -> Attrs:
    info = {MADE_AT_KEY: parse_source_location(stack_trace), MODULE_STACK_KEY: modules}
    return FrozenDict({key: value for key, value in info.items() if value})
