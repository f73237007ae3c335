import os
import sys

import pytest

from irdot.errors import RunError
from irdot.support.child_process import ChildProcess


def send_variable(connection):
    print("not a message", flush=True)
    connection.send(os.environ[connection.receive()])


def exit_with_error(connection):
    sys.exit("first line\nlast line")


@pytest.mark.parametrize("exits_on_eof", [False, True])
def test_close_ends_the_process_and_removes_the_directory(exits_on_eof):
    with ChildProcess(send_variable, environment={"A": "b"}, exits_on_eof=exits_on_eof) as child:
        child.connection.send("A")
        assert child.receive("child") == "b"
        assert child.directory.is_dir()
    assert child.process.returncode is not None
    assert not child.directory.exists()


def test_receive_reports_the_exit_status_and_the_last_line_of_stderr():
    with ChildProcess(exit_with_error) as child:
        with pytest.raises(RunError, match=r"^child ended with status 1: last line$"):
            child.receive("child")
        child.connection.send("a message for a closed pipe")
