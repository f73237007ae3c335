"""Lookup of dialects and op specs by name."""

from collections.abc import Mapping
from functools import cache, lru_cache
from importlib import import_module

from irdot.dialects.base_specs import infer_spec_from_name
from irdot.dialects.spec import Dialect, OpSpec, Role

# Maps each public dialect name to the module that defines its DIALECT, imported on first use.
DIALECTS = {
    "openvino": "openvino",
    "old_ir": "legacy_ir",
    "execution": "execution",
    "onnx": "onnx",
    "onnxruntime": "onnxruntime",
    "aten": "aten",
    "nncf": "nncf",
    "model_optimizer": "model_optimizer",
    "plain": "generic",
}
GENERIC_DIALECT = "plain"  # for nodes whose source names no dialect


@cache
def get_dialect(name: str) -> Dialect:
    dialect: Dialect = import_module(f"irdot.dialects.{DIALECTS[name]}").DIALECT
    return dialect


@lru_cache(maxsize=4096)
def get_op_spec(dialect: str, op: str, version: str | None = None) -> OpSpec:
    """Return the spec of `op` at `version`, guessed from its name if `dialect` lacks it."""
    dialect_spec = get_dialect(dialect)
    if dialect_spec.ignores_case:
        spec = _get_lowercase_ops(dialect).get(op.lower())
    else:
        spec = dialect_spec.ops.get(op)
    spec = spec or infer_spec_from_name(op).as_nonstandard()
    spec = spec._replace(canonical_name=spec.canonical_name or op.lower())
    return dialect_spec.specialize_spec(spec, version)


@cache
def _get_lowercase_ops(dialect: str) -> Mapping[str, OpSpec]:
    return {op.lower(): spec for op, spec in get_dialect(dialect).ops.items()}


def get_op_role(op: str, dialect: str = GENERIC_DIALECT) -> Role:
    return get_op_spec(dialect, op).role


def normalize_op_name(op: str) -> str:
    """Return one name for the file and API forms of `op`: Const and Constant, ReLU and Relu."""
    op = op.lower()
    return "const" if op == "constant" else op


def is_onnx_op(name: str) -> bool:
    """Return whether `name` is an op of ONNX or of ONNX Runtime."""
    return any(name in get_dialect(dialect).ops for dialect in ("onnx", "onnxruntime"))
