import random

import pytest

import irdot
from irdot.testing import assert_same_graph
from tests.builders import (
    ROOT,
    SAMPLES,
    Builder,
    build_decoder,
    build_hostile_graph,
    get_corpus_path,
    parametrize_models,
    parse_onnx_model,
    shuffle_graph,
)
from tests.snapshots.models import (
    MODEL_BUILDERS,
    build_exported_model,
    build_program_model,
    build_stateful_model,
    get_snapshot_name,
)

pytestmark = pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")


def write_snapshot(graph, directory, **options):
    path = directory / "g.irdot"
    path.write_text(irdot.to_text(graph, **options), encoding="utf-8")
    return path


@parametrize_models(".xml", ".onnx", ".dot")
def test_snapshot_equals_its_model(path, tmp_path):
    graph = irdot.load(path)
    snapshot = write_snapshot(graph, tmp_path)
    assert_same_graph(snapshot, graph)
    assert irdot.to_text(snapshot) == irdot.to_text(graph)


def test_exact_snapshot_keeps_all_names_and_rt_info(tmp_path):
    graph = irdot.load(get_corpus_path("public/ir/emotions.v11-2022.1.fp16.xml"))
    changes = irdot.diff(graph, write_snapshot(graph, tmp_path, exact=True), rt_info=True)
    assert changes.same
    assert changes.renumbered == []


def test_special_characters_round_trip_with_one_line_per_node(tmp_path):
    graph = build_hostile_graph()
    path = write_snapshot(graph, tmp_path)
    assert len(path.read_text("utf-8").splitlines()) == len(graph.nodes) + 3
    assert_same_graph(path, graph)


def test_weights_are_compared_through_their_digest(tmp_path):
    changes = irdot.diff(
        write_snapshot(build_decoder(2), tmp_path), build_decoder(2, random.Random(1))
    )
    assert [(r.count, r.summary) for r in changes.rewrites] == [(8, "values changed")]


def test_nodes_with_duplicate_names_stay_distinct(tmp_path):
    b = Builder()
    b.add_output(b.add_op("Relu", b.add_op("Tanh", b.add_input("a"), name="a"), name="a#2"), "a")
    assert_same_graph(write_snapshot(b.build_graph(), tmp_path), b.build_graph())


def test_text_does_not_depend_on_ids_order_or_counters():
    graph = irdot.load(SAMPLES / "transformer.xml")
    assert irdot.to_text(shuffle_graph(graph, random.Random(0))) == irdot.to_text(graph)
    texts = [
        irdot.to_text(get_corpus_path(f"models/{name}.xml")) for name in ("llama4", "llama4_again")
    ]
    assert texts[0] == texts[1]


def test_version_1_loads_without_loss():
    """Never regenerate version1.irdot: it represents the snapshots that users have stored."""
    path = ROOT / "tests/snapshots/version1.irdot"
    graph = irdot.load(path)
    assert (graph.node_count, graph.edge_count) == (14, 14)
    assert graph.node("split").outputs[1].names == ("rest", "tail")
    assert (
        irdot.to_text(graph, exact=True).splitlines()[1:]
        == path.read_text("utf-8").splitlines()[1:]
    )


@pytest.mark.parametrize("build_model", MODEL_BUILDERS)
def test_version_1_still_matches_its_model(build_model, tmp_path):
    stored = ROOT / f"tests/snapshots/version1/{get_snapshot_name(build_model)}.irdot"
    assert_same_graph(build_model(tmp_path), stored)
    assert_same_graph(stored, build_model(tmp_path))


@pytest.mark.parametrize("build_model", [build_exported_model, build_stateful_model])
def test_exact_version_1_matches_its_model_including_rt_info(build_model, tmp_path):
    stored = ROOT / f"tests/snapshots/version1/{get_snapshot_name(build_model)}.exact.irdot"
    assert_same_graph(build_model(tmp_path), stored, rt_info=True)


@pytest.mark.parametrize("build_model", [*MODEL_BUILDERS, build_program_model])
def test_version_2_loads_without_loss_and_matches_its_model(build_model, tmp_path):
    stored = ROOT / f"tests/snapshots/version2/{get_snapshot_name(build_model)}.irdot"
    assert irdot.to_text(stored, exact=True) == stored.read_text("utf-8")
    assert_same_graph(build_model(tmp_path), stored, rt_info=True)


def test_diff_ignores_only_shapes_that_version_1_could_not_infer():
    text = "(float[2, 3] x, int64[2] s) => (float[?, ?] y) {{ t = {} y = Neg(t) }}"
    known, unknown = [
        irdot.load(parse_onnx_model(text.format(op))) for op in ("Abs(x)", "my.Abs(x)")
    ]
    options = {"ignore": ["version"]}
    assert irdot.diff(
        unknown.replace(missing_info=frozenset(["version 1 inference"])), known, **options
    ).same
    assert not irdot.diff(
        known.replace(missing_info=frozenset(["version 1 inference"])), unknown, **options
    ).same


@pytest.mark.parametrize("build_model", MODEL_BUILDERS)
def test_version_1_stays_version_1_through_dot(build_model, tmp_path):
    stored = irdot.load(ROOT / f"tests/snapshots/version1/{get_snapshot_name(build_model)}.irdot")
    (tmp_path / "g.dot").write_text(irdot.to_dot(stored), encoding="utf-8")
    assert irdot.to_text(tmp_path / "g.dot").startswith("irdot snapshot 1\n")
    assert irdot.diff(tmp_path / "g.dot", build_model(tmp_path), ignore=["weights"]).same


def test_version_1_detects_changed_model(tmp_path):
    model = build_exported_model(tmp_path)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 3
    assert not irdot.diff(ROOT / "tests/snapshots/version1/exported.irdot", model).same


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("snapshot 2", "snapshot 9", "needs a newer irdot"),
        ("\nend\n", "\n", "truncated"),
        ("ReLU(stem/add)", "ReLU(nothing)", r"line 8: .*'nothing' is unknown"),
        ("ReLU(stem/add)", "ReLU(stem/add[3])", "has no output 3"),
    ],
)
def test_corrupted_snapshot_error_names_cause_and_location(tmp_path, old, new, message):
    path = write_snapshot(SAMPLES / "cnn.xml", tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(irdot.LoadError, match=message):
        irdot.load(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
@pytest.mark.parametrize(("write", "name"), [(irdot.to_text, "g.irdot"), (irdot.to_dot, "g.dot")])
def test_load_accepts_bom_utf16_and_cr_newlines(tmp_path, encoding, newline, write, name):
    (tmp_path / name).write_text(write(build_decoder(1)), encoding=encoding, newline=newline)
    assert_same_graph(tmp_path / name, build_decoder(1))


def test_nodes_with_identical_lines_keep_their_names(tmp_path):
    source = irdot.Node(0, "x", "Parameter", outputs=(irdot.Tensor((1,), "f32"),), role="input")
    same_name_nodes = [irdot.Node(key, "relu", "Relu", (irdot.Input(0),)) for key in (1, 2, 3)]
    path = tmp_path / "g.irdot"
    path.write_text(irdot.to_text(irdot.Graph([source, *same_name_nodes])), encoding="utf-8")
    assert [node.name for node in irdot.load(path).nodes.values()] == ["x", "relu", "relu", "relu"]


def test_fused_layer_with_numeric_name_matches_its_snapshot(tmp_path):
    text = (SAMPLES / "cnn.xml").read_text()
    data_element = '<data execTimeMcs="1" originalLayersNames="232,stem" '
    (tmp_path / "m.xml").write_text(text.replace("<data ", data_element, 1))
    (tmp_path / "m.irdot").write_text(irdot.to_text(tmp_path / "m.xml", weights=False))
    assert irdot.diff(tmp_path / "m.xml", tmp_path / "m.irdot", ignore="weights").same
