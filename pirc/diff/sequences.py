"""Comparing sequences of integers."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence

_STEPS_PER_RUN = 8  # what starting a run costs, in items compared


def align(first: Sequence[int], second: Sequence[int], most_steps: int) -> list[tuple[int, int]] | None:
    """The index pairs that the fewest replacements, insertions and deletions leave alone (Ukkonen's algorithm).

    None if finding them would take too many steps.
    """
    # For each number of edits and each diagonal x - y: how far x gets, where that run began, and the diagonal before.
    rounds: list[dict[int, tuple[int, int, int]]] = [{0: (-1, 0, 0)}]
    while most_steps > 0:
        previous, edits = rounds[-1], len(rounds) - 1
        rounds.append({})
        for diagonal in range(max(-edits, -len(second)), min(edits, len(first)) + 1):
            start = origin = -1
            for other in (diagonal, diagonal - 1, diagonal + 1):
                if other in previous and (x := previous[other][0] + (other <= diagonal)) > start:
                    start, origin = x, other
            stop = min(len(first), len(second) + diagonal)
            x = start = min(start, stop)
            while x < stop and first[x] == second[x - diagonal]:
                x += 1
            rounds[-1][diagonal] = x, start, origin
            most_steps -= x - start + _STEPS_PER_RUN
            if x == len(first) and x - diagonal == len(second):
                return _trace_back(rounds, diagonal)
    return None


def _trace_back(rounds: list[dict[int, tuple[int, int, int]]], diagonal: int) -> list[tuple[int, int]]:
    pairs = []
    for reached in reversed(rounds[1:]):
        stop, start, origin = reached[diagonal]
        pairs += [(x, x - diagonal) for x in reversed(range(start, stop))]
        diagonal = origin
    return pairs[::-1]


def out_of_order(ranks: Sequence[int]) -> list[int]:
    """The indices of the fewest items to take out for the rest to ascend."""
    if ranks == sorted(ranks):
        return []
    tails: list[int] = []
    lengths = []
    for rank in ranks:
        length = bisect_left(tails, rank)
        tails[length : length + 1] = [rank]
        lengths.append(length)
    moved, wanted = [], len(tails) - 1
    for index in reversed(range(len(ranks))):
        if lengths[index] == wanted:
            wanted -= 1
        else:
            moved.append(index)
    return moved[::-1]
