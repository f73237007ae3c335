"""Verification of the graph after each pass, to find the passes that change the outputs.

    step       against the last    against the baseline
    exported                                              start     the baseline
    fold       0.006%                                     same
    fuse       0.006%              0.012%                 drifted   the new baseline
    lower      cannot be run                              not_run
    quantize   26%, from fuse                             changed   the new baseline

This module imports numpy, so only a trace with `verify` imports it.
"""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from irdot.compare.diff import compute_diff
from irdot.compare.matching.io_matching import match_io
from irdot.compare.options import DiffOptions
from irdot.errors import IrdotError, UsageError
from irdot.graph import Graph
from irdot.runtimes.registry import select_runtime
from irdot.runtimes.runner import RuntimeConfig
from irdot.trace.timeline import StepVerification
from irdot.verification.caching_runner import CachingRunner, OutputCache, WorkerHandle
from irdot.verification.comparator import ModelSource, VerificationRequest, verify_pair
from irdot.verification.inputs.input_binding import Feeds
from irdot.verification.inputs.input_loading import Inputs, read_samples
from irdot.verification.inputs.input_retry import get_timeout_seconds, run_with_input_retry
from irdot.verification.result import Note, Verification


class _GraphState(NamedTuple):
    step: str  # the name of the step that produced it; empty for the initial graph
    cache: OutputCache


@dataclass
class VerificationTrack:
    """The verification state of one graph of a trace."""

    inputs: Inputs
    last: _GraphState | None = None  # the latest state that ran
    baseline: _GraphState | None = None  # the first state, or the latest whose outputs changed
    skip_reasons: list[str] = field(default_factory=list)  # for each state since `last`
    has_restarted: bool = False  # two consecutive states could not be compared
    notes: list[Note] = field(default_factory=list)

    @property
    def has_run(self) -> bool:
        return self.last is not None

    @property
    def is_complete(self) -> bool:
        """Whether a chain of comparisons connects the first state to the last."""
        return self.has_run and not self.skip_reasons and not self.has_restarted


class TraceVerifier:
    """Compares each state of a graph with the last that ran. `close` stops its workers."""

    def __init__(
        self, inputs: Inputs, shapes: Mapping[str, Sequence[int]], tolerance: float
    ) -> None:
        """With `inputs=None`, generate synthetic inputs; only then is `shapes` used."""
        if not tolerance >= 0:
            raise UsageError(
                f"tolerance={tolerance} must be a fraction of at least 0, such as 0.01"
            )
        if inputs is not None:
            read_samples(inputs, 0)  # fail early, so that a bad file is not attributed to a pass
        self.tolerance = tolerance
        self.tracks: dict[str, VerificationTrack] = {}
        self._inputs, self._shapes = inputs, shapes if inputs is None else {}
        self._reference_worker, self._candidate_worker = WorkerHandle(), WorkerHandle()

    def verify_step(
        self, label: str, step: str, graph: Graph, path: Path | None
    ) -> StepVerification:
        """Verify `graph`, the result of `step`. If `path` is given, run that file instead."""
        track = self._get_track(label)
        state = _GraphState(step, OutputCache(graph, path))
        try:
            select_runtime(graph)
            if track.last is None:
                return self._start_track(track, state, next(iter(track.skip_reasons), ""))
            try:
                return self._advance_track(track, track.last, state)
            except UsageError as error:  # the two states have different inputs or outputs
                return self._start_track(track, state, error.message)
        except IrdotError as error:
            return self.skip_step(label, error.message)

    def skip_step(self, label: str, reason: str) -> StepVerification:
        """Record a state of the graph `label` that cannot be run."""
        self._get_track(label).skip_reasons.append(reason)
        return StepVerification("not_run", reason=reason)

    @property
    def graphs(self) -> list[Graph]:
        """The graphs that may run again, whose weight files must be kept."""
        states = [state for track in self.tracks.values() for state in (track.last, track.baseline)]
        return [state.cache.graph for state in states if state]

    def close(self) -> None:
        self._reference_worker.close()
        self._candidate_worker.close()

    def _get_track(self, label: str) -> VerificationTrack:
        return self.tracks.setdefault(label, VerificationTrack(self._inputs))

    def _start_track(
        self, track: VerificationTrack, state: _GraphState, restart_reason: str
    ) -> StepVerification:
        """Run `state` and make it the baseline. `restart_reason` is empty for the first state."""
        graph = state.cache.graph
        runner = CachingRunner(state.cache, self._candidate_worker)
        runner.timeout = get_timeout_seconds(graph, track.inputs)

        def run_samples(feeds: Feeds) -> Feeds:
            runner.load(graph)
            for sample in feeds:
                runner.run(sample)
            return feeds

        feeds, track.notes = run_with_input_retry(graph, track.inputs, self._shapes, run_samples)
        if track.inputs is not None:
            track.inputs = _key_samples_by_name(track.inputs, graph, feeds)
        track.last = track.baseline = state if restart_reason else state._replace(step="")
        track.skip_reasons = []
        if not restart_reason:
            return StepVerification("start")
        track.has_restarted = True
        return StepVerification("not_compared", reason=restart_reason)

    def _advance_track(
        self, track: VerificationTrack, last: _GraphState, state: _GraphState
    ) -> StepVerification:
        """Compare `state` with `last`, and if their outputs agree, with the baseline too."""
        result = self._verify_states(track, last, state)
        outcome = StepVerification(
            "same", last.step, _compute_max_error(result), skipped_count=len(track.skip_reasons)
        )
        if not result.agree:
            outcome = outcome._replace(verdict="changed", verification=result)
        elif track.baseline and track.baseline is not last:
            cumulative = self._verify_states(track, track.baseline, state)
            if not cumulative.agree:
                outcome = StepVerification(
                    "drifted", track.baseline.step, _compute_max_error(cumulative), cumulative
                )
        if track.inputs is not None:
            _follow_renames(track.inputs, last.cache.graph, state.cache.graph)
        track.last, track.skip_reasons = state, []
        if outcome.verification:
            track.baseline = state
        track.notes += [
            note
            for note in result.notes
            if note.kind in ("random", "unrepeatable")
            and all(note.kind != existing.kind for existing in track.notes)
        ]
        return outcome

    def _verify_states(
        self, track: VerificationTrack, before: _GraphState, after: _GraphState
    ) -> Verification:
        workers = self._reference_worker, self._candidate_worker
        runners = map(CachingRunner, (before.cache, after.cache), workers)

        request = VerificationRequest(
            track.inputs,
            self._shapes,
            self.tolerance,
            RuntimeConfig(),
            always_localizes=False,
            create_runner=lambda model, config: nullcontext(next(runners)),
        )
        reference, candidate = (ModelSource(state.cache.graph, None) for state in (before, after))
        result = verify_pair(reference, candidate, request)
        result.notes = [note for note in result.notes if note.kind != "unused_values"]
        return result


def _compute_max_error(result: Verification) -> float | None:
    errors = [output.error for output in result.outputs if output.error is not None]
    return max(errors) if len(errors) == len(result.outputs) else None


def _key_samples_by_name(inputs: Inputs, graph: Graph, feeds: Feeds) -> list[dict[str, object]]:
    """Return the samples in memory and keyed by name, since a pass may reorder the inputs."""
    names = [io_spec.name for io_spec in graph.interface.inputs]
    samples = []
    for loaded, arrays in zip(read_samples(inputs, len(names)), feeds):
        sample: dict[str, object] = dict(zip(names, arrays))
        if isinstance(loaded.arrays, Mapping):
            for name in loaded.arrays:
                with suppress(IrdotError):  # it is unused, or the run would have failed
                    sample[name] = loaded.arrays[name]
        samples.append(sample)
    return samples


def _follow_renames(samples: list[dict[str, object]], before: Graph, after: Graph) -> None:
    """Add to `samples` the new name of each renamed input, with the values of its old name."""
    old, new = before.interface.inputs, after.interface.inputs
    if all(io_spec.name in samples[0] for io_spec in new):
        return

    @cache
    def compute_pairs() -> Mapping[int, int]:
        options = DiffOptions().ignore_aspects(["weights"])
        return compute_diff(before, after, options).scopes[0].pairs

    for i, j in match_io(old, new, compute_pairs).items():
        for sample in samples:
            if old[i].name in sample:
                sample.setdefault(new[j].name, sample[old[i].name])
