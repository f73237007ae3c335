"""A model as a tree of clusters: modules, repeats, and structural groups of unnamed ops.

module_assignment.py   the module of every op, inferred where its name has none
schedule.py            an op order that keeps each module contiguous where possible
min_cut_grouping.py    grouping by graph structure, where names give none
tree.py                the clusters

A cluster is a node of this tree; an overview draws it as one box, or as a border around its
children. Every cluster is a contiguous range of one topological order, so expanding or collapsing
clusters never introduces a cycle.
"""
