"""Builders of .pt2 archives in the layout of `torch.export.save`, for tests without torch."""

import json
import zipfile

import numpy as np

WEIGHTS = np.array([[1, -2, 3], [4, 5, -6]], "f4")
BATCH = {"as_expr": {"expr_str": "Symbol('s0', positive=True, integer=True)"}}


def build_tensor_meta(*sizes, strides=()):
    return {
        "dtype": 7,
        "sizes": [{"as_int": size} if isinstance(size, int) else size for size in sizes],
        "strides": [{"as_int": stride} for stride in strides],
        "storage_offset": {"as_int": 0},
    }


def build_tensor_argument(name):
    return {"as_tensor": {"name": name}}


def build_call(op, **arguments):
    return {
        "target": f"torch.ops.aten.{op}.default",
        "inputs": [{"name": name, "arg": arg, "kind": 1} for name, arg in arguments.items()],
        "outputs": [build_tensor_argument(op)],
        "metadata": {
            "stack_trace": 'File "/home/ann/net.py", line 7, in forward\n    return self.fc(x)',
            "nn_module_stack": "L__self__,,net.Net;L__self__fc,fc,torch.nn.Linear",
        },
        "name": op,
    }


def build_linear_program():
    """Return the JSON program of `relu(linear(x, fc.weight))`."""
    graph = {
        "inputs": [build_tensor_argument("w"), build_tensor_argument("x")],
        "outputs": [build_tensor_argument("relu")],
        "nodes": [
            build_call(
                "linear", input=build_tensor_argument("x"), weight=build_tensor_argument("w")
            ),
            build_call("relu", self=build_tensor_argument("linear")),
        ],
        "tensor_values": {
            "w": build_tensor_meta(2, 3),
            "x": build_tensor_meta(BATCH, 3),
            "linear": build_tensor_meta(BATCH, 2),
            "relu": build_tensor_meta(BATCH, 2),
        },
    }
    signature = {
        "input_specs": [
            {"parameter": {"arg": {"name": "w"}, "parameter_name": "fc.weight"}},
            {"user_input": {"arg": build_tensor_argument("x")}},
        ],
        "output_specs": [{"user_output": {"arg": build_tensor_argument("relu")}}],
    }
    return {
        "graph_module": {"graph": graph, "signature": signature, "module_call_graph": []},
        "range_constraints": {"s0": {"min_val": 2, "max_val": 8}},
        "schema_version": {"major": 8, "minor": 20},
        "torch_version": "2.13.0",
    }


def build_payload(**fields):
    tensor_meta = build_tensor_meta(2, 3, strides=(3, 1))
    return {"path_name": "weight_0", "use_pickle": False, "tensor_meta": tensor_meta} | fields


def write_archive(path, program=None, weights=None, data=None, compression=zipfile.ZIP_STORED):
    index = {"config": {"fc.weight": weights or build_payload()}}
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("m/data/weights/weight_0", WEIGHTS.tobytes() if data is None else data)
        archive.writestr("m/data/weights/model_weights_config.json", json.dumps(index))
        archive.writestr("m/models/model.json", json.dumps(program or build_linear_program()))
    return path
