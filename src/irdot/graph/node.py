"""`Node`, and the records for its ports, edges and bodies."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from irdot.dialects.generated_names import get_name_pattern
from irdot.dialects.registry import GENERIC_DIALECT, get_dialect, get_op_spec
from irdot.dialects.spec import Dialect, OpSpec, Role
from irdot.graph.attrs import NO_ATTRS, Attrs, FrozenDict
from irdot.graph.dtypes import compute_packed_size
from irdot.graph.tensor import Tensor, count_elements
from irdot.graph.weights import Blob
from irdot.support.text_formatting import truncate_middle

if TYPE_CHECKING:
    from irdot.graph.model import Graph

# The (parent node key, body index) steps from the top-level graph, whose path is ().
SubgraphPath = tuple[tuple[int, int], ...]
# Identifies a node within a model, including its bodies.
NodeId = tuple[SubgraphPath, int]

VALUE_KEY = "value"  # in `Node.weights`: the data of a constant
IO_TENSOR_KEY = "its tensor"  # in `Node.declarations`: the tensor of an input or output
COLLAPSED_OPS_KEY = "parts"  # in `Node.declarations`: the ops and edges of a collapsed node
MADE_AT_KEY = "made_at"  # in `Node.rt_info`: the source location, as in "model.py:12"
SHARED_MEMORY_KEY = "shared"  # in `Tensor.rt_info`: an op mutates it through an alias
STACK_TRACE_KEYS = ("pkg.torch.onnx.stack_trace", "doc_string")  # sources of that location
# The `PortMap.attrs` of the two loop body nodes that map to no port of the parent node.
LOOP_COUNTER: Attrs = FrozenDict(purpose="current_iteration")
LOOP_CONDITION: Attrs = FrozenDict(purpose="execution_condition")
_MAX_REPR_CHARS = 300  # per field

# Which port indices of an edge the source specifies: the consumer's input, the producer's output.
StatedPorts = Literal["", "in", "out", "in out"]


class OutputRef(NamedTuple):
    """One output port of one node, which identifies a tensor within a graph."""

    node_key: int
    output_index: int


class Input(NamedTuple):
    """An input port and the edge into it. `source` is None when nothing is connected."""

    source: int | None
    port: int = 0
    declared: Tensor | None = None  # the consumer's declared type, if the format records one
    optional: bool = False  # intentionally unconnected
    stated: StatedPorts = ""  # without `Graph.has_ports`: the ports that this edge does specify

    @property
    def output_ref(self) -> OutputRef | None:
        """The producer's output port, or None if this input is unconnected."""
        return None if self.source is None else tuple.__new__(OutputRef, self[:2])


class Edge(NamedTuple):
    """A data edge, by node keys and 0-based port indices."""

    source: int
    source_port: int
    target: int
    target_port: int


class InvalidEdge(NamedTuple):
    """An edge in the source that maps to no input port. A missing endpoint is None."""

    source: int | None
    source_port: int | None
    target: int | None
    target_port: int | None
    # Such as "edge from layer 99, which does not exist". If no endpoint is None, the edge is a
    # second one into its port.
    message: str


class PortMap(NamedTuple):
    """Maps a port of a body's parent node to a node inside the body."""

    outer: int | None  # the parent's port index; None for an iteration counter or loop condition
    node: int | None  # a key in the body; None if the source refers to a missing node
    port: int = 0  # the port of that node; legacy IR maps to ports of ordinary layers
    attrs: Attrs = NO_ATTRS  # such as axis, stride and purpose


class Body(NamedTuple):
    """A nested graph: an If branch, a loop body or a called function."""

    name: str
    graph: Graph
    inputs: tuple[PortMap, ...] = ()
    outputs: tuple[PortMap, ...] = ()
    back_edges: tuple[Edge, ...] = ()  # loop-carried values


class Node(NamedTuple):
    """One op. `key` is unique in its graph and stable across edits; `name` need not be unique."""

    key: int
    name: str
    op: str  # as in the source; `spec.canonical_name` is the same across dialects
    inputs: tuple[Input, ...] = ()
    outputs: tuple[Tensor, ...] = ()
    attrs: Attrs = NO_ATTRS
    role: Role = "op"
    version: str | None = None  # the opset or domain that defines `op`
    id: str | None = None  # the node's id in the source; never compared
    rt_info: Attrs = NO_ATTRS
    weights: Mapping[str, Blob] = NO_ATTRS  # by `VALUE_KEY`; legacy IR has "weights", "biases"
    bodies: tuple[Body, ...] = ()
    variable: str | None = None  # links a "read" to an "assign", also across bodies
    control_dependencies: tuple[int, ...] = ()  # the source keys of control edges
    dialect: str = GENERIC_DIALECT  # the op set of `op`
    module: str | None = None  # as recorded by the exporter; `Graph.modules` also infers it
    format_data: Any = None  # reader state that the same format's writer needs; never compared
    # Other significant information in the source, by subject: an attribute's type, an output's
    # declared shape, or an unknown XML element.
    declarations: Mapping[str, str] = NO_ATTRS

    def __repr__(self) -> str:
        """Truncate each field, since an attribute can be arbitrarily large."""
        field_names = ("key", "name", "op", "inputs", "outputs", "attrs", "weights", "bodies")
        fields = {name: getattr(self, name) for name in field_names}
        texts = [
            f"{name}={truncate_middle(repr(value), _MAX_REPR_CHARS)}"
            for name, value in fields.items()
            if value or name == "key"
        ]
        return f"Node({', '.join(texts)})"

    @property
    def spec(self) -> OpSpec:
        """The spec of `op` in this node's dialect and version."""
        return get_op_spec(self.dialect, self.op, self.version)

    @property
    def producer_refs(self) -> list[OutputRef]:
        """The output ports that its connected inputs read, in port order, with duplicates."""
        return [ref for input_port in self.inputs if (ref := input_port.output_ref)]

    @property
    def output_refs(self) -> list[OutputRef]:
        """A reference to each of its `outputs`."""
        return [OutputRef(self.key, index) for index in range(len(self.outputs))]

    @property
    def dialect_spec(self) -> Dialect:
        return get_dialect(self.dialect)

    @property
    def has_auto_name(self) -> bool:
        """Whether the dialect considers the whole name auto-generated, like PyTorch's ``add_3``."""
        return self.dialect_spec.is_auto_name(self.name, self.role, self.version)

    @property
    def name_pattern(self) -> str:
        """The name with ``#`` for each counter; empty if no part of it is user-defined."""
        return "" if self.has_auto_name else get_name_pattern(self.name, self.op)

    @property
    def has_generated_name(self) -> bool:
        return not self.name or self.name_pattern != self.name

    @property
    def qualified_name(self) -> str:
        """The name, prefixed with the module if it is auto-generated: ``fc/linear_7``."""
        return f"{self.module}/{self.name}" if self.module and self.has_auto_name else self.name

    @property
    def made_at(self) -> str | None:
        """The source location that created the node, such as ``model.py:12``, if recorded."""
        return str(self.rt_info[MADE_AT_KEY]) if MADE_AT_KEY in self.rt_info else None

    @property
    def source_rt_info(self) -> Attrs:
        """`rt_info` as in the source, without a `MADE_AT_KEY` derived from a stack trace."""
        if MADE_AT_KEY not in self.rt_info or self.rt_info.keys().isdisjoint(STACK_TRACE_KEYS):
            return self.rt_info
        return FrozenDict({key: value for key, value in self.rt_info.items() if key != MADE_AT_KEY})

    def replace_ports(self, inputs: tuple[Input, ...], outputs: tuple[Tensor, ...]) -> Node:
        """Return a copy with new ports, at a third of the cost of `_replace`, for readers."""
        key, name, op, _, _, *rest = self
        return tuple.__new__(Node, (key, name, op, inputs, outputs, *rest))

    def add_declaration(self, subject: str, text: str) -> Node:
        """Return a copy in which `declarations` maps `subject` to `text`."""
        return self._replace(declarations=FrozenDict({**self.declarations, subject: text}))

    def get_blob(self, name: str = VALUE_KEY) -> Blob | None:
        """Return the blob `name`, without the padding that IR allows after a constant's data."""
        blob = self.weights.get(name)
        if blob is None or name != VALUE_KEY or not self.outputs or not self.outputs[0].shape:
            return blob
        count = count_elements(self.outputs[0].shape)
        size = None if count is None else compute_packed_size(count, blob.dtype)
        return blob if size is None or size >= blob.size else blob._replace(size=size)


NodeRef = Node | int | str  # a node, its key or its name
