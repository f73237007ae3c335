"""Loading of .pt2 archives without torch. The tests in programs/ use torch as the oracle."""

import json
import pickle
import zipfile

import numpy as np
import pytest

import irdot
from irdot.formats.pytorch.symbols import evaluate_dim, parse_srepr
from tests.formats.pytorch.archives import (
    WEIGHTS,
    build_linear_program,
    build_payload,
    build_tensor_meta,
    write_archive,
)


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_load_reads_nodes_metadata_and_weights(compression, tmp_path):
    graph = irdot.load(write_archive(tmp_path / "m.pt2", compression=compression))
    linear = graph.node("linear")
    assert (str(linear.outputs[0]), linear.module) == ("f32[s0,2]", "fc")
    assert linear.rt_info["made_at"] == "net.py:7"
    assert graph.metadata == {"range of s0": "..8"}
    np.testing.assert_array_equal(irdot.values(graph, "fc.weight"), WEIGHTS)
    assert irdot.stats(irdot.load(graph, input_shapes={"x": (4, 3)})).macs == 24


def test_values_applies_strides(tmp_path):
    stored = build_payload(tensor_meta=build_tensor_meta(2, 3, strides=(1, 2)))
    path = write_archive(tmp_path / "m.pt2", weights=stored, data=WEIGHTS.T.tobytes())
    np.testing.assert_array_equal(irdot.values(path, "fc.weight"), WEIGHTS)


class UnpickleDetector:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


@pytest.mark.parametrize(
    ("weights", "data"),
    [
        (build_payload(use_pickle=True), pickle.dumps(UnpickleDetector())),
        (build_payload(path_name="../../../outside"), None),
        (build_payload(), b""),
        (build_payload(tensor_meta=build_tensor_meta(2, 3, strides=(1000, 1))), None),
    ],
    ids=["pickled", "outside", "empty", "past its end"],
)
def test_unavailable_weights_are_counted_but_not_compared(weights, data, tmp_path):
    (tmp_path / "outside").write_bytes(WEIGHTS.tobytes())
    path = write_archive(tmp_path / "m.pt2", weights=weights, data=data)
    assert irdot.stats(path).parameters == 6
    changes = irdot.diff(path, write_archive(tmp_path / "n.pt2"))
    assert not changes.weights_compared
    assert [item.kind for item in changes.uncompared] == ["weights_unknown"]
    with pytest.raises(irdot.LoadError, match="not available"):
        irdot.values(path, "fc.weight")


def test_load_rejects_unbounded_expansion(tmp_path):
    program = build_linear_program() | {"padding": " " * 10**7}
    with pytest.raises(irdot.LoadError, match="use deflate"):
        irdot.load(write_archive(tmp_path / "m.pt2", program, compression=zipfile.ZIP_BZIP2))
    repeated = build_payload(tensor_meta=build_tensor_meta(10**6, 10**6, strides=(0, 0)))
    with pytest.raises(irdot.LoadError, match="expands to more than"):
        irdot.load(write_archive(tmp_path / "m.pt2", weights=repeated))


def write_archive_with_weights(path, payloads, data):
    program = build_linear_program()
    program["graph_module"]["signature"]["input_specs"] += [
        {"parameter": {"arg": {"name": name}, "parameter_name": name}} for name in payloads
    ]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("m/data/weights/weight_0", data)
        index = json.dumps({"config": payloads})
        archive.writestr("m/data/weights/model_weights_config.json", index)
        archive.writestr("m/models/model.json", json.dumps(program))
    return path


def test_expansion_limit_sums_all_weights_and_counts_tied_weights_once(tmp_path):
    def build_broadcast_payload(count):
        return build_payload(tensor_meta=build_tensor_meta(count, strides=(0,)))

    tied = {f"w{index}": build_broadcast_payload(10**5) for index in range(100)}
    assert irdot.load(write_archive_with_weights(tmp_path / "m.pt2", tied, bytes(4))).node("w0")
    distinct = {f"w{index}": build_broadcast_payload(10**5 + index) for index in range(100)}
    with pytest.raises(irdot.LoadError, match="expands to more than"):
        irdot.load(write_archive_with_weights(tmp_path / "m.pt2", distinct, bytes(4)))


def test_load_rejects_json_over_value_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("irdot.formats.pytorch.archive.MAX_JSON_VALUES", 1000)
    assert irdot.load(write_archive(tmp_path / "m.pt2", build_linear_program() | {"a": " " * 2000}))
    with pytest.raises(irdot.LoadError, match="larger than irdot's limit"):
        irdot.load(write_archive(tmp_path / "m.pt2", build_linear_program() | {"a": [[]] * 2000}))


@pytest.mark.parametrize(
    "stored",
    [
        build_tensor_meta(10**400, 3, strides=(3, 1)),
        build_tensor_meta({"as_int": 2.0}, 3, strides=(3, 1)),
        build_tensor_meta(2, 3, strides=(2**70, 1)),
        build_tensor_meta(2, 3, *[1] * 100, strides=[1, 2, *[1] * 100]),
    ],
)
def test_load_rejects_invalid_tensor_sizes(stored, tmp_path):
    with pytest.raises(irdot.LoadError, match=r"not a 64-bit integer|more than 32 dims"):
        irdot.load(write_archive(tmp_path / "m.pt2", weights=build_payload(tensor_meta=stored)))


def test_load_rejects_deeply_nested_argument(tmp_path):
    program = build_linear_program()
    deep = {"name": "a", "arg": {"as_ints": json.loads("[" * 450 + "]" * 450)}}
    program["graph_module"]["graph"]["nodes"][1]["inputs"].append(deep)
    with pytest.raises(irdot.LoadError, match="nests more than"):
        irdot.load(write_archive(tmp_path / "m.pt2", program))


def test_evaluate_dim_leaves_nested_powers_symbolic():
    dim = "(" * 30 + "s0" + "**8)" * 30
    assert evaluate_dim(dim, {"s0": 7}) == dim


def test_load_identifies_unzipped_archive(tmp_path):
    with zipfile.ZipFile(write_archive(tmp_path / "m.pt2")) as archive:
        archive.extractall(tmp_path / "out")
    (tmp_path / "out/m/archive_format").write_text("pt2")
    for relative_path in ("out", "out/m", "out/m/models/model.json"):
        with pytest.raises(irdot.LoadError, match=r"\.pt2 that was unzipped"):
            irdot.load(tmp_path / relative_path)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["m/data.pkl"], "checkpoint or TorchScript"),
        (["m/data/aotinductor/model/a.so"], "compiled code"),
        (["m/models/a.json", "m/models/b.json"], "2 programs, a, b"),
        (["notes.txt"], "no program"),
    ],
)
def test_load_identifies_unsupported_archive_types(names, cause, tmp_path):
    with zipfile.ZipFile(tmp_path / "m.pt", "w") as archive:
        for name in names:
            archive.writestr(name, "{}")
    with pytest.raises(irdot.LoadError, match=cause):
        irdot.load(tmp_path / "m.pt")


def test_load_rejects_truncated_archive_and_newer_schema(tmp_path):
    path = write_archive(tmp_path / "m.pt2")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(irdot.LoadError, match="damaged or truncated"):
        irdot.load(path)
    write_archive(path, build_linear_program() | {"schema_version": {"major": 9}})
    with pytest.raises(irdot.LoadError, match="version 9"):
        irdot.load(path)


def test_save_rejects_pytorch_program(tmp_path):
    with pytest.raises(irdot.UsageError, match="PyTorch saves its own"):
        irdot.save(write_archive(tmp_path / "m.pt2"), tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("srepr", "dim", "size"),
    [
        ("Add(Mul(Integer(2), Symbol('s0')), Integer(-1))", "2*s0-1", 13),
        (
            "Mul(Integer(3), FloorDiv(Add(Symbol('s0'), Integer(1)), Integer(2)))",
            "3*((s0+1)//2)",
            12,
        ),
        ("Max(Integer(1), Pow(Symbol('s0'), Integer(2)))", "max(1;s0**2)", 49),
        ("Mul(FloorDiv(Symbol('s0'), Integer(2)), Symbol('s0'), Integer(2))", "(s0//2)*s0*2", 42),
        ("Add(Integer(9), Mul(Integer(-1), Symbol('s0')))", "9-s0", 2),
        ("Add(Mul(Integer(-1), Symbol('s0')), Integer(9))", "-1*s0+9", 2),
        ("CeilToInt(Symbol('s0'))", "ceiltoint(s0)", "ceiltoint(s0)"),
        ("Mod(Symbol('s0'), Integer(0))", "s0%0", "s0%0"),
        ("Symbol('u0')", "u0", "u0"),
        ("Symbol(__import__('os').getpid())", -1, -1),
    ],
)
def test_symbolic_dims_are_parsed_without_executing_code(srepr, dim, size):
    assert parse_srepr(srepr) == dim
    assert evaluate_dim(dim, {"s0": 7}) == size


def test_evaluate_dim_leaves_overflowing_power_symbolic():
    assert evaluate_dim("(s0**2)**8", {"s0": 7}) == 7**16
    assert evaluate_dim("(s0**8)**8", {"s0": 7}) == "(s0**8)**8"
