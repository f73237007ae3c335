import random
from collections import Counter

import networkx as nx
import pytest

import irdot
from irdot.analysis.structure.module_tree.min_cut_grouping import (
    MAX_GROUP_COUNT,
    split_at_min_cuts,
    split_into_stages,
)
from irdot.analysis.structure.module_tree.schedule import schedule_by_group
from irdot.analysis.structure.module_tree.tree import ModuleTree
from tests.builders import (
    Builder,
    build_decoder,
    build_random_graph,
    build_staged_graph,
    parametrize_models,
    shuffle_graph,
)


def build_tree(graph):
    return ModuleTree(graph, graph.order)


def iter_clusters(cluster):
    yield cluster
    for child in cluster.children:
        yield from iter_clusters(child)


def build_chain(*steps):
    """Return a linear graph. Each of `steps` is a pair (op, name)."""
    b = Builder()
    last = b.add_input("x")
    for op, name in steps:
        last = b.add_op(op, last, name=name)
    b.add_output(last, "y")
    return b.build_graph()


def get_module_paths(graph):
    paths = build_tree(graph).paths
    return {graph.nodes[key].name: ".".join(path) for key, path in paths.items()}


def assert_valid_tree(graph):
    """Assert that each cluster's children partition its keys, and are acyclic if `graph` is."""
    tree = build_tree(graph)
    assert Counter(tree.root.get_all_keys()) == Counter(list(graph.nodes))
    for cluster in iter_clusters(tree.root):
        if not cluster.children:
            assert cluster.kind in ("op", "inputs", "outputs")
            continue
        assert sorted(key for child in cluster.children for key in child.keys) == sorted(
            cluster.keys
        )
        child_index_by_key = {
            key: index for index, child in enumerate(cluster.children) for key in child.keys
        }
        child_graph = nx.DiGraph(
            (child_index_by_key[edge.source], child_index_by_key[edge.target])
            for key in cluster.keys
            for edge in graph.consumers[key]
            if child_index_by_key.get(edge.target, child_index_by_key[key])
            != child_index_by_key[key]
        )
        if not nx.is_directed_acyclic_graph(child_graph):
            model = nx.DiGraph((edge.source, edge.target) for edge in graph.edges)
            assert not nx.is_directed_acyclic_graph(model)


@parametrize_models(".xml", ".onnx")
def test_clusters_partition_nodes_without_cycles(path):
    try:
        graph = irdot.load(path)
    except irdot.LoadError:
        pytest.skip("no model")
    assert_valid_tree(graph)


@pytest.mark.parametrize("seed", range(30))
def test_clusters_partition_random_graph_with_misleading_names(seed):
    rng = random.Random(seed)
    graph = build_random_graph(rng, rng.randint(2, 150), cyclic=seed % 5 == 0)
    names = ["", "a/", "a/b/", "a/c.0/", "a/c.1/", "d/"] if seed % 2 else [""]
    nodes = graph.nodes.values()
    assert_valid_tree(
        graph.replace(n._replace(name=f"{rng.choice(names)}op{n.key}") for n in nodes)
    )


def test_equal_layers_form_one_repeat():
    (repeat,) = [
        cluster
        for cluster in build_tree(build_decoder(30)).top_module.children
        if cluster.kind == "repeat"
    ]
    assert [cluster.name for cluster in repeat.children] == [f"layers.{n}" for n in range(30)]


def test_repeats_can_be_nested():
    repeats = [
        cluster
        for cluster in iter_clusters(build_tree(build_staged_graph(3, 4)).root)
        if cluster.kind == "repeat"
    ]
    assert [len(cluster.children) for cluster in repeats] == [3, 4, 4, 4]


def test_repeats_are_found_without_names():
    graph = shuffle_graph(build_decoder(30), random.Random(0), rename=True)
    repeats = [
        cluster for cluster in build_tree(graph).top_module.children if cluster.kind == "repeat"
    ]
    assert max(len(cluster.children) for cluster in repeats) >= 28


def test_repeat_ignores_scale_count_but_not_weight_count():
    b = Builder()
    x = b.add_input("x")
    for index, (weights, scales) in enumerate([(64, 16), (64, 32), (64, 16), (128, 16)]):
        operands = b.add_const(*[1.0] * weights), b.add_const(*[1.0] * scales)
        x = b.add_op("FullyConnected", x, *operands, name=f"/layers.{index}/fc")
        x = b.add_op("Relu", x, name=f"/layers.{index}/act")
    b.add_output(x)
    repeat, wider = build_tree(b.build_graph()).top_module.children
    assert (len(repeat.children), wider.name) == (3, "layers.3")


def test_generated_op_joins_module_of_neighbors():
    module_paths = get_module_paths(
        build_chain(
            ("FakeQuantize", "x/quantize"),
            ("MaxPool", "/a/pool/MaxPool"),
            ("Add", "Add_120"),
            ("Tanh", "/a/gate/Tanh"),
            ("FakeQuantize", "FakeQuantize_900"),
            ("MaxPool", "/a/last/MaxPool"),
            ("Multiply", "Multiply_700"),
            ("Relu", "/b/act/Relu"),
        )
    )
    assert module_paths["x/quantize"] == "a.pool"
    assert module_paths["Add_120"] == "a"
    assert module_paths["FakeQuantize_900"] == "a.gate"
    assert module_paths["Multiply_700"] == "b"


def test_fused_op_between_layers_joins_upstream_layer():
    layers = [[("MaxPool", f"/layers.{index}/pool{n}") for n in range(3)] for index in range(2)]
    assert (
        get_module_paths(build_chain(*layers[0], ("Fused", "Fused_100"), *layers[1]))["Fused_100"]
        == "layers.0"
    )


def test_layer_is_not_assigned_to_module_of_its_activation():
    block = [("MaxPool", f"/block/pool{n}") for n in range(3)]
    module_paths = get_module_paths(
        build_chain(("Convolution", "Multiply_700"), ("Relu", "/act1/Relu"), *block)
    )
    assert module_paths["Multiply_700"] == module_paths["/act1/Relu"] == ""


def test_top_level_ops_stay_outside_modules():
    encoder = [("MaxPool", f"/encoder/pool{n}") for n in range(3)]
    module_paths = get_module_paths(
        build_chain(*encoder, ("Multiply", "/scaled"), ("Add", "/shifted"))
    )
    assert module_paths["/scaled"] == module_paths["/shifted"] == ""


def test_op_with_module_and_top_level_inputs_stays_at_top_level():
    b = Builder()
    x = b.add_input("x")
    top_level_op = b.add_op("Multiply", x, x, name="/Mul")
    for index in range(3):
        x = b.add_op("MaxPool", x, name=f"/encoder/pool{index}")
    b.add_output(b.add_op("Add", top_level_op, x, name="/Add_1"))
    assert get_module_paths(b.build_graph())["/Add_1"] == ""


def test_isolated_name_prefix_creates_no_module():
    steps = [("Add", "Norm1/variance/Fused"), ("Convolution", "conv"), ("Relu", "relu")]
    assert set(get_module_paths(build_chain(*steps)).values()) == {""}


def test_mask_shared_by_all_layers_stays_at_top_level():
    b = Builder()
    x, mask = b.add_input("x"), b.add_op("Subtract", b.add_input("mask"), name="/layers.0/mask")
    for index in range(4):
        x = b.add_op(
            "Relu", b.add_op("Add", x, mask, name=f"/layers.{index}/a"), name=f"/layers.{index}/r"
        )
    b.add_output(x)
    assert get_module_paths(b.build_graph())["/layers.0/mask"] == ""


def test_small_adjacent_modules_in_long_sequence_are_grouped():
    stem, head = (
        [("MaxPool", f"/{prefix}{c}/op") for c in "abcdefg"] for prefix in ("stem", "head")
    )
    body = [("MaxPool", f"/body/op{n}") for n in range(50)]
    children = build_tree(build_chain(*stem, *body, *head)).top_module.children
    assert [(cluster.kind, len(cluster.keys)) for cluster in children] == [
        ("group", 7),
        ("module", 50),
        ("group", 7),
    ]


def test_schedule_by_group_splits_group_only_when_dependencies_require():
    producers = {0: [], 1: [0], 2: [0], 3: [1, 2]}
    assert schedule_by_group(range(4), dict(enumerate("abab")), producers) == [[0, 2], [1, 3]]
    assert schedule_by_group(range(4), dict(enumerate("abba")), producers) == [[0], [1, 2], [3]]


def test_split_at_min_cuts_separates_residual_blocks():
    producers = [[], *[[n - 1, n - 3] if n % 3 == 0 else [n - 1] for n in range(1, 16)]]
    assert split_at_min_cuts(producers) == [range(1), *[range(n, n + 3) for n in range(1, 16, 3)]]


def test_split_into_stages_follows_resolution_or_splits_evenly():
    assert split_into_stages("aabbbc", [1] * 6) == [range(2), range(2, 5), range(5, 6)]
    assert list(map(len, split_into_stages("a" * 16, [1] * 16))) == [4] * 4
    assert len(split_into_stages(range(900), [1] * 900)) == MAX_GROUP_COUNT


def test_isolated_nodes_join_neither_repeat_nor_inputs():
    b = Builder()
    last = b.add_input("x")
    unused = b.add_const(1, 2, name="unused")
    for index in range(4):
        b.add_op("RandomUniform", name=f"draw{index}")
        for op in ("Tanh", "Relu", "Abs"):
            last = b.add_op(op, last, name=f"layers.{index}.{op.lower()}")
    b.add_output(last, "y")
    tree = build_tree(b.build_graph())
    assert [cluster.name for cluster in tree.top_module.children[-1].children] == [
        f"layers.{index}" for index in range(4)
    ]
    assert unused in tree.top_module.get_all_keys()


def test_ops_without_exported_module_join_module_of_neighbors():
    b = Builder()
    last = b.add_input("x")
    for op in ("Tanh", "Abs", "Exp"):
        last = b.add_op(op, last, name=op.lower(), module="block")
    for op in ("MatMulInteger", "Multiply"):
        last = b.add_op(op, last, name=f"{op.lower()}_quant")
    b.add_output(b.add_op("Relu", last, name="act", module="block"), "y")
    assert set(get_module_paths(b.build_graph()).values()) == {"block"}
