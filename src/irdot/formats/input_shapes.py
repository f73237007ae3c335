"""Overriding the dynamic dims of a model's inputs and inferring the other shapes again."""

import re
from collections.abc import Mapping, Sequence
from numbers import Integral

from irdot.errors import UsageError
from irdot.formats.registry import get_source_format
from irdot.graph import (
    DYNAMIC,
    Dim,
    Dims,
    FrozenDict,
    Graph,
    Input,
    Node,
    clamp_to_bounds,
    format_shape,
    is_refinement,
    is_static,
)
from irdot.graph.interface import IOSpec
from irdot.graph.subgraph_editing import apply_to_all_graphs
from irdot.support.text_formatting import format_list

# Inference may reorder nodes, so each is renamed to a label such as "node #7" to find it again.
_LABEL_PREFIX = "node #"


def override_input_shapes(model: Graph, shapes: Mapping[str, Sequence[int]]) -> Graph:
    """Return `model` with the input `shapes`. Node keys and weight locations are preserved."""
    nodes = dict(model.nodes)
    for name, requested in shapes.items():
        spec = _find_input(model, name)
        nodes[spec.node.key] = _set_input_shape(spec.node, _merge_shape(model, spec, requested))
    if all(nodes[node.key].outputs == node.outputs for node in model.inputs):
        return model
    infer_shapes = get_source_format(model).infer_shapes
    if infer_shapes is None or not model.dialect_spec.is_runnable:
        raise UsageError(f"{model.title}: input shapes can only be set for IR, ONNX and PyTorch")
    overridden = model.replace(nodes.values())
    try:
        inferred = infer_shapes(apply_to_all_graphs(overridden, _rename_to_labels))
    except UsageError as error:
        names = {_get_label(node): node.name for node in model.nodes.values()}
        cause = re.sub(
            rf"{_LABEL_PREFIX}\d+", lambda label: names.get(label[0], label[0]), error.message
        )
        raise UsageError(
            f"{model.title}: with these input shapes, inference fails: {cause}"
        ) from error
    return _copy_shapes(overridden, inferred)


def _find_input(model: Graph, name: str) -> IOSpec:
    specs = [spec for spec in model.interface.inputs if spec.node.outputs]
    matches = [spec for spec in specs if name in spec.names] or [
        spec for spec in specs if name == spec.name
    ]
    if not matches:
        names = format_list([spec.name for spec in specs], 12) or "none"
        raise UsageError(f"{model.title}: no input is named '{name}'; available inputs: {names}")
    return matches[0]


def _merge_shape(model: Graph, spec: IOSpec, requested: Sequence[int]) -> Dims:
    """Validate `requested`, and merge it: ``(1, -1)`` on ``[batch,length]`` is ``[1,length]``."""
    is_list = hasattr(requested, "__len__")
    if not is_list or not all(isinstance(n, Integral) and DYNAMIC <= n < 2**63 for n in requested):
        raise UsageError(
            f"the shape for '{spec.name}' must be integers such as (1, 128), not {requested!r}"
        )
    sizes, declared = tuple(map(int, requested)), spec.tensor.shape
    if declared is None:
        return sizes
    if len(sizes) != len(declared) or not all(map(_is_size_allowed, declared, sizes)):
        raise UsageError(
            f"{model.title}: {format_shape(sizes)} is incompatible with input '{spec.name}', "
            f"which is {format_shape(declared)}; specify every dim, and change only dynamic ones"
        )
    return tuple([dim if size == DYNAMIC else size for dim, size in zip(declared, sizes)])


def _is_size_allowed(dim: Dim, size: int) -> bool:
    return size == DYNAMIC or size == (dim if is_static(dim) else clamp_to_bounds(size, dim))


def _set_input_shape(node: Node, shape: Dims) -> Node:
    """Return the input `node` with `shape` on its output and in its shape attribute, if any."""
    attribute = node.dialect_spec.attributes.tensor_shape_attr
    if attribute and attribute in node.attrs:
        text = format_shape(shape).strip("[]")
        node = node._replace(attrs=FrozenDict({**node.attrs, attribute: text}))
    return node._replace(outputs=(node.outputs[0]._replace(shape=shape), *node.outputs[1:]))


def _get_label(node: Node) -> str:
    """Return a name for `node` that is unique in its graph and survives serialization."""
    is_value = node.dialect_spec.has_named_values and node.role != "op"
    return node.name if is_value else f"{_LABEL_PREFIX}{node.key}"


def _rename_to_labels(graph: Graph) -> Graph:
    nodes = graph.nodes.values()
    return graph.replace(
        [node._replace(name=_get_label(node), rt_info=FrozenDict()) for node in nodes]
    )


def _copy_shapes(graph: Graph, inferred: Graph) -> Graph:
    nodes_by_label = {node.name: node for node in inferred.nodes.values() if node.role != "output"}
    nodes = dict(graph.nodes)
    for key, node in graph.nodes.items():
        if node.role != "output" and (inferred_node := nodes_by_label.get(_get_label(node))):
            nodes[key] = _refine_node(node, inferred_node)

    def update_declared_shape(input_port: Input) -> Input:
        if input_port.source is None or input_port.declared is None:
            return input_port
        shape = nodes[input_port.source].outputs[input_port.port].shape
        is_unchanged = shape == graph.get_input_tensor(input_port).shape
        if is_unchanged and not is_refinement(shape, input_port.declared.shape):
            return input_port
        return input_port._replace(declared=input_port.declared._replace(shape=shape))

    return graph.replace(
        [
            node._replace(inputs=tuple(map(update_declared_shape, node.inputs)))
            for node in nodes.values()
        ]
    )


def _refine_node(node: Node, inferred_node: Node) -> Node:
    if node.role == "input":
        shape = inferred_node.outputs[0].shape
        is_new = shape is not None and not is_refinement(node.outputs[0].shape, shape)
        return _set_input_shape(node, shape or ()) if is_new else node
    outputs = list(node.outputs)
    for port, (old, new) in enumerate(zip(node.outputs, inferred_node.outputs)):
        if new.shape is not None:
            outputs[port] = old._replace(shape=new.shape, dtype=old.dtype or new.dtype)
    inferred_bodies = {body.name: body.graph for body in inferred_node.bodies}
    bodies = [
        body._replace(graph=_copy_shapes(body.graph, inferred_bodies.get(body.name, body.graph)))
        for body in node.bodies
    ]
    return node._replace(outputs=tuple(outputs), bodies=tuple(bodies))
