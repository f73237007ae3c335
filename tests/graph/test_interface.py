import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as op
import pytest

import irdot
from irdot.dialects.generated_names import parse_module_path
from tests.builders import parse_onnx_model
from tests.snapshots.models import build_exported_model, build_stateful_model


def round_trip(format_name, source, directory):
    if format_name == "networkx":
        return irdot.load(irdot.to_networkx(source))
    write = {"irdot": irdot.to_text, "dot": irdot.to_dot}[format_name]
    (directory / f"g.{format_name}").write_text(write(source), encoding="utf-8")
    return irdot.load(directory / f"g.{format_name}")


def test_load_reads_onnx_opsets_metadata_and_dialects(tmp_path):
    graph = irdot.load(build_exported_model(tmp_path))
    assert graph.opsets == {"": 18, "com.microsoft": 1, "local": 1, "my": 3}
    assert (graph.metadata, graph.provenance) == ({"rate": "22050"}, {"producer": "pytorch 2.9"})
    assert [spec.name for spec in graph.interface.outputs] == ["y", "pairs"]
    assert (graph.node("/fc/MatMul").dialect, graph.node("/fc/Gelu").dialect) == (
        "onnx",
        "onnxruntime",
    )


def test_load_reads_ir_metadata_and_variables(tmp_path):
    graph = irdot.load(build_stateful_model(tmp_path))
    assert graph.metadata == {"runtime_options/KV_CACHE_PRECISION": "u8"}
    assert graph.provenance == {"Runtime_version": "2025.1"}
    (name, variable), *others = graph.variables.items()
    assert (name, str(variable.tensor), others) == ("memory", "f32[1,4]", [])
    assert variable.assigns == (((), graph.node("keep").key),)


def test_interface_and_metadata_match_openvino_api(tmp_path):
    x = op.parameter([2], np.float32, name="Parameter_1")
    model = ov.Model([op.relu(x)], [x])
    model.input().set_names({"12", "pixels"})
    model.output().set_names({"a,b"})
    model.set_rt_info([1, 2], ["model_info", "mean values"])
    ov.save_model(model, tmp_path / "m.xml")
    for graph in (irdot.load(model), irdot.load(tmp_path / "m.xml")):
        (input_spec,), (output_spec,) = graph.interface
        assert (input_spec.name, set(input_spec.names), output_spec.names) == (
            "pixels",
            {"12", "pixels"},
            ("a,b",),
        )
        assert graph.metadata == {"model_info/mean values": "1 2"}


@pytest.mark.parametrize("format_name", ["irdot", "dot", "networkx"])
@pytest.mark.parametrize("build_model", [build_exported_model, build_stateful_model])
def test_dialects_and_metadata_survive_round_trip(build_model, format_name, tmp_path):
    def get_metadata(graph):
        nodes = sorted((n.op, n.dialect, n.module or "") for n in graph.iter_all_nodes())
        return graph.dialect, graph.opsets, graph.metadata, list(graph.variables), nodes

    graph = irdot.load(build_model(tmp_path))
    mixed_dialect_nodes = [
        node._replace(dialect="nncf") if node.key == 1 else node for node in graph.nodes.values()
    ]
    graph = graph.replace(mixed_dialect_nodes)
    assert get_metadata(round_trip(format_name, graph, tmp_path)) == get_metadata(graph)


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("/layers.3/mlp/MatMul", "layers.3.mlp"),
        ("/layers/layers.3/mlp/MatMul_1", "layers.3.mlp"),
        ("__module.layers.3.mlp/aten::linear/MatMul/fq_weights_1", "layers.3.mlp"),
        ("self.layers.3.mlp._openvino_orig_weight/scale", "layers.3.mlp"),
        ("layers.3.mlp.weight_quantized", "layers.3.mlp"),
        ("layers.3.mlp/act", "layers.3.mlp"),
        ("layers.3.mlp", "layers.3.mlp"),
        ("Multiply_21775/fq_weights_1", ""),
        ("onnx::MatMul_863", ""),
        ("/Add", ""),
    ],
)
def test_parse_module_path_from_node_name(name, module):
    assert parse_module_path(name, "MatMul") == module


def test_load_strips_directories_from_onnx_node_metadata():
    model = parse_onnx_model("(float[2] x) => (float[2] y) { [node_relu] y = Relu(x) }")
    trace = 'File "/home/a b/net.py", line 3, in forward\n  File "C:\\code\\mlp.py", line 9'
    props = {
        "pkg.torch.onnx.name_scopes": "['', 'layers.0', 'layers.0.act', 'relu']",
        "pkg.torch.onnx.stack_trace": trace,
    }
    onnx.helper.set_metadata_props(model.graph.node[0], props)
    model.graph.node[0].doc_string = "/home/a b/net.py(3): forward"
    graph = irdot.load(model)
    node = graph.node("node_relu")
    assert graph.modules[node.key] == "layers.0.act"
    assert node.rt_info["doc_string"] == "net.py(3): forward"
    assert (
        node.rt_info["pkg.torch.onnx.stack_trace"]
        == 'File "net.py", line 3, in forward\n  File "mlp.py", line 9'
    )
