import random
import re

import pytest

import irdot
from irdot.analysis.structure.block_labels import format_block_title
from irdot.analysis.structure.repeated_blocks import find_repeated_blocks
from tests.builders import (
    Builder,
    build_decoder,
    build_random_graph,
    build_staged_graph,
    get_corpus_path,
    parametrize_models,
    replace_node_fields,
    shuffle_graph,
)


def summarize_repeats(graph):
    return [(len(repeat.instances), repeat.title) for repeat in find_repeated_blocks(graph)]


def flatten_repeats(repeats):
    """Yield each of `repeats`, and its nested repeats mapped to each of its instances."""
    for repeat in repeats:
        yield repeat
        for keys in repeat.instances:
            key_map = dict(zip(repeat.instances[0], keys))
            for nested in flatten_repeats(repeat.nested):
                yield nested._replace(
                    instances=[[key_map[k] for k in ks] for ks in nested.instances]
                )


def assert_instances_reconstruct(graph):
    """Assert that each instance of a repeat can be reconstructed from its first two instances."""
    collapsed_keys = []
    outermost = find_repeated_blocks(graph)
    for repeat in flatten_repeats(outermost):
        first, second, *_ = repeat.instances
        if repeat in outermost:
            collapsed_keys += [key for keys in repeat.instances for key in keys]
        for index, keys in enumerate(repeat.instances[1:], 1):
            key_map = dict(zip(second, keys)) | dict(zip(first, repeat.instances[index - 1]))
            for first_key, second_key, key in zip(first, second, keys):
                a, b, node = (graph.nodes[k] for k in (first_key, second_key, key))
                assert (node.op, [t[:2] for t in node.outputs]) == (
                    a.op,
                    [t[:2] for t in a.outputs],
                )
                assert len(node.inputs) == len(a.inputs)
                for first_port, second_port, input_port in zip(a.inputs, b.inputs, node.inputs):
                    assert input_port.port == first_port.port
                    if first_port.source in first:
                        assert input_port.source == keys[first.index(first_port.source)]
                    elif second_port.source in first or second_port.source == first_port.source:
                        producer = graph.nodes.get(input_port.source)
                        assert input_port.source == key_map.get(
                            second_port.source, second_port.source
                        ) or is_constant(graph, producer)
                    else:
                        assert is_constant(graph, graph.nodes[input_port.source])
    assert len(collapsed_keys) == len(set(collapsed_keys))


def is_constant(graph, node):
    producers = [
        graph.nodes[input_port.source]
        for input_port in node.inputs
        if input_port.source is not None
    ]
    return node.role == "const" or (
        producers and all(is_constant(graph, producer) for producer in producers)
    )


@parametrize_models(".xml", ".onnx")
@pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")
def test_repeats_reconstruct_real_models(path):
    assert_instances_reconstruct(irdot.load(path))


@pytest.mark.parametrize("seed", range(40))
def test_repeats_reconstruct_rewired_and_random_graphs(seed):
    rng = random.Random(seed)
    graph = build_decoder(8)
    node = rng.choice([node for node in graph.nodes.values() if node.inputs])
    input_port = node.inputs[0]._replace(source=rng.randrange(node.key))
    assert_instances_reconstruct(
        replace_node_fields(graph, node.key, inputs=(input_port, *node.inputs[1:]))
    )
    assert_instances_reconstruct(build_random_graph(rng, 200, ops=("Add",)))


@pytest.mark.parametrize("seed", range(30))
def test_changed_attribute_excludes_only_that_layer_from_repeat(seed):
    rng = random.Random(seed)
    graph, changed_index = build_decoder(12), rng.randrange(2, 10)
    node = rng.choice(
        [
            n
            for n in graph.nodes.values()
            if n.name.startswith(f"layers.{changed_index}.") and n.inputs
        ]
    )
    edited = replace_node_fields(graph, node.key, attrs={"odd": "1"})
    assert sorted(summarize_repeats(edited)) == sorted(
        [
            (changed_index, f"layers.{{0..{changed_index - 1}}}"),
            (11 - changed_index, f"layers.{{{changed_index + 1}..11}}"),
        ]
    )
    renamed = shuffle_graph(edited, rng, rename=True)
    assert sorted(count for count, _ in summarize_repeats(renamed)) == sorted(
        [changed_index, 11 - changed_index]
    )


def test_repeat_period_can_span_multiple_layers():
    assert summarize_repeats(build_decoder(12, variant_count=2)) == [
        (6, "layers.{0..11}, 2 in each")
    ]


def test_repeats_can_be_nested():
    graph = build_staged_graph(stage_count=3, block_count=5)
    (outer,) = find_repeated_blocks(graph)
    assert (len(outer.instances), outer.title) == (3, "stages.{0..2}")
    assert [(len(r.instances), r.title) for r in outer.nested] == [(5, "stages.0.blocks.{0..4}")]
    assert_instances_reconstruct(graph)


def test_nested_repeat_must_hold_in_every_outer_instance():
    """In the first outer instance, both operands are x, so its six steps only appear equal."""
    b = Builder()
    last = left = right = b.add_input("x")
    for _ in range(3):
        last = b.add_op("Tanh", last)
        for step in range(6):
            last = b.add_op("Relu", b.add_op("Add", last, right if step == 3 else left))
        left = b.add_op("Exp", last, left)
        last = right = b.add_op("Abs", left, right)
    b.add_output(last)
    assert [(len(r.instances), r.nested) for r in find_repeated_blocks(b.build_graph())] == [
        (3, ())
    ]


def test_remainder_of_periodic_run_forms_another_repeat():
    b = Builder()
    last = b.add_input()
    for op in (["Relu"] * 12 + ["Tanh"]) * 3 + ["Relu"] * 12:
        last = b.add_op(op, last)
    b.add_output(last)
    assert sorted(count for count, _ in summarize_repeats(b.build_graph())) == [3, 12]


@pytest.mark.parametrize(
    ("numbers", "title"),
    [
        ([3, 4, 5], "flows.{3..5}"),
        ([7, 5, 3], "flows.{7,5,3}"),
        ([0, 2, 4, 6, 8, 10], "flows.{0,2,..,10}"),
        ([0, 1, 7], "flows.{0,1,7}"),
        ([0, 1, 7, 9, 20], ""),
        ([0, 0, 1], ""),
    ],
)
def test_block_title_lists_index_of_each_instance(numbers, title):
    b = Builder()
    blocks = [[b.add_op("Relu", name=f"net.flows.{number}.act")] for number in numbers]
    assert format_block_title(b.build_graph(), blocks) == title


def test_block_title_uses_modules_when_names_are_generated():
    b = Builder()
    blocks = [[b.add_op("Relu", name=f"node_{9 * i}", module=f"net.layer.{i}")] for i in range(3)]
    assert format_block_title(b.build_graph(), blocks) == "layer.{0..2}"


def test_block_title_uses_majority_layer_of_each_instance():
    b = Builder()
    keys = [b.add_op("Relu", name=f"layers.{4 + step // 8}.step") for step in range(3, 19)]
    assert format_block_title(b.build_graph(), [keys[:8], keys[8:]]) == "layers.{4..5}"


@parametrize_models(".xml", ".onnx")
@pytest.mark.filterwarnings("ignore::irdot.IrdotWarning")
def test_title_ranges_agree_with_instance_counts(path):
    for count, title in summarize_repeats(irdot.load(path)):
        if match := re.search(r"\{(\d+)\.\.(\d+)\}(?:, (\d+) in each)?$", title):
            assert int(match[2]) - int(match[1]) + 1 == count * int(match[3] or 1)


def test_repeats_include_parallel_branches_and_stateful_layers():
    b = Builder()
    x = b.add_input()
    x = b.add_op(
        "Concat",
        *[b.add_op("Relu", b.add_op("MatMul", x, b.add_const(*range(9)))) for _ in range(16)],
    )
    for index in range(6):
        cache = b.add_op("Concat", b.add_op("ReadValue", role="read", variable=str(index)), x)
        b.add_op("Assign", cache, role="assign", variable=str(index))
        x = b.add_op("Tanh", cache)
    b.add_output(x)
    repeats = find_repeated_blocks(b.build_graph())
    assert [(len(r.instances), r.size, r.is_sequential) for r in repeats] == [
        (16, 2, False),
        (6, 4, True),
    ]


@pytest.mark.parametrize(
    ("name", "shuffle", "limit"),
    [("llama80_int8.xml", False, 300), ("llama32.xml", True, 300), ("llama32.onnx", False, 600)],
)
def test_render_collapses_llm_layers_by_default(name, shuffle, limit):
    graph = irdot.load(get_corpus_path(f"models/{name}"))
    svg = irdot.render(
        shuffle_graph(graph, random.Random(0), rename=True) if shuffle else graph
    ).svg
    assert svg.count('<g class="node"') <= limit
    assert "repeated blocks folded" in svg


def test_resnet_stage_forms_repeat():
    assert (5, "layer3.{1..5}") in summarize_repeats(
        irdot.load(get_corpus_path("models/resnet50.xml"))
    )


def test_highlighted_node_is_not_collapsed():
    svg = irdot.render(build_decoder(12), fold=True, highlight="SoftMax[name=layers.5.*]").svg
    assert "layers.5.softmax" in svg
    assert "layers.4.softmax" not in svg


def test_different_resize_scales_exclude_layer_from_repeat():
    b = Builder()
    last = b.add_input()
    for index in range(21):
        last = b.add_op("Resize", last, b.add_const(1, 1.2 if index == 10 else 1))
    b.add_output(last)
    assert summarize_repeats(b.build_graph()) == [(10, ""), (10, "")]
