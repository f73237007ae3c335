"""Element counts and byte sizes of weights."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from irdot.graph import VALUE_KEY, Blob, Node, WeightFile, count_elements, get_bit_width


class ConstantSize(NamedTuple):
    node: Node
    dtype: str
    parameters: int
    size: int  # bytes
    blob: Blob


def iter_constant_sizes(nodes: Iterable[Node]) -> Iterator[ConstantSize]:
    for node in nodes:
        for name, blob in node.weights.items():
            is_value = name == VALUE_KEY
            count = count_elements(node.outputs[0].shape) if is_value and node.outputs else None
            bits = get_bit_width(blob.dtype)
            if count is None:
                count = blob.size * 8 // bits if bits and name != "indices" else 0
            size = min(blob.size, (count * bits + 7) // 8) if bits and is_value else blob.size
            yield ConstantSize(node, blob.dtype or "unknown", count, size, blob)


def get_embedded_weights_size(layer: Node) -> ConstantSize:
    """Return the size of the weights that the legacy IR `layer` stores itself."""
    return next(c for c in iter_constant_sizes([layer]) if c.blob is layer.weights["weights"])


def compute_stored_bytes(constants: Iterable[ConstantSize]) -> int:
    """Return the storage size of `constants`, counting overlapping file ranges once."""
    total = 0
    ranges: dict[int, set[tuple[int, int]]] = defaultdict(set)
    for constant in constants:
        if isinstance(constant.blob.store, WeightFile):
            ranges[id(constant.blob.store)].add((constant.blob.offset, constant.size))
        else:
            total += constant.size
    for spans in ranges.values():
        covered_end = 0
        for start, size in sorted(spans):
            total += max(0, start + size - max(start, covered_end))
            covered_end = max(covered_end, start + size)
    return total
