"""Builders of verifications and diffs with known faults, for rendering tests."""

import numpy as np

import irdot
from irdot.verification.localization.layer_ranking import rank_layers
from irdot.verification.result import LayerResult, OutputResult, Verification
from tests.builders import parse_onnx_model

HTML_INJECTION = "</svg><img src=x onerror=alert(1)>&"


def build_verification(graph, local_errors, default_error=1e-7):
    """Return a `Verification` with a layer per op, whose error is `local_errors[op name]`."""
    layers, cumulative_error = [], 0.0
    for node in graph.order:
        if node.role == "op" and node.key not in graph.constants:
            local_error = local_errors.get(node.name, default_error)
            cumulative_error = (
                None
                if None in (local_error, cumulative_error)
                else max(local_error, cumulative_error)
            )
            layers.append(
                LayerResult(
                    node.name, (node.name,), local_error, cumulative_error, node.op, "", (node.key,)
                )
            )
    outputs_match = cumulative_error is not None and cumulative_error <= 1e-4
    return Verification(
        agree=outputs_match,
        tolerance=1e-4,
        model=graph,
        titles=("before", "after"),
        outputs=[
            OutputResult(
                "y",
                cumulative_error,
                outputs_match,
                size=9,
                nan=9 if cumulative_error is None else 0,
            )
        ],
        layers=rank_layers(layers),
        runtimes=("a runtime",),
        paired=len(layers),
        tensors=len(layers),
    )


def build_matmul_stack(scales):
    """Return an ONNX model with a MatMul and a Tanh per entry of `scales`, the weight factors."""
    rng = np.random.default_rng(0)
    weights = {
        f"w{index}": np.float32(scale * rng.normal(size=(32, 32)) / 6)
        for index, scale in enumerate(scales)
    }
    body = " ".join(f"m{i} = MatMul(x{i}, w{i}) x{i + 1} = Tanh(m{i})" for i in range(len(scales)))
    model = parse_onnx_model(
        f"(float[2,32] x0) => (float[2,32] x{len(scales)}) {{ {body} }}", **weights
    )
    for index, node in enumerate(model.graph.node):
        node.name = f"layers.{index // 2}.{'v' if node.op_type == 'MatMul' else 'act'}"
    return model


def build_corrupted_weight_diff():
    """Return a diff in which layer 5's weights are negated and all others change by 0.1%."""
    return irdot.diff(
        build_matmul_stack([1] * 9), build_matmul_stack([1.001] * 5 + [-1] + [1.001] * 3)
    )
