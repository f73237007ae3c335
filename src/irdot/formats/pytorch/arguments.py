"""Classifying the arguments of a call as input ports, attributes and bodies.

    layer_norm(x, [768], w, None, 1e-5)   ports x, w       normalized_shape=768 eps=1e-05
    cat([a, b], dim=1)                    ports a, b       dim=1
    mul(x, 0.125)                         ports x, 0.125
    view(x, [n, -1])                      ports x, n       size=in1,-1

`OpSpec.argument_names` may list the arguments that are ports. By default, the leading tensors are.
Any other computed value gets a subsequent port, which an attribute references.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from irdot.formats.python_values import to_value
from irdot.formats.pytorch.call_list import (
    Argument,
    CallList,
    Device,
    TorchEnum,
    ValueRef,
    iter_leaves,
    map_leaves,
)
from irdot.formats.pytorch.format_data import BodyRef, PortRef
from irdot.graph import NUMPY_NAMES, Value

Operand = ValueRef | int | float | bool | None

_NUMBER_TYPES = {int, float, bool}


class ClassifiedArguments(NamedTuple):
    operands: list[Operand]  # by port; None for an omitted operand
    attrs: dict[str, Value]
    bodies: list[CallList]
    arguments: list[Argument]  # with a PortRef for each operand and a BodyRef for each body


def classify_arguments(
    arguments: Sequence[Argument],
    port_names: tuple[str, ...],
    is_number: Callable[[ValueRef], bool],
) -> ClassifiedArguments:
    """Classify `arguments`. `port_names` is the op's `OpSpec.argument_names`."""
    result = ClassifiedArguments([], {}, [], list(arguments))

    def add_operand(item: Any) -> Any:
        result.operands.append(item)
        if item is None:
            return None
        return PortRef(len(result.operands) - 1, isinstance(item, ValueRef) and is_number(item))

    def add_reference(item: Any) -> Any:
        if isinstance(item, CallList):
            result.bodies.append(item)
            return BodyRef(len(result.bodies) - 1)
        return add_operand(item) if isinstance(item, ValueRef) else item

    has_bodies = CallList in [type(argument.value) for argument in arguments]
    if port_names:
        indices = _select_named_operands(arguments, port_names)
    else:
        indices = [] if has_bodies else _select_leading_tensors(arguments, is_number)
    for index in indices:
        if index is None:
            result.operands.append(None)
        else:
            name, value, by_keyword = arguments[index]
            result.arguments[index] = Argument(name, map_leaves(value, add_operand), by_keyword)
    for index, (name, original, by_keyword) in enumerate(arguments):
        if index in indices or original is None:
            continue
        if _is_numeric(original):  # the common case
            result.attrs[name] = tuple(original) if isinstance(original, list) else original
            continue
        value = map_leaves(original, add_reference)
        result.arguments[index] = Argument(name, value, by_keyword)
        has_only_references = has_bodies and all(
            isinstance(i, PortRef | BodyRef) for i in iter_leaves(value)
        )
        if not has_only_references:  # otherwise the port maps of the bodies record it
            result.attrs[name] = _to_attribute(value)
    while result.operands and result.operands[-1] is None:
        result.operands.pop()
    return result


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list) and value:
        return _NUMBER_TYPES.issuperset(map(type, value))
    return type(value) in _NUMBER_TYPES


def _select_named_operands(
    arguments: Sequence[Argument], port_names: tuple[str, ...]
) -> list[int | None]:
    """Return the index in `arguments` for each of `port_names`, or None where there is none."""
    indices: list[int | None] = [None] * len(port_names)
    port_by_name = _map_names_to_ports(port_names)
    for index, (name, value, _) in enumerate(arguments):
        port = port_by_name.get(name)
        if port is not None and indices[port] is None and _can_be_operand(value):
            indices[port] = index
    return indices


@lru_cache(maxsize=256)
def _map_names_to_ports(port_names: tuple[str, ...]) -> dict[str, int]:
    port_by_name = {
        name: port for port, names in enumerate(port_names) for name in names.split("|")
    }
    if "self" in port_by_name:  # torch's Python functions call this argument "input"
        port_by_name["input"] = port_by_name["self"]
    return port_by_name


def _can_be_operand(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(item, ValueRef) for item in value)
    return value is None or isinstance(value, ValueRef) or type(value) in _NUMBER_TYPES


def _select_leading_tensors(
    arguments: Sequence[Argument], is_number: Callable[[ValueRef], bool]
) -> list[int | None]:
    """Return the indices of the leading `arguments` that are tensors or lists of tensors.

        f(x, [a, None], None, 3, y)    0, 1 and 2
        f(x, mask=m)                   only 0

    A keyword argument may skip parameters, so its position does not identify its port.
    """
    indices: list[int | None] = []
    for index, (_, value, by_keyword) in enumerate(arguments):
        if isinstance(value, ValueRef) and not (index and (by_keyword or is_number(value))):
            indices.append(index)
            continue
        items = value if isinstance(value, list) else [value]
        refs = [item for item in items if isinstance(item, ValueRef)]
        has_only_refs = len(refs) + items.count(None) == len(items)
        has_only_tensors = has_only_refs and not any(map(is_number, refs))
        is_leading = not by_keyword if index else bool(refs)
        if not (has_only_tensors and items and is_leading):
            break
        indices.append(index)
    return indices


def _to_attribute(value: Any) -> Value:
    if isinstance(value, list | tuple):
        return tuple([_to_attribute(item) for item in value])
    if isinstance(value, PortRef):
        return f"in{value.port}"
    if isinstance(value, TorchEnum):
        return NUMPY_NAMES.get(value.name, value.name)
    if isinstance(value, Device):
        return value.name
    if isinstance(value, slice):
        bounds = (value.start, value.stop, value.step)
        text = ":".join("" if bound is None else str(_to_attribute(bound)) for bound in bounds)
        return text.removesuffix(":")
    if isinstance(value, dict):
        return tuple([(str(key), _to_attribute(item)) for key, item in value.items()])
    return "..." if value is Ellipsis else to_value(value)
