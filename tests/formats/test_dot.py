import pytest

import irdot
from irdot.testing import assert_same_graph
from tests.builders import SAMPLES, build_hostile_graph, get_corpus_path, parametrize_models

pytestmark = pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")


def write_dot(text, directory):
    (directory / "g.dot").write_text(text, encoding="utf-8")
    return directory / "g.dot"


@parametrize_models(".xml", ".onnx", ".dot")
def test_round_trip(path, tmp_path):
    graph = irdot.load(path)
    assert_same_graph(write_dot(irdot.to_dot(graph), tmp_path), graph)


def test_special_characters_round_trip(tmp_path):
    assert_same_graph(
        write_dot(irdot.to_dot(build_hostile_graph()), tmp_path), build_hostile_graph()
    )


def test_edge_deleted_from_dot_text_is_reported_as_removed(tmp_path):
    lines = irdot.to_dot(SAMPLES / "cnn.xml").splitlines()
    lines.remove(next(line for line in lines if line.startswith("  n0 -> ")))
    changes = irdot.diff(SAMPLES / "cnn.xml", write_dot("\n".join(lines), tmp_path))
    assert changes.edges_removed == [("image", 0, "stem", 0, ())]


def test_nncf_names_exclude_ids_and_shapes_come_from_labels():
    graph = irdot.load(get_corpus_path("public/dot/ov_linear.after.dot"))
    assert (graph.node("MatMul").op, graph.node("MatMul").outputs[0].shape) == (
        "MatMul",
        (1, 3, 2, 5),
    )
    assert irdot.load(get_corpus_path("public/dot/colon_escape.dot")).node("Node::A").op == ":baz"


def test_nncf_parallel_edges_keep_their_ports():
    graph = irdot.load(get_corpus_path("public/dot/torch_multi_edges.dot"))
    assert [graph.nodes[port.source].name for port in graph.node("/add/0").inputs] == ["x", "x"]


def test_syntax_error_names_line_and_does_not_affect_next_load(tmp_path, capfd):
    for _ in range(2):
        with pytest.raises(irdot.LoadError, match="syntax error in line 3"):
            irdot.load(write_dot("digraph {\na -> b\nc -> ;\nd }", tmp_path))
        assert irdot.load(write_dot("digraph { p -> q }", tmp_path)).node_count == 2
    assert capfd.readouterr().err == ""


def test_generic_dot_is_not_parsed_as_nncf(tmp_path):
    graph = irdot.load(
        write_dot('digraph { "x^2" [label="Conv 3x3"]; "x^2" -> b [label="see [1]"] }', tmp_path)
    )
    assert (graph.node("x^2").op, graph.node("x^2").outputs) == ("Conv 3x3", (irdot.Tensor(),))
