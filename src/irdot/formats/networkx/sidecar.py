"""Sidecar data: the Graph fields that networkx cannot represent, kept for a round trip.

Sidecar records refer to nodes by their networkx labels.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from irdot.graph import VALUE_KEY, Body, FrozenDict, Graph, Input, Node

SIDECAR_KEY = "irdot"  # the attribute key of the sidecar, on a graph and on a node

KeyMapper = Callable[[Any], Any]  # between node keys and labels; None for a removed node


class NodeSidecar(NamedTuple):
    node: Node  # without edges, bodies and the attributes stored in networkx
    bodies: Mapping[str, Body]  # by name, without their graphs


def remap_invalid_edges(graph: Graph, map_key: KeyMapper) -> Graph:
    invalid_edges = [
        edge._replace(source=map_key(edge.source), target=map_key(edge.target))
        for edge in graph.invalid_edges
    ]
    return graph.replace(invalid_edges=tuple(invalid_edges))


def remap_body_keys(body: Body, map_key: KeyMapper) -> Body:
    back_edges = [
        edge._replace(source=map_key(edge.source), target=map_key(edge.target))
        for edge in body.back_edges
    ]
    return body._replace(
        inputs=tuple(entry._replace(node=map_key(entry.node)) for entry in body.inputs),
        outputs=tuple(entry._replace(node=map_key(entry.node)) for entry in body.outputs),
        back_edges=tuple(edge for edge in back_edges if None not in (edge.source, edge.target)),
    )


def get_sidecar_inputs(node: Node) -> tuple[Input, ...]:
    """Return the disconnected input ports of `node`, or () if its edges fully describe them."""
    if all(port.source is not None and not port.stated for port in node.inputs):
        return ()
    return tuple(Input(None, optional=port.optional, stated=port.stated) for port in node.inputs)


def restore_node(node: Node, sidecar: Node) -> Node:
    """Return `node` with the fields of `sidecar` restored. Edits in networkx take precedence."""
    has_values = VALUE_KEY in node.weights or VALUE_KEY in node.attrs
    if has_values and VALUE_KEY in sidecar.weights and sidecar.outputs:
        node = _cast_new_values(node, sidecar.outputs[0].dtype)
    attrs = FrozenDict({**sidecar.attrs, **node.attrs}) if sidecar.attrs else node.attrs
    outputs = sidecar.outputs
    if outputs and node.outputs and outputs[0].type != node.outputs[0].type:
        shape, dtype = node.outputs[0].type
        outputs = (outputs[0]._replace(shape=shape, dtype=dtype), *outputs[1:])
        if sidecar.role in ("input", "const"):  # these attributes still hold the old type
            rules = sidecar.dialect_spec.attributes
            outdated = (rules.tensor_shape_attr, rules.tensor_dtype_attr)
            attrs = FrozenDict({name: attrs[name] for name in attrs if name not in outdated})
    version = node.version
    if node.op != sidecar.op:
        sidecar = sidecar._replace(inputs=(), role=node.role, format_data=None)
        version = None if version == sidecar.version else version  # the old op's version
    return node._replace(
        inputs=sidecar.inputs,
        outputs=outputs,
        attrs=attrs,
        weights=_merge_mappings(sidecar.weights, node.weights),
        role=sidecar.role,
        version=version,
        variable=node.variable or sidecar.variable,
        rt_info=_merge_mappings(sidecar.rt_info, node.rt_info),
        declarations=sidecar.declarations,
        dialect=sidecar.dialect,
        module=sidecar.module,
        format_data=sidecar.format_data,
    )


def _merge_mappings(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> Mapping[str, Any]:
    return FrozenDict({**base, **overrides}) if overrides else base


def _cast_new_values(node: Node, dtype: str | None) -> Node:
    """Cast untyped Python numbers and float64 arrays in `node` to the constant's `dtype`."""
    from irdot.graph.codec import decode
    from irdot.graph.node_spec import New

    if VALUE_KEY in node.attrs:
        values = node.attrs[VALUE_KEY]
    elif node.weights[VALUE_KEY].dtype == "f64":
        values = decode(node.weights[VALUE_KEY].read(), "f64").reshape(node.outputs[0].shape)
    else:
        return node
    node_spec = New.const(values, dtype)
    attrs = FrozenDict({name: value for name, value in node.attrs.items() if name != VALUE_KEY})
    return node._replace(
        attrs=attrs, weights=node_spec.weights, outputs=tuple(node_spec.outputs or ())
    )
