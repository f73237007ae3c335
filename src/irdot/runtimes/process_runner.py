"""The `Runner` that runs models in a worker process."""

import pickle
import threading
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from irdot.errors import RunError
from irdot.formats.save import get_output_suffix, save_graph
from irdot.graph import Graph, WeightFile
from irdot.runtimes.registry import select_runtime
from irdot.runtimes.runner import RuntimeConfig
from irdot.runtimes.worker import serve_requests
from irdot.support.child_process import ChildProcess

# Otherwise glibc never releases the memory that the largest subgraph has needed.
_MALLOC_ENV = {"MALLOC_MMAP_THRESHOLD_": "1048576", "MALLOC_ARENA_MAX": "2"}


class ProcessRunner(ChildProcess):
    """A `Runner` for `model` and its subgraphs. Closing it ends the worker process."""

    def __init__(self, model: Graph, config: RuntimeConfig | None = None) -> None:
        self._model, self._config = model, config or RuntimeConfig()
        self._runtime = select_runtime(model, self._config.runtime)
        self._model_files: list[Path] = []
        self.description = self._runtime.title
        self.timeout: float | None = None
        target = partial(serve_requests, self._runtime.create_session)
        super().__init__(target, environment=_MALLOC_ENV)

    def load(self, model: Graph | Path, skip_optimizations: bool = False) -> None:
        self.unload()
        if not self._runtime.reads_files:
            path = self.directory / "graph"
            self._model_files = [path]
            self._pickle_graph(model if isinstance(model, Graph) else self._model, path)
            model = path
        elif isinstance(model, Graph):
            store_types = {
                type(b.store) for node in model.iter_all_nodes() for b in node.weights.values()
            }
            may_link = store_types == {WeightFile} and not model.dialect_spec.has_named_values
            path = self.directory / f"model{get_output_suffix(model)}"
            saved = save_graph(model, path, replace=True, link_weights=may_link)
            self._model_files, model = [path for path in saved if path], saved.path
        self.description = self._call_worker(
            "load", str(model), self._config.device, dict(self._config.config), skip_optimizations
        )

    def unload(self) -> None:
        self._call_worker("unload")
        while self._model_files:
            self._model_files.pop().unlink()

    def run(self, inputs: Sequence[Any]) -> list[Any]:
        start_time, timer = time.monotonic(), threading.Timer(self.timeout or 0, self.stop)
        if self.timeout is not None:
            timer.start()
        try:
            return [self._receive_reply() for _ in range(self._call_worker("run", list(inputs)))]
        except RunError:
            if self.timeout is None or time.monotonic() - start_time < self.timeout:
                raise
            message = f"{self._model.title}: a loop has not ended after {self.timeout:g} s"
            raise RunError(message) from None
        finally:
            timer.cancel()

    def stop(self) -> None:
        self.process.kill()

    def reuse_for(self, model: Graph) -> bool:
        """Switch to `model`. Return False if that needs a new process."""
        self._model = model
        runtime = select_runtime(model, self._config.runtime)
        return runtime is self._runtime and self.process.poll() is None

    def _pickle_graph(self, model: Graph, path: Path) -> None:
        """Write `model` to `path`. Weights that are in a file are written as references."""
        with path.open("wb") as file:
            pickler = pickle.Pickler(file, protocol=5)
            pickler.dispatch_table = {
                memoryview: lambda view: (bytes, (pickle.PickleBuffer(view),))
            }
            try:
                pickler.dump(model)
            except (pickle.PicklingError, AttributeError, TypeError) as error:
                raise RunError(
                    f"{self._model.title} cannot be pickled for the worker process: {error}"
                ) from error

    def _call_worker(self, *request: object) -> Any:
        self.connection.send(request)
        return self._receive_reply()

    def _receive_reply(self) -> Any:
        subject = f"{self._model.title}: {self._runtime.title}"
        succeeded, value = self.receive(subject)
        if not succeeded:
            raise RunError(f"{subject} cannot run it: {value}")
        return value
