"""Resolution of user-supplied node names and globs."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from irdot.errors import UsageError
from irdot.graph.node import Node, NodeId, NodeRef
from irdot.graph.short_names import find_keys_by_label
from irdot.support.text_formatting import format_list

if TYPE_CHECKING:
    from irdot.graph.model import Graph

_MAX_COMPARED_CHARS = 200  # difflib is quadratic in the length of a name
_MAX_COMPARED_NAMES = 300  # difflib takes about 1 ms per pair


def compile_glob(glob: str) -> Callable[[str], bool]:
    """Return a full-match predicate for `*` and `?`. Brackets are literal, as names have them."""
    import fnmatch

    pattern = re.compile(fnmatch.translate(glob.replace("[", "[[]")))
    return lambda name: pattern.match(name) is not None


def resolve_name(graph: Graph, name: str) -> list[NodeId]:
    """Return the exact matches of `name`, or else the one node that it matches as label or glob."""
    if node_ids := _find_exact(graph, name):
        return node_ids
    node_ids = _drop_aliases(graph, _find_by_label(graph, name) or _find_by_glob(graph, name))
    if not node_ids:
        raise _build_not_found_error(graph, name)
    if len(node_ids) > 1:
        names = [f"'{_get_node(graph, node_id).name}'" for node_id in node_ids]
        if len(set(names)) < len(names):
            names = [f"'{format_node_id(graph, node_id)}'" for node_id in node_ids]
        raise UsageError(
            f"{graph.title}: {len(node_ids):,} nodes match '{name}'; "
            f"specify one of {format_list(names)}"
        )
    return node_ids


def resolve_exact_name(graph: Graph, name: str) -> list[NodeId]:
    """Return the nodes at any depth that match `name` as node name, tensor name or ``#ID``.

    The first of these forms that has a match is used.
    """
    if node_ids := _find_exact(graph, name):
        return node_ids
    raise _build_not_found_error(graph, name)


def resolve_unique_name(graph: Graph, name: str) -> NodeId:
    """Return the node that `name` resolves to. Raises UsageError unless there is exactly one."""
    return _require_unique(graph, name, resolve_name(graph, name))


def _find_exact(graph: Graph, name: str) -> list[NodeId]:
    predicates: list[Callable[[Node], bool]] = [
        lambda node: node.name == name,
        lambda node: any(name in tensor.names for tensor in node.outputs),
    ]
    for predicate in predicates:
        if node_ids := _find_nodes(graph, predicate):
            return node_ids
    if not name.startswith("#"):
        return []
    candidates = _find_nodes(graph, lambda node: name.endswith(node.id or node.name))
    return [node_id for node_id in candidates if format_node_id(graph, node_id) == name]


def _find_by_label(graph: Graph, text: str) -> list[NodeId]:
    return [
        (scope.address, key)
        for scope in graph.scopes()
        for key in find_keys_by_label(scope.graph, text)
    ]


def _find_by_glob(graph: Graph, glob: str) -> list[NodeId]:
    is_match = compile_glob(glob)
    return _find_nodes(graph, lambda node: is_match(node.name))


def _drop_aliases(graph: Graph, node_ids: list[NodeId]) -> list[NodeId]:
    """Drop ONNX's Output and Captured nodes, which may share a name with their producer."""
    return [n for n in node_ids if not _get_node(graph, n).spec.is_alias] or node_ids


def _get_node(graph: Graph, node_id: NodeId) -> Node:
    return graph.get_subgraph(node_id[0]).nodes[node_id[1]]


def _require_unique(graph: Graph, name: str, candidates: list[NodeId]) -> NodeId:
    node_ids = _drop_aliases(graph, candidates)
    if len(node_ids) > 1:
        choices = format_list([f"'{format_node_id(graph, node_id)}'" for node_id in node_ids])
        raise UsageError(
            f"{graph.title}: {len(node_ids):,} nodes are named '{name}'; specify one of {choices}"
        )
    return node_ids[0]


def _build_not_found_error(graph: Graph, name: str) -> UsageError:
    return UsageError(f"{graph.title}: no node is named '{name}'{_format_suggestion(graph, name)}")


def locate_node(model: Graph, node: NodeRef) -> NodeId:
    """Return the id of `node`. Keys refer to the top-level graph, whose names take precedence."""
    if isinstance(node, str):
        top_level_keys = [other.key for other in model.nodes.values() if other.name == node]
        if len(top_level_keys) == 1:
            return (), top_level_keys[0]
        return _require_unique(model, node, resolve_exact_name(model, node))
    if not isinstance(node, Node):
        if node not in model.nodes:
            raise UsageError(f"{node!r} is not a node of this graph")
        return (), node
    node_ids = _find_nodes(model, lambda other: other.key == node.key and other.name == node.name)
    if not node_ids:
        raise UsageError(f"'{node.name}' is not a node of this graph")
    # Two bodies can have the same key and name, and an edit may have recreated the node object.
    identical = [node_id for node_id in node_ids if _get_node(model, node_id) is node]
    first_address, _ = node_ids[0]
    if len(identical or node_ids) > 1 and first_address:
        raise UsageError(f"several bodies contain a node '{node.name}'; specify its #ID")
    return (identical or node_ids)[0]


def format_node_id(graph: Graph, node_id: NodeId) -> str:
    """Return `node_id` in terms of source ids: ``#12``, or ``#4/body/2`` inside a body."""
    address, node_key = node_id
    steps = []
    for key, index in address:
        parent = graph.nodes[key]
        steps += [parent.id or parent.name, parent.bodies[index].name]
        graph = parent.bodies[index].graph
    node = graph.nodes[node_key]
    return "#" + "/".join([*steps, node.id or node.name])


def resolve_glob(graph: Graph, glob: str) -> list[NodeId]:
    """Return the nodes at any depth whose name matches `glob`. Raises UsageError if none does."""
    if node_ids := _find_by_glob(graph, glob):
        return node_ids
    if _find_by_glob(graph, f"*{glob}*"):
        hint = f"; a glob must match the whole name, so try '*{glob.strip('*')}*'"
    else:
        hint = _format_suggestion(graph, glob.strip("*"))
    raise UsageError(f"{graph.title}: no node name matches '{glob}'{hint}")


def _find_nodes(graph: Graph, predicate: Callable[[Node], bool]) -> list[NodeId]:
    return [
        (scope.address, node.key)
        for scope in graph.scopes()
        for node in scope.graph.nodes.values()
        if predicate(node)
    ]


def _format_suggestion(graph: Graph, query: str) -> str:
    import difflib

    names = {node.name: None for node in graph.iter_all_nodes()}
    suggestions = sorted((name for name in names if query.lower() in name.lower()), key=len)[:3]
    if not suggestions:
        query = query[-_MAX_COMPARED_CHARS:]
        trigrams = {query[i : i + 3] for i in range(len(query))}
        ranked = sorted(names, key=lambda name: (-sum(p in name for p in trigrams), len(name)))
        by_suffix = {name[-_MAX_COMPARED_CHARS:]: name for name in ranked[:_MAX_COMPARED_NAMES]}
        suggestions = [by_suffix[suffix] for suffix in difflib.get_close_matches(query, by_suffix)]
    if not suggestions:
        return "; `irdot text --exact` lists the names"
    return "; did you mean " + format_list([f"'{name}'" for name in suggestions]) + "?"
