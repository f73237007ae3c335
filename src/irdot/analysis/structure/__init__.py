"""The repeated blocks and the module tree of a graph."""
