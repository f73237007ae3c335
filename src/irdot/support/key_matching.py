"""One-to-one matching of two collections by equal keys. The key None matches nothing."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

type Groups[T] = list[tuple[list[T], list[T]]]  # per key, the items of each side that have it


def group_by[T, Key](items: Iterable[T], get_key: Callable[[T], Key]) -> dict[Key, list[T]]:
    """Group `items` by key, in their order. Looking up a missing key gives an empty list."""
    groups = defaultdict(list)
    for item in items:
        groups[get_key(item)].append(item)
    return groups


def join_groups[T](old: dict[Hashable, list[T]], new: dict[Hashable, list[T]]) -> Groups[T]:
    """Return the groups whose key is in both `old` and `new`, in the order of `old`."""
    return [(group, new[key]) for key, group in old.items() if key is not None and key in new]


class Matching[T, KeyFunction]:
    """A one-to-one mapping that grows key by key. A subclass tracks the unmatched items.

    The parameters `old` and `new` restrict a method to those items.
    """

    pairs: list[tuple[T, T]]  # in the order they were added

    def add(self, old: T, new: T, /) -> None:
        """Match two unmatched items."""
        raise NotImplementedError

    def find_groups(
        self, get_key: KeyFunction, old: Iterable[T] | None = None, new: Iterable[T] | None = None
    ) -> Groups[T]:
        """Group the unmatched items by the keys that occur on both sides."""
        raise NotImplementedError

    def add_unique(
        self, get_key: KeyFunction, old: Iterable[T] | None = None, new: Iterable[T] | None = None
    ) -> None:
        """Match the items whose key occurs exactly once on each side."""
        for left, right in self.find_groups(get_key, old, new):
            if len(left) == len(right) == 1:
                self.add(left[0], right[0])

    def add_in_order(
        self, get_key: KeyFunction, old: Iterable[T] | None = None, new: Iterable[T] | None = None
    ) -> None:
        """Match the n-th item that has a key with the n-th that has it on the other side."""
        for left, right in self.find_groups(get_key, old, new):
            for pair in zip(left, right):
                self.add(*pair)


class ListMatching[T](Matching[T, Callable[[T], Hashable]]):
    """A matching of two lists. Items are tracked by identity, so they need not be hashable.

    >>> matching = ListMatching(["ab", "c", "d"], ["x", "yz"])
    >>> matching.add_unique(len)
    >>> matching.pairs, matching.unmatched
    ([('ab', 'yz')], (['c', 'd'], ['x']))
    """

    def __init__(self, old: Iterable[T], new: Iterable[T]) -> None:
        self._old, self._new = {id(item): item for item in old}, {id(item): item for item in new}
        self.pairs = []

    @property
    def unmatched(self) -> tuple[list[T], list[T]]:
        """The old and the new items that are in no pair."""
        return list(self._old.values()), list(self._new.values())

    def add(self, old: T, new: T, /) -> None:
        self.pairs.append((self._old.pop(id(old)), self._new.pop(id(new))))

    def find_groups(
        self,
        get_key: Callable[[T], Hashable],
        old: Iterable[T] | None = None,
        new: Iterable[T] | None = None,
    ) -> Groups[T]:
        if not self._old or not self._new:  # avoids computing the keys
            return []
        left, right = (
            group_by(
                side.values() if items is None else [x for x in items if id(x) in side], get_key
            )
            for side, items in ((self._old, old), (self._new, new))
        )
        return join_groups(left, right)

    def match_in_order(self, get_key: Callable[[T], Hashable]) -> list[tuple[T, T]]:
        """Run `add_in_order`, and return the added pairs in the order of the new items."""
        indices, count = {key: index for index, key in enumerate(self._new)}, len(self.pairs)
        self.add_in_order(get_key)
        return sorted(self.pairs[count:], key=lambda pair: indices[id(pair[1])])
