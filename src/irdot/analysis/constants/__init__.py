"""Constant operands: their values, their storage, and the layers that consume them."""
