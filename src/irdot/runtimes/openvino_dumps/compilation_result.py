"""The result of a compilation, which the trace can import without psutil."""

from collections.abc import Mapping
from typing import NamedTuple


class Compilation(NamedTuple):
    """The options and the outcome of one compilation."""

    device: str
    config: Mapping[str, str]
    version: str | None  # of OpenVINO; None if the compiler crashed
    precision: str | None  # the inference dtype; None if the device does not report it
    failure: str | None  # the error message; None if the compilation succeeded
