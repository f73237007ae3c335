"""Writing a Graph as IR of the version that it was read from."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from itertools import count
from pathlib import Path

from irdot.errors import IrdotWarning, UsageError
from irdot.formats.format_traits import FIRST_OPSET_VERSION, build_unknown_op_error
from irdot.formats.openvino.format_data import (
    IrModelData,
    UnparsedXml,
    XmlBackedAttrs,
    serialize_elements,
)
from irdot.formats.openvino.value_parsing import INFO_SECTIONS, format_precision
from irdot.formats.openvino.xml_parser import parse_markup
from irdot.formats.openvino.xml_writer import (
    RUNTIME_ATTRIBUTES,
    format_element,
    format_info_tree,
    format_rt_info,
    is_xml_name,
)
from irdot.formats.serialized_model import SerializedModel, WeightPacker, is_file_missing
from irdot.graph import (
    DYNAMIC,
    IO_TENSOR_KEY,
    VALUE_KEY,
    Attrs,
    Blob,
    Body,
    Edge,
    Graph,
    Node,
    PortMap,
    Tensor,
    Value,
    WeightFile,
    format_shape,
    format_value,
    join_names,
    parse_tensor,
)

_EMPTY_CONSTANT = Blob(1, b"\0")  # what OpenVINO stores for an empty constant


def serialize_ir(model: Graph, path: Path, link_weights: bool) -> SerializedModel:
    """Serialize `model`. With `link_weights`, constants keep their offsets in the source .bin."""
    format_data: IrModelData = model.format_data
    blobs = [blob for node in model.iter_all_nodes() for blob in node.weights.values()]
    missing = next(filter(is_file_missing, blobs), None)
    keeps_offsets = missing is not None or (link_weights and format_data.store is not None)
    if keeps_offsets and any(blob.store != format_data.store for blob in blobs):
        reason = (
            missing.explain_unreadable() if missing else "the weight file is linked, not copied"
        )
        raise UsageError(f"{model.title}: cannot write the new constants, since {reason}")
    packer = None if keeps_offsets else WeightPacker()
    text = f'<?xml version="1.0"?>\n{_IrWriter(format_data, packer).format_net(model)}\n'
    is_linked = keeps_offsets and blobs and not missing
    return SerializedModel(
        [text.encode(errors="backslashreplace")],
        path.with_suffix(".bin"),
        weights=packer.blobs if packer else (),
        link=format_data.store.path if is_linked and format_data.store else None,
        missing=missing.explain_unreadable() if missing else None,
    )


class _IrWriter:
    """Formats IR elements. Input ports get the ids 0 to n-1, and output ports start at n."""

    def __init__(self, format_data: IrModelData, packer: WeightPacker | None) -> None:
        self.format_data, self.packer = format_data, packer
        self.is_legacy = (
            format_data.version is not None and format_data.version < FIRST_OPSET_VERSION
        )

    def format_net(self, model: Graph) -> str:
        fields = [("name", model.name), ("version", self.format_data.version)]
        children = [
            *self._format_graph(model, _assign_layer_ids(model)),
            *self._format_sections(model),
        ]
        return format_element("net", [*fields, *self.format_data.unparsed.fields], children)

    def _format_sections(self, model: Graph) -> list[str]:
        """Return the sections after <edges>, verbatim except for a modified rt_info."""
        sections = parse_markup(self.format_data.unparsed.markup)
        info = {**model.provenance, **model.metadata}
        elements = []
        if info != self.format_data.info:
            sections = [section for section in sections if section.tag not in INFO_SECTIONS]
            # A key such as "<meta>" stands for other XML of the model, and is not rt_info.
            rt_info = {key: info[key] for key in info if not key.startswith("<")}
            elements.append(format_element("rt_info", (), format_info_tree(rt_info)))
        inputs = {None, *[node.name for node in model.inputs]}
        for section in sections:
            if section.get("reference-layer-name") not in inputs:  # its input was removed
                continue
            for mean in section.iterfind(".//mean[@offset][@size]"):  # legacy IR's mean image
                offset, size = int(mean.attrib["offset"]), int(mean.attrib["size"])
                blob = Blob(size, self.format_data.store, offset)
                mean.set(
                    "offset", str(offset if is_file_missing(blob) else self._allocate_offset(blob))
                )
            elements.append(serialize_elements([section]))
        return elements

    def _format_graph(self, graph: Graph, ids: Mapping[int, str]) -> list[str]:
        layers = [self._format_layer(graph, node, ids[node.key]) for node in graph.nodes.values()]
        edges = [_format_edge(graph, edge, ids) for edge in graph.edges]
        return [format_element("layers", (), layers), format_element("edges", (), edges)]

    def _format_layer(self, graph: Graph, node: Node, layer_id: str) -> str:
        unparsed = node.format_data or UnparsedXml()
        version = node.version or node.dialect_spec.select_version(node.op, graph.opsets)
        if version is None and node.dialect == "openvino":
            raise build_unknown_op_error(node, "OpenVINO's opsets", '"extension"')
        fields = {
            "id": layer_id,
            "name": node.name,
            "type": "Const" if node.op == "Constant" else node.op,
            "version": version,
            "output_names": node.attrs.get("output_names"),
        }
        if self.is_legacy and node.outputs and node.outputs[0].dtype and node.format_data is None:
            fields["precision"] = format_precision(node.outputs[0].dtype)
        inputs = [
            self._format_port(i, port.declared or Tensor(*graph.get_input_tensor(port).type), False)
            for i, port in enumerate(node.inputs)
        ]
        tensors = list(node.outputs)
        if node.role == "input" and tensors and IO_TENSOR_KEY in node.declarations:
            port_tensor = parse_tensor(node.declarations[IO_TENSOR_KEY])
            tensors[0] = tensors[0]._replace(shape=port_tensor.shape)
        outputs = [
            self._format_port(index, t, True) for index, t in enumerate(tensors, len(inputs))
        ]
        children = [
            self._format_data_element(node),
            format_rt_info(self._complete_rt_info(node)),
            format_element("input", (), inputs) if inputs else "",
            format_element("output", (), outputs) if outputs else "",
            self._format_blobs(node),
            *[part for body in node.bodies for part in self._format_body(node, body)],
            unparsed.markup,
        ]
        return format_element("layer", [*fields.items(), *unparsed.fields], children)

    def _format_data_element(self, node: Node) -> str:
        if isinstance(node.attrs, XmlBackedAttrs):
            return node.attrs.markup
        declared = {}
        if node.role in ("input", "const") and node.outputs and node.dialect == "openvino":
            tensor = node.outputs[0]
            declared = {
                "element_type": tensor.dtype or "dynamic",
                "shape": _format_shape_attribute(tensor),
            }
        fields: dict[str, object] = {**declared}
        stored_dtype = node.weights[VALUE_KEY].dtype if VALUE_KEY in node.weights else None
        if (
            declared
            and "element_type" not in node.attrs
            and stored_dtype not in (None, tensor.dtype)
        ):
            raise UsageError(
                f"'{node.name}' has dtype {tensor.dtype}, but its values have dtype {stored_dtype}"
            )
        for name, value in node.attrs.items():
            if not is_xml_name(name):
                raise UsageError(f"'{node.name}' has attribute '{name}', which is not an XML name")
            if name != "output_names" and value is not None:
                fields[name] = format_value(value)
        if ".." in declared.get("shape", ""):  # the attribute of an in-memory node has no bounds
            fields["shape"] = declared["shape"]
        if VALUE_KEY in node.weights and not self.is_legacy:
            fields |= self._allocate_blob(node.weights[VALUE_KEY])
        return format_element("data", fields.items()) if fields else ""

    def _format_blobs(self, node: Node) -> str:
        blobs = []
        for name, blob in node.weights.items():
            if name != VALUE_KEY or self.is_legacy:
                fields = self._allocate_blob(blob)
                fields["precision"] = blob.dtype and format_precision(blob.dtype)
                tag = "custom" if name == VALUE_KEY else name
                blobs.append(format_element(tag, fields.items()))
        return format_element("blobs", (), blobs) if blobs else ""

    def _allocate_blob(self, blob: Blob) -> dict[str, object]:
        if not blob.size and not isinstance(blob.store, WeightFile):
            blob = _EMPTY_CONSTANT
        return {"offset": self._allocate_offset(blob), "size": blob.size}

    def _allocate_offset(self, blob: Blob) -> int:
        return self.packer.allocate_offset(blob) if self.packer else blob.offset

    def _format_port(self, port_id: int, tensor: Tensor, is_output: bool) -> str:
        needs_type = is_output and not self.is_legacy
        fields = [
            ("id", port_id),
            ("precision", format_precision(tensor.dtype) if tensor.dtype or needs_type else None),
            ("names", join_names(tensor.names) or None),
            *(tensor.rt_info.fields if isinstance(tensor.rt_info, XmlBackedAttrs) else ()),
        ]
        dims = [dim if isinstance(dim, int) else DYNAMIC for dim in tensor.shape or ()]
        children = [f"<dim>{dim}</dim>" for dim in dims]
        return format_element("port", fields, [*children, format_rt_info(tensor.rt_info)])

    def _format_body(self, parent: Node, body: Body) -> list[str]:
        ids = _assign_layer_ids(body.graph)
        graph, first_output_id = body.graph, len(parent.inputs)
        inputs = [self._format_port_map("input", entry, 0, graph, ids) for entry in body.inputs]
        outputs = [
            self._format_port_map("output", entry, first_output_id, graph, ids)
            for entry in body.outputs
        ]
        edges = [_format_edge(graph, edge, ids, self.is_legacy) for edge in body.back_edges]
        return [
            format_element(body.name.replace("body", "port_map"), (), inputs + outputs),
            format_element(body.name.replace("body", "back_edges"), (), edges) if edges else "",
            format_element(body.name, (), self._format_graph(graph, ids)),
        ]

    def _format_port_map(
        self, side: str, entry: PortMap, first_id: int, graph: Graph, ids: Mapping[int, str]
    ) -> str:
        assert entry.node is not None  # `save_graph` rejects a port map without a node
        inner = graph.nodes[entry.node]
        fields: dict[str, object] = {
            "external_port_id": -1 if entry.outer is None else first_id + entry.outer,
            "internal_layer_id": ids[inner.key],
        }
        if self.is_legacy:
            fields["internal_port_id"] = entry.port + (len(inner.inputs) if side == "output" else 0)
        attrs = [(name, format_value(value)) for name, value in entry.attrs.items()]
        return format_element(side, [*fields.items(), *attrs])

    def _complete_rt_info(self, node: Node) -> Attrs:
        """Return the rt_info of `node`, with the runtime attribute values hidden from Python."""
        hidden = [
            name
            for name, value in node.rt_info.items()
            if RUNTIME_ATTRIBUTES.get(name) and not value
        ]
        if not hidden or isinstance(node.rt_info, XmlBackedAttrs):
            return node.rt_info
        info, saved = dict(node.rt_info), self._hidden_info.get(node.name, {})
        for name in hidden:
            if name in saved:
                info[name] = saved[name]
            else:
                del info[name]
                message = f"the value of rt_info '{name}' is no longer available, so it is omitted"
                warnings.warn(message, IrdotWarning, stacklevel=2)
        return info

    @cached_property
    def _hidden_info(self) -> Mapping[str, Mapping[str, Value]]:
        return self.format_data.read_hidden_info() if self.format_data.read_hidden_info else {}


def _assign_layer_ids(graph: Graph) -> dict[int, str]:
    """Return layer ids by node key. Existing ids are kept, so that ``#12`` stays valid."""
    keys_by_id = {node.id: key for key, node in graph.nodes.items() if (node.id or "").isdecimal()}
    unused_ids = (text for text in map(str, count()) if text not in keys_by_id)
    return {
        key: str(node.id) if keys_by_id.get(node.id) == key else next(unused_ids)
        for key, node in graph.nodes.items()
    }


def _format_edge(graph: Graph, edge: Edge, ids: Mapping[int, str], with_ports: bool = True) -> str:
    from_port = len(graph.nodes[edge.source].inputs) + edge.source_port
    fields = [
        ("from-layer", ids[edge.source]),
        ("from-port", from_port if with_ports else None),
        ("to-layer", ids[edge.target]),
        ("to-port", edge.target_port if with_ports else None),
    ]
    return format_element("edge", fields)


def _format_shape_attribute(tensor: Tensor) -> str:
    """Return the `shape` attribute, which can express bounds and unknown rank but no symbols."""
    if tensor.shape is None:
        return "..."
    dims = [dim if isinstance(dim, int) or ".." in dim else DYNAMIC for dim in tensor.shape]
    return format_shape(tuple(dims)).strip("[]")
