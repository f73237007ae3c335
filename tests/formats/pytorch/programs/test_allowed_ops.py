"""An archive may call only ops without side effects, according to the installed torch schemas."""

import pytest
import torch
from torch.export import Dim, export

import irdot
from irdot.runtimes.torch import is_computation
from tests.formats.pytorch.archives import build_linear_program, write_archive
from tests.formats.pytorch.programs.models import Function

REJECTED = """
    set_grad_enabled.default manual_seed.default manual_seed.generator seed.default _print.default
    warn.default save.default from_file.default from_file.out backward.default _backward.default
    dist_backward.default get_gradients.default record_stream.default set_.source_Storage
    _cufft_clear_plan_cache.default _cufft_set_plan_cache_max_size.default wait.default
    is_grad_enabled.default
""".split()
ALLOWED = """
    ones.default arange.start_step randn.generator eye.out sym_size.int add.int item.default
    einsum.default gelu.default _foreach_add_.Scalar index.Tensor_hacked_twin _assert_async.msg
    _assert_scalar.default _assert_tensor_metadata.default sym_constrain_range.default
    sym_constrain_range_for_size.default _linalg_check_errors.default
""".split()


def get_schema(name):
    op, overload = name.split(".")
    return getattr(getattr(torch.ops.aten, op), overload)._schema


def test_schema_separates_computations_from_side_effects():
    assert [name for name in REJECTED if is_computation(get_schema(name))] == []
    assert [name for name in ALLOWED if not is_computation(get_schema(name))] == []


def test_core_and_quantization_ops_are_allowed_and_file_ops_are_not():
    for schema in torch._C._jit_get_all_schemas():
        namespace, _, op = schema.name.partition("::")
        if namespace == "quantized_decomposed":
            assert is_computation(schema), schema
        elif namespace == "aten" and any("file" in arg.name for arg in schema.arguments):
            assert not is_computation(schema), schema
        elif namespace == "aten":
            overload = getattr(getattr(torch.ops.aten, op, None), schema.overload_name, None)
            assert torch.Tag.core not in getattr(overload, "tags", ()) or is_computation(schema)


@pytest.mark.parametrize("op", ["set_grad_enabled", "_print"])
def test_archive_with_a_side_effect_is_rejected(op, tmp_path):
    program = build_linear_program()
    call = {"target": f"torch.ops.aten.{op}.default", "inputs": [], "outputs": [], "metadata": {}}
    program["graph_module"]["graph"]["nodes"].insert(0, call)
    with pytest.raises(irdot.RunError, match=rf"aten\.{op}\.default.*by its schema"):
        irdot.verify(write_archive(tmp_path / "m.pt2", program))


def test_unknown_enum_value_is_named(tmp_path):
    program = build_linear_program()
    argument = {"name": "dtype", "arg": {"as_scalar_type": 99}, "kind": 2}
    program["graph_module"]["graph"]["nodes"][1]["inputs"].append(argument)
    with pytest.raises(irdot.RunError, match="'number 99' is not a dtype"):
        irdot.verify(write_archive(tmp_path / "m.pt2", program))


def test_exported_factories_sizes_and_assertions_run(tmp_path):
    def compute(x):
        count = (x > 0).sum().item()
        torch._check(count >= 1)
        y = x.to(torch.float64) + torch.arange(x.shape[0] * 2)[::2, None] + torch.ones(count).sum()
        with torch.autocast("cpu", enabled=False):
            return y.mT / torch.sym_sqrt(x.shape[0]) + torch.linalg.inv(torch.eye(3)).sum()

    x = torch.ones(4, 3)
    program = export(Function(compute), (x,), dynamic_shapes=(({0: Dim.DYNAMIC},),))
    torch.export.save(program, path := tmp_path / "m.pt2")
    ops = {node.op for node in irdot.load(path).iter_all_nodes()}
    assert {"_assert_scalar", "_assert_tensor_metadata", "arange", "ones", "sym_size"} <= ops
    assert irdot.verify(path, program, x).agree
