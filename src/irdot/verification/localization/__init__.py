"""Locating the layer that causes a mismatch or a non-finite value."""
