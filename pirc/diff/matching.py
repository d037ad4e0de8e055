"""Finds each op's counterpart, trying the strongest evidence first.

Matching decides only how short a diff is. What differs is then read off the pairs, so no guess can hide a difference.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush

from pirc.dialects.structure import INPUTS, OUTPUTS, port_name
from pirc.diff.graph import ABSENT, Graph
from pirc.diff.pairing import WIDTH, Pairing, in_order, sole_holders
from pirc.diff.repair import repair

_FEW = 4  # up to this many users on each side, every two are weighed


def match(graph: Graph) -> list[int]:
    """For each node its counterpart, or -1."""
    pairing = Pairing(graph)
    for step in (_pair_identical, _pair_symmetric, _pair_restyled, _pair_edited):
        if all(pairing.unpaired()):
            step(pairing)
    repair(graph, pairing.mates)
    _pair_leftovers(graph, pairing.mates)
    return pairing.mates


def _pair_identical(pairing: Pairing) -> None:
    """Ops that are the only ones of their label, or the only ones to compute what they do."""
    labels = pairing.graph.labels
    pairing.pair_unique(*pairing.unpaired(), labels)
    pairing.hash_upstream(pairing.colours, labels)
    pairing.pair_unique(*pairing.unpaired(), pairing.colours)
    _pair_in_step(pairing)
    pairing.spread()


def _pair_in_step(pairing: Pairing) -> None:
    """Most ops keep their order, so try for each the op as far past the last pair: far cheaper than spreading."""
    mates, labels, sources = pairing.mates, pairing.graph.labels, pairing.graph.sources
    olds, news = pairing.unpaired()
    # Two that compute the same can be told apart only by their users.
    twinless = {node for nodes in (olds, news) for node in sole_holders(nodes, pairing.colours).values()}
    offset = len(pairing.graph.before)
    for old in olds:
        if mates[old - 1] > 0:
            offset = mates[old - 1] - old + 1
        new = old + offset
        if old not in twinless or new not in twinless or mates[new] >= 0 or labels[old] != labels[new]:
            continue
        shares_a_source = False
        for first, second in zip(sources[old], sources[new], strict=False):
            if mates[first] == second:
                shares_a_source |= first != ABSENT
            elif mates[first] >= 0 or mates[second] >= 0:
                break
        else:
            if shares_a_source:
                pairing.pair(old, new)
    pairing.unpaired()


def _pair_symmetric(pairing: Pairing) -> None:
    """Ops that compute the same are told apart by their users; where those are alike too, either choice will do."""
    mates = pairing.mates
    olds, news = pairing.with_shared_keys(pairing.hash_upstream(pairing.colours, pairing.graph.labels))
    keys = pairing.hash_downstream(olds + news)
    pairing.pair_unique(olds, news, keys)
    pairing.spread()
    waiting: dict[int, list[int]] = {}
    for new in reversed(news):
        waiting.setdefault(keys[new], []).append(new)
    for old in olds:
        group = waiting.get(keys[old])
        while group and mates[group[-1]] >= 0:
            group.pop()
        if group and mates[old] < 0:
            # One choice settles others, so each is followed through before the next.
            fitting = (new for new in group[: -WIDTH - 1 : -1] if mates[new] < 0 and not pairing.conflicts(old, new))
            if chosen := next(fitting, None):
                pairing.pair(old, chosen)
                pairing.spread()


def _pair_restyled(pairing: Pairing) -> None:
    """Ops whose attributes or types changed, as all do in lowering, and which kept their name or their place."""
    graph = pairing.graph
    olds, news = (
        [node for node in nodes if graph.ops[node].name in INPUTS or graph.ops[node].name in OUTPUTS]
        for nodes in pairing.unpaired()
    )
    if olds and news:
        names = {node: hash((graph.families[node], port_name(graph.ops[node]))) for node in olds + news}
        pairing.pair_unique(olds, news, names)
    keys = pairing.hash_upstream(list(pairing.colours), graph.families)
    olds_and_news = pairing.with_shared_keys(keys)
    for nodes in olds_and_news:
        for node in nodes:
            keys[node] += _outlook(graph, node, graph.families)
    pairing.pair_unique(*olds_and_news, keys)
    pairing.spread()


def _outlook(graph: Graph, node: int, labels: Sequence[int]) -> int:
    """A hash of the labels of a node's users."""
    return hash(tuple(sorted([labels[user] for user in graph.users[node][:WIDTH]])))


def _pair_edited(pairing: Pairing) -> None:
    """The rest, by likeness: first next to the pairs in the graph, then between the same pairs in the text."""
    weigher = _Weigher(pairing)
    weigher.settle()
    for labels in (pairing.graph.labels, pairing.graph.families):
        for old, new in _between_same_pairs(pairing, labels):
            if pairing.mates[old] < 0 and pairing.mates[new] < 0 and weigher.is_plausible(old, new):
                pairing.pair(old, new)
                pairing.spread()
                weigher.settle()


def _pair_leftovers(graph: Graph, mates: list[int]) -> None:
    """Ops that are the same in every way, and that lost their users or were set free by the repair."""
    olds, news = ([node for node in nodes if mates[node] < 0] for nodes in (graph.before, graph.after))
    shared = {graph.labels[old] for old in olds}.intersection([graph.labels[new] for new in news])
    olds, news = ([node for node in nodes if graph.labels[node] in shared] for nodes in (olds, news))
    keys = {old: hash((graph.labels[old], *[mates[source] for source in graph.sources[old]])) for old in olds}
    keys |= {new: hash((graph.labels[new], *graph.sources[new])) for new in news}
    for old, new in in_order(olds, news, keys):
        mates[old], mates[new] = new, old


def _between_same_pairs(pairing: Pairing, labels: Sequence[int]) -> list[tuple[int, int]]:
    mates, colours, start = pairing.mates, pairing.colours, pairing.graph.after.start
    keys = [0] * len(mates)
    for nodes in pairing.unpaired():
        gap = 0
        for node in nodes:
            if mates[node - 1] > 0 and node != start:
                gap = colours[node - 1]
            keys[node] = gap * len(mates) + labels[node]
    return in_order(*pairing.with_shared_keys(keys), keys)


class _Weigher:
    """Pairs the likeliest two neighbours of the pairs so far, lets that spread, and goes on."""

    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        self.graph = pairing.graph
        self.mates = pairing.mates

    def settle(self) -> None:
        pairing, mates = self.pairing, self.mates
        heap: list[tuple[int, int, int]] = []
        while pairing.frontier or heap:
            candidates = {candidate for old in pairing.frontier for candidate in self._candidates(old, mates[old])}
            pairing.frontier.clear()
            for old, new in candidates:
                if (weight := self._weigh(old, new)) > 0:
                    heappush(heap, (-weight, old, new))
            while heap and not pairing.frontier:
                _, old, new = heappop(heap)
                if mates[old] < 0 and mates[new] < 0:
                    pairing.pair(old, new)
                    pairing.spread()

    def is_plausible(self, old: int, new: int) -> bool:
        """For two of one family that stand in the same place."""
        first, second = self.graph.ops[old], self.graph.ops[new]
        if first.operands or first.name in INPUTS:
            return self.graph.labels[old] == self.graph.labels[new] or self._weigh(old, new) > 0
        return [result.type for result in first.results] == [result.type for result in second.results]

    def _candidates(self, old: int, new: int) -> Iterator[tuple[int, int]]:
        graph, mates = self.graph, self.mates
        for first, second in zip(graph.sources[old], graph.sources[new], strict=False):
            if mates[first] < 0 and mates[second] < 0:
                yield first, second
        if not (olds := self._unpaired_users([old])) or not (news := self._unpaired_users([new])):
            return
        if len(olds) > _FEW or len(news) > _FEW:
            yield from in_order(olds, news, graph.labels)
            yield from in_order(olds, news, graph.families)
            return
        yield from ((first, second) for first in olds for second in news)
        # One step further, past an op that was put in, taken out or replaced.
        yield from in_order(
            olds + self._unpaired_users(olds, WIDTH), news + self._unpaired_users(news, WIDTH), graph.labels
        )

    def _unpaired_users(self, nodes: list[int], most: int | None = None) -> list[int]:
        mates, users = self.mates, self.graph.users
        return list({user: None for node in nodes for user in users[node][:most] if mates[user] < 0})

    def _weigh(self, old: int, new: int) -> int:
        """How alike two nodes are, in themselves and in their neighbours; nothing if they should not be paired."""
        graph, mates, labels = self.graph, self.mates, self.graph.labels
        old_users, new_users = graph.users[old][:WIDTH], graph.users[new][:WIDTH]
        shared_users = 0
        for user in old_users:
            shared_users += mates[user] in new_users
        if graph.families[old] != graph.families[new]:
            # Another op counts as this one changed only where it takes over all its uses.
            if not shared_users == len(old_users) == len(new_users):
                return 0
            return int(bool(old_users) or [mates[source] for source in graph.sources[old]] == graph.sources[new] != [])
        weight = 4 * shared_users + (8 if labels[old] == labels[new] else 0)
        for first, second in zip(graph.sources[old][:WIDTH], graph.sources[new], strict=False):
            if mates[first] == second:
                weight += 4 if first else 0
            elif mates[first] < 0 and mates[second] < 0:
                weight += labels[first] == labels[second]
        if len(old_users) == len(new_users) and _outlook(graph, old, labels) == _outlook(graph, new, labels):
            weight += 3
        return weight if weight > 3 else 0
