"""Data that the builder keeps so that PyTorch can run the Graph and any subgraph of it.

The `format_data` of an input node is its shape at export, and that of a scalar its number.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from irdot.formats.pytorch.call_list import Argument
from irdot.graph import Attrs


@dataclass(frozen=True, slots=True)
class PortRef:
    """An argument that references the value at input `port`."""

    port: int
    is_number: bool = False


@dataclass(frozen=True, slots=True)
class BodyRef:
    """An argument that references the body at `index`, as a function."""

    index: int


class CallData(NamedTuple):
    """The `format_data` of a call node."""

    op: str
    attrs: Attrs  # as read, to detect edits that `arguments` does not reflect
    arguments: tuple[Argument, ...]
    returns_sequence: bool
    target: Any  # as in `Call`


class TorchGraphData(NamedTuple):
    """The `format_data` of a PyTorch graph or body."""

    returns_single_value: bool = False
    format: str = "pytorch"
