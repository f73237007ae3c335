"""Node matching between two graphs. Each phase extends the same one-to-one mapping.

phases.py lists the phases. Two of them are walks, which extend the matches along edges: the
upstream walk matches the producers of matched nodes, and the downstream walk their consumers.
"""
