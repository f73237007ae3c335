"""Parsing of `external_data` entries, with onnx as the oracle."""

import numpy as np
import onnx
import pytest

import irdot
from tests.builders import parse_onnx_model

WEIGHTS = np.arange(1024, dtype="f4")
VALID_ENTRIES = {"location": "w.bin", "offset": "64", "length": "4096"}


def save_model(directory, name="model.onnx", **overrides):
    (directory / "sub").mkdir(exist_ok=True)
    (directory / "w.bin").write_bytes(bytes(64) + WEIGHTS.tobytes() + bytes(64))
    model = parse_onnx_model("(float[1024] x) => (float[1024] y) { y = Add(x, w) }", w=WEIGHTS)
    (tensor,) = model.graph.initializer
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in (VALID_ENTRIES | overrides).items():
        if value is not None:
            tensor.external_data.add(key=key, value=value.format(directory=directory))
    (directory / name).write_bytes(model.SerializeToString())
    return directory / name


def read_with_onnx(path):
    return onnx.numpy_helper.to_array(onnx.load(path).graph.initializer[0])


@pytest.mark.parametrize(
    "overrides",
    [
        *[{"offset": value} for value in ("-1", "64.0", "", "0x40", "1e2", "9" * 5000, "5000")],
        *[{"length": value} for value in ("-1", "4096.0", "", "0", "4092", "4100", None)],
        *[{"location": value} for value in ("", None, "{directory}/w.bin", "w.bin/", "../w.bin")],
    ],
    ids=lambda overrides: str(overrides)[:40],
)
def test_entries_rejected_by_onnx_are_errors_and_unreadable(overrides, tmp_path):
    path = save_model(tmp_path, **overrides)
    with pytest.raises((ValueError, onnx.checker.ValidationError)):
        read_with_onnx(path)
    (finding,) = irdot.check(path)
    assert (finding.severity, finding.node) == ("error", "w")
    assert str(tmp_path) not in finding.message
    with pytest.raises(irdot.LoadError):
        irdot.values(path, "w")
    assert not irdot.diff(save_model(tmp_path, "valid.onnx"), path).same


@pytest.mark.parametrize(
    "overrides",
    [
        *[{"offset": value} for value in ("64", " 64", "+64", "6_4", "064", None)],
        {"offset": "128", "length": None},
        *[{"location": value} for value in ("./w.bin", "sub/../w.bin")],
    ],
    ids=str,
)
def test_entries_accepted_by_onnx_yield_same_values(overrides, tmp_path):
    path = save_model(tmp_path, **overrides)
    assert list(irdot.check(path)) == []
    np.testing.assert_array_equal(irdot.values(path, "w"), read_with_onnx(path))


@pytest.mark.parametrize("method", ["symlink_to", "hardlink_to"])
def test_linked_data_file_is_read_and_produces_note(method, tmp_path):
    path = save_model(tmp_path, location="link.bin")
    getattr(tmp_path / "link.bin", method)(tmp_path / "w.bin")
    with pytest.raises(onnx.checker.ValidationError):
        read_with_onnx(path)
    assert [finding.severity for finding in irdot.check(path)] == ["note"]
    np.testing.assert_array_equal(irdot.values(path, "w"), WEIGHTS)
