"""Builds the boxes of an overview: titles, op summaries, output types and parameter counts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from irdot.analysis.statistics.parameters import iter_model_constants
from irdot.analysis.statistics.weight_sizes import ConstantSize
from irdot.analysis.structure.module_tree.module_assignment import ModuleLevels
from irdot.analysis.structure.module_tree.tree import Cluster
from irdot.dialects.generated_names import is_generated, parse_module_classes, strip_framework_op
from irdot.draw.overview.annotations import MAX_LINE_CHARS, AnnotationAggregator
from irdot.draw.scene import colors
from irdot.draw.scene.attribute_labels import format_node_tooltip
from irdot.draw.scene.elements import PADDING, Box, Row, compute_box_height, make_row
from irdot.draw.scene.font_metrics import measure_text
from irdot.draw.view import Coloring, View
from irdot.graph import Node, SubgraphPath, Tensor
from irdot.graph.module_path import split_index
from irdot.report.module_ranges import format_module_ranges
from irdot.support.text_formatting import (
    escape_unprintable,
    format_count,
    format_list,
    format_si,
    truncate_middle,
)

_MAX_TITLE_CHARS = 40
_MAX_RANGE_CHARS = _MAX_TITLE_CHARS - 4  # leaves space for the count, as in "x12 "
_MIN_WIDTH = 112  # pixels
_MAX_CLASS_LOOKUPS = 8  # nodes per module whose metadata is searched for its class name
_MIN_DTYPE_FRACTION = 0.02  # of a box's parameters; rarer dtypes are not listed
# The op families, most significant first.
_FAMILY_PRIORITY = (
    "product",
    "normalization",
    "reduction",
    "activation",
    "other",
    "quantization",
    "layout",
)


class OverviewBoxBuilder:
    """Builds the boxes of one graph. A box represents one cluster, or one per repeat instance."""

    def __init__(self, view: View, address: SubgraphPath, coloring: Coloring | None) -> None:
        self._view, self._address = view, address
        self._aggregator = AnnotationAggregator(view, address, coloring)
        self._graph = view.graph.get_subgraph(address)

    def build_box(self, clusters: Sequence[Cluster], parent_path: ModuleLevels) -> Box:
        """Return a box with the statistics of the first cluster and the annotations of all."""
        cluster = clusters[0]
        main_node = min(self._get_nodes(cluster), key=_get_op_priority)
        annotation, notes = self._aggregator.summarize_annotations(clusters)
        title = self._format_title(cluster, parent_path)
        rows = [
            *self._iter_description_rows(cluster, main_node, title),
            *self._iter_output_rows(cluster),
            *self._iter_count_rows(clusters),
        ]
        color, labels = self._aggregator.choose_color(clusters, main_node, annotation)
        prefix = colors.ANNOTATION_PREFIXES[annotation] if annotation else ""
        title = truncate_middle(escape_unprintable(prefix + title), _MAX_TITLE_CHARS)
        rows += labels + notes
        tooltip = (
            format_node_tooltip(main_node)
            if cluster.kind == "op"
            else [self._format_full_name(clusters)]
        )
        max_width = max([measure_text(title, bold=True), *[row.width for row in rows]])
        return Box(
            "card",
            width=max(_MIN_WIDTH, max_width + 2 * PADDING),
            height=compute_box_height(len(rows)),
            title=title,
            rows=rows,
            tooltip="\n".join(map(escape_unprintable, tooltip)),
            color=color,
            annotation_kind=annotation,
            label=title,
            node_id=(self._address, main_node.key),
        )

    def build_expanded_box(self, clusters: Sequence[Cluster], parent_path: ModuleLevels) -> Box:
        """Return the box that surrounds the children of the first cluster."""
        cluster = clusters[0]
        title = truncate_middle(
            escape_unprintable(self._format_title(cluster, parent_path)), 2 * _MAX_TITLE_CHARS
        )
        rows = (
            [make_row(self._format_repeat_parameters(cluster), "name")]
            if cluster.kind == "repeat"
            else []
        )
        if name := self._find_module_class(cluster):
            title += f"  ({truncate_middle(escape_unprintable(name), _MAX_TITLE_CHARS)})"
        instances = (
            [i.keys for member in clusters for i in member.children]
            if cluster.kind == "repeat"
            else ()
        )
        return Box(
            "frame",
            title=title,
            rows=rows,
            tooltip=escape_unprintable(self._format_full_name(clusters)),
            label=title,
            instances=instances,
        )

    def _format_repeat_parameters(self, repeat: Cluster) -> str:
        counts = [self._count_parameters(instance).total() for instance in repeat.children]
        if not any(counts):
            return "one instance is drawn"
        total = format_si(sum(counts))
        if len(set(counts)) > 1:
            return f"{total} parameters in total"
        return f"{format_si(counts[0])} parameters each, {total} in total"

    def _format_title(self, cluster: Cluster, parent_path: ModuleLevels) -> str:
        """Return the module path relative to `parent_path`, or else a summary of the ops."""
        if cluster.kind in ("inputs", "outputs"):
            return format_count(len(cluster.keys), cluster.kind.removesuffix("s"))
        if cluster.kind == "repeat":
            return f"x{len(cluster.children)}  {self._format_ranges(cluster, parent_path)}"
        if cluster.kind == "op" and self._graph.nodes[cluster.keys[0]].role in ("input", "output"):
            return self._get_io_name(cluster.keys[0])
        if cluster.kind != "group" and cluster.path[len(parent_path) :]:
            return ".".join(cluster.path[len(parent_path) :])
        if cluster.kind == "group" and (names := self._collect_module_names(cluster, parent_path)):
            return " … ".join(dict.fromkeys((names[0], names[-1])))
        return self._format_ops(cluster, 3, _MAX_TITLE_CHARS)

    def _format_full_name(self, clusters: Sequence[Cluster]) -> str:
        names = [
            member.name
            for cluster in clusters
            for member in self._collect_members(cluster)
            if member.name
        ]
        if clusters[0].kind in ("inputs", "outputs"):
            return format_list([self._get_io_name(key) for key in clusters[0].keys], 20)
        if names and (clusters[0].kind != "group" or set(names) != {clusters[0].name}):
            return format_list(list(dict.fromkeys(names)), 3)
        first, last = (self._graph.nodes[clusters[0].keys[index]].name for index in (0, -1))
        return f"{first} … {last}"

    def _collect_members(self, cluster: Cluster) -> list[Cluster]:
        """Return the modules and ops that a group or a repeat consists of, recursively."""
        if cluster.kind != "repeat" and not is_module_group(cluster):
            return [cluster]
        return [member for child in cluster.children for member in self._collect_members(child)]

    def _collect_module_names(self, cluster: Cluster, parent_path: ModuleLevels) -> list[str]:
        """Return the names of the submodules of a group or a repeat, relative to `parent_path`."""
        return [
            ".".join(member.path[len(parent_path) :])
            for member in self._collect_members(cluster)
            if member.path[len(cluster.path) :]
        ]

    def _format_ranges(self, cluster: Cluster, parent_path: ModuleLevels) -> str:
        """Return ``layers.{0..29}``, or the ops of one instance if the instances are unnamed."""
        names = self._collect_module_names(cluster, parent_path)
        if not names:
            return self._format_ops(cluster.children[0], 2, _MAX_RANGE_CHARS)
        stems, suffixes = zip(*map(split_index, names))
        indices = sorted(int(digits) for digits in suffixes if digits)
        if len(set(stems)) == 1 and indices and indices == list(range(indices[0], indices[-1] + 1)):
            return f"{stems[0]}{{{indices[0]}..{indices[-1]}}}"
        return format_module_ranges(names, names, _MAX_RANGE_CHARS)

    def _get_io_name(self, key: int) -> str:
        io_specs = (*self._graph.interface.inputs, *self._graph.interface.outputs)
        name = next((spec.name for spec in io_specs if spec.node.key == key), "")
        node = self._graph.nodes[key]
        return node.role if is_generated(name, node.op) else name

    def _iter_description_rows(
        self, cluster: Cluster, main_node: Node, title: str
    ) -> Iterator[Row]:
        if cluster.kind in ("inputs", "outputs"):
            yield make_row(
                truncate_middle(self._format_full_name([cluster]), MAX_LINE_CHARS), "name"
            )
        elif main_node.role in ("input", "output"):
            if title != main_node.role:
                yield make_row(main_node.role, "name")
        elif cluster.kind == "op" and title == main_node.op:
            if (
                not cluster.path
                and not main_node.has_generated_name
                and title not in main_node.name
            ):
                yield make_row(
                    truncate_middle(strip_framework_op(main_node.name), _MAX_TITLE_CHARS), "name"
                )
        elif name := self._find_module_class(cluster):
            yield make_row(truncate_middle(name, _MAX_TITLE_CHARS), "name")
        elif title != self._format_ops(cluster, 3, _MAX_TITLE_CHARS):
            yield make_row(self._format_ops(cluster, 3, MAX_LINE_CHARS), "name")

    def _find_module_class(self, cluster: Cluster) -> str:
        module = cluster.children[0] if cluster.kind == "repeat" else cluster
        if module.kind == "group" or not module.path:
            return ""
        nodes = (self._graph.nodes[key] for key in module.keys[:_MAX_CLASS_LOOKUPS])
        classes = (
            parse_module_classes(node.rt_info).get(module.name) for node in nodes if node.rt_info
        )
        return next(filter(None, classes), "")

    def _format_ops(self, cluster: Cluster, max_count: int, max_chars: int) -> str:
        """Return up to `max_count` of the most significant ops, as in ``4 MatMul, Softmax, …``."""
        nodes = sorted(self._get_nodes(cluster), key=_get_op_priority)
        counts = list(Counter([node.op for node in nodes]).items())
        labels = [op if count == 1 else f"{count:,} {op}" for op, count in counts[:max_count]]
        while len(labels) > 1 and len(", ".join(labels)) > max_chars - len(", …"):
            labels.pop()
        return ", ".join([*labels, "…"] if len(labels) < len(counts) else labels)

    def _iter_output_rows(self, cluster: Cluster) -> Iterator[Row]:
        """Yield a row with the type of the last live-out tensor, and a count of the others."""
        if cluster.kind in ("inputs", "outputs"):
            return
        graph = self._graph
        last = graph.nodes[cluster.keys[-1]]
        member_keys = set(cluster.keys)
        tensors: list[Tensor] = []
        for key in reversed(cluster.keys):
            if consumers := [k for k in cluster.tree.consumers[key] if k not in member_keys]:
                by_port = {
                    input_port.port: graph.get_input_tensor(input_port)
                    for consumer in consumers
                    for input_port in graph.nodes[consumer].inputs
                    if input_port.source == key
                }
                tensors += [by_port[port] for port in sorted(by_port)]
        if not tensors:
            tensors = [*last.outputs, *map(graph.get_input_tensor, last.inputs)][:1]
        if tensors and (text := truncate_middle(str(tensors[0]), MAX_LINE_CHARS)):
            other_count = len(tensors) - 1
            yield make_row(f"{text} and {other_count:,} more" if other_count else text, "tensor")

    def _iter_count_rows(self, clusters: Sequence[Cluster]) -> Iterator[Row]:
        """Yield the parameter and op counts.

        Shared weights count at their first use, so the counts of equal instances may differ.
        """
        cluster = clusters[0]
        instance_counts = [self._count_parameters(member) for member in clusters]
        total_counts = sum(instance_counts, Counter[str]())
        if total := total_counts.total():
            dtypes = [
                dtype
                for dtype, n in total_counts.most_common(3)
                if n >= _MIN_DTYPE_FRACTION * total
            ]
            text = f"{format_si(total)} parameters in total"
            if len({counts.total() for counts in instance_counts}) == 1:
                text = f"{format_si(instance_counts[0].total())} parameters"
            yield make_row(f"{text}, {' and '.join(dtypes)}", "const")
        op_count = sum(map(self._count_ops, cluster.get_all_keys()))
        if op_count > 1 and cluster.kind not in ("inputs", "outputs"):
            yield make_row(format_count(op_count, "op"), "attr")

    def _count_ops(self, key: int) -> int:
        if key in self._graph.constants or self._is_removed(key):
            return 0
        graphs = (
            scope.graph for body in self._graph.nodes[key].bodies for scope in body.graph.scopes()
        )
        return 1 + sum(
            n.role == "op" and n.key not in g.constants for g in graphs for n in g.nodes.values()
        )

    def _count_parameters(self, cluster: Cluster) -> Counter[str]:
        """Return the parameter count of `cluster` by dtype."""
        counts: Counter[str] = Counter()
        for key in filter(self._weights.__contains__, cluster.get_all_keys()):
            for constant in self._weights[key]:
                counts[constant.dtype] += constant.parameters
        return counts

    @cached_property
    def _weights(self) -> dict[int, list[ConstantSize]]:
        """The weights of each node and its bodies by key, without scalars and index tensors."""
        parent_keys = {
            id(node): scope.address[0][0]
            for scope in self._graph.scopes()
            if scope.address
            for node in scope.graph.nodes.values()
        }
        weights: dict[int, list[ConstantSize]] = defaultdict(list)
        for constant in iter_model_constants(self._graph):
            if constant.parameters > 1 and constant.dtype not in ("i64", "i32", "boolean"):
                weights[parent_keys.get(id(constant.node), constant.node.key)].append(constant)
        return {key: constants for key, constants in weights.items() if not self._is_removed(key)}

    def _is_removed(self, key: int) -> bool:
        annotation = self._view.annotations.get((self._address, key))
        return annotation is not None and annotation.kind == "removed"

    def _get_nodes(self, cluster: Cluster) -> list[Node]:
        return [self._graph.nodes[key] for key in cluster.keys]


def is_module_group(cluster: Cluster) -> bool:
    """Return whether `cluster` is a group that contains named submodules."""
    paths = cluster.tree.paths
    return cluster.kind == "group" and any(
        paths.get(key, ()) != cluster.path for key in cluster.keys
    )


def _get_op_priority(node: Node) -> int:
    """Return a sort key under which the most significant op of a cluster comes first."""
    if node.bodies:
        return -1
    return _FAMILY_PRIORITY.index(node.spec.family) if node.role == "op" else len(_FAMILY_PRIORITY)
