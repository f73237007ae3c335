"""Every command accepts --input-shape."""

import pytest

from tests.builders import SAMPLES

MODEL = SAMPLES / "transformer.xml"
SHAPE_OPTIONS = ["--input-shape", "tokens=1,7", "--input-shape", "mask=[1,1,7,7]"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["stats", MODEL], "f32[1,7,64]"),
        (["check", MODEL], "195 of 195"),
        (["text", MODEL], "f32[1,7,64]"),
        (["render", MODEL], "f32[1,7,64]"),
        (["find", MODEL, "MatMul[shape=1,7,64]"], "head"),
        (["diff", MODEL, MODEL], "same"),
        (["trace", MODEL, SAMPLES / "transformer_fused.xml"], "Swish"),
        (["trace", "--compile", MODEL, "--all"], "Swish"),
    ],
)
def test_command_applies_and_validates_input_shape(cli, command, expected):
    assert expected in cli(*command, *SHAPE_OPTIONS).out
    assert "no input is named 'x'" in cli(*command, "--input-shape", "x=1").err


def test_extract_applies_input_shape(cli, tmp_path):
    cli("extract", MODEL, "head", "--distance", "0", "-o", tmp_path / "p.xml", *SHAPE_OPTIONS)
    assert "f32[1,7,64]" in cli("stats", tmp_path / "p.xml").out


@pytest.mark.parametrize("text", ["1,7", "tokens=1x7", "tokens=..."])
def test_malformed_input_shape_is_rejected(cli, text):
    assert "is not NAME=DIMS" in cli("stats", MODEL, "--input-shape", text).err
