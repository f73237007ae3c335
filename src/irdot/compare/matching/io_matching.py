"""The policy by which the diff, verification and traces match graph inputs and outputs."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product

from irdot.dialects.generated_names import is_generated, mask_io_name
from irdot.graph import are_incompatible, get_integer_range
from irdot.graph.interface import IOSpec
from irdot.support.key_matching import ListMatching

type _NameFunction = Callable[[IOSpec], set[str]]


def match_io_by_name(
    old: Sequence[IOSpec], new: Sequence[IOSpec], name_functions: Sequence[_NameFunction]
) -> ListMatching[IOSpec]:
    """Match by each of `name_functions` in turn, and then a sole unmatched entry on each side."""
    matching = ListMatching(old, new)
    for get_names in name_functions:
        _add_shared_names(matching, get_names)
    matching.add_unique(lambda io: True)
    return matching


def match_io(
    old: Sequence[IOSpec],
    new: Sequence[IOSpec],
    get_node_matches: Callable[[], Mapping[int, int]],
) -> dict[int, int]:
    """Return the index in `new` for each index in `old` that has a match.

    Names decide, as in the diff. The remaining entries need compatible types. They match where
    that leaves one candidate, then by the diff's node keys from `get_node_matches`, and last by
    position.
    """
    matching = match_io_by_name(old, new, MODEL_NAME_FUNCTIONS)

    def add_unambiguous(is_candidate: Callable[[IOSpec, IOSpec], bool]) -> None:
        pairs = [
            p for p in product(*matching.unmatched) if _are_compatible(*p) and is_candidate(*p)
        ]
        left, right = [id(a) for a, _ in pairs], [id(b) for _, b in pairs]
        for a, b in pairs:
            if left.count(id(a)) == right.count(id(b)) == 1:
                matching.add(a, b)

    add_unambiguous(lambda a, b: True)
    add_unambiguous(lambda a, b: get_node_matches().get(a.node.key) == b.node.key)
    left, right = matching.unmatched
    by_position = {id(a): b for a, b in zip(left, right) if len(left) == len(right)}
    add_unambiguous(lambda a, b: by_position.get(id(a)) is b)
    old_indices, new_indices = ({id(io): i for i, io in enumerate(side)} for side in (old, new))
    return {old_indices[id(a)]: new_indices[id(b)] for a, b in matching.pairs}


def _add_shared_names(matching: ListMatching[IOSpec], get_names: _NameFunction) -> None:
    """Match by the names that occur on both sides; an entry may have further names."""
    old, new = ({name for io in side for name in get_names(io)} for side in matching.unmatched)
    shared = old & new
    matching.add_unique(lambda io: frozenset(get_names(io) & shared) or None)


def _get_public_names(io: IOSpec) -> set[str]:
    """Return the names that a caller can use, except OpenVINO's placeholders like ``Result_4``."""
    names = {io.name, *io.names}
    return {name for name in names if name and not mask_io_name(name).endswith("_~0")}


def _get_user_defined_names(io: IOSpec) -> set[str]:
    names = {io.name, *io.names} - ({io.node.name} if io.node.has_generated_name else set())
    return {name for name in names if not is_generated(name)}


def _get_node_name(io: IOSpec) -> set[str]:
    return set() if io.node.has_generated_name else {io.node.name}


# Callers address a model's inputs and outputs by name, so equal names match even if generated.
MODEL_NAME_FUNCTIONS = (_get_user_defined_names, _get_public_names, _get_node_name)
# Those of a subgraph are bound by position, and exporters renumber their generated names.
SUBGRAPH_NAME_FUNCTIONS = (_get_node_name, _get_user_defined_names)


def _are_compatible(a: IOSpec, b: IOSpec) -> bool:
    """Return whether the shapes can be equal, and the dtypes are both integral or both not."""
    dtypes = [io.tensor.dtype for io in (a, b) if io.tensor.dtype]
    is_integral = {dtype == "boolean" or get_integer_range(dtype) is not None for dtype in dtypes}
    return len(is_integral) < 2 and not are_incompatible(a.tensor.shape, b.tensor.shape)
