"""The text of the `check` report."""

import irdot
from tests.builders import Builder


def test_check_report_merges_notes_of_one_rule_into_one_line():
    b = Builder()
    for layer_index in range(60):
        b.add_output(b.add_input(f"past.{layer_index}", shape=(1, 8, 0)))
    findings = irdot.check(b.build_graph())
    assert len(findings) == 60
    assert str(findings).splitlines()[:-1] == [
        "note zero-dim  past.0 (Parameter) and 59 more: "
        "output 0 is f32[1,8,0], which has no elements"
    ]
