"""The common form of live and serialized PyTorch graphs: a list of calls."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from irdot.graph import NO_ATTRS, Attrs, Blob, Tensor

CONTAINERS = (list, tuple, dict, slice)  # argument types that nest other values
StoredKind = Literal["parameter", "buffer", "constant"]


@dataclass(frozen=True, slots=True)
class ValueRef:
    """An argument that references the value called `name`."""

    name: str


@dataclass(frozen=True, slots=True)
class TorchEnum:
    """An argument that is a dtype, a layout or a memory format, such as ``float16``."""

    name: str


@dataclass(frozen=True, slots=True)
class Device:
    """An argument that is a device, such as ``cuda:0``."""

    name: str


class ValueSpec(NamedTuple):
    name: str
    tensor: Tensor
    is_number: bool = False  # a Python number, such as a size, not a tensor


class StoredTensor(NamedTuple):
    """A parameter, buffer or constant tensor of the program."""

    value: ValueSpec
    path: str  # its key in the state dict
    kind: StoredKind
    blob: Blob | None
    storage_key: Hashable  # equal for tied weights


class Argument(NamedTuple):
    name: str
    value: Any  # a literal, a ValueRef, a CallList, or a container of those
    by_keyword: bool = False


class Call(NamedTuple):
    name: str
    op: str
    version: str
    arguments: list[Argument]
    results: list[ValueSpec]
    returns_sequence: bool = False  # if so, `results` are the items of the sequence
    modules: tuple[tuple[str, str], ...] = ()  # (path, class) pairs, outermost first
    stack_trace: str = ""
    target: Any = None  # in a symbolic trace, the function, the module or the name of the method
    module_attrs: Attrs = NO_ATTRS  # the attributes of that module


class GraphResult(NamedTuple):
    value: Any  # a ValueRef or a literal
    name: str = ""  # empty if the program does not name it
    writes_to: str | None = None  # the value name of the buffer or input that it updates


@dataclass(eq=False, slots=True)
class CallList:
    inputs: list[ValueSpec]
    stored: list[StoredTensor]
    calls: list[Call]
    results: list[GraphResult]
    returns_single_value: bool = False  # as opposed to a tuple


def iter_leaves(value: Any) -> Iterator[Any]:
    """Yield the non-container items of `value`, at any depth."""
    if not isinstance(value, CONTAINERS):
        yield value
        return
    if isinstance(value, slice):
        value = (value.start, value.stop, value.step)
    for item in value.values() if isinstance(value, dict) else value:
        yield from iter_leaves(item)


def map_leaves(value: Any, transform: Callable[[Any], Any]) -> Any:
    """Return `value` with `transform` applied to each non-container item."""
    if not isinstance(value, CONTAINERS):
        return transform(value)
    if isinstance(value, list):
        return [map_leaves(item, transform) for item in value]
    if isinstance(value, tuple):
        return tuple([map_leaves(item, transform) for item in value])
    if isinstance(value, slice):
        return slice(*map_leaves((value.start, value.stop, value.step), transform))
    return {key: map_leaves(item, transform) for key, item in value.items()}
