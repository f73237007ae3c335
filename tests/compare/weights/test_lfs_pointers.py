"""Changes to weights are detected in a checkout that has only their Git LFS pointers."""

import hashlib

import numpy as np
import onnx
import pytest

import irdot
from tests.builders import SAMPLES, parse_onnx_model


def replace_with_pointer(path, newline="\n"):
    content = path.read_bytes()
    object_id = f"sha256:{hashlib.sha256(content).hexdigest()}"
    text = f"version https://git-lfs.github.com/spec/v1\noid {object_id}\nsize {len(content)}\n"
    path.write_text(text, newline=newline)
    return object_id


def save_ir(directory, scale):
    graph = irdot.load(SAMPLES / "cnn.xml")
    weights = irdot.New.const(irdot.values(graph, "fc.weight") * scale)
    return irdot.save(graph.replace_node("fc.weight", weights), directory / "model.xml")


def save_onnx(directory, scale):
    model = parse_onnx_model(
        "(float[512] x) => (float[512] y) { y = Add(x, w) }", w=np.full(512, scale, "f4")
    )
    directory.mkdir()
    onnx.save(model, directory / "model.onnx", save_as_external_data=True, location="model.data")
    return directory / "model.onnx", directory / "model.data"


@pytest.mark.parametrize("save", [save_ir, save_onnx])
@pytest.mark.parametrize("is_before_pointer", [True, False])
@pytest.mark.parametrize("scale", [1, 2])
def test_diff_compares_lfs_pointers_by_object_id(save, is_before_pointer, scale, tmp_path):
    before, old_weights = save(tmp_path / "before", 1)
    after, new_weights = save(tmp_path / "after", scale)
    if is_before_pointer:
        replace_with_pointer(old_weights, "\r\n")
    object_id = replace_with_pointer(new_weights)
    result = irdot.diff(before, after)
    assert result.same == result.weights_compared == (scale == 1)
    expected = [] if scale == 1 else [("weight_file", new_weights.name, object_id)]
    assert [(fact.kind, fact.key, fact.new) for fact in result.facts] == expected
    assert irdot.diff(before, after, ignore="metadata").same == (scale == 1)
    assert irdot.diff(before, after, ignore="weights").same
    assert irdot.trace_files([before, after]).steps[1].changed == (scale != 1)


def test_different_byte_range_of_same_object_is_detected(tmp_path):
    before, after = (save_ir(tmp_path / name, 1) for name in ("before", "after"))
    for saved in (before, after):
        replace_with_pointer(saved.weights)
    after.path.write_text(after.path.read_text().replace('offset="0"', 'offset="4"', 1))
    assert len(irdot.diff(before.path, after.path).changed) == 1


def test_diff_of_pointer_and_snapshot_is_error(cli, tmp_path):
    (tmp_path / "model.irdot").write_text(irdot.to_text(save_ir(tmp_path, 1).path))
    replace_with_pointer(save_ir(tmp_path, 2).weights)
    result = cli("diff", tmp_path / "model.irdot", tmp_path / "model.xml")
    assert (result.status, "git lfs pull" in result.err) == (2, True)


@pytest.mark.parametrize("save", [save_ir, save_onnx])
def test_strict_check_fails_on_lfs_pointer(save, cli, tmp_path):
    path, weights_path = save(tmp_path / "model", 1)
    assert cli("check", path, "--strict").status == 0
    replace_with_pointer(weights_path)
    assert [(f.rule, f.severity) for f in irdot.check(path)] == [("missing-weights", "warning")]
    assert cli("check", path, "--strict", "--no-weights").status == 1


def test_snapshot_of_pointer_is_refused_unless_weights_are_omitted(cli, tmp_path):
    saved = save_ir(tmp_path, 1)
    expected = irdot.to_text(saved.path, weights=False)
    replace_with_pointer(saved.weights)
    with pytest.raises(irdot.LoadError, match="Git LFS pointer"):
        irdot.to_text(saved.path)
    assert cli("text", saved.path, "--no-weights").out == expected
