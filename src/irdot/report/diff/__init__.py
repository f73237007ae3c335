"""The reports of a diff."""
