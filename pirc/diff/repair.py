"""Undoes choices between look-alikes that turned out to make the diff longer."""

from __future__ import annotations

from collections.abc import Iterable

from pirc.diff.graph import Graph
from pirc.diff.pairing import UNPAIRED, WIDTH

_MOST_TRIALS = 1000  # a diff with more rewired operands than this is not read line by line
_MOST_REPAIRED = 24  # pairs of one trial
_MOST_USERS = 200


def repair(graph: Graph, mates: list[int]) -> None:
    """Where an op's operand seems rewired to a look-alike, try pairing those two instead, and keep it if it helps."""
    trials = 0
    sources, mate = graph.sources, mates.__getitem__
    for node in graph.before:
        if mates[node] < 0 or sources[mates[node]] == [*map(mate, sources[node])]:
            continue
        for old, new in _rewired_sources(graph, mates, node):
            _try(graph, mates, old, new)
            trials += 1
            if trials == _MOST_TRIALS:
                return


def _rewired_sources(graph: Graph, mates: list[int], node: int) -> list[tuple[int, int]]:
    return [
        (old, new)
        for old, new in zip(graph.sources[node][:WIDTH], graph.sources[mates[node]], strict=False)
        if mates[old] != new and old and new and graph.families[old] == graph.families[new]
    ]


def _try(graph: Graph, mates: list[int], old: int, new: int) -> None:
    """Pair two look-alikes instead, and then their sources, which may be crossed too.

    Keep the steps that shorten the diff most.
    """
    undo: list[tuple[int, int]] = []
    queue = [(old, new)]
    seen: set[int] = set()
    saved = best_saved = best_length = 0
    for old, new in queue:
        if old in seen or new in seen or mates[old] == new:
            continue
        # The two that are left behind get each other; one that is left alone may have an unpaired look-alike.
        left_old, left_new = mates[new], mates[old]
        if left_old < 0 <= left_new:
            left_old = _unpaired_equal(graph, mates, left_new)
        elif left_new < 0 <= left_old:
            left_new = _unpaired_equal(graph, mates, left_old)
        nodes = [node for node in (old, new, left_old, left_new) if node >= 0]
        if len(seen) > 2 * _MOST_REPAIRED or any(len(graph.users[node]) > _MOST_USERS for node in nodes):
            break
        seen.update((old, new))
        affected = {*nodes, *(user for node in nodes for user in graph.users[node])}
        saved += cost(graph, mates, affected)
        undo += [(node, mates[node]) for node in nodes]
        for node in nodes:
            mates[node] = UNPAIRED
        mates[old], mates[new] = new, old
        queue += _rewired_sources(graph, mates, old)
        if left_old >= 0 and left_new >= 0:
            mates[left_old], mates[left_new] = left_new, left_old
            queue += _rewired_sources(graph, mates, left_old)
        saved -= cost(graph, mates, affected)
        if saved > best_saved:
            best_saved, best_length = saved, len(undo)
    for node, mate in reversed(undo[best_length:]):
        mates[node] = mate


def _unpaired_equal(graph: Graph, mates: list[int], node: int) -> int:
    """An unpaired node of the other program with this one's label, and a source or a user in common."""
    near = [
        user
        for source in graph.sources[node][:WIDTH]
        if mates[source] > 0
        for user in graph.users[mates[source]][:WIDTH]
    ]
    near += [
        source for user in graph.users[node][:WIDTH] if mates[user] > 0 for source in graph.sources[mates[user]][:WIDTH]
    ]
    return next((other for other in near if mates[other] < 0 and graph.labels[other] == graph.labels[node]), UNPAIRED)


def cost(graph: Graph, mates: list[int], nodes: Iterable[int]) -> int:
    """How many entries of the diff hold one of these nodes."""
    differing = [node for node in nodes if not _is_same(graph, mates, node)]
    return len({min(node, mates[node]) if mates[node] >= 0 else node for node in differing})


def _is_same(graph: Graph, mates: list[int], node: int) -> bool:
    mate = mates[node]
    if mate < 0 or graph.labels[node] != graph.labels[mate]:
        return False
    return [mates[source] for source in graph.sources[node][:_MOST_USERS]] == graph.sources[mate][:_MOST_USERS]
