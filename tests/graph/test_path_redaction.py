"""Directories of a model's author appear in no rendering, HTML page, snapshot or report."""

import base64
import re
import zlib

import onnx
import openvino
import pytest

import irdot
from irdot.graph.path_redaction import redact_paths, shorten_paths
from tests.builders import SAMPLES, parse_onnx_model

PATHS = [
    "/home/secret/nets/net.onnx",
    "/home/secret",
    "/Users/secret/My secret nets/bert",
    "/cluster/secret/lr=0.1,secret/labels.txt",
    "/projects/secret/checkpoint-500",
    "/export/home/secret/model",
    "/projects/secret/Llama",
    "/scratch/secret",
    "/home/secret/Max",
    "sqlite:////home/secret/mlflow.db",
    "//nas/share/secret/net.pt",
    r"\\?\C:\Users\secret\net.pt",
    "gcc -I/projects/secret/include",
    r"loaded\n/projects/secret/net.pt",
    "/tmp/ipykernel_secret/123.py",
    "file:///home/secret/net.pb",
    r"C:\Users\Ann secret\nets\net.onnx",
    r"C:\Users\secret",
    r"D:\\secret\\bert",
    "c:/secret/net.onnx",
    r"\\secret\share\net.onnx",
]
STACK_TRACE = (
    'File "/home/secret/Untitled.ipynb", line 2, in run\n    load("/home/secret/w.pt")\n'
    'File "<stdin>", line 1, in <module>\n'
    'File "C:\\Program Files (x86)\\secret\\net.py", line 7, in forward\n    x = x.relu()\n'
)
QUOTED_PATHS = ", ".join(f"'{path}'" for path in PATHS)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    "template", ["{}", "from {} to {}", "a={},b={}", "['{}']", '{{"k": "{}"}}']
)
def test_redact_paths_removes_directories_and_is_idempotent(path, template):
    redacted = redact_paths(template.format(path, path))
    assert "secret" not in redacted
    assert redact_paths(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "/encoder/layer.0/attention/MatMul,/encoder/Add_1",
        "/model/layers.0/q_proj.weight",
        "/net/layer1/Conv_output_0",
        "/model/layers.0/attn/MatMul/output_0",
        "a / b/c",
        "(x-mean)/std/255",
        "/model/layers.0/attn/q_proj/MatMul_Q4",
        "https://example.org/home/ann/net.onnx",
        "DIR/model.onnx",
        "../nets/net.onnx",
        "<s>{{ a / b }}</s>",
    ],
)
def test_redact_paths_keeps_text_without_absolute_path(text):
    assert redact_paths(text) == text


def write_onnx_with_paths(directory, op):
    model = parse_onnx_model(f"(float[2] x) => (float[3] y) {{ t = {op}(x)\n y = local.F(t) }}")
    function = onnx.parser.parse_function(
        '<domain: "local", opset_import: ["" : 18]> F (a) => (b) { b = Neg(a) }'
    )
    model.functions.append(function)
    model.opset_import.add(domain="local", version=1)
    weights = model.graph.initializer.add(name="w", data_type=1, dims=[2], data_location=1)
    weights.external_data.add(key="location", value="/home/secret/w.data")
    graph, function = model.graph, model.functions[0]
    graph.name = PATHS[0]
    nodes = [*graph.node, *function.node]
    for message in (model, graph, function, weights, *nodes, *graph.input, *graph.output):
        message.doc_string = f"{op} {QUOTED_PATHS}"
        message.metadata_props.add(key="source", value=f"{op} {QUOTED_PATHS}")
    for node in nodes:
        node.metadata_props.add(key="pkg.torch.onnx.stack_trace", value=STACK_TRACE)
    path = directory / f"{op}.onnx"
    path.write_bytes(model.SerializeToString())
    return path


def write_ir_with_paths(directory, op):
    x = openvino.opset13.parameter([2], name="x")
    node = getattr(openvino.opset13, op.lower())(x)
    model = openvino.Model([node], [x], PATHS[0])
    node.get_rt_info()["source"] = node.output(0).get_rt_info()["source"] = f"{op} {QUOTED_PATHS}"
    model.set_rt_info(f"{op} {QUOTED_PATHS}", ["conversion_parameters", "input_model"])
    model.set_rt_info(f"{op} {QUOTED_PATHS}", ["model_info", "labels"])
    openvino.save_model(model, directory / f"{op}.xml")
    return directory / f"{op}.xml"


def decompress_page(page):
    """Return `page` followed by its embedded data, decompressed."""
    parts = re.findall(r"eA[A-Za-z0-9+/=]{200,}", page)
    assert parts
    return page + "".join(zlib.decompress(base64.b64decode(part)).decode() for part in parts)


@pytest.fixture(params=[write_onnx_with_paths, write_ir_with_paths])
def models(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = [request.param(tmp_path, op) for op in ("Relu", "Tanh")]
    assert b"secret" in paths[0].read_bytes()
    return [path.name for path in paths]


@pytest.mark.parametrize(
    "command",
    [
        "render A",
        "render A --node-attrs all --edge-attrs all",
        "render A --node-attrs all -o out.svg",
        "render A -o out.html",
        "render A --overview -o out.html",
        "stats A",
        "stats A B",
        "stats A --json",
        "check A --all",
        "check A --json",
        "text A",
        "text A --exact",
        "text A --git",
        "find A Relu --json",
        "diff A B --all --rt-info",
        "diff A B --json --rt-info",
        "diff A B --markdown",
        "diff A B --rt-info -o out.html",
        "trace A B",
        "trace A B --json",
        "trace A B -o out.html",
    ],
)
def test_command_output_discloses_no_directory(models, command, cli, tmp_path):
    files = dict(zip("AB", models))
    result = cli(*[files.get(argument, argument) for argument in command.split()])
    assert result.status in (0, 1), result.err
    output = result.out + result.err
    output += "".join(path.read_text("utf-8") for path in tmp_path.glob("out.svg"))
    output += "".join(
        decompress_page(path.read_text("utf-8")) for path in tmp_path.glob("out.html")
    )
    assert not re.findall(".{0,40}secret.{0,20}", output)


def test_in_memory_model_title_discloses_no_directory(models):
    read = onnx.load_model_from_string if models[0].endswith(".onnx") else None
    with open(models[0], "rb") as file:
        model = read(file.read()) if read else openvino.Core().read_model(models[0])
    outputs = [irdot.stats(model), irdot.check(model), irdot.to_text(model, exact=True)]
    assert "secret" not in "".join(map(str, outputs))


def test_snapshot_matches_model_with_or_without_redaction(models, tmp_path):
    text = irdot.to_text(models[0], exact=True)
    unredacted = text.replace(redact_paths(PATHS[0]), PATHS[0])
    assert unredacted != text
    for snapshot in (text, unredacted):
        (tmp_path / "s.irdot").write_text(snapshot, "utf-8")
        assert irdot.diff("s.irdot", models[0], rt_info=True).same


def test_diff_detects_changed_directory_in_metadata():
    graph = irdot.load(SAMPLES / "cnn.xml")
    a, b = (graph.replace(metadata={"labels": f"/home/{user}/labels.txt"}) for user in ("an", "bo"))
    assert not irdot.diff(a, b).same


def test_save_preserves_paths(tmp_path):
    source = write_ir_with_paths(tmp_path, "Relu")
    irdot.save(source, tmp_path / "copy.xml")
    assert (tmp_path / "copy.xml").read_text().count("secret") == source.read_text().count("secret")


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        ("/projects/ann/bert", "/projects/ann/bert"),
        ("/scratch/ann", f"<folder-{zlib.crc32(b'/scratch/'):08x}>/ann"),
        ("/net/layer1/Conv", f"<folder-{zlib.crc32(b'/net/layer1/'):08x}>/Conv"),
    ],
)
def test_snapshot_with_earlier_redaction_matches_its_model(value, stored):
    graph = irdot.load(SAMPLES / "cnn.xml")
    snapshot = irdot.to_text(graph.replace(metadata={"source": "VALUE"})).replace("VALUE", stored)
    assert irdot.diff(snapshot.encode(), graph.replace(metadata={"source": value})).same
    assert not irdot.diff(snapshot.encode(), graph.replace(metadata={"source": f"{value}2"})).same


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["/a/old/m.xml", "/a/new/m.xml"], ["old/m.xml", "new/m.xml"]),
        (["/a/m.onnx", "/b/m.xml"], ["m.onnx", "m.xml"]),
        (["/a/v1/f32/m.xml", "/a/v2/f32/m.xml"], ["v1/f32/m.xml", "v2/f32/m.xml"]),
        (["/a/b/m.xml", "/a/b/m.xml"], ["m.xml", "m.xml"]),
        (["m.xml", "/a/b/m.xml"], ["m.xml", "b/m.xml"]),
        (["/a/old/", "."], ["old", "."]),
    ],
)
def test_shorten_paths_returns_shortest_distinguishing_suffix(paths, expected):
    assert shorten_paths(paths) == expected


@pytest.mark.parametrize("command", ["diff", "verify", "trace"])
def test_models_with_equal_file_names_disclose_no_directory(command, cli, tmp_path):
    paths = [tmp_path / "secret" / name / "model.xml" for name in ("before", "after")]
    for sample, path in zip(("cnn", "cnn_clipped"), paths):
        irdot.save(SAMPLES / f"{sample}.xml", path)
    cli(command, *paths, "-o", tmp_path / "out.html")
    outputs = [decompress_page((tmp_path / "out.html").read_text("utf-8"))]
    if command != "trace":
        outputs.append(cli(command, *paths, "--markdown", "-o", tmp_path / "out.svg").out)
        outputs.append((tmp_path / "out.svg").read_text("utf-8"))
    for output in outputs:
        assert "secret" not in output
        assert "after/model.xml" in output


def test_trace_page_redacts_paths_in_exception_of_a_pass(tmp_path):
    trace, graph = irdot.Trace(), irdot.load(SAMPLES / "cnn.xml")
    with pytest.raises(FileNotFoundError), trace.step("calibrate", graph):
        open("/projects/secret/images.npz").close()
    irdot.render(trace, tmp_path / "out.html")
    page = decompress_page((tmp_path / "out.html").read_text("utf-8"))
    assert "images.npz" in page
    assert "secret" not in page + str(trace)
