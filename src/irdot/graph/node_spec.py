"""`New`, the specification of a node for an edit to create."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from irdot.dialects.registry import DIALECTS, GENERIC_DIALECT, get_dialect
from irdot.errors import UsageError
from irdot.graph.attrs import FrozenDict, Value
from irdot.graph.dtypes import DTYPES, NUMPY_NAMES, get_bit_width
from irdot.graph.node import VALUE_KEY, Input, NodeRef
from irdot.graph.tensor import Tensor
from irdot.graph.weights import Blob
from irdot.support.text_formatting import truncate_middle

_USER_DEFINED_DTYPE = 2  # a value of `numpy.dtype.isbuiltin`


class New:
    """The specification of a node for an edit to create.

    Args:
        op: The op name in the model's format: Multiply in IR, and Mul in ONNX.
        inputs: Each a node, a (node, output port) pair, another node's `Input`, a `New`, or None
            for an omitted optional input.
        name: By default, the name of the replaced node, or else one derived from the edited node.
        attrs: Strings, numbers, and lists of those.
        outputs: By default, those of the replaced node, or else the type of the first input.
        version: Required for a custom op: ``"extension"`` in IR, ``"my.domain:1"`` in ONNX.
            A standard op gets its newest version in IR, and that of the model's opset in ONNX.
        dialect: By default, that of the edited graph.

    Raises:
        UsageError: An attribute has an unsupported type, or `dialect` is unknown.

    >>> import irdot
    >>> graph = irdot.load("samples/cnn.xml").insert_after("fc", New("Multiply", New.const(0.5)))
    >>> graph.node("fc/Multiply").version
    'opset1'
    """

    def __init__(
        self,
        op: str,
        *inputs: OperandSpec,
        name: str | None = None,
        attrs: Mapping[str, Any] | None = None,
        outputs: Sequence[Tensor] | None = None,
        version: str | None = None,
        dialect: str | None = None,
    ) -> None:
        if dialect is not None and dialect not in DIALECTS:
            raise UsageError(f"dialect must be one of {', '.join(DIALECTS)}, not '{dialect}'")
        self.op, self.inputs, self.name, self.outputs = op, inputs, name, outputs
        self.version, self.dialect = version, dialect
        self.attrs = FrozenDict({key: _freeze_value(value) for key, value in (attrs or {}).items()})
        self.weights: dict[str, Blob] = {}
        self.untyped_values: Any = None  # of a constant whose dtype is not yet determined
        self.range_error: str | None = None  # why `untyped_values` do not fit their default dtype
        self.node_fields: Mapping[str, Any] = {}  # `Node` fields inherited from collapsed nodes
        self._cast_cache: dict[str, New] = {}

    @classmethod
    def const(cls, values: Any, dtype: str | None = None, name: str | None = None) -> New:
        """Create a constant from a number, nested lists or a numpy array.

        Args:
            values: Copied, and rounded to the nearest value of `dtype`.
            dtype: The element type, such as ``"bf16"``. By default, that of an array, except
                that float64 becomes f32. Python numbers take the type of the other operand in
                arithmetic; otherwise integers become i64 and floats f32.
            name: As for `New`.

        Returns:
            An input for another `New`, or a replacement for a constant.

        Raises:
            UsageError: `values` is not numeric, `dtype` cannot represent one of them, or all
                would round to 0. For Python numbers, the edit that determines the dtype raises it.

        >>> str(New.const([[1, 2, 3]], "f16").outputs[0])
        'f16[1,3]'
        """
        import numpy as np

        is_untyped = dtype is None and not hasattr(values, "dtype")
        try:
            array = np.asarray(values)
            array_dtype = NUMPY_NAMES[array.dtype.name]
            dtype = dtype or ("f32" if array_dtype == "f64" else array_dtype)
            if array.dtype.isbuiltin == _USER_DEFINED_DTYPE:  # an ml_dtypes type
                array = array.astype("f4")
            if get_bit_width(dtype) is None:
                raise ValueError(dtype)
        except (KeyError, ValueError, TypeError, OverflowError) as error:
            values_text = truncate_middle(repr(values), 80)
            raise UsageError(
                f"cannot make a constant of {dtype or 'numbers'} from {values_text}"
            ) from error
        data, range_error = _encode_checked(array, dtype)
        if range_error and not is_untyped:
            raise UsageError(range_error)
        new = cls(
            get_dialect(GENERIC_DIALECT).constant_op,
            name=name,
            outputs=[Tensor(array.shape, dtype)],
        )
        new.weights[VALUE_KEY] = Blob(len(data), data, dtype=dtype)
        new.untyped_values, new.range_error = array if is_untyped else None, range_error
        return new

    def cast_to(self, dtype: str | None) -> New:
        """Return this untyped constant in `dtype`, or unchanged if `dtype` is None."""
        if dtype is None or dtype == self.weights[VALUE_KEY].dtype:
            return self
        if dtype not in self._cast_cache:
            self._cast_cache[dtype] = New.const(self.untyped_values, dtype, self.name)
        return self._cast_cache[dtype]

    def replace_inputs(self, *inputs: OperandSpec) -> New:
        new = copy.copy(self)
        new.inputs = inputs
        return new


OperandSpec = New | NodeRef | Input | tuple[NodeRef, int] | None


def _encode_checked(array: Any, dtype: str) -> tuple[bytes, str | None]:
    """Return `array` encoded in `dtype`, and an error message if more than rounding is lost.

    Weights commonly have a few values that underflow, so that is an error only if all do.
    """
    import numpy as np

    from irdot.graph.codec import decode, encode, find_unrepresentable

    if array.dtype.name == DTYPES[dtype].numpy and 8 * array.itemsize == get_bit_width(dtype):
        return encode(array, dtype), None
    prefix = f"cannot make a constant of {dtype} from"
    if (invalid := find_unrepresentable(array, dtype)).size:
        return b"", f"{prefix} {invalid[0]}, which that type cannot represent"
    with np.errstate(all="ignore"):
        data = encode(array if np.dtype(DTYPES[dtype].numpy).kind == "c" else array.real, dtype)
    if array.any() and not decode(data, dtype)[: array.size].any():
        largest = array.flat[np.abs(array).argmax()]
        return b"", f"{prefix} {largest}, which would underflow to 0"
    return data, None


def _freeze_value(item: Any) -> Value:
    item = item.tolist() if hasattr(item, "tolist") else item
    if isinstance(item, list | tuple):
        return tuple(map(_freeze_value, item))
    if not isinstance(item, str | int | float | None):
        raise UsageError(
            f"an attribute must be a string, a number or a list of those, not {item!r}"
        )
    return item
