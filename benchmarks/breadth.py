"""Every command and function, on every source type and on untuned graph topologies."""

import onnx
import onnx_ir
import openvino
from generate import TOPOLOGIES, write_model_pair
from measure import (
    build_irdot_command,
    get_corpus_directory,
    measure_call,
    measure_command,
    print_header,
    print_row,
)
from programs import export_encoder

import irdot as api

SIZES = (10_000, 100_000)


def measure_shapes(directory):
    """Print seconds at 10,000 nodes, and the slowdown factor and memory at 100,000 nodes."""
    before, after = directory / "before.xml", directory / "after.xml"
    commands = {
        "render": ["render", before, "-o", directory / "g.svg"],
        "--no-fold": ["render", before, "--no-fold", "-o", directory / "g.svg"],
        "page": ["render", before, "-o", directory / "g.html"],
        "stats": ["stats", before],
        "check": ["check", before],
        "diff": ["diff", before, after],
        "trace": ["trace", before, after],
        "find": ["find", before, "_(ReLU|Add|Maximum)"],
        "extract": ["extract", before, "#5", "-o", directory / "subgraph.xml", "--force"],
        "text": ["text", before],
    }
    print_header("shape", *commands)
    for topology in TOPOLOGIES:
        costs = []
        for size in SIZES:
            write_model_pair(topology, size, directory)
            costs.append(
                [
                    measure_command(build_irdot_command(*command), runs=1)
                    for command in commands.values()
                ]
            )
        cells = [
            f"{a.seconds:.2f} s, {b.seconds / a.seconds:.0f}x, {b.megabytes:.0f} MB"
            for a, b in zip(*costs)
        ]
        print_row(topology.__name__.removeprefix("build_").replace("_", " "), *cells)


def measure_kinds(directory):
    """Print the milliseconds of each API call on each source type, including loading."""
    import torch

    def record_trace(source):
        trace = api.Trace()
        for _ in range(2):
            trace.record("pass", source)
        return trace.steps

    calls = {
        "load": api.load,
        "to_dot": api.to_dot,
        "render": lambda source: api.render(source).svg,
        "stats": api.stats,
        "check": api.check,
        "diff": lambda source: api.diff(source, source),
        "Trace": record_trace,
        "find": lambda source: api.find(source, "Add(_, _)"),
        "rewrite": lambda source: api.rewrite(
            source, "MatMul", lambda m: api.New("Linear", *m.inputs)
        ),
        "to_text": api.to_text,
        "to_networkx": api.to_networkx,
    }
    print_header("source", "nodes", *calls)
    for ir, exported, layers in (
        ("bert12.xml", "bert12.onnx", 12),
        ("llama80_int8.xml", "llama32.onnx", 120),
    ):
        proto, program = (
            onnx.load(get_corpus_directory() / exported),
            export_encoder(layers, has_mask=True, width=32),
        )
        onnx.save(proto, directory / "g.onnxtxt")
        torch.export.save(program, directory / "g.pt2")
        graph = api.load(get_corpus_directory() / ir)
        (directory / "g.dot").write_text(api.to_dot(graph), encoding="utf-8")
        (directory / "g.irdot").write_text(api.to_text(graph), encoding="utf-8")
        sources = {
            "IR": get_corpus_directory() / ir,
            "ONNX": get_corpus_directory() / exported,
            "ONNX as text": directory / "g.onnxtxt",
            "`.pt2`": directory / "g.pt2",
            "DOT": directory / "g.dot",
            "snapshot": directory / "g.irdot",
            "networkx": api.to_networkx(graph),
            "`openvino.Model`": openvino.Core().read_model(get_corpus_directory() / ir),
            "`ModelProto`": proto,
            "`onnx_ir.Model`": onnx_ir.load(get_corpus_directory() / exported),
            "`ExportedProgram`": program,
            "`fx.GraphModule`": program.module(),
        }
        for kind, source in sources.items():
            times = [
                measure_call(lambda call=call, source=source: call(source), runs=2)
                for call in calls.values()
            ]
            print_row(kind, api.load(source).node_count, *[round(1000 * time) for time in times])
