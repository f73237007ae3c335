"""Grouping the changes of a diff into rewrites, and classifying those.

instance     the changes made by one application of a rewrite
descriptor   the kind and values of an instance; instances with equal keys form a `Rewrite`
site         a node of the graph before, at or next to which an instance applied
cluster      the connected removed, added and replaced ops of one instance
variant      the attribute or constant values that distinguish instances of one rewrite
"""
