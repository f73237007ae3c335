import irdot
from irdot.compare.diff_pruning import prune_diff
from irdot.report.diff.json_report import serialize_diff
from tests.builders import build_decoder, replace_node_fields


def build_diff_with_body_change():
    before = build_decoder(6, loop=True)
    loop = before.node("loop")
    inner = loop.bodies[0].graph.replace_node("layers.0.softmax", irdot.New("Relu"))
    after = replace_node_fields(before, loop.key, bodies=(loop.bodies[0]._replace(graph=inner),))
    return irdot.diff(before, after)


def test_prune_diff_does_not_mutate_its_argument():
    def capture_outputs(changes):
        svg = irdot.render(changes, full=True).svg
        return str(changes), serialize_diff(changes), svg, changes.before.node_count, changes.whole

    full_diff = build_diff_with_body_change()
    prune_diff(full_diff)
    assert capture_outputs(full_diff) == capture_outputs(build_diff_with_body_change())


def test_pruned_diff_keeps_changes_and_drops_unchanged_nodes():
    full_diff = build_diff_with_body_change()
    pruned_diff = prune_diff(full_diff)
    assert serialize_diff(pruned_diff) == serialize_diff(full_diff)
    assert len(pruned_diff.before.nodes) < len(full_diff.before.nodes) / 4
    model, body = pruned_diff.scopes
    assert body.parent.scope is model
    assert [instance.scope for r in pruned_diff.rewrites for instance in r.instances] == [body]


def test_setting_titles_does_not_mutate_diff():
    changes = build_diff_with_body_change()
    assert str(changes.titled("old", "new")).startswith("old -> new ")
    assert changes.titles == ("graph", "graph")
