"""Seeded fault injectors. Each returns the corrupted graph and the names of the faulty nodes."""

import numpy as np

import irdot
from irdot.analysis.constants.constant_operands import iter_constant_operands
from irdot.analysis.constants.weight_schemes import iter_layer_weights
from irdot.graph.attrs import FrozenDict
from irdot.graph.codec import encode
from irdot.graph.value_kinds import classify_values
from irdot.graph.weights import Blob
from tests.builders import replace_node_fields


def _find_data_ops(graph, predicate):
    value_kinds = classify_values(graph)
    return [
        n for n in graph.order if n.role == "op" and value_kinds[n.key] == "data" and predicate(n)
    ]


def _replace_values(graph, node, values):
    dtype = node.outputs[0].dtype
    data = encode(np.asarray(values), dtype)
    return replace_node_fields(
        graph, node.key, weights=FrozenDict({"value": Blob(len(data), data, dtype=dtype)})
    )


def corrupt_weights(graph, rng):
    """Add noise to the weights of one layer, or shuffle half of them if they are integers."""
    weights = rng.choice([w for w in iter_layer_weights(graph) if w.layer.spec.mac_formula])
    values = irdot.values(graph, weights.stored)
    noise = np.random.default_rng(rng.randrange(999))
    if values.dtype.kind == "f":
        values = values + noise.standard_normal(values.shape) * values.std() * 0.3
    else:
        values = np.where(noise.random(values.shape) < 0.5, values, noise.permuted(values))
    return _replace_values(graph, weights.stored, values), [weights.layer.name]


def corrupt_epsilon(graph, rng):
    def find_epsilons(node):
        constants = (
            o.producer
            for o in iter_constant_operands(graph, node)
            if o.size == 1 and o.producer.role == "const"
        )
        unshared = [c for c in constants if len(graph.consumers[c.key]) == 1]
        return [c for c in unshared if 0 < irdot.values(graph, c).item() < 1e-4]

    nodes = _find_data_ops(
        graph, lambda n: {"eps", "epsilon"} & n.attrs.keys() or (n.op == "Add" and find_epsilons(n))
    )
    if not nodes:
        return None
    node = rng.choice(nodes)
    if node.op == "Add":
        return _replace_values(graph, find_epsilons(node)[0], [0.1]), [node.name]
    name = "eps" if "eps" in node.attrs else "epsilon"
    return replace_node_fields(graph, node.key, attrs=FrozenDict({**node.attrs, name: 0.1})), [
        node.name
    ]


def corrupt_attribute(graph, rng):
    """Change the axis of a softmax, or move the padding of a convolution to one side."""
    changes = []
    for node in _find_data_ops(graph, lambda n: n.op.lower() == "softmax"):
        changes.append((node, {"axis": 1 if node.dialect == "onnx" else "1"}))
    for node in _find_data_ops(graph, lambda n: n.attrs.get("pads") == (1, 1, 1, 1)):
        changes.append((node, {"pads": (2, 2, 0, 0)}))
    for node in _find_data_ops(
        graph, lambda n: n.op == "Convolution" and n.attrs["pads_begin"].replace(" ", "") == "1,1"
    ):
        changes.append((node, {"pads_begin": "2,2", "pads_end": "0,0"}))
    if not changes:
        return None
    node, attrs = rng.choice(changes)
    return replace_node_fields(graph, node.key, attrs=FrozenDict({**node.attrs, **attrs})), [
        node.name
    ]


def swap_operands(graph, rng):
    nodes = _find_data_ops(graph, lambda n: n.spec.canonical_name in ("subtract", "divide"))
    nodes += _find_data_ops(graph, lambda n: n.op == "ScaledDotProductAttention")
    if not nodes:
        return None
    node = rng.choice(nodes)
    a, b, *rest = node.inputs
    return replace_node_fields(graph, node.key, inputs=(b, a, *rest)), [node.name]


def drop_activation(graph, rng):
    """Remove one activation. Its producer and its consumers all count as faulty nodes."""
    nodes = _find_data_ops(
        graph,
        lambda n: n.spec.canonical_name in ("relu", "gelu", "erf", "tanh", "sigmoid", "swish"),
    )
    nodes = [
        n
        for n in nodes
        if not any(graph.nodes[e.target].spec.is_quantizer for e in graph.consumers[n.key])
    ]
    if not nodes:
        return None
    node = rng.choice(nodes)
    neighbor_keys = [node.inputs[0].source, *[edge.target for edge in graph.consumers[node.key]]]
    return graph.erase(node, keep=0), [graph.nodes[key].name for key in neighbor_keys]


def shrink_quantizer_range(graph, rng):
    """Divide the range of one quantizer by 20."""
    nodes = _find_data_ops(graph, lambda n: n.spec.decompression == "quantize")
    if not nodes:
        return None
    node = rng.choice(nodes)
    constants = {
        o.producer.key: o.producer
        for o in iter_constant_operands(graph, node)
        if o.name != "zero_point"
    }
    for constant in constants.values():
        graph = _replace_values(graph, constant, irdot.values(graph, constant) / 20)
    return graph, [node.name]


FAULTS = [
    corrupt_weights,
    corrupt_epsilon,
    corrupt_attribute,
    swap_operands,
    drop_activation,
    shrink_quantizer_range,
]


def anonymize_graph(graph, names):
    """Return `graph` with internal nodes and tensors renamed, and the new names of `names`."""
    output_names = {output.name for output in graph.interface.outputs}
    new_names = {}
    nodes = []
    for node in graph.nodes.values():
        if node.role not in ("input", "output"):
            new_names[node.name] = f"n{len(nodes)}x"
            outputs = [
                t if output_names & set(t.names) else t._replace(names=(f"t{len(nodes)}x{port}",))
                for port, t in enumerate(node.outputs)
            ]
            is_initializer = node.op == "Initializer"
            node = node._replace(
                name=outputs[0].names[0] if is_initializer else new_names[node.name],
                outputs=tuple(outputs),
            )
        nodes.append(node)
    return graph.replace(nodes), [new_names.get(name, name) for name in names]


def find_layer_rank(result, names):
    """Return the index of the first layer of `result` that contains one of the nodes `names`."""
    return next((i for i, layer in enumerate(result.layers) if set(names) & set(layer.nodes)), None)
