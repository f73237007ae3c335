"""Reading the DOT that irdot wrote."""

import json
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from irdot.formats.dot.parse import ParsedDot, restore_percent_signs
from irdot.formats.edge_list import EdgeRecord, connect_edges
from irdot.formats.snapshot_migration import migrate_graph
from irdot.formats.text_codec.graphs import decode_body_fields, decode_model_fields
from irdot.formats.text_codec.nodes import DetailsReader, apply_input_fields
from irdot.formats.text_codec.tokens import Scanner, locate_parse_errors
from irdot.graph import Body, Graph, Input, Node
from irdot.support.key_matching import group_by
from irdot.support.limits import check_nesting_depth


def read_irdot_graph(parsed: ParsedDot) -> Graph:
    with locate_parse_errors("irdot's attributes"):
        graph = _IrdotDotReader(parsed).read_body(parsed.graph, "", 0).graph
        return migrate_graph(graph).replace(name=_unescape_text(parsed.graph.name or ""))


def _unescape_text(text: str) -> str:
    """Decode the JSON escapes in `text`. Graphviz has already unescaped the quotes."""
    text = restore_percent_signs(text)
    return str(json.loads('"' + text.replace('"', '\\"') + '"')) if "\\" in text else text


class _IrdotDotReader:
    """Rebuilds the Graph that `to_dot` wrote."""

    def __init__(self, parsed: ParsedDot) -> None:
        self.fields = parsed.nodes
        self.model = decode_model_fields(_parse_graph_fields(parsed.graph), "dot")
        self.details = DetailsReader(self.model.dialect)
        self.incoming_edges = group_by(parsed.edges, itemgetter(1))  # by target

    def read_body(self, cluster: Any, name: str, depth: int) -> Body:
        check_nesting_depth(depth)
        children = sorted(cluster.subgraphs(), key=lambda child: (len(child.name), child.name))
        nested_ids = {
            restore_percent_signs(node) for child in children for node in child.nodes_iter()
        }
        node_ids = [
            node_id
            for node_id in map(restore_percent_signs, cluster.nodes_iter())
            if node_id not in nested_ids and self.fields[node_id].get("kind") != "missing"
        ]
        keys = {node_id: key for key, node_id in enumerate(node_ids)}
        bodies: dict[str, list[Body]] = {}
        for child in children:
            parent_id = child.name.removeprefix("cluster_").rpartition("_")[0]
            body_name = _unescape_text(child.graph_attr.get("body") or "")
            bodies.setdefault(parent_id, []).append(self.read_body(child, body_name, depth + 1))
        parsed_nodes = [self._read_node(node_id, keys, bodies.get(node_id, [])) for node_id in keys]
        edges = [edge for node_id in keys for edge in self._iter_data_edges(node_id, keys)]
        nodes, invalid_edges = connect_edges([node for node, _ in parsed_nodes], edges)
        for key, (_, extras) in enumerate(parsed_nodes):
            # If an edge was deleted from the file, its port's declaration no longer applies.
            ports = [*extras.get("declared", ()), *extras.get("stated", ())]
            if ports and all(index < len(nodes[key].inputs) for index, _ in ports):
                nodes[key] = nodes[key]._replace(
                    inputs=apply_input_fields(list(nodes[key].inputs), extras)
                )
        graph = self.model.replace(nodes, invalid_edges=invalid_edges)
        return decode_body_fields(name, graph, _parse_graph_fields(cluster), keys)

    def _read_node(
        self, node_id: str, keys: dict[str, int], bodies: list[Body]
    ) -> tuple[Node, dict[str, Any]]:
        fields = self.fields[node_id]
        name = _unescape_text(fields.get("name", ""))
        if not name and "details" not in fields:
            name = node_id
        control_sources = [
            keys[source]
            for source, _, edge in self.incoming_edges.get(node_id, ())
            if edge.get("kind") == "control" and source in keys
        ]
        node = Node(
            keys[node_id],
            name,
            _unescape_text(fields.get("op", "Node")),
            tuple(Input(None, optional=marker == "_") for marker in fields.get("ports", "")),
            control_dependencies=tuple(control_sources),
            bodies=tuple(bodies),
        )
        scanner = Scanner(_unescape_text(fields.get("details", "")))
        return self.details.read_details(scanner, node)

    def _iter_data_edges(self, node_id: str, keys: dict[str, int]) -> Iterator[EdgeRecord]:
        for source, _, fields in self.incoming_edges.get(node_id, ()):
            if source in keys and fields.get("kind") in (None, "added"):
                index = int(fields["in"]) if "in" in fields else None
                yield EdgeRecord(keys[source], int(fields.get("out", 0)), keys[node_id], index)


def _parse_graph_fields(cluster: Any) -> Any:
    return json.loads(_unescape_text(cluster.graph_attr.get("irdot") or "{}"))
