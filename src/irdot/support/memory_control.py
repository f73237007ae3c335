"""Context managers that suspend garbage collection and limit memory."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def suspend_gc() -> Iterator[None]:
    """Disable the cyclic GC. Graph records have no cycles, and scanning them triples load time.

    Only a block that finds the collector enabled disables it, and the same block enables it again.
    The initial state is thus restored under any thread interleaving, and unlike with reference
    counting, overlapping blocks cannot disable it indefinitely. Never wrap a user's callback.
    """
    if not gc.isenabled():
        yield
        return
    try:
        gc.disable()
        yield
    finally:
        gc.enable()


@contextmanager
def limit_memory(extra_bytes: int) -> Iterator[None]:
    """Raise MemoryError if the block allocates more than `extra_bytes`.

    The limit is process-wide and only Linux enforces it, so this has no effect on other platforms
    or while other threads are running.
    """
    if sys.platform != "linux" or threading.active_count() > 1:
        yield
        return
    import resource

    try:
        with open("/proc/self/statm", "rb") as file:
            used_bytes = int(file.read().split()[0]) * resource.getpagesize()
    except OSError:  # a container without /proc
        yield
        return
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    limit = used_bytes + extra_bytes
    if soft != resource.RLIM_INFINITY:
        limit = min(soft, limit)
    try:
        resource.setrlimit(resource.RLIMIT_AS, (limit, hard))
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
