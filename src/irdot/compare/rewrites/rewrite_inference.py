"""Inference of rewrites, weight errors and anomalies from the changes of all scopes."""

from collections.abc import Iterator
from typing import NamedTuple

from irdot.compare.changes.scope_diff import ParentRef, ScopeDiff
from irdot.compare.execution import classify_execution_changes, is_same_model
from irdot.compare.rewrites.aggregation import Rewrite, aggregate_rewrites
from irdot.compare.rewrites.change_clusters import ChangeClusters
from irdot.compare.rewrites.classification import RewriteClassifier
from irdot.compare.rewrites.code_motion import merge_moves
from irdot.compare.rewrites.constant_classification import get_operand_change
from irdot.compare.rewrites.grouping import ChangeGrouper
from irdot.compare.rewrites.rewrite_descriptors import ClassifiedInstance
from irdot.compare.rewrites.rewrite_instances import RewriteInstance
from irdot.compare.weights.anomalies import find_anomalies
from irdot.compare.weights.byte_comparison import ProgressTracker
from irdot.compare.weights.incremental import match_operands_incrementally
from irdot.compare.weights.measure import (
    count_stored_bytes,
    find_invalid_new_operands,
    measure_pairs,
)
from irdot.compare.weights.operand_matching import OperandMatcher
from irdot.compare.weights.results import LayerError, OperandChange, OperandPair, WeightAnomaly
from irdot.compare.weights.small_constants import SmallOperandReader
from irdot.support.key_matching import group_by
from irdot.support.memory_control import suspend_gc

_MAX_RELATED_ERROR = 0.9  # the relative error between unrelated weights is about 1.4


class RewriteAnalysis(NamedTuple):
    rewrites: list[Rewrite]
    weights: list[LayerError]
    alarms: list[WeightAnomaly]
    uncompared: list[str]  # the names in the new graph of the layers whose error is unknown
    similar_layer_count: int  # the layers of the old graph whose match has similar weights


def infer_rewrites(scopes: list[ScopeDiff], tracker: ProgressTracker | None) -> RewriteAnalysis:
    """Infer the rewrites and weight errors of `scopes`. Without `tracker`, read no constants."""
    match_operands = (
        match_operands_incrementally
        if scopes[0].unchanged_keys and len(scopes) == 1
        else OperandMatcher
    )
    values = SmallOperandReader(may_read=tracker is not None)
    with suspend_gc():
        matchers = {
            scope: match_operands(ChangeClusters(scope, values), tracker is not None)
            for scope in scopes
            if not is_same_model(scope)
        }
    anomalous: list[OperandPair] = []
    if tracker:
        all_pairs = (pair for matcher in matchers.values() for pair in matcher.pairs)
        tracker.total_bytes += sum(map(count_stored_bytes, all_pairs))
        for scope, matcher in matchers.items():
            matcher.pairs += measure_pairs(matcher.pairs, values, tracker.advance)
            changed_keys = set(scope.added) | {scope.pairs[key] for key in scope.changed}
            operands = [o for unmatched in matcher.unmatched.values() for o in unmatched.new]
            anomalous += find_invalid_new_operands(operands, changed_keys, values)
    with suspend_gc():
        rewrites = aggregate_rewrites(list(_classify_scopes(scopes, matchers, values)), scopes)
        pairs = [pair for matcher in matchers.values() for pair in matcher.pairs]
        significant = [
            pair for pair in pairs if pair.distance and (pair.is_dirty or not pair.new.is_small)
        ]
        changes = [get_operand_change(pair, values) for pair in significant + anomalous]
        alarms = find_anomalies(changes)
        similar = {id(p.old.consumer) for p in pairs if _has_similar_weights(p)}
        measured = matchers.values() if tracker else ()
        uncompared = [name for matcher in measured for name in _iter_uncompared_layers(matcher)]
        return RewriteAnalysis(
            rewrites, _compute_layer_errors(changes, alarms), alarms, uncompared, len(similar)
        )


def _classify_scopes(
    scopes: list[ScopeDiff],
    matchers: dict[ScopeDiff, OperandMatcher],
    values: SmallOperandReader,
) -> Iterator[ClassifiedInstance]:
    """Yield all instances. A body added or removed with its parent joins the parent's instance."""
    by_parent: dict[ParentRef, RewriteInstance] = {}  # each parent node by one of its two keys
    by_body: dict[ScopeDiff, RewriteInstance] = {}
    for scope in scopes:
        if scope.parent and not (scope.before.nodes and scope.after.nodes):
            outer, old, new = scope.parent
            parent_instance = (
                by_body.get(outer)
                or by_parent.get(ParentRef(outer, old, None))
                or by_parent.get(ParentRef(outer, None, new))
            )
            if parent_instance:
                parent_instance.bodies.append(scope)
                by_body[scope] = parent_instance
                continue
        if scope.same:
            continue
        matcher = matchers.get(scope)
        for item in (
            _classify_scope(matcher, values) if matcher else classify_execution_changes(scope)
        ):
            for key in item.instance.old:
                if scope.before.nodes[key].bodies:
                    by_parent[ParentRef(scope, key, None)] = item.instance
            for key in item.instance.new:
                if scope.after.nodes[key].bodies:
                    by_parent[ParentRef(scope, None, key)] = item.instance
            yield item


def _classify_scope(
    matcher: OperandMatcher, values: SmallOperandReader
) -> Iterator[ClassifiedInstance]:
    clusters = matcher.clusters
    groups = ChangeGrouper(matcher).build_groups()
    moves = merge_moves(groups, clusters)
    classifier = RewriteClassifier(clusters, values)
    for group in groups:
        yield ClassifiedInstance(group.instance, classifier.classify_group(group, moves.get(group)))


def _compute_layer_errors(
    changes: list[OperandChange], alarms: list[WeightAnomaly]
) -> list[LayerError]:
    """Return the error of each layer: the worst of its weights and its anomalous constants."""
    candidates = [change for change in changes if change.role == "weights"]
    candidates += [change for alarm in alarms for change in alarm.changes]
    by_layer = group_by(candidates, lambda change: change.consumer_name)
    worst = [max(group, key=lambda change: change.error) for group in by_layer.values()]
    return [LayerError.from_change(change) for change in sorted(worst, key=lambda c: -c.error)]


def _has_similar_weights(pair: OperandPair) -> bool:
    return pair.role == "weights" and (
        pair.distance.error < _MAX_RELATED_ERROR if pair.distance else not pair.is_resized
    )


def _iter_uncompared_layers(matcher: OperandMatcher) -> Iterator[str]:
    for pair in matcher.pairs:
        is_unknown = pair.is_dirty and pair.distance is None and not pair.is_resized
        if is_unknown and pair.role == "weights":
            yield pair.new.consumer.name
    for unmatched in matcher.unmatched.values():
        if any(operand.is_layer_weights for operand in unmatched.old):
            yield from (
                o.consumer.name
                for o in unmatched.new
                if o.is_layer_weights
                or (o.role == "constant" and not o.is_small and not o.is_quantization_param)
            )
