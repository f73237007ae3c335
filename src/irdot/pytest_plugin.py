"""The `graph_snapshot` fixture. Every pytest run imports this module, so its imports are lazy."""

import os
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest

_SNAPSHOT_DIRECTORY = "__snapshots__"
_MAX_NAME_LENGTH = 100


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("irdot").addoption(
        "--irdot-update", action="store_true", help="write the references of graph_snapshot"
    )


@pytest.fixture
def graph_snapshot(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> GraphSnapshot:
    """``graph_snapshot(graph)`` fails unless `graph` equals the test's reference snapshot."""
    return GraphSnapshot(request, tmp_path_factory)


class GraphSnapshot:
    """The value of the `graph_snapshot` fixture."""

    def __init__(
        self, request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
    ) -> None:
        self._request, self._tmp_path_factory = request, tmp_path_factory
        self._used_names: list[str | None] = []

    def __call__(
        self, graph: Any, name: str | None = None, ignore: str | Iterable[str] = ()
    ) -> None:
        """Fail unless `graph` equals its reference; with ``--irdot-update``, write the reference.

        Args:
            graph: A path or a graph in memory.
            name: Distinguishes several references of one test; by default they are numbered.
            ignore: The differences to ignore, as for `diff`.

        Raises:
            AssertionError: The graph differs. The message has the report and the path of an SVG.
        """
        __tracebackhide__ = True
        from irdot.api.render import render
        from irdot.api.text import to_text
        from irdot.formats.load import load
        from irdot.support.text_formatting import split_list_option
        from irdot.testing import GraphMismatch, assert_same_graph

        new_path, path = self._resolve_paths(name)
        if self._request.config.getoption("--irdot-update"):
            _update_reference(new_path, path, to_text(graph))
            return
        if path is None:
            pytest.fail(
                f"{new_path} does not exist; run pytest with --irdot-update and review it",
                pytrace=False,
            )
        actual, expected = load(graph), load(path)
        ignore = split_list_option(ignore)
        if "weights" not in ignore and _has_weights(expected) and not _has_weights(actual):
            pytest.fail(f"{path} has weights, and the graph's are missing", pytrace=False)
        try:
            assert_same_graph(actual, expected, ignore)
        except GraphMismatch as mismatch:
            svg_path = self._tmp_path_factory.mktemp("irdot") / f"{path.stem}.svg"
            render(mismatch.diff, svg_path)
            raise AssertionError(
                f"{mismatch}\nreference: {path}\npicture: {svg_path}\n"
                "if this is intended, run pytest with --irdot-update"
            ) from None

    def _resolve_paths(self, name: str | None) -> tuple[Path, Path | None]:
        """Return the path for a new reference, and the existing one, possibly under an old name."""
        use_count = self._used_names.count(name)
        self._used_names.append(name)
        item = self._request.node
        directory = item.path.parent / _SNAPSHOT_DIRECTORY / item.path.stem
        test_name = _get_test_name(item)
        node_id_name = ".".join(item.nodeid.split("::")[1:])  # may end in xdist's ``@group``
        file_names = [
            _build_file_name(test_name, name, use_count, hash_uppercase=True),
            # The names that earlier releases wrote.
            _build_file_name(test_name, name, use_count),
            _build_file_name(node_id_name, name, use_count),
        ]
        # On macOS and Windows, Path.exists() would match test[ReLU] for test[Relu].
        existing_names = os.listdir(directory) if directory.is_dir() else []
        existing_paths = (directory / n for n in file_names if n in existing_names)
        return directory / file_names[0], next(existing_paths, None)


def _get_test_name(item: pytest.Item) -> str:
    """Return ``TestPass.test_fuse[a]``. Unlike the node id, it has no ``@group`` from xdist."""
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    return ".".join([*classes, item.name]).replace("::", ".")


def _build_file_name(
    test_name: str, name: str | None, use_count: int, hash_uppercase: bool = False
) -> str:
    """Return a file name unique to the test. If sanitizing is lossy, a checksum is appended.

    `use_count` is the number of earlier references called `name` in the test. `hash_uppercase`
    also appends the checksum to a name with capitals, for case-insensitive file systems.
    """
    full_name = f"{test_name}.{name}" if name else test_name
    safe_name = re.sub(r"[^A-Za-z0-9_.\[\]-]", "_", full_name)[:_MAX_NAME_LENGTH]
    if safe_name != full_name or (hash_uppercase and safe_name != safe_name.lower()):
        safe_name += f".{zlib.crc32(full_name.encode(errors='replace')):08x}"
    if use_count:
        safe_name += f"+{use_count}"
    return f"{safe_name}.irdot"


def _update_reference(new_path: Path, existing_path: Path | None, text: str) -> None:
    """Write `text` to `existing_path`, renaming it if another file differs only in case."""
    from irdot.support.atomic_write import write_file

    new_path.parent.mkdir(parents=True, exist_ok=True)
    names = [name.lower() for name in os.listdir(new_path.parent)]
    if existing_path and names.count(existing_path.name.lower()) > 1:
        existing_path.rename(new_path)
        existing_path = None
    write_file(existing_path or new_path, text)


def _has_weights(graph: Any) -> bool:
    nodes = graph.iter_all_nodes()
    return all(blob.is_readable or blob.digest for node in nodes for blob in node.weights.values())
