"""Labels for collapsed blocks whose instances store a weight with different schemes.

A scheme is the stored dtype and shape of a weight, and the ops that decompress it.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from irdot.graph import Graph, Node, format_shape, is_wide_float
from irdot.graph.attribute_defaults import get_significant_attrs
from irdot.graph.constants import ConstantChain, find_largest_constant
from irdot.graph.hashing import InternTable, ValueNumbering
from irdot.support.text_formatting import format_list

_MAX_LISTED_LAYERS = 8


class SchemeLabels(NamedTuple):
    summary: list[str]  # rows of the node box
    details: list[str]  # tooltip lines: each scheme in full, and the layers that use it


class _SchemeGroup(NamedTuple):
    chain: ConstantChain  # of the first layer that uses the scheme
    layers: list[str]


def describe_schemes(
    graph: Graph, chains: Mapping[int, ConstantChain], counterparts: Sequence[int], port: int
) -> SchemeLabels | None:
    """Describe the constants at `port` of `counterparts`, or return None if they have one scheme.

    The summary is ``[576,576] u4 x22, u8 x8`` if the dtype identifies each scheme, and otherwise
    one row per scheme: ``x22 u4[576,9,64] by f16[576,9,1] › Convert › Multiply › Reshape``.
    """
    if not is_wide_float(graph.get_input_tensor(graph.nodes[counterparts[0]].inputs[port]).dtype):
        return None
    groups = _group_by_scheme(graph, chains, counterparts, port)
    if len(groups) < 2:
        return None
    texts = [f"x{len(group.layers)} {_format_scheme(graph, group.chain)}" for group in groups]
    details = [
        f"{text} in {format_list(group.layers, _MAX_LISTED_LAYERS)}"
        for text, group in zip(texts, groups)
    ]
    dtypes = [find_largest_constant(graph, group.chain).outputs[0].dtype for group in groups]
    if len(set(dtypes)) < len(groups):
        return SchemeLabels(texts, details)
    shape = format_shape(graph.nodes[groups[0].chain.keys[-1]].outputs[0].shape)
    counts = ", ".join(f"{dtype} x{len(group.layers)}" for dtype, group in zip(dtypes, groups))
    return SchemeLabels([f"{shape} {counts}"], details)


def _group_by_scheme(
    graph: Graph, chains: Mapping[int, ConstantChain], counterparts: Sequence[int], port: int
) -> list[_SchemeGroup]:
    """Group the layers `counterparts` by the scheme at `port`, largest group first."""
    groups: dict[int, _SchemeGroup] = {}
    numbering = ValueNumbering(_get_decompression_key, InternTable().__getitem__)
    # A cache that skips value numbering for identical chains.
    groups_by_signature: dict[Hashable, _SchemeGroup] = {}
    for layer in map(graph.nodes.__getitem__, counterparts):
        if (source := layer.inputs[port].source) is not None:
            chain = chains[source]
            nodes = map(graph.nodes.__getitem__, chain.keys)
            signature = tuple([(n.op, id(n.attrs), n.outputs and n.outputs[0].type) for n in nodes])
            if signature not in groups_by_signature:
                numbers = numbering.add_nodes(map(graph.nodes.__getitem__, chain.keys))
                groups_by_signature[signature] = groups.setdefault(
                    numbers[chain.keys[-1]], _SchemeGroup(chain, [])
                )
            groups_by_signature[signature].layers.append(layer.name)
    return sorted(groups.values(), key=lambda group: -len(group.layers))


def _get_decompression_key(node: Node, operands: list[Hashable]) -> Hashable:
    """A constant is identified by its type alone, and an op also by its attributes and operands."""
    types = tuple([tensor.type for tensor in node.outputs])
    if not operands:
        return types
    identifier_attrs = node.dialect_spec.attributes.identifier_attrs
    attrs = frozenset(
        item for item in get_significant_attrs(node).items() if item[0] not in identifier_attrs
    )
    return types, node.op, attrs, *operands


def _format_scheme(graph: Graph, chain: ConstantChain) -> str:
    weights = find_largest_constant(graph, chain)
    text = str(weights.outputs[0])
    nodes = [graph.nodes[key] for key in chain.keys]
    parameters = [
        str(n.outputs[0]) for n in nodes if n.outputs and not n.inputs and n is not weights
    ]
    if parameters:
        text += f" by {' '.join(parameters)}"
    return " › ".join([text, *chain.ops])
