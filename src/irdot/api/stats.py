"""The public `stats` function."""

from irdot.analysis.statistics.model_stats import Stats, compute_stats
from irdot.formats.load import Source, load_zero_copy


def stats(source: Source) -> Stats:
    """Count a model's nodes, ops, weights, arithmetic and dynamic shapes. No weights are read.

    Args:
        source: A path or a graph in memory.

    Returns:
        The counts, including subgraphs. `str()` of the result is the report of `irdot stats`.
        Its `layers` describe how each layer stores its weights. They are computed on first access,
        which reads the zero points.

    Raises:
        LoadError: The source cannot be read.

    >>> stats("samples/cnn.xml").ops["Convolution"]
    6
    >>> stem = stats("samples/cnn_int8.xml").layers[0]
    >>> stem.name, stem.dtype, stem.symmetric
    ('stem', 'i8', True)
    """
    return compute_stats(load_zero_copy(source))
