import pytest

from irdot.compare.matching.io_matching import match_io
from irdot.graph.interface import IOSpec
from irdot.graph.node import Node
from irdot.graph.tensor import Tensor


def build_outputs(text):
    """Build an output per word of `text`, which lists its names as in ``logits,107``."""
    return [
        IOSpec(names[0], names, Tensor((2,), "f32"), Node(key, names[0], "Result", role="output"))
        for key, names in enumerate(tuple(word.split(",")) for word in text.split())
    ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        pytest.param("107 108", "108 107", {0: 1, 1: 0}, id="generated names"),
        pytest.param("a,107 b,108", "b,107 a,108", {0: 1, 1: 0}, id="user-defined names first"),
        pytest.param("a,b c,d", "d e,a", {0: 1, 1: 0}, id="one shared name"),
        pytest.param("Result_1 Result_2", "Result_2 Result_1", {0: 0, 1: 1}, id="placeholders"),
        pytest.param("a b", "c a", {0: 1, 1: 0}, id="sole remainder"),
        pytest.param("a b", "c d e", {}, id="ambiguous"),
    ],
)
def test_match_io_by_names(old, new, expected):
    assert match_io(build_outputs(old), build_outputs(new), dict) == expected


def test_match_io_prefers_node_matches_to_positions():
    matches = {0: 1, 1: 0}
    assert match_io(build_outputs("a b"), build_outputs("c d"), lambda: matches) == matches
