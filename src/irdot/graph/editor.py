"""A mutable copy of one graph, which applies any number of edits in one linear pass."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from irdot.dialects.registry import get_dialect, get_op_role, get_op_spec, normalize_op_name
from irdot.dialects.spec import OpSpec
from irdot.errors import UsageError
from irdot.graph.attrs import FrozenDict
from irdot.graph.dtypes import DTYPES, get_bit_width
from irdot.graph.node import Input, Node, OutputRef
from irdot.graph.node_spec import New, OperandSpec
from irdot.graph.tensor import UNKNOWN, Tensor
from irdot.graph.traversal import get_producer_keys

if TYPE_CHECKING:
    from irdot.graph.model import Graph


class GraphEditor:
    """Collects edits to `graph`. Uses of replaced nodes are redirected once, in `build_graph`."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.nodes = dict(graph.nodes)
        self.use_counts = Counter(
            [key for node in graph.nodes.values() for key in get_producer_keys(node)]
        )
        self._renamed_keys: set[int] = set()
        self._first_new_key = self._next_key = max(graph.nodes, default=-1) + 1
        self._redirects: dict[OutputRef, Input] = {}
        self._created_keys: dict[New, int] = {}
        # The producers of the nodes that were created since the last `replace_uses`.
        self._new_operand_keys: set[int | None] = set()
        outputs = [node for node in graph.nodes.values() if node.role == "output"]
        self._model_outputs = {ref for node in outputs for ref in node.producer_refs}
        self._name_counters: Counter[str] = Counter()
        self._opsets = dict(graph.opsets)

    @cached_property
    def _names(self) -> set[str]:
        names = {node.name for node in self.graph.nodes.values()}
        if self.graph.dialect_spec.has_named_values:  # constants take their value's name
            tensors = [tensor for node in self.graph.nodes.values() for tensor in node.outputs]
            names.update(name for tensor in tensors for name in tensor.names)
        return names

    @cached_property
    def _nodes_by_op(self) -> dict[str, Node]:
        return {node.op: node for node in self.graph.nodes.values()}

    def reserve_name(self, base_name: str) -> str:
        name = base_name
        while name in self._names:
            self._name_counters[base_name] += 1
            name = f"{base_name}_{self._name_counters[base_name]}"
        self._names.add(name)
        return name

    def reserve_key(self) -> int:
        self._next_key += 1
        return self._next_key - 1

    def set_node(self, node: Node) -> Node:
        """Add `node`, or replace the node that has its key."""
        self.use_counts.update(get_producer_keys(node))
        if node.key in self.nodes:
            self.use_counts.subtract(get_producer_keys(self.nodes[node.key]))
        self.nodes[node.key] = node
        return node

    def create_node(self, new: New, name_prefix: str, replaced: Node | None = None) -> Node:
        """Add `new` and the `New`s among its inputs. Unspecified fields come from `replaced`."""
        if new.range_error:
            raise UsageError(new.range_error)
        if new not in self._created_keys:
            op = self.graph.dialect_spec.constant_op if new.weights else new.op
            dialect, version = self._select_dialect_and_version(new, op, replaced)
            inputs = self._create_inputs(new, get_op_spec(dialect, op, version), name_prefix)
            self._new_operand_keys.update(input_port.source for input_port in inputs)
            self._opsets = {**get_dialect(dialect).get_required_opsets(version), **self._opsets}
            role = get_op_role(op, dialect)
            node = Node(
                self.reserve_key(),
                new.name
                or (replaced.name if replaced else self.reserve_name(f"{name_prefix}/{new.op}")),
                op,
                inputs,
                () if role == "output" else self._infer_outputs(new, inputs, replaced),
                new.attrs,
                role,
                version,
                weights=FrozenDict(new.weights),
                dialect=dialect,
                module=replaced.module if replaced else None,
            )
            if new.node_fields:
                node = node._replace(**new.node_fields)
            node = _apply_target_dtype(node) if new.outputs is None else node
            if role in ("read", "assign") and "variable_id" in new.attrs:
                node = node._replace(variable=str(new.attrs["variable_id"]))
            self._created_keys[new] = self.set_node(node).key
        return self.nodes[self._created_keys[new]]

    def _create_inputs(self, new: New, spec: OpSpec, name_prefix: str) -> tuple[Input, ...]:
        """Resolve the inputs of `new`. In arithmetic, untyped constants take the others' dtype."""
        input_ports: dict[int, Input] = {}
        untyped: dict[int, New] = {}
        for port, operand in enumerate(new.inputs):
            if (
                isinstance(operand, New)
                and operand.untyped_values is not None
                and spec.has_uniform_dtype
            ):
                untyped[port] = operand
            else:
                input_ports[port] = self.resolve_operand(operand, name_prefix)
        refs = [ref for input_port in input_ports.values() if (ref := input_port.output_ref)]
        dtypes = [self.nodes[key].outputs[index].dtype for key, index in refs]
        dtype = next((dtype for dtype in dtypes if get_bit_width(dtype)), None)
        for port, operand in untyped.items():
            input_ports[port] = self.resolve_operand(operand.cast_to(dtype), name_prefix)
        return tuple(input_ports[port] for port in range(len(input_ports)))

    def _select_dialect_and_version(
        self, new: New, op: str, replaced: Node | None
    ) -> tuple[str, str | None]:
        """Return the dialect and the version of a new node.

        Unless `new` specifies either, they come from `replaced` if it has the same op, else from
        the first op set that defines `op`, else from another node with that op.
        """
        default_dialect = new.dialect or self.graph.dialect
        is_explicit = new.version or new.dialect
        if replaced and not is_explicit and normalize_op_name(replaced.op) == normalize_op_name(op):
            return replaced.dialect, replaced.version
        for dialect in (default_dialect, *get_dialect(default_dialect).extensions):
            version = get_dialect(dialect).select_version(op, self.graph.opsets)
            required_domains = get_dialect(dialect).get_required_opsets(version).keys()
            is_allowed = (
                dialect == default_dialect
                or new.version
                or required_domains <= self.graph.opsets.keys()
            )
            if version and new.version in (None, version) and is_allowed:
                return dialect, version
        if not is_explicit and op in self._nodes_by_op:
            return self._nodes_by_op[op].dialect, self._nodes_by_op[op].version
        return default_dialect, new.version

    def _infer_outputs(
        self, new: New, inputs: tuple[Input, ...], replaced: Node | None
    ) -> tuple[Tensor, ...]:
        if new.outputs is None and replaced:
            return replaced.outputs
        if new.outputs is None:
            first = inputs[0] if inputs else Input(None)
            if first.source is None:
                return (UNKNOWN,)
            return (Tensor(*self.nodes[first.source].outputs[first.port].type),)
        outputs = list(new.outputs)
        for port, old in enumerate(replaced.outputs[: len(outputs)] if replaced else ()):
            outputs[port] = outputs[port]._replace(names=outputs[port].names or old.names)
        return tuple(outputs)

    def resolve_operand(self, operand: OperandSpec, name_prefix: str) -> Input:
        if operand is None:
            return Input(None, optional=True)
        if isinstance(operand, Input):
            return Input(operand.source, operand.port, None, operand.optional)
        if isinstance(operand, New):
            return Input(self.create_node(operand, name_prefix).key, 0)
        if not isinstance(operand, Node | str | int | tuple):
            raise UsageError(
                f"an input of type {type(operand).__name__} is not a node; use New.const"
            )
        node_ref, port = (operand, None) if isinstance(operand, Node | str | int) else operand
        node = self.graph.node(node_ref)
        if node.key not in self.nodes:
            raise UsageError(f"'{node.name}' has been removed")
        return Input(node.key, self.resolve_output_port(node, port))

    def resolve_output_port(self, node: Node, port: int | None) -> int:
        """Validate and return `port`. None selects the only output, or the only used one."""
        if port is None:
            used_ports = {edge.source_port for edge in self.graph.consumers.get(node.key, ())}
            if len(node.outputs) > 1 and len(used_ports) != 1:
                raise UsageError(f"'{node.name}' has {len(node.outputs)} outputs; specify the port")
            port = used_ports.pop() if used_ports else 0
        if not 0 <= port < len(node.outputs):
            raise UsageError(f"'{node.name}' has no output {port}")
        return port

    def replace_uses(
        self, node: Node, input_ports: Sequence[Input], removable: Iterable[int] = ()
    ) -> None:
        """Redirect the consumers of `node` to `input_ports`, and remove `node`.

        Producers that become unused are also removed if they are constant or in `removable`.
        """
        for edge in self.graph.consumers[node.key]:
            if edge.source_port >= len(input_ports):
                raise UsageError(
                    f"output {edge.source_port} of '{node.name}' is used, but has no replacement"
                )
        if node.key in self._new_operand_keys or any(p.source == node.key for p in input_ports):
            raise UsageError(
                f"'{node.name}' cannot be an input of its replacement; use insert_after"
            )
        self._new_operand_keys.clear()
        for port, input_port in enumerate(input_ports):
            self._redirects[OutputRef(node.key, port)] = input_port
            self.transfer_output_names(node.key, port, input_port)
            if input_port.source is not None:  # an upper bound, which suffices to keep it alive
                self.use_counts[input_port.source] += self.use_counts[node.key]
        self.remove_node(node.key, set(removable))

    def transfer_output_names(self, key: int, port: int, input_port: Input) -> None:
        """If output `port` of `key` is a model output, move its names to the new producer."""
        if (key, port) not in self._model_outputs or input_port.source is None:
            return
        old, new = self.nodes[key], self.nodes[input_port.source]
        names = old.outputs[port].names
        # If the new tensor is already a model input or output, it keeps its names too.
        if input_port.output_ref in self._model_outputs or new.role == "input":
            names = (*new.outputs[input_port.port].names, *names)
        self._set_tensor_names(key, port, ())
        self._set_tensor_names(input_port.source, input_port.port, tuple(dict.fromkeys(names)))
        self._model_outputs.add(OutputRef(input_port.source, input_port.port))

    def _set_tensor_names(self, key: int, port: int, names: tuple[str, ...]) -> None:
        outputs = list(self.nodes[key].outputs)
        outputs[port] = outputs[port]._replace(names=names)
        self.nodes[key] = self.nodes[key]._replace(outputs=tuple(outputs))
        self._renamed_keys.add(key)

    def _assign_missing_names(self) -> None:
        """Name the tensors that are new or have lost their names, for dialects that need names."""
        for key in sorted(self._renamed_keys.union(range(self._first_new_key, self._next_key))):
            node = self.nodes.get(key)
            if node is None:
                continue
            for port, tensor in enumerate(node.outputs):
                if tensor.names:
                    continue
                name = node.name
                if node.role not in ("const", "input"):
                    name = self.reserve_name(f"{name}_output_{port}")
                self._set_tensor_names(key, port, (name,))

    def remove_node(self, key: int, removable: set[int]) -> None:
        worklist = [key]
        while worklist:
            for source in get_producer_keys(self.nodes.pop(worklist.pop())):
                self.use_counts[source] -= 1
                is_unused = not self.use_counts[source] and source in self.nodes
                is_removable = source in removable or source in self.graph.constants
                if is_unused and is_removable and self.nodes[source].role not in ("input", "read"):
                    worklist.append(source)

    def build_graph(self) -> Graph:
        if self.graph.dialect_spec.has_named_values:
            self._assign_missing_names()
        nodes = []
        for node in self.nodes.values():
            if any((port.source, port.port) in self._redirects for port in node.inputs):
                node = node._replace(inputs=tuple(map(self._follow_redirects, node.inputs)))
            if node.control_dependencies:
                remaining = tuple(key for key in node.control_dependencies if key in self.nodes)
                node = node._replace(control_dependencies=remaining)
            nodes.append(node)
        invalid_edges = tuple(
            edge
            for edge in self.graph.invalid_edges
            if all(key is None or key in self.nodes for key in (edge.source, edge.target))
        )
        return self.graph.replace(
            nodes, invalid_edges=invalid_edges, opsets=FrozenDict(self._opsets)
        )

    def _follow_redirects(self, input_port: Input) -> Input:
        visited: dict[OutputRef, None] = {}
        while (ref := input_port.output_ref) and ref in self._redirects and ref not in visited:
            visited[ref] = None
            input_port = self._redirects[ref]
        if input_port.source is not None and input_port.source not in self.nodes:
            input_port = Input(None)  # a whole cycle was removed
        self._redirects.update(dict.fromkeys(visited, input_port))
        return input_port


def _apply_target_dtype(node: Node) -> Node:
    """Return `node` with the output dtype that its attribute names, if it is a conversion."""
    attribute = node.dialect_spec.attributes.target_dtype_attr or ""
    if node.spec.decompression != "convert" or attribute not in node.attrs or not node.outputs:
        return node
    dtype_name = node.dialect_spec.get_dtype_name(node.attrs[attribute])
    dtype = next(
        (name for name in DTYPES if dtype_name and dtype_name in (name, DTYPES[name].onnx)), None
    )
    return node._replace(outputs=(node.outputs[0]._replace(dtype=dtype),))
