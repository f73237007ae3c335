"""Small constant subgraphs, treated as operands of their consumers."""

from collections.abc import Callable, Set
from typing import TYPE_CHECKING, Any, NamedTuple

from irdot.graph.attrs import format_value
from irdot.graph.node import VALUE_KEY, Node
from irdot.graph.tensor import count_elements
from irdot.graph.traversal import get_producer_keys
from irdot.graph.weights import read_small_values

if TYPE_CHECKING:
    from irdot.graph.model import Graph

MAX_CHAIN_NODES = 12  # group-wise decompression has 9; longer chains are shown as ops
_DIGIT_COUNTS = range(5, 18)  # 17 significant digits distinguish any two float64 values
MAX_SMALL_VALUES = 8  # a shape, a permutation or the pads of a 4-D tensor
_MAX_SMALL_BYTES = 8 * MAX_SMALL_VALUES  # as 64-bit elements

_INDEX_TYPES = ("i32", "i64", "boolean")
_INT64_LIMIT_NAMES = {2**63 - 1: "max", 1 - 2**63: "-max", -(2**63): "min"}  # open Slice bounds

Values = tuple[int | float, ...]


class ConstantChain(NamedTuple):
    """A constant, or an op with all its transitive producers if they are constant."""

    keys: tuple[int, ...]  # in topological order
    base: Node  # the constant reached by following first operands; usually the weights
    ops: tuple[str, ...]  # the ops applied to `base`, in order


def find_constant_chains(graph: Graph, exclude: Set[int] = frozenset()) -> dict[int, ConstantChain]:
    """Return each chain by the key of its last node. No chain contains a key in `exclude`."""
    chains: dict[int, ConstantChain] = {}
    constants = graph.constants
    for node in graph.order:
        if node.key not in constants or node.key in exclude or node.control_dependencies:
            continue
        if not node.inputs:
            chains[node.key] = ConstantChain((node.key,), node, ())
            continue
        producer_keys = get_producer_keys(node)
        operands = [chains[key] for key in producer_keys if key in chains]
        # The one-line form of a chain cannot identify one of several outputs.
        if operands and len(operands) == len(producer_keys) and len(node.outputs) <= 1:
            keys = (*dict.fromkeys([key for chain in operands for key in chain.keys]), node.key)
            if len(keys) <= MAX_CHAIN_NODES:
                first = operands[0]
                chains[node.key] = ConstantChain(keys, first.base, (*first.ops, node.op))
    return chains


def find_largest_constant(graph: Graph, chain: ConstantChain) -> Node:
    """Return the largest constant of `chain`, which is not `base` if a scale is operand 0."""
    if len(chain.keys) <= 2:  # one constant and at most one op
        return chain.base
    nodes = [node for node in map(graph.nodes.__getitem__, chain.keys) if not node.inputs]
    return max(nodes, key=lambda n: (count_elements(n.outputs[0].shape) or 0) if n.outputs else 0)


class SmallConstantReader:
    """Reads the values of small constants, and caches them by byte range."""

    def __init__(self) -> None:
        self._cache: dict[object, Values | None] = {}

    def read_values(self, node: Node) -> Values | None:
        """Return the values of the constant `node`, or None if it is large or unreadable."""
        blob = node.weights.get(VALUE_KEY)
        if blob is None or not node.outputs or blob.size > _MAX_SMALL_BYTES:
            return None
        key = (id(blob.store), blob.offset, blob.size, node.outputs[0].type)
        if key not in self._cache:
            self._cache[key] = read_small_values(blob, node.outputs[0], MAX_SMALL_VALUES)
        return self._cache[key]

    def read_attribute_operand(self, chain: ConstantChain, consumer: Node) -> Values | None:
        """Return the values of `chain` if `consumer` uses them like an attribute, such as axes.

        Learned and calibrated values give None, because they are expected to differ between layers.
        """
        values = self.read_values(chain.base)
        if values is None:
            return None
        is_index = chain.base.outputs[0].dtype in _INDEX_TYPES
        if is_index or consumer.spec.has_float_attribute_operands:
            return values
        is_scalar = len(values) == 1 and len(chain.keys) <= 2
        return values if is_scalar and not consumer.spec.is_quantizer else None


def format_values(values: Values, is_scalar: bool, digits: int = _DIGIT_COUNTS[0]) -> str:
    """Return `values` as ``[0,2,1,3]``, or as ``1e-05`` if `is_scalar`."""
    texts = [
        f"{v:.{digits}g}" if isinstance(v, float) else _INT64_LIMIT_NAMES.get(v) or str(v).lower()
        for v in values
    ]
    return texts[0] if is_scalar and texts else f"[{','.join(texts)}]"


def format_compact_value(value: Any, digits: int = _DIGIT_COUNTS[0]) -> str:
    """Return a numeric `value` as ``0.5`` or ``[0,2,1]``, and any other as `format_value` does."""
    items = value if isinstance(value, tuple) else (value,)
    if not all(isinstance(item, int | float) for item in items):
        return format_value(value)
    items = tuple(float(item) if abs(item) > 2**64 else item for item in items)
    return format_values(items, len(items) == 1, digits)


def format_with_distinct_digits(
    old: Any, new: Any, formatter: Callable[[Any, int], str] = format_compact_value
) -> tuple[str, str]:
    """Format `old` and `new` with the fewest significant digits, at least 5, at which they differ.

    >>> format_with_distinct_digits(1.0000001, 1.0)
    ('1.0000001', '1')
    """
    for digits in _DIGIT_COUNTS:
        old_text, new_text = formatter(old, digits), formatter(new, digits)
        if old_text != new_text:
            break
    return old_text, new_text
