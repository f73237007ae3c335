"""The source models of the stored snapshots. Neither models nor snapshots may ever change."""

import networkx as nx
import numpy as np
import onnx.parser

from tests.builders import SAMPLES, format_graph_xml, format_layer
from tests.formats.pytorch.archives import write_archive


def build_exported_model(_directory):
    """Return an ONNX model with metadata at every level, and ranks that ONNX cannot infer."""
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 18, "com.microsoft" : 1, "local" : 1, "my" : 3],
         producer_name: "pytorch", producer_version: "2.9", metadata_props: ["rate" : "22050"]>
        g (float[batch, 4] x, bool c, float[1, 6] z) => (float[batch, 4] y, float[n, 2] pairs) {
            ["/fc/MatMul"] t = MatMul(x, w)
            ["/fc/Gelu"] g = com.microsoft.Gelu(t)
            s = Shape(g)
            zeros = ConstantOfShape<value = float[1] {0.5}>(s)
            both = Add(g, zeros)
            twice = local.twice(both)
            odd = my.Op<word = "007", table = int32[2, 2] {1, 2, 3, 4}, rate = 0.1>(twice)
            y = If(c) <then_branch = a () => (float[?, ?] u) { u = Neg(odd) },
                       else_branch = b () => (float[?, ?] v) { v = Identity(x) }>
            target = Constant<value_ints = [-1, 2]>()
            rows = Reshape(z, target)
            pairs = Relu(rows)
        }
        <domain: "local", opset_import: ["" : 13]> twice (a) => (b) { b = Add(a, a) }
    """)
    weights = np.arange(16, dtype="f4").reshape(4, 4)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    model.graph.initializer.extend(
        [
            onnx.helper.make_tensor("typed", onnx.TensorProto.INT64, [700], range(-350, 350)),
            onnx.helper.make_tensor("words", onnx.TensorProto.STRING, [2], [b"a", b"bc"]),
            onnx.helper.make_tensor("half", onnx.TensorProto.BFLOAT16, [1], [0.5]),
        ]
    )
    model.graph.input[2].type.tensor_type.shape.dim[0].dim_value = -1
    model.graph.node[0].metadata_props.add(
        key="pkg.torch.onnx.name_scopes", value="['', 'fc', 'mm']"
    )
    return model


def build_stateful_model(directory):
    """Write an IR with a state variable, a layout, an unknown rank and model-level rt_info."""
    layout = '<rt_info><attribute name="layout" version="0" layout="[N,C]"/></rt_info>'
    port = f'<port id="0" precision="FP32" names="x"><dim>1</dim><dim>4</dim>{layout}</port>'
    precise = '<rt_info><attribute name="precise" version="0"/></rt_info>'
    row, memory = (1, 4), 'variable_id="memory"'
    layers = [
        format_layer(0, "x", "Parameter", data='shape="1,4"', inner=f"<output>{port}</output>"),
        format_layer(1, "bounds", "Parameter", outputs=[(-1,)], data='shape="?"'),
        format_layer(2, "read", "ReadValue", [row], [row], memory, version="opset6"),
        format_layer(3, "Add_12", "Add", [row, row], [row], 'auto_broadcast="numpy"', precise),
        format_layer(4, "keep", "Assign", [row], [row], memory, version="opset6"),
        format_layer(
            5, "slice", "StridedSlice", [row, (-1,), (-1,)], [()], 'begin_mask="0" end_mask="0"'
        ),
        format_layer(6, "Result_7", "Result", [()]),
    ]
    edges = [(0, 0, 2, 0), (0, 0, 3, 0), (2, 1, 3, 1), (3, 2, 4, 0), (3, 2, 5, 0)]
    edges += [(1, 0, 5, 1), (1, 0, 5, 2), (5, 3, 6, 0)]
    model_rt_info = (
        '<Runtime_version value="2025.1"/>'
        '<runtime_options><KV_CACHE_PRECISION value="u8"/></runtime_options>'
    )
    text = (
        '<net name="m" '
        f'version="11">{format_graph_xml(layers, edges)}<rt_info>{model_rt_info}</rt_info></net>'
    )
    (directory / "stateful.xml").write_text(text)
    return directory / "stateful.xml"


def build_quantized_model(_directory):
    return SAMPLES / "cnn_int8.xml"


def build_control_flow_model(_directory):
    return SAMPLES / "control_flow.xml"


def build_plain_model(_directory):
    """Return a networkx graph with node and edge attributes of many types."""
    graph = nx.MultiDiGraph()
    graph.add_node("x", op="Parameter", shape=[1, 4], dtype="f32", id=7)
    graph.add_node("f", op="Foo", text="1.10", rate=0.1, attn_mask=(1, 0), small=np.ones(3, "i1"))
    graph.add_node("y", op="Result")
    graph.add_edge("x", "f", scale=np.float64(0.5), bin="weights", **{"in": 0})
    graph.add_edge("f", "y")
    return graph


def build_program_model(directory):
    return write_archive(directory / "program.pt2")


def get_snapshot_name(builder):
    """Return the file stem of the stored snapshots of the model that `builder` returns."""
    return builder.__name__.removeprefix("build_").removesuffix("_model")


MODEL_BUILDERS = [
    build_exported_model,
    build_stateful_model,
    build_quantized_model,
    build_control_flow_model,
    build_plain_model,
]
