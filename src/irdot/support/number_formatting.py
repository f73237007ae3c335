"""Relative errors and durations as text."""

import math


def format_percent(error: float) -> str:
    """Return the relative `error` as ``97%`` or ``0.61%``, or as ``6e-08`` at rounding level."""
    if not math.isfinite(error):
        return "not finite"
    if 0 < error < 1e-5:
        return f"{error:.0e}"
    if error > 1e4:
        return f"{error:.1e} times"
    # From 9.95% up, two significant digits have no fraction, and ".2g" would print 100 as 1e+02.
    return f"{100 * error:,.0f}%" if error >= 0.0995 else f"{100 * error:.2g}%"


def format_percent_range(minimum: float, maximum: float) -> str:
    """Return a range such as ``9 to 11%``."""
    low, high = format_percent(minimum), format_percent(maximum)
    if low == high:
        return high
    return f"{low.removesuffix('%') if high.endswith('%') else low} to {high}"


def format_duration(microseconds: float, *, auto_unit: bool = True) -> str:
    """Return `microseconds` as ``669 us``, or as ``3.9 ms`` from one millisecond up.

    With `auto_unit=False` the unit is always ``us``, so that the rows of a table are comparable.
    """
    if auto_unit and round(microseconds, 0) >= 1000:
        return f"{microseconds / 1000:,.1f} ms"
    return f"{microseconds:,.0f} us"
