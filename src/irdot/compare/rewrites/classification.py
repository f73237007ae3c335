"""Classification of each change group into a rewrite descriptor."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from irdot.analysis.constants.affine_chains import is_layer
from irdot.analysis.constants.constant_operands import ConstantOperand, iter_constant_operands
from irdot.compare.changes.field_changes import ABSENT
from irdot.compare.changes.scope_diff import CONTROL_PORT
from irdot.compare.rewrites.canonical_attributes import (
    AttributeChange,
    NodeAttributes,
    collect_attributes,
    diff_attribute_sets,
    diff_attributes,
    is_attribute_operand,
    read_attribute_value,
)
from irdot.compare.rewrites.change_clusters import SIDES, ChangeClusters, Side
from irdot.compare.rewrites.cluster_inputs import find_cluster_inputs
from irdot.compare.rewrites.code_motion import OpMove
from irdot.compare.rewrites.constant_classification import (
    classify_operand,
    classify_unmatched_constants,
    sort_operand_changes,
)
from irdot.compare.rewrites.grouping import ChangeGroup
from irdot.compare.rewrites.module_paths import get_module_path
from irdot.compare.rewrites.node_classification import NodeClassifier
from irdot.compare.rewrites.quantizer_checks import find_quantizer_anomalies
from irdot.compare.rewrites.redundant_ops import RedundancyAnalysis
from irdot.compare.rewrites.rewrite_descriptors import (
    EdgeDescriptor,
    EdgeKind,
    OpCountDescriptor,
    OpCounts,
    OpDescriptor,
    RewriteDescriptor,
    RewriteDetail,
    UnmatchedInputs,
    UnmatchedOperand,
)
from irdot.compare.rewrites.rewrite_instances import RewriteInstance
from irdot.compare.rewrites.topology_outliers import TopologyHash, compute_topology_hash
from irdot.compare.weights.small_constants import SmallOperandReader
from irdot.graph import Graph, Node
from irdot.graph.traversal import get_producer_keys
from irdot.graph.value_kinds import ValueKind, classify_values


class RewriteClassifier:
    """Computes the descriptors of the change groups of one scope."""

    def __init__(self, clusters: ChangeClusters, values: SmallOperandReader) -> None:
        self._clusters, self._scope, self._values = clusters, clusters.scope, values
        self._redundancy = RedundancyAnalysis(clusters, values)
        self._node_classifier = NodeClassifier(clusters, values)

    def classify_group(self, group: ChangeGroup, move: OpMove | None) -> RewriteDescriptor:
        """Return the descriptor of `group`, which is the result of `move` if that is given."""
        scope, instance = self._scope, group.instance
        if move:
            return self._classify_move(move)
        if group.node is not None:
            descriptor = self._node_classifier.classify_group(group, group.node)
            descriptor.is_on_shapes = (
                descriptor.kind == "types_followed"
                and self._value_kinds["before"][group.node] == "shape"
            )
            return descriptor
        if group.is_operand_change:
            return classify_operand(group, self._values)
        old = _select_main_ops(scope.before, instance.old)
        new = _select_main_ops(scope.after, instance.new)
        if (old or new) and all(node.spec.is_side_effect_only for node in old + new):
            return OpCountDescriptor(
                "statements_changed", (new or old)[-1].name, _count_ops(old), _count_ops(new)
            )
        if old or new:
            descriptor = self._classify_ops(group, old, new)
        elif instance.old or instance.new:
            descriptor = classify_unmatched_constants(
                instance, self._clusters, self._diff_boundary_constants(instance)
            )
        else:
            descriptor = self._classify_edges(instance)
        if not instance.new and self._redundancy.is_redundant(instance):
            return OpCountDescriptor(
                "duplicates_removed",
                descriptor.node_name,
                _count_ops(old),
                module_path=descriptor.module_path,
            )
        is_suspect = descriptor.kind in ("operands_swapped", "input_rewired")
        descriptor.is_on_shapes = not is_suspect and self._is_on_shapes(instance)
        return descriptor

    def _classify_move(self, move: OpMove) -> OpDescriptor:
        old = self._collect_attributes("before", move.old)
        new = self._collect_attributes("after", move.new)
        return OpDescriptor(
            "moved",
            move.new.name,
            old_ops=_count_ops([move.old]),
            new_ops=_count_ops(move.crossed),
            details=tuple(diff_attribute_sets([old], [new])),
            module_path=get_module_path(self._scope.after, move.new),
        )

    def _classify_ops(self, group: ChangeGroup, old: list[Node], new: list[Node]) -> OpDescriptor:
        """Classify a group with the non-constant ops `old` and `new`.

            before                      after
            x -> Sigmoid -> Multiply    x -> Swish           replaced
            x -> Relu -> y              x -> y               removed
            x -> ShapeOf -> y           Const -> y           folded
            x -> y                      x -> Relu -> y       inserted
            x -> y                      x -> y, x -> Relu    added

        New ops that replace a constant and have no external data input are "unfolded".
        """
        scope, instance, keys_before = self._scope, group.instance, self._clusters.keys_before
        descriptor = OpDescriptor(
            "replaced" if new else "removed",
            (new or old)[-1].name,
            old_ops=_count_ops(old),
            new_ops=_count_ops(new),
            details=self._collect_details(group, old, new)
            + self._diff_boundary_constants(instance),
            operands=sort_operand_changes(group, self._values),
            ports=_collect_connected_operands(new),
            module_path=_select_module_path(scope.before, old)
            or _select_module_path(scope.after, new),
        )
        consumes_constant = any(
            edge.source in scope.after.constants for edge in instance.edges_added
        )
        members, constants = set(instance.new), scope.after.constants
        producers = (key for node in new for key in get_producer_keys(node))
        producer = next(
            (key for key in producers if key not in members and key not in constants), None
        )
        if old and not new and (consumes_constant or instance.new):
            descriptor.kind, descriptor.constant_op = "folded", scope.after.dialect_spec.constant_op
        elif old:
            descriptor.relation, descriptor.sites = "at", tuple([node.key for node in old])
            descriptor.topology = self._compute_topology(instance) if new else None
        elif producer is None and instance.old:
            descriptor.kind = "unfolded"
            descriptor.constant_op = scope.before.nodes[instance.old[-1]].op
        else:
            consumers = (edge.target for node in new for edge in scope.after.consumers[node.key])
            is_inline = producer is not None and not members.issuperset(consumers)
            descriptor.kind, descriptor.relation = "inserted" if is_inline else "added", "after"
            descriptor.sites = (keys_before[producer],) if producer in keys_before else ()
        return descriptor

    def _compute_topology(self, instance: RewriteInstance) -> TopologyHash | None:
        sides = (self._scope.before, instance.old), (self._scope.after, instance.new)
        if not all(graph.has_ports for graph, _ in sides):
            return None
        old, new = (
            [graph.nodes[key] for key in keys if key not in graph.constants]
            for graph, keys in sides
        )
        return compute_topology_hash(self._clusters, old, new, self._value_kinds)

    def _collect_attributes(
        self, side: Side, node: Node, excluded_ports: tuple[int, ...] = ()
    ) -> NodeAttributes:
        return collect_attributes(
            self._clusters.get_graph(side), node, self._values, excluded_ports
        )

    def _collect_details(
        self, group: ChangeGroup, old: list[Node], new: list[Node]
    ) -> tuple[RewriteDetail, ...]:
        """Return the differences in inputs, operands and attributes between `old` and `new`.

        A removed non-float attribute of a replaced op is omitted, unless the op has an equivalent.
        """
        after, all_ops = self._scope.after, (old, new)
        param_keys = {node.key for pair in group.pairs for node in pair.new.quantization.nodes}

        def collect_new_attributes(node: Node) -> NodeAttributes:
            ports = tuple(
                o.port for o in iter_constant_operands(after, node) if o.producer.key in param_keys
            )
            return self._collect_attributes("after", node, ports)

        details: list[RewriteDetail] = []
        for a, b in self._match_equivalent_ops(old, new):
            details += diff_attributes(
                self._collect_attributes("before", a), collect_new_attributes(b)
            )
            old, new = [n for n in old if n is not a], [n for n in new if n is not b]
        old_attributes = [self._collect_attributes("before", node) for node in old]
        for change in diff_attribute_sets(old_attributes, list(map(collect_new_attributes, new))):
            is_removed_non_float = change.new is ABSENT and not isinstance(change.old, float)
            if not is_removed_non_float or not group.instance.new:
                details.append(change)
        if self._values.may_read:
            details += find_quantizer_anomalies(after, *all_ops)
        details = [*self._iter_unmatched_inputs(*all_ops), *details]
        return tuple(dict.fromkeys([*self._iter_unmatched_operands(group), *details]))

    def _iter_unmatched_inputs(self, old: list[Node], new: list[Node]) -> Iterator[UnmatchedInputs]:
        """Yield the count of data inputs that only `old` consumes, and of those only `new` does."""
        if old and new:
            before, after = (
                find_cluster_inputs(self._clusters, side, nodes, self._value_kinds[side])
                for side, nodes in zip(SIDES, (old, new))
            )
            for side, inputs, other in zip(SIDES, (before, after), (after, before)):
                if unmatched := inputs.definite - other.definite - other.possible:
                    yield UnmatchedInputs(side, len(unmatched))

    def _iter_unmatched_operands(self, group: ChangeGroup) -> Iterator[UnmatchedOperand]:
        """Yield the unmatched operands, such as a lost bias; none if a layer was rescaled."""
        if group.unmatched is None or any(pair.is_rescaled for pair in group.pairs):
            return
        for side, unmatched in zip(SIDES, group.unmatched):
            for operand in unmatched:
                is_reported = is_attribute_operand(operand) or operand.is_quantization_param
                if not is_reported and operand.role != "constant":
                    yield UnmatchedOperand(
                        side, operand.role, self._values.find_fill_value(operand)
                    )

    def _match_equivalent_ops(self, old: list[Node], new: list[Node]) -> list[tuple[Node, Node]]:
        """Return the pairs from `old` and `new` whose attributes are expected to be equal."""
        scope, by_key = self._scope, {node.key: node for node in new}
        pairs = [(a, by_key[scope.pairs[a.key]]) for a in old if scope.pairs.get(a.key) in by_key]
        pairs = [(a, b) for a, b in pairs if _are_equivalent_ops(a, b)]
        old_layers = [node for node in old if is_layer(scope.before, node)] or old
        new_layers = [node for node in new if is_layer(scope.after, node)] or new
        if pairs or len(old_layers) != 1 or len(new_layers) != 1:
            return pairs
        return [(a, b) for a, b in zip(old_layers, new_layers) if _are_equivalent_ops(a, b)]

    def _diff_boundary_constants(self, instance: RewriteInstance) -> tuple[AttributeChange, ...]:
        """Return the small constants that nodes outside `instance` consume before and after."""
        changes = []
        for side, edges in zip(SIDES, (instance.edges_removed, instance.edges_added)):
            graph = self._clusters.get_graph(side)
            keys = instance.old if side == "before" else instance.new
            for edge in [*edges, *[edge for key in keys for edge in graph.consumers[key][:1]]]:
                if (
                    edge.source in graph.constants
                    and edge.target_port != CONTROL_PORT
                    and self._clusters.get_ref(edge.target, side) not in self._clusters.structural
                ):
                    operand = ConstantOperand(
                        graph, graph.nodes[edge.target], edge.target_port, graph.nodes[edge.source]
                    )
                    if (value := read_attribute_value(operand, self._values)) is not None:
                        sides = (value, ABSENT) if side == "before" else (ABSENT, value)
                        changes.append(AttributeChange(operand.name or "", *sides))
        return tuple(dict.fromkeys(changes))

    def _classify_edges(self, instance: RewriteInstance) -> EdgeDescriptor:
        scope, removed, added = self._scope, instance.edges_removed, instance.edges_added
        edge = (removed or added)[0]
        key = edge.target if removed else self._clusters.keys_before[edge.target]
        node = scope.before.nodes[key]
        old_producers = Counter((scope.pairs.get(e.source), e.source_port) for e in removed)
        new_producers = Counter((e.source, e.source_port) for e in added)
        kind: EdgeKind
        if old_producers == new_producers:
            kind = "operands_swapped"
        elif edge.target_port == CONTROL_PORT:
            kind = "control_edges_changed"
        elif removed and added:
            kind = "input_rewired"
        else:
            kind = "input_disconnected" if removed else "input_connected"
        details = () if kind == "operands_swapped" else self._diff_boundary_constants(instance)
        return EdgeDescriptor(
            kind, node.name, node.op, details, module_path=get_module_path(scope.before, node)
        )

    def _is_on_shapes(self, instance: RewriteInstance) -> bool:
        """Return whether `instance` affects shape arithmetic, and no data-dependent node."""
        kinds: set[ValueKind] = set()
        for side, keys, edges in (
            ("before", instance.old, instance.edges_removed),
            ("after", instance.new, instance.edges_added),
        ):
            members, value_kinds = set(keys), self._value_kinds[side]
            kinds.update(value_kinds[key] for key in keys)
            kinds.update(
                "shape" if value_kinds[e.target] == "shape" else value_kinds[e.source]
                for e in edges
                if e.target not in members
            )
        return "shape" in kinds and "data" not in kinds

    @cached_property
    def _value_kinds(self) -> dict[str, dict[int, ValueKind]]:
        return {side: classify_values(self._clusters.get_graph(side)) for side in SIDES}


def _select_main_ops(graph: Graph, keys: list[int]) -> list[Node]:
    """Return the non-constant nodes of `keys`, without identity ops unless no others remain."""
    ops = [graph.nodes[key] for key in keys if key not in graph.constants]
    return [node for node in ops if not node.spec.is_identity] or ops


def _count_ops(nodes: list[Node]) -> OpCounts:
    return tuple(Counter([node.op for node in nodes]).items())


def _collect_connected_operands(nodes: list[Node]) -> frozenset[str]:
    return frozenset(
        name
        for node in nodes
        for port, input_port in enumerate(node.inputs)
        if input_port.source is not None and (name := node.spec.get_operand_name(port))
    )


def _are_equivalent_ops(old: Node, new: Node) -> bool:
    """Return whether the attributes of `old` have the same meaning on `new`."""
    formulas = {old.spec.mac_formula, new.spec.mac_formula}
    return (
        old.spec.canonical_name == new.spec.canonical_name
        or formulas <= {"matmul", "linear"}
        or formulas == {"convolution"}
    )


def _select_module_path(graph: Graph, nodes: list[Node]) -> str:
    """Return the module path of the only layer in `nodes`, or else of the last op with a path."""
    layers = [node for node in nodes if is_layer(graph, node)]
    if len(layers) == 1:
        nodes = layers
    return next(filter(None, (get_module_path(graph, node) for node in reversed(nodes))), "")
