import pytest

import irdot
from irdot.graph.lookup import resolve_unique_name
from tests.builders import Builder

LONG_NAME = "/model/" + "very_" * 12 + "long"


@pytest.fixture
def graph():
    b = Builder()
    last = b.add_input("x")
    for layer in range(4):
        last = b.add_op("MatMul", last, b.add_const(1.0), name=f"/model/layers.{layer}/q/MatMul")
    last = b.add_op("Add", last, last, name="/model/layers.3/q/Add")
    b.add_output(b.add_op("Relu", last, name=LONG_NAME))
    return b.build_graph()


def resolve_node_name(graph, query):
    _, key = resolve_unique_name(graph, query)
    return graph.nodes[key].name


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("layers.1/q", "/model/layers.1/q/MatMul"),
        ("very_very_very_…ry_very_very_very_long", LONG_NAME),
    ],
)
def test_lookup_accepts_displayed_label(graph, label, name):
    assert f">{label}<" in irdot.render(graph).svg
    assert resolve_node_name(graph, label) == name
    assert irdot.render(graph, around=label).svg == irdot.render(graph, around=name).svg


def test_lookup_accepts_glob(graph):
    assert resolve_node_name(graph, "*.2/*") == "/model/layers.2/q/MatMul"


@pytest.mark.parametrize("query", ["layers.3/q", "*.3/*"])
def test_ambiguous_lookup_lists_matches(graph, query):
    with pytest.raises(irdot.UsageError, match=r"2 nodes match .*3/q/MatMul', '.*3/q/Add'"):
        irdot.render(graph, around=query)


@pytest.mark.parametrize("query", ["layers.1/q", "*long"])
def test_graph_methods_and_to_dot_require_exact_names(graph, query):
    for use in (graph.node, graph.erase, lambda name: irdot.to_dot(graph, nodes=[name])):
        with pytest.raises(irdot.UsageError, match="no node is named"):
            use(query)
