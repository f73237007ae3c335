"""The files that OpenVINO writes after each pass, with OV_ENABLE_SERIALIZE_TRACING set."""

from pathlib import Path

from irdot.graph import CHUNK_BYTES, Graph


def is_dumped_unconverted(graph: Graph) -> bool:
    """Return whether OpenVINO's passes start from `graph` itself, not from a conversion of it."""
    return graph.format == "ir"


def has_same_files(graph: Graph, path: Path) -> bool:
    """Return whether the IR at `path` has the same bytes as the files of `graph`.

    Most passes change nothing, and comparing bytes is far cheaper than parsing them.
    """
    if graph.format != "ir" or len(graph.files) != 2:
        return False
    try:
        return all(map(_are_files_equal, graph.files, (path, path.with_suffix(".bin"))))
    except OSError:
        return False


def _are_files_equal(a: Path, b: Path) -> bool:
    """Compare files `a` and `b`. `filecmp` reads 8 kB at a time, which takes twice as long."""
    if not (a.exists() or b.exists()):
        return True
    if a.stat().st_size != b.stat().st_size:
        return False
    with a.open("rb", buffering=0) as first, b.open("rb", buffering=0) as second:
        while chunk := first.read(CHUNK_BYTES):
            if chunk != second.read(CHUNK_BYTES):
                return False
    return True
