"""Seeding the random ops of two models, so that matched ops draw the same numbers."""

from collections.abc import Mapping

from irdot.graph import FrozenDict, Graph, Node
from irdot.graph.subgraph_editing import apply_to_all_graphs


def find_random_ops(model: Graph) -> list[Node]:
    """Return the random ops of `model`, except dead ones such as those of a disabled LayerDrop."""
    unused_ids = {
        id(node)
        for node in model.nodes.values()
        if node.spec.is_random and not model.consumers[node.key] and not model.implicit_outputs
    }
    return [
        node
        for node in model.iter_all_nodes()
        if node.spec.is_random and id(node) not in unused_ids
    ]


def seed_random_ops(model: Graph, reference_keys: Mapping[int, int]) -> Graph:
    """Return `model` with a seed on each unseeded random op, derived from its reference key."""

    def seed_node(node: Node, seed: int) -> Node:
        rules = node.dialect_spec.attributes
        existing_seeds = (float(str(node.attrs.get(name) or 0)) for name in rules.seed_attrs)
        if not node.spec.is_random or any(existing_seeds):
            return node
        value = float(seed) if rules.is_typed else str(seed)
        return node._replace(
            attrs=FrozenDict({**node.attrs, **dict.fromkeys(rules.seed_attrs, value)})
        )

    def seed_graph(graph: Graph) -> Graph:
        # A seed of 0 would mean unseeded, so keys are offset by 1.
        is_top = graph.nodes.keys() == model.nodes.keys()
        return graph.replace(
            [
                seed_node(node, reference_keys.get(key, key) + 1 if is_top else 1)
                for key, node in graph.nodes.items()
            ]
        )

    return apply_to_all_graphs(model, seed_graph)
