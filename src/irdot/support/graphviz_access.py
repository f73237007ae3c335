"""Serialized access to Graphviz, which has global state and writes errors directly to stderr."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

# Hold this reentrant lock around every call into Graphviz.
GRAPHVIZ_LOCK = threading.RLock()

GRAPHVIZ_MISSING_MESSAGE = (
    "needs the pygraphviz package; run `pip install pygraphviz`, which on Alpine and on Windows "
    "for ARM needs a C compiler and Graphviz with its headers"
)


def has_graphviz() -> bool:
    """Return whether pygraphviz is installed. It is optional on platforms without a wheel."""
    return find_spec("pygraphviz") is not None


@contextmanager
def capture_stderr() -> Iterator[list[str]]:
    """Yield a list that, after the block, contains the lines written to stderr during it.

    The block holds `GRAPHVIZ_LOCK`. stderr is process-wide, so the later of two overlapping
    captures would save the earlier one's file descriptor, and restore it permanently.
    """
    lines: list[str] = []
    with GRAPHVIZ_LOCK, tempfile.TemporaryFile() as capture:
        saved_fd = os.dup(2)
        try:
            os.dup2(capture.fileno(), 2)
            yield lines
        finally:
            os.dup2(saved_fd, 2)
            os.close(saved_fd)
        capture.seek(0)
        lines += capture.read().decode(errors="replace").splitlines()
