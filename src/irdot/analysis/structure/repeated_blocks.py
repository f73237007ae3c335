"""Detection of repeated blocks from structure alone. Names are used only for titles.

Nodes are linearized by topology, so that a block is a contiguous range. Periodic runs of equal
node signatures are then split wherever their edges differ.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import TYPE_CHECKING, NamedTuple

from irdot.analysis.structure.block_labels import count_title_votes, format_block_title
from irdot.analysis.structure.linearization import DepthFirstScheduler, Linearization
from irdot.analysis.structure.liveness import count_live_values
from irdot.analysis.structure.periodic_runs import PeriodicRun, find_periodic_runs
from irdot.analysis.structure.signature import NodeSignatures
from irdot.graph import FrozenDict, Graph, Node
from irdot.graph.constants import ConstantChain, find_constant_chains

if TYPE_CHECKING:
    from irdot.analysis.shape_expressions import ShapeOperands

MIN_SAVED_NODES = 8  # hiding fewer nodes is not worth an extra cluster
MIN_PARALLEL_INSTANCES = 4  # keeps the query, key and value projections separate
_MAX_START_CANDIDATES = 8  # each costs a pass over the names of two blocks


class RepeatedBlock(NamedTuple):
    """The instances of a repeated block. Constants belong to their consumers and are not listed."""

    instances: tuple[tuple[int, ...], ...]  # keys; equal positions correspond
    title: str  # such as ``layers.{0..79}``; empty if the names have no index
    is_sequential: bool  # each instance consumes the previous one; otherwise they are parallel
    # The repeated blocks within the first instance. Every other instance has the same.
    nested: tuple[RepeatedBlock, ...] = ()

    @property
    def size(self) -> int:
        """The node count of one instance."""
        return len(self.instances[0])


class _BlockBoundary(NamedTuple):
    """The values that leave a block. Nodes are offsets from the start of their block."""

    loop_carried: list[tuple[int, int, int]]  # consumer in the next block, port, producer
    live_out: list[int]  # nodes with a consumer beyond the next block


class _BlockRun(NamedTuple):
    """Consecutive blocks with equal signatures and equal edges."""

    starts: list[int]  # the index of each block in the linearization
    period: int  # the node count of one block
    is_sequential: bool

    @property
    def saved_count(self) -> int:
        return (len(self.starts) - 1) * self.period


def find_repeated_blocks(graph: Graph) -> list[RepeatedBlock]:
    constant_chains = find_constant_chains(graph)
    return find_repeats_among(
        graph, [n for n in graph.order if n.key not in constant_chains], constant_chains, set()
    )


def find_repeats_among(
    graph: Graph,
    nodes: Sequence[Node],
    constant_chains: Mapping[int, ConstantChain],
    pinned_keys: Set[int],
    shapes: Mapping[int, ShapeOperands] = FrozenDict(),
) -> list[RepeatedBlock]:
    """Return the repeated blocks in the topologically sorted `nodes`, excluding `pinned_keys`.

    The shape expressions in `shapes` belong to their consumers, as constants do.
    """
    hasher = NodeSignatures(graph, constant_chains, shapes)
    # A pinned node gets a unique negative signature, so that no periodic run includes it.
    signatures = {
        n.key: -1 - n.key if n.key in pinned_keys else hasher.compute_signature(n) for n in nodes
    }
    producers = {
        n.key: [port.source for port in n.inputs if port.source in signatures] for n in nodes
    }
    for key in shapes.keys() & producers.keys():
        producers[key] += [
            source for source, _ in shapes[key].tensor_letters if source in signatures
        ]
    scheduler = DepthFirstScheduler(producers)
    linear = Linearization(graph, scheduler.compute_order(), producers, signatures)
    candidates = _find_candidates(linear)
    runs = _select_runs(linear, candidates)
    if shared := _find_shared_producers(linear, candidates):
        hoisted = Linearization(graph, scheduler.compute_order(first=shared), producers, signatures)
        hoisted_runs = _select_runs(hoisted, _find_candidates(hoisted))
        if sum(run.saved_count for run in hoisted_runs) >= sum(run.saved_count for run in runs):
            linear, runs = hoisted, hoisted_runs
    return [_build_repeated_block(linear, run, [0]) for run in runs]


def _find_candidates(linear: Linearization) -> list[PeriodicRun]:
    return find_periodic_runs(linear.signatures, MIN_SAVED_NODES, max_period=len(linear.keys))


def _find_candidates_within(
    linear: Linearization, start: int, end: int, max_period: int
) -> list[PeriodicRun]:
    if end - start <= MIN_SAVED_NODES:
        return []
    candidates = find_periodic_runs(linear.signatures[start:end], MIN_SAVED_NODES, max_period)
    return [PeriodicRun(start + s.start, start + s.end, s.period) for s in candidates]


def _find_shared_producers(linear: Linearization, candidates: list[PeriodicRun]) -> list[int]:
    """Return the keys of earlier nodes that both of the last two periods of a candidate consume.

    A shared producer is scheduled inside the first instance, which hides it, unless it is hoisted:

        a mask b  a b  a b      two instances
        mask  a b  a b  a b     three
    """
    shared = set()
    for _, end, period in candidates:
        for index in range(end - period, end):
            common = set(linear.producers[index]) & set(linear.producers[index - period])
            shared |= {source for source in common if source < end - 2 * period}
    return [linear.keys[index] for index in sorted(shared)]


def _build_repeated_block(
    linear: Linearization, run: _BlockRun, shifts: list[int]
) -> RepeatedBlock:
    """Convert `run` and its nested runs. Enclosing blocks repeat it at each offset in `shifts`."""
    first, period = run.starts[0], run.period
    instances = tuple(tuple(linear.keys[start : start + period]) for start in run.starts)
    inner_runs = _select_runs(
        linear, _find_candidates_within(linear, first, first + period, period // 2)
    )
    shifts = [shift + start - first for shift in shifts for start in run.starts]
    nested = tuple(
        _build_repeated_block(linear, inner_run, shifts)
        for inner_run in inner_runs
        if all(_is_run_at(linear, inner_run, shift) for shift in shifts)
    )
    return RepeatedBlock(
        instances, format_block_title(linear.graph, instances), run.is_sequential, nested
    )


def _is_run_at(linear: Linearization, run: _BlockRun, shift: int) -> bool:
    """Return whether the blocks at offset `shift` from those of `run` form a run too.

    They may not: where the first enclosing block reads one tensor, the others may read several.
    """
    starts = [start + shift for start in run.starts]
    return run._replace(starts=starts) in _split_by_topology(linear, starts, run.period)


def _select_runs(linear: Linearization, candidates: list[PeriodicRun]) -> list[_BlockRun]:
    """Return the runs worth collapsing. The gaps between them are searched for shorter periods."""
    runs: list[_BlockRun] = []
    known_blocks: set[tuple[int, ...]] = set()
    worklist = list(candidates)
    for candidate in worklist:
        period = candidate.period
        start = _choose_block_start(linear, candidate, known_blocks)
        known_blocks.add(tuple(linear.signatures[start : start + period]))
        starts = range(start, candidate.end - period + 1, period)
        gap_start = candidate.start
        for run in filter(_is_worth_collapsing, _split_by_topology(linear, starts, period)):
            runs.append(run)
            worklist += _find_candidates_within(linear, gap_start, run.starts[0], period // 2)
            gap_start = run.starts[-1] + period
        worklist += _find_candidates_within(linear, gap_start, candidate.end, period // 2)
    return runs


def _is_worth_collapsing(run: _BlockRun) -> bool:
    return run.saved_count >= MIN_SAVED_NODES and (
        run.is_sequential or len(run.starts) >= MIN_PARALLEL_INSTANCES
    )


def _choose_block_start(
    linear: Linearization, candidate: PeriodicRun, known_blocks: set[tuple[int, ...]]
) -> int:
    """Return the start with the fewest live values. Names and `known_blocks` break ties.

    `known_blocks` has the signatures of the blocks that earlier candidates have chosen.

    With a residual edge into each ``add``, two tensors cross every cut but the one after it:

        mlp add norm | mlp add norm | mlp add
        mlp add | norm mlp add | norm mlp add       chosen
    """
    start, end, period = candidate
    starts = range(start, min(start + period, end - 2 * period + 1))
    # Count at the cuts of the second period, where the values of the previous block are live too.
    # A value that is live for more than one period, such as a mask, belongs to no single block.
    live_ranges = enumerate(linear.last_uses[start : start + 2 * period], start)
    live_counts = count_live_values(
        [(index, last_use) for index, last_use in live_ranges if last_use <= index + period],
        range(starts.start + period, starts.stop + period),
    )
    min_count = min(live_counts)
    min_cuts = [first for first, count in zip(starts, live_counts) if count == min_count]

    def compute_score(first: int) -> tuple[int, bool, int]:
        is_known = tuple(linear.signatures[first : first + period]) in known_blocks
        one, other = (linear.keys[offset : offset + period] for offset in (first, first + period))
        return count_title_votes(linear.graph, one, other), is_known, (end - first) // period

    del min_cuts[_MAX_START_CANDIDATES:]
    return max(min_cuts, key=compute_score) if len(min_cuts) > 1 else min_cuts[0]


def _split_by_topology(
    linear: Linearization, starts: Sequence[int], period: int
) -> Iterator[_BlockRun]:
    """Split the equal blocks at `starts` into runs with equal internal and boundary edges."""
    run: list[int] = []
    run_boundary = None
    for start in starts:
        is_contained = linear.is_self_contained(range(start, start + period))
        boundary = _compute_boundary(linear, run[-1], period) if run and is_contained else None
        if boundary is not None and run_boundary in (None, boundary):
            run.append(start)
            run_boundary = boundary
        else:
            yield _BlockRun(run, period, bool(run_boundary and run_boundary.loop_carried))
            run = [start] if is_contained else []
            run_boundary = None
    yield _BlockRun(run, period, bool(run_boundary and run_boundary.loop_carried))


def _compute_boundary(
    linear: Linearization, previous_start: int, period: int
) -> _BlockBoundary | None:
    """Return the boundary of the block at `previous_start`, or None if the next has other edges.

    A loop-carried value may have any external initial value:

        a = f(x, mask)   b = f(a, mask)     equal: x is the initial value of a
        a = f(x, mask)   b = f(a, other)    unequal: other external inputs must be identical
    """
    start = previous_start + period
    loop_carried = []
    initial_values: dict[int, int] = {}
    producers = linear.producers
    for index in range(previous_start, start):
        for port, (old, new) in enumerate(zip(producers[index], producers[index + period])):
            if previous_start <= new < start:
                if old >= previous_start or initial_values.setdefault(new, old) != old:
                    return None
                loop_carried.append((index - previous_start, port, new - previous_start))
            elif old != (new - period if new >= start else new):
                return None
    live_out = [i for i in range(period) if linear.last_uses[previous_start + i] >= start + period]
    return _BlockBoundary(loop_carried, live_out)
