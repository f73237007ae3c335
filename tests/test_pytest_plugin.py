import re
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from tests.builders import SAMPLES

TEST_SOURCE = """
import pytest

@pytest.mark.parametrize("case", ["a/b", "a:b"])
def test_pass(graph_snapshot, case):
    graph_snapshot({model!r})
    graph_snapshot({model!r}, name="again")
"""


MIXED_CASE_TEST_SOURCE = """
import pytest

class TestOps:
    @pytest.mark.parametrize("op", ["Relu", "ReLU"])
    def test_op(self, graph_snapshot, op):
        graph_snapshot({model!r})
"""
# Emulates xdist's --dist=loadgroup for tests that are marked xdist_group("gpu").
LOADGROUP_CONFTEST = """
def pytest_collection_modifyitems(items):
    for item in items:
        item.__class__ = type("Grouped", (type(item),), {"nodeid": item.nodeid + "@gpu"})
"""


def run_pytest(directory, model, *options, test=TEST_SOURCE):
    (directory / "test_example.py").write_text(test.format(model=str(SAMPLES / model)))
    command = [
        sys.executable,
        "-B",
        "-m",
        "pytest",
        "-q",
        f"--basetemp={directory / 'tmp'}",
        *options,
    ]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


def test_graph_snapshot_records_and_compares_snapshots(tmp_path):
    missing = run_pytest(tmp_path, "cnn.xml")
    assert missing.returncode == 1
    assert "--irdot-update" in missing.stdout
    assert run_pytest(tmp_path, "cnn.xml", "--irdot-update").returncode == 0
    assert len(list(tmp_path.glob("__snapshots__/test_example/*.irdot"))) == 4
    assert run_pytest(tmp_path, "cnn.xml").returncode == 0
    shutil.copy(SAMPLES / "cnn.xml", tmp_path)
    assert "the graph's are missing" in run_pytest(tmp_path, tmp_path / "cnn.xml").stdout
    changed = run_pytest(tmp_path, "cnn_int8.xml")
    assert "5x  inserted FakeQuantize" in changed.stdout
    assert "+ FakeQuantize" in Path(re.search(r"picture: (\S+\.svg)", changed.stdout)[1]).read_text(
        "utf-8"
    )


def list_snapshots(directory):
    return sorted(directory.glob("__snapshots__/test_example/*"))


def run_mixed_case_tests(directory, *options):
    return run_pytest(directory, "cnn.xml", *options, test=MIXED_CASE_TEST_SOURCE).returncode


def test_snapshot_file_names_are_unique_ignoring_case(tmp_path):
    assert run_mixed_case_tests(tmp_path, "--irdot-update") == 0
    assert len({path.name.lower() for path in list_snapshots(tmp_path)}) == 2
    assert run_mixed_case_tests(tmp_path, "test_example.py::TestOps::test_op[ReLU]") == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs a case-sensitive file system")
def test_snapshots_without_checksum_are_found_and_renamed_only_on_collision(tmp_path):
    run_mixed_case_tests(tmp_path, "--irdot-update")
    for path in list_snapshots(tmp_path):
        path.rename(path.with_name(path.name.partition("]")[0] + "].irdot"))
    assert run_mixed_case_tests(tmp_path) == 0
    assert run_mixed_case_tests(tmp_path, "--irdot-update") == 0
    names = [path.name.lower() for path in list_snapshots(tmp_path)]
    assert len(set(names)) == len(names) == 2
    assert "testops.test_op[relu].irdot" in names
    assert run_mixed_case_tests(tmp_path) == 0


def test_snapshot_name_excludes_xdist_group(tmp_path):
    run_mixed_case_tests(tmp_path, "--irdot-update")
    (tmp_path / "conftest.py").write_text(LOADGROUP_CONFTEST)
    assert run_mixed_case_tests(tmp_path) == 0
    for path in list_snapshots(tmp_path):  # the legacy file names under loadgroup
        test = path.name.partition("]")[0] + "]"
        checksum = zlib.crc32(f"{test}@gpu".encode())
        path.rename(path.with_name(f"{test}_gpu.{checksum:08x}.irdot"))
    assert run_mixed_case_tests(tmp_path) == 0


def test_plugin_emits_no_warning_when_irdot_is_imported_before_pytest(tmp_path):
    (tmp_path / "test_example.py").write_text("def test_nothing(): pass")
    program = "import irdot, pytest; pytest.main(['-q', '-Werror::pytest.PytestWarning'])"
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert "1 passed" in output
    assert "irdot" not in output.replace(str(tmp_path), "").replace(sys.prefix, "")
