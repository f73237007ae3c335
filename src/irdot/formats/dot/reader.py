"""Reading a DOT file with the reader for irdot's output or the generic reader."""

from pathlib import Path
from typing import BinaryIO

from irdot.errors import LoadError
from irdot.formats.dot.generic_reader import read_generic_graph
from irdot.formats.dot.irdot_reader import read_irdot_graph
from irdot.formats.dot.parse import parse_dot
from irdot.formats.text_codec.tokens import decode_text
from irdot.graph import Graph
from irdot.support.graphviz_access import GRAPHVIZ_LOCK, GRAPHVIZ_MISSING_MESSAGE, has_graphviz
from irdot.support.limits import check_node_count


def read_dot(file: BinaryIO, path: Path | None) -> Graph:
    if not has_graphviz():
        raise LoadError(f"reading DOT {GRAPHVIZ_MISSING_MESSAGE}")
    text = decode_text(file.read())
    with GRAPHVIZ_LOCK:
        parsed = parse_dot(text)
        check_node_count(len(parsed.nodes))
        is_irdot = parsed.graph.graph_attr.get("irdot")
        graph = read_irdot_graph(parsed) if is_irdot else read_generic_graph(parsed)
        del parsed  # frees the Graphviz graph, which also requires the lock
    return graph.replace(files=(path,) if path else ())
