"""Looks for an order of the top-level ops that needs less memory.

Two moves pay. An op that frees at least as much as it takes, such as a parameter's update, runs as soon as it can.
An op that only takes, such as a constant or a mask, waits until something needs it.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from pirc.analysis.ordering import Ordering
from pirc.ir import Operation
from pirc.memory.buffers import Demand
from pirc.ops.structure import ITEM_AT, OUTPUTS, SPLIT

# Only the last readers of a buffer are followed, so that a large class of aliases costs no more than a small one.
_MOST_HOLDERS = 64

# The order in which to run an op's dependencies: as they were printed, or the latest first.
_Visit = Callable[[list[int]], Iterator[int]]


class Dependencies:
    """The dependence order of the top-level ops. Each of them stands for all the ops nested in it.

    `before[i]` holds the indices, in `ops`, of the ops that must run before `ops[i]`.
    """

    def __init__(self, ordering: Ordering) -> None:
        self.ops = ordering.context.program.block.ops
        self.index = index = {inner: place for place, op in enumerate(self.ops) for inner in op.walk()}
        self.barriers = sorted({index[op] for op in ordering.barriers()})
        self.before: list[set[int]] = [set() for _ in self.ops]
        for op, place in index.items():
            self.before[place].update(index[value.op] for value in op.inputs if value.op is not None)
        for _, ops, writers in ordering.shared_states():
            self._chain((index[op], op in writers) for op in ops)
        barriers = set(self.barriers)
        self._chain((place, place in barriers) for place in range(len(self.ops)))
        for place, before in enumerate(self.before):
            before.discard(place)

    def _chain(self, accesses: Iterable[tuple[int, bool]]) -> None:
        """Order the accesses to one piece of state.

        Each access follows the last write, and a write also follows the reads since then.
        """
        last_writer: list[int] = []
        readers: list[int] = []
        for place, is_write in accesses:
            self.before[place].update(last_writer)
            if is_write:
                self.before[place].update(readers)
                last_writer, readers = [place], []
            else:
                readers.append(place)


def best_order(demand: Demand, dependencies: Dependencies) -> list[Operation]:
    """Return the most promising order. Its peak is only estimated for regions, so the caller must measure it."""
    graph = _Graph(demand, dependencies)
    everything = range(len(dependencies.ops))
    in_order = [index for index in everything if not graph.is_source[index]]
    on_demand = [index for index in everything if not graph.after[index]]
    strategies: list[tuple[list[int], _Visit]] = [(in_order, iter), (on_demand, iter), (on_demand, reversed)]
    runs = (_Run(graph, [*goals, *everything], visit) for goals, visit in strategies)
    return [dependencies.ops[index] for index in min(runs, key=lambda run: run.peak).order]


def moved_ops(old: Sequence[Operation], new: Sequence[Operation]) -> list[Operation]:
    """Return the fewest ops that must move to turn the old order into the new one."""
    rank = {op: index for index, op in enumerate(old)}
    tails: list[int] = []
    previous: dict[int, int] = {}
    for index in map(rank.__getitem__, new):
        length = bisect_left(tails, index)
        previous[index] = tails[length - 1] if length else -1
        tails[length : length + 1] = [index]
    index = tails[-1] if tails else -1
    while index >= 0:
        del rank[old[index]]
        index = previous[index]
    return list(rank)


class _Graph:
    """The ops and buffers of a program, referred to by their indices."""

    def __init__(self, demand: Demand, dependencies: Dependencies) -> None:
        self.before = [sorted(before) for before in dependencies.before]
        self.after: list[list[int]] = [[] for _ in self.before]
        for index, before in enumerate(self.before):
            for earlier in before:
                self.after[earlier].append(index)
        self.sizes = [buffer.size for buffer in demand.buffers]
        self.takes = [0] * len(self.before)
        self.holders: list[list[int]] = []  # for each buffer, the ops that must all have run before it is free
        self.held: list[list[int]] = [[] for _ in self.before]
        self._find_holders(demand, dependencies)
        self.is_export = [op.name in OUTPUTS for op in dependencies.ops]  # moving one up would free nothing
        # A source waits for nothing that its users do not wait for too, so they can always have it made first.
        barriers = set(dependencies.barriers)
        self.is_source = [
            not (op.operands or op.regions or index in barriers)
            and bool(self.takes[index] and self.after[index])
            and barriers.issuperset(self.before[index])
            for index, op in enumerate(dependencies.ops)
        ]

    def _find_holders(self, demand: Demand, dependencies: Dependencies) -> None:
        reads, index = demand.context.reads, dependencies.index
        readers: dict[object, dict[int, None]] = {}
        for number, buffer in enumerate(demand.buffers):
            producer = index[buffer.producer]
            self.takes[producer] += buffer.size
            holders = {} if buffer.is_output else {producer: None}
            for part in demand.aliases(buffer).with_holders() if holders else ():
                if part not in readers:
                    uses = (use for value in part.values for use in value.uses if use[0].name not in (SPLIT, ITEM_AT))
                    readers[part] = {index[user]: None for user, slot in uses if reads(user, slot)}
                holders.update(dict.fromkeys(islice(reversed(readers[part]), _MOST_HOLDERS)))
            self.holders.append(list(holders))
            for holder in holders:
                self.held[holder].append(number)


class _Run:
    """Builds one order. It runs each goal after the ops that it needs, and on the way any op that frees memory."""

    def __init__(self, graph: _Graph, goals: Iterable[int], visit: _Visit) -> None:
        self.graph = graph
        self.order: list[int] = []
        self.live = self.peak = 0
        self._has_run = [False] * len(graph.before)
        self._waits = [sum(not graph.is_source[earlier] for earlier in before) for before in graph.before]
        self._holder_counts = [len(holders) for holders in graph.holders]
        self._frees = [0] * len(graph.before)  # the bytes that each op would free if it ran now
        for size, holders in zip(graph.sizes, graph.holders, strict=True):
            if len(holders) == 1:
                self._frees[holders[0]] += size
        self._changed: list[int] = []
        for goal in goals:
            if not self._has_run[goal]:
                self._reach(goal, visit)

    def _reach(self, goal: int, visit: _Visit) -> None:
        stack = [(goal, visit(self.graph.before[goal]))]
        while stack:
            index, needed = stack[-1]
            earlier = next(
                (each for each in needed if not self._has_run[each] and not self.graph.is_source[each]), None
            )
            if earlier is not None:
                stack.append((earlier, visit(self.graph.before[earlier])))
                continue
            stack.pop()
            self._run_with_sources(index)
            while self._changed:
                if self._is_worth_running(candidate := self._changed.pop()):
                    self._run_with_sources(candidate)

    def _is_worth_running(self, index: int) -> bool:
        if self._has_run[index] or self._waits[index] or self.graph.is_export[index]:
            return False
        # An op that neither takes nor frees may still unlock one that frees; one that takes must not set a new peak.
        return self.graph.takes[index] <= min(self._frees[index], self.peak - self.live)

    def _run_with_sources(self, index: int) -> None:
        for each in (*self.graph.before[index], index):
            if not self._has_run[each]:
                self._run(each)

    def _run(self, index: int) -> None:
        graph = self.graph
        self.order.append(index)
        self._has_run[index] = True
        self.peak = max(self.peak, self.live + graph.takes[index])
        self.live += graph.takes[index] - self._frees[index]
        for buffer in graph.held[index]:
            self._holder_counts[buffer] -= 1
            if self._holder_counts[buffer] == 1:
                last = next(holder for holder in graph.holders[buffer] if not self._has_run[holder])
                self._frees[last] += graph.sizes[buffer]
                self._changed.append(last)
        if not graph.is_source[index]:
            for later in reversed(graph.after[index]):
                self._waits[later] -= 1
                if not self._waits[later]:
                    self._changed.append(later)
