"""The diff pipeline and its result."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from irdot import lazy_reporting
from irdot.compare.changes.change_collector import ChangeCollector
from irdot.compare.changes.field_changes import FieldChange
from irdot.compare.changes.model_metadata import MetadataChange, compare_metadata
from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.changes.version_1_rules import restrict_options
from irdot.compare.options import DiffOptions
from irdot.compare.rewrites.aggregation import Rewrite
from irdot.compare.skipped_comparisons import (
    SkippedComparison,
    build_layers_caveat,
    build_weights_caveat,
    find_scope_caveats,
)
from irdot.compare.weights.byte_comparison import ProgressCallback, ProgressTracker, WeightReader
from irdot.compare.weights.results import LayerError, WeightAnomaly
from irdot.errors import LoadError
from irdot.graph import Edge, Graph, Node
from irdot.support.memory_control import suspend_gc

if TYPE_CHECKING:
    from irdot.compare.rewrites.rewrite_inference import RewriteAnalysis


class Pair(NamedTuple):
    """Two matched nodes."""

    before: Node
    after: Node


class NodeChange(NamedTuple):
    """A node of one or both graphs. `path` has the names of its subgraph's parent nodes."""

    before: Node | None
    after: Node | None
    fields: Sequence[FieldChange] = ()
    path: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self._node.name

    @property
    def op(self) -> str:
        return self._node.op

    @property
    def _node(self) -> Node:
        return next(node for node in (self.after, self.before) if node)


class EdgeChange(NamedTuple):
    """An edge, by the node names in its graph. Both ports of a control edge are -1."""

    source: str
    source_port: int
    target: str
    target_port: int
    path: tuple[str, ...] = ()


class Diff:
    """The changes between two graphs. `str()` returns the report, and `irdot.render` draws it.

    Attributes:
        before: The old graph.
        after: The new graph.
        titles: The names of the two graphs in the report.
        scopes: The changes by node key, for the model and then for each subgraph.
        facts: The opsets, metadata and Git LFS object ids that differ, and with rt_info the
            provenance.
        provenance: The provenance entries that differ but do not affect `same`.
        uncompared: The skipped comparisons and their reasons. `caveats` has them as text.
        weights_compared: Whether all weights were compared.
        whole: False for a step of a trace, whose graphs are pruned to the changed nodes and
            their neighbors.

    >>> import irdot
    >>> changes = irdot.diff("samples/transformer.xml", "samples/transformer_fused.xml")
    >>> changes.same, len(changes.added), len(changes.removed)
    (False, 4, 24)
    >>> field = changes.changed[0].fields[0]
    >>> field.name, field.before, field.after
    ('op', 'MatMul', 'ScaledDotProductAttention')
    """

    def __init__(
        self,
        scopes: list[ScopeDiff],
        uncompared: list[SkippedComparison],
        weights_compared: bool,
        titles: tuple[str, str] | None = None,
        whole: bool = True,
        facts: Sequence[MetadataChange] = (),
        provenance: Sequence[MetadataChange] = (),
        reads_weights: bool = False,
    ) -> None:
        self._reads_weights = reads_weights
        self.facts, self.provenance = facts, provenance
        self.scopes = scopes
        self.before, self.after = scopes[0].before, scopes[0].after
        self.titles = titles or (self.before.title, self.after.title)
        self.uncompared = uncompared
        self.weights_compared = weights_compared
        self.whole = whole

    def titled(self, before: str, after: str) -> Diff:
        """Return a copy that has the titles `before` and `after`."""
        result = copy.copy(self)
        result.titles = (before, after)
        return result

    @property
    def same(self) -> bool:
        """Whether all compared properties are equal, ignoring counters in generated names."""
        return not self.facts and all(scope.same for scope in self.scopes)

    @property
    def caveats(self) -> list[str]:
        """`uncompared` as text: ``weights not compared: cnn.bin is missing``."""
        return [lazy_reporting.format_caveat(caveat) for caveat in self.uncompared]

    @cached_property
    def explanation(self) -> RewriteAnalysis:
        """The rewrites and weight errors. `compute_diff` sets this eagerly if it reads weights."""
        from irdot.compare.rewrites.rewrite_inference import infer_rewrites

        return infer_rewrites(self.scopes, ProgressTracker(None) if self._reads_weights else None)

    @property
    def rewrites(self) -> list[Rewrite]:
        """The node and edge changes, grouped into rewrites. Each change is in exactly one."""
        return [] if self.same else self.explanation.rewrites

    @property
    def weights(self) -> list[LayerError]:
        """The error of each layer whose weights were compared, zero included, largest first."""
        return self.explanation.weights

    @property
    def alarms(self) -> list[WeightAnomaly]:
        """The outlying, non-finite or flushed-to-zero constants, largest error first."""
        return [] if self.same else self.explanation.alarms

    @property
    def pairs(self) -> list[Pair]:
        """The matched nodes, including those of subgraphs."""
        return [
            Pair(s.before.nodes[key], s.get_matched_node(key))
            for s in self.scopes
            for key in s.pairs
        ]

    @property
    def added(self) -> list[NodeChange]:
        """The nodes that only `after` has, including those of subgraphs."""
        return [
            NodeChange(None, scope.after.nodes[key], (), scope.path)
            for scope in self.scopes
            for key in scope.added
        ]

    @property
    def removed(self) -> list[NodeChange]:
        """The nodes that only `before` has."""
        return [
            NodeChange(scope.before.nodes[key], None, (), scope.path)
            for scope in self.scopes
            for key in scope.removed
        ]

    @property
    def changed(self) -> list[NodeChange]:
        """The matched nodes that differ, each with its changed `fields`."""
        return [
            _build_node_change(scope, key, fields)
            for scope in self.scopes
            for key, fields in scope.changed.items()
        ]

    @property
    def renamed(self) -> list[NodeChange]:
        """The matched nodes whose names differ. They may also be in `changed`."""
        return [_build_node_change(scope, key) for scope in self.scopes for key in scope.renamed]

    @property
    def renumbered(self) -> list[NodeChange]:
        """The renames between generated names, which do not affect `same`."""
        return [_build_node_change(scope, key) for scope in self.scopes for key in scope.renumbered]

    @property
    def edges_added(self) -> list[EdgeChange]:
        """The edges that only `after` has, those of added nodes included."""
        return [
            build_edge_change(s.after, edge, s.path) for s in self.scopes for edge in s.edges_added
        ]

    @property
    def edges_removed(self) -> list[EdgeChange]:
        """The edges that only `before` has."""
        return [
            build_edge_change(s.before, edge, s.path)
            for s in self.scopes
            for edge in s.edges_removed
        ]

    def __repr__(self) -> str:
        return lazy_reporting.format_diff(self)

    def _repr_svg_(self) -> str | None:
        return None if self.same else lazy_reporting.render_svg(self)


def compute_diff(
    before: Graph,
    after: Graph,
    options: DiffOptions,
    unavailable: Sequence[SkippedComparison] = (),
    progress: ProgressCallback | None = None,
    is_next_state: bool = False,
) -> Diff:
    """Return the diff of `before` and `after`, including their subgraphs.

    Args:
        before: The old graph.
        after: The new graph.
        options: The ignored aspects and the matching mode.
        unavailable: The aspects that either graph lacks. They are skipped and listed in the result.
        progress: Called with the number of weight bytes compared so far, and their total.
        is_next_state: Whether a pass produced `after` from `before`; enables incremental matching.

    Raises:
        LoadError: A weight file has changed since its graph was loaded, or the result depends on
            weights whose file is a Git LFS pointer.
    """
    caveats = [caveat for caveat in unavailable if caveat.aspect not in options.ignored]
    sample_weights = (
        "weights" not in options.ignored
        and _has_readable_weights(before)
        and _has_readable_weights(after)
    )
    options = restrict_options(before, after, options)
    options = options.ignore_aspects(
        name for caveat in unavailable for name in (caveat.aspect, *caveat.other_aspects)
    )
    reads_weights, tracker = "weights" not in options.ignored, ProgressTracker(progress)
    with WeightReader() as reader:
        collector = ChangeCollector(options, reader, sample_weights=sample_weights)
        with suspend_gc():
            collector.compare_graphs(before, after, is_next_state)
        unknown_count, total_count = collector.compare_weights(tracker)
    if unknown_count:
        caveats.append(build_weights_caveat(before, after, unknown_count, total_count))
    metadata_changes = compare_metadata(before, after, options)
    file_changes = [
        MetadataChange("weight_file", name, *object_ids)
        for name, object_ids in reader.changed_object_ids.items()
    ]
    result = Diff(
        collector.scopes,
        [*caveats, *metadata_changes.caveats, *find_scope_caveats(collector.scopes, options)],
        weights_compared=reads_weights and not unknown_count,
        facts=(*metadata_changes.significant, *file_changes),
        provenance=metadata_changes.informational,
        reads_weights=reads_weights,
    )
    if result.same and reader.unverified_pointer:
        raise LoadError(
            f"{reader.unverified_pointer.path}: this is a Git LFS pointer, so the weights cannot "
            "be compared; run `git lfs pull`, or pass --ignore weights"
        )
    if reads_weights and not result.same:
        from irdot.compare.rewrites.rewrite_inference import infer_rewrites

        result.explanation = infer_rewrites(collector.scopes, tracker)
        if (layer_names := result.explanation.uncompared) and not unknown_count:
            result.uncompared.insert(0, build_layers_caveat(before, after, layer_names))
            result.weights_compared = False
    return result


def build_edge_change(graph: Graph, edge: Edge, path: tuple[str, ...]) -> EdgeChange:
    """Return `edge` of `graph` with node names instead of keys."""
    source, target = graph.nodes[edge.source].name, graph.nodes[edge.target].name
    return EdgeChange(source, edge.source_port, target, edge.target_port, path)


def _build_node_change(
    scope: ScopeDiff, key: int, fields: Sequence[FieldChange] = ()
) -> NodeChange:
    return NodeChange(scope.before.nodes[key], scope.get_matched_node(key), fields, scope.path)


def _has_readable_weights(graph: Graph) -> bool:
    blobs = (blob for node in graph.nodes.values() for blob in node.weights.values())
    return all(blob.is_readable for blob in blobs)
