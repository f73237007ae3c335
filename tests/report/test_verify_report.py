"""The text report of each kind of record in a verification result."""

import pytest

import irdot
from irdot.verification.result import Clipping, LayerResult, Note, OutputResult, Verification
from tests.builders import build_decoder, parse_onnx_model

EQUAL_OUTPUT = OutputResult("y", 0.0, True, 4)
DIFFERENT_OUTPUT = OutputResult("y", 0.1, False, 4)
LAYER = LayerResult("fc2", ("fc1", "fc2"), 0.1, 0.1, "MatMul")


def format_report(output, **fields):
    return str(Verification(output.agrees, 1e-4, build_decoder(1), ("a", "b"), [output], **fields))


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (
            OutputResult("z", None, False, is_missing=True),
            "differ: z is not an output of the candidate",
        ),
        (
            OutputResult("y", None, False, shapes=((1, 4, 5, 5), (1, 4, 4, 4))),
            "differ: y has shape [1,4,4,4] instead of [1,4,5,5]",
        ),
        (
            EQUAL_OUTPUT._replace(is_empty_or_zero=True),
            "agree: y is all zeros in both models, which is inconclusive",
        ),
    ],
)
def test_report_starts_with_output_verdict(output, expected):
    assert format_report(output).startswith(expected)


@pytest.mark.parametrize(
    ("output", "layer", "expected"),
    [
        (EQUAL_OUTPUT, LAYER, "1 layer differs, but the outputs agree"),
        (DIFFERENT_OUTPUT, LAYER, "no layer stands out"),
        (
            DIFFERENT_OUTPUT,
            LAYER._replace(span=("fc1", "fc2")),
            "somewhere from fc1 to fc2 (2 ops)",
        ),
        (
            DIFFERENT_OUTPUT,
            LAYER._replace(clipping=Clipping("QuantizeLinear", 0.5)),
            "its QuantizeLinear clips 50% of its input",
        ),
    ],
)
def test_report_describes_layer(output, layer, expected):
    assert expected in format_report(output, layers=[layer])


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        (Note("synthetic_inputs", ("x f32[2,4]",)), "synthetic inputs: x f32[2,4]"),
        (Note("random", ("op",)), "random ops use the same seeds"),
        (Note("extra_outputs", ("z",)), "outputs only in the candidate: z"),
        (Note("unused_values", ("label",)), "values that match no input: label"),
    ],
)
def test_report_includes_note(note, expected):
    assert expected in format_report(EQUAL_OUTPUT, notes=[note])


def test_report_names_suspect_rewrite():
    text = "(float[2] a, float[2] b) => (float[2] y) {{ [invert] y = Sub({}) }}"
    changes = irdot.diff(
        *[parse_onnx_model(text.format(operands)) for operands in ("a, b", "b, a")]
    )
    assert (
        "? suspicious change that these inputs may not expose: swapped operands of Sub, at invert"
        in format_report(EQUAL_OUTPUT, suspects=changes.rewrites)
    )
