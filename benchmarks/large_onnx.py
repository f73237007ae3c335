"""An ONNX file with 1.2 GB of embedded weights, in each storage form."""

import subprocess

from measure import (
    build_irdot_command,
    build_python_command,
    measure_command,
    print_header,
    print_row,
)

PEER_COUNT_SCRIPT = """
import collections, sys, onnx
print(collections.Counter(node.op_type for node in onnx.load(sys.argv[1]).graph.node))
"""
PEER_SAVE_SCRIPT = "import sys, onnx; onnx.save(onnx.load(sys.argv[1]), sys.argv[2])"
# Runs in a separate process, so that its memory is excluded from the measurements.
BUILD_SCRIPT = """
import sys, numpy, onnx
from onnx import helper
path, storage = sys.argv[1:]
ends = [helper.make_tensor_value_info(name, 1, [1, 1024]) for name in ("h0", "h286")]
model = helper.make_model(helper.make_graph([], "large", ends[:1], ends[1:]))
for layer in range(286):
    values = numpy.random.default_rng(layer).random((1024, 1024), "f4")
    tensor = onnx.numpy_helper.from_array(values, f"w{layer}")
    if storage == "float_data":
        tensor.ClearField("raw_data")
        tensor.float_data.extend(values.ravel().tolist())
    if storage == "Constant":
        model.graph.node.append(helper.make_node("Constant", [], [tensor.name], value=tensor))
    else:
        model.graph.initializer.append(tensor)
    operands = [f"h{layer}", tensor.name]
    model.graph.node.append(helper.make_node("MatMul", operands, [f"h{layer + 1}"], f"fc{layer}"))
onnx.save(model, path)
"""


def measure_large_onnx(directory):
    print_header(
        "1.2 GB of ONNX, in", "command", "s", "MB", "with `onnx.load`: s", "MB", "times faster"
    )
    path, copy = directory / "large.onnx", directory / "copy.onnx"
    save = "import sys, irdot; irdot.save(*sys.argv[1:])"
    for storage in ("raw_data", "Constant", "float_data"):
        subprocess.run(build_python_command(BUILD_SCRIPT, path, storage), check=True)
        loading = measure_command(build_python_command(PEER_COUNT_SCRIPT, path), runs=3)
        saving = measure_command(build_python_command(PEER_SAVE_SCRIPT, path, copy), runs=2)
        for label, command, peer in (
            ("`stats`", build_irdot_command("stats", path), loading),
            ("`check`", build_irdot_command("check", path), loading),
            ("`render`", build_irdot_command("render", path, "-o", directory / "g.svg"), loading),
            (
                "`extract`",
                build_irdot_command("extract", path, "fc100", "-o", directory, "--force"),
                loading,
            ),
            ("`diff` with a copy", build_irdot_command("diff", path, copy), loading),
            ("`save`", build_python_command(save, path, copy), saving),
        ):
            irdot_cost = measure_command(command, runs=3)
            costs = (
                irdot_cost.seconds,
                round(irdot_cost.megabytes),
                peer.seconds,
                round(peer.megabytes),
            )
            print_row(f"`{storage}`", label, *costs, peer.seconds / irdot_cost.seconds)
