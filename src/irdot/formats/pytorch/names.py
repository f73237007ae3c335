"""Canonical names of ops, arguments, modules and outputs, for both live and saved graphs."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache

from irdot.dialects.generated_names import EMPTY_MODULE_STACK
from irdot.formats.pytorch.call_list import Argument

PYTHON_VERSION = "python"  # the version of Python's built-in operators and functions
_PYTHON_MODULES = ("_operator", "operator", "math", "builtins")
# Dynamo's names for the root module.
_ROOT_PREFIX = re.compile(r"^(L\['self'\]|L__self__|self)(\.|$)")
_ARGUMENT_NAMES = {
    "wrap_with_autocast": ("device_type", "dtype", "enabled", "cache_enabled"),
    "wrap_with_set_grad_enabled": ("enabled",),
}


@lru_cache(maxsize=1024)
def split_target(target: str) -> tuple[str, str]:
    """Return the op and version: ``add`` and ``aten.Tensor`` for ``torch.ops.aten.add.Tensor``."""
    if target.startswith("torch.ops."):
        namespace, op, *overload = target.split(".")[2:]
        return op, ".".join([namespace, *overload])
    module, _, op = target.rpartition(".")
    if module in _PYTHON_MODULES:
        return op, PYTHON_VERSION
    return op, "torch" if module.partition(".")[0] == "torch" else module


def assign_default_names(op: str, version: str, arguments: list[Argument]) -> list[Argument]:
    """Return `arguments` with default names, for Python operators and higher-order ops."""
    if version not in (PYTHON_VERSION, "higher_order") and all(
        argument.name for argument in arguments
    ):
        return arguments
    names = _ARGUMENT_NAMES.get(op, () if version == "higher_order" else ("self", "other"))
    return assign_names(arguments, names)


def assign_names(arguments: list[Argument], names: Sequence[str]) -> list[Argument]:
    """Assign `names` to the positional `arguments`, and ``argN`` to any further ones."""
    names = [*names, *[f"arg{index}" for index in range(len(names), len(arguments))]]
    return [
        argument if argument.by_keyword else Argument(name, argument.value)
        for name, argument in zip(names, arguments)
    ]


@lru_cache(maxsize=4096)
def normalize_module_stack(stack: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
    """Return the (path, class) pairs of `stack` without the root prefix and package names."""
    entries = [(path, name) for path, name in stack if path != EMPTY_MODULE_STACK]
    return tuple([(_ROOT_PREFIX.sub("", path), name.rpartition(".")[2]) for path, name in entries])


def parse_output_names(tree: str, count: int) -> list[str]:
    """Return the keys of the `out_spec` JSON `tree` if it is a flat mapping, else empty names."""
    try:
        _, root = json.loads(tree)
        keys = root["context"]
        keys = json.loads(keys) if isinstance(keys, str) else keys
    except ValueError, TypeError, KeyError:
        keys = None
    return to_output_names(keys, count)


def to_output_names(keys: object, count: int) -> list[str]:
    """Return `keys` as strings if it is a list of length `count`, else `count` empty names."""
    if isinstance(keys, list) and len(keys) == count:
        return [str(key) for key in keys]
    return [""] * count
