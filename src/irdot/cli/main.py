"""The `irdot` entry point: dispatches to a subcommand and maps exceptions to exit statuses."""

import sys
import warnings
from collections.abc import Sequence

from irdot.cli import process_setup, terminal
from irdot.cli.parser import build_parser
from irdot.errors import IrdotError, IrdotWarning
from irdot.support.signal_handling import cleanup_on_termination

_EXIT_FAILURE = 2
_EXIT_INTERRUPTED = 130  # 128 + SIGINT, as shells report it
_EXIT_BROKEN_PIPE = 141  # 128 + SIGPIPE
_TRACEBACK_FRAME_COUNT = 3  # printed for an internal error


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv` (default: ``sys.argv[1:]``) and return the exit status."""
    try:
        if argv is None:  # not embedded, so process-wide state may be changed
            argv = sys.argv[1:]
            process_setup.prepare_process()
        with cleanup_on_termination():
            return _run_command(argv)
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED


def _run_command(argv: Sequence[str]) -> int:
    try:
        parser = build_parser(argv[:1])
        with terminal.guard_stdout():  # argparse prints --help and --version
            args = parser.parse_args(argv or ["--help"])
        with warnings.catch_warnings(action="always", category=IrdotWarning):
            warnings.showwarning = lambda message, *_, **__: terminal.print_note(f"note: {message}")
            return int(args.run(args))
    except BrokenPipeError:
        return _EXIT_BROKEN_PIPE
    except IrdotError as error:
        terminal.print_note(error.message, *error.excerpt)
    except MemoryError:
        terminal.print_note("out of memory")
    except OSError as error:
        terminal.print_note(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:  # Python would exit with 1, which means "different"
        import traceback

        frames = "".join(traceback.format_tb(error.__traceback__, -_TRACEBACK_FRAME_COUNT))
        terminal.print_note(f"internal error, please report it: {error!r}", *frames.splitlines())
    return _EXIT_FAILURE
