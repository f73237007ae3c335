"""A backtracking subgraph matcher."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from irdot.analysis.patterns.model_optimizer_patterns import (
    PatternEdgeList,
    PatternNodeList,
    from_lists,
)
from irdot.analysis.patterns.pattern import PatternEdge, PatternVariant
from irdot.analysis.patterns.syntax import parse_pattern
from irdot.errors import UsageError
from irdot.graph import Graph, Input, Node, Scope, SubgraphPath

ROOT = 0  # the index of the root among the pattern nodes

Binding = dict[int, Node]  # the graph node of each bound pattern node, by index


@dataclass(frozen=True, slots=True)
class Match:
    """One occurrence of a pattern, as `find` returns it and `rewrite` passes it on.

    ``match["x"]`` is the node with that label, and raises KeyError if there is none.

    Attributes:
        root: The node that the outermost op of the pattern matched.
        nodes: The root, then the other nodes, without those that only a wildcard matched.
        inputs: The tensors that enter the match from outside, those of wildcards first.
        labels: The node of each label.
        path: The names of the enclosing parent nodes, outermost first.
        address: The body that contains the match, for `Graph.get_subgraph`.

    >>> import irdot
    >>> match = irdot.find("samples/transformer.xml", "Multiply($x, Sigmoid($x))")[0]
    >>> [node.op for node in match.nodes]
    ['Multiply', 'Sigmoid']
    >>> [input_port.source for input_port in match.inputs] == [match["x"].key]
    True
    """

    root: Node
    nodes: tuple[Node, ...]
    inputs: tuple[Input, ...]
    labels: Mapping[str, Node]
    path: tuple[str, ...] = ()
    address: SubgraphPath = ()

    def __getitem__(self, label: str) -> Node:
        return self.labels[label]


class MatchFailure(NamedTuple):
    """An edge of the pattern that a search could not follow."""

    binding: Binding  # the pattern nodes that were bound before `edge`
    edge: PatternEdge
    node: Node | None  # the candidate at the other endpoint, if any
    mismatch: str  # such as "is Tanh, not Sigmoid"


def compile_pattern(
    pattern: str | None, nodes: PatternNodeList | None = None, edges: PatternEdgeList = ()
) -> list[PatternMatcher]:
    """Return a matcher for each variant of `pattern`, or of `nodes` and `edges`."""
    if (pattern is None) == (nodes is None):
        raise UsageError("give either a pattern, or nodes and edges")
    variants = from_lists(nodes or (), edges) if pattern is None else parse_pattern(pattern)
    return [PatternMatcher(variant) for variant in variants]


def find_matches(graph: Graph, matchers: list[PatternMatcher]) -> list[Match]:
    """Return the matches in `graph` and in all its bodies."""
    return [match for scope in graph.scopes() for match in iter_matches(scope, matchers)]


def iter_matches(scope: Scope, matchers: list[PatternMatcher]) -> Iterator[Match]:
    """Yield the matches in `scope`, once each even if several variants find them."""
    for root in scope.graph.order:
        seen: set[tuple[int, ...] | frozenset[int]] = set()
        for matcher in matchers:
            for binding in matcher.search(scope.graph, root):
                match = matcher.build_match(scope, binding)
                identity = (
                    tuple(binding[index].key for index in range(len(binding)))
                    if matcher.variant.is_injective
                    else frozenset([node.key for node in match.nodes])
                )
                if identity not in seen:
                    seen.add(identity)
                    yield match


class PatternMatcher:
    """Binds pattern nodes edge by edge, outward from the root, and backtracks on a mismatch."""

    def __init__(self, variant: PatternVariant) -> None:
        self.variant = variant
        self._plan = _plan_edge_order(variant)

    def search(self, graph: Graph, root: Node) -> Iterator[Binding]:
        """Yield every binding of the pattern that has `root` as its root."""
        if self.find_mismatch(graph, ROOT, root) is None:
            yield from self.extend_binding(graph, {ROOT: root})

    def find_mismatch(self, graph: Graph, index: int, node: Node) -> str | None:
        """Return why `node` does not match the pattern node `index`, or None if it matches."""
        for condition in self.variant.nodes[index].conditions:
            if (mismatch := condition.find_mismatch(graph, node)) is not None:
                return mismatch
        return None

    def extend_binding(
        self,
        graph: Graph,
        binding: Binding,
        step: int = 0,
        on_failure: Callable[[MatchFailure], None] | None = None,
    ) -> Iterator[Binding]:
        """Yield every completion of `binding`, which covers the first `step` planned edges."""
        if step == len(self._plan):
            yield binding
            return
        edge = self._plan[step]
        if edge.target in binding:
            index, candidates = edge.source, _find_producers(graph, binding[edge.target], edge)
        else:
            index, candidates = edge.target, _find_consumers(graph, binding[edge.source], edge)
        if on_failure and not candidates:
            on_failure(MatchFailure(binding, edge, None, "is missing"))
        for node in candidates:
            if index in binding and binding[index].key != node.key:
                mismatch: str | None = "is not the node that its label stands for"
            elif index in binding:
                mismatch = self._check_same_output(binding, edge)
            elif self.variant.is_injective and any(node.key == n.key for n in binding.values()):
                mismatch = "is matched already"
            else:
                mismatch = self.find_mismatch(graph, index, node)
            if mismatch is None:
                yield from self.extend_binding(
                    graph, {**binding, index: node}, step + 1, on_failure
                )
            elif on_failure:
                on_failure(MatchFailure(binding, edge, node, mismatch))

    def _check_same_output(self, binding: Binding, edge: PatternEdge) -> str | None:
        """Return a mismatch if a wildcard label binds two outputs of a node, as of a Split."""
        if self.variant.is_injective or self.variant.nodes[edge.source].conditions:
            return None
        followed = self._plan[: self._plan.index(edge) + 1]
        uses = [use for use in followed if use.source == edge.source]
        ports = {binding[use.target].inputs[use.target_port or 0].port for use in uses}
        return (
            None if len(ports) == 1 else "is another output of the node that its label stands for"
        )

    def build_match(self, scope: Scope, binding: Binding) -> Match:
        pattern = self.variant.nodes
        nodes = {
            binding[index].key: binding[index]
            for index, pattern_node in enumerate(pattern)
            if pattern_node.conditions or index == ROOT
        }
        input_ports = [
            binding[edge.target].inputs[edge.target_port]
            for edge in self.variant.edges
            if edge.target_port is not None and not pattern[edge.source].conditions
        ]
        input_ports += [
            input_port
            for node in reversed(nodes.values())
            for input_port in node.inputs
            if input_port.source not in nodes and input_port.source is not None
        ]
        inputs = dict.fromkeys(Input(port.source, port.port) for port in input_ports)
        return Match(
            root=binding[ROOT],
            nodes=tuple(nodes.values()),
            inputs=tuple(inputs),
            labels={label: binding[i] for i, node in enumerate(pattern) for label in node.labels},
            path=scope.path,
            address=scope.address,
        )


def _plan_edge_order(variant: PatternVariant) -> list[PatternEdge]:
    """Return the edges of `variant`, each adjacent to the root or to an earlier edge.

    Upstream edges come first: an input has one producer, but an output may have many consumers.
    """
    plan = []
    reached, remaining = {ROOT}, list(variant.edges)
    while adjacent := (
        [edge for edge in remaining if edge.target in reached]
        or [edge for edge in remaining if edge.source in reached]
    ):
        edge = adjacent[0]
        remaining.remove(edge)
        reached |= {edge.source, edge.target}
        plan.append(edge)
    if len(reached) < len(variant.nodes):
        raise UsageError("the nodes of a pattern must be connected by its edges")
    return plan


def _find_producers(graph: Graph, node: Node, pattern_edge: PatternEdge) -> list[Node]:
    port = pattern_edge.target_port
    keys = [
        input_port.source
        for input_port in (node.inputs if port is None else node.inputs[port : port + 1])
        if input_port.source is not None and pattern_edge.source_port in (None, input_port.port)
    ]
    return [graph.nodes[key] for key in dict.fromkeys(keys)]


def _find_consumers(graph: Graph, node: Node, pattern_edge: PatternEdge) -> list[Node]:
    keys = [
        edge.target
        for edge in graph.consumers[node.key]
        if pattern_edge.target_port in (None, edge.target_port)
        and pattern_edge.source_port in (None, edge.source_port)
    ]
    return [graph.nodes[key] for key in dict.fromkeys(keys)]
