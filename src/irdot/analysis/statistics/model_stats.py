"""Counts and sizes of one model."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from irdot import lazy_reporting
from irdot.analysis.constants.lazy_layer_table import LazyLayerTable
from irdot.analysis.statistics.mac_count import count_macs, has_macs
from irdot.analysis.statistics.parameters import iter_model_constants
from irdot.analysis.statistics.timings import (
    PrecisionTiming,
    Timing,
    collect_timings,
    find_slowest,
    group_by_precision,
    sum_time_by_op,
)
from irdot.analysis.statistics.weight_sizes import ConstantSize, compute_stored_bytes
from irdot.analysis.structure.repeated_blocks import find_repeated_blocks
from irdot.graph import UNKNOWN, Attrs, Graph, Node, Tensor, TensorType, count_elements
from irdot.graph.path_redaction import redact_entries
from irdot.support.key_matching import group_by
from irdot.support.memory_control import suspend_gc

LARGEST_CONSTANT_COUNT = 5


class NodeTensor(NamedTuple):
    """A node and one of its tensors."""

    name: str
    op: str
    tensor: Tensor
    size: int = 0  # bytes, of a constant


class WeightTotal(NamedTuple):
    parameters: int
    size: int  # bytes


class BlockSummary(NamedTuple):
    title: str
    repeats: int  # the number of instances
    nodes: int  # in one instance, without constants
    first: str  # the name of its first node


class Stats(NamedTuple):
    """Model statistics. Counts include each body once, regardless of how often it runs."""

    name: str
    format: str
    nodes: int
    edges: int
    depth: int  # nodes on the longest path of the top graph
    bodies: int
    inputs: list[NodeTensor]
    outputs: list[NodeTensor]
    variables: Mapping[str, Tensor]  # the state that is kept between runs
    opsets: list[str]
    metadata: Attrs
    provenance: Attrs
    ops: Mapping[str, int]  # most frequent first
    weights: Mapping[str, WeightTotal]  # by element type, largest first
    stored_bytes: int  # shared byte ranges count once
    largest: list[NodeTensor]
    macs: int  # multiply-accumulates
    macs_covered: int  # how many of `macs_nodes` have a known count
    macs_nodes: int  # the number of nodes that perform MACs
    tensors: int
    dynamic_tensors: int
    unknown_tensors: int  # with neither shape nor dtype
    dynamism_starts: list[NodeTensor]  # the nodes that introduce dynamic shapes
    microseconds: Mapping[str, float]  # by op, from an execution graph
    blocks: list[BlockSummary]
    layers: LazyLayerTable  # computed on first use
    precisions: Mapping[str, PrecisionTiming]  # of an execution graph
    slowest: list[Timing]

    @property
    def parameters(self) -> int:
        return sum(total.parameters for total in self.weights.values())

    @property
    def weight_bytes(self) -> int:
        return sum(total.size for total in self.weights.values())

    def __str__(self) -> str:
        return lazy_reporting.format_stats(self)


def compute_stats(graph: Graph) -> Stats:
    with suspend_gc():
        graphs = [scope.graph for scope in graph.scopes()]
        nodes = [node for subgraph in graphs for node in subgraph.nodes.values()]
        ops = Counter([node.op for node in nodes])
        constants = list(iter_model_constants(graph))
        mac_counts = [
            count_macs(subgraph, n)
            for subgraph in graphs
            for n in subgraph.nodes.values()
            if has_macs(subgraph, n)
        ]
        types = Counter([tensor.type for node in nodes for tensor in node.outputs])
        unknown_count = types.pop(UNKNOWN.type, 0)
        dynamic_types = {(shape, dtype) for shape, dtype in types if count_elements(shape) is None}
        node_timings = collect_timings(nodes)
        return Stats(
            name=graph.title,
            format=f"{graph.format} v{graph.version}" if graph.version else graph.format,
            nodes=len(nodes),
            edges=graph.edge_count,
            depth=_compute_depth(graph),
            bodies=len(graphs) - 1,
            inputs=[NodeTensor(io.name, io.node.op, io.tensor) for io in graph.interface.inputs],
            outputs=[NodeTensor(io.name, io.node.op, io.tensor) for io in graph.interface.outputs],
            variables={name: variable.tensor for name, variable in graph.variables.items()},
            opsets=_list_opsets(graph, nodes),
            metadata=redact_entries(graph.metadata),
            provenance=redact_entries(graph.provenance),
            ops=dict(sorted(ops.items(), key=lambda item: (-item[1], item[0]))),
            weights=_sum_weights_by_dtype(constants),
            stored_bytes=compute_stored_bytes(constants),
            largest=_find_largest_constants(constants),
            macs=sum(count or 0 for count in mac_counts),
            macs_covered=len(mac_counts) - mac_counts.count(None),
            macs_nodes=len(mac_counts),
            tensors=types.total() + unknown_count,
            dynamic_tensors=sum(types[tensor_type] for tensor_type in dynamic_types),
            unknown_tensors=unknown_count,
            dynamism_starts=[
                n
                for subgraph in graphs
                for n in _find_dynamism_sources(subgraph, dynamic_types, subgraph is graph)
            ],
            microseconds=sum_time_by_op(node_timings),
            blocks=[block for subgraph in graphs for block in _summarize_blocks(subgraph)],
            layers=LazyLayerTable(graph),
            precisions=group_by_precision(node_timings),
            slowest=find_slowest(node_timings),
        )


def _list_opsets(graph: Graph, nodes: list[Node]) -> list[str]:
    """Return the opsets that `graph` imports, or else the versions of `nodes`."""
    if graph.opsets:
        default_domain = graph.dialect_spec.version_namespace
        return [
            f"{domain or default_domain}:{number}"
            for domain, number in sorted(graph.opsets.items())
        ]
    versions = {node.version for node in nodes if node.version}
    return sorted(
        set(map(graph.dialect_spec.get_opset_name, versions)),
        key=lambda version: (len(version), version),
    )


def _sum_weights_by_dtype(constants: list[ConstantSize]) -> dict[str, WeightTotal]:
    totals = {
        dtype: WeightTotal(sum(c.parameters for c in group), sum(c.size for c in group))
        for dtype, group in group_by(constants, lambda constant: constant.dtype).items()
    }
    return dict(sorted(totals.items(), key=lambda item: -item[1].size))


def _find_largest_constants(constants: list[ConstantSize]) -> list[NodeTensor]:
    """Return the largest `constants`. Weights embedded in a legacy IR layer have no tensor."""
    return [
        _to_node_tensor(c.node, c.node.outputs if c.node.role == "const" else (), c.size)
        for c in heapq.nlargest(LARGEST_CONSTANT_COUNT, constants, key=lambda c: c.size)
    ]


def _summarize_blocks(graph: Graph) -> Iterator[BlockSummary]:
    for block in find_repeated_blocks(graph):
        first = graph.nodes[block.instances[0][0]]
        yield BlockSummary(block.title, len(block.instances), block.size, first.name)


def _to_node_tensor(node: Node, tensors: tuple[Tensor, ...], size: int = 0) -> NodeTensor:
    return NodeTensor(node.name, node.op, tensors[0] if tensors else Tensor(), size)


def _compute_depth(graph: Graph) -> int:
    depths: dict[int | None, int] = {}
    for node in graph.order:
        input_depths = [depths.get(input_port.source, 0) for input_port in node.inputs]
        depths[node.key] = max(input_depths) + 1 if input_depths else 1
    return max(depths.values(), default=0)


def _find_dynamism_sources(
    graph: Graph, dynamic_types: set[TensorType], is_top_graph: bool
) -> Iterator[NodeTensor]:
    """Yield the nodes that introduce dynamic shapes: data-dependent, or with none upstream."""
    if not dynamic_types:
        return
    dynamic_keys: set[int | None] = set()
    for node in graph.order:
        has_dynamic_input = not dynamic_keys.isdisjoint(
            [input_port.source for input_port in node.inputs]
        )
        if has_dynamic_input:
            dynamic_keys.add(node.key)
        if not has_dynamic_input or node.spec.has_data_dependent_shape:
            tensors = tuple([tensor for tensor in node.outputs if tensor.type in dynamic_types])
            if tensors:
                dynamic_keys.add(node.key)
                if is_top_graph or node.role != "input":
                    yield _to_node_tensor(node, tensors)
