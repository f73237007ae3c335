"""Splitting a model into partitions that fit a memory budget, with inner tensors as outputs."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from irdot.graph import (
    DTYPES,
    DYNAMIC,
    NUMPY_NAMES,
    SHARED_MEMORY_KEY,
    Graph,
    Input,
    Node,
    OutputRef,
    Tensor,
    are_incompatible,
    get_bit_width,
    is_static,
)
from irdot.graph.subgraph import AddGraphIO, cut_subgraph
from irdot.graph.traversal import find_reachable, find_upstream, get_producer_keys
from irdot.graph.value_kinds import classify_values
from irdot.runtimes.runner import Runner
from irdot.verification.error_metrics import SampleArrays
from irdot.verification.inputs.input_loading import get_numpy_dtype


class Partition(NamedTuple):
    nodes: list[Node]  # in topological order, without constants
    probed_outputs: list[OutputRef]  # its tensors on the data path
    live_out: list[OutputRef]  # its tensors that later partitions consume
    dead_after: list[OutputRef]  # the tensors of which it has the last use


class Partitioner:
    """Partitions one model. Every variable has its initial value, as in a first inference."""

    def __init__(
        self, model: Graph, inputs: Mapping[OutputRef, SampleArrays], budget_bytes: int
    ) -> None:
        """`budget_bytes` limits the tensors of one partition, summed over all samples."""
        self.graph = graph = _replace_reads_with_initial_values(model)
        self.value_kinds = classify_values(graph)
        sink_keys = [node.key for node in model.nodes.values() if node.role in ("output", "assign")]
        sink_keys += [node.key for node in model.nodes.values() if node.spec.nesting_delta]
        live_keys = find_reachable(
            sink_keys,
            lambda key: [
                *get_producer_keys(graph.nodes[key]),
                *graph.nodes[key].control_dependencies,
            ],
        )
        self.ops = [
            node
            for node in graph.order
            if node.key in live_keys and node.role == "op" and node.key not in graph.constants
        ]
        self.position = {node.key: index for index, node in enumerate(self.ops)}
        self.initial_values = {**inputs, **_create_zero_state(graph, inputs)}
        self._last_use: dict[OutputRef, int] = {}
        for node in (graph.nodes[key] for key in live_keys):
            position = self.position.get(node.key, -1)
            for ref in node.producer_refs:
                self._last_use[ref] = max(self._last_use.get(ref, -1), position)
        self.partitions = self._plan_partitions(budget_bytes, inputs)

    def get_tensor(self, ref: OutputRef) -> Tensor:
        return self.graph.nodes[ref.node_key].outputs[ref.output_index]

    def load_partition(
        self,
        runner: Runner,
        partition: Partition,
        values: Mapping[OutputRef, SampleArrays],
        injected_refs: Iterable[OutputRef],
        requested_refs: Iterable[OutputRef],
    ) -> LoadedPartition:
        """Load `partition` into `runner`, to output `requested_refs` and its live-out tensors.

        The consumers of each of `injected_refs` read it from a new input instead of its producer.
        `values` gives the shape and the dtype of every input.
        """
        graph = self.graph

        def describe_input(ref: OutputRef, index: int) -> tuple[str, Tensor]:
            name = f"irdot input {index}"
            tensor = _infer_input_type(values[ref], self.get_tensor(ref), graph)
            return name, tensor._replace(names=(name,))

        outputs = {
            ref: self._get_output_name(ref) for ref in (*requested_refs, *partition.live_out)
        }
        refs = [*outputs, *[ref for node in partition.nodes for ref in node.producer_refs]]
        constant_keys = find_upstream(graph, [key for key, _ in refs if key in graph.constants])
        nodes = [graph.nodes[key] for key in sorted(constant_keys)]
        nodes += [
            _drop_inferred_shapes(node)._replace(control_dependencies=())
            for node in partition.nodes
        ]
        subgraph = cut_subgraph(
            graph, nodes, AddGraphIO(describe_input, outputs, set(injected_refs))
        )
        if outputs:
            runner.load(subgraph.graph, skip_optimizations=True)
        return LoadedPartition(runner, subgraph.cut_tensors, list(outputs))

    def _get_output_name(self, ref: OutputRef) -> str:
        names = self.get_tensor(ref).names
        return names[0] if names else f"irdot output {ref.node_key}.{ref.output_index}"

    def _plan_partitions(
        self, budget_bytes: int, inputs: Mapping[OutputRef, SampleArrays]
    ) -> list[Partition]:
        """Return the partitions. One ends at the budget, unless an unexposable tensor is live."""
        estimator = _SizeEstimator(inputs)
        last_dependent = {
            key: index for index, node in enumerate(self.ops) for key in node.control_dependencies
        }
        spans, start, total_bytes, min_end_index = [], 0, 0, -1
        for index, node in enumerate(self.ops):
            min_end_index = max(min_end_index, last_dependent.get(node.key, -1))  # in-place writes
            for ref in self._get_used_outputs(node):
                total_bytes += estimator.estimate_bytes(self.get_tensor(ref))
                if not _can_expose(self.graph, self.get_tensor(ref)):
                    min_end_index = max(min_end_index, self._last_use[ref])
            is_last = index == len(self.ops) - 1
            if is_last or (total_bytes >= budget_bytes and index >= min_end_index):
                spans.append(range(start, index + 1))
                start, total_bytes = index + 1, 0
        return [self._build_partition(span) for span in spans]

    def _build_partition(self, span: range) -> Partition:
        nodes = self.ops[span.start : span.stop]
        outputs = [ref for node in nodes for ref in self._get_used_outputs(node)]
        consumed_refs = {producer_ref for node in nodes for producer_ref in node.producer_refs}
        return Partition(
            nodes,
            [ref for ref in outputs if self._should_probe(ref)],
            [ref for ref in outputs if self._last_use[ref] >= span.stop],
            [ref for ref in consumed_refs if self._last_use[ref] < span.stop],
        )

    def _get_used_outputs(self, node: Node) -> list[OutputRef]:
        return [ref for ref in node.output_refs if ref in self._last_use]

    def _should_probe(self, ref: OutputRef) -> bool:
        """Return whether `ref` is comparable data, and not a quantizer's integers or parameters."""
        spec, tensor = self.graph.nodes[ref.node_key].spec, self.get_tensor(ref)
        if (
            self.value_kinds[ref.node_key] != "data"
            or not _can_expose(self.graph, tensor)
            or tensor.dtype == "string"
        ):
            return False
        return spec.family != "quantization" or (
            not ref.output_index and (get_bit_width(tensor.dtype) or 32) > 8
        )


class LoadedPartition(NamedTuple):
    """A partition that is loaded in `runner`."""

    runner: Runner
    input_refs: list[OutputRef]
    output_refs: list[OutputRef]

    def run(
        self, values: Mapping[OutputRef, SampleArrays], sample_count: int
    ) -> dict[OutputRef, SampleArrays]:
        runs = [
            self.runner.run([values[ref][index] for ref in self.input_refs])
            for index in range(sample_count if self.output_refs else 0)
        ]
        return dict(zip(self.output_refs, zip(*runs)))


class PartitionExecutor:
    """Runs the partitions of a model in order."""

    def __init__(self, partitioner: Partitioner, runner: Runner, sample_count: int) -> None:
        self.partitioner, self.runner, self.sample_count = partitioner, runner, sample_count
        # The inputs of later partitions.
        self.live_values: dict[OutputRef, SampleArrays] = dict(partitioner.initial_values)
        self.executed_op_count = 0
        self._pending = partitioner.partitions[::-1]

    @property
    def next_partition(self) -> Partition:
        return self._pending[-1]

    def run_next_partition(self) -> dict[OutputRef, SampleArrays]:
        """Run the next partition, and return its numeric probed and live-out tensors."""
        partition = self._pending.pop()
        loaded = self.partitioner.load_partition(
            self.runner, partition, self.live_values, (), partition.probed_outputs
        )
        values = loaded.run(self.live_values, self.sample_count)
        self.runner.unload()
        self.live_values = update_live_values(self.live_values, partition, values)
        self.executed_op_count += len(partition.nodes)
        return {ref: arrays for ref, arrays in values.items() if _is_numeric_array(arrays[0])}


def update_live_values(
    live_values: Mapping[OutputRef, SampleArrays],
    partition: Partition,
    outputs: Mapping[OutputRef, SampleArrays],
) -> dict[OutputRef, SampleArrays]:
    """Return the values that are live after `partition`, which has produced `outputs`."""
    dead_refs = set(partition.dead_after)
    kept = {ref: values for ref, values in live_values.items() if ref not in dead_refs}
    return kept | {ref: outputs[ref] for ref in partition.live_out}


def _is_numeric_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf"


def _can_expose(graph: Graph, tensor: Tensor) -> bool:
    """Return whether a runtime can return `tensor` as an array. Assumed for an unknown dtype."""
    if SHARED_MEMORY_KEY in tensor.rt_info:  # a copy would miss later in-place writes
        return False
    if tensor.dtype is None or tensor.dtype in ("dynamic", "string"):
        return True
    if tensor.dtype not in DTYPES:
        return False
    is_converted = tensor.dtype == "bf16" and not graph.dialect_spec.has_named_values
    return is_converted or NUMPY_NAMES[DTYPES[tensor.dtype].numpy] == tensor.dtype


def _infer_input_type(values: SampleArrays, declared: Tensor, graph: Graph) -> Tensor:
    """Return the type of a new input. IR stays dynamic: some ops reject static empty tensors."""
    observed = _infer_type_from_values(values, declared.dtype)
    fits = declared.shape and not are_incompatible(declared.shape, observed.shape)
    if fits and not graph.dialect_spec.has_named_values:
        return observed._replace(shape=declared.shape)
    return observed


def _infer_type_from_values(values: SampleArrays, dtype: str | None) -> Tensor:
    """Return the most specific type that fits `values` in all samples."""
    shapes = [np.shape(array) for array in values]
    if dtype not in DTYPES:
        dtype = NUMPY_NAMES.get(np.asarray(values[0]).dtype.name, "string")
    if len(set(map(len, shapes))) > 1:
        return Tensor(None, dtype)
    dims = [sizes[0] if len(set(sizes)) == 1 and sizes[0] else DYNAMIC for sizes in zip(*shapes)]
    return Tensor(tuple(dims), dtype)


def _drop_inferred_shapes(node: Node) -> Node:
    """Return `node` without output shapes in ONNX, whose runtime would trust irdot's inference."""
    if not node.dialect_spec.has_named_values:
        return node
    return node._replace(outputs=tuple([tensor._replace(shape=None) for tensor in node.outputs]))


def _replace_reads_with_initial_values(model: Graph) -> Graph:
    """Return `model` with each read of a variable replaced by its initial value, if it has one."""
    reads: dict[int | None, Input] = {
        node.key: Input(*node.producer_refs[0])
        for node in model.nodes.values()
        if node.role == "read" and node.producer_refs
    }
    if not reads:
        return model
    return model.replace(
        node._replace(
            inputs=tuple(reads.get(input_port.source, input_port) for input_port in node.inputs)
        )
        for node in model.nodes.values()
        if node.key not in reads
    )


def _create_zero_state(
    graph: Graph, inputs: Mapping[OutputRef, SampleArrays]
) -> dict[OutputRef, SampleArrays]:
    """Return zeros for the variables without an initial value, with size 0 for dynamic dims."""
    sample_count = max(map(len, inputs.values()), default=1)
    state: dict[OutputRef, SampleArrays] = {}
    for node in graph.nodes.values():
        if node.role == "read" and node.outputs:
            tensor = node.outputs[0]
            shape = [int(dim) if is_static(dim) else 0 for dim in tensor.shape or ()]
            zeros = np.zeros(shape, get_numpy_dtype(tensor.dtype))
            state[OutputRef(node.key, 0)] = [zeros] * sample_count
    return state


class _SizeEstimator:
    """Estimates the byte sizes of tensors with dynamic shapes from the shapes of the inputs."""

    def __init__(self, inputs: Mapping[OutputRef, SampleArrays]) -> None:
        shapes: Sequence[Any] = [np.shape(a) for values in inputs.values() for a in values]
        self._sample_count = max(map(len, inputs.values()), default=1)
        self._batch = max([shape[0] for shape in shapes if len(shape) > 1], default=1)
        self._length = max([size for shape in shapes for size in shape], default=1)
        self._last_estimate = 0

    def estimate_bytes(self, tensor: Tensor) -> int:
        """Return its size: for inputs of [2,100], ``f32[?,12,?,?]`` is ``f32[2,12,100,100]``.

        A tensor of unknown rank is assumed to be as large as the previous one.
        """
        if tensor.shape is not None:
            static_dims = [int(dim) for dim in tensor.shape if is_static(dim)]
            dynamic_dim_count = len(tensor.shape) - len(static_dims)
            element_count = math.prod(static_dims)
            if dynamic_dim_count:
                element_count *= self._batch * self._length ** min(max(dynamic_dim_count - 1, 1), 2)
            self._last_estimate = (
                self._sample_count * element_count * (get_bit_width(tensor.dtype) or 32) // 8
            )
        return self._last_estimate
