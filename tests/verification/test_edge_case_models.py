"""Infinite loops, intentional infinities, and inputs whose names differ between the models."""

import shlex

import numpy as np
import onnx
import pytest

import irdot
from irdot.errors import RunError
from irdot.support import limits
from tests.builders import parse_onnx_model
from tests.missing_onnxruntime import needs_onnxruntime

INFINITE_LOOP = """(float[2] x) => (float[2] y) {
    y = Loop("", go, x) <body = b (int64 i, bool c, float[2] t) => (bool d, float[2] u) {
        d = Identity(c)
        u = Neg(t)
    }>
}"""


def test_infinite_loop_on_synthetic_inputs_times_out(monkeypatch):
    monkeypatch.setattr(limits, "LOOP_TIMEOUT_SECONDS", 0.5)
    model = parse_onnx_model(INFINITE_LOOP, go=np.bool_(True))
    for models in ([model], [model, model]):
        with pytest.raises(RunError, match=r"(?s)a loop has not ended after 0.5 s.*--inputs"):
            irdot.verify(*models)


def test_internal_inf_in_both_models_is_not_reported():
    def build_model(op):
        text = f"(float[2] x) => (float[2] y) {{ z = Sub(x, x) l = {op}(z) y = Max(l, x) }}"
        return parse_onnx_model(text)

    inputs = np.float32([1, 2])
    assert irdot.verify(build_model("Log"), build_model("Log"), inputs).odd == []
    assert [
        source.model for source in irdot.verify(build_model("Abs"), build_model("Log"), inputs).odd
    ] == [1]


@pytest.mark.parametrize("option", [("--inputs", "x.npz"), ("--input-shape", "old=3")])
@needs_onnxruntime
def test_suggested_extract_command_runs_with_renamed_input(cli, tmp_path, monkeypatch, option):
    monkeypatch.chdir(tmp_path)
    for name, op in (("old", "Neg"), ("new", "Abs")):
        text = f"(float[n] {name}) => (float[n] y) {{ [op] y = {op}({name}) }}"
        onnx.save(parse_onnx_model(text), f"{name}.onnx")
    np.savez("x.npz", old=np.float32([1, 2, 3]))
    report = cli("verify", "old.onnx", "new.onnx", *option).out
    assert cli(*shlex.split(report.partition("to extract this subgraph: irdot ")[2])).status == 0
    (values,) = tmp_path.glob("new_*.npz")
    assert np.load(values)["new"].shape == (3,)
    assert ("save them as the candidate expects them: new" in report) == ("x.npz" in option)


def test_mask_clamped_to_f16_has_zero_own_error():
    def build_model(fill):
        text = "(float[4] x) => (float[4] y) { [masked] s = Add(x, mask) [soft] y = Softmax(s) }"
        return parse_onnx_model(text, mask=np.float32([0, 0, fill, fill]))

    result = irdot.verify(build_model(-3e38), build_model(-65504), np.float32([1, 2, -30, 30]))
    assert (result.agree, {layer.own_error for layer in result.layers}) == (True, {0})


@pytest.mark.parametrize(("op", "suspect_count"), [("Mul", 0), ("Sub", 1)])
def test_swapped_operands_are_suspect_only_for_noncommutative_op(op, suspect_count):
    signature = "(float[2] a, float[2] b) => (float[2] y)"
    models = [
        parse_onnx_model(f"{signature} {{ [op] y = {op}({operands}) }}")
        for operands in ("a, b", "b, a")
    ]
    ones = np.ones(2, "f4")
    assert len(irdot.verify(*models, (ones, ones)).suspects) == suspect_count
