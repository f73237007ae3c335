"""Merging of the diagnostics of a format's own validator with those of the built-in rules."""

from collections.abc import Iterator
from typing import NamedTuple

from irdot.analysis.checks.finding import RuleViolation, Violations
from irdot.formats.registry import get_source_format
from irdot.graph import Graph, SubgraphPath, WeightFile

# A graph that violates one of these is too malformed for an external validator.
_MALFORMED_GRAPH_RULES = ("dangling-edge", "doubly-fed-input", "cycle", "port-map", "empty-graph")


class BuiltinViolations(NamedTuple):
    """The violations in one graph, by the module that defines the rule."""

    structure: list[RuleViolation]
    tensors: list[RuleViolation]
    shapes: list[RuleViolation]


def merge_validator_results(
    graph: Graph, builtin: dict[SubgraphPath, BuiltinViolations]
) -> Violations:
    """Return `builtin` merged with the validator's diagnostics, reporting each cause once.

    If both report an error at a node, the built-in message is kept, since it has the shapes. Shape
    violations on a tensor that the validator could not infer are dropped as possibly spurious.
    """
    is_malformed = any(
        f.rule in _MALFORMED_GRAPH_RULES for entry in builtin.values() for f in entry.structure
    )
    validate = get_source_format(graph).validate
    diagnostics = validate(graph, not is_malformed) if validate else []
    uninferred_ids = [d.node_id for d in diagnostics if d.has_unreliable_types and d.node_id]
    violations: Violations = {}
    for address, (structure, tensors, shapes) in builtin.items():
        uninferred_keys = {key for path, key in uninferred_ids if path == address}
        tainted = _find_tainted_nodes(graph.get_subgraph(address), uninferred_keys)
        reliable_shapes = [violation for violation in shapes if violation.key not in tainted]
        violations[address] = [*structure, *tensors, *reliable_shapes]
    error_node_ids = {
        (path, f.key) for path in violations for f in violations[path] if f.severity == "error"
    }
    for diagnostic in diagnostics:
        address, key = diagnostic.node_id or ((), None)
        if diagnostic.severity != "error" or diagnostic.node_id not in error_node_ids:
            violations[address].append(
                RuleViolation(diagnostic.rule, key, diagnostic.message, None, diagnostic.severity)
            )
    return violations


def find_lfs_pointers(graph: Graph) -> Iterator[tuple[SubgraphPath, RuleViolation]]:
    """Yield a warning for each weight file that is a Git LFS pointer, at its first constant."""
    if get_source_format(graph).validate:  # the validator reports them as missing files
        return
    seen_files = set()
    for scope in graph.scopes():
        for node in scope.graph.nodes.values():
            for blob in node.weights.values():
                if isinstance(blob.store, WeightFile) and blob.store not in seen_files:
                    seen_files.add(blob.store)
                    if (cause := blob.explain_unreadable()).kind == "lfs_pointer":
                        message = f"{cause}; run `git lfs pull`"
                        violation = RuleViolation(
                            "missing-weights", node.key, message, None, "warning"
                        )
                        yield scope.address, violation


def _find_tainted_nodes(graph: Graph, uninferred: set[int]) -> set[int]:
    """Return the consumers of `uninferred` nodes, and of tensors that inherit their types."""
    unreliable, tainted = set(uninferred), set()
    for node in graph.order if uninferred else ():
        input_types = [
            graph.get_input_tensor(input_port).type
            for input_port in node.inputs
            if input_port.source in unreliable
        ]
        if input_types:
            tainted.add(node.key)
            if any(tensor.type in input_types for tensor in node.outputs):
                unreliable.add(node.key)
    return tainted
