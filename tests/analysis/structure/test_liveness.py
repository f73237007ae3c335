"""Last uses and live value counts of a linear schedule."""

from hypothesis import given
from hypothesis import strategies as st

from irdot.analysis.structure.liveness import count_live_values, find_last_uses

INDICES = st.integers(0, 12)


def test_find_last_uses_ignores_back_edges():
    assert find_last_uses([[2], [0], [0, 1], []]) == [2, 2, 2, 3]


@given(st.lists(st.tuples(INDICES, INDICES).map(sorted)), INDICES, INDICES)
def test_count_live_values_matches_direct_count(live_ranges, start, stop):
    cuts = range(start, stop)
    expected = [sum(first < cut <= last for first, last in live_ranges) for cut in cuts]
    assert count_live_values(live_ranges, cuts) == expected
