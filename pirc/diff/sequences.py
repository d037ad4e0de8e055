"""Comparing sequences of integers."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence


def common_subsequence(first: Sequence[int], second: Sequence[int], most_steps: int) -> list[tuple[int, int]] | None:
    """The index pairs of a longest one, by Myers's algorithm; None if finding it would take too many steps."""
    # For each number of edits and each diagonal x - y: how far x gets, where that run began, and the diagonal before.
    rounds: list[dict[int, tuple[int, int, int]]] = [{1: (0, 0, 0)}]
    while most_steps > 0:
        previous, edits = rounds[-1], len(rounds) - 1
        rounds.append({})
        for diagonal in range(-edits, edits + 1, 2):
            inserts = diagonal == -edits or (diagonal != edits and previous[diagonal - 1] < previous[diagonal + 1][:1])
            origin = diagonal + 1 if inserts else diagonal - 1
            x = start = previous[origin][0] + (not inserts)
            stop = min(len(first), len(second) + diagonal)
            while x < stop and first[x] == second[x - diagonal]:
                x += 1
            rounds[-1][diagonal] = x, start, origin
            most_steps -= x - start + 4
            if x >= len(first) and x - diagonal >= len(second):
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
