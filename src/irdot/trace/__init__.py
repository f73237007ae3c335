"""Tracing of a pass pipeline: a diff for each step, and the history of each node.

A step is one run of a pass on one graph, and a state is the graph after a step. A trace may cover
several graphs. Each has a timeline, and a name that is also called its label.
"""
