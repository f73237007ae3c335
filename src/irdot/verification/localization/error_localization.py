"""Adding the layers and the sources of NaN and inf to a result whose outputs are compared."""

import math
from collections.abc import Iterator, Mapping, Set
from concurrent.futures import Executor
from pathlib import Path
from typing import NamedTuple

from irdot.compare.diff import Diff
from irdot.compare.weights.byte_comparison import ProgressCallback, ProgressTracker
from irdot.errors import RunError
from irdot.graph import Graph, OutputRef
from irdot.runtimes.runner import Runner
from irdot.support import limits
from irdot.verification.inputs.input_binding import Feeds
from irdot.verification.localization.layer_ranking import (
    FLOAT32_NOISE_FLOOR,
    LayerResultBuilder,
    get_own_error,
    rank_layers,
)
from irdot.verification.localization.layerwise_comparison import LayerwiseComparator
from irdot.verification.localization.nonfinite_detection import NonFiniteDetector
from irdot.verification.localization.partitioning import Partitioner, PartitionExecutor
from irdot.verification.localization.tensor_matching import TensorMatcher
from irdot.verification.result import LayerResult, NonFiniteSource, Note, OutputResult, Verification


class ModelUnderTest(NamedTuple):
    graph: Graph
    path: Path | None  # a file from which a runtime reads this graph, if there is one
    runner: Runner


def _create_executor(tested: ModelUnderTest, feeds: Feeds) -> PartitionExecutor:
    specs = tested.graph.interface.inputs
    inputs = {OutputRef(spec.node.key, 0): values for spec, values in zip(specs, zip(*feeds))}
    return PartitionExecutor(
        Partitioner(tested.graph, inputs, limits.MAX_PARTITION_BYTES), tested.runner, len(feeds)
    )


def localize_nonfinite_values(
    result: Verification, tested: ModelUnderTest, feeds: Feeds, progress: ProgressCallback | None
) -> None:
    executor = _create_executor(tested, feeds)
    detector, tracker = NonFiniteDetector(executor.partitioner, 0), ProgressTracker(progress)
    tracker.total_bytes = len(executor.partitioner.partitions)
    try:
        for partition in executor.partitioner.partitions:
            if "NaN" not in detector.sources:
                detector.scan_partition(
                    partition, executor.live_values, executor.run_next_partition()
                )
                result.tensors += len(partition.probed_outputs)
            tracker.advance(1)
    except RunError as error:
        result.notes.append(Note("probing_failed", (error.message,)))
    result.odd = list(detector.sources.values())


def localize_errors(
    result: Verification,
    tested_models: list[ModelUnderTest],
    feeds: list[Feeds],
    diff: Diff,
    output_matches: Mapping[int, int],
    pool: Executor,
    progress: ProgressCallback | None,
) -> None:
    """Fill in the layers of `result`. `output_matches` maps reference to candidate indices."""
    reference, candidate = map(_create_executor, tested_models, feeds)
    reference_refs = _get_output_refs(reference.partitioner.graph)
    candidate_refs = _get_output_refs(candidate.partitioner.graph)
    output_matches = {
        i: j for i, j in output_matches.items() if i in reference_refs and j in candidate_refs
    }
    matcher = TensorMatcher(
        diff, {candidate_refs[j]: reference_refs[i] for i, j in output_matches.items()}
    )
    comparator = LayerwiseComparator(reference, candidate, matcher)
    tracker = ProgressTracker(progress)
    tracker.total_bytes = len(candidate.partitioner.partitions)
    failures = []
    try:
        comparator.run(pool, lambda: tracker.advance(1))
    except RunError as error:
        failures.append(Note("probing_failed", (error.message,)))
    if comparator.failure:
        failures.append(Note("injection_failed", (comparator.failure,)))
    result.notes += failures
    builder = LayerResultBuilder(candidate.partitioner.graph, comparator.injected_refs, diff)
    layers = [
        builder.build_layer(ref, own_error, error)._replace(clipping=clipping)
        for ref, own_error, error, clipping in comparator.measurements
    ]
    if any(output.shapes for output in result.outputs):
        layers += _iter_first_shape_mismatch(matcher, candidate.partitioner, builder)
    if not failures and all(get_own_error(layer) <= FLOAT32_NOISE_FLOOR for layer in layers):
        outputs = {candidate_refs[j]: result.outputs[i] for i, j in output_matches.items()}
        layers += _iter_unmeasured_output_layers(outputs, comparator.injected_refs, builder)
    position = candidate.partitioner.position
    result.layers = rank_layers(sorted(layers, key=lambda layer: position.get(layer.keys[-1], 0)))
    result.suspects = builder.find_suspects(result.layers)
    result.paired = len(comparator.measurements)
    result.tensors = sum(
        len(partition.probed_outputs) for partition in candidate.partitioner.partitions
    )
    result.odd = [
        source
        for detector in comparator.nonfinite_detectors
        for source in detector.sources.values()
    ]
    if not any(o.nan or o.infinite or o.reference_nonfinite_count for o in result.outputs):
        result.odd = _drop_shared_sources(result.odd)


def _drop_shared_sources(sources: list[NonFiniteSource]) -> list[NonFiniteSource]:
    """Return `sources` without those that the reference has too, such as an unselected log(0)."""
    reference_sources = {(source.kind, source.values) for source in sources if source.model == 0}
    return [source for source in sources if (source.kind, source.values) not in reference_sources]


def _get_output_refs(graph: Graph) -> dict[int, OutputRef]:
    """Return the tensor of each connected output of `graph`, by the index of that output."""
    return {i: ref for i, node in enumerate(graph.outputs) for ref in node.producer_refs[:1]}


def _iter_first_shape_mismatch(
    matcher: TensorMatcher, partitioner: Partitioner, builder: LayerResultBuilder
) -> Iterator[LayerResult]:
    """Yield the earliest layer whose output size differs; later mismatches follow from it."""
    if matcher.shape_mismatches:
        ref = min(matcher.shape_mismatches, key=lambda ref: partitioner.position[ref.node_key])
        yield builder.build_layer(ref, math.inf, math.inf)._replace(
            shapes=matcher.shape_mismatches[ref]
        )


def _iter_unmeasured_output_layers(
    outputs: Mapping[OutputRef, OutputResult],
    injected_refs: Set[OutputRef],
    builder: LayerResultBuilder,
) -> Iterator[LayerResult]:
    """Yield the last layer of each output that differs in an unmeasured constant, type or shape."""
    for ref, output in outputs.items():
        if not output.agrees and (ref not in injected_refs or output.shapes):
            error = math.inf if output.error is None else output.error
            yield builder.build_layer(ref, error, error)._replace(shapes=output.shapes)
