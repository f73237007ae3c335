"""Assertions on graphs and model outputs, for tests."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from irdot.api.diff import diff
from irdot.compare.diff import Diff
from irdot.errors import IrdotWarning, UsageError
from irdot.formats.load import Source

if TYPE_CHECKING:
    from irdot.verification.result import Verification

__all__ = ["GraphMismatch", "ValuesMismatch", "assert_same_graph", "assert_same_values"]


class GraphMismatch(AssertionError):
    """Two graphs differ. In `diff`, the expected graph is `before` and the actual one `after`."""

    def __init__(self, changes: Diff) -> None:
        super().__init__(f"graphs differ\n{changes}")
        self.diff = changes


class ValuesMismatch(AssertionError):
    """The outputs of two models differ. In `verification`, the expected model is the reference."""

    def __init__(self, verification: Verification) -> None:
        super().__init__(f"values {verification}")  # the report starts with the verdict
        self.verification = verification


def assert_same_graph(
    actual: Source, expected: Source, ignore: str | Iterable[str] = (), **options: Any
) -> None:
    """Raise `GraphMismatch` with the diff report unless `actual` equals `expected`.

    Each skipped comparison, such as of missing weights, emits an `IrdotWarning`.

    Args:
        actual: A path or a graph in memory.
        expected: A path or a graph in memory.
        ignore: The differences to ignore, as for `diff`.
        **options: The other options of `diff`.

    Raises:
        GraphMismatch: The graphs differ.
        LoadError: A source cannot be read.

    >>> assert_same_graph("samples/cnn.xml", "samples/cnn.xml")
    >>> assert_same_graph("samples/cnn_int8.xml", "samples/cnn.xml")
    Traceback (most recent call last):
    irdot.testing.GraphMismatch: graphs differ
    expected -> actual   38 -> 78 nodes...
    """
    __tracebackhide__ = True
    changes = diff(expected, actual, ignore=ignore, **options).titled("expected", "actual")
    if not changes.same:
        raise GraphMismatch(changes)
    for caveat in changes.caveats:
        warnings.warn(f"{caveat}; pass `ignore` if that is intended", IrdotWarning, stacklevel=2)


def assert_same_values(
    actual: Source, expected: Source, inputs: Any = None, tolerance: float = 1e-4, **options: Any
) -> None:
    """Run both models, and raise `ValuesMismatch` with the report unless their outputs match.

    Args:
        actual: A path, a live model or a `Graph`.
        expected: The reference model. Errors are relative to its outputs.
        inputs: As for `verify`. None uses synthetic inputs.
        tolerance: The maximum relative L2 error of a matching output.
        **options: The other options of `verify`. `device` and `config` apply to `actual`.

    Raises:
        ValuesMismatch: An output differs.
        IrdotError: A model cannot be read or run, or `inputs` is invalid.

    >>> assert_same_values("samples/cnn.xml", "samples/cnn.xml")
    >>> assert_same_values("samples/cnn_int8.xml", "samples/cnn.xml")
    Traceback (most recent call last):
    irdot.testing.ValuesMismatch: values differ: ...
    """
    __tracebackhide__ = True
    from irdot.api.verify import verify

    if actual is None:  # `verify` would check only `expected`, and pass
        raise UsageError("the actual model is None; does the pass edit its model in place?")
    result = verify(expected, actual, inputs, tolerance=tolerance, always_blames=False, **options)
    if not result.agree:
        raise ValuesMismatch(result)
