"""Each change is one rewrite, which reports the values that identify an incorrect pass."""

import numpy as np
import onnx
import openvino as ov
import pytest

import irdot
from tests.builders import parse_onnx_model

RNG = np.random.default_rng(0)


def generate_noise(*shape):
    return RNG.standard_normal(shape).astype("f4")


def build_model(text, shape="[2,8]", **constants):
    signature = f"(float{shape} x) => (float y)"
    proto = parse_onnx_model(f"{signature} {{ {text} }}", '"": 18, "com.microsoft": 1', **constants)
    proto.graph.output[0].type.tensor_type.ClearField("shape")
    return proto


def format_rewrites(before, after):
    """Return the count, summary and details of each rewrite that may change semantics."""
    rewrites = irdot.diff(before, after).rewrites
    return [f"{r.count}x {r.summary} | {r.where}" for r in rewrites if r.tier.name != "BOOKKEEPING"]


def build_mul_chain(*values):
    text = " ".join(f"[scale_{i}] t{i + 1} = Mul(t{i}, c{i})" for i in range(len(values)))
    constants = {f"c{i}": np.float32(value) for i, value in enumerate(values)}
    return build_model(f"t0 = Relu(x) {text} y = Abs(t{len(values)})", **constants)


def test_small_constant_is_formatted_with_distinguishing_digits():
    assert format_rewrites(build_mul_chain(1), build_mul_chain(1.0000001)) == [
        "1x values changed | Mul constant 1 -> 1.0000001"
    ]


def test_outlier_value_is_separate_rewrite():
    assert format_rewrites(build_mul_chain(*[1] * 6), build_mul_chain(2, 2, 2, 7, 2, 2)) == [
        "5x values changed | Mul constant 1 -> 2",
        "1x values changed | Mul constant 1 -> 7",
    ]
    changes = irdot.diff(build_mul_chain(*[1] * 6), build_mul_chain(2, 2, 2, 7, 2, 2))
    _, outlier = changes.rewrites
    assert [change.consumer_name for change in outlier.descriptors[0].operands] == ["scale_3"]
    assert "constant of scale_3" in str(changes)


@pytest.mark.parametrize(
    ("op", "constant", "expected"),
    [
        ("Mul", np.float32(0.125), "0.125"),
        ("Add", np.zeros(16, "f4"), "a bias of zeros"),
        ("Add", generate_noise(16), "a bias"),
        ("Mul", np.ones(16, "f4"), "a scale of ones"),
    ],
)
def test_removed_op_is_reported_with_its_constant(op, constant, expected):
    before = build_model(f"[a] r = Relu(x) m = {op}(r, c) [b] y = Abs(m)", "[2,16]", c=constant)
    after = build_model("[a] r = Relu(x) [b] y = Abs(r)", "[2,16]")
    assert format_rewrites(before, after) == [f"1x removed {op} | without {expected}"]


def test_constant_reshape_is_reported_only_if_broadcasting_changes():
    row = generate_noise(16)
    before, after, same = (
        build_model("[a] y = Add(x, c)", "[16,16]", c=c) for c in (row, row[:, None], row[None])
    )
    assert format_rewrites(before, after) == [
        "1x shape of a constant changed | Add bias [16] -> [16,1]"
    ]
    assert format_rewrites(before, same) == []


WEIGHTS = {f"w{i}": generate_noise(4, 4, 1, 1) for i in range(4)}


def build_conv_chain(format_layer):
    text = " ".join(format_layer(i).format(i=i, next=i + 1) for i in range(4))
    return build_model(f"t0 = Abs(x) {text} y = Abs(t4)", "[1,4,8,8]", **WEIGHTS)


def build_fused_convs(activations):
    call = '[conv{i}] t{next} = com.microsoft.FusedConv<activation = "ACT">(t{i}, w{i})'
    return build_conv_chain(lambda i: call.replace("ACT", activations[i]))


UNFUSED = build_conv_chain(
    lambda i: "[conv{i}] c{i} = Conv(t{i}, w{i}) [relu{i}] t{next} = Relu(c{i})"
)


@pytest.mark.parametrize("keeps_names", [True, False])
def test_adjacent_fusions_are_separate_instances(keeps_names):
    after = build_fused_convs(["Relu"] * 4)
    for node in () if keeps_names else after.graph.node:
        node.input[:] = [name.replace("t", "other") for name in node.input]
        node.output[:] = [name.replace("t", "other") for name in node.output]
    assert format_rewrites(UNFUSED, after) == ["4x Conv, Relu => FusedConv | with activation=Relu"]


def test_fusion_with_different_attribute_is_separate_rewrite():
    assert format_rewrites(UNFUSED, build_fused_convs(["Relu", "Tanh", "Relu", "Relu"])) == [
        "3x Conv, Relu => FusedConv | with activation=Relu",
        "1x Conv, Relu => FusedConv | with activation=Tanh",
    ]


def test_fusion_that_swaps_gamma_and_beta_has_weight_error():
    constants = {"g": generate_noise(16), "b": generate_noise(16)}
    before = build_model(
        "n = MeanVarianceNormalization<axes = [1]>(x) m = Mul(n, g) y = Add(m, b)",
        "[2,16]",
        **constants,
    )
    correct, swapped = (
        build_model(f"y = LayerNormalization(x, {ports})", "[2,16]", **constants)
        for ports in ("g, b", "b, g")
    )
    (correct_fusion,) = irdot.diff(before, correct).rewrites
    (swapped_fusion,) = irdot.diff(before, swapped).rewrites
    assert [change.error for change in correct_fusion.descriptors[0].operands if change.error] == []
    assert swapped_fusion.descriptors[0].operands[0].error > 1
    assert "error of" in swapped_fusion.where


@pytest.mark.parametrize("name", ["flip", "other"])
def test_moved_op_is_one_rewrite(name):
    before = build_model(
        "[flip] a = Transpose(x) [r] b = Relu(a) [e] c = Exp(b) [s] y = Softmax(c)"
    )
    after = build_model(
        f"[r] b = Relu(x) [e] c = Exp(b) [{name}] a = Transpose(c) [s] y = Softmax(a)"
    )
    assert format_rewrites(before, after) == ["1x moved Transpose past Relu, Exp | "]


def test_merged_op_preserves_semantics_only_if_it_is_duplicate():
    def build_two_softmaxes(axis):
        return build_model(
            f"[a] p = Softmax<axis = 1>(x) [b] q = Softmax<axis = {axis}>(x) [c] y = Sub(p, q)"
        )

    after = build_model("[a] p = Softmax<axis = 1>(x) [c] y = Sub(p, p)")
    assert [rewrite.kind for rewrite in irdot.diff(build_two_softmaxes(1), after).rewrites] == [
        "duplicates_removed"
    ]
    assert format_rewrites(build_two_softmaxes(0), after) == ["1x removed Softmax | without axis=0"]


def test_missed_sites_include_only_layers_with_weights():
    def build_matmul_chain(dtype):
        text = " ".join(
            f"k{i} = Cast<to = 1>(w{i}) [fc{i}] t{i + 1} = MatMul(t{i}, k{i})" for i in range(4)
        )
        weights = {f"w{i}": np.eye(8, dtype="f4" if i == 3 else dtype) for i in range(4)}
        return build_model(f"t0 = Abs(x) {text} [scores] y = MatMul(t4, t4)", "[8,8]", **weights)

    (rewrite,) = irdot.diff(build_matmul_chain("f4"), build_matmul_chain("f2")).rewrites
    assert rewrite.misses == [("MatMul", 3, ["fc3"])]


CONVERTED = """[conv] c = Conv<strides = [2, 2], pads = [1, 1, 0, 0]>(x, w, b)
    [pool] p = MaxPool<kernel_shape = [2, 2]>(c) [flip] t = Transpose<perm = [0, 1, 3, 2]>(p)
    [half] m = Mul(t, h) [soft] s = Softmax<axis = -1>(m) [mean] y = ReduceMean(s, axes)"""


@pytest.fixture
def build_converted_pair(tmp_path):
    constants = {
        "w": generate_noise(16, 3, 2, 2),
        "b": generate_noise(16),
        "h": np.float32(0.3),
        "axes": np.array([-1]),
    }
    onnx.save(build_model(CONVERTED, "[1,3,8,8]", **constants), tmp_path / "m.onnx")
    ov.save_model(ov.convert_model(tmp_path / "m.onnx"), tmp_path / "m.xml", compress_to_fp16=False)
    return lambda old="", new="": (
        build_model(CONVERTED.replace(old, new), "[1,3,8,8]", **constants),
        tmp_path / "m.xml",
    )


def test_cross_dialect_conversions_are_one_rewrite(build_converted_pair):
    assert [line.partition(" |")[0] for line in format_rewrites(*build_converted_pair())] == [
        "1x Conv => Convolution, Add",
        "4x translated",
    ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("[1, 1, 0, 0]", "[0, 0, 1, 1]", "without pads_end=[1,1], with pads_begin=[1,1]"),
        ("[0, 1, 3, 2]", "[0, 1, 2, 3]", "Transpose perm [0,1,2,3] -> [0,1,3,2]"),
        ("axis = -1", "axis = 2", "axis 2 -> 3"),
    ],
)
def test_conversion_with_changed_attribute_is_reported(build_converted_pair, old, new, expected):
    assert expected in str(irdot.diff(*build_converted_pair(old, new)))


def test_pairs_maps_original_node_to_fused_node():
    pairs = irdot.diff(UNFUSED, build_fused_convs(["Relu"] * 4)).pairs
    assert ("Conv", "conv2", "FusedConv") in [(a.op, a.name, b.op) for a, b in pairs]


def test_long_attribute_is_reported_by_changed_item():
    def build_custom_op(value):
        scales = ",".join(["0.5"] * 100 + [value] + ["0.5"] * 99)
        return build_model(f"y = com.microsoft.Foo<scales = [{scales}]>(x)")

    assert format_rewrites(build_custom_op("0.5"), build_custom_op("0.75")) == [
        "1x Foo scales[100] 0.5 -> 0.75 | "
    ]


def build_residual_chain(calls):
    text = " ".join(f"[act{i}] a{i} = Tanh(t{i}) {call}" for i, call in enumerate(calls))
    return build_model(f"[first] t0 = Abs(x) {text} [last] y = Abs(t4)", "[1,2,16]", **NORM_WEIGHTS)


NORM_WEIGHTS = {f"g{i}": generate_noise(16) for i in range(4)}
UNFUSED_RESIDUAL = build_residual_chain(
    [f"s{i} = Add(a{i}, t{i}) t{i + 1} = LayerNormalization(s{i}, g{i})" for i in range(4)]
)


@pytest.mark.parametrize(("skip", "counts"), [("t2", [4]), ("t0", [3, 1])])
def test_fusion_with_different_input_is_separate_rewrite(skip, counts):
    skips = ["t0", "t1", skip, "t3"]
    calls = [
        f"t{i + 1} = com.microsoft.SkipLayerNormalization(a{i}, {skips[i]}, g{i})" for i in range(4)
    ]
    rewrites = irdot.diff(UNFUSED_RESIDUAL, build_residual_chain(calls)).rewrites
    assert [r.count for r in rewrites if r.kind == "replaced"] == counts
    assert ("without an input" in rewrites[len(counts) - 1].where) == (len(counts) > 1)


@pytest.mark.parametrize(
    ("zero_point", "second_scale", "expected"),
    [
        (0, 0.1, ""),
        (9, 0.1, "with a range that lets negative values through"),
        (0, 9, "with different input and output ranges"),
    ],
)
def test_quantizer_that_replaces_relu_has_its_range_checked(zero_point, second_scale, expected):
    before = build_model("[a] t = Abs(x) r = Relu(t) [b] y = Exp(r)")
    text = (
        "[a] t = Abs(x) q = QuantizeLinear(t, s, z) r = DequantizeLinear(q, s2, z) [b] y = Exp(r)"
    )
    after = build_model(
        text, s=np.float32(0.1), s2=np.float32(second_scale), z=np.uint8(zero_point)
    )
    assert format_rewrites(before, after) == [
        f"1x Relu => QuantizeLinear, DequantizeLinear | {expected}"
    ]
