"""Matching of the graphs of two traces, and of the steps of two matched graphs."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from irdot.dialects.generated_names import get_name_pattern, is_generated
from irdot.support.key_matching import ListMatching, group_by
from irdot.trace.history import History
from irdot.trace.step_signatures import collect_edits, compute_trace_signature
from irdot.trace.timeline import Step


class TracedGraph(NamedTuple):
    name: str
    initial_ops: Counter[str]
    steps: list[Step]


class GraphPair(NamedTuple):
    """Matched graphs; None on a side that lacks the graph."""

    old: TracedGraph | None
    new: TracedGraph | None


class StepPair(NamedTuple):
    """Matched steps; None on a side that lacks the pass."""

    old: Step | None
    new: Step | None


def collect_traced_graphs(trace: History) -> list[TracedGraph]:
    """Return the graphs of `trace` with their steps, the largest graph first."""
    steps = group_by(trace.steps, lambda step: step.graph)
    ops = {name: timeline.initial_ops for name, timeline in trace.timelines.items()}
    return [TracedGraph(name, ops.get(name, Counter()), steps[name]) for name in trace.graphs]


def match_graphs(old: list[TracedGraph], new: list[TracedGraph]) -> list[GraphPair]:
    """Match `old` with `new`. The first pair is the two largest graphs, which are the models.

    The others match by user-defined name. Graphs with generated names such as Subgraph_4711 occur
    in any order, so they match by trace signature, or else by op counts.
    """
    pairs = []
    if old and new and not (_has_name_match(old[0], new[1:]) or _has_name_match(new[0], old[1:])):
        pairs, old, new = [GraphPair(old[0], new[0])], old[1:], new[1:]
    keys: list[Callable[[TracedGraph], Hashable]] = [
        lambda graph: (_get_name_stem(graph), compute_trace_signature(graph.steps)),
        lambda graph: (_get_name_stem(graph), frozenset(graph.initial_ops.items())),
        lambda graph: _get_name_stem(graph) or None,
    ]
    matching = ListMatching(old, new)
    pairs += [GraphPair(*pair) for key in keys for pair in matching.match_in_order(key)]
    old, new = matching.unmatched
    pairs += [GraphPair(graph, None) for graph in old]
    return pairs + [GraphPair(None, graph) for graph in new]


def _has_name_match(graph: TracedGraph, others: list[TracedGraph]) -> bool:
    return not is_generated(graph.name) and any(graph.name == other.name for other in others)


def _get_name_stem(graph: TracedGraph) -> str:
    """Return the name of `graph` without counters and without the disambiguating dump prefix."""
    name, _, _ = graph.name.partition(" (Model")
    return "" if name.removeprefix("Model").isdigit() else get_name_pattern(name)


def match_steps(old: list[Step], new: list[Step]) -> list[StepPair]:
    """Align `old` and `new` in execution order. A pipeline may run one pass many times:

        old    Fold 8    Fuse 9              Fold 0    Lower 3
        new    Fold 8    Fuse 8    Fold 0    Fold 0    Lower 3

    Each number is a count of edits. Runs of steps with equal edits are matched first, and the steps
    between them by name. A pass that remains unmatched on both sides has moved, and takes its
    position in `new`.
    """
    if list(map(_get_name_key, old)) == list(map(_get_name_key, new)):
        return list(map(StepPair, old, new))
    pairs = list(_align_steps(old, new, [_compute_edits_key, _get_name_key]))
    only_old = [pair.old for pair in pairs if pair.old and not pair.new]
    only_new = [pair.new for pair in pairs if pair.new and not pair.old]
    moved = ListMatching(only_old, only_new)
    moved.add_in_order(_compute_edits_key)
    moved.add_in_order(_get_name_key)
    old_by_new_id = {id(after): before for before, after in moved.pairs}
    moved_ids = {id(before) for before, _ in moved.pairs}
    return [
        StepPair(old_by_new_id.get(id(pair.new), pair.old), pair.new)
        for pair in pairs
        if id(pair.old) not in moved_ids
    ]


def _get_name_key(step: Step) -> Hashable:
    """Return the name of `step` without its namespace, which varies between releases."""
    return step.short_name


def _compute_edits_key(step: Step) -> Hashable:
    return step.short_name, frozenset(edit.rewrite_key for edit in collect_edits(step))


def _align_steps(
    old: list[Step], new: list[Step], keys: Sequence[Callable[[Step], Hashable]]
) -> Iterator[StepPair]:
    """Align by the first of `keys`, and the steps between its matches by the remaining keys."""
    if not keys:
        yield from (StepPair(step, None) for step in old)
        yield from (StepPair(None, step) for step in new)
        return
    key, *later_keys = keys
    matcher = SequenceMatcher(None, list(map(key, old)), list(map(key, new)), autojunk=False)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        before, after = old[old_start:old_end], new[new_start:new_end]
        if tag == "equal":
            yield from map(StepPair, before, after)
        else:
            yield from _align_steps(before, after, later_keys)
