from irdot.graph.hashing import InternTable, ValueNumbering, encode_edges
from irdot.graph.node import Input, Node

X = Node(0, "x", "Input")


def build_node(key, op, *inputs):
    return Node(key, f"n{key}", op, tuple(Input(*output) for output in inputs))


def number_nodes(*nodes, **options):
    numbering = ValueNumbering(
        lambda node, operands: (node.op, *operands), InternTable().__getitem__, **options
    )
    return numbering.add_nodes([X, *nodes])


def test_intern_table_distinguishes_keys_with_equal_hashes():
    table = InternTable()
    assert [table[-1], table[-2], table[-1]] == [0, 1, 0]


def test_output_index_is_part_of_a_value():
    numbers = number_nodes(*[build_node(key, "Neg", (0, key // 3)) for key in (1, 2, 3)])
    assert numbers[1] == numbers[2] != numbers[3]


def test_unconnected_operand_keeps_its_position():
    numbers = number_nodes(build_node(1, "Clip", (0, 0)), build_node(2, "Clip", (None, 0), (0, 0)))
    assert numbers[1] != numbers[2]


def test_identity_node_forwards_its_operand():
    nodes = (
        build_node(1, "Identity", (0, 1)),
        build_node(2, "Neg", (1, 0)),
        build_node(3, "Neg", (0, 1)),
    )
    numbers = number_nodes(*nodes, is_identity=lambda node: node.op == "Identity")
    assert numbers[2] == numbers[3]
    assert 1 not in numbers


def test_external_values_distinguish_unnumbered_producers():
    nodes = build_node(1, "Neg", (8, 0)), build_node(2, "Neg", (9, 0))
    numbers = number_nodes(*nodes, get_external_value=lambda key, index: ("external", key))
    assert numbers[1] != numbers[2]


def test_encode_edges_ignores_keys_but_not_sharing():
    def encode_graph(first, second, operand):
        add = build_node(9, "Add", (first, 0), (operand, 0))
        return encode_edges([build_node(first, "Const"), build_node(second, "Const"), add])

    assert encode_graph(1, 2, 2) == encode_graph(5, 4, 4) != encode_graph(1, 2, 1)
