"""The textconv filter with which git compares revisions of a model file."""

import hashlib
from pathlib import Path

from irdot.errors import IrdotError
from irdot.formats.load import load_single_file
from irdot.formats.overwrite_guard import is_text
from irdot.formats.snapshot import format_snapshot
from irdot.graph import CHUNK_BYTES, FrozenDict, Graph, Node
from irdot.graph.path_redaction import redact_entries
from irdot.support.text_formatting import escape_unprintable


def format_revision(path: Path, *, exact: bool, weights: bool) -> str:
    """Return text that depends only on the bytes of `path`, and changes whenever they do.

    Git provides an old revision without its sibling files, so those are never read. Git also
    aborts at the first failure, so a file that is not a model produces text too.
    """
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    try:
        graph = load_single_file(path)
        text = format_snapshot(graph if exact else _expose_graph_info(graph), exact, weights)
    except IrdotError as error:
        text = _format_unreadable(path, error.message)
    except Exception as error:  # even an irdot bug must not abort `git log`
        text = _format_unreadable(path, f"internal error: {error!r}")
    return f"{text}file sha256:{digest.hexdigest()}\n"


def _format_unreadable(path: Path, cause: str) -> str:
    """Return `cause`, followed by the file's content if it is text, such as a Git LFS pointer."""
    text = f"irdot cannot read this revision: {escape_unprintable(cause)}\n"
    with path.open("rb") as file:
        head = file.read(CHUNK_BYTES)
        if head and is_text(head):
            text += (head + file.read()).decode(errors="backslashreplace").removesuffix("\n") + "\n"
    return text


def _expose_graph_info(graph: Graph) -> Graph:
    """Copy provenance into metadata and rt_info into attributes, which every snapshot includes."""
    nodes = [_expose_node_info(node) for node in graph.nodes.values()]
    return graph.replace(nodes, metadata=FrozenDict({**graph.provenance, **graph.metadata}))


def _expose_node_info(node: Node) -> Node:
    attrs = dict(node.attrs)
    attrs |= {f"rt_info.{key}": value for key, value in redact_entries(node.source_rt_info).items()}
    for port, tensor in enumerate(node.outputs):
        attrs |= {
            f"out{port}.rt_info.{key}": value
            for key, value in redact_entries(tensor.rt_info).items()
        }
    bodies = tuple(body._replace(graph=_expose_graph_info(body.graph)) for body in node.bodies)
    return node._replace(attrs=FrozenDict(attrs), bodies=bodies)
