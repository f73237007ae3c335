"""Formatting of module path ranges and quantization schemes."""

import re
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from irdot.analysis.constants.weight_schemes import QuantizationScheme
from irdot.report.module_ranges import format_module_ranges
from irdot.report.weight_schemes import format_scheme


def format_paths(template, *axes):
    return [template.format(*indexes) for indexes in product(*axes)]


LLM = [
    "model.embed_tokens",
    *format_paths("model.layers.{}.mlp.up_proj", range(30)),
    *format_paths("model.layers.{}.self_attn.v_proj", range(30)),
]
GRID = "net.stages.{}.layers.{}.conv"
CNN = ["net.stem.conv", *format_paths(GRID, range(3), range(2)), GRID.format(1, 2)]


def test_largest_groups_come_first_with_shortest_names():
    selected = [
        "model.embed_tokens",
        *format_paths("model.layers.{}.self_attn.v_proj", [0, 0, 1, *range(16, 30)]),
        *format_paths("model.layers.{}.mlp.up_proj", range(22)),
    ]
    assert (
        format_module_ranges(selected, LLM, 80)
        == "up_proj {0..21}, v_proj {0,1,16..29}, embed_tokens"
    )
    assert format_module_ranges(selected, LLM, 45) == "up_proj {0..21}, v_proj {0,1,16..29}, ..."
    assert format_module_ranges([], LLM, 45) == ""


def test_shortened_name_matches_no_other_module():
    inner = format_paths("encoder.layer.{}.attention.output.dense", range(6))
    outer = format_paths("encoder.layer.{}.output.dense", range(6))
    assert format_module_ranges(inner, inner + outer, 80) == "attention.output.dense {0..5}"
    assert format_module_ranges(outer, inner + outer, 80) == "layer.{0..5}.output.dense"
    assert format_module_ranges(["net.stem.conv"], CNN, 80) == "stem.conv"


def test_paths_with_several_indices_use_nested_ranges():
    assert format_module_ranges(CNN, CNN, 80) == "stages.*.layers.*.conv, stem.conv"
    assert format_module_ranges(CNN[1:6], CNN, 80) == (
        "stages.{0,1}.layers.{0,1}.conv, stages.2.layers.0.conv"
    )


def test_auto_generated_names_are_grouped_by_counter():
    names = format_paths("Attention_{}", range(6))
    assert format_module_ranges(names, names, 80) == "Attention_{0..5}"
    names = format_paths("Multiply_{}", range(1000, 9000, 7))
    assert format_module_ranges(names, names, 40) == "Multiply_{1000,1007,1014,1021,...}"
    assert len(format_module_ranges(names, names, 400)) < 50
    assert format_module_ranges(["471/cell"], [], 80) == "471/cell"


def expand_braces(text):
    """Return the paths that shell brace expansion produces from `text`."""
    braces = re.search(r"\{(.*?)\}", text)
    if not braces:
        return [text]
    runs = [token.split("..") for token in braces[1].split(",")]
    numbers = [number for run in runs for number in range(int(run[0]), int(run[-1]) + 1)]
    suffixes = expand_braces(text[braces.end() :])
    return [
        f"{text[: braces.start()]}{number}{suffix}" for number in numbers for suffix in suffixes
    ]


@given(st.sets(st.tuples(*[st.integers(0, 3)] * 3), min_size=1))
def test_ranges_expand_to_exactly_input_paths(members):
    paths = ["a.{}.b.{}.c.{}.d".format(*member) for member in members]
    text = format_module_ranges(paths, format_paths("a.{}.b.{}.c.{}.d", *[range(5)] * 3), 10_000)
    assert sorted(
        path for pattern in text.split(", ") for path in expand_braces(pattern)
    ) == sorted(paths)


@pytest.mark.parametrize("fragment", ["1.", "9", "a.", "_"])
def test_long_names_are_truncated(fragment):
    name = fragment * 50_000
    assert len(format_module_ranges([name, f"x.{name}"], [f"y.{name}"], 60)) <= 125


@pytest.mark.parametrize(
    ("scheme", "text"),
    [
        (QuantizationScheme("bf16"), "bf16"),
        (QuantizationScheme("i8"), "i8"),
        (QuantizationScheme("u4", "in groups", 64, False), "int4 asym, groups of 64"),
        (QuantizationScheme("i8", "per channel", None, True), "int8 sym, per channel"),
        (QuantizationScheme("nf4", "in groups", 64, True), "nf4, groups of 64"),
        (QuantizationScheme("f8e4m3", "per tensor", None, False), "f8e4m3 asym, per tensor"),
    ],
)
def test_quantization_schemes_are_formatted(scheme, text):
    assert format_scheme(scheme) == text
