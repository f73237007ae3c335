"""User callbacks never run with the garbage collector disabled."""

import gc
import logging
import shutil

import pytest

import irdot
from tests.builders import SAMPLES, build_decoder


class GcStateSpy(logging.Handler):
    """A callback and log handler that records `gc.isenabled()` at each call."""

    def __init__(self):
        super().__init__()
        self.gc_states = set()

    def __call__(self, *_):
        self.gc_states.add(gc.isenabled())

    emit = __call__


@pytest.fixture
def spy():
    assert gc.isenabled()
    return GcStateSpy()


def test_gc_is_enabled_in_diff_progress_callback(spy, tmp_path):
    for name in ("cnn.xml", "cnn.bin"):
        shutil.copy(SAMPLES / name, tmp_path)
    irdot.diff(SAMPLES / "cnn.xml", tmp_path / "cnn.xml", progress=spy)
    assert spy.gc_states == {True}


def test_gc_is_enabled_in_trace_progress_callback(spy):
    irdot.trace_files([SAMPLES / "cnn.xml", SAMPLES / "cnn_int8.xml"], progress=spy)
    assert spy.gc_states == {True}


def test_gc_is_enabled_in_traced_passes_and_log_handlers(spy):
    logger = logging.Logger("passes", logging.DEBUG)
    handler = GcStateSpy()
    logger.addHandler(handler)
    trace, graph = irdot.Trace(logger), irdot.to_networkx(build_decoder(1))
    with trace.step("in place", graph):
        spy()
        graph.nodes["head"]["op"] = "Relu"
    trace.step("decorated")(spy)(graph)
    trace.record("returned", build_decoder(2))
    trace.record("unreadable", object())
    assert (spy.gc_states, handler.gc_states) == ({True}, {True})
