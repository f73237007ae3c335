"""The differences between matched graphs, field by field and edge by edge."""
