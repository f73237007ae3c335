"""Writing SVG, DOT, PNG and PDF."""
