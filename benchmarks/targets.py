"""irdot compared with other tools and with its performance targets, on the corpus."""

import copy
import os
import shutil
import statistics
import subprocess

from generate import write_repeated_model
from measure import (
    build_irdot_command,
    build_python_command,
    get_corpus_directory,
    measure_call,
    measure_command,
    print_header,
    print_row,
)

import irdot as api

PEER_RENDER_SCRIPT = """
import sys, openvino, openvino.passes, pygraphviz
manager = openvino.passes.Manager()
manager.register_pass(openvino.passes.VisualizeTree(sys.argv[2] + ".dot"))
manager.run_passes(openvino.Core().read_model(sys.argv[1]))
pygraphviz.AGraph(sys.argv[2] + ".dot").draw(sys.argv[2], prog="dot")
"""
PEER_COUNT_SCRIPT = """
import collections, sys, openvino
ops = openvino.Core().read_model(sys.argv[1]).get_ops()
print(collections.Counter(op.get_type_name() for op in ops))
"""
PEER_ONNX_COUNT_SCRIPT = """
import collections, sys, onnx
graph = onnx.shape_inference.infer_shapes(onnx.load(sys.argv[1]), data_prop=True).graph
print(collections.Counter(node.op_type for node in graph.node))
"""
COMPILE = "import sys, openvino; openvino.Core().compile_model(sys.argv[1], 'CPU')"
SMALL_MODELS = [
    "resnet50",
    "resnet50_int8",
    "densenet121",
    "hrnet_w18",
    "swin_tiny",
    "bert12",
    "llama4",
]
PAN_SCRIPT = """async () => {
    const gaps = [];
    for (let last = performance.now(); gaps.length < 200; last += gaps.at(-1)) {
        document.getElementById("viewport").dispatchEvent(new WheelEvent("wheel", {deltaY: 120}));
        await new Promise(requestAnimationFrame);
        gaps.push(performance.now() - last);
    }
    return gaps.sort((a, b) => a - b)[190];
}"""


def measure_drawing(directory):
    print_header("drawing every layer", "layers", "irdot s", "peer s", "times faster")
    ratios = {}
    for name in [*SMALL_MODELS, "llama32", "llama80_int8"]:
        path, output = get_corpus_directory() / f"{name}.xml", directory / "g.svg"
        irdot_cost = measure_command(
            build_irdot_command("render", path, "--no-fold", "-o", output)
        ).seconds
        peer = measure_command(build_python_command(PEER_RENDER_SCRIPT, path, output)).seconds
        ratios[name] = peer / irdot_cost
        print_row(name, api.load(path).node_count, irdot_cost, peer, ratios[name])
    print_row(
        "geometric mean of the first seven",
        "",
        "",
        "",
        statistics.geometric_mean(ratios[n] for n in SMALL_MODELS),
    )


def print_comparison(label, irdot_cost, baseline_label, baseline_cost):
    print_row(
        label,
        irdot_cost.seconds,
        round(irdot_cost.megabytes),
        baseline_label,
        baseline_cost.seconds,
        irdot_cost.seconds / baseline_cost.seconds,
    )


def measure_commands(directory):
    print_header("llama80_int8", "s", "MB", "against", "s", "ratio")
    path, svg = get_corpus_directory() / "llama80_int8.xml", directory / "g.svg"
    other = write_repeated_model(path, 1, directory / "other.xml")
    node = "__module.model.model.layers.40.mlp.up_proj/aten::linear/MatMul"
    peer, stats = (
        measure_command(build_python_command(PEER_COUNT_SCRIPT, path)),
        measure_command(build_irdot_command("stats", path)),
    )
    print_comparison("`stats`", stats, "counting ops with OpenVINO", peer)
    print_comparison(
        "`check`", measure_command(build_irdot_command("check", path)), "the same", peer
    )
    for label, *arguments in (
        ("`diff`, every name changed", "diff", path, other),
        ("`find`", "find", path, "MatMul(_, Convert(Multiply))"),
        ("`extract`", "extract", path, node, "-o", directory, "--force"),
        ("`text`", "text", path),
    ):
        print_comparison(label, measure_command(build_irdot_command(*arguments)), "`stats`", stats)
    full, folded = (
        measure_command(build_irdot_command("render", path, fold_flag, "-o", svg))
        for fold_flag in ("--no-fold", "--fold")
    )
    print_comparison("folded SVG", folded, "full SVG", full)
    overview = measure_command(build_irdot_command("render", path, "--overview", "-o", svg))
    print_comparison("overview", overview, "folded SVG", folded)
    print_comparison(
        "page",
        measure_command(build_irdot_command("render", path, "-o", directory / "g.html")),
        "folded SVG",
        folded,
    )
    page = measure_command(
        build_irdot_command("render", path, "--no-fold", "-o", directory / "full.html")
    )
    print_comparison("full page", page, "full SVG", full)
    large = [
        write_repeated_model(source, 10, directory / f"large{i}.xml")
        for i, source in enumerate((path, other))
    ]
    large_render_cost = measure_command(
        build_irdot_command("render", large[0], "--no-fold", "-o", svg)
    )
    print_comparison("full SVG of 119,540 layers", large_render_cost, "11,954 layers", full)
    diff_cost = measure_command(build_irdot_command("diff", path, other))
    print_comparison(
        "`diff` of 119,540 layers",
        measure_command(build_irdot_command("diff", *large), runs=3),
        "11,954 layers",
        diff_cost,
    )
    onnx = get_corpus_directory() / "llama32.onnx"
    print_comparison(
        "`stats` of llama32.onnx",
        measure_command(build_irdot_command("stats", onnx)),
        "inferring and counting with onnx",
        measure_command(build_python_command(PEER_ONNX_COUNT_SCRIPT, onnx)),
    )
    print_comparison(
        "`--help`",
        measure_command(build_irdot_command("--help"), runs=20),
        "starting Python",
        measure_command(build_python_command(""), runs=20),
    )
    _measure_pages(directory)


def _measure_pages(directory):
    from playwright.sync_api import sync_playwright

    print_header(
        "page of llama80_int8", "MB", "s until usable", "ms a frame when panning, 95th percentile"
    )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for label, path in (
            ("folded", directory / "g.html"),
            ("`--no-fold`", directory / "full.html"),
        ):

            def load_page(path=path):
                page.goto("about:blank")
                page.goto(path.as_uri())
                page.wait_for_selector("g.node")

            print_row(
                label,
                path.stat().st_size / 1e6,
                measure_call(load_page, runs=1),
                page.evaluate(PAN_SCRIPT),
            )


def measure_weights(directory):
    print_header("2 GB of weights", "s", "MB", "against", "s", "ratio")
    size = 2**31
    layer = (
        '<layer id="0" name="w" type="Const" version="opset1">'
        '<data element_type="u8" shape="{0}" offset="0" size="{0}"/>'
        '<output><port id="0" precision="U8"><dim>{0}</dim></port></output></layer>'
    )
    for name, count in (("a", size), ("b", size), ("small", 2**20)):
        (directory / f"{name}.xml").write_text(
            f'<net version="11"><layers>{layer.format(count)}</layers></net>'
        )
        with (directory / f"{name}.bin").open("wb") as file:
            file.writelines([bytes(range(256)) * 4096] * (count >> 20))
    a, b, small = (directory / f"{name}.xml" for name in ("a", "b", "small"))
    print_comparison(
        "`diff`",
        measure_command(build_irdot_command("diff", a, b)),
        "`cmp`",
        measure_command(["cmp", directory / "a.bin", directory / "b.bin"]),
    )
    print_comparison(
        "`stats`",
        measure_command(build_irdot_command("stats", a)),
        "1 MB of weights",
        measure_command(build_irdot_command("stats", small)),
    )


def measure_tracing(directory):
    print_header("tracing", "dumps", "MB read", "s", "MB")
    for name in ("llama4", "llama32"):
        dumps = directory / name
        dumps.mkdir()
        environment = os.environ | {"OV_ENABLE_SERIALIZE_TRACING": "1"}
        subprocess.run(
            build_python_command(COMPILE, get_corpus_directory() / f"{name}.xml"),
            cwd=dumps,
            env=environment,
            check=True,
        )
        size = sum(path.stat().st_size for path in dumps.iterdir())
        cost = measure_command(build_irdot_command("trace", dumps), runs=2)
        print_row(
            name,
            len(list(dumps.glob("*.xml"))),
            round(size / 1e6),
            cost.seconds,
            round(cost.megabytes),
        )
        shutil.rmtree(dumps)
    print_header("live, on a networkx graph of 11,954 nodes", "s", "`copy.deepcopy` s", "ratio")
    graph = _build_converter_graph(api.load(get_corpus_directory() / "llama80_int8.xml"))
    keys = iter(list(graph)[100::100])
    deepcopy_seconds = measure_call(lambda: copy.deepcopy(graph))
    for label, changing, explained in (
        ("a step that changes nothing", False, True),
        ("a step that changes a node", True, False),
        ("the same, and explaining it at once, as for a logger", True, True),
    ):

        def run_step(trace=api.Trace(), changing=changing, explained=explained):  # noqa: B008
            with trace.step("pass", graph):
                if changing:
                    graph.nodes[next(keys)]["op"] = "Other"
            return explained and trace.steps

        run_step()
        seconds = measure_call(run_step)
        print_row(label, seconds, deepcopy_seconds, seconds / deepcopy_seconds)


def _build_converter_graph(graph):
    """Convert `graph` to networkx without the sidecar data, as a converter would hold it."""
    result = api.to_networkx(graph)
    for _, fields in result.nodes(data=True):
        del fields["irdot"]
    return result
