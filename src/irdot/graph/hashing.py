"""Structural hashing by value numbering: nodes with equal keys get equal numbers."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from irdot.graph.node import Node


class InternTable[Key = Hashable](dict[Key, int]):
    """Assigns 0, 1, 2, ... to distinct keys on lookup. Unlike `hash`, it has no collisions."""

    def __missing__(self, key: Key) -> int:
        return self.setdefault(key, len(self))


class ValueNumbering:
    """Numbers each node by a key of the node and the values of its operands.

    A value is a node's number and an output index. An unconnected operand has the value None.

    Args:
        get_key: Maps a node and its operand values, in port order, to the key that identifies it.
        to_number: Maps a key to its number: the lookup of an `InternTable` where a collision
            would give a wrong result, and otherwise `hash`. Share it to compare numberings.
        is_identity: Selects the nodes that forward their first operand. They get no number.
        get_external_value: Gives the value of an output, by node key and output index, whose node
            has no number: one outside the numbered nodes, or the source of a back edge.
    """

    def __init__(
        self,
        get_key: Callable[[Node, list[Hashable]], Hashable],
        to_number: Callable[[Hashable], int] = hash,
        is_identity: Callable[[Node], bool] | None = None,
        get_external_value: Callable[[int, int], Hashable] = lambda key, index: None,
    ) -> None:
        self.numbers: dict[int, int] = {}  # by node key; a caller may preset some
        self._forwarded: dict[int, Hashable] = {}  # by the key of an identity node
        self._get_key, self._to_number = get_key, to_number
        self._is_identity, self._get_external_value = is_identity, get_external_value

    def add_nodes(self, nodes: Iterable[Node]) -> dict[int, int]:
        """Number `nodes`, which are in topological order, and return `numbers`."""
        for node in nodes:
            operands = [self.get_value(port.source, port.port) for port in node.inputs]
            if self._is_identity and operands and self._is_identity(node):
                self._forwarded[node.key] = operands[0]
            else:
                self.numbers[node.key] = self._to_number(self._get_key(node, operands))
        return self.numbers

    def get_value(self, key: int | None, output_index: int) -> Hashable:
        """Return the value of an output of the node `key`."""
        if key in self.numbers:
            return self.numbers[key], output_index
        if key in self._forwarded:
            return self._forwarded[key]
        return None if key is None else self._get_external_value(key, output_index)


def encode_edges(nodes: Sequence[Node]) -> Hashable:
    """Encode the data edges into `nodes` by index in `nodes`, independently of node keys.

    Value numbering equates a shared producer with two equal producers; this distinguishes them.
    """
    indices: dict[int | None, int] = {node.key: index for index, node in enumerate(nodes)}
    return tuple([tuple([(indices.get(p.source), p.port) for p in node.inputs]) for node in nodes])
