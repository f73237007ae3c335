"""Invariants of every diff."""

from collections import Counter


def assert_each_change_is_in_one_rewrite(changes):
    """Assert that each node and edge change of the top graph is in exactly one rewrite instance."""
    scope = changes.scopes[0]
    instances = [
        instance for r in changes.rewrites for instance in r.instances if instance.scope is scope
    ]
    old_counts = Counter(key for instance in instances for key in instance.old + instance.kept)
    new_counts = Counter(key for instance in instances for key in instance.new)
    assert all(old_counts[key] == 1 for key in (*scope.removed, *scope.changed, *scope.renamed))
    assert all(new_counts[key] == 1 for key in scope.added)
    assert Counter(e for instance in instances for e in instance.edges_added) == Counter(
        scope.edges_added
    )
    assert Counter(e for instance in instances for e in instance.edges_removed) == Counter(
        scope.edges_removed
    )
