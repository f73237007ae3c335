"""Prunes a diff to the neighborhood of its changes, so that a trace need not keep whole graphs."""

from contextlib import suppress
from dataclasses import replace

from irdot.compare.changes.scope_diff import AffectedKeys, ParentRef, ScopeDiff
from irdot.compare.diff import Diff
from irdot.compare.rewrites.aggregation import Rewrite
from irdot.errors import LoadError
from irdot.graph import Blob, FrozenDict, Graph, Input
from irdot.graph.constants import MAX_SMALL_VALUES
from irdot.graph.subgraph import Disconnect, cut_subgraph
from irdot.graph.traversal import find_reachable, get_producer_keys

_HOP_COUNT = 2  # one hop to draw, and one to label the edges that leave the rendering
_MAX_CONSUMERS = 16  # kept per node; an attention mask has a consumer in every layer
_MAX_KEPT_BYTES = 8 * MAX_SMALL_VALUES  # a small constant of the widest dtype
PRUNED_INPUT = Input(None, port=-1, optional=True)  # a connected port whose producer was pruned


def prune_diff(diff: Diff) -> Diff:
    """Return `diff` without the nodes far from its changes, and without large weights.

    >>> import irdot
    >>> before = irdot.load("samples/cnn.xml")
    >>> whole = irdot.diff(before, before.replace_node("stem.relu", irdot.New("Gelu")))
    >>> small = prune_diff(whole)
    >>> small.rewrites[0].summary, small.before.node_count < whole.before.node_count
    ('ReLU => Gelu', True)
    """
    pruned_scopes: dict[ScopeDiff, ScopeDiff] = {}
    for scope, keys in _find_required_keys(diff).items():
        parent = scope.parent and scope.parent._replace(scope=pruned_scopes[scope.parent.scope])
        pruned_scopes[scope] = _prune_scope(scope, keys, parent)
    scopes = [scope for scope in pruned_scopes.values() if _is_reachable(scope)]
    result = Diff(
        scopes, diff.uncompared, diff.weights_compared, diff.titles, whole=False, facts=diff.facts
    )
    # Inferring rewrites needs the whole graphs, so the existing ones are reused.
    rewrites = [_remap_rewrite(rewrite, pruned_scopes) for rewrite in diff.rewrites]
    result.explanation = diff.explanation._replace(rewrites=rewrites)
    return result


def _find_required_keys(diff: Diff) -> dict[ScopeDiff, AffectedKeys]:
    """Return, per scope, the changed nodes and the parent nodes of changed subgraphs."""
    required = {scope: scope.find_affected_keys(scope.renamed) for scope in diff.scopes}
    for scope in reversed(diff.scopes):  # each subgraph before its parent scope
        if scope.parent and (required[scope].before or required[scope].after):
            parent_keys = required[scope.parent.scope]
            if scope.parent.old is not None:
                parent_keys.before.add(scope.parent.old)
            if scope.parent.new is not None:
                parent_keys.after.add(scope.parent.new)
    return required


def _prune_scope(scope: ScopeDiff, keys: AffectedKeys, parent: ParentRef | None) -> ScopeDiff:
    old, new = (
        _find_neighborhood(scope.before, keys.before),
        _find_neighborhood(scope.after, keys.after),
    )
    pairs = {a: b for a, b in scope.pairs.items() if a in old or b in new}
    return replace(
        scope,
        before=_prune_graph(scope.before, old | pairs.keys()),
        after=_prune_graph(scope.after, new | set(pairs.values())),
        pairs=pairs,
        parent=parent,
        renumbered=[],
        unchanged_keys=frozenset(),
    )


def _is_reachable(scope: ScopeDiff) -> bool:
    """Return whether pruning has kept all parent nodes of `scope`."""
    if scope.parent is None:
        return True
    parent_scope, old, new = scope.parent
    has_parent_node = old in parent_scope.before.nodes or new in parent_scope.after.nodes
    return has_parent_node and _is_reachable(parent_scope)


def _remap_rewrite(rewrite: Rewrite, pruned_scopes: dict[ScopeDiff, ScopeDiff]) -> Rewrite:
    instances = [
        replace(
            instance,
            scope=pruned_scopes[instance.scope],
            bodies=[pruned_scopes[body] for body in instance.bodies],
        )
        for instance in rewrite.instances
    ]
    return replace(rewrite, instances=instances)


def _find_neighborhood(graph: Graph, keys: set[int]) -> set[int]:
    """Return `keys` and their neighborhood, without the other consumers of shared constants."""

    def get_neighbors(key: int) -> list[int]:
        node = graph.nodes[key]
        edges = () if node.role == "const" else graph.consumers[key][:_MAX_CONSUMERS]
        return get_producer_keys(node) + [edge.target for edge in edges]

    return find_reachable(keys, get_neighbors, _HOP_COUNT)


def _prune_graph(graph: Graph, keys: set[int]) -> Graph:
    """Return the subgraph of the nodes in `keys`, without their bodies and large weights."""
    nodes = [
        node._replace(
            weights=FrozenDict({name: _strip_blob(blob) for name, blob in node.weights.items()}),
            bodies=tuple(body._replace(graph=Graph()) for body in node.bodies),
        )
        if node.weights or node.bodies
        else node
        for node in graph.nodes.values()
        if node.key in keys
    ]
    return cut_subgraph(graph, nodes, Disconnect(PRUNED_INPUT)).graph


def _strip_blob(blob: Blob) -> Blob:
    """Return `blob` without its data, or a copy if it is small: its file may be temporary."""
    if blob.is_readable and blob.size <= _MAX_KEPT_BYTES:
        with suppress(LoadError):  # the pass has overwritten the file
            return Blob(blob.size, blob.read(), 0, blob.dtype)
    return Blob(blob.size, None, 0, blob.dtype)
