"""Converts two operands to matrices of one shape, with a row per input channel. Imports numpy.

The layout of weights comes from their consumer, not from the best fit. So square weights that a
pass has transposed without updating their MatMul have a large error.
"""

from collections.abc import Iterator
from itertools import permutations

from irdot.analysis.constants.constant_operands import ConstantOperand
from irdot.analysis.constants.tiled_matrix import (
    TiledMatrix,
    build_matrix,
    get_row_count,
    wrap_array,
)
from irdot.compare.weights.results import OperandPair
from irdot.errors import UsageError

_CHANNEL_BLOCK_SIZES = (4, 8, 16)  # the channels per block of a blocked layout such as OIhw8i8o
_MAX_RANK = 5  # of the constants whose axis permutations are all tried


def build_channel_matrix(operand: ConstantOperand) -> TiledMatrix:
    """Return layer weights as an (inputs, outputs) matrix, and any other operand as one row."""
    if not operand.is_layer_weights:
        return build_matrix(operand, 1)
    matrix = build_matrix(operand, get_row_count(operand))
    return matrix.transpose() if operand.outputs_first else matrix


def iter_aligned_matrices(pair: OperandPair) -> Iterator[tuple[TiledMatrix, TiledMatrix]]:
    """Yield the old and new matrix of `pair` for each layout that the consumers allow.

    Raises:
        UsageError: The values cannot be computed, or their shapes do not correspond.
        LoadError: The values are not available.
    """
    old, new = pair.old, pair.new
    old_spec, new_spec = old.consumer.spec, new.consumer.spec
    if pair.channel_range:
        a, b = build_channel_matrix(old), build_channel_matrix(new)
        yield (
            (a.slice_columns(*pair.channel_range), b)
            if a.size > b.size
            else (a, b.slice_columns(*pair.channel_range))
        )
    elif old.size != new.size:
        raise UsageError(f"the operand sizes differ: {old.size} and {new.size}")
    elif old_spec.gate_order and new_spec.gate_order and old_spec.gate_order != new_spec.gate_order:
        yield _reorder_gates(old, new_spec.gate_order), _reorder_gates(new, new_spec.gate_order)
    elif old_spec.has_blocked_weights != new_spec.has_blocked_weights and old.is_layer_weights:
        if new_spec.has_blocked_weights:
            yield from _iter_unblocked_matrices(old, new)
        else:
            yield from ((blocked, plain) for plain, blocked in _iter_unblocked_matrices(new, old))
    elif perms := _find_permutations(old, new):
        values = build_matrix(old, 1).read_all().reshape(_get_squeezed_dims(old))
        for perm in perms:
            yield wrap_array(values.transpose(perm), 1), build_matrix(new, 1)
    elif old.is_layer_weights and new.is_layer_weights:
        if old.embedded_key:
            b = build_channel_matrix(new)
            yield _build_matrix_like(old, b), b
        else:
            a = build_channel_matrix(old)
            yield a, _build_matrix_like(new, a)
    else:
        yield build_matrix(old, 1), build_matrix(new, 1)


def _build_matrix_like(operand: ConstantOperand, other: TiledMatrix) -> TiledMatrix:
    """Return the layer weights `operand` as a matrix with the shape of `other`."""
    inputs, outputs = other.shape
    matrix = build_matrix(operand, outputs if operand.outputs_first else inputs)
    matrix = matrix.transpose() if operand.outputs_first else matrix
    if matrix.shape != other.shape:
        raise UsageError(f"the matrix shapes differ: {matrix.shape} and {other.shape}")
    return matrix


def _get_squeezed_dims(operand: ConstantOperand) -> list[int]:
    return [dim for dim in _get_static_dims(operand) if dim != 1]


def _find_permutations(old: ConstantOperand, new: ConstantOperand) -> list[tuple[int, ...]]:
    """Return the axis permutations from `old` to `new` that a folded transpose could apply."""
    a, b = _get_squeezed_dims(old), _get_squeezed_dims(new)
    if sorted(a) != sorted(b) or not 1 < len(a) <= _MAX_RANK:
        return []
    if old.is_layer_weights and new.is_layer_weights:
        if a == b or len(a) == 2:
            return []
    elif a == b and old.consumer.spec.canonical_name == new.consumer.spec.canonical_name:
        return []
    return [perm for perm in permutations(range(len(a))) if [a[i] for i in perm] == b]


def _iter_unblocked_matrices(
    plain: ConstantOperand, blocked: ConstantOperand
) -> Iterator[tuple[TiledMatrix, TiledMatrix]]:
    """Yield the matrices for each block size: it depends on the CPU, and the model omits it."""
    outputs, inputs = _get_static_dims(plain)[:2]
    values = build_matrix(blocked, 1).read_all()
    for output_block in _CHANNEL_BLOCK_SIZES:
        for input_block in (output_block, 1):
            if outputs % output_block == 0 and inputs % input_block == 0:
                blocks = values.reshape(
                    outputs // output_block, inputs // input_block, -1, input_block, output_block
                )
                yield (
                    build_channel_matrix(plain),
                    wrap_array(blocks.transpose(0, 4, 1, 3, 2), outputs).transpose(),
                )


def _get_static_dims(operand: ConstantOperand) -> list[int]:
    return [dim for dim in operand.tensor.shape or () if isinstance(dim, int)]


def _reorder_gates(operand: ConstantOperand, gate_order: str) -> TiledMatrix:
    """Return the `operand` of an LSTM or GRU as one row, with its gates in `gate_order`."""
    gates, shape = operand.consumer.spec.gate_order, operand.tensor.shape or ()
    values = build_matrix(operand, 1).read_all()
    directions = shape[0] if len(shape) == (3 if operand.is_layer_weights else 2) else 1
    if not isinstance(directions, int) or values.size % (directions * len(gates)):
        raise UsageError(f"shape {shape} cannot be split into {len(gates)} equal gates")
    by_gate = values.reshape(directions, len(gates), -1)
    return wrap_array(by_gate[:, [gates.index(gate) for gate in gate_order]], 1)
