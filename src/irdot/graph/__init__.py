"""The format-independent graph IR that every reader produces."""
