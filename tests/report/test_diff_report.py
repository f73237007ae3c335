"""The text, Markdown and JSON reports of a diff."""

import json
import shutil

import numpy as np
import pytest
from markdown_it import MarkdownIt

import irdot
from irdot.compare.skipped_comparisons import SkippedComparison
from irdot.graph.weights import MissingWeights
from irdot.report.diff.markdown import format_diff_markdown
from irdot.report.diff.skipped_comparisons import format_skipped_comparison
from tests.builders import SAMPLES, build_hostile_graph, get_corpus_path, parse_onnx_model


def test_report_names_missed_sites():
    report = str(irdot.diff(SAMPLES / "cnn.xml", SAMPLES / "cnn_int8.xml"))
    assert "5 of 6 Convolution rewritten; skipped: block2.shortcut" in report


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("models/bert12.xml", "models/bert12_folded.xml", "bookkeeping: 271x shapes inferred"),
        ("models/bert12.onnx", "models/bert12_sim.onnx", "MatMul, Add => "),
        ("models/bert12.onnx", "models/bert12_ort.onnx", "12x  Add, Gelu => BiasGelu"),
        ("models/llama32.xml", "models/llama32_onnx.xml", "32x  ScaledDotProductAttention =>"),
        ("models/llama32.xml", "models/llama32.onnx", "32x  Swish => Sigmoid, Mul"),
        ("models/bert12.xml", "models/llama32.xml", "little in common"),
        (
            "models/resnet50.xml",
            "models/resnet50_exec.xml",
            "33x  Convolution, ReLU => Convolution",
        ),
        (
            "public/ir/landmarks.v10-2020.1.fp32.xml",
            "public/ir/landmarks.v10-2020.1.fp16.xml",
            "different: 81 changed",
        ),
        (
            "public/ir/landmarks.v11-later.fp32.xml",
            "public/ir/landmarks.v11-later.int8.xml",
            "12x  inserted FakeQuantize",
        ),
        (
            "public/dot/ov_resnet18.before.dot",
            "public/dot/ov_resnet18.after.dot",
            "21x  weights Constant float => Constant float > FakeQuantize",
        ),
        (
            "public/dot/ov_swin_sq.2024.2.dot",
            "public/dot/ov_swin_sq.2025.1.dot",
            "=> ScaledDotProductAttention",
        ),
        (
            "public/dot/torch_vgg16.before.dot",
            "public/dot/torch_vgg16.after.dot",
            "symmetric_quantize",
        ),
    ],
)
def test_report_of_corpus_pair_has_at_most_25_lines(before, after, expected):
    report = str(irdot.diff(get_corpus_path(before), get_corpus_path(after)))
    assert expected in report
    assert len(report.splitlines()) <= 25


@pytest.mark.parametrize(
    ("content", "status", "expected"),
    [
        (None, 0, "weights not compared: cnn.bin is missing"),
        (b"version https://git-lfs.github.com/spec/v1\n" + b"0" * 90, 0, "is a Git LFS pointer"),
        ((SAMPLES / "cnn.bin").read_bytes()[:-1], 1, "past the end of its file"),
        (b"\1" + (SAMPLES / "cnn.bin").read_bytes()[1:], 1, "values changed"),
    ],
    ids=["missing", "pointer", "short", "edited"],
)
def test_diff_command_reports_missing_or_changed_weights(cli, tmp_path, content, status, expected):
    shutil.copy(SAMPLES / "cnn.xml", tmp_path)
    if content:
        (tmp_path / "cnn.bin").write_bytes(content)
    result = cli("diff", SAMPLES / "cnn.xml", tmp_path / "cnn.xml")
    assert result.status == status
    assert expected in result.out


def test_diff_json_is_consistent_with_full_listing(cli):
    paths = SAMPLES / "transformer.xml", SAMPLES / "transformer_fused.xml"
    result = json.loads(cli("diff", *paths, "--json").out)
    assert (result["schema"], result["same"]) == (1, False)
    assert {"name": "layers.0.mlp/sigmoid", "op": "Sigmoid"} in result["removed"]
    assert result["changed"][0]["fields"]["op"] == {
        "before": "MatMul",
        "after": "ScaledDotProductAttention",
    }
    assert {
        "source": "mask",
        "source_port": 0,
        "target": "layers.0.attn/mix",
        "target_port": 3,
    } in result["edges_added"]
    markers = [line.split()[0] for line in cli("diff", *paths, "--all").out.splitlines()]
    assert markers.count("-") == len(result["removed"] + result["edges_removed"])
    assert markers.count("+") == len(result["added"] + result["edges_added"])


@pytest.mark.parametrize("show_all", [False, True])
def test_markdown_report_escapes_names(show_all):
    before = build_hostile_graph()
    after = before.replace(node._replace(attrs={"note": "<b>`"}) for node in before.nodes.values())
    html = (
        MarkdownIt()
        .enable("table")
        .render(format_diff_markdown(irdot.diff(before, after), show_all))
    )
    assert "&lt;img" in html
    assert not any(markup in html for markup in ("<img", "<b>", "<x>", "\x1b"))


@pytest.mark.parametrize(
    ("caveat", "expected"),
    [
        (
            SkippedComparison("one_sided", "metadata", source="g"),
            "metadata not compared: g has none",
        ),
        (
            SkippedComparison("operand_order", "position"),
            "operand order not compared: only one graph has port numbers",
        ),
        (
            SkippedComparison(
                "weights_unknown", "weights", causes=(MissingWeights("not_held", "g"),)
            ),
            "weights not compared: g does not hold them",
        ),
        (
            SkippedComparison("layers_unknown", "weights", names=("fc",)),
            "weights of fc not compared: irdot cannot decode them",
        ),
    ],
)
def test_skipped_comparison_is_formatted_with_its_reason(caveat, expected):
    assert format_skipped_comparison(caveat) == expected


WEIGHTS = np.random.default_rng(0).standard_normal((32, 32)).astype("f4")


@pytest.mark.parametrize(
    ("ops", "constants", "expected"),
    [
        ("[fc] y = MatMul(x, w)", {"w": WEIGHTS.T}, "as if permuted or negated"),
        ("[fc] y = MatMul(x, w)", {"w": WEIGHTS * 2}, "! fc   weights are off by 100%"),
        (
            "m = Mul(x, s) [fc] y = MatMul(m, w)",
            {"s": np.float32(0.5), "w": WEIGHTS * 2},
            "rescaled",
        ),
    ],
)
def test_report_describes_weight_change(ops, constants, expected):
    text = "(float[1,32] x) => (float[1,32] y) {{ {} }}"
    before = parse_onnx_model(text.format("[fc] y = MatMul(x, w)"), w=WEIGHTS)
    assert expected in str(irdot.diff(before, parse_onnx_model(text.format(ops), **constants)))
