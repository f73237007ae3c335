"""Seeded properties of the diff, on graphs of repeated blocks."""

import random
from collections import Counter

import pytest

import irdot
from irdot.graph.node import Input, Node
from tests.builders import (
    build_decoder,
    build_random_graph,
    get_corpus_path,
    replace_node_fields,
    shuffle_graph,
)
from tests.compare.assertions import assert_each_change_is_in_one_rewrite

SEEDS = range(25)


def count_structural_changes(changes):
    kinds = ("added", "removed", "changed", "edges_added", "edges_removed")
    return {kind: len(items) for kind in kinds if (items := getattr(changes, kind))}


def choose_node(graph, rng, predicate):
    return rng.choice([node for node in graph.nodes.values() if predicate(node)])


def change_op(graph, rng):
    node = choose_node(graph, rng, lambda n: n.role == "op" and not n.bodies)
    return replace_node_fields(graph, node.key, op="Other"), {"changed": 1}


def change_attribute(graph, rng):
    node = choose_node(graph, rng, lambda n: n.attrs)
    return replace_node_fields(graph, node.key, attrs=dict.fromkeys(node.attrs, "7")), {
        "changed": 1
    }


def swap_ports(graph, rng):
    node = choose_node(graph, rng, lambda n: len(n.inputs) == 2 and not n.bodies)
    return replace_node_fields(graph, node.key, inputs=node.inputs[::-1]), {
        "edges_added": 2,
        "edges_removed": 2,
    }


def move_edge(graph, rng):
    node = choose_node(graph, rng, lambda n: n.inputs and n.key > 8)
    port = rng.randrange(len(node.inputs))
    source = choose_node(
        graph, rng, lambda n: n.key < node.key and n.key != node.inputs[port].source
    )
    inputs = (*node.inputs[:port], Input(source.key), *node.inputs[port + 1 :])
    return replace_node_fields(graph, node.key, inputs=inputs), {
        "edges_added": 1,
        "edges_removed": 1,
    }


def flip_byte(graph, rng):
    node = choose_node(graph, rng, lambda n: n.weights)
    blob = node.weights["value"]
    data = bytearray(blob.store)
    data[rng.randrange(len(data))] ^= 1
    return replace_node_fields(
        graph, node.key, weights={"value": blob._replace(store=bytes(data))}
    ), {"changed": 1}


def insert_node(graph, rng):
    node = choose_node(graph, rng, lambda n: n.role == "op")
    edited = graph.insert_before(node, irdot.New("Convert"), 0)
    return edited, {"added": 1, "edges_added": 2, "edges_removed": 1}


EDITS = [change_op, change_attribute, swap_ports, move_edge, flip_byte, insert_node]


def build_edited_pair(edit, rng, in_body):
    graph = build_decoder(6, rng, loop=True)
    if not in_body:
        return graph, *edit(graph, rng)
    parent = graph.node("loop")
    body_graph, expected = edit(parent.bodies[0].graph, rng)
    return (
        graph,
        replace_node_fields(
            graph, parent.key, bodies=(parent.bodies[0]._replace(graph=body_graph),)
        ),
        expected,
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_ids_order_and_names_are_not_structural_changes(seed):
    rng = random.Random(seed)
    for graph in (
        build_decoder(6, rng, loop=True),
        build_random_graph(rng, 60),
        build_random_graph(rng, 30, cyclic=True),
    ):
        assert irdot.diff(graph, shuffle_graph(graph, rng)).same
    for graph in (build_decoder(6, rng, loop=True), build_random_graph(rng, 60)):
        for ignore in ((), "weights"):
            changes = irdot.diff(graph, shuffle_graph(graph, rng, rename=True), ignore=ignore)
            assert count_structural_changes(changes) == {}
            assert len(changes.renamed) == graph.node_count


@pytest.mark.parametrize("seed", SEEDS)
def test_reassigned_names_do_not_affect_matching(seed):
    graph = build_decoder(6)
    names = [node.name for node in graph.nodes.values()]
    random.Random(seed).shuffle(names)
    other = graph.replace(
        node._replace(name=name) for node, name in zip(graph.nodes.values(), names)
    )
    assert count_structural_changes(irdot.diff(graph, other)) == {}


@pytest.mark.parametrize("name", ["llama32.xml", "swin_tiny.xml", "hrnet_w18.xml", "bert12.onnx"])
def test_corpus_models_match_without_names(name):
    graph = irdot.load(get_corpus_path(f"models/{name}"))
    assert irdot.diff(
        graph, shuffle_graph(graph, random.Random(0), rename=True), ignore="names"
    ).same


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("rename", [False, True])
@pytest.mark.parametrize("in_body", [False, True])
def test_single_edit_is_only_reported_change(edit, rename, in_body):
    for seed in SEEDS:
        rng = random.Random(seed)
        before, after, expected = build_edited_pair(edit, rng, in_body)
        changes = irdot.diff(before, shuffle_graph(after, rng, rename), ignore="names" * rename)
        assert count_structural_changes(changes) == expected, (seed, changes)
        assert [rewrite.count for rewrite in changes.rewrites] == [1], (seed, changes)


def build_pair_with_random_edits(seed):
    rng = random.Random(seed)
    before = after = build_decoder(5, rng)
    for edit in rng.choices(EDITS, k=8):
        after, _ = edit(after, rng)
    return before, shuffle_graph(after, rng, rename=seed % 2)


@pytest.mark.parametrize("seed", SEEDS)
def test_swapping_arguments_mirrors_diff(seed):
    before, after = build_pair_with_random_edits(seed)
    forward, backward = irdot.diff(before, after), irdot.diff(after, before)
    assert {c.after.key for c in forward.added} == {c.before.key for c in backward.removed}
    assert Counter(forward.edges_added) == Counter(backward.edges_removed)
    assert Counter(forward.edges_removed) == Counter(backward.edges_added)
    assert {(c.before.key, c.after.key) for c in forward.changed + forward.renamed} == {
        (c.after.key, c.before.key) for c in backward.changed + backward.renamed
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_applying_diff_to_old_graph_reproduces_new_graph(seed):
    def get_fields(node: Node):
        return node.op, dict(node.attrs), [blob.store for blob in node.weights.values()]

    def collect_edges(graph):
        return {(graph.nodes[s].name, out, graph.nodes[t].name, i) for s, out, t, i in graph.edges}

    before, after = build_pair_with_random_edits(seed)
    changes = irdot.diff(before, after)
    new_names = {node.name: node.name for node in before.nodes.values()}
    new_names |= {c.before.name: c.after.name for c in changes.renamed + changes.renumbered}
    removed_names = {change.name for change in changes.removed}
    nodes = {
        new_names[n.name]: get_fields(n)
        for n in before.nodes.values()
        if n.name not in removed_names
    }
    nodes |= {change.name: get_fields(change.after) for change in changes.changed + changes.added}
    kept_edges = collect_edges(before) - {edge[:4] for edge in changes.edges_removed}
    patched_edges = {(new_names[s], out, new_names[t], i) for s, out, t, i in kept_edges} | {
        e[:4] for e in changes.edges_added
    }
    assert nodes == {node.name: get_fields(node) for node in after.nodes.values()}
    assert patched_edges == collect_edges(after)


@pytest.mark.parametrize(
    "pair",
    [
        *SEEDS,
        ("bert12.onnx", "bert12_ort.onnx"),
        ("resnet50.xml", "resnet50_exec.xml"),
        ("llama32.xml", "llama32_onnx.xml"),
    ],
)
def test_every_change_belongs_to_exactly_one_rewrite(pair):
    graphs = (
        build_pair_with_random_edits(pair)
        if isinstance(pair, int)
        else [get_corpus_path(f"models/{n}") for n in pair]
    )
    changes = irdot.diff(*graphs)
    assert len(changes.scopes) == 1
    assert_each_change_is_in_one_rewrite(changes)
