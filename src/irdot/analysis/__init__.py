"""Analyses of one graph. They return data and never print."""
