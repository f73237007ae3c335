"""Cached copies of the large constants of an in-memory model, which a pass may mutate."""

from typing import Any
from weakref import WeakValueDictionary

_COMPARE_CHUNK_BYTES = 1 << 20

# By the address and size of the original. An entry lives as long as a Graph references it.
_copies: WeakValueDictionary[tuple[int, int], memoryview] = WeakValueDictionary()


def get_readonly_copy(data: Any, owner: object = None) -> memoryview:
    """Return a read-only copy of the flat byte array `data`, reusing the last one if it is equal.

    If `data` is a temporary with no stable address, pass its `owner` to serve as the cache key.
    """
    cache_key = (data.ctypes.data if owner is None else id(owner), data.nbytes)
    copy = _copies.get(cache_key)
    if copy is None or not _is_equal(copy.obj, data):
        copy = _copies[cache_key] = memoryview(data.copy()).toreadonly()
    return copy


def _is_equal(a: Any, b: Any) -> bool:
    chunks = (
        slice(start, start + _COMPARE_CHUNK_BYTES)
        for start in range(0, len(a), _COMPARE_CHUNK_BYTES)
    )
    return all((a[chunk] == b[chunk]).all() for chunk in chunks)
