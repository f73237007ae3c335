"""An operand's values as a matrix that is decoded one tile at a time. This module imports numpy.

Almost all weights decompress as ``(stored - zero_point) * scale`` with blockwise factors, and are
streamed. Any other constant subgraph is evaluated in full by `evaluate_constant`.
"""

import math
from typing import NamedTuple, cast

import numpy as np

from irdot.analysis.constants.constant_evaluation import evaluate_constant
from irdot.analysis.constants.constant_operands import (
    ConstantOperand,
    get_constant_input,
    get_int_attribute,
    get_named_constant,
    get_unpacked_shape,
)
from irdot.errors import UsageError
from irdot.graph import (
    DTYPES,
    VALUE_KEY,
    Blob,
    BlobReader,
    Graph,
    Node,
    WeightFile,
    compute_packed_size,
    count_elements,
    get_bit_width,
    get_integer_range,
)
from irdot.graph.codec import Array, decode

StaticShape = tuple[int, ...]

_UFUNCS = {"add": np.add, "subtract": np.subtract, "multiply": np.multiply, "divide": np.divide}
_BYTE_ALIGNED_COUNT = 8  # this many elements of any bit width end on a byte boundary


class BlockwiseOp(NamedTuple):
    """An operation with one factor for each block of the matrix."""

    operation: np.ufunc
    factors: Array  # rank 2; a dim of 1 is broadcast
    block: tuple[int, int] = (1, 1)  # its height and width in elements

    def apply(self, tile: Array, rows: range, columns: range) -> None:
        factors, (height, width) = self.factors, self.block
        if factors.shape[0] > 1:
            factors = factors.take(np.arange(rows.start, rows.stop) // height, axis=0)
        if factors.shape[1] > 1:
            first, skipped = divmod(columns.start, width)
            factors = factors[:, first : math.ceil(columns.stop / width)]
            if width > 1 and not skipped and not len(columns) % width and tile.flags.c_contiguous:
                tile, factors = tile.reshape(len(rows), -1, width), factors[..., None]
            else:
                factors = factors.repeat(width, axis=1)[:, skipped : skipped + len(columns)]
        self.operation(tile, factors, out=tile)


class TiledMatrix(NamedTuple):
    """A lazy 2-D view of `source`, with `ops` applied to each tile that is read."""

    source: Blob | Array
    shape: tuple[int, int]
    row_length: int  # the row stride of `source`, which may be padded or wider than this view
    ops: tuple[BlockwiseOp, ...] = ()
    origin: tuple[int, int] = (0, 0)  # in the source
    is_transposed: bool = False  # its rows are the columns of the source

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def needs_float64(self) -> bool:
        """Whether float32 would lose some of its values."""
        source = self.source
        dtype = DTYPES[source.dtype or ""].numpy if isinstance(source, Blob) else source.dtype
        return not np.can_cast(dtype, "f4")

    def is_narrower_float_than(self, other: TiledMatrix) -> bool:
        """Return whether this is stored as unscaled floats of another dtype with no more bits."""
        dtype = str(self.source.dtype)
        is_float = dtype.startswith(("f", "bf")) and not self.ops
        return is_float and self._bits <= other._bits and dtype != str(other.source.dtype)

    @property
    def _bits(self) -> int:
        if isinstance(self.source, Blob):
            return get_bit_width(self.source.dtype) or 0
        return int(self.source.dtype.itemsize * 8)

    def transpose(self) -> TiledMatrix:
        return self._replace(shape=self.shape[::-1], is_transposed=not self.is_transposed)

    def slice_columns(self, start: int, count: int) -> TiledMatrix:
        row, column = self.origin
        origin = (row + start, column) if self.is_transposed else (row, column + start)
        return self._replace(shape=(self.shape[0], count), origin=origin)

    def read_tile(
        self, rows: range, columns: range, reader: BlobReader, dtype: str = "f4"
    ) -> Array:
        """Return the values at `rows` and `columns`. The caller must not modify the result."""
        if self.is_transposed:
            return self.transpose().read_tile(columns, rows, reader, dtype).T
        rows, columns = _shift_range(rows, self.origin[0]), _shift_range(columns, self.origin[1])
        if not isinstance(self.source, Blob):
            stored = self.source[rows.start : rows.stop, columns.start : columns.stop]
        elif 2 * len(columns) >= self.row_length:  # one read costs less than one for each row
            start, count = rows.start * self.row_length, len(rows) * self.row_length
            stored = self._read_elements(start, count, reader)
            stored = stored.reshape(len(rows), -1)[:, columns.start : columns.stop]
        else:
            starts = (row * self.row_length + columns.start for row in rows)
            stored = np.stack(
                [self._read_elements(start, len(columns), reader) for start in starts]
            )
        tile = stored.astype(dtype, copy=bool(self.ops))
        for op in self.ops:
            op.apply(tile, rows, columns)
        return tile

    def read_all(self) -> Array:
        with BlobReader() as reader:
            return self.read_tile(range(self.shape[0]), range(self.shape[1]), reader, "f8")

    def _read_elements(self, start: int, count: int, reader: BlobReader) -> Array:
        blob, skipped = self.source, start % _BYTE_ALIGNED_COUNT
        offset = blob.offset + (compute_packed_size(start - skipped, blob.dtype) or 0)
        size = compute_packed_size(skipped + count, blob.dtype) or 0
        data = next(reader.iter_chunks(Blob(size, blob.store, offset), size))
        return decode(data, blob.dtype or "")[skipped : skipped + count]


def wrap_array(values: Array, rows: int) -> TiledMatrix:
    values = _require_real(values).reshape(rows, -1)
    return TiledMatrix(values, values.shape, values.shape[1])


def wrap_blob(blob: Blob, count: int, rows: int) -> TiledMatrix:
    size = compute_packed_size(count, blob.dtype)
    if (
        not size
        or size > blob.size
        or not blob.is_readable
        or "complex" in DTYPES[blob.dtype or ""].numpy
    ):
        raise UsageError(f"the {blob.dtype} values are not real numbers, or are not available")
    if not isinstance(blob.store, WeightFile | bytes | memoryview):
        blob = Blob(blob.size, blob.read(), dtype=blob.dtype)  # it has no random access
    return TiledMatrix(blob, (rows, count // rows), count // rows)


def get_row_count(operand: ConstantOperand) -> int:
    """Return the row count that puts input and output channels on different matrix axes."""
    if operand.is_layer_weights and (packed := get_unpacked_shape(operand.consumer)):
        return packed[0]
    shape = _get_static_shape(operand.producer)
    if operand.embedded_key:
        return 1
    if operand.consumer.spec.shape_rule == "grouped convolution":
        return math.prod(shape[:2])
    if "convolution" in (operand.consumer.spec.mac_formula or ""):
        return shape[0]
    return math.prod(shape[:-1])


def build_matrix(operand: ConstantOperand, rows: int) -> TiledMatrix:
    """Return the dequantized values of `operand`, in row-major order, reshaped to `rows` rows.

    Raises:
        UsageError: irdot cannot compute the values.
        LoadError: The values are not available.
    """
    if operand.source_port or not operand.size or operand.size % rows:
        raise UsageError(f"'{operand.producer.name}' cannot be reshaped to a matrix of {rows} rows")
    try:
        if operand.is_layer_weights and get_int_attribute(operand.consumer, "block_size"):
            return _build_packed_matrix(operand)
        matrix = _build_streamed_matrix(operand.graph, operand.producer, rows)
        if matrix is None:
            matrix = wrap_array(evaluate_constant(operand.graph, operand.producer), rows)
        return matrix._replace(ops=matrix.ops + _build_consumer_ops(operand, matrix))
    except ValueError as error:  # the factors have incompatible shapes
        raise UsageError(f"cannot decode '{operand.producer.name}': {error}") from error


def read_operand_values(operand: ConstantOperand) -> Array:
    """Return all values of a small `operand` as a flat array. Raise as `build_matrix` does."""
    if operand.quantization.nodes:
        return build_matrix(operand, 1).read_all().reshape(-1)
    return _require_real(evaluate_constant(operand.graph, operand.producer)).reshape(-1)


def _require_real(values: Array) -> Array:
    if values.dtype.kind not in "biuf" or not values.size:
        raise UsageError(f"expected real numbers, got {values.size} values of type {values.dtype}")
    return values


def _shift_range(span: range, offset: int) -> range:
    return range(span.start + offset, span.stop + offset)


def _get_static_shape(node: Node) -> StaticShape:
    shape = node.outputs[0].shape if node.outputs else None
    if not count_elements(shape):
        raise UsageError(f"'{node.name}' has no static shape, so its values cannot be read")
    return cast("StaticShape", shape)


def _build_streamed_matrix(graph: Graph, producer: Node, rows: int) -> TiledMatrix | None:
    """Trace `producer` upstream to its constant. Return None if an op cannot be streamed."""
    count = math.prod(_get_static_shape(producer))
    ops: list[BlockwiseOp] = []
    node, is_transposed = producer, False
    while node.role != "const":
        operands = [get_constant_input(graph, node, port) for port in range(2)]
        if (
            node.spec.is_commutative
            and operands[1]
            and math.prod(_get_static_shape(operands[1])) == count
        ):
            operands.reverse()
        source, other = operands
        if (
            source is None
            or not node.spec.is_standard
            or math.prod(_get_static_shape(source)) != count
        ):
            return None
        if node.spec.affine in _UFUNCS and other and not _is_integer(node):
            operation = _UFUNCS[node.spec.affine]
            ops.append(_build_broadcast_op(operation, evaluate_constant(graph, other), node, rows))
        elif node.spec.decompression == "dequantize":
            ops += _build_dequantize_ops(graph, node, rows)
        elif (node.spec.shape_rule or "").startswith("transpose"):
            if ops or not _is_matrix_transpose(source, node, rows):
                return None
            rows, is_transposed = count // rows, not is_transposed
        elif node.spec.decompression != "rearrange" and not _is_lossless_cast(source, node):
            return None
        node = source
    if VALUE_KEY not in node.weights:
        return None
    blob = node.weights[VALUE_KEY]
    matrix = wrap_blob(blob._replace(dtype=blob.dtype or node.outputs[0].dtype), count, rows)
    matrix = matrix._replace(ops=tuple(reversed(ops)))
    return matrix.transpose() if is_transposed else matrix


def _is_integer(node: Node) -> bool:
    return get_integer_range(node.outputs[0].dtype) is not None


def _is_lossless_cast(source: Node, node: Node) -> bool:
    old, new = source.outputs[0].dtype, node.outputs[0].dtype
    if node.spec.decompression != "convert":
        return False
    return old == new or (
        not _is_integer(node) and (get_bit_width(new) or 0) > (get_bit_width(old) or 64)
    )


def _is_matrix_transpose(source: Node, node: Node, rows: int) -> bool:
    """Return whether the shapes prove that `node` swaps the axes; False for a square matrix."""
    old, new = _get_static_shape(source), _get_static_shape(node)
    return len(old) == 2 and old != new and new[0] == rows


def _build_broadcast_op(operation: np.ufunc, factors: Array, node: Node, rows: int) -> BlockwiseOp:
    """Build an op that broadcasts `factors`: [576,9,1] on [576,9,64] gives blocks of 1 by 64."""
    shape = _get_static_shape(node)
    split = next((i for i in range(len(shape) + 1) if math.prod(shape[:i]) == rows), None)
    factor_shape = (1,) * (len(shape) - factors.ndim) + factors.shape
    if split is None:  # the row boundary falls inside a dim
        return BlockwiseOp(operation, np.broadcast_to(factors, shape).reshape(rows, -1))
    table_shape: list[int] = []
    sizes = []
    for dims, factor_dims in (
        (shape[:split], factor_shape[:split]),
        (shape[split:], factor_shape[split:]),
    ):
        # The dims after the last one along which the factors vary form one block.
        end = max((i + 1 for i, dim in enumerate(factor_dims) if dim != 1), default=0)
        table_shape += [*dims[:end], *factor_dims[end:]]
        sizes.append((math.prod(dims[:end]), math.prod(dims[end:])))
    (row_blocks, height), (column_blocks, width) = sizes
    table = np.broadcast_to(factors.reshape(factor_shape), table_shape)
    return BlockwiseOp(
        operation, table.reshape(row_blocks, column_blocks).astype("f4"), (height, width)
    )


def _build_dequantize_ops(graph: Graph, node: Node, rows: int) -> list[BlockwiseOp]:
    """Return the ops of the dequantize `node`, in reverse execution order."""
    shape, block = _get_static_shape(node), get_int_attribute(node, "block_size")
    axis = get_int_attribute(node, "axis")
    axis = (1 if axis is None else axis) % max(len(shape), 1)
    ops = []
    for operation, name in ((np.multiply, "scale"), (np.subtract, "zero_point")):
        source = get_named_constant(graph, node, name)
        if source is None:
            continue
        factors = evaluate_constant(graph, source)
        if name == "zero_point" and not factors.any():
            continue
        if factors.size == 1:
            factors = factors.reshape(())
        elif not block:
            factors = factors.reshape([-1 if i == axis else 1 for i in range(len(shape))])
        elif len(shape) == 2 and shape[0] == rows:
            ops.append(
                BlockwiseOp(operation, factors.astype("f4"), (1, block) if axis else (block, 1))
            )
            continue
        else:
            factors = factors.take(np.arange(shape[axis]) // block, axis)
        ops.append(_build_broadcast_op(operation, factors, node, rows))
    return ops


def _build_consumer_ops(operand: ConstantOperand, matrix: TiledMatrix) -> tuple[BlockwiseOp, ...]:
    """Return the ops for `operand.quantization`, which is per tensor or per output channel."""
    params = operand.quantization
    uses: list[tuple[np.ufunc, Node | None]] = [(np.subtract, params.zero_point)]
    uses += [(np.multiply, scale) for scale in params.scales]
    along_rows = bool(operand.outputs_first) != matrix.is_transposed
    channel_count = matrix.shape[0 if operand.outputs_first else 1]
    ops = []
    for operation, node in uses:
        if node:
            values = evaluate_constant(operand.graph, node).astype("f4")
            if values.size not in (1, channel_count):
                raise ValueError(
                    f"'{node.name}' has {values.size} values for {channel_count} channels"
                )
            ops.append(BlockwiseOp(operation, values.reshape((-1, 1) if along_rows else (1, -1))))
    return tuple(ops)


def _build_packed_matrix(operand: ConstantOperand) -> TiledMatrix:
    """Return weights that their layer unpacks from bytes, with groupwise scales and zero points.

    Each row is padded to whole groups, and its zero points to whole bytes.
    """
    graph, layer, stored = operand.graph, operand.consumer, operand.producer
    params, group_size = operand.quantization, get_int_attribute(layer, "block_size") or 1
    blob, rows = stored.get_blob(), get_row_count(operand)
    if blob is None or len(params.scales) != 1 or "quant_type" in layer.attrs:
        raise UsageError(f"irdot cannot decode the weights of {layer.op}")
    is_packed = blob.dtype == "u8"
    bits = get_int_attribute(layer, "bits") or 4
    dtype = f"u{bits}" if is_packed else blob.dtype
    count = blob.size * 8 // (get_bit_width(dtype) or 8) if is_packed else operand.size or 0
    matrix = wrap_blob(blob._replace(dtype=dtype), count, rows)
    if packed := get_unpacked_shape(layer):
        matrix = matrix._replace(shape=packed)
    group_count = math.ceil(matrix.shape[1] / group_size)
    scales = evaluate_constant(graph, params.scales[0]).reshape(rows, group_count)
    zero_points = np.full((1, 1), 2 ** (bits - 1) if is_packed else 0)
    if params.zero_point:
        zero_points = evaluate_constant(graph, params.zero_point)
        if is_packed and zero_points.dtype == np.uint8:
            zero_points = decode(zero_points.tobytes(), dtype or "")
        zero_points = zero_points.reshape(rows, -1)[:, :group_count]
    ops = (
        BlockwiseOp(np.subtract, zero_points.astype("f4"), (1, group_size)),
        BlockwiseOp(np.multiply, scales.astype("f4"), (1, group_size)),
    )
    return matrix._replace(ops=ops)
