"""`cut_subgraph` under each boundary policy."""

import pytest

from irdot.graph.node import Input, InvalidEdge, OutputRef
from irdot.graph.subgraph import AddGraphIO, Disconnect, StubNeighbors, cut_subgraph
from irdot.graph.tensor import Tensor
from tests.builders import Builder

PLACEHOLDER = Input(None, port=-1, optional=True)
SOURCE, SPLIT, CLIP, ADD, SINK = range(5)


def build_graph():
    builder = Builder()
    builder.add_op("Split", builder.add_input("x"), outputs=2)
    builder.add_op("Clip", (SPLIT, 1), None, (SPLIT, 1))
    builder.add_output(builder.add_op("Add", CLIP, (SPLIT, 0), control_dependencies=(SOURCE, CLIP)))
    return builder.build_graph(invalid_edges=(InvalidEdge(None, None, SPLIT, 1, "dangling"),))


def cut_nodes(keys, policy):
    graph = build_graph()
    return cut_subgraph(graph, [graph.nodes[key] for key in keys], policy)


def describe_input(ref, index):
    return f"input{index}", Tensor((1, 8), "f32")


def create_stub(node, keys):
    return node._replace(inputs=tuple(port for port in node.inputs if port.source in keys))


@pytest.mark.parametrize(
    "policy", [Disconnect(PLACEHOLDER), StubNeighbors(create_stub), AddGraphIO(describe_input, {})]
)
def test_every_policy_keeps_unconnected_inputs_and_drops_external_control_edges(policy):
    graph, cut_tensors = cut_nodes([CLIP, ADD], policy)
    assert graph.nodes[CLIP].inputs[1] == Input(None)
    assert graph.nodes[ADD].control_dependencies == (CLIP,)
    assert graph.invalid_edges == ()
    assert len(graph.order) == len(graph.nodes)
    assert cut_tensors == [(SPLIT, 1), (SPLIT, 0)]


def test_disconnect_replaces_cut_inputs_with_the_placeholder():
    graph = cut_nodes([CLIP, ADD], Disconnect(PLACEHOLDER)).graph
    assert list(graph.nodes) == [CLIP, ADD]
    assert graph.nodes[ADD].inputs == (Input(CLIP), PLACEHOLDER)


def test_stub_neighbors_appends_the_requested_neighbors_and_then_the_producers():
    graph = cut_nodes([CLIP, ADD], StubNeighbors(create_stub, [SINK, ADD])).graph
    assert list(graph.nodes) == [CLIP, ADD, SINK, SPLIT]
    assert graph.nodes[ADD].producer_refs == [(CLIP, 0), (SPLIT, 0)]
    assert graph.nodes[SPLIT].inputs == ()


def test_add_graph_io_adds_one_input_per_cut_tensor_with_unused_keys():
    graph = cut_nodes([CLIP, ADD], AddGraphIO(describe_input, {OutputRef(ADD, 0): "sum"})).graph
    assert list(graph.nodes) == [5, 6, CLIP, ADD, 7]
    assert [node.name for node in graph.inputs] == ["input0", "input1"]
    assert graph.nodes[CLIP].inputs == (Input(5), Input(None), Input(5))
    assert [node.producer_refs for node in graph.outputs] == [[(ADD, 0)]]


def test_add_graph_io_cuts_a_forced_tensor_and_can_output_it_too():
    clipped = OutputRef(CLIP, 0)
    policy = AddGraphIO(describe_input, {clipped: "clipped"}, forced_cuts={clipped})
    graph, cut_tensors = cut_nodes([SOURCE, SPLIT, CLIP, ADD], policy)
    assert cut_tensors == [clipped]
    assert [node.name for node in graph.inputs] == ["x", "input0"]
    assert graph.nodes[ADD].inputs[0].source == graph.inputs[1].key
    assert graph.outputs[0].producer_refs == [clipped]


def test_add_graph_io_keeps_the_type_that_a_consumer_declares():
    graph, declared = build_graph(), Tensor((1, 8), "f16")
    node = graph.nodes[SINK]._replace(inputs=(Input(ADD, declared=declared),))
    subgraph = cut_subgraph(graph, [node], AddGraphIO(describe_input, {})).graph
    assert subgraph.nodes[SINK].inputs[0].declared == declared
