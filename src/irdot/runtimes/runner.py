"""The interfaces for running a model, which are independent of its format and of the runtime."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from irdot.graph import Graph


class RuntimeConfig(NamedTuple):
    """Where to run a model. The defaults are its format's runtime, the CPU and full precision."""

    device: str | None = None
    config: Mapping[str, str] = {}
    runtime: str | None = None  # a key of `RUNTIMES`


class Runner(Protocol):
    """Runs one loaded model at a time. Its methods raise RunError if the runtime fails."""

    description: str  # the runtime, and after `load` also the device and the precision
    timeout: float | None  # in seconds, for each run

    def load(self, model: Graph | Path, skip_optimizations: bool = False) -> None:
        """Replace the loaded model. `skip_optimizations` disables optional fusions."""

    def unload(self) -> None:
        """Free the memory of the loaded model."""

    def run(self, inputs: Sequence[Any]) -> list[Any]:
        """Reset the state, and return the outputs for `inputs`. Both are in the model's order."""

    def stop(self) -> None:
        """Make a call that is waiting for the runtime, in any thread, raise RunError."""


class Session(Protocol):
    """A model that a runtime has compiled, in the worker process."""

    description: str  # the runtime, the device and the precision

    def run(self, inputs: list[Any]) -> list[Any]:
        """Reset the state, and return the outputs for `inputs`. Both are in the model's order."""
