"""Counts, sizes and timings of one model."""
