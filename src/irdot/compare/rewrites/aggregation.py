"""Aggregation of the instances with equal descriptor keys into rewrites, with missed sites."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Set
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from irdot import lazy_reporting
from irdot.analysis.constants.constant_operands import iter_constant_operands
from irdot.compare.changes.scope_diff import ScopeDiff
from irdot.compare.rewrites.module_paths import collect_module_paths
from irdot.compare.rewrites.rewrite_descriptors import (
    KIND_RANKS,
    SEMANTICS_PRESERVING_KINDS,
    ClassifiedInstance,
    ExecutionDescriptor,
    MissingOperand,
    OpDescriptor,
    RewriteDescriptor,
    RewriteKind,
    compute_rewrite_key,
    compute_variant,
    get_op_counts,
)
from irdot.compare.rewrites.rewrite_instances import RewriteInstance
from irdot.compare.rewrites.topology_outliers import find_topology_outliers
from irdot.graph import Graph, Node, get_integer_range
from irdot.support.key_matching import group_by

_MAJORITY_FRACTION = 0.7  # a rewrite of this fraction of an op's nodes was likely meant for all
_MAX_SHAPE_REWRITES = 2  # more rewrites of shape arithmetic are merged into one
_MIN_SITE_FRACTION = 0.2  # of an op's nodes; below it, missed sites are not searched for
_MINOR_SITE_DIVISOR = 3  # an op with under a third of an insertion's sites is not its target
_MAX_VARIANTS = 3  # up to this many sets of values are separate rewrites
_MAX_DIFFERING_OPS = 3  # between two variants of one rewrite

# Kinds that a pass rarely produces on purpose.
SUSPECT_KINDS = ("values_changed", "fields_changed", "operands_swapped", "input_rewired")


class RewriteTier(IntEnum):
    """The relevance of a rewrite to a reviewer, highest first."""

    COMPUTATION = 0
    SHAPE_ARITHMETIC = 1
    CONSEQUENCE = 2  # it follows from another rewrite, or from a cross-dialect conversion
    BOOKKEEPING = 3  # it preserves semantics; the JSON report has the key "bookkeeping"


class MissedSites(NamedTuple):
    """The nodes of type `op` that a rewrite skipped, although it applied to `reached` others."""

    op: str
    reached: int
    names: list[str]


@dataclass(eq=False, repr=False)
class Rewrite:
    """One kind of change, with all its instances.

    `summary`, `where` and `example` are display text. Programs should use `kind` and `key`.

    >>> import irdot
    >>> rewrite = irdot.diff("samples/cnn.xml", "samples/cnn_int8.xml").rewrites[0]
    >>> rewrite.kind, rewrite.count, rewrite.summary
    ('converted', 5, 'Convolution weights f32 => int8 sym, per channel')
    >>> rewrite.where
    'error 0.6%, worst 0.64%'
    >>> rewrite.misses
    [MissedSites(op='Convolution', reached=5, names=['block2.shortcut'])]
    """

    instances: list[RewriteInstance]  # the first is the example
    descriptors: list[RewriteDescriptor]  # one per instance
    site_ops: dict[str, int]  # the site count of each op, in descending order
    misses: list[MissedSites]
    all_module_paths: Set[str] = frozenset()  # of both graphs
    is_mixed: bool = False  # it merges all rewrites of shape arithmetic
    majority_variant: Rewrite | None = None  # a more frequent rewrite with nearly the same ops

    @property
    def is_outlier(self) -> bool:
        """Whether this is a rare deviation from a similar rewrite that applied to most sites."""
        descriptor = self.descriptors[0]
        if isinstance(descriptor, OpDescriptor) and descriptor.majority_count:
            return True
        other = self.majority_variant
        if other is None or other.count < _MAJORITY_FRACTION * (other.count + self.count):
            return False
        variants = {
            compute_variant(d, include_shapes=False) for d in (descriptor, other.descriptors[0])
        }
        return self.key != other.key or len(variants) > 1

    @property
    def tier(self) -> RewriteTier:
        if self.kind in SEMANTICS_PRESERVING_KINDS:
            return RewriteTier.BOOKKEEPING
        if self.descriptors[0].is_on_shapes:
            return RewriteTier.SHAPE_ARITHMETIC
        is_consequence = self.kind in ("types_followed", "translated")
        return RewriteTier.CONSEQUENCE if is_consequence else RewriteTier.COMPUTATION

    @property
    def kind(self) -> RewriteKind:
        return "shape_arithmetic" if self.is_mixed else self.descriptors[0].kind

    @property
    def key(self) -> Hashable:
        """A value that identifies the rewrite across diffs, regardless of its sites and count."""
        return (self.kind,) if self.is_mixed else compute_rewrite_key(self.descriptors[0])

    @property
    def count(self) -> int:
        return len(self.instances)

    @cached_property
    def summary(self) -> str:
        """The change as text: ``Sigmoid, Multiply => Swish``."""
        return lazy_reporting.format_rewrite_summary(self)

    @cached_property
    def where(self) -> str:
        """``after ReLU 49, Add 3``, or details such as errors and values; may be empty."""
        return lazy_reporting.format_rewrite_details(self)

    @property
    def example(self) -> str:
        """The name of one affected node."""
        return lazy_reporting.format_rewrite_example(self)

    def __repr__(self) -> str:
        return f"<Rewrite {self.count}x {self.summary!r}>"


def aggregate_rewrites(
    classified: list[ClassifiedInstance], scopes: list[ScopeDiff]
) -> list[Rewrite]:
    """Group `classified` into rewrites, sorted by tier, rank and descending instance count."""
    groups = group_by(classified, lambda item: compute_rewrite_key(item.descriptor))
    sites = _SiteIndex(scopes, classified)
    graphs = [graph for scope in scopes for graph in (scope.before, scope.after)]
    all_module_paths = collect_module_paths(graphs if len(groups) < len(classified) else [])
    rewrites = [
        _build_rewrite(part, sites, all_module_paths)
        for group in groups.values()
        for part in _group_by_variant(group)
    ]
    shape_rewrites = [
        rewrite for rewrite in rewrites if rewrite.tier == RewriteTier.SHAPE_ARITHMETIC
    ]
    if len(shape_rewrites) > _MAX_SHAPE_REWRITES:
        rewrites = [rewrite for rewrite in rewrites if rewrite.tier != RewriteTier.SHAPE_ARITHMETIC]
        shape_rewrites.sort(key=lambda rewrite: -rewrite.count)
        instances = [item for rewrite in shape_rewrites for item in rewrite.instances]
        descriptors = [
            descriptor for rewrite in shape_rewrites for descriptor in rewrite.descriptors
        ]
        rewrites.append(Rewrite(instances, descriptors, {}, [], all_module_paths, is_mixed=True))
    rewrites.sort(
        key=lambda rewrite: (rewrite.tier, KIND_RANKS.get(rewrite.kind, 0), -rewrite.count)
    )
    _link_majority_variants(rewrites)
    return rewrites


def _link_majority_variants(rewrites: list[Rewrite]) -> None:
    """Set `majority_variant` on each of `rewrites`, which are in descending order of count."""
    first_by_key: dict[Hashable, Rewrite] = {}
    for rewrite in rewrites:
        descriptor = rewrite.descriptors[0]
        if rewrite.tier != RewriteTier.COMPUTATION or not isinstance(descriptor, OpDescriptor):
            continue
        sides = {"old": frozenset(descriptor.old_ops), "new": frozenset(descriptor.new_ops)}
        keys = [rewrite.key, *[(descriptor.kind, side, ops) for side, ops in sides.items() if ops]]
        for other in [first_by_key.setdefault(key, rewrite) for key in keys]:
            if other is not rewrite and _are_similar(descriptor, other.descriptors[0]):
                rewrite.majority_variant = other
                break


def _are_similar(a: RewriteDescriptor, b: RewriteDescriptor) -> bool:
    """Return whether `a` and `b` have most of their ops in common."""
    a_ops, b_ops = (
        Counter(dict(old)) + Counter(dict(new)) for old, new in map(get_op_counts, (a, b))
    )
    differing_count = (a_ops - b_ops).total() + (b_ops - a_ops).total()
    return differing_count <= _MAX_DIFFERING_OPS and differing_count < (a_ops & b_ops).total()


def _group_by_variant(group: list[ClassifiedInstance]) -> list[list[ClassifiedInstance]]:
    """Split `group` into one rewrite per set of values, unless most instances differ.

    Eleven epsilons that become 1e-05 and one that becomes 0.1 are two rewrites. Twelve scales with
    distinct values are one, with the rarest value first. Target shapes are compared last, so that
    their variation does not hide a single wrong axis.
    """
    if group[0].descriptor.kind in SEMANTICS_PRESERVING_KINDS:
        return [group]
    outliers = _annotate_outliers([d for _, d in group if isinstance(d, OpDescriptor)])
    miswired = [item for item in group if item.descriptor in outliers]
    others = [item for item in group if item.descriptor not in outliers]
    parts = []
    for part in _split_by_values(others, include_shapes=False):
        is_uniform = len({compute_variant(d, include_shapes=False) for _, d in part}) == 1
        parts += _split_by_values(part, include_shapes=True) if is_uniform else [part]
    return [part for part in (*parts, miswired) if part]


def _annotate_outliers(descriptors: list[OpDescriptor]) -> set[OpDescriptor]:
    """Record in each of `descriptors` how it deviates from the majority; return the miswired."""
    port_counts = Counter(descriptor.ports for descriptor in descriptors)
    majority_ports = max(port_counts, key=port_counts.__getitem__, default=frozenset[str]())
    majority_counts = find_topology_outliers([descriptor.topology for descriptor in descriptors])
    for descriptor in descriptors:
        if missing := sorted(majority_ports - descriptor.ports):
            descriptor.details = (*map(MissingOperand, missing), *descriptor.details)
        else:
            descriptor.majority_count = majority_counts.get(descriptor.topology, 0)
    return {descriptor for descriptor in descriptors if descriptor.majority_count}


def _split_by_values(
    group: list[ClassifiedInstance], include_shapes: bool
) -> list[list[ClassifiedInstance]]:
    variants = group_by(group, lambda item: compute_variant(item.descriptor, include_shapes))
    parts = sorted(variants.values(), key=len)
    if len(parts) <= _MAX_VARIANTS:
        return parts[::-1]
    if len(parts[-1]) >= _MAJORITY_FRACTION * len(group):
        return [parts[-1], [item for part in parts[:-1] for item in part]]
    return [[item for part in parts for item in part]]


class _SiteIndex:
    """An index of the nodes of the graphs before: by op, and by whether a rewrite applied."""

    def __init__(self, scopes: list[ScopeDiff], classified: list[ClassifiedInstance]) -> None:
        self._rewritten = {  # nodes by `id`, since keys are unique only within a subgraph
            (descriptor.relation, id(instance.scope.before.nodes[key]))
            for instance, descriptor in classified
            for key in descriptor.sites
        }
        self._by_op: dict[str, list[tuple[Graph, Node]]] = defaultdict(list)
        for scope in scopes if self._rewritten else ():
            for node in scope.before.nodes.values():
                self._by_op[node.op].append((scope.before, node))

    def iter_missed_sites(
        self, group: list[ClassifiedInstance], site_ops: dict[str, int]
    ) -> Iterator[MissedSites]:
        """Yield the nodes that no rewrite applied to, for each op that `group` mostly covers.

            before: six Convolutions with f32 weights
            after:  five with i8 weights, and one with f32

        The sixth is a missed site, unless another rewrite gave it i4 weights or it had no constant
        weights.
        """
        descriptor = group[0].descriptor
        if (
            descriptor.relation == "input"
            or not site_ops
            or descriptor.kind in SEMANTICS_PRESERVING_KINDS
            or descriptor.is_on_shapes
            or isinstance(descriptor, ExecutionDescriptor)
        ):
            return
        ops = list(site_ops)
        if descriptor.relation == "at":  # a fusion can apply wherever its rarest op is
            ops = [max(ops, key=lambda op: site_ops[op] / len(self._by_op[op]))]
        for op in ops:
            site_count = site_ops[op]
            is_minor = _MINOR_SITE_DIVISOR * site_count < sum(site_ops.values())
            is_rare = site_count == 1 or site_count < _MIN_SITE_FRACTION * len(self._by_op[op])
            if is_rare or (is_minor and descriptor.relation == "after"):
                continue
            rewritten = [
                (item.scope.before, item.scope.before.nodes[key])
                for item, item_descriptor in group
                for key in item_descriptor.sites
                if item.scope.before.nodes[key].op == op
            ]
            signatures = {_compute_operand_signature(*site) for site in rewritten}
            nodes = [
                node
                for graph, node in self._by_op[op]
                if _compute_operand_signature(graph, node) in signatures
            ]
            missed = [n for n in nodes if (descriptor.relation, id(n)) not in self._rewritten]
            if missed and site_count >= _MAJORITY_FRACTION * len(nodes):
                yield MissedSites(op, len(nodes) - len(missed), [n.qualified_name for n in missed])


def _compute_operand_signature(graph: Graph, node: Node) -> Hashable:
    """Return the roles of the constant operands of `node`, which decide whether a pass applies."""
    floats = [
        o
        for o in iter_constant_operands(graph, node)
        if not get_integer_range(o.tensor.dtype) or o.is_layer_weights
    ]
    weights = [o for o in floats if o.is_layer_weights]
    kinds = {(o.role, o.port == 0 and bool(weights)) for o in weights or floats}
    return node.key in graph.constants, frozenset(kinds)


def _build_rewrite(
    group: list[ClassifiedInstance], sites: _SiteIndex, all_module_paths: Set[str]
) -> Rewrite:
    if group[0].descriptor.kind == "values_changed":  # the largest change is the example
        group = sorted(group, key=lambda item: -_get_change_magnitude(item.descriptor))
    site_ops = _count_site_ops(group)
    instances, descriptors = [o for o, _ in group], [d for _, d in group]
    misses = list(sites.iter_missed_sites(group, site_ops))
    return Rewrite(instances, descriptors, site_ops, misses, all_module_paths)


def _get_change_magnitude(descriptor: RewriteDescriptor) -> float:
    assert descriptor.kind == "values_changed"
    if descriptor.operands and descriptor.operands[0].distance:
        return descriptor.operands[0].error
    return max([field.max_difference or 0 for field in descriptor.fields], default=0)


def _count_site_ops(group: list[ClassifiedInstance]) -> dict[str, int]:
    nodes = (item.scope.before.nodes[key] for item, descriptor in group for key in descriptor.sites)
    counts = Counter({id(node): node.op for node in nodes}.values())
    return {op: counts[op] for op in sorted(counts, key=lambda op: (-counts[op], op))}
