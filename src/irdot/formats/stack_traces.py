"""Parsing the stack traces that PyTorch records on nodes. Directories are dropped for privacy."""

import re
from functools import lru_cache

# ``File "/a/b/c.py", line 3, in f``, or as TorchScript writes it, ``/a/b/c.py(3): f``.
_PYTHON_FRAME = re.compile(r'File "([^"\n]*)", line ([0-9]+)')
_SCRIPT_FRAME = re.compile(r"(?m)^(.+?\.py|<[^>\n]+>)\(([0-9]+)\)")
_TORCH_PATH = re.compile(r"(^|[/\\])torch[/\\]")


@lru_cache(maxsize=1024)  # repeated layers have equal stack traces
def parse_source_location(stack_trace: str) -> str | None:
    """Return the innermost frame outside PyTorch as ``model.py:12``, without directories.

    Every linear layer ends in torch/nn/modules/linear.py, so its caller is more informative.
    """
    frames = _PYTHON_FRAME.findall(stack_trace)[::-1] or _SCRIPT_FRAME.findall(stack_trace)
    user_frames = [(path, line) for path, line in frames if not _TORCH_PATH.search(path)]
    if not frames:
        return None
    path, line = (user_frames or frames)[0]
    name = re.split(r"[/\\]", path)[-1]
    return f"{name}:{line}"
