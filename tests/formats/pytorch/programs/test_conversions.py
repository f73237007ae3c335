"""The diff of a correct export or decomposition contains no significant rewrite."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import export

import irdot
from irdot.compare.rewrites.rewrite_descriptors import SEMANTICS_PRESERVING_KINDS
from irdot.report.diff.rewrite_lines import format_rewrites
from irdot.report.styled_text import to_plain_text
from tests.formats.pytorch.programs.models import export_function

pytestmark = pytest.mark.filterwarnings("ignore")


def get_significant_summaries(changes):
    ignored_kinds = ("translated", *SEMANTICS_PRESERVING_KINDS)
    return [rewrite.summary for rewrite in changes.rewrites if rewrite.kind not in ignored_kinds]


def to_onnx(program):
    pytest.importorskip("onnxscript")
    return torch.onnx.export(program, dynamo=True, verbose=False).model_proto


class Speech(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(4, 6, 3, stride=2)

    def forward(self, x):
        a, b, c = self.conv(x.to(torch.float32)).split(2, dim=1)
        return (1 - a) * b + c


def test_onnx_export_is_classified_as_translation():
    program = export(Speech().eval(), (torch.randn(1, 4, 9),))
    changes = irdot.diff(program, to_onnx(program))
    assert get_significant_summaries(changes) == []
    assert "inputs and outputs unchanged" in str(changes)
    assert "statements_changed" in [rewrite.kind for rewrite in changes.rewrites]


def test_overloads_and_native_ops_are_classified_as_translation():
    def compute(x, y):
        normed = nn.functional.group_norm(torch.min(1 - x, y), 2)
        return normed + torch.arange(4)

    program = export_function(compute, (1, 4, 4), (1, 4, 4))
    assert get_significant_summaries(irdot.diff(program, program.run_decompositions())) == []


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (lambda x: 1 - x, lambda x: x - 1, "swapped operands of rsub"),
        (
            lambda x: x.masked_fill(x > 0, 1.0),
            lambda x: torch.where(x > 0, x, 1.0),
            "swapped operands of masked_fill",
        ),
        (
            lambda x: nn.functional.interpolate(x[None, None], size=16, mode="bicubic"),
            lambda x: nn.functional.interpolate(x[None, None], size=16, mode="bilinear"),
            "mode cubic -> linear",
        ),
        (
            lambda x: nn.functional.pad(x, (1, 0)),
            lambda x: torch.constant_pad_nd(x, (0, 1)),
            "pads_begin [0,1] -> none, pads_end none -> [0,1]",
        ),
        (lambda x: x.split(4)[0], lambda x: x.split([5, 3])[0], "lengths none -> [5,3]"),
        (
            lambda x: nn.functional.group_norm(x, 2),
            lambda x: torch.native_group_norm(x, None, None, 8, 8, 1, 4, 1e-5)[0],
            "num_groups 2 -> 4",
        ),
    ],
)
def test_incorrect_conversion_is_reported_as_significant(before, after, expected):
    changes = irdot.diff(export_function(before, (8, 8)), export_function(after, (8, 8)))
    assert expected in get_significant_summaries(changes)[0]


def test_translation_line_is_kept_when_report_is_truncated():
    before = export_function(lambda x: x.sin().view(4).cos().relu().abs().exp().neg(), (2, 2))
    after = export_function(lambda x: x.tan().reshape(4).cos().tanh().abs().log().neg(), (2, 2))
    rewrites = irdot.diff(before, after).rewrites
    assert "translated" in to_plain_text(format_rewrites(rewrites, show_all=False, max_lines=3))


@pytest.mark.parametrize("dim", [0, 2, None])
def test_weight_norm_weights_are_compared(dim):
    conv = nn.utils.parametrizations.weight_norm(nn.Conv1d(4, 6, 3), dim=dim)
    with torch.no_grad():
        conv.parametrizations.weight.original0.mul_(3)
    program = export(conv.eval(), (torch.randn(1, 4, 9),))
    graph = irdot.load(program)
    (norm,) = [node for node in graph.nodes.values() if node.op == "_weight_norm"]
    np.testing.assert_allclose(irdot.values(graph, norm.name), conv.weight.detach(), rtol=1e-5)
    if dim is not None:
        for other in (program.run_decompositions(), to_onnx(program)):
            (layer,) = irdot.diff(program, other).weights
            assert layer.error < 1e-5


def test_unused_random_op_does_not_make_model_nondeterministic():
    def apply_layer_drop(x):
        torch.rand([])
        return x.relu()

    program = export_function(apply_layer_drop, (2, 2))
    assert "rand" in irdot.stats(program).ops
    result = irdot.verify(program, program)
    assert result.agree
    assert not {note.kind for note in result.notes} & {"random", "unrepeatable"}


def test_attributes_are_canonicalized_across_onnx_export():
    def compute(x):
        padded = nn.functional.pad(x.masked_fill(x > 0, 2.0), (1, 0, 2, 3))
        return padded.cumsum(1).argmax(1)

    program = export_function(compute, (2, 4, 4))
    assert get_significant_summaries(irdot.diff(program, to_onnx(program))) == []
    assert irdot.verify(program, to_onnx(program)).agree


def test_masked_fill_method_has_port_order_of_select():
    traced = torch.fx.symbolic_trace(lambda x, mask, value: x.masked_fill(mask, value))
    graph = irdot.load(traced)
    (fill,) = [node for node in graph.nodes.values() if node.op == "masked_fill"]
    assert [graph.nodes[port.source].name for port in fill.inputs] == ["mask", "value", "x"]
