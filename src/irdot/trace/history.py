"""The ordered steps of a trace, whose diffs are computed lazily."""

import copy
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from irdot import lazy_reporting
from irdot.compare.options import parse_ignore
from irdot.compare.skipped_comparisons import SkippedComparison
from irdot.errors import IrdotError, LoadError
from irdot.formats.save import get_runtime_path
from irdot.graph import Graph
from irdot.support.memory_control import suspend_gc
from irdot.trace.timeline import Step, StepFailure, Timeline

if TYPE_CHECKING:
    from irdot.runtimes.openvino_dumps.compilation_result import Compilation
    from irdot.trace.verifier import TraceVerifier


class PendingStep(NamedTuple):
    step: Step
    get_graph: Callable[[], Graph]  # returns the graph after the step
    keep_unchanged: bool  # whether to list the step even if it changed nothing
    path: Path | None  # the file that the graph was read from, if any


class History:
    """The result of tracing. `str()` gives the timeline of the passes that changed something."""

    def __init__(self, ignore: Iterable[str] = ()) -> None:
        self.files: set[Path] = set()  # the input files, which no output may overwrite
        self.verifier: TraceVerifier | None = None
        self.compilation: Compilation | None = None  # if irdot ran the compiler
        self._reported_not_run: set[str] = set()  # the graphs already reported as "not_run"
        self._unreadable: set[str] = set()  # the graphs whose last state could not be read
        self._options = parse_ignore(ignore)
        self._steps: list[Step] = []
        self._timelines: dict[str, Timeline] = {}
        self._pending: list[PendingStep] = []
        self.unfiltered: History | None = None  # the history that `select_steps` was called on

    @property
    def steps(self) -> list[Step]:
        """The steps, in order of completion."""
        self._process_pending()
        return self._steps

    @property
    def timelines(self) -> dict[str, Timeline]:
        """The timeline of each traced graph, by name."""
        self._process_pending()
        return self._timelines

    @property
    def graphs(self) -> list[str]:
        """The names of the traced graphs, the largest first."""
        sizes = {name: timeline.initial_node_count for name, timeline in self.timelines.items()}
        names = dict.fromkeys([*sizes, *[step.graph for step in self.steps]])
        return sorted(names, key=lambda name: -sizes.get(name, 0))

    @property
    def title(self) -> str:
        return f"trace of {self.graphs[0]}" if self.graphs else "trace"

    @property
    def verified(self) -> bool:
        """Whether each graph was compared from its first state to its last, with equal outputs."""
        if any(step.changes_numbers for step in self.steps) or not self.verifier:
            return False
        tracks = self.verifier.tracks.values()
        return bool(tracks) and all(track.is_complete for track in tracks)

    def select_steps(self, steps: list[Step]) -> History:
        """Return a shallow copy that has only `steps`, for rendering."""
        self._process_pending()
        selection = copy.copy(self)
        selection._steps, selection.unfiltered = steps, self.unfiltered or self
        return selection

    def add_unreadable(self, step: Step, reason: str) -> None:
        """Add `step`, whose resulting graph could not be read."""
        self._process_pending()
        self._mark_unreadable(step, reason)
        self._append(step)

    def _process_pending(self) -> None:
        pending, self._pending = self._pending[::-1], []
        while pending:
            step, get_graph, keep_unchanged, path = pending.pop()
            try:
                with suspend_gc():
                    graph = get_graph()
                    is_same = self._advance_timeline(step, graph)
            except IrdotError as error:
                self._mark_unreadable(step, error.message)
            else:
                if self.verifier and (not is_same or step.graph in self._unreadable):
                    self._unreadable.discard(step.graph)
                    path = path and get_runtime_path(graph)
                    step.numbers = self.verifier.verify_step(step.graph, step.name, graph, path)
            if keep_unchanged or step.changed or step.changes_numbers:
                self._append(step)  # may call a user's logger, so it runs with the GC enabled

    def _mark_unreadable(self, step: Step, reason: str) -> None:
        step.failure = step.failure or StepFailure("unreadable", reason)
        if self.verifier:
            self._unreadable.add(step.graph)
            step.numbers = self.verifier.skip_step(step.graph, "the graph cannot be read")

    def _advance_timeline(self, step: Step, graph: Graph) -> bool:
        """Advance the timeline of `step` to `graph`; return whether it is provably unchanged."""
        self.files.update(graph.files)
        timeline = self._timelines.get(step.graph)
        if timeline is None:
            self._timelines[step.graph] = Timeline(graph)
            return False
        try:
            return timeline.advance(graph, step, len(self._steps), self._options)
        except LoadError as error:  # each pass overwrote the previous weights file
            options = self._options.ignore_aspects(["weights"])
            timeline.advance(graph, step, len(self._steps), options)
            skipped = SkippedComparison("weights_unreadable", "weights", message=error.message)
            if skipped not in timeline.caveats:
                timeline.caveats.append(skipped)
            return False

    def _append(self, step: Step) -> None:
        timeline = self._timelines.get(step.graph)
        step.nodes = timeline.ops.total() if timeline else 0
        if step.index < 0:  # only the step of a dump already has an index
            step.index = len(self._steps)
        if step.numbers and step.numbers.verdict == "not_run":
            step.numbers = step.numbers._replace(is_repeated=step.graph in self._reported_not_run)
            self._reported_not_run.add(step.graph)
        elif step.numbers:
            self._reported_not_run.discard(step.graph)
        self._steps.append(step)

    def __repr__(self) -> str:
        return lazy_reporting.format_trace(self)
