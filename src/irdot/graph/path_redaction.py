"""Redaction of the directory names that tools leave in metadata and rt_info.

A `Graph` stores the original paths, so that saving is lossless. Code that displays them redacts.
"""

import os
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePath

from irdot.dialects.registry import is_onnx_op
from irdot.graph.attrs import Attrs, FrozenDict, Value

_DIRECTORY_NAME = r"""[^/\\\n"<>|]{1,255}(?<![ =,:;'(\[])"""  # may contain spaces
# An absolute path in text: POSIX, with a drive letter, UNC, or a file URL.
_PATH = re.compile(
    rf"""
    (?:
        file://+ | (?<=:)//+ (?=/) | (?<![\w/\\.~:])/ (?=/) | \\\\\?\\  # a prefix of the root
        | (?<![\w/\\.~]) | (?<=\\[nt]) | (?<=\s-[A-Z])  # after a separator, an escape or a flag
    )
    (?P<directories>
        (?:(?P<windows>[A-Za-z]:[/\\]+|\\\\+(?=\w[\w.-]*\\))(?:{_DIRECTORY_NAME}[/\\]+)*)
        | /(?:{_DIRECTORY_NAME}/+)+
    )
    (?P<file>[^/\\\s"'<>|,;()\[\]{{}}]*)
    """,
    re.VERBOSE,
)
# ONNX has names such as ``/encoder/layer.0/MatMul_1_output_0`` and ``/model/q_proj.weight``.
_NODE_OR_TENSOR_NAME = re.compile(
    r"(/[\w.]+)+/((?P<op>[A-Z][A-Za-z0-9]*)(_\w+)?(/output_[0-9]+)?|[\w.]+\.(weight|bias))"
)
# The file name in ``<folder-0123abcd>/bert.onnx``.
_REDACTED_PATH_END = re.compile(r"""(?<=<folder-[0-9a-f]{8}>/)[^/\\\s"'<>|,;()\[\]{}]+""")
_HOME_PARENT = re.compile(r"(?i)[/\\](home|Users)[/\\]+$")  # followed by a user name


def redact_paths(text: str) -> str:
    """Replace the directories of each absolute path with a checksum, so that paths stay distinct.

    >>> redact_paths("from /home/ann/nets/bert.onnx, up to /encoder/layer.0/MatMul")
    'from <folder-...>/bert.onnx, up to /encoder/layer.0/MatMul'
    """
    return _redact_cached(text) if "/" in text or "\\" in text else text


def redact_value(value: Value) -> Value:
    if isinstance(value, tuple):
        return tuple(map(redact_value, value))
    return redact_paths(value) if isinstance(value, str) else value


def are_equal_when_redacted(a: object, b: object) -> bool:
    """Return whether `a` and `b` are equal, regardless of how much of their paths is redacted.

    A stored snapshot has the redaction of the release that wrote it.
    """
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(are_equal_when_redacted, a, b))
    return isinstance(a, str) and isinstance(b, str) and _redact_fully(a) == _redact_fully(b)


def redact_entries(entries: Attrs) -> Attrs:
    """Redact the keys and values of `entries`: metadata, provenance or rt_info."""
    if not entries:
        return entries
    return FrozenDict({redact_paths(key): redact_value(value) for key, value in entries.items()})


@lru_cache(maxsize=1024)  # equal layers have equal rt_info
def _redact_cached(text: str) -> str:
    return _PATH.sub(_redact_match, text)


def _redact_match(path: re.Match[str]) -> str:
    directories, name = path["directories"], path["file"]
    if not (path["windows"] or _is_posix_path(path)):
        return path[0]
    if name and "." not in name and len(re.findall(r"[/\\]+", directories)) <= 2:
        # In ``/scratch/ann`` the last component is also a directory, and identifies the user.
        return _REDACTED_PATH_END.sub(_redact_name, _redact_directories(path))
    return _redact_directories(path)


def _is_posix_path(path: re.Match[str]) -> bool:
    """Return whether `path` is neither a name in an ONNX graph nor a division in a formula."""
    if path[0].startswith(("/home/", "/Users/")):
        return True
    if not (name := _NODE_OR_TENSOR_NAME.fullmatch(path[0])):
        return not path[0][1].isspace() and not path.string.endswith(")", 0, path.start())
    return name["op"] is not None and not is_onnx_op(name["op"])


def _redact_fully(text: str) -> str:
    """Return `text` with checksums for all components of everything that may be a path."""
    return _REDACTED_PATH_END.sub(_redact_name, _PATH.sub(_redact_directories, text))


def _redact_directories(path: re.Match[str]) -> str:
    directories, name = path["directories"], path["file"]
    if _HOME_PARENT.search(directories):
        directories, name = directories + name, ""
    return f"<folder-{_compute_checksum(directories)}>/{name}"


def _redact_name(name: re.Match[str]) -> str:
    return f"<folder-{_compute_checksum(name[0])}>"


def _compute_checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='backslashreplace')):08x}"


def shorten_paths(paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    """Return for each of `paths` the shortest suffix that no other path has, for use as a title.

    >>> shorten_paths(["/home/ann/before/model.xml", "/home/ann/after/model.xml"])
    ['before/model.xml', 'after/model.xml']
    """
    all_parts = [PurePath(path).relative_to(PurePath(path).anchor).parts for path in paths]
    suffix_counts = Counter(
        parts[start:] for parts in set(all_parts) for start in range(len(parts))
    )

    def find_unique_suffix(parts: tuple[str, ...]) -> tuple[str, ...]:
        suffixes = (parts[start:] for start in reversed(range(len(parts))))
        return next((suffix for suffix in suffixes if suffix_counts[suffix] == 1), parts)

    return ["/".join(find_unique_suffix(parts)) or "." for parts in all_parts]
