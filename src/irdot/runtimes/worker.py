"""The child process of a `ProcessRunner`, which holds a `Session` and serves requests."""

import re
from typing import TYPE_CHECKING

from irdot.support.child_process import Connection

if TYPE_CHECKING:  # at run time, it would make each worker import the graph package
    from irdot.runtimes.registry import SessionFactory

_MAX_MESSAGE_LENGTH = 600
# OpenVINO and ONNX Runtime put locations in their own source into error messages.
_SOURCE_LOCATION = re.compile(
    r"(Exception from|Check '.*' failed at) \S+:\d+:|\[ONNXRuntimeError\] : \d+ : \w+ :"
    r"|\S+\.(cc|h|cpp):\d+( .*?\)( const)?( \[with .*?\])?)?|Load model from \S+ failed:"
)


def serve_requests(create_session: SessionFactory, connection: Connection) -> None:
    """Reply to "load", "run" and "unload" with (succeeded, value) until `connection` closes."""
    session = None
    while True:
        request, *arguments = connection.receive()
        try:
            if request == "run" and session:
                outputs = session.run(*arguments)[::-1]
                connection.send((True, len(outputs)))
                while outputs:  # one by one, so that no more than one is in memory twice
                    connection.send((True, outputs.pop()))
            else:
                session = create_session(*arguments) if request == "load" else None
                connection.send((True, session and session.description))
        except Exception as error:  # runtimes raise many types, from C++
            connection.send((False, format_runtime_error(error)))


def format_runtime_error(error: Exception) -> str:
    """Return the message of `error` on one line, without source locations."""
    text = " ".join(_SOURCE_LOCATION.sub("", str(error)).split())
    return text[:_MAX_MESSAGE_LENGTH] or repr(error)
