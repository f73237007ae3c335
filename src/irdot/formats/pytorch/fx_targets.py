"""Resolving the target of an fx node: an op with a schema, a function, a method or a module."""

import copy
import inspect
from functools import lru_cache
from typing import Any, NamedTuple

import torch

from irdot.formats.python_values import to_value
from irdot.formats.pytorch.call_list import Argument, Call
from irdot.formats.pytorch.names import (
    PYTHON_VERSION,
    assign_default_names,
    assign_names,
    split_target,
)
from irdot.graph import Attrs


class _Signature(NamedTuple):
    names: tuple[str, ...]
    is_variadic: bool = False  # the second parameter is a list that may be unpacked: view(1, -1)


def resolve_call_target(node: Any, call: Call) -> Call:
    """Return `call` with the op, version and argument names of the target of `node`."""
    target = node.target
    if isinstance(target, torch._ops.OpOverload):
        op, version, names = _describe_overload(target)
        arguments = assign_names(call.arguments, names)
        if node.kwargs:  # sort into schema order, as in an archive
            arguments.sort(key=lambda argument: (*names, argument.name).index(argument.name))
        return call._replace(op=op, version=version, arguments=arguments)
    if isinstance(target, torch._ops.HigherOrderOperator):
        target = target.name()
        op, version = target, "higher_order"
    else:
        op, version = (target, "method") if node.op == "call_method" else _describe_function(target)
    if version in (PYTHON_VERSION, "higher_order"):
        arguments = assign_default_names(op, version, call.arguments)
    else:
        signature = _get_signature(target if inspect.isfunction(target) else op)
        arguments = assign_names(_pack_varargs(call.arguments, signature), signature.names)
    return call._replace(op=op, version=version, arguments=arguments, target=target)


@lru_cache(maxsize=1024)
def _describe_overload(target: Any) -> tuple[str, str, tuple[str, ...]]:
    names = tuple([argument.name for argument in target._schema.arguments])
    return *split_target(f"torch.ops.{target}"), names


def _describe_function(target: Any) -> tuple[str, str]:
    name = getattr(target, "__name__", type(target).__name__)
    return split_target(f"{getattr(target, '__module__', None) or 'torch'}.{name}")


@lru_cache(maxsize=1024)
def _get_signature(target: Any) -> _Signature:
    """Return the signature of a Python function, or of the ATen op whose name is `target`."""
    if not isinstance(target, str):
        parameters = inspect.signature(target).parameters.values()
        return _Signature(tuple([p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]))
    overloads = torch._C._jit_get_schemas_for_operator(f"aten::{target}")
    preferred = [
        schema for schema in overloads if schema.overload_name in ("", "Tensor", "int", "dim")
    ]
    candidates = [
        [a for a in schema.arguments if not a.kwarg_only] for schema in preferred or overloads
    ]
    if not candidates:
        return _Signature(("self",))
    longest = max(candidates, key=len)
    is_variadic = len(longest) == 2 and str(longest[1].type) == "List[int]"
    return _Signature(tuple([argument.name for argument in longest]), is_variadic)


def _pack_varargs(arguments: list[Argument], signature: _Signature) -> list[Argument]:
    items = [argument.value for argument in arguments[1:] if not argument.by_keyword]
    if not signature.is_variadic or len(items) < 2:
        return arguments
    return [arguments[0], Argument("", items), *arguments[1 + len(items) :]]


def get_module_attrs(module: Any) -> Attrs:
    """Return the public attributes of `module`, with `training` only if it affects the result."""
    attrs = {
        name: to_value(value)
        for name, value in vars(module).items()
        if not name.startswith("_") and value is not None and not isinstance(value, torch.Tensor)
    }
    if not (attrs.keys() & {"p", "dropout", "momentum"} and module.training):
        attrs.pop("training", None)
    return attrs


def copy_module(module: Any) -> Any:
    """Return a copy of `module` that passes cannot change. It shares the tensors."""
    clone = copy.copy(module)
    children = {name: child and copy_module(child) for name, child in module._modules.items()}
    vars(clone).update(
        _parameters=dict(module._parameters), _buffers=dict(module._buffers), _modules=children
    )
    return clone
