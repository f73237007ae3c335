import re
import shutil
import xml.etree.ElementTree as ET
from collections import Counter

import openvino as ov
import openvino.frontend
import pytest

import irdot
from irdot.dialects.registry import normalize_op_name
from irdot.graph.node import Edge
from irdot.support.limits import MAX_NESTING_DEPTH
from tests.builders import (
    SAMPLES,
    format_graph_xml,
    format_layer,
    get_corpus_path,
    parametrize_models,
    write_ir,
)

SHAPE = (1, 4)


@parametrize_models(".xml")
def test_node_and_edge_counts_match_xml(path):
    root = ET.parse(path).getroot()
    graph = irdot.load(path)
    assert graph.node_count == len(root.findall(".//layers/layer"))
    assert graph.edge_count == len(root.findall(".//edges/edge"))


@parametrize_models(".xml")
def test_ops_and_edges_match_openvino_frontend(path):
    graph = irdot.load(path)
    if graph.version not in (10, 11) or not path.with_suffix(".bin").exists():
        pytest.skip("OpenVINO cannot read it")
    # Use the frontend directly: Core.read_model inserts Convert nodes into version 10 models.
    reader = ov.frontend.FrontEndManager().load_by_framework("ir")
    ops = reader.convert(reader.load(str(path))).get_ordered_ops()
    assert Counter(normalize_op_name(op.get_type_name()) for op in ops) == Counter(
        normalize_op_name(node.op) for node in graph.nodes.values()
    )
    expected_edges = Counter(
        (value.get_node().get_friendly_name(), value.get_index(), op.get_friendly_name(), index)
        for op in ops
        for index, value in enumerate(op.input_values())
    )
    names = {key: node.name for key, node in graph.nodes.items()}
    assert expected_edges == Counter(
        (names[s], out, names[t], index) for s, out, t, index in graph.edges
    )


def test_ports_are_ordered_by_position_and_by_id_in_legacy_ir(tmp_path):
    ports = '<input><port id="1"/><port id="0"/></input>'
    layers = [
        format_layer(0, "a", "Parameter", outputs=[SHAPE]),
        format_layer(1, "b", "Parameter", outputs=[SHAPE]),
        format_layer(2, "sub", "Subtract", inner=ports),
    ]
    for version, operands in ((11, [1, 0]), (7, [0, 1])):
        path = write_ir(tmp_path / "m.xml", layers, [(0, 0, 2, 0), (1, 0, 2, 1)], version)
        assert [port.source for port in irdot.load(path).node("sub").inputs] == operands


@pytest.mark.parametrize(
    ("shape_text", "dims", "shape"),
    [
        ("1..10,?,3", (-1, -1, 3), ("1..10", -1, 3)),
        ("[ ..8, 2.. ]", (-1, -1), ("..8", "2..")),
        ("...", (), None),
        ("", (), ()),
    ],
)
def test_parameter_shapes_are_parsed(tmp_path, shape_text, dims, shape):
    layers = [format_layer(0, "x", "Parameter", outputs=[dims], data=f'shape="{shape_text}"')]
    assert irdot.load(write_ir(tmp_path / "m.xml", layers)).node("x").outputs[0].shape == shape


def test_unknown_rank_propagates_downstream(tmp_path):
    layers = [
        format_layer(0, "x", "Parameter", outputs=[()], data='shape="..."'),
        format_layer(1, "relu", "ReLU", [()], [()]),
    ]
    graph = irdot.load(write_ir(tmp_path / "m.xml", layers, [(0, 0, 1, 0)]))
    assert graph.node("relu").outputs[0].shape is None


def test_unknown_types_and_escaped_tensor_names_are_kept(tmp_path):
    port = '<output><port id="0" precision="FP7x" names="a\\,b,,c"/></output>'
    graph = irdot.load(write_ir(tmp_path / "m.xml", [format_layer(0, "x", "Custom", inner=port)]))
    assert graph.node("x").outputs[0][1:3] == ("FP7x", ("a,b", "c"))


def test_port_maps_and_back_edges_are_parsed():
    body = irdot.load(SAMPLES / "control_flow.xml").node("recurrence").bodies[0]
    name = {key: node.name for key, node in body.graph.nodes.items()}
    assert [(m.outer, name[m.node], m.attrs.get("axis")) for m in body.inputs] == [
        (2, "step", "0"),
        (3, "state", None),
    ]
    assert {(m.outer, name[m.node]) for m in body.outputs} == {
        (0, "next_state/sink"),
        (None, "again/sink"),
    }
    assert [(name[e.source], name[e.target]) for e in body.back_edges] == [
        ("next_state/sink", "state")
    ]


def test_legacy_port_maps_reference_ports_of_ordinary_layers():
    graph = irdot.load(get_corpus_path("public/ir/gru_bidirectional.v6.xml"))
    body = next(node for node in graph.nodes.values() if node.bodies).bodies[0]
    assert [m[:3] for m in body.inputs] == [(0, 0, 0), (1, 1, 1)]
    assert body.back_edges == (Edge(1, 0, 1, 1),)


def test_version_1_input_is_read_from_net_element(tmp_path):
    path = tmp_path / "m.xml"
    path.write_text(
        '<net version="1" precision="FP16"><input name="data"><dim>3</dim></input><layers>'
        '<layer id="0" name="fc" type="FullyConnected"><fc out-size="5"/>'
        '<input><port id="0"><dim>3</dim></port></input>'
        '<output><port id="1"><dim>5</dim></port></output>'
        '<weights offset="0" size="30"/></layer></layers></net>'
    )
    graph = irdot.load(path)
    fc = graph.node("fc")
    assert (graph.nodes[fc.inputs[0].source].name, str(fc.outputs[0])) == ("data", "f16[5]")
    assert (fc.attrs["out-size"], fc.weights["weights"].size) == ("5", 30)
    assert graph.outputs == [fc]


def build_nested_loops(depth):
    inner = format_layer(0, "leaf", "Parameter", outputs=[SHAPE])
    for _ in range(depth):
        inner = format_layer(
            0, "loop", "Loop", inner=f"<body>{format_graph_xml([inner], [])}</body>"
        )
    return [inner]


def test_bodies_nest_up_to_the_limit(tmp_path, cli):
    path = write_ir(tmp_path / "m.xml", build_nested_loops(MAX_NESTING_DEPTH))
    assert irdot.load(path).node_count == MAX_NESTING_DEPTH + 1
    for command in (["render", "-o", tmp_path / "g.html"], ["stats"], ["text"], ["diff", path]):
        assert cli(command[0], path, *command[1:]).status == 0
    with pytest.raises(irdot.LoadError, match=f"more than {MAX_NESTING_DEPTH} deep"):
        irdot.load(write_ir(path, build_nested_loops(5000)))


@pytest.mark.parametrize(
    "doctype",
    [
        '<!DOCTYPE net [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>',
        '<!DOCTYPE net [<!ENTITY b SYSTEM "secret.txt">]>',
        f'<!--{"padding " * 50_000}--><!DOCTYPE net [<!ENTITY b "late">]>',
    ],
    ids=["internal", "external", "late"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_load_rejects_xml_entities(tmp_path, doctype, encoding):
    path = tmp_path / "m.xml"
    path.write_text(f'{doctype}<net name="&b;" version="11"><layers/></net>', encoding=encoding)
    with pytest.raises(irdot.LoadError, match="entity"):
        irdot.load(path)


def test_duplicate_layer_id_error_names_line(tmp_path):
    path = write_ir(
        tmp_path / "m.xml", [format_layer(0, "a", "Parameter"), format_layer(0, "b", "Parameter")]
    )
    with pytest.raises(irdot.LoadError, match="line 5: layers 'a' and 'b' both have id 0"):
        irdot.load(path)


ENCODERS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "one line": lambda text: re.sub(r">\s+<", "><", text).encode(),
    "comments": lambda text: re.sub("(<dim>|<layer |</port>)", r"<!-- x -->\1", text).encode(),
    "padded dims": lambda text: text.replace("<dim>", "<dim>\n ").encode(),
    "blank first line": lambda text: f"\n  {text}".encode(),
}


@pytest.mark.parametrize("variant", ENCODERS)
@pytest.mark.parametrize("name", ["mödel één.xml", "MODEL.XML", "model"])
def test_load_accepts_encoding_whitespace_and_file_name_variants(tmp_path, variant, name):
    path = tmp_path / name
    path.write_bytes(ENCODERS[variant]((SAMPLES / "cnn.xml").read_text()))
    shutil.copy(SAMPLES / "cnn.bin", path.with_suffix(".BIN" if name.isupper() else ".bin"))
    assert irdot.to_text(path) == irdot.to_text(SAMPLES / "cnn.xml")


def test_weight_file_is_resolved_through_symlink(tmp_path):
    (tmp_path / "link.xml").symlink_to(SAMPLES / "cnn.xml")
    assert irdot.diff(tmp_path / "link.xml", SAMPLES / "cnn.xml").weights_compared


def test_diff_rejects_weight_file_modified_after_load(tmp_path):
    for suffix in (".xml", ".bin"):
        shutil.copy(SAMPLES / f"cnn{suffix}", tmp_path)
    before = irdot.load(tmp_path / "cnn.xml")
    (tmp_path / "cnn.bin").write_bytes(bytes(30_000))
    with pytest.raises(irdot.LoadError, match="changed since"):
        irdot.diff(before, tmp_path / "cnn.xml")
