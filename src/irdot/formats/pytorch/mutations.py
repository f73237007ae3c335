"""Representing in-place ops with control edges and variables.

    v = slice(x); copy_(v, y); z = relu(x)

No data edge leads from copy_ to relu, although relu reads what copy_ wrote. So relu gets a control
edge, and x and v are marked as aliases. A mutated buffer becomes a variable, and a mutated input
gets a write-back node.
"""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple

from irdot.dialects.aten import is_in_place_op
from irdot.graph import SHARED_MEMORY_KEY, FrozenDict, Input, Node, OutputRef

_SHARED_RT_INFO = FrozenDict({SHARED_MEMORY_KEY: True})


class _FinalValue(NamedTuple):
    """The final value of a mutated buffer or input."""

    value: Input
    control_dependencies: tuple[int, ...] = ()


def lower_mutations(
    nodes: list[Node], writes: Mapping[int | None, Input], is_body: bool
) -> list[Node]:
    """Return `nodes` with explicit mutations.

    `writes` maps the key of each buffer or input that a functional program updates to its value.
    """
    if any(node.spec.nesting_delta for node in nodes):
        nodes = list(_mark_vmap_regions(nodes))
    if not writes and not any(map(_is_writer, nodes)):
        return nodes
    aliases = _AliasTracker()
    nodes = [aliases.visit_node(node) for node in nodes]
    final_values = {key: _FinalValue(input_port) for key, input_port in writes.items()}
    for (key, _), writer in aliases.last_writer.items():
        if nodes[key].role in ("const", "input"):
            is_direct_write = (key, 0) not in aliases.written_via_view
            final_values[key] = (
                _FinalValue(Input(writer))
                if is_direct_write
                else _FinalValue(Input(key), (writer,))
            )
            if not is_direct_write or is_body:
                aliases.shared.add(OutputRef(key, 0))
    return _add_state_nodes([aliases.mark_aliases(node) for node in nodes], final_values)


def _mark_vmap_regions(nodes: list[Node]) -> Iterator[Node]:
    """Order the ops in a vmap after its start, and mark their outputs, which are local to it."""
    starts: list[int] = []
    for node in nodes:
        if starts and node.role == "op":
            outputs = tuple([tensor._replace(rt_info=_SHARED_RT_INFO) for tensor in node.outputs])
            node = node._replace(control_dependencies=(starts[-1],), outputs=outputs)
        if node.spec.nesting_delta > 0:
            starts.append(node.key)
        elif node.spec.nesting_delta < 0 and starts:
            starts.pop()
        yield node


def _is_writer(node: Node) -> bool:
    has_target = bool(node.inputs) and node.inputs[0].source is not None
    return has_target and is_in_place_op(node.op, node.attrs)


class _AliasTracker:
    """Tracks the base tensor of each alias, and the last node that wrote to each base."""

    def __init__(self) -> None:
        self.last_writer: dict[OutputRef, int] = {}  # by base tensor
        self.written_via_view: set[OutputRef] = set()  # bases written through a view
        self.shared: set[OutputRef] = set()  # bases whose writes reach another alias
        self._bases: dict[OutputRef, OutputRef] = {}
        # By alias: the last write to its base that its data edges already order it after.
        self._upstream_writers: dict[OutputRef, int | None] = {}
        self._views: set[OutputRef] = set()

    def visit_node(self, node: Node) -> Node:
        """Record `node`, the next in program order, and return it with its control edges."""
        dependencies = list(node.control_dependencies)
        for ref in node.producer_refs:
            base = self._bases.get(ref, ref)
            writer = self.last_writer.get(base)
            if writer is not None and writer != self._upstream_writers.get(ref):
                dependencies.append(writer)
                self.shared.add(base)
        is_writer = _is_writer(node)
        target = node.inputs[0].output_ref if node.inputs else None
        if target and (is_writer or node.spec.may_alias_input):
            base = self._bases.get(target, target)
            if is_writer:
                self.last_writer[base] = node.key
                if target in self._views or not node.outputs:
                    self.written_via_view.add(base)
            for ref in node.output_refs:
                self._bases[ref], self._upstream_writers[ref] = base, self.last_writer.get(base)
                if not is_writer or target in self._views:
                    self._views.add(ref)
        if not dependencies:
            return node
        return node._replace(control_dependencies=tuple(dict.fromkeys(dependencies)))

    def mark_aliases(self, node: Node) -> Node:
        outputs = list(node.outputs)
        for port, tensor in enumerate(node.outputs):
            ref = OutputRef(node.key, port)
            if self._bases.get(ref, ref) in self.shared:
                outputs[port] = tensor._replace(rt_info=_SHARED_RT_INFO)
        return node._replace(outputs=tuple(outputs))


def _add_state_nodes(
    nodes: list[Node], final_values: Mapping[int | None, _FinalValue]
) -> list[Node]:
    keys = count(len(nodes))
    reads = {
        node.key: Node(
            next(keys),
            f"{node.name}/read",
            "read_buffer",
            (Input(node.key),),
            node.outputs,
            role="read",
            variable=node.name,
            dialect=node.dialect,
            module=node.module,
        )
        for node in nodes
        if node.key in final_values and node.role == "const"
    }

    def redirect_to_read(input_port: Input) -> Input:
        return Input(reads[input_port.source].key) if input_port.source in reads else input_port

    result = []
    for node in nodes:
        result.append(node._replace(inputs=tuple(map(redirect_to_read, node.inputs))))
        if node.key in reads:
            result.append(reads[node.key])
    for node in (node for node in nodes if node.key in final_values):
        input_port, dependencies = final_values[node.key]
        result.append(
            Node(
                next(keys),
                f"{node.name}/write",
                "write_back",
                (redirect_to_read(input_port),),
                role="assign",
                variable=node.name if node.key in reads else None,
                control_dependencies=dependencies,
                dialect=node.dialect,
                module=node.module,
            )
        )
    return result
