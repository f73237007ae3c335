"""Non-contiguous weights, such as those of a transposed parameter."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from irdot.graph import CHUNK_BYTES, Blob

# By item size in bytes. Integers copy fastest.
_COPY_DTYPES = {1: "u1", 2: "u2", 4: "u4", 8: "u8", 16: "V16"}


class StridedStore(NamedTuple):
    """A store that yields the elements of a strided tensor in row-major order."""

    span: Blob  # from the first element to the last
    shape: Sequence[int]
    strides: Sequence[int]  # in elements
    item_size: int  # in bytes
    size: int

    def iter_decoded(self) -> Iterator[bytes]:
        import numpy as np

        # The stride of a dim of size 1 is irrelevant, and may be too large for numpy.
        byte_strides = [
            stride * self.item_size if n > 1 else 0 for n, stride in zip(self.shape, self.strides)
        ]
        elements = np.ndarray(
            self.shape, _COPY_DTYPES[self.item_size], self.span.read(), 0, byte_strides
        )
        chunk = CHUNK_BYTES // self.item_size
        parts = np.nditer(elements, ["external_loop", "buffered"], order="C", buffersize=chunk)
        yield from (np.asarray(part).tobytes() for part in parts)


def compute_span(shape: Sequence[int], strides: Sequence[int]) -> int:
    """Return the number of storage elements from the tensor's first element to its last."""
    return 0 if 0 in shape else 1 + sum((size - 1) * stride for size, stride in zip(shape, strides))


def is_contiguous(shape: Sequence[int], strides: Sequence[int]) -> bool:
    expected = 1
    for size, stride in zip(reversed(shape), reversed(strides)):
        if size != 1 and stride != expected:
            return 0 in shape
        expected *= size
    return True
