"""The public functions. Each loads any supported source and passes a Graph to the lower layers."""
