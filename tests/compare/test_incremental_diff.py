"""An incremental step processes only the changed nodes, and equals a diff of the full graphs."""

import logging
import random

import networkx
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import irdot
from irdot.compare.changes import change_collector
from irdot.formats.networkx import reader
from irdot.formats.networkx.change_detection import ChangeDetector
from irdot.formats.networkx.incremental_reader import IncrementalReader
from irdot.report.trace.json_report import serialize_step
from irdot.trace import timeline
from tests.builders import FUZZ_EXAMPLE_COUNT, SAMPLES, build_decoder


def build_converter_graph(graph):
    """Return `graph` in networkx form, with constant values and without sidecar data."""
    graph = irdot.load(graph)
    result = irdot.to_networkx(graph)
    del result.graph["irdot"]
    for node, (_, fields) in zip(graph.nodes.values(), result.nodes(data=True)):
        del fields["irdot"]
        if node.role == "const":
            fields["value"] = np.array(irdot.values(graph, node))
    return result


def insert_data_nodes(graph):
    for source, target, key, edge in list(graph.edges(keys=True, data=True)):
        data = f"{source}:{edge['out']}"
        if data not in graph:
            graph.add_node(data, kind="data", shape=graph.nodes[source].get("shape"))
            graph.add_edge(source, data, out=edge["out"])
        graph.remove_edge(source, target, key)
        graph.add_edge(data, target, **{"in": edge["in"]})
    return graph


def assign_generated_names(graph):
    for index, (_, fields) in enumerate(graph.nodes(data=True)):
        fields["name"] = f"{fields['op']}_{index}"
    return graph


def remove_values(graph):
    for _, fields in graph.nodes(data=True):
        fields.pop("value", None)
    return graph


def remove_ports(graph):
    for _, _, edge in graph.edges(data=True):
        edge.clear()
    for _, fields in graph.nodes(data=True):
        del fields["kind"]
    return graph


GRAPHS = {
    "lossless": lambda: irdot.to_networkx(SAMPLES / "transformer.xml"),
    "quantized": lambda: build_converter_graph(SAMPLES / "cnn_int8.xml"),
    "weights": lambda: build_converter_graph(SAMPLES / "transformer.xml"),
    "no values": lambda: remove_values(build_converter_graph(SAMPLES / "cnn_int8.xml")),
    "data nodes": lambda: insert_data_nodes(build_converter_graph(build_decoder(12))),
    "generated names": lambda: assign_generated_names(build_converter_graph(build_decoder(12))),
    "no ports": lambda: remove_ports(build_converter_graph(build_decoder(12))),
    "a body": lambda: irdot.to_networkx(build_decoder(12, loop=True)),
}


EDIT_KINDS = (
    "op attribute shape type name values insert erase remove rewire disconnect connect swap order"
).split()


def apply_random_edit(graph, rng):
    """Apply one random edit to `graph` in place. The result may be invalid."""
    node, other_node = rng.sample(list(graph), 2)
    fields = graph.nodes[node]
    source, target, key, edge = rng.choice(list(graph.edges(keys=True, data=True)))
    new_name = f"{rng.choice(['new', 'Relu_'])}{rng.randrange(10**9)}"
    kind = rng.choice(EDIT_KINDS)
    if kind == "op":
        fields["op"] = rng.choice(["Other", "Add", "Multiply", "MatMul", "Result"])
    elif kind == "attribute":
        fields[rng.choice(["axis", "transpose_b", "_private"])] = rng.choice([0, 1, object()])
    elif kind == "shape":
        fields["shape"] = rng.choice([(3, 3), (1, 0), (5,), None])
    elif kind == "type":
        fields["dtype"] = rng.choice(["f16", "f32"])
    elif kind == "name":
        fields["name"] = rng.choice([new_name, new_name, graph.nodes[other_node].get("name")])
    elif kind == "values":
        arrays = [value for _, value in graph.nodes(data="value") if isinstance(value, np.ndarray)]
        for array in rng.sample(arrays, min(1, len(arrays))):
            array += array + np.ones_like(array)
    elif kind == "insert":
        graph.remove_edge(source, target, key)
        graph.add_node(new_name, op="Relu", shape=graph.nodes[source].get("shape"))
        graph.add_edge(source, new_name, **(edge | {"in": 0} if edge else {}))
        graph.add_edge(new_name, target, **(edge | {"out": 0} if edge else {}))
    elif kind == "erase":
        for _, consumer, ports in list(graph.out_edges(target, data=True)):
            graph.add_edge(source, consumer, **ports)
        graph.remove_node(target)
    elif kind == "remove":
        graph.remove_node(node)
    elif kind == "rewire":
        graph.remove_edge(source, target, key)
        graph.add_edge(node, target, **edge)
    elif kind == "disconnect":
        graph.remove_edge(source, target, key)
    elif kind == "connect":
        graph.add_edge(
            node, other_node, **rng.choice([edge, {}, {"in": 3, "out": 1, "shape": (2,)}])
        )
    elif kind == "swap":
        for _, _, ports in graph.in_edges(target, data=True):
            if ports.get("in") in (0, 1):
                ports["in"] = 1 - ports["in"]
    else:
        graph.add_edge(node, other_node, control_flow_edge=True)


def get_comparable_fields(graph):
    """Return all fields of `graph` and its subgraphs in a form that supports `==`."""
    nodes = [
        node._replace(
            bodies=[body._replace(graph=get_comparable_fields(body.graph)) for body in node.bodies]
        )
        for node in graph.nodes.values()
    ]
    return nodes, {name: getattr(graph, name) for name in irdot.Graph.__annotations__} | {
        "nodes": 0
    }


def summarize_trace(trace):
    steps = [
        (serialize_step(step), str(step.diff), step.diff and step.diff.weights)
        for step in trace.steps
    ]
    histories = trace.timelines["graph"].lineage.histories
    events = [
        (history.names, [(e.step, e.kind, e.name) for e in history.events]) for history in histories
    ]
    return steps, str(trace), sorted(events)


@pytest.mark.parametrize("name", GRAPHS)
@settings(max_examples=FUZZ_EXAMPLE_COUNT // 15)
@given(seed=st.integers(0, 2**32))
def test_incremental_reader_equals_full_load(name, seed):
    graph, rng = GRAPHS[name](), random.Random(seed)
    detector, incremental_reader = ChangeDetector(), IncrementalReader()
    for _ in range(8):
        assert get_comparable_fields(
            incremental_reader.apply_delta(detector.poll(graph))
        ) == get_comparable_fields(irdot.load(graph))
        for _ in range(rng.randint(1, 3)):
            apply_random_edit(graph, rng)


@pytest.mark.parametrize("name", GRAPHS)
@settings(max_examples=FUZZ_EXAMPLE_COUNT // 15)
@given(seed=st.integers(0, 2**32))
@example(seed=43)  # a changed constant has an unused duplicate
@example(seed=74)  # generated names are exchanged
@example(seed=75)  # a constant has an input edge
def test_incremental_trace_equals_full_trace(name, seed):
    graph, rng = GRAPHS[name](), random.Random(seed)
    incremental, reloaded, full = irdot.Trace(), irdot.Trace(), irdot.Trace()
    for _ in range(6):
        incremental.record("pass", graph)
        reloaded.record("pass", irdot.load(graph))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(change_collector, "match_incrementally", lambda *_: None)
            full.record("pass", irdot.load(graph))
        for _ in range(rng.choice([1, 1, 2])):
            apply_random_edit(graph, rng)
    assert summarize_trace(incremental) == summarize_trace(full)
    assert summarize_trace(reloaded) == summarize_trace(full)


def test_logged_step_processes_only_neighborhood_of_change(monkeypatch, caplog):
    graph, read_calls = build_converter_graph(build_decoder(40)), []
    trace = irdot.Trace(logging.getLogger("convert"))
    with caplog.at_level(logging.INFO, "convert"):
        trace.record("start", graph)
        read_node = reader.NetworkxReader._read_node
        monkeypatch.setattr(
            reader.NetworkxReader, "_read_node", lambda *a: read_calls.append(a) or read_node(*a)
        )
        monkeypatch.delattr(change_collector, "match_nodes")
        monkeypatch.delattr(timeline, "check_graph")
        with trace.step("swap", graph):
            graph.nodes["layers.20.softmax"]["op"] = "Sigmoid"
    assert "1x SoftMax => Sigmoid" in caplog.text
    assert len(read_calls) < 20


def test_unreadable_graph_is_fully_reloaded_at_next_step():
    graph, trace = networkx.path_graph(50, networkx.DiGraph), irdot.Trace()
    with trace.step("break", graph):
        graph.edges[3, 4]["in"] = -1
        graph.nodes[40]["op"] = "Relu"
    with trace.step("repair", graph):
        del graph.edges[3, 4]["in"]
    assert [step.ops for step in trace.steps] == [{}, {"Node": -1, "Relu": 1}]
