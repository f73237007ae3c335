"""The values at the inputs and outputs of an extracted subgraph during a run of its model."""

import sys
import zipfile
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from irdot.errors import UsageError
from irdot.graph import Graph, OutputRef
from irdot.graph.codec import Array
from irdot.graph.interface import IOSpec
from irdot.graph.subgraph import create_output_node
from irdot.runtimes.process_runner import ProcessRunner
from irdot.runtimes.runner import Runner
from irdot.support.signal_handling import cleanup_on_termination
from irdot.verification.inputs.input_binding import Feeds
from irdot.verification.inputs.input_loading import Inputs
from irdot.verification.inputs.input_retry import get_timeout_seconds, run_with_input_retry
from irdot.verification.localization.partitioning import Partition, Partitioner
from irdot.verification.result import Note


def compute_subgraph_io(
    model: Graph, subgraph: Graph, inputs: Inputs, shapes: Mapping[str, Sequence[int]]
) -> tuple[dict[str, Array], list[Note]]:
    """Return the arrays by the input and output names of `subgraph`, and notes on `inputs`."""
    refs = _map_io_to_model_tensors(model, subgraph)
    with cleanup_on_termination(), ProcessRunner(model) as runner:
        runner.timeout = get_timeout_seconds(model, inputs)
        values, notes = run_with_input_retry(
            model,
            inputs,
            shapes,
            lambda feeds: _compute_tensors(model, [*refs.values()], feeds, runner),
        )
    return {name: _convert_for_npz(name, value) for name, value in zip(refs, values)}, notes


def write_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    """Write an .npz. `numpy.savez` takes names as keywords, so it cannot save ``file``."""
    with zipfile.ZipFile(path, "x") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _map_io_to_model_tensors(model: Graph, subgraph: Graph) -> dict[str, OutputRef]:
    """Return the tensor of `model` for each input and output name of `subgraph`."""
    inputs, outputs = subgraph.interface
    io_refs = [(spec, OutputRef(spec.node.key, 0)) for spec in inputs]
    io_refs += [(spec, ref) for spec in outputs for ref in spec.node.producer_refs]
    refs: dict[str, OutputRef] = {}
    for spec, ref in io_refs:
        if ref.node_key not in model.nodes:  # a new input: find the tensor that it replaces
            edge = subgraph.consumers[ref.node_key][0]
            ref = model.nodes[edge.target].inputs[edge.target_port].output_ref or ref
        name = _get_runtime_name(spec)
        if refs.setdefault(name, ref) != ref:
            raise UsageError(
                f"two inputs or outputs of the subgraph are named '{name}', so an .npz cannot "
                "hold both; choose a larger subgraph"
            )
    return refs


def _get_runtime_name(spec: IOSpec) -> str:
    """Return the name under which a runtime exposes `spec`: its tensor's, even if numeric."""
    return spec.names[0] if spec.names and spec.name not in spec.names else spec.name


def _compute_tensors(
    model: Graph, refs: list[OutputRef], feeds: Feeds, runner: Runner
) -> list[Any]:
    """Return the values of `refs` for the single sample in `feeds`, running only upstream ops."""
    if len(feeds) > 1:
        raise UsageError(f"extract saves the values of one sample, and inputs has {len(feeds)}")
    keys = count(max(model.nodes) + 1)
    probes = [create_output_node(model, next(keys), "probe", ref) for ref in refs]
    kept_nodes = [node for node in model.nodes.values() if node.role not in ("output", "assign")]
    inputs = {
        OutputRef(spec.node.key, 0): [array]
        for spec, array in zip(model.interface.inputs, feeds[0])
    }
    partitioner = Partitioner(
        model.replace([*kept_nodes, *probes]), inputs, budget_bytes=sys.maxsize
    )
    # The partitioner has rewired each probe on a variable to the variable's initial value.
    probed_refs = [partitioner.graph.nodes[probe.key].producer_refs[0] for probe in probes]
    values = partitioner.initial_values
    requested_refs = [ref for ref in probed_refs if ref not in values]
    partition = Partition(partitioner.ops, requested_refs, live_out=[], dead_after=[])
    loaded = partitioner.load_partition(runner, partition, values, (), requested_refs)
    values = values | loaded.run(values, sample_count=1)
    return [values[ref][0] for ref in probed_refs]


def _convert_for_npz(name: str, value: Any) -> Array:
    """Return `value` as an array that can be saved without pickling."""
    if not isinstance(value, np.ndarray):
        raise UsageError(f"'{name}' is not a tensor, so an .npz cannot hold it; choose other nodes")
    return value.astype(str) if value.dtype.kind == "O" else value
