"""Converting an `openvino.Model` to the graph that its saved IR would give."""

import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from irdot.dialects.registry import get_op_role
from irdot.formats.format_traits import declare_layout
from irdot.formats.openvino.format_data import IrModelData
from irdot.formats.openvino.reader import read_ir
from irdot.formats.openvino.value_parsing import parse_dtype, split_provenance
from irdot.formats.python_values import to_value
from irdot.formats.registry import FORMATS
from irdot.formats.weight_copies import get_readonly_copy
from irdot.graph import (
    DYNAMIC,
    LOOP_CONDITION,
    LOOP_COUNTER,
    NO_ATTRS,
    VALUE_KEY,
    Attrs,
    Blob,
    Body,
    Edge,
    FrozenDict,
    Graph,
    Input,
    Node,
    PortMap,
    Tensor,
    Value,
    join_names,
    pack_strings,
    parse_shape,
)
from irdot.support.limits import check_nesting_depth

_MAX_UNCACHED_BYTES = 4096  # up to this size, a new copy costs less than a cache lookup
_IR_VERSION = 11
_TRANSIENT_KEYS = ("WeightlessCacheAttribute_0", "can_be_folded")  # rt_info that is never saved
_SLICING_ATTRS = ("axis", "start", "end", "stride", "part_size")
_SHAPE_CLASSES = ("PartialShape", "Shape", "Dimension")


def convert_openvino_model(model: Any, copy_weights: bool = True) -> Graph:
    """Return the graph of `model`. Unless `copy_weights`, large constants alias its memory."""
    metadata, provenance = split_provenance(_flatten_rt_info(model.get_rt_info()))
    format_data = IrModelData(_IR_VERSION, read_hidden_info=_HiddenInfoReader(model))
    return _ModelConverter(model, copy_weights, 0).graph.replace(
        metadata=metadata, provenance=provenance, format_data=format_data
    )


def _flatten_rt_info(info: Any, prefix: str = "") -> dict[str, Value]:
    """Return the nested rt_info `info` with the flat keys and string values of its IR."""
    entries: dict[str, Value] = {}
    for name, item in info.items():
        if isinstance(item, dict):
            entries |= _flatten_rt_info(item, f"{prefix}{name}/")
        elif prefix or not (name == "version" or name.startswith("__")):  # those are never saved
            entries[prefix + name] = item.astype(str) if hasattr(item, "astype") else str(item)
    return entries


class _ModelConverter:
    def __init__(self, model: Any, copy_weights: bool, depth: int) -> None:
        check_nesting_depth(depth)
        self.copy_weights, self.depth = copy_weights, depth
        self._tensors: dict[tuple[str, str], Tensor] = {}
        infos = [variable.info for variable in model.get_variables()]
        self._variable_shapes: dict[Value, str] = {
            i.variable_id: str(i.data_shape).strip("[]") for i in infos
        }
        parameters, results = model.get_parameters(), model.get_results()
        inner = [
            op
            for op in model.get_ordered_ops()
            if op.get_type_name() not in ("Parameter", "Result")
        ]
        ops = [*parameters, *inner, *results]
        self.keys = {op.get_instance_id(): key for key, op in enumerate(ops)}
        # Node keys by result index. A parameter needs no such table: its key is its index.
        self.result_keys = range(len(ops) - len(results), len(ops))
        nodes = [self._convert_node(key, op) for key, op in enumerate(ops)]
        self.graph = Graph(
            nodes,
            name=model.get_friendly_name(),
            format="openvino",
            dialect=nodes[0].dialect if nodes else "openvino",
            missing_info=FORMATS["openvino"].missing_info,
        )

    def _convert_node(self, key: int, op: Any) -> Node:
        type_info, info = op.get_type_info(), op.get_rt_info()
        role = get_op_role(type_info.name, "openvino")
        inputs = [
            Input(self.keys[value.get_node().get_instance_id()], value.get_index())
            for value in op.input_values()
        ]
        outputs = (
            [] if role == "output" else [self._convert_port(port, role) for port in op.outputs()]
        )
        node = Node(
            key,
            op.get_friendly_name(),
            type_info.name,
            tuple(inputs),
            tuple(outputs),
            role=role,
            version=type_info.version_id,
            id=str(key),
            dialect="openvino",
        )
        if "layerType" in info:
            return _convert_execution_node(node, _convert_rt_info(info))
        if role == "input":
            node = declare_layout(node)
        fields = self._collect_optional_fields(op, node)
        if info:
            fields["rt_info"] = _convert_rt_info(info)
        return node._replace(**fields) if fields else node

    def _collect_optional_fields(self, op: Any, node: Node) -> dict[str, Any]:
        """Return the `Node` fields that only some ops have, by name."""
        if node.role == "const" and hasattr(op, "get_byte_size"):
            blob = _convert_constant(op, node.outputs[0].dtype, self.copy_weights)
            return {"weights": FrozenDict({VALUE_KEY: blob})}
        fields: dict[str, Any] = {}
        attrs = {name: _convert_attribute(item) for name, item in op.get_attributes().items()}
        if node.role == "output" and (names := sorted(op.output(0).get_names())):
            attrs["output_names"] = join_names(names)
        if "variable_shape" in attrs and attrs.get("variable_id") in self._variable_shapes:
            # The attribute does not distinguish an unknown rank from a scalar.
            attrs["variable_shape"] = self._variable_shapes[attrs["variable_id"]]
        if node.role in ("read", "assign") and "variable_id" in attrs:
            fields["variable"] = str(attrs["variable_id"])
        if hasattr(op, "get_input_descriptions"):
            fields["bodies"] = self._convert_bodies(op)
        if attrs:
            fields["attrs"] = FrozenDict(attrs)
        return fields

    def _convert_port(self, port: Any, role: str) -> Tensor:
        type_key = (str(port.get_partial_shape()), port.get_element_type().get_type_name())
        if type_key not in self._tensors:
            self._tensors[type_key] = Tensor(parse_shape(type_key[0]), parse_dtype(type_key[1]))
        shape, dtype = self._tensors[type_key].type
        if shape and role != "input" and ".." in type_key[0]:  # IR keeps bounds on inputs only
            shape = tuple(dim if isinstance(dim, int) else DYNAMIC for dim in shape)
        names, info = tuple(sorted(port.get_names())), port.get_rt_info()
        return Tensor(shape, dtype, names, _convert_rt_info(info) if info else NO_ATTRS)

    def _convert_bodies(self, op: Any) -> tuple[Body, ...]:
        if hasattr(op, "get_then_body"):
            branches = (("then_body", op.get_then_body()), ("else_body", op.get_else_body()))
            return tuple(self._convert_body(op, *branch, (i,)) for i, branch in enumerate(branches))
        return (self._convert_body(op, "body", op.get_function(), ()),)

    def _convert_body(self, op: Any, name: str, model: Any, branch: tuple[int, ...]) -> Body:
        inner = _ModelConverter(model, self.copy_weights, self.depth + 1)
        inputs, outputs, back_edges = [], [], []
        for entry in op.get_input_descriptions(*branch):
            target = entry.body_parameter_index
            inputs.append(PortMap(entry.input_index, target, 0, _get_slicing_attrs(entry)))
            if hasattr(entry, "body_value_index"):
                back_edges.append(Edge(inner.result_keys[entry.body_value_index], 0, target, 0))
        for entry in op.get_output_descriptions(*branch):
            source = inner.result_keys[entry.body_value_index]
            outputs.append(PortMap(entry.output_index, source, 0, _get_slicing_attrs(entry)))
        if hasattr(op, "get_special_body_ports"):  # Loop only; -1 marks an absent port
            counter, condition = op.get_special_body_ports()
            if counter >= 0:
                inputs.append(PortMap(None, counter, 0, LOOP_COUNTER))
            if condition >= 0:
                outputs.append(PortMap(None, inner.result_keys[condition], 0, LOOP_CONDITION))
        return Body(name, inner.graph, tuple(inputs), tuple(outputs), tuple(back_edges))


def _convert_attribute(item: Any) -> Value:
    kind = type(item).__name__
    if kind == "Type":
        return str(item.get_type_name())
    return str(item).strip("[]") if kind in _SHAPE_CLASSES else to_value(item)


def _convert_constant(constant: Any, dtype: str | None, copy_weights: bool) -> Blob:
    if dtype == "string":
        return pack_strings([text.encode() for text in constant.get_value_strings()])
    size = constant.get_byte_size()
    if not size:
        return Blob(0, b"", dtype=dtype)
    data = constant.data.reshape(-1).view("uint8")
    if size <= _MAX_UNCACHED_BYTES:
        return Blob(size, data.tobytes(), dtype=dtype)
    store = get_readonly_copy(data) if copy_weights else memoryview(data).toreadonly()
    return Blob(size, store, dtype=dtype)


def _get_slicing_attrs(entry: Any) -> Attrs:
    return FrozenDict(
        {name: getattr(entry, name) for name in _SLICING_ATTRS if hasattr(entry, name)}
    )


def _convert_execution_node(node: Node, info: Attrs) -> Node:
    """Return `node` with its op and attributes, which an execution graph stores in rt_info."""
    op = str(info["layerType"])
    attrs = FrozenDict({name: value for name, value in info.items() if name != "layerType"})
    role = get_op_role(op, "execution")
    return node._replace(op=op, role=role, dialect="execution", version=None, attrs=attrs)


def _convert_rt_info(info: Any) -> Attrs:
    """Return `info` as attributes, without the version suffix of runtime attribute keys."""
    entries = {
        key.removesuffix("_0"): _convert_rt_value(item)
        for key, item in info.items()
        if key not in _TRANSIENT_KEYS
    }
    return FrozenDict(entries) if entries else NO_ATTRS


def _convert_rt_value(item: Any) -> Value:
    try:
        return to_value(item.value)
    except TypeError:  # a C++ object, which Python can read only as text
        return str(item.astype(str))


class _HiddenInfoReader:
    """Gets rt_info by having OpenVINO serialize the model. Pickling drops the model."""

    def __init__(self, model: Any = None) -> None:
        self._model = model

    def __call__(self) -> Mapping[str, Attrs]:
        if self._model is None:
            return {}
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "model.xml")
            sys.modules["openvino"].serialize(self._model, path, os.devnull)
            with path.open("rb") as file:
                return {node.name: node.rt_info for node in read_ir(file, None).iter_all_nodes()}

    def __reduce__(self) -> tuple[Any, ...]:
        return _HiddenInfoReader, ()
