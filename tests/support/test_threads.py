"""Thread safety of process-wide state: stderr and Graphviz."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import irdot
from irdot.support.graphviz_access import capture_stderr
from tests.builders import SAMPLES

THREAD_COUNT = 4


def run_in_threads(task, count):
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        return list(pool.map(task, range(count)))


def test_concurrent_dot_loads_restore_stderr_and_isolate_errors(tmp_path):
    def load_dot(index):
        path = tmp_path / f"{index}.dot"
        ending = "-> ;" if index % 2 else ";"
        path.write_text("digraph {" + "\n" * index + f"a -> b {ending} }}", "utf-8")
        try:
            return irdot.load(path).node_count
        except irdot.LoadError as error:
            return error.message.rpartition(": ")[2]

    stderr_stat = os.fstat(2)
    results = run_in_threads(load_dot, 200)
    assert os.path.samestat(os.fstat(2), stderr_stat)
    assert results[::2] == [2] * 100
    assert results[1::2] == [f"syntax error in line {n + 1} near ';'" for n in range(1, 200, 2)]


def test_concurrent_png_rendering_and_dot_loading_match_serial_results(tmp_path):
    picture = irdot.render(SAMPLES / "control_flow.xml", tmp_path / "alone.png")
    picture.save(tmp_path / "graph.dot")

    def render_and_load(index):
        picture.save(tmp_path / f"{index}.png")
        return irdot.load(tmp_path / "graph.dot").node_count, (
            tmp_path / f"{index}.png"
        ).read_bytes()

    stderr_stat = os.fstat(2)
    expected = (
        irdot.load(SAMPLES / "control_flow.xml").node_count,
        (tmp_path / "alone.png").read_bytes(),
    )
    assert run_in_threads(render_and_load, 8) == [expected] * 8
    assert os.path.samestat(os.fstat(2), stderr_stat)


def test_capture_stderr_blocks_while_another_thread_captures():
    entered = threading.Event()

    def enter_capture():
        with capture_stderr():
            entered.set()

    thread = threading.Thread(target=enter_capture)
    with capture_stderr():
        thread.start()
        overlapped = entered.wait(0.1)
    thread.join()
    assert (overlapped, entered.is_set()) == (False, True)
