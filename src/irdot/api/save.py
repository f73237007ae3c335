"""The public `save` function."""

import os
from pathlib import Path

from irdot.formats.load import Source, load_zero_copy
from irdot.formats.save import SavedFiles, save_graph


def save(source: Source, path: str | os.PathLike[str]) -> SavedFiles:
    """Write a graph that was loaded from IR or ONNX, edited or not, in the same format.

    Weights are streamed. An existing file at `path` is replaced once the new file is complete.

    Args:
        source: A path or a graph in memory.
        path: Ends in ``.xml`` for IR and ``.onnx`` for ONNX. Missing directories are created.

    Returns:
        A record of `path` and `weights`, the path of the ``.bin`` or external data file, if any.

    Raises:
        LoadError: `source` cannot be read, or its weights are truncated or have changed.
        UsageError: The graph has another format, or an op or edge that its format cannot store.
        OutputError: A file cannot be written, or is one that the graph was read from.

    >>> import irdot
    >>> save(irdot.load("samples/cnn.xml").erase("stem.relu"), "patched.xml").weights.name
    'patched.bin'
    """
    return save_graph(load_zero_copy(source), Path(path), replace=True)
