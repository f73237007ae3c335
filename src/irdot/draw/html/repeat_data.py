"""The data that lets the viewer show any instance of a collapsed block.

A block is the cluster `Box` that draws the first instance. `Box` defines the kinds of boxes.
"""

from collections.abc import Iterator, Sequence

from irdot.analysis.structure.block_labels import format_block_title
from irdot.draw.html.data_schema import ClusterData, EndpointsData
from irdot.draw.scene.clusters import format_block_heading
from irdot.draw.scene.elements import Box, Scene, SceneEdge
from irdot.draw.scene.name_abbreviation import abbreviate_names
from irdot.draw.scene.scene_builder import SceneBuilder
from irdot.draw.writers.svg_writer import format_element_id
from irdot.graph import Graph, NodeId, SubgraphPath
from irdot.graph.short_names import get_non_constant_nodes


class RepeatIndex:
    """Indexes the repeated blocks of a laid-out scene. Outer blocks are numbered first."""

    def __init__(self, builder: SceneBuilder, scene: Scene) -> None:
        self._builder = builder
        self._numbers: dict[Box, int] = {}
        self._parents: dict[Box, Box] = {}
        # By node id: the innermost block that draws the node, and the node's index in it.
        self._locations: dict[NodeId, tuple[Box, int]] = {}
        for nested in scene.collect_scenes():
            for block in nested.boxes:
                if block.instances and block.node_id:
                    self._add_block(block, block.node_id)

    def _add_block(self, block: Box, first_node_id: NodeId) -> None:
        self._numbers[block] = len(self._numbers)
        if first_node_id in self._locations:
            self._parents[block], _ = self._locations[first_node_id]
        address, _ = first_node_id
        self._locations |= {
            (address, key): (block, index) for index, key in enumerate(block.instances[0])
        }

    def build_block_data(self, block: Box, address: SubgraphPath) -> ClusterData:
        """Return the keys and names of the nodes in every instance of `block`."""
        graph, instances = self._builder.view.graph.get_subgraph(address), block.instances
        parent = self._parents.get(block)
        repeated = [graph.nodes[key] for key in sorted(key for keys in instances for key in keys)]
        names = abbreviate_names(repeated, repeated)
        body_nodes = [list(_iter_body_nodes(graph, address, keys)) for keys in instances]
        return {
            "title": block.title,
            "instances": instances,
            "names": [[names[key] for key in keys] for keys in instances],
            "number": self._numbers[block],
            "parent": self._numbers[parent] if parent else None,
            "repeats": block.repeat_count,
            "titles": _format_block_titles(graph, block),
            "bodyNodes": [
                [format_element_id(node_id) for node_id, _ in nodes] for nodes in body_nodes
            ],
            "bodyNodeNames": [[name for _, name in nodes] for nodes in body_nodes],
        }

    def build_endpoints(self, edge: SceneEdge) -> EndpointsData | None:
        """Return the endpoints of `edge` in each instance, unless its node boxes imply them."""
        if edge.endpoints is None or edge.source.kind == edge.target.kind == "card":
            return None
        node_id = edge.target.node_id or edge.source.node_id
        if node_id is None or edge.target.kind == "exit":
            return None
        address, _ = node_id
        source, target, port = edge.endpoints.source, edge.endpoints.target, edge.endpoints.port
        block = None
        sources: list[int | None] = [source]
        targets = [target]
        if (address, target) in self._locations:
            block, index = self._locations[address, target]
            targets = [keys[index] for keys in block.instances]
            sources = [self._builder.get_producer_key(address, key, port) for key in targets]
        endpoints: EndpointsData = {
            "block": self._numbers[block] if block else None,
            "sources": [
                None if key is None else format_element_id((address, key)) for key in sources
            ],
            "targets": [format_element_id((address, key)) for key in targets],
            "labels": self._format_connector_labels(edge, address, sources, targets),
        }
        return (endpoints | {"entry": edge.points[0]}) if edge.source.kind == "entry" else endpoints

    def _format_connector_labels(
        self, edge: SceneEdge, address: SubgraphPath, sources: list[int | None], targets: list[int]
    ) -> list[str] | None:
        """Return the connector label of an edge in each instance, if the label names a node."""
        get_label = self._builder.get_label
        if edge.source.kind == "tag" and edge.source.node_id:
            return ["" if key is None else get_label(address, key) for key in sources]
        stub = edge.target
        if stub.kind == "tag" and stub.tooltip == f"to {get_label(address, targets[0])}":
            return [f"to {get_label(address, key)}" for key in targets]
        return None


def _format_block_titles(graph: Graph, block: Box) -> list[str]:
    """Return the title of `block` in each instance of its enclosing blocks.

    `block.instances` has `repeat_count` consecutive entries for each enclosing instance.
    """
    count, instances = block.repeat_count, block.instances
    others = [instances[start : start + count] for start in range(count, len(instances), count)]
    titles = [format_block_heading(count, format_block_title(graph, group)) for group in others]
    return [block.title, *titles]


def _iter_body_nodes(
    graph: Graph, address: SubgraphPath, keys: Sequence[int]
) -> Iterator[tuple[NodeId, str]]:
    """Yield the id and short name of each node in the bodies of `keys`, in a stable order."""
    for key in keys:
        for index, body in enumerate(graph.nodes[key].bodies):
            for scope in body.graph.scopes():
                body_address = (*address, (key, index), *scope.address)
                names = abbreviate_names(scope.graph.order, get_non_constant_nodes(scope.graph))
                yield from (
                    ((body_address, body_key), names[body_key]) for body_key in scope.graph.nodes
                )
