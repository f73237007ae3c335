"""Changes are classified by kind, independently of the names of attributes and ops."""

import pickle
import shutil

import pytest

import irdot
from irdot.compare.skipped_comparisons import MissingWeights
from irdot.graph.node import Body, InvalidEdge, PortMap
from irdot.graph.tensor import Tensor
from irdot.graph.weights import Blob
from irdot.report.diff.json_report import serialize_diff
from tests.builders import SAMPLES, Builder, build_decoder, replace_node_fields

# The report label of each attribute name.
ATTRIBUTES = {
    "axis": "axis",
    "value": "value",
    **{
        name: f"{name} attribute"
        for name in ("position", "shape", "op", "dtype", "version", "tensor names", "weights")
    },
}


def build_single_op(op="Custom", **fields):
    b = Builder()
    b.add_output(b.add_op(op, b.add_input("x"), name="node", **fields), "y")
    return b.build_graph()


def build_weights(byte, name="value"):
    return {name: Blob(1, bytes([byte]), dtype="u8")}


@pytest.mark.parametrize(("name", "label"), ATTRIBUTES.items())
def test_attribute_named_like_field_is_classified_as_attribute(name, label):
    changes = irdot.diff(build_single_op(attrs={name: 1}), build_single_op(attrs={name: 2}))
    (rewrite,) = changes.rewrites
    (field,) = changes.changed[0].fields
    assert (rewrite.kind, rewrite.summary) == ("fields_changed", f"Custom {label} 1 -> 2")
    assert (field.kind, field.subject, field.old, field.new) == ("attribute", name, 1, 2)
    assert (field.name, field.before, field.after) == (label, "1", "2")


def test_attribute_is_distinguished_from_weights_of_same_name():
    before, after = (build_single_op(attrs={"value": n}, weights=build_weights(0)) for n in (1, 2))
    assert irdot.diff(before, after).rewrites[0].summary == "Custom value attribute 1 -> 2"


def test_weights_are_distinguished_from_field_of_same_name():
    before, after = (build_single_op(weights=build_weights(n, "op")) for n in (1, 2))
    assert irdot.diff(before, after).rewrites[0].kind == "values_changed"


def test_removed_blob_is_not_classified_as_changed_values():
    before = build_single_op(weights=build_weights(0, "weights") | build_weights(0, "biases"))
    (rewrite,) = irdot.diff(before, build_single_op(weights=build_weights(0, "weights"))).rewrites
    assert rewrite.summary == "Custom weights weights,biases -> weights"


@pytest.mark.parametrize("changed_fields", [{"op": "Other"}, {"version": "2"}])
def test_json_keys_of_changed_fields_are_unique(changed_fields):
    def build_model(number):
        b = Builder()
        b.add_op(
            "Custom",
            name="node",
            version="1",
            weights=build_weights(number)
            | build_weights(number, "shape")
            | build_weights(number, "weights"),
            rt_info={"key": number},
            bodies=(Body("body", build_single_op(), (PortMap(number, 0),)),) * number,
        )
        graph = b.build_graph(invalid_edges=(InvalidEdge(None, None, 0, number, ""),))
        return replace_node_fields(
            graph, 0, outputs=(Tensor((number,), f"f{16 * number}", ("t" * number,)),)
        )

    def get_json_keys(before, after):
        (node,) = serialize_diff(irdot.diff(before, after, match="names", rt_info=True))["changed"]
        return set(node["fields"])

    before, after = build_model(1), replace_node_fields(build_model(2), 0, **changed_fields)
    names = get_json_keys(before, after)
    assert len(names) == 11
    before = replace_node_fields(before, 0, attrs=dict.fromkeys(names, 1))
    after = replace_node_fields(after, 0, attrs=dict.fromkeys(names, 2))
    assert get_json_keys(before, after) == names | {f"{name} attribute" for name in names}


def test_ignore_position_applies_to_inputs_and_not_to_attribute():
    graph = build_decoder(1)
    x, mask, *rest = graph.nodes.values()
    assert irdot.diff(graph, graph.replace([mask, x, *rest]), ignore="position").same
    before, after = build_single_op(attrs={"position": 1}), build_single_op(attrs={"position": 2})
    assert not irdot.diff(before, after, ignore="position").same
    assert irdot.diff(before, after, ignore="position attribute").same


def test_ignore_version_applies_to_opset_and_not_to_attribute():
    before, after = build_single_op(version="opset1"), build_single_op(version="opset8")
    assert not irdot.diff(before, after).same
    assert irdot.diff(before, after, ignore="version").same
    before, after = build_single_op(attrs={"version": 1}), build_single_op(attrs={"version": 2})
    assert not irdot.diff(before, after, ignore="version").same
    assert irdot.diff(before, after, ignore="version attribute").same


def test_ignoring_attribute_keeps_fields_of_same_name():
    before = build_single_op(attrs={"shape": 1, "op": 1}, shape=(1,))
    after = build_single_op("Other", attrs={"shape": 2, "op": 2}, shape=(2,))
    (change,) = irdot.diff(before, after, ignore="shape,op").changed
    assert [field.kind for field in change.fields] == ["op", "shape"]


def test_op_name_does_not_affect_rewrite_order():
    before = build_single_op("renamed", attrs={"axis": 1})
    after = replace_node_fields(replace_node_fields(before, 1, attrs={"axis": 2}), 0, name="in")
    after = replace_node_fields(after, 2, name="out")
    assert [r.kind for r in irdot.diff(before, after).rewrites] == ["fields_changed", "renamed"]


def test_rewrite_key_is_independent_of_location():
    def compute_key(name, op):
        graph = build_decoder(2)
        (rewrite,) = irdot.diff(graph, graph.replace_node(name, irdot.New(op))).rewrites
        return rewrite.key

    assert compute_key("layers.0.softmax", "Relu") == compute_key("layers.1.softmax", "Relu")
    assert compute_key("layers.0.softmax", "Relu") != compute_key("layers.0.softmax", "Gelu")


def test_diff_survives_pickle_round_trip():
    changes = irdot.diff(SAMPLES / "transformer.xml", SAMPLES / "transformer_fused.xml")
    assert serialize_diff(pickle.loads(pickle.dumps(changes))) == serialize_diff(changes)


def test_skipped_comparison_has_record_and_text(tmp_path):
    changes = irdot.diff(SAMPLES / "cnn.xml", shutil.copy(SAMPLES / "cnn.xml", tmp_path))
    (caveat,) = changes.uncompared
    assert (caveat.kind, caveat.causes) == (
        "weights_unknown",
        (MissingWeights("no_file", "cnn.bin"),),
    )
    assert changes.caveats == ["weights not compared: cnn.bin is missing"]


class UnprintableError(Exception):
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (ValueError("first\nsecond"), "raised ValueError: first"),
        (ValueError(), "raised ValueError"),
        (UnprintableError(), "raised UnprintableError"),
    ],
    ids=["lines", "silent", "unprintable"],
)
def test_step_failure_has_record_and_text(error, expected):
    trace = irdot.Trace()
    with pytest.raises(type(error)), trace.step("pass", build_single_op()):
        raise error
    (step,) = trace.steps
    assert (step.failure.kind, step.problem) == ("raised", expected)


def test_node_history_events_have_kinds():
    trace = irdot.trace_files([SAMPLES / "transformer.xml", SAMPLES / "transformer_fused.xml"])
    lineage = trace.timelines["transformer"].lineage
    ((_, (event,)),) = lineage.iter_matching("layers.0.mlp/sigmoid")
    assert (event.kind, event.op, event.descriptor.kind) == ("fused", "Swish", "replaced")
