"""Pairing ops that are not the same, by how alike they and their neighbours are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush

from pirc.diff.graph import Graph
from pirc.diff.pairing import WIDTH, Pairing, in_order
from pirc.ops.structure import INPUTS

_FEW = 4  # up to this many users on each side, every two are weighed

# Neighbours outweigh labels, because among repeated layers an op of the right label is always near.
_SHARED_NEIGHBOUR, _SAME_LABEL, _SAME_USERS, _CONFLICT = 6, 4, 2, 4
_RENAMED = -100


def users_hash(graph: Graph, node: int, labels: Sequence[int]) -> int:
    """A hash of the labels of a node's users."""
    return hash(tuple(sorted([labels[user] for user in graph.users[node][:WIDTH]])))


class Weigher:
    """Pairs the most similar neighbours of existing pairs, best first, and propagates each new pair."""

    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        self.graph = pairing.graph
        self.mates = pairing.mates

    def settle(self) -> None:
        """Keep pairing until no neighbours of the frontier are similar enough."""
        pairing, mates = self.pairing, self.mates
        heap: list[tuple[int, int, int]] = []
        while pairing.frontier or heap:
            candidates = {candidate for old in pairing.frontier for candidate in self._candidates(old, mates[old])}
            pairing.frontier.clear()
            for old, new in candidates:
                if (weight := self._weigh(old, new)) is not None:
                    heappush(heap, (-weight, old, new))
            while heap and not pairing.frontier:
                _, old, new = heappop(heap)
                if mates[old] < 0 and mates[new] < 0:
                    pairing.pair(old, new)
                    pairing.spread()

    def is_plausible(self, old: int, new: int) -> bool:
        """Whether to pair two ops of one family that stand in the same place."""
        first, second = self.graph.ops[old], self.graph.ops[new]
        if first.name not in INPUTS and [r.type for r in first.results] == [r.type for r in second.results]:
            return True
        return self.graph.labels[old] == self.graph.labels[new] or self._weigh(old, new) is not None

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

    def _weigh(self, old: int, new: int) -> int | None:
        """How alike two nodes are, in themselves and in their neighbours; None if they should not be paired."""
        graph, mates, labels = self.graph, self.mates, self.graph.labels
        old_users, new_users = graph.users[old][:WIDTH], graph.users[new][:WIDTH]
        shared_users = 0
        for user in old_users:
            shared_users += mates[user] in new_users
        if graph.families[old] != graph.families[new]:
            # Another op counts as this one changed only where it takes over all its uses, or with none its operands.
            if not shared_users == len(old_users) == len(new_users):
                return None
            sources = [mates[source] for source in graph.sources[old][:WIDTH]]
            return _RENAMED if old_users or (sources and sources == graph.sources[new][:WIDTH]) else None
        weight = _SHARED_NEIGHBOUR * shared_users + (_SAME_LABEL if labels[old] == labels[new] else 0)
        if len(old_users) == len(new_users) and users_hash(graph, old, labels) == users_hash(graph, new, labels):
            weight += _SAME_USERS
        conflicts = 0
        for first, second in zip(graph.sources[old][:WIDTH], graph.sources[new], strict=False):
            if mates[first] == second:
                weight += _SHARED_NEIGHBOUR if first else 0
            elif mates[first] < 0 and mates[second] < 0:
                weight += labels[first] == labels[second]
            else:
                conflicts += 1
        return weight - _CONFLICT * conflicts if weight >= _SAME_LABEL else None
