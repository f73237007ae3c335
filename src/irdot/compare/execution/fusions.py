"""The layer names that an execution graph records of the model that it was compiled from."""

from collections import Counter

from irdot.dialects.generated_names import get_name_pattern
from irdot.graph import Graph, Node
from irdot.graph.traversal import get_producer_keys
from irdot.support.key_matching import group_by

# The fraction of its ops that a graph must share by name with another to be of the same model.
# A compiler keeps most names, whereas unrelated models share almost none.
MIN_RELATED_FRACTION = 1 / 3


def is_execution_graph(graph: Graph) -> bool:
    return graph.dialect_spec.attributes.fused_layers_attr is not None


def parse_layer_names(node: Node) -> list[str]:
    """Return the names of the model layers that the execution graph's `node` lists."""
    text = str(node.attrs.get(node.dialect_spec.attributes.fused_layers_attr or "", ""))
    if node.name and f",{node.name}," in f",{text},":  # the node's name may contain commas
        head, _, tail = f",{text},".partition(f",{node.name},")
        return [name for name in (*head.split(","), node.name, *tail.split(",")) if name]
    return [name for name in text.split(",") if name]


def get_display_name(node: Node) -> str:
    """Return the first user-defined name among that of `node` and its layers, or else its name."""
    return next(
        (name for name in (node.name, *parse_layer_names(node)) if get_name_pattern(name)),
        node.name,
    )


def map_fused_layers(runtime: Graph, model: Graph) -> dict[int, list[int]]:
    """Map the key of each node of `runtime` to the keys of the `model` layers that it lists.

    A layer belongs to the node with its name, or else to the last node that lists it. Duplicate
    layer names are ignored. The result is empty unless `runtime` is an execution graph that was
    compiled from `model` or a similar model.
    """
    if not is_execution_graph(runtime) or is_execution_graph(model):
        return {}
    labels = {key: (node.name, _get_role(model, node)) for key, node in model.nodes.items()}
    label_counts = Counter(labels.values())
    keys = {label: key for key, label in labels.items() if label_counts[label] == 1}
    if model.dialect_spec.has_named_values:  # an output's producer is then named after the output
        for output in model.outputs:
            for key in get_producer_keys(output):
                keys.setdefault((output.name, _get_role(model, model.nodes[key])), key)
    nodes_by_layer: dict[int, int] = {}
    for node in runtime.order:
        # A variable's read or write lists no layer, but is named.
        for name in parse_layer_names(node) or ([] if node.role == "op" else [node.name]):
            layer = keys.get((name, _get_role(runtime, node)))
            if layer is not None and (
                layer not in nodes_by_layer or runtime.nodes[nodes_by_layer[layer]].name != name
            ):
                nodes_by_layer[layer] = node.key
    fused = dict(group_by(nodes_by_layer, nodes_by_layer.__getitem__))
    coverage = (runtime, set(fused)), (model, set(nodes_by_layer))
    return fused if any(_has_enough_coverage(*side) for side in coverage) else {}


def _get_role(graph: Graph, node: Node) -> str:
    """Return the role of `node`. Names match only between nodes with the same role."""
    return "const" if node.key in graph.constants else node.role


def _has_enough_coverage(graph: Graph, keys: set[int]) -> bool:
    ops = {key for key, node in graph.nodes.items() if _get_role(graph, node) == "op"}
    if not ops:
        return len(keys) == len(graph.nodes)
    return len(ops & keys) >= MIN_RELATED_FRACTION * len(ops)
