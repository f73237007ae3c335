"""The public `to_text` function."""

from irdot.errors import LoadError
from irdot.formats.load import Source, load_zero_copy
from irdot.formats.snapshot import format_snapshot
from irdot.graph import WeightFile


def to_text(source: Source, *, exact: bool = False, weights: bool = True) -> str:
    """Return a snapshot: one line per node, which depends only on the graph's semantics.

    Args:
        source: A path or a graph in memory.
        exact: Keep rt_info and the counters in generated names, which are omitted by default.
        weights: If false, constants have their type and size but no values or digest.

    Returns:
        Text that `load` reads back from a file with the suffix ``.irdot``.

    Raises:
        LoadError: The source cannot be read, or its weight file is a Git LFS pointer.

    >>> print(to_text("samples/cnn.xml").splitlines()[7])
    stem.relu = ReLU(stem/add) -> f32[1,8,32,32] @version=opset1
    """
    graph = load_zero_copy(source)
    stores = (blob.store for node in graph.iter_all_nodes() for blob in node.weights.values())
    for store in stores if weights and graph.files else ():
        if isinstance(store, WeightFile) and store.lfs_object_id:
            raise LoadError(
                f"{store.path}: this is a Git LFS pointer, so the snapshot would match any "
                "weights; run `git lfs pull`, or pass --no-weights"
            )
    return format_snapshot(graph, exact, weights)
