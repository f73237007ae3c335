"""Shape inference for an ONNX graph whose input shapes were overridden."""

from irdot.errors import UsageError
from irdot.formats.onnx.reader import build_graph
from irdot.formats.onnx.shapes import infer_types, run_onnx_inference
from irdot.formats.onnx.writer import build_skeleton
from irdot.graph import Graph


def infer_graph_shapes(graph: Graph) -> Graph:
    """Return `graph` with re-inferred shapes, and without its large weights."""
    weights = graph.format_data.model.weights
    typed_model = infer_types(build_skeleton(graph), weights)
    try:
        run_onnx_inference(typed_model, strict_mode=True)
    except Exception as error:  # the C++ extension raises many exception types
        raise UsageError(str(error).strip().partition("\n")[0]) from error
    return build_graph(typed_model, weights, typed_model.graph)
