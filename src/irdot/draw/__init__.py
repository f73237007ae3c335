"""Rendering: a view becomes a scene, the scene is laid out, and a writer serializes it."""
