"""Loading a valid or corrupted input file returns its arrays or raises LoadError."""

import io
import os
import zipfile
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import irdot
from irdot.verification.inputs.input_loading import read_samples
from tests.builders import FUZZ_EXAMPLE_COUNT, parse_onnx_model

X = np.arange(6, dtype="f4").reshape(2, 3)
parametrize_save_function = pytest.mark.parametrize(
    "save", [np.save, np.savez, np.savez_compressed]
)


def serialize_array(save, array=X):
    save(file := io.BytesIO(), array)
    return file.getvalue()


def read_arrays(path):
    (sample,) = read_samples(path, 1)
    return dict(sample.arrays) if isinstance(sample.arrays, Mapping) else sample.arrays


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
@parametrize_save_function
def test_read_samples_reads_from_pipe(save):
    read_fd, write_fd = os.pipe()
    os.write(write_fd, serialize_array(save))
    os.close(write_fd)
    with open(read_fd, "rb"):
        np.testing.assert_array_equal(read_arrays(f"/dev/fd/{read_fd}"), [X])


def test_npy_containing_zip_end_record_is_read_as_npy(tmp_path):
    array = np.frombuffer(b"PK\x05\x06" + bytes(18), "u1")
    np.save(tmp_path / "x.npy", array)
    np.testing.assert_array_equal(read_arrays(tmp_path / "x.npy"), [array])


def build_npy_header(dtype, shape):
    fields = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), fields)
    return file.getvalue()


def build_zip(compression):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        archive.writestr("x.npy", serialize_array(np.save))
    return file.getvalue()


INVALID_FILES = {
    "pointer": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "objects": (serialize_array(np.savez_compressed, {"x": X}), "of plain arrays"),
    "text": (b"1,2,3\n", "of plain arrays"),
    "truncated": (build_npy_header("<f4", (1000,)), "of plain arrays"),
    "zero itemsize": (build_npy_header("|V0", (2**60,)), "irdot's limit"),
    "bzip2": (build_zip(zipfile.ZIP_BZIP2), "of plain arrays"),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_file_without_plain_arrays_raises_load_error(name, tmp_path):
    content, cause = INVALID_FILES[name]
    (tmp_path / "x.npz").write_bytes(content)
    with pytest.raises(irdot.LoadError, match=cause):
        read_arrays(tmp_path / "x.npz")


@pytest.mark.filterwarnings("ignore")  # numpy warns about Python 2 style headers
@parametrize_save_function
@settings(max_examples=FUZZ_EXAMPLE_COUNT)
@given(data=st.data())
def test_corrupted_file_loads_or_raises_load_error(save, tmp_path_factory, data):
    content, path = bytearray(serialize_array(save)), tmp_path_factory.getbasetemp() / "damaged.npz"
    offset = data.draw(st.integers(0, len(content) - 1))
    content[offset : offset + data.draw(st.integers(0, 2))] = data.draw(st.binary(max_size=3))
    path.write_bytes(content)
    with suppress(irdot.LoadError):
        assert len(read_arrays(path)) <= 1


class UnpicklingFails:
    def __reduce__(self):
        return pytest.fail, ("an object array was unpickled",)


OBJECTS = np.array([UnpicklingFails()], object)


def build_model(op="Relu", element_type="float"):
    pytest.importorskip("onnxruntime")
    return parse_onnx_model(f"({element_type}[2,3] x) => ({element_type}[2,3] y) {{ y = {op}(x) }}")


def test_members_that_no_input_needs_are_not_read(tmp_path):
    np.savez(path := tmp_path / "x.npz", labels=OBJECTS, x=X)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("README", "text", zipfile.ZIP_BZIP2)
    result = irdot.verify(build_model(), build_model(), path)
    assert result.agree
    (note,) = result.notes
    assert (note.kind, "labels" in note.names) == ("unused_values", True)


def test_unneeded_members_do_not_count_towards_the_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("irdot.verification.inputs.input_loading.MAX_INPUT_BYTES", 1000)
    np.savez(path := tmp_path / "x.npz", a=np.zeros(600, "u1"), b=np.zeros(600, "u1"))
    (sample,) = read_samples(path, 1)
    assert sample.arrays["a"].size == 600
    with pytest.raises(irdot.LoadError, match=r"'b'.*irdot's limit"):
        sample.arrays["b"]


def test_unneeded_values_of_a_mapping_are_not_converted(tmp_path):
    np.savez(path := tmp_path / "x.npz", labels=OBJECTS, x=X)
    with np.load(path) as arrays:
        assert irdot.verify(build_model(), build_model(), arrays).agree
    assert irdot.verify(build_model(), build_model(), {"x": X, "ragged": [[1], [2, 3]]}).agree
    with pytest.raises(irdot.UsageError, match="'x' cannot be read as an array"):
        irdot.verify(build_model(), build_model(), {"x": [[1], [2, 3]]})


def test_trace_ignores_an_object_array_that_no_input_needs(tmp_path):
    np.savez(path := tmp_path / "x.npz", labels=OBJECTS, x=X)
    model = build_model()
    with irdot.Trace(verify=path) as trace:
        trace.step("replace")(lambda model: build_model("Abs"))(model)
    assert trace.steps[-1].numbers.verdict == "same"


def test_needed_object_array_is_named_and_not_unpickled(tmp_path):
    np.savez(path := tmp_path / "x.npz", x=OBJECTS)
    with pytest.raises(irdot.LoadError, match=r"x\.npz: 'x': an array of dtype object"):
        irdot.verify(build_model(), build_model(), path)


def test_input_that_overflows_the_type_of_the_model_is_rejected():
    model = build_model("Identity", "float16")
    with pytest.raises(irdot.UsageError, match=r"100000\.0 would overflow"):
        irdot.verify(model, model, X * 1e5)
