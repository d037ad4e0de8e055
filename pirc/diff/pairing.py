"""A partial matching of two programs, and the pairs that certainly follow from it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

from pirc.diff.graph import ABSENT, Graph

UNPAIRED = -1
# How many of a node's neighbours a local test looks at, so that a very wide op costs no more than another.
WIDTH = 12


class Pairing:
    """A partial matching. `mates[node]` is the node's counterpart in the other program."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.mates = [UNPAIRED] * len(graph.ops)
        self.mates[ABSENT] = ABSENT
        # A paired node's colour is its pair's alone. Any other's is a hash of all that it is computed from.
        self.colours = list(graph.labels)
        self.colours[ABSENT] = 0
        self.frontier: list[int] = []  # paired nodes of the first program that had an unpaired neighbour
        self._fresh: list[int] = []
        self._before: Sequence[int] = graph.before
        self._after: Sequence[int] = graph.after

    def unpaired(self) -> tuple[Sequence[int], Sequence[int]]:
        """Return the nodes of each program that have no counterpart yet."""
        mates = self.mates
        self._before = [node for node in self._before if mates[node] < 0]
        self._after = [node for node in self._after if mates[node] < 0]
        return self._before, self._after

    def pair(self, old: int, new: int) -> None:
        """Make two nodes counterparts. The next `spread` looks at their neighbours."""
        self.mates[old], self.mates[new] = new, old
        self.colours[old] = self.colours[new] = ~old << 1
        self._fresh.append(old)

    def pair_unique(self, olds: Iterable[int], news: Iterable[int], keys: Sequence[Hashable] | dict[int, int]) -> None:
        """Pair the nodes whose key no other node of their side has."""
        first, second = sole_holders(olds, keys), sole_holders(news, keys)
        for key, old in first.items():
            if old and (new := second.get(key)):
                self.pair(old, new)

    def hash_upstream(self, hashes: list[int], labels: Sequence[int]) -> list[int]:
        """Give each unpaired node a hash of its label and of its sources' hashes."""
        sources, lookup = self.graph.sources, hashes.__getitem__
        for nodes in self.unpaired():
            for node in nodes:
                hashes[node] = hash((labels[node], *map(lookup, sources[node])))
        return hashes

    def hash_downstream(self, nodes: Iterable[int]) -> dict[int, int]:
        """For each of these nodes, a hash of its colour and of what uses it, as far as they reach."""
        sources, users, colours = self.graph.sources, self.graph.users, self.colours
        hashes = dict.fromkeys(nodes, 0)
        for node in sorted({user for used in hashes for user in users[used]}.union(hashes), reverse=True):
            own = colours[node]
            if node in hashes:
                own = hashes[node] = hash((own, hashes[node]))
            for slot, source in enumerate(sources[node]):
                if source in hashes:
                    # Squared, since a sum of tuple hashes barely notices two items changing places.
                    hashes[source] += hash((own, slot)) ** 2 >> 64
        return hashes

    def with_shared_keys(self, keys: Sequence[int]) -> tuple[list[int], list[int]]:
        """The unpaired nodes whose key one on the other side has too."""
        olds, news = self.unpaired()
        shared = {*map(keys.__getitem__, olds)}.intersection(map(keys.__getitem__, news))
        return [node for node in olds if keys[node] in shared], [node for node in news if keys[node] in shared]

    def conflicts(self, old: int, new: int) -> bool:
        """Whether one of the two has a paired source where the other has something else."""
        mates, sources = self.mates, self.graph.sources
        for first, second in zip(sources[old][:WIDTH], sources[new], strict=False):
            if mates[first] != second and (mates[first] >= 0 or mates[second] >= 0):
                return True
        return False

    def spread(self) -> None:
        """From each new pair, pair the neighbours that are exactly alike, and so on from those."""
        mates, sources, users = self.mates, self.graph.sources, self.graph.users
        if len(self._fresh) > 3 * len(self._before):
            near = {other for node in self._before for other in (*sources[node], *users[node])}
            self._fresh = [old for old in self._fresh if old in near]
        for old in self._fresh:
            new, is_open = mates[old], False
            for first, second in zip(sources[old], sources[new], strict=False):
                if mates[first] < 0 and mates[second] < 0:
                    if self._are_same_source(first, second):
                        self.pair(first, second)
                    else:
                        is_open = True
            olds = [user for user in users[old] if mates[user] < 0]
            if olds and (news := [user for user in users[new] if mates[user] < 0]):
                is_open |= not self._pair_users(olds, news)
            if is_open:
                self.frontier.append(old)
        self._fresh = []

    def _are_same_source(self, old: int, new: int) -> bool:
        users, labels = self.graph.users, self.graph.labels
        if labels[old] != labels[new] or len(users[old]) != len(users[new]):
            return False
        return self.colours[old] == self.colours[new] or (len(users[old]) == 1 and not self.conflicts(old, new))

    def _pair_users(self, olds: list[int], news: list[int]) -> bool:
        """Pair the users that are alike. Returns whether one side has none left."""
        labels, sources, colour = self.graph.labels, self.graph.sources, self.colours.__getitem__
        if {*map(labels.__getitem__, olds)}.isdisjoint(map(labels.__getitem__, news)):
            return False
        keys = {user: hash((labels[user], *map(colour, sources[user][:WIDTH]))) for user in olds + news}
        if len(keys) == 2:
            if is_alike := keys[olds[0]] == keys[news[0]]:
                self.pair(olds[0], news[0])
            return is_alike
        count = len(self._fresh)
        self.pair_unique(olds, news, keys)
        return len(self._fresh) - count == min(len(olds), len(news))


def sole_holders(nodes: Iterable[int], keys: Sequence[Hashable] | dict[int, int]) -> dict[Hashable, int]:
    """Map each key to the one node that has it, or to 0 if several do."""
    holders: dict[Hashable, int] = {}
    for node in nodes:
        if holders.setdefault(keys[node], node) != node:
            holders[keys[node]] = 0
    return holders


def in_order(olds: Iterable[int], news: Iterable[int], keys: Sequence[int] | dict[int, int]) -> list[tuple[int, int]]:
    """Pair the nodes of each key in order: the first with the first, the second with the second, and so on."""
    waiting: dict[int, list[int]] = {}
    for new in reversed(list(news)):
        waiting.setdefault(keys[new], []).append(new)
    return [(old, group.pop()) for old in olds if (group := waiting.get(keys[old]))]
