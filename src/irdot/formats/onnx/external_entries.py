"""The rules that onnx applies to the `external_data` entries of a tensor when it loads them."""

import posixpath
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PureWindowsPath

from irdot.support.text_formatting import truncate_middle

_MAX_VALUE_CHARS = 40  # of an invalid value that an error message quotes


def check_location(location: str) -> None:
    """Raise ValueError unless `location` names a file below the model's directory.

    The message omits the directories of `location`, which are private to the model's author.
    """
    portable_location = location.replace("\\", "/")
    file_name = posixpath.basename(portable_location)
    if not file_name or "\0" in location:
        problem = "is not a file name" if location else "is empty"
    elif portable_location.startswith("/") or PureWindowsPath(location).is_absolute():
        problem = f"is an absolute path to '{file_name}', and must be relative to the model"
    elif posixpath.normpath(portable_location).partition("/")[0] == "..":
        problem = f"leads to '{file_name}' outside the model's directory"
    else:
        return
    raise ValueError(f"its external data location {problem}")


def parse_byte_range(
    entries: Mapping[str, str], expected_size: int | None, file_size: int | None
) -> tuple[int, int | None]:
    """Return the offset and the size of a tensor's data, with None for an unknown size.

    Args:
        entries: The `external_data` of the tensor.
        expected_size: The byte size for its shape and dtype, or None for an unknown dtype.
        file_size: The size of the data file, or None if the file is missing.

    Raises:
        ValueError: `offset` or `length` is not a non-negative integer, or the range does not have
            `expected_size` bytes. A file that ends too early is left to the rule `constant-range`.
    """
    offset, length = _parse_count(entries, "offset") or 0, _parse_count(entries, "length")
    if expected_size is None:
        return offset, length
    if length not in (None, expected_size):
        raise ValueError(
            f"its external data has length={length}, and its shape needs {expected_size:,} bytes"
        )
    if length is None and file_size is not None and file_size - offset > expected_size:
        raise ValueError(
            f"its external data has no length, so it is the {file_size - offset:,} bytes up to "
            f"the end of the file, and its shape needs {expected_size:,}"
        )
    return offset, expected_size


def _parse_count(entries: Mapping[str, str], key: str) -> int | None:
    """Return the entry `key` as onnx parses it, or None if there is none."""
    if key not in entries:
        return None
    with suppress(ValueError):
        if (count := int(entries[key])) >= 0:
            return count
    value = truncate_middle(entries[key], _MAX_VALUE_CHARS)
    raise ValueError(f"its external data has {key}='{value}', which is not a non-negative integer")
