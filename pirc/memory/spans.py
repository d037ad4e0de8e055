"""Buffers as the planners see them, and the segment tree over time that both planners use."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

# The first and last time at which something is alive, and its size.
Span = tuple[int, int, int]


def compressed(spans: Sequence[Span]) -> list[Span]:
    """The same overlaps in as few times as possible: one for each run of starts that an end follows."""
    starts, ends = {span[0] for span in spans}, {span[1] for span in spans}
    first, last = {}, {}
    slot, is_open = 0, False
    for time in sorted(starts | ends):
        if time in starts:
            first[time], is_open = slot, True
        if time in ends:
            slot, is_open = slot + is_open, False
            last[time] = slot - 1
    return [(first[start], last[end], size) for start, end, size in spans]


def load_over_time(spans: Sequence[Span], time_count: int) -> list[int]:
    """The total size of the spans that are alive at each time."""
    changes = [0] * (time_count + 1)
    for start, end, size in spans:
        changes[start] += size
        changes[end + 1] -= size
    return list(accumulate(changes[:-1]))


def leaf_count(spans: Sequence[Span]) -> int:
    """Of a tree in which node 1 is the root, node n has children 2n and 2n + 1, and the leaves are times."""
    return 1 << max((end for _, end, _ in spans), default=0).bit_length()


def nodes_between(left: int, right: int) -> list[int]:
    """The fewest nodes that make up the leaves from `left` up to, and without, `right`."""
    nodes = []
    while left < right:
        if left & 1:
            nodes.append(left)
            left += 1
        if right & 1:
            right -= 1
            nodes.append(right)
        left >>= 1
        right >>= 1
    return nodes
