"""Measuring the own error of each layer.

A cumulative error says little about its source. So the reference's value is injected at every
matched tensor of the candidate, and each layer's output is compared with the reference's. Only a
faulty layer then has a large error.
"""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from typing import NamedTuple

from irdot.errors import RunError
from irdot.graph import Node, OutputRef
from irdot.verification.error_metrics import SampleArrays, compute_error_after_scaling
from irdot.verification.localization.clipping import find_worst_clipping
from irdot.verification.localization.layer_ranking import FLOAT32_NOISE_FLOOR
from irdot.verification.localization.nonfinite_detection import NonFiniteDetector
from irdot.verification.localization.partitioning import (
    LoadedPartition,
    Partition,
    PartitionExecutor,
    update_live_values,
)
from irdot.verification.localization.tensor_candidates import MatchReason
from irdot.verification.localization.tensor_matching import TensorMatch, TensorMatcher
from irdot.verification.result import Clipping

_BASELINE_QUANTILE = 0.75  # of the nonzero own errors of a partition
_SUSPECT_ERROR_RATIO = 10  # an own error above this multiple of the baseline is suspect
_QUANTIZATION_NOISE = 1e-3  # a baseline above this indicates a quantized model
_LARGE_ERROR = 0.3  # an own error above this is suspect whatever the baseline
_MAX_COMPENSATION_HOPS = 5  # matched tensors between a change of representation and its inverse
# An own error is compensated if less than this fraction remains without the injections upstream.
_COMPENSATED_FRACTION = 0.3
# Unmatched reference values are evicted up to this quantile of the positions of the matched ones.
# The maximum would let a single distant match evict values that are still needed.
_EVICTION_QUANTILE = 0.9
_MAX_CLIPPING_LAYERS = 16  # the worst layers of a partition, for which clipping is measured


class TensorMeasurement(NamedTuple):
    """The errors at one matched tensor of the candidate."""

    ref: OutputRef
    own_error: float
    error: float
    clipping: Clipping | None = None


class LayerwiseComparator:
    """Runs the candidate partition by partition, with the reference as far ahead as needed."""

    def __init__(
        self, reference: PartitionExecutor, candidate: PartitionExecutor, matcher: TensorMatcher
    ) -> None:
        self._reference, self._candidate, self._matcher = reference, candidate, matcher
        self._unmatched_values: dict[OutputRef, SampleArrays] = {}  # of the reference
        self._live_values = dict(candidate.live_values)  # inputs of the next injected run
        self.injected_refs: set[OutputRef] = set()
        self.measurements: list[TensorMeasurement] = []
        self.failure: str | None = None  # the runtime's message if an injected run has failed
        self.nonfinite_detectors = (
            NonFiniteDetector(reference.partitioner, 0),
            NonFiniteDetector(candidate.partitioner, 1),
        )

    def run(self, pool: Executor, progress: Callable[[], None]) -> None:
        for partition in self._candidate.partitioner.partitions:
            reference_future = pool.submit(
                self._advance_reference, self._count_required_reference_ops(partition)
            )
            inputs = self._candidate.live_values
            outputs = self._candidate.run_next_partition()
            self.nonfinite_detectors[1].scan_partition(partition, inputs, outputs)
            reference_future.result()
            probed_values = {
                ref: outputs[ref] for ref in partition.probed_outputs if ref in outputs
            }
            matches = self._matcher.match_tensors(self._unmatched_values, probed_values)
            del inputs, outputs, probed_values  # the injected run needs as much memory again
            self._evict_reference_values(matches)
            self._measure_own_errors(partition, matches)
            progress()

    def _count_required_reference_ops(self, partition: Partition) -> int:
        """Return how many ops of the reference must have run before `partition` can be matched."""
        reference, candidate = self._reference.partitioner, self._candidate.partitioner
        if partition is candidate.partitions[-1]:
            return len(reference.ops)
        proposed_refs = (
            reference_ref
            for ref in partition.probed_outputs
            for reference_ref in self._matcher.proposals.get(ref, ())
        )
        positions = [
            reference.position[key] + 1 for key, _ in proposed_refs if key in reference.position
        ]
        fraction = (candidate.position[partition.nodes[-1].key] + 1) / len(candidate.ops)
        return max(positions, default=math.ceil(fraction * len(reference.ops)))

    def _advance_reference(self, op_count: int) -> None:
        while self._reference.executed_op_count < op_count:
            partition, inputs = self._reference.next_partition, self._reference.live_values
            values = self._reference.run_next_partition()
            self.nonfinite_detectors[0].scan_partition(partition, inputs, values)
            self._unmatched_values.update(
                (ref, values[ref]) for ref in partition.probed_outputs if ref in values
            )

    def _evict_reference_values(self, matches: Mapping[OutputRef, TensorMatch]) -> None:
        """Drop the reference values that no later partition is likely to match."""
        position, candidate = self._reference.partitioner.position, self._candidate
        positions = sorted(position[match.reference_ref.node_key] for match in matches.values())
        evicted_position = positions[int(len(positions) * _EVICTION_QUANTILE)] if positions else -1
        pending_refs = {
            reference_ref
            for (key, _), reference_refs in self._matcher.proposals.items()
            if candidate.partitioner.position.get(key, -1) >= candidate.executed_op_count
            for reference_ref in reference_refs
        }
        matched_refs = {match.reference_ref for match in matches.values()}
        self._unmatched_values = {
            ref: values
            for ref, values in self._unmatched_values.items()
            if ref not in matched_refs
            and (ref in pending_refs or position[ref.node_key] > evicted_position)
        }

    def _measure_own_errors(
        self, partition: Partition, matches: dict[OutputRef, TensorMatch]
    ) -> None:
        injected_values = self._live_values | {
            ref: match.cast_reference_values() for ref, match in matches.items()
        }
        try:
            loaded, outputs, own_errors = self._run_with_injections(
                partition, injected_values, matches
            )
            if compensated := self._find_compensated_tensors(
                partition, loaded, injected_values, matches, outputs, own_errors
            ):
                matches = {ref: match for ref, match in matches.items() if ref not in compensated}
                injected_values = {
                    ref: values for ref, values in injected_values.items() if ref not in compensated
                }
                _, outputs, own_errors = self._run_with_injections(
                    partition, injected_values, matches
                )
        except RunError as error:
            self.failure = self.failure or error.message
            self._live_values = dict(self._candidate.live_values)
            return
        self._candidate.runner.unload()
        self.injected_refs.update(matches)
        graph = self._candidate.partitioner.graph
        worst = sorted(matches, key=lambda ref: -own_errors[ref])[:_MAX_CLIPPING_LAYERS]
        for ref, match in matches.items():
            clipping = None
            if ref in worst and own_errors[ref] > FLOAT32_NOISE_FLOOR:
                clipping = find_worst_clipping(graph, ref, self.injected_refs, injected_values)
            self.measurements.append(TensorMeasurement(ref, own_errors[ref], match.error, clipping))
        self._live_values = update_live_values(
            self._live_values, partition, outputs | injected_values
        )

    def _run_with_injections(
        self,
        partition: Partition,
        injected_values: dict[OutputRef, SampleArrays],
        matches: dict[OutputRef, TensorMatch],
    ) -> tuple[LoadedPartition, dict[OutputRef, SampleArrays], dict[OutputRef, float]]:
        """Return the loaded partition, its outputs, and the own error at each of `matches`."""
        loaded = self._candidate.partitioner.load_partition(
            self._candidate.runner, partition, injected_values, matches, matches
        )
        outputs = loaded.run(injected_values, self._candidate.sample_count)
        own_errors = {ref: match.compute_error(outputs[ref]) for ref, match in matches.items()}
        return loaded, outputs, own_errors

    def _find_compensated_tensors(
        self,
        partition: Partition,
        loaded: LoadedPartition,
        injected_values: dict[OutputRef, SampleArrays],
        matches: dict[OutputRef, TensorMatch],
        outputs: dict[OutputRef, SampleArrays],
        own_errors: dict[OutputRef, float],
    ) -> set[OutputRef]:
        """Return the matched tensors whose change of representation a later layer compensates.

            reference: t = Mul(x, 1), y = Div(t, 1)
            candidate: t = Mul(x, 8), y = Div(t, 8)

        Both ops seem faulty. But without an injection at `t`, `y` is correct, which does not happen
        after a real fault.
        """
        errors = sorted(error for error in own_errors.values() if error > 0)
        # With few errors, the quantile could lie on the one path that is to be tested.
        has_baseline = len(errors) > 2 * _MAX_COMPENSATION_HOPS
        baseline_error = errors[int(len(errors) * _BASELINE_QUANTILE)] if has_baseline else 0.0
        suspects = {
            ref
            for ref, error in own_errors.items()
            if error > max(_SUSPECT_ERROR_RATIO * baseline_error, FLOAT32_NOISE_FLOOR)
            or error > _LARGE_ERROR
        }
        start_refs = {ref for ref in suspects if matches[ref].reason != MatchReason.OUTPUT}
        # Quantization noise is never compensated, and testing every suspect would be slow.
        if baseline_error > _QUANTIZATION_NOISE:
            start_refs = {
                ref
                for ref in start_refs
                if own_errors[ref] > _LARGE_ERROR
                or _is_rescaled(matches[ref], outputs[ref], own_errors[ref])
            }
        paths = _find_compensation_paths(partition.nodes, matches, start_refs, suspects)
        compensated: set[OutputRef] = set()
        # These get the candidate's values instead of the reference's, one hop further in each run.
        released_refs = {ref for path in paths.values() for ref in path}
        for _ in range(min(max(map(len, paths.values()), default=0), _MAX_COMPENSATION_HOPS)):
            if any(
                [a.shape for a in outputs[ref]] != [a.shape for a in injected_values[ref]]
                for ref in released_refs
            ):
                break
            outputs = loaded.run(
                injected_values | {ref: outputs[ref] for ref in released_refs},
                self._candidate.sample_count,
            )
            for end_ref in list(paths):
                remaining_error = matches[end_ref].compute_error(outputs[end_ref])
                if remaining_error < _COMPENSATED_FRACTION * own_errors[end_ref]:
                    path = paths.pop(end_ref)
                    threshold = _COMPENSATED_FRACTION * min(
                        own_errors[end_ref], max(own_errors[ref] for ref in path)
                    )
                    compensated.update(
                        ref for ref in path if matches[ref].compute_error(outputs[ref]) > threshold
                    )
        return {ref for ref in compensated if matches[ref].reason != MatchReason.OUTPUT}


def _is_rescaled(match: TensorMatch, values: SampleArrays, error: float) -> bool:
    """Return whether a per-channel scale and shift of `values` remove over half of `error`."""
    return (
        match.quantization is None
        and compute_error_after_scaling(match.reference_values, values) < error / 2
    )


def _find_compensation_paths(
    nodes: list[Node],
    matches: Mapping[OutputRef, TensorMatch],
    start_refs: set[OutputRef],
    suspects: set[OutputRef],
) -> dict[OutputRef, set[OutputRef]]:
    """Return for each suspect shortly after `start_refs` the matched tensors on the way to it."""
    if not start_refs or len(suspects) < 2:
        return {}
    upstream_hops: dict[int, dict[OutputRef, int]] = {}  # by node key, hops to those tensors
    paths = {}
    for node in nodes:
        hops_by_ref: dict[OutputRef, int] = {}
        for ref in node.producer_refs:
            inherited = upstream_hops.get(ref.node_key, {})
            if ref in matches:
                inherited = {
                    upstream_ref: hops + 1
                    for upstream_ref, hops in inherited.items()
                    if hops < _MAX_COMPENSATION_HOPS
                }
                if ref in start_refs or not start_refs.isdisjoint(inherited):
                    inherited[ref] = 1
            hops_by_ref |= inherited
        upstream_hops[node.key] = hops_by_ref
        for output_ref in node.output_refs:
            if output_ref in suspects and not start_refs.isdisjoint(hops_by_ref):
                paths[output_ref] = set(hops_by_ref)
    return paths
