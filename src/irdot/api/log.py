"""Statistics and findings through `logging`."""

import logging

from irdot.api.check import check
from irdot.api.stats import stats
from irdot.formats.load import Source, load_zero_copy
from irdot.report.stats.text import format_stats_report
from irdot.report.styled_text import to_plain_text
from irdot.support.text_formatting import escape_unprintable

_LEVELS = {"error": logging.ERROR, "warning": logging.WARNING, "note": logging.INFO}


def log_stats(source: Source, logger: logging.Logger | None = None) -> None:
    """Log the statistics of a graph at DEBUG, and each finding of `check` at its own level.

    Disabled levels cost no work, and weights are not scanned.

    Args:
        source: A path or a graph in memory.
        logger: The destination; by default, the logger named ``irdot``.

    Raises:
        LoadError: The source cannot be read.

    >>> import logging, sys
    >>> logger = logging.Logger("converter", logging.ERROR)
    >>> logger.addHandler(logging.StreamHandler(sys.stdout))
    >>> log_stats("samples/bad_shapes.xml", logger)
    convolution: block1.conv2: output 0 is [1,12,32,32], but inputs ... give [1,8,32,32]
    edge-shape: block1.conv2/add: ...
    edge-shape: fc: ...
    """
    logger = logger or logging.getLogger("irdot")
    if not logger.isEnabledFor(logging.ERROR):
        return
    graph = load_zero_copy(source)
    if logger.isEnabledFor(logging.DEBUG):
        logger.debug("%s", to_plain_text(format_stats_report([stats(graph)])))
    errors_only = not logger.isEnabledFor(logging.WARNING)
    for finding in check(graph, errors_only=errors_only, weights=False):
        logger.log(_LEVELS[finding.severity], "%s", escape_unprintable(str(finding)))
