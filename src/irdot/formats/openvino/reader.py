"""Reading an IR file: connecting layers into graphs, and attaching bodies to parent nodes."""

import os
from pathlib import Path
from typing import BinaryIO
from xml.etree.ElementTree import Element

from irdot.errors import LoadError
from irdot.formats.openvino.format_data import (
    IrModelData,
    UnparsedXml,
    hash_elements,
    serialize_elements,
)
from irdot.formats.openvino.layer_reader import LayerReader, ParsedLayer, parse_int_attribute
from irdot.formats.openvino.unknown_rank import propagate_unknown_ranks
from irdot.formats.openvino.value_parsing import INFO_SECTIONS, parse_rt_info, split_provenance
from irdot.formats.openvino.xml_parser import InvalidElementError, locate_error, parse_incrementally
from irdot.formats.registry import FORMATS
from irdot.graph import (
    Attrs,
    Body,
    Edge,
    FrozenDict,
    Graph,
    Input,
    InvalidEdge,
    Node,
    PortMap,
    WeightFile,
)
from irdot.support.limits import check_nesting_depth, check_node_count

_PORT_MAP_ID_FIELDS = ("external_port_id", "internal_layer_id", "internal_port_id")
_MAX_SEARCHED_PORTS = 8  # up to this count, a linear search is faster than computing the index
_MAX_ID_DIGITS = 9  # `int` is slow on a huge number, or rejects it


def read_ir(file: BinaryIO, path: Path | None) -> Graph:
    """Return the graph in the IR `file`. Weights are located beside `path`, but not read."""
    data = file.read()
    check_node_count(data.count(b"<layer "))
    store = _find_weight_file(path) if path else None
    try:
        top = None
        for net in parse_incrementally(data):
            top = top or _IrGraphReader(LayerReader(net, store), 0)
            section = net.find("layers")
            if section is not None:  # all but the last layer are complete
                top.add_layers(section[:-1])
                del section[:-1]
        if top is None or section is None:
            raise LoadError("not an OpenVINO IR: <net> has no <layers>")
        top.add_layers(section[:])
        graph = top.build_graph(net)
    except InvalidElementError as error:
        raise locate_error(data, error) from None
    fields = tuple((key, text) for key, text in net.items() if key not in ("name", "version"))
    sections = [child for child in net if child.tag not in ("layers", "edges", "input")]
    others = [section for section in sections if section.tag not in INFO_SECTIONS]
    net_fields = {f"<net {key}>": text for key, text in fields}
    info = FrozenDict({**_parse_net_info(net), **net_fields, **hash_elements(others)})
    metadata, provenance = split_provenance(info)
    return graph.replace(
        _add_net_input(graph, net, top.reader),
        name=net.get("name", ""),
        metadata=metadata,
        provenance=provenance,
        files=(path, store.path) if path and store else (),
        format_data=IrModelData(
            graph.version, UnparsedXml(fields, serialize_elements(sections)), info, store
        ),
    )


def _parse_net_info(net: Element) -> Attrs:
    """Return the model's rt_info. OpenVINO ignores <meta_data> if <rt_info> is present."""
    return parse_rt_info(net.find("meta_data" if net.find("rt_info") is None else "rt_info"))


def _find_weight_file(model: Path) -> WeightFile:
    """Return the .bin beside `model`, or else the one beside its symlink target."""
    candidates = [
        p.with_suffix(suffix) for p in (model, model.resolve()) for suffix in (".bin", ".BIN")
    ]
    return WeightFile.from_path_or_lfs_pointer(
        next(filter(os.path.isfile, candidates), candidates[0])
    )


class _IrGraphReader:
    """Reads the layers of the net or of one body, which is the scope of layer ids."""

    def __init__(self, reader: LayerReader, depth: int) -> None:
        check_nesting_depth(depth)
        self.reader = reader
        self.depth = depth
        self.layers: list[ParsedLayer] = []
        self.keys: dict[str | None, int] = {}

    def add_layers(self, elements: list[Element]) -> None:
        for element in elements:
            if element.tag != "layer":
                continue
            layer = self.reader.read_layer(element, len(self.layers))
            node = layer.node
            if node.id in self.keys:
                other = self.layers[self.keys[node.id]].node
                problem = f"layers '{other.name}' and '{node.name}' both have id {node.id}"
                raise InvalidElementError(
                    element, problem + ", so edges are ambiguous", is_duplicate=True
                )
            self.keys[node.id] = node.key
            self.layers.append(layer)
        check_node_count(len(self.layers))

    def build_graph(self, parent: Element) -> Graph:
        inputs_by_key, invalid_edges = self._read_edges(parent)
        nodes = []
        for layer, ports in zip(self.layers, inputs_by_key):
            node = layer.node
            if ports:
                inputs = [
                    input_port or Input(None, 0, declared)
                    for input_port, declared in zip(ports, layer.inputs)
                ]
                node = node.replace_ports(tuple(inputs), node.outputs)
            if layer.body_parent is not None:
                node = node._replace(bodies=self._read_bodies(layer, layer.body_parent))
            nodes.append(node)
        version = self.reader.version
        lacks_results = version is None and all(node.role != "output" for node in nodes)
        graph = Graph(
            nodes,
            format="ir",
            version=version,
            dialect=nodes[0].dialect if nodes else self.reader.dialect,
            missing_info=FORMATS["ir"].missing_info,
            invalid_edges=invalid_edges,
            implicit_outputs=self.reader.is_legacy or lacks_results,
        )
        return propagate_unknown_ranks(graph)

    def _read_edges(
        self, parent: Element
    ) -> tuple[list[list[Input | None]], tuple[InvalidEdge, ...]]:
        layers, keys = self.layers, self.keys
        inputs_by_key: list[list[Input | None]] = [[None] * len(layer.inputs) for layer in layers]
        invalid_edges = []
        for element in parent.iterfind("edges/edge"):
            fields = element.attrib
            try:
                source, target = keys[fields["from-layer"]], keys[fields["to-layer"]]
                port = _find_port_index(layers[source].output_ids, fields["from-port"])
                index = _find_port_index(layers[target].input_ids, fields["to-port"])
            except KeyError:
                port = index = None
            if port is None or index is None or inputs_by_key[target][index]:
                invalid_edges.append(self._read_invalid_edge(element))
            else:
                inputs_by_key[target][index] = Input(source, port, layers[target].inputs[index])
        return inputs_by_key, tuple(invalid_edges)

    def _read_invalid_edge(self, edge: Element) -> InvalidEdge:
        endpoints: list[int | None] = []
        problems = []
        for direction, side in (("from", "output"), ("to", "input")):
            layer_id, port_id = edge.get(f"{direction}-layer"), edge.get(f"{direction}-port")
            key, index = self._resolve_port(layer_id, port_id, side)
            endpoints += [key, index]
            if key is None:
                problems.append(f"edge {direction} layer {layer_id}, which does not exist")
            elif index is None:
                name = self.layers[key].node.name
                problems.append(
                    f"edge {direction} port {port_id} of '{name}', which has no such {side}"
                )
        source, source_port, target, target_port = endpoints
        problem = "; ".join(problems) or f"a second edge into input {target_port}"
        return InvalidEdge(source, source_port, target, target_port, problem)

    def _resolve_port(
        self, layer_id: str | None, port_id: str | None, side: str
    ) -> tuple[int | None, int | None]:
        if (key := self.keys.get(layer_id)) is None:
            return None, None
        layer = self.layers[key]
        return key, _find_port_index(
            layer.input_ids if side == "input" else layer.output_ids, port_id
        )

    def _read_bodies(self, parent: ParsedLayer, element: Element) -> tuple[Body, ...]:
        bodies = []
        sections = {child.tag: child for child in element}
        # then_body precedes else_body, regardless of their order in the file.
        for tag in sorted((t for t in sections if "body" in t), key=lambda t: t != "then_body"):
            inner = _IrGraphReader(self.reader, self.depth + 1)
            inner.add_layers(sections[tag].findall("layers/layer"))
            graph = inner.build_graph(sections[tag])
            port_map = sections.get(tag.replace("body", "port_map"), Element("port_map"))
            back_edges = sections.get(tag.replace("body", "back_edges"), Element("back_edges"))
            resolved = [(edge, inner._read_back_edge(edge)) for edge in back_edges.findall("edge")]
            problems = [inner._read_invalid_edge(xml).message for xml, edge in resolved if not edge]
            if problems:
                invalid = [InvalidEdge(None, None, None, None, f"back {text}") for text in problems]
                graph = graph.replace(invalid_edges=(*graph.invalid_edges, *invalid))
            inputs = inner._read_port_maps(parent, port_map, "input")
            outputs = inner._read_port_maps(parent, port_map, "output")
            valid_edges = tuple(edge for _, edge in resolved if edge)
            bodies.append(Body(tag, graph, inputs, outputs, valid_edges))
        return tuple(bodies)

    def _read_back_edge(self, edge: Element) -> Edge | None:
        source, source_port = self._resolve_port(
            edge.get("from-layer"), edge.get("from-port"), "output"
        )
        target, target_port = self._resolve_port(edge.get("to-layer"), edge.get("to-port"), "input")
        if source is None or target is None:
            return None
        return Edge(source, source_port or 0, target, target_port or 0)

    def _read_port_maps(
        self, parent: ParsedLayer, port_map: Element, side: str
    ) -> tuple[PortMap, ...]:
        entries = sorted(
            ((parse_int_attribute(e, "external_port_id"), e) for e in port_map.findall(side)),
            key=lambda pair: pair[0],
        )
        ids = parent.input_ids if side == "input" else parent.output_ids
        numbers = sorted({number for number, _ in entries if number >= 0})
        if self.reader.is_legacy:
            index = {n: ids.index(str(n)) if str(n) in ids else len(ids) for n in numbers}
        elif side == "input":
            index = {number: number for number in numbers}
        else:  # writers use either port ids or indices; the runtime uses their sorted order
            index = {number: rank for rank, number in enumerate(numbers)}
        maps = []
        for number, entry in entries:
            key, port = self._resolve_port(
                entry.get("internal_layer_id"), entry.get("internal_port_id"), side
            )
            attrs = FrozenDict(
                {k: v for k, v in entry.attrib.items() if k not in _PORT_MAP_ID_FIELDS}
            )
            maps.append(PortMap(index.get(number), key, port or 0, attrs))
        return tuple(maps)


def _find_port_index(ids: list[str | None], port_id: str | None) -> int | None:
    """Return the index of `port_id` in `ids`, in constant time if the ids are consecutive."""
    if len(ids) > _MAX_SEARCHED_PORTS and port_id and _is_small_integer(port_id):
        first = ids[0] or ""
        guess = int(port_id) - (int(first) if _is_small_integer(first) else 0)
        if 0 <= guess < len(ids) and ids[guess] == port_id:
            return guess
    return ids.index(port_id) if port_id in ids else None


def _is_small_integer(text: str) -> bool:
    return text.isdecimal() and len(text) <= _MAX_ID_DIGITS


def _add_net_input(graph: Graph, net: Element, reader: LayerReader) -> list[Node] | None:
    """Return the nodes plus an Input node for the net's <input>, or None if there is none.

    IR 1 has no Input layer: <input> is the producer for each layer that has no incoming edge.
    """
    declared = net.find("input")
    if declared is None or not reader.is_legacy:
        return None
    key = len(graph.nodes)
    tensor = reader.read_tensor(declared, net.get("precision"))
    name = declared.get("name", "input")
    nodes = [Node(key, name, "Input", outputs=(tensor,), role="input", dialect=graph.dialect)]
    for node in graph.nodes.values():
        if node.inputs and all(input_port.source is None for input_port in node.inputs):
            node = node._replace(inputs=(node.inputs[0]._replace(source=key), *node.inputs[1:]))
        nodes.append(node)
    return nodes
