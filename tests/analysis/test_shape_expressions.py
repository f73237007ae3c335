"""A shape expression, evaluated as Python, must equal the value that a runtime computes."""

import random
from types import SimpleNamespace

import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as ops
import pytest

import irdot
from irdot.analysis.shape_expressions import find_shape_exprs
from irdot.graph.constants import find_constant_chains
from tests.builders import PRETRAINED, parse_onnx_model, replace_node_fields
from tests.oracles import create_session

pytestmark = pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")


def find_expressions(graph):
    return find_shape_exprs(graph, find_constant_chains(graph), set())


def evaluate_expression(expression, get_shape):
    prefixes = {output: f"t{index}." for index, output in enumerate(expression.shape_sources)}
    tensors = {
        prefix[:-1]: SimpleNamespace(**{f"dim{i}": d for i, d in enumerate(get_shape(output))})
        for output, prefix in prefixes.items()
    }
    return eval(expression.format_text(prefixes), tensors)


def assert_expressions_match_onnxruntime(model, feeds):
    """Assert that each expression equals ONNX Runtime's value, and return the expression count."""
    graph = irdot.load(model)
    expressions = find_expressions(graph)

    def name(output):
        key, port = output
        return graph.nodes[key].outputs[port].names[0]

    output_names = {name((key, 0)) for key in expressions}
    output_names |= {
        name(output) for expression in expressions.values() for output in expression.shape_sources
    }
    output_names -= {output.name for output in model.graph.output}
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in sorted(output_names))
    session = create_session(model.SerializeToString(), optimize=False)
    values = dict(zip([output.name for output in session.get_outputs()], session.run(None, feeds)))
    for key, expression in expressions.items():
        computed = evaluate_expression(expression, lambda output: values[name(output)].shape)
        assert computed == values[name((key, 0))].tolist(), graph.nodes[key].name
    return len(expressions)


def generate_program(rng):
    """Return ONNX source text that computes on the dims of x and y, and its constants."""
    lengths, lines, constants = {"sx": 3, "sy": 2}, ["sx = Shape(x)", "sy = Shape<start=-2>(y)"], {}

    def add_constant(*numbers):
        constants[f"c{len(constants)}"] = np.int64(numbers)
        return f"c{len(constants) - 1}"

    for index in range(25):
        left = rng.choice(list(lengths))
        length = lengths[left]
        right = rng.choice([name for name in lengths if lengths[name] in (1, length)])
        right = rng.choice([right, add_constant(rng.randint(-3, 3))])
        start = rng.randrange(length)
        text, length = rng.choice(
            [
                *[(f"{op}({left}, {right})", length) for op in ("Add", "Sub", "Mul", "Max", "Min")],
                (f"Sub({right}, {left})", length),
                (
                    f"{rng.choice(['Div', 'Mod'])}({left}, {add_constant(rng.choice([2, 3, -2]))})",
                    length,
                ),
                (f"Neg({left})", length),
                (f"ReduceProd({left})", 1),
                (f"Shape({left})", 1),
                (f"Gather({left}, {add_constant(rng.randrange(-length, length), 0)})", 2),
                (f"Concat<axis=0>({left}, {add_constant(-1)})", length + 1),
                (
                    f"Slice({left}, {add_constant(start - length)}, {add_constant(99)})",
                    length - start,
                ),
                (f"Where(same{index}, {right}, {left})", length),
            ]
        )
        lines += [
            f"same{index} = Equal({left}, {add_constant(rng.choice([-1, 2]))})",
            f"v{index} = {text}",
        ]
        lengths[f"v{index}"] = length
    return "\n".join(lines), constants


@pytest.mark.parametrize("seed", range(40))
def test_random_arithmetic_agrees_with_onnxruntime(seed):
    rng = random.Random(seed)
    lines, constants = generate_program(rng)
    text = f"(float[a,b,c] x, float[d,e,f] y) => (float[a,b,c] z) {{ z = Relu(x) \n {lines} }}"
    feeds = {name: np.zeros([rng.randint(1, 5) for _ in range(3)], "f4") for name in "xy"}
    assert assert_expressions_match_onnxruntime(parse_onnx_model(text, **constants), feeds) > 5


@pytest.mark.skipif(PRETRAINED is None, reason="IRDOT_PRETRAINED is not set")
@pytest.mark.parametrize(("name", "count"), [("minilm", 171), ("piper", 1400)])
def test_pretrained_models_agree_with_onnxruntime(name, count):
    model, feeds = onnx.load(PRETRAINED / f"{name}.onnx"), dict(np.load(PRETRAINED / f"{name}.npz"))
    assert assert_expressions_match_onnxruntime(model, feeds) >= count


def test_openvino_expressions_agree_with_openvino():
    x = ops.parameter([-1, -1, -1, -1], np.float32)
    shape = ops.shape_of(x)
    zero, one, two, three = (np.int64([number]) for number in range(4))
    outputs = [
        ops.gather(shape, np.int64([-1, 0]), 0),
        ops.slice(shape, one, np.int64([99]), two),
        ops.strided_slice(shape, one, three, one, [0], [0]),
        ops.strided_slice(shape, one, three, one, [1], [0]),
        ops.strided_slice(shape, one, two, one, [0], [1]),
        ops.strided_slice(shape, two, three, one, [0], [0], shrink_axis_mask=[1]),
        ops.reduce_prod(shape, zero),
        ops.divide(shape, two),
        ops.floor_mod(shape, three),
        ops.broadcast(ops.gather(shape, one, 0), three),
        ops.convert(ops.squeeze(ops.gather(shape, two, 0), zero), "i32"),
    ]
    model = ov.Model(outputs, [x])
    graph = irdot.load(model)
    expressions = find_expressions(graph)
    results = ov.compile_model(model, "CPU")(np.zeros((2, 3, 5, 7), "f4")).to_tuple()
    actual = [
        evaluate_expression(expressions[output.inputs[0].source], lambda _: (2, 3, 5, 7))
        for output in graph.outputs
    ]
    assert actual == [result.tolist() for result in results]


@pytest.mark.parametrize(
    "lines",
    [
        "d = Sub(s, two) \n v = Div(d, two)",  # a negative quotient is rounded toward zero
        "v = Div(s, zero)",
        "f = Cast<to=1>(s) \n v = Cast<to=7>(f)",
        "f = Cast<to=9>(s) \n v = Cast<to=7>(f)",
        "v = Slice(s, two, zero, zero, back)",
        "v = Gather(s, two)",
        "e = Equal(s, two) \n v = Where(e, zero, s)",
        "v = my.Add(s, two)",
    ],
)
def test_unsupported_computation_has_no_expression(lines):
    text = f"(float[a,b] x) => (int64[2] v) {{ s = Shape(x) \n {lines} }}"
    numbers = {"zero": np.int64([0]), "two": np.int64([2]), "back": np.int64([-1])}
    graph = irdot.load(parse_onnx_model(text, '"" : 18, "my" : 1', **numbers))
    expressions = find_expressions(graph)
    assert graph.node("s").key in expressions
    assert graph.outputs[0].inputs[0].source not in expressions


def test_unknown_rank_or_conflicting_length_has_no_expression():
    graph = irdot.load(parse_onnx_model("(float[a,b] x) => (int64[2] v) { v = Shape(x) }"))
    (key,) = find_expressions(graph)
    for node, shape in ((graph.inputs[0], None), (graph.nodes[key], (3,))):
        outputs = (node.outputs[0]._replace(shape=shape),)
        assert find_expressions(replace_node_fields(graph, node.key, outputs=outputs)) == {}
