"""Loading of in-memory programs and .pt2 archives, with torch as the oracle."""

import operator
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.fx.passes.shape_prop import ShapeProp
from torch.utils.flop_counter import FlopCounterMode

import irdot
from irdot.dialects import aten
from irdot.formats.load import load_zero_copy
from tests.formats.pytorch.programs.models import (
    EXAMPLES,
    build_model_and_input,
    export_example,
    export_function,
)

pytestmark = pytest.mark.filterwarnings("ignore")
ELIDED_TARGETS = (operator.getitem, torch.ops.higher_order.wrap_with_set_grad_enabled)


@pytest.fixture(params=[(n, core) for n in EXAMPLES for core in (False, True)], ids=str)
def case(request, tmp_path):
    name, is_decomposed = request.param
    program = export_example(name).run_decompositions() if is_decomposed else export_example(name)
    torch.export.save(program, tmp_path / "m.pt2")
    return name, program, tmp_path / "m.pt2"


def collect_calls(program):
    modules = [m for m in program.graph_module.modules() if isinstance(m, torch.fx.GraphModule)]
    nodes = [node for module in modules for node in module.graph.nodes]
    return [
        node for node in nodes if node.op == "call_function" and node.target not in ELIDED_TARGETS
    ]


def test_ops_shapes_and_parameters_match_torch(case):
    name, program, path = case
    calls = collect_calls(program)
    values = [t for node in calls for t in torch.utils._pytree.tree_leaves(node.meta.get("val"))]
    expected_shapes = Counter(
        tuple(map(str, t.shape)) for t in values if isinstance(t, torch.Tensor)
    )
    scalar_count = sum(isinstance(value, torch.SymInt | torch.SymBool) for value in values)
    for source in (program, path):
        ops = [node for node in irdot.load(source).iter_all_nodes() if node.role == "op"]
        assert Counter(n.op for n in ops) == Counter(c.target.__name__.split(".")[0] for c in calls)
        actual_shapes = Counter(tuple(map(str, t.shape)) for node in ops for t in node.outputs)
        assert actual_shapes == expected_shapes + Counter({(): scalar_count})
        assert irdot.stats(source).parameters == sum(
            p.numel() for p in build_model_and_input(name)[0].parameters()
        )
        assert not list(irdot.check(source))


def test_program_equals_its_archive_and_snapshot(case, tmp_path):
    _, program, path = case
    (tmp_path / "m.irdot").write_text(irdot.to_text(program), "utf-8")
    for other in (path, path.read_bytes(), tmp_path / "m.irdot"):
        changes = irdot.diff(program, other)
        assert changes.same
        assert not changes.caveats


@pytest.mark.parametrize("name", EXAMPLES)
def test_program_equals_its_unlifted_module(name):
    assert irdot.diff(export_example(name), export_example(name).module()).same


def test_weights_match_state_dict(case):
    _, program, path = case
    for source in (program, path):
        for node in irdot.load(source).nodes.values():
            if node.op in ("parameter", "buffer"):
                expected = program.state_dict[node.name].detach().numpy()
                np.testing.assert_array_equal(irdot.values(source, node.name), expected)


@pytest.mark.parametrize("name", ["cnn", "transformer"])
def test_mac_count_matches_torch_flop_counter(name):
    model, x = build_model_and_input(name)
    with (
        FlopCounterMode(display=False) as counter,
        torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH),
    ):
        model(x)
    program = torch.export.export(model, (x,))
    for source in (program, program.run_decompositions()):
        assert 2 * irdot.stats(source).macs == counter.get_total_flops()


def test_input_shapes_infer_runtime_output_shapes():
    graph = irdot.load(export_example("control_flow"), input_shapes={"x": (5, 4)})
    outputs = build_model_and_input("control_flow")[0](torch.randn(5, 4))
    assert [io_spec.tensor.shape for io_spec in graph.interface.outputs] == [
        t.shape for t in outputs
    ]
    with pytest.raises(irdot.UsageError, match=r"the range \.\.64, which excludes 65"):
        irdot.load(export_example("transformer"), input_shapes={"tokens": (1, 65)})


def test_arguments_become_ports_and_attributes():
    graph = irdot.load(export_example("control_flow"))
    split, cat, view = (graph.node(name) for name in ("split", "cat", "view"))
    assert [port.output_ref for port in cat.inputs] == [(split.key, 1), (split.key, 0)]
    assert (cat.attrs, view.attrs) == ({"dim": 1}, {"size": ("in1", -1)})
    assert [body.name for body in graph.node("cond").bodies] == ["true", "false"]
    assert len(graph.node("while_loop").bodies[1].back_edges) == 2
    self_add = irdot.load(export_function(lambda x: x + x, (2,))).node("add")
    assert [port.source for port in self_add.inputs] == [0, 0]


def test_in_place_writes_become_control_dependencies():
    graph = irdot.load(export_example("in_place"))
    assert list(graph.variables) == ["cache"]
    writers = {
        n.op: graph.nodes[n.control_dependencies[0]].op
        for n in graph.nodes.values()
        if n.control_dependencies
    }
    assert writers == {"sum": "copy_", "add": "neg_", "write_back": "copy_"}
    assert list(irdot.load(export_example("in_place").run_decompositions()).variables) == ["cache"]


def test_nodes_have_module_and_source_location_without_directory(case, tmp_path):
    name, program, path = case
    directory = Path(__file__).parent
    assert str(directory).encode() in path.read_bytes()
    for source in (program, path):
        graph = irdot.load(source)
        irdot.render(graph, tmp_path / "g.html")
        texts = [(tmp_path / "g.html").read_text("utf-8"), irdot.to_text(graph, exact=True)]
        assert not any(str(directory.parent) in text or "site-packages" in text for text in texts)
        assert all("models.py:" in text for text in texts[1:])
        if name == "transformer":
            assert {"layers.1.q", "layers.0.norm"} <= set(graph.modules.values())
            assert [io_spec.name for io_spec in graph.interface.outputs] == ["logits"]


def test_archive_loads_without_torch_or_pickle(tmp_path):
    torch.export.save(export_example("cnn"), tmp_path / "m.pt2")
    code = (
        "import sys; sys.modules['torch'] = None; import pickle, irdot;"
        "pickle.load = pickle.loads = pickle.Unpickler = None;"
        "print(irdot.stats(sys.argv[1]).ops['conv2d'], irdot.check(sys.argv[1]).ok)"
    )
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "m.pt2"], text=True)
    assert output.split() == ["5", "True"]


def test_rezipped_archive_equals_original(case, tmp_path):
    _, _, path = case
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "new.pt2", "w") as new:
        for name in old.namelist():
            new.writestr(f"models/{name}", old.read(name), zipfile.ZIP_DEFLATED)
            new.writestr(f"__MACOSX/{name}".replace("model.json", "._model.json"), "")
    changes = irdot.diff(path, tmp_path / "new.pt2")
    assert changes.same
    assert not changes.caveats


def test_weights_are_zero_copy_for_analysis_and_copied_by_load():
    model, _ = build_model_and_input("transformer")
    traced = torch.fx.symbolic_trace(model.layers[0].up)
    shared_buffer = load_zero_copy(traced).node("weight").get_blob().store
    assert np.shares_memory(np.asarray(shared_buffer), traced.weight.detach().numpy())
    before = irdot.load(traced)
    traced.weight.data.mul_(2)
    assert irdot.diff(before, traced).weights[0].error == pytest.approx(1)


def test_meta_device_model_is_counted_but_cannot_be_verified():
    with torch.device("meta"):
        program = torch.export.export(torch.nn.Linear(1000, 100), (torch.empty(1, 1000),))
    assert irdot.stats(program).parameters == 100_100
    with pytest.raises(irdot.UsageError, match="cannot be run"):
        irdot.verify(program)


def test_symbolic_trace_modules_become_ops():
    model, x = build_model_and_input("cnn")
    traced = torch.fx.symbolic_trace(model)
    ShapeProp(traced).propagate(x)
    for source in (traced, traced.graph):
        stats = irdot.stats(source)
        assert (stats.ops["Conv2d"], stats.ops["ReLU"], stats.ops["add"]) == (5, 4, 2)
        assert stats.parameters == sum(parameter.numel() for parameter in model.parameters())
        assert stats.macs == irdot.stats(export_example("cnn")).macs
        assert not list(irdot.check(source))


def test_check_reports_graph_corrupted_by_pass():
    module = export_function(lambda x: x.relu().t().sin(), (2, 3)).module()
    relu, transpose, sine = (node for node in module.graph.nodes if hasattr(node.target, "tags"))
    sine.args = (relu,)
    assert [finding.rule for finding in irdot.check(module, errors_only=True)] == ["same-shape"]
    sine.args = (transpose,)
    relu.prepend(sine)
    (finding,) = irdot.check(module, errors_only=True)
    assert (finding.rule, finding.node) == ("dangling-edge", "sin")
    assert "'t', which is defined after its use" in finding.message


def test_aten_op_specs_match_torch_schemas():
    for op, spec in aten.OPS.items():
        schemas = torch._C._jit_get_schemas_for_operator(f"aten::{op}")
        names = {argument.name for schema in schemas for argument in schema.arguments}
        if spec.role == "op" and names and not names <= {"a", "b"}:  # skip Python scalar ops
            names |= {"self"} if "input" in names else set()
            names |= {"attn_mask"} if "flash" in op else set()  # a related overload has a mask
            assert all(names & set(port.split("|")) for port in spec.argument_names), op
            aliases = [s.returns[0].alias_info for s in schemas if s.returns and not s.is_mutable]
            assert spec.may_alias_input or not any(aliases), op
            arguments = [a for s in schemas for a in s.arguments if a.name in spec.defaults]
            defaults = [(a.name, a.default_value) for a in arguments if a.default_value is not None]
            assert all(spec.defaults[name] == value for name, value in defaults), op
