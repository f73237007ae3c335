"""Sugiyama layout: ranking, crossing minimization, coordinate assignment and edge routing.

Graphviz's `dot` has no time bound and cannot be interrupted. Every phase here takes near-linear
time, and edges never cross boxes.
"""

from irdot.draw.layout.scene_layout import compute_layout, translate_scene

__all__ = ["compute_layout", "translate_scene"]
