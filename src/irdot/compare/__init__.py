"""Graph comparison, in stages. Each stage returns records, which report/ formats.

matching/    maps the nodes of one graph to those of the other
changes/     collects a ScopeDiff per graph or subgraph, with a FieldChange per differing property
weights/     computes the error of each constant operand, and finds anomalies
rewrites/    groups the changes into rewrites, and classifies those
execution/   replaces the grouping and classification if either graph is an execution graph

Terms used throughout:

scope            the model or one subgraph, in both graphs of the diff
pair             two matched nodes, or two matched constant operands
key before       a node's key in the graph `before`; a pair is identified by that key
layer            an op with weights, such as a MatMul; in execution/, any node of the model
execution graph  the graph that a runtime compiled from a model
caveat           a SkippedComparison, which `Diff.caveats` has as text
alarm            a WeightAnomaly, as in `Diff.alarms`
"""
