"""Comparison of two traces."""

import json
import shutil

import numpy as np
import openvino as ov
import openvino.opset13 as ops
import pytest

import irdot
from tests.builders import SAMPLES, get_corpus_path
from tests.trace.passes import (
    create_axis_pass,
    create_op_pass,
    do_nothing,
    raise_key_error,
    trace_passes,
)


def count_edits(changes):
    return [(change.name, change.before, change.after) for change in changes.passes]


def get_module_paths(edits):
    return [edit.place for edit in edits]


def test_equal_edit_counts_in_different_layers_differ():
    changes = irdot.diff(
        trace_passes(("Fuse", create_op_pass(0, 1))), trace_passes(("Fuse", create_op_pass(1, 3)))
    )
    (change,) = changes.passes
    assert count_edits(changes) == [("Fuse", 2, 2)]
    assert get_module_paths(change.lost) == ["net.layers.0.act"]
    assert get_module_paths(change.gained) == ["net.layers.3.act"]


def test_different_rewrite_in_same_layer_differs():
    changes = irdot.diff(
        trace_passes(("Fuse", create_op_pass(0))),
        trace_passes(("Fuse", create_op_pass(0, op="Gelu"))),
    )
    (change,) = changes.passes
    assert get_module_paths(change.lost + change.gained) == ["net.layers.0.act"] * 2
    assert change.gained[0].subject.new_ops == (("Gelu", 1),)


def test_same_rewrite_with_different_values_differs():
    changes = irdot.diff(
        trace_passes(("Turn", create_axis_pass(0))), trace_passes(("Turn", create_axis_pass(-2)))
    )
    ((old, new),) = changes.passes[0].altered
    assert count_edits(changes) == [("Turn", 1, 1)]
    assert get_module_paths([old, new]) == ["net.layers.1.norm"] * 2
    assert [(f.name, f.old, f.new) for f in new.subject.fields] == [("axis", 1, -2)]


def test_added_or_removed_no_op_passes_are_ignored():
    old = trace_passes(
        ("Fold", do_nothing),
        ("Fold", create_op_pass(0)),
        ("Gone", do_nothing),
        ("ns::Fuse", create_op_pass(1)),
    )
    new = trace_passes(
        ("New", do_nothing),
        ("Fold", do_nothing),
        ("Fold", do_nothing),
        ("Fold", create_op_pass(0)),
        ("Fuse", create_op_pass(1)),
    )
    changes = irdot.diff(old, new)
    assert changes.same
    assert [step.name for step, match in changes.steps if match is None] == ["Gone"]


def test_repeated_pass_is_aligned_with_corresponding_run():
    old = trace_passes(
        ("Fold", create_op_pass(0)),
        ("Check", do_nothing),
        ("Fold", create_op_pass(1, 2)),
        ("End", do_nothing),
    )
    new = trace_passes(
        ("New", do_nothing),
        ("Fold", create_op_pass(0)),
        ("Check", do_nothing),
        ("Fold", do_nothing),
        ("End", do_nothing),
    )
    (change,) = irdot.diff(old, new).passes
    assert (change.old.index, change.new.index, change.before, change.after) == (2, 3, 2, 0)


def test_reordered_passes_are_matched():
    first, second = ("A", create_op_pass(0)), ("B", create_op_pass(1))
    assert irdot.diff(trace_passes(first, second), trace_passes(second, first)).same


def test_pass_in_only_one_trace_is_reported():
    changes = irdot.diff(
        trace_passes(("A", create_op_pass(0)), ("B", create_op_pass(1))),
        trace_passes(("B", create_op_pass(1)), ("C", create_op_pass(2))),
    )
    assert count_edits(changes) == [("A", 1, 0), ("C", 0, 1)]
    assert (changes.passes[0].new, changes.passes[1].old) == (None, None)


def test_renamed_modules_are_matched_by_index():
    old = trace_passes(("Fuse", create_op_pass(0, 1)))
    assert irdot.diff(old, trace_passes(("Fuse", create_op_pass(0, 1)), prefix="model")).same
    changes = irdot.diff(old, trace_passes(("Fuse", create_op_pass(1)), prefix="model"))
    assert [edit.place for edit in changes.passes[0].lost] == ["net.layers.0.act"]


def test_failure_in_one_trace_differs_and_failure_in_both_is_reported():
    succeeded, failed = trace_passes(("A", do_nothing)), trace_passes(("A", raise_key_error))
    assert "! raised KeyError" in str(irdot.diff(succeeded, failed))
    assert "old: ! raised KeyError" in str(irdot.diff(failed, succeeded))
    assert not irdot.diff(succeeded, failed).same
    assert "! flagged in both traces: 0 A" in str(irdot.diff(failed, failed))


def test_subgraphs_are_matched_regardless_of_order_and_counter():
    def trace_subgraphs(labels, passes):
        trace = irdot.Trace()
        trace.record("read", SAMPLES / "cnn.xml", label="cnn")
        for label, run_pass in zip(labels, passes):
            trace_passes(("Lower", run_pass), trace=trace, label=label)
        return trace

    old = trace_subgraphs(["Add_1001", "Add_1002"], [create_op_pass(0), create_op_pass(1, 2)])
    assert irdot.diff(
        old, trace_subgraphs(["Add_2001", "Add_2002"], [create_op_pass(1, 2), create_op_pass(0)])
    ).same
    changes = irdot.diff(old, trace_subgraphs(["Add_2001"], [create_op_pass(1, 2)]))
    assert count_edits(changes) == [("Lower", 1, 0)]
    assert "only the old trace has 1 graph, with 1 of the differing passes: Add_1001" in str(
        changes
    )


def test_diff_rejects_trace_with_graph_or_with_options():
    trace = trace_passes(("A", do_nothing))
    with pytest.raises(irdot.UsageError, match="another trace"):
        irdot.diff(trace, SAMPLES / "cnn.xml")
    with pytest.raises(irdot.UsageError, match="as they were recorded"):
        irdot.diff(trace, trace, ignore="names")


def write_dumps(directory, **samples):
    directory.mkdir()
    for number, (name, sample) in enumerate(samples.items()):
        for suffix in (".xml", ".bin"):
            shutil.copy(
                SAMPLES / f"{sample}{suffix}", directory / f"Model0_{number:03}_{name}{suffix}"
            )
    return directory


def test_trace_against_compares_two_dump_directories(cli, tmp_path):
    old = write_dumps(tmp_path / "old", Read="transformer", Fuse="transformer_fused")
    new = write_dumps(tmp_path / "new", Read="transformer", Check="transformer", Fuse="transformer")
    result = cli("trace", new, "--against", old, "--json")
    (change,) = json.loads(result.out)["passes"]
    assert (result.status, change["name"], change["before"], change["after"]) == (1, "Fuse", 8, 0)
    assert "lost: 4x Sigmoid, Multiply => Swish" in cli("trace", new, "--against", old, "--all").out
    assert cli("trace", old, "--against", old).status == 0


@pytest.mark.parametrize(("factor", "flag"), [(np.nan, "NaN"), (3, "changes the outputs")])
def test_trace_against_flags_weights_corrupted_in_one_trace(cli, tmp_path, factor, flag):
    old, new = (write_dumps(tmp_path / side, Read="cnn", Fold="cnn") for side in ("old", "new"))
    weights = np.fromfile(SAMPLES / "cnn.bin", "f4")
    weights[:100] *= factor
    weights.tofile(new / "Model0_001_Fold.bin")
    result = cli("trace", new, "--against", old, "--verify")
    assert result.status == 1
    assert "Fold 0 -> 1" in result.out
    assert flag in result.out


def test_trace_against_rejects_invalid_arguments(cli, tmp_path):
    a, b = SAMPLES / "cnn.xml", SAMPLES / "cnn_int8.xml"
    for arguments, message in [
        ([a, "--against", b], "add --compile"),
        ([a, "--against", tmp_path / "nothing", "--compile"], "nothing: No such file"),
        ([a, "--against", b, "--compile", "-o", tmp_path / "a.html"], "does not support -o"),
    ]:
        result = cli("trace", *arguments)
        assert result.status == 2
        assert message in result.err


@pytest.fixture(scope="module")
def llama_trace():
    return irdot.trace_compilation(get_corpus_path("models/llama4.xml"))


def test_two_conversions_of_one_model_have_equal_traces(llama_trace):
    assert irdot.diff(
        llama_trace, irdot.trace_compilation(get_corpus_path("models/llama4_again.xml"))
    ).same


@pytest.mark.parametrize(
    ("node_suffix", "expected"),
    [
        (
            "0.input_layernorm/aten::mean/ReduceMean",
            "RMSFusion 9 -> 8 rewrites; lost: layers.0.input_layernorm",
        ),
        (
            "2.self_attn/aten::cat/Concat",
            "RoPEFusionGPTNEOX 8 -> 7 rewrites; lost: layers.2.self_attn",
        ),
    ],
)
def test_broken_fusion_is_reported_first(llama_trace, tmp_path, node_suffix, expected):
    broken = ov.Core().read_model(get_corpus_path("models/llama4.xml"))
    (output,) = [
        n.output(0) for n in broken.get_ops() if n.get_friendly_name().endswith(node_suffix)
    ]
    consumers = output.get_target_inputs()
    clamped = ops.clamp(output, -1e4, 1e4).output(0)
    for consumer in consumers:
        consumer.replace_source_output(clamped)
    ov.save_model(broken, tmp_path / "broken.xml", compress_to_fp16=False)
    lines = str(
        irdot.diff(llama_trace, irdot.trace_compilation(tmp_path / "broken.xml"))
    ).splitlines()
    assert lines[2] == "the graphs differ before the first pass: +1 Clamp"
    assert expected in lines[3]
    assert len(lines) <= 15
