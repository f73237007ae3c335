import json
import logging
import random
import shutil
import xml.etree.ElementTree as ET

import pytest

import irdot
from irdot.graph.node import Body, PortMap
from tests.builders import (
    PRETRAINED,
    SAMPLES,
    Builder,
    format_layer,
    get_corpus_path,
    parametrize_models,
    replace_node_fields,
    write_ir,
)


def get_rule_names(source, severity="error"):
    return [finding.rule for finding in irdot.check(source).of(severity)]


@parametrize_models(".xml", ".onnx", ".dot")
@pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")
def test_valid_models_have_no_errors(path):
    expected = {
        "nms5_dynamism.v10.xml": ["edge-shape"],
        # ONNX's strict inference rejects both, and ONNX Runtime rejects the constant_operand.
        "loop_default_test.onnx": ["onnx-inference"],
        "conv_bn_relu_maxpool_unordered_nonvalue_optional_ios_test.onnx": ["onnx-inference"],
        "bad_shapes.xml": ["convolution", "edge-shape", "edge-shape"],
    }
    assert get_rule_names(path) == expected.get(path.name, [])
    if PRETRAINED in path.parents:
        assert get_rule_names(path, "warning") == []


VALID_MODELS = [
    "cnn_int8.xml",
    "transformer.xml",
    "control_flow.xml",
    "models/llama4.xml",
    "models/resnet50.xml",
    "models/bert12_folded.xml",
    "public/ir/landmarks.v11-later.int8.xml",
    "public/ir/ti_resnet.v10.xml",
]


@pytest.mark.parametrize("name", VALID_MODELS)
def test_removed_edges_and_changed_dims_are_detected(name, tmp_path):
    tree = ET.parse(get_corpus_path(name) if "/" in name else SAMPLES / name)
    rng, path = random.Random(name), tmp_path / "m.xml"
    edges = [(parent, edge) for parent in tree.iter("edges") for edge in parent]
    for parent, edge in rng.sample(edges, 15):
        parent.remove(edge)
        tree.write(path)
        parent.append(edge)
        assert get_rule_names(path)[0] == "unconnected-input"
    dims = [(item, dim) for item in tree.iter("layer") for dim in item.findall("*/port/dim")]
    for item, dim in rng.sample([pair for pair in dims if pair[1].text != "-1"], 40):
        size, dim.text = dim.text, str(int(dim.text) + rng.randint(1, 3))
        tree.write(path)
        dim.text = size
        assert get_rule_names(path), item.attrib


def build_single_op_graph(op, shapes, output_shape, constant_operand=None, **attrs):
    b = Builder()
    inputs = [b.add_input(shape=shape) for shape in shapes]
    inputs += [b.add_const(*constant_operand, dtype="i64")] if constant_operand else []
    b.add_output(b.add_op(op, *inputs, shape=output_shape, attrs=attrs))
    return b.build_graph()


CONV_ATTRS = {"strides": "2,2", "pads_begin": "1,1", "pads_end": "1,1", "dilations": "1,1"}
SHAPE_CASES = [
    ("broadcast", "Add", [(2, 1, 4), (3, 1)], (2, 3, 4), (2, 1, 4), {}),
    ("broadcast", "Add", [(-1, 4), (3, 1)], (3, 4), (3, 5), {}),
    ("matmul", "MatMul", [(5, 2, 3), (4, 3)], (5, 2, 4), (5, 2, 3), {"transpose_b": "true"}),
    ("matmul", "MatMul", [(3,), (3, 4)], (4,), (1, 4), {}),
    ("concat", "Concat", [(2, 3), (2, 4)], (2, 7), (2, 8), {"axis": "-1"}),
    ("reshape", "Reshape", [(2, 6)], (2, 3, 2), (2, 2, 3), {"constant_operand": (0, 3, -1)}),
    ("transpose", "Transpose", [(2, 3, 4)], (4, 2, 3), (3, 4, 2), {"constant_operand": (2, 0, 1)}),
    (
        "convolution",
        "Convolution",
        [(1, 3, 9, 9), (8, 3, 3, 3)],
        (1, 8, 5, 5),
        (1, 8, 4, 4),
        CONV_ATTRS,
    ),
    (
        "convolution",
        "GroupConvolution",
        [(1, 4, 9, 9), (2, 3, 2, 3, 3)],
        (1, 6, 5, 5),
        (1, 3, 5, 5),
        CONV_ATTRS,
    ),
    ("same-shape", "Relu", [(2, 3)], (2, -1), (3, 2), {}),
]


@pytest.mark.parametrize(
    ("rule", "op", "shapes", "valid_shape", "invalid_shape", "attrs"), SHAPE_CASES
)
def test_shape_rule_validates_output_shape(rule, op, shapes, valid_shape, invalid_shape, attrs):
    assert get_rule_names(build_single_op_graph(op, shapes, valid_shape, **attrs)) == []
    assert get_rule_names(build_single_op_graph(op, shapes, invalid_shape, **attrs)) == [rule]


@pytest.mark.parametrize(
    ("op", "shapes", "attrs", "message"),
    [
        ("Add", [(2, 3), (4,)], {}, "3 and 4 do not broadcast"),
        ("Add", [(2, 3), (3,)], {"auto_broadcast": "none"}, "must be equal"),
        ("MatMul", [(2, 3), (4, 5)], {}, "inner dims 3 and 4"),
        ("Concat", [(2, 3), (5, 3)], {"axis": 1}, "differ on axis 0"),
        (
            "Reshape",
            [(2, 3)],
            {"constant_operand": (4, -1)},
            "6 elements cannot be reshaped to [4, -1]",
        ),
        (
            "Transpose",
            [(2, 3)],
            {"constant_operand": (0, 0)},
            "perm=[0, 0] is not a permutation of the axes of a rank-2 input",
        ),
        (
            "Convolution",
            [(1, 3, 9, 9), (8, 4, 3, 3)],
            CONV_ATTRS,
            "3 channels, but the weights expect 4",
        ),
    ],
)
def test_shape_rule_rejects_incompatible_inputs(op, shapes, attrs, message):
    assert message in irdot.check(build_single_op_graph(op, shapes, None, **attrs))[0].message


def test_invalid_dims_are_reported_at_their_origin():
    assert get_rule_names(build_single_op_graph("Relu", [(2, -3)], (2, -3))) == ["negative-dim"]
    (finding,) = irdot.check(build_single_op_graph("Relu", [(2, 0)], (2, 0)))
    assert finding[:3] == ("zero-dim", "warning", "parameter.0")
    legacy_graph = build_single_op_graph("Relu", [(2, 0)], (2, 0))
    legacy_graph = legacy_graph.replace(
        node._replace(dialect="old_ir") for node in legacy_graph.nodes.values()
    )
    assert get_rule_names(legacy_graph) == ["zero-dim"]


def test_empty_state_initializer_is_note():
    b = Builder()
    empty = b.add_op("Broadcast", b.add_input(), shape=(-1, 8, 0))
    b.add_output(b.add_op("ReadValue", empty, role="read", variable="v", shape=(-1, 8, -1)))
    assert [finding.severity for finding in irdot.check(b.build_graph())] == ["note"]


def test_empty_integer_vector_is_note():
    b = Builder()
    b.add_output(b.add_op("Broadcast", b.add_input(), shape=(0,), dtype="i64"))
    assert [finding.severity for finding in irdot.check(b.build_graph())] == ["note"]


def test_without_rank_info_only_declared_scalar_violates_shape_rule():
    def check_concat(computed):
        b = Builder()
        first = b.add_op("Custom", b.add_input(), shape=()) if computed else b.add_input(shape=())
        b.add_output(b.add_op("Concat", first, b.add_input(), shape=(-1, 8), attrs={"axis": 0}))
        return get_rule_names(b.build_graph(missing_info=frozenset(["rank"])))

    assert (check_concat(computed=True), check_concat(computed=False)) == ([], ["concat"])


def test_invalid_edges_are_errors(tmp_path):
    layers = [
        format_layer(0, "a", "Parameter", outputs=[(4,)]),
        format_layer(1, "b", "Parameter", outputs=[(4,)]),
        format_layer(2, "add", "Add", [(4,), (4,)], [(4,)]),
        format_layer(3, "y", "Result", [(4,)]),
    ]
    edges = [(0, 0, 2, 0), (1, 0, 2, 0), (9, 0, 2, 1), (2, 2, 3, 0), (2, 7, 3, 0)]
    assert [
        f.message for f in irdot.check(write_ir(tmp_path / "m.xml", layers, edges)).of("error")
    ] == [
        "input 0 is connected to 'a' and 'b'",
        "edge from layer 9, which does not exist",
        "edge from port 7 of 'add', which has no such output",
    ]


def test_cycle_finding_lists_its_path():
    b = Builder()
    b.add_output(b.add_op("Relu", b.add_op("Add", b.add_input(), 2, name="a"), name="b"))
    assert [finding.message for finding in irdot.check(b.build_graph())] == ["a cycle: a -> b -> a"]


def test_structure_rules_detect_invalid_graphs():
    b = Builder()
    x = b.add_input("x")
    assert (get_rule_names(irdot.Graph()), get_rule_names(b.build_graph())) == (
        ["empty-graph"],
        ["no-outputs"],
    )
    b.add_output(x)
    b.add_op("Relu", b.add_op("Relu", x, name="x"))
    b.add_op("Assign", x, role="assign", variable="v")
    assert [f.rule for f in irdot.check(b.build_graph())] == [
        "assign-without-read",
        "dead-node",
        "duplicate-name",
    ]


def test_body_rules_validate_if_branches_and_port_maps():
    def build_branch(name, maps=None, **tensor):
        b = Builder()
        output_key = b.add_output(b.add_const(1, **tensor))
        return Body(name, b.build_graph(), (), (PortMap(0, output_key),) if maps is None else maps)

    def check_if(else_body):
        b = Builder()
        b.add_output(b.add_op("If", b.add_input(), bodies=(build_branch("then"), else_body)))
        return [(finding.rule, finding.severity) for finding in irdot.check(b.build_graph())]

    assert check_if(build_branch("else")) == []
    assert (
        check_if(build_branch("else", dtype="i64"))
        == check_if(build_branch("else", ()))
        == [("if-branches", "error")]
    )
    assert check_if(build_branch("else", shape=(1, 1))) == [("if-branches", "warning")]
    assert check_if(build_branch("else", (PortMap(0, None),))) == [("port-map", "error")]


def test_constant_size_must_match_shape_and_weights_file(tmp_path):
    graph = irdot.load(SAMPLES / "cnn.xml")
    bias = graph.node("fc.weight")
    truncated_weights = {"value": bias.weights["value"]._replace(size=4)}
    assert get_rule_names(replace_node_fields(graph, bias.key, weights=truncated_weights)) == [
        "constant-size"
    ]
    shutil.copy(SAMPLES / "cnn.xml", tmp_path)
    assert get_rule_names(tmp_path / "cnn.xml") == []
    (tmp_path / "cnn.bin").write_bytes((SAMPLES / "cnn.bin").read_bytes()[:-1])
    assert get_rule_names(tmp_path / "cnn.xml") == ["constant-range"]


def test_check_command_reports_findings_and_exit_status(cli):
    result = cli("check", SAMPLES / "bad_shapes.xml", "--json")
    first = json.loads(result.out)["findings"][0]
    assert (result.status, first["node"], first["port"]) == (1, "block1.conv2", "output 0")
    assert "no findings; 37 of 37 tensors" in cli("check", SAMPLES / "cnn.xml").out
    model_with_warning = get_corpus_path("public/ir/bge_tokenizer.v11.xml")
    assert (
        cli("check", model_with_warning).status,
        cli("check", model_with_warning, "--strict").status,
    ) == (0, 1)


def test_log_stats_uses_each_level_and_skips_work_for_disabled_levels(caplog, monkeypatch):
    with caplog.at_level(logging.DEBUG):
        irdot.log_stats(SAMPLES / "bad_shapes.xml")
    assert [r.levelname for r in caplog.records] == ["DEBUG", "ERROR", "ERROR", "WARNING", "ERROR"]
    caplog.clear()
    monkeypatch.setattr("irdot.api.log.stats", None)
    with caplog.at_level(logging.INFO):
        irdot.log_stats(SAMPLES / "cnn.xml")
    with caplog.at_level(logging.CRITICAL):
        irdot.log_stats("not even loaded")
    assert caplog.records == []
