"""Diffs between a model and its execution graph, and between two execution graphs."""

import json
import random
from typing import get_args

import numpy as np
import openvino as ov
import openvino.opset13 as op
import pytest

import irdot
from irdot.compare.execution.interface_changes import iter_io_changes
from irdot.compare.rewrites.graph_similarity import has_low_similarity
from irdot.compare.rewrites.rewrite_descriptors import CompilationKind
from irdot.graph.node import Input
from irdot.report.diff.json_report import serialize_diff
from irdot.report.diff.markdown import format_diff_markdown
from tests.builders import (
    PRETRAINED,
    SAMPLES,
    Builder,
    build_decoder,
    parse_onnx_model,
    replace_node_fields,
)
from tests.compare.assertions import assert_each_change_is_in_one_rewrite

ROLES = {"Parameter": "input", "Input": "input", "Result": "output", "Output": "output"}


def parse_graph(text, dialect="openvino", shapes=None):
    """Parse nodes given as name, op and operands: ``x Input; c Conv x lists=c,relu time=5``."""
    builder, keys = Builder(), {}
    for line in text.split(";"):
        name, op_type, *tokens = line.split()
        options = dict(token.split("=") for token in tokens if "=" in token)
        attrs = {}
        if dialect == "execution":
            attrs = {
                "originalLayersNames": options.get("lists", name),
                "execTimeMcs": options.get("time", "not_executed"),
                "runtimePrecision": options.get("precision", "f32"),
                "primitiveType": "_".join(
                    [options.get("kernel", "jit"), options.get("precision", "f32")]
                ),
            }
        keys[name] = builder.add_op(
            op_type,
            *[keys[token] for token in tokens if "=" not in token],
            name=name,
            attrs=attrs,
            role=ROLES.get(op_type, "op"),
            dialect=dialect,
            outputs=0 if ROLES.get(op_type) == "output" else 1,
            shape=(shapes or {}).get(name, ...),
        )
    return builder.build_graph(dialect=dialect, name=dialect)


def parse_execution_graph(text, shapes=None):
    return parse_graph(text, "execution", shapes)


def summarize_rewrites(before, after):
    """Return the count and summary of each rewrite, except routine and one-to-one rewrites."""
    changes = irdot.diff(before, after)
    assert_each_change_is_in_one_rewrite(changes)
    routine_kinds = {*get_args(CompilationKind), "one_to_one"}
    return [f"{r.count}x {r.summary}" for r in changes.rewrites if r.kind not in routine_kinds]


def compile_model(model, **config):
    config |= {"INFERENCE_PRECISION_HINT": "f32"}
    return irdot.load(ov.compile_model(model, "CPU", config).get_runtime_model())


CONV_RELU = "x Parameter; conv Convolution x; relu Relu conv; pool MaxPool relu; y Result pool"
FUSED = (
    "x Input; conv Convolution x lists=conv,relu time=100; pool Pooling conv time=20; y Output pool"
)
UNFUSED = (
    "x Input; conv Convolution x time=90; relu Eltwise conv time=40; pool Pooling relu time=15;"
    "y Output pool"
)


def test_listed_layers_are_classified_as_fusion_in_both_directions():
    assert summarize_rewrites(parse_graph(CONV_RELU), parse_execution_graph(FUSED)) == [
        "1x Convolution, Relu => Convolution"
    ]
    assert summarize_rewrites(parse_execution_graph(FUSED), parse_graph(CONV_RELU)) == [
        "1x Convolution => Convolution, Relu"
    ]


def test_unfused_activation_is_reported():
    assert summarize_rewrites(parse_graph(CONV_RELU), parse_execution_graph(UNFUSED)) == [
        "1x not fused: Relu"
    ]


def test_unlisted_layer_between_fused_layers_joins_their_fusion():
    model = parse_graph("x Parameter; c Convolution x; r Relu c; q FakeQuantize r; y Result q")
    execution_graph = parse_execution_graph("x Input; c Convolution x lists=c,q; y Output c")
    assert summarize_rewrites(model, execution_graph) == [
        "1x Convolution, (Relu), FakeQuantize => Convolution"
    ]
    assert serialize_diff(irdot.diff(model, execution_graph))["compiled"]["fusions"] == [
        {"before": ["c", "r", "q"], "after": ["c"], "unlisted": ("r",)}
    ]


@pytest.mark.parametrize(
    ("layers", "ops"),
    [("r Relu c", "1x {}: Relu"), ("s Sigmoid c; r Multiply c s", "2x {}: Sigmoid 1, Multiply 1")],
)
def test_unlisted_layers_with_ambiguous_fusion_are_unaccounted(layers, ops):
    model = parse_graph(
        f"x Parameter; c Convolution x; {layers}; m MatMul r; add Add m; y Result add"
    )
    execution_graph = parse_execution_graph(
        "x Input; c Convolution x; add FullyConnected c; y Output add"
    )
    assert summarize_rewrites(model, execution_graph) == [
        ops.format("not found in the execution graph"),
        "1x (MatMul), Add => FullyConnected",
    ]


def test_unlisted_layer_joins_consumer_if_its_shape_is_not_on_any_edge():
    model = parse_graph("x Parameter; t Transpose x; e Exp t; y Result e", shapes={"t": (8, 1)})
    execution_graph = parse_execution_graph("x Input; e Subgraph x; y Output e")
    assert summarize_rewrites(model, execution_graph) == ["1x (Transpose), Exp => Subgraph"]


def test_decomposed_normalization_joins_normalization_node():
    model = parse_graph("x Parameter; p Power x; s Sqrt p; d Divide x s; w Multiply d; y Result w")
    execution_graph = parse_execution_graph("x Input; w RMS x; y Output w")
    assert summarize_rewrites(model, execution_graph) == [
        "1x (Power, Sqrt, Divide), Multiply => RMS"
    ]


def test_layer_renamed_by_compiler_is_not_classified_as_fusion():
    model = parse_graph("x Parameter; t Transpose x; e Exp t; y Result e", shapes={"t": (8, 1)})
    execution_graph = parse_execution_graph(
        "x Input; Transpose_9 Transpose x; e Math Transpose_9; y Output e"
    )
    assert summarize_rewrites(model, execution_graph) == []


def test_decomposed_layer_is_one_rewrite():
    model = parse_graph("q Parameter; v Parameter; a ScaledDotProductAttention q v; y Result a")
    execution_graph = parse_execution_graph(
        "q Input; v Input; MatMul_1 MatMul q v; Softmax_2 Softmax MatMul_1;"
        "a MatMul Softmax_2 v; y Output a"
    )
    assert summarize_rewrites(model, execution_graph) == [
        "1x ScaledDotProductAttention => 2 MatMul, Softmax"
    ]


def test_reused_auto_generated_name_is_not_classified_as_fusion():
    model = parse_graph(
        "x Parameter; a Exp x; b Sin a; c Cos b; d Tan c;Multiply_7 Multiply d; y Result Multiply_7"
    )
    execution_graph = parse_execution_graph(
        "x Input; a Math x lists=a,Multiply_7; b Math a; c Math b; d Math c; y Output d"
    )
    assert summarize_rewrites(model, execution_graph) == [
        "1x not found in the execution graph: Multiply"
    ]


def test_execution_graph_of_other_model_version_is_detected():
    without_relu = parse_graph("x Parameter; conv Convolution x; pool MaxPool conv; y Result pool")
    assert "lists 1 layer that openvino lacks: relu" in str(
        irdot.diff(without_relu, parse_execution_graph(FUSED))
    )
    assert "lacks" not in str(irdot.diff(parse_graph(CONV_RELU), parse_execution_graph(FUSED)))
    rewired = parse_graph(CONV_RELU.replace("MaxPool relu", "MaxPool x"))
    assert (
        summarize_rewrites(rewired, parse_execution_graph(FUSED))[0]
        == "1x connected differently in the execution graph: MaxPool"
    )


def test_interface_change_is_reported_only_if_it_contradicts_model():
    model = parse_graph(CONV_RELU, shapes={"x": (-1, 8)}).replace(metadata={"labels": "a b"})
    execution_graph = parse_execution_graph(f"{FUSED}; stub Output conv lists=")
    changes = irdot.diff(model, execution_graph)
    assert "inputs and outputs unchanged" in str(changes)
    assert not changes.facts
    resized = parse_execution_graph(FUSED, shapes={"x": (1, 9)})
    assert "input x f32[?,8] -> x f32[1,9]" in str(irdot.diff(model, resized))


def test_lost_fusion_is_reported_with_layer_and_timings():
    before, after = parse_execution_graph(FUSED), parse_execution_graph(UNFUSED)
    assert summarize_rewrites(before, after) == [
        "1x no longer fused: Convolution => Convolution, Eltwise"
    ]
    assert summarize_rewrites(after, before) == [
        "1x newly fused: Convolution, Eltwise => Convolution"
    ]
    changes = irdot.diff(before, after)
    for report in (str(changes), format_diff_markdown(changes)):
        assert "moved out: relu" in report
        assert "time 120 us -> 145 us (+21%)" in report
        assert "+30 us  Convolution conv   100 us -> 130 us" in report
    compiled_json = json.loads(json.dumps(serialize_diff(changes)["compiled"]))
    assert compiled_json["runtime_changes"][0]["out"] == ["relu"]
    assert [
        (node["name"], node["before"], node["after"]) for node in compiled_json["time"]["nodes"]
    ] == [
        ("conv", 100, 130),
        ("pool", 20, 15),
    ]


def test_precision_and_kernel_changes_are_grouped_across_ops():
    after = UNFUSED.replace("time=40", "precision=bf16").replace("time=15", "precision=bf16")
    after = parse_execution_graph(after.replace("time=90", "kernel=ref"))
    assert summarize_rewrites(parse_execution_graph(UNFUSED), after) == [
        "2x precision f32 -> bf16: Eltwise 1, Pooling 1",
        "1x kernel jit_f32 -> ref_f32: Convolution",
    ]
    assert "time not compared" in str(irdot.diff(parse_execution_graph(UNFUSED), after))


def test_rewiring_is_not_hidden_by_precision_change_of_same_node():
    before = "x Input; a Math x; b Math a; c Eltwise b a; y Output c"
    after = before.replace("Eltwise b a", "Eltwise b x precision=bf16")
    assert summarize_rewrites(parse_execution_graph(before), parse_execution_graph(after)) == [
        "1x precision f32 -> bf16: Eltwise",
        "1x rewired an input of Eltwise",
    ]


def test_timing_changes_are_reported_but_graphs_are_same():
    changes = irdot.diff(
        parse_execution_graph(FUSED), parse_execution_graph(FUSED.replace("time=100", "time=2380"))
    )
    assert changes.same
    for report in (str(changes), format_diff_markdown(changes)):
        assert "time 120 us -> 2.4 ms (+1900%)   Convolution +2.3 ms" in report


@pytest.mark.parametrize("name", ["cnn", "cnn_int8", "transformer", "control_flow"])
@pytest.mark.parametrize("match", ["auto", "names"])
def test_diff_of_sample_and_its_execution_graph_is_consistent(name, match):
    model = SAMPLES / f"{name}.xml"
    execution_graph = compile_model(model)
    for changes in (
        irdot.diff(model, execution_graph, match=match),
        irdot.diff(execution_graph, model, match=match),
    ):
        assert_each_change_is_in_one_rewrite(changes)
        assert irdot.render(changes).svg.count('class="node') > 2
    report = str(irdot.diff(model, execution_graph))
    assert "inputs and outputs unchanged" in report
    assert not any(
        words in report for words in ("little in common", "connected differently", "lacks")
    )
    assert len(report.splitlines()) <= 25


def test_added_output_that_prevents_openvino_fusion_is_reported():
    def build_model(exposes_conv):
        x = op.parameter([1, 16, 8, 8], np.float32, name="x")
        weights = np.ones((16, 16, 1, 1), np.float32)
        conv = op.convolution(x, weights, [1, 1], [0, 0], [0, 0], [1, 1], name="conv")
        return ov.Model([op.relu(conv, name="relu"), *([conv] if exposes_conv else [])], [x])

    rewrite = irdot.diff(
        compile_model(build_model(False)), compile_model(build_model(True))
    ).rewrites[0]
    assert (rewrite.kind, rewrite.where) == ("no_longer_fused", "moved out: relu")


def test_layer_renamed_after_onnx_output_is_matched():
    text = "(float[1,16,4,4] x) => (float[1,16,4,4] y) { [conv] c = Conv(x, w) [act] y = Relu(c) }"
    model = parse_onnx_model(text, w=np.ones((16, 16, 1, 1), np.float32))
    execution_graph = compile_model(ov.Core().read_model(model.SerializeToString()))
    assert "1x Conv, Relu => Convolution" in summarize_rewrites(model, execution_graph)
    assert list(iter_io_changes(irdot.diff(model, execution_graph).scopes[0])) == []


def test_execution_graph_of_unrelated_model_has_low_similarity():
    execution_graph = compile_model(SAMPLES / "transformer.xml")
    changes = irdot.diff(build_decoder(6), execution_graph)
    assert has_low_similarity(changes)
    assert "little in common" in str(changes)
    assert serialize_diff(changes)["compiled"]["fusions"] == []


@pytest.mark.parametrize("seed", range(20))
def test_each_change_is_in_one_rewrite_for_corrupted_execution_graph(seed):
    rng, model = random.Random(seed), irdot.load(SAMPLES / "cnn_int8.xml")
    original = corrupted = compile_model(SAMPLES / "cnn_int8.xml")
    names = [node.name for node in model.nodes.values()]
    for node in rng.sample([node for node in original.nodes.values() if node.inputs], 6):
        source = rng.choice([None, *[key for key, n in original.nodes.items() if n.outputs]])
        attrs = {**node.attrs, "originalLayersNames": ",".join(rng.sample(names, rng.randrange(4)))}
        fields = rng.choice([{"inputs": (Input(source), *node.inputs[1:])}, {"attrs": attrs}])
        corrupted = replace_node_fields(corrupted, node.key, **fields)
    for pair in (
        (model, corrupted),
        (corrupted, model),
        (original, corrupted),
        (corrupted, original),
    ):
        changes = irdot.diff(*pair)
        assert_each_change_is_in_one_rewrite(changes)
        assert not changes.same
        assert "different" in str(changes)  # the report also handles corrupted graphs


@pytest.mark.skipif(PRETRAINED is None, reason="IRDOT_PRETRAINED is not set")
def test_llama_fusion_counts_match_its_thirty_blocks():
    assert summarize_rewrites(PRETRAINED / "smollm_int4_r80.xml", PRETRAINED / "smollm_exec.xml")[
        :4
    ] == [
        "61x (Power, ReduceMean, Add, Sqrt, Divide, Multiply), Multiply => RMS",
        "60x (Transpose, 3 Multiply, 2 Slice, Concat), Add => RoPE",
        "30x (2 Gather, 2 Concat, 2 Unsqueeze, 2 Broadcast, 2 Reshape), ScaledDotProductAttention"
        " => ScaledDotProductAttention",
        "30x MatMul, Swish => FullyConnected",
    ]
