"""Setup of the standard streams and the garbage collector, when irdot owns the process."""

import atexit
import gc
import os
import sys
from typing import TextIO


def prepare_process() -> None:
    gc.disable()  # graphs have no reference cycles, so collections would only cost time
    atexit.register(gc.freeze)  # skips the final collection at exit
    # Replace closed standard streams, so that no later file reuses their descriptors.
    sys.stdin = sys.stdin or _open_null_stream("r", os.O_RDONLY)
    stdout = sys.stdout or _open_null_stream("w", os.O_RDONLY)  # read-only, so that printing fails
    sys.stderr = sys.stderr or _open_null_stream("w", os.O_WRONLY)
    # Always buffered: under PYTHONUNBUFFERED, Python drops the remainder of a partial write.
    sys.stdout = open(  # noqa: SIM115
        stdout.fileno(), "w", encoding=stdout.encoding, errors="backslashreplace", closefd=False
    )


def _open_null_stream(mode: str, flags: int) -> TextIO:
    return open(os.open(os.devnull, flags), mode, closefd=False)  # type: ignore[return-value]
