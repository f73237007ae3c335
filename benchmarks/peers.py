"""`stats` of pretrained models, compared with other model inspection tools."""

import os
import sys
import sysconfig
from pathlib import Path

from measure import (
    build_irdot_command,
    build_python_command,
    measure_command,
    print_header,
    print_row,
)
from targets import PEER_COUNT_SCRIPT

import irdot as api

# MiniLM uses opset 11, where ONNX shape inference leaves ranks unknown and irdot must infer them.
MODELS = (
    "resnet.xml",
    "smollm_int8.xml",
    "resnet.onnx",
    "distilbert_dynamo.onnx",
    "minilm.onnx",
    "piper.onnx",
)


def measure_peers(_directory):
    """In the last column, onnx's import time is subtracted from both tools if both import it."""
    if not os.environ.get("IRDOT_PRETRAINED"):
        sys.exit("set IRDOT_PRETRAINED to the directory of pretrained models")
    scripts = Path(sysconfig.get_path("scripts"))
    import_seconds = measure_command(build_python_command("import onnx")).seconds
    without_import = f"without the {import_seconds:.2f} s of importing onnx"
    print_header("`stats` of", "nodes", "irdot s", "peer", "s", "times faster", without_import)
    for name in MODELS:
        path = Path(os.environ["IRDOT_PRETRAINED"], name)
        nodes, irdot_seconds = (
            api.load(path).node_count,
            measure_command(build_irdot_command("stats", path)).seconds,
        )
        peer_seconds = measure_command(build_python_command(PEER_COUNT_SCRIPT, path)).seconds
        print_row(
            name,
            nodes,
            irdot_seconds,
            "counting ops with OpenVINO",
            peer_seconds,
            peer_seconds / irdot_seconds,
            "",
        )
        if path.suffix != ".onnx":
            continue
        for tool, *arguments in (("polygraphy", "inspect", "model"), ("onnxslim", "--inspect")):
            peer_seconds = measure_command([scripts / tool, *arguments, path]).seconds
            net_ratio = (peer_seconds - import_seconds) / (irdot_seconds - import_seconds)
            peer = f"`{tool} {' '.join(arguments)}`"
            print_row(
                name,
                nodes,
                irdot_seconds,
                peer,
                peer_seconds,
                peer_seconds / irdot_seconds,
                net_ratio,
            )
