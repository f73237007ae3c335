"""Reading one <layer> element as an unconnected node."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from irdot.dialects.registry import get_op_role
from irdot.formats.format_traits import (
    FIRST_OPSET_VERSION,
    apply_shape_attribute,
    declare_layout,
    get_ir_dialect,
    infer_node_dialect,
)
from irdot.formats.openvino.format_data import (
    UnparsedXml,
    XmlBackedAttrs,
    hash_elements,
    serialize_elements,
)
from irdot.formats.openvino.value_parsing import parse_dtype, parse_rt_info
from irdot.formats.openvino.xml_parser import InvalidElementError
from irdot.graph import (
    DYNAMIC,
    NO_ATTRS,
    VALUE_KEY,
    Attrs,
    Blob,
    FrozenDict,
    Node,
    Tensor,
    WeightFile,
    is_static,
    parse_dim,
    parse_shape,
    split_names,
)

# Legacy IR stores attributes in these elements, and in <TYPE> and <ANYTHING_data>.
_LEGACY_DATA_TAGS = ("fc", "lrn", "norm", "batch_norm", "elementwise", "crop", "crop-data")
_BODY_TAGS = ("body", "port_map", "back_edges")
_LAYER_FIELDS = frozenset(("id", "name", "type", "version", "output_names"))
_PORT_FIELDS = frozenset(("id", "precision", "names"))
_GET_TEXT = attrgetter("text")


class ParsedLayer(NamedTuple):
    """A node without inputs or bodies, and the data needed to add them."""

    node: Node
    input_ids: list[str | None]
    inputs: list[Tensor]  # as the ports declare them
    output_ids: list[str | None]
    body_parent: Element | None  # the <layer> element, if it may contain bodies


class LayerReader:
    """Reads the layers of one file, sharing equal attributes and tensors between them."""

    def __init__(self, net: Element, store: WeightFile | None) -> None:
        self.version = parse_int_attribute(net, "version") if "version" in net.attrib else None
        self.is_legacy = self.version is not None and self.version < FIRST_OPSET_VERSION
        self.dialect = get_ir_dialect(self.version)
        self._precision = net.get("precision")
        self._store = store
        self._attrs: dict[object, Attrs] = {}
        self._tensors: dict[tuple[str | None, ...], Tensor] = {}
        self._rt_infos: dict[object, Attrs] = {}

    def read_layer(self, element: Element, key: int) -> ParsedLayer:
        fields = element.attrib
        if "id" not in fields or "type" not in fields:
            raise InvalidElementError(
                element, f"a <layer> has no {'type' if 'id' in fields else 'id'}"
            )
        op = fields["type"]
        precision = fields.get("precision", self._precision)
        attrs: dict[str, str] = {}
        input_ids: list[str | None] = []
        output_ids: list[str | None] = []
        inputs: list[Tensor] = []
        outputs: list[Tensor] = []
        others = []
        for child in element:
            tag = child.tag
            if tag == "output":
                output_ids, outputs = self.read_ports(child, precision)
            elif tag == "input":
                input_ids, inputs = self.read_ports(child, None)
            elif tag == "data" and not len(child):
                attrs.update(child.attrib)
            else:
                others.append(child)
        if "output_names" in fields:
            attrs["output_names"] = fields["output_names"]
        dialect = infer_node_dialect(self.dialect, None, attrs)
        role = get_op_role(op, dialect)
        weights: Mapping[str, Blob] = NO_ATTRS
        if role in ("const", "input") and outputs and "shape" in attrs:
            outputs[0] = _apply_declared_type(outputs[0], attrs)
        if role == "const" and "offset" in attrs and "size" in attrs:
            blob = self._read_blob(
                element.findall("data")[0], parse_dtype(attrs.get("element_type"))
            )
            weights = FrozenDict({VALUE_KEY: blob})
            del attrs["offset"], attrs["size"]
        # Positional arguments, since this runs for every layer and keywords take twice as long.
        node = Node(
            key,
            fields.get("name", ""),
            op,
            (),
            tuple(outputs),
            self._intern_attrs(attrs) if attrs else NO_ATTRS,
            role,
            fields.get("version"),
            fields["id"],
            NO_ATTRS,
            weights,
            (),
            attrs.get("variable_id") if role in ("read", "assign") else None,
            (),
            dialect,
        )
        body_parent = None
        if others or op == "Memory" or not _LAYER_FIELDS.issuperset(fields):
            node = self._read_optional_parts(node, element, others)
            body_parent = element if any("body" in child.tag for child in others) else None
        if role == "input":
            node = declare_layout(apply_shape_attribute(node))
        return ParsedLayer(node, input_ids, inputs, output_ids, body_parent)

    def _read_optional_parts(self, node: Node, element: Element, children: list[Element]) -> Node:
        """Return `node` with its rt_info, legacy IR sections and unrecognized XML."""
        fields: dict[str, Any] = {}
        data, blobs, unknown = [], [], []
        for child in children:
            if child.tag == "rt_info":
                fields["rt_info"] = self._read_rt_info(child, [child], ())
            elif _is_data_tag(child.tag, node.op):
                data.append(child)
            elif child.tag in ("blobs", "weights", "biases"):
                blobs += list(child) if child.tag == "blobs" else [child]
            elif not any(part in child.tag for part in _BODY_TAGS):
                unknown.append(child)
        attrs = node.attrs
        if data:
            data += [child for child in element.findall("data") if not len(child)]
            entries = {
                name: text for child in data for name, text in _parse_legacy_data(child).items()
            }
            attrs = fields["attrs"] = XmlBackedAttrs(entries, data)
        if blobs:
            fields["weights"] = self._read_blobs(node, element, blobs)
        if node.op == "Memory":
            fields["role"] = "read" if attrs.get("index") == "1" else "assign"
            fields["variable"] = attrs.get("id")
        if unknown or not _LAYER_FIELDS.issuperset(element.attrib):
            unparsed = UnparsedXml(
                _get_unknown_fields(element, _LAYER_FIELDS), serialize_elements(unknown)
            )
            fields["format_data"] = unparsed
            fields["declarations"] = _declare_unparsed_xml(unparsed, unknown)
        return node._replace(**fields)

    def _read_blobs(self, node: Node, layer: Element, blobs: list[Element]) -> Mapping[str, Blob]:
        precision = layer.get("precision", self._precision)
        weights = {
            blob.tag: self._read_blob(blob, parse_dtype(blob.get("precision", precision)))
            for blob in blobs
        }
        if node.role == "const" and len(weights) == 1:
            return FrozenDict({VALUE_KEY: weights[blobs[0].tag]})
        return FrozenDict(weights)

    def _read_rt_info(
        self, section: Element | None, children: list[Element], fields: tuple[tuple[str, str], ...]
    ) -> Attrs:
        """Return the parsed `section`, which keeps `children` and `fields` as its source XML."""
        content = [(e.tag, len(e), *e.attrib.items()) for child in children for e in child.iter()]
        key = (fields, *content)
        if key not in self._rt_infos or len(children) > 1 or section is None:
            self._rt_infos[key] = XmlBackedAttrs(parse_rt_info(section), children, fields)
        return self._rt_infos[key]

    def _intern_attrs(self, attrs: dict[str, str]) -> Attrs:
        content = tuple(attrs.items())
        return self._attrs.get(content) or self._attrs.setdefault(content, FrozenDict(attrs))

    def read_ports(
        self, section: Element, precision: str | None
    ) -> tuple[list[str | None], list[Tensor]]:
        """Return the port ids and tensors of an <input> or <output> element, in index order."""
        ports = section.findall("port")
        if self.is_legacy:
            ports.sort(key=lambda port: parse_int_attribute(port, "id"))
        elif self.version is None and section.tag == "output":
            # NNCF repeats an output port for each of its consumers.
            ports = list({port.get("id"): port for port in ports}.values())
        tensors = [self.read_tensor(port, precision) for port in ports]
        return [port.get("id") for port in ports], tensors

    def read_tensor(self, port: Element, precision: str | None) -> Tensor:
        dims = port.findall("dim")
        key = (port.get("precision", precision), *map(_GET_TEXT, dims))
        tensor = self._tensors.get(key)
        if tensor is None:
            shape = tuple(parse_dim(text or "") for text in key[1:])
            tensor = self._tensors[key] = Tensor(shape, parse_dtype(key[0]))
        names = port.get("names")
        if names:
            tensor = Tensor(tensor.shape, tensor.dtype, split_names(names))
        if len(dims) != len(port) or not _PORT_FIELDS.issuperset(port.attrib):
            others = [child for child in port if child.tag != "dim"]
            info = self._read_rt_info(
                port.find("rt_info"), others, _get_unknown_fields(port, _PORT_FIELDS)
            )
            tensor = tensor._replace(rt_info=info)
        return tensor

    def _read_blob(self, element: Element, dtype: str | None) -> Blob:
        size, offset = parse_int_attribute(element, "size"), parse_int_attribute(element, "offset")
        return Blob(size, self._store, offset, dtype)


def parse_int_attribute(element: Element, name: str) -> int:
    try:
        return int(element.attrib[name])
    except KeyError:
        raise InvalidElementError(element, f"<{element.tag}> has no {name}") from None
    except ValueError:
        problem = f"<{element.tag}> has {name}='{element.get(name)}', which is not an integer"
        raise InvalidElementError(element, problem) from None


def _apply_declared_type(port: Tensor, attrs: dict[str, str]) -> Tensor:
    """Return `port` with the bounds or unknown rank of the `shape` attribute, if compatible."""
    text, dims = attrs["shape"], port.shape or ()
    if port.dtype is None:
        port = port._replace(dtype=parse_dtype(attrs.get("element_type")))
    if ".." not in text:
        return port
    shape = parse_shape(text)
    if shape is None:
        return port if dims else port._replace(shape=None)
    if len(shape) == len(dims) and all(
        dim == port_dim or (port_dim == DYNAMIC and not is_static(dim))
        for dim, port_dim in zip(shape, dims)
    ):
        return port._replace(shape=shape)
    return port


def _declare_unparsed_xml(unparsed: UnparsedXml, elements: list[Element]) -> Mapping[str, str]:
    """Return declarations for a layer's unrecognized XML, so that a diff compares it verbatim."""
    fields = {f"XML {name}": text for name, text in unparsed.fields if name != "precision"}
    return FrozenDict(fields | hash_elements(elements))


def _get_unknown_fields(
    element: Element, known_names: frozenset[str]
) -> tuple[tuple[str, str], ...]:
    return tuple([(name, text) for name, text in element.attrib.items() if name not in known_names])


def _is_data_tag(tag: str, op: str) -> bool:
    return tag.endswith("_data") or tag in ("data", op.lower()) or tag in _LEGACY_DATA_TAGS


def _parse_legacy_data(section: Element) -> dict[str, str]:
    """Return the attributes of `section`. A legacy Crop has a child per axis, which gives lists."""
    lists: dict[str, list[str]] = {}
    for entry in (section, *section):
        for name, value in entry.attrib.items():
            lists.setdefault(name, []).append(value)
    return {name: ",".join(values) for name, values in lists.items()}
