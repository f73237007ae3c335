"""Running a function in a child process, which has a temporary directory and exchanges messages.

The child removes the directory and exits if its parent is killed.
"""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from irdot.errors import RunError

# OpenVINO sends an event on import unless it runs in CI or has its opt-out.
_NO_TELEMETRY_ENV = {"CI": "true", "OPENVINO_TELEMETRY_OPTOUT": "1", "ORT_DISABLE_TELEMETRY": "1"}
_PIPE_BYTES = 1 << 20
_PARENT_POLL_SECONDS = 0.2


class Connection(NamedTuple):
    """One end of the pipes between a parent and its child. Each message is one pickle."""

    reader: IO[bytes]
    writer: IO[bytes]

    def send(self, message: object) -> None:
        """Write `message`. If the peer has exited, the next `receive` reports that."""
        with suppress(OSError):
            pickle.dump(message, self.writer, protocol=5)
            self.writer.flush()

    def receive(self) -> Any:
        """Return the next message. Raises EOFError if the peer has closed its end."""
        try:
            return pickle.load(self.reader)
        except pickle.UnpicklingError as error:  # a truncated message
            raise EOFError from error


class ChildProcess(ExitStack):
    """A process with telemetry disabled. Closing it ends the process and removes `directory`.

    Args:
        target: A picklable function, which the child calls with its end of the connection.
        environment: Additional environment variables.
        parent_directory: Where to create `directory`, the working directory of the child.
        exits_on_eof: `target` returns promptly when its connection closes, so it is never killed.
    """

    def __init__(
        self,
        target: Callable[[Connection], object],
        *,
        environment: Mapping[str, str] = {},
        parent_directory: Path | None = None,
        exits_on_eof: bool = False,
    ) -> None:
        super().__init__()
        name = f"irdot-{os.urandom(8).hex()}"
        self.directory = Path(parent_directory or tempfile.gettempdir(), name).absolute()
        python_path = os.pathsep.join(map(os.path.abspath, sys.path))
        try:
            # Registered before `mkdir`, so that an interrupt cannot leak the directory. Errors are
            # ignored because on Windows, a process that was just killed may still have it open.
            self.callback(shutil.rmtree, self.directory, ignore_errors=True)
            self.directory.mkdir(mode=0o700)
            self._stderr = self.enter_context((self.directory / "stderr").open("w+b"))
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
                cwd=self.directory,
                env={**os.environ, **environment, **_NO_TELEMETRY_ENV, "PYTHONPATH": python_path},
                pipesize=_PIPE_BYTES,
            )
            # Closes the pipes and waits. `Popen.__exit__` would not wait after an interrupt.
            self.callback(self.process.communicate)
            if not exits_on_eof:
                self.callback(self.process.kill)
            self.connection = Connection(self.process.stdout, self.process.stdin)  # type: ignore[arg-type]
            self.connection.send((target, exits_on_eof))
        except BaseException:  # an interrupt too; the caller has no reference to close yet
            self.close()
            raise

    def receive(self, subject: str) -> Any:
        """Return the child's next message.

        Raises:
            RunError: The child has exited. The message starts with `subject`, and has the exit
                status and the last line of stderr.
        """
        with suppress(EOFError):
            return self.connection.receive()
        status = self.process.wait()
        exit_status = (
            f"crashed ({signal.strsignal(-status)})"
            if status < 0
            else f"ended with status {status}"
        )
        self._stderr.seek(0)
        lines = self._stderr.read().decode(errors="replace").strip().splitlines()
        raise RunError(": ".join([f"{subject} {exit_status}", *lines[-1:]]))


def _run_child() -> None:
    """Call the target that the parent sends, and clean up when the connection closes."""
    for number in signal.Signals:  # the parent receives these too, and then ends this process
        if number.name in ("SIGINT", "SIGBREAK", "SIGTERM", "SIGHUP"):
            signal.signal(number, signal.SIG_IGN)
    directory, parent_pid = Path.cwd(), os.getppid()
    connection = Connection(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # output of libraries must not corrupt the messages

    def clean_up_and_exit() -> None:
        os.chdir(directory.parent)
        shutil.rmtree(directory, ignore_errors=True)
        os._exit(0)  # from any thread, even while `target` runs native code

    def watch_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_PARENT_POLL_SECONDS)
        clean_up_and_exit()

    with suppress(EOFError):
        target, exits_on_eof = connection.receive()
        if not exits_on_eof:
            threading.Thread(target=watch_parent, daemon=True).start()
        target(connection)
        connection.reader.read()  # the parent may use the directory until it closes the connection
    clean_up_and_exit()


if __name__ == "__main__":
    _run_child()
