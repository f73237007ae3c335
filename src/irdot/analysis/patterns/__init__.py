"""Subgraph patterns: a text syntax and a list form, the matcher, and rewriting."""
