"""Output of `verify`, `trace` and PyTorch models escapes names and redacts source directories."""

import json
import re
from html.parser import HTMLParser
from xml.etree.ElementTree import fromstring

import numpy as np
import onnx
import pygraphviz
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.formats.pytorch.archives import build_linear_program, write_archive

MARKUP_NAME = '</script><img src=x> "q" `t` | [l](x) \\N &amp; \x1b[31m\x07\n# h'
STACK_TRACE = f'File "/home/ann/secret/<img src=x>`\x1b.py", line 7, in forward\n    {MARKUP_NAME}'


def write_onnx(path, activation):
    names = [f"{MARKUP_NAME}{index}" for index in range(4)]
    x, w, hidden, y = names
    nodes = [
        helper.make_node("MatMul", [x, w], [hidden], f"/{MARKUP_NAME}/a/MatMul"),
        helper.make_node(activation, [hidden], [y], f"/{MARKUP_NAME}/b/{activation}"),
    ]
    for node in nodes:
        node.metadata_props.add(key="pkg.torch.onnx.stack_trace", value=STACK_TRACE)
    value_infos = [
        [helper.make_tensor_value_info(io_name, TensorProto.FLOAT, [MARKUP_NAME, 8])]
        for io_name in (x, y)
    ]
    weights = numpy_helper.from_array(np.eye(8, dtype="f4"), w)
    graph = helper.make_graph(nodes, "/home/ann/secret/net.onnx", *value_infos, [weights])
    opsets = [helper.make_opsetid("", 18)]
    onnx.save(helper.make_model(graph, ir_version=10, opset_imports=opsets), path)


def write_program(path, activation):
    program = build_linear_program()
    nodes = program["graph_module"]["graph"]["nodes"]
    nodes[1]["target"] = f"torch.ops.aten.{activation}.default"
    for node in nodes:
        node["metadata"] = {
            "stack_trace": STACK_TRACE,
            "nn_module_stack": f"k,{MARKUP_NAME},{MARKUP_NAME}",
        }
    text = re.sub(
        r'"(x|linear|relu)"', lambda m: json.dumps(MARKUP_NAME + m[1]), json.dumps(program)
    )
    write_archive(path, json.loads(text))


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("names")
    for side, activation in (("a", "Relu"), ("b", "Tanh")):
        write_onnx(directory / f"{side}.onnx", activation)
        write_program(directory / f"{side}.pt2", activation.lower())
        (directory / side).mkdir()
        write_onnx(directory / side / "0_start.onnx", "Relu")
        write_onnx(directory / side / "1_pass.onnx", activation)
    return directory


def collect_html_tags(page):
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(page)
    return tags


def assert_is_escaped(text, kind):
    assert not re.search(r"[\x00-\x08\x0b-\x1f]|secret", text)
    if kind == "svg":
        assert fromstring(text).find(".//{*}img") is None
    elif kind == "html":
        assert "img" not in collect_html_tags(text)
    elif kind == "dot":
        svg = pygraphviz.AGraph().from_string(text).draw(format="svg", prog="dot")
        assert fromstring(svg).find(".//{*}img") is None
    elif kind == "--json":
        assert json.loads(text)
    elif kind == "--markdown":
        markdown = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
        assert collect_html_tags(markdown.render(text)).isdisjoint({"img", "a", "script", "h1"})
    assert "\n# h" not in text or kind in ("svg", "html")  # their tooltips are multiline


RENDER_FORMATS, REPORT_OPTIONS = ["svg", "html", "dot"], ["--all", "--json", "--markdown"]
OUTPUTS = {
    "verify a.onnx b.onnx": RENDER_FORMATS + REPORT_OPTIONS,
    "verify a.onnx b.onnx --overview": ["svg"],
    "trace b --against a": ["--all", "--json"],
    "render a.onnx --overview --open *": ["svg", "html"],
    "render a.pt2 --overview --open *": ["svg", "html"],
    "render a.pt2 --node-attrs made_at": RENDER_FORMATS,
    "diff a.pt2 b.pt2": RENDER_FORMATS + REPORT_OPTIONS,
    "stats a.pt2": ["--json"],
}


@pytest.mark.parametrize(
    ("command", "kind"), [(command, kind) for command in OUTPUTS for kind in OUTPUTS[command]]
)
def test_names_are_escaped_and_paths_are_redacted(command, kind, model_directory, cli, monkeypatch):
    monkeypatch.chdir(model_directory)
    is_rendering = kind in RENDER_FORMATS
    result = cli(*command.split(), *(["-o", f"out.{kind}"] if is_rendering else [kind]))
    assert result.status in (0, 1), result.err
    text = (model_directory / f"out.{kind}").read_text("utf-8") if is_rendering else result.out
    assert "img" in text
    assert_is_escaped(text, kind)
    assert_is_escaped(result.err, "terminal")
