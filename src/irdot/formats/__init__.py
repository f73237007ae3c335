"""Readers and writers for file formats and for the graph objects of other libraries."""
