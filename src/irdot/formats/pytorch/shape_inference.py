"""Shape inference for PyTorch programs, whose dims are expressions in the input dims."""

from irdot.errors import UsageError
from irdot.formats.pytorch.symbols import evaluate_dim
from irdot.graph import Graph, Node, clamp_to_bounds
from irdot.graph.subgraph_editing import apply_to_all_graphs


def infer_graph_shapes(model: Graph) -> Graph:
    """Return `model` with each dim evaluated that its input shapes determine."""
    sizes = _bind_symbols(model)

    def evaluate_outputs(node: Node) -> Node:
        outputs = [
            t._replace(shape=t.shape and tuple([evaluate_dim(dim, sizes) for dim in t.shape]))
            for t in node.outputs
        ]
        return node._replace(outputs=tuple(outputs))

    return apply_to_all_graphs(
        model, lambda graph: graph.replace(map(evaluate_outputs, graph.nodes.values()))
    )


def _bind_symbols(model: Graph) -> dict[str, int]:
    """Return sizes by symbol. The `format_data` of an input is its shape at export."""
    overrides = [
        (dim, size)
        for node in model.inputs
        for dim, size in zip(node.format_data or (), node.outputs[0].shape or ())
        if isinstance(dim, str) and isinstance(size, int)
    ]
    sizes = {dim: size for dim, size in overrides if dim.isidentifier()}
    for dim, size in overrides:
        if (computed := evaluate_dim(dim, sizes)) not in (dim, size):
            raise UsageError(f"{dim} cannot be both {size} and {computed}")
    for symbol, size in sizes.items():
        bounds = str(model.metadata.get(f"range of {symbol}", ".."))
        if clamp_to_bounds(size, bounds) != size:
            raise UsageError(
                f"{symbol} was exported with the range {bounds}, which excludes {size}"
            )
    return sizes
