"""Dataflow analysis of whether NaN or inf in a constant is intended, as in a mask."""

from typing import Literal, NamedTuple

from irdot.analysis.checks.nonfinite_scan import ValueCounts
from irdot.dialects.infinity_semantics import InfinityUse, classify_infinity_use
from irdot.graph import Edge, Graph, Node, NodeId, Shape, SubgraphPath
from irdot.graph.traversal import get_producer_keys

NonFinitePattern = Literal[
    "nan",  # NaN in a constant of several elements
    "one nan",  # a constant of one element
    "one inf",  # a constant of one element, of either sign
    "all inf",  # of one sign
    "mask",  # 0 and -inf
    "masked scores",  # a matrix of -inf and finite values, such as a masked position bias
    "numbers",  # any other mixture with inf
]
# The patterns that are intended as the fill value of a Select, a Pad or a Concat.
_FILL_PATTERNS: tuple[NonFinitePattern, ...] = ("one nan", "one inf", "all inf", "mask")
# The patterns that are intended at the input of a softmax.
_MASK_PATTERNS: tuple[NonFinitePattern, ...] = ("mask", "masked scores")


class InputPort(NamedTuple):
    """An input port of a node anywhere in the model."""

    address: SubgraphPath
    node: Node
    port: int


def classify_nonfinite(counts: ValueCounts, shape: Shape) -> NonFinitePattern:
    if counts.nan:
        return "one nan" if counts.total == 1 else "nan"
    if counts.total in (counts.positive_inf, counts.negative_inf):
        return "one inf" if counts.total == 1 else "all inf"
    if counts.zero + counts.negative_inf == counts.total:
        return "mask"
    is_matrix = len([dim for dim in shape or () if dim != 1]) > 1
    return "masked scores" if is_matrix and not counts.positive_inf else "numbers"


class NonFiniteUseAnalysis:
    """A backward analysis: for each node, the first use that `pattern` in its output corrupts.

    Values propagate through constant ops, through data movement ops, and into bodies:

        MatMul(x, Multiply(Convert(w), scale))    inf in scale corrupts the MatMul
        Select(keep, scores, Broadcast(-inf))     a fill
        Softmax(Add(scores, Slice(mask)))         a mask, if it has -inf and 0
        Relu(Add(MatMul(x, w), b))                a bias, even if it has only -inf and 0
    """

    def __init__(self, model: Graph, pattern: NonFinitePattern) -> None:
        self._pattern = pattern
        self._invalid_uses: dict[NodeId, InputPort] = {}
        self._softmax_inputs: set[NodeId] = set()  # the nodes whose output reaches a softmax
        for scope in reversed(list(model.scopes())):  # bodies before their parents
            for node in reversed(scope.graph.order):
                for edge in reversed(scope.graph.consumers[node.key]):
                    self._visit_edge(scope.graph, scope.address, edge)

    def get_invalid_use(self, node_id: NodeId) -> InputPort | None:
        return self._invalid_uses.get(node_id)

    def _visit_edge(self, graph: Graph, address: SubgraphPath, edge: Edge) -> None:
        use = InputPort(address, graph.nodes[edge.target], edge.target_port)
        semantics = classify_infinity_use(use.node.spec, use.port)
        if semantics == "mask" or self._is_on_softmax_path(use, semantics):
            self._softmax_inputs.add((address, edge.source))
        invalid_use = (
            self._find_use_in_bodies(use)
            if use.node.bodies
            else self._find_use_at_port(graph, use, semantics)
        )
        if invalid_use:
            self._invalid_uses[address, edge.source] = invalid_use

    def _is_on_softmax_path(self, use: InputPort, semantics: InfinityUse) -> bool:
        is_propagated = semantics != "compute" or use.node.spec.shape_rule == "broadcast"
        return is_propagated and (use.address, use.node.key) in self._softmax_inputs

    def _find_use_in_bodies(self, use: InputPort) -> InputPort | None:
        for index, body in enumerate(use.node.bodies):
            body_address = (*use.address, (use.node.key, index))
            for entry in body.inputs:
                if entry.outer != use.port or entry.node is None:
                    continue
                if invalid_use := self.get_invalid_use((body_address, entry.node)):
                    return invalid_use
        return None

    def _find_use_at_port(
        self, graph: Graph, use: InputPort, semantics: InfinityUse
    ) -> InputPort | None:
        pattern, node = self._pattern, use.node
        downstream_use = self._invalid_uses.get((use.address, node.key))
        is_constant = node.key in graph.constants
        if semantics == "limit" or (semantics == "fill" and pattern in _FILL_PATTERNS):
            return None
        if semantics == "join" and pattern in _FILL_PATTERNS and not is_constant:
            return None
        if is_constant:
            return downstream_use
        if semantics in ("fill", "join", "move"):
            return use if downstream_use and use.port in node.spec.weight_ports else downstream_use
        if semantics == "add":
            is_intended = self._is_added_mask(graph, use)
        elif semantics == "mask":
            is_intended = pattern in _MASK_PATTERNS
        else:
            is_intended = semantics == "unknown" and pattern in ("one inf", "mask")
        return None if is_intended else use

    def _is_added_mask(self, graph: Graph, use: InputPort) -> bool:
        if (use.address, use.node.key) in self._softmax_inputs:
            return self._pattern in _MASK_PATTERNS
        addends = (graph.nodes[key] for key in get_producer_keys(use.node))
        return self._pattern == "mask" and not any(_has_weights(graph, node) for node in addends)


def _has_weights(graph: Graph, node: Node) -> bool:
    ports = [port for port in node.spec.weight_ports if port < len(node.inputs)]
    is_contraction = node.spec.family == "product"
    return is_contraction and any(node.inputs[port].source in graph.constants for port in ports)
