"""Comparison of constants by their effective values at the ops that consume them.

byte_comparison.py     compares the bytes of matched constants
small_constants.py     reads the values of small operands
operand_matching.py    matches constant operands
incremental.py         matches only those near the changes, for a step of a trace
sign_similarity.py     matches operands by their values
align.py               converts two operands to matrices of one shape
distance.py            computes the distance between those matrices
rescaling.py           computes the scales that a pass may have moved between ops
scale_propagation.py   combines align, distance and rescaling to exclude those scales
measure.py             measures all operand pairs in parallel
anomalies.py           finds the suspicious results

numpy is imported only when a large operand has to be decoded.
"""
