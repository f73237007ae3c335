"""The public `check` function."""

from collections.abc import Callable

from irdot.analysis.checks.checker import Check, check_graph
from irdot.formats.load import Source, load_zero_copy


def check(
    source: Source,
    *,
    errors_only: bool = False,
    weights: bool = True,
    progress: Callable[[int, int], None] | None = None,
) -> Check:
    """Check a graph for inconsistent shapes, structural errors, and NaN or inf in weights.

    Args:
        source: A path or a graph in memory.
        errors_only: Skip the rules that only produce warnings and notes.
        weights: Scan every floating-point constant. If false, no weights are read.
        progress: Called with the number of weight bytes scanned and the total.

    Returns:
        The findings, root causes first. `str()` of the result is the report of `irdot check`.
        Its `unscanned` is None unless some weights were unreadable, which is not a finding.

    Raises:
        LoadError: `source` cannot be read. A readable but invalid graph produces findings.

    >>> findings = check("samples/bad_shapes.xml")
    >>> findings.ok, findings[0].node
    (False, 'block1.conv2')
    """
    return check_graph(
        load_zero_copy(source), errors_only=errors_only, weights=weights, progress=progress
    )
