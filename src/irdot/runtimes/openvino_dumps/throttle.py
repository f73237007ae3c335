"""The process that applies backpressure to the compiler, so that dumps cannot fill the disk.

It receives (model, device, config), and sends the compiler's process id, each finished `Dump`, and
the compiler's result. irdot acknowledges each dump after reading it. When the connection closes,
even because irdot was killed, the compiler is killed.
"""

import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

import psutil

from irdot.errors import RunError
from irdot.runtimes.openvino_dumps.compilation_result import Compilation
from irdot.runtimes.openvino_dumps.compiler import run_compiler
from irdot.runtimes.openvino_dumps.dump_directory import DumpWatcher
from irdot.support.child_process import ChildProcess, Connection

# The poll interval is the time in which the compiler fills the backlog at this write rate.
_WRITE_BYTES_PER_SECOND = 500_000_000
_MIN_POLL_SECONDS = 0.001
_MAX_POLL_SECONDS = 0.01
_SUSPENDED_POLL_SECONDS = 0.05  # a suspended compiler is polled too, as a shell's `fg` resumes it


class _Backlog(threading.Thread):
    """Tracks the dumps that irdot has not acknowledged. The thread ends with the connection."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(daemon=True)
        self._connection = connection
        self.dump_sizes: deque[int] = deque()
        self.has_shrunk = threading.Event()

    def run(self) -> None:
        with suppress(EOFError):
            while self._connection.receive():
                self.dump_sizes.popleft()
                self.has_shrunk.set()
        self.has_shrunk.set()


def run_throttle(max_backlog_bytes: int, connection: Connection) -> None:
    """Run the compiler, and suspend it while `max_backlog_bytes` of dumps are unacknowledged."""
    _, device, config = request = connection.receive()
    dump_directory, backlog = Path("dumps").absolute(), _Backlog(connection)
    dump_directory.mkdir()
    backlog.start()
    environment = {"OV_ENABLE_SERIALIZE_TRACING": "1"}
    with ChildProcess(run_compiler, environment=environment, parent_directory=Path.cwd()) as child:
        try:
            # On Windows, `child.process` is only a virtual environment's launcher.
            compiler = psutil.Process(child.receive("OpenVINO"))
            child.callback(kill_process, compiler)
            connection.send(compiler.pid)
            child.connection.send((dump_directory, request))
            watcher, is_suspended = DumpWatcher(dump_directory), False
            fill_seconds = max_backlog_bytes / _WRITE_BYTES_PER_SECOND
            poll_seconds = min(max(fill_seconds, _MIN_POLL_SECONDS), _MAX_POLL_SECONDS)
            while backlog.is_alive():
                has_exited = child.process.poll() is not None
                for dump in watcher.poll_finished(has_exited):
                    backlog.dump_sizes.append(dump.get_disk_size())
                    connection.send(dump)
                if has_exited:
                    connection.send(child.receive("OpenVINO"))
                    break
                with suppress(psutil.NoSuchProcess):
                    is_full = sum(backlog.dump_sizes.copy()) >= max_backlog_bytes
                    is_suspended = _set_suspended(compiler, is_suspended, is_full)
                if is_suspended:
                    backlog.has_shrunk.wait(_SUSPENDED_POLL_SECONDS)
                    backlog.has_shrunk.clear()
                else:
                    time.sleep(poll_seconds)
        except RunError as error:
            connection.send(Compilation(device, config, None, None, error.message))
    backlog.join()


def kill_process(process: psutil.Process) -> None:
    """Kill `process` unless it has exited."""
    with suppress(psutil.NoSuchProcess):
        process.kill()


def _set_suspended(compiler: psutil.Process, is_suspended: bool, should_suspend: bool) -> bool:
    """Return the new state. Windows counts suspensions, so each gets exactly one `resume`."""
    if is_suspended and (not should_suspend or compiler.status() != psutil.STATUS_STOPPED):
        compiler.resume()
        is_suspended = False
    if should_suspend and not is_suspended:
        compiler.suspend()
    return should_suspend
