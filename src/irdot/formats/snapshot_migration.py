"""Load-time migration of graphs stored in version 1 of the text notation (snapshots and DOT).

The migration makes explicit what version 1 left implicit, and records in `Graph.missing_info` what
it did not store. Rules that need both graphs of a diff are in `compare/changes/version_1_rules.py`.
"""

from irdot.dialects.registry import GENERIC_DIALECT
from irdot.formats.format_traits import apply_shape_attribute
from irdot.graph import Graph


def migrate_header(model: Graph) -> Graph:
    """Return the empty version 1 `model` with the dialect and missing info that its nodes need."""
    missing_info = model.missing_info | {"version 1"}
    if model.format in ("onnx", "networkx"):
        missing_info |= {"version 1 inference"}
    # Version 1 wrote all attributes in IR syntax, so they cannot be compared literally.
    dialect = "model_optimizer" if model.dialect == GENERIC_DIALECT else model.dialect
    return model.replace(dialect=dialect, missing_info=missing_info)


def migrate_graph(graph: Graph, is_in_function: bool = False) -> Graph:
    """Return `graph` with its nodes and subgraphs migrated, or unchanged if it is not version 1.

    `is_in_function` is true for the body of an ONNX function and for the subgraphs nested in it.
    """
    if "version 1" not in graph.missing_info:
        return graph
    nodes = []
    for node in graph.nodes.values():
        if node.role == "input" and graph.format == "ir":
            # Version 1 stored the port's shape, not the attribute's.
            node = apply_shape_attribute(node)
        bodies = tuple(
            body._replace(
                graph=migrate_graph(body.graph, is_in_function or body.name == "function")
            )
            for body in node.bodies
        )
        nodes.append(node._replace(bodies=bodies) if bodies else node)
    dialect = "execution" if {node.dialect for node in nodes} == {"execution"} else graph.dialect
    missing_info = graph.missing_info | ({"version 1 function"} if is_in_function else set())
    return graph.replace(nodes, dialect=dialect, missing_info=missing_info)
