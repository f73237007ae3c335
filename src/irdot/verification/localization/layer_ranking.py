"""Building a layer result from each measured tensor, and ranking the layers by own error."""

import math
from collections import defaultdict
from collections.abc import Set

from irdot.analysis.constants.affine_chains import is_layer
from irdot.compare.diff import Diff
from irdot.compare.rewrites.aggregation import SUSPECT_KINDS, Rewrite, RewriteTier
from irdot.compare.rewrites.module_paths import get_module_path
from irdot.compare.weights.results import compute_median_low
from irdot.graph import Graph, Node, OutputRef
from irdot.graph.traversal import traverse_post_order
from irdot.support.key_matching import group_by
from irdot.verification.error_metrics import to_finite_or_none
from irdot.verification.result import LayerResult

FLOAT32_NOISE_FLOOR = 2e-5  # correct float32 conversions stay below this on every tensor
# The n worst layers are outliers if the own error of each is more than `_OUTLIER_RATIO` times
# that of any other layer.
_MAX_OUTLIER_COUNT = 3  # the limit of n, not counting layers with a non-finite error
_OUTLIER_RATIO = 3.0
# A layer is an outlier too if own error > max(_GROSS_ERROR, _GROSS_ERROR_RATIO * median error).
_GROSS_ERROR = 0.3
_GROSS_ERROR_RATIO = 10.0


def find_layer_ops(
    graph: Graph, output_ref: OutputRef, injected_refs: Set[OutputRef]
) -> list[Node]:
    """Return the ops between `injected_refs` and `output_ref`, in topological order."""

    def get_layer_producers(key: int) -> list[int]:
        node = graph.nodes[key]
        refs = () if node.spec.reads_shape_only else node.producer_refs
        keys = [producer_ref.node_key for producer_ref in refs if producer_ref not in injected_refs]
        return [key for key in keys if key not in graph.constants and graph.nodes[key].role == "op"]

    return [
        graph.nodes[key]
        for key in traverse_post_order([output_ref.node_key], get_layer_producers, set())
    ]


class LayerResultBuilder:
    def __init__(self, graph: Graph, injected_refs: Set[OutputRef], diff: Diff) -> None:
        self._graph, self._injected_refs = graph, injected_refs
        self._rewrites = _index_rewrites_by_node(diff)
        pairs = diff.scopes[0].pairs
        self._reference_locations = {
            new: diff.before.nodes[old].made_at for old, new in pairs.items()
        }

    def build_layer(self, ref: OutputRef, own_error: float, error: float) -> LayerResult:
        graph = self._graph
        nodes = find_layer_ops(graph, ref, self._injected_refs)
        main_op = max(reversed(nodes), key=self._compute_priority)
        rewrites = [
            rewrite for node in (main_op, *nodes) for rewrite in self._rewrites.get(node.key, ())
        ]
        weighted_ops = [node for node in nodes if is_layer(graph, node)]
        module_paths = [get_module_path(graph, node) or node.name for node in weighted_ops]
        return LayerResult(
            span=(module_paths[0], module_paths[-1]) if len(module_paths) > 1 else None,
            name=main_op.name,
            nodes=tuple([node.name for node in nodes]),
            own_error=to_finite_or_none(own_error),
            error=to_finite_or_none(error),
            op=main_op.op,
            module_path=get_module_path(graph, main_op),
            keys=tuple([node.key for node in nodes]),
            rewrites=tuple(dict.fromkeys(rewrites)),
            made_at=main_op.made_at or self._reference_locations.get(main_op.key),
        )

    def find_suspects(self, layers: list[LayerResult]) -> list[Rewrite]:
        """Return the rarely intended rewrites that touch no outlier among `layers`.

        ``1 - mask`` and ``mask - 1`` are equal for a mask of ones, and quantization noise may hide
        a wrong epsilon. Layout ops are exempt: their changes are common, and their faults large.
        """
        reported = {rewrite for layer in layers if layer.stands_out for rewrite in layer.rewrites}
        suspects: list[Rewrite] = []
        for key, rewrites in self._rewrites.items():
            node = self._graph.nodes.get(key)
            if (
                node is None
                or node.role != "op"
                or key in self._graph.constants
                or node.spec.family in ("layout", "quantization")
            ):
                continue
            suspects += [
                rewrite
                for rewrite in rewrites
                if rewrite.kind in SUSPECT_KINDS
                and rewrite.tier == RewriteTier.COMPUTATION
                and not (rewrite.kind == "operands_swapped" and node.spec.is_commutative)
            ]
        return [rewrite for rewrite in dict.fromkeys(suspects) if rewrite not in reported]

    def _compute_priority(self, node: Node) -> tuple[bool, ...]:
        """Return the key by which an op names its layer: weights first, layout ops last."""
        is_arithmetic = node.spec.family not in ("layout", "quantization")
        return (
            is_layer(self._graph, node),
            node.spec.family == "product",
            is_arithmetic,
            node.key in self._rewrites,
        )


def rank_layers(layers: list[LayerResult]) -> list[LayerResult]:
    """Return `layers`, given in execution order, by descending own error with outliers marked.

    Of own errors of 48%, 45%, 7% and 6%, two are outliers. Of 9%, 8% and 6%, none is.
    """
    by_ops = group_by(layers, lambda layer: layer.keys)  # an op with several outputs is one layer
    layers = [
        max(group, key=get_own_error)._replace(depth=depth)
        for depth, group in enumerate(by_ops.values())
    ]
    layers.sort(key=lambda layer: -get_own_error(layer))
    errors = [*map(get_own_error, layers), 0.0]
    nonfinite_count = sum(map(math.isinf, errors))
    outlier_counts = range(1, min(nonfinite_count + _MAX_OUTLIER_COUNT, len(layers)) + 1)
    thresholds = [max(_OUTLIER_RATIO * error, FLOAT32_NOISE_FLOOR) for error in errors]
    outlier_count = max((n for n in outlier_counts if errors[n - 1] > thresholds[n]), default=0)
    if lossy_errors := [error for error in errors if FLOAT32_NOISE_FLOOR < error < math.inf]:
        gross_threshold = max(_GROSS_ERROR, _GROSS_ERROR_RATIO * compute_median_low(lossy_errors))
        outlier_count = max(outlier_count, sum(error > gross_threshold for error in errors))
    return [layer._replace(stands_out=index < outlier_count) for index, layer in enumerate(layers)]


def get_own_error(layer: LayerResult) -> float:
    return math.inf if layer.own_error is None else layer.own_error


def _index_rewrites_by_node(diff: Diff) -> dict[int, list[Rewrite]]:
    """Return by candidate key the rewrites that change what the node computes, rarest first."""
    top_scope = diff.scopes[0]
    rewrites_by_key: dict[int, list[Rewrite]] = defaultdict(list)
    for rewrite in sorted(diff.rewrites, key=lambda rewrite: rewrite.count):
        if rewrite.tier > RewriteTier.SHAPE_ARITHMETIC:
            continue
        for instance, descriptor in zip(rewrite.instances, rewrite.descriptors):
            scope = instance.scope
            keys = {*instance.new, *[scope.pairs[key] for key in instance.kept]}
            if descriptor.relation == "operand":
                keys.update(scope.pairs[key] for key in descriptor.sites if key in scope.pairs)
            elif keys <= scope.after.constants:  # removed ops are attributed to their consumers
                keys.update(edge.target for edge in instance.edges_added)
                consumer_keys = (
                    e.target for key in instance.old for e in scope.before.consumers[key]
                )
                keys.update(scope.pairs[key] for key in consumer_keys if key in scope.pairs)
            while scope is not top_scope and scope.parent:  # a Loop or an If is one layer
                keys = set() if scope.parent.new is None else {scope.parent.new}
                scope = scope.parent.scope
            for key in keys:
                rewrites_by_key[key].append(rewrite)
    return rewrites_by_key
