"""Buffers as the planners see them, and the segment tree over time that both planners use."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

# The first and last time at which something is alive, and its size.
Span = tuple[int, int, int]


def compressed(spans: Sequence[Span]) -> list[Span]:
    """Renumber the times so that there are as few as possible, and the same spans still overlap."""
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
    """Return the number of leaves in a segment tree that has a leaf for each time.

    Node 1 is the root, and node n has the children 2n and 2n + 1.
    """
    return 1 << max((end for _, end, _ in spans), default=0).bit_length()


def nodes_between(left: int, right: int) -> list[int]:
    """Return the fewest nodes that cover the leaves from `left` up to, but not including, `right`."""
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
