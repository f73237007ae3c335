"""Reading DOT: irdot's output, NNCF's reference graphs, and plain digraphs."""
