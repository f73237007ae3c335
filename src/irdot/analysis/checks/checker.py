"""The driver that runs every rule on a model and its bodies."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, overload

from irdot import lazy_reporting
from irdot.analysis.checks import external_validators, shapes, structure, tensors
from irdot.analysis.checks.finding import Finding, RuleViolation, Severity, Unscanned, Violations
from irdot.graph import Graph, Scope
from irdot.support.memory_control import suspend_gc


class Check(Sequence[Finding]):
    """The findings of one model, with causes before their consequences and notes last."""

    def __init__(
        self,
        title: str,
        findings: list[Finding],
        tensors: int,
        shaped: int,
        scanned: bool = False,
        unscanned: Unscanned | None = None,
    ) -> None:
        self.title = title
        self.findings = findings
        self.tensors = tensors  # the number of tensors in the model
        self.shaped = shaped  # the number of tensors with a known rank
        self.scanned = scanned  # whether a scan for NaN and inf was requested
        self.unscanned = unscanned  # the constants that the scan could not read

    @overload
    def __getitem__(self, index: int) -> Finding: ...
    @overload
    def __getitem__(self, index: slice) -> list[Finding]: ...
    def __getitem__(self, index: Any) -> Any:
        return self.findings[index]

    def __len__(self) -> int:
        return len(self.findings)

    def __repr__(self) -> str:
        return lazy_reporting.format_check(self)

    def of(self, severity: Severity) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == severity]

    @property
    def ok(self) -> bool:
        """Whether there is no error."""
        return not self.of("error")


def check_graph(
    graph: Graph,
    *,
    errors_only: bool = False,
    weights: bool = False,
    progress: Callable[[int, int], None] | None = None,
    known_violations: Violations | None = None,
) -> Check:
    """Run all rules on `graph`. Constants are scanned for NaN and inf only if `weights` is set.

    `progress` receives the scanned and total bytes. `known_violations` is a cached result of
    `find_violations(graph)`.
    """
    with suspend_gc():
        scopes = list(graph.scopes())
        violations = {
            address: list(scope_violations)
            for address, scope_violations in (known_violations or find_violations(graph)).items()
        }
        for address, violation in external_validators.find_lfs_pointers(graph):
            violations[address].append(violation)
        unscanned = None
        if weights:
            from irdot.analysis.checks.weights import check_weights

            weight_violations, unscanned = check_weights(graph, progress)
            for address, scope_violations in weight_violations.items():
                violations[address] += scope_violations
        findings = [
            f for s in scopes for f in _iter_findings(s, violations[s.address], errors_only)
        ]
        findings.sort(key=lambda finding: finding.severity == "note")
        has_shape = [
            t.shape is not None for s in scopes for n in s.graph.nodes.values() for t in n.outputs
        ]
    return Check(graph.title, findings, len(has_shape), sum(has_shape), weights, unscanned)


def find_violations(graph: Graph) -> Violations:
    """Return the violations in each subgraph, except non-finite weights and structure warnings."""
    with suspend_gc():
        read_variables = {name for name, variable in graph.variables.items() if variable.reads}
        builtin = {
            scope.address: external_validators.BuiltinViolations(
                list(structure.find_structure_errors(scope, read_variables)),
                list(tensors.find_tensor_violations(scope.graph)),
                list(shapes.find_shape_violations(scope.graph)),
            )
            for scope in graph.scopes()
        }
        return external_validators.merge_validator_results(graph, builtin)


def _iter_findings(
    scope: Scope, violations: list[RuleViolation], errors_only: bool
) -> Iterator[Finding]:
    graph = scope.graph
    if errors_only:
        violations = [violation for violation in violations if violation.severity == "error"]
    if violations:
        position: dict[int | None, int] = {node.key: i for i, node in enumerate(graph.order)}
        violations.sort(key=lambda violation: position.get(violation.key, -1))
    if not errors_only:
        # Dead nodes are often the consequence of a missing edge, so they are reported last.
        violations = [*violations, *structure.find_structure_warnings(scope)]
    for rule, key, message, port, severity in violations:
        if key is None:
            yield Finding(rule, severity, None, message, path=scope.path)
        else:
            node, node_id = graph.nodes[key], (scope.address, key)
            yield Finding(
                rule, severity, node.name, message, port, node.op, scope.path, node_id, node.made_at
            )
