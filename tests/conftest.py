import os
import signal
import sys
from collections import namedtuple

import pytest
from hypothesis import settings

from irdot.cli.main import main
from tests.missing_onnxruntime import LAST_STDERR

os.environ["CI"] = "true"  # disables OpenVINO's telemetry
os.environ.pop("PYTEST_ADDOPTS", None)  # must not apply to pytest subprocesses
# A shell's background job ignores SIGINT, which the subprocesses of tests would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

CommandResult = namedtuple("Run", "status out err")


@pytest.fixture
def cli(capsys, request):
    """Run the command in this process: ``cli("stats", path).out``."""

    def run_command(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit_error:
            status = exit_error.code
        sys.stdout.flush()
        result = CommandResult(status, *capsys.readouterr())
        request.node.stash[LAST_STDERR] = result.err
        assert "internal error" not in result.err
        return result

    return run_command
