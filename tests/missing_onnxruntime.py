"""A pytest plugin that skips a test when it fails because onnxruntime is unavailable.

onnxruntime has no build for Python 3.15, so the `test` extra omits it there. Tests import it inside
functions, and most need no marker. On Python 3.14 nothing is skipped for lack of onnxruntime.
"""

import sys
from importlib.util import find_spec

import pytest

IS_UNAVAILABLE = sys.version_info >= (3, 15) and find_spec("onnxruntime") is None
SKIP_REASON = "needs onnxruntime, which is not installed on this version of Python"
# For a test whose failure would not show the cause, such as one that runs irdot in a subprocess.
needs_onnxruntime = pytest.mark.skipif(IS_UNAVAILABLE, reason=SKIP_REASON)
# The messages of the ImportError and of irdot's UsageError.
_ERROR_MESSAGES = ("No module named 'onnxruntime'", "needs ONNX Runtime")


def is_caused_by_onnxruntime(error):
    """Return whether `error`, its context or its notes report that onnxruntime is missing."""
    if isinstance(error, BaseExceptionGroup):
        return all(map(is_caused_by_onnxruntime, error.exceptions))
    text = "\n".join([str(error), *getattr(error, "__notes__", ())])
    if any(message in text for message in _ERROR_MESSAGES):
        return True
    return error.__context__ is not None and is_caused_by_onnxruntime(error.__context__)


# The stderr of the last command that the `cli` fixture ran. A test may assert only on its status.
LAST_STDERR = pytest.StashKey[str]()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except Exception as error:
        if stderr := item.stash.get(LAST_STDERR, ""):
            error.add_note(f"stderr of the last command: {stderr}")
        if IS_UNAVAILABLE and is_caused_by_onnxruntime(error):
            pytest.skip(SKIP_REASON)
        raise


pytest_runtest_setup = pytest_runtest_call  # a fixture may need onnxruntime too
