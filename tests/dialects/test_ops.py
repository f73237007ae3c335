"""The op specs of each dialect agree with the schemas of its runtime."""

import importlib
import re

import onnx.defs
import pytest

import irdot
from irdot.dialects import onnx as onnx_dialect
from irdot.dialects import onnxruntime as onnxruntime_dialect
from irdot.dialects import openvino as openvino_dialect
from irdot.dialects.registry import DIALECTS, get_dialect, get_op_spec
from irdot.dialects.spec import OpSpec
from tests.builders import format_layer, write_ir
from tests.oracles import CORE

PSEUDO_OPS = {"Input", "Output", "Initializer", "Captured"}  # not defined by ONNX


def is_in_opset(op, version, directory):
    layers = [
        format_layer(0, "a", op, outputs=[(1,)], version=version),
        format_layer(1, "y", "Result", [(1,)]),
    ]
    try:
        CORE.read_model(write_ir(directory / "m.xml", layers, [(0, 0, 1, 0)]))
    except RuntimeError as error:  # missing inputs are reported only after the opset check
        return not re.search("unsupported opset|doesn't contain the operation", str(error))
    return True


def test_openvino_defines_each_op_in_selected_opset(tmp_path):
    versions = {op: openvino_dialect.DIALECT.select_version(op, {}) for op in openvino_dialect.OPS}
    assert [op for op in versions if not is_in_opset(op, versions[op], tmp_path)] == []
    assert not is_in_opset("Gelu", "opset1", tmp_path)


def test_onnx_weight_ports_are_within_schema_inputs():
    for op, spec in onnx_dialect.OPS.items():
        if op not in PSEUDO_OPS:
            schema = onnx.defs.get_schema(op)
            assert all(port < schema.max_input for port in spec.weight_ports), op


def test_onnxruntime_has_schema_for_each_op():
    from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

    schema_names = {schema.name for schema in get_all_operator_schema()}
    assert onnxruntime_dialect.OPS.keys() - schema_names == set()


@pytest.mark.parametrize("name", DIALECTS)
def test_unknown_op_has_no_shape_rule(name):
    assert get_dialect(name).ops
    spec = get_op_spec(name, "MyMatMul")
    assert (spec.family, spec.shape_rule, spec.is_standard) == ("product", None, False)


def test_registering_op_spec_enables_shape_rule(monkeypatch, tmp_path):
    new_ops = {"Twin": OpSpec(shape_rule="same as input")}
    layers = [
        format_layer(0, "x", "Parameter", outputs=[(2,)]),
        format_layer(1, "twin", "Twin", [(2,)], [(3,)]),
        format_layer(2, "y", "Result", [(3,)]),
    ]
    path = write_ir(tmp_path / "m.xml", layers, [(0, 0, 1, 0), (1, 1, 2, 0)])
    assert irdot.check(path).ok
    extended_dialect = openvino_dialect.DIALECT._replace(ops=openvino_dialect.OPS | new_ops)
    monkeypatch.setattr(openvino_dialect, "DIALECT", extended_dialect)
    registry = importlib.import_module("irdot.dialects.registry")
    caches = (registry.get_dialect, registry.get_op_spec, registry._get_lowercase_ops)
    try:
        for cache in caches:
            cache.cache_clear()
        assert not irdot.check(path).ok
    finally:
        for cache in caches:
            cache.cache_clear()
