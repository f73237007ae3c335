"""Preventing a report or a rendering from overwriting a model or its weights."""

import codecs
import os
import re
from collections.abc import Iterable
from pathlib import Path

from irdot.errors import OutputError
from irdot.formats.registry import AMBIGUOUS_SUFFIXES, FORMATS
from irdot.graph import LFS_POINTER_PREFIX
from irdot.support.atomic_write import check_not_input

_WEIGHTS_SUFFIX = ".bin"
_OUTPUT_SUFFIXES = (".svg", ".html", ".png", ".pdf", ".irdot")
_IMAGE_SIGNATURES = (b"\x89PNG", b"%PDF")
_HEAD_BYTES = 8192  # how much of a file is read to classify it
_CONTROL_PATTERN = rb"[\0-\x08\x0e-\x1f]"  # control characters other than whitespace
_IR_PATTERN = rb"(?is)\s*(<[?!][^>]*>\s*)*<net\b"  # <?xml version="1.0"?> <net
_DOT_PATTERN = rb"(?im)^\s*(strict\s+)?digraph\b[^{=]*\{"  # strict digraph name {
_IRDOT_MARKER = b"irdot="  # a graph attribute of the DOT that irdot writes, and may overwrite


def check_not_model(path: Path, inputs: Iterable[Path]) -> None:
    """Raise if writing to `path` could overwrite one of `inputs`, or any other model."""
    check_not_input(path, inputs)
    target = Path(os.path.realpath(path))
    suffixes = {path.suffix.lower(), target.suffix.lower()}.difference(AMBIGUOUS_SUFFIXES)
    if _WEIGHTS_SUFFIX in suffixes or any(
        spec.is_model and suffixes.intersection(spec.suffixes) for spec in FORMATS.values()
    ):
        raise OutputError(f"{path}: that names a model or its weights; choose another output")
    try:
        is_model = path.is_file() and _may_be_model(target)
    except OSError as error:
        raise OutputError(f"{path}: cannot write: {error.strerror}") from error
    if is_model:
        raise OutputError(
            f"{path}: this looks like a model or its weights; choose another output, or remove it"
        )


def is_text(head: bytes) -> bool:
    """Return whether `head`, the start of a file, is UTF-8 text. It may end inside a character."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return False
    return re.search(_CONTROL_PATTERN, head) is None


def _may_be_model(path: Path) -> bool:
    """Weights can have any name and content, so any binary file but PNG or PDF may be a model."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
    if head.startswith(_IMAGE_SIGNATURES):
        return False
    if head.startswith(LFS_POINTER_PREFIX):
        return path.suffix.lower() not in _OUTPUT_SUFFIXES
    if not is_text(head) or re.match(_IR_PATTERN, head):
        return True
    return re.search(_DOT_PATTERN, head) is not None and _IRDOT_MARKER not in head
