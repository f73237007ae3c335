"""The single-file HTML viewer and its data."""
