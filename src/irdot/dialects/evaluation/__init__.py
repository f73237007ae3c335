"""Kernels that evaluate ops on constants and on symbolic dims."""
