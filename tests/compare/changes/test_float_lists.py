"""OpenVINO saves the items of a float list with six digits, and a float scalar in full."""

import numpy as np
import openvino as ov
import openvino.opset13 as op
import pytest

import irdot

THIRD = 1 / 3
FLOATS = [THIRD, 1234567.0, 2e-7 / 3, 1e20 / 3, 100000.5]


def build_model(factory, *shapes, dtype=np.float32):
    parameters = [op.parameter(shape, dtype, name=f"x{i}") for i, shape in enumerate(shapes)]
    return ov.Model(factory(*parameters).outputs(), parameters)


def build_prior_box(**attributes):
    attributes = {"offset": 0.5, "min_size": [8.0]} | attributes
    return build_model(lambda a, b: op.prior_box(a, b, attributes), [2], [2], dtype=np.int64)


def build_clustered_prior_box():
    attributes = {"offset": THIRD, "width": FLOATS, "height": FLOATS, "variance": [THIRD]}
    return build_model(
        lambda a, b: op.prior_box_clustered(a, b, attributes), [2], [2], dtype=np.int64
    )


def build_proposal():
    names = "base_size pre_nms_topn post_nms_topn feat_stride min_size".split()
    attributes = dict.fromkeys(names, np.uint32(4))
    attributes |= {"nms_thresh": THIRD, "ratio": [THIRD], "scale": [100 / 3]}
    shapes = [1, 2, 4, 4], [1, 4, 4, 4], [3]
    return build_model(lambda *inputs: op.proposal(*inputs, attributes), *shapes)


def build_region_yolo():
    return build_model(lambda x: op.region_yolo(x, 1, 1, 1, False, [0], 1, 3, FLOATS), [1, 3, 4, 4])


def build_branches():
    condition, x = op.parameter([], bool, name="c"), op.parameter([1, 3, 4, 4], name="x")
    bodies = build_region_yolo(), build_region_yolo()
    node = op.if_op(condition.output(0))
    node.set_then_body(bodies[0])
    node.set_else_body(bodies[1])
    node.set_input(x.output(0), *[body.get_parameters()[0] for body in bodies])
    return ov.Model([node.set_output(*[body.get_results()[0] for body in bodies])], [condition, x])


MODELS = {
    "one item": lambda: build_prior_box(aspect_ratio=[THIRD], step=THIRD),
    "integer": lambda: build_prior_box(min_size=[1234567.0]),
    "many items": lambda: build_prior_box(min_size=FLOATS, max_size=FLOATS, variance=[THIRD] * 4),
    "fixed": lambda: build_prior_box(fixed_size=[100 / 3], fixed_ratio=[THIRD], density=[4 / 3]),
    "clustered": build_clustered_prior_box,
    "proposal": build_proposal,
    "region_yolo": build_region_yolo,
    "bodies": build_branches,
    "scalars": lambda: build_model(lambda x: op.clamp(op.elu(x, THIRD), 1e-12 / 3, 1e20 / 3), [2]),
}


def save_ir(model, path):
    ov.save_model(model, path, compress_to_fp16=False)
    return path


@pytest.mark.parametrize("name", MODELS)
def test_live_model_and_its_snapshot_equal_its_ir(name, tmp_path):
    model = MODELS[name]()
    path = save_ir(model, tmp_path / "model.xml")
    for live in (model, irdot.to_text(model).encode()):
        for saved in (path, irdot.to_text(path).encode()):
            for changes in (irdot.diff(live, saved), irdot.diff(saved, live)):
                assert changes.same, changes


def test_seventh_digit_is_compared_if_both_sources_store_it(tmp_path):
    before, after = (build_prior_box(aspect_ratio=[ratio]) for ratio in (0.333333, 0.3333334))
    assert not irdot.diff(before, after).same
    assert not irdot.diff(irdot.to_text(before).encode(), after).same
    irdot.save(irdot.load(after), after_path := tmp_path / "after.xml")  # with all digits
    assert irdot.diff(after, after_path).same
    assert not irdot.diff(before, after_path).same
    assert not irdot.diff(save_ir(before, tmp_path / "before.xml"), after_path).same


@pytest.mark.parametrize(
    ("saved", "live"),
    [
        ({"aspect_ratio": [0.333334]}, {"aspect_ratio": [THIRD]}),
        ({"variance": [THIRD]}, {"variance": [THIRD] * 4}),
        ({"offset": 0.5}, {"offset": 0.5000001}),
    ],
)
def test_change_within_precision_of_ir_is_detected(saved, live, tmp_path):
    path, model = save_ir(build_prior_box(**saved), tmp_path / "m.xml"), build_prior_box(**live)
    assert not irdot.diff(model, path).same
    assert not irdot.diff(irdot.to_text(model).encode(), path).same
