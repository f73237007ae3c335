import logging
import tracemalloc

import networkx as nx
import numpy as np
import openvino as ov
import pytest

import irdot
from irdot.testing import assert_same_graph
from tests.builders import build_hostile_graph, parametrize_models


class ConverterGraph(nx.MultiDiGraph):
    pass


def build_converter_graph(data_nodes, shapes=True):
    shape = np.ma.masked_array([-1000000007, 4], [True, False])
    weights = np.arange(4, dtype=np.float32)
    graph = ConverterGraph()
    for name, op in (("x", "Parameter"), ("w", "Const"), ("sub", "Sub"), ("y", "Result")):
        graph.add_node(name, kind="op", op=op, infer=lambda node: None, owner=graph)
    graph.nodes["w"]["value"] = weights
    for source, target, port in (("w", "sub", 1), ("x", "sub", 0), ("sub", "y", 0)):
        tensor = {"shape": weights.shape if source == "w" else shape, "data_type": np.float32}
        if data_nodes:
            graph.add_node((source, "data"), kind="data", value=None, **tensor)
            graph.add_edge(source, (source, "data"), out=0)
            graph.add_edge((source, "data"), target, **{"in": port})
        else:
            graph.nodes[source].update(tensor if shapes else {})
            graph.add_edge(source, target, out=0, **{"in": port})
    return graph


def test_data_nodes_become_tensors():
    graph = irdot.load(build_converter_graph(data_nodes=True))
    sub = graph.node("sub")
    assert [graph.nodes[port.source].name for port in sub.inputs] == ["x", "w"]
    assert str(sub.outputs[0]) == "f32[?,4]"
    assert_same_graph(graph, build_converter_graph(data_nodes=False))


def test_diff_skips_shapes_when_one_graph_has_none():
    changes = irdot.diff(build_converter_graph(True), build_converter_graph(False, shapes=False))
    assert changes.same
    assert ("one_sided", "shapes") in [(item.kind, item.aspect) for item in changes.uncompared]


def test_dot_can_show_data_nodes():
    dot = irdot.to_dot(build_converter_graph(True), ["kind"], ["in", "out"], data_nodes=True)
    assert (dot.count('label="kind=data"'), dot.count('label="kind=op"')) == (3, 4)


def test_loaded_graph_is_unaffected_by_source_mutation():
    source = build_converter_graph(False)
    graph = irdot.load(source)
    source.nodes["w"]["value"][0] = 9
    assert [r.summary for r in irdot.diff(graph, source).rewrites] == ["values changed"]


def test_control_edges_become_control_dependencies():
    source = build_converter_graph(False)
    source.add_edge("x", "y", control_flow_edge=True, out="control_flow_0")
    graph = irdot.load(source)
    assert (len(graph.node("y").inputs), graph.node("y").control_dependencies) == (
        1,
        (graph.node("x").key,),
    )
    assert irdot.diff(build_converter_graph(False), graph).edges_added == [("x", -1, "y", -1, ())]


def test_subgraphs_and_port_maps_are_loaded():
    body = build_converter_graph(True)
    body.nodes["x"]["internal_layer_id"], body.nodes["y"]["internal_layer_id"] = 10, 11
    source = build_converter_graph(False)
    source.nodes["sub"].update(
        sub_graphs=["body"],
        body=body,
        input_port_map=[{"external_port_id": 0, "internal_layer_id": 10, "axis": 1}],
        back_edges=[{"from_layer": 11, "to_layer": 10}],
    )
    (loaded,) = irdot.load(source).node("sub").bodies
    assert loaded.inputs[0][:2] == (0, loaded.graph.node("x").key)
    assert loaded.back_edges[0].source == loaded.graph.node("y").key


def test_plain_digraph_has_no_operand_order():
    a, b = nx.DiGraph([(1, (3,)), (2.5, (3,))]), nx.DiGraph([(2.5, (3,)), (1, (3,))])
    assert (irdot.stats(a).nodes, irdot.stats(a).edges) == (3, 2)
    assert irdot.check(a).ok
    assert_same_graph(a, b)


def test_load_rejects_undirected_and_recursive_graphs():
    with pytest.raises(irdot.LoadError, match="undirected"):
        irdot.load(nx.path_graph(3))
    recursive_graph = nx.DiGraph()
    recursive_graph.add_node("loop", sub_graphs=["body"], body=recursive_graph)
    with pytest.raises(irdot.LoadError, match="deep"):
        irdot.load(recursive_graph)


@parametrize_models(".xml", ".onnx", ".dot")
@pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")
def test_round_trip(path):
    graph = irdot.load(path)
    assert_same_graph(irdot.to_networkx(graph), graph, rt_info=True)


def test_diff_detects_edit_of_networkx_graph():
    source = irdot.to_networkx(build_hostile_graph())
    assert_same_graph(source, build_hostile_graph())
    source.nodes["a:0"]["note"] = "other"
    assert [change.name for change in irdot.diff(build_hostile_graph(), source).changed] == ["a:0"]


class Options:
    def __init__(self, level):
        self.level = level


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (np.zeros((10, 20)), np.zeros((20, 10))),
        ({"a": {"b": {"c": {"d": 1}}}}, {"a": {"b": {"c": {"d": 2}}}}),
        (range(3), range(4)),
        (Options(1), Options(2)),
        (float("nan"), 10**50),
    ],
)
def test_arbitrary_attribute_is_compared_and_round_trips_through_snapshot(a, b, tmp_path):
    graphs = nx.DiGraph(), nx.DiGraph()
    for graph, value in zip(graphs, (a, b)):
        graph.add_node("n", setting=value)
        (tmp_path / "g.irdot").write_text(irdot.to_text(graph))
        assert_same_graph(tmp_path / "g.irdot", graph)
    assert not irdot.diff(*graphs).same


@pytest.mark.parametrize("ports", [{}, {"in": 0}])
def test_edge_attributes_are_compared_and_drawn(ports):
    a, b = (nx.DiGraph([("x", "y", {"transposed": flag, **ports})]) for flag in (True, False))
    assert not irdot.diff(a, b).same
    assert 'label="transposed=true"' in irdot.to_dot(a, edge_attrs="transposed")


def test_check_reports_data_node_with_two_producers():
    graph = build_converter_graph(data_nodes=True)
    graph.add_node("rival", kind="op", op="Parameter")
    graph.add_edge("rival", ("x", "data"), out=0)
    assert [finding.rule for finding in irdot.check(graph).of("error")] == ["doubly-fed-input"]


def test_load_accepts_openvino_shapes_and_rejects_non_string_name():
    graph = nx.DiGraph()
    graph.add_node(
        "n", shape=ov.PartialShape([-1, 3]), dtype=ov.Type.f16, sub_graphs=None, pads=[1]
    )
    assert str(irdot.load(graph).node("n").outputs[0]) == "f16[?,3]"
    graph.add_node("odd", name=np.ones(2))
    with pytest.raises(irdot.LoadError, match="node 'odd'"):
        irdot.load(graph)


def test_weights_are_zero_copy_for_stats_and_copied_by_load():
    weights = np.arange(2**22, dtype="f4").reshape(2048, 2048)
    graph = nx.MultiDiGraph()
    graph.add_node("w", kind="op", op="Const", value=weights)
    graph.add_node("w:0", kind="data", value=weights.copy())
    graph.add_node("y", kind="op", op="Result")
    graph.add_edges_from([("w", "w:0", {"out": 0}), ("w:0", "y", {"in": 0})])
    snapshot = irdot.load(graph)
    assert irdot.to_text(graph) == irdot.to_text(snapshot)
    logger = logging.Logger("convert", logging.DEBUG)
    logger.addHandler(logging.NullHandler())
    tracemalloc.start()
    irdot.log_stats(graph, logger)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < weights.nbytes / 4
    weights[0, 0] = 7
    assert irdot.values(snapshot, "w")[0, 0] == 0
