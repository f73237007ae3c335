"""The `irdot extract` arguments that select a layer."""

from collections.abc import Sequence

from irdot.graph import Graph
from irdot.graph.lookup import format_node_id
from irdot.graph.traversal import get_producer_keys
from irdot.graph.value_kinds import classify_values


def build_selection_arguments(model: Graph, keys: Sequence[int]) -> list[str]:
    """Return the arguments that select `keys`, the ops of one layer in topological order.

    Every key is upstream of the last. ``Add(Relu(x), MatMul(y, w))`` needs
    ``--from Relu --from MatMul --to Add``. Shape arithmetic is omitted: it may start many layers
    earlier, and extraction includes it anyway.
    """
    value_kinds = classify_values(model)
    keys = [key for key in keys if value_kinds[key] == "data" or key == keys[-1]]
    sink_name = _format_node_argument(model, keys[-1])
    if len(keys) == 1:
        return [sink_name, "--distance", "0"]
    source_keys = [key for key in keys if set(keys).isdisjoint(get_producer_keys(model.nodes[key]))]
    sources = [_format_node_argument(model, key) for key in source_keys]
    return [*[word for source in sources for word in ("--from", source)], "--to", sink_name]


def _format_node_argument(model: Graph, key: int) -> str:
    """Return the name of node `key`, or its id if the name is ambiguous or looks like an option."""
    name = model.nodes[key].name
    name_matches = [
        node for node in model.iter_all_nodes() if node.name == name and not node.spec.is_alias
    ]
    is_usable = name and len(name_matches) == 1 and not name.startswith("-")
    return name if is_usable else format_node_id(model, ((), key))
