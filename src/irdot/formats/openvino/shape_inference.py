"""Running OpenVINO's shape inference on an IR whose input shapes were overridden."""

import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import cast

from irdot.errors import LoadError, UsageError
from irdot.formats.openvino.model_reader import convert_openvino_model
from irdot.formats.save import save_graph
from irdot.formats.serialized_model import check_readable
from irdot.graph import Graph
from irdot.graph.subgraph_editing import apply_to_all_graphs
from irdot.support.child_process import ChildProcess, Connection


def infer_graph_shapes(graph: Graph) -> Graph:
    """Save `graph` and have OpenVINO read it, which infers shapes and only maps the weights."""
    if find_spec("openvino") is None:
        raise LoadError("input shapes for IR need the openvino package; run `pip install openvino`")
    blobs = [blob for node in graph.iter_all_nodes() for blob in node.weights.values()]
    for blob in blobs:
        check_readable(blob)
    is_in_one_file = all(blob.store == graph.format_data.store for blob in blobs)
    with tempfile.TemporaryDirectory(prefix="irdot-") as directory:
        path = Path(directory, "model.xml")
        save_graph(graph, path, replace=False, link_weights=is_in_one_file)
        # Importing openvino sends telemetry, which only an environment variable prevents.
        result = _read_shapes(path) if "openvino" in sys.modules else _read_shapes_in_child(path)
    if isinstance(result, str):
        raise UsageError(result)
    return result


def _read_shapes(path: Path) -> Graph | str:
    """Return the graph that OpenVINO reads from `path`, or its error message."""
    import openvino

    try:
        # Dropping the weights closes the mapped file, which Windows could not delete otherwise.
        return apply_to_all_graphs(
            convert_openvino_model(openvino.Core().read_model(path)), _drop_weights
        )
    except RuntimeError as error:
        return _format_cause(error)


def _read_shapes_in_child(path: Path) -> Graph | str:
    with ChildProcess(partial(_send_shapes, path)) as child:
        return cast("Graph | str", child.receive("while inferring shapes, OpenVINO"))


def _send_shapes(path: Path, connection: Connection) -> None:
    connection.send(_read_shapes(path))


def _drop_weights(graph: Graph) -> Graph:
    return graph.replace([n._replace(weights={}) for n in graph.nodes.values()], format_data=None)


def _format_cause(error: RuntimeError) -> str:
    """Return the message of `error` without the lines that give OpenVINO's source locations."""
    lines = [line.strip() for line in str(error).splitlines()]
    return " ".join(line for line in lines if line and not line.startswith(("Exception", "Check")))
