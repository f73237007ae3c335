"""Building a scene of sized boxes, clusters and edges from a view."""
