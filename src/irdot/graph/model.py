"""`Graph`, an immutable snapshot of a model. This module and node.py define the data model."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from irdot import lazy_reporting
from irdot.dialects.generated_names import parse_module_path
from irdot.dialects.registry import GENERIC_DIALECT, get_dialect
from irdot.dialects.spec import Dialect
from irdot.graph.attrs import NO_ATTRS, Attrs, FrozenDict
from irdot.graph.interface import Interface, Variable, build_interface, collect_variables
from irdot.graph.node import Body, Edge, Input, InvalidEdge, Node, NodeRef, SubgraphPath
from irdot.graph.path_redaction import redact_paths
from irdot.graph.tensor import UNKNOWN, Tensor, are_incompatible
from irdot.graph.traversal import get_producer_keys, traverse_post_order
from irdot.graph.value_kinds import find_constant_keys
from irdot.support.lazy_import import LazyReference

if TYPE_CHECKING:
    from irdot.graph import edits
    from irdot.graph.node_spec import New
else:
    edits = LazyReference("irdot.graph.edits")  # most commands make no edits


# Information that a source cannot represent, and that the diff therefore does not compare.
MissingInfo = Literal[
    "rank",  # a tensor without dims may be a scalar or of unknown rank
    "float digits",  # the items of a float list may have been rounded to six digits
    "tensors",  # shapes, dtypes and tensor names are optional
    "result names",  # saving renames the tensors that its outputs consume
    "marks",  # some rt_info entries have a key but no readable value
    # formats/snapshot_migration.py sets the rest.
    "version 1",  # no opsets, metadata, provenance, declarations or metadata of ONNX nodes
    "version 1 inference",  # inner shapes and dtypes come from an earlier, weaker inference
    "version 1 function",  # op versions follow the model's opsets, not the function's own
]


class Scope(NamedTuple):
    """A graph and its location in the model."""

    graph: Graph
    address: SubgraphPath = ()  # "address" always means a `SubgraphPath`
    path: tuple[str, ...] = ()  # the names of the parent nodes, outermost first
    body: Body | None = None  # None for the top-level graph


class Graph:
    """An immutable snapshot of a model or of one body. It may have cycles and dangling edges."""

    nodes: Mapping[int, Node]  # by key, in source order, which defines input and output order
    name: str
    format: str  # "ir", "openvino", "onnx", "pytorch", "networkx" or "dot"
    version: int | None  # of the format
    dialect: str  # of most nodes, and the default for new nodes
    missing_info: frozenset[MissingInfo]
    opsets: Mapping[str, int]  # by domain, if they are imported per model instead of per node
    metadata: Attrs  # entries that runtimes and applications read
    provenance: Attrs  # the tools that produced the model, and their options
    invalid_edges: tuple[InvalidEdge, ...]
    implicit_outputs: bool  # the format has no output nodes, so unconsumed nodes are outputs
    has_ports: bool  # False if the source does not record the ports of edges
    has_hidden_ops: bool  # edges bypass hidden ops other than conversions and quantizers
    files: tuple[Path, ...]  # the model file, then its weight files; empty for in-memory sources
    format_data: Any  # reader state that the same format's writer needs, or None

    def __init__(
        self,
        nodes: Iterable[Node] = (),
        *,
        name: str = "",
        format: str = "",
        version: int | None = None,
        dialect: str = GENERIC_DIALECT,
        missing_info: frozenset[MissingInfo] = frozenset(),
        opsets: Mapping[str, int] = NO_ATTRS,
        metadata: Attrs = NO_ATTRS,
        provenance: Attrs = NO_ATTRS,
        invalid_edges: tuple[InvalidEdge, ...] = (),
        implicit_outputs: bool = False,
        has_ports: bool = True,
        has_hidden_ops: bool = False,
        files: tuple[Path, ...] = (),
        format_data: Any = None,
    ) -> None:
        vars(self).update(
            nodes=FrozenDict({node.key: node for node in nodes}),
            name=name,
            format=format,
            version=version,
            dialect=dialect,
            missing_info=missing_info,
            opsets=opsets,
            metadata=metadata,
            provenance=provenance,
            invalid_edges=invalid_edges,
            implicit_outputs=implicit_outputs,
            has_ports=has_ports,
            has_hidden_ops=has_hidden_ops,
            files=files,
            format_data=format_data,
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Graph is immutable; use replace()")

    def __repr__(self) -> str:
        return f"<irdot.Graph {self.title!r}: {self.node_count} nodes, {self.edge_count} edges>"

    def _repr_svg_(self) -> str | None:
        """Return the SVG that Jupyter displays."""
        return lazy_reporting.render_svg(self)

    def replace(self, nodes: Iterable[Node] | None = None, **fields: Any) -> Graph:
        """Return a copy with `nodes` and `fields` replaced."""
        current = {name: getattr(self, name) for name in Graph.__annotations__ if name != "nodes"}
        return Graph(self.nodes.values() if nodes is None else nodes, **current | fields)

    @property
    def title(self) -> str:
        """The graph's name in reports: the stem of its file, or else its `name`."""
        return self.files[0].stem if self.files else redact_paths(self.name) or "graph"

    @property
    def inputs(self) -> list[Node]:
        return [node for node in self.nodes.values() if node.role == "input"]

    @property
    def outputs(self) -> list[Node]:
        """The output nodes or, in a format without output nodes, the unconsumed nodes."""
        if self.implicit_outputs:
            sinks = (node for node in self.nodes.values() if not self.consumers[node.key])
            return [node for node in sinks if node.role not in ("assign", "const")]
        return [node for node in self.nodes.values() if node.role == "output"]

    @cached_property
    def interface(self) -> Interface:
        """The inputs and outputs as a caller of the model sees them."""
        return build_interface(self)

    @cached_property
    def variables(self) -> Mapping[str, Variable]:
        """The state variables by name, including those in bodies."""
        return collect_variables(self)

    @cached_property
    def modules(self) -> Mapping[int, str]:
        """The source module path of each node by key; empty if it is unknown."""
        return {key: self.get_module(node) for key, node in self.nodes.items()}

    def get_module(self, node: Node) -> str:
        """Return the entry of `modules` for `node`, without computing the others."""
        return _infer_module(node) if node.module is None else node.module

    @cached_property
    def edges(self) -> tuple[Edge, ...]:
        """The data edges, excluding those in bodies, ordered by consumer and port."""
        return tuple(
            [
                Edge(input_port.source, input_port.port, key, index)
                for key, node in self.nodes.items()
                for index, input_port in enumerate(node.inputs)
                if input_port.source is not None
            ]
        )

    @cached_property
    def consumers(self) -> Mapping[int, list[Edge]]:
        """The outgoing data edges of each node, by key."""
        out_edges: dict[int, list[Edge]] = {key: [] for key in self.nodes}
        for edge in self.edges:
            out_edges[edge.source].append(edge)
        return out_edges

    @cached_property
    def order(self) -> tuple[Node, ...]:
        """The nodes in topological order, as close to source order as possible.

        Each cycle is broken at one edge, so an edge that points backward closes a cycle.
        """
        nodes = self.nodes
        if self._is_sorted:
            return tuple(nodes.values())

        def get_predecessors(key: int) -> list[int]:
            return [*get_producer_keys(nodes[key]), *nodes[key].control_dependencies]

        order: list[Node] = []
        visited: set[Any] = {None}  # None is the source of an unconnected input
        for key, node in nodes.items():
            if key in visited:
                continue
            sources = [input_port.source for input_port in node.inputs]
            if visited.issuperset(sources) and not node.control_dependencies:
                visited.add(key)  # fast path: all producers are already visited
                order.append(node)
            else:
                order += [nodes[k] for k in traverse_post_order([key], get_predecessors, visited)]
        return tuple(order)

    def reuse_topology(self, previous: Graph) -> None:
        """Reuse `edges`, `consumers` and `order` of `previous` if it has the same topology."""
        if list(self.nodes) != list(previous.nodes):
            return
        for a, b in zip(previous.nodes.values(), self.nodes.values()):
            if a is not b and (
                a.inputs != b.inputs or a.control_dependencies != b.control_dependencies
            ):
                return
        order = tuple([self.nodes[node.key] for node in previous.order])
        vars(self).update(edges=previous.edges, consumers=previous.consumers, order=order)

    @cached_property
    def _is_sorted(self) -> bool:
        return _is_topologically_sorted(self.nodes.values())

    @property
    def is_cyclic(self) -> bool:
        return not self._is_sorted and not _is_topologically_sorted(self.order)

    @property
    def dialect_spec(self) -> Dialect:
        return get_dialect(self.dialect)

    @cached_property
    def constants(self) -> frozenset[int]:
        """The keys of constants, and of ops computed from constants alone."""
        return find_constant_keys(self.order)

    def get_input_tensor(self, input_port: Input) -> Tensor:
        """Return the tensor that the producer of `input_port` outputs."""
        if input_port.source is None:
            return input_port.declared or UNKNOWN
        return self.nodes[input_port.source].outputs[input_port.port]

    def find_conflicting_declaration(self, input_port: Input) -> Tensor | None:
        """Return the tensor that `input_port` declares if it conflicts with the producer's."""
        declared, actual = input_port.declared, self.get_input_tensor(input_port)
        if declared is None or declared is actual:
            return None
        dtypes_differ = declared.dtype and actual.dtype and declared.dtype != actual.dtype
        return declared if dtypes_differ or are_incompatible(declared.shape, actual.shape) else None

    def scopes(self) -> Iterator[Scope]:
        """Yield this graph and then its bodies at any depth, in pre-order."""
        stack = [Scope(self)]
        while stack:
            scope = stack.pop()
            yield scope
            stack += [
                Scope(body.graph, (*scope.address, (node.key, i)), (*scope.path, node.name), body)
                for node in scope.graph.nodes.values()
                if node.bodies
                for i, body in enumerate(node.bodies)
            ][::-1]

    def iter_all_nodes(self) -> Iterator[Node]:
        """Yield the nodes of this graph and of every body."""
        for scope in self.scopes():
            yield from scope.graph.nodes.values()

    def get_subgraph(self, address: SubgraphPath) -> Graph:
        """Return the graph of the body at `address`."""
        graph = self
        for key, index in address:
            graph = graph.nodes[key].bodies[index].graph
        return graph

    def node(self, name: NodeRef) -> Node:
        """Return a node of this graph, excluding bodies, by key, node name or tensor name.

        Raises:
            UsageError: `name` matches no node, or several.
        """
        return edits.get_top_level_node(self, name)

    def insert_after(self, node: NodeRef, new: New, port: int | None = None) -> Graph:
        """Insert a new node between an output and all its consumers.

        Args:
            node: A `Node`, a key or a name. It may be in a body.
            new: The node to insert. The tensor is prepended to its inputs.
            port: The output index; by default the only used output.

        Returns:
            The new graph.

        Raises:
            UsageError: A node or a port is not found, or the request is ambiguous.

        >>> import irdot
        >>> graph = irdot.load("samples/cnn.xml").insert_after("stem.relu", irdot.New("Tanh"))
        >>> graph.node("stem.relu/Tanh").op
        'Tanh'
        """
        return edits.apply_edit(self, node, partial(edits.insert_after, new=new, port=port))

    def insert_before(self, node: NodeRef, new: New, port: int | None = None) -> Graph:
        """Insert a new node on the edge into an input.

        Args:
            node: A `Node`, a key or a name. It may be in a body.
            new: The node to insert. The tensor is prepended to its inputs.
            port: The input index; by default the only non-constant input.

        Returns:
            The new graph.

        Raises:
            UsageError: A node or a port is not found, or the request is ambiguous.

        >>> import irdot
        >>> irdot.load("samples/cnn.xml").insert_before("fc", irdot.New("Tanh")).node_count
        39
        """
        return edits.apply_edit(self, node, partial(edits.insert_before, new=new, port=port))

    def erase(self, node: NodeRef, keep: int | None = None) -> Graph:
        """Remove a node, and connect its consumers to one of its inputs.

        Args:
            node: A `Node`, a key or a name. It may be in a body.
            keep: The index of the input to forward; by default the only non-constant input.

        Returns:
            The new graph.

        Raises:
            UsageError: A node or a port is not found, or the request is ambiguous.

        >>> import irdot
        >>> irdot.load("samples/cnn.xml").erase("stem.relu").node_count
        37
        """
        return edits.apply_edit(self, node, partial(edits.erase_node, keep=keep))

    def replace_node(self, node: NodeRef, new: New) -> Graph:
        """Replace a node with a new one.

        Args:
            node: A `Node`, a key or a name. It may be in a body.
            new: The replacement. It inherits the name and the inputs unless it specifies them.

        Returns:
            The new graph.

        Raises:
            UsageError: A node or a port is not found, or the request is ambiguous.

        >>> import irdot
        >>> graph = irdot.load("samples/cnn.xml").replace_node("stem.relu", irdot.New("Gelu"))
        >>> graph.node("stem.relu").op
        'Gelu'
        """
        return edits.apply_edit(self, node, partial(edits.replace_node, new=new))

    def copy_nodes(self, *nodes: NodeRef, suffix: str = "/copy") -> Graph:
        """Add copies of nodes, with the same edges among them and the same external producers.

        Args:
            *nodes: `Node`s, keys or names, all in one graph or body.
            suffix: Appended to the name of each copy.

        Returns:
            The new graph.

        Raises:
            UsageError: A node or a port is not found, or the request is ambiguous.

        >>> import irdot
        >>> irdot.load("samples/cnn.xml").copy_nodes("stem.relu").node("stem.relu/copy").op
        'ReLU'
        """

        def apply_copy(graph: Graph, first: Node) -> Graph:
            return edits.copy_nodes(graph, [first, *map(graph.node, nodes[1:])], suffix)

        return edits.apply_edit(self, nodes[0], apply_copy) if nodes else self

    def connect(
        self, source: NodeRef, target: NodeRef, port: int, source_port: int | None = None
    ) -> Graph:
        """Connect an output of `source` to an input of `target`, replacing any existing edge.

        Args:
            source: A `Node`, a key or a name, in the same graph or body as `target`.
            target: The consumer.
            port: The input index of `target`. One past the last index appends an input.
            source_port: The output index of `source`; by default the only used output.

        Returns:
            The new graph.

        Raises:
            UsageError: A node or a port is not found, or the request is ambiguous.

        >>> import irdot
        >>> graph = irdot.load("samples/cnn.xml").connect("stem", "stem.relu", 0)
        >>> graph.node(graph.node("stem.relu").inputs[0].source).name
        'stem'
        """

        def apply_connect(graph: Graph, node: Node) -> Graph:
            return edits.connect_nodes(graph, graph.node(source), source_port, node, port)

        return edits.apply_edit(self, target, apply_connect)

    @cached_property
    def node_count(self) -> int:
        """The number of nodes, including those in bodies."""
        return sum(len(scope.graph.nodes) for scope in self.scopes())

    @cached_property
    def edge_count(self) -> int:
        """The number of data, control and invalid edges, including those in bodies.

        Back edges and state links are not counted.
        """
        count = 0
        for scope in self.scopes():
            nodes = scope.graph.nodes.values()
            count += sum([port.source is not None for node in nodes for port in node.inputs])
            count += sum([len(node.control_dependencies) for node in nodes])
            count += len(scope.graph.invalid_edges)
        return count


def _infer_module(node: Node) -> str:
    """Return the module path in the node's name, or else in the names of its fused layers."""
    module = parse_module_path(node.name, node.op)
    attribute = node.dialect_spec.attributes.fused_layers_attr
    if module or attribute is None:
        return module
    layers = str(node.attrs.get(attribute, "")).split(",")
    return next(filter(None, (parse_module_path(name, node.op) for name in layers)), "")


def _is_topologically_sorted(nodes: Iterable[Node]) -> bool:
    visited: set[int | None] = {None}
    for node in nodes:
        for input_port in node.inputs:
            if input_port.source not in visited:
                return False
        if node.control_dependencies and not visited.issuperset(node.control_dependencies):
            return False
        visited.add(node.key)
    return True
