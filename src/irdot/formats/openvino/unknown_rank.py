"""Distinguishing an unknown rank from a scalar. IR writes both as a port without dims."""

from irdot.graph import Graph, Node, count_elements, parse_integers


def propagate_unknown_ranks(graph: Graph) -> Graph:
    """Return `graph` with unknown ranks propagated downstream to ports without dims.

    Propagation starts at a declared ``...``, or at an op whose result cannot be a scalar.
    """
    if not any(_is_unknown_rank_source(graph, node) for node in graph.nodes.values()):
        return graph
    nodes = dict(graph.nodes)
    for node in graph.order:
        inputs = list(node.inputs)
        is_unknown = _is_unknown_rank_source(graph, node)
        for index, input_port in enumerate(inputs):
            if (
                input_port.source is not None
                and nodes[input_port.source].outputs[input_port.port].shape is None
            ):
                is_unknown = True
                if input_port.declared and input_port.declared.shape == ():
                    inputs[index] = input_port._replace(
                        declared=input_port.declared._replace(shape=None)
                    )
        if is_unknown:
            outputs = tuple(t._replace(shape=None) if t.shape == () else t for t in node.outputs)
            nodes[node.key] = node._replace(inputs=tuple(inputs), outputs=outputs)
    return graph.replace(nodes.values())


def _is_unknown_rank_source(graph: Graph, node: Node) -> bool:
    """Return whether output 0 of `node` has an unknown rank, even if all its inputs have ranks."""
    if not node.outputs or node.outputs[0].shape:
        return False
    if node.outputs[0].shape is None:
        return True
    if not node.inputs:
        return node.role == "read" and node.attrs.get("variable_shape") == "..."
    element_counts = [
        count_elements(graph.get_input_tensor(input_port).shape) for input_port in node.inputs
    ]
    if node.op == "Unsqueeze" or (node.op == "Tile" and element_counts[1:] != [0]):
        return True
    if node.op in ("Reshape", "Broadcast") and len(element_counts) > 1:
        return element_counts[1] is None
    if node.op.startswith(("Squeeze", "Reduce")) and element_counts:
        data_rank = len(graph.get_input_tensor(node.inputs[0]).shape or ())
        if len(element_counts) == 1 or element_counts[1] == 0:
            return node.op == "Squeeze" and element_counts[0] is None
        return element_counts[1] is None or element_counts[1] < data_rank
    if node.op == "StridedSlice":
        dropped_axis_count = sum(parse_integers(node.attrs.get("shrink_axis_mask")) or ())
        return dropped_axis_count < len(graph.get_input_tensor(node.inputs[0]).shape or ())
    if node.op == "If":
        return any(
            body.graph.get_input_tensor(input_port).shape != ()
            for body in node.bodies
            for entry in body.outputs
            if entry.outer == 0 and entry.node is not None
            for input_port in body.graph.nodes[entry.node].inputs
        )
    return False
