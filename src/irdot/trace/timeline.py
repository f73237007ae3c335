"""The steps of a trace, and the computation of each step's changes to one graph."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from irdot import lazy_reporting
from irdot.analysis.checks.checker import check_graph
from irdot.analysis.checks.finding import Finding
from irdot.analysis.checks.incremental import (
    NON_LOCAL_RULES,
    find_keys_to_recheck,
    is_error_free_at,
)
from irdot.compare.changes.model_metadata import MetadataChange, has_same_metadata
from irdot.compare.diff import Diff, compute_diff
from irdot.compare.diff_pruning import prune_diff
from irdot.compare.options import DiffOptions, parse_ignore
from irdot.compare.rewrites.aggregation import Rewrite
from irdot.compare.skipped_comparisons import SkippedComparison
from irdot.compare.weights.results import WeightAnomaly
from irdot.graph import Graph
from irdot.trace.lineage import Lineage

if TYPE_CHECKING:
    from irdot.verification.result import Verification


_DEFAULT_OPTIONS = parse_ignore(())


class StepFailure(NamedTuple):
    """An exception that a pass raised, or an unreadable graph that it produced."""

    kind: Literal["raised", "unreadable"]
    message: str = ""
    exception: str = ""  # the name of its type


# report/trace/verification.py formats each verdict.
Verdict = Literal[
    "start",  # the first state ran
    "same",
    "changed",
    "drifted",  # this pass is within the tolerance, but the cumulative error is not
    "not_run",
    "not_compared",  # it ran, but no earlier state with the same inputs and outputs did
]


class StepVerification(NamedTuple):
    """The result of running the graph after a pass."""

    verdict: Verdict
    against: str = ""  # the name of the reference step; empty for the initial graph
    error: float | None = None  # of the worst output; None unless every output has one
    verification: Verification | None = None  # if the verdict is "changed" or "drifted"
    reason: str = ""  # why it was not run, or not compared
    skipped_count: int = 0  # the number of states since `against` that could not be run
    is_repeated: bool = False  # the previous state was already reported as "not_run"

    @property
    def layer(self) -> str | None:
        """The name of the layer with the largest own error, if the outputs changed or drifted."""
        layers = self.verification.layers if self.verification else []
        return layers[0].name if layers and layers[0].own_error != 0 else None

    @property
    def is_flagged(self) -> bool:
        return self.verdict not in ("start", "same") and not self.is_repeated


@dataclass(slots=True)
class Step:
    """One pass, and what it did to one graph.

    >>> import irdot
    >>> trace = irdot.trace_files(["samples/transformer.xml", "samples/transformer_fused.xml"])
    >>> step = trace.steps[1]
    >>> step.changed, step.growth, step.ops["Swish"], step.problem
    (True, -20, 4, None)
    """

    name: str
    graph: str  # the name of the graph that it ran on
    index: int = -1  # in order of completion, or the number of its dump
    nodes: int = 0  # the node count after the pass
    growth: int = 0  # the change in the node count
    ops: Mapping[str, int] = field(default_factory=dict)  # the change in each op's count
    diff: Diff | None = None  # None if unchanged; pruned to the neighbourhood of the changes
    errors: list[Finding] = field(default_factory=list)  # the new errors of `check`
    failure: StepFailure | None = None
    seconds: float | None = None
    depth: int = 0  # the number of enclosing steps
    numbers: StepVerification | None = None  # None without `verify`, or if the graph is unchanged

    @property
    def short_name(self) -> str:
        """The name without its C++ namespace."""
        _, _, name = self.name.rpartition("::")
        return name

    @property
    def changed(self) -> bool:
        """Whether the graph differs from before the pass, by the rules of `diff`."""
        return self.diff is not None

    @property
    def has_events(self) -> bool:
        """Whether the pass changed the graph, failed, or has a flagged verification verdict."""
        is_flagged = self.numbers is not None and self.numbers.is_flagged
        return self.changed or self.failure is not None or is_flagged

    @property
    def changes_numbers(self) -> bool:
        """Whether verification found different outputs. `numbers` shows whether it ran."""
        return self.numbers is not None and self.numbers.verification is not None

    @property
    def alarms(self) -> list[WeightAnomaly]:
        """The weight anomalies that the pass introduced; see `Diff.alarms`."""
        return self.diff.alarms if self.diff else []

    @property
    def rewrites(self) -> list[Rewrite]:
        """The rewrites that the pass applied; see `Diff.rewrites`."""
        return self.diff.rewrites if self.diff else []

    @property
    def facts(self) -> Sequence[MetadataChange]:
        """The changes to the model's opsets and metadata; see `Diff.facts`."""
        return self.diff.facts if self.diff else ()

    @property
    def problem(self) -> str | None:
        """`failure` as text: what the pass raised, or why its graph could not be read."""
        return lazy_reporting.format_failure(self.failure) if self.failure else None


class Timeline:
    """The initial and the current state of one graph of a trace."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.initial_node_count = graph.node_count
        self.initial_ops = self.ops = _count_ops(graph)
        self.initial_errors = list(check_graph(graph, errors_only=True)) if graph.nodes else []
        self.lineage = Lineage(graph)
        self.errors = set(map(self._identify_error, self.initial_errors))
        self._is_checked = bool(graph.nodes)  # whether `errors` is valid for `graph`
        self.caveats: list[SkippedComparison] = []

    def advance(self, graph: Graph, step: Step, step_index: int, options: DiffOptions) -> bool:
        """Advance to `graph`, which `step` produced, and store the changes in `step`.

        Returns whether the graph is provably unchanged, with nothing ignored or left uncompared.
        """
        is_same = True
        if not _is_unchanged(self.graph, graph):
            graph.reuse_topology(self.graph)
            # A shape that only one side has counts as a change here, since a pass inferred it.
            changes = compute_diff(self.graph, graph, options, is_next_state=True)
            # Pruning reads weights and may raise, so it precedes every change to this timeline.
            pruned = None if changes.same else _prune_changes(changes)
            self.caveats = self.caveats or changes.uncompared[:1]
            has_same_errors = pruned is not None and self._has_same_errors(changes)
            self.lineage.advance(changes, step_index, pruned)
            is_same = changes.same and not changes.uncompared and options == _DEFAULT_OPTIONS
            if pruned:
                step.diff = pruned
                self._record_counts(graph, step)
                if not has_same_errors:
                    self._record_errors(graph, step)
            self._is_checked = pruned is not None
        self.graph = graph
        return is_same

    def _record_counts(self, graph: Graph, step: Step) -> None:
        ops = _count_ops(graph)
        step.ops = {op: ops[op] - self.ops[op] for op in ops | self.ops if ops[op] != self.ops[op]}
        step.growth, self.ops = ops.total() - self.ops.total(), ops

    def _has_same_errors(self, changes: Diff) -> bool:
        """Return whether an incremental check around `changes` proves the errors unchanged."""
        scope = changes.scopes[0]
        if not scope.unchanged_keys or not self._is_checked or len(changes.scopes) > 1:
            return False
        if any(rule in NON_LOCAL_RULES for rule, _ in self.errors):  # any edit may have fixed one
            return False
        old = find_keys_to_recheck(scope.before, scope.before.nodes.keys() - scope.unchanged_keys)
        history_ids = {self.lineage.get_history_id(((), key)) for key in old}
        if any(history_id in history_ids for _, history_id in self.errors):
            return False
        new = {scope.pairs[key] for key in old if key in scope.pairs}.union(scope.added)
        return is_error_free_at(scope.after, find_keys_to_recheck(scope.after, new))

    def _record_errors(self, graph: Graph, step: Step) -> None:
        errors = check_graph(graph, errors_only=True)
        step.errors = [error for error in errors if self._identify_error(error) not in self.errors]
        self.errors = set(map(self._identify_error, errors))

    def _identify_error(self, error: Finding) -> tuple[str, int | None]:
        """Identify `error` by its rule and node history, so that a rename does not make it new."""
        history_id = None if error.node_id is None else self.lineage.get_history_id(error.node_id)
        return error.rule, history_id


def _prune_changes(changes: Diff) -> Diff:
    """Return the pruned `changes`, without layer errors if all are 0: that list is incomplete."""
    pruned = prune_diff(changes)
    if all(layer.error == 0 for layer in pruned.weights):
        pruned.explanation = pruned.explanation._replace(weights=[])
    return pruned


def _is_unchanged(before: Graph, after: Graph) -> bool:
    """Return whether the graphs are identical. Most passes change nothing; this avoids a diff."""
    return before is after or (
        before.nodes == after.nodes
        and before.invalid_edges == after.invalid_edges
        and has_same_metadata(before, after)
        and list(before.nodes) == list(after.nodes)
    )


def _count_ops(graph: Graph) -> Counter[str]:
    return Counter([node.op for node in graph.iter_all_nodes()])
