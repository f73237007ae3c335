"""`Trace`, which records the changes that each pass of a pipeline makes to a graph."""

import functools
import logging
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any

from irdot.errors import IrdotError, UsageError
from irdot.formats.load import Source, is_graph, load
from irdot.formats.networkx.change_detection import ChangeDetector, can_detect_changes
from irdot.formats.networkx.incremental_reader import IncrementalReader
from irdot.support.memory_control import suspend_gc
from irdot.support.text_formatting import split_list_option
from irdot.trace.history import History, PendingStep
from irdot.trace.timeline import Step, StepFailure

_BETWEEN_STEPS_NAME = "(between steps)"


class Trace(History):
    """Records passes as they run. `str()` gives the timeline of those that changed something.

    Args:
        logger: Receives one line per step: at INFO if the graph changed, at WARNING if the pass
            introduced an error, corrupted weights, changed the outputs or raised, else at DEBUG.
        enabled: If false, steps do not read the graph.
        ignore: The differences to ignore, as for `diff`.
        verify: Inputs as for `verify`, or True for synthetic inputs. The graph is then run after
            each pass that changes it, and `Step.numbers` has the result. Within ``with trace:``,
            the runtime processes are reused between steps, which is faster.
        tolerance: As for `verify`.
        input_shapes: The shapes of synthetic inputs.

    Raises:
        LoadError: An input file cannot be read.

    >>> import irdot
    >>> trace = irdot.Trace()
    >>> trace.record("converted", "samples/cnn.xml")
    >>> trace.record("quantized", "samples/cnn_int8.xml")
    >>> [(step.name, step.growth) for step in trace.steps]
    [('converted', 0), ('quantized', 40)]
    """

    def __init__(
        self,
        logger: logging.Logger | None = None,
        *,
        enabled: bool = True,
        ignore: str | Iterable[str] = (),
        verify: Any = None,
        tolerance: float | None = None,
        input_shapes: Mapping[str, Sequence[int]] | None = None,
    ) -> None:
        super().__init__(split_list_option(ignore))
        self.logger, self.enabled = logger, enabled
        self._step_stack: list[str] = []
        self._first_label: str | None = None
        # By label, the state for reading only the changes to a networkx graph.
        self._watched: dict[str, tuple[ChangeDetector, IncrementalReader]] = {}
        self._context_depth = 0  # of `with trace:`
        if enabled and verify is not None and verify is not False:
            from irdot.api.verify import DEFAULT_TOLERANCE
            from irdot.trace.verifier import TraceVerifier

            self.verifier = TraceVerifier(
                None if verify is True else verify,
                input_shapes or {},
                DEFAULT_TOLERANCE if tolerance is None else tolerance,
            )

    def __enter__(self) -> Trace:
        self._context_depth += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._context_depth -= 1
        if self.verifier and not self._context_depth:
            self.verifier.close()

    def step(self, name: str, graph: Source = None, *, label: str | None = None) -> _StepContext:
        """Trace a pass that edits `graph` in place, as a `with` block; or decorate a pass.

        Args:
            name: The name of the pass.
            graph: The graph that the pass edits. A decorated pass needs none: it is traced on its
                first graph argument, and on the graph that it returns, if any.
            label: The name of the graph, which separates the steps of several graphs.

        Returns:
            A context manager that is also a decorator. It records and re-raises exceptions.

        Raises:
            UsageError: On entering, if there is no graph.
            LoadError: On entering, if the first graph of the trace cannot be read.

        >>> import irdot
        >>> trace, graph = irdot.Trace(), irdot.to_networkx("samples/cnn.xml")
        >>> with trace.step("swap", graph):
        ...     graph.nodes["stem.relu"]["op"] = "Gelu"
        >>> trace.steps[0].rewrites[0].summary
        'ReLU => Gelu'
        """
        return _StepContext(self, name, graph, label)

    def record(self, name: str, graph: Source, *, label: str | None = None) -> None:
        """Record the graph that a pass returned. The first record is the initial state.

        Args:
            name: The name of the pass.
            graph: A path or a graph in memory. A read error becomes the step's `problem`.
            label: The name of the graph, which separates the steps of several graphs.

        Raises:
            LoadError: The first graph of the trace cannot be read.

        >>> trace = Trace()
        >>> trace.record("converted", "samples/cnn.xml")
        >>> trace.record("again", "samples/cnn.xml")
        >>> trace.steps[1].changed
        False
        """
        if self.enabled:
            self.add(Step(name, self._resolve_label(label)), graph)

    def add(
        self, step: Step, source: Source, keep_unchanged: bool = True, path: Path | None = None
    ) -> None:
        """Add `step`, which produced `source`. A read error becomes the step's `problem`.

        For a networkx graph, only the delta is recorded now, and the diff is computed on demand.
        `path` is the file that a loaded `source` was read from, which verification runs instead.
        """
        step.depth = len(self._step_stack)
        is_incremental = can_detect_changes(source)
        try:
            with suspend_gc():
                if is_incremental:
                    detector, reader = self._watched.setdefault(
                        step.graph, (ChangeDetector(), IncrementalReader())
                    )
                    get_graph = functools.partial(reader.apply_delta, detector.poll(source))
                else:
                    self._watched.pop(step.graph, None)
                    graph = load(source)
                    get_graph = functools.partial(load, graph)
                    if isinstance(source, str | os.PathLike) and graph.files:
                        path = graph.files[0]
        except IrdotError as error:
            if not self.timelines and not step.failure:
                raise  # the source is invalid, rather than corrupted by a pass
            self.add_unreadable(step, error.message)
            return
        self._pending.append(PendingStep(step, get_graph, keep_unchanged, path))
        is_logged = self.logger and self.logger.isEnabledFor(logging.WARNING)
        if not is_incremental or is_logged or self.verifier:
            with self:
                self._process_pending()

    def _resolve_label(self, label: str | None) -> str:
        self._first_label = self._first_label or label or "graph"
        return label or self._first_label

    def _append(self, step: Step) -> None:
        super()._append(step)
        is_flagged = step.numbers and step.numbers.is_flagged
        if step.errors or step.failure or step.alarms or is_flagged:
            level = logging.WARNING
        elif step.changed:
            level = logging.INFO
        else:
            level = logging.DEBUG
        if self.logger and self.logger.isEnabledFor(level):
            from irdot.report.trace.text import format_step_summary

            self.logger.log(level, "%s", format_step_summary(step))


class _StepContext:
    """The context manager and decorator that `Trace.step` returns."""

    def __init__(self, trace: Trace, name: str, graph: Source, label: str | None) -> None:
        self._trace, self._name, self._graph, self._label = trace, name, graph, label
        self._start_time: float | None = None

    def __enter__(self) -> None:
        trace = self._trace
        if not trace.enabled:
            return
        if self._graph is None:
            raise UsageError(
                f"step '{self._name}' needs a `graph` argument: the graph that it edits"
            )
        self._label = trace._resolve_label(self._label)
        # Changes since the previous step ended belong to the enclosing step, if any.
        outer_name = trace._step_stack[-1] if trace._step_stack else _BETWEEN_STEPS_NAME
        trace.add(Step(outer_name, self._label), self._graph, keep_unchanged=False)
        trace._step_stack.append(self._name)
        self._start_time = time.perf_counter()

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if self._start_time is None:
            return
        trace = self._trace
        step = Step(self._name, self._label or "", seconds=time.perf_counter() - self._start_time)
        trace._step_stack.pop()
        if kind is None:
            trace.add(step, self._graph)
            return
        step.failure = StepFailure("raised", exception=kind.__name__)
        try:
            step.failure = step.failure._replace(message=str(error))  # str() may raise too
            trace.add(step, self._graph)
        except Exception:  # the pass's own exception must propagate, whatever the graph's state
            trace.add_unreadable(step, "")

    def __call__[**P, R](self, function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def run_traced(*args: P.args, **kwargs: P.kwargs) -> R:
            if not self._trace.enabled:
                return function(*args, **kwargs)
            input_graph = next(filter(is_graph, (self._graph, *args, *kwargs.values())), None)
            context = _StepContext(self._trace, self._name, input_graph, self._label)
            with context:
                result = function(*args, **kwargs)
                returned = result if isinstance(result, tuple) else (result,)
                context._graph = next(filter(is_graph, returned), input_graph)
            return result

        return run_traced
