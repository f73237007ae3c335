"""Formatting of durations."""

import pytest

from irdot.support.number_formatting import format_duration


@pytest.mark.parametrize(
    ("microseconds", "expected"),
    [(0, "0 us"), (999.4, "999 us"), (999.6, "1.0 ms"), (3940, "3.9 ms"), (2e6, "2,000.0 ms")],
)
def test_format_duration_selects_unit_after_rounding(microseconds, expected):
    assert format_duration(microseconds) == expected


def test_format_duration_keeps_microseconds_without_auto_unit():
    assert format_duration(28_421, auto_unit=False) == "28,421 us"
