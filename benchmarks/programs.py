"""PyTorch graphs, compared with PyTorch's own tools."""

import subprocess
from contextlib import suppress

from measure import (
    build_irdot_command,
    build_python_command,
    measure_call,
    measure_command,
    print_header,
    print_row,
)

import irdot as api

DOT_TIMEOUT_SECONDS = 30  # on timeout, the ratio is a lower bound
PEER_COUNT_SCRIPT = """
import collections, sys, torch
print(collections.Counter(node.target for node in torch.export.load(sys.argv[1]).graph.nodes))
"""


def export_encoder(layers, has_mask, width=256, activation="relu"):
    """Export a transformer. `has_mask` adds an input to every layer, which slows down `dot`."""
    import torch

    layer = torch.nn.TransformerEncoderLayer(
        width, 4, 4 * width, activation=activation, batch_first=True
    )
    model = torch.nn.TransformerEncoder(layer, layers, enable_nested_tensor=False).eval()
    mask = [torch.randn(16, 16)] if has_mask else []
    options = {"is_causal": False} if has_mask else {}
    return torch.export.export(model, (torch.randn(1, 16, width), *mask), options)


def measure_programs(directory):
    import torch
    from torch.fx.passes.graph_drawer import FxGraphDrawer

    print_header(
        "a transformer from torch.export", "fx nodes", "irdot s", "peer", "s", "times faster"
    )
    for layers, has_mask in ((6, True), (60, True), (64, False)):
        program, svg, archive = (
            export_encoder(layers, has_mask),
            directory / "g.svg",
            directory / "m.pt2",
        )
        module, nodes = program.module(), len(program.graph.nodes)
        torch.export.save(program, archive)

        def print_comparison(label, irdot_cost, peer, peer_cost, nodes=nodes):
            print_row(label, nodes, irdot_cost, peer, peer_cost, peer_cost / irdot_cost)

        def render_with_peer(module=module, svg=svg):
            text = FxGraphDrawer(module, "g").get_dot_graph().to_string().encode()
            with suppress(subprocess.TimeoutExpired):
                subprocess.run(["dot", "-Tsvg", "-o", svg], input=text, timeout=DOT_TIMEOUT_SECONDS)

        render_seconds = measure_call(lambda m=module, svg=svg: api.render(m, svg, fold=False))
        label = "drawing every node" if has_mask else "the same, without a mask"
        print_comparison(label, render_seconds, "`FxGraphDrawer`", measure_call(render_with_peer))
        if not has_mask:
            continue
        irdot_cost, peer_cost = (
            measure_command(build_irdot_command("stats", archive)),
            measure_command(build_python_command(PEER_COUNT_SCRIPT, archive)),
        )
        print_comparison(
            "`stats` of its `.pt2`", irdot_cost.seconds, "`torch.export.load`", peer_cost.seconds
        )
