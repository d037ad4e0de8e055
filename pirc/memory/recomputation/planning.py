"""Chooses which activations to keep, and which to compute again.

The least peak comes from checkpoints: the forward part is cut into segments, and only what crosses a cut is kept. The
cuts are found by dynamic programming over the narrow places of the graph. From there, activations are kept again for as
long as the peak allows, first those that save the most FLOPs for each byte.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise
from math import inf

from pirc.memory.recomputation.graph import Activation, Graph
from pirc.memory.recomputation.simulation import Choice, simulate

_MOST_CUTS = 300  # candidates for a cut; the best number of segments is near the square root of the layer count
# The segments' estimate leaves out what a copy needs while it runs, so some looser bounds are simulated too.
_SLACKS = (1, 1.02, 1.05, 1.1, 1.2, 1.35)
# These limit the simulations in each search, so that its time stays linear. A small program gets more of them.
_LEAST_TRIES, _MOST_WORK = 24, 300_000


def least_peak(graph: Graph) -> Choice:
    """Search for the lowest peak in which each op runs at most twice, using no more copies than that needs."""
    choices = [simulate(graph, frozenset()), *(simulate(graph, each) for each in _Segments(graph).choices())]
    best = min(choices, key=lambda choice: (choice.peak_bytes, choice.flops))
    return cheapest_within(graph, best, best.peak_bytes)


def cheapest_within(graph: Graph, start: Choice, budget_bytes: int) -> Choice:
    """Keep more activations than `start` does, while the peak stays within the budget.

    They are tried in batches, and a batch that does not fit is halved.
    """
    gains = _gains(graph, start)
    # Among equals the later one comes first, since it is kept for a shorter time.
    pending = [sorted(gains, key=lambda each: (-gains[each] / max(each.size, 1), -each.node.index))]
    best, tries = start, max(_LEAST_TRIES, _MOST_WORK // (len(graph.demand.timeline.ops) + 1))
    while pending and tries:
        run, tries = pending.pop(), tries - 1
        tried = simulate(graph, best.dropped - set(run))
        if tried.peak_bytes <= budget_bytes:
            best = tried
        elif len(run) > 1:
            pending += [run[len(run) // 2 :], run[: len(run) // 2]]
    return best


def _gains(graph: Graph, choice: Choice) -> dict[Activation, float]:
    """Estimate the FLOPs that keeping each activation saves: its own op's, and a share of the ops that only feed it."""
    copies = sorted((node for group in choice.groups for node in group.nodes), key=lambda node: node.index)
    readers = Counter(source for node in copies for source in node.sources)
    costs: dict[Activation, float] = {}
    for node in copies:
        on_the_way = [each for each in node.sources if each in choice.dropped and not each.backward_uses]
        flops = node.flops + sum(costs[each] / readers[each] for each in on_the_way)
        costs |= dict.fromkeys(node.results, flops / len(node.results))
    return {each: cost for each, cost in costs.items() if each.backward_uses and each in choice.dropped}


class _Segments:
    """Searches for the best cuts of the forward part. A cut is the index of the node that follows it.

    The last segment is kept whole, since the backward part needs it first.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph, nodes = graph, graph.nodes
        self.last_readers = {source: node.index for node in nodes for source in node.sources}
        self.saved = [0, *accumulate(self._savings())]
        self.crossing = self._crossing(self._narrow_places())
        self.cuts = sorted(self.crossing)
        loads = self._backward_loads()
        self.loads = [max(loads[start:end]) for start, end in pairwise([*self.cuts, len(nodes)])] if nodes else []

    def _savings(self) -> Iterator[int]:
        """For each node, yield the bytes that copying it frees at the turn, less those kept only for the copy."""
        turn, counted = self.graph.turn, set[object]()
        for node in self.graph.nodes:
            extended = {buffer for buffer in node.held if buffer.end < turn} - counted
            counted |= extended
            freed = sum(each.size for each in node.results if each.backward_uses)
            yield freed - sum(buffer.size for buffer in extended)

    def _narrow_places(self) -> set[int]:
        count = len(self.graph.nodes)
        changes = [0] * (count + 1)
        for activation, last in self.last_readers.items():
            changes[activation.node.index + 1] += activation.size
            changes[last + 1] -= activation.size
        widths, step = list(accumulate(changes)), count // _MOST_CUTS + 1
        stretches = (range(start, min(start + step, count)) for start in range(0, count, step))
        return {0, *(min(stretch, key=widths.__getitem__) for stretch in stretches)}

    def _crossing(self, cuts: set[int]) -> dict[int, list[Activation]]:
        """For each cut, the activations that are made before it and read after it, in the order of their making."""
        crossing: dict[int, list[Activation]] = {0: []}
        alive: list[Activation] = []
        for node in self.graph.nodes:
            if node.index in cuts:
                alive = [each for each in alive if self.last_readers.get(each, -1) >= node.index]
                crossing[node.index] = list(alive)
            alive += node.results
        return crossing

    def _backward_loads(self) -> list[int]:
        """For each node, find the peak while it is the last node still needed, if nothing is dropped."""
        graph, live = self.graph, self.graph.demand.live_bytes
        latest = [0] * len(live)
        for each in graph.activations.values():
            if each.backward_uses:
                latest[each.end] = max(latest[each.end], each.node.index)
        loads, index = [0] * (len(graph.nodes) + 1), 0
        for time in reversed(range(graph.turn, len(live))):
            index = max(index, latest[time])
            loads[index] = max(loads[index], live[time])
        return loads

    def choices(self) -> Iterator[frozenset[Activation]]:
        """Yield sets of activations to drop: for the lowest bound on the estimated peak, and for a few looser ones."""
        low, high = 0, self.graph.demand.peak_bytes
        while high - low > high // 200 + 1:
            middle = (low + high) // 2
            low, high = (low, middle) if self._cuts_within(middle) else (middle, high)
        for cuts in dict.fromkeys(filter(None, (self._cuts_within(int(high * slack)) for slack in _SLACKS))):
            kept = {each for cut in cuts for each in self.crossing[cut]}
            yield frozenset(each for node in self.graph.nodes[: cuts[-1]] for each in node.results if each not in kept)

    def _cuts_within(self, bound: int) -> tuple[int, ...] | None:
        """Find cuts that keep the estimated peak within the bound, or return None.

        Saving more before a cut helps everything after it, so each cut needs to remember only its best predecessor.
        """
        cuts, freed, previous = self.cuts, [0.0], [0]
        for end in range(1, len(cuts)):
            best, load, kept, crossing = (-inf, 0), 0, 0, list(self.crossing[cuts[end]])
            for start in reversed(range(end)):
                load = max(load, self.loads[start])
                while crossing and crossing[-1].node.index >= cuts[start]:
                    kept += crossing.pop().size
                if load - freed[start] <= bound:
                    best = max(best, (freed[start] + self.saved[cuts[end]] - self.saved[cuts[start]] - kept, start))
            freed.append(best[0])
            previous.append(best[1])
        rest = list(accumulate(reversed(self.loads), max))[::-1]
        last = next((at for at, load in enumerate(rest) if load - freed[at] <= bound), None)
        if last is None:
            return None
        path = [last]
        while path[-1]:
            path.append(previous[path[-1]])
        return tuple(cuts[at] for at in reversed(path))
