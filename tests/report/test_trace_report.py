"""The reports of a trace, and of a diff between two traces."""

import pytest

import irdot
from tests.trace.passes import (
    create_axis_pass,
    create_op_pass,
    do_nothing,
    raise_key_error,
    trace_passes,
)


@pytest.mark.parametrize(
    ("old_passes", "new_passes", "expected"),
    [
        (
            [("Fuse", create_op_pass(0, 1))],
            [("Fuse", create_op_pass(1, 3))],
            "Fuse 2 -> 2 rewrites; lost: layers.0.act (Sigmoid => Tanh); gained: layers.3.act",
        ),
        (
            [("Fuse", create_op_pass(0))],
            [("Fuse", create_op_pass(0, op="Gelu"))],
            "gained: layers.0.act (Sigmoid => Gelu)",
        ),
        (
            [("Turn", create_axis_pass(0))],
            [("Turn", create_axis_pass(-2))],
            "Turn 1 -> 1 rewrites; different values: layers.1.norm (Softmax axis 1 -> -2)",
        ),
        (
            [("Gone", do_nothing), ("A", create_op_pass(0))],
            [("A", create_op_pass(0))],
            "no-op passes only in the old trace: Gone",
        ),
        (
            [("A", create_op_pass(0)), ("B", create_op_pass(1))],
            [("B", create_op_pass(1))],
            "A 1 -> 0 rewrites; only the old trace has this pass",
        ),
    ],
    ids=["other layer", "other rewrite", "other values", "removed no-op pass", "removed pass"],
)
def test_trace_diff_report_describes_pass_change(old_passes, new_passes, expected):
    assert expected in str(irdot.diff(trace_passes(*old_passes), trace_passes(*new_passes)))


def test_report_names_layer_that_pass_no_longer_rewrites():
    changes = irdot.diff(
        trace_passes(("Fuse", create_op_pass(0, 1, 2))),
        trace_passes(("Fuse", create_op_pass(1, 2))),
    )
    assert not changes.same
    assert str(changes).splitlines() == [
        "graph -> graph   1 pass behaved differently",
        "0  Fuse 3 -> 2 rewrites; lost: layers.0.act (Sigmoid => Tanh)",
    ]


def test_truncated_report_keeps_flagged_pass():
    def build_trace(ops, last_pass):
        return trace_passes(
            *[(f"P{n}", create_op_pass(0, op=ops[n % 2])) for n in range(30)], ("Last", last_pass)
        )

    changes = irdot.diff(
        build_trace(["Tanh", "Gelu"], do_nothing), build_trace(["Exp", "Abs"], raise_key_error)
    )
    lines = str(changes).splitlines()
    assert len(changes.passes) == 31
    assert len(lines) <= 15
    assert "P0 1 -> 1" in lines[1]
    assert "! raised KeyError" in str(changes)


def test_timeline_groups_equal_subgraphs_and_lists_failed_one_separately():
    trace = irdot.Trace()
    for label, run_pass in zip(
        "abcd", [create_axis_pass(0), create_axis_pass(-2), create_axis_pass(0), raise_key_error]
    ):
        trace_passes(("Turn", run_pass), trace=trace, label=label)
    assert str(trace).count("Softmax axis") == 1
    assert "the same happened to 2 more graphs, with different values" in str(trace)
    assert "! raised KeyError" in str(trace)
