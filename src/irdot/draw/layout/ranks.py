"""Rank assignment, and replacement of overlong edges by pairs of connector stubs."""

from collections import defaultdict
from dataclasses import replace

from irdot.draw.scene.elements import Box, SceneEdge, SourcePort, make_stub
from irdot.support.text_formatting import format_count

MAX_SPAN = 30  # in ranks; about two screens, beyond which an edge is hard to follow
# A bus, a tensor that is consumed every few ranks as in a dense block, stays readable for longer.
MAX_BUS_STEP = 10  # ranks between two consumers
MAX_BUS_SPAN = 250  # ranks from the producer to the last consumer
# Layout time grows with the number of dummy nodes. Above a budget of
# BASE_DUMMY_BUDGET + DUMMIES_PER_BOX * box count, the span limit is reduced.
DUMMIES_PER_BOX, BASE_DUMMY_BUDGET = 6, 20_000


def assign_ranks(boxes: list[Box], edges: list[SceneEdge]) -> None:
    """Rank each box as late as possible, then move it up to its producers if they are close.

    A weight stays just above its consumer, while a short branch starts where it forks:

        x                        x
        a                  ->    a  short
        b  short  weight         b  |      weight
        sum                      sum
    """
    above: dict[Box, list[Box]] = {box: [] for box in boxes}
    below: dict[Box, list[Box]] = {box: [] for box in boxes}
    min_lengths: dict[Box, int] = dict.fromkeys(boxes, 1)
    for edge in edges:
        if edge.source in above and edge.target in above:
            above[edge.target].append(edge.source)
            if edge.kind == "body":  # a body is ranked between its parent and the consumers
                min_lengths[edge.source] = 2
            else:
                below[edge.source].append(edge.target)

    def get_min_rank(box: Box) -> int:
        if box.body_index is not None:
            return above[box][0].rank + 1
        return max([source.rank + min_lengths[source] for source in above[box]], default=0)

    for box in boxes:
        box.rank = get_min_rank(box)
    last = max(box.rank for box in boxes)
    for box in reversed(boxes):
        if box.kind == "exit":
            box.rank = last + 1
        elif box.kind != "entry" and (
            consumer_ranks := [b.rank for b in below[box] if b.kind != "exit"]
        ):
            box.rank = min(consumer_ranks) - min_lengths[box]
    for box in boxes:
        if above[box] and box.kind != "exit":
            rank = get_min_rank(box)
            if rank != box.rank and (
                not below[box] or _should_move_up(box, rank, above[box], below[box])
            ):
                box.rank = rank


def _should_move_up(box: Box, rank: int, above: list[Box], below: list[Box]) -> bool:
    """Return whether `box` has a nearby producer and, at `rank`, would have a nearby consumer."""
    has_near_producer = any(box.rank - source.rank <= MAX_SPAN for source in above)
    return has_near_producer and min(b.rank for b in below) - rank <= MAX_SPAN


def insert_connectors(boxes: list[Box], edges: list[SceneEdge]) -> list[SceneEdge]:
    """Return `edges`, with overlong ones replaced by a stub per consumer and one per producer.

    mask                         mask
     |    forty ranks     ->     (to softmax)
     |                           (mask)
    softmax                      softmax
    """
    fanouts = _group_fanouts(edges)
    stub_edges = []
    for fanout, count in zip(fanouts, _fit_dummy_budget(fanouts, len(boxes))):
        if long_edges := [edge for edge in fanout[count:] if edge.target.kind != "exit"]:
            stub_edges.append(_build_producer_stub(long_edges))
            for edge in long_edges:
                origin = edge.exit_port or edge.source
                name, _, _ = origin.tooltip.partition("\n")
                label = origin.label
                if edge.endpoints and edge.endpoints.source_label:
                    label, name = edge.endpoints.source_label, edge.endpoints.source_name
                edge.source = make_stub(label, name, origin.node_id, edge.annotation_kind)
                edge.exit_port = None
    return edges + stub_edges


def _group_fanouts(edges: list[SceneEdge]) -> list[list[SceneEdge]]:
    """Group the edges that cross a rank by tensor, shortest first."""
    fanouts: dict[SourcePort, list[SceneEdge]] = defaultdict(list)
    for edge in edges:
        source, target = edge.source, edge.target
        if target.rank - source.rank > 1 and "tag" not in (source.kind, target.kind):
            fanouts[edge.tail].append(edge)
    return [sorted(fanout, key=lambda edge: edge.target.rank) for fanout in fanouts.values()]


def _fit_dummy_budget(fanouts: list[list[SceneEdge]], box_count: int) -> list[int]:
    """Return how many edges of each fan-out to draw, halving the span limit to meet the budget."""
    limit = MAX_BUS_SPAN
    while True:
        counts = [_count_readable_edges(fanout, limit) for fanout in fanouts]
        longest = [fanout[count - 1] for fanout, count in zip(fanouts, counts) if count]
        dummy_count = sum(edge.target.rank - edge.source.rank - 1 for edge in longest)
        if dummy_count <= BASE_DUMMY_BUDGET + DUMMIES_PER_BOX * box_count:
            return counts
        limit //= 2


def _count_readable_edges(fanout: list[SceneEdge], limit: int) -> int:
    """Return how many edges of `fanout`, shortest first, are readable without connectors.

    For spans 5, 28, 36, 44 and 90 it is four: 36 and 44 are long, but close to the previous one.
    """
    start = previous = fanout[0].source.rank
    for count, edge in enumerate(fanout):
        span = edge.target.rank - start
        if span > limit or (span > MAX_SPAN and edge.target.rank - previous > MAX_BUS_STEP):
            return count
        previous = edge.target.rank
    return len(fanout)


def _build_producer_stub(long_edges: list[SceneEdge]) -> SceneEdge:
    """Return the edge from a producer to the stub that replaces the targets of `long_edges`."""
    first = long_edges[0]
    targets = {edge.entry_port or edge.target for edge in long_edges}
    name = (
        first.target.label if len(targets) == 1 else f"{format_count(len(targets), 'node')} below"
    )
    stub = make_stub(f"to {name}", f"to {name}", first.target.node_id)
    return replace(
        first,
        target=stub,
        entry_port=None,
        graph_edge=None,
        rows=(),
        head_label="",
        is_reversed=False,
    )
