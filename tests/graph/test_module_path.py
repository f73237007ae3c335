"""Segments and indices of module paths."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from irdot.graph.module_path import ModulePath, split_index


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("/layers.3/fc1", [("layers", "", "."), ("", "3", "/"), ("fc", "1", "")]),
        ("h[07].attn", [("h[", "07", "]."), ("attn", "", "")]),
        ("id_1234567890.x", [("id_1234567890", "", "."), ("x", "", "")]),
    ],
)
def test_parse_splits_stem_index_and_suffix(name, expected):
    assert list(ModulePath.parse(name)) == expected


@given(st.text("a_01[]./"))
def test_segments_concatenate_to_name_without_leading_separators(name):
    assert "".join(map("".join, ModulePath.parse(name))) == name.lstrip("./")


def test_list_indices_exclude_numbered_names():
    assert ModulePath.parse("stages.1/blocks.0.conv2").list_indices == ("1", "0")


def test_split_levels_attaches_one_index_to_each_list():
    levels = ModulePath.parse("0.layers.3.1.a/b.layer2.0").split_levels()
    assert levels == ("0", "layers.3", "1", "a/b", "layer2", "0")


@pytest.mark.parametrize("name", ["mlp", "h[3]", "id_1234567890"])
def test_split_index_keeps_name_without_trailing_index(name):
    assert split_index(name) == (name, "")
