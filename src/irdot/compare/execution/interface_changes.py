"""Changes to the graph inputs and outputs in a diff with an execution graph."""

from collections.abc import Iterator
from typing import NamedTuple

from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.execution.dataflow import is_stub
from irdot.compare.execution.fusions import is_execution_graph
from irdot.graph import Tensor, are_incompatible
from irdot.graph.interface import IOSpec


class IOChange(NamedTuple):
    """A changed graph input or output. The tensor is None on a side that lacks it."""

    role: str
    name: str  # from the model, since an execution graph has no tensor names
    before: Tensor | None
    after: Tensor | None


def iter_io_changes(scope: ScopeDiff) -> Iterator[IOChange]:
    """Yield the changes, ignoring stubs and dynamic model dims that the last run made static."""
    before, after = scope.before.interface, scope.after.interface
    are_execution_graphs = is_execution_graph(scope.before) and is_execution_graph(scope.after)
    sides = {"input": (before.inputs, after.inputs), "output": (before.outputs, after.outputs)}
    for role, (old, new) in sides.items():
        unmatched = {io_spec.node.key: io_spec for io_spec in new if not is_stub(io_spec.node)}
        for a in old:
            b = unmatched.pop(scope.pairs.get(a.node.key, -1), None)
            if b is None:
                if not is_stub(a.node):
                    yield IOChange(role, a.name, a.tensor, None)
            elif a.tensor.type != b.tensor.type and (
                are_execution_graphs or _are_conflicting(a, b)
            ):
                name = b.name if is_execution_graph(scope.before) else a.name
                yield IOChange(role, name, a.tensor, b.tensor)
        for b in unmatched.values():
            yield IOChange(role, b.name, None, b.tensor)


def _are_conflicting(a: IOSpec, b: IOSpec) -> bool:
    """Return whether the types conflict. Scalars never do: an execution graph gives them rank 1."""
    x, y = a.tensor, b.tensor
    return bool(x.dtype and y.dtype and x.dtype != y.dtype) or (
        bool(x.shape and y.shape) and are_incompatible(x.shape, y.shape)
    )
