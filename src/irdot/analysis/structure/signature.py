"""Node signatures, which are equal for corresponding nodes of repeated blocks."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

from irdot.graph import (
    Blob,
    Body,
    Graph,
    Node,
    get_bit_width,
    get_integer_range,
    is_wide_float,
    normalize_value,
)
from irdot.graph.constants import ConstantChain, SmallConstantReader, find_largest_constant
from irdot.graph.hashing import InternTable, encode_edges

if TYPE_CHECKING:
    from irdot.analysis.shape_expressions import ShapeOperands

_SAMPLE_BYTES = 4096  # per read; learned values differ within the first chunk


class NodeSignatures:
    """Assigns numbers to nodes by op, attributes, tensors, bodies and constant operands."""

    def __init__(
        self,
        graph: Graph,
        constant_chains: Mapping[int, ConstantChain],
        shapes: Mapping[int, ShapeOperands],
    ) -> None:
        self._graph, self._constant_chains, self._shapes = graph, constant_chains, shapes
        self._value_reader = SmallConstantReader()
        self._numbers = InternTable()
        self._attrs: dict[int, int] = {}  # by the id of an attribute mapping
        self._chains: dict[int, int] = {}  # by the key of the last node of a constant subgraph
        self._digests: dict[tuple[int, int, int], int] = {}  # by store id, offset and size

    def compute_signature(self, node: Node) -> int:
        """Return a number that covers attribute-like operands of `node`, but not learned values.

        Two MatMuls with different weights of one shape are equal, even if one stores u4 and the
        other u8. Two Transposes by [0,2,1] and by [1,0,2] are not.
        """
        operands: list[Hashable] = []
        shapes = self._shapes.get(node.key)
        for port, input_port in enumerate(node.inputs):
            if input_port.source is not None and input_port.source in self._constant_chains:
                operands.append(self._hash_constant_operand(input_port.source, node, port))
            elif shapes and port in shapes.texts:
                operands.append(shapes.texts[port])
            else:
                operands.append((input_port.port, input_port.source is None))
        if shapes:
            operands += [port for _, port in shapes.tensor_letters]
        if node.role == "const":  # drawn as a separate node, with its value
            operands.append(str(self._value_reader.read_values(node)))
        return self._numbers[self._hash_node(node), *operands]

    def _hash_constant_operand(self, key: int, consumer: Node, port: int) -> Hashable:
        values_key = self._hash_operand_values(key, consumer, port)
        if (
            values_key is None
            and consumer.key not in self._constant_chains
            and self._is_pure_decompression(key)
        ):
            return self._graph.nodes[key].outputs[0].type
        return self._hash_chain(key), values_key

    def _is_pure_decompression(self, key: int) -> bool:
        """Return whether the constant subgraph at `key` only decompresses weights to floats.

        Integers need a scale, and wide floats do not. So ``u8 › Convert``, ``f32 › Multiply`` and
        any Transpose do more than decompress.
        """
        chain, nodes = self._constant_chains[key], self._graph.nodes
        if not nodes[key].outputs or not is_wide_float(nodes[key].outputs[0].dtype):
            return False
        if not nodes[key].inputs:
            return True
        steps = set()
        for node in map(nodes.__getitem__, chain.keys):
            if node.inputs:
                spec = node.spec
                is_transpose = "transpose" in (spec.shape_rule or "")
                if is_transpose or spec.decompression in (None, "quantize"):
                    return False
                steps.add(spec.decompression)
        stored = find_largest_constant(self._graph, chain)
        if not stored.outputs:
            return False
        if is_wide_float(stored.outputs[0].dtype):
            return steps <= {"convert"}
        return "scale" in steps or "dequantize" in steps

    def _hash_operand_values(self, key: int, consumer: Node, port: int) -> Hashable:
        """Return a key for the values of the constant `key`, or None if they are learned.

        This covers the small constants that a node box shows, integer tables such as long pads or
        u8 axes, and uniform floats such as a per-channel epsilon.
        """
        chain = self._constant_chains[key]
        if (values := self._value_reader.read_attribute_operand(chain, consumer)) is not None:
            return str(values)
        if consumer.key in self._constant_chains:  # only a data-path consumer determines the role
            return None
        spec = consumer.spec
        is_learned = port in spec.weight_ports or spec.family in ("product", "quantization")
        producer = self._graph.nodes[key]
        if is_learned or not producer.outputs:
            return None
        blobs = [blob for k in chain.keys if (blob := self._graph.nodes[k].get_blob())]
        if not blobs or not all(blob.is_readable for blob in blobs):
            return None
        dtype = producer.outputs[0].dtype
        is_table = (
            dtype == "boolean"
            or get_integer_range(dtype) is not None
            or spec.has_float_attribute_operands
        )
        if is_table or all(map(self._is_uniform, blobs)):
            return tuple(map(self._hash_blob, blobs))
        return None

    def _is_uniform(self, blob: Blob) -> bool:
        width = max(1, (get_bit_width(blob.dtype) or 8) // 8)
        first = b""
        for chunk in blob.iter_chunks(_SAMPLE_BYTES):
            first = first or chunk[:width]
            if chunk != first * (len(chunk) // width):
                return False
        return True

    def _hash_blob(self, blob: Blob) -> int:
        byte_range = (id(blob.store), blob.offset, blob.size)
        if byte_range not in self._digests:
            self._digests[byte_range] = hash(tuple(map(hash, blob.iter_chunks())))
        return self._digests[byte_range]

    def _hash_chain(self, key: int) -> int:
        if key not in self._chains:
            node = self._graph.nodes[key]
            self._chains[key] = (
                self.compute_signature(node) if node.inputs else self._hash_node(node)
            )
        return self._chains[key]

    def _hash_node(self, node: Node) -> int:
        """Return a number for `node` that ignores its inputs."""
        fields: list[Hashable] = [
            node.op,
            node.version,
            self._hash_attributes(node) if node.attrs else None,
        ]
        for tensor in node.outputs:
            fields += tensor.shape, tensor.dtype
        for name, blob in node.weights.items():
            fields += name, blob.size
        if node.declarations:
            fields += node.declarations.items()
        for body in node.bodies:
            fields.append(self._hash_body(body))
        return self._numbers[tuple(fields)]

    def _hash_body(self, body: Body) -> Hashable:
        nodes = list(body.graph.nodes.values())
        keys = [
            (self._hash_node(node), str(self._value_reader.read_values(node))) for node in nodes
        ]
        return body.name, body.inputs, body.outputs, body.back_edges, encode_edges(nodes), *keys

    def _hash_attributes(self, node: Node) -> int:
        """Return a number for `node.attrs`, cached by id: the IR reader shares equal mappings."""
        if id(node.attrs) not in self._attrs:
            rules = node.dialect_spec.attributes
            items = [(k, v) for k, v in node.attrs.items() if k not in rules.identifier_attrs]
            normalized_items = frozenset(
                [
                    (k, v if rules.is_literal else normalize_value(v, rules.is_typed))
                    for k, v in items
                ]
            )
            self._attrs[id(node.attrs)] = self._numbers[normalized_items]
        return self._attrs[id(node.attrs)]
