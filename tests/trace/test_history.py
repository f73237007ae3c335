import json
import logging
import os
import re
import shutil
import subprocess
import sys

import networkx as nx
import numpy as np
import onnx.parser
import openvino as ov
import openvino.passes
import pytest

import irdot
from tests.builders import SAMPLES, build_decoder, get_corpus_path


def summarize_steps(trace):
    return [(step.name, [r.summary for r in step.rewrites]) for step in trace.steps]


def write_dumps(model, directory):
    code = "import sys, openvino; openvino.Core().compile_model(sys.argv[1], 'CPU')"
    environment = os.environ | {"OV_ENABLE_SERIALIZE_TRACING": "1"}
    subprocess.run([sys.executable, "-c", code, model], cwd=directory, env=environment, check=True)
    return directory


@pytest.fixture(scope="module")
def dump_directory(tmp_path_factory):
    return write_dumps(SAMPLES / "transformer.xml", tmp_path_factory.mktemp("dumps"))


def find_passes_producing(trace, op):
    return [
        (step.name.rpartition("::")[2], rewrite.count)
        for step in trace.steps
        for rewrite in step.rewrites
        if rewrite.summary.endswith(f"=> {op}")
    ]


def test_llama_fusions_are_attributed_to_their_passes(tmp_path):
    trace = irdot.trace_files(write_dumps(get_corpus_path("models/llama4.xml"), tmp_path))
    assert find_passes_producing(trace, "RMS") == [("RMSFusion", 9)]
    assert find_passes_producing(trace, "RoPE") == [
        ("RoPEFusionGPTNEOX", 8),
        ("RoPEFusionPreprocess", 8),
    ]
    assert [step.index for step in trace.steps] == list(range(len(list(tmp_path.glob("*.xml")))))
    assert not any(step.errors for step in trace.steps)
    assert "InitNodeInfo" not in str(trace)


def test_trace_compile_lists_only_passes_that_change_graph(cli):
    result = cli("trace", "--compile", SAMPLES / "transformer.xml")
    assert result.out.startswith("transformer   196 -> ")
    assert "4x Sigmoid, Multiply => Swish" in result.out
    assert "ResolveNameCollisions" not in result.out


def test_node_history_continues_in_fused_node(cli, dump_directory):
    report = cli("trace", dump_directory, "--node", "layers.0.mlp/sigmoid").out
    assert report.index("fused into Swish layers.0.mlp/act") < report.index("became SwishCPU")
    assert cli("trace", dump_directory, "--node", "nothing").status == 1


def test_trace_command_filters_by_op_and_by_pass(cli, dump_directory, tmp_path):
    steps = json.loads(cli("trace", dump_directory, "--op", "Sigmoid", "--json").out)["steps"]
    assert [step["ops"]["Sigmoid"] for step in steps] == [-4]
    result = cli("trace", dump_directory, "--pass", steps[0]["name"], "-o", tmp_path / "p.svg")
    assert "- Sigmoid layers.3.mlp/sigmoid" in result.out
    assert "− Sigmoid" in (tmp_path / "p.svg").read_text("utf-8")
    assert "choose one with --pass" in cli("trace", dump_directory, "-o", tmp_path / "all.svg").err


def test_truncated_dump_is_reported_and_remaining_dumps_are_traced(cli, dump_directory, tmp_path):
    directory = shutil.copytree(dump_directory, tmp_path / "dumps")
    (truncated_path,) = directory.glob("*_010_*.xml")
    truncated_path.write_bytes(truncated_path.read_bytes()[:5000])
    result = cli("trace", directory)
    assert "ends in the middle of the XML" in result.out
    assert "=> SwishCPU" in result.out


def test_dumps_are_sorted_by_number_and_only_new_errors_are_flagged(tmp_path):
    for name, sample in (("998_A", "cnn"), ("999_B", "bad_shapes"), ("1000_C", "bad_shapes")):
        shutil.copy(SAMPLES / f"{sample}.xml", tmp_path / f"Model3_{name}.xml")
    steps = irdot.trace_files(tmp_path).steps
    assert [(step.name, step.changed, len(step.errors)) for step in steps] == [
        ("A", False, 0),
        ("B", True, 3),
        ("C", False, 0),
    ]


def test_trace_files_keeps_argument_order():
    trace = irdot.trace_files([SAMPLES / "cnn_int8.xml", SAMPLES / "cnn.xml"])
    assert [(step.name, step.growth) for step in trace.steps] == [("cnn_int8", 0), ("cnn", -40)]


def test_trace_detects_pass_that_changes_only_weights(tmp_path):
    for index in range(2):
        shutil.copy(SAMPLES / "cnn.xml", tmp_path / f"Model0_00{index}_P.xml")
        (tmp_path / f"Model0_00{index}_P.bin").write_bytes(
            bytes([index]) + (SAMPLES / "cnn.bin").read_bytes()[1:]
        )
    assert summarize_steps(irdot.trace_files(tmp_path))[1] == ("P", ["values changed by rounding"])


@pytest.fixture
def graph():
    return irdot.to_networkx(build_decoder(2))


def test_nested_steps_record_only_their_changes(graph, caplog):
    trace = irdot.Trace(logging.getLogger("convert"))
    with caplog.at_level(logging.INFO), trace.step("outer", graph):
        graph.nodes["head"]["op"] = "Relu"
        with trace.step("inner", graph):
            graph.nodes["head"]["op"] = "Gelu"
        with trace.step("idle", graph):
            pass
    assert summarize_steps(trace) == [
        ("outer", ["Tanh => Relu"]),
        ("inner", ["Relu => Gelu"]),
        ("idle", []),
        ("outer", []),
    ]
    assert len(caplog.messages) == 2
    assert re.fullmatch(r"  inner: 34 nodes, [\d,.]+ [mu]s; 1x Relu => Gelu", caplog.messages[1])


def test_failing_pass_is_recorded_and_its_exception_propagates(graph):
    trace, error = irdot.Trace(), KeyError("boom")

    @trace.step("breaks")
    def run_failing_pass(options, graph):
        graph.remove_node("head")
        raise error

    with pytest.raises(KeyError) as raised:
        run_failing_pass({}, graph)
    (step,) = trace.steps
    assert raised.value is error
    assert (step.problem, step.growth, step.errors[0].rule) == (
        "raised KeyError: 'boom'",
        -1,
        "unconnected-input",
    )


def test_trace_records_graph_returned_by_pass():
    trace = irdot.Trace()
    hide = trace.step("hide")(lambda graph: (irdot.simplify(graph, hide="Tanh"), True))
    trace.record("again", irdot.simplify(hide(build_decoder(1))[0], hide="SoftMax"))
    assert summarize_steps(trace) == [("hide", ["removed Tanh"]), ("again", ["removed SoftMax"])]


def test_trace_records_openvino_and_onnx_passes():
    model = ov.Core().read_model(SAMPLES / "cnn_int8.xml")
    manager = ov.passes.Manager()
    manager.register_pass(ov.passes.ConstantFolding())
    proto = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> g (float x) => (float y) { y = Relu(x) }'
    )
    trace = irdot.Trace()
    with trace.step("fold", model, label="cnn"):
        manager.run_passes(model)
    with trace.step("swap", proto, label="tiny"):
        proto.graph.node[0].op_type = "Tanh"
    assert summarize_steps(trace) == [
        ("fold", ["Convolution weights int8 sym, per channel => f32"]),
        ("swap", ["Relu => Tanh"]),
    ]


def test_disabled_trace_loads_no_graph():
    trace = irdot.Trace(enabled=False)
    with trace.step("pass", "no such file"):
        trace.record("other", object())
    assert trace.steps == []


MEASURE_TRACE_MEMORY = """
import tracemalloc, irdot, networkx as nx
graph = nx.path_graph(1500, nx.MultiDiGraph)
trace, sizes = irdot.Trace(), []
tracemalloc.start()
for index in range(12):
    with trace.step("pass", graph):
        graph.nodes[index * 100]["op"] = "Relu"
    assert trace.steps[-1].changed
    sizes.append(tracemalloc.get_traced_memory()[0])
start = tracemalloc.get_traced_memory()[0]
snapshot = irdot.load(graph)
assert snapshot.node_count == 1500
print(tracemalloc.get_traced_memory()[0] - start, *sizes)
"""


def test_memory_grows_with_changes_and_not_with_graph_size():
    """Runs in a new process, since tracemalloc counts every thread and interpreter table."""
    output = subprocess.check_output([sys.executable, "-c", MEASURE_TRACE_MEMORY], text=True)
    graph_bytes, *sizes = map(int, output.split())
    assert sizes[-1] - sizes[1] < graph_bytes


IN_PLACE_EDITS = {
    "weights": lambda g: g.nodes["w"]["value"].fill(2),
    "type of an equal array": lambda g: g.nodes["op"].update(one=np.ones(1, "i4") / 2),
    "list": lambda g: g.nodes["op"]["pads"][0].append(1),
    "mask": lambda g: g.nodes["op"]["shape"].__setitem__(0, np.ma.masked),
    "port": lambda g: g.edges["w", "op", 0].update({"in": 1}),
    "shape on an edge": lambda g: g.edges["w", "op", 0]["shape"].append(3),
    "body": lambda g: g.nodes["op"]["body"].add_node("new"),
    "recreated node": lambda g: (g.remove_node("w"), g.add_node("w", op="Other")),
}


@pytest.mark.parametrize("edit_name", IN_PLACE_EDITS)
def test_step_captures_in_place_edit_before_later_mutations(edit_name):
    graph = nx.MultiDiGraph()
    graph.add_node("w", op="Const", value=np.ones(100))
    body = nx.path_graph(2, nx.DiGraph)
    graph.add_node(
        "op", pads=[[0]], one=np.ones(1), shape=np.ma.array([2, 2]), sub_graphs=["body"], body=body
    )
    graph.add_edge("w", "op", shape=[100], **{"in": 0})
    trace, before = irdot.Trace(), irdot.load(graph)
    with trace.step("idle", graph):
        pass
    with trace.step("edit", graph):
        IN_PLACE_EDITS[edit_name](graph)
    expected = [rewrite.summary for rewrite in irdot.diff(before, graph).rewrites]
    with trace.step("later", graph):
        graph.clear()
    assert expected
    assert summarize_steps(trace)[:2] == [("idle", []), ("edit", expected)]
