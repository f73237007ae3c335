"""Prints results to stdout, and notes and progress to stderr. Color and bars need a TTY."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TextIO

from irdot.errors import OutputError
from irdot.report.styled_text import Line, to_plain_text, to_spans

JSON_SCHEMA = 1
_PROGRESS_DELAY_SECONDS = 0.5  # avoids flicker and the import of rich for short tasks


@contextmanager
def guard_stdout() -> Iterator[None]:
    """Flush stdout after the block. Write errors other than a broken pipe raise OutputError."""
    try:
        try:
            yield
        except SystemExit:  # raised by argparse after --help
            sys.stdout.flush()
            raise
        sys.stdout.flush()
    except OSError as error:
        _redirect_to_null(sys.stdout)
        if isinstance(error, BrokenPipeError):
            raise
        raise OutputError(f"standard output: {error.strerror}") from error


def _redirect_to_null(stream: TextIO) -> None:
    """Redirect a failed `stream`, since an error in the flush at exit changes the exit status."""
    with open(os.devnull, "wb") as null:
        os.dup2(null.fileno(), stream.fileno())


@guard_stdout()
def print_report(lines: Iterable[Line]) -> None:
    """Print `lines`, in color if stdout is a terminal."""
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        if text := to_plain_text(lines):
            print(text)
        return
    from rich.console import Console
    from rich.text import Text

    text_lines = (Text.assemble(*[(s.text, s.style) for s in to_spans(line)]) for line in lines)
    Console(soft_wrap=True).print(Text("\n").join(text_lines))


@guard_stdout()
def print_json(result: Mapping[str, object]) -> None:
    """Print `result` as JSON, with the schema version."""
    import json

    print(json.dumps({"schema": JSON_SCHEMA, **result}, indent=1))


@guard_stdout()
def print_document(text: str) -> None:
    """Print `text`, the content of a file such as DOT, as UTF-8 regardless of the locale."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode())


def print_note(message: str, *excerpt: str) -> None:
    """Print `message` and the `excerpt` lines to stderr."""
    try:
        print(to_plain_text([f"irdot: {message}", *excerpt]), file=sys.stderr)
    except OSError:  # stderr is unusable, but the exit status still reports the outcome
        _redirect_to_null(sys.stderr)


@contextmanager
def show_progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback ``(done, total)`` that shows a progress bar after a short delay."""
    start_time = time.monotonic()
    update: Callable[[int, int], None] | None = None

    def report_progress(done: int, total: int) -> None:
        nonlocal update
        if update:
            update(done, total)
        elif time.monotonic() - start_time > _PROGRESS_DELAY_SECONDS and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            task = bar.add_task(description, completed=done, total=total)
            update = lambda done, total: bar.update(task, completed=done, total=total)  # noqa: E731

    with ExitStack() as stack:
        yield report_progress
