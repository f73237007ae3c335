import json
import random

import networkx as nx
import pytest
from networkx.algorithms.isomorphism import MultiDiGraphMatcher

import irdot
from tests.builders import SAMPLES, Builder, build_random_graph


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("Convolution", 6),
        ("relu", 5),
        ("Convolution(_, Multiply(Convert(Constant), _))", 5),
        ("Convolution(_, Const()|Multiply(Convert))", 6),
        ("Convolution[strides=2,2]", 2),
        ("Convolution[strides=2, 2, pads_begin=0,0]", 1),
        ("Convolution[strides!=2,2 name=block*]", 3),
        ("Convolution[shape=[1,16,*,*]; dtype=f32]", 3),
        ("ReLU|SoftMax", 6),
        ("Reduce*(_, Const[value=2,3])", 1),
        ("Add(Const, Convolution)", 0),
        ("Add{Const, Convolution}", 6),
        ("FakeQuantize[consumers=2]", 2),
        ("Add(Add(Convolution(FakeQuantize(ReLU(Add(Convolution($x)))))), $x:FakeQuantize)", 1),
        ("Convolution[name='stem']", 1),
    ],
)
def test_pattern_finds_expected_match_count(pattern, count):
    assert len(irdot.find(SAMPLES / "cnn_int8.xml", pattern)) == count


@pytest.mark.parametrize(
    ("pattern", "column"),
    [("Add(_ _)", 7), ("Add(", 5), ("Add[axis]", 5), ("", 1), ("Add) ", 4), ("$x:", 4)],
)
def test_syntax_error_reports_column(cli, pattern, column):
    result = cli("find", SAMPLES / "cnn.xml", pattern)
    assert result.status == 2
    assert f"column {column}:" in result.err
    assert result.err.splitlines()[-1].index("^") == column + 1


@pytest.mark.parametrize("seed", range(60))
def test_find_agrees_with_networkx_monomorphisms(seed):
    rng = random.Random(seed)
    graph = build_random_graph(rng, 30, cyclic=seed % 4 == 0, ops=("Add", "Relu"))
    nodes = [(i, {"op": rng.choice(["Add", "Relu"])}) for i in range(rng.randint(2, 4))]
    ports = {i: rng.sample(range(4), 4) if seed % 3 == 0 else [3, 2, 1, 0] for i, _ in nodes}
    pairs = [rng.sample([i, rng.randrange(i)], 2) for i in range(1, len(nodes))]
    edges = [(a, b, {"in": ports[b].pop()} if rng.random() < 0.7 else {}) for a, b in pairs]
    pattern = nx.MultiDiGraph()
    pattern.add_nodes_from(nodes)
    pattern.add_edges_from(edges)
    oracle = MultiDiGraphMatcher(
        irdot.to_networkx(graph),
        pattern,
        lambda a, b: a["op"] == b["op"],
        lambda a, b: all(any(w.items() <= e.items() for e in a.values()) for w in b.values()),
    )
    expected = [
        sorted((label, name) for name, label in m.items())
        for m in oracle.subgraph_monomorphisms_iter()
    ]
    matches = irdot.find(graph, nodes=nodes, edges=edges)
    assert sorted(sorted((k, n.name) for k, n in m.labels.items()) for m in matches) == sorted(
        expected
    )


def test_node_list_pattern_supports_data_nodes_and_predicates():
    nodes = [
        ("conv", {"kind": "op", "op": "Convolution", "strides": lambda text: "2" in text}),
        ("conv_out", {"kind": "data"}),
        ("bias", {"kind": "op", "op": "Add"}),
    ]
    matches = irdot.find(
        SAMPLES / "cnn.xml",
        nodes=nodes,
        edges=[("conv", "conv_out"), ("conv_out", "bias", {"in": 0})],
    )
    assert sorted(match["conv"].name for match in matches) == ["block2.conv1", "block2.shortcut"]


def test_near_misses_report_mismatch_reason():
    b = Builder()
    x, y = b.add_input("x"), b.add_input("y")
    b.add_op("Multiply", x, b.add_op("Sigmoid", x), name="fires")
    b.add_op("Multiply", b.add_op("Sigmoid", x), x, name="swapped")
    b.add_op("Multiply", x, b.add_op("Tanh", x), name="other op")
    b.add_op("Multiply", x, b.add_op("Sigmoid", y), name="other input")
    misses = irdot.near_misses(b.build_graph(), "Multiply($x, Sigmoid($x))")
    assert [(miss.root.name, miss.reason) for miss in misses] == [
        ("swapped", "the operands of Multiply are the other way round"),
        ("other input", "input 0 of Sigmoid is not the node that its label stands for"),
        ("other op", "input 1 of Multiply is Tanh, not Sigmoid"),
    ]


def test_find_command_reports_matches_and_near_misses(cli, tmp_path):
    result = cli(
        "find", SAMPLES / "control_flow.xml", "Tanh(Add)", "--json", "-o", tmp_path / "m.svg"
    )
    (match,) = json.loads(result.out)["matches"]
    assert (match["nodes"], match["path"]) == (["cell.tanh", "cell.add"], ["recurrence"])
    assert (tmp_path / "m.svg").read_text("utf-8").count('class="card highlight"') == 2
    no_match_result = cli("find", SAMPLES / "cnn.xml", "Convolution(_, Multiply)", "--near")
    assert no_match_result.status == 1
    assert "6x  input 1 of Convolution is Const, not Multiply" in no_match_result.out


def test_bare_label_binds_tensor_and_op_label_binds_node():
    b = Builder()
    split = b.add_op("Split", b.add_input(), outputs=2)
    b.add_op("Multiply", (split, 0), b.add_op("Sigmoid", (split, 1)))
    assert irdot.find(b.build_graph(), "Multiply($x, Sigmoid($x))") == []
    assert len(irdot.find(b.build_graph(), "Multiply($x:Split, Sigmoid($x))")) == 1


def test_near_miss_with_wrong_root_op_requires_two_matched_nodes():
    b = Builder()
    x = b.add_input("x")
    b.add_op("Add", x, b.add_op("Sigmoid", b.add_op("Relu", x)), name="sum")
    assert irdot.near_misses(b.build_graph(), "Multiply($x, Sigmoid)") == []
    (miss,) = irdot.near_misses(b.build_graph(), "Multiply($x, Sigmoid(Relu($x)))")
    assert (miss.reason, miss.matched_node_count) == ("the last node is Add, not Multiply", 2)
