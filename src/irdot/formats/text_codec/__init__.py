"""The text encoding of graph and node fields, shared by snapshots and irdot's DOT files."""
