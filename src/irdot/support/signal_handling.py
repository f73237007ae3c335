"""Conversion of termination signals to exceptions, so that cleanup code runs."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class _Terminated(BaseException):
    """Unwinds the stack, which removes the temporary files."""


@contextmanager
def cleanup_on_termination() -> Iterator[None]:
    """On SIGTERM or SIGHUP, unwind the block and then terminate the process with that signal.

    A signal that has a handler or is ignored, as under nohup, is left unchanged, so only the
    outermost of nested blocks terminates. Python handles signals only in the main thread.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    handled_signals = [
        n for n in _SIGNALS if is_main_thread and signal.getsignal(n) == signal.SIG_DFL
    ]
    received: list[int] = []

    def handle_signal(number: int, _frame: object) -> NoReturn:
        for handled in handled_signals:  # a second signal from `timeout` would abort the cleanup
            signal.signal(handled, signal.SIG_IGN)
        received.append(number)
        raise _Terminated

    try:
        for number in handled_signals:
            signal.signal(number, handle_signal)
        yield
    finally:
        for number in handled_signals:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
