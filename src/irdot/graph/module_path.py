"""Module paths and node names, parsed into segments with their indices."""

import re
from functools import lru_cache
from typing import NamedTuple

_SEGMENT = re.compile(r"[^./]+[./]*")
_MAX_INDEX_DIGITS = 9  # a longer number is a hash or an id


class Segment(NamedTuple):
    """One component of a path. ``layer3.`` has the fields ``layer``, ``3`` and ``.``."""

    stem: str
    digits: str  # the trailing index as written; empty if there is none
    suffix: str  # the separator, after the closing bracket of ``h[3].``

    @property
    def is_list_index(self) -> bool:
        """Whether the whole segment is an index, as ``3`` is in ``layers.3.mlp``."""
        return bool(self.digits) and not self.stem


class ModulePath(tuple[Segment, ...]):
    """The segments of a name whose separators are dots or slashes, outermost first."""

    __slots__ = ()

    @classmethod
    def parse(cls, name: str) -> ModulePath:
        """Return the segments of `name`, without its leading separators."""
        return cls(map(_parse_segment, _SEGMENT.findall(name)))

    @property
    def list_indices(self) -> tuple[str, ...]:
        """The segments that are list indices: 1 and 0 for ``stages.1.blocks.0.conv2``."""
        return tuple([segment.digits for segment in self if segment.is_list_index])

    def split_levels(self) -> tuple[str, ...]:
        """Return the name of each nested module. A list index stays with the name of its list.

        Only dots separate modules; a slash is part of a module's name.

        >>> ModulePath.parse("model.layers.3.mlp").split_levels()
        ('model', 'layers.3', 'mlp')
        """
        levels = [""]
        for segment in self:
            parent = levels[-1]
            if parent.endswith(".") and (not segment.is_list_index or parent[-2].isdecimal()):
                levels.append("")
            levels[-1] += "".join(segment)
        return tuple([level.rstrip(".") for level in levels if level])


def split_index(name: str) -> tuple[str, str]:
    """Return `name` without its trailing index, and the digits of that index or empty text.

    >>> split_index("stages.1.blocks.12")
    ('stages.1.blocks.', '12')
    """
    stem, digits, suffix = _parse_segment(name)
    return (name, "") if suffix else (stem, digits)


@lru_cache(maxsize=1 << 14)  # the names of a model share most of their segments
def _parse_segment(text: str) -> Segment:
    unsuffixed = text.rstrip("./").removesuffix("]")
    stem = unsuffixed.rstrip("0123456789")
    if len(unsuffixed) - len(stem) > _MAX_INDEX_DIGITS:
        stem = unsuffixed
    return Segment(stem, unsuffixed[len(stem) :], text[len(unsuffixed) :])
