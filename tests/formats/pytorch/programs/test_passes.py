"""Diff and verification distinguish correct from faulty passes on PyTorch programs."""

import copy

import numpy as np
import onnx
import openvino as ov
import pytest
import torch
from torch.fx.experimental.optimization import fuse
from torch.nn import functional

import irdot
from irdot.compare.rewrites.rewrite_descriptors import SEMANTICS_PRESERVING_KINDS
from irdot.runtimes.process_runner import ProcessRunner
from tests.formats.pytorch.archives import WEIGHTS, build_linear_program, write_archive
from tests.formats.pytorch.programs.models import (
    EXAMPLES,
    build_model_and_input,
    export_example,
    export_function,
)

pytestmark = pytest.mark.filterwarnings("ignore")


def get_rewrite_summaries(changes):
    return [(rewrite.count, rewrite.summary) for rewrite in changes.rewrites]


def to_onnx(name):
    pytest.importorskip("onnxscript")
    return torch.onnx.export(export_example(name), dynamo=True, verbose=False).model_proto


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (lambda x, y: x - y, lambda x, y: y - x),
        (lambda x, y: x + x + y, lambda x, y: x + y + y),
        (lambda x, y: x + y, lambda x, y: torch.add(x, y, alpha=2)),
        (lambda x, y: x * 0.5 + y, lambda x, y: x * 0.25 + y),
        (lambda x, y: torch.cat([x, y]), lambda x, y: torch.cat([y, x])),
        (lambda x, y: x.clamp(min=y), lambda x, y: x.clamp(max=y)),
        (lambda x, y: x.softmax(0) + y, lambda x, y: x.softmax(1) + y),
        (lambda x, y: x.chunk(2)[0] @ y, lambda x, y: x.chunk(2)[1] @ y),
        (lambda x, y: x.transpose(0, 1) + y, lambda x, y: x.permute(0, 1) + y),
        (lambda x, y: x.to(torch.half) + y, lambda x, y: x.type_as(y) + y),
        (lambda x, y: x[:, y.argmax(0)], lambda x, y: x[y.argmax(0), :]),
        (
            lambda x, y: functional.gelu(x) + y,
            lambda x, y: functional.gelu(x, approximate="tanh") + y,
        ),
        (lambda x, y: x.clone() + y, lambda x, y: functional.dropout(x, training=True) + y),
        (
            lambda x, y: functional.layer_norm(x, [4], y[0], None),
            lambda x, y: functional.layer_norm(x, [4], None, y[0]),
        ),
    ],
)
def test_semantic_change_is_not_classified_as_translation(before, after):
    changes = irdot.diff(
        *(export_function(function, (4, 4), (4, 4)) for function in (before, after))
    )
    kinds = {rewrite.kind for rewrite in changes.rewrites}
    assert kinds - {"translated", "types_followed", *SEMANTICS_PRESERVING_KINDS}


def test_renumbered_node_names_are_not_a_change():
    module = export_example("transformer").module()
    before = irdot.to_text(module)
    renumbered = copy.deepcopy(module)
    for index, node in enumerate(renumbered.graph.nodes):
        if node.op == "call_function":
            node.name = f"{node.name}_{1000 - index}"
    assert irdot.to_text(renumbered).splitlines()[2:] == before.splitlines()[2:]
    assert irdot.diff(module, renumbered, ignore="metadata").same


def test_decompositions_are_grouped_into_rewrites():
    program = export_example("transformer")
    changes = irdot.diff(program, program.run_decompositions())
    assert (12, "linear => 2 view, addmm") in get_rewrite_summaries(changes)
    assert [layer.error for layer in changes.weights] == [0] * 14
    assert not changes.alarms


def test_trace_accepts_batch_norm_fusion_and_detects_zeroed_bias():
    model, x = build_model_and_input("cnn")
    traced = torch.fx.symbolic_trace(model)
    with irdot.Trace(verify=x) as trace:
        fused = trace.step("fuse")(fuse)(traced)
        with trace.step("forget", fused):
            fused.get_submodule("blocks.1.conv1").bias.data.zero_()
    correct_step, faulty_step = trace.steps
    assert get_rewrite_summaries(correct_step) == [(4, "Conv2d, BatchNorm2d => Conv2d")]
    assert (correct_step.alarms, correct_step.numbers.verdict) == ([], "same")
    assert (faulty_step.numbers.verdict, faulty_step.numbers.layer) == ("changed", "blocks.1.conv1")
    assert [alarm.changes[0].consumer_name for alarm in irdot.diff(traced, fused).alarms] == [
        "blocks.1.conv1"
    ]


@pytest.mark.parametrize("name", EXAMPLES)
def test_runner_outputs_match_eager_torch(name, tmp_path):
    model, x = build_model_and_input(name)
    expected = torch.utils._pytree.tree_leaves(model(x.clone()))
    torch.export.save(export_example(name), tmp_path / "m.pt2")
    graphs = [irdot.load(tmp_path / "m.pt2"), irdot.load(export_example(name).run_decompositions())]
    with ProcessRunner(graphs[0]) as runner:
        for graph in graphs:
            runner.load(graph)
            for _ in range(2):  # each run starts from the same state
                for actual_output, expected_output in zip(
                    runner.run([x.numpy()]), expected, strict=True
                ):
                    np.testing.assert_allclose(
                        actual_output, expected_output.detach(), rtol=1e-4, atol=1e-5
                    )


@pytest.mark.parametrize("name", ["control_flow", "in_place"])
def test_verify_reports_no_local_error_for_state_or_in_place_writes(name):
    program = export_example(name)
    result = irdot.verify(program.run_decompositions(), program, build_model_and_input(name)[1])
    assert result.agree
    assert not result.notes
    assert max(layer.own_error for layer in result.layers) < 1e-6


@pytest.mark.parametrize("layer", ["layers.0.k", "layers.1.up"])
def test_verify_and_diff_localize_fault_in_exported_onnx(layer):
    program, model, x = (
        export_example("transformer"),
        to_onnx("transformer"),
        build_model_and_input("transformer")[1],
    )
    assert irdot.verify(program, model, x).agree
    assert not irdot.diff(program, model).alarms
    graph = irdot.load(model)
    (node,) = (n for n in graph.nodes.values() if n.op == "MatMul" and n.module == layer)
    name = graph.nodes[node.inputs[1].source].name
    (weights,) = (tensor for tensor in model.graph.initializer if tensor.name == name)
    flipped = onnx.numpy_helper.to_array(weights)[::-1]
    weights.CopyFrom(onnx.numpy_helper.from_array(flipped, name))
    result = irdot.verify(program, model, x)
    assert not result.agree
    assert node.name in result.layers[0].nodes
    assert irdot.diff(program, model).weights[0].layer == node.name


def test_program_matches_its_converted_ir(cli, tmp_path):
    program = export_example("cnn")
    torch.export.save(program, tmp_path / "m.pt2")
    ov.save_model(ov.convert_model(program), tmp_path / "m.xml", False)
    result = cli("verify", tmp_path / "m.pt2", tmp_path / "m.xml")
    assert (result.status, "PyTorch on CPU against OpenVINO" in result.out) == (0, True)
    changes = irdot.diff(tmp_path / "m.pt2", tmp_path / "m.xml")
    assert len(changes.weights) == 7
    assert changes.weights[0].error < 1e-5


@pytest.mark.parametrize("mode", ["INT8_SYM", "INT8_ASYM", "INT4_SYM", "INT4_ASYM"])
def test_nncf_compressed_weights_are_decompressed(mode):
    nncf = pytest.importorskip("nncf")
    module = export_example("transformer").module()
    options = {"group_size": 16} if "4" in mode else {}
    mode = nncf.CompressWeightsMode[mode]
    compressed = nncf.compress_weights(copy.deepcopy(module), mode=mode, **options)
    (node,) = (n for n in compressed.graph.nodes if n.op == "call_module" and "1_up" in n.target)
    expected = compressed.get_submodule(node.target)(getattr(compressed, node.args[0].target))
    graph = irdot.load(compressed)
    (layer,) = (n for n in graph.nodes.values() if n.module == "layers.1.up" and n.op == "linear")
    np.testing.assert_array_equal(irdot.values(graph, layer.inputs[1].source), expected)
    changes = irdot.diff(module, compressed)
    assert not changes.alarms
    assert all(0 < weights.error < 0.15 for weights in changes.weights)
    assert irdot.stats(compressed).parameters == irdot.stats(module).parameters


def test_nncf_quantization_is_diffed_checked_and_verified():
    nncf = pytest.importorskip("nncf")
    module, x = export_example("cnn").module(), build_model_and_input("cnn")[1]
    options = nncf.AdvancedQuantizationParameters(disable_bias_correction=True)
    quantized = nncf.quantize(
        copy.deepcopy(module), nncf.Dataset([x]), subset_size=1, advanced_parameters=options
    )
    changes = irdot.diff(module, quantized)
    assert (
        "inserted quantize_per_tensor, dequantize_per_tensor"
        in dict(get_rewrite_summaries(changes)).values()
    )
    assert [0 < weights.error < 0.02 for weights in changes.weights] == [True] * 7
    assert irdot.check(quantized).ok
    result = irdot.verify(module, quantized, x)
    error = (module(x) - quantized(x)).norm() / module(x).norm()
    assert result.outputs[0].error == pytest.approx(error.item(), rel=1e-3)
    assert not result.notes


def test_verify_rejects_program_edited_in_irdot():
    graph = irdot.load(export_function(lambda x: x.softmax(0), (2, 2)))
    edited = graph.replace_node("softmax", irdot.New("softmax", attrs={"dim": 1}))
    with pytest.raises(irdot.RunError, match="changed outside PyTorch"):
        irdot.verify(graph, edited)


@pytest.mark.parametrize(
    "target",
    ["torch.ops.aten.from_file.default", "torch.ops.method.numpy", "torch.load", "os.system"],
)
def test_verify_rejects_archive_calling_non_tensor_op(target, tmp_path):
    program = build_linear_program()
    program["graph_module"]["graph"]["nodes"][1]["target"] = target
    with pytest.raises(irdot.RunError, match="not an allowed op"):
        irdot.verify(write_archive(tmp_path / "m.pt2", program))


def test_synthetic_archive_matches_equivalent_torch_model(tmp_path):
    path = write_archive(tmp_path / "m.pt2")
    model = torch.nn.Sequential(torch.nn.Linear(3, 2, bias=False), torch.nn.ReLU())
    model[0].weight.data = torch.tensor(WEIGHTS)
    assert irdot.verify(path, torch.export.export(model, (torch.ones(2, 3),))).agree
