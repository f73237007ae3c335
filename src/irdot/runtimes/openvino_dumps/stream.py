"""Streams the dumps of one compilation, and deletes each when it is no longer needed."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from irdot.errors import UsageError
from irdot.runtimes.openvino_dumps.compilation_result import Compilation
from irdot.runtimes.openvino_dumps.dump_directory import Dump
from irdot.runtimes.openvino_dumps.throttle import kill_process, run_throttle
from irdot.support.child_process import ChildProcess
from irdot.support.text_formatting import format_bytes

# The factors are multiples of the model's size. The backlog is the dumps that are not yet read.
_BACKLOG_FACTOR = 2
# A longer backlog lets the compiler run while a dump is compared, so small models get one.
_LONG_BACKLOG_FACTOR = 6
_MAX_LONG_BACKLOG_BYTES = 32_000_000
# The backlog, the previous dump, the one being written, and a margin. This is a lower bound,
# because constant folding makes a dump larger than the model.
_DISK_SPACE_FACTOR = 6


class DumpStream(ChildProcess):
    """The dumps of one compilation. Closing it ends its processes and removes its files.

    Raises:
        UsageError: The temporary directory has too little space for a model of `model_bytes`.
    """

    def __init__(self, model_bytes: int) -> None:
        _check_disk_space(_DISK_SPACE_FACTOR * model_bytes)
        self._stored_dumps: set[Dump] = set()
        long_backlog_bytes = min(_LONG_BACKLOG_FACTOR * model_bytes, _MAX_LONG_BACKLOG_BYTES)
        backlog_bytes = max(_BACKLOG_FACTOR * model_bytes, long_backlog_bytes)
        super().__init__(partial(run_throttle, backlog_bytes), exits_on_eof=True)

    def compile(self, model: Path, device: str, config: Mapping[str, str]) -> Iterator[Dump]:
        """Yield each dump when it is finished. After the last, `compilation` has the result.

        Raises:
            UsageError: OpenVINO rejects `device` or `config`, or the disk is nearly full.
            RunError: The throttle process has exited.
        """
        self.connection.send((model, device, dict(config)))
        while True:
            match self.receive(f"{model}: the process that runs OpenVINO"):
                case int(pid):  # a suspended compiler would outlive a throttle that is killed
                    with suppress(psutil.NoSuchProcess):
                        self.callback(kill_process, psutil.Process(pid))
                case Dump() as dump:
                    self._stored_dumps.add(dump)
                    # On a full disk, OpenVINO would continue, and write dumps that lack weights.
                    _check_disk_space(dump.get_disk_size())
                    yield dump
                    self.connection.send("acknowledged")
                case Compilation() as compilation:
                    self.compilation = compilation
                    return
                case error:
                    raise error

    def delete_dumps_except(self, kept_paths: Set[Path]) -> None:
        """Delete each dump yielded so far, unless its XML file is in `kept_paths`."""
        for dump in [dump for dump in self._stored_dumps if dump.path not in kept_paths]:
            with suppress(PermissionError):  # Windows cannot delete an open file; retry next call
                for path in dump.files:
                    path.unlink(missing_ok=True)
                self._stored_dumps.remove(dump)


def _check_disk_space(required_bytes: int) -> None:
    directory = tempfile.gettempdir()
    free_bytes = shutil.disk_usage(directory).free
    if free_bytes < required_bytes:
        raise UsageError(
            f"OpenVINO's dumps need {format_bytes(required_bytes)} more, "
            f"and {directory} has {format_bytes(free_bytes)} free; "
            "set TMPDIR to a directory with more space, or trace a subgraph from `irdot extract`"
        )
