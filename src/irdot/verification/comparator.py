"""The steps of `verify`: compare the outputs of the unmodified models, then localize the error."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from irdot.compare.diff import Diff, compute_diff
from irdot.compare.matching.io_matching import match_io
from irdot.compare.options import DiffOptions
from irdot.compare.weights.byte_comparison import ProgressCallback
from irdot.dialects.generated_names import is_generated
from irdot.errors import LoadError, RunError, UsageError
from irdot.graph import Graph
from irdot.runtimes.process_runner import ProcessRunner
from irdot.runtimes.runner import Runner, RuntimeConfig
from irdot.verification.inputs.input_binding import Feeds, InputSet, iter_input_sets
from irdot.verification.inputs.input_loading import Inputs
from irdot.verification.inputs.input_retry import get_timeout_seconds
from irdot.verification.localization.error_localization import (
    ModelUnderTest,
    localize_errors,
    localize_nonfinite_values,
)
from irdot.verification.output_comparison import check_output_is_finite, compare_output
from irdot.verification.result import Note, OutputResult, Verification
from irdot.verification.seeds import find_random_ops, seed_random_ops

_MAX_LOCALIZED_SAMPLES = 4  # those with the largest output errors


class VerificationRequest(NamedTuple):
    inputs: Inputs
    input_shapes: Mapping[str, Sequence[int]]
    tolerance: float
    runtime_config: RuntimeConfig  # of the candidate, or of the only model
    progress: ProgressCallback | None = None
    always_localizes: bool = True  # if false, localization is skipped when the outputs agree
    # Called for each model in order.
    create_runner: Callable[[Graph, RuntimeConfig | None], AbstractContextManager[Runner]] = (
        ProcessRunner
    )


class ModelSource(NamedTuple):
    graph: Graph
    path: Path | None  # a file from which a runtime reads this graph, if there is one


@contextmanager
def _start_runners(
    models: Sequence[ModelSource], request: VerificationRequest
) -> Iterator[tuple[list[ModelUnderTest], Executor]]:
    with ExitStack() as stack:
        tested_models = []
        for model in models:
            config = request.runtime_config if model is models[-1] else None
            runner = stack.enter_context(request.create_runner(model.graph, config))
            runner.timeout = get_timeout_seconds(model.graph, request.inputs)
            tested_models.append(ModelUnderTest(model.graph, model.path, runner))
        pool = stack.enter_context(ThreadPoolExecutor(len(tested_models)))
        for tested in tested_models:  # runs before the pool's shutdown, which waits for its threads
            stack.callback(tested.runner.stop)
        yield tested_models, pool


def verify_single_model(model: ModelSource, request: VerificationRequest) -> Verification:
    """Return whether the outputs of `model` are finite, and where NaN or inf first appear."""
    with _start_runners([model], request) as ((tested,), pool):
        input_sets = iter_input_sets([model.graph], request.inputs, request.input_shapes, dict)
        input_set, (sample_outputs,) = _run_on_accepted_inputs(
            input_sets, [tested], pool, lambda: None
        )
        outputs = [
            check_output_is_finite(spec.name, [run[i] for run in sample_outputs])
            for i, spec in enumerate(model.graph.interface.outputs)
        ]
        result = _build_result([tested], input_set, outputs, request)
        del sample_outputs
        localize_nonfinite_values(result, tested, input_set.feeds[0], request.progress)
        return result


def verify_pair(
    reference: ModelSource, candidate: ModelSource, request: VerificationRequest
) -> Verification:
    @cache
    def get_diff() -> Diff:
        return compute_diff(reference.graph, candidate.graph, DiffOptions())

    def get_node_matches() -> Mapping[int, int]:
        return get_diff().scopes[0].pairs

    with _start_runners([reference, candidate], request) as (tested_models, pool):
        output_matches = _match_outputs(reference.graph, candidate.graph, get_node_matches)
        random_op_names = [
            node.name for tested in tested_models for node in find_random_ops(tested.graph)
        ]
        if random_op_names:
            reference_keys = {new: old for old, new in get_node_matches().items()}
            tested_models = [
                tested._replace(graph=seed_random_ops(tested.graph, key_map), path=None)
                for tested, key_map in zip(tested_models, ({}, reference_keys))
            ]
        graphs = [reference.graph, candidate.graph]
        input_sets = iter_input_sets(graphs, request.inputs, request.input_shapes, get_node_matches)
        overlapped_work = get_diff if request.always_localizes else lambda: None
        input_set, (reference_outputs, candidate_outputs) = _run_on_accepted_inputs(
            input_sets, tested_models, pool, overlapped_work
        )
        outputs = _compare_outputs(
            tested_models, output_matches, reference_outputs, candidate_outputs, request.tolerance
        )
        result = _build_result(tested_models, input_set, outputs, request)
        specs = enumerate(candidate.graph.interface.outputs)
        if extra_names := [spec.name for i, spec in specs if i not in output_matches.values()]:
            result.notes.append(Note("extra_outputs", tuple(extra_names)))
        if random_op_names:
            # Models of different op sets run with different random number generators.
            namespaces = {graph.dialect_spec.version_namespace for graph in graphs}
            names = tuple(dict.fromkeys(random_op_names))
            result.notes.append(Note("random" if len(namespaces) == 1 else "unrepeatable", names))
        if result.agree and not request.always_localizes:
            return result
        ranking = _rank_samples(tested_models, output_matches, reference_outputs, candidate_outputs)
        result.worst_sample, sample_indices = ranking[0], sorted(ranking[:_MAX_LOCALIZED_SAMPLES])
        if len(sample_indices) < result.samples:
            result.notes.append(
                Note("some_samples", tuple(str(index + 1) for index in sample_indices))
            )
        del reference_outputs, candidate_outputs
        feeds = [
            [model_feeds[index] for index in sample_indices] for model_feeds in input_set.feeds
        ]
        try:
            localize_errors(
                result, tested_models, feeds, get_diff(), output_matches, pool, request.progress
            )
        except LoadError as error:  # a weight file has been overwritten since the run
            result.notes.append(Note("probing_failed", (error.message,)))
        return result


def _match_outputs(
    reference: Graph, candidate: Graph, get_node_matches: Callable[[], Mapping[int, int]]
) -> dict[int, int]:
    output_matches = match_io(
        reference.interface.outputs, candidate.interface.outputs, get_node_matches
    )
    if not output_matches:
        a, b = (
            ", ".join(f"{spec.name} {spec.tensor}" for spec in graph.interface.outputs[:6])
            or "nothing"
            for graph in (reference, candidate)
        )
        raise UsageError(
            f"no output matches: {reference.title} outputs {a}, and {candidate.title} outputs {b}"
        )
    return output_matches


def _run_on_accepted_inputs(
    input_sets: Iterator[InputSet],
    tested_models: list[ModelUnderTest],
    pool: Executor,
    overlapped_work: Callable[[], object],
) -> tuple[InputSet, list[list[list[Any]]]]:
    """Return the first of `input_sets` that runs, and the outputs by model and sample.

    `overlapped_work` is called in this thread while the models run.
    """
    load_futures = [
        pool.submit(tested.runner.load, tested.path or tested.graph) for tested in tested_models
    ]
    input_set = next(input_sets)

    def run_samples(
        tested: ModelUnderTest, load_future: Future[None], feeds: Feeds
    ) -> list[list[Any]]:
        load_future.result()
        return [tested.runner.run(sample) for sample in feeds]

    first_error = None
    while True:
        run_futures = [
            pool.submit(run_samples, *task)
            for task in zip(tested_models, load_futures, input_set.feeds)
        ]
        overlapped_work()
        errors = [future.exception() for future in run_futures]
        for load_future in load_futures:
            load_future.result()
        if not any(errors):
            for tested in tested_models:
                tested.runner.unload()
            return input_set, [future.result() for future in run_futures]
        error = next(filter(None, errors))
        synthetic_notes = [note for note in input_set.notes if note.kind == "synthetic_inputs"]
        if not isinstance(error, RunError) or not synthetic_notes:
            raise error
        run_error = RunError(
            error.message,
            f"The inputs were synthetic: {', '.join(synthetic_notes[0].names[:6])}.",
            "Give --inputs or --input-shape." if errors[0] else "The reference accepts them.",
        )
        if not errors[0]:  # other inputs would hide that the candidate rejects valid ones
            raise run_error
        first_error = first_error or run_error
        try:
            input_set = next(input_sets)
        except StopIteration, UsageError:
            raise first_error from None


def _compare_outputs(
    tested_models: list[ModelUnderTest],
    output_matches: Mapping[int, int],
    reference_outputs: list[list[Any]],
    candidate_outputs: list[list[Any]],
    tolerance: float,
) -> list[OutputResult]:
    reference_specs, candidate_specs = (tested.graph.interface.outputs for tested in tested_models)
    results = []
    for index, spec in enumerate(reference_specs):
        if index not in output_matches:
            results.append(OutputResult(spec.name, None, False, is_missing=True))
            continue
        reference_values = [run[index] for run in reference_outputs]
        candidate_values = [run[output_matches[index]] for run in candidate_outputs]
        name = candidate_specs[output_matches[index]].name
        if is_generated(name) and not is_generated(spec.name):
            name = spec.name
        results.append(compare_output(name, reference_values, candidate_values, tolerance))
    return results


def _rank_samples(
    tested_models: list[ModelUnderTest],
    output_matches: Mapping[int, int],
    reference_outputs: list[list[Any]],
    candidate_outputs: list[list[Any]],
) -> list[int]:
    """Return the sample indices by descending output error."""

    def compute_worst_error(index: int) -> float:
        outputs = _compare_outputs(
            tested_models, output_matches, [reference_outputs[index]], [candidate_outputs[index]], 0
        )
        return max(
            float("inf") if o.error is None else o.error for o in outputs if not o.is_missing
        )

    indices = range(len(reference_outputs))
    return sorted(indices, key=lambda i: -compute_worst_error(i)) if len(indices) > 1 else [0]


def _build_result(
    tested_models: list[ModelUnderTest],
    input_set: InputSet,
    outputs: list[OutputResult],
    request: VerificationRequest,
) -> Verification:
    return Verification(
        agree=all(output.agrees for output in outputs),
        tolerance=request.tolerance,
        model=tested_models[-1].graph,
        titles=tuple(tested.graph.title for tested in tested_models),
        outputs=outputs,
        runtimes=tuple(tested.runner.description for tested in tested_models),
        samples=len(input_set.feeds[0]),
        notes=list(input_set.notes),
        input_shapes=input_set.shapes,
        takes_samples=input_set.fits_candidate,
    )
