"""Finds each op's counterpart, trying the strongest evidence first.

Matching decides only how short a diff is. What differs is then read off the pairs, so no guess can hide a difference.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from pirc.diff.graph import ABSENT, Graph
from pirc.diff.likeness import Weigher, users_hash
from pirc.diff.pairing import UNPAIRED, WIDTH, Pairing, in_order, sole_holders
from pirc.diff.repair import cost, repair
from pirc.diff.sequences import align, out_of_order
from pirc.ops.structure import INPUTS, OUTPUTS, port_name

_MOST_ALIGNED_EDITS = 1000  # beyond this a line diff is too slow to be worth a try
_MOVE_COST = 0.02  # in entries of the diff: a move is seldom one, but a thousand of them are suspect


def match(graph: Graph) -> list[int]:
    """Return each node's counterpart, or -1 where it has none."""
    mates = _complete(Pairing(graph), _pair_identical, _pair_symmetric, _pair_restyled, _pair_edited)
    if _may_have_slipped(graph, mates) and (aligned := _aligned_as_text(graph)):
        other = _complete(aligned, _pair_edited)
        disputed = {node for node, mate in enumerate(mates) if mate != other[node]}
        disputed.update([user for node in disputed for user in graph.users[node]])
        return min(
            mates, other, key=lambda choice: cost(graph, choice, disputed) + _move_count(graph, choice) * _MOVE_COST
        )
    return mates


def _complete(pairing: Pairing, *steps: Callable[[Pairing], None]) -> list[int]:
    for step in steps:
        if all(pairing.unpaired()):
            step(pairing)
    repair(pairing.graph, pairing.mates)
    _pair_leftovers(pairing.graph, pairing.mates)
    return pairing.mates


def _may_have_slipped(graph: Graph, mates: list[int]) -> bool:
    """Whether an edit may have matched one of many identical layers with another.

    The signs are leftover or moved ops.
    """
    if UNPAIRED in mates[: graph.after.start] and UNPAIRED in mates[graph.after.start :]:
        return True
    return _move_count(graph, mates) > 0 and cost(graph, mates, range(1, len(mates))) > 0


def _move_count(graph: Graph, mates: list[int]) -> int:
    return len(out_of_order([mate for mate in mates[graph.after.start :] if mate >= 0]))


def _aligned_as_text(graph: Graph) -> Pairing | None:
    """Start a pairing from a line diff of the labels, which changed operands cannot mislead."""
    olds, news = graph.labels[graph.before.start : graph.after.start], graph.labels[graph.after.start :]
    if (Counter(olds) - Counter(news)).total() > _MOST_ALIGNED_EDITS:
        return None
    common = align(olds, news, most_steps=500_000 + 10 * len(olds))
    if common is None:
        return None
    pairing = Pairing(graph)
    for old, new in common:
        pairing.pair(graph.before[old], graph.after[new])
    pairing.hash_upstream(pairing.colours, graph.labels)
    pairing.spread()
    return pairing


def _pair_identical(pairing: Pairing) -> None:
    """Pair the ops that are the only ones with their label, or the only ones to compute what they do."""
    labels = pairing.graph.labels
    pairing.pair_unique(*pairing.unpaired(), labels)
    pairing.hash_upstream(pairing.colours, labels)
    pairing.pair_unique(*pairing.unpaired(), pairing.colours)
    _pair_in_step(pairing)
    pairing.spread()


def _pair_in_step(pairing: Pairing) -> None:
    """Try each op with the one at the same distance from the last pair. This is far cheaper than spreading."""
    mates, labels, sources = pairing.mates, pairing.graph.labels, pairing.graph.sources
    olds, news = pairing.unpaired()
    # Two that compute the same can be told apart only by their users.
    unique = {node for nodes in (olds, news) for node in sole_holders(nodes, pairing.colours).values()}
    offset = len(pairing.graph.before)
    for old in olds:
        if mates[old - 1] > 0:
            offset = mates[old - 1] - old + 1
        new = old + offset
        if old not in unique or new not in unique or mates[new] >= 0 or labels[old] != labels[new]:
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
    """Pair ops that compute the same, by their users. If those are alike too, either choice will do."""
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
    """Pair ops whose attributes or types changed, as in lowering, and which kept their name or their place."""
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
            keys[node] += users_hash(graph, node, graph.families)
    pairing.pair_unique(*olds_and_news, keys)
    pairing.spread()


def _pair_edited(pairing: Pairing) -> None:
    """Pair the rest by likeness: first next to pairs in the graph, then between the same pairs in the text."""
    weigher = Weigher(pairing)
    weigher.settle()
    for labels in (pairing.graph.labels, pairing.graph.families):
        for old, new in _between_same_pairs(pairing, labels):
            if pairing.mates[old] < 0 and pairing.mates[new] < 0 and weigher.is_plausible(old, new):
                pairing.pair(old, new)
                pairing.spread()
                weigher.settle()


def _pair_leftovers(graph: Graph, mates: list[int]) -> None:
    """Pair identical ops that lost their users, or that the repair left unpaired."""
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
