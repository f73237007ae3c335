"""The options of a diff: the ignored aspects and the matching mode."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

# The categories of changes that the `ignore` parameter accepts.
Aspect = Literal[
    "names",
    "shapes",
    "types",
    "attrs",
    "weights",
    "metadata",
    "version",
    "position",
    "tensor names",
]
_ASPECTS: tuple[Aspect, ...] = get_args(Aspect)


class DiffOptions(NamedTuple):
    ignored: frozenset[Aspect] = frozenset()
    ignored_attributes: frozenset[str] = frozenset()
    by_structure: bool = True  # if false, nodes are matched only by name
    rt_info: bool = False  # whether runtime info and provenance are compared
    exact_public_names: bool = True  # whether a changed counter in a public node name is a rename
    reports_scope_caveats: bool = True  # if false, `find_scope_caveats` yields nothing

    def ignore_aspects(self, aspects: Iterable[Aspect]) -> DiffOptions:
        return self._replace(ignored=self.ignored.union(aspects))


def parse_ignore(names: Iterable[str]) -> DiffOptions:
    """Return options that ignore `names`, each of which is an aspect or else an attribute name.

    >>> options = parse_ignore(["position", "axis", "version attribute"])
    >>> sorted(options.ignored), sorted(options.ignored_attributes)
    (['position'], ['axis', 'version'])
    """
    unique_names = set(names)
    aspects = frozenset(aspect for aspect in _ASPECTS if aspect in unique_names)
    return DiffOptions(
        aspects, frozenset(name.removesuffix(" attribute") for name in unique_names - aspects)
    )
