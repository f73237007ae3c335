"""Caching the outputs of the models of a trace, so that each runs once on the same inputs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from irdot.errors import RunError
from irdot.graph import Graph
from irdot.runtimes.process_runner import ProcessRunner
from irdot.runtimes.runner import Runner


class _CachedRun(NamedTuple):
    inputs: Sequence[Any]
    outputs: list[Any]


@dataclass
class OutputCache:
    """A model, and the inputs and outputs of its runs so far."""

    graph: Graph
    path: Path | None  # cleared once loaded, since a later pass may overwrite the file
    runtime_description: str = ""
    runs: list[_CachedRun] = field(default_factory=list)


class WorkerHandle:
    """Reuses the worker process of a runtime from one model to the next."""

    def __init__(self) -> None:
        self._runner: ProcessRunner | None = None

    def get_runner(self, model: Graph) -> Runner:
        if self._runner is None or not self._runner.reuse_for(model):
            self.close()
            self._runner = ProcessRunner(model)
        return self._runner

    def close(self) -> None:
        runner, self._runner = self._runner, None
        if runner is not None:
            runner.close()


class CachingRunner(Runner):
    """A runner that returns cached outputs, and calls its worker only on a cache miss."""

    def __init__(self, cache: OutputCache, worker: WorkerHandle) -> None:
        self._cache, self._worker = cache, worker
        self.description = cache.runtime_description
        self._uses_cache = False  # false while a partition or a seeded copy is loaded
        self._is_loaded = self._is_stopped = False
        self._active_runner: Runner | None = None
        self.timeout: float | None = None

    def load(self, model: Graph | Path, skip_optimizations: bool = False) -> None:
        self._uses_cache, self._is_loaded = model is self._cache.graph, False
        if not self._uses_cache:
            self._load_model(model, skip_optimizations)
        elif not self._cache.runs:
            self._load_cached_model()

    def unload(self) -> None:
        if self._is_loaded:
            with self._use_runner() as runner:
                runner.unload()
        self._is_loaded = False

    def run(self, inputs: Sequence[Any]) -> list[Any]:
        if self._uses_cache:
            for run in self._cache.runs:
                if all(map(_are_arrays_equal, run.inputs, inputs)):
                    return run.outputs
            if not self._is_loaded:
                self._load_cached_model()
        with self._use_runner() as runner:
            runner.timeout = self.timeout
            outputs = runner.run(inputs)
        if self._uses_cache:
            self._cache.runs.append(_CachedRun(inputs, outputs))
        return outputs

    def stop(self) -> None:
        """Abort the request in progress, if there is one. An idle worker stays alive."""
        self._is_stopped = True
        if (runner := self._active_runner) is not None:
            runner.stop()

    def _load_cached_model(self) -> None:
        path, self._cache.path = self._cache.path, None
        self._load_model(path or self._cache.graph, skip_optimizations=False)
        self._cache.runtime_description = self.description

    def _load_model(self, model: Graph | Path, skip_optimizations: bool) -> None:
        self._runner = self._worker.get_runner(self._cache.graph)
        with self._use_runner() as runner:
            runner.load(model, skip_optimizations)
        self.description, self._is_loaded = runner.description, True

    @contextmanager
    def _use_runner(self) -> Iterator[Runner]:
        self._active_runner = self._runner
        try:
            if self._is_stopped:
                raise RunError(f"{self._cache.graph.title}: the run was stopped")
            yield self._runner
        finally:
            self._active_runner = None


def _are_arrays_equal(a: Any, b: Any) -> bool:
    return bool(a.dtype == b.dtype and np.array_equal(a, b, equal_nan=a.dtype.kind in "fc"))
