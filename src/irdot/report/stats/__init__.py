"""The reports of model statistics."""
