import gc
import threading

import pytest

import irdot
from irdot.support.memory_control import suspend_gc
from tests.builders import SAMPLES


@pytest.fixture(autouse=True)
def enabled_gc():
    gc.enable()
    yield
    gc.enable()


@pytest.mark.parametrize("is_enabled", [True, False])
def test_suspend_gc_restores_previous_state(is_enabled):
    if not is_enabled:
        gc.disable()
    with suspend_gc():
        with suspend_gc():
            assert not gc.isenabled()
        assert not gc.isenabled()
    assert gc.isenabled() == is_enabled
    with pytest.raises(KeyError), suspend_gc():
        raise KeyError
    assert gc.isenabled() == is_enabled


def test_suspend_gc_reenables_gc_when_threads_interleave(monkeypatch):
    state_read, suspension_ended = threading.Event(), threading.Event()
    isenabled = gc.isenabled

    def read_state_and_wait():
        is_enabled = isenabled()
        state_read.set()
        suspension_ended.wait(10)
        return is_enabled

    def suspend_and_resume():
        with suspend_gc():
            pass

    thread = threading.Thread(target=suspend_and_resume)
    with suspend_gc():
        monkeypatch.setattr(gc, "isenabled", read_state_and_wait)
        thread.start()
        assert state_read.wait(10)
    suspension_ended.set()
    thread.join()
    assert isenabled()


def test_gc_is_enabled_in_rewrite_callback():
    gc_states = set()
    irdot.rewrite(SAMPLES / "control_flow.xml", "Add", lambda _: gc_states.add(gc.isenabled()))
    assert gc_states == {True}


@pytest.mark.parametrize(
    "search",
    [
        irdot.find,
        irdot.near_misses,
        lambda source, **pattern: irdot.rewrite(source, pattern, lambda _: None),
    ],
)
def test_gc_is_enabled_in_pattern_predicates(search):
    gc_states = set()
    search(SAMPLES / "cnn.xml", nodes=[("any", {"op": lambda _: gc_states.add(gc.isenabled())})])
    assert gc_states == {True}
