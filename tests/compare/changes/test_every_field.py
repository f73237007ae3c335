"""Each field that each source can hold is changed, one at a time. No diff may be a plain "same".

The fields are found by walking the source itself, so a field that irdot does not know is tried too.
Those that say nothing about a model are listed, each with its reason.
"""

import copy
import random
import re
import xml.etree.ElementTree as ET

import networkx as nx
import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as op
import pytest
from onnx import helper, numpy_helper

import irdot
from tests.builders import SAMPLES
from tests.snapshots.models import exported, stateful

pytestmark = pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")
SEEDS = [0, 1]


def is_noticed(before, after, **options):
    """Whether the report says anything but "same", or the source is refused."""
    try:
        changes = irdot.diff(before, after, **options)
    except irdot.LoadError:
        return True
    return not changes.same or bool(changes.caveats or changes.provenance)


def is_noticed_by_a_snapshot(before, after, folder):
    (folder / "s.irdot").write_text(irdot.to_text(before, exact=True), "utf-8")
    return is_noticed(folder / "s.irdot", after, rt_info=True)


def other_text(text, rng):
    """Another number in a list of numbers, or another word."""
    numbers = list(re.finditer(r"(?<![\w.])[0-9]+", text))
    if numbers and not re.search("[a-df-z]", text, re.IGNORECASE):
        number = rng.choice(numbers)
        return (
            text[: number.start()] + str(int(number[0]) + rng.randint(2, 9)) + text[number.end() :]
        )
    return {"true": "false", "false": "true"}.get(text, text + rng.choice("xyz"))


# ONNX

SILENT_IN_ONNX = re.compile(
    r"(graph|\.g)\.name$"  # nothing refers to it, and exporters number it
    r"|(\.t|tensors|values|indices)\.name$"  # of a tensor in an attribute, which goes by that
    r"|(values|indices)\.dims$"  # they repeat how many there are
    r"|\.g\.(input|output)\.type"  # a body's types follow from its owner's, and are compared there
)


def rich_onnx():
    model = exported(None)
    model.doc_string, model.domain, model.model_version = "about", "example", 1
    small = numpy_helper.from_array(np.float64([1e-60, 2]))
    sparse = helper.make_sparse_tensor(
        numpy_helper.from_array(np.float32([5]), "v"), numpy_helper.from_array(np.int64([1])), [30]
    )
    (custom,) = [node for node in model.graph.node if node.op_type == "Op"]
    values = {
        "small": small,
        "large": numpy_helper.from_array(np.arange(40, dtype="i2")),
        "tensors": [small, numpy_helper.from_array(np.arange(3000, dtype="f4"))],
        "sparse": sparse,
        "kind": helper.make_tensor_type_proto(1, [2]),
        "whole": 2.0,
        "one": [3],
        "floats": [0.5] * 30,
        "words": ["a", "1"],
    }
    custom.attribute.extend(helper.make_attribute(name, value) for name, value in values.items())
    custom.doc_string = "said"
    return model


def scalar_fields(message, path="", route=()):
    """The dotted name of each number or text in a message, and the way to it."""
    for field, value in message.ListFields():
        is_list = not isinstance(value, str | bytes) and hasattr(value, "__len__")
        items = list(enumerate(value))[:30] if is_list else [(None, value)]
        for index, item in items:
            step = (*route, (field.name, index))
            if field.message_type:
                yield from scalar_fields(item, f"{path}.{field.name}", step)
            else:
                yield f"{path}.{field.name}", step


def changed_at(model, route, rng):
    message = result = copy.deepcopy(model)
    *way, (name, index) = route
    for field, position in way:
        message = getattr(message, field) if position is None else getattr(message, field)[position]
    old = getattr(message, name) if index is None else getattr(message, name)[index]
    if isinstance(old, bytes):
        at = rng.randrange(len(old))
        new = old[:at] + bytes([old[at] ^ 1]) + old[at + 1 :]
    elif name in ("type", "data_type", "elem_type"):
        new = 2 if old == 1 else 1
    else:
        new = old + (rng.choice("xyz") if isinstance(old, str) else rng.randint(2, 5))
    if index is None:
        setattr(message, name, new)
    else:
        getattr(message, name)[index] = new
    return result


@pytest.mark.parametrize("seed", SEEDS)
def test_onnx(seed, tmp_path):
    rng, model = random.Random(seed), rich_onnx()
    before = irdot.load(model)
    assert not is_noticed(before, rich_onnx(), rt_info=True)
    assert not is_noticed_by_a_snapshot(before, model, tmp_path)
    missed = []
    for path, route in scalar_fields(model):
        if SILENT_IN_ONNX.search(path):
            continue
        after = changed_at(model, route, rng)
        is_info = bool(re.search(r"node\.(metadata_props|doc_string)", path))
        if not is_noticed(before, after, rt_info=is_info):
            missed.append(route)
        elif seed == 0 and not is_noticed_by_a_snapshot(before, after, tmp_path):
            missed.append(("snapshot", route))
    assert missed == [], "\n".join(map(str, missed))


# IR


def is_silent_in_ir(element, parents, name):
    if name in ("id", "offset") or (element.tag, name) == ("net", "name"):
        return True  # they only tie the file together
    if (element.tag, name) == ("attribute", "version"):
        return True  # of the spelling of a mark
    if name == "size" or (element.tag, name) == ("output", "external_port_id"):
        return True  # OpenVINO passes over padding, and takes these numbers by their order
    if name == "output_names" and any("body" in tag for tag in parents):
        return True  # no caller can ask for these
    if element.text == "-1":
        return True  # the port of a dynamic input, whose attribute has the shape
    is_stand_in = element.tag == "layer" and name == "name" and "_" in element.get("name")
    # OpenVINO does not read what a consumer says, and irdot only where it contradicts the producer.
    return is_stand_in or "input" in parents


def walked(element, parents=()):
    yield element, parents
    for child in element:
        yield from walked(child, (*parents, element.tag))


def old_ir(folder):
    ports = "<port id='0'><dim>1</dim><dim>2</dim></port>"
    (folder / "old.bin").write_bytes(bytes(range(40)))
    (folder / "old.xml").write_text(f"""<net name="m" version="5" batch="1"><layers>
        <layer id="0" name="x" type="Input" precision="FP32"><output>{ports}</output></layer>
        <layer id="1" name="fc" type="FullyConnected" precision="FP32" affinity="CPU">
          <data out-size="2"/><input>{ports}</input><output>{ports.replace("'0'", "'1'")}</output>
          <blobs><weights offset="0" size="16"/></blobs><tuning level="3">fast</tuning></layer>
        </layers><edges><edge from-layer="0" from-port="0" to-layer="1" to-port="0"/></edges>
        <pre-process reference-layer-name="x">
          <channel id="0"><mean value="104"/></channel></pre-process>
        </net>""")
    return folder / "old.xml"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("make", [stateful, old_ir, lambda _: SAMPLES / "control_flow.xml"])
def test_ir(make, seed, tmp_path):
    rng, path = random.Random(seed), make(tmp_path)
    before, tree, changed = irdot.load(path), ET.parse(path), tmp_path / "changed.xml"
    if path.with_suffix(".bin").exists():
        changed.with_suffix(".bin").write_bytes(path.with_suffix(".bin").read_bytes())
    missed = []
    for element, parents in walked(tree.getroot()):
        fields, text = dict(element.attrib), element.text
        for name in [*fields, *([None] if (text or "").strip() else [])]:
            if is_silent_in_ir(element, parents, name):
                continue
            if name is None:
                element.text = other_text(text, rng)
            else:
                element.set(name, other_text(fields[name], rng))
            tree.write(changed)
            if not is_noticed(before, changed, rt_info="rt_info" in parents[2:]):
                missed.append((*parents, element.tag, name, fields.get(name, text)))
            element.attrib, element.text = dict(fields), text
    assert missed == [], "\n".join(map(str, missed))


def test_weights_that_a_live_model_shares_with_an_array():
    weights, rng = np.fromfile(SAMPLES / "cnn_int8.bin", "u1"), random.Random(0)
    text = (SAMPLES / "cnn_int8.xml").read_text()
    model = ov.Core().read_model(text, ov.Tensor(weights, shared_memory=True))
    before = irdot.load(model)
    for at in rng.sample(range(len(weights)), 40):
        weights[at] ^= 1
        assert is_noticed(before, model), at
        weights[at] ^= 1
    assert not is_noticed(before, model)


def test_snapshots_of_an_unchanged_constant_share_one_copy():
    weights = np.ones(5000, "f4")
    model = ov.Model([op.result(op.constant(weights, shared_memory=True, name="w"))], [])
    first, second = irdot.load(model), irdot.load(model)
    weights[-1] = 0
    assert first.node("w").weights["value"].store is second.node("w").weights["value"].store
    assert (irdot.values(first, "w")[-1], irdot.values(model, "w")[-1]) == (1, 0)


# networkx


class Options:
    def __init__(self, kernel):
        self.kernel = kernel


class Sealed:
    __slots__ = ()


PAIRS = [
    (1, 2),
    (0.1, 0.1 + 1e-12),
    (1e-60, 0.0),
    ("1.10", "1.1"),
    ("a", "A"),
    ("1", 1),
    ("", ()),
    ([1], 1),
    ([0, 1], [1, 0]),
    ((1, 0, 0), (1,)),
    ((1, 1), (1, 1, 1)),
    ({"a": [1]}, {"a": [2]}),
    ({1, 2}, {1, 3}),
    (b"a", b"b"),
    (np.float64(0.5), np.float64(0.9)),
    (np.ones(3, "i1"), np.ones(3, "f4")),
    (np.zeros((0, 2)), np.zeros((0, 3))),
    (np.ones(100), np.arange(100.0)),
    (np.ones((10, 10)), np.ones(100)),
    (np.float32, np.float16),
    (np.sin, np.cos),
    (lambda: 1, lambda: 2),
    (Options([3, 3]), Options([5, 5])),
    (Options(Options(np.ones(2000))), Options(Options(np.arange(2000.0) != 999))),
    (Sealed(), Sealed()),
    (ov.PartialShape([1]), ov.PartialShape([3])),
    (onnx.TensorProto(dims=[1]), onnx.TensorProto(dims=[2])),
]
# Each but the first is special in some dialect.
KEYS = [
    "p",
    "id",
    "rt_info",
    "pb",
    "_own",
    "strides",
    "begin_mask",
    "output_names",
    "mode",
    "value",
]
KEYS += ["execTimeMcs", "element_type", "variable_shape", "pads_begin", "force_shape", 7]


def chain(place, key, value):
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(
        [("x", {"op": "Parameter"}), ("f", {"op": "Foo"}), ("y", {"op": "Result"})]
    )
    graph.add_edges_from(
        [("x", "f", {"in": 0}), ("f", "y"), ("x", "y", {"control_flow_edge": True})]
    )
    graph.nodes["f"]["auto_pad"] = "valid"
    places = {"graph": graph.graph, **graph.nodes}
    places |= {source + target: fields for source, target, fields in graph.edges(data=True)}
    places[place][key] = value
    return graph


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("place", ["x", "f", "y", "xf", "fy", "xy", "graph"])
def test_networkx(place, seed, tmp_path):
    rng, missed = random.Random(seed), []
    for key, (old, new) in [(rng.choice(KEYS), pair) for pair in PAIRS] + [
        (k, (1, 2)) for k in KEYS
    ]:
        before, after = chain(place, key, old), chain(place, key, new)
        assert irdot.diff(before, chain(place, key, old)).same
        if not is_noticed(before, after):
            missed.append((key, old, new))
        elif not is_noticed_by_a_snapshot(before, after, tmp_path):
            missed.append(("snapshot", key, old, new))
        else:
            assert irdot.diff(tmp_path / "s.irdot", before, rt_info=True).same
    assert missed == [], "\n".join(map(str, missed))


@pytest.mark.parametrize("place", ["x", "f", "y", "xf"])
@pytest.mark.parametrize(
    ("key", "old", "new"),
    [
        ("shape", [1, 2], [1, 3]),
        ("shape", "box", "oval"),
        ("dtype", "f32", "f16"),
        ("data_type", np.float32, np.int8),
        ("name", "first", "second"),
        ("version", "a", "b"),
        ("kind", "a", "b"),
        ("type", "a", "b"),
        ("out", 0, 1),
        ("in", "left", "right"),
    ],
)
def test_the_keys_that_networkx_graphs_reserve(place, key, old, new):
    assert is_noticed(chain(place, key, old), chain(place, key, new))


@pytest.mark.parametrize(
    ("key", "old", "new"), [("value", *PAIRS[17]), ("value", *PAIRS[15]), ("p", 1, 2)]
)
@pytest.mark.parametrize("op", ["Const", "Foo"])
def test_a_data_node(op, key, old, new):
    def graph(value):
        result = nx.MultiDiGraph([("c", "d", {"out": 0}), ("d", "y", {"in": 0})])
        result.nodes["c"].update(kind="op", op=op, value=old)
        result.nodes["d"].update({"kind": "data", key: value})
        result.nodes["y"].update(kind="op", op="Result")
        return result

    assert not irdot.diff(graph(old), graph(new)).same
    assert not is_noticed(graph(old), graph(old.copy() if key == "value" else old))


def test_a_trace_sees_what_a_diff_sees():
    for place in ("f", "xf", "graph"):
        graph, trace = chain(place, "id", values := [1]), irdot.Trace()
        with trace.step("in place", graph):
            values.append(2)
        assert trace.steps[-1].changed, place


# DOT


@pytest.mark.parametrize(
    "text",
    [
        'a -> b [label="1x{}"]',
        "a:o{} -> b",
        "a -> b:i{}",
        "a -> b [weight={}]",
        'a -> b [label="1.1"] a -> b [label={}]',
        'a [op=Conv strides="1,{}"] a -> b',
        "a [id={} op=Conv] a -> b",
        'a [rate="1.1{}"] a -> b',
        'a [shape="[1,3{}]"] a -> b',
        "opset=1{} a -> b",
    ],
)
def test_plain_dot(text, tmp_path):
    for name, digit in (("a.dot", "0"), ("b.dot", "00")):
        (tmp_path / name).write_text(f"digraph {{ {text.format(digit)} }}")
    assert not irdot.diff(tmp_path / "a.dot", tmp_path / "b.dot").same
