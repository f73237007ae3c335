"""The public `values` function."""

from typing import Any

from irdot.analysis.constants.constant_evaluation import evaluate_constant
from irdot.formats.load import Source, load_zero_copy
from irdot.graph import NodeRef
from irdot.graph.lookup import locate_node


def values(source: Source, node: NodeRef) -> Any:
    """Read a constant, or evaluate a node that depends only on constants.

    For the last node of a decompression chain, the result is the dequantized weights.

    Args:
        source: A path or a graph in memory. To read many nodes, `load` the model once.
        node: A `Node`, a key, or the name of a node or a tensor. It may be in a subgraph.

    Returns:
        A new numpy array of the node's shape. A dtype that numpy lacks is widened losslessly:
        float32 for bf16 and the narrower floats, and int8 or uint8 for packed integers.
        Strings have dtype object.

    Raises:
        LoadError: `source` cannot be read, or its weights are unavailable.
        UsageError: `node` is not found, depends on a graph input, or needs an op that irdot cannot
            evaluate.

    >>> stored = values("samples/cnn_int8.xml", "stem.weight/i8")
    >>> stored.dtype.name, stored.shape
    ('int8', (8, 3, 3, 3))
    """
    model = load_zero_copy(source)
    subgraph_path, key = locate_node(model, node)
    graph = model.get_subgraph(subgraph_path)
    return evaluate_constant(graph, graph.nodes[key])
