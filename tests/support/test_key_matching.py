from operator import itemgetter

from irdot.support.key_matching import ListMatching


def test_add_unique_skips_ambiguous_keys():
    matching = ListMatching(["a1", "b1", "b2"], ["b3", "a2"])
    matching.add_unique(itemgetter(0))
    assert matching.pairs == [("a1", "a2")]
    assert matching.unmatched == (["b1", "b2"], ["b3"])


def test_only_the_key_none_matches_nothing():
    matching = ListMatching([[None], [0], [""]], [[None], [0], [""]])
    matching.add_in_order(itemgetter(0))
    assert matching.unmatched == ([[None]], [[None]])


def test_match_in_order_returns_pairs_in_the_order_of_the_new_items():
    matching = ListMatching(["a1", "a2", "b1", "a3"], ["a4", "b2", "a5"])
    assert matching.match_in_order(itemgetter(0)) == [("a1", "a4"), ("b1", "b2"), ("a2", "a5")]
    assert matching.unmatched == (["a3"], [])
