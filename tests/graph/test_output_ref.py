"""`OutputRef`, and code that must not treat an unconnected input as an edge from node 0."""

from irdot.compare.matching.phases import is_mirrored
from irdot.graph.node import Input, OutputRef
from irdot.verification.localization.layerwise_comparison import _find_compensation_paths
from tests.builders import Builder


def test_output_ref_is_none_only_for_an_unconnected_input():
    assert Input(None).output_ref is None
    assert Input(0).output_ref == OutputRef(node_key=0, output_index=0)
    assert Input(3, 1).output_ref.output_index == 1


def test_producer_refs_skip_unconnected_inputs_and_keep_duplicates():
    builder = Builder()
    split = builder.add_op("Split", builder.add_input(), outputs=2)
    concat = builder.add_op("Concat", (split, 1), None, (split, 1))
    nodes = builder.build_graph().nodes
    assert nodes[concat].producer_refs == [(split, 1), (split, 1)]
    assert nodes[split].output_refs == [(split, 0), (split, 1)]


def test_is_mirrored_orders_an_unconnected_input_and_an_edge_from_node_0():
    def build_graph(source):
        builder = Builder()
        builder.add_op("Clip", builder.add_input(), source)
        return builder.build_graph()

    connected, unconnected = build_graph(0), build_graph(None)
    assert is_mirrored(connected, unconnected) != is_mirrored(unconnected, connected)


def test_suspect_paths_do_not_follow_an_unconnected_input_to_node_0():
    builder = Builder()
    unrelated = OutputRef(builder.add_op("RandomUniform"), 0)
    clip = OutputRef(builder.add_op("Clip", builder.add_input(), None), 0)
    pairs = dict.fromkeys([unrelated, clip])
    assert (
        _find_compensation_paths(
            builder.nodes, pairs, start_refs={unrelated}, suspects={unrelated, clip}
        )
        == {}
    )
