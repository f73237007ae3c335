"""The exact matches that each matching phase adds in isolation."""

from itertools import pairwise, permutations

import pytest

import irdot
from irdot.compare.matching.downstream import (
    match_downstream,
    match_equal_sinks,
    match_remaining_nodes,
    match_similar_sinks,
)
from irdot.compare.matching.names import (
    match_fused_layers,
    match_interface,
    match_user_defined_names,
    match_weak_names,
)
from irdot.compare.matching.node_mapping import MatchState, NodeMapping
from irdot.compare.matching.phases import match_by_structure, match_nodes
from irdot.compare.matching.structural_hash import (
    match_unused_constants,
    match_upstream_hashes,
)
from irdot.compare.matching.upstream import match_upstream
from irdot.compare.weights.byte_comparison import WeightReader
from tests.builders import Builder, replace_node_fields


def parse_graph(text):
    """Parse nodes given as name, op and operands: ``x Input; two Const 2; sum Add x two``."""
    b, keys = Builder(), {}
    for name, op, *operands in map(str.split, text.split(";")):
        if op == "Input":
            keys[name] = b.add_input(name)
        elif op == "Const":
            keys[name] = b.add_const(*map(float, operands), name=name)
        elif op == "Output":
            keys[name] = b.add_output(keys[operands[0]], name)
        else:
            keys[name] = b.add_op(op, *[keys[operand] for operand in operands], name=name)
    return b.build_graph()


def run_matching_phase(phase, before, after, initial_matches=""):
    """Return the matches that `phase` adds, as ``a=b``, or as ``a`` if the names are equal."""
    before, after = (
        parse_graph(side) if isinstance(side, str) else side for side in (before, after)
    )
    reader = WeightReader()
    mapping = NodeMapping(MatchState(before, reader), MatchState(after, reader))
    for token in initial_matches.split():
        old, _, new = token.partition("=")
        mapping.add(before.node(old), after.node(new or old))
    initial_count = len(mapping.pairs)
    phase(mapping)
    new_matches = mapping.pairs[initial_count:]
    return " ".join(a.name if a.name == b.name else f"{a.name}={b.name}" for a, b in new_matches)


def disable_name_matching(phase):
    def run_phase(mapping):
        mapping.trust_names = False
        phase(mapping)

    return run_phase


match_upstream_without_names = disable_name_matching(match_upstream)


def test_user_defined_names_match_if_neighbor_confirms():
    before = "x Input; conv Conv x; relu Relu conv; Add_12 Add relu; p Input; lone Exp p"
    after = "x Input; conv Conv x; q Quantize conv; relu Relu q; Add_12 Add relu; lone Exp x"
    assert run_matching_phase(match_user_defined_names, before, after) == "x conv relu"


def test_name_matching_is_disabled_when_names_are_reassigned():
    def format_chain(names):
        nodes = [f"{name} Relu {source}" for source, name in pairwise(names)]
        return "; ".join([f"{names[0]} Input", *nodes])

    assert (
        run_matching_phase(
            match_user_defined_names, format_chain("abcdefgh"), format_chain("hgfedcba")
        )
        == ""
    )


def test_fused_node_matches_its_first_layer():
    model = parse_graph("x Input; conv Conv x; relu Relu conv")
    execution_graph = parse_graph("x Input; fused Conv x").replace(dialect="execution")
    execution_graph = replace_node_fields(
        execution_graph, 1, dialect="execution", attrs={"originalLayersNames": "conv,relu"}
    )
    assert run_matching_phase(match_fused_layers, model, execution_graph) == "x conv=fused"
    assert run_matching_phase(match_fused_layers, execution_graph, model) == "x fused=conv"


def test_interface_matches_by_name_then_by_position():
    before, after = (
        "ids Input; mask Input; y Output ids",
        "attention Input; ids Input; z Output ids",
    )
    assert run_matching_phase(match_interface, before, after) == "ids mask=attention y=z"
    # By position, the two inputs have other consumers.
    assert run_matching_phase(disable_name_matching(match_interface), before, after) == "y=z"


def test_upstream_hashes_match_nodes_before_first_edit():
    before = "x Input; a Relu x; b Tanh a; c Exp b"
    after = "x Input; p Relu x; q Gelu p; r Exp q"
    assert run_matching_phase(match_upstream_hashes, before, after, "x") == "a=p"


def test_upstream_hashes_skip_duplicated_node_and_its_consumers():
    before, after = "x Input; a Relu x; b Exp a", "x Input; p Relu x; q Relu x; r Exp q"
    assert run_matching_phase(match_upstream_hashes, before, after, "x") == ""


def test_upstream_matching_follows_majority_of_consumers():
    before = "p Relu; q Exp p; k Exp p; v Exp p"
    after = "p3 Relu; p2 Relu; q Exp p2; k Exp p2; v Exp p3"
    assert run_matching_phase(match_upstream_without_names, before, after, "v q k") == "p=p2"


def test_upstream_matching_skips_inserted_nodes():
    before = "x Input; a Conv x; relu Relu a"
    after = "x Input; b Conv x; q Quantize b; relu Relu q"
    assert run_matching_phase(match_upstream_without_names, before, after, "relu") == "a=b x"


def test_upstream_matching_handles_swapped_operands():
    before, after = "a Const 1; b Const 2; sum Add a b", "p Const 1; q Const 2; sum Add q p"
    assert run_matching_phase(match_upstream_without_names, before, after, "sum") == "b=q a=p"


def test_unused_constant_matches_equal_constant():
    before, after = "a Const 2; neg Neg a", "p Const 2; q Const 3; neg Neg q"
    assert run_matching_phase(match_upstream_without_names, before, after, "neg") == ""
    assert run_matching_phase(match_unused_constants, before, after, "neg") == "a=p"


def test_downstream_matching_requires_unambiguous_consumer():
    before = "x Input; a Relu x; b Exp x; c Exp x; d Neg a"
    after = "x Input; p Relu x; q Exp x; r Exp x; s Abs p"
    assert run_matching_phase(match_downstream, before, after, "x") == "a=p d=s"


def test_equal_sinks_match_by_name_then_in_order():
    before, after = "x Input; a Relu x; b Relu x; c Exp x", "x Input; b Relu x; a Relu x; c Abs x"
    assert run_matching_phase(match_equal_sinks, before, after, "x") == "a b"
    in_order = disable_name_matching(match_equal_sinks)
    assert run_matching_phase(in_order, before, after, "x") == "a=b b=a"


def test_similar_sinks_match_if_edit_is_far_upstream():
    rest = "b Abs a; c Neg b; d Exp c; far Tanh d; near Sin a"
    phase = disable_name_matching(match_similar_sinks)
    assert run_matching_phase(phase, f"a Relu; {rest}", f"a Gelu; {rest}") == "far"


def test_generated_name_matches_only_node_of_same_op_and_size():
    before = "gate Relu; Add_12 Add; Constant_7 Const 1 2"
    after = "gate Gelu; Add_12 Add; Constant_7 Const 1 2 3"
    assert run_matching_phase(match_weak_names, before, after) == "Add_12 gate"


def test_remaining_inputs_match_in_order():
    assert (
        run_matching_phase(match_remaining_nodes, "a Input; b Input; r Relu", "c Input; r Relu")
        == "a=c"
    )


def test_strict_matching_uses_only_names():
    before, after = (
        parse_graph("x Input; a Relu x; b Exp a"),
        parse_graph("x Input; b Relu x; c Exp b"),
    )
    assert match_nodes(before, after, None, by_structure=False) == {0: 0, 2: 1}


def test_convert_of_data_does_not_match_convert_of_constant():
    def build_power(converts_data):
        b = Builder()
        x, exponent = b.add_input("x"), b.add_const(2, name="Constant_1")
        converted = b.add_op("Convert", x if converts_data else exponent, name="Convert_2")
        operands = (converted, exponent) if converts_data else (b.add_op("Relu", x), converted)
        b.add_output(b.add_op("Power", *operands, name="power"), "y")
        return b.build_graph(), converted

    (before, old), (after, new) = build_power(True), build_power(False)
    assert irdot.diff(before, after).scopes[0].pairs.get(old) != new


def test_pairs_by_phase_names_the_phase_of_each_match():
    before = parse_graph("x Input; a Relu x; b Tanh a; c Exp b; y Output c")
    after = parse_graph("x Input; p Relu x; q Gelu p; r Exp q; y Output r")
    mapping = NodeMapping(MatchState(before, None), MatchState(after, None))
    match_by_structure(mapping)
    phases = {a.name: name for name, matches in mapping.pairs_by_phase.items() for a, _ in matches}
    assert phases == {
        "x": "interface",
        "y": "interface",
        "a": "upstream_hashes",
        "b": "upstream",
        "c": "upstream",
    }


def test_upstream_hashes_ignore_operand_order_if_one_graph_has_no_ports():
    inputs = "x Input; y Input; z Input"
    after = parse_graph(f"{inputs}; q Concat z x y").replace(has_ports=False)
    for order in permutations("xyz"):
        before = f"{inputs}; p Concat {' '.join(order)}"
        assert run_matching_phase(match_upstream_hashes, before, after, "x y z") == "p=q"


@pytest.mark.parametrize(("is_subgraph", "expected"), [(False, "107 108"), (True, "")])
def test_generated_output_names_match_only_at_the_top_level(is_subgraph, expected):
    def run_phase(mapping):
        mapping.is_subgraph = is_subgraph
        match_interface(mapping)

    before = "a Sin; b Cos; 107 Output a; 108 Output b"
    after = "a Sin; b Cos; 108 Output a; 107 Output b"
    assert run_matching_phase(run_phase, before, after) == expected
