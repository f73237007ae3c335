"""Op semantics, with one module of tables per op set.

This package does not depend on `Graph`. `Node.spec` looks up a node's op in its dialect.
"""
