"""Corrupted input yields a result or an `IrdotError`, never another exception."""

import copy
import io
import re
import zipfile
from contextlib import redirect_stderr, suppress

import numpy as np
import onnx.parser
import pytest
from google.protobuf import json_format
from hypothesis import given, settings
from hypothesis import strategies as st

import irdot
from irdot.cli.main import main
from irdot.graph.tensor import format_shape, parse_shape
from tests.builders import FUZZ_EXAMPLE_COUNT, NESTED_IF_TEXT, ROOT, SAMPLES
from tests.formats.pytorch.archives import build_linear_program, build_payload, write_archive

pytestmark = pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")
fuzz_settings = settings(max_examples=FUZZ_EXAMPLE_COUNT)

SEEDS = {
    "loop.xml": (SAMPLES / "control_flow.xml").read_text(),
    "old.xml": (SAMPLES / "control_flow.xml").read_text().replace('version="11"', 'version="7"'),
    "cnn.xml": (SAMPLES / "cnn.xml").read_text(),
    "g.irdot": (ROOT / "tests/snapshots/version1.irdot").read_text("utf-8"),
    "g.dot": irdot.to_dot(SAMPLES / "control_flow.xml"),
}
REPLACEMENT_TOKENS = [
    "",
    "-1",
    "0",
    "1",
    "2",
    "3",
    "-7",
    "9" * 30,
    "9" * 5000,
    "1e999",
    "nan",
    "...",
    "?",
    "²",
    "null",
    "[]",
    "{}",
    "Const",
    "Result",
    "If",
    "body",
    "Concat",
    "Assign",
    "input",
    "output",
]


def run_all_operations(path, original):
    try:
        graph = irdot.load(path)
    except irdot.IrdotError:
        return
    assert str(irdot.stats(graph))
    assert str(irdot.check(graph))
    assert irdot.diff(graph, irdot.load(path)).same
    assert irdot.render(graph, fold=True).html
    assert irdot.to_dot(graph, "all", "all")
    assert irdot.to_text(graph)
    assert irdot.load(irdot.to_networkx(graph)).node_count <= graph.node_count
    assert irdot.simplify(graph, hide="Add,Tanh").node_count <= graph.node_count
    for changes in (irdot.diff(graph, original), irdot.diff(original, graph)):
        assert str(changes)
        assert irdot.render(changes).svg
    trace = irdot.Trace()
    for step in (original, graph, original):
        trace.record("step", step)
    assert irdot.render(trace).html
    with suppress(irdot.IrdotError):
        saved = irdot.save(graph, path.parent / "saved" / path.name)
        assert irdot.load(saved.path).node_count >= len(graph.nodes)
    for key in list(graph.constants)[-3:]:
        with suppress(irdot.IrdotError):
            assert irdot.values(graph, key) is not None
    for node in list(graph.nodes.values())[2::5][:2]:
        with suppress(irdot.IrdotError):
            irdot.extract(path, node.name, 2, path.parent / "subgraphs", force=True)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzz")
    for name, text in SEEDS.items():
        (path / f"seed-{name}").write_text(text, encoding="utf-8")
    (path / "loop.bin").write_bytes((SAMPLES / "control_flow.bin").read_bytes())
    return path


@pytest.mark.parametrize("name", SEEDS)
@fuzz_settings
@given(rng=st.randoms(use_true_random=True))
def test_mutated_text_formats_raise_only_irdot_errors(directory, name, rng):
    lines = SEEDS[name].splitlines()
    for _ in range(rng.randint(1, 4)):
        index = rng.randrange(len(lines))
        if rng.random() < 0.2:
            lines[index] = rng.choice(["", rng.choice(lines), lines[index] * 2])
        elif tokens := list(
            re.finditer(r"-?\d+|(?<==\")\w+" if rng.random() < 0.7 else r"\w+", lines[index])
        ):
            token = rng.choice(tokens)
            lines[index] = (
                lines[index][: token.start()]
                + rng.choice(REPLACEMENT_TOKENS)
                + lines[index][token.end() :]
            )
    (directory / name).write_text("\n".join(lines), encoding="utf-8")
    run_all_operations(directory / name, irdot.load(directory / f"seed-{name}"))


@fuzz_settings
@given(rng=st.randoms(use_true_random=True))
def test_mutated_onnx_bytes_raise_only_irdot_errors(directory, rng):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 18]> {NESTED_IF_TEXT}')
    model.graph.node.append(onnx.helper.make_node("Constant", [], ["k"], value_ints=[1, 2]))
    model.graph.initializer.append(onnx.helper.make_tensor("w", 1, [2], [1, 2]))
    data = bytearray(model.SerializeToString())
    for _ in range(rng.randint(1, 2)):
        data[rng.randrange(len(data))] = rng.choice([0, 1, 2, 7, 120, 255, rng.randrange(256)])
    (directory / "m.onnx").write_bytes(data)
    run_all_operations(directory / "m.onnx", irdot.load(model))


def build_large_weight_model():
    """Return a model whose raw and typed initializers exceed the threshold for lazy loading."""
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["" : 18]> g (float[N,40] x) => (float[N,40] y) '
        "<int64[2] s = {-1, 40}> { a = MatMul(x, w) b = Gemm<transB = 1>(a, v) y = Reshape(b, s) }"
    )
    values = np.eye(40, dtype="f4")
    model.graph.initializer.append(onnx.numpy_helper.from_array(values, "w"))
    model.graph.initializer.append(onnx.helper.make_tensor("v", 1, [40, 40], values.ravel()))
    return model


@fuzz_settings
@given(rng=st.randoms(use_true_random=True))
def test_mutated_onnx_wire_format_raises_only_irdot_errors(directory, rng):
    model = build_large_weight_model()
    data = bytearray(model.SerializeToString())
    offset = rng.choice([index for index, byte in enumerate(data) if byte not in b"\0\x80\x3f"])
    data[offset : offset + rng.randint(0, 2)] = rng.randbytes(rng.randint(0, 2))
    (directory / "m.onnx").write_bytes(data)
    run_all_operations(directory / "m.onnx", irdot.load(model))


@pytest.mark.parametrize("write", [onnx.printer.to_text, str, json_format.MessageToJson])
@settings(max_examples=FUZZ_EXAMPLE_COUNT // 3)
@given(rng=st.randoms(use_true_random=True))
def test_mutated_onnx_text_raises_only_irdot_errors(directory, write, rng):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 18]> {NESTED_IF_TEXT}')
    text = write(model)
    token = rng.choice(list(re.finditer(r"\w+", text)))
    mutated_text = (
        text[: token.start()] + rng.choice([*REPLACEMENT_TOKENS, str(2**62)]) + text[token.end() :]
    )
    (directory / "m.onnxtxt").write_text(mutated_text, encoding="utf-8")
    run_all_operations(directory / "m.onnxtxt", irdot.load(model))


@fuzz_settings
@given(
    dims=st.lists(st.sampled_from([*REPLACEMENT_TOKENS, "40", str(2**62)]), max_size=3).map(
        ",".join
    )
)
def test_random_input_shape_option_causes_no_internal_error(directory, dims):
    onnx.save(build_large_weight_model(), directory / "shaped.onnx")
    with redirect_stderr(io.StringIO()) as stderr, suppress(SystemExit):
        main(["stats", str(directory / "shaped.onnx"), f"--input-shape=x={dims}"])
    assert "internal error" not in stderr.getvalue()


PATTERN_TOKENS = [*"()[]{},|$:=!*?_ '\"x2;", "Add", "Const", "shape=", "value=", "name=", "rank="]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PATTERN_TOKENS), max_size=14).map("".join))
def test_random_pattern_matches_and_near_misses_are_disjoint(pattern):
    graph = irdot.load(SAMPLES / "control_flow.xml")
    with suppress(irdot.UsageError):
        roots = {(match.address, match.root.key) for match in irdot.find(graph, pattern)}
        assert roots.isdisjoint((m.address, m.root.key) for m in irdot.near_misses(graph, pattern))


@pytest.mark.parametrize(
    "pattern", ["A(" * 5000, "A{" + "_," * 30 + "_}", "A(" + "B()|C," * 40 + "_)"]
)
def test_find_rejects_patterns_over_limits(pattern):
    with pytest.raises(irdot.UsageError, match=r"at most|more than"):
        irdot.find(irdot.Graph(), pattern)


@given(st.text("0123456789,.?-[]() x", max_size=12))
def test_parsed_shape_round_trips(text):
    shape = parse_shape(text)
    assert format_shape(parse_shape(format_shape(shape))) == format_shape(shape)


REPLACEMENT_VALUES = [
    None,
    True,
    -1,
    0,
    2**70,
    1.5,
    "",
    "x",
    "relu",
    "<b>",
    [],
    [[]],
    {},
    {"as_int": 3},
]


def iter_container_keys(tree):
    for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(item, dict | list):
            yield from iter_container_keys(item)


@fuzz_settings
@given(st.data())
def test_mutated_program_json_raises_only_irdot_errors(tmp_path_factory, data):
    directory, documents = (
        tmp_path_factory.mktemp("fuzz"),
        copy.deepcopy([build_linear_program(), build_payload()]),
    )
    original = irdot.load(write_archive(directory / "original.pt2"))
    for _ in range(data.draw(st.integers(1, 2))):
        locations = [
            location for document in documents for location in iter_container_keys(document)
        ]
        container, key = data.draw(st.sampled_from(locations))
        container[key] = copy.deepcopy(data.draw(st.sampled_from(REPLACEMENT_VALUES)))
    run_all_operations(write_archive(directory / "m.pt2", *documents), original)


@fuzz_settings
@given(st.data())
def test_mutated_archive_bytes_raise_only_irdot_errors(tmp_path_factory, data):
    directory = tmp_path_factory.mktemp("fuzz")
    compression = data.draw(st.sampled_from([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]))
    path = write_archive(directory / "m.pt2", compression=compression)
    original, content = irdot.load(path.read_bytes()), bytearray(path.read_bytes())
    for _ in range(data.draw(st.integers(1, 3))):
        content[-data.draw(st.integers(1, len(content)))] = data.draw(st.integers(0, 255))
    path.write_bytes(content)
    with suppress(irdot.LoadError):  # corrupted weights are detected only when read
        run_all_operations(path, original)
