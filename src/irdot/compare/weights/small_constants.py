"""Reads the values of small constant operands."""

from irdot.analysis.constants.constant_operands import ConstantOperand
from irdot.analysis.constants.weight_schemes import find_stored_constant, get_scheme
from irdot.errors import IrdotError
from irdot.graph import pack_values
from irdot.graph.constants import SmallConstantReader, Values


class SmallOperandReader:
    """Caches the values of small operands. Plain constants are read without numpy."""

    def __init__(self, may_read: bool) -> None:
        self.may_read = may_read
        self._constant_reader = SmallConstantReader()
        self._computed: dict[int, Values | None] = {}  # by the `id` of the producer

    def find_fill_value(self, operand: ConstantOperand) -> float | None:
        """Return 0 or 1 if all values of `operand`, of any size, equal that; else None."""
        blob = find_stored_constant(operand).get_blob()
        if not self.may_read or blob is None or not blob.is_readable or get_scheme(operand).scaled:
            return None
        for value in (0.0, 1.0) if blob.dtype in ("f16", "f32", "f64") else ():
            element_bytes = pack_values([value], blob.dtype or "").read()
            if all(
                chunk == element_bytes * (len(chunk) // len(element_bytes))
                for chunk in blob.iter_chunks()
            ):
                return value
        return None

    def read_values(self, operand: ConstantOperand) -> Values | None:
        """Return the values of `operand`; None if it is large, not real-valued or unavailable."""
        if not self.may_read or not operand.is_small or operand.source_port:
            return None
        if operand.producer.role == "const" and not operand.quantization.nodes:
            return self._constant_reader.read_values(operand.producer)
        if id(operand.producer) not in self._computed:
            from irdot.analysis.constants.tiled_matrix import read_operand_values

            try:
                self._computed[id(operand.producer)] = tuple(read_operand_values(operand).tolist())
            except IrdotError:
                self._computed[id(operand.producer)] = None
        return self._computed[id(operand.producer)]
