"""Breadth-first search, with and without a hop limit."""

import random

import networkx as nx
import pytest

from irdot.graph.traversal import (
    find_downstream,
    find_reachable,
    find_upstream,
    include_constant_inputs,
)
from tests.builders import Builder, build_random_graph


@pytest.mark.parametrize("max_hops", [0, 1, 2, 5, None])
@pytest.mark.parametrize("cyclic", [False, True])
def test_find_upstream_and_find_downstream_agree_with_networkx(max_hops, cyclic):
    graph = build_random_graph(random.Random(0), 40, cyclic=cyclic)
    oracle = nx.DiGraph((edge.source, edge.target) for edge in graph.edges)
    for key in oracle:
        for find, directed in ((find_downstream, oracle), (find_upstream, oracle.reverse(False))):
            expected = nx.single_source_shortest_path_length(directed, key, max_hops)
            assert find(graph, [key], max_hops) == set(expected)


def test_find_reachable_expands_each_key_once_and_does_not_modify_starts():
    starts, expanded = {0, 1}, []

    def get_neighbors(key):
        expanded.append(key)
        return [(key + 1) % 4, (key + 2) % 4]

    assert find_reachable(starts, get_neighbors) == {0, 1, 2, 3}
    assert sorted(expanded) == [0, 1, 2, 3]
    assert starts == {0, 1}


def test_include_constant_inputs_adds_whole_constant_subgraphs_only():
    builder = Builder()
    weights = builder.add_const(1.0)
    converted = builder.add_op("Convert", weights)
    product = builder.add_op("MatMul", builder.add_input(), converted)
    assert include_constant_inputs(builder.build_graph(), [product]) == {
        weights,
        converted,
        product,
    }
