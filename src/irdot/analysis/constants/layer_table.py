"""How each layer of a model stores its weights: the table of `stats --layers`."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from irdot.analysis.constants.captured_constants import inline_captured_constants
from irdot.analysis.constants.weight_schemes import (
    LayerWeights,
    QuantizationScheme,
    iter_layer_weights,
)
from irdot.analysis.statistics.parameters import get_unpacked_weights
from irdot.analysis.statistics.weight_sizes import get_embedded_weights_size, iter_constant_sizes
from irdot.graph import (
    Graph,
    Node,
    NodeId,
    Scope,
    compute_packed_size,
    count_elements,
    get_bit_width,
)
from irdot.graph.traversal import get_producer_keys
from irdot.support.memory_control import suspend_gc


class StoredWeight(NamedTuple):
    """One tensor of weights, without its scales and zero points."""

    node_id: NodeId  # of the storing node; equal for tied weights
    scheme: QuantizationScheme
    parameters: int
    bytes: int
    quantized_later: bool = False  # a quantize op lies between the constant and the layer


class LayerSummary(NamedTuple):
    """An op that consumes weights. With several weights, the scheme is that of the largest."""

    name: str
    op: str
    dtype: str | None
    group_size: int | None
    symmetric: bool | None  # None unless the weights are quantized
    parameters: int
    bytes: int
    module: str  # the node name if it has no module
    path: tuple[str, ...]  # the names of the enclosing parent nodes
    weights: tuple[StoredWeight, ...]


class LayerTable(NamedTuple):
    layers: list[LayerSummary]
    modules: list[str]  # all modules of the model, with or without weights


def build_layer_table(model: Graph) -> LayerTable:
    with suspend_gc():
        return LayerTable(list(_iter_layers(model)), list(_iter_modules(model)))


def _iter_modules(model: Graph) -> Iterator[str]:
    return (
        module or scope.graph.nodes[key].name
        for scope in model.scopes()
        for key, module in scope.graph.modules.items()
        if key not in scope.graph.constants
    )


def _iter_layers(model: Graph) -> Iterator[LayerSummary]:
    for scope, original_ids in inline_captured_constants(model):
        for key, uses in groupby(iter_layer_weights(scope.graph), lambda use: use.layer.key):
            node = scope.graph.nodes[key]
            weights = [_describe_weight(scope, original_ids, use) for use in uses]
            scheme = max(weights, key=lambda weight: weight.parameters).scheme
            yield LayerSummary(
                name=node.name,
                op=node.op,
                dtype=scheme.dtype,
                group_size=scheme.group_size,
                symmetric=scheme.symmetric,
                parameters=sum(weight.parameters for weight in weights),
                bytes=sum(weight.bytes for weight in weights),
                module=scope.graph.modules[key] or node.name,
                path=scope.path,
                weights=tuple(weights),
            )


def _describe_weight(
    scope: Scope, original_ids: Mapping[int, NodeId], use: LayerWeights
) -> StoredWeight:
    graph, stored = scope.graph, use.stored
    node_id = original_ids.get(stored.key, (scope.address, stored.key))
    if stored is use.layer:
        embedded = get_embedded_weights_size(stored)
        return StoredWeight(node_id, use.scheme, embedded.parameters, embedded.size)
    tensor = stored.outputs[0]
    count = count_elements(tensor.shape) or 0
    size = compute_packed_size(count, tensor.dtype) or 0
    if stored.weights:
        size = sum(constant.size for constant in iter_constant_sizes([stored]))
    packing = get_unpacked_weights(use.layer, tensor)
    parameters = packing.parameters if packing else count
    dtype_only = QuantizationScheme(use.scheme.dtype)
    if use.layer.dialect_spec.attributes.microseconds_attr:
        # An execution graph has no values to infer a scheme from, and most scales are fused.
        return StoredWeight(node_id, dtype_only, parameters, size)
    steps = (node.spec.decompression for node in _iter_decompression_ops(graph, use))
    if (get_bit_width(use.scheme.dtype) or 0) > 8 and "quantize" in steps:
        return StoredWeight(node_id, dtype_only, parameters, size, quantized_later=True)
    return StoredWeight(node_id, use.scheme, parameters, size)


def _iter_decompression_ops(graph: Graph, use: LayerWeights) -> Iterator[Node]:
    """Yield the ops from a layer up to its stored weights, following first inputs."""
    node = use.producer
    while node.key != use.stored.key and node.role != "const":
        yield node
        node = graph.nodes[get_producer_keys(node)[0]]
