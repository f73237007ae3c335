"""Graph-independent utilities: files, processes, signals, limits and text formatting."""
